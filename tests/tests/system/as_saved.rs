//! A file gives the same result however a person, a spreadsheet or a shell has saved it.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use serde_json::Value;
use tandem_analysis::kinds::{benchmark, intents::model::Plan, transfer::Solution};
use tandem_shared::gui_test::Test;
use tandem_tests::{Devices, Finished, Process, repository, tandem};

use crate::standard::{Desk, campaign, check_as_undisturbed};

/// As PowerShell's `>` writes it.
fn utf16(text: &str) -> Vec<u8> {
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn call(words: &[&str], file: &[u8]) -> Result<Finished> {
    let saved = tempfile::NamedTempFile::new()?;
    fs::write(&saved, file)?;
    Process::run(tandem().args(words).arg(saved.path()).arg("--json"))
}

fn result_of(words: &[&str], file: impl AsRef<[u8]>) -> Result<Value> {
    call(words, file.as_ref())?.expect_code(0)?.json()
}

fn suite(file: &[u8]) -> Result<String> {
    Ok(format!("{:?}", Plan::import("a.B", file)?))
}

fn figures(log: &[u8]) -> Result<Value> {
    let folder = repository().join("sim/apps/bug-set/Jotter");
    let automaton = Some(utf16(&fs::read_to_string(folder.join("12-NFA.jff"))?));
    let bug = benchmark::KnownBug::new(
        "Jotter",
        "12",
        &benchmark::BugFiles { automaton, ..Default::default() },
    )?;
    Ok(serde_json::to_value(benchmark::analyse(&bug, &utf16("2023-07-23-08:00:00\n"), log)?)?)
}

#[test]
fn a_campaign_and_its_baseline_can_be_utf_16() -> Result<()> {
    let (desk, devices) = (Desk::new()?, Devices::with_tally(2)?);
    let path = |name| desk.0.path().join(name);
    fs::write(path("saved.toml"), utf16(&campaign()))?;
    Process::run(desk.bare_command(&devices.address()).arg("saved.toml"))?.expect_code(1)?;
    check_as_undisturbed(&desk.report()?)?;
    fs::write(path("known.json"), utf16(&desk.report()?.to_string()))?;
    desk.run(&campaign(), &devices, &["--baseline", "known.json"])?.expect_code(0).map(drop)
}

#[test]
fn a_models_comments_are_no_values_and_semicolons_are_named() -> Result<()> {
    let (cover, model) = (["intents", "cover"], "[Parameter]\na : x, \"y -- z\"\nb : eu, us\n");
    let clean = result_of(&cover, model)?;
    assert!(clean.to_string().contains("y -- z"));
    assert_eq!(result_of(&cover, model.replace("us", "us -- where"))?, clean);
    assert_eq!(result_of(&cover, utf16(model))?, clean);
    let refused = call(&cover, model.replace("eu,", "eu;").as_bytes())?.expect_code(2)?;
    assert!(refused.stderr.contains("separate values by commas"), "{refused:?}");
    Ok(())
}

#[test]
fn appiums_page_source_is_read_like_a_dump() -> Result<()> {
    let dump =
        r#"<hierarchy><node class="a.Box"><node class="a.Key" text="Go" /></node></hierarchy>"#;
    let source =
        r#"<hierarchy><a.Box class="a.Box"><a.Key class="a.Key" text="Go" /></a.Box></hierarchy>"#;
    let clean = result_of(&["inspect", "screen"], dump)?;
    assert_eq!((&result_of(&["inspect", "screen"], source)?, &clean["nodes"]), (&clean, &2.into()));
    Ok(())
}

#[test]
fn tables_are_read_as_spreadsheets_and_data_frames_save_them() -> Result<()> {
    let forms = |clean: &str| {
        let texts = [
            clean.replace(',', ";"),
            clean.replace(',', "\t"),
            clean.replace('\n', ",\n"),
            clean.replace('\n', "\n,,\n  \n"),
            clean.replace(",3", ",3.0"),
        ];
        texts.map(String::into_bytes).into_iter().chain([utf16(clean)])
    };
    let clean = "action,extra,extra_0_1_ORQWE_NFXHI\nrun,$#NOTEMPTY#$,3\n";
    for form in forms(clean) {
        assert_eq!(suite(&form)?, suite(clean.as_bytes())?);
    }
    let clean = "aid_from,aid_to,step_from,step_to\na,b,3,-1\n";
    for form in forms(clean) {
        assert_eq!(Solution::parse(&form[..])?, Solution::parse(clean.as_bytes())?);
    }
    Ok(())
}

#[test]
fn clues_and_inspect_read_the_same_formats_of_a_log() -> Result<()> {
    let log = |prefix: &str| format!("{prefix}Event 1: x\n{prefix}Crash! y\n");
    let plain = log("07-23 08:29:31.816  8309  8309 I Themis  : ");
    let clean = figures(plain.as_bytes())?;
    assert_eq!(clean["first_crash_s"], 29 * 60 + 31);
    let prefixes = [
        "07-23 08:29:31.816 I/Themis( 8309): ",
        "2023-07-23 08:29:31.816123 10123  8309  8309 I Themis: ",
        "2023-07-23 08:29:31.816 8309-8309  Themis    org.app    I  ",
        "\n[ 07-23 08:29:31.816  8309: 8309 I/Themis   ]\n",
    ];
    for saved in prefixes.map(|prefix| log(prefix).into_bytes()).into_iter().chain([utf16(&plain)])
    {
        assert_eq!(figures(&saved)?, clean);
        assert_eq!(result_of(&["inspect", "logcat"], &saved)?["lines"], 2);
    }
    Ok(())
}

/// Checks one of the files against a neighbour that has the same content, or against its own.
fn check(folder: &Path, name: &str) -> Result<()> {
    let read = |name: &str| fs::read(folder.join(name)).with_context(|| name.to_owned());
    let file = read(name)?;
    let text = tandem_shared::text::read(&file[..], 1 << 20)?;
    match name.split('-').next().unwrap_or_default() {
        "acts" => {
            let clean = result_of(&["intents", "cover"], text.replace(" -- where", ""))?;
            assert_eq!(result_of(&["intents", "cover"], &file)?, clean);
        }
        "campaign" => drop(tandem_shared::campaign::Campaign::from_file(&file[..])?),
        "craftdroid" => assert_eq!(Test::read(&file[..])?, Test::read(text.as_bytes())?),
        "hierarchy" => {
            let nodes = text.matches(" bounds=").count();
            assert_eq!(result_of(&["inspect", "screen"], &file)?["nodes"], nodes);
        }
        "logcat" => {
            let crashes =
                |file| anyhow::Ok(result_of(&["inspect", "logcat"], file)?["crashes"].take());
            assert_eq!(crashes(file.clone())?, crashes(read("logcat-v-uid.txt")?)?);
            assert_ne!(crashes(file)?, serde_json::json!([]));
        }
        "solution" => {
            assert_eq!(
                Solution::parse(&file[..])?,
                Solution::parse(&read("solution-tabs.csv")?[..])?
            )
        }
        // A column that is not known may be a misspelt part of the Intent.
        "suite" if name.contains("extra-column") => {
            assert!(suite(&file).is_err_and(|error| error.to_string().contains("Remarks")))
        }
        "suite" => assert_eq!(suite(&file)?, suite(&read("suite-tabs.csv")?)?),
        "themis" => {
            assert_eq!(figures(&file)?, figures(&read("themis-logcat-utf16.log")?)?);
            assert_ne!(figures(&file)?, figures(b"")?);
        }
        _ => assert_eq!(name, "SOURCES.md"),
    }
    Ok(())
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_data_every_file_as_saved_is_read() -> Result<()> {
    let folder = repository().join("../shared/data/as-saved");
    for entry in fs::read_dir(&folder)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        check(&folder, &name).context(name)?;
    }
    Ok(())
}
