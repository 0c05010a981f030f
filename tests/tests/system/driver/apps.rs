use std::{fs, path::PathBuf, process::Command, time::Duration};

use anyhow::{Context, Result};
use tandem_agent::device::{Applied, Typed};
use tandem_shared::{campaign::Key, crash::CrashKind};
use tandem_sim::DeviceConfig;
use tandem_tests::Process;

use super::{APP, Bench};

fn build_apk(bench: &Bench, name: &str, attributes: &str) -> Result<PathBuf> {
    let manifest = bench.folder.path().join("AndroidManifest.xml");
    let namespace = "http://schemas.android.com/apk/res/android";
    let body =
        r#"<uses-sdk android:minSdkVersion="26" android:targetSdkVersion="34"/><application/>"#;
    let xml = format!(
        r#"<manifest xmlns:android="{namespace}" package="{APP}" {attributes}>{body}</manifest>"#
    );
    fs::write(&manifest, xml)?;
    let apk = bench.folder.path().join(name);
    let mut aapt = Command::new("aapt");
    aapt.args(["package", "-I", "/usr/share/android-framework-res/framework-res.apk", "-M"]);
    Process::run(aapt.arg(manifest).arg("-F").arg(&apk))?.expect_code(0)?;
    Ok(apk)
}

#[tokio::test]
async fn an_app_is_installed_once_for_each_build_with_or_without_splits() -> Result<()> {
    for api in [26, 34] {
        let bench = Bench::new(DeviceConfig::bare(api)).await?;
        let device = &bench.device;
        let base = build_apk(&bench, "base.apk", r#"android:versionCode="7""#)?;
        let split = build_apk(&bench, "it's.apk", r#"android:versionCode="7" split="config.de""#)?;
        let older = build_apk(&bench, "older.apk", r#"android:versionCode="6""#)?;
        assert_eq!(device.package(APP).await?, None);

        for (apks, installs) in [(vec![base.clone()], 1), (vec![base, split], 2)] {
            device.install(APP, &apks).await?;
            device.install(APP, &apks).await?;
            assert_eq!(device.operations().installs, installs);
        }
        device.install(APP, &[older]).await?;
        assert_eq!(device.package(APP).await?.context("not installed")?.version_code, 6);

        let junk = bench.folder.path().join("junk.apk");
        fs::write(&junk, "no archive")?;
        for apk in [junk, bench.folder.path().join("missing.apk")] {
            assert!(device.install(APP, &[apk]).await.is_err_and(|error| error.is_permanent()));
        }
        let wrong = device.launch(&format!("{APP}/.No$Such")).await;
        assert!(wrong.is_err_and(|error| error.is_permanent()));
    }
    Ok(())
}

#[tokio::test]
async fn a_file_of_several_chunks_arrives_whole_under_an_awkward_name() -> Result<()> {
    let bench = Bench::new(DeviceConfig::bare(30)).await?;
    let (local, remote) = (bench.folder.path().join("photo"), "/sdcard/DCIM/it's, $x.jpg");
    let content: Vec<_> = (0..200_000u32).map(|n| (n % 251) as u8).collect();
    fs::write(&local, &content)?;
    bench.device.push(&local, remote).await?;
    assert!(bench.sim().file(remote).is_some_and(|stored| stored[..] == content[..]));
    assert!(bench.device.push(&local, "/system/photo").await.is_err());
    Ok(())
}

#[tokio::test]
async fn both_back_ends_tap_type_scroll_and_survive_process_death() -> Result<()> {
    for (api, helpers) in [(26, false), (26, true), (34, false), (34, true)] {
        let bench = Bench::running(api, helpers).await?;
        let device = &bench.device;
        assert_eq!(device.has_ui_server(), helpers);
        assert_eq!(device.warnings().is_empty(), helpers);
        assert!(device.screenshot().await?.is_some());

        bench.open_form().await?;
        for text in ["it's \"100%s\" $HOME; `id`", "Zoë 語😀", "", "again"] {
            let (screen, field) = bench.find("id:last_name").await?;
            let typed = device.set_text(&screen, field, text).await?;
            if !helpers && !text.is_ascii() {
                assert!(matches!(typed, Typed::Failed(_)));
            } else if text.is_empty() {
                assert!(!matches!(typed, Typed::Failed(_)), "{typed:?}");
                assert_eq!(bench.text_of("id:last_name").await?, "Last name");
            } else {
                assert_eq!(
                    (typed, bench.text_of("id:last_name").await?),
                    (Typed::Done, text.into())
                );
            }
        }

        let form = device.foreground().await?;
        assert_eq!(device.kill_in_background(APP).await?, Applied::LeftApp);
        assert_eq!(bench.sim().shell(&format!("pidof {APP}")).await.status, 1);
        device.resume(&bench.launcher().await?).await?;
        assert_eq!(device.foreground().await?, form);
        bench.find("id:last_name").await?;

        device.key(Key::Back).await?;
        bench.tap("id:share").await?;
        device.pause(Duration::from_millis(400)).await?;
        assert_eq!(device.last_toast().await?.is_some(), helpers);
        assert_eq!(device.last_toast().await?, None);

        bench.tap("id:tab_schedule").await?;
        let top = bench.text_of("Session *").await?;
        device.swipe((300, 1000), (300, 400), Duration::from_millis(300)).await?;
        assert_ne!(bench.text_of("Session *").await?, top);
        assert_eq!(device.new_crashes().await?, []);
        assert!(bench.sim().refusals().is_empty(), "{:?}", bench.sim().refusals());
    }
    Ok(())
}

#[tokio::test]
async fn each_crash_is_reported_once_whatever_the_time_zone() -> Result<()> {
    let bench = Bench::running(30, true).await?;
    for zone in ["Asia/Tokyo", "America/Los_Angeles"] {
        bench.sim().shell(&format!("cmd alarm set-timezone {zone}")).await;
        bench.device.launch(&bench.launcher().await?).await?;
        bench.sim().shell(&format!("am crash {APP}")).await;
        bench.device.pause(Duration::from_secs(1)).await?;
        let crashes = bench.device.new_crashes().await?;
        let [crash] = &crashes[..] else { panic!("{crashes:?}") };
        assert!(crash.kind == CrashKind::Java && crash.belongs_to(APP));
        assert_eq!(bench.device.new_crashes().await?, []);
    }
    Ok(())
}

#[tokio::test]
async fn a_scroll_stops_at_the_same_row_on_every_device() -> Result<()> {
    let mut places = std::collections::BTreeSet::new();
    for seed in 0..4 {
        let bench = Bench::new(DeviceConfig { seed, ..DeviceConfig::new(34) }).await?;
        bench.device.launch(&bench.launcher().await?).await?;
        bench.tap("Rust Meetup").await?;
        bench.tap("id:tab_schedule").await?;
        bench.find("Session *").await?;
        bench.device.swipe((300, 1000), (300, 600), Duration::from_millis(600)).await?;
        let (screen, row) = bench.find("Session *").await?;
        places.insert((screen.nodes[row].text.clone(), screen.nodes[row].bounds.bottom));
    }
    assert_eq!(places.len(), 1, "{places:?}");
    Ok(())
}
