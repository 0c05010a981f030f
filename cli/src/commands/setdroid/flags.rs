//! SetDroid's command line, and the campaign that it means.

use std::{env, fs, path::PathBuf, time::Duration};

use anyhow::Context;
use clap::{CommandFactory, FromArgMatches, Parser};
use tandem_shared::{
    campaign::{App, Campaign, FileRef, PolicyName, PushedFile, Screenshots, Weights},
    strategy::{Combination, Topic},
};

use crate::devices::DeviceArgs;

const USUAL_RESOURCES: &str = "Document/";

/// Takes SetDroid's command line and writes its output. Every flag works with one dash or two.
#[derive(Parser)]
#[command(
    name = "tandem setdroid",
    rename_all = "snake_case",
    infer_long_args = true,
    args_override_self = true
)]
pub struct Flags {
    /// The APK
    #[arg(long, value_name = "APK")]
    pub app_path: PathBuf,
    /// A strategy, which gets rounds of its own; repeatable
    #[arg(long, value_name = "NAME")]
    pub append_strategy: Vec<Combination>,
    /// The number of each strategy's last round
    #[arg(long, value_name = "N", default_value_t = 10)]
    testcase_count: u64,
    /// Rounds that were played earlier, whose output is kept
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub start_testcase: u64,
    /// Events in each round
    #[arg(long, value_name = "N", default_value_t = 100)]
    event_num: u32,
    /// 0 fuzz; 1 replay; 2 list the last run's untranslated labels; any other, one snapshot
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    pub choice: i32,
    /// The folder that gets a folder for the package
    #[arg(long, value_name = "DIR", default_value = "../Output/")]
    pub root_path: PathBuf,
    /// A folder whose files are pushed to /sdcard [default: Document/, if it exists]
    #[arg(long, value_name = "DIR")]
    resource_path: Option<PathBuf>,
    /// A trace.txt or an error_realtime.txt for -choice 1 to replay [default: each strategy's errors]
    #[arg(long, value_name = "FILE")]
    pub trace_path: Option<PathBuf>,
    /// 0 keeps the app's data between rounds, so that a login survives; any other clears it
    #[arg(long, value_name = "N", default_value_t = 0)]
    is_login_app: i32,
    /// One event in D/10 + 1 is followed by an injection; for permissions, one in D + 1
    #[arg(long, value_name = "D", default_value_t = 5)]
    setting_random_denominator: u16,
    /// If positive, start no round after this many seconds
    #[arg(long, value_name = "SECONDS", default_value_t = -1, allow_negative_numbers = true)]
    timeout: i64,
    /// SetDroid's only policy, or Tandem's, which prefers what has been tried least
    #[arg(long, value_name = "NAME", default_value = "random", value_parser = ["random", "guided", "novelty"])]
    policy_name: String,
    /// Fixes every random choice [default: -start_testcase]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Print the result as JSON
    #[arg(long, env = "TANDEM_JSON")]
    pub json: bool,
    #[command(flatten)]
    weights: EventWeights,
    #[command(flatten)]
    pub devices: DeviceArgs,
}

#[derive(clap::Args)]
#[command(rename_all = "snake_case", next_help_heading = "Relative weights of events")]
struct EventWeights {
    #[arg(long, value_name = "N", default_value_t = Weights::default().tap)]
    pro_click: u16,
    #[arg(long, value_name = "N", default_value_t = Weights::default().long_tap)]
    pro_longclick: u16,
    #[arg(long, value_name = "N", default_value_t = Weights::default().scroll)]
    pro_scroll: u16,
    #[arg(long, value_name = "N", default_value_t = Weights::default().edit)]
    pro_edit: u16,
    #[arg(long, value_name = "N", default_value_t = Weights::default().upright)]
    pro_naturalscreen: u16,
    #[arg(long, value_name = "N", default_value_t = Weights::default().sideways)]
    pro_leftscreen: u16,
    #[arg(long, value_name = "N", default_value_t = Weights::default().back)]
    pro_back: u16,
    #[arg(long, value_name = "N", default_value_t = Weights::default().home)]
    pro_home: u16,
}

/// SetDroid's flags for what Tandem finds out by itself or has no need of.
const WITHOUT_EFFECT: [&str; 8] = [
    "android_system",
    "app_name",
    "emulator_name",
    "emulator_path",
    "is_emulator",
    "pro_splitscreen",
    "rest_interval",
    "serial_or_parallel",
];

impl Flags {
    pub fn read(words: Vec<String>) -> Result<Self, clap::Error> {
        let idle = WITHOUT_EFFECT
            .map(|name| clap::Arg::new(name).long(name).help_heading("Accepted, with no effect"));
        let mut command = Self::command()
            .no_binary_name(true)
            .args(idle)
            .mut_arg("device", |arg| arg.visible_alias("append_device"));
        // SetDroid reaches its devices through `adb`, which obeys this variable.
        if let Ok(port) = env::var("ANDROID_ADB_SERVER_PORT") {
            let address: &str = format!("127.0.0.1:{port}").leak();
            command = command.mut_arg("adb_server", |arg| arg.default_value(address));
        }
        let two_dashes = |word: String| match word.as_bytes() {
            [b'-', b'a'..=b'z', _, ..] => format!("-{word}"),
            _ => word,
        };
        Self::from_arg_matches(&command.try_get_matches_from(words.into_iter().map(two_dashes))?)
    }

    /// The app, for fuzzing and for replays.
    pub fn app(&self) -> anyhow::Result<App> {
        Ok(App {
            apk: Some(FileRef(self.app_path.to_string_lossy().into_owned())),
            keep_data: self.is_login_app == 0,
            push: self.resources()?,
            ..App::default()
        })
    }

    fn resources(&self) -> anyhow::Result<Vec<PushedFile>> {
        let usual = PathBuf::from(USUAL_RESOURCES);
        let folder = self.resource_path.as_ref().unwrap_or(&usual);
        if *folder == usual && !usual.exists() {
            return Ok(Vec::new());
        }
        let mut files = Vec::new();
        for entry in fs::read_dir(folder)
            .with_context(|| format!("cannot read -resource_path {}", folder.display()))?
        {
            let entry = entry?;
            if entry.path().is_file() {
                let file = FileRef(entry.path().to_string_lossy().into_owned());
                files.push(PushedFile {
                    file,
                    to: format!("/sdcard/{}", entry.file_name().display()),
                });
            }
        }
        files.sort_by(|a, b| a.to.cmp(&b.to));
        Ok(files)
    }

    pub fn campaign(&self) -> anyhow::Result<Campaign> {
        anyhow::ensure!(
            !self.append_strategy.is_empty(),
            "name a strategy with -append_strategy; `tandem strategies` lists them"
        );
        let runs = self.testcase_count.saturating_sub(self.start_testcase);
        anyhow::ensure!(
            runs > 0,
            "-testcase_count is the last round's number, so it must be above -start_testcase"
        );
        anyhow::ensure!(self.event_num > 0, "-event_num must be at least 1");
        let mut strategies = self.append_strategy.iter().flat_map(Combination::parts);
        let odds = match strategies.all(|strategy| strategy.topic() == Topic::Permission) {
            true => self.setting_random_denominator,
            false => self.setting_random_denominator.div_ceil(10),
        };
        let given = &self.weights;
        Ok(Campaign {
            app: Some(self.app()?),
            strategies: self.append_strategy.clone(),
            separate_strategies: true,
            runs: Some(runs),
            time: u64::try_from(self.timeout)
                .ok()
                .filter(|seconds| *seconds > 0)
                .map(Duration::from_secs),
            events: self.event_num,
            seed: Some(self.seed.unwrap_or(self.start_testcase)),
            policy: if self.policy_name == "random" {
                PolicyName::Random
            } else {
                PolicyName::Guided
            },
            screenshots: Screenshots::All,
            weights: Weights {
                tap: given.pro_click,
                long_tap: given.pro_longclick,
                scroll: given.pro_scroll,
                edit: given.pro_edit,
                upright: given.pro_naturalscreen,
                sideways: given.pro_leftscreen,
                back: given.pro_back,
                home: given.pro_home,
                events_per_injection: odds.min(999) + 1,
            },
            ..Campaign::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn campaign(line: &str) -> anyhow::Result<Campaign> {
        let line = format!("-app_path a.apk -append_device A -append_device B {line}");
        Flags::read(line.split(' ').map(str::to_owned).collect())?.campaign()
    }

    #[test]
    fn setdroids_flags_become_a_campaign() {
        let campaign = campaign(
            "-append_strategy permssion_lazy_1 -append_strategy language -testcase_count 7 -start_testcase=2 \
             -event 30 -timeout -1 -pro_click 60 -setting_random_denominator 50 -is_login_app 1 \
             -rest_interval 2 -android_system emulator8 -serial_or_parallel 0",
        )
        .unwrap();
        campaign.check().unwrap();
        let cells: Vec<_> =
            campaign.cells().iter().map(|cell| cell.strategies[0].to_string()).collect();
        assert_eq!(cells, ["permission_lazy_1", "language"]);
        assert_eq!((campaign.runs, campaign.events, campaign.time), (Some(5), 30, None));
        assert_eq!((campaign.weights.tap, campaign.weights.events_per_injection), (60, 6));
        assert!(!campaign.app.unwrap().keep_data);
    }

    #[test]
    fn what_setdroid_would_pass_over_in_silence_is_refused() {
        for (line, hint) in [
            ("-choice 0", "name a strategy"),
            ("-append_strategy langauge", "did you mean `language`"),
            ("-append_strategy time -start_testcase 10", "must be above"),
            ("-append_strategy time -resource_path nowhere", "cannot read -resource_path"),
        ] {
            let message = campaign(line).unwrap_err().to_string();
            assert!(message.contains(hint), "{message}");
        }
    }
}
