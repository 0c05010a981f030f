//! What an operator sees of agents, and does with them.

use std::process::Command;

use anyhow::Result;
use rustix::process::Signal;
use tandem_sim::Fault;
use tandem_tests::{
    Devices, Farm, Process, free_port, http_get, metric, tandem_with_jvm, wait_until,
};

use crate::standard::{MID_RUN, campaign, check_says};

fn wait_for_states(farm: &Farm, expected: &[&str]) -> Result<()> {
    wait_until(&format!("agents that are {expected:?}"), || {
        let listed = farm.json(&["agents"])?;
        Ok(listed["agents"].as_array().into_iter().flatten().map(|it| &it["state"]).eq(expected))
    })
}

/// Starts an agent that serves `/readyz`, and gives that port.
fn probed(agent: &mut Command) -> Result<(Process, u16)> {
    let port = free_port()?;
    Ok((Process::spawn(agent.arg(format!("--metrics-listen=127.0.0.1:{port}")))?, port))
}

fn wait_until_unready(port: u16, reason: &str) -> Result<()> {
    let says =
        |error: anyhow::Error| ["503", reason].iter().all(|it| error.to_string().contains(it));
    wait_until(reason, || Ok(http_get(port, "/readyz").is_err_and(says)))?;
    http_get(port, "/healthz").map(drop)
}

#[test]
fn a_lost_host_stays_listed_through_a_restart_until_it_is_forgotten() -> Result<()> {
    let mut farm = Farm::start(&["--agent-lease", "4s"])?;
    let pairs = [Devices::with_tally(2)?, Devices::with_tally(2)?];
    let frozen = Process::spawn(&mut farm.agent("frozen", &pairs[0].address()))?;
    let stopped = Process::spawn(&mut farm.agent("stopped", &pairs[1].address()))?;
    farm.wait_for_idle(4)?;
    check_says(&farm.run(&["agents", "--forget", "frozen"])?.expect_code(2)?, "frozen")?;
    frozen.signal(Signal::STOP)?;
    stopped.signal(Signal::TERM)?;
    wait_for_states(&farm, &["lost", "stopped"])?;

    farm.coordinators[0].restart()?;
    let port = farm.coordinators[0].port;
    let lost = &farm.json(&["agents"])?["agents"][0];
    assert!(lost["state"] == "lost" && lost["devices"] == 2 && lost["last_seen"].is_string());
    assert_eq!(metric(port, "tandem_agents_down")?, 1.0);
    assert!(http_get(port, "/")?.contains("Lost hosts: 1"));
    assert!(http_get(port, "/hosts")?.contains(">lost<"));

    farm.run(&["agents", "--forget", "stopped"])?.expect_code(0)?;
    frozen.signal(Signal::CONT)?;
    wait_for_states(&farm, &["connected"])?;
    assert_eq!(metric(port, "tandem_agents_down")?, 0.0);
    Ok(())
}

#[test]
fn a_drain_waits_for_the_running_shard_and_the_rest_is_still_wanted() -> Result<()> {
    let (farm, devices) = (Farm::start(&[])?, Devices::with_tally(2)?);
    let wanted = || metric(farm.coordinators[0].port, r#"tandem_devices_wanted{kind="other"}"#);
    devices.relay.hold_after(MID_RUN);
    let _agent = Process::spawn(farm.agent("a", &devices.address()).arg("--call-timeout=5m"))?;
    let id = farm.submit(&campaign())?;
    devices.relay.wait_until_holding()?;
    assert_eq!(wanted()?, 8.0);
    let mut drain = Process::spawn(&mut farm.command(&["drain", "a", "--wait"]))?;
    drain.wait_for_log("shards running: 1")?;
    devices.relay.open();
    drain.wait()?.expect_code(0)?;
    farm.check_accepted_once(&id, 1)?;
    assert_eq!(wanted()?, 6.0);
    devices.check_restored()
}

#[test]
fn an_agent_is_ready_only_with_a_coordinator_and_a_device() -> Result<()> {
    let (mut farm, devices) = (Farm::start(&[])?, Devices::with_tally(1)?);
    farm.coordinators[0].process.kill()?;
    let quick = ["--health-interval", "100ms", "--call-timeout", "1s"];
    let (_agent, port) = probed(farm.agent("a", &devices.address()).args(quick))?;
    wait_until_unready(port, "not connected to the farm")?;
    farm.coordinators[0].restart()?;
    wait_until("readiness", || Ok(http_get(port, "/readyz").is_ok()))?;
    devices.all()[0].cause(Fault::Unreachable);
    wait_until_unready(port, "no device can be used")
}

#[test]
fn a_jvm_agent_with_no_sandbox_is_not_ready_and_the_farm_says_why() -> Result<()> {
    let farm = Farm::start(&[])?;
    let (tools, address) = (farm.path("bin"), format!("127.0.0.1:{}", farm.coordinators[0].port));
    std::fs::create_dir(&tools)?;
    std::os::unix::fs::symlink("/bin/false", tools.join("bwrap"))?;
    let mut agent = tandem_with_jvm()?;
    agent.env("PATH", format!("{}:{}", tools.display(), std::env::var("PATH")?));
    agent.args(["agent", "--jvm", "--coordinator", &address, "--data-dir"]).arg(farm.path("a"));
    let (_agent, port) = probed(&mut agent)?;
    wait_until_unready(port, "must run in a sandbox")?;
    wait_for_states(&farm, &["connected"])?;
    check_says(&farm.run(&["agents"])?, "must run in a sandbox")
}
