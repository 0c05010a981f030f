//! The `benchmark` kind, on simulated Android 7.1.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tandem_proto::v1::AttemptState;
use tandem_shared::campaign::Campaign;
use tandem_sim::{App, DeviceConfig};
use tandem_tests::{
    Devices, Farm, Finished, Process, read_report, repository, tandem, wait_for, wait_until,
};

const BUGS: [(&str, u32); 3] = [("Darkroom", 5), ("Jotter", 12), ("Larder", 47)];

/// A host-side tool that uses the real `adb`. It taps down the middle of the screen for ever.
const TAPPER: &str = r#"
[tools.tapper]
on = "host"
env = { ADB_MDNS = "0", ADB_USB = "0", ADB_EMU = "0" }
command = ["sh", "-c", '''
  echo "token: $TANDEM_TOKEN$TANDEM_SECRET_PIN" > "$2/notes.txt"
  while adb shell "am start -W -n $0/$1; for y in 220 330 440 550 660; do input tap 360 \$y; sleep 4; done"; do :; done
''', "{package}", "{activity}", "{out}"]
"#;

/// Hangs beside a child, and notes the pids of both.
const HANGER: &str = r#"on = "host"
command = ["sh", "-c", 'sleep 600 & echo $! >> pids; echo $$ >> pids; wait']"#;

/// Copies the sample bugs to `dir` with an APK for each, and gives devices for them.
fn bug_set(dir: &Path, bugs: &[(&str, u32)], devices: usize) -> Result<Devices> {
    let mut apps = Vec::new();
    for (name, number) in bugs {
        let (from, to) = (repository().join("sim/apps/bug-set").join(name), dir.join(name));
        fs::create_dir_all(&to)?;
        for file in fs::read_dir(&from)? {
            let name = file?.file_name();
            fs::copy(from.join(&name), to.join(&name))?;
        }
        let app = App::load(&from.join("app.toml"))?;
        app.build_apk(&to.join(format!("instrumented-{name}-#{number}.apk")))?;
        apps.push(app);
    }
    Devices::start(vec![
        DeviceConfig { apps, preinstalled: false, ..DeviceConfig::new(25) };
        devices
    ])
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn wait_for_deaths(pids: &str) -> Result<()> {
    let is_gone = |pid| fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty();
    wait_until("the end of the tool's processes", || Ok(pids.lines().all(is_gone)))
}

#[test]
fn three_tools_on_three_bugs_survive_the_loss_of_an_agent() -> Result<()> {
    let farm = Farm::start(&["--agent-lease", "4s"])?;
    let [doomed, spared] = [(); 2].map(|()| bug_set(&farm.path("themis"), &BUGS, 2));
    let (doomed, spared) = (doomed?, spared?);
    fs::write(farm.path("doomed.toml"), format!("format = 1\n[tools.tapper]\n{HANGER}"))?;
    fs::write(farm.path("spared.toml"), format!("format = 1\n{TAPPER}"))?;
    let start = |name, devices: &Devices| {
        Process::spawn(
            farm.agent(name, &devices.address()).args(["--tools", &format!("{name}.toml")]),
        )
    };
    let mut first = start("doomed", &doomed)?;
    let id = farm.submit(
        "kind = 'benchmark'\nruns = 3\n[benchmark]\nbug_set = 'themis'\n\
         tools = ['monkey', 'tandem', 'tapper']\ntime_limit = '40s'",
    )?;
    let pids = wait_for("the doomed agent's tool", || {
        Ok(fs::read_to_string(farm.path("pids")).ok().filter(|pids| pids.lines().count() >= 2))
    })?;
    let _second = start("spared", &spared)?;
    wait_until("a result", || {
        Ok(farm.shards(&id)?.iter().any(|shard| !shard.result_key.is_empty()))
    })?;
    first.kill()?;
    wait_for_deaths(&pids)?;

    let report = farm.finish(&id, 0)?;
    let attempts: Vec<_> = farm.shards(&id)?.into_iter().flat_map(|shard| shard.attempts).collect();
    let count = |agent: &str, state| {
        attempts.iter().filter(|it| it.agent == agent && it.state() == state).count()
    };
    assert!(
        count("doomed", AttemptState::Broken) > 0 && count("doomed", AttemptState::Accepted) > 0,
        "{attempts:#?}"
    );
    assert_eq!(
        count("doomed", AttemptState::Accepted) + count("spared", AttemptState::Accepted),
        27
    );
    let batch = &report["benchmark"];
    assert!(
        list(&batch["best"]).len() == 9
            && list(&batch["best"]).iter().all(|best| best["runs"] == 3)
    );
    for tool in ["monkey", "tandem", "tapper"] {
        let mut runs = list(&batch["runs"]).iter().filter(|run| run["tool"] == tool);
        assert!(
            runs.clone().all(|run| run["elapsed_s"].as_i64() >= Some(39)),
            "{tool} was cut short"
        );
        assert!(runs.any(|run| run["events_covered"].as_u64() > Some(0)), "{tool} reached nothing");
    }
    assert!(
        list(&batch["runs"]).iter().any(|run| run["crashed"] == true && run["stack_matches"] != 0)
    );
    spared.check_restored()?;

    let mut clues = farm.command(&["clues", "--bugs", "../bugs", "--json"]);
    clues.current_dir(farm.path(&id).join("runs"));
    clues.args(list(&batch["runs"]).iter().filter_map(|run| run["dir"].as_str()));
    let again = Process::run(&mut clues)?.expect_code(0)?.json()?;
    for key in ["runs", "best", "bugs"] {
        assert_eq!(again[key], batch[key], "{key}");
    }
    Ok(())
}

/// `tandem run` on one device, with Darkroom's bug.
struct Desk {
    dir: tempfile::TempDir,
    devices: Devices,
}

impl Desk {
    fn new() -> Result<Self> {
        let dir = tempfile::tempdir()?;
        Ok(Self { devices: bug_set(dir.path(), &BUGS[..1], 1)?, dir })
    }

    fn run(&self, tools: &str, table: &str) -> Result<Finished> {
        let app = "apk = 'Darkroom/instrumented-Darkroom-#5.apk'";
        let campaign = format!(
            "kind = 'benchmark'\nruns = 1\nscheduling.attempts = 1\n[app]\n{app}\n[benchmark]\n{table}"
        );
        fs::write(self.dir.path().join("campaign.toml"), campaign)?;
        fs::write(self.dir.path().join("tools.toml"), format!("format = 1\n{tools}"))?;
        let mut command: Command = tandem();
        command.current_dir(&self.dir).env("TANDEM_SECRET_PIN", "4711").env("TANDEM_TOKEN", "hush");
        command.args(["run", "campaign.toml", "--tools", "tools.toml", "--out", "out"]);
        Process::run(command.args([
            "--data-dir",
            "data",
            "--lock-dir",
            "data",
            "--adb-server",
            &self.devices.address(),
        ]))
    }

    /// A file in the result folder of `tool`.
    fn result(&self, tool: &str, file: &str) -> Result<String> {
        let report = read_report(&self.dir.path().join("out"))?;
        let run = list(&report["benchmark"]["runs"]).iter().find(|run| run["tool"] == tool);
        let dir = run.and_then(|run| run["dir"].as_str()).context("no such run")?;
        Ok(fs::read_to_string(self.dir.path().join("out/runs").join(dir).join(file))?)
    }
}

#[test]
fn a_tool_has_the_device_to_itself_and_leaves_nothing_behind() -> Result<()> {
    let desk = Desk::new()?;
    let tools = r#"
        logins.pin.command = ["sh", "-c", 'echo "$TANDEM_SECRET_PIN on $0: Login SUCCESS"', "{serial}"]
        [tools.litterer]
        on = "device"
        files = { plan = "{package} for {seconds}" }
        push = { "/sdcard/Download/plan" = "{work}/plan" }
        collect = ["/sdcard/Download/plan"]
        command = ["sh", "-c", '''
            uiautomator dump /data/local/tmp/screen.xml; svc wifi disable
            monkey -p {package} --throttle 200 --ignore-crashes --bugreport 1000000000
        ''']
    "#;
    let table = "tools = ['litterer', 'tapper', 'monkey']\ntime_limit = '40s'\nlogins = { 'Dark*' = 'pin' }";
    desk.run(&format!("{tools}{TAPPER}"), table)?.expect_code(0)?;
    assert!(desk.result("litterer", "litterer.log")?.contains("UI hierchary dumped"));
    assert_eq!(desk.result("litterer", "plan")?, "org.tandem.darkroom for 40");
    assert_eq!(desk.result("tapper", "notes.txt")?, "token: \n");
    assert_eq!(desk.result("monkey", "login.log")?, "[secret] on emulator-5554: Login SUCCESS\n");
    assert!(desk.result("monkey", "monkey.log")?.contains(":Sending Touch"));

    desk.devices.check_restored()?;
    let device = &desk.devices.all()[0];
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let left =
        runtime.block_on(device.shell("ls /sdcard /sdcard/Download /data/local/tmp; ps")).stdout;
    assert!(left.contains("u2.jar"), "{left}");
    for litter in ["plan", "screen.xml", "app_crash", "monkey", "app_process", "darkroom"] {
        assert!(!left.contains(litter), "{left}");
    }
    assert_eq!(device.refusals(), [""; 0]);
    Ok(())
}

#[test]
fn a_host_tool_is_killed_with_its_children_at_the_limit() -> Result<()> {
    let desk = Desk::new()?;
    let escaping = HANGER.replace("sleep 600", "setsid sleep 600");
    desk.run(&format!("[tools.hanger]\n{escaping}"), "tools = ['hanger']\ntime_limit = '1s'")?
        .expect_code(0)?;
    let pids = fs::read_to_string(desk.dir.path().join("pids"))?;
    assert_eq!(pids.lines().count(), 2);
    wait_for_deaths(&pids)
}

#[test]
fn a_tool_or_a_login_that_does_not_work_is_never_a_miss() -> Result<()> {
    let desk = Desk::new()?;
    let tools = "tools.broken = { on = 'host', command = ['sh', '-c', 'echo no licence; exit 7'] }\n\
                 logins.quiet.command = ['true']";
    for (table, code, cause) in [
        ("tools = ['broken']", 3, "broken failed at once, with status 7: no licence"),
        ("tools = ['monkey']\nlogins = { '*' = 'quiet' }", 3, "did not print `Login SUCCESS`"),
        ("tools = ['ape']", 2, "give that with --tools"),
        ("tools = ['monkey']\ncommand = ['true']", 2, "unknown field `command`"),
    ] {
        let Finished { stdout, stderr, .. } = desk.run(tools, table)?.expect_code(code)?;
        assert!(format!("{stdout}{stderr}").contains(cause), "{stdout}{stderr}");
    }
    Ok(())
}

#[test]
fn the_demo_finds_bugs_and_says_why_monkey_missed_one() -> Result<()> {
    let out = tempfile::tempdir()?;
    let demo = |args: &[&str]| {
        let mut command = tandem();
        command.args(["demo", "benchmark", "--json", "--out"]).arg(out.path()).args(args);
        anyhow::Ok(Process::run(&mut command)?.expect_code(0)?.json()?["benchmark"].take())
    };
    let batch = demo(&["--events", "45"])?;
    let runs = list(&batch["runs"]);
    assert!(runs.iter().any(|run| run["found"] == true));
    assert!(
        runs.iter()
            .any(|run| run["other_crashes"][0]["exception"] == "java.lang.NullPointerException")
    );
    let missed = runs.iter().filter(|run| run["app"] == "Larder" && run["tool"] == "monkey");
    assert_eq!(missed.map(|run| &run["next_events"]).collect::<Vec<_>>(), [&json!(["1"]); 3]);

    let batch = demo(&["--fixed", "--events", "15"])?;
    assert!(
        list(&batch["runs"])
            .iter()
            .all(|run| run["found"] == false && run["other_crashes"] == json!([]))
    );
    for replaced in ["runs", "clues"] {
        assert_eq!(fs::read_dir(out.path().join(replaced))?.count(), 18);
    }
    Ok(())
}

#[test]
fn a_campaign_that_could_not_be_run_or_filed_is_refused() -> Result<()> {
    let good = "kind = 'benchmark'\nscheduling.runs_per_shard = 1\n\
                benchmark = { tools = ['monkey'], time_limit = '1h', logins = { 'a#*' = 'b' } }\n\
                app = { package = 'a.b', bug = { name = 'a#1', stack = 'stack.txt' } }";
    let campaign = Campaign::from_toml(good)?;
    campaign.check()?;
    assert_eq!(campaign.cells()[0].selector.to_string(), "login.b=yes, tool.monkey=yes");
    for (right, wrong, cause) in [
        ("'a#1'", "'../a#1'", "such as `Notes#114`"),
        ("'monkey'", "'../monkey'", "the name `../monkey`"),
        ("'1h'", "'6h'", "make it at least 6h 30m"),
        ("'a#*'", "'c#*'", "fits no bug's name"),
    ] {
        let checked = Campaign::from_toml(&good.replace(right, wrong))?.check();
        assert!(
            checked.as_ref().is_err_and(|error| error.to_string().contains(cause)),
            "{checked:?}"
        );
    }
    Ok(())
}
