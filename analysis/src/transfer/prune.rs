//! Takes out of a finished trial what the test can do without.

use std::rc::Rc;

use tandem_shared::{
    gui_test::{Event, EventType},
    kinds::transfer::Row,
};

use super::{
    proof::Proof,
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
        for position in 0..trial.links.len() {
            if let Some(paired) = self.paired(&trial, position)
                && self.standing(&paired)? >= self.standing(&trial)?
            {
                trial = paired;
            }
        }
        self.rows(&trial)
    }

    /// If the step at `position` was dropped too early, and a stepping event after it is a clear
    /// match: the trial in which that event answers it.
    fn paired(&self, trial: &Trial, position: usize) -> Option<Trial> {
        let (dropped, _) = trial.links.get(position).filter(|(link, _)| link.event.is_none())?;
        let step = Some(&self.steps[dropped.step?]).filter(|step| step.is_touch())?;
        let is_added = |&at: &usize| trial.links[at].0.step.or(trial.links[at].0.ahead).is_none();
        let (at, link) = (position + 1..trial.links.len()).take_while(is_added).find_map(|at| {
            let (link, spot) = &trial.links[at];
            let (event, survey) = (link.action()?, self.survey(*spot)?);
            let node = survey.shown.view.locate(event)?;
            let control = survey.controls.iter().position(|control| control.node == node)?;
            let score = survey.control_scores(step, false, self.matcher)[control];
            let event = Some(Event { event_type: EventType::Gui, ..event.clone() });
            let link = Link { step: dropped.step, event, score, ..Link::default() };
            (!self.is_weak(&link)).then_some((at, link))
        })?;
        let mut paired = trial.clone();
        paired.links[at].0 = Rc::new(link);
        paired.links.remove(position);
        Some(paired)
    }

    fn rows(&mut self, trial: &Trial) -> Result<Vec<Row>, Ended> {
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

    pub fn is_weak(&self, link: &Link) -> bool {
        link.score < self.threshold + DOUBTFUL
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
        link.score < self.threshold || (is_command && (is_shared || self.is_weak(link)))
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
            self.reach(shorter.spot)? && self.standing(&shorter)? >= self.standing(trial)?;
        Ok(is_as_good.then_some(shorter))
    }

    /// How many of its oracles hold, and how many of those can fail.
    fn standing(&mut self, trial: &Trial) -> Result<(usize, usize), Ended> {
        let proofs = (0..trial.links.len()).map(|position| self.prove(trial, position).transpose());
        let proofs = proofs.flatten().collect::<Result<Vec<_>, _>>()?;
        Ok((proofs.len(), proofs.iter().filter(|&&proof| proof != Proof::None).count()))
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
        let note = link.note.clone();
        Row { source, target, score, note, false_before: None, false_without: None, frame: None }
    }
}
