//! The artifact store on a real S3 server: slow links, wrong settings and broken uploads.

use std::{fs, thread, time::Instant};

use anyhow::Result;
use rand::{RngCore, SeedableRng, rngs::StdRng};
use tandem_tests::{
    Devices, Farm, Minio, Process, SlowLink, TALLY, free_port, http_get, metric, wait_until,
};

use crate::standard::{check_says, failures};

const LARGE: u64 = 100_000_000;
/// In bytes a second. A large file then takes over a minute.
const SLOW: u64 = 1_500_000;

/// Writes a file of noise, and gives a campaign that pushes it to the devices of `host`.
fn pushing(farm: &Farm, seed: u64, size: u64, host: &str) -> Result<String> {
    let mut noise = vec![0; 1_000_000];
    StdRng::seed_from_u64(seed).fill_bytes(&mut noise);
    fs::write(farm.path(&format!("{seed}.bin")), noise.repeat(size as usize / noise.len()))?;
    Ok(format!(
        "kind = 'explore'\nruns = 1\nevents = 1\ndevices = [{{ labels.host = '{host}' }}]\n\
         [app]\npackage = '{TALLY}'\npush = [{{ file = '{seed}.bin', to = '/sdcard/f' }}]"
    ))
}

#[test]
fn a_hundred_megabytes_cross_slow_links_that_are_cut_and_nothing_is_sent_twice() -> Result<()> {
    let minio = Minio::start()?;
    let (to_bucket, direct) = (SlowLink::to(minio.port)?, SlowLink::to(minio.port)?);
    let args = ["--artifacts", Minio::URL, "--stall-timeout", "20s"];
    let farm = Farm::of(1, &args, Minio::environment_at(&to_bucket.url))?;
    let relayed = SlowLink::to(farm.coordinators[0].port)?;
    let ids = [
        farm.submit(&pushing(&farm, 1, LARGE, "direct")?)?,
        farm.submit(&pushing(&farm, 1, LARGE, "relayed")?)?,
    ];

    let flows = [&direct.down, &relayed.down, &to_bucket.up];
    let before = flows.map(|flow| flow.passed());
    flows.iter().for_each(|flow| flow.limit(SLOW));
    let began = Instant::now();
    let devices = [0, 1].map(|_| Devices::changed(1, |device| device.fixed = true));
    let devices = devices.into_iter().collect::<Result<Vec<_>>>()?;
    let mut first = farm.agent("direct", &devices[0].address());
    first.args(["--label=host=direct", "--artifacts", Minio::URL]);
    let _first = Process::spawn(first.envs(Minio::environment_at(&direct.url)))?;
    let mut second = farm.agent("relayed", &devices[1].address());
    let _second =
        Process::spawn(second.args(["--label=host=relayed", "--coordinator", &relayed.url]))?;
    fs::write(farm.path("upload.toml"), pushing(&farm, 2, LARGE, "none")?)?;
    let mut upload = Process::spawn(&mut farm.command(&["submit", "upload.toml"]))?;

    // Late, so that one connection has lasted for far longer than a request usually may.
    thread::scope(|scope| {
        let cuts = [&direct, &relayed, &to_bucket].into_iter().zip(flows).zip(before);
        let cuts: Vec<_> = cuts
            .map(|((link, flow), before)| {
                scope.spawn(move || {
                    wait_until("most of the file", || Ok(flow.passed() > before + LARGE / 100 * 92))
                        .map(|()| link.cut())
                })
            })
            .collect();
        cuts.into_iter().try_for_each(|cut| cut.join().unwrap())
    })?;
    assert!(began.elapsed().as_secs() >= 60, "the links are too fast for this test");

    upload.wait()?.expect_code(0)?;
    for id in ids {
        assert_eq!(failures(&farm.finish(&id, 0)?), [""; 0]);
    }
    for (flow, before) in flows.into_iter().zip(before) {
        assert!(flow.passed() - before < LARGE / 100 * 115, "{} bytes passed", flow.passed());
    }
    assert_eq!(metric(farm.coordinators[0].port, "tandem_quarantines_total")?, 0.0);
    Ok(())
}

#[test]
fn an_upload_that_is_given_up_leaves_no_parts() -> Result<()> {
    let minio = Minio::start()?;
    let link = SlowLink::to(minio.port)?;
    let farm = Farm::of(1, &["--artifacts", Minio::URL], Minio::environment_at(&link.url))?;
    link.up.limit(4_000_000);
    fs::write(farm.path("upload.toml"), pushing(&farm, 1, LARGE, "none")?)?;
    let mut upload = Process::spawn(&mut farm.command(&["submit", "upload.toml"]))?;
    wait_until("a stored part", || Ok(minio.unfinished_parts() > 1))?;
    upload.kill()?;
    wait_until("the parts to go", || Ok(minio.unfinished_parts() == 0))?;
    assert!(link.up.passed() < LARGE, "the upload was finished, not given up");
    Ok(())
}

#[test]
fn wrong_credentials_or_a_missing_bucket_stop_a_coordinator_and_an_agent() -> Result<()> {
    let (minio, farm, devices) = (Minio::start()?, Farm::start(&[])?, Devices::with_tally(1)?);
    for (url, secret, says) in [
        (Minio::URL, "not-the-secret", "credentials"),
        ("s3://absent/tandem", Minio::SECRET, "its bucket does not exist"),
    ] {
        let coordinator =
            farm.command(&["coordinator", "--listen=127.0.0.1:0", "--data-dir=other"]);
        for mut command in [coordinator, farm.agent("a", &devices.address())] {
            command.envs(minio.environment()).env("AWS_SECRET_ACCESS_KEY", secret);
            let ended = Process::run(command.args(["--artifacts", url]))?.expect_code(2)?;
            check_says(&ended, says)?;
            assert!(!ended.stderr.contains(secret));
        }
    }
    Ok(())
}

#[test]
fn an_agent_is_not_ready_until_its_store_answers_and_a_coordinator_waits_for_it() -> Result<()> {
    let (mut minio, devices, port) = (Minio::start()?, Devices::with_tally(1)?, free_port()?);
    minio.kill();
    let mut farm = Farm::of(1, &["--artifacts", Minio::URL], minio.environment())?;
    farm.coordinators[0].process.wait_for_log("not ready, since the artifact store")?;
    let mut agent = farm.agent("a", &devices.address());
    agent.args(["--artifacts", Minio::URL, &format!("--metrics-listen=127.0.0.1:{port}")]);
    let _agent = Process::spawn(&mut agent)?;
    let says = |text| http_get(port, "/readyz").is_err_and(|it| it.to_string().contains(text));
    wait_until("the reason", || Ok(says("the artifact store is unavailable")))?;
    minio.revive()?;
    wait_until("readiness", || Ok(http_get(port, "/readyz").is_ok()))
}
