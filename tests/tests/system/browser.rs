//! The dashboard and the report in headless Chromium.

use std::{fs, process::Command};

use tandem_report::{Folder, Report};
use tandem_tests::{
    Farm, Process, Sim, files_in, free_port, repository, tandem, tandem_with_jvm, tools,
};

const TOKEN: &str = "a-token-for-this-test-only";
const CAMPAIGN: &str = r#"
name = "<img src=x onerror=ran=1><script>ran=1</script>"
strategies = ["display_immediate_1"]
time = "1h"
events = 6
app.package = "org.tandem.markup"
"#;

fn browser(args: &[&str]) -> Command {
    let mut node = Command::new("node");
    node.arg(repository().join("tests/browser/browser.mjs")).args(args);
    node.env("NODE_PATH", tools().join("playwright/node_modules"));
    node
}

#[test]
fn a_browser_follows_a_campaign_to_a_finding_whose_markup_stays_text() -> anyhow::Result<()> {
    let dir = tempfile::tempdir()?;
    fs::write(dir.path().join("tokens"), format!("agent {TOKEN}\nsubmitter {TOKEN}\n"))?;
    fs::write(dir.path().join("campaign.toml"), CAMPAIGN)?;
    let address = format!("127.0.0.1:{}", free_port()?);
    let url = format!("http://{address}");
    let command = |line: &str| {
        let mut command = tandem();
        command.args(line.split(' ')).current_dir(&dir);
        command.env("TANDEM_COORDINATOR", &url).env("TANDEM_TOKEN", TOKEN);
        command
    };
    let _coordinator = Process::spawn(&mut command(&format!(
        "coordinator --listen {address} --data-dir farm --tokens-file tokens"
    )))?;
    let id = Process::run(&mut command("submit campaign.toml"))?.expect_code(0)?.stdout;

    let mut watcher = Process::spawn(&mut browser(&["dashboard", &url, TOKEN]))?;
    assert_eq!(watcher.first_line()?.trim(), "watching");
    let app = repository().join("tests/browser/markup.toml");
    let sim = Sim::start(&["--helpers", "--app", &app.to_string_lossy()])?;
    let _agent = Process::spawn(&mut command(&format!(
        "agent --adb-server {} --data-dir agent --lock-dir agent",
        sim.address
    )))?;
    watcher.wait()?.expect_code(0)?;

    Process::run(&mut command(&format!("report {} --out report", id.trim())))?.expect_code(3)?;
    let page = dir.path().join("report/index.html");
    Process::run(&mut browser(&["report", &page.to_string_lossy()]))?.expect_code(0)?;
    Ok(())
}

#[test]
fn a_viewer_cannot_cancel_can_sign_out_and_is_told_when_the_coordinator_is_down()
-> anyhow::Result<()> {
    let tokens = tempfile::NamedTempFile::new()?;
    fs::write(&tokens, format!("viewer kim viewer-{TOKEN}\nsubmitter shop {TOKEN}"))?;
    let environment = vec![("TANDEM_TOKEN".into(), TOKEN.into())];
    let mut farm = Farm::of(1, &["--tokens-file", &tokens.path().to_string_lossy()], environment)?;
    farm.submit(&format!("name = '{}'\napp.package = 'org.example'", "W".repeat(200)))?;
    let url = format!("http://127.0.0.1:{}", farm.coordinators[0].port);
    let mut viewer = Process::spawn(&mut browser(&["viewer", &url, &format!("viewer-{TOKEN}")]))?;
    viewer.first_line()?;
    farm.coordinators[0].process.kill()?;
    viewer.wait()?.expect_code(0).map(drop)
}

#[test]
fn five_hundred_findings_of_a_real_app_can_be_searched_sorted_played_and_linked()
-> anyhow::Result<()> {
    let dir = tempfile::tempdir()?;
    let flow = "appId: a\n---\n- tapOn: App\n- tapOn: Menu\n- tapOn: Inflate from XML\n- tapOn: More options\n";
    fs::write(dir.path().join("menu.yaml"), flow)?;
    let mut run = tandem_with_jvm()?;
    run.args(
        "run --jvm --test menu.yaml --strategy rotate --runs 1 --events 6 --out real --apk"
            .split(' '),
    );
    Process::run(run.arg(tools().join("apks/ApiDemos-debug.apk")).current_dir(&dir))?
        .expect_code(1)?;

    let mut report = Report::read(&dir.path().join("real"))?;
    let real = std::mem::take(&mut report.findings);
    for (number, mut finding) in (0..500).zip(real.into_iter().cycle()) {
        (finding.id, finding.repeat_of) = (format!("{:012x}", number + 1), None);
        (finding.title, finding.occurrences) = (format!("{} copy-{number}", finding.title), number);
        if number % 5 == 0 {
            finding.strategies = vec!["dark_mode".parse()?];
        }
        report.findings.push(finding);
    }
    let mut folder = Folder::create(dir.path().join("many"))?;
    for file in files_in(&dir.path().join("real/evidence"))? {
        let bytes = fs::read(file)?;
        folder.add_evidence(tandem_shared::blob::BlobId::of(&bytes), &bytes)?;
    }
    let page = folder.finish(&report)?;
    Process::run(&mut browser(&["many", &page.to_string_lossy()]))?.expect_code(0).map(drop)
}
