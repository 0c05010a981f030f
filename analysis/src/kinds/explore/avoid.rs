//! Finds tarpits and sign-outs, and applies the rules that keep the explorer out of them.

use std::cmp::Reverse;

use fnv::FnvHashSet;
use tandem_shared::{
    action::Action,
    campaign::{Setup, SetupStep, WidgetPattern},
    kinds::explore::{Avoidance, Escapes, Origin},
    rules::{Rule, ScreenPattern},
};

use super::tarpits::{Recording, Region, fits};
use crate::{policy::abstraction::heading, screen::View};
use tandem_shared::ids::ScreenId;

/// How often the detector looks at the walk, and the most steps that it looks at.
const CHECK_EVERY: u64 = 20;
const LONGEST_WALK: u64 = 2000;
/// How many of a first run's tarpits are avoided later.
const TOP_REGIONS: usize = 3;
/// A walk is timed by its steps, so that a seed fixes what is found in it.
const STEP_MILLIS: u64 = 1000;
/// Every rule is held against every screen.
const MAX_RULES: usize = 1000;

/// How a run treats tarpits that no rule covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Watch {
    Live,
    /// They are looked for when it has ended.
    Afterwards,
    Never,
}

/// How the explorer came to a screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arrival {
    Reset,
    Launch,
    Action,
}

/// How to get off a screen.
#[derive(Clone, Copy)]
pub(super) enum Escape {
    Relaunch,
    /// Clear the app's data and begin another episode.
    Reset,
}

/// What the rules say about a screen.
#[derive(Default)]
pub(super) struct Ruling {
    pub blocked: Vec<WidgetPattern>,
    /// Nothing is to be done on it.
    pub is_barred: bool,
    pub escape: Option<Escape>,
}

pub(super) struct Guard {
    pub rules: Vec<Avoidance>,
    pub escapes: Escapes,
    pub warnings: Vec<String>,
    pub watch: Watch,
    /// No rule holds, and nothing is escaped from.
    pub is_open: bool,
    /// What the set-up's first screen shows, and what it does not.
    sign_in: Option<(Vec<WidgetPattern>, WidgetPattern)>,
    /// Screens that look like it, but from which a launch needed no set-up.
    innocent: FnvHashSet<ScreenId>,
    /// Such a screen, and the rule against the action that led to it, until a launch has told.
    suspect: Option<(ScreenId, Option<Rule>)>,
    /// The rule that would block the last action.
    against_last: Option<Rule>,
    walk: Recording,
    steps: u64,
    /// The times of the walk's launches.
    launches: Vec<u64>,
    /// The time of the launch that was meant to get out of a tarpit.
    fled_at: Option<u64>,
}

impl Guard {
    pub fn new(setup: Option<&Setup>) -> Self {
        Self {
            rules: Vec::new(),
            escapes: Escapes::default(),
            warnings: Vec::new(),
            watch: Watch::Never,
            is_open: false,
            sign_in: setup.and_then(|setup| Some((first_screen(setup), setup.until.clone()?))),
            innocent: FnvHashSet::default(),
            suspect: None,
            against_last: None,
            walk: Recording::new(""),
            steps: 0,
            launches: Vec::new(),
            fled_at: None,
        }
    }

    pub fn adopt(&mut self, rule: Rule, origin: Origin) {
        if self.rules.len() < MAX_RULES && self.rules.iter().all(|known| known.rule != rule) {
            self.rules.push(Avoidance { rule, origin, applied: 0 });
        }
    }

    pub fn start_episode(&mut self) {
        self.walk.mark_reset();
        (self.suspect, self.against_last, self.fled_at) = (None, None, None);
    }

    pub fn end_run(&mut self) {
        if self.watch == Watch::Afterwards {
            let mut regions = self.walk.timeline(None).regions;
            regions.sort_by_key(|region| Reverse(region.millis));
            self.learn(regions.into_iter().take(TOP_REGIONS));
            self.forget_walk();
        }
    }

    fn forget_walk(&mut self) {
        (self.walk, self.steps, self.fled_at) = (Recording::new(""), 0, None);
        self.launches.clear();
    }

    fn learn(&mut self, regions: impl IntoIterator<Item = Region>) {
        for Region { begin, end, rules, .. } in regions {
            // An explorer that has tried everything lingers too, but comes and goes as it likes.
            if !self.launches.iter().any(|launch| (begin..end).contains(launch)) {
                rules.into_iter().for_each(|rule| self.adopt(rule, Origin::Tarpit));
            }
        }
    }

    /// `action` is about to be taken on this screen.
    pub(crate) fn acting(&mut self, view: &View, activity: &str, action: &Action) {
        if self.watch != Watch::Never && !self.is_open {
            self.steps += 1;
            self.walk.push(self.steps * STEP_MILLIS, view, activity, action);
            self.launches.extend((*action == Action::Launch).then_some(self.steps * STEP_MILLIS));
        }
        self.against_last = block(view, activity, action);
    }

    /// The app has been launched, and had to be set up again or not.
    pub fn launched(&mut self, was_set_up: bool) {
        match self.suspect.take() {
            Some((_, rule)) if was_set_up => {
                self.escapes.sign_outs += 1;
                rule.into_iter().for_each(|rule| self.adopt(rule, Origin::SignOut));
            }
            Some((screen, _)) => drop(self.innocent.insert(screen)),
            None => {}
        }
    }

    pub(crate) fn rule_on(
        &mut self,
        view: &View,
        activity: &str,
        screen: ScreenId,
        by: Arrival,
    ) -> Ruling {
        let mut ruling = Ruling::default();
        if self.is_open {
            return ruling;
        }
        for held in self.rules.iter_mut().filter(|held| fits(held.rule.screen(), view, activity)) {
            match &held.rule {
                Rule::Block { widget, .. } if view.find(widget).is_none() => continue,
                Rule::Block { widget, .. } => ruling.blocked.push(widget.clone()),
                Rule::Restart { .. } if by == Arrival::Reset => {
                    self.warnings.push(format!(
                        "the rule \"{}\" fits the screen that the app opens on, so it was dropped",
                        held.rule
                    ));
                    continue;
                }
                Rule::Restart { .. } => ruling.is_barred = true,
            }
            held.applied += 1;
        }
        if by == Arrival::Reset {
            self.rules.retain(|held| {
                !matches!(&held.rule, Rule::Restart { screen } if fits(screen, view, activity))
            });
        }
        ruling.escape = match by {
            Arrival::Launch if ruling.is_barred => Some(Escape::Reset),
            _ if ruling.is_barred => Some(Escape::Relaunch),
            _ if self.watch != Watch::Live => None,
            Arrival::Action if self.is_signed_out(view, screen) => {
                self.suspect = Some((screen, self.against_last.take()));
                Some(Escape::Relaunch)
            }
            _ => self.flee(),
        };
        ruling
    }

    fn is_signed_out(&self, view: &View, screen: ScreenId) -> bool {
        self.sign_in.as_ref().is_some_and(|(first, until)| {
            !first.is_empty()
                && !self.innocent.contains(&screen)
                && first.iter().all(|widget| view.find(widget).is_some())
                && view.find(until).is_none()
        })
    }

    /// The way out, if the explorer is in a tarpit: a launch, and a reset if that did not help.
    fn flee(&mut self) -> Option<Escape> {
        if self.steps == 0 || !self.steps.is_multiple_of(CHECK_EVERY) {
            return None;
        }
        let now = self.steps * STEP_MILLIS;
        let regions = self.walk.timeline(Some(0)).regions;
        let since = regions.last().filter(|last| last.end >= now).map(|last| last.begin);
        self.learn(regions);
        let Some(since) = since else {
            if self.steps >= LONGEST_WALK {
                self.forget_walk();
            }
            return None;
        };
        if self.fled_at.is_some_and(|fled| fled > since) {
            self.forget_walk();
            return Some(Escape::Reset);
        }
        self.escapes.tarpits += 1;
        self.fled_at = Some(now);
        Some(Escape::Relaunch)
    }
}

/// The widgets that the set-up uses before it first moves on.
fn first_screen(setup: &Setup) -> Vec<WidgetPattern> {
    let mut widgets = Vec::new();
    for step in &setup.steps {
        match step {
            SetupStep::Type { into, .. } | SetupStep::TypeSecret { into, .. } => {
                widgets.push(into.clone());
            }
            SetupStep::Tap(widget) => return [widgets, vec![widget.clone()]].concat(),
            SetupStep::TapIfShown(_)
            | SetupStep::WaitFor(_)
            | SetupStep::Press(_)
            | SetupStep::Test(_)
            | SetupStep::Flow(_)
            | SetupStep::Open(_) => {}
        }
    }
    widgets
}

/// The rule against a tap, if its widget has a name.
fn block(view: &View, activity: &str, action: &Action) -> Option<Rule> {
    // A tap on a container may land on a control inside it, which is then the one to blame.
    let action = &view.as_received(action);
    let (Action::Tap { target } | Action::LongTap { target }) = action else { return None };
    let literal = |text: &str| {
        let is_plain = !text.trim().is_empty() && !text.contains('*') && !text.starts_with("id:");
        is_plain.then(|| WidgetPattern(text.to_owned()))
    };
    let id = target.resource_id.rsplit('/').next().and_then(literal);
    let widget = literal(&target.label).or(id.map(|id| WidgetPattern(format!("id:{}", id.0))))?;
    let shows = heading(view).and_then(literal).into_iter().collect();
    let screen = ScreenPattern { activity: activity.to_owned(), shows, digest: None };
    Some(Rule::Block { screen, widget })
}
