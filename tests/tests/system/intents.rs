//! The `intents` campaign, and the suites that it sends.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    process::Command,
};

use anyhow::{Context, Result};
use serde::Deserialize;
use tandem_shared::{
    finding::Finding,
    kinds::intents::{ActivityResult, RowOutcome},
};
use tandem_sim::{App, DeviceConfig};
use tandem_tests::{
    AdbServer, Devices, Finished, Process, Sim, has_planted_inputs, read_report, repository,
    tandem, tandem_with_jvm,
};
use tempfile::{TempDir, tempdir};

const COURIER: &str = "org.tandem.courier";
const PICKUP: &str = "org.tandem.courier.PickupActivity";

#[derive(Debug, Deserialize)]
struct Report {
    findings: Vec<Finding>,
    suspicions: Vec<Finding>,
    intents: Section,
}

#[derive(Debug, Deserialize)]
struct Section {
    apps: BTreeMap<String, BTreeMap<String, ActivityResult>>,
}

impl Report {
    fn read(dir: &Path) -> Result<Self> {
        Ok(serde_json::from_value(read_report(dir)?)?)
    }
}

fn run(dir: &Path, args: &[&str]) -> Result<Finished> {
    Process::run(tandem().current_dir(dir).env("TANDEM_DATA_DIR", dir.join("data")).args(args))
}

/// A folder with `app.apk`, and devices that can run it once it is installed.
fn courier(count: usize, fixed: bool) -> Result<(TempDir, Devices)> {
    let samples = App::intent_samples().into_iter().find(|(app, _)| app.package() == COURIER);
    let ((app, apk), dir) = (samples.context("no such sample")?, tempdir()?);
    fs::write(dir.path().join("app.apk"), apk)?;
    let device = DeviceConfig { apps: vec![app], fixed, ..DeviceConfig::bare(30) };
    Ok((dir, Devices::start(vec![device; count])?))
}

fn campaign(dir: &Path, devices: &Devices, rest: &str) -> Result<Finished> {
    fs::write(dir.join("c.toml"), format!("kind = 'intents'\napp.apk = 'app.apk'\n{rest}"))?;
    run(dir, &["run", "c.toml", "--adb-server", &devices.address(), "--out", "out"])
}

#[test]
fn the_demo_reports_each_planted_crash_once_with_its_combination() -> Result<()> {
    let dir = tempdir()?;
    let mut without_tools = tandem();
    without_tools.current_dir(&dir).env("PATH", dir.path());
    Process::run(without_tools.args(["demo", "intents", "--out", "out"]))?.expect_code(0)?;
    let report = Report::read(&dir.path().join("out"))?;
    let mut planted = 0;
    for (app, _) in App::intent_samples() {
        for defect in app.defects() {
            let own = report.findings.iter().filter(|finding| finding.package == app.package());
            let matches = own.filter(|finding| has_planted_inputs(finding, defect)).count();
            assert_eq!(matches, 1, "{} in {report:#?}", defect.id);
            planted += 1;
        }
    }
    assert_eq!((report.findings.len(), report.suspicions.len()), (planted, 0));
    let activities = |finding: &Finding| {
        finding.triggers.iter().map(|it| &it.intent.activity).collect::<BTreeSet<_>>().len()
    };
    assert!(report.findings.iter().all(|finding| activities(finding) == finding.triggers.len()));
    assert_eq!(report.findings.iter().map(activities).max(), Some(2), "one cause is in two places");

    run(dir.path(), &["demo", "intents", "--fixed", "--out", "out"])?.expect_code(0)?;
    let repaired = Report::read(&dir.path().join("out"))?;
    assert_eq!((repaired.findings, repaired.suspicions), (vec![], vec![]));
    Ok(())
}

#[test]
fn a_crash_fails_the_run_and_recurs_by_replay_and_by_its_pasted_line() -> Result<()> {
    let (dir, devices) = courier(2, false)?;
    let dir = dir.path();
    campaign(dir, &devices, "runs = 4\n[intents]\nactivities = ['Track*']")?.expect_code(1)?;
    devices.check_restored()?;
    devices.all().iter().for_each(|device| assert_eq!(device.refusals(), [""; 0]));
    let report = Report::read(&dir.join("out"))?;
    let finding = report.findings.iter().find(|it| it.title.contains("Links.parcelCode"));
    let finding = finding.with_context(|| format!("{report:#?}"))?;
    let command = &finding.triggers[0].command;
    assert!(fs::read_to_string(dir.join("out/junit.xml"))?.contains("adb shell am start"));

    let replay = |devices: &Devices| {
        run(dir, &["replay", "out", &finding.id, "--adb-server", &devices.address()])
    };
    replay(&devices)?.expect_code(1)?;
    replay(&courier(1, true)?.1)?.expect_code(0)?;

    let app = repository().join("sim/apps/intents/courier.toml");
    let (sim, adb) = (Sim::start_adbd(1, &["--app", &app.to_string_lossy()])?, AdbServer::start()?);
    adb.connect(&sim.address)?;
    let port = adb.address.rsplit(':').next().unwrap_or_default();
    let script = format!("{command} && adb logcat -d -b crash");
    let mut shell = Command::new("sh");
    shell
        .env("ANDROID_ADB_SERVER_PORT", port)
        .env_remove("ADB_SERVER_SOCKET")
        .args(["-c", &script]);
    assert!(Process::run(&mut shell)?.expect_code(0)?.stdout.contains("Links.parcelCode"));
    Ok(())
}

#[test]
fn a_written_suite_can_be_edited_and_what_cannot_be_sent_is_reported() -> Result<()> {
    let (dir, devices) = courier(1, false)?;
    let dir = dir.path();
    let model = ["intents", "model", "app.apk", "--path-strength", "2", "--out", "."];
    run(dir, &model)?.expect_code(0)?;
    let suite = fs::read_to_string(dir.join(format!("{PICKUP}.csv")))?;
    let header: Vec<_> = suite.lines().next().unwrap_or_default().split(',').collect();
    let empty_bundle: Vec<_> =
        header.iter().map(|&name| if name == "extra" { "$#EMPTY#$" } else { "*" }).collect();
    fs::write(dir.join("s.csv"), suite.replace('\n', "\r\n") + &empty_bundle.join(","))?;
    let rows = suite.lines().count() as u64;

    let table =
        |class| format!("runs = 1\n[[intents.suites]]\nactivity = '{class}'\nfile = 's.csv'");
    let printed = campaign(dir, &devices, &table(PICKUP))?.expect_code(1)?.stdout;
    assert!(
        printed.contains(&format!("with a JDK and Maven on this host (row {rows})")),
        "{printed}"
    );
    // Other commands read the whole report, with its rows that were not sent.
    tandem_report::Report::read(&dir.join("out"))?;
    let section = Report::read(&dir.join("out"))?.intents;
    let outcomes = &section.apps[COURIER][PICKUP].outcomes;
    assert_eq!((outcomes[&RowOutcome::Unsendable], outcomes.values().sum()), (1, rows));

    // `tandem setup` leaves the sender among the helpers.
    let mut setup = tandem_with_jvm()?;
    let runtime =
        Process::run(setup.args(["setup", "--jvm", "--json"]))?.json()?["jvm_runtime"].take();
    let sender = Path::new(runtime.as_str().context("no runtime")?).join(tandem_sim::jvm::SENDER);
    fs::copy(sender, dir.join(tandem_agent::helpers::SENDER))?;
    let mut again = tandem();
    again.current_dir(dir).env("TANDEM_HELPERS", dir).args(["run", "c.toml", "--out", "out"]);
    Process::run(again.args(["--adb-server", &devices.address()]))?.expect_code(1)?;
    let section = Report::read(&dir.join("out"))?.intents;
    assert_eq!(section.apps[COURIER][PICKUP].undelivered, BTreeMap::new());

    let missing = campaign(dir, &devices, &table("org.tandem.courier.Gone"))?.expect_code(3)?;
    assert!(missing.stdout.contains("No Intent reached org.tandem.courier.Gone"), "{missing:?}");
    let short = campaign(dir, &devices, &table(".PickupActivity"))?.expect_code(2)?;
    assert!(short.stderr.contains("with its package"), "{short:?}");
    let none = campaign(dir, &devices, "intents.skip = ['*']")?.expect_code(2)?;
    assert!(format!("{none:?}").contains("leave none of the exported activities"));
    let misspelt = campaign(dir, &devices, "intents.skip = ['PikupActivity']")?.expect_code(2)?;
    assert!(misspelt.stderr.contains(&format!("did you mean `{PICKUP}`?")), "{misspelt:?}");
    Ok(())
}

#[test]
fn cover_prints_a_suite_or_says_what_is_wrong() -> Result<()> {
    let dir = tempdir()?;
    let cover = |model: &str| {
        fs::write(dir.path().join("m.acts"), model)?;
        run(dir.path(), &["intents", "cover", "m.acts", "--strength", "2"])
    };
    let model = "[Parameter]\na (int) : 1, 2\nb : \"x,y\", z\n[Constraint]\na = 1 => b = \"z\"\n";
    let suite = cover(model)?.expect_code(0)?.stdout;
    let (header, rows) = suite.split_once('\n').context("no header")?;
    assert_eq!(
        (header, rows.lines().collect()),
        ("a,b", BTreeSet::from(["1,z", "2,\"x,y\"", "2,z"]))
    );
    let refused = cover(&format!("{model}a > 2\n"))?.expect_code(2)?;
    assert!(refused.stderr.contains("unsatisfiable") && refused.stdout.is_empty(), "{refused:?}");
    Ok(())
}

/// With a small part of the usual effort.
#[test]
#[ignore = "needs ../shared/data"]
fn real_data_suites_are_small_and_pass_an_independent_checker() -> Result<()> {
    let (dir, shared) = (tempdir()?, repository().join("../shared"));
    let data = shared.join("data/intent-testing");
    let sizes = |list: &str, folder: &str| -> Result<Vec<BTreeMap<String, u64>>> {
        let list = fs::read_to_string(data.join(list))?;
        let names: Vec<_> = list.lines().next().unwrap_or_default().split(',').collect();
        let measure = |line: &str| {
            let facts: BTreeMap<_, _> = names.iter().copied().zip(line.split(',')).collect();
            let (model, strength) =
                (data.join(folder).join(facts["model"]), facts["default_strength"]);
            let (model, suite) = (model.to_string_lossy(), dir.path().join("suite.csv"));
            let args = ["intents", "cover", &model, "--strength", strength, "--effort", "15"];
            let csv = run(dir.path(), &args)?.expect_code(0)?.stdout;
            fs::write(&suite, &csv)?;
            let mut check = Command::new("python3");
            check.arg(shared.join("tools/check_covering.py")).arg(&*model).arg(suite).arg(strength);
            Process::run(&mut check)?.expect_code(0)?;
            let numbers =
                facts.iter().filter_map(|(name, it)| Some((name.to_string(), it.parse().ok()?)));
            Ok(numbers.chain([("ours".to_owned(), csv.lines().count() as u64 - 1)]).collect())
        };
        list.lines().skip(1).map(measure).collect()
    };
    let real = sizes("sizes.csv", "models")?;
    assert!(
        real.len() == 40 && real.iter().all(|it| it["ours"] <= it["original_rows"]),
        "{real:?}"
    );
    assert!(real.iter().map(|it| it["ours"]).sum::<u64>() <= 1070);
    let classic = sizes("classic.csv", "classic")?;
    assert!(classic.iter().all(|it| it["ours"] <= it["pict_rows"]), "{classic:?}");
    assert!(classic.iter().filter(|it| it["ours"] <= it["best_verified"]).count() >= 10);
    Ok(())
}
