//! Reads and checks campaigns.

use std::{collections::BTreeSet, ops::RangeInclusive, time::Duration};

use super::{App, Campaign, Kind, Scheduling, Setup, SetupStep};
use crate::text::TextError;
use crate::{kinds::is_default, suggest};

/// The largest campaign file that is read.
pub const MAX_BYTES: usize = 256 << 10;
const MAX_CELLS: usize = 1000;

/// What is wrong with a campaign.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum CampaignError {
    #[error("the campaign is larger than {} KiB", MAX_BYTES >> 10)]
    TooLarge,
    #[error("{0}")]
    Syntax(String),
    #[error("the campaign has format {0}, and this release reads format 1; upgrade Tandem")]
    Format(u32),
    #[error("`{key}` {problem}")]
    Value { key: &'static str, problem: String },
}

pub(crate) fn wrong<T>(key: &'static str, problem: impl Into<String>) -> Result<T, CampaignError> {
    Err(CampaignError::Value { key, problem: problem.into() })
}

pub(crate) fn within(
    key: &'static str,
    value: u64,
    range: RangeInclusive<u64>,
) -> Result<(), CampaignError> {
    if range.contains(&value) {
        return Ok(());
    }
    wrong(key, format!("is {value}; it must be from {} to {}", range.start(), range.end()))
}

pub(crate) fn once_each<T: Ord + std::fmt::Display>(
    key: &'static str,
    items: &[T],
) -> Result<(), CampaignError> {
    let mut seen = BTreeSet::new();
    match items.iter().find(|item| !seen.insert(*item)) {
        Some(item) => wrong(key, format!("names `{item}` twice; name each once")),
        None => Ok(()),
    }
}

/// Adds a hint to serde's "unknown field `x`, expected one of `a`, `b`".
fn with_hint(message: String) -> CampaignError {
    let message = message.trim_end();
    let unknown = message.rsplit_once("unknown field ").or(message.rsplit_once("unknown variant "));
    let hint = unknown.and_then(|(_, names)| {
        let mut names = names.split('`').skip(1).step_by(2);
        suggest::closest(names.next()?, names)
    });
    CampaignError::Syntax(match hint {
        Some(name) => format!("{message}\ndid you mean `{name}`?"),
        None => message.to_owned(),
    })
}

impl Campaign {
    /// Reads a campaign file: JSON if it starts with `{`, and TOML otherwise. It may still lack an
    /// app: see [`Self::check`].
    pub fn from_file(file: impl std::io::Read) -> Result<Self, CampaignError> {
        let text = crate::text::read(file, MAX_BYTES).map_err(|error| match error {
            TextError::TooLarge(_) => CampaignError::TooLarge,
            other => with_hint(other.to_string()),
        })?;
        if text.trim_start().starts_with('{') {
            Self::from_json(&text)
        } else {
            Self::from_toml(&text)
        }
    }

    /// Reads the text of a campaign file in TOML.
    pub fn from_toml(text: &str) -> Result<Self, CampaignError> {
        Self::read(text, |text| toml::from_str(text).map_err(|error| error.to_string()))
    }

    /// Reads the same document in JSON.
    pub fn from_json(text: &str) -> Result<Self, CampaignError> {
        Self::read(text, |text| serde_json::from_str(text).map_err(|error| error.to_string()))
    }

    fn read(text: &str, parse: fn(&str) -> Result<Self, String>) -> Result<Self, CampaignError> {
        if text.len() > MAX_BYTES {
            return Err(CampaignError::TooLarge);
        }
        parse(text).map_err(with_hint)
    }

    fn check_kind(&self) -> Result<(), CampaignError> {
        if self.kind != Kind::Benchmark && self.all_apps().any(|app| app.bug.is_some()) {
            return wrong("app.bug", format!("has no meaning for the kind `{}`", self.kind));
        }
        if self.kind != Kind::Settings && self.all_apps().any(|app| !app.tests.is_empty()) {
            return wrong("app.tests", format!("has no meaning for the kind `{}`", self.kind));
        }
        if self.kind != Kind::Settings && self.all_apps().any(|app| !app.links.is_empty()) {
            return wrong("app.links", format!("has no meaning for the kind `{}`", self.kind));
        }
        let tables = [
            ("benchmark", Kind::Benchmark, is_default(&self.benchmark)),
            ("explore", Kind::Explore, is_default(&self.explore)),
            ("intents", Kind::Intents, is_default(&self.intents)),
            ("transfer", Kind::Transfer, is_default(&self.transfer)),
        ];
        match tables.into_iter().find(|(_, kind, is_empty)| !is_empty && *kind != self.kind) {
            Some((key, kind, _)) => wrong(
                key,
                format!("is a table for `kind = \"{kind}\"`, and the kind is `{}`", self.kind),
            ),
            None => self.table().map_or(Ok(()), |rules| rules.check(self)),
        }
    }

    /// Checks everything that can be checked without a file or a device.
    pub fn check(&self) -> Result<(), CampaignError> {
        if self.format != 1 {
            return Err(CampaignError::Format(self.format));
        }
        let apps = self.all_apps().count();
        if apps == 0 {
            return wrong("app", "is missing; add an [app] table with `apk` or `package`");
        }
        self.all_apps().try_for_each(check_app)?;
        if self.kind != Kind::Settings && (self.separate_strategies || !self.strategies.is_empty())
        {
            return wrong("strategies", format!("has no meaning for the kind `{}`", self.kind));
        }
        once_each("strategies", &self.strategies)?;
        self.check_kind()?;
        let groups = if self.separate_strategies { self.strategies_in_use().len() } else { 1 };
        if apps * groups * self.devices.len().max(1) > MAX_CELLS || self.cells().len() > MAX_CELLS {
            return wrong(
                "apps",
                format!(
                    "by strategies by devices make more than {MAX_CELLS} cells; split the campaign"
                ),
            );
        }
        for selector in &self.devices {
            once_each("devices.serials", &selector.serials)?;
            let lowest = selector.api.max(selector.min_api).unwrap_or(0);
            if selector.api.iter().chain(&selector.max_api).any(|highest| *highest < lowest) {
                return wrong("devices", format!("asks for {selector}, which no device can be"));
            }
        }
        within("name's length", self.name.chars().count() as u64, 0..=200)?;
        within("runs", self.runs.unwrap_or(1), 1..=1_000_000_000)?;
        within("events", self.events.into(), 1..=100_000)?;
        within("weights.events_per_injection", self.weights.events_per_injection.into(), 1..=1000)?;
        let Scheduling {
            priority,
            runs_per_shard,
            attempts,
            device_wait,
            attempt_timeout,
            deadline,
        } = self.scheduling;
        within("scheduling.priority", priority.into(), 1..=100)?;
        within("scheduling.runs_per_shard", runs_per_shard.into(), 1..=1000)?;
        within("scheduling.attempts", attempts.into(), 1..=100)?;
        let durations = [
            ("time", self.time.unwrap_or(deadline)),
            ("scheduling.device_wait", device_wait),
            ("scheduling.attempt_timeout", attempt_timeout),
            ("scheduling.deadline", deadline),
        ];
        match durations
            .iter()
            .rfind(|(_, span)| span.is_zero() || *span > Duration::from_hours(365 * 24))
        {
            Some((key, _)) => wrong(key, "must be more than zero and at most a year"),
            None => Ok(()),
        }
    }
}

pub(crate) fn is_java_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "._$".contains(c))
}

/// Whether it has a scheme, and fits on one line.
pub fn is_link(text: &str) -> bool {
    let is_scheme = |scheme: &str| {
        scheme.starts_with(char::is_alphabetic)
            && scheme.chars().all(|c| c.is_alphanumeric() || "+-._".contains(c))
    };
    text.split_once(':').is_some_and(|(scheme, _)| is_scheme(scheme))
        && !text.contains(char::is_control)
}

fn check_app(app: &App) -> Result<(), CampaignError> {
    if app.apk.is_none() && app.package.is_none() {
        return wrong("app", "needs `apk`, or `package` for an app that is installed already");
    }
    if app.apk.is_none() && app.coverage.iter().flatten().next().is_some() {
        return wrong("app.coverage", "needs the APK in `app.apk`");
    }
    if app.apk.is_none() && !app.splits.is_empty() {
        return wrong("app.splits", "needs the base APK in `app.apk`");
    }
    for (key, name) in [("app.package", &app.package), ("app.activity", &app.activity)] {
        if let Some(name) = name.as_ref().filter(|name| !is_java_name(name)) {
            return wrong(
                key,
                format!("is `{name}`; expected a dotted name such as `org.example.notes`"),
            );
        }
    }
    for pushed in &app.push {
        let parts = pushed.to.strip_prefix("/sdcard/").map(|path| path.split('/'));
        if !parts.is_some_and(|mut parts| parts.all(|part| !matches!(part, "" | "." | ".."))) {
            return wrong(
                "app.push.to",
                format!("is `{}`; give a file's whole path under /sdcard/", pushed.to),
            );
        }
    }
    let is_name = |name: &&String| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    if let Some(name) = app.secret_names().find(|name| !is_name(name)) {
        return wrong(
            "app.setup.steps",
            format!("has the secret `{name}`; use letters, digits and `_`"),
        );
    }
    if let Some(Setup { steps, until: None }) = &app.setup
        && !matches!(steps.last(), Some(SetupStep::Flow(_)))
    {
        return wrong(
            "app.setup.until",
            "is missing; name a widget that shows that the steps worked",
        );
    }
    let opened = app.setup.iter().flat_map(|setup| &setup.steps).filter_map(|step| match step {
        SetupStep::Open(link) => Some(("app.setup.steps", link)),
        _ => None,
    });
    for (key, link) in opened.chain(app.links.iter().map(|link| ("app.links", link))) {
        if !is_link(link) {
            return wrong(key, format!("has `{link}`; expected a link such as `shop://cart`"));
        }
    }
    Ok(())
}
