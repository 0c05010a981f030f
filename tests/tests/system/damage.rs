//! Damaged state and artifacts are named, and never served.

use std::fs;

use anyhow::Result;
use rustix::process::Signal;
use tandem_tests::{Devices, Farm, Process, confirmed_ids, http_get, read_report};

use crate::standard::{campaign, check_says};

/// A farm whose one campaign has ended with two findings.
fn played() -> Result<(Farm, String)> {
    let (farm, devices) = (Farm::start(&[])?, Devices::with_tally(2)?);
    let _agent = Process::spawn(&mut farm.agent("a", &devices.address()))?;
    let id = farm.submit(&campaign())?;
    farm.finish(&id, 1)?;
    Ok((farm, id))
}

#[test]
fn a_result_that_is_missing_or_another_shards_leaves_a_report_of_the_others() -> Result<()> {
    let (farm, id) = played()?;
    let result = |shard: u32| {
        farm.path(&format!("coordinator-0/artifacts/campaigns/{id}/shards/{shard}/1/result.json"))
    };
    let check = |says: &str| -> Result<()> {
        check_says(&farm.run(&["report", &id, "--out", "out"])?.expect_code(3)?, "Incomplete")?;
        let report = read_report(&farm.path("out"))?;
        assert!(report["incomplete"].to_string().contains(says), "{:#}", report["incomplete"]);
        assert!(report["campaign"]["runs"] == 3 && confirmed_ids(&report).len() == 2);
        let page = http_get(farm.coordinators[0].port, &format!("/campaigns/{id}/findings"))?;
        assert!(confirmed_ids(&report).iter().all(|id| page.contains(id)));
        farm.run(&["watch", &id])?.expect_code(3).map(drop)
    };
    fs::copy(result(1), result(0))?;
    check("is damaged")?;
    fs::remove_file(result(0))?;
    check("not in the artifact store")
}

#[test]
fn a_report_says_that_it_lacks_pictures_that_were_lost_or_cut() -> Result<()> {
    let (farm, id) = played()?;
    let blobs = farm.files_in(&format!("coordinator-0/artifacts/campaigns/{id}/blobs"))?;
    for (number, blob) in blobs.iter().enumerate() {
        if number % 2 == 0 { fs::remove_file(blob)? } else { fs::write(blob, "cut")? }
    }
    let written = farm.run(&["report", &id, "--out", "out"])?.expect_code(1)?;
    check_says(&written, "The artifact store has lost or damaged")?;
    assert_eq!(farm.files_in("out/evidence").unwrap_or_default(), Vec::<std::path::PathBuf>::new());
    Ok(())
}

#[test]
fn a_damaged_state_file_is_refused_and_left_as_it_is() -> Result<()> {
    const PAGE: usize = 4096;
    let (mut farm, _) = played()?;
    farm.coordinators[0].process.signal(Signal::TERM)?;
    farm.coordinators[0].process.wait()?.expect_code(0)?;
    let file = farm.path("coordinator-0/state.redb");
    let whole = fs::read(&file)?;
    let zeroed = |third: usize| {
        let mut bytes = whole.clone();
        bytes.chunks_mut(PAGE).skip(1 + third).step_by(3).for_each(|page| page.fill(0));
        bytes
    };
    let mut altered = whole.clone();
    for start in (0..whole.len()).filter(|at| whole[*at..].starts_with(b"tandem.tally")) {
        altered[start] = b'r';
    }
    for damaged in [zeroed(0), zeroed(1), zeroed(2), altered, Vec::new()] {
        fs::write(&file, &damaged)?;
        let refused =
            farm.run(&["coordinator", "--listen=127.0.0.1:0", "--data-dir=coordinator-0"])?;
        check_says(&refused.expect_code(2)?, "state.redb: it is damaged")?;
        // redb notes in its header that the file has been opened.
        assert!(fs::read(&file)?.get(PAGE..) == damaged.get(PAGE..));
    }
    Ok(())
}
