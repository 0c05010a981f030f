//! Looks for another form that would pass the test too.
//!
//! An oracle that expects what was typed holds after any form that keeps its text, so it does not
//! vouch for the form. Unless that is a clear match, the search is run again without it.

use std::cmp::Ordering;

use tandem_shared::gui_test::Event;

use super::{
    candidates::ScreenCandidates,
    matcher::{Matcher, Widget},
    moves::Position,
    search::{Ended, Link, Search, Trial},
    source::Step,
    words::subject,
};

/// A rival may take this part of the campaign's tries, and look this much less likely.
const SHARE_OF_TRIES: u32 = 4;
const MAX_REGRET: f32 = 18.0;
/// A form whose words are this like the source's is not challenged.
const CLEAR: f32 = 0.6;
/// Two forms whose words differ by less in their likeness to the source's are equally good.
const MARGIN: f32 = 0.05;

/// What the form in which `events[at]` types is about, by the words of its field and of the touches
/// that open and submit it.
fn topic(events: &[&Event], at: usize) -> Widget {
    let typed: Vec<_> = events.iter().filter_map(|event| event.typed()).collect();
    let around = [at.checked_sub(1), Some(at + 1)].map(|at| events.get(at?));
    let touches = around.into_iter().flatten().filter(|event| event.is_action());
    let named = touches.filter(|event| event.typed().is_none()).chain([&events[at]]);
    let words = named.flat_map(|event| {
        let Widget { text, content_desc, id, parent_text, .. } = Widget::of(event, "");
        let label = [text, content_desc, id, parent_text]
            .map(|label| typed.iter().fold(label, |label, typed| label.replace(typed, " ")));
        label.into_iter().flat_map(|label| subject(&label).collect::<Vec<_>>())
    });
    Widget { text: words.collect::<Vec<_>>().join(" "), ..Widget::default() }
}

fn likeness(ours: &Widget, theirs: &Widget, matcher: &Matcher) -> f32 {
    let likenesses = matcher.compare(ours, &[theirs]);
    likenesses.iter().map(|likeness| f32::midpoint(likeness.sentence, likeness.words)).sum()
}

impl Search<'_> {
    /// The best of `trial` and its rivals, and a sentence for each rival that is as good.
    pub fn challenge(
        &mut self,
        mut trial: Trial,
        most_tries: u32,
    ) -> Result<(Trial, Vec<String>), Ended> {
        let (steps, mut doubts) = (self.steps.clone(), Vec::new());
        let is_echoed = |at: usize| steps[at].is_echoed;
        let is_first = |at: usize| !steps[..at].iter().any(|step| step.shares_widget(&steps[at]));
        for step in (0..steps.len()).filter(|&at| is_echoed(at) && is_first(at)) {
            let unsure = entry(&trial, step).filter(|(link, _)| {
                steps[step].content.is_none()
                    && (self.is_weak(link) || self.fit(&trial, |other| other == step) < CLEAR)
            });
            let Some(form) = unsure.and_then(|(_, spot)| self.survey(spot)) else { continue };
            self.barred.push((step, form));
            let budget = self.tries + most_tries / SHARE_OF_TRIES;
            let rival = self.run(budget, Some(trial.regret + MAX_REGRET))?;
            let barred = self.barred.pop();
            let Some(rival) = rival.map(|rival| self.prune(rival)).transpose()? else { continue };
            let lead = match self.standing(&rival)?.cmp(&self.standing(&trial)?) {
                Ordering::Less => continue,
                Ordering::Equal => self.fit(&rival, is_echoed) - self.fit(&trial, is_echoed),
                Ordering::Greater => f32::MAX,
            };
            let mut other = rival;
            if lead > 0.0 {
                std::mem::swap(&mut trial, &mut other);
                self.barred.extend(barred);
            }
            let field = entry(&other, step).and_then(|(link, _)| link.action());
            doubts.extend(field.filter(|_| lead.abs() < MARGIN).map(|field| {
                format!(
                    "Step {} ({}) fits {} in another form as well, and the oracles hold either way. Check which form is meant.",
                    step + 1,
                    steps[step].event,
                    field.widget()
                )
            }));
        }
        Ok((trial, doubts))
    }

    /// Whether the value of `step` is not to be entered on `survey`.
    pub(crate) fn is_barred(&self, survey: &ScreenCandidates, step: &Step) -> bool {
        let mut barred = self.barred.iter();
        barred.any(|(own, form)| self.steps[*own].shares_widget(step) && form.is_same_form(survey))
    }

    /// Whether the trial has gone to a form that is barred to the next value, and entered nothing.
    pub(crate) fn is_astray(&self, here: &Position<'_>) -> bool {
        let next = self.steps[here.pending..].iter().find(|step| !step.is_touch());
        let is_home = |(_, spot): &(_, usize)| {
            self.survey(*spot).is_some_and(|first| first.is_same_form(here.survey))
        };
        next.is_some_and(|next| self.is_barred(here.survey, next))
            && !here.in_form
            && !here.trial.links.first().is_none_or(is_home)
    }

    /// How like the source's the forms are in which `trial` enters the `wanted` steps' values.
    fn fit(&self, trial: &Trial, wanted: impl Fn(usize) -> bool) -> f32 {
        let source: Vec<_> = self.steps.iter().map(|step| &step.event).collect();
        let played: Vec<_> = trial.links().filter(|link| link.event.is_some()).collect();
        let target: Vec<_> = played.iter().filter_map(|link| link.event.as_ref()).collect();
        let fit = |(at, link): (usize, &&Link)| {
            let step = link.source_step().filter(|&step| wanted(step))?;
            Some(likeness(&topic(&source, step), &topic(&target, at), self.matcher))
        };
        played.iter().enumerate().filter_map(fit).sum()
    }
}

/// The link that types the value of `step`, and its spot.
fn entry(trial: &Trial, step: usize) -> Option<(&Link, usize)> {
    let mut links = trial.links.iter().map(|(link, spot)| (&**link, *spot));
    links.find(|(link, _)| link.source_step() == Some(step) && link.types())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::source::tests::events, *};

    #[test]
    fn a_form_is_about_its_nouns_and_not_its_commands_or_its_value() {
        let form = |opener: &str, field: &str| {
            let events = events(json!([
                {"text": opener, "action": ["click"]},
                {"hint": field, "action": ["send_keys", "Lisbon"]},
                {"text": "Add Lisbon", "action": ["click"]},
            ]));
            topic(&Vec::from_iter(&events), 1)
        };
        let source = form("New city", "Name");
        assert_eq!(source.text, "city name");
        let [right, wrong] = [form("Add a city", "Search"), form("New trip", "Title")]
            .map(|form| likeness(&source, &form, &Matcher::new(None)));
        assert!(right > wrong + MARGIN, "{right} {wrong}");
    }
}
