//! `monkey`, the sample bugs, and what Android 7.1 does differently.

use std::time::Duration;

use tandem_sim::ui::Walkthrough;
use tandem_sim::{App, DeviceConfig};

use crate::support::{PROBE, Rig};

const DARKROOM: &str = "org.tandem.darkroom";

fn sample(name: &str) -> App {
    App::load(format!("{}/apps/bug-set/{name}/app.toml", env!("CARGO_MANIFEST_DIR")).as_ref())
        .unwrap()
}

async fn darkroom() -> Rig {
    Rig::of(DeviceConfig { apps: vec![sample("Darkroom")], ..DeviceConfig::new(25) }).await
}

#[test]
fn each_sample_bug_shows_on_its_app_and_not_on_the_twin() {
    for app in ["Darkroom", "Jotter", "Larder"].map(sample) {
        app.defects().iter().for_each(|defect| Walkthrough::verify(&app, defect).unwrap());
    }
}

#[tokio::test]
async fn a_crash_ends_monkey_unless_it_is_ignored() {
    let command = |options| format!("monkey -p {DARKROOM} -s 1 --throttle 200 {options} 8000");
    let aborted = darkroom().await.shell(&command("")).await.stdout;
    assert!(aborted.contains(&format!("// CRASH: {DARKROOM} (pid ")), "{aborted}");
    assert!(
        aborted.contains("** Monkey aborted due to error.") && !aborted.contains("injected: 8000")
    );

    let rig = darkroom().await;
    assert!(
        rig.ok(&command("--ignore-crashes --bugreport")).await.ends_with("Events injected: 8000")
    );
    assert!(rig.ok("logcat -d -s Themis").await.contains("Event 1: Opened a photo."));
    assert!(rig.ok("ls /sdcard").await.contains(&format!("app_crash{DARKROOM}")));
}

#[tokio::test]
async fn monkey_outlives_its_shell_but_not_a_timeout_or_a_signal() {
    let rig = Rig::new(25).await;
    let endless =
        format!("monkey -p {PROBE} --throttle 200 --ignore-crashes --ignore-timeouts 1000000000");
    let runs = async || rig.ok("ps").await.contains("com.android.commands.monkey");
    assert_ne!(rig.shell(&format!("timeout 20 env {endless}")).await.status, 0);
    assert!(!runs().await);

    tokio::select! {
        output = rig.shell(&endless) => panic!("{output:?}"),
        () = async { while !runs().await { tokio::time::sleep(Duration::from_millis(1)).await } } => {}
    }
    tokio::time::sleep(Duration::from_millis(20)).await;
    assert!(runs().await);
    rig.ok("pkill -f com.android.commands.monkey").await;
    assert!(!runs().await);
}

#[tokio::test]
async fn android_7_has_toolbox_ps_and_fewer_shell_commands() {
    let rig = Rig::launched(25).await;
    assert_eq!(rig.shell("ps -A").await.stderr, "bad pid '-A'\n");
    for missing in ["cmd power set-mode 1", "cmd settings get global wifi_on", "cmd window size"] {
        assert_eq!(rig.shell(missing).await.stderr, "No shell command implementation.\n");
    }
    let dump = rig.ok("dumpsys activity activities").await;
    assert!(
        dump.contains("mFocusedActivity: ")
            && !dump.contains(" ResumedActivity")
            && !dump.contains("mGlobalConfig")
    );
}
