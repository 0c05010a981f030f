//! Certificates as names, and renewing them.

use std::fs;

use anyhow::Result;
use tandem_tests::{EtcdMember, Farm, Finished, Process, tandem, wait_until};

use super::pki::Pki;
use crate::standard::check_says;

/// Runs `tandem WORDS` with the certificate of `name`, trusting `authority`.
fn run(pki: &Pki, port: u16, (name, authority): (&str, &str), words: &str) -> Result<Finished> {
    let tls = format!(
        "--coordinator=https://127.0.0.1:{port} --tls-ca={authority}-ca.pem --tls-cert={name}.pem --tls-key={name}.key"
    );
    Process::run(tandem().current_dir(&pki.0).args(words.split(' ').chain(tls.split(' '))))
}

#[test]
fn a_certificate_is_a_name_on_leader_and_follower_and_is_renewed_with_no_restart() -> Result<()> {
    let (pki, etcd) = (Pki::make()?, EtcdMember::start(&[])?);
    ["Shop", "bank"].into_iter().try_for_each(|name| pki.issue(name, "ours"))?;
    fs::write(pki.path("tokens"), "submitter shop certificate\nsubmitter bank certificate")?;
    let farm = Farm::of(2, &[], pki.environment(&etcd.url))?;
    let ports = || farm.coordinators.iter().map(|coordinator| coordinator.port);
    for port in ports() {
        let run = |name, words: &str| run(&pki, port, (name, "ours"), words);
        let id = run("Shop", "submit --package org.example")?.expect_code(0)?.stdout;
        assert_eq!(run("bank", "list --json")?.json()?["campaigns"][0]["owner"], "shop");
        let cancel = format!("cancel {}", id.trim());
        check_says(&run("bank", &cancel)?.expect_code(2)?, "shop")?;
        run("ours", &cancel)?.expect_code(2)?;
        run("Shop", &cancel)?.expect_code(0)?;
    }

    pki.issue("shop", "theirs")?;
    for ending in ["-ca.pem", ".key", ".pem"] {
        fs::copy(pki.path(&format!("theirs{ending}")), pki.path(&format!("ours{ending}")))?;
    }
    for port in ports() {
        let list = |name| run(&pki, port, (name, "theirs"), "list");
        wait_until("the new certificates", || Ok(list("shop")?.code == Some(0)))?;
        assert_ne!(list("bank")?.code, Some(0));
    }
    Ok(())
}

#[test]
fn a_caller_without_tls_is_told_to_use_it() -> Result<()> {
    let pki = Pki::make()?;
    let farm =
        Farm::start(&["--tls-cert", &pki.path("ours.pem"), "--tls-key", &pki.path("ours.key")])?;
    check_says(&farm.run(&["list"])?.expect_code(2)?, "this farm uses TLS; use https://")
}
