//! `tandem tarpits`: where explorations got stuck.

mod files;
pub mod own;
mod sources;

use std::{path::PathBuf, time::Duration};

use rayon::prelude::*;
use tandem_analysis::kinds::explore::tarpits::{Recording, Timeline, vet};
use tandem_report::tarpits::Tarpits;
use tandem_shared::outcome::Exit;
use tokio::task::block_in_place;

use self::sources::Source;
use crate::{
    failure::{OrBadInput, describe},
    output, units,
};

/// How long VET lets a tool run, in milliseconds.
const VET_RUN: u64 = 3_600_000;

#[derive(clap::Args)]
pub struct Args {
    /// A trace in VET's format (.tar.bz2 or unpacked), a report's folder, or a folder of these
    #[arg(value_name = "TRACE", required = true)]
    traces: Vec<PathBuf>,
    /// The folder to write the regions, the rules and the timeline in
    #[arg(long, value_name = "DIR", default_value = "tandem-tarpits")]
    out: PathBuf,
    /// The shortest tarpit to report [default: 5m, or a tenth of a shorter run]
    #[arg(long, value_name = "TIME", value_parser = units::duration)]
    shortest: Option<Duration>,
    /// How long each run in VET's format should have lasted; ending early is a stall [default: as
    /// long as the longest, up to 1h; 1h for a single trace]
    #[arg(long, value_name = "TIME", value_parser = units::duration)]
    duration: Option<Duration>,
    /// Give VET's own answers, in its own files
    #[arg(long, conflicts_with_all = ["shortest", "duration"])]
    vet: bool,
    /// With --vet: how many regions of each trace get actions and rules
    #[arg(long, value_name = "N", default_value_t = 3, requires = "vet")]
    top: usize,
    /// Print tarpits.json
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let mut problems = Vec::new();
    let sources = sources::find(&args.traces, &mut problems).await;
    let millis = |span: Option<Duration>| span.map(|span| span.as_millis() as u64);
    let mut tarpits = Tarpits::default();
    if args.vet {
        let answers = analyse(&sources, &mut problems, |it| Ok(vet::answers(it, args.top)?));
        tarpits = Tarpits::of_vet(answers, args.top);
    } else {
        let shortest = millis(args.shortest);
        tarpits.timelines = analyse(&sources, &mut problems, |recording| {
            let timeline = recording.timeline(shortest);
            anyhow::ensure!(!timeline.visits.is_empty(), "it has no step with a usable capture");
            Ok(timeline)
        });
        Timeline::compare(&mut tarpits.timelines);
        mark_early_ends(&mut tarpits.timelines, millis(args.duration));
    }
    problems.iter().for_each(|it| output::note(format_args!("error: {}", output::plain(it))));
    tarpits.problems = problems;

    let page = std::path::absolute(tarpits.write(&args.out).or_bad_input()?)?;
    if args.json {
        output::json(&tarpits.json())?;
    } else {
        output::line(format_args!("{tarpits}\nTimeline: {}", page.display()))?;
    }
    Ok(if tarpits.problems.is_empty() { Exit::Clean } else { Exit::BadInput })
}

/// One trace on each core. A trace that fails is named among the problems, and stops no other.
fn analyse<T: Send>(
    sources: &[Source],
    problems: &mut Vec<String>,
    detect: impl Fn(&Recording) -> anyhow::Result<T> + Sync,
) -> Vec<T> {
    let one = |source: &Source| {
        let mut own = Vec::new();
        let found = source.read(&mut own).and_then(|recording| detect(&recording));
        own.extend(found.as_ref().err().map(describe));
        let named = own.iter().map(|problem| format!("{}: {problem}", source.name));
        (found.ok(), named.collect::<Vec<_>>())
    };
    let (found, met): (Vec<_>, Vec<_>) = block_in_place(|| sources.par_iter().map(one).unzip());
    problems.extend(met.into_iter().flatten());
    found.into_iter().flatten().collect()
}

/// A trace in VET's format does not say how long it was meant to be. Ours end by a count of steps.
fn mark_early_ends(timelines: &mut [Timeline], planned: Option<u64>) {
    let mut timed: Vec<_> =
        timelines.iter_mut().filter(|it| !it.trace.starts_with(own::TOOL)).collect();
    let longest = timed.iter().map(|timeline| timeline.millis()).max().filter(|_| timed.len() > 1);
    let planned = planned.unwrap_or(longest.map_or(VET_RUN, |longest| longest.min(VET_RUN)));
    timed.iter_mut().for_each(|timeline| timeline.hold_to(planned));
}
