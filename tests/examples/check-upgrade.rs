//! Upgrades farms of a released build to this one while they work. `tests/upgrade` runs it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tandem_tests::{Devices, EtcdMember, Farm, Minio, Process, binary, confirmed_ids, tally};

const RUNS: u64 = 6;
const TOKENS: &str = "agent agent-0123456789abcdef\nsubmitter submitter-0123456789abcdef\n";

/// An agent whose pair can be held in the middle of a run.
struct Host {
    devices: Devices,
    _agent: Process,
}

impl Host {
    fn start(farm: &Farm, name: &str) -> Result<Self> {
        let devices = Devices::changed(2, |device| device.preinstalled = false)?;
        let mut agent = farm.command(&["agent", "--name", name, "--data-dir", name]);
        agent.args(["--adb-server", &devices.address(), "--call-timeout", "5m"]);
        agent.env("TANDEM_TOKEN", "agent-0123456789abcdef").env("TANDEM_LOCK_DIR", ".");
        Ok(Self { _agent: Process::spawn(&mut agent)?, devices })
    }
}

/// What the released build has stored.
struct Stored {
    ended: String,
    report: Value,
    /// It has finished some shards, and is held in the middle of another.
    running: String,
    host: Host,
}

fn submit(farm: &Farm) -> Result<String> {
    tally()?.build_apk(&farm.path("tally.apk"))?;
    farm.submit(&format!(
        "seed = 0\nruns = {RUNS}\nevents = 6\nstrategies = ['display_immediate_1']\n\
         app.apk = 'tally.apk'\nscheduling.runs_per_shard = 1"
    ))
}

fn fill(farm: &Farm) -> Result<Stored> {
    let (host, ended) = (Host::start(farm, "released")?, submit(farm)?);
    let report = farm.finish(&ended, 1)?;
    let reads = host.devices.all().iter().flat_map(|device| device.calls());
    let reads = reads.filter(|call| call.contains("dumpWindowHierarchy")).count() as u64;
    host.devices.relay.hold_after(reads * 3 / 4);
    let running = submit(farm)?;
    host.devices.relay.wait_until_holding()?;
    let runs = farm.json(&["list"])?["campaigns"][0]["runs_finished"].as_u64();
    ensure!(runs.is_some_and(|runs| (1..RUNS).contains(&runs)), "{runs:?} runs are finished");
    Ok(Stored { ended, report, running, host })
}

/// Fails unless `new` has all that `old` has.
fn check_includes(new: &Value, old: &Value, place: &str) -> Result<()> {
    match (new, old) {
        (_, Value::Object(old)) => old
            .iter()
            .try_for_each(|(key, old)| check_includes(&new[key], old, &format!("{place}.{key}"))),
        (Value::Array(new), Value::Array(old)) if new.len() == old.len() => {
            new.iter().zip(old).try_for_each(|(new, old)| check_includes(new, old, place))
        }
        _ => (new == old).then_some(()).with_context(|| format!("{place} was {old} and is {new}")),
    }
}

/// Both builds' clients must get both campaigns whole, and be able to make and remove another.
fn check(farm: &mut Farm, stored: &Stored, released: &Path) -> Result<()> {
    stored.host.devices.relay.open();
    for client in [released.to_owned(), binary()] {
        farm.binary = client;
        let report = farm.finish(&stored.ended, 1)?;
        for part in
            ["/campaign/runs", "/campaign/steps", "/campaign/ending", "/findings", "/shards"]
        {
            let [new, old] = [&report, &stored.report].map(|it| it.pointer(part).context(part));
            check_includes(new?, old?, part)?;
        }
        let new = submit(farm)?;
        for id in [&stored.running, &new] {
            let report = farm.finish(id, 1)?;
            ensure!(report["campaign"]["runs"] == RUNS && report["campaign"]["steps"] == RUNS * 6);
            ensure!(confirmed_ids(&report).is_superset(&confirmed_ids(&stored.report)));
        }
        for words in [&["devices"][..], &["cancel", &new], &["delete", &new]] {
            farm.run(words)?.expect_code(0)?;
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let released = PathBuf::from(std::env::args_os().nth(1).context("name the released binary")?);
    let (released, dir) = (released.canonicalize()?, tempfile::tempdir()?);
    let tokens = dir.path().join("tokens");
    fs::write(&tokens, TOKENS)?;
    let mut environment = vec![
        ("TANDEM_TOKENS_FILE".to_owned(), tokens.display().to_string()),
        ("TANDEM_TOKEN".to_owned(), "submitter-0123456789abcdef".to_owned()),
    ];

    let mut farm = Farm::of_build(released.clone(), 1, &[], environment.clone())?;
    let stored = fill(&farm)?;
    farm.coordinators[0].restart_as(&binary())?;
    check(&mut farm, &stored, &released)?;
    println!("A coordinator's folder opens whole, and the released agent and client work with it.");

    let (mut etcd, minio) = (EtcdMember::start(&[])?, Minio::start()?);
    environment.extend(minio.environment());
    let args = ["--etcd", &etcd.url.clone(), "--artifacts", Minio::URL];
    let mut farm = Farm::of_build(released.clone(), 2, &args, environment)?;
    let mut stored = fill(&farm)?;
    etcd.ctl("snapshot save released.db")?;
    // The first to start is the leader, and the follower goes first.
    farm.coordinators[1].restart_as(&binary())?;
    let through_follower = format!("--coordinator=127.0.0.1:{}", farm.coordinators[1].port);
    farm.run(&["report", &stored.ended, "--out=through", &through_follower])?.expect_code(1)?;
    farm.coordinators[0].restart_as(&binary())?;
    farm.binary = binary();
    let upgraded = Host::start(&farm, "upgraded")?;
    farm.wait_for_devices("both builds' agents", |devices| devices.len() == 4)?;
    check(&mut farm, &stored, &released)?;
    let shards = farm.finish(&stored.running, 1)?["shards"].take();
    ensure!(shards.as_array().into_iter().flatten().all(|it| it["attempts"] == 1), "{shards:#}");
    println!("A rolling upgrade loses no attempt, with agents and clients of both builds.");

    drop(upgraded);
    stored.host = Host::start(&farm, "restored")?;
    farm.coordinators.iter_mut().try_for_each(|one| one.process.kill())?;
    etcd.restore("released.db")?;
    farm.coordinators.iter_mut().try_for_each(|one| one.restart())?;
    check(&mut farm, &stored, &released)?;
    println!("An etcd snapshot opens whole, and its running campaign ends.");
    Ok(())
}
