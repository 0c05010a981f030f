//! An etcd cluster of one.

use std::{net::TcpStream, path::PathBuf, process::Command};

use anyhow::Context;
use tempfile::TempDir;

use crate::{Process, free_port, metric, tools};

/// One etcd on loopback.
pub struct EtcdMember {
    pub url: String,
    process: Option<Process>,
    program: PathBuf,
    ports: [u16; 2],
    dir: TempDir,
}

impl EtcdMember {
    /// Starts etcd 3.4 with `args`, and waits until it listens. It uses TLS if they give it a certificate.
    pub fn start(args: &[&str]) -> anyhow::Result<Self> {
        Self::of("etcd", args)
    }

    /// The same with a current etcd.
    pub fn start_current(args: &[&str]) -> anyhow::Result<Self> {
        Self::of("etcd-current", args)
    }

    fn of(tool: &str, args: &[&str]) -> anyhow::Result<Self> {
        let (dir, ports) = (tempfile::tempdir()?, [free_port()?, free_port()?]);
        let scheme = if args.contains(&"--cert-file") { "https" } else { "http" };
        let (url, program) =
            (format!("{scheme}://127.0.0.1:{}", ports[0]), tools().join(tool).join("etcd"));
        let mut this = Self { url, process: None, program, ports, dir };
        this.restart(args).with_context(|| format!("run tests/tools/{tool}.sh"))?;
        Ok(this)
    }

    /// Kills it, and starts it with its data and `args`.
    pub fn restart(&mut self, args: &[&str]) -> anyhow::Result<()> {
        self.process = None;
        let (mut command, [port, peer_port]) = (Command::new(&self.program), self.ports);
        command.env_clear().current_dir(&self.dir).args(args);
        command.args(["--listen-client-urls", &self.url, "--advertise-client-urls", &self.url]);
        command.args(["--listen-peer-urls", &format!("http://127.0.0.1:{peer_port}")]);
        let process = self.process.insert(Process::spawn(&mut command)?);
        process.wait_for_log("ready to serve client requests")?;
        process.wait_until("etcd's port", |_| TcpStream::connect(("127.0.0.1", port)).ok())?;
        Ok(())
    }

    /// Runs `etcdctl WORDS` against it, and gives what that printed.
    pub fn ctl(&self, words: &str) -> anyhow::Result<String> {
        let mut command = Command::new(tools().join("etcd/etcdctl"));
        command.env_clear().current_dir(&self.dir).args(["--endpoints", &self.url]);
        command.args(["--command-timeout=5m", "--dial-timeout=5m"]).args(words.split(' '));
        Ok(Process::run(&mut command)?.expect_code(0)?.stdout)
    }

    /// Replaces its data with a snapshot that `ctl` has saved.
    pub fn restore(&mut self, snapshot: &str) -> anyhow::Result<()> {
        self.ctl(&format!("snapshot restore {snapshot} --data-dir restored"))?;
        self.restart(&["--data-dir=restored"])
    }

    /// The bytes that its database uses, history included.
    pub fn bytes_in_use(&self) -> anyhow::Result<f64> {
        // A snapshot makes it write out what it has buffered.
        self.ctl("snapshot save size.db")?;
        metric(self.ports[0], "etcd_mvcc_db_total_size_in_use_in_bytes")
    }
}
