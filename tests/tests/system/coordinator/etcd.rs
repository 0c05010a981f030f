//! The coordinator against etcd's rights, growth and quota.

use std::{fs, process::Command};

use anyhow::{Context, Result};
use tandem_proto::v1;
use tandem_tests::{EtcdMember, Farm, Process, tandem, wait_for};
use tempfile::TempDir;

use super::{
    Api,
    pki::Pki,
    scripted::{LONG_LEASE, Scripted, hello},
};
use crate::standard::check_says;

/// What `etcdctl` is told, to make a user who may only read and write the farm's keys.
const LIMITED_USER: [&str; 7] = [
    "user add root:root-password",
    "user grant-role root root",
    "user add farm:right-password",
    "role add farm",
    "role grant-permission farm readwrite /tandem/ --prefix",
    "user grant-role farm farm",
    "auth enable",
];

fn farm_on(etcd: &EtcdMember, artifacts: &TempDir, args: &[&str]) -> Result<Farm> {
    let artifacts = format!("--artifacts=file://{}", artifacts.path().display());
    Farm::start(&[&["--etcd", &etcd.url, &artifacts], args].concat())
}

#[tokio::test]
async fn a_shard_of_a_campaign_of_a_thousand_cells_takes_under_two_kilobytes() -> Result<()> {
    const SHARDS: u32 = 1200;
    let (etcd, artifacts) = (EtcdMember::start(&[])?, tempfile::tempdir()?);
    let farm = farm_on(&etcd, &artifacts, &[&LONG_LEASE[..], &["--etcd-no-compaction"]].concat())?;
    let api = Api::at(&farm, 0).await?;
    let apps: String =
        (0..1000).map(|app| format!("[[apps]]\npackage = 'org.example.a{app}'\n")).collect();
    api.try_submit(&format!("runs = 100\nscheduling.runs_per_shard = 1\n{apps}"), "").await?;
    // With one pair, no two shards share a batch of writes.
    let (before, mut agent) = (etcd.bytes_in_use()?, Scripted::join(&api, hello("a", 2)).await?);
    for _ in 0..SHARDS {
        let job = agent.assignment().await?;
        assert!(agent.finish(&job, v1::AttemptResult::default()).await?);
    }
    let each = (etcd.bytes_in_use()? - before) / f64::from(SHARDS);
    println!("{each:.0} bytes a shard, with its history");
    assert!((100.0..=2000.0).contains(&each));
    Ok(())
}

#[test]
fn on_a_current_etcd_a_user_who_may_not_compact_is_told_both_cures_and_each_works() -> Result<()> {
    let (etcd, artifacts) =
        (EtcdMember::start_current(&["--bcrypt-cost=4"])?, tempfile::tempdir()?);
    LIMITED_USER.iter().try_for_each(|words| etcd.ctl(words).map(drop))?;
    let login = ["--etcd-user=farm", "--etcd-password=right-password"];
    let said = format!("{:#}", farm_on(&etcd, &artifacts, &login).err().context("it started")?);
    assert!(said.contains("the `root` role") && said.contains("--etcd-no-compaction"), "{said}");

    let works = |more: &[&str]| {
        let farm = farm_on(&etcd, &artifacts, &[&login[..], more].concat())?;
        farm.submit("app.package = 'org.example'").map(drop)
    };
    works(&["--etcd-no-compaction"])?;
    etcd.ctl("--user=root:root-password user grant-role farm root")?;
    works(&[])
}

#[test]
fn a_full_etcd_is_named_and_the_documented_way_out_loses_nothing() -> Result<()> {
    let (small, larger) = (["--quota-backend-bytes=2000000"], ["--quota-backend-bytes=20000000"]);
    let (mut etcd, artifacts) = (EtcdMember::start(&small)?, tempfile::tempdir()?);
    let farm = farm_on(&etcd, &artifacts, &[])?;
    let links: String = (0..50).map(|it| format!("'app://{it}/{}',", "x".repeat(1900))).collect();
    fs::write(
        farm.path("large.toml"),
        format!("app.package = 'org.example'\napp.links = [{links}]"),
    )?;
    let mut ids = Vec::new();
    let refused = wait_for("a full etcd", || {
        let submitted = farm.run(&["submit", "large.toml", "--retry-for=10s"])?;
        ids.extend((submitted.code == Some(0)).then(|| submitted.stdout.trim().to_owned()));
        Ok(Some(submitted).filter(|it| it.code != Some(0)))
    })?;
    check_says(&refused, "etcd is full")?;

    etcd.restart(&larger)?;
    etcd.ctl("alarm disarm")?;
    let kept = ids.pop().context("no campaign fitted")?;
    for id in &ids {
        farm.run(&["cancel", id])?.expect_code(0)?;
        farm.run(&["delete", id])?.expect_code(0)?;
    }
    let status: serde_json::Value = serde_json::from_str(&etcd.ctl("endpoint status -w json")?)?;
    etcd.ctl(&format!("compact {} --physical", status[0]["Status"]["header"]["revision"]))?;
    etcd.ctl("defrag")?;

    etcd.restart(&small)?;
    farm.run(&["submit", "large.toml"])?.expect_code(0)?;
    check_says(&farm.run(&["list"])?, &kept)
}

fn etcd_coordinator(pki: &Pki, etcd: &EtcdMember, certificate: &str, password: &str) -> Command {
    let mut command = tandem();
    command.current_dir(&pki.0).env("TANDEM_ETCD_PASSWORD", password);
    command.args([
        "coordinator",
        "--listen",
        "127.0.0.1:0",
        "--data-dir",
        "data",
        "--etcd",
        &etcd.url,
    ]);
    command.arg(format!("--artifacts=file://{}", pki.path("artifacts")));
    command.args(["--etcd-user", "farm", "--etcd-ca", "ours-ca.pem"]);
    command
        .args([format!("--etcd-cert={certificate}.pem"), format!("--etcd-key={certificate}.key")]);
    command
}

#[test]
fn etcd_is_reached_with_mutual_tls_and_a_password_and_wrong_ones_are_named() -> Result<()> {
    let pki = Pki::make()?;
    let [cert, key, ca] = ["ours.pem", "ours.key", "ours-ca.pem"].map(|name| pki.path(name));
    let tls = ["--cert-file", &cert, "--key-file", &key, "--trusted-ca-file", &ca];
    let etcd =
        EtcdMember::start(&[&tls[..], &["--client-cert-auth", "--bcrypt-cost", "4"]].concat())?;
    for args in LIMITED_USER {
        etcd.ctl(&format!("--cacert={ca} --cert={cert} --key={key} {args}"))?;
    }

    let refused = Process::run(&mut etcd_coordinator(&pki, &etcd, "ours", "wrong-password"))?;
    let said = refused.expect_code(2)?.stderr;
    assert!(said.contains("authentication failed") && !said.contains("wrong-password"), "{said}");
    let mut stranger =
        Process::spawn(&mut etcd_coordinator(&pki, &etcd, "theirs", "right-password"))?;
    stranger.wait_for_log("no leader is known")?;

    let mut coordinator =
        Process::spawn(&mut etcd_coordinator(&pki, &etcd, "ours", "right-password"))?;
    let ready: serde_json::Value = serde_json::from_str(&coordinator.first_line()?)?;
    coordinator.wait_for_log("leading")?;
    fs::write(pki.path("campaign.toml"), "app.package = 'org.example'")?;
    let mut submit = tandem();
    submit.args(["submit", &pki.path("campaign.toml"), "--coordinator"]);
    Process::run(submit.arg(ready["url"].as_str().context("no URL")?))?.expect_code(0)?;
    assert!(!stranger.stderr().contains("following"));
    Ok(())
}
