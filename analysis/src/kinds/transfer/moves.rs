//! The ways in which a trial can answer the next step, and how likely each is to be right.

use std::rc::Rc;

use tandem_shared::gui_test::{Act, Event, EventType};

use super::{
    candidates::{Candidate, ScreenCandidates},
    features::{Evidence, Feature},
    matcher::Widget,
    search::{Link, Search, Trial},
    source::Step,
};

/// The regret of giving up an oracle, and of one that shows nothing. The search first tries all
/// that is less unlikely.
const NO_ORACLE: f32 = 30.0;
pub(super) const UNPROVEN: f32 = 25.0;
/// The regret of going on from a form that was opened for a value which it may not take.
const ASTRAY: f32 = 6.0;
/// What a sure match takes off the regret, so that a trial is not passed over for being further.
const PROGRESS: f32 = 1.5;
/// An oracle that holds with the source's own data vouches for the way to it.
const VOUCHED: f32 = 3.0;
/// How far below the threshold a match is still tried. It stays only if the test needs it.
const SLACK: f32 = 0.4;
pub(super) const NO_COUNTERPART: &str = "Nothing that the target showed here is enough like it.";

/// A way to go on.
pub struct Move {
    pub link: Link,
    /// None if its regret is fixed.
    pub evidence: Option<Evidence>,
    pub(super) regret: f32,
}

/// A trial, and where it stands.
pub(super) struct Position<'a> {
    pub trial: &'a Trial,
    pub survey: &'a ScreenCandidates,
    pub pending: usize,
    pub step: &'a Step,
    /// A value was entered, and the screen has not been left since.
    pub in_form: bool,
}

impl Move {
    pub(super) fn weighed(link: Link, evidence: Evidence) -> Self {
        Self { link, evidence: Some(evidence), regret: 0.0 }
    }

    pub(super) fn fixed(link: Link, regret: f32) -> Self {
        Self { link, evidence: None, regret }
    }

    /// Whether it is an oracle that holds with the source's own data, and was false before.
    fn is_certain(&self) -> bool {
        !self.link.is_reworded && self.evidence.as_ref().is_some_and(|it| it.has(Feature::Proven))
    }
}

impl Search<'_> {
    /// Each with its regret: the negative logarithm of its chance of being right.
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
            let note = "The target asks for this earlier, and a stepping event enters it.";
            return vec![Move::fixed(dropped(note, 0.0), 0.0)];
        }
        let here =
            Position { trial, survey: &survey, pending, step, in_form: self.is_in_form(trial) };
        let best = survey.best(step, here.in_form, self.matcher);
        let mut moves = match &step.event.action {
            Some(Act::Wait(_)) => self.assertions(&here, pending),
            Some(act) if act.is_system() => {
                let (event, may_idle) =
                    (Event::new(EventType::System, act.clone()), *act != Act::Back);
                let link = Link { event: Some(event), may_idle, note: None, ..dropped("", 1.0) };
                vec![Move::weighed(link, Evidence::of(Feature::Answer))]
            }
            _ => self.entries(&here, pending).into_iter().chain(self.touches(&here)).collect(),
        };
        if step.is_oracle() {
            let note =
                "It does not hold on the target, which either has nothing like it or has a bug.";
            moves.push(Move::fixed(dropped(note, 0.0), NO_ORACLE));
        } else {
            moves.push(self.dropping(&here, dropped(NO_COUNTERPART, best)));
            moves.extend(self.entries_ahead(&here));
            moves.extend(self.counted_up(&here).into_iter().chain(self.typed_count(&here)));
        }
        if !step.is_oracle() || self.is_grounded(&trial.links, pending) {
            moves.extend(self.detours(&here, best));
        }

        let weight = |one: &Move| Some(one.evidence.as_ref()?.weight(&self.matcher.weights));
        let total = moves.iter().filter_map(weight).map(f32::exp).sum::<f32>().ln();
        let known_way = self.known_way(&here, best);
        let astray = if self.is_astray(&here) { ASTRAY } else { 0.0 };
        for one in &mut moves {
            let Some(weight) = weight(one) else { continue };
            let actions = || survey.shown.view.actions(one.link.action()?);
            let is_known =
                known_way.is_some() && actions().is_some_and(|it| it.first() == known_way.as_ref());
            let gain = match one.link.step.and(one.link.event.as_ref()) {
                Some(_) if one.is_certain() => VOUCHED,
                answer => answer.map_or(0.0, |_| PROGRESS * one.link.score),
            };
            let regret = if is_known { PROGRESS.min(total - weight) } else { total - weight };
            one.regret = regret + astray - gain;
        }
        moves
    }

    /// The link in which `event` answers the step at `position`, if its widget is like enough.
    pub(super) fn answering(
        &self,
        position: usize,
        event: Event,
        pair: &Evidence,
    ) -> Option<(Link, Evidence)> {
        let (score, pair) = (self.matcher.chance(pair), pair.clone());
        let evidence =
            Evidence::of(Feature::Answer).with(Feature::Score, pair.weight(&self.matcher.weights));
        let link =
            Link { step: Some(position), event: Some(event), score, pair, ..Link::default() };
        (score + SLACK >= self.threshold).then_some((link, evidence))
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
    fn touches(&self, here: &Position<'_>) -> Vec<Move> {
        let Position { survey, step, .. } = *here;
        let Some(act) = step.event.action.clone().filter(|_| step.is_touch()) else {
            return Vec::new();
        };
        let touch = |candidate: &Candidate, gesture: Act, pair: &Evidence, is_row: bool| {
            let is_adapted = gesture != act;
            let event = survey.event(candidate, EventType::Gui, gesture);
            let (mut link, evidence) = self.answering(here.pending, event, pair)?;
            let is_set = survey.shown.view.node(candidate.node).checked;
            link.may_idle = !is_row && (is_set || !self.is_weak(&link));
            Some(Move::weighed(link, evidence.with(Feature::Adapted, is_adapted)))
        };
        if step.widget.usage == Widget::FILLABLE {
            let fields = survey.fields.iter().zip(survey.field_matches(step, self.matcher));
            return fields.filter_map(|(it, pair)| touch(it, act.clone(), &pair, false)).collect();
        }
        let mut moves = Vec::new();
        let pairs = survey.control_matches(step, here.in_form, self.matcher);
        for (control, pair) in survey.controls.iter().zip(pairs) {
            let is_option = step.value.as_ref().is_some_and(|value| control.offers(value));
            if is_option || survey.is_other_row(control, step) {
                continue;
            }
            // Apps differ in the gesture that brings up what can be done with a row.
            let item = step.content.as_ref().or(step.row.as_ref());
            let is_row =
                item.map_or(control.is_row_of(step), |it| control.content(step) == Some(it));
            let swipes = act == Act::SwipeRight && step.content.is_none();
            let gestures = [
                (Act::Click, control.clickable),
                (Act::LongPress, control.long_clickable && (is_row || act == Act::LongPress)),
                (Act::SwipeRight, swipes || (is_row && (step.removes || act == Act::SwipeRight))),
            ];
            let possible = gestures.into_iter().filter(|(_, is_possible)| *is_possible);
            moves
                .extend(possible.filter_map(|(gesture, _)| touch(control, gesture, &pair, is_row)));
        }
        moves
    }

    /// A step looks needless if what follows it can be done here already.
    fn dropping(&self, here: &Position<'_>, link: Link) -> Move {
        let Position { survey, step, pending, .. } = *here;
        if step.names_an_item() {
            // An oracle goes with it, which the search would find out only after many tries.
            return Move::fixed(link, NO_ORACLE);
        }
        let later = (pending + 1..self.steps.len()).skip_while(|&at| self.steps[at].is_command());
        let oracles = later.take_while(|&at| self.steps[at].is_oracle());
        let claims: Vec<_> = oracles.map(|oracle| self.assertions(here, oracle)).collect();
        let is_done = claims.iter().all(|all| all.iter().any(|claim| claim.evidence.is_some()))
            && claims.iter().flatten().any(Move::is_certain);
        let (repeats, others): (Vec<_>, Vec<_>) =
            self.steps.get(pending + 1).into_iter().partition(|next| next.shares_widget(step));
        let next = others.first().map_or(0.0, |next| survey.best(next, here.in_form, self.matcher));
        let evidence = Evidence::of(Feature::Drop)
            .with(Feature::DropsValue, step.value.is_some())
            .with(Feature::AlreadyDone, is_done)
            .with(Feature::NextIsHere, next)
            // The last of the taps on a counter may be answered by typing their number.
            .with(
                Feature::Counts,
                step.is_touch() && !repeats.is_empty() && !survey.fields.is_empty(),
            );
        Move::weighed(link, evidence)
    }
}
