//! An app costs its own process and nothing else.

use std::{
    fs,
    net::TcpListener,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
    process::Command,
};

use anyhow::{Context, Result};
use tandem_sim::jvm::{Jdk, Policy};
use tandem_tests::{Process, free_port, own_apk, tandem_with_jvm, wait_for};

use super::Phone;

/// `tandem`, with a JDK and a `bwrap` that fails as on a host without user namespaces.
fn without_sandbox(folder: &Path) -> Result<Command> {
    let bwrap = folder.join("bwrap");
    if !bwrap.exists() {
        fs::write(
            &bwrap,
            "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2\nexit 1\n",
        )?;
        fs::set_permissions(&bwrap, fs::Permissions::from_mode(0o755))?;
        symlink(Jdk::find()?.home.join("bin/java"), folder.join("java"))?;
    }
    let mut command = tandem_with_jvm()?;
    command.env("PATH", folder);
    Ok(command)
}

/// What the app says of each way out, on a device that `sim` serves.
fn escape(mut sim: Command, flags: &[&str], folder: &Path) -> Result<String> {
    let (secret, listener) = (folder.join("secret"), TcpListener::bind("127.0.0.1:0")?);
    fs::write(&secret, "the agent's token")?;
    let port = free_port()?.to_string();
    sim.args(["sim", "--jvm", "--devices", "1", "--adb-server", &format!("127.0.0.1:{port}")]);
    let mut sim = Process::spawn(sim.args(flags).env("AGENT_SECRET", "plum"))?;
    sim.first_line()?;
    let adb = |arguments: &[&str]| {
        let mut adb = Command::new("adb");
        adb.env("HOME", folder).args(["-H", "127.0.0.1", "-P", &port]).args(arguments);
        anyhow::Ok(Process::run(&mut adb)?.expect_code(0)?.stdout)
    };
    adb(&["install", own_apk("unruly").to_str().context("no text")?])?;
    let targets = format!(
        "--es secret '{}' --es variable AGENT_SECRET --ei port {}",
        secret.display(),
        listener.local_addr()?.port()
    );
    adb(&["shell", "am start -n org.tandem.unruly/org.tandem.apps.Unruly", &targets])?;
    adb(&["shell", "input tap 440 340"])?;
    wait_for("the app's tries", || {
        // The device hears of that thread's log only when the app is next touched.
        adb(&["shell", "input tap 440 900"])?;
        let log = adb(&["shell", "logcat -d -b main -v tag -s Probe | grep ="])
            .unwrap_or_default()
            .replace("I/Probe   : ", "");
        Ok(log.contains("spawn=").then(|| log.split_whitespace().collect::<Vec<_>>().join(" ")))
    })
}

#[test]
fn an_app_cannot_get_out_of_its_sandbox() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let tries = escape(tandem_with_jvm()?, &[], folder.path())?;
    assert_eq!(tries, "read=false environment=false write=false connect=false spawn=false");
    assert!(!folder.path().join("secret.new").exists());

    // Without the sandbox the same tries work, which shows that they are real.
    let tries = escape(without_sandbox(folder.path())?, &["--trust-apk"], folder.path())?;
    assert_eq!(tries, "read=true environment=false write=true connect=true spawn=true");
    Ok(())
}

#[test]
fn a_missing_sandbox_jdk_or_maven_is_named_with_its_fix() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let refusal = |command: &mut Command, arguments: &[&str]| {
        let command = command.args(arguments).current_dir(folder.path());
        anyhow::Ok(Process::run(command)?.expect_code(2)?.stderr)
    };
    let apk = own_apk("probe");
    let run = ["run", "--jvm", "--apk", apk.to_str().context("no text")?];
    let said = refusal(&mut without_sandbox(folder.path())?, &run)?;
    assert!(said.contains("No permissions") && said.contains("--trust-apk"), "{said}");
    let said = refusal(tandem_with_jvm()?.env("JAVA_HOME", folder.path()), &run)?;
    assert!(said.contains("JDK") && said.contains("apt install"), "{said}");
    let mut fresh = without_sandbox(folder.path())?;
    let said = refusal(fresh.env("TANDEM_JVM_DIR", folder.path()), &["setup", "--jvm"])?;
    assert!(said.contains("apt install maven"), "{said}");
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn an_app_that_runs_away_loses_its_process_and_the_device_goes_on() -> Result<()> {
    let phone = Phone::with("unruly", Policy::default()).await?;
    for (button, crash, limit) in [
        ("Exit", None, None),
        ("Threads", None, Some("threads")),
        ("Hoard", None, Some("memory")),
        ("Pixels", None, Some("memory")),
        ("Loop", Some("ANR"), None),
    ] {
        phone.launch().await?;
        phone.shows("Hoarded 0").await?;
        phone.tap(button).await?;
        let glance = phone.device().glance().await?;
        assert_eq!(glance.crashes.first().map(|crash| crash.exception.as_str()), crash, "{button}");
        assert_eq!(glance.unsupported.is_some(), limit.is_some(), "{button}: {glance:?}");
        assert!(
            glance.unsupported.unwrap_or_default().contains(limit.unwrap_or_default()),
            "{button}"
        );
        assert_eq!(phone.shell("pidof org.tandem.unruly").await, "", "{button}");
    }
    phone.launch().await?;
    // Its port is free again after each process.
    for _ in 0..2 {
        phone.tap("Listen").await?;
        assert!(phone.notes().await.ends_with("listening"));
        phone.device().kill_in_background(&phone.0.package).await?;
        assert_eq!(phone.device().glance().await?.unsupported, None);
        phone.resume().await?;
    }
    phone.shows("Hoarded 0").await
}
