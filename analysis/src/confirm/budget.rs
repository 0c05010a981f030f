//! Decides what is worth confirming when a campaign's time runs short.

use std::time::Duration;

use tandem_shared::{action::Step, finding::Symptom};

use super::experiment::{Experiment, Purpose};

/// What confirming has cost so far.
#[derive(Default)]
pub struct Pace {
    longest_play: Duration,
    /// The time that all inquiries took, and their number.
    inquiries: (Duration, u32),
}

impl Pace {
    pub fn note_play(&mut self, took: Duration) {
        self.longest_play = self.longest_play.max(took);
    }

    pub fn note_inquiry(&mut self, took: Duration) {
        self.inquiries = (self.inquiries.0 + took, self.inquiries.1 + 1);
    }

    /// Whether to look into a difference with `left` to go. A flaw of appearance must leave time
    /// for one graver inquiry. `step` is how long the step that showed it took.
    pub fn may_start(&self, symptom: Symptom, step: Duration, left: Duration) -> bool {
        /// About as many steps as a short inquiry plays.
        const STEPS: u32 = 20;
        let cost = self.inquiries.0.checked_div(self.inquiries.1).unwrap_or(step * STEPS);
        !left.is_zero() && (!symptom.is_cosmetic() || left >= cost * 2)
    }

    /// Whether to leave out a try at shorter steps, so that the checks which confirm still fit.
    /// With several setting changes, it is needed to tell which one is the cause.
    pub fn must_skip(&self, experiment: &Experiment, left: Duration) -> bool {
        /// The evidence waits longer than the other plays, and it has a control.
        const PLAYS: u32 = 4;
        experiment.purpose == Purpose::Shorter
            && experiment.script.iter().filter_map(Step::injected).count() <= 1
            && left < self.longest_play * PLAYS
    }
}

#[cfg(test)]
mod tests {
    use tandem_shared::finding::Site;

    use super::*;

    #[test]
    fn the_last_of_the_time_goes_to_what_is_grave_and_to_the_checks_that_confirm() {
        let (mut pace, seconds) = (Pace::default(), Duration::from_secs);
        pace.note_inquiry(seconds(40));
        pace.note_play(seconds(5));
        let starts = |symptom, left| pace.may_start(symptom, seconds(1), seconds(left));
        assert!(starts(Symptom::CutOff, 80) && !starts(Symptom::CutOff, 79));
        assert!(starts(Symptom::Crash, 1) && !starts(Symptom::Crash, 0));
        let skips = |purpose, left| {
            let site =
                Site { symptom: Symptom::Crash, screen: String::new(), widget: String::new() };
            pace.must_skip(&Experiment { purpose, script: Vec::new(), site }, seconds(left))
        };
        assert!(skips(Purpose::Shorter, 19) && !skips(Purpose::Shorter, 20));
        assert!(!skips(Purpose::Control, 1) && !skips(Purpose::Evidence, 1));
    }
}
