//! One timed run: from a fresh app to a result folder and a device with nothing left on it.

use std::{collections::BTreeSet, fs, pin::pin, sync::Arc, time::Duration};

use humantime::format_duration;
use tandem_analysis::code::{AppCode, Mapping};
use tandem_analysis::kinds::benchmark::{EVENT_TAG, LOG_FILE, MethodEvent, RunName};
use tandem_shared::{
    campaign::App,
    coverage::MethodsRun,
    limit::Limits,
    result::{RunSummary, ShardResult},
    setting::Setting,
};
use tokio::time::{Instant, sleep};

use super::{
    archive::on_disk,
    setting::RunSetting,
    tool::{ToolRunner, ToolUnderTest, last_words},
};
use crate::{
    device::{Device, DeviceError, Inventory},
    exec::{
        error::{ExecError, InputError},
        job::Job,
        kinds::shard::Shard,
        pair::Mode,
        session::{InstalledApp, setup},
    },
};

/// A tool that fails sooner than this, and before a tenth of its time, never got going.
const FALSE_START: Duration = Duration::from_secs(60);
/// How often the device's clock is read while the limit is far, and at most.
const LOOKS: [Duration; 2] = [Duration::from_secs(10), Duration::from_millis(20)];
const MAX_LOG_BYTES: u64 = 4 << 30;

/// Plays one run.
pub(super) struct TimedRun<'a>(pub &'a RunSetting<'a>, pub &'a [MethodEvent]);

/// A run that counts.
pub(super) struct Ended {
    pub package: String,
    /// The device's time, as in the time file.
    pub start: String,
    pub summary: RunSummary,
    pub warnings: BTreeSet<String>,
    pub limits: Limits,
    pub methods: Option<MethodsRun>,
    pub mapping: Option<Arc<Mapping>>,
}

impl TimedRun<'_> {
    /// None if the job was cancelled.
    pub async fn run(&self, run: u64) -> Result<Option<Ended>, ExecError> {
        let tool_under_test = ToolUnderTest::named(self.0)?;
        // The explorer resets the app, which would undo a script's login.
        let has_login = self.0.job.campaign.benchmark.login_of(self.0.app).is_some();
        let app = App { keep_data: self.0.app.keep_data || has_login, ..self.0.app.clone() };
        self.0.device.kill_monkeys().await.map_err(self.0.fault())?;
        let opening = Box::pin(async {
            let Job { files, devices, .. } = self.0.job;
            if app.keep_data != self.0.app.keep_data {
                // Only the campaign's own `keep_data` keeps a copy that clashes from being uninstalled.
                InstalledApp::install(self.0.app, files, devices).await?;
            }
            let shard = Shard::open(self.0.job, &app, Mode::Alone).await?;
            self.log_events(shard.group.app()).await?;
            // Other tools clear and uninstall the app as they please.
            if let ToolUnderTest::Declared(_) = tool_under_test {
                // They also wait in real time.
                self.0.device.hold_clock(false).await.map_err(self.0.fault())?;
                self.0
                    .device
                    .check_may_clear(&shard.recorder.result.package)
                    .await
                    .map_err(self.0.fault())?;
            }
            Ok::<_, ExecError>(shard)
        });
        let Some(mut shard) = self.0.job.cancel.run_until_cancelled(opening).await.transpose()?
        else {
            return Ok(None);
        };
        let seed = shard.recorder.begin_run(run);
        let before = self.0.device.inventory().await.map_err(self.0.fault())?;
        let playing = Box::pin(self.play(&mut shard, tool_under_test, seed, &before));
        let played = self.0.job.cancel.run_until_cancelled(playing).await.transpose();
        let package = shard.recorder.result.package.clone();
        let cleared =
            self.clear_up(&package, tool_under_test, &before).await.map_err(self.0.fault());
        let Some((start, early)) = played.and_then(|played| cleared.map(|()| played))? else {
            return Ok(None);
        };
        let mut warnings = BTreeSet::from_iter(early);
        if let ToolUnderTest::Explorer(_) = tool_under_test {
            warnings.extend(self.0.device.warnings());
        }
        // Other tools' steps and screens are not known, so the explorer's are not counted either.
        let summary = RunSummary { run, seed, ..RunSummary::default() };
        self.0.device.glance().await.map_err(self.0.fault())?;
        shard.recorder.collect_limits(&shard.group).await;
        shard.recorder.look_at_code().await?;
        let ShardResult { limits, methods, .. } = shard.recorder.result;
        let mapping = shard.group.app().build.mapping.clone();
        Ok(Some(Ended { package, start, summary, warnings, limits, methods, mapping }))
    }

    /// Has the device log the calls of the methods that are the bug's events.
    async fn log_events(&self, app: &InstalledApp) -> Result<(), ExecError> {
        let (device, events) = (self.0.device, self.1.to_vec());
        if events.is_empty() {
            return Ok(());
        } else if !device.info().jvm || app.build.apks.is_empty() {
            return Err(InputError::MethodEvents(self.0.name.apk.to_string()).into());
        }
        let find =
            move |code: &AppCode<'_>| events.iter().map(|it| code.find(&it.method)).collect();
        let found: Vec<Vec<String>> = app.build.with_code(find).await?;
        for (event, overloads) in self.1.iter().zip(found) {
            for method in overloads {
                device
                    .log_calls(&method, EVENT_TAG, &event.message)
                    .await
                    .map_err(self.0.fault())?;
            }
        }
        Ok(())
    }

    /// Gives the start time, and a warning if the tool ended before the limit.
    async fn play(
        &self,
        shard: &mut Shard<'_>,
        tool_under_test: ToolUnderTest<'_>,
        seed: u64,
        before: &Inventory,
    ) -> Result<(String, Option<String>), ExecError> {
        let (device, fault) = (self.0.device, self.0.fault());
        let runner = ToolRunner::new(self.0, shard.group.app(), seed)?;
        self.freshen(shard, &runner).await?;
        runner.prepare(tool_under_test).await?;

        let (recording, mark) = device.record_log().await.map_err(&fault)?;
        let log = self.0.out.join(LOG_FILE);
        let mut saving = pin!(recording.save(&log));
        let timed = async {
            let start = device.local_time().await.map_err(&fault)?;
            let stopwatch = Stopwatch::start(device).await.map_err(&fault)?;
            let status = runner.run_tool(tool_under_test, shard, self.wait_out(&stopwatch)).await?;
            let used = stopwatch.read(device).await.map_err(&fault)?;
            let end = device.local_time().await.map_err(&fault)?;
            if let ToolUnderTest::Declared(_) = tool_under_test {
                device.evict(before).await.map_err(&fault)?;
            }
            fs::write(self.0.time_file(), format!("{start}\n{end}\n")).map_err(on_disk)?;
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
        shard: &mut Shard<'_>,
        runner: &ToolRunner<'_>,
    ) -> Result<(), ExecError> {
        let (device, fault) = (self.0.device, self.0.fault());
        device.note_what_tools_change().await.map_err(&fault)?;
        if let Some(name) = self.0.job.campaign.benchmark.login_of(self.0.app) {
            let package = &shard.recorder.result.package;
            if !self.0.app.keep_data {
                device.force_stop(package).await.map_err(&fault)?;
                device.clear_data(package).await.map_err(&fault)?;
                device.note_sign_in(package).map_err(&fault)?;
            }
            let granted = Setting::Permissions { only: None, granted: true };
            device.set(&granted, package).await.map_err(&fault)?;
            device.stop_ui().await;
            runner.log_in(name).await?;
        }
        setup::reset(&mut shard.group.first).await
    }

    /// Ends at the limit, and meanwhile shows that the attempt and its device are alive.
    async fn wait_out(&self, stopwatch: &Stopwatch) -> Result<(), ExecError> {
        let [longest, shortest] = LOOKS;
        let mut pause = shortest;
        loop {
            sleep(pause).await;
            let used = stopwatch.read(self.0.device).await.map_err(self.0.fault())?;
            let Some(left) = self.0.limit().checked_sub(used) else { return Ok(()) };
            self.0.job.sink.progress(0);
            let logs = [self.0.tool_log(), self.0.out.join(LOG_FILE)];
            if logs.iter().any(|log| log.metadata().is_ok_and(|log| log.len() > MAX_LOG_BYTES)) {
                return Err(self
                    .0
                    .not_ready(format!("a log grew beyond {} GiB", MAX_LOG_BYTES >> 30)));
            }
            // Half of what is left, at the pace that the faster clock has kept.
            let pace = stopwatch.host.elapsed().div_duration_f64(used.max(shortest)).min(1.0);
            pause = left.mul_f64(pace / 2.0).min(pause * 2).clamp(shortest, longest);
        }
    }

    /// `status` is the tool's, if it ended by itself.
    fn judge(&self, status: Option<i32>, used: Duration) -> Result<Option<String>, ExecError> {
        // A tool that is told the limit stops a little short of it.
        let Some(status) = status.filter(|_| used < self.0.limit().mul_f64(0.95)) else {
            return Ok(None);
        };
        let RunName { apk, tool } = self.0.name;
        let after = format_duration(Duration::from_secs(used.as_secs()));
        if status != 0 && used < FALSE_START.min(self.0.limit() / 10).max(Duration::from_secs(2)) {
            let said = last_words(&self.0.tool_log());
            return Err(self
                .0
                .not_ready(format!("{tool} failed at once, with status {status}: {said}")));
        }
        let limit = format_duration(self.0.limit());
        Ok(Some(format!(
            "A run of {tool} on {} #{} ended with status {status} after {after} of its {limit}.",
            apk.app, apk.number
        )))
    }

    async fn clear_up(
        &self,
        package: &str,
        tool_under_test: ToolUnderTest<'_>,
        before: &Inventory,
    ) -> Result<(), DeviceError> {
        let device = self.0.device;
        device.stop_ui().await;
        device.evict(before).await?;
        device.force_stop(package).await?;
        let mut pushed = Vec::new();
        if let ToolUnderTest::Declared(tool) = tool_under_test {
            for remote in &tool.collect {
                let name = remote.rsplit('/').next().unwrap_or(remote);
                device.take_file(remote, &self.0.out.join(name)).await?;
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
