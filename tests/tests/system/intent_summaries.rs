//! The static part of `tandem intents`.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use anyhow::{Context, Result};
use serde_json::Value;
use tandem_analysis::kinds::intents::analyse::Summary;
use tandem_sim::App;
use tandem_tests::{Finished, Process, repository, tandem, tools};
use tempfile::{TempDir, tempdir};

fn intents(dir: impl AsRef<Path>, line: &str) -> Result<Finished> {
    Process::run(tandem().current_dir(dir).arg("intents").args(line.split(' ')))
}

/// A folder with Courier as `app.apk`.
fn courier() -> Result<TempDir> {
    let dir = tempdir()?;
    fs::write(dir.path().join("app.apk"), App::intent_samples()[0].1)?;
    Ok(dir)
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_data_extras_of_api_demos_are_found_and_none_invented() -> Result<()> {
    let answers = fs::read(repository().join("../shared/data/intent-testing/apks.json"))?;
    let answers: Value = serde_json::from_slice(&answers)?;
    let ours = intents(tools(), "summarize apks/ApiDemos-debug.apk --json")?.expect_code(0)?;
    let ours: Summary = serde_json::from_str(&ours.stdout)?;
    let labels = answers["apks"][0]["intent_reads"].as_array().context("no labels")?;
    assert_eq!(labels.len(), 18);
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    for label in labels {
        let name = text(&label["activity"]);
        let read = &ours.activities.iter().find(|it| it.name == name).context("not listed")?.read;
        let found = read.extras.iter().map(|extra| {
            let types = extra.types.iter().map(ToString::to_string);
            [extra.inside.concat(), extra.key.clone(), types.collect()]
        });
        let list = |key| label[key].as_array().into_iter().flatten();
        let expected = list("extras").map(|it| ["inside", "key", "type"].map(|key| text(&it[key])));
        assert_eq!(found.collect::<BTreeSet<_>>(), expected.collect(), "{name}");
        assert_eq!(read.actions.constants, list("actions_compared").map(text).collect(), "{name}");
    }
    Ok(())
}

#[test]
fn iccbots_files_give_the_same_suites_as_the_apk() -> Result<()> {
    let dir = courier()?;
    let shown = intents(&dir, "summarize app.apk --out iccbot")?.expect_code(0)?.stdout;
    assert!(shown.contains("extra zoom (int): 18, 19"), "{shown}");
    let suites = |source| -> Result<Vec<Value>> {
        let line = format!("model {source} --activity Pickup* --json");
        let plans = intents(&dir, &line)?.expect_code(0)?.json()?;
        plans["activities"][0]["intents"].as_array().cloned().context("no Intents")
    };
    let of_apk = suites("app.apk")?;
    assert!(of_apk.len() > 20 && of_apk == suites("iccbot")?);
    Ok(())
}

#[test]
fn an_allow_list_changes_a_verdict_however_it_was_saved() -> Result<()> {
    let dir = courier()?;
    fs::write(
        dir.path().join("allow.txt"),
        "\u{feff}# Printers start it\r\n\r\n .LabelActivity \r\n",
    )?;
    let verdict = |flags| -> Result<String> {
        let table = intents(&dir, &format!("exposure app.apk{flags}"))?.expect_code(0)?.stdout;
        let line = table.lines().find(|line| line.contains(" .LabelActivity")).context("no row")?;
        Ok(line.split_whitespace().take(2).collect::<Vec<_>>().join(" "))
    };
    assert_eq!(verdict("")?, "mayEA 9");
    assert_eq!(verdict(" --min-exports 1")?, "mayIA 8");
    assert_eq!(verdict(" --min-exports 1 --allow-list allow.txt")?, "mustEA 4");
    Ok(())
}

#[test]
fn damaged_huge_or_inflated_code_is_bad_input() -> Result<()> {
    const REPACK: &str = "
import sys, zipfile
sound = zipfile.ZipFile('app.apk')
dex = sound.read('classes.dex')
with zipfile.ZipFile('bad.apk', 'w', zipfile.ZIP_DEFLATED) as bad:
    bad.writestr('AndroidManifest.xml', sound.read('AndroidManifest.xml'))
    bad.writestr('classes.dex', dex[:int(sys.argv[1])] + bytes(int(sys.argv[2])))
    bad.getinfo('classes.dex').file_size += int(sys.argv[3])";
    let dir = courier()?;
    for (kept, zeros, overstated, cause) in [
        (2000, 0, 0, "DEX code is damaged"),
        (2000, 20 << 20, 0, "over 100 times"),
        (2000, 20 << 20, -20 << 20, "DEX code is damaged"),
        (2000, 0, 1 << 30, "larger than 512 MiB"),
    ] {
        let sizes = [kept, zeros, overstated].map(|size: i64| size.to_string());
        let mut repack = Command::new("python3");
        Process::run(repack.current_dir(&dir).args(["-c", REPACK]).args(sizes))?.expect_code(0)?;
        for command in ["summarize", "exposure", "model"] {
            let refused = intents(&dir, &format!("{command} bad.apk"))?.expect_code(2)?;
            assert!(refused.stderr.contains(cause) && refused.stdout.is_empty(), "{refused:?}");
        }
    }
    Ok(())
}
