//! What belongs to a phone's owner is never lost.

use std::fs;

use anyhow::Result;
use tandem_sim::DeviceConfig;
use tandem_tests::{Devices, Farm, Process, TALLY, tally};

use crate::standard::{Desk, check_says, was_sent};

/// A phone with the repaired app, and the start of a short `run` on it.
fn phone(change: impl FnOnce(&mut DeviceConfig)) -> Result<(Devices, String)> {
    let devices = Devices::changed(1, |it| {
        (it.physical, it.fixed) = (true, true);
        change(it);
    })?;
    let run = format!("run --runs 1 --events 4 --device {}", devices.all()[0].serial());
    Ok((devices, run))
}

#[test]
fn the_owners_app_is_cleared_only_when_that_is_allowed() -> Result<()> {
    let (desk, (devices, run)) = (Desk::new()?, phone(|_| {})?);
    let run = format!("{run} --package {TALLY} --strategy time");
    check_says(&desk.call(&devices, &run, 2)?, "--keep-data")?;
    desk.call(&devices, &format!("{run} --keep-data"), 0)?;
    assert!(!was_sent(&devices, "pm clear"));
    desk.call(&devices, &format!("{run} --clear-data"), 0)?;
    assert!(was_sent(&devices, "pm clear"));
    Ok(())
}

#[test]
fn the_owners_app_is_not_replaced() -> Result<()> {
    let (desk, (devices, run)) = (Desk::new()?, phone(|_| {})?);
    tally()?.build_apk(&desk.path("app.apk"))?;
    fs::write(desk.path("c.toml"), "app = { apk = 'app.apk', keep_data = true }")?;
    check_says(&desk.call(&devices, &format!("{run} c.toml --strategy time"), 2)?, "replace it")?;
    desk.call(
        &devices,
        &format!("doctor --apk app.apk --device {}", devices.all()[0].serial()),
        3,
    )?;
    assert!(!was_sent(&devices, "install"));
    Ok(())
}

#[test]
fn an_app_is_tandems_from_its_installing_until_the_owner_installs_it() -> Result<()> {
    let (desk, (devices, run)) = (Desk::new()?, phone(|it| it.preinstalled = false)?);
    tally()?.build_apk(&desk.path("app.apk"))?;
    fs::write(
        desk.path("c.toml"),
        "[app]\napk = 'app.apk'\npush = [{ file = 'app.apk', to = '/sdcard/a.apk' }]",
    )?;
    desk.call(&devices, &format!("{run} c.toml --strategy time"), 0)?;
    let again = format!("{run} --package {TALLY} --strategy time");
    Desk::new()?.call(&devices, &again, 0)?;

    let answer = devices
        .shell("cp /sdcard/a.apk /data/local/tmp/a.apk; pm install -r /data/local/tmp/a.apk");
    assert!(answer.contains("Success"), "{answer}");
    desk.call(&devices, &again, 2).map(drop)
}

#[test]
fn the_owners_file_is_not_pushed_over() -> Result<()> {
    let (desk, (devices, run)) = (Desk::new()?, phone(|_| {})?);
    devices.shell("echo mine > /sdcard/notes.txt");
    let push = "push = [{ file = 'c.toml', to = '/sdcard/notes.txt' }]";
    fs::write(
        desk.path("c.toml"),
        format!("[app]\npackage = '{TALLY}'\nkeep_data = true\n{push}"),
    )?;
    desk.call(&devices, &format!("{run} c.toml --strategy time"), 2)?;
    assert_eq!(devices.shell("cat /sdcard/notes.txt"), "mine\n");
    Ok(())
}

#[test]
fn on_a_farm_only_the_agents_operator_can_allow_it() -> Result<()> {
    let campaign = format!(
        "runs = 1\nevents = 4\nsingle_device = true\nstrategies = ['time']\napp.package = '{TALLY}'"
    );
    for (flags, code) in [(&[][..], 2), (&["--clear-data"], 0)] {
        let (farm, (devices, _)) = (Farm::start(&[])?, phone(|_| {})?);
        let mut agent = farm.agent("a", &devices.address());
        let _agent =
            Process::spawn(agent.args(["--device", devices.all()[0].serial()]).args(flags))?;
        farm.finish(&farm.submit(&campaign)?, code)?;
        assert_eq!(was_sent(&devices, "pm clear"), code == 0);
    }
    Ok(())
}

#[test]
fn with_another_user_in_front_nothing_is_touched() -> Result<()> {
    let (desk, (devices, run)) = (Desk::new()?, phone(|_| {})?);
    devices.shell("am switch-user 10");
    let refused = desk.call(&devices, &format!("{run} --package {TALLY} --strategy time"), 2)?;
    check_says(&refused, "user 10 is in front")?;
    assert!(!was_sent(&devices, "pm clear"));
    devices.check_restored()
}

#[test]
fn a_setting_that_could_not_be_put_back_whole_is_left_alone() -> Result<()> {
    let owners = [
        ("sound_lazy_1", "cmd notification set_dnd priority", "set_dnd 'off'"),
        ("language", "settings put system system_locales en-US,de-DE", "LocaleSettingReceiver"),
    ];
    for (strategy, choice, change) in owners {
        let (desk, (devices, run)) = (Desk::new()?, phone(|it| it.api = 30)?);
        devices.shell(choice);
        fs::write(
            desk.path("c.toml"),
            format!("app = {{ package = '{TALLY}', keep_data = true }}"),
        )?;
        check_says(
            &desk.call(&devices, &format!("{run} c.toml --strategy {strategy}"), 3)?,
            "never injected",
        )?;
        assert!(!was_sent(&devices, change));
    }
    Ok(())
}

#[test]
fn no_port_is_opened_on_a_phone_unless_that_is_allowed() -> Result<()> {
    let (desk, (devices, run)) = (Desk::new()?, phone(|_| {})?);
    fs::write(desk.path("c.toml"), format!("app = {{ package = '{TALLY}', keep_data = true }}"))?;
    let run = format!("{run} c.toml --strategy time");
    let plain = desk.call(&devices, &run, 0)?;
    assert!(!was_sent(&devices, "app_process"));
    check_says(&plain, "--expose-ui-server")?;
    desk.call(&devices, &format!("{run} --expose-ui-server"), 0)?;
    assert!(was_sent(&devices, "app_process"));
    Ok(())
}
