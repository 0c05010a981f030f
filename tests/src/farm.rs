//! Coordinators, agents and clients as separate processes.

use std::{
    io::{Read, Write},
    net::TcpStream,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use anyhow::{Context, ensure};
use serde_json::Value;
use tandem_proto::{
    connect::{Connection, Credentials},
    v1::{self, AttemptState, ShardState, campaign_service_client::CampaignServiceClient},
};
use tempfile::TempDir;

use crate::{
    Finished, PATIENCE, Process, binary, free_port, read_report, tandem::tandem_at, wait_for,
};

/// The body of a page on a loopback port. Any status but 200 is an error.
pub fn http_get(port: u16, path: &str) -> anyhow::Result<String> {
    let mut socket = TcpStream::connect(("127.0.0.1", port))?;
    socket.set_read_timeout(Some(Duration::from_secs(3)))?;
    socket.write_all(format!("GET {path} HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n").as_bytes())?;
    let mut answer = String::new();
    socket.read_to_string(&mut answer)?;
    let (head, body) = answer.split_once("\r\n\r\n").context("no HTTP answer")?;
    ensure!(head.split(' ').nth(1) == Some("200"), "{head}\n{body}");
    Ok(body.to_owned())
}

/// The value of a metric on a loopback port. `name` includes any labels.
pub fn metric(port: u16, name: &str) -> anyhow::Result<f64> {
    let page = http_get(port, "/metrics")?;
    let value = page.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    Ok(value.with_context(|| format!("no {name} in:\n{page}"))?.parse()?)
}

/// A `tandem coordinator` that can be started again on its port.
pub struct Coordinator {
    pub process: Process,
    pub port: u16,
    command: Command,
}

impl Coordinator {
    /// Kills it if it is running, and starts it again.
    pub fn restart(&mut self) -> anyhow::Result<()> {
        self.process.kill()?;
        self.process = Process::spawn(&mut self.command)?;
        self.process.first_line().map(drop)
    }

    /// The same with another build.
    pub fn restart_as(&mut self, binary: &Path) -> anyhow::Result<()> {
        let (mut command, old) = (tandem_at(binary), &self.command);
        command.envs(old.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.args(old.get_args());
        self.command = command;
        self.restart()
    }

    pub fn is_leader(&self) -> bool {
        http_get(self.port, "/metrics").is_ok_and(|text| text.contains("\ntandem_leader 1"))
    }
}

/// The coordinators of one farm, and the commands that use it.
pub struct Farm {
    pub coordinators: Vec<Coordinator>,
    /// Given to every `tandem` process.
    pub environment: Vec<(String, String)>,
    /// The build that new clients and agents are of.
    pub binary: PathBuf,
    dir: TempDir,
}

impl Farm {
    /// One coordinator with the embedded store, started with `args`.
    pub fn start(args: &[&str]) -> anyhow::Result<Self> {
        Self::of(1, args, Vec::new())
    }

    pub fn of(
        count: usize,
        args: &[&str],
        environment: Vec<(String, String)>,
    ) -> anyhow::Result<Self> {
        Self::of_build(binary(), count, args, environment)
    }

    pub fn of_build(
        binary: PathBuf,
        count: usize,
        args: &[&str],
        environment: Vec<(String, String)>,
    ) -> anyhow::Result<Self> {
        let mut farm =
            Self { coordinators: Vec::new(), environment, binary, dir: tempfile::tempdir()? };
        for number in 0..count {
            let (port, mut command) = (free_port()?, tandem_at(&farm.binary));
            command.envs(farm.environment.clone());
            command.args(["coordinator", "--listen", &format!("127.0.0.1:{port}"), "--data-dir"]);
            command.arg(farm.path(&format!("coordinator-{number}"))).args(args);
            let mut process = Process::spawn(&mut command)?;
            process.first_line()?;
            farm.coordinators.push(Coordinator { process, port, command });
        }
        Ok(farm)
    }

    /// A path in a folder that ends with the test.
    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    fn addresses(&self) -> Vec<String> {
        self.coordinators.iter().map(|one| format!("127.0.0.1:{}", one.port)).collect()
    }

    /// The position of the coordinator that leads.
    pub fn leader(&self) -> anyhow::Result<usize> {
        wait_for("a leader", || Ok(self.coordinators.iter().position(Coordinator::is_leader)))
    }

    /// `tandem ARGS`, with every coordinator's address.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = tandem_at(&self.binary);
        command
            .envs(self.environment.clone())
            .env("TANDEM_COORDINATOR", self.addresses().join(","));
        command.current_dir(self.dir.path()).args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> anyhow::Result<Finished> {
        Process::run(&mut self.command(args))
    }

    /// What `tandem ARGS --json` prints.
    pub fn json(&self, args: &[&str]) -> anyhow::Result<Value> {
        Process::run(self.command(args).arg("--json"))?.expect_code(0)?.json()
    }

    /// The command of an agent whose data folder is `path(name)`.
    pub fn agent(&self, name: &str, adb_server: &str) -> Command {
        self.command(&[
            "agent",
            "--name",
            name,
            "--adb-server",
            adb_server,
            "--data-dir",
            name,
            "--lock-dir",
            ".",
        ])
    }

    /// Submits the text of a campaign file, and gives its id.
    pub fn submit(&self, campaign: &str) -> anyhow::Result<String> {
        std::fs::write(self.path("campaign.toml"), campaign)?;
        Ok(self.run(&["submit", "campaign.toml"])?.expect_code(0)?.stdout.trim().to_owned())
    }

    /// Waits for a campaign's end, which must have this exit code, and gives its `report.json`.
    pub fn finish(&self, id: &str, code: i32) -> anyhow::Result<Value> {
        self.run(&["watch", id])?.expect_code(code)?;
        self.run(&["report", id, "--out", id])?.expect_code(code)?;
        read_report(&self.path(id))
    }

    /// Waits until `tandem devices` lists devices that `accept` likes.
    pub fn wait_for_devices(
        &self,
        what: &str,
        accept: impl Fn(&[Value]) -> bool,
    ) -> anyhow::Result<Vec<Value>> {
        let mut devices = Vec::new();
        let waited = crate::wait_until(what, || {
            devices = serde_json::from_value(self.json(&["devices"])?["devices"].take())?;
            Ok(accept(&devices))
        });
        waited.with_context(|| format!("{devices:#?}")).map(|()| devices)
    }

    /// Waits until this many devices are idle.
    pub fn wait_for_idle(&self, count: usize) -> anyhow::Result<()> {
        let idle = |devices: &[Value]| devices.iter().filter(|one| one["state"] == "idle").count();
        self.wait_for_devices("idle devices", |devices| idle(devices) == count).map(drop)
    }

    /// A campaign's shards, as the API gives them.
    pub fn shards(&self, id: &str) -> anyhow::Result<Vec<v1::Shard>> {
        let request = v1::ListShardsRequest { campaign_id: id.into(), ..Default::default() };
        let list = async |to| CampaignServiceClient::new(to).list_shards(request.clone()).await;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            let farm = Connection::new(&self.addresses(), &Credentials::default())?;
            Ok(farm.retry(PATIENCE, PATIENCE, &list).await?.into_inner().shards)
        })
    }

    /// Fails unless the campaign's shards cover `runs` runs once each, with one accepted attempt each.
    pub fn check_accepted_once(&self, id: &str, runs: u64) -> anyhow::Result<Vec<v1::Shard>> {
        let shards = self.shards(id)?;
        let mut played = Vec::new();
        for shard in &shards {
            let accepted =
                shard.attempts.iter().filter(|one| one.state() == AttemptState::Accepted);
            ensure!(shard.state() == ShardState::Completed && accepted.count() == 1, "{shard:#?}");
            played.extend(shard.first_run..shard.first_run + u64::from(shard.runs));
        }
        played.sort_unstable();
        ensure!(played.iter().copied().eq(0..runs), "the runs played are {played:?}");
        Ok(shards)
    }

    /// The files under a path of [`Self::path`], at any depth.
    pub fn files_in(&self, name: &str) -> anyhow::Result<Vec<PathBuf>> {
        files_in(&self.path(name))
    }
}

/// The files under a folder, at any depth.
pub fn files_in(dir: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(dir)? {
        let path = entry?.path();
        if path.is_dir() { files.extend(files_in(&path)?) } else { files.push(path) }
    }
    Ok(files)
}
