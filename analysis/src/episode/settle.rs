//! Decides, look by look, whether the screens after a step can be judged, and what to read next.

use std::time::Duration;

use tandem_shared::{
    crash::Crash,
    finding::Site,
    ids::OutlineId,
    strategy::{Strategy, Topic},
};

use super::{
    conditions::Conditions,
    knowledge::Knowledge,
    step::{ObservationPair, Seen},
    timer::{Limits, Next, Reading, SettleTimer},
};
use crate::{oracle::SettingPrompt, screen::Observation};

/// Lets a dialog slide away before the screen is read again.
const DISMISSING: Duration = Duration::from_millis(300);
/// How often a screenshot is taken again because the screen changed around it.
const MAX_RETAKES: u32 = 3;

/// How carefully steps are watched.
#[derive(Clone, Copy, Debug)]
pub struct ObserveOptions {
    /// How long a difference must last to be believed.
    pub patience: Duration,
    pub screenshots: Screenshots,
}

impl ObserveOptions {
    /// The patience while fuzzing.
    pub const USUAL: Duration = Duration::from_secs(3);
    /// The patience to confirm a difference.
    pub const LONG: Duration = Duration::from_secs(8);
    /// The patience once a difference is known to last.
    pub const SHORT: Duration = Duration::from_millis(1500);

    pub fn usual(screenshots: Screenshots) -> Self {
        Self { patience: Self::USUAL, screenshots }
    }

    /// Takes no more screenshots than it needs to see a difference at `site`.
    pub fn seeking(site: &Site, patience: Duration) -> Self {
        let screenshots =
            if site.symptom.needs_screenshot() { Screenshots::Last } else { Screenshots::None };
        Self { patience, screenshots }
    }
}

/// Which steps get a screenshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Screenshots {
    None,
    /// The steps that show a screen whose picture has not been judged.
    New,
    /// A script's last step.
    Last,
    All,
}

/// What to read beside the hierarchy.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extras {
    /// The activity in front, and the crashes.
    pub log: bool,
    pub screenshot: bool,
    pub toast: bool,
    /// Leaves secrets in the hierarchy, to match a user's patterns. Nothing of it may be stored.
    pub with_secrets: bool,
}

/// One reading of the devices.
#[derive(Clone, Copy, Debug, Default)]
pub struct Look {
    /// First answer any dialog of the system's that the last look showed.
    pub answers_dialogs: bool,
    pub pause: Duration,
    pub extras: Extras,
}

/// How the screens ended up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Settled {
    Agree,
    Differ,
    Crashed,
    /// The mutant has told the user about a setting.
    Prompted(SettingPrompt),
}

/// What a [`Settler`] wants after a look.
pub enum Watch {
    Again(Look),
    Done(Settled),
    /// The screens differ but never stand still, which proves nothing.
    Restless,
}

/// Watches one device or a pair from a step until the screens stand still.
pub struct Settler {
    limits: Limits,
    screenshots: Screenshots,
    timer: SettleTimer,
    /// What the last look showed; at first, what the devices showed before the step.
    pub seen: Seen,
    pub crash: Option<Crash>,
    /// The look that was asked for last.
    look: Look,
    has_looked: bool,
    /// What the mutant or the only device showed before the step.
    before: Option<OutlineId>,
    has_changed: bool,
    /// A touch has started a transition whose length is still to be learnt.
    is_timing: bool,
    toast_prompt: Option<SettingPrompt>,
    retakes: u32,
}

impl Settler {
    pub fn new(before: Seen, limits: Limits, screenshots: Screenshots) -> Self {
        Self {
            before: before.all().last().map(|it| it.view.outline()),
            seen: before,
            limits,
            screenshots,
            timer: SettleTimer::new(limits),
            crash: None,
            look: Look::default(),
            has_looked: false,
            has_changed: false,
            is_timing: false,
            toast_prompt: None,
            retakes: 0,
        }
    }

    /// The step was a touch, so the first look waits for as long as the app's transitions take.
    pub fn after_touch(&mut self, knowledge: &Knowledge) {
        (self.is_timing, self.look.pause) = (true, knowledge.transitions.lead());
    }

    /// The mutant showed `passing` in the middle of an injection, and has yet to come back from it.
    pub fn after_passing(&mut self, passing: OutlineId) {
        self.before = Some(passing);
    }

    pub fn first_look(&self) -> Look {
        self.look
    }

    /// Takes in one look. `has_dialog` says whether a dialog of the system's is in the app's way.
    pub fn next(
        &mut self,
        observations: Vec<Observation>,
        has_dialog: bool,
        waited: Duration,
        conditions: &Conditions,
        knowledge: &mut Knowledge,
    ) -> Watch {
        let seen = Seen::of(observations, &self.seen, &conditions.allowed);
        let earlier = std::mem::replace(&mut self.seen, seen);
        let has_looked = std::mem::replace(&mut self.has_looked, true);
        let views = || earlier.all().zip(self.seen.all()).map(|(old, new)| (&old.view, &new.view));
        let steady = has_looked && views().all(|(old, new)| old.outline() == new.outline());
        let is_same = has_looked && views().all(|(old, new)| old.content_id() == new.content_id());
        self.has_changed |= self.before != self.seen.all().last().map(|it| it.view.outline());
        if self.has_changed && has_looked && std::mem::take(&mut self.is_timing) {
            knowledge.transitions.learn(!steady);
        }
        self.crash =
            self.crash.take().or(self.seen.all().find_map(|it| it.crashes.first().cloned()));
        let topics: Vec<_> = conditions.promptable.iter().map(Strategy::topic).collect();
        self.toast_prompt = self
            .toast_prompt
            .take()
            .or_else(|| toast_prompt(self.seen.pair()?, &topics, knowledge));

        let read = self.look.extras;
        // The dialog of a crash is left for the reset, so the log is read before any is answered.
        if has_dialog && steady && read.log && self.crash.is_none() {
            self.timer = SettleTimer::new(Limits {
                differing: self.limits.differing + waited,
                ..self.limits
            });
            self.has_looked = false;
            return self.again(Look {
                answers_dialogs: true,
                pause: DISMISSING,
                extras: Extras::default(),
            });
        }
        let comparison = self.seen.pair().map(|pair| knowledge.compare(pair));
        let differing = comparison.filter(|comparison| !comparison.agrees());
        let prompt = differing.filter(|_| !topics.is_empty()).and_then(|it| it.prompt(&topics));
        let prompt = prompt.or(self.toast_prompt.clone());
        let reading = Reading {
            steady,
            changed: self.has_changed && !self.may_be_on_the_way(),
            agree: differing.is_none(),
            loading: knowledge.is_loading(&self.seen),
            blank: self.seen.all().any(|it| it.view.is_blank()),
            decided: self.crash.is_some() || prompt.is_some() || (has_dialog && !read.log),
        };
        let screenshot = self.wants_screenshot(conditions, knowledge);
        let all = Extras { log: true, screenshot, toast: !topics.is_empty(), with_secrets: false };
        // A screenshot shows the screen of its dump only if the dumps around it are equal.
        let lacks_screenshot =
            screenshot && !(read.screenshot && is_same) && self.retakes < MAX_RETAKES;
        let (pause, extras) = match self.timer.next(reading, waited) {
            Next::Look { pause, likely_last: true } => {
                (pause, Extras { screenshot: screenshot && reading.agree, ..all })
            }
            Next::Look { pause, .. } => (pause, Extras::default()),
            Next::Unsettled => return Watch::Restless,
            Next::Judge if !read.log || lacks_screenshot => {
                self.retakes += u32::from(read.log);
                (Duration::ZERO, all)
            }
            Next::Judge => return Watch::Done(self.conclude(reading, prompt, knowledge)),
        };
        self.again(Look { answers_dialogs: false, pause, extras })
    }

    fn again(&mut self, look: Look) -> Watch {
        self.look = look;
        Watch::Again(look)
    }

    /// Another app's screen, or one that is turned on one device alone, may be only a stop on the way.
    fn may_be_on_the_way(&self) -> bool {
        let rotation = |it: &Observation| it.view.screen().rotation;
        self.seen.reference().is_none_or(|reference| !reference.view.in_app())
            || self
                .seen
                .pair()
                .is_some_and(|pair| rotation(&pair.reference) != rotation(&pair.mutant))
    }

    fn wants_screenshot(&self, conditions: &Conditions, knowledge: &Knowledge) -> bool {
        match self.screenshots {
            Screenshots::None | Screenshots::Last => false,
            Screenshots::New => self.seen.reference().is_some_and(|reference| {
                !knowledge.is_loading(&self.seen)
                    && !knowledge.has_judged(&conditions.picture_key(&reference.view))
            }),
            Screenshots::All => true,
        }
    }

    fn conclude(
        &mut self,
        reading: Reading,
        prompt: Option<SettingPrompt>,
        knowledge: &mut Knowledge,
    ) -> Settled {
        if !reading.steady {
            self.seen.drop_screenshots();
        }
        if reading.agree && reading.loading && self.limits.until_loaded {
            knowledge.stop_waiting_for_spinners(&self.seen);
        }
        match prompt {
            _ if self.crash.is_some() => Settled::Crashed,
            Some(prompt) => Settled::Prompted(prompt),
            None if reading.agree => Settled::Agree,
            None => Settled::Differ,
        }
    }
}

/// A toast on the mutant alone that speaks of one of `topics`.
fn toast_prompt(
    pair: &ObservationPair,
    topics: &[Topic],
    knowledge: &Knowledge,
) -> Option<SettingPrompt> {
    let words =
        pair.mutant.toast.clone().filter(|words| pair.reference.toast.as_ref() != Some(words))?;
    let topics = knowledge.compare(pair).topics_of(&words, topics);
    (!topics.is_empty()).then_some(SettingPrompt { topics, words, retry: None, agree: None })
}
