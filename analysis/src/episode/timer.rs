//! Decides, look by look, how long to wait before the screens are believed.

use std::time::Duration;

const MS: Duration = Duration::from_millis(1);
/// Transitions end within this many looks, so the first ones follow each other without a pause.
const EAGER_LOOKS: u32 = 5;
/// A screen that still moves after this many looks in a row is an animation.
const RESTLESS_LOOKS: u32 = 10;
/// The first look must come before a touch is taken to have changed nothing.
const LONGEST_LEAD: Duration = Duration::from_millis(400);
/// A screen that is loading is waited for this many times as long.
const LOADING_FACTOR: u32 = 4;

/// How long to wait before believing what the screens show.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// How long to wait before believing that a step changed nothing.
    pub quiet: Duration,
    /// How long to wait before believing that the screens differ.
    pub differing: Duration,
    /// Whether screens that agree are still waited for while they load.
    pub until_loaded: bool,
}

/// What one look at the devices showed.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Reading {
    /// Each device shows what it showed at the look before.
    pub steady: bool,
    /// The step has had an effect.
    pub changed: bool,
    pub agree: bool,
    pub loading: bool,
    /// Nothing is drawn yet.
    pub blank: bool,
    /// There is nothing to wait for: the app has crashed, or has asked for something.
    pub decided: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Next {
    /// Look again after `pause`. If that look is likely to be the last, it reads the log too.
    Look {
        pause: Duration,
        likely_last: bool,
    },
    Judge,
    /// The screens differ but never stand still, which proves nothing.
    Unsettled,
}

/// How long this app's transitions take. A dump made during one is wasted, and delays the next.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct TransitionEstimate {
    lead: Duration,
}

impl TransitionEstimate {
    /// The wait between a touch and the first look.
    pub fn lead(self) -> Duration {
        self.lead
    }

    /// Settles where about five first looks in six see the new screen.
    pub fn learn(&mut self, was_early: bool) {
        self.lead = match was_early {
            true => (self.lead + MS * 50).min(LONGEST_LEAD),
            false => self.lead.saturating_sub(MS * 10),
        };
    }
}

pub(super) struct SettleTimer {
    limits: Limits,
    looks: u32,
    restless: u32,
    pause: Duration,
}

impl SettleTimer {
    pub fn new(limits: Limits) -> Self {
        Self { limits, looks: 0, restless: 0, pause: Duration::ZERO }
    }

    pub fn next(&mut self, reading: Reading, waited: Duration) -> Next {
        let Reading { steady, changed, agree, loading, blank, decided } = reading;
        let Limits { quiet, differing, until_loaded } = self.limits;
        self.looks += 1;
        self.restless = if steady { 0 } else { self.restless + 1 };
        let is_finished = agree && !blank && !(loading && until_loaded);
        let limit = match is_finished {
            _ if decided => Duration::ZERO,
            true if changed => Duration::ZERO,
            true => quiet,
            false if loading || blank => differing * LOADING_FACTOR,
            false => differing,
        };
        let left = limit.saturating_sub(waited);
        let look = |pause, likely_last| Next::Look { pause, likely_last };
        match (steady, left.is_zero()) {
            (true, true) => Next::Judge,
            (false, true) if self.restless > RESTLESS_LOOKS && (agree || decided) => Next::Judge,
            (false, true) if self.restless > RESTLESS_LOOKS => Next::Unsettled,
            (false, _) if self.restless <= RESTLESS_LOOKS && self.looks < 100 => {
                look(Duration::ZERO, left.is_zero())
            }
            _ if self.looks < EAGER_LOOKS => look(Duration::ZERO, false),
            // One look at the end is enough to see that nothing has happened.
            _ if is_finished => look(left.max(MS * 50), true),
            _ => {
                self.pause = (self.pause * 2).clamp(MS * 200, (limit / 4).max(MS * 200));
                // The log tells a crash from a slow screen.
                look(self.pause.min(left).max(MS * 50), true)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMITS: Limits = Limits {
        quiet: Duration::from_millis(500),
        differing: Duration::from_secs(3),
        until_loaded: true,
    };

    /// The verdict and its time, on a device whose looks take 100 ms and show `screen(ms)`.
    fn watch(screen: impl Fn(u128) -> (u128, Reading)) -> (Next, u128) {
        let (mut timer, mut now, mut last) = (SettleTimer::new(LIMITS), Duration::ZERO, None);
        loop {
            now += MS * 100;
            let (picture, reading) = screen(now.as_millis());
            let steady = last.replace(picture) == Some(picture);
            match timer.next(Reading { steady, changed: picture != 0, ..reading }, now) {
                Next::Look { pause, .. } => now += pause,
                verdict => return (verdict, now.as_millis()),
            }
        }
    }

    fn agree(agree: bool) -> Reading {
        Reading { agree, ..Reading::default() }
    }

    #[test]
    fn a_transition_costs_its_own_time_and_one_more_look() {
        assert_eq!(watch(|ms| ((ms > 300).into(), agree(true))), (Next::Judge, 500));
    }

    #[test]
    fn the_lead_follows_the_length_of_transitions_both_ways() {
        let mut estimate = TransitionEstimate::default();
        for transition in [MS * 250, MS * 60, Duration::ZERO] {
            (0..50).for_each(|_| estimate.learn(estimate.lead() < transition));
            assert!(estimate.lead().abs_diff(transition) <= MS * 50, "{estimate:?}");
        }
    }

    #[test]
    fn an_unchanged_screen_is_believed_only_after_the_quiet_time() {
        assert_eq!(watch(|_| (0, agree(true))), (Next::Judge, 500));
    }

    #[test]
    fn a_difference_is_waited_out_and_a_spinner_longer() {
        let (_, lagging) = watch(|ms| (1 + u128::from(ms > 2000), agree(ms > 2000)));
        assert!((2000..3000).contains(&lagging), "{lagging}");
        assert_eq!(watch(|_| (1, agree(false))).1 / 1000, 3);
        assert_eq!(watch(|_| (1, Reading { loading: true, ..agree(false) })).1 / 1000, 12);
    }

    #[test]
    fn an_animation_ends_the_wait_and_raises_no_difference() {
        assert_eq!(watch(|ms| (ms, agree(false))).0, Next::Unsettled);
        assert_eq!(watch(|ms| (ms, agree(true))), (Next::Judge, 1100));
    }
}
