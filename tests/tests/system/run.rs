//! `tandem run` and `tandem demo`, as a user calls them.

use std::fs;

use anyhow::Result;
use rustix::process::Signal;
use tandem_sim::DeviceConfig;
use tandem_tests::{Devices, Process, TALLY, confirmed_ids, read_report, tally, tandem};

use crate::standard::{Desk, EVENTS, MID_RUN, campaign, campaign_of, check_as_undisturbed};

#[test]
fn a_run_reports_its_findings_and_a_baseline_lets_them_pass() -> Result<()> {
    let (desk, devices) = (Desk::new()?, Devices::with_tally(4)?);
    let first = desk.run(&campaign(), &devices, &[])?.expect_code(1)?;
    let out = desk.0.path().canonicalize()?.join("out");
    assert!(first.stdout.contains(&format!("Report: {}", out.join("index.html").display())));
    assert!(first.stderr.contains("found ") && !first.stderr.contains('\x1b'), "{}", first.stderr);
    assert!(out.join("index.html").exists() && out.join("junit.xml").exists());
    check_as_undisturbed(&desk.report()?)?;
    devices.check_restored()?;
    for device in devices.all() {
        assert!(device.calls().iter().any(|call| call.contains(TALLY)), "a pair stood idle");
        assert_eq!(device.refusals(), [""; 0]);
    }

    fs::copy(out.join("report.json"), desk.path("known.json"))?;
    let second =
        desk.run(&campaign(), &devices, &["--baseline", "known.json", "--json"])?.expect_code(0)?;
    assert_eq!(second.json()?, desk.report()?);
    assert_eq!(fs::read_dir(out.join("artifacts/campaigns"))?.count(), 1);
    Ok(())
}

#[test]
fn a_repaired_app_passes() -> Result<()> {
    let (desk, devices) = (Desk::new()?, Devices::changed(2, |device| device.fixed = true)?);
    let flags =
        ["--package", TALLY, "--strategy", "display_immediate_1", "--runs", "1", "--events", "9"];
    Process::run(desk.bare_command(&devices.address()).args(flags))?.expect_code(0)?;
    assert_eq!(desk.report()?["campaign"]["steps"], 9);
    Ok(())
}

#[test]
fn one_phone_is_enough_but_only_when_it_is_named() -> Result<()> {
    let (desk, devices) = (Desk::new()?, Devices::changed(2, |device| device.physical = true)?);
    let [phone, other] = devices.all() else { unreachable!() };
    let refused = desk.run(&campaign(), &devices, &[])?.expect_code(2)?;
    assert!(refused.stderr.contains(&format!("--device {}", phone.serial())), "{refused:?}");

    desk.run(&campaign(), &devices, &["--device", phone.serial(), "--keep-data"])?
        .expect_code(1)?;
    check_as_undisturbed(&desk.report()?)?;
    assert_eq!(other.calls(), [""; 0]);
    devices.check_restored()
}

#[test]
fn a_simulated_apps_apk_on_bare_devices_ends_in_its_findings() -> Result<()> {
    let (desk, app) = (Desk::new()?, tally()?);
    let apk = desk.0.path().join("my app.apk");
    app.build_apk(&apk)?;
    let devices =
        Devices::start(vec![DeviceConfig { apps: vec![app], ..DeviceConfig::bare(34) }; 2])?;
    desk.run(&campaign_of("apk = 'my app.apk'"), &devices, &[])?.expect_code(1)?;
    check_as_undisturbed(&desk.report()?)?;

    let kept: Vec<_> = fs::read_dir(desk.0.path().join("out/artifacts/files"))?.flatten().collect();
    assert!(kept.len() == 1 && fs::read(kept[0].path())? == fs::read(apk)?, "replay needs the APK");
    Ok(())
}

#[test]
fn ctrl_c_restores_the_devices_and_writes_what_was_done() -> Result<()> {
    let (desk, devices) = (Desk::new()?, Devices::changed(2, |device| device.fixed = true)?);
    let endless = campaign().replace(&format!("events = {EVENTS}"), "events = 100000");
    devices.relay.hold_after(10 * MID_RUN);
    let mut run = Process::spawn(&mut desk.command(&endless, &devices.address())?)?;
    devices.relay.wait_until_holding()?;
    assert!(devices.check_restored().is_err(), "nothing was changed yet");

    let rival = desk.run(&campaign(), &devices, &[])?.expect_code(2)?;
    assert!(rival.stderr.contains("another Tandem process"), "{rival:?}");

    run.signal(Signal::INT)?;
    run.wait()?.expect_code(3)?;
    let report = desk.report()?;
    assert_eq!(report["campaign"]["ending"]["state"], "cancelled");
    assert!(report["campaign"]["steps"].as_u64() > Some(0), "{report:#}");
    devices.check_restored()
}

/// The report of a demo that is cut short, since the whole takes minutes in a debug build.
fn short_demo(args: &[&str]) -> Result<serde_json::Value> {
    let dir = tempfile::tempdir()?;
    let mut demo = tandem();
    demo.current_dir(&dir).arg("demo").args(args);
    let done = Process::run(&mut demo)?.expect_code(0)?;
    assert!(done.stdout.contains("tandem-demo/index.html"), "{done:?}");
    read_report(&dir.path().join("tandem-demo"))
}

#[test]
fn the_demo_plays_every_app_on_three_api_levels() -> Result<()> {
    let report = short_demo(&["--events", "4"])?;
    assert_eq!(report["campaign"]["simulated"], true);
    assert_eq!(report["campaign"]["steps"], 4 * 3 * 4);
    assert_eq!(report["devices"].as_array().unwrap().len(), 3);
    Ok(())
}

#[test]
fn the_demo_finds_nothing_in_the_repaired_apps() -> Result<()> {
    assert_eq!(confirmed_ids(&short_demo(&["--fixed", "--events", "12"])?), [].into());
    Ok(())
}

#[test]
fn time_cuts_the_run_in_hand_and_each_campaign_gets_its_own_seed() -> Result<()> {
    let (desk, devices) = (Desk::new()?, Devices::changed(2, |device| device.fixed = true)?);
    let mut seeds = Vec::new();
    for _ in 0..2 {
        let mut command = desk.bare_command(&devices.address());
        command.args([
            "--package",
            TALLY,
            "--strategy",
            "rotate",
            "--time",
            "4s",
            "--events",
            "100000",
        ]);
        Process::run(command.env_remove("TANDEM_SEED"))?.expect_code(0)?;
        let report = desk.report()?;
        let steps = report["campaign"]["steps"].as_u64();
        assert!(steps.is_some_and(|steps| (1..100_000).contains(&steps)), "{steps:?}");
        seeds.extend(report["campaign"]["definition"]["seed"].as_u64());
        devices.check_restored()?;
    }
    assert!(seeds.len() == 2 && seeds[0] != seeds[1], "{seeds:?}");
    Ok(())
}
