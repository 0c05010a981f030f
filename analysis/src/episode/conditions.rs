//! What has been done to the devices since the app was reset, and what may therefore differ.

use std::time::Duration;

use tandem_shared::{
    action::Action,
    ids::{LayoutId, OutlineId},
    strategy::{Appearance, Strategy, Timing, Topic},
};

use crate::{oracle::ExpectedDifferences, screen::View};

/// A screen together with all that could change how it is drawn.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct PictureKey {
    layout: LayoutId,
    rotated: bool,
    held: Vec<Strategy>,
    /// An immediate strategy, and the widget whose work it may undo.
    just_injected: Option<(Strategy, String)>,
}

/// The settings and the input of an episode so far.
#[derive(Default)]
pub struct Conditions {
    in_force: Vec<Strategy>,
    /// The strategies that the app may tell the user about.
    pub(super) promptable: Vec<Strategy>,
    /// The strategies that the app has told the user about.
    pub(super) prompted: Vec<Strategy>,
    pub(super) allowed: ExpectedDifferences,
    rotated: bool,
    /// An immediate strategy that the step in hand has injected.
    just_injected: Option<Strategy>,
    /// The path of the widget that was acted on last.
    last_widget: String,
    /// What the mutant showed before the latest events, if those only scrolled.
    unscrolled: Option<OutlineId>,
}

impl Conditions {
    /// The strategies whose settings are changed now.
    pub fn in_force(&self) -> &[Strategy] {
        &self.in_force
    }

    /// The strategies that the app has told the user about.
    pub fn prompted(&self) -> &[Strategy] {
        &self.prompted
    }

    /// Whether Android's requests for permissions are being declined.
    pub fn declines(&self) -> bool {
        self.in_force.iter().any(Strategy::declines)
    }

    /// Whether every device has been turned sideways.
    pub fn is_rotated(&self) -> bool {
        self.rotated
    }

    /// Whether a setting in force is meant to change the app's looks in this way.
    pub fn holds(&self, appearance: Appearance) -> bool {
        self.in_force.iter().any(|strategy| strategy.timing() == Timing::Held(appearance))
    }

    pub fn may_inject(&self, strategy: &Strategy, is_open: bool) -> bool {
        !self.in_force.contains(strategy) && (strategy.can_precede_launch() || is_open)
    }

    pub fn begin_step(&mut self) {
        self.just_injected = None;
    }

    /// `before` is what the mutant shows before the action.
    pub fn note_action(&mut self, action: &Action, before: Option<&View>) {
        let is_scroll = matches!(action, Action::Scroll { .. });
        self.allowed.before_scrolling = None;
        self.unscrolled = self.unscrolled.or(before.map(View::outline)).filter(|_| is_scroll);
        self.last_widget = action.target().map(|target| target.path.clone()).unwrap_or_default();
        match action {
            Action::Launch => {
                self.allowed.hours24 = self.holds(Appearance::Hours24);
                self.allowed.times_differ =
                    self.allowed.hours24 || self.holds(Appearance::TimesShifted);
            }
            Action::Type { text, .. } if !text.is_empty() => {
                self.allowed.typed.insert(text.clone());
            }
            Action::Rotate { rotated } => self.rotated = *rotated,
            _ => {}
        }
    }

    pub fn note_injection(&mut self, strategy: &Strategy) {
        /// The longest that an injection may keep the app from running.
        const PAUSE: Duration = Duration::from_secs(15);
        self.allowed.lag += PAUSE;
        self.allowed.before_scrolling = self.unscrolled;
        if !matches!(strategy.topic(), Topic::Lifecycle | Topic::Time) {
            self.promptable.push(strategy.clone());
        }
        match strategy.stays() {
            true => self.in_force.push(strategy.clone()),
            false => self.just_injected = Some(strategy.clone()),
        }
        self.allowed.language = self.in_force.iter().find_map(Strategy::language);
        self.allowed.reflowed |=
            self.holds(Appearance::Translated) || self.holds(Appearance::Resized);
        self.allowed.times_differ |= strategy.topic() == Topic::Time;
    }

    /// The mutant has shown the app's labels in its own language.
    pub fn note_translated(&mut self) {
        self.allowed.has_translated = true;
    }

    /// Returns whether the strategy was in force.
    pub fn note_restore(&mut self, strategy: &Strategy) -> bool {
        let was_in_force = self.in_force.extract_if(.., |other| other == strategy).count() > 0;
        self.allowed.language = self.in_force.iter().find_map(Strategy::language);
        self.allowed.has_translated &= self.allowed.language.is_some();
        self.allowed.hours24 &= self.holds(Appearance::Hours24);
        was_in_force
    }

    pub fn picture_key(&self, reference: &View) -> PictureKey {
        let changes_looks = |strategy: &&Strategy| {
            matches!(
                strategy.timing(),
                Timing::Held(Appearance::Recoloured | Appearance::Resized | Appearance::Translated)
            )
        };
        let mut held: Vec<_> = self.in_force.iter().filter(changes_looks).cloned().collect();
        held.sort();
        PictureKey {
            layout: reference.layout(),
            rotated: self.rotated,
            held,
            just_injected: self.just_injected.clone().map(|it| (it, self.last_widget.clone())),
        }
    }
}
