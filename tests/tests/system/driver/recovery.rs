use std::time::Duration;

use anyhow::Result;
use tandem_agent::{
    adb::AdbError,
    device::{Applied, DeviceError, Typed, dialogs},
};
use tandem_shared::setting::Setting;
use tandem_sim::{DeviceConfig, Fault, ScriptedFault};

use super::{APP, Bench};

/// Long enough for a healthy call on a busy host, and short enough to wait out.
const DEADLINE: Duration = Duration::from_secs(5);

async fn impatient() -> Result<Bench> {
    let mut bench = Bench::new(DeviceConfig { helpers: true, ..DeviceConfig::new(34) }).await?;
    bench.options.call_timeout = DEADLINE;
    bench.reopen().await?;
    Ok(bench)
}

#[tokio::test]
async fn scenario_2_a_listed_device_that_answers_nothing_fails_its_probe() -> Result<()> {
    let bench = impatient().await?;
    bench.sim().cause(Fault::Unreachable);
    let probed = bench.device.probe().await;
    assert!(matches!(probed, Err(DeviceError::Adb(AdbError::Timeout { .. }))), "{probed:?}");
    bench.sim().heal(Fault::Unreachable);
    Ok(bench.device.probe().await?)
}

#[tokio::test]
async fn scenario_3_a_hung_call_ends_at_its_deadline_and_holds_up_no_other() -> Result<()> {
    let bench = impatient().await?;
    bench.sim().script(ScriptedFault::new(Fault::Hang).matching("force-stop"));
    let (hung, other) = tokio::join!(bench.device.force_stop(APP), bench.device.probe());
    assert!(
        hung.is_err_and(|error| !error.is_permanent() && error.to_string().contains("within 5s"))
    );
    other?;
    assert_eq!(bench.sim().fired(Fault::Hang), 1);
    Ok(bench.device.force_stop(APP).await?)
}

#[tokio::test]
async fn scenario_5_a_device_whose_android_is_not_up_is_not_opened() -> Result<()> {
    let mut bench = Bench::new(DeviceConfig::new(30)).await?;
    bench.sim().cause(Fault::NeverBoots);
    assert!(matches!(bench.device.probe().await, Err(DeviceError::NotBooted)));
    assert!(matches!(bench.device.package(APP).await, Err(DeviceError::NotBooted)));
    assert!(matches!(bench.reopen().await, Err(DeviceError::NotBooted)));
    Ok(())
}

#[tokio::test]
async fn scenario_11_the_ui_server_is_restarted_and_its_crash_is_not_the_apps() -> Result<()> {
    let bench = Bench::new(DeviceConfig { helpers: true, ..DeviceConfig::new(34) }).await?;
    let device = &bench.device;
    bench.sim().cause(Fault::LeftoverUiServer);
    device.prepare().await?;
    device.launch(&bench.launcher().await?).await?;
    assert_eq!(device.set(&Setting::Rotated(true), APP).await?, Applied::Done);

    for fault in [Fault::UiServerDies, Fault::UiServerDisconnects] {
        bench.sim().script(ScriptedFault::new(fault).matching("dumpWindowHierarchy"));
        device.dump().await?;
        assert_eq!(bench.sim().fired(fault), 1);
        assert_eq!(bench.find("Rust Meetup").await?.0.rotation, 1, "the rotation was lost");
    }
    let crashes = device.new_crashes().await?;
    assert!(!crashes.is_empty() && !crashes.iter().any(|crash| crash.belongs_to(APP)));

    // A tap that may have landed is never sent again.
    bench.sim().script(ScriptedFault::new(Fault::UiServerDies).matching("click"));
    assert!(matches!(device.tap((1, 1)).await, Err(DeviceError::Interrupted)));
    assert_eq!(bench.sim().calls().iter().filter(|call| call.contains("\"click\"")).count(), 1);

    // The restarts are bounded.
    for calls in 0..5 {
        bench
            .sim()
            .script(ScriptedFault::new(Fault::UiServerDies).matching("getLastToast").after(calls));
    }
    assert!(matches!(device.last_toast().await, Err(DeviceError::UiServer(_))));
    Ok(())
}

#[tokio::test]
async fn scenario_11_another_tools_hold_on_ui_automator_is_named() -> Result<()> {
    for helpers in [false, true] {
        let bench = Bench::new(DeviceConfig { helpers, ..DeviceConfig::new(30) }).await?;
        bench.sim().cause(Fault::ForeignAutomation);
        let dumped = bench.device.dump().await.map(drop);
        assert!(matches!(dumped, Err(DeviceError::UiAutomatorTaken)), "{dumped:?}");
    }
    Ok(())
}

#[tokio::test]
async fn scenario_14_lost_characters_are_typed_again() -> Result<()> {
    for helpers in [false, true] {
        let bench = Bench::running(34, helpers).await?;
        bench.open_form().await?;
        let (screen, field) = bench.find("id:first_name").await?;
        bench.sim().cause(Fault::LoseCharacters);
        assert_eq!(bench.device.set_secret(&screen, field, "Augusta").await?, Typed::Done);
        assert_eq!(bench.sim().fired(Fault::LoseCharacters), 1);
        assert_eq!(bench.text_of("id:first_name").await?, "Augusta");
    }
    Ok(())
}

#[tokio::test]
async fn a_screen_that_never_rests_gives_no_stale_dump() -> Result<()> {
    let bench = Bench::running(30, false).await?;
    bench.device.dump().await?;
    bench.sim().cause(Fault::NeverIdle);
    assert!(matches!(bench.device.dump().await, Err(DeviceError::NeverIdle)));
    Ok(())
}

#[tokio::test]
async fn the_systems_anr_dialog_is_not_taken_for_the_apps() -> Result<()> {
    let bench = Bench::running(34, true).await?;
    bench.sim().cause(Fault::SystemAnr);
    let dialog = dialogs::error_dialog(&bench.find("id:aerr_wait").await?.0);
    assert!(dialog.is_some_and(|dialog| !dialog.is_about(APP, Some("Gather"))));
    assert!(!bench.device.new_crashes().await?.iter().any(|crash| crash.belongs_to(APP)));
    Ok(())
}
