//! Campaigns where Android does something that a driver can easily get wrong.

use anyhow::{Result, ensure};
use serde_json::json;
use tandem_sim::{DeviceConfig, Fault, ScriptedFault};
use tandem_tests::{Devices, Process, TALLY};

use crate::standard::{
    Desk, SMALL, campaign, check_as_undisturbed, failures, pair_with, small_app, small_campaign,
};

const COUNTER: &str = r#"[screens.main]
saved = { count = 0 }
views = [{ text = "'Count ' + count" }, { button = "'More'", tap = "count += 1" }]"#;

/// Fails unless the standard campaign goes as if nothing were odd about these devices.
fn check_standard(devices: &Devices) -> Result<()> {
    let desk = Desk::new()?;
    let campaign = campaign().replace("attempts = 30", "attempts = 1");
    desk.run(&campaign, devices, &["--call-timeout", "10s"])?.expect_code(1)?;
    check_as_undisturbed(&desk.report()?)
}

/// Fails unless the campaign passes with no doubt, no retry and no strategy given up.
fn check_clean(devices: &Devices, campaign: &str) -> Result<()> {
    let desk = Desk::new()?;
    desk.run(campaign, devices, &[])?.expect_code(0)?;
    let report = desk.report()?;
    ensure!(report["suspicions"] == json!([]) && failures(&report).is_empty(), "{report:#}");
    let uses = &report["apps"][SMALL]["strategies"];
    let mut all = uses.as_object().into_iter().flat_map(|uses| uses.values());
    ensure!(all.all(|used| used["unsupported"] == json!([])), "{uses:#}");
    Ok(())
}

fn pair_at(api: u32, body: &str) -> Result<Devices> {
    Devices::start(vec![DeviceConfig { apps: vec![small_app(body)?], ..DeviceConfig::new(api) }; 2])
}

#[test]
fn plain_doctor_passes_at_every_api_level() -> Result<()> {
    let levels = tandem_sim::API_LEVELS;
    let all = levels.flat_map(|api| [DeviceConfig::new(api), DeviceConfig::bare(api)]);
    let devices = Devices::start(all.collect())?;
    let found = Desk::new()?.call(&devices, "doctor --json --call-timeout 5m", 0)?.json()?;
    assert_eq!(found["devices"].as_array().map(Vec::len), Some(devices.all().len()));
    Ok(())
}

#[test]
fn an_app_is_not_cleared_and_started_while_it_is_still_stopping() -> Result<()> {
    check_standard(&Devices::with_tally(2)?.with(Fault::SlowStop))
}

#[test]
fn battery_saver_does_not_turn_the_app_dark() -> Result<()> {
    let app = r#"screens.main.views = [{ button = "device.night ? 'Night' : 'Day'" }]"#;
    check_clean(&pair_with(app)?, &small_campaign("battery_lazy_1", 10))?;
    check_clean(&pair_with(COUNTER)?, &small_campaign("battery_lazy_1+dark_mode", 30))
}

#[test]
fn an_earlier_anr_does_not_turn_rotation_off() -> Result<()> {
    check_standard(&Devices::with_tally(2)?.with(Fault::SystemAnr))
}

#[test]
fn a_field_has_the_focus_after_typing() -> Result<()> {
    let screens = r#"screens.found.views = [{ button = "'Results'" }]
[screens.main]
saved = { query = "" }
views = [{ input = "'Search'", bind = "query", on_enter = "if query == 'oak' { open_alone('found') }" }]"#;
    let setup = "setup.until = 'Results'\n\
        setup.steps = [{ type = { into = 'Search', text = 'oak' } }, { press = 'enter' }]";
    for toolkit in ["views", "flutter"] {
        let devices = pair_with(&format!("toolkit = '{toolkit}'\n{screens}"))?;
        check_clean(&devices, &(small_campaign("time", 4) + setup))?;
    }
    Ok(())
}

#[test]
fn developer_options_open_on_a_device_where_they_never_have() -> Result<()> {
    check_clean(&pair_at(30, COUNTER)?, &small_campaign("developer_lazy_1", 6))
}

#[test]
fn developer_options_are_waited_for_on_a_janky_device() -> Result<()> {
    check_clean(&pair_at(35, COUNTER)?.with(Fault::Janky), &small_campaign("developer_lazy_1", 6))
}

#[test]
fn split_screen_is_left_again_from_android_14() -> Result<()> {
    for api in [34, 35] {
        let devices = pair_at(api, COUNTER)?;
        check_clean(&devices, &small_campaign("display_immediate_2", 8))?;
        assert!(!devices.all().iter().any(|device| device.settings().split_screen));
    }
    Ok(())
}

#[test]
fn the_language_changes_on_android_12() -> Result<()> {
    check_clean(&pair_at(31, COUNTER)?, &small_campaign("language", 6))
}

#[test]
fn play_services_warning_of_location_is_no_defect_and_hides_none() -> Result<()> {
    let devices = pair_with(&format!("permissions = ['ACCESS_FINE_LOCATION']\n{COUNTER}"))?;
    // This policy turns location off while the app is in front.
    let campaign = format!("policy = 'random'\n{}", small_campaign("location_lazy_1", 10));
    check_clean(&devices.with(Fault::LocationWarning), &campaign)?;
    let app = r#"permissions = ["ACCESS_FINE_LOCATION"]
screens.main.views = [{ button = "device.location ? 'Nearby' : 'NaN'" }]"#;
    let devices = pair_with(app)?.with(Fault::LocationWarning);
    let found = Desk::new()?.run(&campaign, &devices, &[])?.expect_code(1)?;
    crate::standard::check_says(&found, "NaN")
}

#[test]
fn the_notice_of_an_old_app_is_not_the_app_closing() -> Result<()> {
    let devices = pair_with(COUNTER)?.with(Fault::OldAppNotice);
    check_clean(&devices, &small_campaign("process_death", 10))
}

#[test]
fn a_small_window_of_the_app_does_not_hide_the_rest() -> Result<()> {
    check_standard(&Devices::with_tally(2)?.with(Fault::TextHandle))
}

#[test]
fn the_rotation_lock_outlasts_a_visit_to_the_launcher() -> Result<()> {
    let app = r#"screens.main.views = [{ button = "device.landscape ? 'Wide' : 'Tall'" }]"#;
    let campaign = small_campaign("display_immediate_1', 'process_death", 30);
    let turning = "[weights]\ntap = 10\nsideways = 40\nupright = 1\nhome = 30";
    check_clean(&pair_with(app)?, &format!("policy = 'random'\n{campaign}{turning}"))
}

#[test]
fn wifi_is_waited_for_when_mobile_data_is_back_first() -> Result<()> {
    let devices = Devices::changed(1, |it| it.api = 30)?.with(Fault::SlowWifi);
    let desk = Desk::new()?;
    let found = Process::run(&mut desk.on(&devices, "doctor --json"))?.json()?;
    let strategies = found["devices"][0]["strategies"].as_array().into_iter().flatten();
    let networks: Vec<_> =
        strategies.filter(|it| it["name"].to_string().contains("network")).collect();
    assert!(networks.len() == 3 && networks.iter().all(|it| it["status"] == "ok"), "{networks:#?}");
    Ok(())
}

#[test]
fn a_crash_of_the_ui_server_on_android_8_is_not_the_systems() -> Result<()> {
    let (desk, devices) =
        (Desk::new()?, Devices::changed(2, |it| (it.api, it.fixed) = (26, true))?);
    let device = &devices.all()[0];
    device.script(ScriptedFault::new(Fault::UiServerDies).matching("dumpWindowHierarchy").after(9));
    desk.call(&devices, &format!("run --package {TALLY} --strategy time --runs 1 --events 9"), 0)?;
    assert_eq!((device.fired(Fault::UiServerDies), failures(&desk.report()?)), (1, vec![]));
    Ok(())
}
