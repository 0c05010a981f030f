//! `tandem doctor`, `setup`, `inspect screen` and `inspect logcat`.

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf, process::Command};

use anyhow::{Context, Result};
use serde_json::Value;
use tandem_tests::{AdbServer, Finished, Process, Sim, free_port, repository, tandem, tools};

/// The `u2.jar` of the installed Python client.
pub fn real_jar() -> Result<PathBuf> {
    let python = fs::read_dir(tools().join("uiautomator2/lib"))?.next().context("no Python")??;
    Ok(python.path().join("site-packages/uiautomator2/assets/u2.jar"))
}

fn doctor(server: &str, args: &[&str]) -> Result<Finished> {
    let state = tempfile::tempdir()?;
    let mut command = tandem();
    command.args(["doctor", "--adb-server", server, "--call-timeout", "5m"]).args(args);
    Process::run(command.arg("--data-dir").arg(state.path()))
}

fn status<'a>(device: &'a Value, list: &str, name: &str) -> &'a Value {
    let found = device[list].as_array().into_iter().flatten().find(|check| check["name"] == name);
    found.map_or(&Value::Null, |check| &check["status"])
}

#[test]
fn doctor_confirms_the_documented_table() -> Result<()> {
    let sim =
        Sim::start(&["--devices", "11", "--helpers", "--api", "25,26,27,28,29,30,31,32,33,34,35"])?;
    let found = doctor(&sim.address, &["--package", "org.tandem.gather", "--json"])?;
    let found = found.expect_code(0)?.json()?;
    let page = fs::read_to_string(repository().join("docs/devices.md"))?;
    let rows = page.lines().map(|row| row.split('|').map(str::trim).collect::<Vec<_>>());
    let rows: Vec<_> =
        rows.filter(|cells| cells.len() == 15 && cells[1].starts_with('`')).collect();

    let devices = found["devices"].as_array().context("no devices")?;
    assert_eq!(devices.len(), 11);
    for device in devices {
        assert_eq!(device["strategies"].as_array().map(Vec::len), Some(rows.len()));
        let api = device["device"]["api"].as_u64().context("no API level")? as usize;
        for cells in &rows {
            let expected = if cells[2 + api - 25] == "-" { "unavailable" } else { "ok" };
            let name = cells[1].trim_matches('`');
            assert_eq!(status(device, "strategies", name), expected, "{name} on API {api}");
        }
    }
    Ok(())
}

#[test]
fn doctor_tests_a_bare_device_on_the_real_adb_server_and_saves_a_scrubbed_exchange() -> Result<()> {
    let (server, sim) = (AdbServer::start()?, Sim::start_adbd(1, &["--api", "30"])?);
    let folder = tempfile::tempdir()?;
    let saved = folder.path().join("exchange.txt");
    let args = ["--connect", &sim.address, "--json", "--save", &saved.to_string_lossy()];
    let found = doctor(&server.address, &args)?.expect_code(0)?.json()?;
    let device = &found["devices"][0];
    for check in ["shell", "files", "hierarchy", "screenshot", "crash log", "restore"] {
        assert_eq!(status(device, "checks", check), "ok", "{check}");
    }
    assert_eq!(status(device, "strategies", "language"), "unavailable");
    assert_eq!(status(device, "strategies", "permission_lazy_1"), "skipped");

    let exchange = fs::read_to_string(saved)?;
    assert!(exchange.contains("cmd uimode night 'yes'") && exchange.contains("Night mode: yes"));
    assert!(!exchange.contains("127.0.0.1") && !exchange.contains("<node"));
    Ok(())
}

#[test]
fn doctor_never_passes_what_it_did_not_test() -> Result<()> {
    let absent = doctor(&format!("127.0.0.1:{}", free_port()?), &[])?.expect_code(2)?;
    assert!(absent.stderr.contains("adb start-server"), "{absent:?}");
    let empty = doctor(&AdbServer::start()?.address, &[])?.expect_code(3)?;
    assert!(empty.stderr.contains("no device was tested"), "{empty:?}");
    let sim = Sim::start(&["--devices", "1"])?;
    let no_app = doctor(&sim.address, &["--package", "org.missing"])?.expect_code(3)?;
    assert!(no_app.stdout.contains("org.missing is not installed"), "{no_app:?}");
    Ok(())
}

#[test]
fn setup_keeps_only_pinned_files_from_packages_or_the_disk() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = |name: &str| folder.path().join(name);
    fs::create_dir_all(path("package/apks"))?;
    fs::create_dir_all(path("uiautomator2/assets"))?;
    let apk = "package/apks/settings_apk-debug.apk";
    fs::copy(tools().join("apks/settings_apk-debug.apk"), path(apk))?;
    fs::copy(real_jar()?, path("uiautomator2/assets/u2.jar"))?;
    let pack = "tar czf npm.tgz package && python3 -m zipfile -c python3.whl uiautomator2";
    Process::run(Command::new("sh").args(["-c", pack]).current_dir(&folder))?.expect_code(0)?;
    // The registries' clients are stood in for by scripts that "download" those two.
    for program in ["npm", "python3"] {
        fs::write(path(program), "#!/bin/sh\n/bin/cp \"$0\".* .\n")?;
        fs::set_permissions(path(program), fs::Permissions::from_mode(0o755))?;
    }
    let setup = |programs: &str, dir: &str, args: &[&str]| {
        let mut command = tandem();
        command.env("PATH", path(programs)).current_dir(&folder);
        Process::run(command.args(["setup", "--json", "--dir", dir]).args(args))
    };
    let kept = |dir: &str| fs::read_dir(path(dir)).map_or(0, Iterator::count);

    assert!(setup("nowhere", "a", &[])?.expect_code(3)?.stderr.contains("--from"));
    setup(".", "a", &[])?.expect_code(0)?;
    assert_eq!(kept("a"), 2);
    setup("nowhere", "a", &[])?.expect_code(0)?;
    fs::write(path("a/u2.jar"), "damaged")?;
    setup("nowhere", "a", &[])?.expect_code(3)?;

    assert!(
        setup("nowhere", "b", &["--from", "a/u2.jar"])?.expect_code(2)?.stderr.contains("SHA-256")
    );
    assert_eq!(kept("b"), 0);
    setup("nowhere", "b", &["--from", apk, "--from", "python3.whl"])?.expect_code(0)?;
    assert_eq!(kept("b"), 2);
    Ok(())
}

fn inspect(what: &str, content: &[u8]) -> Result<Finished> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, content)?;
    Process::run(tandem().args(["inspect", what, "--json"]).arg(file.path()))
}

#[test]
fn inspect_reads_files_as_powershell_saves_them_and_refuses_others() -> Result<()> {
    let screen =
        "<hierarchy rotation=\"1\">\n<node clickable=\"true\" bounds=\"[0,0][9,9]\"/></hierarchy>";
    let log = "E ActivityManager: ANR in org.app\nE ActivityManager: PID: 7\n";
    let utf16 = |text: &str| -> Vec<u8> {
        let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    let found = inspect("screen", &utf16(screen))?.expect_code(0)?.json()?;
    assert_eq!([&found["rotation"], &found["nodes"], &found["clickable"]], [1, 1, 1]);
    let found = inspect("logcat", &utf16(log))?.expect_code(0)?.json()?;
    let crash = &found["crashes"][0];
    assert_eq!([&crash["kind"], &crash["process"]], ["anr", "org.app"]);

    inspect("screen", log.as_bytes())?.expect_code(2)?;
    inspect("screen", &screen.as_bytes()[..30])?.expect_code(2)?;
    inspect("logcat", screen.as_bytes())?.expect_code(2)?;
    inspect("logcat", b"")?.expect_code(0).map(drop)
}
