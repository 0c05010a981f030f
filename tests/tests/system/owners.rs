//! Two teams and an operator on one farm, from the command line.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};
use tandem_tests::{Devices, Farm, Finished, Process, TALLY, read_report, wait_until};
use tempfile::NamedTempFile;

use crate::standard::{MID_RUN, campaign, campaign_of, check_says};

const TOKENS: &str = "agent hosts hosts-token-0123456789\noperator kim kim-token-0123456789\n\
    submitter shop shop-token-0123456789\nsubmitter bank bank-token-0123456789\n";

struct Shared {
    farm: Farm,
    tokens: NamedTempFile,
}

impl Shared {
    fn start(more: &str) -> Result<Self> {
        let tokens = NamedTempFile::new()?;
        fs::write(&tokens, format!("{TOKENS}{more}"))?;
        let file = tokens.path().display().to_string();
        let args = ["--tokens-file", &file, "--log-format", "json", "--log", "error"];
        let token = ("TANDEM_TOKEN".into(), "kim-token-0123456789".into());
        Ok(Self { farm: Farm::of(1, &args, vec![token])?, tokens })
    }

    fn run(&self, name: &str, words: &str) -> Result<Finished> {
        let mut command = self.farm.command(&words.split(' ').collect::<Vec<_>>());
        Process::run(command.env("TANDEM_TOKEN", format!("{name}-token-0123456789")))
    }

    fn submit(&self, name: &str, campaign: &str) -> Result<Finished> {
        fs::write(self.farm.path("campaign.toml"), campaign)?;
        self.run(name, "submit campaign.toml")
    }

    fn agent(&self, devices: &Devices) -> Result<Process> {
        fs::write(self.farm.path("agent.token"), "hosts-token-0123456789\n")?;
        let mut command = self.farm.agent("a", &devices.address());
        command.env_remove("TANDEM_TOKEN").env("TANDEM_SECRET_PIN", "471108");
        Process::spawn(command.args(["--token-file=agent.token", "--call-timeout=5m"]))
    }

    /// Who did what, by the audit lines.
    fn audit(&self) -> Vec<String> {
        let log = self.farm.coordinators[0].process.stderr();
        let lines = log.lines().flat_map(serde_json::from_str::<Value>);
        let text = |line: &Value, key| line[key].as_str().unwrap_or("-").to_owned();
        (lines.filter(|line| line["target"] == "tandem_audit"))
            .map(|line| ["by", "action", "subject"].map(|key| text(&line, key)).join(" "))
            .collect()
    }
}

fn id(submitted: Finished) -> Result<String> {
    Ok(submitted.expect_code(0)?.stdout.trim().to_owned())
}

#[test]
fn device_time_goes_to_the_owner_and_outlives_the_campaign_and_each_change_is_audited() -> Result<()>
{
    let (mut shared, devices) = (Shared::start("")?, Devices::with_tally(2)?);
    let _agent = shared.agent(&devices)?;
    let id = id(shared.submit("shop", &campaign())?)?;
    shared.farm.finish(&id, 1)?;
    let listed = &shared.farm.json(&["list"])?["campaigns"][0];
    let (report, seconds) = (read_report(&shared.farm.path(&id))?, &listed["device_seconds"]);
    assert!(listed["owner"] == "shop" && seconds.as_u64() > Some(0), "{listed}");
    assert!(
        report["campaign"]["owner"] == "shop" && report["campaign"]["device_seconds"] == *seconds
    );

    check_says(&shared.run("bank", &format!("delete {id}"))?.expect_code(2)?, "shop")?;
    check_says(&shared.run("shop", "drain a")?.expect_code(2)?, "needs the operator role")?;
    shared.run("shop", &format!("delete {id}"))?.expect_code(0)?;
    for _ in 0..2 {
        shared.run("kim", "drain a")?.expect_code(0)?;
    }
    let changes = [format!("shop submit {id}"), format!("shop delete {id}"), "kim drain a".into()];
    assert_eq!(shared.audit(), changes);

    shared.farm.coordinators[0].restart()?;
    let usage =
        json!([{ "owner": "shop", "device_seconds": seconds, "devices": 0, "quota": null }]);
    assert_eq!(shared.farm.json(&["list", "--usage"])?["usage"], usage);
    let url = format!("http://127.0.0.1:{}/metrics", shared.farm.coordinators[0].port);
    let mut curl = std::process::Command::new("curl");
    let metrics = Process::run(curl.env_clear().args(["-su", ":kim-token-0123456789", &url]))?;
    check_says(&metrics, &format!(r#"tandem_device_seconds_total{{owner="shop"}} {seconds} "#))
}

#[test]
fn a_secret_is_typed_only_for_the_names_that_it_is_granted_to() -> Result<()> {
    let shared = Shared::start("secret shop SHOP_*")?;
    let with = |line: &str| campaign_of(&format!("package = '{TALLY}'\n{line}"));
    let typed = with(
        "setup.until = 'Done'\nsetup.steps = [{ type_secret = { into = 'id:a', name = 'shop_pin' } }]",
    );
    for campaign in [typed, with("secrets = ['SHOP_PIN']")] {
        shared.submit("shop", &campaign)?.expect_code(0)?;
        for name in ["bank", "kim"] {
            let refused = shared.submit(name, &campaign)?.expect_code(2)?;
            check_says(&refused, &format!("add `secret {name} SHOP_PIN`"))?;
        }
    }
    Ok(())
}

#[test]
fn a_campaign_stops_when_its_secret_is_no_longer_granted() -> Result<()> {
    let shared = Shared::start("secret shop PIN")?;
    let typed =
        id(shared
            .submit("shop", &campaign_of(&format!("package = '{TALLY}'\nsecrets = ['PIN']")))?)?;
    let plain = id(shared.submit("shop", &campaign())?)?;
    fs::write(&shared.tokens, format!("{TOKENS}secret bank PIN"))?;
    let ended = shared.run("shop", &format!("watch {typed}"))?.expect_code(3)?;
    check_says(&ended, "shop is no longer granted the secret PIN")?;
    let devices = Devices::with_tally(2)?;
    let _agent = shared.agent(&devices)?;
    shared.farm.finish(&plain, 1).map(drop)
}

#[test]
fn a_login_that_is_kept_on_a_device_is_not_lent_to_another_name() -> Result<()> {
    let (shared, devices) = (Shared::start("secret shop PIN")?, Devices::with_tally(1)?);
    let _agent = shared.agent(&devices)?;
    let play = |name: &str, more: &str| {
        let campaign = format!(
            "kind = 'explore'\nseed = 1\nruns = 1\nevents = 1\n[app]\npackage = '{TALLY}'\n{more}"
        );
        shared.run(name, &format!("watch {}", id(shared.submit(name, &campaign)?)?))
    };
    play("shop", "keep_data = true\nsecrets = ['PIN']")?.expect_code(0)?;
    check_says(&play("bank", "keep_data = true")?.expect_code(2)?, "holds a login of shop's")?;
    for (name, more) in [("shop", "keep_data = true"), ("bank", ""), ("bank", "keep_data = true")] {
        play(name, more)?.expect_code(0)?;
    }
    Ok(())
}

#[test]
fn a_watch_goes_on_with_the_token_that_its_file_has_now() -> Result<()> {
    let (mut shared, devices) = (Shared::start("")?, Devices::with_tally(2)?);
    let id = id(shared.submit("shop", &campaign())?)?;
    fs::write(shared.farm.path("my.token"), "bank-token-0123456789")?;
    let mut watch = shared.farm.command(&["watch", &id, "--token-file=my.token"]);
    let mut watch = Process::spawn(watch.env_remove("TANDEM_TOKEN"))?;
    watch.wait_for_log("queued")?;
    fs::write(shared.farm.path("my.token"), "mint-token-0123456789")?;
    fs::write(&shared.tokens, TOKENS.replace("bank-", "mint-"))?;
    shared.farm.coordinators[0].process.wait_for_log("reload")?;
    let _agent = shared.agent(&devices)?;
    watch.wait()?.expect_code(1).map(drop)
}

#[test]
fn a_quota_holds_a_name_to_its_devices_until_it_is_raised() -> Result<()> {
    let (shared, devices) = (Shared::start("quota shop 2\nquota bank 1")?, Devices::with_tally(4)?);
    check_says(&shared.submit("bank", &campaign())?.expect_code(2)?, "the quota of bank is 1")?;
    devices.relay.hold_after(MID_RUN);
    let _agent = shared.agent(&devices)?;
    shared.farm.wait_for_idle(4)?;
    for _ in 0..2 {
        shared.submit("shop", &campaign())?.expect_code(0)?;
    }
    devices.relay.wait_until_holding()?;
    shared.farm.wait_for_idle(2)?;
    check_says(&shared.run("shop", "list")?, "shop may hold no more than 2 devices")?;
    fs::write(&shared.tokens, format!("{TOKENS}quota shop 4"))?;
    shared.farm.wait_for_idle(0)
}

#[test]
fn tokens_change_with_no_restart_and_a_wrong_file_changes_nothing() -> Result<()> {
    let (mut shared, devices) = (Shared::start("")?, Devices::with_tally(2)?);
    devices.relay.hold_after(MID_RUN);
    let _agent = shared.agent(&devices)?;
    let id = id(shared.submit("shop", &campaign())?)?;
    devices.relay.wait_until_holding()?;
    let mut watch = shared.farm.command(&["watch", &id]);
    let mut watch = Process::spawn(watch.env("TANDEM_TOKEN", "bank-token-0123456789"))?;
    watch.wait_for_log("running")?;

    fs::write(&shared.tokens, "submitter new short")?;
    shared.farm.coordinators[0].process.wait_for_log("the earlier tokens stay in use")?;
    shared.run("bank", "list")?.expect_code(0)?;

    fs::write(shared.farm.path("agent.token"), "racks-token-0123456789")?;
    fs::write(&shared.tokens, TOKENS.replace("bank", "mint").replace("hosts-", "racks-"))?;
    check_says(&watch.wait()?.expect_code(2)?, "does not know that token")?;
    wait_until("the new token", || Ok(shared.run("mint", "list")?.code == Some(0)))?;
    assert!(shared.audit().contains(&"- reload tokens".to_owned()));
    devices.relay.open();
    let shards = shared.farm.finish(&id, 1)?["shards"].take();
    assert_eq!(shards[0]["attempts"], 1, "{shards:#}");
    Ok(())
}
