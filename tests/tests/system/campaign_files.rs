//! From an APK to a campaign file: `inspect apk`, `init`, `schema` and the manual's examples.

use std::{fs, path::PathBuf};

use serde_json::Value;
use tandem_shared::campaign::Campaign;
use tandem_tests::{Process, repository, tandem, tools};

fn api_demos() -> PathBuf {
    tools().join("apks/ApiDemos-debug.apk")
}

#[test]
#[ignore = "needs ../shared/data"]
fn inspect_apk_gives_the_answers_in_real_data() -> anyhow::Result<()> {
    let answers = fs::read(repository().join("../shared/data/intent-testing/apks.json"))?;
    let answers: Value = serde_json::from_slice(&answers)?;
    let apks = answers["apks"].as_array().unwrap();
    assert_eq!(apks.len(), 4);
    for expected in apks {
        let file = tools().join(expected["file"].as_str().unwrap());
        let ours = Process::run(tandem().args(["inspect", "apk", "--json"]).arg(&file))?;
        let ours = ours.expect_code(0)?.json()?;
        let provenance = ["npm_package", "npm_version", "file", "sha256", "intent_reads"];
        let facts = expected.as_object().unwrap().iter();
        for (key, value) in facts.filter(|(key, _)| !provenance.contains(&key.as_str())) {
            assert_eq!(ours.get(key), Some(value), "{key} of {}", file.display());
        }
    }
    Ok(())
}

#[test]
fn a_missing_or_cut_off_apk_is_bad_input() -> anyhow::Result<()> {
    let dir = tempfile::tempdir()?;
    fs::write(dir.path().join("half.apk"), &fs::read(api_demos())?[..3_000_000])?;
    for (file, cause) in [("half.apk", "only part of one"), ("none.apk", "No such file")] {
        for command in [&["inspect", "apk"][..], &["init"]] {
            let ended = Process::run(tandem().args(command).arg(file).current_dir(&dir))?;
            let message = ended.expect_code(2)?.stderr;
            assert!(message.contains(file) && message.contains(cause), "{message}");
        }
    }
    assert!(!dir.path().join("tandem.toml").exists());
    Ok(())
}

#[test]
fn init_writes_a_campaign_whose_examples_all_load() -> anyhow::Result<()> {
    let dir = tempfile::tempdir()?;
    fs::copy(api_demos(), dir.path().join("my \"app\".apk"))?;
    fs::create_dir(dir.path().join("ci"))?;
    let init = || {
        Process::run(
            tandem().args(["init", "my \"app\".apk", "--out", "ci/a.toml"]).current_dir(&dir),
        )
    };
    init()?.expect_code(0)?;
    let file = dir.path().join("ci/a.toml");
    let text = fs::read_to_string(&file)?;
    let campaign = Campaign::from_toml(&text)?;
    campaign.check()?;
    assert_eq!(campaign.name, "API Demos");
    assert_eq!(campaign.files().map(|file| &*file.0).collect::<Vec<_>>(), ["../my \"app\".apk"]);

    let everything = Campaign::from_toml(&text.replace("\n# ", "\n"))?;
    everything.check()?;
    assert_eq!(everything.strategies, campaign.strategies_in_use());
    assert_eq!(everything.devices[0].min_api, Some(25));

    fs::write(&file, "# edited")?;
    assert!(init()?.expect_code(2)?.stderr.contains("exists"));
    assert_eq!(fs::read_to_string(&file)?, "# edited");
    Ok(())
}

fn manual() -> std::io::Result<String> {
    fs::read_to_string(repository().join("docs/campaigns.md"))
}

#[test]
fn the_manuals_examples_load() -> anyhow::Result<()> {
    let manual = manual()?;
    let examples: Vec<_> =
        manual.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(examples.len() >= 5);
    for example in examples {
        Campaign::from_toml(example)?.check()?;
    }
    Ok(())
}
