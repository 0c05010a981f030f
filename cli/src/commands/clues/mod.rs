//! `tandem clues`

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow};
use rayon::prelude::*;
use tandem_analysis::kinds::benchmark::{self, ApkName, KnownBug, LOG_FILE, RunName};
use tandem_report::kinds::benchmark::{Batch, Unreadable};
use tandem_shared::{kinds::benchmark::Run, outcome::Exit, stored::Stored};

use crate::{
    failure::{OrBadInput, bad_input},
    kinds::benchmark::bug_set::{BugSet, names_in, read_small},
    output,
};

#[derive(clap::Args)]
pub struct Args {
    /// A Themis result folder, or a folder of them
    #[arg(value_name = "RUN_DIR", required = true)]
    runs: Vec<PathBuf>,
    /// The bug set: a folder for each app, with its automata, configurations and crash stacks
    #[arg(long, env = "TANDEM_BUGS", value_name = "DIR")]
    bugs: PathBuf,
    /// Also write the report, as HTML, JSON and CSV, in this folder
    #[arg(long, env = "TANDEM_OUT", value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long, env = "TANDEM_JSON")]
    json: bool,
    /// Print a row of CSV for each run
    #[arg(long, env = "TANDEM_CSV", conflicts_with = "json")]
    csv: bool,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let bug_set = BugSet::open(&args.bugs).or_bad_input()?;
    let mut seen = BTreeSet::new();
    let mut dirs: Vec<_> = args.runs.iter().flat_map(|dir| result_folders(dir)).collect();
    dirs.retain(|dir| seen.insert(dir.canonicalize().unwrap_or_else(|_| dir.clone())));
    let batch = analyse_all(&dirs, &bug_set);

    let printed = if args.json {
        batch.encode()?
    } else if args.csv {
        let mut csv = Vec::new();
        batch.table().write_csv(&mut csv)?;
        csv
    } else {
        batch.to_string().into_bytes()
    };
    output::line(String::from_utf8_lossy(&printed).trim_end())?;
    let Some(Unreadable { dir, error }) = batch.unreadable.first() else {
        return write(&batch, &args).map(|()| Exit::Clean);
    };
    let first = output::plain(&format!("{dir}: {error}"));
    if batch.runs.is_empty() {
        return Err(bad_input(format!("no run could be read; {first}")));
    }
    write(&batch, &args)?;
    Err(anyhow!("{} of {} runs could not be read; {first}", batch.unreadable.len(), dirs.len()))
}

fn write(batch: &Batch, args: &Args) -> anyhow::Result<()> {
    if let Some(out) = &args.out {
        let page = std::path::absolute(batch.write(out).or_bad_input()?)?;
        output::note(format_args!("Report: {}", page.display()));
    }
    Ok(())
}

fn name_of(dir: &Path) -> Option<RunName> {
    let parse = |dir: &Path| RunName::parse(&dir.file_name()?.to_string_lossy());
    parse(dir).or_else(|| parse(&dir.canonicalize().ok()?))
}

/// The folder itself, unless it holds result folders. One that is misnamed is listed as unreadable.
fn result_folders(dir: &Path) -> Vec<PathBuf> {
    let names = if name_of(dir).is_some() { Vec::new() } else { names_in(dir).unwrap_or_default() };
    let is_run =
        |dir: &PathBuf| dir.is_dir() && (name_of(dir).is_some() || dir.join(LOG_FILE).exists());
    let inside: Vec<_> = names.iter().map(|name| dir.join(name)).filter(is_run).collect();
    if inside.is_empty() { vec![dir.to_owned()] } else { inside }
}

type Bugs = BTreeMap<ApkName, anyhow::Result<KnownBug>>;

/// Reads each bug once, and then the runs, on every core.
fn analyse_all(dirs: &[PathBuf], bug_set: &BugSet) -> Batch {
    let apks: BTreeSet<_> = dirs.iter().filter_map(|dir| Some(name_of(dir)?.apk)).collect();
    let bugs: Bugs = apks.into_par_iter().map(|apk| (apk.clone(), bug_set.load(&apk))).collect();
    // Logs differ in size a thousandfold, so no core may be dealt a long row of them.
    let (runs, unreadable) = dirs.par_iter().with_max_len(1).partition_map(|path| {
        let dir = path.display().to_string();
        match analyse(path, &bugs) {
            Ok(run) => rayon::iter::Either::Left(Run { dir, ..run }),
            Err(error) => {
                rayon::iter::Either::Right(Unreadable { dir, error: format!("{error:#}") })
            }
        }
    });
    Batch::new(bugs.values().flatten().map(|bug| bug.about().clone()).collect(), runs, unreadable)
}

fn analyse(dir: &Path, bugs: &Bugs) -> anyhow::Result<Run> {
    let names = names_in(dir).context("cannot read this folder")?;
    let name = name_of(dir).context(
        "it is not named as a result folder is, such as instrumented-Notes-#114.apk.monkey.result, \
         and holds none",
    )?;
    let bug = bugs.get(&name.apk).context("it was renamed while it was read")?;
    let bug = bug.as_ref().map_err(|error| anyhow!("{error:#}"))?;
    let times = name.time_file_among(&names);
    let times =
        read_small(&dir.join(times.with_context(|| format!("it has no {}", name.time_file()))?))?;
    let log =
        names.iter().find(|name| name.eq_ignore_ascii_case(LOG_FILE)).map(|log| dir.join(log));
    let log = log.filter(|log| log.is_file()).with_context(|| format!("it has no {LOG_FILE}"))?;
    let log = File::open(log).with_context(|| format!("cannot read {LOG_FILE}"))?;
    Ok(Run { tool: name.tool, ..benchmark::analyse(bug, &times, log)? })
}
