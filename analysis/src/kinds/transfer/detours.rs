//! Stepping events: what the target may need before the next step can be answered.

use std::time::Duration;

use tandem_shared::{
    action::Action,
    gui_test::{Act, AfterTyping, Event, EventType},
};

use super::{
    candidates::{Candidate, widgets},
    features::{Evidence, Feature},
    matcher::Widget,
    moves::{Move, Position},
    search::{Link, Search},
    source::{Step, is_same_widget},
    words::Role,
};

/// Different stepping events in a row, and all of them, as a pager or a counter takes one many times.
const MAX_KINDS: usize = 4;
const MAX_IN_A_ROW: usize = 12;
/// Outlasts a snackbar or a splash screen.
const PAUSE: Duration = Duration::from_secs(4);
/// Suits a field for text and one for a number.
const FILLER: &str = "1";

impl Search<'_> {
    /// `best` is the score of the best answer without a detour.
    pub(crate) fn detours(&mut self, here: &Position<'_>, best: f32) -> Vec<Move> {
        let Position { survey, step, trial, .. } = *here;
        let since = trial.links().rev().take_while(|link| link.step.is_none());
        let mut taken: Vec<_> =
            since.filter(|link| link.ahead.is_none()).filter_map(Link::action).collect();
        let (last, in_a_row) = (taken.first().copied(), taken.len());
        let is_repeat = |a: &Event, b: &Event| a.action == b.action && is_same_widget(a, b);
        taken.dedup_by(|a, b| is_repeat(a, b));

        // Two oracles in a row are about one state, so nothing is done to make an item go.
        let is_settled = step.event.oracle().is_some_and(|oracle| !oracle.present)
            && self.steps[..here.pending].last().is_some_and(Step::is_oracle);
        let mut events = Vec::new();
        if !is_settled {
            events.extend(self.touches_on_the_way(here, best));
            events.extend(self.fillers(here));
        }
        let system = |act| Event::new(EventType::Stepping, act);
        let is_waiting =
            step.is_oracle() || !survey.controls.iter().any(|control| control.clickable);
        events.extend(is_waiting.then(|| (system(Act::Sleep(PAUSE)), Evidence::of(Feature::Wait))));
        if trial.links().any(|link| link.action().is_some()) {
            events.push((system(Act::Back), Evidence::of(Feature::Back)));
        }
        // What is scrolled out of sight has not gone.
        let view = &survey.shown.view;
        let may_scroll = step.event.oracle().is_none_or(|oracle| oracle.present);
        if let Some(list) = view.app_nodes().find(|&node| may_scroll && view.node(node).scrollable)
        {
            let event = survey.shown.event(Some(list), EventType::Stepping, Act::SwipeUp);
            events.push((event, Evidence::of(Feature::Scroll)));
        }

        let detour = |(event, evidence): (Event, Evidence)| {
            let repeats = last.is_some_and(|last| is_repeat(last, &event));
            let link = Link { event: Some(event), ..Link::default() };
            (in_a_row < MAX_IN_A_ROW && (taken.len() < MAX_KINDS || repeats))
                .then(|| Move::weighed(link, evidence.with(Feature::Again, repeats)))
        };
        events.into_iter().filter_map(detour).collect()
    }

    /// The first action towards a screen that was seen to have a clear and better match for the step.
    pub(super) fn known_way(&self, here: &Position<'_>, best: f32) -> Option<Action> {
        let is_goal = |state| {
            let score = || {
                self.states.get(&state).map_or(0.0, |it| it.best(here.step, false, self.matcher))
            };
            let score = *self.bests.borrow_mut().entry((state, here.pending)).or_insert_with(score);
            score > self.threshold.max(best) && state != here.survey.state
        };
        Some(self.model.route(here.survey.state, is_goal)?.first()?.0.clone())
    }

    fn touches_on_the_way(&mut self, here: &Position<'_>, best: f32) -> Vec<(Event, Evidence)> {
        let Position { survey, step, .. } = *here;
        let source = Widget { usage: Widget::LABEL.into(), ..step.widget.clone() };
        let likenesses = self.matcher.compare(&source, &widgets(&survey.controls));
        // If the last event brought up one control on this very screen, that is there to be used next.
        let last = here.trial.links.iter().rfind(|(link, _)| link.acts());
        let before = last.and_then(|(_, spot)| self.survey(*spot));
        let before = before.filter(|before| before.shown.is_same_screen(&survey.shown));
        let fresh: Vec<_> = (survey.controls.iter())
            .filter(|control| {
                let is_like = |old: &Candidate| old.label() == control.label();
                before.as_ref().is_some_and(|before| !before.controls.iter().any(is_like))
            })
            .map(|control| control.node)
            .collect();
        let leads = self
            .leads
            .entry(here.pending)
            .or_insert_with(|| self.inventory.leads(step, self.matcher));
        let mut events = Vec::new();
        for (control, likeness) in survey.controls.iter().zip(likenesses) {
            let mut offer = |act, evidence| {
                events.push((survey.event(control, EventType::Stepping, act), evidence))
            };
            let name = control.label().lines().next().unwrap_or_default().to_lowercase();
            let is_beside = name == step.widget.atm_neighbor.to_lowercase() && !name.is_empty();
            if let Some(item) = control.content(step).or(is_beside.then_some(&name)) {
                let own = step.content.as_ref().or(step.row.as_ref());
                let is_wanted = (step.removes || step.content.is_some() || step.is_touch())
                    && (is_beside || own.is_none_or(|own| own == item));
                for (act, is_possible, is_plain) in [
                    (Act::Click, control.clickable, !control.checkable),
                    (Act::LongPress, control.long_clickable, true),
                    (Act::SwipeRight, step.removes, true),
                ] {
                    if is_possible {
                        offer(
                            act,
                            Evidence::of(Feature::Tap).with(Feature::OnItem, is_wanted && is_plain),
                        );
                    }
                }
            } else if control.clickable
                && !survey.is_other_row(control, step)
                && let Some(evidence) = by_role(control, here)
            {
                let better = leads.iter().filter(|lead| lead.score > best.max(self.threshold));
                let pull = better.map(|lead| lead.pull(control, self.matcher));
                let evidence = evidence.with(Feature::Leads, pull.fold(likeness.words, f32::max));
                offer(Act::Click, evidence.with(Feature::Fresh, fresh == [control.node]));
            }
        }
        events
    }

    /// Text for the empty fields that the source knows nothing of, which a form may insist on.
    fn fillers(&self, here: &Position<'_>) -> Vec<(Event, Evidence)> {
        let Position { survey, step, trial, .. } = *here;
        let view = &survey.shown.view;
        let filler = |field: &Candidate| {
            // A password is asked for twice.
            let mut passwords = trial
                .links()
                .rev()
                .filter_map(Link::action)
                .filter(|it| it.get("password") == "true");
            let again = passwords.find_map(Event::typed).filter(|_| view.node(field.node).password);
            let (text, then) = (again.unwrap_or(FILLER).to_owned(), AfterTyping::HideKeyboard);
            let event =
                survey.event(field, EventType::Stepping, Act::Type { text, clear: true, then });
            let is_used = self.users(trial, &event).next().is_some();
            (!is_used).then(|| {
                (event, Evidence::of(Feature::Filler).with(Feature::Again, again.is_some()))
            })
        };
        let is_empty = |field: &&Candidate| view.content(field.node).is_empty();
        let is_wanted = (!step.is_typing() || survey.fields.len() == 1)
            && !self.barred.iter().any(|(_, form)| form.is_same_form(survey));
        let empty = survey.fields.iter().filter(is_empty);
        empty
            .filter(|field| is_wanted && !field.roles.has(Role::Search))
            .filter_map(filler)
            .collect()
    }
}

/// What its role says for a control's being on the way; none if it must be left alone.
fn by_role(control: &Candidate, here: &Position<'_>) -> Option<Evidence> {
    let (step, has) = (here.step, |role| control.roles.has(role));
    let changes_own = step.is_typing() && step.content.is_some();
    let suits = (has(Role::Delete) && step.removes)
        || (has(Role::Edit) && changes_own)
        || (has(Role::Add) && (here.in_form || (step.is_typing() && !changes_own)));
    let is_next = control.label().eq_ignore_ascii_case("next");
    // "Remove one" may be how a number is entered.
    let counts = step.value.as_deref().is_some_and(|value| value.parse::<f32>().is_ok());
    (!has(Role::Delete) || step.removes || counts).then(|| {
        Evidence::of(Feature::Tap)
            .with(Feature::Confirms, has(Role::Confirm) || has(Role::Skip) || is_next)
            .with(Feature::Suits, suits)
            .with(Feature::Menu, has(Role::Menu))
            .with(Feature::Retreats, has(Role::Cancel) || has(Role::Back))
    })
}
