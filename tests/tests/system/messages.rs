//! A message names the true cause, and a figure counts what it says.

use anyhow::{Context, Result};
use tandem_sim::{DeviceConfig, Fault};
use tandem_tests::{AdbServer, Devices, Minio, Process, Sim, confirmed_ids, tally, tandem, tools};

use crate::standard::{
    Desk, SMALL, campaign, campaign_of, check_says, failures, pair_with, small_app, small_campaign,
    was_sent,
};

#[test]
fn a_line_before_success_is_no_failed_install() -> Result<()> {
    let desk = Desk::new()?;
    tally()?.build_apk(&desk.path("app.apk"))?;
    let devices = Devices::changed(2, |it| it.preinstalled = false)?.with(Fault::InstallWarning);
    desk.run(&campaign_of("apk = 'app.apk'"), &devices, &[])?.expect_code(1)?;
    assert_eq!(failures(&desk.report()?), [""; 0]);
    Ok(())
}

#[test]
fn one_device_under_two_serials_is_one_device() -> Result<()> {
    let (server, sim) = (AdbServer::start()?, Sim::start_adbd(1, &["--helpers", "--fixed"])?);
    let desk = Desk::new()?;
    let mut run = desk.bare_command(&server.address);
    run.args([
        "--connect",
        &sim.address,
        "--connect",
        &sim.address.replace("127.0.0.1", "localhost"),
    ]);
    run.args("--package org.tandem.gather --strategy time --runs 1 --events 4".split(' '));
    check_says(&Process::run(&mut run)?.expect_code(0)?, "it is the same device as")
}

#[test]
fn a_replay_with_another_apps_apk_says_so() -> Result<()> {
    let (desk, devices) = (Desk::new()?, Devices::with_tally(2)?);
    desk.run(&campaign(), &devices, &[])?.expect_code(1)?;
    let id = confirmed_ids(&desk.report()?).pop_first().context("no finding")?;
    let mut replay = desk.on(&devices, &format!("replay out {id}"));
    let refused = Process::run(replay.arg("--apk").arg(tools().join("apks/ApiDemos-debug.apk")))?;
    assert!(!refused.stderr.contains("key"), "{refused:?}");
    check_says(&refused.expect_code(2)?, "io.appium.android.apis")
}

#[test]
fn the_default_language_is_one_that_the_app_has() -> Result<()> {
    let app = small_app(
        "screens.main.views = [{ button = '@app_name' }]\nstrings.de.app_name = 'Klein'",
    )?;
    let desk = Desk::new()?;
    app.build_apk(&desk.path("app.apk"))?;
    let devices =
        Devices::start(vec![DeviceConfig { apps: vec![app], ..DeviceConfig::new(34) }; 2])?;
    let ended =
        desk.call(&devices, "run --apk app.apk --strategy language --runs 1 --events 4", 0)?;
    assert!(!ended.stdout.contains("try `language"), "{ended:?}");
    assert!(was_sent(&devices, "--locales 'de") && !was_sent(&devices, "zh-CN"));
    Ok(())
}

#[test]
fn two_activities_that_look_alike_are_two_screens() -> Result<()> {
    let screen = |name, next| {
        format!(r#"screens.{name}.views = [{{ button = "'Next'", tap = "open('{next}')" }}]"#)
    };
    let (desk, devices) = (
        Desk::new()?,
        pair_with(&[screen("main", "a"), screen("a", "b"), screen("b", "a")].join("\n"))?,
    );
    desk.run(&small_campaign("time", 20), &devices, &[])?.expect_code(0)?;
    let app = &desk.report()?["apps"][SMALL];
    assert_eq!(app["activities"].as_array().map(Vec::len), Some(3));
    assert!(app["screens"].as_u64() >= Some(3), "{app:#}");
    Ok(())
}

#[test]
fn the_progress_of_intents_counts_intents() -> Result<()> {
    let desk = Desk::new()?;
    let ended = Process::run(tandem().current_dir(&desk.0).args(["demo", "intents", "--fixed"]))?;
    let last = ended.stderr.lines().rfind(|line| line.contains("found")).unwrap_or_default();
    assert!(last.contains("Intents") && !last.contains("runs"), "{ended:?}");
    Ok(())
}

#[test]
fn a_missing_bucket_stops_a_coordinator() -> Result<()> {
    let (desk, minio) = (Desk::new()?, Minio::start()?);
    let mut command = tandem();
    command.envs(minio.environment()).current_dir(&desk.0);
    command.args(
        "coordinator --listen 127.0.0.1:0 --data-dir . --artifacts s3://nowhere/farm".split(' '),
    );
    check_says(&Process::run(&mut command)?.expect_code(2)?, "bucket does not exist")
}
