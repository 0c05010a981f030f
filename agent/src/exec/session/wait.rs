//! Waits for screens: the one loop that reads devices again and again, and what it is used for.

use std::{
    ops::ControlFlow,
    time::{Duration, Instant},
};

use futures::future::join_all;
use tandem_analysis::{
    episode::{
        Conditions, Extras, Knowledge, Limits, Look, ObserveOptions, Seen, Settled, Settler,
        StepResult, Watch,
    },
    screen::{Observation, View},
};
use tandem_shared::{action::Action, ids::OutlineId};

use super::{
    dialog::SystemDialog,
    driver::{AppDriver, Input},
};
use crate::exec::error::{Aborted, ExecError, Stop, Transient};

/// How long an event may take to show on the screen.
const QUIET_AFTER_EVENT: Duration = Duration::from_millis(500);
/// How long a launch or a change of a setting may take to show on the screen.
pub const QUIET_AFTER_CHANGE: Duration = Duration::from_millis(1200);
/// A device that shows more dialogs than this in one step is not fit for use.
const MAX_DIALOGS: usize = 12;

/// How the length of a wait is measured.
#[derive(Clone, Copy)]
pub enum Clock {
    /// By the host's time, or by the pauses if a device has skipped them.
    Host,
    /// By the pauses alone, so that a busy host changes nothing. It suits a device whose clock is held.
    Pauses,
}

impl Clock {
    fn of(sources: &[Source<'_>]) -> Self {
        let runs = |source: &Source<'_>| matches!(source, Source::Device(it) if !it.device.is_clock_held());
        if sources.iter().any(runs) { Self::Host } else { Self::Pauses }
    }
}

/// Where observations come from.
pub enum Source<'a> {
    Device(&'a mut AppDriver),
    /// What a device showed at this point of an earlier play.
    Recorded(&'a Observation),
}

impl Source<'_> {
    async fn observe(&mut self, look: Look) -> Result<Observation, ExecError> {
        match self {
            Self::Device(driver) => driver.observer.observe(look.pause, look.extras).await,
            Self::Recorded(observation) => Ok((*observation).clone()),
        }
    }
}

/// Reads `sources` until `decide`, which is given each look and the time so far, breaks off.
async fn watch<T>(
    sources: &mut [Source<'_>],
    clock: Clock,
    mut look: Look,
    mut decide: impl FnMut(Vec<Observation>, Duration) -> ControlFlow<T, Look>,
) -> Result<T, ExecError> {
    let (start, mut paused) = (Instant::now(), Duration::ZERO);
    loop {
        let mut reads = Vec::new();
        for source in &mut *sources {
            reads.push(Box::pin(source.observe(look)));
        }
        // Each is read to its end, so that no device is left in the middle of a call.
        let seen = join_all(reads).await.into_iter().collect::<Result<Vec<_>, _>>()?;
        paused += look.pause;
        let waited = match clock {
            Clock::Host => start.elapsed().max(paused),
            Clock::Pauses => paused,
        };
        let views: Vec<_> = seen.iter().map(|it| it.view.clone()).collect();
        look = match decide(seen, waited) {
            ControlFlow::Break(result) => return Ok(result),
            ControlFlow::Continue(next) => next,
        };
        for (source, view) in sources.iter().zip(views) {
            if let (Source::Device(driver), true) = (source, look.answers_dialogs) {
                driver.answer_dialog(&view).await?;
            }
        }
    }
}

/// Waits until what `find` finds on the first source stands still, and gives that screen and node.
pub async fn until_found(
    sources: &mut [Source<'_>],
    first: Look,
    timeout: Duration,
    find: impl Fn(&View) -> Option<usize>,
) -> Result<Option<(Observation, usize)>, ExecError> {
    const SHORTEST: Duration = Duration::from_millis(100);
    const LONGEST: Duration = Duration::from_secs(1);
    let (mut pause, mut last_place) = (Duration::ZERO, None);
    watch(sources, Clock::of(sources), first, |seen, waited| {
        let found = seen.into_iter().next().and_then(|it| find(&it.view).map(|node| (it, node)));
        let place = found.as_ref().map(|(it, node)| it.view.node(*node).bounds);
        if place.is_some() && place == last_place {
            return ControlFlow::Break(found);
        }
        // What has been found gets as long again to stand still.
        if waited
            >= timeout * if place.is_some() { 2 } else { 1 }
                + first.pause
                + SHORTEST * u32::from(place.is_some())
        {
            return ControlFlow::Break(None);
        }
        last_place = place;
        pause = if place.is_some() { SHORTEST / 2 } else { (pause * 2).clamp(SHORTEST, LONGEST) };
        ControlFlow::Continue(Look { answers_dialogs: true, pause, ..first })
    })
    .await
}

/// What is being waited for.
#[derive(Clone, Copy)]
pub enum Cause {
    /// A tap or Back, which starts a transition.
    Touch,
    /// Something that may take this long to show.
    Other(Duration),
    /// An immediate injection, in the middle of which the mutant showed this.
    Passing(OutlineId),
}

impl Cause {
    pub fn of(action: &Action) -> Self {
        match action {
            Action::Tap { .. } | Action::Back => Self::Touch,
            _ if action.target().is_some() => Self::Other(QUIET_AFTER_EVENT),
            _ => Self::Other(QUIET_AFTER_CHANGE),
        }
    }
}

/// Watches the screens of one episode, on one device or on two.
pub struct Watcher<'a> {
    pub knowledge: &'a mut Knowledge,
    pub conditions: Conditions,
    pub options: ObserveOptions,
    /// What the devices showed when they last stood still.
    pub seen: Seen,
    /// A window of the system's that may have taken an input meant for the app.
    pub obstacle: Option<String>,
    /// Android's permission prompt was answered on the mutant during the step in hand.
    pub has_answered: bool,
}

impl<'a> Watcher<'a> {
    pub fn new(knowledge: &'a mut Knowledge, options: ObserveOptions) -> Self {
        Self {
            knowledge,
            conditions: Conditions::default(),
            options,
            seen: Seen::Nothing,
            obstacle: None,
            has_answered: false,
        }
    }

    pub fn is_open(&self) -> bool {
        self.seen.reference().is_some()
    }

    pub fn is_loading(&self) -> bool {
        self.knowledge.is_loading(&self.seen)
    }

    /// Looks until the screens stand still, and notes any crash or dialog in `result`. Unless
    /// `until_loaded`, screens that agree are not waited for while they load.
    pub async fn settle(
        &mut self,
        sources: &mut [Source<'_>],
        cause: Cause,
        until_loaded: bool,
        result: &mut StepResult,
    ) -> Result<Settled, Stop> {
        let quiet = match cause {
            Cause::Touch => QUIET_AFTER_EVENT,
            Cause::Other(quiet) => quiet,
            Cause::Passing(_) => QUIET_AFTER_CHANGE,
        };
        let limits = Limits { quiet, differing: self.options.patience, until_loaded };
        let mut settler = Settler::new(self.seen.clone(), limits, self.options.screenshots);
        settler.crash = result.crash.take();
        match cause {
            Cause::Touch => settler.after_touch(self.knowledge),
            Cause::Passing(outline) => settler.after_passing(outline),
            Cause::Other(_) => {}
        }
        let mut answered = 0;
        let settled = watch(sources, Clock::of(sources), settler.first_look(), |seen, waited| {
            let dialogs: Vec<_> =
                seen.iter().map(|it| Some(SystemDialog::on(&it.view, false)?.0)).collect();
            let has_dialog = dialogs.iter().any(Option::is_some);
            match settler.next(seen, has_dialog, waited, &self.conditions, self.knowledge) {
                Watch::Done(settled) => ControlFlow::Break(Ok(settled)),
                Watch::Restless => ControlFlow::Break(Err(Aborted::Restless)),
                Watch::Again(_) if answered > MAX_DIALOGS => {
                    ControlFlow::Break(Err(Aborted::EndlessDialogs))
                }
                Watch::Again(look) => {
                    if look.answers_dialogs {
                        answered += 1;
                        self.note_dialogs(dialogs, result);
                    }
                    ControlFlow::Continue(look)
                }
            }
        })
        .await;
        (self.seen, result.crash) = (settler.seen, settler.crash);
        Ok(settled??)
    }

    fn note_dialogs(&mut self, dialogs: Vec<Option<SystemDialog>>, result: &mut StepResult) {
        const MUTANT: &str = " on the mutant";
        let places = if dialogs.len() == 1 { &[""][..] } else { &[" on the reference", MUTANT] };
        for (dialog, &place) in dialogs.into_iter().zip(places) {
            let note = match dialog {
                None => continue,
                Some(SystemDialog::Permission) => {
                    self.has_answered |= place == MUTANT;
                    let declines = place == MUTANT && self.conditions.declines();
                    let answer = if declines { "decline" } else { "allow" };
                    result
                        .follow_ups
                        .push(format!("{answer} the permission that Android asks for"));
                    continue;
                }
                Some(SystemDialog::Error(title)) => {
                    let dialog = self.obstacle.insert(format!("the system dialog \"{title}\""));
                    format!("Dismissed {dialog}{place}.")
                }
                Some(SystemDialog::Notice) => {
                    format!("Pressed OK on a notice of Android's{place}.")
                }
                Some(SystemDialog::Shade) => {
                    self.obstacle = Some("the notification shade".to_owned());
                    format!("Closed the notification shade{place}.")
                }
            };
            result.notes.push(note);
        }
    }

    /// Lets the app answer a change that is about to be undone, until it has drawn something new
    /// twice. Gives what it then shows.
    pub async fn until_redrawn(driver: &mut AppDriver) -> Result<Option<OutlineId>, ExecError> {
        let before = driver.observer.last_view().map(|view| view.outline());
        let (mut last, sources) = (before, &mut [Source::Device(driver)]);
        let clock = Clock::of(sources);
        watch(sources, clock, Look::default(), |seen, waited| {
            let now = seen.first().map(|it| it.view.outline());
            let is_steady = std::mem::replace(&mut last, now) == now;
            let is_blank = seen.iter().any(|it| it.view.is_blank());
            if (is_steady && now != before && !is_blank) || waited >= QUIET_AFTER_CHANGE {
                return ControlFlow::Break(now);
            }
            let pause = if is_steady || is_blank {
                QUIET_AFTER_CHANGE / 4
            } else {
                Duration::from_millis(20)
            };
            ControlFlow::Continue(Look { answers_dialogs: false, pause, extras: Extras::default() })
        })
        .await
    }

    /// The next of `ways` that may bring back an app that the step has left on every device.
    pub fn way_back(
        &self,
        ways: &mut impl Iterator<Item = Input>,
        settled: &Settled,
        result: &mut StepResult,
    ) -> Result<Option<Input>, Stop> {
        let Some(front) =
            self.seen.reference().filter(|it| *settled == Settled::Agree && !it.view.in_app())
        else {
            return Ok(None);
        };
        // A setting of the mutant's cannot put another app in front of the reference.
        if result.step.injected().is_some() && !front.is_home() {
            return Err(Transient::OtherApp.into());
        }
        let way = ways.find(|way| !(matches!(way, Input::Back) && front.is_home()));
        result.follow_ups.extend(way.as_ref().map(|_| "go back to the app".to_owned()));
        Ok(way)
    }

    /// Why an action's widget cannot be used on the screens in hand.
    pub fn unusable(&self, action: &Action) -> Aborted {
        let Some((target, reference)) = action.target().zip(self.seen.reference()) else {
            return Aborted::NotOpen;
        };
        match reference.view.resolve(target) {
            Some(node) if !reference.may_touch(node) => Aborted::Blocked(Box::new(target.clone())),
            _ => Aborted::NoWidget(Box::new(target.clone())),
        }
    }

    /// The node of an action's widget on the reference and on the mutant, if it may be used.
    pub fn find(&self, action: &Action) -> Option<(usize, usize)> {
        let node = self.seen.reference()?.view.resolve(action.target()?)?;
        Some((node, self.seen.usable(node)?))
    }
}
