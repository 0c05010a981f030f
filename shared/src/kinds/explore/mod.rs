//! The `explore` kind: guided exploration.

pub mod map;

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, Read},
    time::Duration,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::map::AppMap;
use super::KindTable;
use crate::{
    blob::BlobId,
    campaign::{
        Campaign, CampaignError, FileRef,
        check::{within, wrong},
    },
    rules::Rule,
    stored::Stored,
};

/// The `[explore]` table of a campaign.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Explore {
    /// How tarpits are found.
    pub avoid: Avoid,
    /// A rules file to obey besides, from `tandem tarpits` or an earlier report.
    pub rules: Option<FileRef>,
    /// An earlier report's model of the same app, to start from.
    pub model: Option<FileRef>,
    /// Pass the model and the rules from each shard to later ones.
    pub share: bool,
    /// Under `two_phase`, how many runs look for tarpits.
    pub first_runs: u32,
    /// The last part of each run, in per cent, in which no rule holds.
    pub behind_doors: u32,
    /// Whether each crash is played again and minimised. If not, it is listed as a suspicion.
    #[serde(skip_serializing_if = "Clone::clone")]
    pub confirm: bool,
    /// Restart the app when an action has taken this long.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub stall: Duration,
}

/// How tarpits are found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Avoid {
    /// While a run is under way, which then leaves the tarpit at once.
    #[default]
    Live,
    /// VET's way: first runs are left to themselves, and later ones avoid their three worst each.
    TwoPhase,
    /// Not at all.
    Off,
}

impl Default for Explore {
    fn default() -> Self {
        Self {
            avoid: Avoid::default(),
            rules: None,
            model: None,
            share: true,
            first_runs: 3,
            behind_doors: 10,
            confirm: true,
            stall: Duration::from_secs(30),
        }
    }
}

impl KindTable for Explore {
    fn check(&self, campaign: &Campaign) -> Result<(), CampaignError> {
        within("explore.first_runs", self.first_runs.into(), 1..=1000)?;
        within("explore.behind_doors", self.behind_doors.into(), 0..=90)?;
        if !(Duration::from_secs(1)..=Duration::from_hours(1)).contains(&self.stall) {
            return wrong("explore.stall", "must be from a second to an hour");
        }
        if self.model.is_some() && campaign.all_apps().count() > 1 {
            return wrong("explore.model", "is of one app, and the campaign has several");
        }
        let runs = campaign.runs.unwrap_or(u64::MAX).min(campaign.scheduling.runs_per_shard.into());
        if self.avoid == Avoid::TwoPhase && runs < 2 {
            return wrong(
                "explore.avoid",
                "is `two_phase`, which needs `runs` and `scheduling.runs_per_shard` of 2 or more",
            );
        }
        Ok(())
    }

    fn files(&self) -> Vec<&FileRef> {
        self.rules.iter().chain(&self.model).collect()
    }

    fn files_mut(&mut self) -> Vec<&mut FileRef> {
        self.rules.iter_mut().chain(&mut self.model).collect()
    }
}

/// Where a rule came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The campaign's rules file.
    File,
    /// The app had to be set up again.
    SignOut,
    /// The explorer lingered in a few screens.
    Tarpit,
}

/// A rule in force.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Avoidance {
    pub rule: Rule,
    pub origin: Origin,
    /// The steps at which it hid a widget or restarted the app.
    pub applied: u64,
}

/// How often the explorer was got out of somewhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Escapes {
    pub tarpits: u64,
    pub sign_outs: u64,
    pub stalls: u64,
}

/// What a shard of this kind hands in, besides its runs and findings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ExploreResult {
    /// What it saw that no earlier shard had told it of.
    pub map: AppMap,
    /// The model that the campaign started from. Only a cell's first shard hands it in.
    pub inherited: Option<AppMap>,
    /// When it began and ended, and first saw each screen of `map`, in Unix milliseconds.
    pub began: u64,
    pub ended: u64,
    pub first_seen: BTreeMap<crate::ids::ScreenId, u64>,
    /// The manifest's activities, if there was an APK.
    pub declared: BTreeSet<String>,
    /// The activities that set-up steps went through.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub set_up: BTreeSet<String>,
    pub rules: Vec<Avoidance>,
    pub escapes: Escapes,
}

impl ExploreResult {
    /// Adds what another shard or attempt found in the same app.
    pub fn merge(&mut self, other: &Self) {
        for avoidance in &other.rules {
            match self.rules.iter_mut().find(|known| known.rule == avoidance.rule) {
                Some(known) => {
                    known.origin = known.origin.min(avoidance.origin);
                    known.applied = known.applied.saturating_add(avoidance.applied);
                }
                None => self.rules.push(avoidance.clone()),
            }
        }
        let Escapes { tarpits, sign_outs, stalls } = &mut self.escapes;
        *tarpits = tarpits.saturating_add(other.escapes.tarpits);
        *sign_outs = sign_outs.saturating_add(other.escapes.sign_outs);
        *stalls = stalls.saturating_add(other.escapes.stalls);
        self.map.merge(&other.map);
        self.inherited = self.inherited.take().or_else(|| other.inherited.clone());
        (self.began, self.ended) = (self.began.min(other.began), self.ended.max(other.ended));
        self.declared.extend(other.declared.iter().cloned());
        self.set_up.extend(other.set_up.iter().cloned());
        for (&screen, &time) in &other.first_seen {
            let first = self.first_seen.entry(screen).or_insert(time);
            *first = time.min(*first);
        }
    }

    /// The stored blobs that it refers to.
    pub(crate) fn evidence(&self) -> Vec<BlobId> {
        self.map.screens.values().filter_map(|screen| screen.screenshot).collect()
    }
}

/// The largest rules file or model that is read.
const MAX_FILE_BYTES: usize = 32 << 20;

/// Reads a rules file or a model, as an editor may have saved it.
pub fn read_file<T: Stored>(file: impl Read) -> io::Result<T> {
    let text = crate::text::read(file, MAX_FILE_BYTES).map_err(io::Error::other)?;
    T::decode(text.as_bytes()).map_err(io::Error::other)
}
