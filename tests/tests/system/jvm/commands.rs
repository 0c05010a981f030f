//! The commands that take `--jvm`, as a user calls them.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use serde_json::Value;
use tandem_tests::{Farm, Finished, Process, own_apk, read_report, tandem_with_jvm, tools};

pub(super) fn tandem(folder: &Path, arguments: &str, apk: Option<&Path>) -> Result<Finished> {
    let mut command = tandem_with_jvm()?;
    command.current_dir(folder).args(arguments.split(' '));
    Process::run(command.args(apk.iter().flat_map(|apk| ["--apk".as_ref(), apk.as_os_str()])))
}

fn only<'a>(report: &'a Value, list: &str) -> &'a Value {
    assert_eq!(report[list].as_array().map(Vec::len), Some(1), "{list}: {}", report[list]);
    &report[list][0]
}

#[test]
fn a_defect_is_confirmed_a_plain_crash_is_doubted_and_a_gap_is_neither() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (desk, apk) = (folder.path(), own_apk("forgetful"));
    let run = "run --jvm --strategy display_immediate_1 --runs 1 --events 40 --out out";
    let ran = tandem(desk, run, Some(&apk))?.expect_code(1)?;
    assert!(ran.stdout.contains("on JVM devices."), "{}", ran.stdout);
    let report = read_report(&desk.join("out"))?;
    let (finding, suspicion) = (only(&report, "findings"), only(&report, "suspicions"));
    assert_eq!(finding["strategies"][0], "display_immediate_1");
    assert_eq!(finding["steps"].as_array().map(Vec::len), Some(3));
    assert_eq!(suspicion["crash"]["exception"], "java.lang.ArithmeticException");
    assert!(suspicion["crash"]["stack"].to_string().contains("Forgetful.pressed(Forgetful.java:"));
    assert!(suspicion["doubt"].to_string().contains("emulator"));
    let limits = report["apps"]["org.tandem.forgetful"]["limits"].to_string();
    assert!(limits.contains("AndroidKeyStore") && limits.contains("ends_app"), "{limits}");
    let page = fs::read_to_string(desk.join("out/index.html"))?;
    assert!(page.contains("Not supported on JVM devices") && page.contains("AndroidKeyStore"));

    let id = finding["id"].as_str().context("no id")?;
    tandem(desk, &format!("replay out {id} --jvm"), None)?.expect_code(1).map(drop)
}

#[test]
fn an_apk_that_cannot_run_is_no_pass_and_the_cause_is_named() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let damaged = folder.path().join("damaged.apk");
    let mut bytes = fs::read(own_apk("forgetful"))?;
    let code = bytes.windows(11).position(|name| name == b"classes.dex").context("no code")?;
    bytes[code + 3000..code + 3100].fill(0);
    fs::write(&damaged, bytes)?;
    for (apk, code, cause) in [
        (damaged, 2, "INVALID_APK"),
        (own_apk("future"), 2, "needs a later Android"),
        (own_apk("compiled"), 3, "native library libengine.so"),
    ] {
        let ran = tandem(folder.path(), "run --jvm --runs 1", Some(&apk))?.expect_code(code)?;
        assert!(ran.stdout.contains(cause), "{ran:?}");
    }
    let test = r#"[{"class": "android.widget.Button", "text": "Keys", "event_type": "gui", "action": ["click"]}]"#;
    fs::write(folder.path().join("keys.json"), test)?;
    let checked = tandem(
        folder.path(),
        "transfer check keys.json --jvm-devices 1",
        Some(&own_apk("forgetful")),
    )?;
    assert!(checked.expect_code(3)?.stderr.contains("AndroidKeyStore"));
    tandem(folder.path(), "run --jvm-devices 1 --kind intents", Some(&own_apk("compiled")))?
        .expect_code(3)?;
    Ok(())
}

#[test]
fn api_demos_is_explored_and_passes_the_device_suite() -> Result<()> {
    let (folder, apk) = (tempfile::tempdir()?, tools().join("apks/ApiDemos-debug.apk"));
    let run = "run --jvm --kind explore --runs 1 --json";
    let report = tandem(folder.path(), run, Some(&apk))?.json()?;
    assert_eq!(report["incomplete"], serde_json::json!([]));
    let reached = &report["apps"]["io.appium.android.apis"]["activities"];
    assert!(reached.as_array().context("no activities")?.len() >= 3, "{reached}");

    let doctor = tandem(folder.path(), "doctor --jvm-devices 1", Some(&apk))?.expect_code(0)?;
    for listed in ["bubblewrap", "WebView", "--allow-network", "process_death"] {
        assert!(doctor.stdout.contains(listed), "{}", doctor.stdout);
    }
    Ok(())
}

#[test]
fn a_farms_jvm_devices_take_only_the_campaigns_that_ask() -> Result<()> {
    let farm = Farm::start(&[])?;
    let mut agent = farm.command(&["agent", "--jvm-devices", "2", "--data-dir"]);
    let with_jvm = tandem_with_jvm()?;
    let variables = with_jvm.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let _agent = Process::spawn(agent.arg(farm.path("agent")).envs(variables))?;
    farm.wait_for_idle(2)?;
    let campaign = |keys: &str| {
        let apk = own_apk("probe");
        format!(
            "{keys}\nkind = 'explore'\nruns = 1\nevents = 10\n[app]\napk = {apk:?}\n[scheduling]\ndevice_wait = '2s'"
        )
    };
    let waited = farm.finish(&farm.submit(&campaign(""))?, 3)?;
    assert!(waited["incomplete"].to_string().contains("--jvm"), "{}", waited["incomplete"]);
    assert_eq!(waited["campaign"]["steps"], 0);
    let ran = farm.finish(&farm.submit(&campaign("jvm = true"))?, 0)?;
    assert_eq!((&ran["campaign"]["jvm"], &ran["campaign"]["steps"]), (&true.into(), &10.into()));
    Ok(())
}
