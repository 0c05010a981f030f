//! The ways in which a trial can enter a value of the source, and what speaks for each.

use std::rc::Rc;

use tandem_shared::gui_test::{Act, AfterTyping, Event, EventType};

use super::{
    candidates::{Candidate, ScreenCandidates},
    features::{Evidence, Feature},
    moves::{Move, Position},
    search::{Link, Search, Trial},
    source::{OWN, Step, is_distinct, is_same_widget},
    words::{Role, as_number},
};

/// How far the values of a form may be entered out of order.
const LOOKAHEAD: usize = 5;

impl Search<'_> {
    /// The steps after `position` that enter a value in the same form.
    fn later_values(&self, position: usize) -> Vec<usize> {
        let later = (position + 1..self.steps.len()).take(LOOKAHEAD);
        let in_form = later.take_while(|&later| !self.steps[later].is_oracle());
        let is_first = |&later: &usize| {
            let step = &self.steps[later];
            step.value.is_some()
                && step.content.is_none()
                && !self.steps[position..later].iter().any(|other| other.shares_widget(step))
        };
        in_form.filter(is_first).collect()
    }

    /// The ways to enter the value of the step at `position`: in a field, or by tapping an option.
    pub fn entries(&self, here: &Position<'_>, position: usize) -> Vec<Move> {
        let (survey, step, mut moves) = (here.survey, &self.steps[position], Vec::new());
        let Some(value) = step.value.as_ref().filter(|_| !self.is_barred(survey, step)) else {
            return moves;
        };
        let mut is_first_free = true;
        for (field, pair) in survey.fields.iter().zip(survey.field_matches(step, self.matcher)) {
            let typing = |clear, then| {
                survey.event(field, EventType::Gui, Act::Type { text: value.clone(), clear, then })
            };
            let probe = typing(true, AfterTyping::Nothing);
            let users: Vec<_> = self.users(here.trial, &probe).map(|it| &self.steps[it]).collect();
            let may_share = |user: &&Step| {
                user.shares_widget(step) || user.value == step.value || step.content == user.value
            };
            if !users.iter().all(may_share)
                || self.makes_another(here.trial, position, &probe)
                || self.replaces_another(here, position, field)
            {
                continue;
            }
            let (clear, then) = match step.event.action {
                Some(Act::Type { clear, then, .. }) => (clear, then),
                _ => (true, AfterTyping::HideKeyboard),
            };
            // The source's field was empty, and the target's may come filled in.
            let clear =
                clear || (users.is_empty() && !survey.shown.view.content(field.node).is_empty());
            let is_next = users.is_empty() && std::mem::take(&mut is_first_free);
            // One app submits on Enter, and another has a button for that.
            let is_last = self.steps.get(position + 1).is_some_and(|next| next.value.is_none());
            let other =
                if then == AfterTyping::Enter { AfterTyping::Nothing } else { AfterTyping::Enter };
            for after in [then].into_iter().chain(is_last.then_some(other)) {
                let event = typing(clear || after != then, after);
                moves.extend(self.answering(position, event, &pair).map(|(link, evidence)| {
                    let evidence = evidence.with(Feature::InOrder, is_next);
                    let link = Link { may_idle: after == then, ..link };
                    Move::weighed(link, evidence.with(Feature::Adapted, after != then))
                }));
            }
        }
        let controls =
            survey.controls.iter().zip(survey.control_matches(step, here.in_form, self.matcher));
        for (control, pair) in controls.filter(|(it, _)| it.clickable && it.offers(value)) {
            let event = survey.event(control, EventType::Gui, Act::Click);
            moves.extend(self.answering(position, event, &pair).map(|(link, evidence)| {
                let evidence = evidence.with(Feature::Adapted, step.is_typing());
                Move::weighed(Link { may_idle: true, ..link }, evidence)
            }));
        }
        moves
    }

    /// Whether the step at `position` renames an item, and `typing` would add a second one instead:
    /// its field made the item, and no longer holds it.
    fn makes_another(&self, trial: &Trial, position: usize, typing: &Event) -> bool {
        let Some(item) = self.steps[position].content.as_deref() else { return false };
        let mut oracles = self.steps[position..].iter().filter_map(|step| step.event.oracle());
        let made_it = |own: &Event| own.typed() == Some(item) && is_same_widget(own, typing);
        oracles.any(|oracle| !oracle.present && oracle.selector.label() == Some(item))
            && !typing.get("text").contains(item)
            && trial.links().filter_map(Link::action).any(made_it)
    }

    /// Whether the step at `position` fills in a blank, and `field` would change an old item instead.
    fn replaces_another(&self, here: &Position<'_>, position: usize, field: &Candidate) -> bool {
        let Step { event, widget, .. } = &self.steps[position];
        let before = self.steps[..position].iter().rev().take_while(|step| !step.is_oracle());
        let after = self.steps[position..].iter().take_while(|step| !step.is_oracle());
        let held = here.survey.shown.view.content(field.node);
        let lists_it = |survey: Rc<ScreenCandidates>| {
            survey.controls.iter().any(|control| control.label().lines().next() == Some(held))
        };
        let adds = before.chain(after).any(|step| step.roles.has(Role::Add));
        let mut earlier = here.trial.links.iter().filter_map(|(_, spot)| self.survey(*spot));
        (widget.text.is_empty() || widget.text == event.get("hint"))
            && !held.is_empty()
            && ((adds && is_distinct(held) && earlier.any(lists_it)) || self.edits_stranger(here))
    }

    /// Whether the form holds an item that the trial has touched, and that the source never names.
    fn edits_stranger(&self, here: &Position<'_>) -> bool {
        let names = |event: &Event, item: &str| {
            let labels = OWN.map(|key| event.get(key).lines().next());
            labels.contains(&Some(item)) || event.typed() == Some(item)
        };
        let (fields, view) = (here.survey.fields.iter(), &here.survey.shown.view);
        fields.map(|field| view.content(field.node)).filter(|held| is_distinct(held)).any(|item| {
            let mut events = here.trial.links().filter_map(Link::action);
            events.any(|event| event.typed().is_none() && names(event, item))
                && !self.steps.iter().any(|step| names(&step.event, item))
        })
    }

    /// The source's steps that have typed into the field of `event` since the last oracle.
    pub fn users<'t>(
        &self,
        trial: &'t Trial,
        event: &'t Event,
    ) -> impl Iterator<Item = usize> + use<'t> {
        let is_open =
            |link: &&Link| link.event.as_ref().is_none_or(|event| event.oracle().is_none());
        let typed_there = |link: &&Link| {
            link.action().is_some_and(|own| own.typed().is_some() && is_same_widget(own, event))
        };
        let links = trial.links().rev().take_while(is_open).filter(typed_there);
        links.filter_map(Link::source_step)
    }

    /// Values of later steps that the target asks for now.
    pub(crate) fn entries_ahead(&self, here: &Position<'_>) -> Vec<Move> {
        let mut later = self.later_values(here.pending);
        later.retain(|&later| !here.trial.links().any(|link| link.ahead == Some(later)));
        let early = |position: usize| {
            let entries = self.entries(here, position).into_iter();
            entries.filter(|one| one.link.score >= self.threshold).map(
                move |Move { mut link, evidence, .. }| {
                    link.event.iter_mut().for_each(|event| event.event_type = EventType::Stepping);
                    let note = Some(format!("The value of the source's step {}.", position + 1));
                    let link = Link { step: None, ahead: Some(position), note, ..link };
                    Move::weighed(link, evidence.unwrap_or_default().with(Feature::Ahead, true))
                },
            )
        };
        // Dropping the steps before the first value is the plainer way to get to that.
        later.into_iter().skip(usize::from(here.step.value.is_none())).flat_map(early).collect()
    }

    /// A number that the source types and the target counts up to: one more tap on what was just
    /// tapped, where that makes the number.
    pub(crate) fn counted_up(&self, here: &Position<'_>) -> Option<Move> {
        let wanted = here.step.value.as_deref().and_then(as_number);
        let last = here.trial.links.last().filter(|(link, _)| link.source_step().is_none());
        let (wanted, (link, spot)) = wanted.zip(last)?;
        let (before, event) = (self.survey(*spot)?, link.action()?);
        let numbers = |survey: &ScreenCandidates| -> Vec<_> {
            survey.labels.iter().map(|label| as_number(label.label())).collect()
        };
        let will_be = |(before, now): (Option<f64>, Option<f64>)| {
            before
                .zip(now)
                .is_some_and(|(before, now)| before != now && 2.0 * now - before == wanted)
        };
        let node =
            here.survey.shown.view.locate(event).filter(|_| event.action == Some(Act::Click));
        let is_next = numbers(&before).into_iter().zip(numbers(here.survey)).any(will_be);
        let event =
            here.survey.shown.event(Some(node.filter(|_| is_next)?), EventType::Gui, Act::Click);
        let (step, note) = (Some(here.pending), Some("The target counts up to the number.".into()));
        let link = Link { step, event: Some(event), score: 1.0, note, ..Link::default() };
        Some(Move::weighed(link, Evidence::of(Feature::Answer).with(Feature::Counts, true)))
    }

    /// A number that the source counts up to, from 1 or from 0, and that the target takes typed.
    pub(crate) fn typed_count(&self, here: &Position<'_>) -> Vec<Move> {
        let Position { survey, step, trial, .. } = *here;
        let Some(taps) = step.counts else { return Vec::new() };
        let is_tapped =
            |link: &Link| link.event.is_some() && link.step > here.pending.checked_sub(taps);
        if trial.links().any(is_tapped) {
            return Vec::new();
        }
        let mut moves = Vec::new();
        for (field, pair) in survey.fields.iter().zip(survey.field_matches(step, self.matcher)) {
            for count in [taps + 1, taps] {
                let (text, then) = (count.to_string(), AfterTyping::HideKeyboard);
                let event =
                    survey.event(field, EventType::Gui, Act::Type { text, clear: true, then });
                let is_free = self.users(trial, &event).next().is_none();
                let answer = self.answering(here.pending, event, &pair).filter(|_| is_free);
                moves.extend(answer.map(|(link, evidence)| {
                    let note = Some("The source counts up to this number.".to_owned());
                    let evidence = evidence.with(Feature::Counts, taps > 1);
                    Move::weighed(
                        Link { note, ..link },
                        evidence.with(Feature::Adapted, count == taps),
                    )
                }));
            }
        }
        moves
    }
}
