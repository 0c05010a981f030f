//! Takes out of a finished trial what the test can do without.

use std::{ops::Range, rc::Rc};

use tandem_shared::{
    gui_test::{Event, EventType},
    kinds::transfer::Row,
};

use super::{
    search::{Ended, Link, Proof, Search, Trial},
    source::{Step, is_same_widget},
};

/// A touch whose score is no further than this above the threshold must also be needed.
pub(super) const DOUBTFUL: f32 = 0.15;
const NEEDLESS: &str = "Its best candidate is doubtful, and the test does not need it.";
const WEAK: &str = "A weak match, kept because the test is not complete without it.";

impl Search<'_> {
    pub fn prune(&mut self, mut trial: Trial) -> Result<Trial, Ended> {
        for position in (0..trial.links.len()).rev() {
            let alone = position..position + 1;
            let alone = self.is_doubtful(&trial, position).then_some(alone);
            for needless in alone.into_iter().chain(self.round_trip(&trial, position)) {
                if let Some(shorter) = self.without(&trial, needless)? {
                    trial = shorter;
                    break;
                }
            }
        }
        Ok(trial)
    }

    /// The links from `start` on that come back to the same screen, if they enter and assert nothing
    /// and one is doubtful. None of them could be left out alone.
    fn round_trip(&self, trial: &Trial, start: usize) -> Option<Range<usize>> {
        let is_command = |&at: &usize| {
            let link = &trial.links[at].0;
            let step = link.source_step().map(|step| &self.steps[step]);
            link.event.is_none() || step.is_none_or(Step::is_command)
        };
        let mut later = (start..trial.links.len()).take_while(is_command);
        let last = later.find(|&at| self.is_unchanged(trial, start..at + 1))?;
        let is_doubtful = (start..=last).any(|at| self.is_doubtful(trial, at));
        (last > start && is_doubtful).then_some(start..last + 1)
    }

    /// Whether the screen after the `links` is the one before them.
    fn is_unchanged(&self, trial: &Trial, links: Range<usize>) -> bool {
        let spot = |at: usize| trial.links.get(at).map_or(trial.spot, |(_, spot)| *spot);
        self.name_of(spot(links.start)) == self.name_of(spot(links.end))
    }

    pub fn rows(&mut self, trial: &Trial) -> Result<Vec<Row>, Ended> {
        // An oracle, and the search for a widget, wait by themselves.
        let is_kept = |link: &&Link| link.step.is_some() || link.acts();
        let row_of = |position| trial.links().take(position).filter(is_kept).count();
        let mut rows = Vec::new();
        for (position, link) in trial.links().enumerate().filter(|(_, link)| is_kept(link)) {
            let mut row = self.row(link);
            match self.prove(trial, position)? {
                Some(Proof::Before(cause)) => row.false_before = Some(row_of(cause)),
                Some(Proof::Without(cause)) => row.false_without = Some(row_of(cause)),
                _ => {}
            }
            rows.push(row);
        }
        Ok(rows)
    }

    pub(crate) fn is_weak(&self, link: &Link) -> bool {
        link.score < self.threshold + DOUBTFUL
    }

    fn is_doubtful(&self, trial: &Trial, position: usize) -> bool {
        let link = &trial.links[position].0;
        let Some(event) = link.action() else { return false };
        let Some(step) = link.step.map(|step| &self.steps[step]) else {
            return link.ahead.is_none();
        };
        if step.names_an_item() {
            return false;
        }
        // Two different widgets of the source seldom have one counterpart.
        let is_shared = trial.links().any(|other| {
            other.step.is_some_and(|other| {
                self.steps[other].is_touch() && !self.steps[other].shares_widget(step)
            }) && other.action().is_some_and(|other| is_same_widget(other, event))
        });
        let is_command = step.is_touch()
            && step.value.is_none()
            && event.get("class") != "android.widget.EditText";
        let is_idle = self.is_unchanged(trial, position..position + 1);
        link.score < self.threshold || (is_command && (is_shared || is_idle || self.is_weak(link)))
    }

    /// The trial without the events of the `needless` links, if its oracles then do as well.
    fn without(&mut self, trial: &Trial, needless: Range<usize>) -> Result<Option<Trial>, Ended> {
        let spot = &trial.links[needless.start].1;
        let next = trial.links().skip(needless.end).find_map(|link| link.event.as_ref());
        let can_go_on =
            self.survey(*spot).zip(next).is_none_or(|(survey, next)| match next.oracle() {
                Some(oracle) => survey.shown.view.satisfies(oracle),
                None => survey.shown.view.actions(next).is_some(),
            });
        if !can_go_on {
            return Ok(None);
        }
        let dropped = |(link, _): &(Rc<Link>, usize)| match link.event {
            Some(_) => {
                let link = Link { event: None, note: Some(NEEDLESS.into()), ..Link::clone(link) };
                link.step.map(|_| Rc::new(link))
            }
            None => Some(link.clone()),
        };
        let left = trial.links[needless.clone()].iter().filter_map(dropped).collect();
        let shorter = self.retraced(trial, needless, left);
        let is_as_good =
            self.reach(shorter.spot)? && self.standing(&shorter)? >= self.standing(trial)?;
        Ok(is_as_good.then_some(shorter))
    }

    /// How many of its oracles hold, how many of those can fail, and how many are of the same feature.
    pub fn standing(&mut self, trial: &Trial) -> Result<(usize, usize, usize), Ended> {
        let proofs = (0..trial.links.len()).map(|position| self.prove(trial, position).transpose());
        let proofs = proofs.flatten().collect::<Result<Vec<_>, _>>()?;
        let proven = proofs.iter().filter(|&&proof| proof != Proof::None).count();
        Ok((proofs.len(), proven, proofs.len().saturating_sub(self.other_removals(trial).len())))
    }

    fn row(&self, link: &Link) -> Row {
        let source = link.step.map(|step| self.steps[step].event.clone());
        let event_type = source.as_ref().map_or(EventType::Stepping, |source| source.event_type);
        let mut target = link.event.clone().unwrap_or_else(|| Event::empty(event_type));
        let is_scored = source.is_some() && event_type != EventType::System && link.score > 0.0;
        let is_weak = source.is_some() && link.acts() && link.score < self.threshold;
        let score = is_scored.then(|| (f64::from(link.score) * 100.0).round() / 100.0);
        if let Some(score) = score.filter(|_| link.event.is_some()) {
            target.keys.insert("score".into(), score.into());
        }
        let score = score.map(|score| score as f32);
        let note = if is_weak { Some(WEAK.to_owned()) } else { link.note.clone() };
        Row {
            source,
            target,
            score,
            note,
            false_before: None,
            false_without: None,
            frame: None,
            selector: None,
        }
    }
}
