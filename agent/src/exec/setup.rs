//! Plays an app's set-up steps, such as a login, on one device.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tandem_analysis::view::View;
use tandem_shared::{
    action::{Action, quoted},
    campaign::{Setup, SetupStep, WidgetPattern},
    gui_test::{Act, Test},
};

use super::{
    ExecError, FailedStep,
    actor::{Actor, Extras, Input, Stop},
    job::blame,
};
use crate::device::Typed;

/// How long a step waits for its widget.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long to wait for a widget that need not come.
const BRIEFLY: Duration = Duration::from_secs(2);

impl Actor {
    /// Brings the freshly started app to where testing begins. The first login of a group's
    /// devices is tried on one alone, since a wrong password counts against the account.
    pub async fn set_up_after_reset(&mut self) -> Result<(), ExecError> {
        let subject = self.subject.clone();
        if subject.app.signs_in() {
            let mut first = subject.first_login.lock().await;
            if first.is_none() {
                match self.set_up().await {
                    Err(ExecError::Step(failed)) if failed.is_login => *first = Some(Err(failed)),
                    other => return other.inspect(|()| *first = Some(Ok(()))),
                }
            }
            if let Some(Err(failed)) = &*first {
                return Err(ExecError::Step(failed.clone()));
            }
        }
        self.set_up().await
    }

    async fn set_up(&mut self) -> Result<(), ExecError> {
        let subject = self.subject.clone();
        let Some(setup) = &subject.app.setup else { return Ok(()) };
        if self.is_set_up(setup, PATIENCE).await? == Some(true) {
            return Ok(());
        }
        self.set_ups += 1;
        let mut is_login = false;
        for (step, number) in setup.steps.iter().zip(1..) {
            if let Err(problem) = self.play(step).await? {
                return Err(self.failure(format!("step {number}: {problem}"), is_login).await?);
            }
            is_login |= matches!(step, SetupStep::TypeSecret { .. });
        }
        if self.wait_for(|view| view.find(&setup.until), PATIENCE).await?.is_some() {
            return Ok(());
        }
        Err(self
            .failure(format!("{} did not appear after the last step", setup.until), is_login)
            .await?)
    }

    /// Does so again if a restart brought the first step's screen back. A setting may be changed
    /// by now, so a failure is no fault of the set-up.
    pub async fn set_up_again(&mut self) -> Result<(), Stop> {
        let subject = self.subject.clone();
        let Some(setup) = &subject.app.setup else { return Ok(()) };
        if self.is_set_up(setup, BRIEFLY).await? != Some(false) {
            return Ok(());
        }
        self.set_up().await.map_err(|error| match error {
            ExecError::Step(_) => Stop::Derailed(error.to_string()),
            other => other.into(),
        })
    }

    /// Whether the app shows the goal or the start of its set-up; none if it shows neither.
    async fn is_set_up(
        &mut self,
        setup: &Setup,
        patience: Duration,
    ) -> Result<Option<bool>, ExecError> {
        let mut patterns = vec![&setup.until];
        for step in &setup.steps {
            patterns.extend(widget(step));
            if !matches!(step, SetupStep::TapIfShown(_)) {
                break;
            }
        }
        let subject = self.subject.clone();
        let first_event = match setup.steps.first() {
            Some(SetupStep::Test(file)) => subject.setup_tests.get(&file.0).and_then(|test| {
                test.events
                    .iter()
                    .find(|event| event.action.as_ref().is_some_and(|act| !act.is_system()))
            }),
            _ => None,
        };
        let patience = if patterns.len() > 1 || first_event.is_some() { patience } else { BRIEFLY };
        let find = |view: &View| {
            let found = patterns.iter().find_map(|pattern| view.find(pattern));
            found.or_else(|| view.locate(first_event?))
        };
        Ok(self.wait_for(find, patience).await?.map(|(view, _)| view.find(&setup.until).is_some()))
    }

    /// The inner error says why the step failed.
    async fn play(&mut self, step: &SetupStep) -> Result<Result<(), String>, ExecError> {
        let device = self.device.clone();
        let fault = blame(&device);
        let subject = self.subject.clone();
        if let SetupStep::Test(file) = step
            && let Some(test) = subject.setup_tests.get(&file.0)
        {
            return match Box::pin(self.play_test(test)).await {
                Ok(()) => Ok(Ok(())),
                Err(Stop::Fault(fault)) => Err(fault),
                Err(Stop::Derailed(why) | Stop::Disturbed(why) | Stop::Unsupported(_, why)) => {
                    Ok(Err(why))
                }
            };
        }
        let Some(pattern) = widget(step) else {
            if let SetupStep::Press(key) = step {
                device.key(*key).await.map_err(fault)?;
            }
            return Ok(Ok(()));
        };
        let optional = matches!(step, SetupStep::TapIfShown(_));
        let Some((view, node)) = self
            .wait_for(|view| view.find(pattern), if optional { BRIEFLY } else { PATIENCE })
            .await?
        else {
            return Ok(if optional { Ok(()) } else { Err(format!("{pattern} did not appear")) });
        };
        let field = || view.field_for(node).unwrap_or(node);
        let typed = match step {
            SetupStep::Type { text, .. } => device.set_text(view.screen(), field(), text).await,
            SetupStep::TypeSecret { name, .. } => {
                if !subject.app.keep_data {
                    device.note_sign_in(&subject.package).map_err(&fault)?;
                }
                device
                    .set_secret(view.screen(), field(), self.secrets.get(name, device.serial())?)
                    .await
            }
            SetupStep::WaitFor(_) | SetupStep::Press(_) | SetupStep::Test(_) => Ok(Typed::Done),
            SetupStep::Tap(_) | SetupStep::TapIfShown(_) => match view.touch_point(node) {
                Some(point) => device.tap(point).await.map(|()| Typed::Done),
                None => {
                    return Ok(Err(format!(
                        "the keyboard covers {pattern}; add a step that presses Back"
                    )));
                }
            },
        };
        Ok(match typed.map_err(fault)? {
            Typed::Failed(reason) => Err(format!("cannot type into {pattern}: {reason}")),
            Typed::Unchanged => Err(format!("{pattern} took none of the text")),
            Typed::Done | Typed::Altered => Ok(()),
        })
    }

    async fn play_test(&mut self, test: &Test) -> Result<(), Stop> {
        for (event, number) in test.events.iter().zip(1..) {
            let Some(act) = &event.action else { continue };
            let view = self.view().await?;
            if self.has_keyboard(&view).await? {
                self.touch(Input::Back).await?;
            }
            // An oracle and a system event have no widget to stand still, so the window does.
            let window = |view: &View| view.screen().roots().next();
            let find = |view: &View| match act {
                Act::Wait(oracle) => window(view).filter(|_| view.satisfies(oracle)),
                _ if act.is_system() => window(view),
                _ => view.locate(event).filter(|&node| view.touch_point(node).is_some()),
            };
            let patience = event.oracle().map_or(PATIENCE, |oracle| oracle.timeout.max(BRIEFLY));
            let failed =
                || Stop::Derailed(format!("the test failed at its step {number}: {event}"));
            let (view, node) = self.wait_for(find, patience).await?.ok_or_else(failed)?;
            if let Act::Sleep(time) = act {
                self.look(*time, Extras::default()).await?;
            }
            for action in view.actions(event).unwrap_or_default() {
                let input = match action {
                    Action::Back => Some(Input::Back),
                    Action::Enter => Some(Input::Enter),
                    Action::Home => Some(Input::Resume),
                    aimed => Input::aimed(&aimed, &view, node),
                };
                self.touch(input.ok_or_else(failed)?).await?;
            }
        }
        Ok(())
    }

    /// Waits until what `find` finds stands still on the screen.
    async fn wait_for(
        &mut self,
        find: impl Fn(&View) -> Option<usize>,
        patience: Duration,
    ) -> Result<Option<(Arc<View>, usize)>, ExecError> {
        const LONGEST_PAUSE: Duration = Duration::from_secs(1);
        let (start, mut paused, mut pause) = (Instant::now(), Duration::ZERO, Duration::ZERO);
        let mut last = None;
        while start.elapsed().max(paused) < patience || last.is_some() && paused < patience * 2 {
            let sight = self.look(pause, Extras::default()).await?;
            let view = self.seen.plain_view().cloned().unwrap_or(sight.view);
            paused += pause;
            let found = find(&view);
            let place = found.map(|node| view.node(node).bounds);
            match found {
                Some(node) if place == last => {
                    self.note_activity().await?;
                    return Ok(Some((view, node)));
                }
                Some(_) => pause = Duration::from_millis(50),
                None => pause = (pause * 2).clamp(Duration::from_millis(100), LONGEST_PAUSE),
            }
            last = place;
            self.answer_dialog(&view).await?;
        }
        Ok(None)
    }

    /// What set-up goes through has been reached, too. Later set-ups go the same way.
    async fn note_activity(&mut self) -> Result<(), ExecError> {
        if self.set_ups == 1 {
            let front = self.device.foreground().await.map_err(blame(&self.device))?;
            self.set_up_activities
                .extend(front.filter(|it| it.package == self.subject.package).map(|it| it.class));
        }
        Ok(())
    }

    /// The error for `problem`, with the screen as it is now.
    async fn failure(&mut self, problem: String, is_login: bool) -> Result<ExecError, ExecError> {
        const MOST_LABELS: usize = 8;
        let sight =
            self.look(Duration::ZERO, Extras { log: true, screenshot: true, toast: true }).await?;
        let screen = sight.view.screen();
        let shown = screen
            .nodes
            .iter()
            .filter(|node| node.package != "com.android.systemui" && !node.is_editable());
        let texts = shown.map(|node| &node.text).filter(|text| text.chars().nth(1).is_some());
        let crashes = sight.crashes.iter().map(|crash| &crash.signature);
        let labels: Vec<_> =
            sight.toast.iter().chain(texts).take(MOST_LABELS).map(|text| quoted(text)).collect();
        let mut parts = vec![problem];
        parts.extend(crashes.take(1).map(|signature| format!("the app crashed with {signature}")));
        parts.extend(
            (!labels.is_empty()).then(|| format!("the screen shows {}", labels.join(", "))),
        );
        Ok(ExecError::Step(Arc::new(FailedStep {
            serial: self.device.serial().to_owned(),
            package: self.subject.package.clone(),
            problem: parts.join("; "),
            is_login,
            hierarchy: screen.xml.clone(),
            activity: sight.activity,
            screenshot: sight.screenshot,
        })))
    }
}

fn widget(step: &SetupStep) -> Option<&WidgetPattern> {
    match step {
        SetupStep::Tap(pattern) | SetupStep::TapIfShown(pattern) | SetupStep::WaitFor(pattern) => {
            Some(pattern)
        }
        SetupStep::Type { into, .. } | SetupStep::TypeSecret { into, .. } => Some(into),
        SetupStep::Press(_) | SetupStep::Test(_) => None,
    }
}
