//! A report is never lost to a run that did nothing, and never passes for a later run's.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::Write,
    path::PathBuf,
    process::Command,
    time::SystemTime,
};

use anyhow::{Context, Result};
use tandem_shared::blob::BlobId;
use tandem_tests::{Devices, Farm, Process, TALLY, confirmed_ids, files_in, tandem, wait_until};

use crate::standard::{Desk, EVENTS, MID_RUN, campaign, check_as_undisturbed, check_says};

const GREEN: &str = r#"failures="0" errors="0""#;

fn short_run() -> String {
    format!("run --package {TALLY} --strategy time --runs 1 --events 4")
}

fn repaired() -> Result<Devices> {
    Devices::changed(2, |device| device.fixed = true)
}

/// A run that is held in its first steps.
fn held_run(desk: &Desk, devices: &Devices) -> Result<Process> {
    devices.relay.hold_after(MID_RUN);
    let run = Process::spawn(&mut desk.command(&campaign(), &devices.address())?)?;
    devices.relay.wait_until_holding().map(|()| run)
}

fn is_green(desk: &Desk) -> Result<bool> {
    let junit = desk.read("out/junit.xml")?;
    Ok(junit.lines().find(|line| line.contains("<testsuites")).context("no JUnit")?.contains(GREEN))
}

#[test]
fn a_typo_leaves_the_last_report_as_it_was() -> Result<()> {
    let (desk, devices) = (Desk::new()?, Devices::with_tally(2)?);
    desk.run(&campaign(), &devices, &[])?.expect_code(1)?;
    let files = || -> Result<BTreeMap<PathBuf, BlobId>> {
        let all = files_in(&desk.path("out"))?.into_iter();
        all.map(|path| Ok((path.clone(), BlobId::of(&fs::read(path)?)))).collect()
    };
    let mut before = files()?;
    desk.call(&devices, "run --package org.tandem.taly", 2)?;
    let after = files()?;
    before.retain(|path, content| after.get(path) != Some(content));
    let set_aside = ["junit.xml", "report.md", "findings.sarif"].map(|name| {
        (desk.path(&format!("out/{name}")), after[&desk.path(&format!("out/{name}.previous"))])
    });
    assert_eq!(before, set_aside.into());
    Ok(())
}

#[test]
fn a_folder_that_is_no_report_is_not_written_over() -> Result<()> {
    for name in ["index.html", "junit.xml"] {
        let (desk, path) = (Desk::new()?, format!("out/{name}"));
        fs::create_dir(desk.path("out"))?;
        fs::write(desk.path(&path), "mine")?;
        check_says(&desk.call(&repaired()?, &short_run(), 2)?, name)?;
        assert_eq!(desk.read(&path)?, "mine");
    }
    Ok(())
}

#[test]
fn two_runs_cannot_share_a_folder() -> Result<()> {
    let (desk, devices) = (Desk::new()?, Devices::with_tally(2)?);
    let mut first = held_run(&desk, &devices)?;
    desk.call(&repaired()?, &short_run(), 2)?;
    devices.relay.open();
    first.wait()?.expect_code(1)?;
    check_as_undisturbed(&desk.report()?)
}

#[test]
fn no_failed_run_leaves_an_earlier_green_junit_file() -> Result<()> {
    let (desk, devices) = (Desk::new()?, repaired()?);
    for failing in ["--device nobody", "--evnets 4", "missing.toml"] {
        desk.call(&devices, &short_run(), 0)?;
        assert!(is_green(&desk)?);
        desk.call(&devices, &format!("{} {failing}", short_run()), 2)?;
        assert!(!is_green(&desk)?, "{failing}");
    }
    Ok(())
}

#[test]
fn a_killed_run_is_not_green_and_what_it_left_goes() -> Result<()> {
    let (desk, devices) = (Desk::new()?, Devices::with_tally(2)?);
    let count = |name, prefix| -> Result<usize> {
        let entries = fs::read_dir(desk.path(name))?.flatten();
        Ok(entries.filter(|it| it.file_name().to_string_lossy().starts_with(prefix)).count())
    };
    desk.run(&campaign(), &devices, &[])?.expect_code(1)?;
    let id = confirmed_ids(&desk.report()?).pop_first().context("no finding")?;
    let endless = campaign().replace(&format!("events = {EVENTS}"), "events = 100000");
    let mut killed = Process::spawn(&mut desk.command(&endless, &devices.address())?)?;
    killed.wait_for_log("found ")?;
    killed.kill()?;
    assert_eq!(count("out/artifacts/campaigns", "")?, 2);
    assert!(desk.read("out/junit.xml")?.contains("has not finished"));
    assert_eq!(count("state", "tandem-scratch")?, 1);

    desk.call(&devices, &format!("replay out {id}"), 1)?;
    assert_eq!(count("state", "tandem-scratch")?, 0);
    desk.run(&campaign(), &devices, &[])?.expect_code(1)?;
    assert_eq!(count("out/artifacts/campaigns", "")?, 1);
    Ok(())
}

#[test]
fn a_coordinator_removes_the_upload_that_it_was_killed_in() -> Result<()> {
    let mut farm = Farm::start(&[])?;
    let folder = farm.path("coordinator-0/artifacts/files");
    fs::create_dir_all(&folder)?;
    let part = folder.join(format!("{}#1", BlobId::of(b"an app")));
    File::create(&part)?.set_modified(SystemTime::UNIX_EPOCH)?;
    farm.coordinators[0].restart()?;
    wait_until("the part's removal", || Ok(!part.exists()))
}

#[test]
fn the_demo_has_a_folder_of_its_own() -> Result<()> {
    let desk = Desk::new()?;
    Process::run(tandem().current_dir(&desk.0).args(["demo", "explore", "--events", "4"]))?
        .expect_code(0)?;
    assert!(desk.path("tandem-demo/index.html").exists() && !desk.path("tandem-report").exists());
    Ok(())
}

#[test]
#[ignore = "needs root"]
fn as_root_a_full_data_folder_is_named_and_the_devices_are_restored() -> Result<()> {
    let (desk, devices) = (Desk::new()?, Devices::with_tally(2)?);
    fs::create_dir(desk.path("state"))?;
    let run = desk.command(&campaign(), &devices.address())?;
    let mut confined = Command::new("unshare");
    confined.args([
        "--mount",
        "sh",
        "-c",
        r#"mount -t tmpfs -o size=270m none state && exec "$@""#,
        "sh",
    ]);
    confined.arg(run.get_program()).args(run.get_args()).current_dir(&desk.0);
    confined.env_clear().envs(run.get_envs().filter_map(|(name, value)| Some((name, value?))));
    devices.relay.hold_after(MID_RUN);
    let mut run = Process::spawn(&mut confined)?;
    devices.relay.wait_until_holding()?;
    let mut ballast = File::create(format!("/proc/{}/cwd/state/ballast", run.id()))?;
    while ballast.write_all(&[0; 1 << 16]).is_ok() {}
    devices.relay.open();

    let ended = run.wait()?.expect_code(3)?;
    check_says(&ended, "space")?;
    assert!(!ended.stderr.contains("no leader"), "{ended:?}");
    assert!(desk.report()?["incomplete"].to_string().contains("space"));
    devices.check_restored()
}
