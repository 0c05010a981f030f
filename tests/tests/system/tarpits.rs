//! `tandem tarpits`, and the export of our traces in VET's format.

use std::{
    collections::BTreeSet,
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::Result;
use bzip2::{Compression, write::BzEncoder};
use serde_json::{Value, json};
use tandem_shared::{rules::RuleSet, stored::Stored};
use tandem_tests::{
    Devices, Finished, Process, TALLY, repository, tandem,
    walks::{Plant, Score, Walk, regions_of},
};

use crate::standard::Desk;

fn tarpits(dir: &Path, args: &[&str]) -> Result<Finished> {
    Process::run(tandem().current_dir(dir).args(["tarpits", "--out", "found"]).args(args))
}

fn read(path: PathBuf) -> Result<Value> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}

/// Members are stored under exactly these names.
fn archive(members: impl IntoIterator<Item = (String, String)>) -> Result<Vec<u8>> {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(content.len() as u64);
        header.set_cksum();
        tar.append(&header, content.as_bytes())?;
    }
    compressed(&tar.into_inner()?)
}

fn compressed(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = BzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}

fn members(walk: &Walk, folder: &str) -> Vec<(String, String)> {
    walk.files(0).map(|(time, file)| (format!("{folder}{time}.json"), file)).collect()
}

/// The first generated hour that is short, and has just these plants.
fn walk_with(plants: &[Plant]) -> Walk {
    let fits =
        |walk: &Walk| walk.steps.len() < 1400 && walk.planted.iter().map(|it| &it.plant).eq(plants);
    (0..).map(Walk::of_seed).find(fits).unwrap_or_default()
}

#[test]
fn planted_tarpits_are_found_in_archives_and_folders_alike() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let walks =
        [&[Plant::Trap, Plant::SignOut][..], &[], &[Plant::Trap, Plant::Stall]].map(walk_with);
    for (run, walk) in walks.iter().enumerate() {
        walk.write(&dir.path().join(format!("runs/walk-app-{run}")), 0)?;
    }
    let backwards = members(&walks[0], "./").into_iter().rev();
    fs::write(dir.path().join("walk-app-0.tar.bz2"), archive(backwards)?)?;

    let found = tarpits(dir.path(), &["runs", "--json"])?.expect_code(0)?.json()?;
    assert_eq!(found, read(dir.path().join("found/tarpits.json"))?);
    let mut score = Score::default();
    for (run, walk) in walks.iter().enumerate() {
        score.add(&walk.truth(), &regions_of(&found, &format!("walk-app-{run}")));
    }
    assert_eq!((score.matched, score.reported, score.stalls), (3, 3, [1; 3]), "{found}");
    let rules = RuleSet::decode(&fs::read(dir.path().join("found/rules.json"))?)?.rules;
    let doors = rules.iter().filter(|rule| rule.to_string().starts_with("Block `id:door_"));
    assert_eq!(doors.count(), 3, "{rules:?}");
    assert!(fs::read_to_string(dir.path().join("found/index.html"))?.contains("Tap &quot;Leave"));

    let packed = tarpits(dir.path(), &["walk-app-0.tar.bz2", "--json"])?.expect_code(0)?.json()?;
    assert_eq!(packed["regions"], json!(regions_of(&found, "walk-app-0")));
    let as_planned = tarpits(dir.path(), &["runs/walk-app-2", "--duration", "20m"])?;
    assert!(as_planned.stdout.contains("1 tarpit in 1 trace"), "{as_planned:?}");

    tarpits(dir.path(), &["runs", "--vet", "--top", "1"])?.expect_code(0)?;
    let actions = read(dir.path().join("found/prevent_actions/walk-app-top1.json"))?;
    assert!(actions[0][0].as_str().is_some_and(|it| it.starts_with("walk-app-0/")), "{actions}");
    Ok(())
}

#[test]
fn stray_dialogs_do_not_make_a_small_app_a_tarpit() -> Result<()> {
    let (dir, walk) = (tempfile::tempdir()?, Walk::of_seed(812));
    let screens: BTreeSet<_> = walk.steps.iter().map(|step| step.1).collect();
    assert!(walk.planted.is_empty() && screens.len() == 12);
    walk.write(&dir.path().join("walk-app-1"), 0)?;
    let found = tarpits(dir.path(), &["walk-app-1", "--json"])?.expect_code(0)?.json()?;
    assert_eq!(found["regions"], json!([]));
    Ok(())
}

#[test]
fn bad_input_is_named_and_the_rest_is_analysed() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let write = |name: &str, bytes: &[u8]| fs::write(dir.path().join(name), bytes);
    let mut walk = Walk::of_seed(0);
    walk.steps.truncate(30);
    let whole = archive(members(&walk, "./"))?;
    write("cut.tar.bz2", &whole[..whole.len() - 5])?;
    write("text.tar.bz2", b"not an archive")?;
    write("climbs.tar.bz2", &archive(members(&walk, "../climbed/"))?)?;
    write("two.tar.bz2", &archive([members(&walk, "a/"), members(&walk, "b/")].concat())?)?;
    let mut header = tar::Header::new_gnu();
    header.set_size(1 << 40);
    header.set_cksum();
    write("huge.tar.bz2", &compressed(header.as_bytes())?)?;
    header.set_entry_type(tar::EntryType::GNULongName);
    header.set_cksum();
    write("name.tar.bz2", &compressed(&[header.as_bytes(), &[b'a'; 2 << 20][..]].concat())?)?;
    walk.write(&dir.path().join("steps"), 0)?;
    write("steps/1700000000001.json", b"{\"ch\":[")?;
    write("steps/1700000000002.json", br#"{"bound":"[0,0][1,1]"}"#)?;
    write("steps/1700000000003.json", &vec![b' '; 5 << 20])?;
    write("steps/notes.json", b"[]")?;

    let archives =
        ["cut", "text", "climbs", "two", "huge", "name"].map(|it| format!("{it}.tar.bz2"));
    let mut args: Vec<_> = archives.iter().map(String::as_str).collect();
    args.extend(["steps", "./steps", "absent", "--json"]);
    let finished = tarpits(dir.path(), &args)?.expect_code(2)?;
    let expected = [
        "./steps: an earlier trace is named `steps` too",
        "absent: it cannot be read",
        "cut.tar.bz2: the archive is cut short",
        "text.tar.bz2: the archive is cut short or damaged",
        "two.tar.bz2: it has steps in several folders",
        "huge.tar.bz2: it unpacks to more than 8 GiB",
        "name.tar.bz2: the archive is cut short or damaged: it has over 1 MiB outside any file",
        "steps: 1700000000001.json was left out: it is not a tree of views",
        "steps: 1700000000002.json was left out: its root has no `act_id`",
        "steps: 1700000000003.json was left out: it is over 4 MiB",
    ];
    assert_eq!(finished.stderr.lines().count(), expected.len(), "{finished:?}");
    for (line, start) in finished.stderr.lines().zip(expected) {
        assert!(line.starts_with(&format!("error: {start}")), "{line}");
    }
    let traces = &finished.json()?["traces"];
    assert_eq!([&traces[0]["trace"], &traces[1]["trace"]], ["climbs", "steps"]);
    assert_eq!([&traces[0]["steps"], &traces[1]["steps"]], [30, 30]);
    assert!(!dir.path().join("../climbed").exists() && !dir.path().join("climbed").exists());
    Ok(())
}

#[test]
fn our_runs_read_the_same_from_a_report_and_from_its_export() -> Result<()> {
    let (desk, devices) = (Desk::new()?, Devices::changed(2, |device| device.fixed = true)?);
    let flags =
        ["--package", TALLY, "--strategy", "display_immediate_1", "--runs", "2", "--events", "12"];
    Process::run(desk.bare_command(&devices.address()).args(flags))?.expect_code(0)?;
    let dir = desk.0.path();
    let export = ["export", "out", "--format", "vet", "--out", "exported"];
    Process::run(tandem().current_dir(dir).args(export))?.expect_code(0)?;

    let mut screens = Vec::new();
    for source in ["out", "exported"] {
        let found = tarpits(dir, &[source, "--json"])?.expect_code(0)?.json()?;
        assert_eq!(found["regions"], json!([]));
        // The first event opens the app, so it is taken on no screen.
        assert_eq!(found["traces"][1]["steps"], 11, "{found}");
        tarpits(dir, &[source, "--vet"])?.expect_code(0)?;
        let id = found["traces"][0]["trace"].as_str().unwrap_or_default();
        screens.push(read(dir.join(format!("found/screens/{id}.json")))?);
        fs::remove_dir_all(dir.join("found"))?;
    }
    assert_eq!(screens[0], screens[1]);
    Ok(())
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_data_vet_gives_the_originals_answers_and_ours_finds_what_was_planted() -> Result<()> {
    let (data, dir) = (repository().join("../shared/data/tarpits"), tempfile::tempdir()?);
    let traces = data.join("traces").display().to_string();
    tarpits(dir.path(), &[&traces, "--vet"])?.expect_code(0)?;
    let mut compared = 0;
    for folder in fs::read_dir(data.join("answers"))? {
        for file in fs::read_dir(folder?.path())? {
            let expected = file?.path();
            let name = expected.strip_prefix(data.join("answers"))?;
            let ours = read(dir.path().join("found").join(name))?;
            assert_eq!(ours, read(expected.clone())?, "{}", name.display());
            compared += 1;
        }
    }
    assert!(compared >= 32, "{compared}");

    let found = tarpits(dir.path(), &[&traces, "--json"])?.expect_code(0)?.json()?;
    let mut score = Score::default();
    for file in fs::read_dir(data.join("planted"))? {
        let path = file?.path();
        let id = path.file_stem().unwrap_or_default().to_string_lossy();
        score.add(&serde_json::from_slice::<Vec<_>>(&fs::read(&path)?)?, &regions_of(&found, &id));
    }
    assert!(score.is_good() && score.accused == 0 && score.stalls == [1; 3], "{score}");
    Ok(())
}
