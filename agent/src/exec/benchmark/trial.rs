//! One timed run: from a fresh app to a result folder and a device with nothing left on it.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    pin::pin,
    sync::Arc,
    time::Duration,
};

use humantime::format_duration;
use tandem_analysis::clues::{LOG_FILE, RunName};
use tandem_shared::{campaign::App, limit::Limits, result::RunSummary, setting::Setting};
use tokio::time::{Instant, sleep};

use super::{
    contender::{Contender, Workplace, last_words},
    on_disk,
};
use crate::{
    device::{Device, DeviceError, Inventory},
    exec::{ExecError, Job, job::blame, solo::Solo, subject::Subject},
};

/// A tool that fails sooner than this, and before a tenth of its time, never got going.
const FALSE_START: Duration = Duration::from_secs(60);
/// How often the device's clock is read while the limit is far, and at most.
const LOOKS: [Duration; 2] = [Duration::from_secs(10), Duration::from_millis(20)];
const MAX_LOG_BYTES: u64 = 4 << 30;

pub(super) struct Trial<'a> {
    pub job: &'a Job,
    pub app: &'a App,
    pub name: &'a RunName,
    pub device: &'a Arc<Device>,
    /// The result folder.
    pub out: PathBuf,
    /// For files that are not kept.
    pub work: PathBuf,
}

/// A run that counts.
pub(super) struct Ended {
    pub package: String,
    /// The device's time, as in the time file.
    pub start: String,
    pub summary: RunSummary,
    pub warnings: BTreeSet<String>,
    pub limits: Limits,
}

impl<'a> Trial<'a> {
    /// The job has a device.
    pub fn new(job: &'a Job, app: &'a App, name: &'a RunName, scratch: &Path) -> io::Result<Self> {
        let scratch = std::path::absolute(scratch)?;
        let [out, work] = ["out", "work"].map(|folder| scratch.join(folder));
        fs::create_dir(&out).and(fs::create_dir(&work))?;
        Ok(Self { job, app, name, device: &job.devices[0], out, work })
    }

    pub fn time_file(&self) -> PathBuf {
        self.out.join(self.name.time_file())
    }

    /// What the tool prints.
    pub fn tool_log(&self) -> PathBuf {
        self.out.join(format!("{}.log", self.name.tool.to_lowercase()))
    }

    pub fn limit(&self) -> Duration {
        self.job.campaign.benchmark.time_limit
    }

    pub fn fault(&self) -> impl Fn(DeviceError) -> ExecError {
        |error| match error {
            DeviceError::Save { .. } => on_disk(error),
            error => blame(self.device)(error),
        }
    }

    /// Another attempt, perhaps on another host, may work.
    pub fn not_ready(&self, problem: String) -> ExecError {
        ExecError::Setup { serial: self.device.serial().to_owned(), problem }
    }

    /// None if the job was cancelled.
    pub async fn run(&self, run: u64) -> Result<Option<Ended>, ExecError> {
        let contender = Contender::named(self)?;
        // The explorer resets the app, which would undo a script's login.
        let has_login = self.job.campaign.benchmark.login_of(self.app).is_some();
        let app = App { keep_data: self.app.keep_data || has_login, ..self.app.clone() };
        self.device.kill_monkeys().await.map_err(self.fault())?;
        let opening = Box::pin(async {
            let Job { campaign, files, devices, .. } = self.job;
            if app.keep_data != self.app.keep_data {
                // Only the campaign's own `keep_data` keeps a copy that clashes from being uninstalled.
                Subject::install(self.app, &campaign.ignore, files, devices).await?;
            }
            let solo = Solo::open(self.job, &app).await?;
            // Other tools clear and uninstall the app as they please.
            if let Contender::Declared(_) = contender {
                self.device
                    .check_may_clear(&solo.ledger.result.package)
                    .await
                    .map_err(self.fault())?;
            }
            Ok(solo)
        });
        let Some(mut solo) = self.job.cancel.run_until_cancelled(opening).await.transpose()? else {
            return Ok(None);
        };
        let seed = solo.ledger.begin_run(run);
        let before = self.device.inventory().await.map_err(self.fault())?;
        let playing = Box::pin(self.play(&mut solo, contender, seed, &before));
        let played = self.job.cancel.run_until_cancelled(playing).await.transpose();
        let package = solo.ledger.result.package.clone();
        let cleared = self.clear_up(&package, contender, &before).await.map_err(self.fault());
        let Some((start, early)) = played.and_then(|played| cleared.map(|()| played))? else {
            return Ok(None);
        };
        let mut warnings = BTreeSet::from_iter(early);
        if let Contender::Explorer = contender {
            warnings.extend(self.device.warnings());
        }
        // Other tools' steps and screens are not known, so the explorer's are not counted either.
        let summary = RunSummary { run, seed, ..RunSummary::default() };
        self.device.glance().await.map_err(self.fault())?;
        solo.ledger.collect_limits().await;
        let limits = std::mem::take(&mut solo.ledger.result.limits);
        Ok(Some(Ended { package, start, summary, warnings, limits }))
    }

    /// Gives the start time, and a warning if the tool ended before the limit.
    async fn play(
        &self,
        solo: &mut Solo<'_>,
        contender: Contender<'_>,
        seed: u64,
        before: &Inventory,
    ) -> Result<(String, Option<String>), ExecError> {
        let (device, fault) = (self.device, self.fault());
        let workplace = Workplace::new(self, &solo.ledger.rig.subject, seed)?;
        self.freshen(solo, &workplace).await?;
        workplace.prepare(contender).await?;

        let (recording, mark) = device.record_log().await.map_err(&fault)?;
        let log = self.out.join(LOG_FILE);
        let mut saving = pin!(recording.save(&log));
        let timed = async {
            let start = device.local_time().await.map_err(&fault)?;
            let stopwatch = Stopwatch::start(device).await.map_err(&fault)?;
            let status = workplace.compete(contender, solo, self.wait_out(&stopwatch)).await?;
            let used = stopwatch.read(device).await.map_err(&fault)?;
            let end = device.local_time().await.map_err(&fault)?;
            if let Contender::Declared(_) = contender {
                device.evict(before).await.map_err(&fault)?;
            }
            fs::write(self.time_file(), format!("{start}\n{end}\n")).map_err(on_disk)?;
            Ok::<_, ExecError>((start, self.judge(status, used)?))
        };
        let timed = tokio::select! {
            timed = Box::pin(timed) => timed?,
            saved = &mut saving => {
                let error = saved.err();
                return Err(fault(error.unwrap_or(DeviceError::NotBooted)));
            }
        };
        device.log_mark(&mark).await.map_err(&fault)?;
        device.in_time("`logcat`", saving).await.flatten().map_err(&fault)?;
        Ok(timed)
    }

    /// Leaves the app as after its installation, its login script and its set-up steps.
    async fn freshen(
        &self,
        solo: &mut Solo<'_>,
        workplace: &Workplace<'_>,
    ) -> Result<(), ExecError> {
        let (device, fault) = (self.device, self.fault());
        device.note_what_tools_change().await.map_err(&fault)?;
        if let Some(name) = self.job.campaign.benchmark.login_of(self.app) {
            let package = &solo.ledger.result.package;
            if !self.app.keep_data {
                device.force_stop(package).await.map_err(&fault)?;
                device.clear_data(package).await.map_err(&fault)?;
                device.note_sign_in(package).map_err(&fault)?;
            }
            let granted = Setting::Permissions { only: None, granted: true };
            device.set(&granted, package).await.map_err(&fault)?;
            device.stop_ui().await;
            workplace.log_in(name).await?;
        }
        solo.actor().reset().await
    }

    /// Ends at the limit, and meanwhile shows that the attempt and its device are alive.
    async fn wait_out(&self, stopwatch: &Stopwatch) -> Result<(), ExecError> {
        let [longest, shortest] = LOOKS;
        let mut pause = shortest;
        loop {
            sleep(pause).await;
            let used = stopwatch.read(self.device).await.map_err(self.fault())?;
            let Some(left) = self.limit().checked_sub(used) else { return Ok(()) };
            self.job.sink.progress(0);
            let logs = [self.tool_log(), self.out.join(LOG_FILE)];
            if logs.iter().any(|log| log.metadata().is_ok_and(|log| log.len() > MAX_LOG_BYTES)) {
                return Err(
                    self.not_ready(format!("a log grew beyond {} GiB", MAX_LOG_BYTES >> 30))
                );
            }
            // Half of what is left, at the pace that the faster clock has kept.
            let pace = stopwatch.host.elapsed().div_duration_f64(used.max(shortest)).min(1.0);
            pause = left.mul_f64(pace / 2.0).min(pause * 2).clamp(shortest, longest);
        }
    }

    /// `status` is the tool's, if it ended by itself.
    fn judge(&self, status: Option<i32>, used: Duration) -> Result<Option<String>, ExecError> {
        // A tool that is told the limit stops a little short of it.
        let Some(status) = status.filter(|_| used < self.limit().mul_f64(0.95)) else {
            return Ok(None);
        };
        let RunName { apk, tool } = self.name;
        let after = format_duration(Duration::from_secs(used.as_secs()));
        if status != 0 && used < FALSE_START.min(self.limit() / 10).max(Duration::from_secs(2)) {
            let said = last_words(&self.tool_log());
            return Err(
                self.not_ready(format!("{tool} failed at once, with status {status}: {said}"))
            );
        }
        let limit = format_duration(self.limit());
        Ok(Some(format!(
            "A run of {tool} on {} #{} ended with status {status} after {after} of its {limit}.",
            apk.app, apk.number
        )))
    }

    async fn clear_up(
        &self,
        package: &str,
        contender: Contender<'_>,
        before: &Inventory,
    ) -> Result<(), DeviceError> {
        let device = self.device;
        device.stop_ui().await;
        device.evict(before).await?;
        device.force_stop(package).await?;
        let mut pushed = Vec::new();
        if let Contender::Declared(tool) = contender {
            for remote in &tool.collect {
                let name = remote.rsplit('/').next().unwrap_or(remote);
                device.take_file(remote, &self.out.join(name)).await?;
            }
            pushed.extend(tool.push.keys());
        }
        device.clear_up(before, &pushed).await?;
        device.restore_all().await
    }
}

/// Time by the host's clock or the device's, whichever has gone further. An emulator's can drift.
struct Stopwatch {
    host: Instant,
    device: Duration,
}

impl Stopwatch {
    async fn start(device: &Device) -> Result<Self, DeviceError> {
        Ok(Self { device: device.uptime().await?, host: Instant::now() })
    }

    async fn read(&self, device: &Device) -> Result<Duration, DeviceError> {
        let on_device = device.uptime().await?.checked_sub(self.device);
        Ok(on_device.ok_or(DeviceError::NotBooted)?.max(self.host.elapsed()))
    }
}
