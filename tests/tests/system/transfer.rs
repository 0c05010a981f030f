//! `tandem transfer` and its campaign.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;
use serde_json::{Value, json};
use tandem_agent::model::ModelFiles;
use tandem_analysis::kinds::transfer::{Inventory, Matcher};
use tandem_shared::gui_test::Test;
use tandem_sim::{App, DeviceConfig};
use tandem_tests::{Devices, Finished, Process, read_report, repository, tandem, tools};

use crate::standard::Desk;

const QUERY: &str = r#"{"id": "q", "source": {"type": "fillable", "id": "town"}, "candidates": [
    {"type": "fillable", "id": "price"}, {"type": "fillable", "id": "city"}, {"type": "label", "id": "town"}]}"#;

fn todo() -> PathBuf {
    repository().join("tests/families/todo")
}

fn real_data() -> PathBuf {
    repository().join("../shared/data/test-transfer")
}

fn app(name: &str) -> Result<App> {
    Ok(App::load(&todo().join(format!("apps/{name}.toml")))?)
}

fn devices(count: usize, apps: Vec<App>) -> Result<Devices> {
    Devices::changed(count, |device| device.apps = apps)
}

fn check(desk: &Desk, devices: &Devices, test: &Path, args: &[&str]) -> Result<Finished> {
    let mut command = tandem();
    command.current_dir(desk.0.path()).args(["transfer", "check"]).arg(test).args(args);
    Process::run(command.args([
        "--data-dir",
        "state",
        "--lock-dir",
        ".",
        "--adb-server",
        &devices.address(),
    ]))
}

fn scores(output: &Finished) -> Result<Vec<Vec<f64>>> {
    let scores =
        |line| Ok(serde_json::from_value(serde_json::from_str::<Value>(line)?["scores"].take())?);
    output.stdout.lines().map(scores).collect()
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_evaluator_agrees_with_craftdroid_on_real_data() -> Result<()> {
    let scored = Process::run(tandem().args(["transfer", "evaluate", "--json"]).arg(real_data()))?;
    let row = |one: &Value| {
        let counts = ["gui", "oracle"].map(|steps| {
            ["tp", "fp", "fn", "tn"].map(|count| one[steps][count].to_string()).join(",")
        });
        format!(
            "{},{},{}",
            one["transfer"].as_str().unwrap(),
            counts.join(","),
            u8::from(one["finished"] == true)
        )
    };
    let ours: Vec<_> =
        scored.expect_code(0)?.json()?["transfers"].as_array().unwrap().iter().map(row).collect();
    let expected = fs::read_to_string(real_data().join("expected-evaluation.csv"))?;
    let mut expected: Vec<_> = expected.lines().skip(1).collect();
    expected.sort_unstable();
    assert_eq!(expected.len(), 120);
    assert_eq!(ours, expected);
    Ok(())
}

#[test]
#[ignore = "needs ../shared/data"]
fn every_test_in_real_data_is_written_back_as_it_was() -> Result<()> {
    let (mut open, mut tests) = (vec![real_data().join("test_repo")], 0);
    while let Some(path) = open.pop() {
        open.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
        if path.extension().is_some_and(|extension| extension == "json") {
            let file = fs::read(&path)?;
            let written: Value = serde_json::from_str(&Test::read(&file[..])?.to_json())?;
            assert_eq!(written, serde_json::from_slice::<Value>(&file)?, "{}", path.display());
            tests += 1;
        }
    }
    assert_eq!(tests, 150);
    Ok(())
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_matcher_keeps_its_figures_on_real_data() -> Result<()> {
    let matcher = Matcher::new(Some(ModelFiles::in_folder(&tools().join("model"))?.load()?));
    let mut ranks = Vec::new();
    for line in fs::read_to_string(real_data().join("queries.jsonl"))?.lines() {
        let mut query: Value = serde_json::from_str(line)?;
        let source = serde_json::from_value(query["source"].take())?;
        let candidates: Vec<_> = serde_json::from_value(query["candidates"].take())?;
        let scores = matcher.rank(&source, &candidates);
        let own = scores[query["answer"].as_u64().unwrap() as usize];
        // A tie counts as the last of its places, which is stricter than the study's rule.
        ranks.push(scores.iter().filter(|&&score| score > own - 1e-6).count() as f64);
    }
    assert_eq!(ranks.len(), 229);
    let top = ranks.iter().filter(|&&rank| rank == 1.0).count() as f64 / 229.0;
    let mrr = ranks.iter().map(|rank| rank.recip()).sum::<f64>() / 229.0;
    assert!(top >= 0.78 && mrr >= 0.86, "Top-1 {top}, MRR {mrr}");
    Ok(())
}

/// Stands for the model hub, and answers each request with what `body` gives for the file's name.
fn hub(requests: usize, body: fn(&str) -> Vec<u8>) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = format!("http://{}", listener.local_addr()?);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().take(requests) {
            let head: Vec<_> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let path = head[0].split(' ').nth(1).unwrap_or_default();
            let body = body(path.rsplit('/').next().unwrap_or_default());
            let size = body.len();
            write!(
                stream,
                "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {size}\r\n\r\n"
            )?;
            stream.write_all(&body)?;
        }
        std::io::Result::Ok(())
    });
    Ok(address)
}

#[test]
fn the_model_is_downloaded_once_and_words_stand_in_for_a_wrong_one() -> Result<()> {
    let home = tempfile::tempdir()?;
    fs::write(home.path().join("queries"), format!("\u{feff}{}\r\n\r\n", QUERY.replace('\n', "")))?;
    let rank = |hub: &str| {
        let mut command = tandem();
        command.current_dir(&home).env("HOME", home.path()).env("HF_ENDPOINT", hub);
        Process::run(command.args(["transfer", "rank", "queries"]))?.expect_code(0)
    };
    let by_words = rank(&hub(1, |_| b"something else".to_vec())?)?;
    assert!(
        by_words.stderr.contains("SHA-256") && by_words.stderr.contains("word overlap"),
        "{by_words:?}"
    );
    assert!(matches!(scores(&by_words)?[0][..], [price, city, -1.0] if price == city));

    let hub = hub(2, |file| fs::read(tools().join("model").join(file)).unwrap())?;
    let (first, second) = (rank(&hub)?, rank(&hub)?);
    assert!(
        first.stderr.contains("downloading") && second.stderr.is_empty(),
        "{first:?} {second:?}"
    );
    assert!(matches!(scores(&second)?[0][..], [price, city, -1.0] if price < city));
    Ok(())
}

#[test]
fn a_check_names_the_step_that_fails_and_records_a_test_that_passes() -> Result<()> {
    let (desk, test) = (Desk::new()?, todo().join("tests/remove/quill.json"));
    let sound = devices(1, vec![app("quill")?.fixed()])?;
    check(&desk, &sound, &test, &[])?.expect_code(2)?;
    check(&desk, &sound, &test, &["--package", "org.tandem.quill", "--out", "whole.json"])?
        .expect_code(0)?;
    let whole: Value = serde_json::from_slice(&fs::read(desk.0.path().join("whole.json"))?)?;
    assert_eq!([&whole[1]["hint"], &whole[1]["activity"]], ["Title", ".EditorActivity"]);

    let broken = devices(1, Vec::from_iter(app("quill")?.with_only("remove")))?;
    let failed =
        check(&desk, &broken, Path::new("whole.json"), &["--json"])?.expect_code(1)?.json()?;
    assert_eq!(failed["failed_step"], 6);
    assert_eq!(failed["reason"], "\"Buy oat milk\" did not go within 10 s");
    Ok(())
}

/// Sends on Enter alone, hides its result below the fold, and crashes on one button.
const RELAY: &str = r#"
format = 1
package = "org.example.relay"
launcher = "main"
strings.en.app_name = "Relay"
[screens.main]
saved = { draft = "", sent = "" }
views = [
  { input = "'Message'", id = "message", bind = "draft", on_enter = "sent = draft; draft = ''" },
  { button = "'Next'", tap = "throw('java.lang.IllegalStateException', 'no next')" },
  { space = 600 },
  { when = "sent", text = "'Sent ' + sent", id = "status" },
]"#;

#[test]
fn keys_and_scrolling_work_on_a_device_without_helpers() -> Result<()> {
    let (desk, apps) = (Desk::new()?, vec![App::parse(RELAY, "the relay")?]);
    let devices = Devices::changed(1, |device| (device.apps, device.helpers) = (apps, false))?;
    let gui = |action| json!({"event_type": "gui", "resource-id": "message", "action": action});
    let other = |action| json!({"event_type": "oracle", "action": action});
    let test = json!([
        gui(json!(["send_keys", "ab"])),
        gui(json!(["send_keys_and_hide_keyboard", "c"])),
        other(json!(["wait_until_element_presence", 1, "xpath", "//*[@text='abc']"])),
        gui(json!(["send_keys_and_enter", "it's"])),
        other(json!(["wait_until_element_invisible", 1, "id", "status"])),
        other(json!(["restart_app"])),
        other(json!(["sleep", 1])),
        {"event_type": "gui", "class": "android.widget.ScrollView", "action": ["swipe_up"]},
        other(json!(["wait_until_text_presence", 1, "text", "Sent it's"])),
    ]);
    fs::write(desk.0.path().join("test.json"), test.to_string())?;
    check(&desk, &devices, Path::new("test.json"), &["--package", "org.example.relay"])?
        .expect_code(0)?;
    Ok(())
}

fn campaign(test: &Path, packages: &[&str], keys: &str) -> String {
    let apps: String =
        packages.iter().map(|package| format!("[[apps]]\npackage = '{package}'\n")).collect();
    format!(
        "kind = 'transfer'\n{apps}[transfer]\ntests = ['{}']\nmatcher = 'words'\n{keys}",
        test.display()
    )
}

/// The report's entry for `test`, carried to `package`.
fn carried(desk: &Desk, devices: &Devices, test: &Value, package: &str) -> Result<Value> {
    fs::write(desk.0.path().join("test.json"), test.to_string())?;
    desk.run(&campaign(Path::new("test.json"), &[package], ""), devices, &[])?;
    Ok(desk.report()?["transfer"]["transfers"][0].take())
}

#[test]
fn a_transfer_finds_enter_and_scrolls_and_reports_a_crash_on_its_way() -> Result<()> {
    let (desk, devices) = (Desk::new()?, devices(1, vec![App::parse(RELAY, "the relay")?])?);
    let test = json!([
        {"event_type": "gui", "hint": "Your message", "action": ["send_keys", "Hello there"]},
        {"event_type": "oracle", "action": ["wait_until_text_presence", 1, "text", "Hello there"]},
    ]);
    fs::write(desk.0.path().join("test.json"), test.to_string())?;
    desk.run(&campaign(Path::new("test.json"), &["org.example.relay"], ""), &devices, &[])?
        .expect_code(1)?;
    let report = desk.report()?;
    let transfer = &report["transfer"]["transfers"][0];
    let actions: Vec<_> = transfer["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| &row["target"]["action"][0])
        .collect();
    assert_eq!(actions, ["send_keys_and_enter", "swipe_up", "wait_until_element_presence"]);
    assert_eq!([&transfer["verdict"], &report["findings"][0]["kind"]], ["success", "crash"]);
    Ok(())
}

/// Two forms keep any name, the second suggests it first, and a city goes only with all the others.
const ATLAS: &str = r#"
format = 1
package = "org.example.atlas"
launcher = "main"
strings.en.app_name = "Atlas"
disk = { trips = [], cities = [] }
[screens.main]
title = "'Atlas'"
actions = [{ label = "'Delete all'", icon = "'delete'", tap = "cities = []" }]
views = [
  { button = "'New trip'", tap = "open('trip')" },
  { button = "'Cities'", tap = "open('city')" },
  { each = "trips + cities", tile = "item", tap = "snack('Nothing planned')" },
]
[screens.trip]
saved = { name = "" }
views = [
  { input = "'Heading'", id = "heading", bind = "name" },
  { button = "'Save'", tap = "trips += [name]; finish()" },
]
[screens.city]
saved = { name = "" }
views = [
  { input = "'Which city?'", id = "which", bind = "name" },
  { when = "name", tile = "name", tap = "cities += [name]; finish()" },
]"#;

#[test]
fn a_way_that_may_be_another_feature_is_replaced_or_is_no_success() -> Result<()> {
    let (desk, devices) = (Desk::new()?, devices(1, vec![App::parse(ATLAS, "the atlas")?])?);
    let gui = |text, action| json!({"event_type": "gui", "text": text, "action": [action]});
    let wait = |until| json!({"event_type": "oracle", "action": [until, 1, "text", "Lisbon"]});
    let carry = |opener, more: &[Value]| -> Result<_> {
        let typing =
            json!({"event_type": "gui", "hint": "Name", "action": ["send_keys", "Lisbon"]});
        let adds =
            [gui(opener, "click"), typing, gui("Save", "click"), wait("wait_until_text_presence")];
        let test = json!([&adds, more].concat());
        let transfer = carried(&desk, &devices, &test, "org.example.atlas")?;
        let rows = transfer["rows"].as_array().unwrap().iter();
        let taps = rows.map(|row| &row["target"]).filter(|event| event["action"][0] == "click");
        let taps: Vec<_> = taps.map(|tap| tap["text"].clone()).collect();
        Ok((transfer["verdict"].clone(), transfer["problems"].to_string(), taps))
    };
    let (verdict, problems, taps) = carry("New city", &[])?;
    assert_eq!(verdict, "success", "{problems}");
    assert_eq!(taps, ["Cities", "Lisbon"]);

    let (verdict, problems, _) = carry("New place", &[])?;
    assert!(verdict == "partial" && problems.contains("in another form as well"), "{problems}");

    let removes =
        [gui("Lisbon", "long_press"), gui("Delete", "click"), wait("wait_until_text_invisible")];
    let (verdict, problems, _) = carry("New city", &removes)?;
    assert!(verdict == "partial" && problems.contains("not about that item"), "{problems}");
    Ok(())
}

/// The only form is that of an entry which is there already.
const LOGBOOK: &str = r#"
format = 1
package = "org.example.logbook"
launcher = "main"
strings.en.app_name = "Logbook"
disk = { kept = "Morning run" }
[screens.main]
title = "'Logbook'"
views = [{ tile = "kept", tap = "open('entry')" }]
[screens.entry]
views = [
  { input = "'Name'", id = "name", bind = "kept" },
  { button = "'Save'", tap = "finish()" },
]"#;

#[test]
fn a_blank_that_the_source_fills_in_is_not_answered_by_overwriting_an_item() -> Result<()> {
    let (desk, devices) = (Desk::new()?, devices(1, vec![App::parse(LOGBOOK, "the logbook")?])?);
    let verdict = |held: &str| -> Result<_> {
        let typing = ["clear_and_send_keys", "Evening swim"];
        let test = json!([
            {"event_type": "gui", "text": "Workout", "action": ["click"]},
            {"event_type": "gui", "hint": "Name", "text": held, "action": typing},
            {"event_type": "gui", "text": "Save", "action": ["click"]},
            {"event_type": "oracle", "action": ["wait_until_text_presence", 1, "text", typing[1]]},
        ]);
        Ok(carried(&desk, &devices, &test, "org.example.logbook")?["verdict"].take())
    };
    assert_eq!(verdict("Workout")?, "success");
    assert_eq!(verdict("")?, "failed");
    Ok(())
}

#[test]
fn a_transfer_is_the_same_on_one_device_and_on_three_and_can_be_scored() -> Result<()> {
    let (desk, apps) = (Desk::new()?, ["quill", "chores"].map(|name| app(name).unwrap().fixed()));
    let devices = devices(3, apps.into())?;
    fs::create_dir_all(desk.0.path().join("remove"))?;
    for name in ["quill", "chores"] {
        let flags =
            ["--package", &format!("org.tandem.{name}"), "--out", &format!("remove/{name}.json")];
        check(&desk, &devices, &todo().join(format!("tests/remove/{name}.json")), &flags)?
            .expect_code(0)?;
    }
    let result = desk.0.path().join("out/tests/quill-org.tandem.chores-remove.json");
    let carry = |keys| -> Result<_> {
        desk.run(
            &campaign(Path::new("remove/quill.json"), &["org.tandem.chores"], keys),
            &devices,
            &[],
        )?
        .expect_code(0)?;
        Ok(fs::read_to_string(&result)?)
    };
    let alone = carry("")?;
    let taps = || {
        devices
            .all()
            .iter()
            .map(|device| device.calls().iter().filter(|call| call.contains("click")).count())
    };
    let before: Vec<_> = taps().collect();
    assert_eq!(carry("devices_at_once = 3")?, alone);
    assert!(taps().zip(before).all(|(now, before)| now > before), "a device stood idle");
    assert!(fs::read_to_string(result.with_extension("yaml"))?.contains("- longPressOn:"));
    devices.check_restored()?;

    let scored = Process::run(
        tandem().args(["transfer", "evaluate", "--json"]).arg(desk.0.path()).arg(todo()),
    )?;
    let all = &scored.expect_code(0)?.json()?["totals"]["all"];
    assert_eq!([&all["tp"], &all["fp"], &all["fn"]], [6, 0, 0]);
    Ok(())
}

#[test]
fn the_demo_does_not_call_a_broken_feature_a_success() -> Result<()> {
    let out = tempfile::tempdir()?;
    for (flags, last) in [(&[][..], "partial"), (&["--fixed"], "success")] {
        Process::run(tandem().args(["demo", "transfer", "--out"]).arg(out.path()).args(flags))?
            .expect_code(0)?;
        let report = read_report(out.path())?;
        let transfers = report["transfer"]["transfers"].as_array().unwrap();
        assert_eq!(
            Vec::from_iter(transfers.iter().map(|one| &one["verdict"])),
            ["success", "success", last]
        );
        let junit = fs::read_to_string(out.path().join("junit.xml"))?;
        assert_eq!(junit.contains("<failure"), flags.is_empty());
    }
    Ok(())
}

#[test]
fn tests_log_in_and_then_meet_a_strategy_at_every_step() -> Result<()> {
    let (desk, devices) = (Desk::new()?, Devices::start(vec![DeviceConfig::new(30); 2])?);
    let gui = |id, action| json!({"event_type": "gui", "resource-id": id, "action": action});
    let log_in = json!([
        gui("email", json!(["send_keys", "ada@example.org"])),
        gui("password", json!(["send_keys_and_enter", "open sesame"])),
        gui("sign_in", json!(["click"])),
        {"event_type": "oracle", "action": ["wait_until_element_presence", 5, "id", "balance"]},
    ]);
    let pay = json!([
        gui("send", json!(["click"])),
        gui("recipient", json!(["send_keys", "Kim"])),
        gui("pay", json!(["click"])),
    ]);
    fs::write(desk.0.path().join("log_in.json"), log_in.to_string())?;
    fs::write(desk.0.path().join("pay.json"), pay.to_string())?;
    let campaign = "runs = 1\nevents = 4\nstrategies = ['display_immediate_1']\n\
        [app]\npackage = 'org.tandem.purse'\nsetup = { steps = [{ test = 'log_in.json' }], until = 'Balance' }";
    desk.run(campaign, &devices, &["--test", "pay.json"])?.expect_code(1)?;
    let finding = &desk.report()?["findings"][0];
    assert_eq!(finding["kind"], "lost_value");
    assert!(
        finding["steps"][2]["text"].as_str().unwrap().starts_with("Type \"Kim\""),
        "{finding:#}"
    );
    Ok(())
}

#[test]
fn an_apk_gives_its_layouts_menus_and_strings() -> Result<()> {
    const ANDROID: &str = "xmlns:android='http://schemas.android.com/apk/res/android'";
    let folder = tempfile::tempdir()?;
    for (path, text) in [
        (
            "AndroidManifest.xml",
            format!(
                "<manifest {ANDROID} package='org.app'><uses-sdk android:minSdkVersion='21'/></manifest>"
            ),
        ),
        (
            "res/values/strings.xml",
            "<resources><string name='town'>Town</string></resources>".to_owned(),
        ),
        ("res/drawable/ic_pen.xml", "<shape/>".to_owned()),
        (
            "res/menu/more.xml",
            format!(
                "<menu {ANDROID}><item android:id='@+id/go' android:title='Go' android:icon='@drawable/ic_pen'/></menu>"
            ),
        ),
        (
            "res/layout/form.xml",
            format!(
                "<FrameLayout {ANDROID}><EditText android:id='@+id/f1' android:hint='@string/town'/>\
            <ImageButton android:contentDescription='Edit' android:src='@drawable/ic_pen'/><Button android:text='@string/town'/></FrameLayout>"
            ),
        ),
    ] {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap())?;
        fs::write(path, text)?;
    }
    let build = "package -M AndroidManifest.xml -S res -F app.apk -I /usr/share/android-framework-res/framework-res.apk";
    Process::run(Command::new("aapt").current_dir(&folder).args(build.split(' ')))?
        .expect_code(0)?;
    let inventory = json!(Inventory::from_apk(fs::File::open(folder.path().join("app.apk"))?)?);
    let keys = ["class", "id", "text", "parent_text", "content_desc", "file_name"];
    let describe = |one: &Value| {
        format!(
            "{}: {}",
            one["place"].as_str().unwrap(),
            keys.map(|key| one["widget"][key].as_str().unwrap()).join(",")
        )
    };
    let widgets: Vec<_> = inventory["widgets"].as_array().unwrap().iter().map(describe).collect();
    let expected = [
        "form: EditText,f1,,Town,,",
        "form: ImageButton,,,,Edit,ic_pen",
        "form: Button,,Town,,,",
        "more: item,go,Go,,,ic_pen",
    ];
    assert_eq!(widgets, expected);
    Ok(())
}

#[test]
fn wrong_input_is_refused_before_a_device_or_the_model_is_looked_for() -> Result<()> {
    let (desk, devices) = (Desk::new()?, devices(1, Vec::new())?);
    let test = todo().join("tests/add/quill.json");
    fs::write(
        desk.0.path().join("bad.json"),
        r#"[{"event_type": "gui", "text": "A", "action": ["clik"]}]"#,
    )?;
    for (test, keys, cause) in [
        (Path::new("bad.json"), "", "step 1: there is no action `clik`"),
        (Path::new("absent.json"), "", "absent.json"),
        (&test, "threshold = 40", "from 0 to 1"),
        (&test, "sa_info = ['.']", "AndroidManifest.xml"),
        (&test, "devices_at_once = 2", "devices_at_once"),
    ] {
        let refused =
            desk.run(&campaign(test, &["org.app"], keys), &devices, &[])?.expect_code(2)?;
        assert!(refused.stderr.contains(cause), "{refused:?}");
    }
    Ok(())
}
