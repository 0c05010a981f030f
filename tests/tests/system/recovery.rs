//! The ways in which device farms fail. No fault is a finding, and no lost work is a pass.

use std::{fs, process::Command, time::Duration};

use anyhow::Result;
use rustix::process::Signal;
use serde_json::Value;
use tandem_proto::v1::AttemptState;
use tandem_sim::{Fault, RandomFaults, ScriptedFault};
use tandem_tests::{Devices, Farm, Process, confirmed_ids, tally, wait_until};

use crate::standard::{Desk, MID_RUN, RUNS, campaign, campaign_of, check_as_undisturbed, failures};

/// An agent and its pair, held in the middle of the campaign's first run.
fn under_way(farm: &Farm, args: &[&str]) -> Result<(Devices, Process, String)> {
    let devices = Devices::with_tally(2)?;
    devices.relay.hold_after(MID_RUN);
    let agent = Process::spawn(
        farm.agent("a", &devices.address()).args(["--call-timeout", "5m"]).args(args),
    )?;
    let id = farm.submit(&campaign())?;
    devices.relay.wait_until_holding()?;
    assert!(devices.check_restored().is_err(), "no setting was changed yet");
    Ok((devices, agent, id))
}

fn says(device: &Value, state: &str, reason: &str) -> bool {
    device["state"] == state && device["reason"].as_str().is_some_and(|text| text.contains(reason))
}

#[test]
fn a_dead_emulators_shard_moves_to_a_healthy_pair_and_junit_shows_the_retry() -> Result<()> {
    let (desk, devices) = (Desk::new()?, Devices::with_tally(4)?);
    let doomed = &devices.all()[1];
    doomed.script(ScriptedFault::new(Fault::Die).matching("dumpWindowHierarchy").after(MID_RUN));
    desk.run(&campaign(), &devices, &[])?.expect_code(1)?;
    assert_eq!(doomed.fired(Fault::Die), 1);
    let report = desk.report()?;
    check_as_undisturbed(&report)?;
    assert!(failures(&report)[0].contains(doomed.serial()), "{:#}", report["shards"]);
    assert!(
        fs::read_to_string(desk.0.path().join("out/junit.xml"))?
            .contains("attempt 1 did not finish")
    );
    Ok(())
}

#[test]
fn losing_every_device_ends_the_run_as_incomplete() -> Result<()> {
    let (desk, devices) = (Desk::new()?, Devices::with_tally(2)?);
    devices.all()[0].script(ScriptedFault::new(Fault::Die).matching("dumpWindowHierarchy"));
    let done = desk.run(&(campaign() + "device_wait = '3s'"), &devices, &[])?.expect_code(3)?;
    assert!(done.stdout.contains("Incomplete"), "{done:?}");
    assert_eq!(confirmed_ids(&desk.report()?), [].into());
    Ok(())
}

#[test]
fn a_campaign_that_no_device_suits_ends_and_says_what_it_lacked() -> Result<()> {
    let (farm, devices) = (Farm::start(&[])?, Devices::with_tally(2)?);
    let _agent = Process::spawn(&mut farm.agent("a", &devices.address()))?;
    let id =
        farm.submit(&format!("devices = [{{ api = 29 }}]\n{}device_wait = '1s'", campaign()))?;
    assert!(farm.finish(&id, 3)?["incomplete"].to_string().contains("API 29"));
    Ok(())
}

#[test]
fn a_device_that_stops_answering_leaves_the_pool_until_it_passes_a_check() -> Result<()> {
    let (farm, devices) = (Farm::start(&[])?, Devices::with_tally(1)?);
    let quick = ["--health-interval", "100ms", "--call-timeout", "1s"];
    let _agent = Process::spawn(farm.agent("a", &devices.address()).args(quick))?;
    farm.wait_for_idle(1)?;
    devices.all()[0].cause(Fault::Unreachable);
    farm.wait_for_devices("the reason", |listed| says(&listed[0], "unavailable", "no answer"))?;
    devices.all()[0].heal(Fault::Unreachable);
    farm.wait_for_idle(1)
}

#[test]
fn a_device_that_cannot_be_prepared_is_quarantined_and_comes_back() -> Result<()> {
    let farm = Farm::start(&["--quarantine", "1h"])?;
    let devices = Devices::changed(2, |device| device.preinstalled = false)?;
    let full = &devices.all()[0];
    full.cause(Fault::DiskFull);
    tally()?.build_apk(&farm.path("tally.apk"))?;
    let _agent = Process::spawn(&mut farm.agent("a", &devices.address()))?;
    let id = farm.submit(&campaign_of("apk = 'tally.apk'"))?;
    let listed = farm.wait_for_devices("a quarantine", |listed| {
        listed.iter().any(|device| says(device, "quarantined", "INSUFFICIENT_STORAGE"))
    })?;
    assert_eq!(
        (&listed[0]["serial"], &listed[1]["state"]),
        (&full.serial().into(), &"idle".into())
    );

    full.heal(Fault::DiskFull);
    farm.run(&["readmit", "a", full.serial()])?.expect_code(0)?;
    let report = farm.finish(&id, 1)?;
    assert!(failures(&report).len() >= 3);
    check_as_undisturbed(&report)
}

#[test]
fn a_stopping_agent_restores_its_devices_and_hands_its_work_back_at_once() -> Result<()> {
    let farm = Farm::start(&["--agent-lease", "1h"])?;
    let (devices, mut agent, id) = under_way(&farm, &[])?;
    agent.signal(Signal::TERM)?;
    agent.wait()?.expect_code(0)?;
    devices.check_restored()?;
    assert_eq!(farm.shards(&id)?[0].attempts[0].state(), AttemptState::Returned);
    farm.wait_for_devices("no busy device", |listed| {
        listed.iter().all(|one| one["state"] != "busy")
    })?;

    devices.relay.open();
    let _successor = Process::spawn(&mut farm.agent("b", &devices.address()))?;
    check_as_undisturbed(&farm.finish(&id, 1)?)
}

#[test]
fn a_draining_agent_finishes_its_shard_and_takes_no_other() -> Result<()> {
    let farm = Farm::start(&["--agent-lease", "1h"])?;
    let (devices, mut agent, id) = under_way(&farm, &["--drain-timeout", "1h"])?;
    agent.signal(Signal::TERM)?;
    agent.wait_for_log("shutting down")?;
    devices.relay.open();
    agent.wait()?.expect_code(0)?;
    farm.check_accepted_once(&id, 1)?;
    devices.check_restored()
}

#[test]
fn a_killed_agent_restores_its_devices_and_sweeps_its_scratch_when_it_starts_again() -> Result<()> {
    let farm = Farm::start(&["--agent-lease", "4s"])?;
    let (devices, mut agent, id) = under_way(&farm, &[])?;
    agent.kill()?;
    farm.run(&["cancel", &id])?.expect_code(0)?;
    let scratch = || -> Result<Vec<_>> {
        let files = farm.files_in("a")?.into_iter();
        Ok(files.filter(|path| path.to_string_lossy().contains("tandem-scratch-")).collect())
    };
    let left_behind = scratch()?;
    assert!(!left_behind.is_empty() && devices.check_restored().is_err());

    devices.relay.open();
    let mut agent = Process::spawn(&mut farm.agent("a", &devices.address()))?;
    wait_until("the settings to come back", || Ok(devices.check_restored().is_ok()))?;
    assert!(left_behind.iter().all(|path| !path.exists()));
    agent.signal(Signal::TERM)?;
    agent.wait()?.expect_code(0)?;
    assert!(scratch()?.is_empty());
    Ok(())
}

#[test]
fn an_agent_that_cannot_renew_its_lease_stops_driving() -> Result<()> {
    let farm = Farm::start(&["--agent-lease", "4s"])?;
    let (devices, mut agent, id) = under_way(&farm, &[])?;
    farm.coordinators[0].process.signal(Signal::STOP)?;
    agent.wait_for_log("the lease ran out")?;
    wait_until("the settings to come back", || Ok(devices.check_restored().is_ok()))?;

    devices.relay.open();
    farm.coordinators[0].process.signal(Signal::CONT)?;
    check_as_undisturbed(&farm.finish(&id, 1)?)?;
    assert!(farm.check_accepted_once(&id, RUNS)?[0].attempts.len() > 1);
    Ok(())
}

#[test]
fn the_embedded_store_and_the_running_shard_survive_kill_9() -> Result<()> {
    let mut farm = Farm::start(&["--agent-lease", "1h"])?;
    let (devices, _agent, id) = under_way(&farm, &[])?;
    farm.coordinators[0].restart()?;
    devices.relay.open();
    check_as_undisturbed(&farm.finish(&id, 1)?)?;
    assert_eq!(farm.check_accepted_once(&id, RUNS)?[0].attempts.len(), 1);
    Ok(())
}

#[test]
fn an_apk_that_can_never_be_installed_stops_the_campaign_once_and_blames_no_device() -> Result<()> {
    let (farm, devices) =
        (Farm::start(&[])?, Devices::changed(2, |device| device.preinstalled = false)?);
    let app = tally()?;
    app.write_sources(&farm.path(""))?;
    let manifest = app.manifest().replace("minSdkVersion=\"", "minSdkVersion=\"1");
    fs::write(farm.path("AndroidManifest.xml"), manifest)?;
    let build = "package -M AndroidManifest.xml -S res -F future.apk \
                 -I /usr/share/android-framework-res/framework-res.apk";
    Process::run(Command::new("aapt").args(build.split(' ')).current_dir(farm.path("")))?
        .expect_code(0)?;

    let _agent = Process::spawn(&mut farm.agent("a", &devices.address()))?;
    let report = farm.finish(&farm.submit(&campaign_of("apk = 'future.apk'"))?, 2)?;
    assert!(matches!(failures(&report)[..], [only] if only.contains("OLDER_SDK")), "{report:#}");
    farm.wait_for_idle(2)
}

#[test]
fn an_agent_keeps_within_its_cache_and_takes_no_work_when_space_is_low() -> Result<()> {
    let (farm, devices) = (Farm::start(&[])?, Devices::with_tally(2)?);
    let agent =
        |args| Process::spawn(farm.agent("a", &devices.address()).args::<[&str; 4], _>(args));
    let mut cramped = agent(["--min-free-space", "9999TiB", "--cache-size", "1GiB"])?;
    tally()?.build_apk(&farm.path("tally.apk"))?;
    let id = farm.submit(&campaign_of("apk = 'tally.apk'"))?;
    farm.wait_for_devices("the reason", |listed| {
        listed.len() == 2 && listed.iter().all(|device| says(device, "unavailable", "disk space"))
    })?;
    cramped.signal(Signal::TERM)?;
    cramped.wait()?.expect_code(0)?;
    assert_eq!(farm.shards(&id)?, []);

    let _frugal = agent(["--spool-size", "16KiB", "--cache-size", "0B"])?;
    check_as_undisturbed(&farm.finish(&id, 1)?)?;
    let kept: u64 = farm.files_in("a")?.iter().flat_map(fs::metadata).map(|file| file.len()).sum();
    assert!(kept < 256, "{:?}", farm.files_in("a")?);
    Ok(())
}

#[test]
fn devices_that_fail_at_random_give_the_findings_of_healthy_ones() -> Result<()> {
    let kinds =
        [Fault::Hang, Fault::Offline, Fault::UiServerDies, Fault::SystemAnr, Fault::AdbRestart];
    let (desk, devices) = (Desk::new()?, Devices::with_tally(4)?);
    for (position, fault) in kinds.into_iter().enumerate() {
        // Chance alone might leave a kind out.
        let planned = ScriptedFault::new(fault).matching("dump").lasting(Duration::from_secs(1));
        devices.all()[position % 2].script(planned.after(5 + 9 * position as u64));
    }
    for device in devices.all() {
        let faults =
            RandomFaults { rate: 0.002, kinds: kinds.into(), lasting: Duration::from_secs(1) };
        device.set_random_faults(Some(faults));
    }
    desk.run(&campaign(), &devices, &["--call-timeout", "3s"])?.expect_code(1)?;
    for fault in kinds {
        assert!(devices.all().iter().any(|device| device.fired(fault) > 0), "{fault} never struck");
    }
    check_as_undisturbed(&desk.report()?)
}
