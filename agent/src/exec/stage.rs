//! Plays steps on a reference and a mutant at once.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tandem_analysis::oracle::{Comparison, Difference, Lens, Pairing};
use tandem_shared::{
    action::{Action, Step},
    crash::Crash,
    finding::{Site, Symptom},
    screen::Rect,
    strategy::{Appearance, Strategy, Timing, Topic},
};

use super::{
    actor::{Input, Sight, Stop},
    knowledge::Knowledge,
    part::Part,
    subject::{Subject, language},
};
use crate::device::Applied;

/// How long an event, and a change of a setting, may take to show on the screen.
const QUIET_AFTER_EVENT: Duration = Duration::from_millis(500);
pub(super) const QUIET_AFTER_CHANGE: Duration = Duration::from_millis(1200);

/// How carefully a play is watched.
#[derive(Clone, Copy)]
pub(super) struct Manner {
    /// How long a difference must last to be believed.
    pub patience: Duration,
    pub pictures: Pictures,
}

impl Manner {
    /// Takes no more screenshots than it needs to see a difference at `site`.
    pub fn seeking(site: &Site, patience: Duration) -> Self {
        Self {
            patience,
            pictures: if is_in_pixels(site) { Pictures::Last } else { Pictures::None },
        }
    }
}

pub(super) fn is_in_pixels(site: &Site) -> bool {
    matches!(site.symptom, Symptom::VanishedContent | Symptom::LowContrast | Symptom::CutOff)
}

/// Which steps get a screenshot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pictures {
    None,
    /// Those that show something that has not been judged.
    New,
    /// A script's last.
    Last,
    All,
}

/// The two screens after a step.
#[derive(Clone)]
pub(super) struct Scene {
    pub sights: [Sight; 2],
    pub pairing: Arc<Pairing>,
    pub lens: Lens,
}

impl Scene {
    pub fn compare<'a>(&'a self, subject: &'a Subject, knowledge: &'a Knowledge) -> Comparison<'a> {
        let [reference, mutant] = &self.sights;
        Comparison {
            reference: &reference.view,
            mutant: &mutant.view,
            pairing: &self.pairing,
            activities: [&reference.activity, &mutant.activity],
            lens: &self.lens,
            noise: &knowledge.noise,
            ignore: &subject.ignore,
        }
    }
}

/// A step that was played.
#[derive(Clone)]
pub(super) struct Played {
    /// With its widget described as it was found.
    pub step: Step,
    /// None before the app is opened.
    pub scene: Option<Scene>,
    pub acted_on: [Option<Rect>; 2],
    pub notes: Vec<String>,
    pub differences: Vec<Difference>,
    pub crash: Option<Crash>,
    /// The differences may follow from something that the app told the user it could not do.
    pub excused: bool,
    /// An injection that the device confirmed.
    pub injected: bool,
    /// The strategies that were in force when it began.
    pub in_force: Vec<Strategy>,
    pub elapsed: Duration,
}

impl Played {
    /// Whether a device showed nothing of the app after it, with no crash to say why.
    pub fn is_blind(&self) -> bool {
        self.crash.is_none() && self.sights().any(Sight::is_empty)
    }

    /// None before the app is opened.
    pub fn sights(&self) -> impl Iterator<Item = &Sight> {
        self.scene.iter().flat_map(|scene| &scene.sights)
    }

    /// Whether the devices have parted ways.
    pub fn diverged(&self) -> bool {
        self.differences.iter().any(|difference| !difference.site.symptom.is_cosmetic())
    }
}

/// A pair of devices from a reset app on.
pub(super) struct Stage<'a> {
    pub parts: [Part<'a>; 2],
    pub subject: &'a Subject,
    pub knowledge: &'a mut Knowledge,
    pub manner: Manner,
    pub scene: Option<Scene>,
    pub lens: Lens,
    pub in_force: Vec<Strategy>,
    /// The strategies that the app may speak of.
    pub askable: Vec<Strategy>,
    /// Those that it has spoken of.
    pub asked: Vec<Strategy>,
    pub rotated: bool,
    /// A window of the system's that may have taken an input meant for the app.
    pub obstacle: Option<String>,
    /// Of the step in hand.
    pub notes: Vec<String>,
    pub crash: Option<Crash>,
    pub granted: bool,
    /// The last input was one that starts a transition, and the screens have not been read since.
    pub touched: bool,
    /// The outline of what the mutant showed in the middle of an immediate injection.
    pub passing: Option<u64>,
    pub just_injected: Option<Strategy>,
}

impl<'a> Stage<'a> {
    /// Resets the app on both devices.
    pub async fn open(
        mut parts: [Part<'a>; 2],
        subject: &'a Subject,
        knowledge: &'a mut Knowledge,
        manner: Manner,
    ) -> Result<Self, Stop> {
        let [reference, mutant] = &mut parts;
        both(reference.reset(), mutant.reset()).await?;
        Ok(Self {
            parts,
            subject,
            knowledge,
            manner,
            scene: None,
            lens: Lens::default(),
            in_force: Vec::new(),
            askable: Vec::new(),
            asked: Vec::new(),
            rotated: false,
            obstacle: None,
            notes: Vec::new(),
            crash: None,
            granted: false,
            touched: false,
            passing: None,
            just_injected: None,
        })
    }

    /// Plays a step and judges the screens. Unless `until_loaded`, it ends as soon as they agree.
    pub async fn step(&mut self, step: &Step, until_loaded: bool) -> Result<Played, Stop> {
        let start = Instant::now();
        (self.granted, self.just_injected) = (false, None);
        let mut played = Played {
            step: step.clone(),
            scene: None,
            acted_on: [None; 2],
            notes: Vec::new(),
            differences: Vec::new(),
            crash: None,
            excused: false,
            injected: false,
            in_force: self.in_force.clone(),
            elapsed: Duration::ZERO,
        };
        let mut repeatable = None;
        let quiet = match step {
            Step::Event(action) => {
                let (action, inputs) = self.aim(action, &mut played.acted_on).await?;
                repeatable = action.target().map(|_| inputs[1].clone());
                self.follow(&action);
                let quiet = if action.target().is_some() || action == Action::Back {
                    QUIET_AFTER_EVENT
                } else {
                    QUIET_AFTER_CHANGE
                };
                self.touched = matches!(action, Action::Tap { .. } | Action::Back);
                played.step = Step::Event(action);
                self.act(inputs).await?;
                quiet
            }
            Step::Inject { strategy } | Step::Interrupt { strategy } => {
                played.injected = self.inject(strategy).await?;
                QUIET_AFTER_CHANGE
            }
            Step::Restore { strategy } => {
                self.restore(strategy).await?;
                QUIET_AFTER_CHANGE
            }
        };
        if self.scene.is_some() || matches!(step, Step::Event(_)) {
            self.conclude(&mut played, quiet, until_loaded, repeatable).await?;
        }
        played.elapsed = start.elapsed();
        Ok(played)
    }

    /// Whether there is no mutant to compare with.
    pub fn is_solo(&self) -> bool {
        matches!(self.parts[1], Part::Absent)
    }

    /// Whether the app is loading something that can be waited for.
    pub fn is_loading(&self) -> bool {
        self.scene.iter().flat_map(|scene| &scene.sights).any(|sight| {
            sight
                .view
                .spinners()
                .any(|spinner| !self.knowledge.idle_spinners.contains(&sight.view.key(spinner)))
        })
    }

    /// Waits until the last step's loading has ended, and judges it again.
    pub async fn finish_loading(&mut self, played: &mut Played) -> Result<(), Stop> {
        if self.is_loading() && !played.diverged() {
            self.conclude(played, Duration::ZERO, true, None).await?;
        }
        Ok(())
    }

    /// The mutant's node for one of the reference's, if both may be touched.
    pub fn usable(&self, node: usize) -> Option<usize> {
        let scene = self.scene.as_ref()?;
        let [reference, mutant] = scene.sights.each_ref().map(|sight| &*sight.view);
        let counterpart = scene.pairing.counterpart(reference, mutant, node)?;
        let is_safe = scene.sights.iter().zip([node, counterpart]).all(|(sight, node)| {
            let view = &sight.view;
            let only_scrolls = view.node(node).scrollable
                && !view.node(node).clickable
                && view.node(node).short_class() != "View";
            view.touch_point(node).is_some() && (only_scrolls || sight.may_touch(node))
        });
        is_safe.then_some(counterpart)
    }

    /// Finds the action's widget on both devices before either is touched.
    async fn aim(
        &mut self,
        action: &Action,
        acted_on: &mut [Option<Rect>; 2],
    ) -> Result<(Action, [Input; 2]), Stop> {
        let same = |input: Input| Ok((action.clone(), [input.clone(), input]));
        let target = match action {
            Action::Launch => return same(Input::Launch),
            _ if self.scene.is_none() => {
                return Err(Stop::Derailed("the app is not open".to_owned()));
            }
            Action::Enter => return same(Input::Enter),
            Action::Home => return same(Input::Home),
            Action::Rotate { rotated } => return same(Input::Rotate(*rotated)),
            Action::Back => {
                self.level_keyboards().await?;
                return same(Input::Back);
            }
            Action::Tap { target }
            | Action::LongTap { target }
            | Action::Scroll { target, .. }
            | Action::Type { target, .. } => target,
        };
        let find = |stage: &Self| {
            let node = stage.scene.as_ref()?.sights[0].view.resolve(target)?;
            Some(([node, stage.usable(node)?], stage.scene.clone()?))
        };
        let mut found = find(self);
        if found.is_none() {
            // It may be late, with no spinner to say so.
            self.settle(self.manner.patience / 3, true).await?;
            found = find(self);
        }
        let is_blocked = self.scene.as_ref().is_some_and(|Scene { sights: [ours, _], .. }| {
            ours.view.resolve(target).is_some_and(|node| !ours.may_touch(node))
        });
        let why = if is_blocked { "is blocked by `never_tap`" } else { "is not on the screen" };
        let missing = || Stop::Derailed(format!("{target} {why}"));
        let (nodes, scene) = found.ok_or_else(missing)?;
        let target = scene.sights[0].view.describe(nodes[0]);
        let mut action = action.clone();
        if let Action::Type { text, .. } = &mut action
            && !self
                .parts
                .iter_mut()
                .filter_map(Part::actor)
                .all(|actor| actor.device.can_type(text))
        {
            *text = text.replace(|c: char| !c.is_ascii_graphic() && c != ' ', "x");
        }
        let [Some(ours), Some(theirs)] = [0, 1].map(|side| {
            let (view, node) = (&scene.sights[side].view, nodes[side]);
            acted_on[side] = Some(view.node(node).bounds);
            Input::aimed(&action, view, node)
        }) else {
            return Err(missing());
        };
        Ok((action.aimed_at(target), [ours, theirs]))
    }

    /// Back closes a keyboard on one device and would leave the screen on the other, so a keyboard
    /// that is open on one alone is closed first.
    async fn level_keyboards(&mut self) -> Result<(), Stop> {
        let Some(scene) = &self.scene else { return Ok(()) };
        let open = scene.sights.each_ref().map(|sight| sight.view.keyboard().is_some());
        if open[0] == open[1] {
            return Ok(());
        }
        let [Part::Live(reference), Part::Live(mutant)] = &mut self.parts else {
            return Err(Stop::Derailed(
                "the keyboard was open in only one of the plays".to_owned(),
            ));
        };
        if open[0] { reference } else { mutant }.act(Input::Back).await?;
        self.settle(QUIET_AFTER_EVENT, true).await.map(drop)
    }

    /// Notes what an action changes about how the screens are judged.
    fn follow(&mut self, action: &Action) {
        match action {
            Action::Launch => {
                self.lens.hours24 = self.holds(Appearance::Hours24);
                self.lens.times_differ = self.lens.hours24 || self.holds(Appearance::TimesShifted);
            }
            Action::Type { text, .. } if !text.is_empty() => {
                self.lens.typed.insert(text.clone());
            }
            Action::Rotate { rotated } => self.rotated = *rotated,
            _ => {}
        }
    }

    pub fn holds(&self, appearance: Appearance) -> bool {
        self.in_force.iter().any(|strategy| strategy.timing() == Timing::Held(appearance))
    }

    pub async fn act(&mut self, [ours, theirs]: [Input; 2]) -> Result<(), Stop> {
        let [reference, mutant] = &mut self.parts;
        both(reference.act(ours), mutant.act(theirs)).await.map(drop)
    }

    /// Says whether the device confirmed the change.
    async fn inject(&mut self, strategy: &Strategy) -> Result<bool, Stop> {
        let is_open = self.scene.is_some();
        let timing = strategy.timing();
        let stays = matches!(timing, Timing::Lazy | Timing::Held(_));
        if self.in_force.contains(strategy) || !(stays || is_open) {
            return Ok(false);
        }
        let mut applied = Applied::Done;
        if let Some(mutant) = self.parts[1].actor() {
            applied = if timing == Timing::Kill {
                mutant.kill().await?
            } else {
                mutant.apply(strategy, true).await?
            };
            if timing == Timing::Immediate {
                if !matches!(applied, Applied::NotApplicable(_)) {
                    self.passing = mutant.rest(QUIET_AFTER_CHANGE).await?;
                }
                let undone = mutant.apply(strategy, false).await?;
                applied = if undone == Applied::LeftApp { undone } else { applied };
            }
        }
        match applied {
            Applied::Unsupported(reason) => {
                return Err(Stop::Unsupported(strategy.clone(), reason));
            }
            Applied::NotApplicable(reason) => {
                self.notes.push(format!("Nothing changed: {reason}."));
                return Ok(false);
            }
            Applied::LeftApp => self.return_to_app().await?,
            Applied::Done | Applied::NeedsRestart => {}
        }
        if timing == Timing::Lazy || strategy.topic() == Topic::Network {
            self.askable.push(strategy.clone());
        }
        if stays {
            self.in_force.push(strategy.clone());
        } else {
            self.just_injected = Some(strategy.clone());
        }
        self.lens.language = self.in_force.iter().find_map(language);
        self.lens.reflowed |= self.holds(Appearance::Translated) || self.holds(Appearance::Resized);
        self.lens.times_differ |= strategy.topic() == Topic::Time;
        Ok(true)
    }

    pub async fn restore(&mut self, strategy: &Strategy) -> Result<(), Stop> {
        if !self.in_force.contains(strategy) {
            return Ok(());
        }
        self.in_force.retain(|other| other != strategy);
        self.lens.language = self.in_force.iter().find_map(language);
        self.lens.hours24 &= self.holds(Appearance::Hours24);
        if let Some(mutant) = self.parts[1].actor()
            && mutant.apply(strategy, false).await? == Applied::LeftApp
        {
            self.return_to_app().await?;
        }
        Ok(())
    }

    /// The reference is paused and resumed too, so that the setting stays the only difference.
    async fn return_to_app(&mut self) -> Result<(), Stop> {
        match &mut self.parts {
            _ if self.scene.is_none() => Ok(()),
            [Part::Live(_), _] => self.act([Input::Home, Input::Resume]).await,
            [_, mutant] => mutant.act(Input::Resume).await,
        }
    }
}

/// Runs both to their ends, so that no device is left in the middle of an action.
pub(super) async fn both<T>(
    ours: impl Future<Output = Result<T, Stop>>,
    theirs: impl Future<Output = Result<T, Stop>>,
) -> Result<[T; 2], Stop> {
    match tokio::join!(Box::pin(ours), Box::pin(theirs)) {
        (Ok(ours), Ok(theirs)) => Ok([ours, theirs]),
        (_, Err(fault @ Stop::Fault(_))) => Err(fault),
        (Err(stop), _) | (_, Err(stop)) => Err(stop),
    }
}
