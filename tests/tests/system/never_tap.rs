//! `never_tap` holds for what it was meant for, even if that is not quite what it says.

use std::fs;

use anyhow::Result;
use tandem_tests::Finished;

use crate::standard::{Desk, SMALL, check_says, pair_with, small_campaign};

/// Runs an app with these buttons and a harmless one, and fails if any of them is tapped.
fn check_spared(toolkit: &str, buttons: &[(&str, &str)], never_tap: &str) -> Result<Finished> {
    let button = |(label, id): &(&str, &str)| {
        format!(r#"{{ button = "'{label}'", id = "{id}", tap = "log('Tap', 'harm by {id}')" }},"#)
    };
    let buttons: String = buttons.iter().map(button).collect();
    let devices = pair_with(&format!(
        r#"toolkit = "{toolkit}"
        screens.main.views = [{buttons} {{ button = "'Play'", tap = "log('Tap', 'played')" }}]"#
    ))?;
    let campaign = small_campaign("time", 25) + "never_tap = " + never_tap;
    let finished = Desk::new()?.run(&campaign, &devices, &[])?.expect_code(0)?;
    let log = devices.shell("logcat -d -s Tap");
    anyhow::ensure!(log.contains("played") && !log.contains("harm"), "{log}");
    Ok(finished)
}

#[test]
fn labels_that_look_the_same_are_spared() -> Result<()> {
    let buttons =
        [("Don’t keep", "a"), ("Pay\u{a0}now", "b"), ("Delete account", "c"), ("Résilier", "d")];
    let entries = "[\"Don't keep\", 'Pay now', 'Delete\u{a0}account', 'Re\u{301}silier']";
    assert!(!check_spared("views", &buttons, entries)?.stdout.contains("never_tap"));
    Ok(())
}

#[test]
fn an_entry_that_matches_nothing_spares_what_is_close_and_is_named() -> Result<()> {
    for toolkit in ["views", "compose", "flutter"] {
        let buttons = [("Pay now", "b"), ("Log out", "log_out")];
        let finished = check_spared(toolkit, &buttons, "['Pay', 'id:logout', 'Unsubscribe']")?;
        check_says(
            &finished,
            &format!(
                "`Pay` matched nothing in {SMALL}, and blocked what is close to it: `Pay now`"
            ),
        )?;
        check_says(&finished, "`Unsubscribe` matched nothing")?;
    }
    Ok(())
}

#[test]
fn a_tests_step_that_is_blocked_says_so() -> Result<()> {
    let (desk, devices) =
        (Desk::new()?, pair_with(r#"screens.main.views = [{ button = "'Pay'" }]"#)?);
    fs::write(
        desk.path("pay.json"),
        r#"[{"event_type": "gui", "action": ["click"], "text": "Pay"}]"#,
    )?;
    let campaign = small_campaign("time", 4) + "never_tap = ['Pay']\ntests = ['pay.json']";
    check_says(&desk.run(&campaign, &devices, &[])?.expect_code(3)?, "is blocked by `never_tap`")
}

#[test]
fn a_tool_that_cannot_heed_it_is_refused() -> Result<()> {
    let desk = Desk::new()?;
    fs::write(desk.path("stack.txt"), "java.io.IOException\n\tat a.B.c(B.java:1)\n")?;
    let campaign = format!(
        "kind = 'benchmark'\nruns = 1\nbenchmark = {{ tools = ['monkey'], time_limit = '1s' }}\n\
         [app]\npackage = '{SMALL}'\nnever_tap = ['Pay']\nbug = {{ name = 'Small#1', stack = 'stack.txt' }}"
    );
    let refused = desk.run(&campaign, &pair_with("screens.main.views = []")?, &[])?;
    check_says(&refused.expect_code(2)?, "cannot hold for `monkey`")
}
