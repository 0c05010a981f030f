use std::fs;

use anyhow::Result;
use tandem_agent::{
    adb::Adb,
    device::{Applied, Device, DeviceError, Options},
    doctor::Doctor,
    helpers::{Helper, Helpers},
    pool,
};
use tandem_shared::{setting::Setting, strategy::Strategy};
use tandem_sim::{DeviceConfig, Farm, FarmConfig};
use tandem_tests::{AdbServer, free_port, tools};
use tokio_util::sync::CancellationToken;

use super::{APP, Bench};

impl Bench {
    /// Sets a setting that must hold, and returns to the app.
    async fn set(&self, setting: &Setting) -> Result<()> {
        match self.device.set(setting, APP).await? {
            Applied::Done | Applied::NeedsRestart => Ok(()),
            Applied::LeftApp => Ok(self.device.resume(&self.launcher().await?).await?),
            other => anyhow::bail!("API {}: {setting}: {other:?}", self.device.info().api),
        }
    }

    fn supported(&self) -> Vec<(Setting, Setting)> {
        let pairs =
            Strategy::all().flat_map(|s| s.changes().into_iter().zip(s.normal().into_iter().rev()));
        pairs.filter(|(change, _)| self.device.unsupported(change).is_none()).collect()
    }

    /// All that the simulator knows to be in force, which `settings put` alone cannot fake.
    async fn truth(&self) -> String {
        let all = self.sim().settings();
        let grants = self.sim().shell(&format!("dumpsys package {APP} | grep granted=")).await;
        let exempt = self.sim().shell("dumpsys deviceidle whitelist").await;
        let locale = self.sim().shell(&format!("cmd locale get-app-locales {APP}")).await;
        let answers = [grants.stdout, exempt.stdout, locale.stdout];
        format!("{:?} {:?} {:?} {answers:?}", all.in_force, all.airplane, all.split_screen)
    }
}

#[tokio::test]
async fn every_setting_truly_changes_and_changes_back() -> Result<()> {
    for (api, helpers) in [(26, true), (30, true), (34, true), (34, false)] {
        let bench = Bench::running(api, helpers).await?;
        for (change, normal) in bench.supported() {
            bench.set(&normal).await?;
            let before = bench.truth().await;
            bench.set(&change).await?;
            let changed = bench.truth().await;
            assert_ne!(changed, before, "API {api}: {change}");
            assert_eq!(bench.device.set(&change, APP).await?, Applied::Done);
            assert_eq!(bench.truth().await, changed, "API {api}: {change}, twice");
            bench.set(&normal).await?;
            assert_eq!(bench.truth().await, before, "API {api}: {normal}");
            assert_eq!(bench.device.foreground().await?.map(|a| a.package), Some(APP.to_owned()));
        }
        assert_eq!(bench.device.new_crashes().await?, []);
    }
    Ok(())
}

#[tokio::test]
async fn a_new_process_puts_back_everything_that_a_killed_one_changed() -> Result<()> {
    for api in [26, 30, 34] {
        let mut bench =
            Bench::new(DeviceConfig { helpers: true, ..DeviceConfig::new(api) }).await?;
        // The owner's own choices, which are not Android's defaults.
        bench.sim().shell("settings put system font_scale 0.85; wm density 400").await;
        let before = (bench.truth().await, bench.sim().settings().battery_unplugged);
        let stored = bench.sim().settings().stored;
        bench.device.launch(&bench.launcher().await?).await?;
        let mut changes: Vec<_> = bench.supported().into_iter().map(|(change, _)| change).collect();
        changes
            .sort_by_key(|change| matches!(change, Setting::Airplane(_) | Setting::SplitScreen(_)));
        for change in changes {
            bench.set(&change).await?;
        }
        assert_ne!(bench.truth().await, before.0);

        bench.reopen().await?;
        assert_eq!((bench.truth().await, bench.sim().settings().battery_unplugged), before);
        let now = bench.sim().settings().stored;
        assert!(stored.iter().all(|row| now.iter().any(|same| same == row)), "{stored:?}\n{now:?}");
        assert_eq!(fs::read_dir(bench.folder.path().join("journals"))?.count(), 0);
    }
    Ok(())
}

#[tokio::test]
async fn one_setting_goes_back_to_its_baseline_and_the_others_stay() -> Result<()> {
    let bench = Bench::running(34, true).await?;
    bench.set(&Setting::DarkMode(true)).await?;
    let dark = bench.truth().await;
    bench.set(&Setting::FontScale(130)).await?;
    bench.set(&Setting::FontScale(200)).await?;
    assert_eq!(bench.device.restore(&Setting::FontScale(200), APP).await?, Applied::Done);
    assert_eq!(bench.truth().await, dark);
    Ok(())
}

#[tokio::test]
async fn what_cannot_be_done_is_said_and_changes_nothing() -> Result<()> {
    let bench = Bench::running(34, true).await?;
    bench.device.leave_app(APP).await?;
    let before = bench.truth().await;
    let set = async |setting| bench.device.set(&setting, APP).await;
    assert!(matches!(set(Setting::Rotated(true)).await?, Applied::NotApplicable(_)));
    assert!(matches!(
        set(Setting::TimeZone("Mars/Olympus".into())).await?,
        Applied::Unsupported(_)
    ));
    let camera =
        Setting::Permissions { only: Some("android.permission.CAMERA".into()), granted: false };
    assert!(matches!(set(camera).await?, Applied::NotApplicable(_)));
    bench.device.resume(&bench.launcher().await?).await?;
    assert_eq!(bench.truth().await, before);

    let unrooted = Bench::new(DeviceConfig { rooted: false, ..DeviceConfig::new(28) }).await?;
    let refused = unrooted.device.set(&Setting::Airplane(true), APP).await?;
    assert!(matches!(refused, Applied::Unsupported(_)) && !unrooted.sim().settings().airplane);
    Ok(())
}

#[tokio::test]
async fn nothing_is_changed_that_cannot_be_journalled() -> Result<()> {
    let bench = Bench::new(DeviceConfig::new(34)).await?;
    let before = bench.sim().settings();
    fs::write(bench.folder.path().join("journals"), "a file where the folder belongs")?;
    let refused = bench.device.set(&Setting::DarkMode(true), APP).await;
    assert!(matches!(refused, Err(DeviceError::Journal { .. })), "{refused:?}");
    assert_eq!(bench.sim().settings(), before);
    Ok(())
}

#[tokio::test]
async fn the_hosts_helpers_are_put_on_a_bare_device_and_the_app_is_taken_off() -> Result<()> {
    let mut bench = Bench::new(DeviceConfig { helpers: false, ..DeviceConfig::new(30) }).await?;
    let arabic = Setting::Locale("ar".to_owned());
    assert!(bench.device.unsupported(&arabic).is_some_and(|why| why.contains("tandem setup")));

    let folder = bench.folder.path().join("helpers");
    Helper::import(&tools().join("apks/settings_apk-debug.apk"), &folder)?;
    Helper::import(&crate::device_commands::real_jar()?, &folder)?;
    bench.options.helpers = Helpers::in_dir(&folder);
    bench.reopen().await?;
    let before = bench.truth().await;
    bench.set(&arabic).await?;
    bench.device.dump().await?;
    assert_eq!(bench.device.operations().shell_dumps, 0);
    assert!(bench.truth().await.contains("ar-EG"));

    bench.device.restore_all().await?;
    assert_eq!(bench.truth().await, before);
    assert!(!bench.sim().has_package("io.appium.settings"));
    Ok(())
}

#[tokio::test]
async fn a_phone_on_the_network_keeps_its_link_and_is_examined_only_when_named() -> Result<()> {
    let (server, folder) = (AdbServer::start()?, tempfile::tempdir()?);
    let address = format!("127.0.0.1:{}", free_port()?);
    let phone = DeviceConfig { physical: true, ..DeviceConfig::new(34) };
    let config = FarmConfig { adbd: Some(address.parse()?), ..FarmConfig::new(vec![phone]) };
    let farm = Farm::start(config).await?;
    let before = farm.devices()[0].settings();
    let (adb, options) = (Adb::new(&server.address), Options::new(folder.path()));
    let device = Device::open(&adb, &adb.connect(&address).await?, &options).await?;

    for cut in [Setting::Airplane(true), Setting::Wifi(false)] {
        let refused = device.set(&cut, APP).await?;
        assert!(matches!(refused, Applied::Unsupported(why) if why.contains("adb link")));
    }
    let listed = adb.devices().await?;
    let doctor = Doctor { adb, config: pool::Config::new(options), package: None, apk: None };
    let found = doctor.examine(&listed[0], &CancellationToken::new()).await;
    assert!(!found.was_tested() && found.checks[0].detail.contains("--device"), "{found:?}");
    assert_eq!(farm.devices()[0].settings(), before);
    Ok(())
}
