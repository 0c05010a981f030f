//! Loads two real coordinators on one real etcd member with agents that only pretend to test.
//! The method is in `docs/operations.md`.

mod agent;
mod client;
mod results;

use std::{fs, path::PathBuf, time::Duration};

use anyhow::{Context, ensure};
use clap::Parser;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use tandem_proto::connect::{Connection, Credentials};
use tandem_shared::store::Store;
use tandem_tests::{EtcdMember, Farm, PATIENCE, Process, read_report};
use tokio::{
    task::JoinSet,
    time::{Instant, sleep},
};

use crate::{
    agent::{Agent, Board},
    client::Client,
};

#[derive(Parser)]
struct Args {
    #[arg(long, default_value_t = 10_000)]
    devices: usize,
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u16).range(2..=1000))]
    devices_per_agent: u16,
    /// Shards in the campaign that is run flat out and then reported on
    #[arg(long, default_value_t = 100_000)]
    shards: u64,
    /// Shards a second in the steady load, under which waits and failover are measured
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..))]
    rate: u32,
    /// How many waits to measure
    #[arg(long, default_value_t = 4000, value_parser = clap::value_parser!(u32).range(1..))]
    waits: u32,
    /// Keep the report in this folder
    #[arg(long)]
    out: Option<PathBuf>,
}

struct Bench {
    args: Args,
    farm: Farm,
    client: Client,
    store: Store,
    board: Board,
    agents: JoinSet<()>,
}

async fn until(
    what: &str,
    mut done: impl AsyncFnMut() -> anyhow::Result<bool>,
) -> anyhow::Result<()> {
    let start = Instant::now();
    while !done().await? {
        ensure!(start.elapsed() < 4 * PATIENCE, "gave up waiting for {what}");
        sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}

/// The most memory that a running process has had, in MB.
fn peak_memory(process: &Process) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.id())).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim().strip_suffix(" kB")?.parse::<u64>().ok()? * 1024 / 1_000_000)
}

fn millis(span: Duration) -> f64 {
    span.as_micros() as f64 / 1000.0
}

impl Bench {
    /// Half of the agents dial the leader first, and half the coordinator that forwards to it.
    async fn start(args: Args, etcd: &EtcdMember, artifacts: &str) -> anyhow::Result<Self> {
        let flags = ["--etcd", &etcd.url, "--artifacts", artifacts, "--log", "warn"];
        let farm = Farm::of(2, &flags, Vec::new())?;
        let address = |one: &tandem_tests::Coordinator| format!("127.0.0.1:{}", one.port);
        let mut urls: Vec<_> = farm.coordinators.iter().map(address).collect();
        let client = Client(Connection::new(&urls, &Credentials::default())?);
        let store = Store::scratch(artifacts.trim_start_matches("file://").as_ref())?;
        let (board, mut agents) = (Board::default(), JoinSet::new());
        let each = usize::from(args.devices_per_agent);
        for number in 0..args.devices / each {
            urls.reverse();
            let agent = Agent::new(format!("host-{number}"), each, board.clone(), store.clone());
            agents.spawn(agent.run(Connection::new(&urls, &Credentials::default())?));
        }
        ensure!(!agents.is_empty(), "--devices is less than --devices-per-agent");
        until("the agents", async || Ok(board.notes().welcomes.len() >= agents.len())).await?;
        Ok(Self { args, farm, client, store, board, agents })
    }

    fn pairs(&self) -> u64 {
        self.agents.len() as u64 * u64::from(self.args.devices_per_agent / 2)
    }

    /// Shards that take no time, from submission to the campaign's end.
    async fn flat_out(&self) -> anyhow::Result<(String, Value)> {
        let start = Instant::now();
        let id = self.client.submit("flat out", self.args.shards).await?;
        until("its end", async || Ok(self.client.campaign(&id).await?.state().is_final())).await?;
        let seconds = start.elapsed().as_secs_f64();
        let campaign = self.client.campaign(&id).await?;
        // These agents store no results, so its verdict is not looked at.
        ensure!(campaign.played_out, "{campaign:?}");
        let rate = (self.args.shards as f64 / seconds).round();
        Ok((id, json!({ "shards": self.args.shards, "settled_per_second": rate })))
    }

    /// A campaign of a million runs on the idle farm, whose shards then end at a steady rate.
    async fn steady(&self) -> anyhow::Result<(String, Value)> {
        self.board.notes().mean_shard = Duration::from_secs(self.pairs()) / self.args.rate;
        let start = Instant::now();
        let id = self.client.submit("steady", 1_000_000).await?;
        let accepted = start.elapsed();
        // Each pair's first shard follows an idle spell, which is no wait.
        let each_pair_has_had_one = async || {
            let progress = self.client.campaign(&id).await?.progress.unwrap_or_default();
            Ok(progress.shards_running >= self.pairs())
        };
        until("a busy farm", each_pair_has_had_one).await?;
        sleep(Duration::from_secs(1)).await;

        self.board.notes().waits.clear();
        let (start, wanted) = (Instant::now(), self.args.waits as usize);
        until("the waits", async || Ok(self.board.notes().waits.len() >= wanted)).await?;
        let mut waits = std::mem::take(&mut self.board.notes().waits);
        waits.sort();
        let percentile = |share: usize| millis(waits[(waits.len() * share).div_ceil(100) - 1]);
        let figures = json!({
            "accept_million_runs_ms": millis(accepted),
            "settled_per_second": (waits.len() as f64 / start.elapsed().as_secs_f64()).round(),
            "free_pair_to_next_shard_ms":
                { "p50": percentile(50), "p99": percentile(99), "max": percentile(100) },
        });
        Ok((id, figures))
    }

    /// `kill -9` of the leader, under the steady load.
    async fn failover(&mut self, id: &str) -> anyhow::Result<Value> {
        let leader = self.farm.leader()?;
        let process = &mut self.farm.coordinators[leader].process;
        let (memory, killed) = (peak_memory(process), Instant::now());
        self.board.notes().welcomes.clear();
        self.board.notes().streams_since = Some(killed);
        process.kill()?;
        let all_back = async || {
            let notes = self.board.notes();
            Ok(notes.first_work.is_some() && notes.welcomes.len() >= self.agents.len())
        };
        until("the agents' return", all_back).await?;
        let broken = self.client.campaign(id).await?.progress.unwrap_or_default().attempts_broken;
        let notes = self.board.notes();
        Ok(json!({
            "leader_peak_memory_mb": memory,
            "first_new_shard_ms": notes.first_work.map(|at| millis(at - killed)),
            "every_agent_back_ms": notes.welcomes.last().map(|at| millis(*at - killed)),
            "attempts_broken": broken,
        }))
    }

    /// `tandem report`, on results that are put in the store first.
    async fn report(&mut self, id: &str) -> anyhow::Result<Value> {
        self.agents.shutdown().await;
        let keys = self.client.result_keys(id, self.args.shards).await?;
        let save = async |(index, key): (u64, String)| {
            anyhow::Ok(self.store.save(&key.parse()?, &results::of_shard(index)).await?)
        };
        stream::iter((0..).zip(keys)).map(Ok).try_for_each_concurrent(16, &save).await?;

        let out =
            self.args.out.as_ref().map_or(Ok(self.farm.path("report")), std::path::absolute)?;
        let start = Instant::now();
        let mut process = Process::spawn(self.farm.command(&["report", id, "--out"]).arg(&out))?;
        let mut memory = None;
        let finished = async || {
            memory = peak_memory(&process).or(memory);
            Ok(!process.is_running()?)
        };
        until("the report", finished).await?;
        let took = start.elapsed();
        process.wait()?.expect_code(1)?;
        let steps = read_report(&out)?["campaign"]["steps"].as_u64().context("no steps")?;
        ensure!(steps == self.args.shards * results::STEPS, "the report counts {steps} steps");
        let page = fs::metadata(out.join("index.html"))?.len() / 1000;
        Ok(json!({ "build_ms": millis(took), "peak_memory_mb": memory, "index_html_kb": page }))
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let (etcd, artifacts) = (EtcdMember::start(&[])?, tempfile::tempdir()?);
    let mut bench =
        Bench::start(args, &etcd, &format!("file://{}", artifacts.path().display())).await?;
    let (finished, flat_out) = bench.flat_out().await?;
    eprintln!("flat out: {flat_out}");
    let (running, steady) = bench.steady().await?;
    eprintln!("steady: {steady}");
    let failover = bench.failover(&running).await?;
    eprintln!("failover: {failover}");
    let figures = json!({
        "devices": 2 * bench.pairs(),
        "agents": bench.agents.len(),
        "flat_out": flat_out,
        "steady": steady,
        "failover": failover,
        "report": bench.report(&finished).await?,
    });
    println!("{figures:#}");
    Ok(())
}
