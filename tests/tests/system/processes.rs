//! A coordinator, agents and clients as separate processes.

use std::{fs, process::Command};

use anyhow::Result;
use serde_json::Value;
use tandem_tests::{
    AdbServer, Devices, Farm, Process, Sim, free_port, http_get, repository, tally, tools,
    wait_until,
};

use crate::standard::{Desk, MID_RUN, RUNS, campaign, campaign_of, check_as_undisturbed};

fn attached(devices: usize, args: &[&str]) -> Result<(Sim, AdbServer)> {
    let (sim, adb) = (Sim::start_adbd(devices, args)?, AdbServer::start()?);
    sim.serials.iter().try_for_each(|serial| adb.connect(serial))?;
    Ok((sim, adb))
}

#[test]
fn two_agents_share_a_campaign_through_the_real_adb_server() -> Result<()> {
    let app = repository().join("tests/apps/tally.toml").display().to_string();
    let (sim, adb) = attached(4, &["--app", &app, "--helpers", "--no-install"])?;
    let farm = Farm::start(&[])?;
    let store = format!("file://{}", farm.path("coordinator-0/artifacts").display());
    let (ours, theirs) = (sim.serials[..2].join(","), sim.serials[2..].join(","));
    let _agents = [
        Process::spawn(farm.agent("direct", &adb.address).args([
            "--device",
            &ours,
            "--artifacts",
            &store,
        ]))?,
        Process::spawn(farm.agent("relayed", &adb.address).args(["--connect", &theirs]))?,
    ];
    farm.wait_for_idle(4)?;
    tally()?.build_apk(&farm.path("tally.apk"))?;
    let id = farm.submit(&campaign_of("apk = 'tally.apk'"))?;
    check_as_undisturbed(&farm.finish(&id, 1)?)?;
    let shards = farm.check_accepted_once(&id, RUNS)?;
    for agent in ["direct", "relayed"] {
        assert!(shards.iter().any(|shard| shard.attempts[0].agent == agent), "{agent} stood idle");
    }

    farm.run(&["report", &id, "--out", "full", "--traces"])?.expect_code(1)?;
    let fetched = farm.files_in("full/artifacts")?;
    let under =
        |folder| fetched.iter().filter(|path| path.parent().unwrap().ends_with(folder)).count();
    assert_eq!((under("files"), under("runs")), (1, RUNS as usize));

    let listed = farm.run(&["list", "--json"])?.json()?;
    assert_eq!(
        (&listed["campaigns"][0]["id"], &listed["campaigns"][0]["findings"]),
        (&id.as_str().into(), &2.into())
    );
    farm.run(&["delete", &id])?.expect_code(0)?;
    assert!(!farm.run(&["list"])?.stdout.contains(&id));
    Ok(())
}

#[test]
fn a_real_apk_is_installed_through_the_real_adb_server() -> Result<()> {
    const PACKAGE: &str = "io.appium.android.apis";
    let ((sim, adb), desk) = (attached(2, &[])?, Desk::new()?);
    let mut run = desk.bare_command(&adb.address);
    run.arg("--apk").arg(tools().join("apks/ApiDemos-debug.apk"));
    run.args(["--strategy", "permission_lazy_1", "--runs", "1", "--events", "6"]);
    crate::standard::check_says(&Process::run(&mut run)?.expect_code(3)?, "was never tested")?;
    for serial in &sim.serials {
        assert!(
            adb.adb(&["-s", serial, "shell", "pm", "path", PACKAGE])?.stdout.contains("base.apk")
        );
    }
    Ok(())
}

#[test]
fn a_drained_agent_gets_no_work_and_a_campaign_can_be_cancelled() -> Result<()> {
    let (farm, devices) = (Farm::start(&[])?, Devices::with_tally(2)?);
    let _agent = Process::spawn(farm.agent("a", &devices.address()).args(["--label", "rack=7"]))?;
    farm.wait_for_idle(2)?;
    assert_eq!(farm.run(&["drain", "a", "--json"])?.json()?["draining"], true);
    let id = farm.submit(&format!("devices = [{{ labels.rack = '7' }}]\n{}", campaign()))?;
    let mut watch = Process::spawn(&mut farm.command(&["watch", &id]))?;
    watch.wait_for_log("waiting for 2 like devices")?;
    assert_eq!(farm.shards(&id)?, []);

    devices.relay.hold_after(MID_RUN);
    farm.run(&["drain", "a", "--resume"])?.expect_code(0)?;
    devices.relay.wait_until_holding()?;
    farm.run(&["cancel", &id])?.expect_code(0)?;
    assert!(watch.wait()?.expect_code(3)?.stdout.contains("cancelled"));
    devices.check_restored()
}

#[test]
fn a_repeated_submission_adds_nothing() -> Result<()> {
    let farm = Farm::start(&[])?;
    let submit =
        || farm.run(&["submit", "--package", "org.example.app", "--request-key", "build-7"]);
    assert_eq!(submit()?.expect_code(0)?.stdout, submit()?.expect_code(0)?.stdout);
    assert_eq!(farm.run(&["list", "--json"])?.json()?["campaigns"].as_array().unwrap().len(), 1);
    Ok(())
}

/// Writes `NAME.pem` and `NAME.key`, a certificate for loopback that is its own authority.
fn certificate(dir: &std::path::Path, name: &str) -> Result<[String; 2]> {
    let [pem, key] =
        ["pem", "key"].map(|end| dir.join(name).with_extension(end).display().to_string());
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
                   -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    let mut openssl = Command::new("openssl");
    openssl.args(request.split(' ')).args([
        "-subj",
        &format!("/CN={name}"),
        "-out",
        &pem,
        "-keyout",
        &key,
    ]);
    Process::run(&mut openssl)?.expect_code(0)?;
    Ok([pem, key])
}

#[test]
fn a_campaign_runs_under_mutual_tls_and_tokens_that_reach_no_log() -> Result<()> {
    const AGENT: &str = "agent-0123456789abcdef";
    const SUBMITTER: &str = "submitter-0123456789abcdef";
    let dir = tempfile::tempdir()?;
    let ([server, server_key], [caller, caller_key]) =
        (certificate(dir.path(), "server")?, certificate(dir.path(), "caller")?);
    let tokens = dir.path().join("tokens").display().to_string();
    fs::write(&tokens, format!("agent {AGENT}\nsubmitter {SUBMITTER}\n"))?;
    let tls = ["--tls-cert", &server, "--tls-key", &server_key, "--tls-client-ca", &caller];
    let mut farm = Farm::start(&[&tls[..], &["--tokens-file", &tokens]].concat())?;
    let settings = [
        ("TLS_CA", &*server),
        ("TLS_CERT", &caller),
        ("TLS_KEY", &caller_key),
        ("TOKEN", SUBMITTER),
    ];
    farm.environment =
        settings.map(|(name, value)| (format!("TANDEM_{name}"), value.into())).into();

    let devices = Devices::with_tally(2)?;
    let wrong_role = Process::run(&mut farm.agent("a", &devices.address()))?.expect_code(2)?;
    assert!(wrong_role.stderr.contains("refused this agent"), "{wrong_role:?}");
    let wrong_server = farm.run(&["list", "--tls-ca", &caller])?.expect_code(2)?;
    assert!(wrong_server.stderr.contains("--tls-ca"), "{wrong_server:?}");

    let mut agent = farm.agent("a", &devices.address());
    agent.env("TANDEM_TOKEN", AGENT).args(["--log", "debug", "--log-format", "json"]);
    let agent = Process::spawn(&mut agent)?;
    let report = farm.finish(&farm.submit(&campaign())?, 1)?;
    check_as_undisturbed(&report)?;
    let log = agent.stderr();
    let whole_lines = log.rsplit_once('\n').unwrap().0.lines();
    assert!(whole_lines.map(serde_json::from_str::<Value>).all(|line| line.is_ok()), "{log}");
    let help = farm.run(&["agent", "--help"])?.stdout;
    for text in [log, help, report.to_string(), farm.coordinators[0].process.stderr()] {
        assert!(!text.contains(AGENT) && !text.contains(SUBMITTER));
    }
    Ok(())
}

#[test]
fn an_agents_metrics_count_its_work() -> Result<()> {
    let (farm, devices, port) = (Farm::start(&[])?, Devices::with_tally(2)?, free_port()?);
    let mut agent = farm.agent("a", &devices.address());
    let _agent = Process::spawn(agent.env("TANDEM_METRICS_LISTEN", format!("127.0.0.1:{port}")))?;
    let report = farm.finish(&farm.submit(&campaign())?, 1)?;
    let expected = [
        "tandem_agent_connected 1".to_owned(),
        "tandem_agent_spool_bytes 0".to_owned(),
        "tandem_agent_devices{state=\"idle\"} 2".to_owned(),
        format!("tandem_agent_attempts_total{{outcome=\"completed\"}} {RUNS}"),
        format!("tandem_agent_steps_total {}", report["campaign"]["steps"]),
    ];
    wait_until("the metrics", || {
        let metrics = http_get(port, "/metrics")?;
        Ok(expected.iter().all(|expected| metrics.lines().any(|line| line == expected)))
    })
}
