//! A command on the agent's host that does not outlive its run, nor the agent.

use std::{
    fs::{self, File},
    io,
    path::Path,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::process::{Child, ChildStdin, Command};

/// Runs the command beside a guard, which kills their process group once its input closes. The
/// kernel closes that even if the agent is killed.
const GUARDED: &str =
    r#"exec 3<&0; (trap '' TERM; read -r _ <&3; kill -s KILL 0) & exec "$@" </dev/null 3<&-"#;
/// Inherited by every descendant, also by one that leaves the process group.
const MARK: &str = "TANDEM_TOOL_RUN";
/// For a tool to write its results after SIGTERM.
const GRACE: Duration = Duration::from_secs(5);

/// A command and all that it starts. Dropping it kills them.
pub(crate) struct Family {
    child: Child,
    group: Option<Pid>,
    mark: String,
    _lifeline: Option<ChildStdin>,
}

impl Family {
    /// Starts `words` with exactly the environment `env`. Both of its streams go to `log`.
    pub fn start(
        words: &[String],
        directory: &Path,
        env: impl IntoIterator<Item = (std::ffi::OsString, std::ffi::OsString)>,
        log: File,
    ) -> io::Result<Self> {
        let id = format!("{:032x}", rand::random::<u128>());
        let mut command = Command::new("/bin/sh");
        command.args(["-c", GUARDED, "tandem"]).args(words).current_dir(directory);
        command.env_clear().envs(env).env(MARK, &id).process_group(0);
        let mut child =
            command.stdin(Stdio::piped()).stdout(log.try_clone()?).stderr(log).spawn()?;
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok(Self { group, mark: format!("{MARK}={id}"), _lifeline: child.stdin.take(), child })
    }

    /// Waits for the command itself.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    /// Asks all to end, and kills those that have not by the time the command itself has.
    pub async fn stop(mut self) {
        self.signal_group(Signal::TERM);
        drop(tokio::time::timeout(GRACE, self.wait()).await);
    }

    /// The guard lives as long as this does, so the group's id cannot have become another's.
    fn signal_group(&self, signal: Signal) {
        if let Some(group) = self.group {
            let _ = kill_process_group(group, signal);
        }
    }
}

/// Each failure here means that the process is gone already, or is not ours.
impl Drop for Family {
    fn drop(&mut self) {
        self.signal_group(Signal::KILL);
        for process in fs::read_dir("/proc").into_iter().flatten().flatten() {
            if let Some(pid) =
                process.file_name().to_str().and_then(|it| Pid::from_raw(it.parse().ok()?))
                && let Ok(environment) = fs::read(process.path().join("environ"))
                && environment.split(|&byte| byte == 0).any(|entry| entry == self.mark.as_bytes())
            {
                let _ = kill_process(pid, Signal::KILL);
            }
        }
    }
}
