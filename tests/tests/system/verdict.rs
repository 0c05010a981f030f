//! Exit code 0 means that the app was really tested and nothing was wrong.

use std::{fs, time::Duration};

use anyhow::{Context, Result};
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use tandem_sim::{DeviceConfig, Fault, ScriptedFault};
use tandem_tests::{Devices, Farm, Process, TALLY, confirmed_ids, http_get, tally, tools};

use crate::standard::{
    Desk, EVENTS, campaign, check_as_undisturbed, check_says, pair_with, small_app, small_campaign,
};

/// Only a picture shows its defect.
const BLACK_TEXT: &str = r#"screens.main.views = [{ text = "'Your balance'", color = "'#101010'" }, { button = "'More'" }]"#;
/// Its defect is a count that a rotation raises.
const RECOUNT: &str = r#"[screens.main]
saved = { visits = 0 }
on_create = "visits += 1"
views = [{ text = "visits == 1 ? 'First visit' : 'Welcome back'" }, { button = "'More'" }]"#;

#[test]
fn an_app_that_never_opens_is_no_pass() -> Result<()> {
    let devices =
        pair_with(r#"screens.main = { on_create = "finish()", views = [{ button = "'More'" }] }"#)?;
    for kind in ["settings --strategy time", "explore"] {
        let desk = Desk::new()?;
        let run = format!("run --package org.example.small --runs 1 --events 10 --kind {kind}");
        check_says(&desk.call(&devices, &run, 3)?, "never showed a screen")?;
        assert!(desk.read("out/junit.xml")?.contains("<error"));
    }
    Ok(())
}

#[test]
fn a_placeholder_in_an_apks_stead_is_no_pass() -> Result<()> {
    let (desk, devices) = (Desk::new()?, Devices::with_tally(2)?);
    let mut run = desk.on(&devices, "run --strategy time --runs 1 --events 4");
    run.arg("--apk").arg(tools().join("apks/ApiDemos-debug.apk"));
    check_says(&Process::run(&mut run)?.expect_code(3)?, "does not run an APK's code")
}

#[test]
fn broken_screenshots_are_mended_or_end_in_no_pass() -> Result<()> {
    let campaign = small_campaign("dark_mode", 6);
    let warning = pair_with(BLACK_TEXT)?.with(Fault::ScreenshotWarning);
    Desk::new()?.run(&campaign, &warning, &[])?.expect_code(1)?;
    for fault in [Fault::BrokenScreenshots, Fault::ScreenshotsHang] {
        let (desk, devices) = (Desk::new()?, pair_with(BLACK_TEXT)?);
        devices.all()[1].cause(fault);
        let ended = desk.run(&campaign, &devices, &["--call-timeout", "5s"])?.expect_code(3)?;
        check_says(&ended, "no usable screenshot")?;
        assert_eq!(desk.report()?["campaign"]["runs"], 1);
    }
    Ok(())
}

#[test]
fn a_device_whose_log_is_off_is_no_pass() -> Result<()> {
    let devices = Devices::changed(2, |it| it.fixed = true)?.with(Fault::LogOff);
    let campaign = campaign().replace("attempts = 30", "attempts = 1");
    check_says(&Desk::new()?.run(&campaign, &devices, &[])?.expect_code(3)?, "its log is off")
}

#[test]
fn the_shade_on_one_device_hides_nothing() -> Result<()> {
    for (device, touches) in [(0, 0), (1, 1), (1, 4)] {
        let (desk, devices) = (Desk::new()?, Devices::with_tally(2)?);
        let device = &devices.all()[device];
        device.script(ScriptedFault::new(Fault::Shade).matching("click").after(touches));
        desk.run(&campaign(), &devices, &[])?.expect_code(1)?;
        assert_eq!(device.fired(Fault::Shade), 1);
        check_as_undisturbed(&desk.report()?)?;
    }
    Ok(())
}

#[test]
fn a_confirmed_finding_outlives_its_shard() -> Result<()> {
    let (desk, devices) = (Desk::new()?, Devices::with_tally(2)?);
    let endless = campaign().replace(&format!("events = {EVENTS}"), "events = 100000");
    let once = endless.replace("attempts = 30", "attempts = 1").replace("runs = 4", "runs = 1");
    let mut run = Process::spawn(&mut desk.command(&once, &devices.address())?)?;
    run.wait_for_log("found ")?;
    devices.all()[1].cause(Fault::Die);
    let ended = run.wait()?.expect_code(3)?;
    let id =
        ended.stderr.split_once("found ").and_then(|(_, rest)| rest.get(..12)).context("no id")?;
    assert!(confirmed_ids(&desk.report()?).contains(id), "{ended:?}");
    assert!(desk.read("out/junit.xml")?.contains(id) && desk.read("out/index.html")?.contains(id));
    desk.call(&Devices::with_tally(2)?, &format!("replay out {id}"), 1).map(drop)
}

#[test]
fn a_fix_that_trades_the_defect_for_another_does_not_pass_its_replay() -> Result<()> {
    let desk = Desk::new()?;
    desk.run(&small_campaign("display_immediate_1", 6), &pair_with(RECOUNT)?, &[])?
        .expect_code(1)?;
    let id = confirmed_ids(&desk.report()?).pop_first().context("no finding")?;
    let builds = [
        ("visits = 1", 0),
        ("visits = 1; if restored { throw('java.lang.Error', 'no') }", 1),
        ("finish()", 3),
    ];
    for (on_create, code) in builds {
        let devices = pair_with(&RECOUNT.replace("visits += 1", on_create))?;
        desk.call(&devices, &format!("replay out {id}"), code)?;
    }
    Ok(())
}

#[test]
fn a_test_that_cannot_start_or_whose_check_fails_is_no_pass() -> Result<()> {
    let tap = |text| format!(r#"{{"event_type": "gui", "action": ["click"], "text": "{text}"}}"#);
    let check = |text| {
        format!(
            r#"{{"event_type": "oracle", "action": ["wait_until_text_presence", 1, "text", "{text}"]}}"#
        )
    };
    let devices = Devices::changed(2, |it| it.fixed = true)?;
    for (label, shown, code) in
        [("Share", "First visit", 0), ("Send", "First visit", 3), ("Share", "Sent", 3)]
    {
        let desk = Desk::new()?;
        fs::write(desk.path("t.json"), format!("[{}, {}]", tap(label), check(shown)))?;
        let run =
            format!("run --package {TALLY} --test t.json --strategy time --runs 1 --events 12");
        assert!(!desk.call(&devices, &run, code)?.stdout.contains("login"));
    }
    Ok(())
}

#[test]
fn a_baseline_that_is_the_output_is_refused() -> Result<()> {
    let (desk, devices) = (Desk::new()?, Devices::with_tally(2)?);
    desk.run(&campaign(), &devices, &[])?.expect_code(1)?;
    for baseline in ["out", "./out/report.json"] {
        desk.run(&campaign(), &devices, &["--baseline", baseline])?.expect_code(2)?;
    }
    check_as_undisturbed(&desk.report()?)
}

#[test]
fn watch_list_and_the_dashboard_give_one_verdict() -> Result<()> {
    let (farm, devices) = (Farm::start(&[])?, Devices::with_tally(2)?);
    let _agent = Process::spawn(&mut farm.agent("a", &devices.address()))?;
    let of = |strategy, never_tap| {
        format!(
            "runs = 1\nevents = 6\nstrategies = ['{strategy}']\napp = {{ package = '{TALLY}', never_tap = [{never_tap}] }}"
        )
    };
    let cases = [
        (of("location_lazy_1", "'Share'"), 3, "incomplete", "Incomplete"),
        (of("time", ""), 1, "completed", "Completed: failed"),
        (of("time", "'Share'"), 0, "completed", "Completed: passed"),
    ];
    for (campaign, code, state, badge) in cases {
        let id = farm.submit(&campaign)?;
        farm.finish(&id, code)?;
        let listed = &farm.run(&["list", "--json"])?.json()?["campaigns"][0];
        assert_eq!((&listed["state"], &listed["exit_code"]), (&state.into(), &code.into()));
        assert!(http_get(farm.coordinators[0].port, &format!("/campaigns/{id}"))?.contains(badge));
    }
    Ok(())
}

#[test]
fn the_summary_names_the_strategies_that_the_devices_could_not_do() -> Result<()> {
    let devices = Devices::changed(2, |it| (it.api, it.rooted, it.fixed) = (26, false, true))?;
    let ended =
        Desk::new()?.call(&devices, &format!("run --package {TALLY} --runs 1 --events 6"), 0)?;
    assert!(ended.stdout.contains("dark_mode"), "{ended:?}");
    Ok(())
}

/// Plays a campaign on an app with one defect, and breaks it as `seed` says. Gives whether a fault struck.
fn check_broken_campaign(seed: u64) -> Result<bool> {
    use Fault::*;
    const FAULTS: [Fault; 12] = [
        Die,
        Offline,
        Hang,
        UiServerDisconnects,
        BlankWindows,
        BrokenScreenshots,
        LogOff,
        AppQuits,
        ForeignActivity,
        Shade,
        SystemAnr,
        Janky,
    ];
    let mut dice = StdRng::seed_from_u64(seed);
    let (app, strategy) = match seed % 3 {
        0 => (small_app(RECOUNT)?, "display_immediate_1"),
        1 => (small_app(BLACK_TEXT)?, "dark_mode"),
        _ => (tally()?.with_only("share_crash").context("no such defect")?, "time"),
    };
    let campaign = format!(
        "runs = 1\nevents = 12\nstrategies = ['{strategy}']\napp.package = '{}'\n\
         scheduling = {{ attempts = 2, device_wait = '2s' }}",
        app.package()
    );
    let devices =
        Devices::start(vec![DeviceConfig { apps: vec![app], ..DeviceConfig::new(34) }; 2])?;
    let mut plan = Vec::new();
    for _ in 0..dice.random_range(1..=3) {
        let fault = ScriptedFault::new(*FAULTS.choose(&mut dice).context("no fault")?);
        let fault = fault.matching("dumpWindowHierarchy").after(dice.random_range(0..8_u64).pow(2));
        let lasting =
            dice.random_bool(0.5).then(|| Duration::from_millis(dice.random_range(10..400)));
        let fault = lasting.map_or(fault.clone(), |time| fault.lasting(time));
        let struck = [0..1, 1..2, 0..2][dice.random_range(0..3)].clone();
        devices.all()[struck.clone()].iter().for_each(|device| device.script(fault.clone()));
        plan.push((struck, fault));
    }
    let desk = Desk::new()?;
    let ended = desk.run(&campaign, &devices, &["--call-timeout", "2s"])?;
    anyhow::ensure!(matches!(ended.code, Some(1..=3)), "seed {seed}, {plan:?}: {ended:?}");
    Ok(devices.all().iter().any(|device| FAULTS.iter().any(|fault| device.fired(*fault) > 0)))
}

/// `TANDEM_FAULT_SEEDS=N` tries more.
#[test]
fn however_a_campaign_is_broken_an_app_with_a_defect_never_passes() -> Result<()> {
    const AT_ONCE: u64 = 4;
    let seeds = std::env::var("TANDEM_FAULT_SEEDS").map_or(Ok(36), |seeds| seeds.parse())?;
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        let share = |first: u64| {
            (first..seeds).step_by(AT_ONCE as usize).map(check_broken_campaign).collect::<Vec<_>>()
        };
        let threads: Vec<_> = (0..AT_ONCE).map(|first| scope.spawn(move || share(first))).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    let passed: Vec<_> = outcomes.iter().filter_map(|it| it.as_ref().err()).collect();
    assert!(passed.is_empty(), "{passed:#?}");
    assert!(outcomes.iter().flatten().filter(|&&struck| struck).count() as u64 > seeds * 3 / 4);
    Ok(())
}
