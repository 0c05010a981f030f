//! One emulator process.

use std::{collections::VecDeque, io, path::PathBuf, process::Stdio, time::Duration};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, BufReader},
    process::{Child, Command},
    time::{Instant, sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use super::EmulatorError;
use crate::adb::{Adb, AdbError, within};

const FLAGS: [&str; 7] = [
    "-read-only",
    "-no-window",
    "-no-audio",
    "-no-boot-anim",
    "-no-snapshot-save",
    "-gpu",
    "swiftshader_indirect",
];
/// The property is set before the package manager answers on some images.
const BOOTED: &str = "getprop sys.boot_completed; getprop init.svc.bootanim; pm path android";
const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);
const BOOT_POLL: Duration = Duration::from_millis(500);
const HEALTH_POLL: Duration = Duration::from_secs(15);
const QUIT_TIMEOUT: Duration = Duration::from_secs(20);
const LINES_KEPT: usize = 3;

/// How to start the emulator of one serial.
pub(super) struct Recipe {
    pub adb: Adb,
    pub program: PathBuf,
    pub avd: String,
    pub port: u16,
    pub boot_timeout: Duration,
}

/// It leads its own process group: a Ctrl-C must not reach it before its settings are put back,
/// and its helper processes must end with it.
pub(super) struct Instance {
    child: Child,
    last_words: [AbortOnDropHandle<String>; 2],
}

impl Recipe {
    pub fn serial(&self) -> String {
        format!("emulator-{}", self.port)
    }

    pub async fn boot(&self) -> Result<Instance, EmulatorError> {
        let mut instance = self
            .spawn()
            .map_err(|source| EmulatorError::NoProgram { program: self.program.clone(), source })?;
        let mut state = "it never answered".to_owned();
        let booting = async {
            loop {
                match self.is_booted().await {
                    Ok(true) => return,
                    Ok(false) => state = "adb reaches it, but Android has not come up".to_owned(),
                    Err(error) => state = error.to_string(),
                }
                sleep(BOOT_POLL).await;
            }
        };
        let (serial, after) = (self.serial(), self.boot_timeout);
        let booted = tokio::select! {
            booted = timeout(after, booting) => booted.is_ok(),
            said = instance.exit() => return Err(EmulatorError::Exited { serial, said }),
        };
        if booted { Ok(instance) } else { Err(EmulatorError::NeverBooted { serial, after, state }) }
    }

    fn spawn(&self) -> io::Result<Instance> {
        let mut command = Command::new(&self.program);
        command.args(["-avd", &self.avd, "-port", &self.port.to_string()]).args(FLAGS);
        // The emulator announces itself to the adb server on this port.
        if let Some((_, port)) = self.adb.address().rsplit_once(':') {
            command.env("ANDROID_ADB_SERVER_PORT", port);
        }
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.process_group(0).spawn()?;
        let last_words = [tail(child.stdout.take()), tail(child.stderr.take())];
        Ok(Instance { child, last_words })
    }

    async fn is_booted(&self) -> Result<bool, AdbError> {
        let serial = self.serial();
        let output =
            within(ANSWER_TIMEOUT, "a boot check", self.adb.shell(&serial, BOOTED)).await?;
        let text = output.text();
        Ok(text.starts_with('1') && !text.contains("running") && text.contains("package:"))
    }
}

impl Instance {
    /// Waits until it exits, or has been silent for as long as a reboot may take. Says which.
    pub async fn death(&mut self, recipe: &Recipe) -> String {
        let silence = async {
            let mut heard = Instant::now();
            while heard.elapsed() < recipe.boot_timeout {
                sleep(HEALTH_POLL).await;
                // A missing adb server is not the emulator's fault.
                if let Ok(true) | Err(AdbError::NoServer { .. }) = recipe.is_booted().await {
                    heard = Instant::now();
                }
            }
        };
        tokio::select! {
            said = self.exit() => said,
            () = silence => "it stopped answering".to_owned(),
        }
    }

    async fn exit(&mut self) -> String {
        let status = self.child.wait().await;
        let mut said = vec![status.map_or_else(|error| error.to_string(), |s| s.to_string())];
        for stream in &mut self.last_words {
            // A helper process may hold the stream open.
            said.extend(timeout(BOOT_POLL, stream).await.ok().and_then(Result::ok));
        }
        said.retain(|words| !words.is_empty());
        said.join("; ")
    }

    pub(crate) async fn quit(mut self) {
        self.signal(Signal::TERM);
        if timeout(QUIT_TIMEOUT, self.child.wait()).await.is_err() {
            self.signal(Signal::KILL);
            drop(timeout(QUIT_TIMEOUT, self.child.wait()).await);
        }
    }

    /// Does nothing once the child has been reaped, when its number could be another's.
    fn signal(&self, signal: Signal) {
        if let Some(group) = self.child.id().and_then(|id| Pid::from_raw(id.cast_signed()))
            && let Err(error) = kill_process_group(group, signal)
        {
            tracing::debug!(%error, "cannot signal an emulator");
        }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

/// Reads a stream to its end, and gives its last lines.
fn tail(stream: Option<impl AsyncRead + Unpin + Send + 'static>) -> AbortOnDropHandle<String> {
    AbortOnDropHandle::new(tokio::spawn(async move {
        let Some(stream) = stream else { return String::new() };
        let (mut lines, mut kept) = (BufReader::new(stream).split(b'\n'), VecDeque::new());
        while let Ok(Some(line)) = lines.next_segment().await {
            if kept.len() == LINES_KEPT {
                kept.pop_front();
            }
            kept.push_back(String::from_utf8_lossy(&line).trim().to_owned());
        }
        Vec::from(kept).join("; ")
    }))
}
