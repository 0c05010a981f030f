//! Stepping events: what the target may need before the next step can be answered.

use std::time::Duration;

use tandem_shared::{
    action::Action,
    gui_test::{Act, AfterTyping, Event, EventType},
};

use super::{
    candidates::{Candidate, widgets},
    matcher::Widget,
    moves::{Position, Prospect},
    search::{Link, Search},
    source::{Step, is_same_widget},
    words::{Role, is_among, tokens},
};

/// Different stepping events in a row, and all of them, as a pager or a counter takes one many times.
const MAX_KINDS: usize = 4;
const MAX_IN_A_ROW: usize = 12;
/// Outlasts a snackbar or a splash screen.
const PAUSE: Duration = Duration::from_secs(4);
/// What leads on through an introduction or a form.
const ONWARD: &str = "next start started begin go got understood";
/// Suits a field for text and one for a number.
const FILLER: &str = "1";

impl Search<'_> {
    /// `best` is the score of the best answer without a detour.
    pub(crate) fn detours(&mut self, here: &Position<'_>, best: f32) -> Vec<Prospect> {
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
        events.extend(is_waiting.then(|| (system(Act::Sleep(PAUSE)), 0.25)));
        if trial.links().any(|link| link.action().is_some()) {
            events.push((system(Act::Back), if step.is_oracle() { 0.18 } else { 0.08 }));
        }
        // What is scrolled out of sight has not gone.
        let view = &survey.shown.view;
        let may_scroll = step.event.oracle().is_none_or(|oracle| oracle.present);
        if let Some(list) = view.app_nodes().find(|&node| may_scroll && view.node(node).scrollable)
        {
            events.push((survey.shown.event(Some(list), EventType::Stepping, Act::SwipeUp), 0.35));
        }

        let known_way = self.known_way(here, best);
        let mut prospects = Vec::new();
        for (event, mut appeal) in events {
            let repeats = last.is_some_and(|last| is_repeat(last, &event));
            if in_a_row >= MAX_IN_A_ROW || (taken.len() >= MAX_KINDS && !repeats) {
                continue;
            }
            if let Some((first, promise)) = &known_way
                && view.actions(&event).is_some_and(|actions| actions.first() == Some(first))
            {
                appeal = appeal.max(*promise);
            }
            if repeats && event.action == Some(Act::Click) {
                appeal = appeal.max(0.4);
            }
            prospects.push((Link { event: Some(event), ..Link::default() }, appeal));
        }
        prospects
    }

    /// The first action towards a screen that was seen to answer the step better, and its appeal.
    fn known_way(&self, here: &Position<'_>, best: f32) -> Option<(Action, f32)> {
        let enough = self.threshold.max(best) + 0.1;
        let mut goals = Vec::new();
        for (state, survey) in &self.states {
            if survey.best(here.step, false, self.matcher) >= enough {
                goals.push(*state);
            }
        }
        let route = self.model.route(here.survey.state, |state| goals.contains(&state))?;
        Some((route.first()?.0.clone(), 0.5 - 0.05 * route.len() as f32))
    }

    fn touches_on_the_way(&mut self, here: &Position<'_>, best: f32) -> Vec<(Event, f32)> {
        let Position { survey, step, .. } = *here;
        let source = Widget { usage: Widget::LABEL.into(), ..step.widget.clone() };
        let likenesses = self.matcher.compare(&source, &widgets(&survey.controls));
        let choices = survey.controls.iter().filter(|control| control.clickable).count();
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
            let mut offer = |act, appeal| {
                events.push((survey.event(control, EventType::Stepping, act), appeal))
            };
            let name = control.label().lines().next().unwrap_or_default().to_lowercase();
            let is_beside = name == step.widget.atm_neighbor.to_lowercase() && !name.is_empty();
            if let Some(item) = control.content(step).or(is_beside.then_some(&name)) {
                let own = step.content.as_ref().or(step.row.as_ref());
                let is_wanted = (step.removes || step.content.is_some() || step.is_touch())
                    && (is_beside || own.is_none_or(|own| own == item));
                let is_found = is_beside || !step.typed.contains(item);
                let appeal = if is_wanted && (is_found || !here.in_form) { 0.36 } else { 0.15 };
                for (act, is_possible, appeal) in [
                    (Act::Click, control.clickable, if control.checkable { 0.15 } else { appeal }),
                    (Act::LongPress, control.long_clickable, appeal + 0.02),
                    (Act::SwipeRight, step.removes && !step.sweeps, appeal - 0.02),
                ] {
                    if is_possible {
                        offer(act, appeal);
                    }
                }
            } else if control.clickable
                && !survey.is_other_row(control, step)
                && let Some(appeal) = appeal_of(control, here, choices)
            {
                let better = leads.iter().filter(|lead| lead.score > best.max(self.threshold));
                let pull = better.map(|lead| lead.pull(control, self.matcher)).fold(0.0, f32::max);
                let pull = pull + if fresh == [control.node] { 0.15 } else { 0.0 };
                offer(Act::Click, (appeal + 0.3 * likeness.words.max(0.0) + pull).min(0.5));
            }
        }
        events
    }

    /// Text for the empty fields that the source knows nothing of, which a form may insist on.
    fn fillers(&self, here: &Position<'_>) -> Vec<(Event, f32)> {
        let Position { survey, step, trial, .. } = *here;
        let view = &survey.shown.view;
        let typed = || trial.links().rev().filter_map(Link::action);
        let filler = |field: &Candidate| {
            let words = tokens(&format!(
                "{} {} {}",
                field.widget.id,
                field.widget.parent_text,
                field.label()
            ));
            // A password or an address is asked for twice.
            let again = typed().find_map(|event| {
                let is_alike = match view.node(field.node).password {
                    true => event.get("password") == "true",
                    false => {
                        event.typed()?.contains('@')
                            && words.iter().any(|word| word.ends_with("mail"))
                    }
                };
                event.typed().filter(|_| is_alike)
            });
            let (text, then) = (again.unwrap_or(FILLER).to_owned(), AfterTyping::HideKeyboard);
            let event =
                survey.event(field, EventType::Stepping, Act::Type { text, clear: true, then });
            let is_used = self.users(trial, &event).next().is_some();
            (!is_used).then_some((event, if again.is_some() { 0.35 } else { 0.1 }))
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

/// How likely a control is to be on the way, going by what it does; none if it must be left alone.
/// `choices` is the number of controls on the screen.
fn appeal_of(control: &Candidate, here: &Position<'_>, choices: usize) -> Option<f32> {
    let Position { step, in_form, .. } = *here;
    let has = |role| control.roles.has(role);
    let leads_on = has(Role::Confirm)
        || has(Role::Skip)
        || tokens(control.label()).iter().any(|word| is_among(word, ONWARD));
    let changes_own = step.is_typing() && step.content.is_some();
    let appeal = match () {
        _ if has(Role::Delete) && step.removes => 0.42,
        _ if has(Role::Delete)
            && step.value.as_deref().is_none_or(|value| value.parse::<f32>().is_err()) =>
        {
            return None;
        }
        _ if has(Role::Cancel) || has(Role::Back) => 0.03,
        _ if leads_on => 0.32,
        _ if has(Role::Edit) && changes_own => 0.38,
        _ if has(Role::Add) && (in_form || (step.is_typing() && !changes_own)) => 0.32,
        _ if has(Role::Menu) && step.clears() => 0.38,
        _ if has(Role::Menu) => 0.2,
        _ if in_form && !control.checkable => 0.22,
        _ => 0.1,
    };
    Some(appeal + if choices <= 2 { 0.05 } else { 0.0 })
}
