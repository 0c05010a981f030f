//! The ways in which a trial can answer the next step, and how good each looks.

use std::rc::Rc;

use tandem_shared::gui_test::{Act, Event, EventType};

use super::{
    candidates::{Candidate, ScreenCandidates},
    matcher::Widget,
    search::{Link, Move, Search, Trial},
    source::Step,
    words::Role,
};

/// Where nothing looks better than this, every way on has some regret.
const FAIR: f32 = 0.45;
/// The regret of giving up an oracle: the search tries all that is less unlikely first.
const NO_ORACLE: f32 = 1.5;
/// The regret of going on from a form that was opened for a value which it may not take.
const ASTRAY: f32 = 0.5;
/// An oracle that holds with the source's own data vouches for the way to it.
const VOUCHED: f32 = 0.4;
/// What a score gains if the oracles do not hold without the step. Few fields can take a given
/// value and few buttons can submit a form, but any button may just lead on.
pub(super) const NEEDED_AS_FIELD: f32 = 0.31;
const NEEDED_IN_FORM: f32 = 0.25;
const NEEDED: f32 = 0.12;
/// The appeal of dropping a step that is better left out however well it matches.
const NEEDLESS: f32 = 1.2;
/// The appeal of a form's confirming button for the source's last tap, whatever that is called.
const CONFIRMS: f32 = 0.5;
pub(super) const NO_COUNTERPART: &str = "Nothing that the target showed here is enough like it.";

/// A link, and how good it looks from 0 to 1.
pub(super) type Prospect = (Link, f32);

/// A trial, and where it stands.
pub(super) struct Position<'a> {
    pub trial: &'a Trial,
    pub survey: &'a ScreenCandidates,
    pub pending: usize,
    pub step: &'a Step,
    /// A value was entered, and the screen has not been left since.
    pub in_form: bool,
}

impl Search<'_> {
    /// The best first.
    pub fn moves(&mut self, trial: &Trial) -> Vec<Move> {
        let (steps, pending) = (self.steps.clone(), trial.pending());
        let (step, Some(survey)) = (&steps[pending], self.survey(trial.spot)) else {
            return Vec::new();
        };
        let dropped = |note: &str, score| Link {
            step: Some(pending),
            note: Some(note.to_owned()),
            score,
            ..Link::default()
        };
        if trial.links().any(|link| link.ahead == Some(pending)) {
            let link =
                dropped("The target asks for this earlier, and a stepping event enters it.", 0.0);
            return vec![Move { link, regret: 0.0 }];
        }
        if self.goes_on_counting(trial, pending) {
            let link = dropped("The same tap before it has no counterpart either.", 0.0);
            return vec![Move { link, regret: 0.0 }];
        }
        let here =
            Position { trial, survey: &survey, pending, step, in_form: self.is_in_form(trial) };
        let mut prospects = match &step.event.action {
            Some(Act::Wait(_)) => self.assertions(&here, pending),
            Some(act) if act.is_system() => {
                let event = Some(Event::new(EventType::System, act.clone()));
                let may_idle = *act != Act::Back;
                vec![(
                    Link { step: Some(pending), event, score: 1.0, may_idle, ..Link::default() },
                    0.7,
                )]
            }
            _ => [self.entries(&here, pending), self.touches(&here)].concat(),
        };
        let best = survey.best(step, here.in_form, self.matcher);
        if !step.is_oracle() {
            prospects.push((dropped(NO_COUNTERPART, best), self.appeal_of_dropping(&here)));
            prospects.extend(self.entries_ahead(&here, best));
            prospects.extend(self.counted_up(&here));
            prospects.extend(self.typed_count(&here));
        }
        if !step.is_oracle() || self.is_grounded(&trial.links, pending) {
            prospects.extend(self.detours(&here, best));
        }
        prospects.sort_by(|a, b| b.1.total_cmp(&a.1));
        let top = prospects.first().map_or(FAIR, |(_, appeal)| appeal.max(FAIR));
        let astray = if self.is_astray(&here) { ASTRAY } else { 0.0 };
        let mut moves = Vec::new();
        for (link, appeal) in prospects {
            let is_vouched = step.is_oracle() && link.step.is_some() && appeal > CERTAIN;
            let extra = if link.step.is_none() { 0.05 } else { -VOUCHED * f32::from(is_vouched) };
            moves.push(Move { link, regret: top - appeal + extra + astray });
        }
        if step.is_oracle() {
            let note =
                "It does not hold on the target, which either has nothing like it or has a bug.";
            moves.push(Move { link: dropped(note, 0.0), regret: NO_ORACLE });
        }
        moves
    }

    /// Whether the step at `position` is amid taps on a counter, and the one before it was dropped.
    fn goes_on_counting(&self, trial: &Trial, position: usize) -> bool {
        let is_counted = |at: usize| self.steps[at].is_touch() && self.counter_from(at).is_some();
        trial.links().next_back().is_some_and(|link| {
            link.event.is_none() && link.step.is_some_and(is_counted) && is_counted(position)
        })
    }

    /// The last of the taps on a counter, if the step at `position` is an earlier one of them.
    fn counter_from(&self, position: usize) -> Option<&Step> {
        let (step, later) = self.steps[position..].split_first()?;
        let taps = later.iter().take_while(|later| later.shares_widget(step));
        taps.last().filter(|last| last.counts.is_some())
    }

    fn is_in_form(&self, trial: &Trial) -> bool {
        let enters = |link: &Link| {
            link.types() || link.source_step().is_some_and(|step| self.steps[step].enters())
        };
        let activity = |spot| self.survey(spot).map(|survey| survey.shown.activity.clone());
        let done = trial.links.iter().rev().filter(|(link, _)| link.event.is_some());
        let is_inside = |(link, spot): &&(Rc<Link>, usize)| {
            link.action().is_some()
                && activity(*spot) == activity(trial.spot)
                && (enters(link) || link.step.is_none_or(|step| self.steps[step].is_toggle()))
        };
        done.take_while(is_inside).any(|(link, _)| enters(link))
    }

    /// The ways to answer a tap, a long press or a swipe.
    fn touches(&self, here: &Position<'_>) -> Vec<Prospect> {
        let Position { survey, step, .. } = *here;
        let Some(act) = step.event.action.clone().filter(|_| step.is_touch()) else {
            return Vec::new();
        };
        let link = |candidate: &Candidate, act, score, bonus, may_idle| Link {
            step: Some(here.pending),
            event: Some(survey.event(candidate, EventType::Gui, act)),
            score,
            bonus,
            may_idle,
            ..Link::default()
        };
        if step.widget.usage == Widget::FILLABLE {
            let fields = survey.fields.iter().zip(survey.field_scores(step, self.matcher));
            let fitting = fields.filter(|(_, score)| *score >= self.threshold);
            return fitting
                .map(|(field, score)| (link(field, act.clone(), score, 0.0, true), score))
                .collect();
        }
        let mut prospects = Vec::new();
        // The source goes elsewhere to see what it did to an item, so nothing need change here.
        let oracle = self.steps[here.pending..].iter().find(|step| step.is_oracle());
        let shows_later = oracle.is_some_and(|oracle| oracle.shown_by.is_some());
        let is_last = self.steps.get(here.pending + 1).is_some_and(Step::is_oracle);
        let scores = survey.control_scores(step, here.in_form, self.matcher);
        for (control, score) in survey.controls.iter().zip(scores) {
            let leaves = [Role::Cancel, Role::Back, Role::Menu, Role::Search];
            let submits = step.ends_form
                && here.in_form
                && !(control.checkable || step.is_toggle())
                && !leaves.iter().any(|&role| control.roles.has(role));
            let confirms = submits && is_last && control.roles.has(Role::Confirm);
            let dismisses = here.pending == 0
                && (step.roles.has(Role::Confirm) || step.roles.has(Role::Skip))
                && control.roles.is_empty();
            let bonus = if submits || dismisses { NEEDED_IN_FORM } else { NEEDED };
            let is_option = step.value.as_ref().is_some_and(|value| control.offers(value));
            if score + bonus < self.threshold || is_option || survey.is_other_row(control, step) {
                continue;
            }
            // Apps differ in the gesture that brings up what can be done with a row.
            let is_row = match &step.content {
                Some(item) => control.content(step) == Some(item),
                None if step.roles.has(Role::Menu) && step.row.is_some() => {
                    control.content(step) == step.row.as_ref()
                }
                None => control.is_row_of(step),
            };
            let gestures = [
                (Act::Click, control.clickable),
                (Act::LongPress, control.long_clickable && (is_row || act == Act::LongPress)),
                (
                    Act::SwipeRight,
                    is_row && step.removes && !step.sweeps
                        || act == Act::SwipeRight && (is_row || step.content.is_none()),
                ),
            ];
            for (gesture, _) in gestures.into_iter().filter(|(_, is_possible)| *is_possible) {
                let change = match &gesture {
                    gesture if *gesture == act || !is_row => 0.0,
                    Act::LongPress => 0.1,
                    _ => 0.15,
                };
                let is_set = survey.shown.view.node(control.node).checked;
                let may_idle = !is_row && (is_set || score >= if shows_later { 0.55 } else { 0.7 });
                let least = if confirms { CONFIRMS } else { 0.0 };
                let appeal = (score + bonus / 2.0).max(least) - change;
                prospects.push((link(control, gesture, score, bonus, may_idle), appeal));
            }
        }
        prospects
    }

    /// A step looks needless if what follows it can be done here already.
    fn appeal_of_dropping(&self, here: &Position<'_>) -> f32 {
        let steps = self.steps.clone();
        let mut later = here.pending + 1..steps.len();
        let turn = later.find(|&later| !steps[later].is_touch() || steps[later].value.is_some());
        let oracles = (turn.unwrap_or(steps.len())..steps.len())
            .take_while(|&later| steps[later].is_oracle());
        let best = |oracle| {
            self.assertions(here, oracle).iter().map(|(_, appeal)| *appeal).fold(0.0, f32::max)
        };
        let appeals: Vec<_> = oracles.map(best).collect();
        let is_done = appeals.iter().all(|appeal| *appeal > 0.0)
            && appeals.iter().any(|appeal| *appeal > CERTAIN);
        if here.step.names_an_item() {
            // An oracle goes with it, which the search would find out only after many tries.
            return FAIR - NO_ORACLE;
        }
        if here.step.value.is_some() {
            return if is_done { 0.3 } else { 0.0 };
        }
        if is_done {
            // Once the item has gone, the same control would remove another.
            return if here.step.removes { NEEDLESS } else { 0.6 };
        }
        if self.counter_from(here.pending).is_some() && !here.survey.fields.is_empty() {
            // The last of these taps may be answered by typing their number.
            return FAIR;
        }
        let next = steps.get(here.pending + 1).filter(|next| !next.shares_widget(here.step));
        let next = next.map_or(0.0, |next| here.survey.best(next, here.in_form, self.matcher));
        if here.step.roles.has(Role::Menu) && next >= self.threshold + 0.2 {
            // A menu is opened for one of its items, and the target shows that without one.
            return NEEDLESS;
        }
        (next + 0.1).clamp(0.25, 0.55)
    }
}

/// An oracle with more appeal holds with the source's own data, and was false before.
pub(super) const CERTAIN: f32 = 0.8;
