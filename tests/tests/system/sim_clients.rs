//! Clients that we did not write drive the simulator unchanged.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    path::Path,
    process::Command,
};

use anyhow::{Context, Result};
use rand::{RngCore, SeedableRng, rngs::StdRng};
use serde_json::json;
use tandem_sim::App;
use tandem_tests::{AdbServer, Finished, Process, Sim, repository, tandem, tools, wait_until};
use tempfile::TempDir;

const PROBE: &str = "org.tandem.probe";

fn probe_file() -> String {
    repository().join("sim/tests/device/probe.toml").display().to_string()
}

/// One simulated device, behind the real adb server or the simulator's own.
struct Bench {
    server: String,
    serial: String,
    folder: TempDir,
    sim: Sim,
    _real_server: Option<AdbServer>,
}

impl Bench {
    fn start(real_server: bool, flags: &[&str]) -> Result<Self> {
        let app = probe_file();
        let flags = [&["--app", &app], flags].concat();
        let (sim, server) = if real_server {
            let (sim, server) = (Sim::start_adbd(1, &flags)?, AdbServer::start()?);
            server.connect(&sim.serials[0])?;
            (sim, Some(server))
        } else {
            (Sim::start(&flags)?, None)
        };
        Ok(Self {
            server: server.as_ref().map_or(&sim.address, |server| &server.address).clone(),
            serial: sim.serials[0].clone(),
            folder: tempfile::tempdir()?,
            sim,
            _real_server: server,
        })
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut adb = Command::new("adb");
        // Should the client start a server of its own, that server must look for no devices.
        adb.envs(
            ["ADB_MDNS", "ADB_USB", "ADB_EMU", "ADB_LOCAL_TRANSPORT_MAX_PORT"]
                .map(|name| (name, "0")),
        );
        adb.env("HOME", self.folder.path()).current_dir(self.folder.path());
        adb.args(["-L", &format!("tcp:{}", self.server), "-s", &self.serial]).args(arguments);
        adb
    }

    fn adb(&self, arguments: &[&str]) -> Result<Finished> {
        Process::run(&mut self.command(arguments))
    }

    fn ok(&self, arguments: &[&str]) -> Result<String> {
        Ok(self.adb(arguments)?.expect_code(0)?.stdout)
    }
}

fn shell_and_files(bench: &Bench) -> Result<()> {
    let shell = bench.adb(&["shell", "getprop ro.product.manufacturer; echo oops >&2; exit 7"])?;
    assert_eq!((shell.code, &*shell.stdout, &*shell.stderr), (Some(7), "Tandem\n", "oops\n"));

    let picture =
        image::load_from_memory(&bench.command(&["exec-out", "screencap", "-p"]).output()?.stdout)?;
    assert_eq!((picture.width(), picture.height()), (720, 1280));

    let mut data = vec![0; 3_000_001];
    StdRng::seed_from_u64(1).fill_bytes(&mut data);
    fs::write(bench.folder.path().join("sent"), &data)?;
    bench.ok(&["push", "sent", "/sdcard/new folder/data"])?;
    bench.ok(&["pull", "/sdcard/new folder/data", "back"])?;
    assert!(fs::read(bench.folder.path().join("back"))? == data);
    assert!(
        bench.command(&["exec-out", "cat", "/sdcard/new folder/data"]).output()?.stdout == data
    );
    bench.adb(&["pull", "/sdcard/missing"])?.expect_code(1)?;
    bench.adb(&["push", "sent", "/system/data"])?.expect_code(1).map(drop)
}

fn installs(bench: &Bench) -> Result<()> {
    let folder = bench.folder.path();
    let app = App::load(Path::new(&probe_file()))?;
    app.build_apk(&folder.join("probe.apk"))?;
    assert!(bench.ok(&["install", "-r", "-g", "probe.apk"])?.contains("Success"));
    bench.ok(&["uninstall", PROBE])?;

    app.write_sources(folder)?;
    let aapt = "package -M AndroidManifest.xml -S res -F parts.apk --split xhdpi \
                -I /usr/share/android-framework-res/framework-res.apk";
    Process::run(Command::new("aapt").args(aapt.split(' ')).current_dir(folder))?.expect_code(0)?;
    let split = fs::read_dir(folder)?
        .flatten()
        .map(|entry| entry.file_name().display().to_string())
        .find(|name| name.starts_with("parts_"));
    bench.ok(&["install-multiple", "parts.apk", &split.context("aapt wrote no split")?])?;
    assert_eq!(bench.ok(&["shell", "pm", "path", PROBE])?.lines().count(), 2);

    fs::write(folder.join("broken.apk"), "not a zip")?;
    assert!(bench.adb(&["install", "broken.apk"])?.expect_code(1)?.stderr.contains("NOT_APK"));

    bench.ok(&["install", &tools().join("apks/ApiDemos-debug.apk").display().to_string()])?;
    let launcher =
        bench.ok(&["shell", "cmd package resolve-activity --brief io.appium.android.apis"])?;
    assert!(launcher.ends_with("io.appium.android.apis/.ApiDemos\n"), "{launcher}");
    Ok(())
}

fn logcat_and_forward(bench: &Bench) -> Result<()> {
    assert!(bench.ok(&["logcat", "-d", "-b", "crash"])?.contains("FATAL EXCEPTION"));
    let mut logcat = Process::spawn(&mut bench.command(&["logcat", "-s", "ActivityManager"]))?;
    bench.ok(&["shell", "am", "start", "-W", PROBE])?;
    logcat.wait_until("the app's start", |logcat| logcat.stdout().contains(PROBE).then_some(()))?;

    let start = "CLASSPATH=/data/local/tmp/u2.jar app_process / com.wetest.uia2.Main";
    let mut server = Process::spawn(&mut bench.command(&["shell", start]))?;
    server.first_line()?;
    let port: u16 = bench.ok(&["forward", "tcp:0", "tcp:9008"])?.trim().parse()?;
    let mut socket = TcpStream::connect(("127.0.0.1", port))?;
    socket.write_all(b"GET /ping HTTP/1.1\r\nConnection: close\r\n\r\n")?;
    let mut response = String::new();
    socket.read_to_string(&mut response)?;
    assert!(response.ends_with("pong"), "{response}");
    bench.ok(&["forward", "--remove", &format!("tcp:{port}")])?;

    server.kill()?;
    wait_until("the hang-up", || Ok(bench.adb(&["shell", "pgrep -f uia2"])?.code == Some(1)))
}

fn adb_works(real_server: bool) -> Result<()> {
    let bench = Bench::start(real_server, &["--helpers", "--no-install"])?;
    shell_and_files(&bench)?;
    installs(&bench)?;
    logcat_and_forward(&bench)
}

#[test]
fn adb_drives_a_device_through_the_real_server() -> Result<()> {
    adb_works(true)
}

#[test]
fn adb_drives_a_device_through_the_simulated_server() -> Result<()> {
    adb_works(false)
}

#[test]
fn uiautomator2_drives_a_bare_device() -> Result<()> {
    for (real_server, api) in [(true, 34), (false, 26)] {
        let bench = Bench::start(real_server, &["--api", &api.to_string()])?;
        let mut python = Command::new(tools().join("uiautomator2/bin/python"));
        python.arg(repository().join("tests/clients/drive_with_uiautomator2.py"));
        let seen =
            Process::run(python.args([&bench.server, &bench.serial]))?.expect_code(0)?.json()?;
        assert_eq!((&seen["api"], &seen["package"]), (&json!(api), &json!(PROBE)));
        assert_eq!((&seen["orientation"], &seen["rotation"]), (&json!("left"), &json!("1")));
        assert_eq!(seen["texts"][format!("{PROBE}:id/note")], "Grüße, 世界");
        assert_eq!(seen["texts"][format!("{PROBE}:id/taps")], "Taps: 1");
        assert_eq!(seen["screenshot"], json!([1280, 720]));
        assert_eq!(bench.sim.process.stderr(), "", "nothing was refused");
    }
    Ok(())
}

#[test]
fn sim_announces_its_devices_and_their_defects() -> Result<()> {
    let defects = |sim: &Sim| -> Vec<_> {
        sim.ready["apps"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|app| app["defects"].as_u64())
            .collect()
    };
    let sim = Sim::start(&["--devices", "3", "--api", "26,30"])?;
    assert_eq!(sim.serials, ["emulator-5554", "emulator-5556", "emulator-5558"]);
    assert!(defects(&sim).iter().any(|count| *count > Some(0)));
    assert_eq!(defects(&Sim::start(&["--fixed"])?), vec![Some(0); App::built_in().len()]);
    Ok(())
}

#[test]
fn sim_names_bad_input() -> Result<()> {
    let app = probe_file();
    let cases: [(&[&str], &str); 6] = [
        (&["--api", "19"], "from 25 to 36"),
        (&["--api", "26,30,34"], "--devices 3"),
        (&["--app", "missing.toml"], "missing.toml"),
        (&["--app", &app, "--app", &app], "two app files"),
        (&["--fault-rate", "5"], "from 0 to 1"),
        (&["--fault-rate", "0.1", "--fault", "fire"], "system-anr"),
    ];
    for (flags, message) in cases {
        let ended =
            Process::run(tandem().args(["sim", "--adb-server", "127.0.0.1:0"]).args(flags))?
                .expect_code(2)?;
        assert!(ended.stderr.contains(message), "{flags:?}: {}", ended.stderr);
    }
    Ok(())
}
