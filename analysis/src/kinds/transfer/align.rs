//! Says anew which of a finished trial's touches answers which step.
//!
//! The search decides that as it goes, and may drop a step just before it adds the very event that
//! answers it. No event is changed here.

use std::{ops::Range, rc::Rc};

use tandem_shared::gui_test::{Act, Event, EventType};

use super::{
    features::Feature,
    moves::NO_COUNTERPART,
    prune::DOUBTFUL,
    search::{Ended, Link, Search, Trial},
    words::Role,
};

/// The pairs of a row and a column, both rising, whose `weights` have the greatest sum.
fn heaviest(weights: &[Vec<Option<f32>>]) -> Vec<(usize, usize)> {
    let columns = weights.first().map_or(0, Vec::len);
    let mut best = vec![vec![0.0_f32; columns + 1]; weights.len() + 1];
    let with = |best: &[Vec<f32>], row: usize, column: usize| {
        weights[row][column].map_or(f32::MIN, |weight| weight + best[row + 1][column + 1])
    };
    for row in (0..weights.len()).rev() {
        for column in (0..columns).rev() {
            let without = best[row + 1][column].max(best[row][column + 1]);
            best[row][column] = with(&best, row, column).max(without);
        }
    }
    let (mut row, mut column, mut pairs) = (0, 0, Vec::new());
    while row < weights.len() && column < columns {
        if with(&best, row, column) >= best[row][column] {
            pairs.push((row, column));
            (row, column) = (row + 1, column + 1);
        } else if best[row + 1][column] >= best[row][column] {
            row += 1;
        } else {
            column += 1;
        }
    }
    pairs
}

fn retyped(link: &Link, event_type: EventType) -> Option<Event> {
    link.event.clone().map(|event| Event { event_type, ..event })
}

impl Search<'_> {
    /// Aligns each run of commands between the values and the oracles, unless a proof is lost by it.
    pub fn align(&mut self, mut trial: Trial) -> Result<Trial, Ended> {
        let mut end = trial.links.len();
        while end > 0 {
            let fixed = trial.links[..end].iter().rposition(|(link, _)| !self.is_movable(link));
            let run = fixed.map_or(0, |at| at + 1)..end;
            let links = self.aligned(&trial, run.clone());
            let aligned = self.retraced(&trial, run, links);
            if self.standing(&aligned)? >= self.standing(&trial)? {
                trial = aligned;
            }
            end = fixed.unwrap_or(0);
        }
        Ok(trial)
    }

    fn is_movable(&self, link: &Link) -> bool {
        link.ahead.is_none() && link.step.is_none_or(|step| self.steps[step].is_command())
    }

    /// A dropped step comes before the stepping events beside it, as they lead to the next answer.
    fn aligned(&self, trial: &Trial, run: Range<usize>) -> Vec<Rc<Link>> {
        let link = |at: usize| &trial.links[at].0;
        let steps: Vec<_> = run.clone().filter(|&at| link(at).step.is_some()).collect();
        let events: Vec<_> = run.filter(|&at| link(at).event.is_some()).collect();
        let answers = |&step: &usize| -> Vec<_> {
            let are_last = |event| (steps.last(), events.last()) == (Some(&step), Some(&event));
            events.iter().map(|&event| self.answer(trial, step, event, are_last(event))).collect()
        };
        let answers: Vec<_> = steps.iter().map(answers).collect();
        let weights = |row: &Vec<Option<(Link, f32)>>| {
            row.iter().map(|answer| answer.as_ref().map(|(_, weight)| *weight)).collect()
        };
        let pairs = heaviest(&answers.iter().map(weights).collect::<Vec<_>>());

        let dropped = |&at: &usize| match link(at).event {
            None => Link::clone(link(at)),
            Some(_) => {
                Link { step: link(at).step, note: Some(NO_COUNTERPART.into()), ..Link::default() }
            }
        };
        let added =
            |&at: &usize| Link { event: retyped(link(at), EventType::Stepping), ..Link::default() };
        let (mut links, mut from) = (Vec::new(), (0, 0));
        for (row, column) in pairs.into_iter().chain([(steps.len(), events.len())]) {
            links.extend(steps[from.0..row].iter().map(dropped));
            links.extend(events[from.1..column].iter().map(added));
            links.extend(answers.get(row).and_then(|row| Some(row[column].clone()?.0)));
            from = (row + 1, column + 1);
        }
        links.into_iter().map(Rc::new).collect()
    }

    /// The link in which the event at `ours` answers the step at `theirs`, and its weight.
    fn answer(
        &self,
        trial: &Trial,
        theirs: usize,
        ours: usize,
        are_last: bool,
    ) -> Option<(Link, f32)> {
        let (link, spot) = &trial.links[ours];
        let position = trial.links[theirs].0.step?;
        let last = trial.links[..ours].iter().rev().find_map(|(link, _)| link.action());
        let follows_typing = last.is_some_and(|last| last.typed().is_some());
        let step = &self.steps[position];
        let (event, survey) = (link.event.as_ref()?, self.survey(*spot)?);
        let act = event.action.as_ref()?;
        let node = survey.shown.view.locate(event);
        let control = survey.controls.iter().position(|control| Some(control.node) == node);
        let is_touch = matches!(act, Act::Click | Act::LongPress | Act::SwipeRight);
        let Some(control) = control.filter(|_| is_touch) else {
            return (theirs == ours).then(|| (Link::clone(link), link.score));
        };
        let pair = survey.control_matches(step, follows_typing, self.matcher).swap_remove(control);
        let score = self.matcher.chance(&pair);
        // These are known by their place or their gesture, whatever they are called.
        let is_placed =
            pair.has(Feature::Submits) || (*act == Act::SwipeRight && step.roles.has(Role::Delete));
        let least = if is_placed { self.threshold } else { 0.0 };
        // The last of each run lead to the same field or oracle.
        let weight = score.max(least) + if are_last { DOUBTFUL } else { 0.0 };
        let (step, event) = (Some(position), retyped(link, EventType::Gui));
        Some((Link { step, event, score, ..Link::default() }, weight - self.threshold + DOUBTFUL))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_heaviest_pairs_do_not_cross() {
        let weights = |corner| {
            [
                vec![None, None, Some(corner)],
                vec![Some(0.3), None, None],
                vec![None, Some(0.3), None],
            ]
        };
        assert_eq!(heaviest(&weights(0.5)), [(1, 0), (2, 1)]);
        assert_eq!(heaviest(&weights(0.7)), [(0, 2)]);
        assert_eq!(heaviest(&[vec![None], vec![None]]), []);
        assert_eq!(heaviest(&[]), []);
    }
}
