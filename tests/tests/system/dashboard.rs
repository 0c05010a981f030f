//! What the dashboard's pages say. `browser.rs` has what they do.

use std::fs;

use anyhow::{Context, Result};
use rustix::process::Signal;
use tandem_tests::{
    Devices, Farm, Process, TALLY, confirmed_ids, http_get, read_report, wait_for, wait_until,
};

use crate::standard::{MID_RUN, campaign};

fn page(farm: &Farm, path: &str) -> Result<String> {
    http_get(farm.coordinators[0].port, path)
}

fn check_shows(farm: &Farm, path: &str, parts: &[&str]) -> Result<()> {
    let page = page(farm, path)?;
    parts.iter().for_each(|part| assert!(page.contains(part), "no `{part}` in {page}"));
    Ok(())
}

/// The markup of each step of a finding's card.
fn steps<'a>(page: &'a str, id: &str) -> Vec<&'a str> {
    let card = page.split_once(&format!(r#"id="finding-{id}""#)).unwrap_or_default().1;
    let steps = card.split("</article>").next().unwrap_or_default().split(r#"class="words""#);
    steps.skip(1).filter_map(|step| step.split("</span>").next()).collect()
}

#[test]
fn a_finding_opens_and_replays_while_its_run_goes_on_and_after_a_retry() -> Result<()> {
    let (farm, devices, spare) =
        (Farm::start(&[])?, Devices::with_tally(2)?, Devices::with_tally(2)?);
    let mut agent = Process::spawn(&mut farm.agent("a", &devices.address()))?;
    let id = farm.submit(&format!(
        "runs = 1\nevents = 10000\nstrategies = ['rotate']\napp.package = '{TALLY}'"
    ))?;
    wait_until("a listed finding", || Ok(farm.json(&["list"])?["campaigns"][0]["findings"] != 0))?;
    let findings = || page(&farm, &format!("/campaigns/{id}/findings"));
    let first = findings()?;
    assert!(!first.contains("not in the artifact store"), "{first}");
    assert!(first.contains(&format!("tandem report {id} --out {id} --coordinator")), "{first}");
    let replay =
        first.split("</span>\ntandem replay ").nth(1).and_then(|rest| rest.split('<').next());
    let (folder, finding) = replay.and_then(|words| words.split_once(' ')).context("no command")?;
    farm.run(&["report", &id, "--out", folder])?;
    let mut replay = farm.command(&["replay", folder, finding, "--adb-server", &spare.address()]);
    Process::run(replay.args(["--data-dir=spare", "--lock-dir=."]))?.expect_code(1)?;

    agent.signal(Signal::TERM)?;
    agent.wait()?.expect_code(0)?;
    devices.relay.hold_after(0);
    let _successor = Process::spawn(&mut farm.agent("b", &devices.address()))?;
    wait_until("the retry", || Ok(farm.shards(&id)?[0].attempts.len() == 2))?;
    assert!(!steps(&findings()?, finding).is_empty());
    farm.run(&["cancel", &id])?.expect_code(0)?;
    devices.relay.open();
    farm.run(&["watch", &id])?;
    farm.run(&["report", &id, "--out", "last"])?;
    assert!(confirmed_ids(&read_report(&farm.path("last"))?).contains(finding));
    let report = fs::read_to_string(farm.path("last/index.html"))?;
    assert_eq!(steps(&findings()?, finding), steps(&report, finding));
    Ok(())
}

#[test]
fn a_waiting_campaign_says_what_it_is_all_that_it_lacks_and_when_it_gives_up() -> Result<()> {
    let farm = Farm::start(&[])?;
    check_shows(&farm, "/", &["No host is connected"])?;
    let id = farm.submit(&format!("devices = [{{ api = 29 }}, {{ api = 30 }}]\n{}", campaign()))?;
    let path = format!("/campaigns/{id}");
    check_shows(
        &farm,
        &path,
        &["<dd>settings", TALLY, "<dd>rotate", &format!("tandem report {id}")],
    )?;
    let page = page(&farm, &path)?;
    let waiting = page.split("Waiting: ").nth(1).and_then(|rest| rest.split("</p>").next());
    let says = |part| waiting.is_some_and(|text| text.contains(part));
    assert!(["API 29", "API 30", "It gives up in"].into_iter().all(says), "{waiting:?}");
    Ok(())
}

#[test]
fn runs_count_as_they_finish_and_not_when_they_are_cut_short() -> Result<()> {
    let (farm, devices) = (Farm::start(&[])?, Devices::changed(2, |device| device.fixed = true)?);
    let _agent = Process::spawn(farm.agent("a", &devices.address()).arg("--call-timeout=5m"))?;
    let one_shard = campaign().replace("runs_per_shard = 1", "runs_per_shard = 4");
    farm.finish(&farm.submit(&one_shard)?, 0)?;
    check_shows(&farm, "/", &["Completed: passed", "4 of 4"])?;
    check_shows(&farm, "/devices", &["Screen from a test"])?;

    // The app is reset once for each run.
    let resets =
        || devices.all()[0].calls().iter().filter(|call| call.contains("pm clear")).count();
    let second_run = resets() + 2;
    devices.relay.hold_after(0);
    let id = farm.submit(&one_shard)?;
    while resets() < second_run {
        devices.relay.hold_after(MID_RUN / 2);
        devices.relay.wait_until_holding()?;
    }
    let path = format!("/campaigns/{id}");
    wait_for("one run", || Ok(page(&farm, &path)?.find("1 of 4")))?;
    farm.run(&["cancel", &id])?.expect_code(0)?;
    farm.run(&["watch", &id])?.expect_code(3)?;
    check_shows(&farm, &path, &["Cancelled", "1 of 4", r#"class="axis""#])
}

#[test]
fn a_campaign_that_tested_nothing_is_not_green() -> Result<()> {
    let (farm, devices) = (Farm::start(&[])?, Devices::with_tally(2)?);
    let _agent = Process::spawn(&mut farm.agent("a", &devices.address()))?;
    farm.finish(&farm.submit(&campaign().replace("display_immediate_1", "location_lazy_1"))?, 3)?;
    check_shows(&farm, "/", &[r#"class="badge warn">Incomplete"#])
}
