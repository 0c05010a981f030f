//! Each mistake gets one message that names it, and exit code 2, before any device is changed.

use std::{fs, net::TcpListener, process::Command};

use anyhow::{Result, ensure};
use tandem_sim::Fault;
use tandem_tests::{Devices, Farm, Process, TALLY, free_port, tandem};

use crate::standard::{Desk, campaign};

fn refused(command: &mut Command, code: i32, words: &[&str]) -> Result<()> {
    let done = Process::run(command)?.expect_code(code)?;
    let errors = done.stderr.lines().filter(|line| line.starts_with("error: ")).count();
    let said = words.iter().all(|word| done.stderr.contains(word));
    ensure!(errors == 1 && said && done.stdout.is_empty(), "expected {words:?} in {done:#?}");
    Ok(())
}

#[test]
fn mistakes_in_what_to_test() -> Result<()> {
    let (desk, devices) = (Desk::new()?, Devices::with_tally(2)?);
    let files = [
        ("broken.apk", b"PK\x03\x04 cut short".to_vec()),
        ("key.toml", campaign().replace("events", "evnets").into()),
        ("strategy.toml", campaign().replace("display", "dispaly").into()),
        ("syntax.toml", "runs = = 1".into()),
        ("empty.toml", Vec::new()),
        ("latin1.toml", b"name = 'caf\xe9'".to_vec()),
        ("huge.toml", vec![b'#'; 1 << 20]),
    ];
    for (name, bytes) in files {
        fs::write(desk.0.path().join(name), bytes)?;
    }
    let cases: [(&[&str], &[&str]); 15] = [
        (&[], &["nothing to test"]),
        (&["--apk", "missing.apk"], &["missing.apk", "No such file"]),
        (&["--apk", "broken.apk"], &["broken.apk", "not an APK"]),
        (&["--apk", "."], &["not a file"]),
        (&["broken.apk"], &["--apk"]),
        (&["missing.toml"], &["missing.toml", "No such file"]),
        (&["key.toml"], &["key.toml", "line 2", "did you mean `events`?"]),
        (&["strategy.toml"], &["did you mean `display_immediate_1`?"]),
        (&["syntax.toml"], &["syntax.toml", "line 1"]),
        (&["empty.toml"], &["`app` is missing"]),
        (&["latin1.toml"], &["UTF-8"]),
        (&["huge.toml"], &["larger than 256 KiB"]),
        (&["--package", TALLY, "--strategy", "langauge"], &["did you mean `language`?"]),
        (&["--package", TALLY, "--runs", "0"], &["`runs` is 0"]),
        (&["--package", TALLY, "--baseline", "nowhere"], &["nowhere"]),
    ];
    for (args, words) in cases {
        refused(desk.bare_command(&devices.address()).args(args), 2, words)?;
    }
    assert!(devices.all().iter().all(|device| device.calls().is_empty()));
    assert!(!desk.0.path().join("out").exists());
    Ok(())
}

#[test]
fn mistakes_in_where_to_test() -> Result<()> {
    let (desk, devices, none) = (Desk::new()?, Devices::with_tally(2)?, Devices::with_tally(0)?);
    let (address, serial) = (devices.address(), devices.all()[0].serial());
    let run = |adb_server: &str| desk.command(&campaign(), adb_server);
    let closed = format!("127.0.0.1:{}", free_port()?);
    refused(&mut run(&closed)?, 2, &["no adb server", &closed])?;
    refused(&mut run("5037")?, 2, &["HOST:PORT"])?;
    refused(&mut run(&none.address())?, 2, &["no devices", "--avd"])?;
    refused(run(&address)?.args(["--device", serial, "--device", serial]), 2, &[serial, "twice"])?;
    refused(run(&address)?.args(["--device", "emulator-1"]), 2, &["no device emulator-1", serial])?;
    let picky = format!("devices = [{{ api = 29 }}]\n{}", campaign());
    refused(&mut desk.command(&picky, &address)?, 2, &["matches API 29", "API 34"])?;

    fs::write(desk.0.path().join("out"), "a file")?;
    refused(&mut run(&address)?, 2, &["cannot write out"])?;
    fs::remove_file(desk.path("out"))?;
    devices.all().iter().for_each(|device| device.cause(Fault::Unauthorized));
    refused(&mut run(&address)?, 2, &[serial, "unauthorized", "accept"])?;
    devices.check_restored()
}

#[test]
fn a_server_that_never_answers_is_not_waited_for() -> Result<()> {
    let (desk, silent) = (Desk::new()?, TcpListener::bind("127.0.0.1:0")?);
    refused(&mut desk.command(&campaign(), &silent.local_addr()?.to_string())?, 2, &["no answer"])
}

#[test]
fn an_app_that_is_not_installed_is_the_campaigns_fault() -> Result<()> {
    let (desk, devices) = (Desk::new()?, Devices::with_tally(2)?);
    let done =
        desk.run(&campaign(), &devices, &["--package", "org.example.absent"])?.expect_code(2)?;
    assert!(done.stdout.contains("org.example.absent"), "{done:?}");
    devices.check_restored()
}

#[test]
fn mistakes_with_a_farm() -> Result<()> {
    let farm = Farm::start(&[])?;
    for command in ["watch", "report", "cancel", "delete", "drain"] {
        refused(&mut farm.command(&[command, "nosuch"]), 2, &["nosuch"])?;
    }
    refused(&mut farm.command(&["list", "--token-file", "absent"]), 2, &["absent"])?;
    refused(tandem().args(["list", "--coordinator", "ftp://127.0.0.1"]), 2, &["http://HOST:PORT"])?;
    let closed = format!("127.0.0.1:{}", free_port()?);
    refused(farm.agent("a", &closed).args(["--artifacts", "bucket"]), 2, &["s3://"])?;
    // A farm that is away is a fault, and no mistake of the user's.
    refused(tandem().args(["list", "--coordinator", &closed]), 3, &["no coordinator", &closed])?;

    let mut first = Process::spawn(&mut farm.agent("a", &closed))?;
    first.wait_for_log("connected")?;
    refused(&mut farm.agent("a", &closed), 2, &["another agent", "--data-dir"])
}
