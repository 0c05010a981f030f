//! Starts and stops a tool or a login script, as the agent's declarations say.

use std::{
    env,
    ffi::OsString,
    fs::{self, File},
    io::{Read, Seek, SeekFrom},
    path::Path,
    time::Duration,
};

use tandem_shared::{
    campaign::{PolicyName, SECRET_PREFIX},
    kinds::benchmark::EXPLORERS,
};
use tokio::time::timeout;

use super::{archive::on_disk, setting::RunSetting};
use crate::{
    adb::quote,
    exec::{
        error::{ExecError, InputError},
        job::path_of,
        kinds::{explore::explore_for, shard::Shard},
        session::{InstalledApp, Secrets},
    },
    tools::{Family, Place, Template, Tool, Values},
};

/// For a login script, and for a tool's `before`.
const ERRAND_TIME: Duration = Duration::from_mins(10);
const LOGIN_LOG: &str = "login.log";
/// Themis's scripts exit with 0 whether or not they logged in.
const LOGIN_SUCCESS: &str = "Login SUCCESS";

#[derive(Clone, Copy)]
pub(super) enum ToolUnderTest<'a> {
    Explorer(PolicyName),
    Declared(&'a Tool),
}

impl<'a> ToolUnderTest<'a> {
    pub fn named(setting: &RunSetting<'a>) -> Result<Self, ExecError> {
        let [usual, random] = EXPLORERS;
        match (setting.name.tool.as_str(), setting.device.tools().tool(&setting.name.tool)) {
            (name, _) if name == usual => Ok(Self::Explorer(setting.job.campaign.policy)),
            (name, _) if name == random => Ok(Self::Explorer(PolicyName::Random)),
            (_, Some(tool)) => Ok(Self::Declared(tool)),
            (name, None) => Err(setting.not_ready(format!("this agent declares no tool `{name}`"))),
        }
    }
}

/// The last 64 KiB of a log.
fn tail(log: &Path) -> String {
    let mut bytes = Vec::new();
    if let Ok(mut file) = File::open(log) {
        // That fails on a shorter one, which is then read whole.
        let _ = file.seek(SeekFrom::End(-(64 << 10)));
        let _ = file.take(64 << 10).read_to_end(&mut bytes);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The last line of a log, with no secret in it.
pub(super) fn last_words(log: &Path) -> String {
    let tail = tail(log);
    let line = tail.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("it printed nothing");
    Secrets::all()
        .map(|secrets| secrets.blank_text(line))
        .unwrap_or_default()
        .trim()
        .chars()
        .take(300)
        .collect()
}

/// What a declaration's placeholders and paths mean in one run.
pub(super) struct ToolRunner<'a> {
    setting: &'a RunSetting<'a>,
    values: Values,
    seed: u64,
}

impl<'a> ToolRunner<'a> {
    pub fn new(
        setting: &'a RunSetting<'a>,
        app: &InstalledApp,
        seed: u64,
    ) -> Result<Self, ExecError> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let (serial, seconds) = (setting.device.serial(), setting.limit().as_secs());
        let mut values = vec![
            ("serial", serial.to_owned()),
            ("port", serial.rsplit(['-', ':']).next().unwrap_or_default().to_owned()),
            ("package", app.package.clone()),
            ("activity", app.launcher_class()),
            ("out", text(&setting.out)),
            ("work", text(&setting.work)),
            ("seconds", seconds.to_string()),
            ("minutes", seconds.div_ceil(60).to_string()),
            // Some tools read it as a 32-bit number.
            ("seed", (seed % i32::MAX as u64).to_string()),
        ];
        if let Some(apk) = &setting.app.apk {
            // A copy, since some tools rewrite it.
            let name = setting.name.apk.to_string();
            fs::copy(path_of(apk, &setting.job.files)?, setting.work.join(&name))
                .map_err(on_disk)?;
            values.extend([("apk", text(&setting.work.join(&name))), ("apk_name", name)]);
        }
        Ok(Self { setting, values: Values(values), seed })
    }

    fn fill(&self, template: &Template) -> Result<String, ExecError> {
        template.fill(&self.values).map_err(|name| {
            let tool = self.setting.name.tool.clone();
            InputError::NoPlaceholder { tool, name: name.to_string() }.into()
        })
    }

    fn fill_all(&self, templates: &[Template]) -> Result<Vec<String>, ExecError> {
        templates.iter().map(|template| self.fill(template)).collect()
    }

    fn variables(&self, tool: &Tool) -> Result<Vec<(String, String)>, ExecError> {
        tool.env.iter().map(|(name, value)| Ok((name.clone(), self.fill(value)?))).collect()
    }

    /// The command inherits none of Tandem's variables, which hold its tokens, and only a login
    /// script gets the secrets. `adb` is pointed at the device.
    fn start(
        &self,
        words: &[Template],
        directory: &Path,
        tool: Option<&Tool>,
        log: &Path,
    ) -> Result<Family, ExecError> {
        let is_inherited = |(name, _): &(OsString, OsString)| {
            let name = name.to_string_lossy();
            let is_ours =
                ["TANDEM_", "AWS_", "AZURE_", "GOOGLE_"].iter().any(|it| name.starts_with(it));
            !is_ours || (tool.is_none() && name.starts_with(SECRET_PREFIX))
        };
        let device = self.setting.device;
        let (host, port) = device.adb_server().rsplit_once(':').unwrap_or_default();
        let socket = format!("tcp:{host}:{port}");
        let adb = [
            ("ANDROID_SERIAL", device.serial()),
            ("ADB_SERVER_SOCKET", &socket),
            ("ANDROID_ADB_SERVER_HOST", host),
            ("ANDROID_ADB_SERVER_PORT", port),
        ];
        let own = tool
            .filter(|tool| tool.on == Place::Host)
            .map(|tool| self.variables(tool))
            .transpose()?;
        let environment = (env::vars_os().filter(is_inherited))
            .chain(adb.map(|(name, value)| (name.into(), value.into())))
            .chain(own.into_iter().flatten().map(|(name, value)| (name.into(), value.into())));
        let log = File::options().create(true).append(true).open(log).map_err(on_disk)?;
        Family::start(&self.fill_all(words)?, directory, environment, log).map_err(|error| {
            self.setting
                .not_ready(format!("cannot start a command in {}: {error}", directory.display()))
        })
    }

    async fn run_errand(
        &self,
        what: &str,
        mut family: Family,
        log: &Path,
    ) -> Result<(), ExecError> {
        let problem = match timeout(ERRAND_TIME, family.wait()).await {
            Ok(status) => match status.map_err(on_disk)? {
                status if status.success() => return Ok(()),
                status => format!("failed with {status}"),
            },
            Err(_) => format!("had not ended after {}", humantime::format_duration(ERRAND_TIME)),
        };
        Err(self.setting.not_ready(format!("{what} {problem}: {}", last_words(log))))
    }

    pub async fn log_in(&self, name: &str) -> Result<(), ExecError> {
        let (setting, what) = (self.setting, format!("the login script `{name}`"));
        let login = setting.device.tools().login(name);
        let login = login
            .ok_or_else(|| setting.not_ready(format!("this agent does not declare {what}")))?;
        let log = setting.work.join(LOGIN_LOG);
        self.run_errand(&what, self.start(&login.command, &login.directory, None, &log)?, &log)
            .await?;
        let printed = tail(&log);
        if !printed.contains(LOGIN_SUCCESS) {
            let said = last_words(&log);
            return Err(
                setting.not_ready(format!("{what} did not print `{LOGIN_SUCCESS}`: {said}"))
            );
        }
        fs::write(setting.out.join(LOGIN_LOG), printed).map_err(on_disk)
    }

    /// Does all that is not to be timed.
    pub async fn prepare(&self, tool_under_test: ToolUnderTest<'_>) -> Result<(), ExecError> {
        let (setting, log) = (self.setting, self.setting.tool_log());
        let ToolUnderTest::Declared(tool) = tool_under_test else { return Ok(()) };
        // Only one client can read the screen.
        setting.device.stop_ui().await;
        for (name, content) in &tool.files {
            fs::write(setting.work.join(name), self.fill(content)?).map_err(on_disk)?;
        }
        if !tool.before.is_empty() {
            let family = self.start(&tool.before, &tool.directory, Some(tool), &log)?;
            self.run_errand(&format!("the `before` of {}", setting.name.tool), family, &log)
                .await?;
        }
        for (remote, local) in &tool.push {
            let local = tool.directory.join(self.fill(local)?);
            if !local.is_file() {
                return Err(setting.not_ready(format!("there is no {} to push", local.display())));
            }
            setting.device.push(&local, remote).await.map_err(setting.fault())?;
        }
        Ok(())
    }

    /// Runs the tool until `limit` ends. Gives its exit status if it ended first.
    pub async fn run_tool(
        &self,
        tool_under_test: ToolUnderTest<'_>,
        shard: &mut Shard<'_>,
        limit: impl Future<Output = Result<(), ExecError>>,
    ) -> Result<Option<i32>, ExecError> {
        let (setting, log) = (self.setting, self.setting.tool_log());
        match tool_under_test {
            ToolUnderTest::Explorer(policy) => {
                let exploring = explore_for(shard, policy, self.seed, setting.limit());
                until(limit, async { Box::pin(exploring).await.map(|()| 0) }).await?;
                let events = shard.recorder.run.steps + shard.episode.steps.len() as u64;
                fs::write(log, format!("Seed: {}\nEvents: {events}\n", self.seed))
                    .map_err(on_disk)?;
                Ok(None)
            }
            ToolUnderTest::Declared(tool) if tool.on == Place::Host => {
                let mut family = self.start(&tool.command, &tool.directory, Some(tool), &log)?;
                let ended =
                    async { Ok(family.wait().await.map_err(on_disk)?.code().unwrap_or(-1)) };
                let status = until(limit, ended).await;
                family.stop().await;
                status
            }
            ToolUnderTest::Declared(tool) => {
                let variables = self
                    .variables(tool)?
                    .into_iter()
                    .map(|(name, value)| format!("{name}={value}"));
                let words = variables.chain(self.fill_all(&tool.command)?).map(|word| quote(&word));
                // With the device's own `timeout`, the tool ends even if this agent does not live to end it.
                let seconds = setting.limit().as_secs();
                let command =
                    format!("timeout {seconds} env {}", words.collect::<Vec<_>>().join(" "));
                let stream = setting
                    .device
                    .stream("starting a tool", &command)
                    .await
                    .map_err(setting.fault())?;
                until(limit, async {
                    stream.save(&log).await.map(i32::from).map_err(setting.fault())
                })
                .await
            }
        }
    }
}

async fn until(
    limit: impl Future<Output = Result<(), ExecError>>,
    tool: impl Future<Output = Result<i32, ExecError>>,
) -> Result<Option<i32>, ExecError> {
    tokio::select! {
        status = tool => status.map(Some),
        reached = limit => reached.map(|()| None),
    }
}
