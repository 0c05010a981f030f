//! The `explore` campaign.

use std::{collections::BTreeSet, fs, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use serde_json::Value;
use tandem_agent::exec::Discard;
use tandem_proto::v1::ShardState;
use tandem_shared::{
    campaign::{Campaign, Kind, PolicyName},
    finding::Status,
    kinds::explore::{Avoid, ExploreResult, Origin},
    result::ShardResult,
};
use tandem_sim::{App, DeviceConfig, Fault, ScriptedFault};
use tandem_tests::{
    Devices, Farm, Finished, Lab, Process, Sim, confirmed_ids, merged, read_report, tandem,
    wait_until,
};
use tempfile::TempDir;

const EXAMPLE: &str = include_str!("../../../examples/explore.toml");
const MAZE: &str = include_str!("../../apps/maze.toml");

/// A folder with the maze on two simulated devices.
struct Bench {
    dir: TempDir,
    sim: Sim,
}

impl Bench {
    fn new() -> Result<Self> {
        Self::with(MAZE)
    }

    fn with(maze: &str) -> Result<Self> {
        let dir = tempfile::tempdir()?;
        let app = dir.path().join("maze.toml");
        fs::write(&app, maze)?;
        let sim = Sim::start(&["--helpers", "--app", &app.to_string_lossy()])?;
        Ok(Self { dir, sim })
    }

    fn tandem(&self, args: &[&str]) -> Result<Finished> {
        let mut command = tandem();
        command.current_dir(self.dir.path()).args(args).args(["--adb-server", &self.sim.address]);
        Process::run(command.env("TANDEM_DATA_DIR", self.dir.path().join("data")))
    }

    /// Runs the example campaign on the maze, with `table` as its `[explore]`.
    fn run(&self, table: &str, out: &str, runs: &str, events: &str) -> Result<Finished> {
        fs::write(self.dir.path().join("it.toml"), format!("{EXAMPLE}\n[explore]\n{table}"))?;
        let budget = ["--runs", runs, "--events", events];
        self.tandem(
            &[&["run", "it.toml", "--package", PACKAGE, "--out", out], &budget[..]].concat(),
        )
    }

    fn report(&self, out: &str) -> Result<Value> {
        read_report(&self.dir.path().join(out))
    }
}

const PACKAGE: &str = "org.tandem.maze";

fn titles(report: &Value) -> BTreeSet<&str> {
    let screens = report["explore"]["apps"][PACKAGE]["screens"].as_array();
    screens.into_iter().flatten().filter_map(|screen| screen["title"].as_str()).collect()
}

#[test]
fn a_crash_behind_a_form_is_minimised_and_the_model_starts_the_next_campaign() -> Result<()> {
    let bench = Bench::new()?;
    bench.run("", "first", "4", "40")?.expect_code(1)?;
    let report = bench.report("first")?;
    let steps = report["findings"][0]["steps"].as_array().context("no finding")?;
    let words: Vec<_> = steps.iter().filter_map(|step| step["text"].as_str()).collect();
    assert!(
        matches!(words[..], ["Open the app", "Tap \"Order\"", typing, "Tap \"Next\"", "Tap \"Pay\""] if typing.contains('@')),
        "{words:?}"
    );
    assert_eq!(report["campaign"]["steps"], 160);
    assert!(titles(&report).is_superset(&["Home", "Receipt", "Attic"].into()));
    for id in confirmed_ids(&report) {
        bench.tandem(&["replay", "first", &id])?.expect_code(1)?;
    }
    let rules = fs::read_to_string(bench.dir.path().join("first/rules.json"))?;
    assert!(rules.contains(r#""widget":"Sign out""#), "{rules}");

    let files = "model = 'first/model.json'\nrules = 'first/rules.json'\nbehind_doors = 0";
    let second = bench.run(files, "second", "1", "60")?;
    let next = bench.report("second")?;
    assert!(titles(&next).contains("Receipt") && !titles(&next).contains("Maze"), "{second:?}");
    assert_eq!(next["explore"]["apps"][PACKAGE]["rules"][0]["origin"], "file");
    Ok(())
}

#[test]
fn a_seed_fixes_a_run_and_its_trace_replays_it_through_a_sign_out_and_a_crash() -> Result<()> {
    let bench = Bench::new()?;
    let mut maps = Vec::new();
    for out in ["first", "again"] {
        bench.run("", out, "1", "35")?.expect_code(1)?;
        maps.push(fs::read_to_string(bench.dir.path().join(out).join("model.json"))?);
    }
    assert_eq!(maps[0], maps[1]);
    assert_eq!(bench.report("first")?["explore"]["apps"][PACKAGE]["escapes"]["sign_outs"], 1);

    let replayed = bench.tandem(&["replay", "first", "--run", "0", "--json"])?.expect_code(1)?;
    let replayed: Value = serde_json::from_str(&replayed.stdout)?;
    let episodes = replayed["episodes"].as_array().context("no episodes")?;
    assert_eq!(episodes.iter().filter_map(|it| it["steps_played"].as_u64()).sum::<u64>(), 35);
    bench.tandem(&["replay", "first", "--run", "1"])?.expect_code(2)?;

    let changed = Bench::with(&MAZE.replace("open('stairs')", "open('help')"))?;
    let report = bench.dir.path().join("first");
    let astray = changed.tandem(&["replay", &report.to_string_lossy(), "--run", "0"])?;
    assert!(astray.expect_code(3)?.stdout.contains(", but "));
    Ok(())
}

#[test]
fn a_rules_file_blocks_and_restarts_but_never_bars_the_launch_screen() -> Result<()> {
    let bench = Bench::new()?;
    let rules = r#"{"format": 1, "rules": [
        {"rule": "block", "screen": {"activity": "*.HomeActivity"}, "widget": "order"},
        {"rule": "block", "screen": {}, "widget": "Upstares"},
        {"rule": "restart", "screen": {"shows": ["Open the attic"]}},
        {"rule": "restart", "screen": {"activity": "*.HomeActivity"}}]}"#;
    fs::write(
        bench.dir.path().join("rules.json"),
        format!("\u{feff}{}", rules.replace('\n', "\r\n")),
    )?;
    let said = bench.run("rules = 'rules.json'\nbehind_doors = 0", "shut", "1", "50")?;
    assert!(said.expect_code(0)?.stdout.contains("4 rules, of which 1 from the file never"));
    let shut = bench.report("shut")?;
    assert!(
        titles(&shut).contains("Stairs")
            && titles(&shut).is_disjoint(&["Attic", "Your order"].into())
    );
    assert!(shut["warnings"].to_string().contains("fits the screen that the app opens on"));

    bench.run("rules = 'rules.json'\nbehind_doors = 30", "ajar", "1", "50")?;
    assert!(titles(&bench.report("ajar")?).is_superset(&["Attic", "Your order"].into()));

    fs::write(
        bench.dir.path().join("other.json"),
        r#"{"format": 1, "package": "a.b", "starts": [], "screens": {}, "states": {}, "ways": []}"#,
    )?;
    for (table, cause) in [
        ("model = 'other.json'", "is of a.b"),
        ("model = 'rules.json'", "app model is damaged"),
        ("rules = 'it.toml'", "rules file is damaged"),
        ("avoid = 'two_phase'", "runs_per_shard"),
    ] {
        let refused = bench.run(table, "none", "2", "5")?.expect_code(2)?;
        assert!(refused.stderr.contains(cause), "{refused:?}");
    }
    Ok(())
}

#[test]
fn a_host_keeps_clear_of_the_sign_out_and_the_crash_that_another_has_met() -> Result<()> {
    let maze = App::parse(MAZE, "the maze")?;
    let mut met = Vec::new();
    for share in [true, false] {
        let farm = Farm::start(&[])?;
        let mut campaign = EXAMPLE.replace("org.tandem.generated0", PACKAGE);
        campaign = campaign.replace("runs = 20\nevents = 100", "runs = 1\nevents = 35");
        campaign += "[[devices]]\napi = 30\n[[devices]]\napi = 34\n";
        let id = farm.submit(&format!("{campaign}[explore]\nshare = {share}\nbehind_doors = 0"))?;
        let mut hosts = Vec::new();
        for api in [30, 34] {
            let config = DeviceConfig { apps: vec![maze.clone()], ..DeviceConfig::new(api) };
            let devices = Devices::start(vec![config])?;
            let agent = Process::spawn(&mut farm.agent(&format!("api{api}"), &devices.address()))?;
            hosts.push((agent, devices));
            wait_until("the host's shard", || {
                let done = farm.shards(&id)?.into_iter();
                Ok(done.filter(|shard| shard.state() == ShardState::Completed).count()
                    == hosts.len())
            })?;
        }
        let report = farm.finish(&id, 1)?;
        let sign_outs = &report["explore"]["apps"][PACKAGE]["escapes"]["sign_outs"];
        met.push([sign_outs, &report["findings"][0]["occurrences"]].map(Value::as_u64));
    }
    assert_eq!(met, [[Some(1); 2], [Some(2); 2]]);
    Ok(())
}

async fn lab(app: &App) -> Result<(Lab, Campaign)> {
    let mut lab = Lab::start(&app.fixed(), DeviceConfig::new(30), 1).await?;
    let mut campaign = Campaign::from_toml(EXAMPLE)?;
    lab.app.setup = campaign.app.take().and_then(|app| app.setup);
    Ok((lab, campaign))
}

fn explored(result: &ShardResult) -> Result<&ExploreResult> {
    result.explore.as_ref().context("nothing was explored")
}

#[tokio::test]
async fn shards_reach_more_when_they_share() -> Result<()> {
    let (lab, mut campaign) = lab(&App::generated(1)).await?;
    (campaign.runs, campaign.events) = (Some(3), 40);
    let mut reached = Vec::new();
    for share in [false, true] {
        campaign.explore.share = share;
        let results = lab.run(&campaign).await?;
        reached.push(BTreeSet::from_iter(results.iter().flat_map(|it| &it.activities)).len());
    }
    assert!(reached[1] > reached[0], "{reached:?}");
    Ok(())
}

#[tokio::test]
async fn a_guided_settings_campaign_finds_what_a_rotation_loses_in_a_form() -> Result<()> {
    let forgetful = MAZE.replace("saved = { contact", "field = { contact");
    let forgetful = forgetful.replace("id = \"contact\", bind", "bind");
    let (lab, explore) = lab(&App::parse(&forgetful, "the maze")?).await?;
    let campaign = Campaign {
        kind: Kind::Settings,
        policy: PolicyName::Guided,
        strategies: vec!["display_immediate_1".parse()?],
        runs: Some(1),
        events: 40,
        ..explore
    };
    let results = lab.run(&campaign).await?;
    let found = merged(&results, Status::Confirmed);
    assert!(found.iter().any(|it| it.site.screen.contains("Order")), "{found:?}");
    Ok(())
}

#[tokio::test]
async fn a_random_explorer_learns_of_a_trap_live_or_from_first_runs() -> Result<()> {
    let (lab, mut campaign) = lab(&App::parse(MAZE, "the maze")?).await?;
    (campaign.policy, campaign.runs, campaign.events) = (PolicyName::Random, Some(3), 250);
    campaign.scheduling.runs_per_shard = 3;
    (campaign.weights.sideways, campaign.weights.back) = (0, 20);
    for avoid in [Avoid::Live, Avoid::TwoPhase] {
        campaign.explore.avoid = avoid;
        let results = lab.run(&campaign).await?;
        let ExploreResult { rules, escapes, .. } = explored(&results[0])?;
        let learnt = rules.iter().any(|held| held.origin == Origin::Tarpit && held.applied > 0);
        assert!(learnt, "{avoid:?}: {rules:?}");
        assert_eq!(escapes.tarpits + escapes.sign_outs > 0, avoid == Avoid::Live);
    }
    Ok(())
}

#[tokio::test]
async fn an_action_that_never_ends_restarts_the_app_and_the_run_goes_on() -> Result<()> {
    let (lab, mut campaign) = lab(&App::parse(MAZE, "the maze")?).await?;
    (campaign.runs, campaign.events, campaign.explore.stall) =
        (Some(1), 12, Duration::from_secs(2));
    // The set-up's taps come first.
    lab.farm.devices()[0].script(ScriptedFault::new(Fault::Hang).matching("click").after(4));
    let results = lab.run_until(&campaign, Arc::new(Discard), |_| false).await?;
    assert_eq!(lab.farm.devices()[0].fired(Fault::Hang), 1);
    assert!(explored(&results[0])?.escapes.stalls >= 1);
    assert_eq!(results[0].steps(), 12);
    Ok(())
}
