//! A team's routine on an APK of our own: flows, links, a gate, triage and a regression suite.

use std::{fs, io::Write, os::unix::fs::PermissionsExt, process::Command};

use anyhow::{Context, Result};
use serde_json::json;
use tandem_tests::{Finished, Process, files_in, own_apk, read_report, tandem_with_jvm, tools};
use tempfile::TempDir;

const SECRET: &str = "open sesame";
const LOGIN: &str = "appId: org.tandem.ledger
---
- launchApp:
    clearState: true
- tapOn: password
- inputText: ${PASSWORD}
- hideKeyboard
- tapOn: Sign.*
- assertVisible: Balance
";

struct Desk(TempDir);

impl Desk {
    fn new() -> Result<Self> {
        let desk = Self(tempfile::tempdir()?);
        desk.write("login.yaml", LOGIN)?;
        for (name, apk) in [("1", "ledger"), ("2", "ledger-fixed"), ("3", "ledger-broken-again")] {
            fs::copy(own_apk(apk), desk.0.path().join(format!("{name}.apk")))?;
        }
        Ok(desk)
    }

    fn write(&self, name: &str, text: &str) -> Result<()> {
        Ok(fs::write(self.0.path().join(name), text)?)
    }

    fn read(&self, name: &str) -> Result<String> {
        Ok(fs::read_to_string(self.0.path().join(name))?)
    }

    fn command(&self, line: &str) -> Result<Command> {
        let mut command = tandem_with_jvm()?;
        command.current_dir(&self.0).args(line.split(' ')).env("TANDEM_SECRET_PASSWORD", SECRET);
        Ok(command)
    }

    fn run(&self, line: &str, code: i32) -> Result<Finished> {
        Process::run(&mut self.command(line)?)?.expect_code(code)
    }
}

#[test]
fn a_defect_fails_the_gate_is_muted_comes_back_is_fixed_and_returns() -> Result<()> {
    let desk = Desk::new()?;
    let gate = "run --jvm --apk 1.apk --setup login.yaml --strategy rotate --runs 1 --events 75 --commit c0ffee";
    desk.run(&format!("{gate} --out first --baseline none --allow-missing-baseline"), 1)?;
    let report = read_report(&desk.0.path().join("first"))?;
    let [finding] = &report["findings"].as_array().context("no findings")?[..] else {
        anyhow::bail!("{report}")
    };
    let id = finding["id"].as_str().context("no id")?;
    assert_eq!(finding["title"], "\"Note\" loses its text after a rotation");
    assert_eq!(finding["steps"][1]["text"], "Open the link ledger://note");
    assert_eq!(
        report["apps"]["org.tandem.ledger"]["unreached"],
        json!(["org.tandem.apps.Ledger$Archive"])
    );
    assert!(desk.read("first/report.md")?.contains("version 1.1 (1), commit c0ffee"));
    for file in files_in(&desk.0.path().join("first"))? {
        let is_apk = fs::read(&file)?.starts_with(b"PK");
        assert!(is_apk || !String::from_utf8_lossy(&fs::read(&file)?).contains(SECRET), "{file:?}");
    }
    let mut validate = Command::new(tools().join("sarif/bin/python"));
    validate.args(["-W", "ignore", "-m", "jsonschema", "--instance", "first/findings.sarif"]);
    Process::run(validate.arg(tools().join("sarif/schema.json")).current_dir(&desk.0))?
        .expect_code(0)?;

    desk.run(
        &format!(
            "triage first {id} --decision mute --reason later --ticket APP-7 --expires 2999-01-01"
        ),
        0,
    )?;
    desk.run(&format!("{gate} --out second"), 0)?;
    assert!(desk.read("second/junit.xml")?.contains("Muted until 2999-01-01: later (APP-7)"));
    desk.write("tandem-triage.toml", &desk.read("tandem-triage.toml")?.replace("2999", "1999"))?;
    let expired = desk.run(&format!("{gate} --out third --baseline first"), 1)?;
    assert!(expired.stdout.contains("which has come"), "{}", expired.stdout);

    let suite = "replay first --all --jvm --junit suite.xml --apk";
    desk.run(&format!("{suite} 2.apk"), 0)?;
    assert!(desk.read("suite.xml")?.contains(r#"tests="1" failures="0" errors="0""#));
    desk.run(&format!("{suite} 3.apk"), 1)?;
    assert!(desk.read("suite.xml")?.contains(r#"tests="1" failures="1""#));

    // The exported flow signs in by itself, so as a set-up it must get to its end only on the fixed build.
    desk.run(&format!("export first --format maestro --finding {id} --out found.yaml"), 0)?;
    desk.run("check-setup --jvm-devices 1 --apk 2.apk --setup found.yaml", 0)?;
    let stopped = desk.run("check-setup --jvm-devices 1 --apk 3.apk --setup found.yaml", 1)?;
    assert!(stopped.stdout.contains("found.yaml:"), "{}", stopped.stdout);
    Ok(())
}

#[test]
fn a_flow_is_played_under_each_strategy_and_keeps_its_secret() -> Result<()> {
    let desk = Desk::new()?;
    let note = "appId: org.tandem.ledger\n---\n- runFlow: login.yaml\n- openLink: ledger://note\n- tapOn: Note\n- inputText: ${WORDS}\n- assertVisible: ${WORDS}\n";
    desk.write("note.yaml", note)?;
    let run = "run --jvm --test note.yaml --flow-env WORDS=milk --strategy dark_mode --runs 1 --events 20 --apk";
    desk.run(&format!("{run} 2.apk"), 0)?;
    let report = desk.read("tandem-report/report.json")?;
    assert!(!report.contains(SECRET) && !report.contains(r#""passes":0"#), "{report}");

    desk.write("note.yaml", &format!("{note}- evalScript: ${{1}}\n"))?;
    let refused = desk.run(&format!("{run} 2.apk"), 2)?;
    assert!(
        refused.stderr.contains("note.yaml:8: Tandem does not support the command `evalScript`")
    );
    Ok(())
}

#[test]
fn a_set_up_is_tried_alone_on_an_archive_or_a_bundle_and_shows_where_it_stops() -> Result<()> {
    let desk = Desk::new()?;
    let mut archive = zip::ZipWriter::new(fs::File::create(desk.0.path().join("app.apks"))?);
    for (name, apk) in [("splits/base-de.apk", "ledger_de"), ("splits/base-master.apk", "ledger")] {
        archive.start_file(name, zip::write::SimpleFileOptions::default())?;
        archive.write_all(&fs::read(own_apk(apk))?)?;
    }
    archive.finish()?;
    let check = "check-setup --jvm-devices 1 --setup login.yaml --apk";
    let mut wrong = desk.command(&format!("{check} app.apks"))?;
    let said = Process::run(wrong.env("TANDEM_SECRET_PASSWORD", "nope"))?.expect_code(1)?.stdout;
    assert!(said.contains("login.yaml:9") && said.contains("Wrong password"), "{said}");
    assert!(fs::read(desk.0.path().join("tandem-setup/setup-screen.png"))?.starts_with(b"\x89PNG"));

    desk.write("app.aab", "")?;
    let tool = desk.0.path().join("bundletool");
    let mut bundle = desk.command(&format!("{check} app.aab"))?;
    bundle.env("TANDEM_BUNDLETOOL", &tool);
    assert!(Process::run(&mut bundle)?.expect_code(2)?.stderr.contains("needs `bundletool`"));
    fs::write(
        &tool,
        "#!/bin/sh\n[ \"$1 $2\" = 'build-apks --mode=universal' ] && cp app.apks \"${4#--output=}\"\n",
    )?;
    fs::set_permissions(&tool, fs::Permissions::from_mode(0o755))?;
    Process::run(&mut bundle)?.expect_code(0).map(drop)
}
