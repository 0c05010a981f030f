//! Starts and stops a tool or a login script, as the agent's declarations say.

use std::{
    env,
    ffi::OsString,
    fs::{self, File},
    io::{Read, Seek, SeekFrom},
    path::Path,
    time::Duration,
};

use tandem_shared::{campaign::SECRET_PREFIX, kinds::benchmark::EXPLORER};
use tokio::time::timeout;

use super::{on_disk, trial::Trial, uploaded};
use crate::{
    adb::quote,
    exec::{ExecError, explore::roam_for, secrets::Secrets, solo::Solo, subject::Subject},
    tools::{Family, Place, Template, Tool, Values},
};

/// For a login script, and for a tool's `before`.
const ERRAND_TIME: Duration = Duration::from_mins(10);
const LOGIN_LOG: &str = "login.log";
/// Themis's scripts exit with 0 whether or not they logged in.
const LOGIN_SUCCESS: &str = "Login SUCCESS";

#[derive(Clone, Copy)]
pub(super) enum Contender<'a> {
    Explorer,
    Declared(&'a Tool),
}

impl<'a> Contender<'a> {
    pub fn named(trial: &Trial<'a>) -> Result<Self, ExecError> {
        match (trial.name.tool.as_str(), trial.device.tools().tool(&trial.name.tool)) {
            (EXPLORER, _) => Ok(Self::Explorer),
            (_, Some(tool)) => Ok(Self::Declared(tool)),
            (name, None) => Err(trial.not_ready(format!("this agent declares no tool `{name}`"))),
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
pub(super) struct Workplace<'a> {
    trial: &'a Trial<'a>,
    values: Values,
    seed: u64,
}

impl<'a> Workplace<'a> {
    pub fn new(trial: &'a Trial<'a>, subject: &Subject, seed: u64) -> Result<Self, ExecError> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let (serial, seconds) = (trial.device.serial(), trial.limit().as_secs());
        let class = subject.component.rsplit('/').next().unwrap_or_default();
        let prefix = if class.starts_with('.') { subject.package.as_str() } else { "" };
        let mut values = vec![
            ("serial", serial.to_owned()),
            ("port", serial.rsplit(['-', ':']).next().unwrap_or_default().to_owned()),
            ("package", subject.package.clone()),
            ("activity", format!("{prefix}{class}")),
            ("out", text(&trial.out)),
            ("work", text(&trial.work)),
            ("seconds", seconds.to_string()),
            ("minutes", seconds.div_ceil(60).to_string()),
            // Some tools read it as a 32-bit number.
            ("seed", (seed % i32::MAX as u64).to_string()),
        ];
        if let Some(apk) = &trial.app.apk {
            // A copy, since some tools rewrite it.
            let name = trial.name.apk.to_string();
            fs::copy(uploaded(trial.job, apk)?, trial.work.join(&name)).map_err(on_disk)?;
            values.extend([("apk", text(&trial.work.join(&name))), ("apk_name", name)]);
        }
        Ok(Self { trial, values: Values(values), seed })
    }

    fn fill(&self, template: &Template) -> Result<String, ExecError> {
        template.fill(&self.values).map_err(|name| {
            let tool = &self.trial.name.tool;
            ExecError::Input(format!("a run of {tool} needs `{{{name}}}`; give the app's `apk`"))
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
        let device = self.trial.device;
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
            self.trial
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
        Err(self.trial.not_ready(format!("{what} {problem}: {}", last_words(log))))
    }

    pub async fn log_in(&self, name: &str) -> Result<(), ExecError> {
        let (trial, what) = (self.trial, format!("the login script `{name}`"));
        let login = trial.device.tools().login(name);
        let login =
            login.ok_or_else(|| trial.not_ready(format!("this agent does not declare {what}")))?;
        let log = trial.work.join(LOGIN_LOG);
        self.run_errand(&what, self.start(&login.command, &login.directory, None, &log)?, &log)
            .await?;
        let printed = tail(&log);
        if !printed.contains(LOGIN_SUCCESS) {
            let said = last_words(&log);
            return Err(trial.not_ready(format!("{what} did not print `{LOGIN_SUCCESS}`: {said}")));
        }
        fs::write(trial.out.join(LOGIN_LOG), printed).map_err(on_disk)
    }

    /// Does all that is not to be timed.
    pub async fn prepare(&self, contender: Contender<'_>) -> Result<(), ExecError> {
        let (trial, log) = (self.trial, self.trial.tool_log());
        let Contender::Declared(tool) = contender else { return Ok(()) };
        // Only one client can read the screen.
        trial.device.stop_ui().await;
        for (name, content) in &tool.files {
            fs::write(trial.work.join(name), self.fill(content)?).map_err(on_disk)?;
        }
        if !tool.before.is_empty() {
            let family = self.start(&tool.before, &tool.directory, Some(tool), &log)?;
            self.run_errand(&format!("the `before` of {}", trial.name.tool), family, &log).await?;
        }
        for (remote, local) in &tool.push {
            let local = tool.directory.join(self.fill(local)?);
            if !local.is_file() {
                return Err(trial.not_ready(format!("there is no {} to push", local.display())));
            }
            trial.device.push(&local, remote).await.map_err(trial.fault())?;
        }
        Ok(())
    }

    /// Runs the tool until `limit` ends. Gives its exit status if it ended first.
    pub async fn compete(
        &self,
        contender: Contender<'_>,
        solo: &mut Solo<'_>,
        limit: impl Future<Output = Result<(), ExecError>>,
    ) -> Result<Option<i32>, ExecError> {
        let (trial, log) = (self.trial, self.trial.tool_log());
        match contender {
            Contender::Explorer => {
                let roaming = roam_for(solo, trial.job.campaign.policy, self.seed, trial.limit());
                until(limit, async { Box::pin(roaming).await.map(|_| 0) }).await?;
                let events = solo.ledger.summary.steps + solo.play.steps.len() as u64;
                fs::write(log, format!("Seed: {}\nEvents: {events}\n", self.seed))
                    .map_err(on_disk)?;
                Ok(None)
            }
            Contender::Declared(tool) if tool.on == Place::Host => {
                let mut family = self.start(&tool.command, &tool.directory, Some(tool), &log)?;
                let ended =
                    async { Ok(family.wait().await.map_err(on_disk)?.code().unwrap_or(-1)) };
                let status = until(limit, ended).await;
                family.stop().await;
                status
            }
            Contender::Declared(tool) => {
                let variables = self
                    .variables(tool)?
                    .into_iter()
                    .map(|(name, value)| format!("{name}={value}"));
                let words = variables.chain(self.fill_all(&tool.command)?).map(|word| quote(&word));
                // With the device's own `timeout`, the tool ends even if this agent does not live to end it.
                let seconds = trial.limit().as_secs();
                let command =
                    format!("timeout {seconds} env {}", words.collect::<Vec<_>>().join(" "));
                let stream = trial
                    .device
                    .stream("starting a tool", &command)
                    .await
                    .map_err(trial.fault())?;
                until(limit, async {
                    stream.save(&log).await.map(i32::from).map_err(trial.fault())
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
