//! `tandem clues`

use std::{fs, path::Path};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tandem_tests::{Finished, Process, repository, tandem};

fn clues(dir: &Path, args: &[&str]) -> Result<Finished> {
    let bugs = repository().join("sim/apps/bug-set");
    Process::run(tandem().current_dir(dir).args(["clues", "--bugs"]).arg(bugs).args(args))
}

fn write_run(dir: &Path, time_file: &str, events: &[u32]) -> Result<()> {
    fs::create_dir_all(dir)?;
    let times = "2024-05-01-10-00-00\n2024-05-01-16-00-00\n";
    fs::write(dir.join(format!("{time_file}_testing_time_on_emulator.txt")), times)?;
    let line = |(minute, event)| {
        format!("05-01 10:{minute:02}:00.000    71    71 I Themis  : Event {event}: x\n")
    };
    Ok(fs::write(dir.join("logcat.log"), events.iter().enumerate().map(line).collect::<String>())?)
}

#[test]
fn one_run_is_explained_in_words() -> Result<()> {
    let (folder, run) = (tempfile::tempdir()?, "instrumented-Jotter-#12.apk.combodroid.result");
    write_run(&folder.path().join(run), "combo", &[1, 2, 3, 5])?;
    let said = clues(&folder.path().join(run), &["."])?.expect_code(0)?.stdout;
    for sentence in [
        "combodroid missed Jotter #12, in a run of 6:00:00.",
        "Event coverage       4 of 5 (80%)",
        "It came closest at 0:02:00, and then needed event 4 (Showed only starred notes).",
        "Hint: The choice is in a dialog.",
        "Missed pairs: 1,1  2,1",
    ] {
        assert!(said.contains(sentence), "{sentence}\n{said}");
    }
    Ok(())
}

#[test]
fn a_batch_lists_each_unreadable_run_and_goes_on() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let run = |name: &str| folder.path().join(format!("all/instrumented-{name}.apk.ape.result"));
    for name in ["Larder-#47", "Larder-#48", "Larders-#47", "Darkroom-#5"] {
        write_run(&run(name), "ape", &[1, 2])?;
    }
    fs::remove_file(run("Darkroom-#5").join("logcat.log"))?;
    let batch =
        clues(folder.path(), &["all", "--json", "--out", "report"])?.expect_code(3)?.json()?;
    assert_eq!(batch["runs"][0]["dir"], "all/instrumented-Larder-#47.apk.ape.result");
    assert_eq!(batch["runs"][0]["next_events"], json!(["3"]));
    let page = fs::read_to_string(folder.path().join("report/index.html"))?;
    for (position, cause) in
        ["no logcat.log", "no automaton, configuration", "is it Larder?"].iter().enumerate()
    {
        let error = batch["unreadable"][position]["error"].as_str().context("too few errors")?;
        assert!(error.contains(cause) && page.contains(cause), "{error}");
    }
    assert_eq!(clues(folder.path(), &["all", "--csv"])?.stdout.lines().count(), 5);
    assert!(
        clues(folder.path(), &["report"])?
            .expect_code(2)?
            .stderr
            .contains("not named as a result folder")
    );
    Ok(())
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_data_runs_give_the_expected_figures() -> Result<()> {
    let data = repository().join("../shared/data/bug-automata");
    let expected: Value = serde_json::from_slice(&fs::read(data.join("expected.json"))?)?;
    let found =
        Process::run(tandem().current_dir(&data).args(["clues", "runs", "--bugs", ".", "--json"]))?;
    let found = found.expect_code(0)?.json()?;
    let [expected, found] = [&expected, &found].map(|batch| batch["runs"].as_array().unwrap());
    assert_eq!((expected.len(), found.len()), (94, 94));
    for expected in expected {
        let run =
            found.iter().find(|run| run["dir"] == expected["dir"]).context("a run is missing")?;
        for (key, value) in expected.as_object().unwrap() {
            if !["kind", "twist", "faults", "original"].contains(&key.as_str()) {
                assert_eq!(run.get(key), Some(value), "{key} of {}", run["dir"]);
            }
        }
    }
    Ok(())
}
