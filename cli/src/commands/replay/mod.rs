//! `tandem replay`

mod suite;
mod whole_run;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{Arc, Once},
};

use anyhow::Context;
use serde::Serialize;
use tandem_agent::{
    device::Device,
    exec::{Discard, ExecError, ReplayOutcome, Script, play_script, replay_intents},
};
use tandem_report::Report;
use tandem_shared::{
    blob::BlobId,
    campaign::{App, Campaign, FileRef},
    device::DeviceSelector,
    finding::Finding,
    outcome::Exit,
    store::Key,
    suggest,
};
use tokio_util::sync::CancellationToken;

use crate::{
    bundles,
    campaign::{self, package_in},
    client::ARTIFACTS,
    devices::DeviceArgs,
    failure::{OrBadInput, bad_input},
    output,
};

#[derive(clap::Args)]
pub struct Args {
    /// A report's folder
    dir: PathBuf,
    /// The id of one of its findings or suspicions
    #[arg(required_unless_present_any = ["run", "all"])]
    finding_id: Option<String>,
    /// Play every confirmed finding, as a regression suite
    #[arg(long, conflicts_with_all = ["finding_id", "run"])]
    all: bool,
    /// With --all: write the results to this file as JUnit
    #[arg(long, value_name = "FILE", requires = "all")]
    junit: Option<PathBuf>,
    /// With --all: the file of `tandem triage`, whose muted findings may recur [default: tandem-triage.toml, if it is there]
    #[arg(long, env = "TANDEM_TRIAGE", value_name = "FILE")]
    triage: Option<PathBuf>,
    /// Take the app and its set-up from this campaign file, and not from the report's folder
    #[arg(long, value_name = "FILE")]
    campaign: Option<PathBuf>,
    /// That file, once it is read.
    #[arg(skip)]
    current: Option<Campaign>,
    /// Play this whole run from its trace, in place of a finding
    #[arg(long, value_name = "N", conflicts_with = "finding_id")]
    run: Option<u64>,
    /// Install this build in place of the campaign's, to check a fix; repeat it for split APKs
    #[arg(long, env = "TANDEM_APK", value_name = "FILE")]
    apk: Vec<PathBuf>,
    /// The mapping.txt of the build that is played; give it with --apk if the campaign had one
    #[arg(long, env = "TANDEM_MAPPING", value_name = "FILE")]
    mapping: Option<PathBuf>,
    /// Reset the app by stopping it, and leave its data as it is
    #[arg(long, env = "TANDEM_KEEP_DATA")]
    keep_data: bool,
    /// Print the result as JSON
    #[arg(long, env = "TANDEM_JSON")]
    json: bool,
    #[command(flatten)]
    devices: DeviceArgs,
}

#[derive(Serialize)]
struct Replay<'a> {
    id: &'a str,
    recurs: bool,
    /// Of the finding's steps.
    steps_played: usize,
    /// Why not all of them were.
    stopped: Option<String>,
    /// The titles of whatever else was wrong after the last one.
    other_differences: Vec<&'a str>,
}

pub async fn run(mut args: Args) -> anyhow::Result<Exit> {
    suite::mark_unfinished(&args)?;
    let (report, scratch) = (Report::read(&args.dir).or_bad_input()?, tempfile::tempdir()?);
    let apks = args.apk.iter().map(|path| bundles::apks_of(path, scratch.path()));
    args.apk = apks.collect::<anyhow::Result<Vec<_>>>().or_bad_input()?.concat();
    let read = |path: &PathBuf| campaign::read(path).with_context(|| path.display().to_string());
    args.current = args.campaign.as_ref().map(read).transpose().or_bad_input()?;
    if let Some((app, apk)) =
        args.current.as_mut().and_then(|it| it.app.as_mut()).zip(args.apk.first())
    {
        (app.apk, app.splits) = (Some(FileRef(apk.to_string_lossy().into_owned())), Vec::new());
        app.mapping.take_if(|_| args.mapping.is_some());
    }
    let _files = args.current.as_mut().map(campaign::prepare).transpose()?;
    if let Some(number) = args.run {
        return whole_run::run(&report, number, &args).await;
    } else if args.all {
        return suite::run(&report, &args).await;
    }
    let id = args.finding_id.as_deref().unwrap_or_default().trim();
    let finding = report.finding(id).ok_or_else(|| unknown(&report, id, &args.dir))?;
    let app = app_of(&report, &finding.package, &args)?;
    let alike = DeviceSelector { api: Some(finding.device.api), ..DeviceSelector::default() };
    let outcome = (args.devices)
        .lend(&alike, async |devices, cancel| {
            finished(play(&report, finding, app, devices), &cancel).await
        })
        .await?;
    let replay = judge(finding, &outcome);
    if args.json {
        output::json(&replay)?;
    } else {
        print(finding, &outcome, &replay)?;
    }
    Ok(match replay {
        Replay { recurs: true, .. } => Exit::Findings,
        // Steps that could not be played show nothing about the defect.
        Replay { stopped: Some(_), .. } => Exit::Incomplete,
        // A build that trades one defect for another is not fixed.
        _ if !replay.other_differences.is_empty() => Exit::Findings,
        _ => Exit::Clean,
    })
}

/// An app, and where its files are.
type Build = (App, BTreeMap<BlobId, PathBuf>);

async fn play(
    report: &Report,
    finding: &Finding,
    (app, files): Build,
    devices: Vec<Arc<Device>>,
) -> Result<ReplayOutcome, ExecError> {
    let script = Script {
        app,
        ignore: report.campaign.definition.ignore.clone(),
        files,
        devices,
        steps: finding.script(),
        sought: Some(finding.site.clone()),
        sink: Arc::new(Discard),
    };
    match finding.triggers.is_empty() {
        true => Box::pin(play_script(script)).await,
        false => {
            Box::pin(replay_intents(script, finding, report.campaign.definition.intents.wait)).await
        }
    }
}

async fn finished(
    play: impl Future<Output = Result<ReplayOutcome, ExecError>>,
    cancel: &CancellationToken,
) -> anyhow::Result<ReplayOutcome> {
    match cancel.run_until_cancelled(play).await {
        None => anyhow::bail!("interrupted"),
        Some(Err(error @ (ExecError::Input(_) | ExecError::Unfit { .. }))) => {
            Err(error).or_bad_input()
        }
        Some(played) => Ok(played?),
    }
}

fn judge<'a>(finding: &'a Finding, outcome: &'a ReplayOutcome) -> Replay<'a> {
    let (same, others): (Vec<_>, Vec<_>) =
        outcome.findings.iter().partition(|seen| finding.recurs_as(seen));
    let steps_played = outcome.moments.len();
    let is_cut_short = same.is_empty()
        && (steps_played < finding.steps.len() || (outcome.stopped.is_some() && others.is_empty()));
    let parted = || "the devices parted ways before the last step".to_owned();
    Replay {
        id: &finding.id,
        recurs: !same.is_empty(),
        steps_played,
        stopped: is_cut_short.then(|| outcome.stopped.clone().unwrap_or_else(parted)),
        other_differences: others.iter().map(|other| other.title.as_str()).collect(),
    }
}

fn print(finding: &Finding, outcome: &ReplayOutcome, replay: &Replay<'_>) -> anyhow::Result<()> {
    output::line(output::plain(&finding.title))?;
    for (moment, number) in outcome.moments.iter().zip(1..) {
        output::line(format_args!("  {number}. {}", output::plain(&moment.text)))?;
    }
    for other in &replay.other_differences {
        output::line(format_args!("Something else is wrong: {}", output::plain(other)))?;
    }
    match (&replay.stopped, replay.recurs) {
        (_, true) => output::line("The defect recurs."),
        (Some(why), _) => output::line(format_args!("Cannot tell: {}.", output::plain(why))),
        (None, _) if replay.other_differences.is_empty() => {
            output::line("The defect does not recur.")
        }
        (None, _) => output::line("The defect does not recur, but its steps now meet another."),
    }
}

/// The error for an id that the report at `path` does not have.
pub fn unknown(report: &Report, id: &str, path: &Path) -> anyhow::Error {
    let ids = || report.everything_seen().map(|finding| finding.id.as_str());
    let hint = match (suggest::closest(id, ids()), ids().count()) {
        (_, 0) => "it has none".to_owned(),
        (Some(close), _) => format!("did you mean {close}?"),
        (None, _) => "the ids are in its index.html and report.json".to_owned(),
    };
    let id = output::plain(id);
    bad_input(format!("{} has no finding {id}; {hint}", path.display()))
}

/// `path` is a report's folder or its `report.json`.
pub fn folder_of(path: &Path) -> &Path {
    if path.is_dir() { path } else { path.parent().unwrap_or(Path::new(".")) }
}

/// Where a report's folder has a file of the campaign's.
pub fn stored_file(folder: &Path, id: BlobId) -> PathBuf {
    folder.join(ARTIFACTS).join(Key::file(id).to_string())
}

/// The campaign's app of `package`.
fn app_of(report: &Report, package: &str, args: &Args) -> anyhow::Result<Build> {
    let mut campaign = args.current.as_ref().unwrap_or(&report.campaign.definition).clone();
    let stored = campaign.files().filter_map(FileRef::blob);
    let mut files: BTreeMap<_, _> =
        stored.map(|id| (id, stored_file(folder_of(&args.dir), id))).collect();
    files.extend(campaign.all_apps_mut().flat_map(campaign::local_files));
    let package_of = |app: &App| {
        let from_apk = || package_in(files.get(&app.apk.as_ref()?.blob()?)?).ok();
        app.package.clone().or_else(from_apk)
    };
    let only = campaign.all_apps().next().filter(|_| campaign.all_apps().count() == 1);
    let app = only
        .or_else(|| campaign.all_apps().find(|app| package_of(app).as_deref() == Some(package)));
    let mut app = app
        .cloned()
        .ok_or_else(|| bad_input(format!("the report's folder has no APK of {package}")))?;
    app.package = Some(package.to_owned());
    app.keep_data |= args.keep_data;
    for (position, path) in args.apk.iter().enumerate() {
        let other = package_in(path)?;
        if other != package {
            return Err(bad_input(format!(
                "{} holds {other}, but this is about {package}; give a build of that app",
                path.display()
            )));
        }
        // The name only has to be unlike the others.
        let id = BlobId::of(&position.to_le_bytes());
        files.insert(id, path.clone());
        match position {
            0 => (app.apk, app.splits) = (Some(id.into()), Vec::new()),
            _ => app.splits.push(id.into()),
        }
    }
    if let Some(path) = &args.mapping {
        let id = BlobId::of(b"mapping");
        files.insert(id, path.clone());
        app.mapping = Some(id.into());
    } else if !args.apk.is_empty() && args.current.is_none() && app.mapping.take().is_some() {
        static SAID: Once = Once::new();
        SAID.call_once(|| output::note("The campaign had a mapping file. If this build is obfuscated too, give its own with --mapping, or a crash that recurs will have another name."));
    }
    (app.tests, app.bug) = (Vec::new(), None);
    let needed = app.files();
    let missing = needed.filter_map(|file| files.get(&file.blob()?)).find(|path| !path.is_file());
    match missing {
        Some(path) => Err(bad_input(format!(
            "{} is missing; copy the report's whole folder, or give --apk or --campaign",
            path.display()
        ))),
        None => Ok((app, files)),
    }
}
