//! The rows for each activity, within a budget, and how they are dealt out.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::Read,
    ops::Range,
};

use tandem_shared::{
    campaign::wildcard_match,
    kinds::intents::{ActivityPlan, Intent, Intents},
    suggest,
};

use super::{
    Cause, ImportError,
    build::{Built, Means, build},
    cause::Conditions,
    import::import,
    inputs::IntentModel,
};
use crate::kinds::intents::{
    analyse::{ActivitySummary, Exposure, Extra, Input, Summary},
    covering::{self, CoverError, Model, ModelError, Options, Repeat, Row, Table},
};

/// Every shard makes all the suites anew, so the search is short.
const EFFORT: u32 = 10;
/// An activity that should surely be internal gets this part of the rows: its cure is to hide it.
const PART_FOR_INTERNAL: u32 = 4;

/// The Intents for one activity.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(super) model: IntentModel,
    pub(super) rows: Vec<Row>,
    /// None for an imported suite.
    source: Option<Source>,
    about: ActivityPlan,
    /// None for an imported suite, which is sent as it is.
    pub(super) means: Option<Means>,
    /// The extras that the analysis says the activity reads.
    foreseen: BTreeSet<Input>,
}

#[derive(Clone, Debug)]
struct Source {
    text: String,
    model: Model,
    options: Options,
}

/// Why an app has no plan.
#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error("{0} exports no activity, so there is nothing to send an Intent to")]
    NothingExported(String),
    #[error(
        "`intents.activities` and `intents.skip` leave none of the exported activities of {0}; \
         `tandem intents exposure` lists them"
    )]
    NothingChosen(String),
    #[error("no activity is called `{name}`{hint}")]
    Unknown { name: String, hint: String },
    #[error("cannot make a suite for {0}: {1}")]
    Cover(String, CoverError),
    #[error("cannot make a model of {0}: {1}")]
    Model(String, ModelError),
}

/// Whether a pattern names the class, with or without its package.
fn names(pattern: &str, class: &str) -> bool {
    wildcard_match(pattern, class)
        || wildcard_match(&format!("*.{}", pattern.trim().trim_start_matches('.')), class)
}

/// Refuses a misspelt name, which would leave an activity untested or start one that must not be.
/// A pattern in `skip` may be a precaution, and need not match.
pub fn check_names(settings: &Intents, classes: &[&str]) -> Result<(), PlanError> {
    let skipped = settings.skip.iter().filter(|name| !name.contains('*'));
    let mut all = settings.activities.iter().chain(skipped);
    let Some(name) = all.find(|name| !classes.iter().any(|class| names(name, class))) else {
        return Ok(());
    };
    let simple = |class: &str| class.rsplit('.').next().unwrap_or_default().to_lowercase();
    let known: BTreeMap<_, _> = classes.iter().map(|class| (simple(class), class)).collect();
    let close = suggest::closest(&simple(name), known.keys().map(String::as_str));
    let hint = close.map(|close| format!("; did you mean `{}`?", known[close]));
    Err(PlanError::Unknown { name: name.clone(), hint: hint.unwrap_or_default() })
}

impl Plan {
    /// The plans for an app's exported activities, first those that other apps are meant to start.
    /// `api` is the lowest level of the devices.
    pub fn of_app(
        summary: &Summary,
        settings: &Intents,
        api: u32,
        seed: u64,
    ) -> Result<Vec<Self>, PlanError> {
        let mut chosen: Vec<_> = summary.activities.iter().collect();
        chosen.retain(|activity| activity.exported && !activity.disabled);
        if chosen.is_empty() {
            return Err(PlanError::NothingExported(summary.package.clone()));
        }
        chosen.retain(|activity| {
            let is_in = |patterns: &[String]| patterns.iter().any(|it| names(it, &activity.name));
            (settings.activities.is_empty() || is_in(&settings.activities))
                && !is_in(&settings.skip)
        });
        if chosen.is_empty() {
            return Err(PlanError::NothingChosen(summary.package.clone()));
        }
        chosen.sort_by_key(|activity| activity.verdict.as_ref().map(|verdict| verdict.class));
        chosen.into_iter().map(|activity| Self::of(activity, settings, api, seed)).collect()
    }

    fn of(
        activity: &ActivitySummary,
        settings: &Intents,
        api: u32,
        seed: u64,
    ) -> Result<Self, PlanError> {
        let class = activity.verdict.as_ref().map(|verdict| verdict.class);
        let part = if class == Some(Exposure::MustBeInternal) { PART_FOR_INTERNAL } else { 1 };
        let most_rows = (settings.max_rows / part) as usize;
        let means = Means { api, sender: settings.sender == Some(true) };
        let Built { model, mut groups, unvaried } = build(activity, means);
        let (mut strength, path_strength) =
            (settings.strength.into(), settings.path_strength.into());
        groups.retain(|group| group.len().min(path_strength) > strength);
        groups.sort_by_key(|group| (fewest_rows(&model, group, path_strength), group.len()));
        let paths = groups.len();
        // Gives up the costliest paths first, and then the strength of the whole.
        let (source, rows) = loop {
            let text = model.to_acts(&groups, path_strength);
            let parsed =
                Model::parse(&text).map_err(|it| PlanError::Model(activity.name.clone(), it))?;
            let source =
                Source { text, model: parsed, options: Options { strength, seed, effort: EFFORT } };
            let is_last = groups.is_empty() && strength == 1;
            let everything = (0..model.columns.len()).collect();
            let least = groups.iter().map(|group| fewest_rows(&model, group, path_strength));
            let least = least.chain([fewest_rows(&model, &everything, strength)]).max();
            // Constraints rule out some combinations, but seldom half.
            if is_last || least.unwrap_or(0) / 2 <= most_rows {
                match covering::cover(&source.model, source.options) {
                    Ok(suite) if is_last || suite.rows.len() <= most_rows => {
                        break (source, suite.rows);
                    }
                    Err(error) if is_last => {
                        return Err(PlanError::Cover(activity.name.clone(), error));
                    }
                    _ => {}
                }
            }
            match groups.len() {
                0 => strength -= 1,
                count => groups.truncate(count * 2 / 3),
            }
        };
        let lowered = match paths - groups.len() {
            _ if strength < settings.strength.into() => Some(format!("strength {strength} only")),
            0 => None,
            lost => Some(format!("{lost} of {paths} paths at strength {strength} only")),
        };
        let about = ActivityPlan {
            rows: rows.len() as u64,
            strength: Some(strength as u8),
            path_strength: (!groups.is_empty()).then_some(settings.path_strength),
            lowered,
            exposure: class.map(|class| class.to_string()),
            permission: activity.permission.clone(),
            unvaried,
        };
        let rows = rows.into_iter().map(|row| model.row_of_acts(row)).collect();
        let foreseen = activity.read.extras.iter().map(Extra::input).collect();
        Ok(Self { model, rows, source: Some(source), about, means: Some(means), foreseen })
    }

    /// The plan that sends the rows of a suite in ACTS CSV to the class `activity`.
    pub fn import(activity: &str, csv: impl Read) -> Result<Self, ImportError> {
        let (model, rows) = import(activity, csv)?;
        let about = ActivityPlan { rows: rows.len() as u64, ..ActivityPlan::default() };
        Ok(Self { model, rows, source: None, about, means: None, foreseen: BTreeSet::new() })
    }

    pub(super) fn with_rows(&self, model: IntentModel, rows: Vec<Row>) -> Self {
        Self { model, rows, source: None, ..self.clone() }
    }

    /// Whether it was made by an analysis that did not find the extra with these keys.
    pub fn has_missed(&self, keys: &[String]) -> bool {
        self.means.is_some() && !self.foreseen.contains(&Input::Extra(keys.to_vec()))
    }

    pub fn activity(&self) -> &str {
        &self.model.activity
    }

    /// What a report says of it.
    pub fn about(&self) -> &ActivityPlan {
        &self.about
    }

    /// Each row's Intent, or why it cannot be sent.
    pub fn intents(&self) -> impl Iterator<Item = Result<Intent, String>> {
        self.rows.iter().map(|row| self.model.intent(row))
    }

    /// The model in the format of ACTS, and its suite; none if the suite was imported.
    pub fn to_acts(&self) -> Option<(String, Table)> {
        let Source { text, model, options } = self.source.as_ref()?;
        let rows: Vec<_> = self.rows.iter().map(|row| self.model.row_for_acts(row)).collect();
        let text = format!("-- Default strength: {}\n{text}", options.strength);
        Some((text, Table::of(model, &rows)))
    }

    /// Rows without any of the `causes`, for the combinations that `spoilt` has and `sound` lacks.
    pub(super) fn again(
        &self,
        spoilt: &[Row],
        sound: &[Row],
        causes: &[Cause],
    ) -> Result<Vec<Row>, CoverError> {
        let [spoilt, sound] = [spoilt, sound]
            .map(|rows| rows.iter().map(|row| self.model.row_for_acts(row)).collect::<Vec<_>>());
        self.cover_again(&spoilt, &sound, causes.iter().map(|cause| cause.conditions.clone()))
    }

    /// Varied rows that have `cause` and none of the `others`, and so must all crash if it is right.
    pub(super) fn challenge<'a>(
        &self,
        cause: &Cause,
        others: impl Iterator<Item = &'a Cause>,
    ) -> Result<Vec<Row>, CoverError> {
        let columns = || (0..self.model.columns.len()).map(|column| self.model.levels(column).end);
        let turns = 0..columns().max().unwrap_or(0);
        let varied: Vec<Row> =
            turns.map(|turn| columns().map(|level| turn % level).collect()).collect();
        let unmet = cause.conditions.iter().map(|(&column, values)| {
            let rest = self.model.levels(column).filter(|value| !values.contains(value));
            Conditions::from([(column, rest.collect())])
        });
        self.cover_again(&varied, &[], unmet.chain(others.map(|other| other.conditions.clone())))
    }

    /// Takes rows of the ACTS model, and gives those of the Intent's.
    fn cover_again(
        &self,
        spoilt: &[Row],
        sound: &[Row],
        avoid: impl Iterator<Item = Conditions>,
    ) -> Result<Vec<Row>, CoverError> {
        let Some(source) = self.source.as_ref().filter(|_| !spoilt.is_empty()) else {
            return Ok(Vec::new());
        };
        let marks = |(column, values)| (column, self.model.marks_for_acts(column, &values));
        let avoid: Vec<_> = avoid.map(|all| all.into_iter().map(marks).collect()).collect();
        let repeat = Repeat { spoilt, sound, avoid: &avoid };
        let rows = covering::cover_again(&source.model, &repeat, source.options)?;
        Ok(rows.into_iter().map(|row| self.model.row_of_acts(row)).collect())
    }
}

/// The rows that the group's widest columns need, but for constraints.
fn fewest_rows(model: &IntentModel, group: &BTreeSet<usize>, strength: usize) -> usize {
    let mut levels: Vec<_> = group.iter().map(|&column| model.levels(column).len()).collect();
    levels.sort_unstable();
    levels.iter().rev().take(strength).fold(1, |rows, level| level.saturating_mul(rows))
}

/// The share of run number `run` when the rows of all plans, in order, are cut into `runs` parts.
pub fn deal(plans: &[Plan], run: u64, runs: u64) -> Vec<(&Plan, Range<usize>)> {
    let total: usize = plans.iter().map(|plan| plan.rows.len()).sum();
    let cut = |run: u64| (total as u128 * u128::from(run)).div_ceil(runs.max(1).into()) as usize;
    let (mut start, mut end) = (cut(run), cut(run + 1));
    let mut shares = Vec::new();
    for plan in plans {
        let count = plan.rows.len();
        let rows = start.min(count)..end.min(count);
        shares.extend((!rows.is_empty()).then_some((plan, rows)));
        (start, end) = (start.saturating_sub(count), end.saturating_sub(count));
    }
    shares
}
