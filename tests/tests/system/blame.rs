//! Faults that are not a device's quarantine no device, and end no campaign that could go on.

use std::{fs, time::Duration};

use anyhow::Result;
use tandem_proto::v1::AttemptState;
use tandem_sim::{DeviceConfig, Fault, ScriptedFault};
use tandem_tests::{Devices, Farm, Process, TALLY, metric, tally};

use crate::standard::{RUNS, campaign, campaign_of, check_as_undisturbed, failures};

fn check_no_quarantine(farm: &Farm) -> Result<()> {
    assert_eq!(metric(farm.coordinators[0].port, "tandem_quarantines_total")?, 0.0);
    Ok(())
}

#[test]
fn a_device_that_cannot_take_the_app_is_passed_over() -> Result<()> {
    let has_app = DeviceConfig { apps: vec![tally()?], ..DeviceConfig::new(34) };
    let devices = Devices::start(vec![DeviceConfig::new(34), has_app.clone(), has_app])?;
    let farm = Farm::start(&[])?;
    let _agent = Process::spawn(&mut farm.agent("a", &devices.address()))?;
    farm.wait_for_idle(3)?;
    let report =
        farm.finish(&farm.submit(&campaign().replace("attempts = 30", "attempts = 1"))?, 1)?;
    check_as_undisturbed(&report)?;
    assert!(
        matches!(failures(&report)[..], [only] if only.contains("not installed")),
        "{report:#}"
    );
    check_no_quarantine(&farm)
}

#[test]
fn a_host_that_lacks_a_secret_is_named_and_passed_over() -> Result<()> {
    let (farm, pairs) = (Farm::start(&[])?, [Devices::with_tally(2)?, Devices::with_tally(2)?]);
    let mut granted = farm.agent("granted", &pairs[0].address());
    let _granted = Process::spawn(granted.env("TANDEM_SECRET_PIN", "80417-pin"))?;
    let _lacking = Process::spawn(&mut farm.agent("lacking", &pairs[1].address()))?;
    farm.wait_for_idle(4)?;
    let campaign = campaign_of(&format!("package = '{TALLY}'\nsecrets = ['PIN']"));
    let report =
        farm.finish(&farm.submit(&campaign.replace("attempts = 30", "attempts = 1"))?, 1)?;
    check_as_undisturbed(&report)?;
    assert!(matches!(failures(&report)[..], [only] if only.contains("`PIN` is missing")));
    assert!(report["shards"].to_string().contains(r#""agent":"lacking""#));
    check_no_quarantine(&farm)
}

#[test]
fn outages_of_the_adb_server_use_up_no_attempts() -> Result<()> {
    let (farm, devices) = (Farm::start(&[])?, Devices::with_tally(2)?);
    for number in 0..5 {
        let outage = ScriptedFault::new(Fault::AdbRestart).matching("dumpWindowHierarchy");
        devices.all()[0].script(outage.after(2 + 3 * number).lasting(Duration::from_secs(3)));
    }
    let _agent = Process::spawn(&mut farm.agent("a", &devices.address()))?;
    let id = farm.submit(&campaign().replace("attempts = 30", "attempts = 2"))?;
    check_as_undisturbed(&farm.finish(&id, 1)?)?;
    assert_eq!(devices.all()[0].fired(Fault::AdbRestart), 5);
    check_no_quarantine(&farm)
}

#[test]
fn a_damaged_upload_is_named_and_is_mended_by_submitting_it_again() -> Result<()> {
    let farm = Farm::start(&[])?;
    let devices = Devices::changed(2, |device| device.preinstalled = false)?;
    tally()?.build_apk(&farm.path("tally.apk"))?;
    let campaign = campaign_of("apk = 'tally.apk'");
    let first = farm.submit(&campaign.replace("attempts = 30", "attempts = 2"))?;
    for file in farm.files_in("coordinator-0/artifacts/files")? {
        fs::File::options().write(true).open(file)?.set_len(1000)?;
    }
    let _agent = Process::spawn(&mut farm.agent("a", &devices.address()))?;
    let report = farm.finish(&first, 3)?;
    assert!(failures(&report)[0].contains("submitting it again mends it"), "{report:#}");
    check_as_undisturbed(&farm.finish(&farm.submit(&campaign)?, 1)?)?;
    check_no_quarantine(&farm)
}

#[test]
fn a_store_that_takes_no_results_is_no_fault_of_the_devices() -> Result<()> {
    let (farm, devices) = (Farm::start(&[])?, Devices::with_tally(2)?);
    let id = farm.submit(&campaign())?;
    let obstacle = farm.path("coordinator-0/artifacts/campaigns");
    fs::write(&obstacle, "a file where a folder must be")?;
    let mut agent =
        Process::spawn(farm.agent("a", &devices.address()).arg("--store-timeout=100ms"))?;
    agent.wait_until("four failures", |_| {
        let shards = farm.shards(&id).ok()?;
        let attempts = shards.iter().flat_map(|shard| &shard.attempts);
        (attempts.filter(|it| it.state() == AttemptState::Broken).count() >= 4).then_some(())
    })?;
    fs::remove_file(obstacle)?;
    check_as_undisturbed(&farm.finish(&id, 1)?)?;
    check_no_quarantine(&farm)
}

#[test]
fn a_retry_plays_only_the_runs_that_were_not_finished() -> Result<()> {
    let farm = Farm::start(&["--stall-timeout", "5s"])?;
    let devices = Devices::changed(2, |device| device.fixed = true)?;
    let mut agent = farm.agent("a", &devices.address());
    let _agent = Process::spawn(agent.args(["--call-timeout", "1h"]))?;
    // The app is reset once for each run, and the last of them hangs.
    devices.all()[0].script(ScriptedFault::new(Fault::Hang).matching("pm clear").after(RUNS - 1));
    let id = farm
        .submit(&campaign().replace("runs_per_shard = 1", &format!("runs_per_shard = {RUNS}")))?;
    let report = farm.finish(&id, 0)?;
    let resets = devices.all()[0].calls().iter().filter(|call| call.contains("pm clear")).count();
    assert_eq!((resets as u64, &report["campaign"]["runs"]), (RUNS + 1, &RUNS.into()));

    let stalled = &farm.check_accepted_once(&id, RUNS)?[0].attempts[0];
    assert!(stalled.problem.contains("no progress"), "{stalled:?}");
    farm.run(&["report", &id, "--out", "full", "--traces"])?.expect_code(0)?;
    let traces = farm.files_in(&format!("full/artifacts/campaigns/{id}/shards/0/2/runs"))?;
    assert_eq!(traces.len() as u64, RUNS);
    Ok(())
}
