//! What JVM devices tell of an app's code: its coverage, a bug's events, and the extras that it reads.

use std::fs;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tandem_shared::kinds::intents::{Intent, SentExtra, SentType};
use tandem_sim::jvm::Policy;
use tandem_tests::{own_apk, read_report};

use super::{Phone, commands::tandem};

/// As if R8 had given `Calculator` the name `Forgetful`.
const MAPPING: &str = "# compiler: R8\r\n\
    org.tandem.apps.Calculator -> org.tandem.apps.Forgetful:\r\n\
    \x20   void divide(java.lang.String) -> pressed\r\n";

#[test]
fn coverage_is_merged_over_shards_under_the_names_of_the_source() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (desk, apk) = (folder.path(), own_apk("forgetful"));
    fs::write(desk.join("mapping.txt"), MAPPING)?;
    fs::write(desk.join("two.toml"), "runs = 2\nevents = 15\nscheduling.runs_per_shard = 1")?;
    let run = "run two.toml --jvm --kind explore --mapping mapping.txt --out out";
    let ran = tandem(desk, run, Some(&apk))?;
    let report = read_report(&desk.join("out"))?;
    let [code] = &report["code"].as_array().context("no coverage")?[..] else { panic!("{ran:?}") };
    let covered = |name: &str| {
        let mut classes = code["classes"].as_array()?.iter();
        classes.find(|class| class["name"] == format!("org.tandem.apps.{name}"))?["covered"]
            .as_u64()
    };
    // The app's classes are all in each of our APKs, and `R` is generated.
    assert_eq!(
        ["Calculator", "Ledger", "Forgetful", "R"].map(covered),
        [Some(3), Some(0), None, None]
    );
    assert!(ran.stdout.contains(&format!("coverage: {} of ", code["covered"])), "{ran:?}");

    // This method throws, which JaCoCo's own probes would count as not having run.
    let xml = fs::read_to_string(desk.join("out/coverage.xml"))?;
    let method =
        r#""divide" desc="(Ljava/lang/String;)V"><counter type="METHOD" missed="0" covered="1"/>"#;
    assert!(xml.contains(method), "{xml}");
    assert!(report["suspicions"][0]["crash"]["stack"].to_string().contains("Calculator.divide("));
    Ok(())
}

const AUTOMATON: &str = r#"<structure><type>fa</type><automaton>
  <state id="0" name="a"><initial/></state><state id="1" name="b"/><state id="2" name="c"><final/></state>
  <transition><from>0</from><to>1</to><read>1</read></transition>
  <transition><from>1</from><to>2</to><read>2</read></transition>
</automaton></structure>"#;

#[test]
fn methods_are_a_bugs_events_with_no_edit_of_the_app() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (desk, apk) = (folder.path(), own_apk("forgetful"));
    fs::write(desk.join("bug.jff"), AUTOMATON)?;
    let campaign = format!(
        "kind = 'benchmark'\nruns = 1\nbenchmark = {{ tools = ['tandem-random'], time_limit = '5s' }}\n\
         [app]\napk = {apk:?}\nbug = {{ name = 'Forgetful#1', automaton = 'bug.jff', configuration = 'bug.json' }}"
    );
    fs::write(desk.join("study.toml"), campaign)?;
    let study = |second: &str| {
        let event = |method: &str| json!({"methods": [format!("org.tandem.apps.{method}")]});
        let events = json!({"events": {"1": event("Forgetful.buttons"), "2": event(second)}});
        fs::write(desk.join("bug.json"), events.to_string())?;
        tandem(desk, "run study.toml --jvm-devices 1 --out out", None)
    };
    study("Ledger.pressed")?.expect_code(0)?;
    let clues = tandem(desk, "clues out/runs --bugs out/bugs --json", None)?.json()?;
    let run = &clues["runs"][0];
    assert!(run["event_counts"]["1"].as_u64() > Some(0), "{run}");
    assert_eq!((&run["min_distance"], &run["next_events"]), (&json!(1), &json!(["2"])));

    let misspelt = study("Ledger.presed")?.expect_code(2)?;
    assert!(misspelt.stdout.contains("did you mean `pressed`?"), "{misspelt:?}");
    Ok(())
}

#[test]
fn a_bugs_stack_has_the_names_of_the_source() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (desk, apk) = (folder.path(), own_apk("forgetful"));
    let stack = "java.lang.ArithmeticException: / by zero\n\tat org.tandem.apps.Calculator.divide(Calculator.java:25)\n";
    fs::write(desk.join("stack.txt"), stack)?;
    let campaign = format!(
        "kind = 'benchmark'\nruns = 1\nseed = 1\nbenchmark = {{ tools = ['tandem'], time_limit = '20s' }}\n\
         [app]\napk = {apk:?}\nmapping = 'mapping.txt'\nnever_tap = ['Keys']\nbug = {{ name = 'Forgetful#1', stack = 'stack.txt' }}"
    );
    fs::write(desk.join("study.toml"), campaign)?;
    let study = |mapping: &str| {
        fs::write(desk.join("mapping.txt"), mapping)?;
        tandem(desk, "run study.toml --jvm-devices 1 --out out", None)
    };
    study(MAPPING)?.expect_code(0)?;
    let clues = tandem(desk, "clues out/runs --bugs out/bugs --json", None)?.json()?;
    assert_eq!(clues["runs"][0]["found"], true, "{clues}");

    let refused = study("org.tandem.apps.Forgetful -> a.b:\n")?.expect_code(2)?;
    assert!(refused.stdout.contains("the mapping file is of another build"), "{refused:?}");
    Ok(())
}

#[test]
fn crashes_are_found_inside_a_bundle_and_behind_a_key_that_only_a_run_shows() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (desk, apk) = (folder.path(), own_apk("parcels"));
    tandem(desk, "run --jvm-devices 1 --kind intents --runs 1 --out out", Some(&apk))?
        .expect_code(1)?;
    let report = read_report(&desk.join("out"))?;
    let activity = &report["intents"]["apps"]["org.tandem.parcels"]["org.tandem.apps.Parcels"];
    assert_eq!(activity["extras_read"], json!(["box", "box/size", "weight"]));
    assert_eq!(activity["extras_missed"], json!(["weight"]));
    let findings = report["findings"].as_array().context("no findings")?;
    let cause = |finding: &Value| finding["triggers"][0]["combination"][0]["text"].clone();
    let mut causes: Vec<_> = findings.iter().map(cause).collect();
    causes.sort_by_key(Value::to_string);
    assert_eq!(
        causes,
        [r#"the extra "size" in the Bundle "box" is 7"#, r#"the extra "weight" is -1"#]
    );
    for id in findings.iter().filter_map(|finding| finding["id"].as_str()) {
        tandem(desk, &format!("replay out {id} --jvm-devices 1"), None)?.expect_code(1)?;
    }
    Ok(())
}

#[tokio::test]
async fn the_sender_gives_an_activity_each_type_as_it_was_meant() -> Result<()> {
    let phone = Phone::with("parcels", Policy::default()).await?;
    let uuid = "00000000-0000-4000-8000-000000000001";
    let values = [
        (SentType::Byte, "-1", "Byte[-1]".to_owned()),
        (SentType::Char, "97", "Character[a]".to_owned()),
        (SentType::Long, "9007199254740993", "Long[9007199254740993]".to_owned()),
        (SentType::String, "it's $(é)", "String[it's $(é)]".to_owned()),
        (SentType::BooleanArray, "true", "boolean[][[true]]".to_owned()),
        (SentType::ShortArray, ",", "short[][[]]".to_owned()),
        (SentType::NullList, "", "ArrayList[[null]]".to_owned()),
        (SentType::ParcelUuidArray, uuid, format!("Parcelable[][[{uuid}]]")),
        (SentType::Bundle, "", "{}".to_owned()),
    ];
    let extra = |(key, (kind, value, _)): (u8, &(_, &str, _))| {
        SentExtra::new(&key.to_string(), *kind, value.to_string())
    };
    let extras = (0..).zip(&values).map(extra).collect();
    let inner: String = values.iter().map(|(.., seen)| format!("{seen};")).collect();
    let boxed = SentExtra { extras, ..SentExtra::new("box", SentType::Bundle, String::new()) };
    let (activity, mime_type) = ("org.tandem.apps.Parcels".to_owned(), Some("x".to_owned()));
    let bare = Intent { activity, mime_type, ..Intent::default() };
    for (intent, seen) in [
        (Intent { extras: vec![boxed], ..bare.clone() }, format!("{{{{{inner}}};}}")),
        (Intent { empty_extras: true, ..bare.clone() }, "{}".to_owned()),
        (bare, "null".to_owned()),
    ] {
        let json = tandem_agent::adb::quote(&intent.described(&phone.0.package));
        phone.shell(&format!("app_process / tandem.sender.Send {json}")).await;
        assert_eq!(phone.notes().await, seen);
    }
    Ok(())
}
