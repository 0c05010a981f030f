//! The small campaign that the tests of the farm disturb, and what it finds when undisturbed.

use std::{fs, path::PathBuf, process::Command};

use anyhow::{Result, ensure};
use serde_json::Value;
use tandem_sim::{App, DeviceConfig};
use tandem_tests::{Devices, Finished, Process, TALLY, confirmed_ids, read_report, tandem};
use tempfile::TempDir;

pub const RUNS: u64 = 4;
pub const EVENTS: u64 = 6;
/// Screen reads that take a pair some way into its first run, and never to that run's end.
pub const MID_RUN: u64 = 2 * EVENTS;

/// The campaign file. It ends in `[scheduling]`, so that more of its keys can follow.
pub fn campaign() -> String {
    campaign_of(&format!("package = '{TALLY}'"))
}

/// The same with `app` as its `[app]` table.
pub fn campaign_of(app: &str) -> String {
    format!(
        "runs = {RUNS}\nevents = {EVENTS}\nstrategies = ['display_immediate_1']\n\
         [app]\n{app}\n[scheduling]\nruns_per_shard = 1\nattempts = 30\n"
    )
}

/// The package of [`small_app`].
pub const SMALL: &str = "org.example.small";

/// An app that starts on the screen `main`. `body` is its file, from the optional keys on.
pub fn small_app(body: &str) -> Result<App> {
    let file = format!(
        "format = 1\npackage = '{SMALL}'\nlauncher = 'main'\n{body}\n[strings.en]\napp_name = 'Small'"
    );
    Ok(App::parse(&file, "small.toml")?)
}

/// Two emulators with that app.
pub fn pair_with(body: &str) -> Result<Devices> {
    Devices::start(vec![DeviceConfig { apps: vec![small_app(body)?], ..DeviceConfig::new(34) }; 2])
}

/// A campaign of one short run of that app. It ends in `[app]`, so that more of its keys can follow.
pub fn small_campaign(strategy: &str, events: u32) -> String {
    format!(
        "runs = 1\nevents = {events}\nstrategies = ['{strategy}']\n[app]\npackage = '{SMALL}'\n"
    )
}

/// A folder to call `tandem run` in.
pub struct Desk(pub TempDir);

impl Desk {
    pub fn new() -> Result<Self> {
        Ok(Self(tempfile::tempdir()?))
    }

    /// `tandem run`, with nothing to test yet.
    pub fn bare_command(&self, adb_server: &str) -> Command {
        let mut command = tandem();
        command.current_dir(self.0.path()).args([
            "run",
            "--adb-server",
            adb_server,
            "--out",
            "out",
        ]);
        command.args(["--data-dir", "state", "--lock-dir", "."]);
        command
    }

    pub fn command(&self, campaign: &str, adb_server: &str) -> Result<Command> {
        fs::write(self.0.path().join("campaign.toml"), campaign)?;
        let mut command = self.bare_command(adb_server);
        command.arg("campaign.toml");
        Ok(command)
    }

    pub fn run(&self, campaign: &str, devices: &Devices, args: &[&str]) -> Result<Finished> {
        Process::run(self.command(campaign, &devices.address())?.args(args))
    }

    /// `tandem WORDS` on these devices, for any command that takes devices.
    pub fn on(&self, devices: &Devices, words: &str) -> Command {
        let mut command = tandem();
        command.current_dir(&self.0).args(words.split_whitespace()).env("TANDEM_OUT", "out");
        command.args([
            "--adb-server",
            &devices.address(),
            "--data-dir",
            "state",
            "--lock-dir",
            ".",
        ]);
        command
    }

    /// Runs that to its end, which must have this exit code.
    pub fn call(&self, devices: &Devices, words: &str, code: i32) -> Result<Finished> {
        Process::run(&mut self.on(devices, words))?.expect_code(code)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Result<String> {
        Ok(fs::read_to_string(self.path(name))?)
    }

    pub fn report(&self) -> Result<Value> {
        read_report(&self.0.path().join("out"))
    }
}

/// Fails unless the report has an undisturbed run's findings, and counts every step once.
pub fn check_as_undisturbed(report: &Value) -> Result<()> {
    // The first release gave these ids to the app's crash and to its lost count.
    let expected = ["b1592a4907ff", "e217aedfab8b"].map(String::from).into();
    ensure!(confirmed_ids(report) == expected, "not {expected:?}: {:#}", report["findings"]);
    let overview = &report["campaign"];
    ensure!(overview["runs"] == RUNS && overview["steps"] == RUNS * EVENTS, "{overview:#}");
    Ok(())
}

/// Why each of a report's fruitless attempts ended.
pub fn failures(report: &Value) -> Vec<&str> {
    let shards = report["shards"].as_array().into_iter().flatten();
    let failures = shards.flat_map(|shard| shard["failures"].as_array().into_iter().flatten());
    failures.filter_map(|failure| failure["reason"].as_str()).collect()
}

/// Fails unless it printed `text`.
pub fn check_says(finished: &Finished, text: &str) -> Result<()> {
    let said = [&*finished.stdout, &*finished.stderr].join(" ");
    let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
    ensure!(said.contains(text), "`{text}` is not in: {said}");
    Ok(())
}

/// Whether any device was sent a command with `text` in it.
pub fn was_sent(devices: &Devices, text: &str) -> bool {
    devices.all().iter().flat_map(|device| device.calls()).any(|call| call.contains(text))
}
