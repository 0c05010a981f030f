//! Shows that a carried oracle can fail, and that the source's steps are what makes it hold.
//!
//! That it was false at some time is not enough: a search that is free to add steps can leave a
//! screen and come back, or walk on until the expected text turns up for another reason.

use std::rc::Rc;

use tandem_shared::gui_test::{Act, AfterTyping, Event, Oracle};

use super::search::Proof;
use super::{
    oracles::holds,
    search::{Ended, Link, Search, Trial},
    source::{Step, is_about_opening, is_same_widget},
    words::{Role, numbers},
};
use crate::screen::Observation;

/// How many of the steps before an oracle are left out, each in a control of its own.
const MAX_CONTROLS: usize = 4;

/// What a trial's own screens say of an oracle.
pub(super) struct Grounds {
    pub proof: Proof,
    /// A control must bear out `proof`, since only stepping events made the oracle true.
    pub is_indirect: bool,
    /// The events that answer the steps which made the source's oracle true.
    pub causes: Vec<usize>,
}

/// Whether `links` end by tapping one widget again and again, until the oracle's number turns up.
fn counts_to(links: &[(Rc<Link>, usize)], oracle: &Oracle) -> bool {
    let mut actions = links.iter().rev().filter_map(|(link, _)| Some((link.step, link.action()?)));
    let has_number = oracle.selector.label().is_some_and(|label| numbers(label).next().is_some());
    let last_two = actions.next().zip(actions.next());
    has_number
        && last_two.is_some_and(|((step, last), (earlier, before))| {
            step.and(earlier).is_none()
                && last.action == Some(Act::Click)
                && is_same_widget(last, before)
        })
}

impl Search<'_> {
    /// `claim` asserts `oracle` on the screen `now`, after `links`.
    pub(crate) fn grounds(
        &self,
        links: &[(Rc<Link>, usize)],
        claim: &Link,
        oracle: &Oracle,
        now: &Observation,
    ) -> Grounds {
        let position = claim.step.unwrap_or_default();
        if !self.is_grounded(links, position) || (claim.is_reworded && counts_to(links, oracle)) {
            return Grounds { proof: Proof::None, is_indirect: false, causes: Vec::new() };
        }
        let step = &self.steps[position];
        let answered = |at: usize| links[at].0.source_step();
        let earlier = |(link, _): &(Rc<Link>, _)| link.step.is_some_and(|at| at < step.since);
        let start = links.iter().rposition(earlier).map_or(0, |at| at + 1);
        let actions = || (start..links.len()).filter(|&at| links[at].0.acts());
        let first = step.shown_by.unwrap_or(step.since);
        let causes: Vec<_> = actions().filter(|&at| answered(at) >= Some(first)).collect();
        let false_before = |is_wanted: &dyn Fn(&Observation) -> bool| {
            actions().rfind(|&at| {
                let shown = self.survey(links[at].1).map(|survey| survey.shown.clone());
                shown.is_some_and(|shown| !shown.view.satisfies(oracle) && is_wanted(&shown))
            })
        };
        let (last_false, last_cause) = (false_before(&|_| true), causes.last().copied());
        if last_false.is_some_and(|at| self.is_suggested(&links[at].0, position, now)) {
            return Grounds { proof: Proof::None, is_indirect: false, causes: Vec::new() };
        }
        let source: Vec<_> = self.steps.iter().map(|step| &step.event).collect();
        let is_plain = !claim.is_reworded && step.shown_by.is_none();
        let before = |at: Option<usize>| at.map_or(Proof::None, Proof::Before);
        let (proof, is_indirect) = match last_cause {
            None if is_about_opening(&source, position) => {
                (last_false.map_or(Proof::AtStart, Proof::Before), false)
            }
            None => (before(last_false.filter(|_| is_plain)), false),
            Some(cause) if last_false == last_cause => {
                // A mere change of screen brings back into view what the source had shown already.
                let taken = self.steps[first..position].iter().filter(|step| !step.is_oracle());
                let is_sure = step.shown_by.is_none()
                    || (taken.count() == 1 && !self.is_weak(&links[cause].0));
                (before(last_false.filter(|_| is_sure)), false)
            }
            Some(_) => match false_before(&|shown| is_plain && shown.is_same_screen(now)) {
                Some(at) => (Proof::Before(at), last_false > last_cause),
                None if step.shown_by.is_some() => (Proof::None, true),
                None => (before(last_false.filter(|_| last_false > last_cause)), true),
            },
        };
        Grounds { proof, is_indirect, causes }
    }

    /// Whether the oracle at `position` expects the text that `link` types, which the source goes on
    /// to submit and which is `now` still in its field. If typing alone shows it, that is a suggestion.
    fn is_suggested(&self, link: &Link, position: usize, now: &Observation) -> bool {
        let only_types = |event: &Event| matches!(event.action, Some(Act::Type { then, .. }) if then != AfterTyping::Enter);
        let expected = self.steps[position].event.oracle().filter(|oracle| oracle.present);
        let typed = link.action().filter(|event| only_types(event)).and_then(Event::typed);
        let last = self.steps[..position].iter().rfind(|step| step.event.is_action());
        typed.is_some_and(|typed| now.has_in_field(typed))
            && typed == expected.and_then(|oracle| oracle.selector.label())
            && last.is_some_and(|last| !only_types(&last.event))
    }

    /// Whether `links` tie the oracle at `position` to the feature that the source tests. If the
    /// source enters values, one must be entered. And what it had shown already turns up in many
    /// places, so one of the commands since must have a clear match.
    pub(crate) fn is_grounded(&self, links: &[(Rc<Link>, usize)], position: usize) -> bool {
        let Step { shown_by, since, .. } = self.steps[position];
        let first = shown_by.unwrap_or(since);
        let mut answers = links.iter().filter(|(link, _)| link.acts()).filter_map(|(link, _)| {
            let step = link.source_step().filter(|&step| step >= first)?;
            Some((link.score, &self.steps[step]))
        });
        if self.steps[first..position].iter().any(Step::is_typing) {
            return answers.any(|(_, step)| step.value.is_some());
        }
        let is_way = |step: &Step| step.roles.has(Role::Back) || step.roles.has(Role::Menu);
        shown_by.is_none()
            || self.steps[first..position].iter().all(|step| is_way(step) || !step.is_touch())
            || answers
                .any(|(score, step)| score >= self.threshold && step.is_touch() && !is_way(step))
    }

    /// The proof of the oracle at `position`, with the controls that it takes. None if the link is
    /// no oracle, or does not hold.
    pub(crate) fn prove(&mut self, trial: &Trial, position: usize) -> Result<Option<Proof>, Ended> {
        let (links, (claim, spot)) = (&trial.links[..position], &trial.links[position]);
        let (Some(oracle), Some(now)) = (claim.oracle(), self.survey(*spot)) else {
            return Ok(None);
        };
        let surveys: Vec<_> = links.iter().filter_map(|(_, spot)| self.survey(*spot)).collect();
        let earlier: Vec<_> = surveys.iter().map(|survey| &survey.shown).collect();
        if !holds(&self.steps[claim.step.unwrap_or_default()], oracle, &earlier, &now.shown) {
            return Ok(None);
        }
        let Grounds { proof, is_indirect, causes } = self.grounds(links, claim, oracle, &now.shown);
        if proof != Proof::None && !is_indirect {
            return Ok(Some(proof));
        }
        for &cause in causes.iter().rev().take(MAX_CONTROLS) {
            let previous = causes.iter().copied().rfind(|&other| other < cause);
            let start = self.start_of_errand(&trial.links, previous.map_or(0, |at| at + 1), cause);
            let control = self.control(links[start].1, &links[cause + 1..])?;
            let Some(end) = control.filter(|end| end.view.in_app() && !end.view.satisfies(oracle))
            else {
                continue;
            };
            if proof != Proof::None && causes.last() == Some(&cause) {
                return Ok(Some(proof));
            }
            if end.is_same_screen(&now.shown) {
                return Ok(Some(Proof::Without(cause)));
            }
        }
        Ok(Some(Proof::None))
    }

    /// If the link at `cause` closes a dialog or a screen, the one from `earliest` on that opened it.
    /// A control leaves out both, or it would get no further.
    fn start_of_errand(&self, links: &[(Rc<Link>, usize)], earliest: usize, cause: usize) -> usize {
        let Some(after) = self.survey(links[cause + 1].1) else { return cause };
        let starts_there = |&at: &usize| {
            self.survey(links[at].1).is_some_and(|own| own.shown.is_same_screen(&after.shown))
        };
        (earliest..=cause).rfind(starts_there).unwrap_or(cause)
    }

    /// Where `links` lead from `spot`, without those that find no widget.
    fn control(
        &mut self,
        mut spot: usize,
        links: &[(Rc<Link>, usize)],
    ) -> Result<Option<Observation>, Ended> {
        for (link, _) in links {
            let Some(survey) = self.look(spot)? else { return Ok(None) };
            if link.action().is_some_and(|event| survey.shown.view.actions(event).is_some()) {
                spot = self.after(spot, link);
            }
        }
        self.reach(spot)?;
        Ok(self.survey(spot).map(|survey| survey.shown.clone()))
    }
}
