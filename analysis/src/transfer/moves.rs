//! The ways in which a trial can answer the next step, and how good each looks.

use std::rc::Rc;

use tandem_shared::gui_test::{Act, AfterTyping, Event, EventType};

use super::{
    assertions::CERTAIN,
    matcher::Widget,
    search::{Link, Move, Search, Trial},
    source::{Step, is_same_widget},
    survey::{Candidate, Survey},
    words::{Role, as_number},
};

/// Where nothing looks better than this, every way on has some regret.
const FAIR: f32 = 0.45;
/// The regret of giving up an oracle: the search tries all that is less unlikely first.
const NO_ORACLE: f32 = 1.5;
/// An oracle that holds with the source's own data vouches for the way to it.
const VOUCHED: f32 = 0.4;
/// What a score gains if the oracles do not hold without the step. Few fields can take a given
/// value and few buttons can submit a form, but any button may just lead on.
const NEEDED_AS_FIELD: f32 = 0.31;
const NEEDED_IN_FORM: f32 = 0.25;
const NEEDED: f32 = 0.12;
/// The appeal of dropping a step that is better left out however well it matches.
const NEEDLESS: f32 = 1.2;
/// The appeal of a form's confirming button for the source's last tap, whatever that is called.
const CONFIRMS: f32 = 0.5;
/// How far the values of a form may be entered out of order.
const LOOKAHEAD: usize = 5;

/// A link, and how good it looks from 0 to 1.
pub(super) type Prospect = (Link, f32);

/// A trial, and where it stands.
pub(super) struct Position<'a> {
    pub trial: &'a Trial,
    pub survey: &'a Survey,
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
            let note = "Nothing that the target showed here is enough like it.";
            prospects.push((dropped(note, best), self.appeal_of_dropping(&here)));
            prospects.extend(self.entries_ahead(&here, best));
            prospects.extend(self.counted_up(&here));
            prospects.extend(self.typed_count(&here));
        }
        if !step.is_oracle() || self.is_grounded(&trial.links, pending) {
            prospects.extend(self.detours(&here, best));
        }
        prospects.sort_by(|a, b| b.1.total_cmp(&a.1));
        let top = prospects.first().map_or(FAIR, |(_, appeal)| appeal.max(FAIR));
        let mut moves = Vec::new();
        for (link, appeal) in prospects {
            let is_vouched = step.is_oracle() && link.step.is_some() && appeal > CERTAIN;
            let extra = if link.step.is_none() { 0.05 } else { -VOUCHED * f32::from(is_vouched) };
            moves.push(Move { link, regret: top - appeal + extra });
        }
        if step.is_oracle() {
            let note =
                "It does not hold on the target, which either has nothing like it or has a bug.";
            moves.push(Move { link: dropped(note, 0.0), regret: NO_ORACLE });
        }
        moves
    }

    fn is_in_form(&self, trial: &Trial) -> bool {
        let enters = |link: &Link| {
            link.action().is_some_and(|event| event.typed().is_some())
                || link.step.or(link.ahead).is_some_and(|step| self.steps[step].value.is_some())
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
    fn entries(&self, here: &Position<'_>, position: usize) -> Vec<Prospect> {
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
        let scores = survey.control_scores(step, here.in_form, self.matcher);
        for (control, score) in survey.controls.iter().zip(scores) {
            if control.clickable && control.offers(value) {
                let event = survey.event(control, EventType::Gui, Act::Click);
                prospects.push((link(event, score, 0.0), score));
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
        links.filter_map(|link| link.step.or(link.ahead))
    }

    /// Values of later steps that the target asks for now. `best` is the pending step's best score.
    fn entries_ahead(&self, here: &Position<'_>, best: f32) -> Vec<Prospect> {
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
    fn counted_up(&self, here: &Position<'_>) -> Vec<Prospect> {
        let wanted = here.step.value.as_deref().and_then(as_number);
        let last = here.trial.links.last().filter(|(link, _)| link.step.or(link.ahead).is_none());
        let Some((wanted, (link, spot))) = wanted.zip(last) else { return Vec::new() };
        let (Some(before), Some(event)) = (self.survey(*spot), link.action()) else {
            return Vec::new();
        };
        let numbers = |survey: &Survey| -> Vec<_> {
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
    fn typed_count(&self, here: &Position<'_>) -> Vec<Prospect> {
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
                None => control.is_row_of(step),
            };
            let gestures = [
                (Act::Click, control.clickable),
                (Act::LongPress, control.long_clickable && (is_row || act == Act::LongPress)),
                (
                    Act::SwipeRight,
                    is_row && step.removes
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
                let may_idle = !is_row && (is_set || score >= 0.7);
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
        let oracle = turn.filter(|&turn| steps[turn].is_oracle());
        let assertions = oracle.map(|oracle| self.assertions(here, oracle)).unwrap_or_default();
        let is_done = assertions.iter().any(|(_, appeal)| *appeal > CERTAIN);
        if here.step.value.is_some() {
            return if is_done { 0.3 } else { 0.0 };
        }
        if is_done {
            // Once the item has gone, the same control would remove another.
            return if here.step.removes { NEEDLESS } else { 0.6 };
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
