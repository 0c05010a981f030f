//! Takes out of a finished trial what the test can do without, and judges the replay of the rest.

use std::rc::Rc;

use tandem_shared::{
    gui_test::{Act, Event, EventType},
    kinds::transfer::{Row, Verdict},
};

use super::{
    oracles::{Proof, proof},
    screen::Shown,
    search::{Ended, Link, Search, Trial},
    source::is_same_widget,
};

/// A touch whose score is no further than this above the threshold must also be needed.
const DOUBTFUL: f32 = 0.15;

impl Search<'_> {
    pub fn prune(&mut self, mut trial: Trial) -> Result<Vec<Row>, Ended> {
        for position in (0..trial.links.len()).rev() {
            let link = trial.links[position].0.clone();
            if !self.is_doubtful(&trial, &link) {
                continue;
            }
            match self.without(&trial, position)? {
                Some(shorter) => trial = shorter,
                None if link.step.is_some() && link.score < self.threshold => {
                    let note =
                        Some("A weak match, kept because the test fails without it.".to_owned());
                    let score = link.score + link.bonus;
                    trial.links[position].0 = Rc::new(Link { score, note, ..Link::clone(&link) });
                }
                None => {}
            }
        }
        // An oracle, and the search for a widget, wait by themselves.
        let is_pause = |link: &&Link| {
            link.step.is_none()
                && link.action().is_some_and(|event| matches!(event.action, Some(Act::Sleep(_))))
        };
        Ok(trial.links().filter(|link| !is_pause(link)).map(|link| self.row(link)).collect())
    }

    fn is_doubtful(&self, trial: &Trial, link: &Link) -> bool {
        let Some(event) = link.action() else { return false };
        let Some(step) = link.step.map(|step| &self.steps[step]) else {
            return link.ahead.is_none();
        };
        // Two different widgets of the source seldom have one counterpart.
        let is_shared = trial.links().any(|other| {
            other.step.is_some_and(|other| {
                self.steps[other].is_touch() && !self.steps[other].shares_widget(step)
            }) && other.action().is_some_and(|other| is_same_widget(other, event))
        });
        let is_command = step.is_touch()
            && step.value.is_none()
            && event.get("class") != "android.widget.EditText";
        link.score < self.threshold
            || (is_command && (is_shared || link.score < self.threshold + DOUBTFUL))
    }

    /// The trial without the link at `position`, if its oracles then do as well.
    fn without(&mut self, trial: &Trial, position: usize) -> Result<Option<Trial>, Ended> {
        let (link, spot) = &trial.links[position];
        let next = trial.links().skip(position + 1).find_map(|link| link.event.as_ref());
        let can_go_on =
            self.survey(*spot).zip(next).is_none_or(|(survey, next)| match next.oracle() {
                Some(oracle) => survey.shown.view.satisfies(oracle),
                None => survey.shown.view.actions(next).is_some(),
            });
        if !can_go_on {
            return Ok(None);
        }
        let note = Some(
            "Its best candidate is not enough like it, and the test does not need it.".to_owned(),
        );
        let dropped = link.step.map(|_| Rc::new(Link { event: None, note, ..Link::clone(link) }));
        let mut links: Vec<_> = trial.links.iter().map(|(link, _)| link.clone()).collect();
        links.splice(position..=position, dropped);
        let shorter =
            links.into_iter().fold(Trial::default(), |trial, link| self.extended(&trial, link));
        let is_as_good =
            self.reach(shorter.spot)? && self.standing(&shorter) >= self.standing(trial);
        Ok(is_as_good.then_some(shorter))
    }

    /// How many of its oracles hold, and how many of those were seen to become true.
    fn standing(&self, trial: &Trial) -> (usize, usize) {
        let history = self.history(&trial.links);
        let holding = history.iter().enumerate().filter_map(|(at, (event, shown))| {
            event
                .oracle()
                .filter(|oracle| shown.view.satisfies(oracle))
                .map(|oracle| proof(oracle, &history[..at]))
        });
        holding.fold((0, 0), |(holding, caused), proof| {
            (holding + 1, caused + usize::from(matches!(proof, Proof::Caused(_))))
        })
    }

    fn row(&self, link: &Link) -> Row {
        let source = link.step.map(|step| self.steps[step].event.clone());
        let event_type = source.as_ref().map_or(EventType::Stepping, |source| source.event_type);
        let mut target = link.event.clone().unwrap_or_else(|| Event::empty(event_type));
        let is_scored = source.is_some() && event_type != EventType::System && link.score > 0.0;
        let score = is_scored.then(|| (f64::from(link.score.min(1.0)) * 100.0).round() / 100.0);
        if let Some(score) = score.filter(|_| link.event.is_some()) {
            target.keys.insert("score".into(), score.into());
        }
        let score = score.map(|score| score as f32);
        Row { source, target, score, note: link.note.clone(), false_before: None, frame: None }
    }
}

/// Judges a transferred test by its replay, and notes in `rows` when each oracle was false.
///
/// `screens` are those that its events were played on, and `failure` is why the next one failed.
/// Gives the verdict, and a sentence for each reason why it is no success.
pub fn judge(rows: &mut [Row], screens: &[Shown], failure: Option<&str>) -> (Verdict, Vec<String>) {
    let played: Vec<_> =
        rows.iter().map(|row| row.target.clone()).zip(screens.iter().cloned()).collect();
    let proofs: Vec<_> = (played.iter().enumerate())
        .map(|(at, (event, _))| event.oracle().map(|oracle| proof(oracle, &played[..at])))
        .collect();
    let is_oracle = |row: &Row| row.source.as_ref().is_some_and(|source| source.oracle().is_some());
    let (mut problems, mut number) = (Vec::new(), 0);
    for (at, row) in rows.iter_mut().enumerate() {
        number += usize::from(row.source.is_some());
        let says = |what: &str| {
            let source = row.source.as_ref().map(ToString::to_string).unwrap_or_default();
            format!("Step {number} ({source}) {what}.")
        };
        let proof = proofs.get(at).copied().flatten();
        // One that only guards what was there already is as good as the oracles beside it.
        let beside = proofs[..at.min(proofs.len())].iter().rev().map_while(|proof| *proof);
        let mut beside = beside.chain(proofs.iter().skip(at).map_while(|proof| *proof));
        match proof {
            None if is_oracle(row) && row.target.action.is_none() => {
                problems.push(says(
                    "does not hold on the target, which has nothing like it or has a bug",
                ));
            }
            Some(Proof::None) => {
                problems.push(says("held from the start, so it may be unable to fail"))
            }
            Some(Proof::Kept(_)) if !beside.any(|proof| matches!(proof, Proof::Caused(_))) => {
                problems.push(says("held before the steps that should make it true"));
            }
            _ => {}
        }
        if let Some(Proof::Caused(cause) | Proof::Kept(cause)) = proof {
            row.false_before = Some(cause);
        }
    }
    let verdict = match failure {
        Some(failure) => {
            problems.insert(0, format!("The replay failed: {failure}."));
            Verdict::Failed
        }
        None if !rows.iter().any(is_oracle) => {
            problems.push(
                "The source has no oracle, so nothing shows that the result does the same.".into(),
            );
            Verdict::Partial
        }
        None if proofs.iter().all(Option::is_none) => Verdict::Failed,
        None if problems.is_empty() => Verdict::Success,
        None => Verdict::Partial,
    };
    (verdict, problems)
}
