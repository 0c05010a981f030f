//! Real etcd and S3 servers on loopback.

use std::{path::PathBuf, process::Command};

use anyhow::Context;
use tempfile::TempDir;

use crate::{Process, files_in, free_port, http_get, tools};

/// An etcd cluster of three.
pub struct Etcd {
    /// By member; none while it is down.
    members: Vec<Option<Process>>,
    client_ports: Vec<u16>,
    peer_ports: Vec<u16>,
    dir: TempDir,
}

fn url(port: u16) -> String {
    format!("http://127.0.0.1:{port}")
}

impl Etcd {
    pub fn start() -> anyhow::Result<Self> {
        let ports = || (0..3).map(|_| free_port()).collect::<anyhow::Result<Vec<_>>>();
        let mut etcd = Self {
            members: vec![None, None, None],
            client_ports: ports()?,
            peer_ports: ports()?,
            dir: tempfile::tempdir()?,
        };
        etcd.revive()?;
        Ok(etcd)
    }

    pub fn urls(&self) -> Vec<String> {
        self.client_ports.iter().copied().map(url).collect()
    }

    /// `kill -9`.
    pub fn kill(&mut self, member: usize) {
        self.members[member] = None;
    }

    /// The member that leads etcd itself.
    pub fn leader(&self) -> anyhow::Result<usize> {
        let leads = |port: &u16| {
            http_get(*port, "/metrics").is_ok_and(|text| text.contains("\netcd_server_is_leader 1"))
        };
        crate::wait_for("etcd's leader", || Ok(self.client_ports.iter().position(leads)))
    }

    /// Starts the members that are down, with their data, and waits until all are healthy.
    pub fn revive(&mut self) -> anyhow::Result<()> {
        for member in 0..self.members.len() {
            if self.members[member].is_none() {
                self.members[member] = Some(Process::spawn(&mut self.command(member))?);
            }
        }
        for (process, port) in self.members.iter_mut().flatten().zip(&self.client_ports) {
            let healthy = || http_get(*port, "/health").ok().filter(|text| text.contains("true"));
            process.wait_until("a healthy etcd", |_| healthy())?;
        }
        Ok(())
    }

    fn command(&self, member: usize) -> Command {
        let peers = self.peer_ports.iter().enumerate();
        let peers: Vec<_> =
            peers.map(|(member, port)| format!("m{member}={}", url(*port))).collect();
        let (client, peer) = (url(self.client_ports[member]), url(self.peer_ports[member]));
        let mut command = Command::new(tools().join("etcd/etcd"));
        command.env_clear().args(["--name", &format!("m{member}")]);
        command.arg("--data-dir").arg(self.dir.path().join(member.to_string()));
        command.args(["--listen-client-urls", &client, "--advertise-client-urls", &client]);
        command.args(["--listen-peer-urls", &peer, "--initial-advertise-peer-urls", &peer]);
        command.args(["--initial-cluster", &peers.join(",")]);
        command.args(["--logger", "zap", "--log-level", "error"]);
        command
    }
}

/// A MinIO server with one bucket.
pub struct Minio {
    process: Option<Process>,
    pub port: u16,
    dir: TempDir,
}

impl Minio {
    /// What to give `--artifacts`.
    pub const URL: &str = "s3://farm/tandem";
    const KEY: &str = "test-key";
    /// It must appear in no log.
    pub const SECRET: &str = "test-secret-0123456789";

    pub fn start() -> anyhow::Result<Self> {
        let mut minio = Self { process: None, port: free_port()?, dir: tempfile::tempdir()? };
        // On a single drive, a bucket is a folder.
        std::fs::create_dir_all(minio.dir.path().join("data/farm"))?;
        minio.revive()?;
        Ok(minio)
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        self.process = None;
    }

    /// Starts it, with its data.
    pub fn revive(&mut self) -> anyhow::Result<()> {
        let mut command = Command::new(tools().join("minio/bin/minio"));
        command.env_clear().env("HOME", self.dir.path());
        command.envs([("MINIO_ROOT_USER", Self::KEY), ("MINIO_ROOT_PASSWORD", Self::SECRET)]);
        let off = ["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"];
        command.envs(off.map(|name| (name, "off")));
        command.args(["server", "--quiet", "--address", &format!("127.0.0.1:{}", self.port)]);
        let process = Process::spawn(command.arg(self.dir.path().join("data")));
        let process = self.process.insert(process.context("run tests/tools/minio.sh")?);
        let port = self.port;
        process.wait_until("a healthy MinIO", |_| http_get(port, "/minio/health/cluster").ok())?;
        Ok(())
    }

    /// The files behind its bucket's objects.
    pub fn files(&self) -> anyhow::Result<Vec<PathBuf>> {
        files_in(&self.dir.path().join("data/farm"))
    }

    /// How many files it keeps for multipart uploads that have not ended.
    pub fn unfinished_parts(&self) -> usize {
        files_in(&self.dir.path().join("data/.minio.sys/multipart")).map_or(0, |files| files.len())
    }

    /// The environment for a process that reaches it at `endpoint`. The keys are explicit, so
    /// that nothing looks for a cloud's own.
    pub fn environment_at(endpoint: &str) -> Vec<(String, String)> {
        let variables = [
            ("AWS_ENDPOINT", endpoint),
            ("AWS_ALLOW_HTTP", "true"),
            ("AWS_REGION", "us-east-1"),
            ("AWS_ACCESS_KEY_ID", Self::KEY),
            ("AWS_SECRET_ACCESS_KEY", Self::SECRET),
        ];
        variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
    }

    pub fn environment(&self) -> Vec<(String, String)> {
        Self::environment_at(&url(self.port))
    }
}
