//! What a user submits: apps, a kind of testing, a budget, and the devices it needs.

mod app;
pub(crate) mod check;

use std::{fmt, str::FromStr, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::IntoDeserializer};

use crate::{
    device::DeviceSelector,
    kinds::{
        KindTable, benchmark::Benchmark, explore::Explore, intents::Intents, is_default,
        transfer::Transfer,
    },
    strategy::{Combination, Strategy},
};
pub use app::*;
pub use check::{CampaignError, MAX_BYTES, is_link};

/// A Tandem campaign.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Campaign {
    /// The version of this file's format.
    pub format: u32,
    /// A name for lists and reports.
    pub name: String,
    /// The commit that the app was built from, for reports.
    #[serde(skip_serializing_if = "is_default")]
    pub commit: Option<String>,
    /// Further words that name the build in reports, such as a branch.
    #[serde(skip_serializing_if = "is_default")]
    pub tags: Vec<String>,
    /// The kind of testing.
    pub kind: Kind,
    /// The app to test.
    pub app: Option<App>,
    /// Several apps to test, each with the whole budget of runs.
    pub apps: Vec<App>,
    /// Strategies, such as `dark_mode`, `language:ar` or a pair `a+b`. Each must be injected, or the
    /// campaign is incomplete. Left out: all that the devices support and that can matter.
    #[schemars(with = "Vec<String>")]
    pub strategies: Vec<Combination>,
    /// Give each strategy runs of its own, rather than mixing them in every run.
    pub separate_strategies: bool,
    /// Device selectors, each with the whole budget of runs. Left out: any devices.
    pub devices: Vec<DeviceSelector>,
    /// Run on JVM devices, and on no others. Left out: never on them.
    #[serde(skip_serializing_if = "is_default")]
    pub jvm: bool,
    /// Play the reference and then the mutant on one device, rather than on a pair at once.
    pub single_device: bool,
    /// Runs for each app and selector. Left out: 10, or no limit if there is a `time`.
    pub runs: Option<u64>,
    /// How long the campaign takes by the clock, such as `2h`. The kinds `benchmark`, `intents` and
    /// `transfer` still finish the runs that are under way.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    pub time: Option<Duration>,
    /// Events in each run.
    pub events: u32,
    /// Fixes every random choice. Events also depend on what the screen shows, so two campaigns with
    /// one seed can differ on other devices than simulated ones. Left out: a new one each time.
    #[serde(skip_serializing_if = "is_default")]
    pub seed: Option<u64>,
    /// How events are chosen.
    pub policy: PolicyName,
    /// The relative weight of each kind of event.
    pub weights: Weights,
    /// Which screens of a run's trace get a screenshot.
    pub screenshots: Screenshots,
    /// What not to report.
    pub ignore: Ignore,
    /// How the coordinator treats the campaign.
    pub scheduling: Scheduling,
    /// For the kind `benchmark`.
    #[serde(skip_serializing_if = "is_default")]
    pub benchmark: Benchmark,
    /// For the kind `explore`.
    #[serde(skip_serializing_if = "is_default")]
    pub explore: Explore,
    /// For the kind `intents`.
    #[serde(skip_serializing_if = "is_default")]
    pub intents: Intents,
    /// For the kind `transfer`.
    #[serde(skip_serializing_if = "is_default")]
    pub transfer: Transfer,
}

/// A kind of campaign.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Paired setting fuzzing.
    #[default]
    Settings,
    /// Guided exploration that avoids tarpits.
    Explore,
    /// Testing tools against known bugs.
    Benchmark,
    /// Combinatorial tests of exported activities.
    Intents,
    /// Moves a test from one app to another.
    Transfer,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Kind {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(name.into_deserializer())
    }
}

/// How events are chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PolicyName {
    /// On a model of the whole app: heads for the untried action that is most likely to show something new.
    #[default]
    #[serde(alias = "novelty")]
    Guided,
    /// SetDroid's: by `weights` alone, among widgets of the usual classes whether they react or not.
    Random,
}

/// The relative weight of each kind of event under the `random` policy. A weight of 0 rules a
/// kind out under every policy, except for `home`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Weights {
    pub tap: u16,
    pub long_tap: u16,
    pub scroll: u16,
    pub edit: u16,
    /// Turning both devices back to their natural orientation.
    pub upright: u16,
    /// Turning both devices a quarter from it.
    pub sideways: u16,
    pub back: u16,
    pub home: u16,
    /// Under the `random` policy, one event in this many is followed by an injection.
    pub events_per_injection: u16,
}

/// Which screens of a run's trace get a screenshot. A finding's steps always do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Screenshots {
    /// Those that the picture oracles have not yet judged.
    #[default]
    Needed,
    /// Every step's.
    All,
    /// None, which turns the picture oracles off: for an app that forbids screenshots.
    None,
}

/// What not to report.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Ignore {
    /// Widgets that are never compared, with everything inside them.
    pub widgets: Vec<WidgetPattern>,
    /// Labels whose wording is never judged, such as a brand. `*` stands for any characters.
    pub strings: Vec<String>,
    /// Ids of findings that are listed apart and do not fail the campaign.
    pub findings: Vec<String>,
}

/// How the coordinator treats a campaign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scheduling {
    /// Its share of busy devices relative to other campaigns, from 1 to 100.
    pub priority: u32,
    /// Runs in each shard. Fewer spread better; more repeat less set-up.
    pub runs_per_shard: u32,
    /// Tries at each shard before it is given up.
    pub attempts: u32,
    /// How long to wait while no suitable devices exist.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub device_wait: Duration,
    /// How long one attempt may take.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub attempt_timeout: Duration,
    /// How long the whole campaign may take, queueing included.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub deadline: Duration,
}

/// One cell of a campaign's matrix. A shard is a few runs of one cell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cell<'a> {
    pub app: &'a App,
    pub strategies: Vec<Combination>,
    pub selector: DeviceSelector,
    /// How many like devices on one host a shard needs.
    pub group_size: usize,
    /// Tells apart the cells that a kind makes of one app and selector, such as one for each tool.
    pub variant: usize,
}

impl Default for Campaign {
    fn default() -> Self {
        Self {
            format: 1,
            name: String::new(),
            commit: None,
            tags: Vec::new(),
            kind: Kind::default(),
            app: None,
            apps: Vec::new(),
            strategies: Vec::new(),
            separate_strategies: false,
            devices: Vec::new(),
            jvm: false,
            single_device: false,
            runs: None,
            time: None,
            events: 100,
            seed: None,
            policy: PolicyName::default(),
            weights: Weights::default(),
            screenshots: Screenshots::default(),
            ignore: Ignore::default(),
            scheduling: Scheduling::default(),
            benchmark: Benchmark::default(),
            explore: Explore::default(),
            intents: Intents::default(),
            transfer: Transfer::default(),
        }
    }
}

impl Default for Weights {
    fn default() -> Self {
        Self {
            tap: 45,
            long_tap: 25,
            scroll: 5,
            edit: 15,
            upright: 1,
            sideways: 8,
            back: 1,
            home: 0,
            events_per_injection: 2,
        }
    }
}

impl Default for Scheduling {
    fn default() -> Self {
        Self {
            priority: 10,
            runs_per_shard: 2,
            attempts: 4,
            device_wait: Duration::from_mins(10),
            attempt_timeout: Duration::from_hours(6),
            deadline: Duration::from_hours(7 * 24),
        }
    }
}

impl Campaign {
    /// `app` and `apps` together.
    pub fn all_apps(&self) -> impl Iterator<Item = &App> {
        self.app.iter().chain(&self.apps)
    }

    /// The names under which a farm grants the secrets that `app` needs.
    pub fn grants_for<'a>(&'a self, app: &'a App) -> impl Iterator<Item = String> + 'a {
        // A benchmark's login script is given every secret of its agent.
        let login = self.benchmark.login_of(app).filter(|_| self.kind == Kind::Benchmark);
        app.secret_names().cloned().chain(login.map(|name| format!("LOGIN_{name}")))
    }

    /// `app` and `apps` together, to fill in.
    pub fn all_apps_mut(&mut self) -> impl Iterator<Item = &mut App> {
        self.app.iter_mut().chain(&mut self.apps)
    }

    /// Every file that the campaign refers to.
    pub fn files(&self) -> impl Iterator<Item = &FileRef> {
        self.all_apps().flat_map(App::files).chain(self.kind_files())
    }

    /// The files that are no app's own, which every shard needs.
    pub fn kind_files(&self) -> impl Iterator<Item = &FileRef> {
        let tables: [&dyn KindTable; 4] =
            [&self.benchmark, &self.explore, &self.intents, &self.transfer];
        tables.into_iter().flat_map(KindTable::files)
    }

    /// Every file that the campaign refers to, so that paths can be replaced by uploads.
    pub fn files_mut(&mut self) -> impl Iterator<Item = &mut FileRef> {
        let tables: [&mut dyn KindTable; 4] =
            [&mut self.benchmark, &mut self.explore, &mut self.intents, &mut self.transfer];
        let apps = self.app.iter_mut().chain(&mut self.apps).flat_map(App::files_mut);
        apps.chain(tables.into_iter().flat_map(KindTable::files_mut))
    }

    /// The runs of each cell; none if only `time` limits them.
    pub fn runs_per_cell(&self) -> Option<u64> {
        let of_kind = self.table().and_then(|rules| rules.runs(self));
        of_kind.or(self.runs).or(self.time.is_none().then_some(10))
    }

    /// The strategies that were named, or else all of them.
    pub fn strategies_in_use(&self) -> Vec<Combination> {
        if self.strategies.is_empty() && self.kind == Kind::Settings {
            Strategy::all().map(Combination::from).collect()
        } else {
            self.strategies.clone()
        }
    }

    fn group_size(&self) -> usize {
        match self.kind {
            Kind::Settings if !self.single_device => 2,
            Kind::Settings | Kind::Benchmark | Kind::Explore | Kind::Intents | Kind::Transfer => 1,
        }
    }

    /// The matrix of apps, strategies and selectors, in an order that stays the same.
    pub fn cells(&self) -> Vec<Cell<'_>> {
        let any = [DeviceSelector::default()];
        let selectors = if self.devices.is_empty() { &any[..] } else { &self.devices };
        let strategies = self.strategies_in_use();
        let groups: Vec<_> = match self.separate_strategies {
            true => strategies.chunks(1).collect(),
            false => vec![&strategies[..]],
        };
        let mut cells = Vec::new();
        for app in self.all_apps() {
            for strategies in &groups {
                cells.extend(selectors.iter().map(|selector| Cell {
                    app,
                    strategies: strategies.to_vec(),
                    selector: DeviceSelector { jvm: self.jvm, ..selector.clone() },
                    group_size: self.group_size(),
                    variant: 0,
                }));
            }
        }
        match self.table() {
            Some(rules) => cells.into_iter().flat_map(|cell| rules.cells(cell)).collect(),
            None => cells,
        }
    }

    fn table(&self) -> Option<&dyn KindTable> {
        match self.kind {
            Kind::Settings => None,
            Kind::Benchmark => Some(&self.benchmark),
            Kind::Explore => Some(&self.explore),
            Kind::Intents => Some(&self.intents),
            Kind::Transfer => Some(&self.transfer),
        }
    }
}
