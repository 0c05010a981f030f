//! The ways in which a trial can enter a value of the source, and how good each looks.

use std::rc::Rc;

use tandem_shared::gui_test::{Act, AfterTyping, Event, EventType};

use super::{
    candidates::{Candidate, ScreenCandidates},
    moves::{NEEDED_AS_FIELD, Position, Prospect},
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
    pub fn entries(&self, here: &Position<'_>, position: usize) -> Vec<Prospect> {
        let (steps, survey) = (self.steps.clone(), here.survey);
        let (step, Some(value)) = (&steps[position], &steps[position].value) else {
            return Vec::new();
        };
        let link = |event, score, bonus| Link {
            step: Some(position),
            event: Some(event),
            score,
            bonus,
            may_idle: true,
            ..Link::default()
        };
        let rivals: Vec<_> = (self.later_values(position).into_iter())
            .map(|later| survey.field_scores(&steps[later], self.matcher))
            .collect();
        let mut prospects = Vec::new();
        if self.is_barred(survey, step) {
            return prospects;
        }
        let (scores, mut is_first_free) = (survey.field_scores(step, self.matcher), true);
        for (at, (field, score)) in survey.fields.iter().zip(scores).enumerate() {
            let typing = |clear, then| {
                survey.event(field, EventType::Gui, Act::Type { text: value.clone(), clear, then })
            };
            let probe = typing(true, AfterTyping::Nothing);
            let users: Vec<_> = self.users(here.trial, &probe).map(|user| &steps[user]).collect();
            let may_share = |user: &&Step| {
                user.shares_widget(step) || user.value == step.value || step.content == user.value
            };
            if score + NEEDED_AS_FIELD < self.threshold
                || !users.iter().all(may_share)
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
            let rival = rivals.iter().map(|scores| scores[at]).fold(score, f32::max);
            // Where the words tell nothing, the fields are likely to come in the same order.
            let is_next = users.is_empty() && std::mem::take(&mut is_first_free);
            let by_place = score / 2.0 + if is_next { 0.24 } else { 0.16 };
            let appeal = score.max(by_place) - (rival - score) / 2.0;
            prospects.push((link(typing(clear, then), score, NEEDED_AS_FIELD), appeal));
            // One app submits on Enter, and another has a button for that.
            let other =
                if then == AfterTyping::Enter { AfterTyping::Nothing } else { AfterTyping::Enter };
            if steps.get(position + 1).is_some_and(|next| next.value.is_none()) {
                let link =
                    Link { may_idle: false, ..link(typing(true, other), score, NEEDED_AS_FIELD) };
                prospects.push((link, appeal - 0.3));
            }
        }
        // A name is typed where it can be, since the source goes on to submit it.
        let is_second_best = step.names_an_item() && !prospects.is_empty();
        let scores = survey.control_scores(step, here.in_form, self.matcher);
        for (control, score) in survey.controls.iter().zip(scores) {
            if control.clickable && control.offers(value) {
                let event = survey.event(control, EventType::Gui, Act::Click);
                prospects.push((link(event, score, 0.0), if is_second_best { 0.2 } else { score }));
            }
        }
        prospects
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

    /// Values of later steps that the target asks for now. `best` is the pending step's best score.
    pub(crate) fn entries_ahead(&self, here: &Position<'_>, best: f32) -> Vec<Prospect> {
        let mut prospects = Vec::new();
        let mut later = self.later_values(here.pending);
        later.retain(|&later| !here.trial.links().any(|link| link.ahead == Some(later)));
        // Dropping the steps before the first value is the plainer way to get to that.
        let skipped = usize::from(here.step.value.is_none());
        for position in later.into_iter().skip(skipped) {
            for (mut link, appeal) in self.entries(here, position) {
                link.event.iter_mut().for_each(|event| event.event_type = EventType::Stepping);
                let note = Some(format!("The value of the source's step {}.", position + 1));
                let link = Link { step: None, ahead: Some(position), note, ..link };
                let is_likelier = link.score > best && best < self.threshold;
                prospects.push((link, appeal.min(0.4) - if is_likelier { 0.0 } else { 0.2 }));
            }
        }
        prospects
    }

    /// A number that the source types and the target counts up to: one more tap on what was just
    /// tapped, where that makes the number.
    pub(crate) fn counted_up(&self, here: &Position<'_>) -> Vec<Prospect> {
        let wanted = here.step.value.as_deref().and_then(as_number);
        let last = here.trial.links.last().filter(|(link, _)| link.source_step().is_none());
        let Some((wanted, (link, spot))) = wanted.zip(last) else { return Vec::new() };
        let (Some(before), Some(event)) = (self.survey(*spot), link.action()) else {
            return Vec::new();
        };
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
        let prospect = |node| {
            let event = Some(here.survey.shown.event(Some(node), EventType::Gui, Act::Click));
            let note = Some("The target counts up to the number.".to_owned());
            (Link { step: Some(here.pending), event, score: 0.6, note, ..Link::default() }, 0.6)
        };
        node.filter(|_| is_next).map(prospect).into_iter().collect()
    }

    /// A number that the source counts up to, from 1 or from 0, and that the target takes typed.
    pub(crate) fn typed_count(&self, here: &Position<'_>) -> Vec<Prospect> {
        let Position { survey, step, trial, .. } = *here;
        let Some(taps) = step.counts else { return Vec::new() };
        let is_tapped =
            |link: &Link| link.event.is_some() && link.step > here.pending.checked_sub(taps);
        if trial.links().any(is_tapped) {
            return Vec::new();
        }
        let mut prospects = Vec::new();
        for (field, score) in survey.fields.iter().zip(survey.field_scores(step, self.matcher)) {
            for (count, doubt) in [(taps + 1, 0.0), (taps, 0.15)] {
                let (text, then) = (count.to_string(), AfterTyping::HideKeyboard);
                let event =
                    survey.event(field, EventType::Gui, Act::Type { text, clear: true, then });
                if score + NEEDED_AS_FIELD >= self.threshold
                    && self.users(trial, &event).next().is_none()
                {
                    let note = Some("The source counts up to this number.".to_owned());
                    let (step, event, bonus) = (Some(here.pending), Some(event), NEEDED_AS_FIELD);
                    let link = Link { step, event, score, bonus, note, ..Link::default() };
                    prospects.push((link, score + if taps > 1 { 0.2 } else { 0.0 } - doubt));
                }
            }
        }
        prospects
    }
}
