//! Child processes that end with their test.

use std::{
    fs,
    process::{Child, Command, Stdio},
};

use anyhow::{Context, bail};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use crate::wait_for;

/// A running process, which is killed when this is dropped.
pub struct Process {
    name: String,
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

/// What a process left behind.
#[derive(Debug)]
pub struct Finished {
    /// None if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Process {
    /// Starts `command`, keeping what it prints.
    pub fn spawn(command: &mut Command) -> anyhow::Result<Self> {
        let name = format!("{:?} {:?}", command.get_program(), command.get_args().next());
        let (stdout, stderr) = (NamedTempFile::new()?, NamedTempFile::new()?);
        command.stdin(Stdio::null()).stdout(stdout.reopen()?).stderr(stderr.reopen()?);
        let child = command.spawn().with_context(|| format!("cannot start {name}"))?;
        Ok(Self { name, child, stdout, stderr })
    }

    /// Runs `command` to its end.
    pub fn run(command: &mut Command) -> anyhow::Result<Finished> {
        Self::spawn(command)?.wait()
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Its standard output so far.
    pub fn stdout(&self) -> String {
        read(&self.stdout)
    }

    /// Its standard error so far.
    pub fn stderr(&self) -> String {
        read(&self.stderr)
    }

    pub fn is_running(&mut self) -> anyhow::Result<bool> {
        Ok(self.child.try_wait()?.is_none())
    }

    pub fn signal(&self, signal: Signal) -> anyhow::Result<()> {
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }

    /// `kill -9`.
    pub fn kill(&mut self) -> anyhow::Result<()> {
        self.child.kill()?;
        Ok(self.child.wait().map(drop)?)
    }

    /// Waits for the first line of its standard output.
    pub fn first_line(&mut self) -> anyhow::Result<String> {
        self.wait_until("its first line", |process| {
            process.stdout().split_once('\n').map(|(line, _)| line.to_owned())
        })
    }

    /// Waits until its standard error holds `text`.
    pub fn wait_for_log(&mut self, text: &str) -> anyhow::Result<()> {
        self.wait_until(text, |process| process.stderr().contains(text).then_some(()))
    }

    /// Waits until `probe` gives a value, and fails at once if the process ends first.
    pub fn wait_until<T>(
        &mut self,
        what: &str,
        mut probe: impl FnMut(&Self) -> Option<T>,
    ) -> anyhow::Result<T> {
        wait_for(what, || {
            let running = self.is_running()?;
            match probe(self) {
                None if !running => bail!("it ended before `{what}`"),
                found => Ok(found),
            }
        })
        .with_context(|| format!("{} said:\n{}", self.name, self.stderr()))
    }

    /// Waits for its end.
    pub fn wait(&mut self) -> anyhow::Result<Finished> {
        let status = wait_for("its end", || Ok(self.child.try_wait()?))
            .with_context(|| format!("{} said:\n{}", self.name, self.stderr()))?;
        Ok(Finished { code: status.code(), stdout: self.stdout(), stderr: self.stderr() })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.kill();
        // The test runner shows this only for a test that failed.
        let log = self.stderr();
        let lines: Vec<_> = log.lines().collect();
        if !lines.is_empty() {
            eprintln!("--- {}\n{}", self.name, lines[lines.len().saturating_sub(30)..].join("\n"));
        }
    }
}

impl Finished {
    /// Itself, if it ended with `code`.
    pub fn expect_code(self, code: i32) -> anyhow::Result<Self> {
        if self.code != Some(code) {
            bail!("exit code {:?}, not {code}:\n{}\n{}", self.code, self.stdout, self.stderr);
        }
        Ok(self)
    }

    /// Its standard output as JSON.
    pub fn json(&self) -> anyhow::Result<serde_json::Value> {
        serde_json::from_str(&self.stdout).with_context(|| format!("not JSON: {self:?}"))
    }
}

/// The user and system seconds of the children that have been waited for, in hundredths. Linux only.
pub fn cpu_of_children() -> anyhow::Result<f64> {
    let stat = fs::read_to_string("/proc/self/stat")?;
    let (_, fields) = stat.rsplit_once(')').context("cannot read /proc/self/stat")?;
    let ticks = fields.split_whitespace().skip(13).take(2).map(str::parse::<f64>);
    Ok(ticks.sum::<Result<f64, _>>()? / 100.0)
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file.path()).unwrap_or_default()).into_owned()
}
