//! `-choice 1`: plays SetDroid's recorded steps again.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use anyhow::Context;
use bytes::Bytes;
use serde::Serialize;
use tandem_agent::{
    device::Device,
    exec::{self, ExecError, Sink, SinkError},
};
use tandem_analysis::screen::View;
use tandem_report::setdroid::{
    MAX_BYTES, Recorded, Replays, Script, read_scripts, strategy_folder,
};
use tandem_shared::{
    action::{Action, Step, Target},
    blob::BlobId,
    campaign::{App, Ignore},
    device::DeviceSelector,
    outcome::Exit,
    result::ShardResult,
    screen::Screen,
    strategy::Combination,
    text,
    trace::{Episode, Trace},
};

use super::flags::Flags;
use crate::{
    failure::{OrBadInput, bad_input},
    output,
};

const ERRORS: &str = "error_realtime.txt";

/// A file of scripts, and the strategy's folder that its replays are written in.
struct Source {
    file: PathBuf,
    scripts: Vec<Script>,
    out: PathBuf,
}

#[derive(Serialize)]
struct Replay {
    file: String,
    number: u64,
    /// The titles of what went wrong. Empty if it was not reproduced.
    differences: Vec<String>,
    /// Why it was not played to its end, if no difference ended it.
    stopped: Option<String>,
}

pub async fn run(flags: &Flags, package: &str, folder: &Path) -> anyhow::Result<Exit> {
    let sources = sources(flags, folder).or_bad_input()?;
    let stage = Stage::new(flags.app().or_bad_input()?, package);
    let play_all = async |devices: &[Arc<Device>]| {
        let mut replays = Vec::new();
        for source in &sources {
            let mut files = Replays::create(&source.out).or_bad_input()?;
            for script in &source.scripts {
                let replay = stage.play(devices, &source.file, script, &mut files).await?;
                if !flags.json {
                    output::line(output::plain(&replay.to_string()))?;
                }
                replays.push(replay);
            }
        }
        anyhow::Ok(replays)
    };
    let replays = (flags.devices)
        .lend(&DeviceSelector::default(), async |devices, cancel| {
            cancel.run_until_cancelled(play_all(&devices)).await.context("interrupted")?
        })
        .await?;
    let reproduced = replays.iter().filter(|replay| !replay.differences.is_empty()).count();
    if flags.json {
        output::json(&serde_json::json!({ "replays": replays }))?;
    } else {
        output::line(format_args!("{reproduced} of {} reproduced.", replays.len()))?;
    }
    Ok(match (replays.iter().any(|replay| replay.stopped.is_some()), reproduced) {
        (true, _) => Exit::Incomplete,
        (false, 0) => Exit::Clean,
        (false, _) => Exit::Findings,
    })
}

impl std::fmt::Display for Replay {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}, number {}: ", self.file, self.number)?;
        match (self.differences.first(), &self.stopped) {
            (Some(title), _) => write!(f, "reproduced: {title}"),
            (None, Some(why)) => write!(f, "cannot tell: {why}"),
            (None, None) => write!(f, "not reproduced"),
        }
    }
}

fn sources(flags: &Flags, folder: &Path) -> anyhow::Result<Vec<Source>> {
    if let Some(file) = &flags.trace_path {
        let scripts = read(file)?;
        anyhow::ensure!(!scripts.is_empty(), "{} has no steps to play", file.display());
        let steps = scripts.iter().flat_map(|script| &script.steps);
        let mut strategies: Vec<_> = steps
            .filter_map(|recorded| recorded.step.injected().cloned().map(Combination::from))
            .collect();
        strategies.dedup();
        return Ok(vec![Source {
            file: file.clone(),
            scripts,
            out: folder.join(strategy_folder(&strategies)),
        }]);
    }
    let mut folders: Vec<_> =
        flags.append_strategy.chunks(1).map(|one| folder.join(strategy_folder(one))).collect();
    if folders.is_empty() {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        folders.extend(entries.map(|entry| entry.path()).filter(|path| path.join(ERRORS).exists()));
        folders.sort();
    }
    anyhow::ensure!(
        !folders.is_empty(),
        "{} has no {ERRORS} to replay; check -root_path",
        folder.display()
    );
    let source = |out: PathBuf| {
        Ok(Source { scripts: read(&out.join(ERRORS))?, file: out.join(ERRORS), out })
    };
    folders.into_iter().map(source).collect()
}

fn read(file: &Path) -> anyhow::Result<Vec<Script>> {
    let scripts = || anyhow::Ok(read_scripts(&text::read_file(file, MAX_BYTES)?)?);
    scripts().with_context(|| format!("cannot replay {}", file.display()))
}

/// The script's steps, with each widget described fully where the round's dumps show it.
fn steps(file: &Path, script: &Script) -> Vec<Step> {
    let round = script.round.map(|round| round.to_string()).unwrap_or_default();
    let screens =
        fs::read_dir(file.with_file_name(round).join("screen")).into_iter().flatten().flatten();
    let dumps: Vec<_> = screens
        .map(|entry| entry.path())
        .filter(|path| path.extension() == Some("xml".as_ref()))
        .collect();
    let refined = |recorded: &Recorded| {
        let mut step = recorded.step.clone();
        if let Step::Event(
            Action::Tap { target }
            | Action::LongTap { target }
            | Action::Scroll { target, .. }
            | Action::Type { target, .. },
        ) = &mut step
            && let Some(found) = locate(recorded, &dumps)
        {
            *target = found;
        }
        step
    };
    script.steps.iter().map(refined).collect()
}

fn locate(recorded: &Recorded, dumps: &[PathBuf]) -> Option<Target> {
    let (wanted, before) =
        (recorded.node.as_ref()?, format!("{}.0_", recorded.counter.checked_sub(1)?));
    let is_before = |path: &&PathBuf| {
        path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&before))
    };
    dumps.iter().filter(is_before).find_map(|path| {
        let screen = Arc::new(
            Screen::parse(text::read_file(path, tandem_shared::screen::MAX_BYTES).ok()?).ok()?,
        );
        let node = screen.nodes.iter().rposition(|node| {
            (node.bounds, &node.class, &node.resource_id, node.label(), node.index)
                == (wanted.bounds, &wanted.class, &wanted.resource_id, wanted.label(), wanted.index)
        })?;
        Some(View::new(screen.clone(), &screen.nodes[node].package).describe(node))
    })
}

/// The app that scripts are played on.
struct Stage {
    app: App,
    files: BTreeMap<BlobId, PathBuf>,
}

impl Stage {
    fn new(mut app: App, package: &str) -> Self {
        let mut files = BTreeMap::new();
        for file in app.apk.iter_mut().chain(app.push.iter_mut().map(|pushed| &mut pushed.file)) {
            // Nothing is stored, so the name only has to be unlike the others.
            let id = BlobId::of(file.0.as_bytes());
            files.insert(id, std::mem::replace(file, id.into()).0.into());
        }
        Self { app: App { package: Some(package.to_owned()), ..app }, files }
    }

    async fn play(
        &self,
        devices: &[Arc<Device>],
        file: &Path,
        script: &Script,
        out: &mut Replays,
    ) -> anyhow::Result<Replay> {
        let kept = Arc::new(Kept::default());
        let played = exec::play_script(exec::Script {
            app: self.app.clone(),
            ignore: Ignore::default(),
            files: self.files.clone(),
            devices: devices.to_vec(),
            steps: steps(file, script),
            sought: None,
            sink: kept.clone(),
        });
        let played = match played.await {
            Err(ExecError::Input(problem)) => return Err(bad_input(problem)),
            played => played?,
        };
        let last = played.moments.len().saturating_sub(1);
        let sightings = played.findings.iter().map(|finding| (last, finding.id.clone())).collect();
        let serial =
            |device: Option<&Arc<Device>>| device.map_or("", |device| device.serial()).to_owned();
        let trace = Trace {
            package: self.app.package.clone().unwrap_or_default(),
            run: script.number,
            seed: 0,
            reference: serial(devices.first()),
            mutant: serial(devices.last()),
            episodes: vec![Episode { moments: played.moments, sightings }],
        };
        out.add(script, &trace, &|id| Ok(kept.blobs().get(&id).map(|bytes| bytes.to_vec())))?;
        Ok(Replay {
            file: file.display().to_string(),
            number: script.number,
            stopped: played.stopped.filter(|_| played.findings.is_empty()),
            differences: played.findings.into_iter().map(|finding| finding.title).collect(),
        })
    }
}

/// Holds one script's screens.
#[derive(Default)]
struct Kept(Mutex<HashMap<BlobId, Bytes>>);

impl Kept {
    fn blobs(&self) -> MutexGuard<'_, HashMap<BlobId, Bytes>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[tonic::async_trait]
impl Sink for Kept {
    async fn blob(&self, id: BlobId, bytes: Bytes) -> Result<(), SinkError> {
        self.blobs().insert(id, bytes);
        Ok(())
    }

    async fn run_finished(&self, _: Trace, _: &ShardResult) -> Result<(), SinkError> {
        Ok(())
    }
}
