//! Brings the app to where testing begins, by its set-up steps, such as a login.

use std::{sync::Arc, time::Duration};

use tandem_analysis::{
    episode::{Extras, Look},
    screen::{Cue, TestPlayer, View},
};
use tandem_shared::{
    action::quoted,
    campaign::{Setup, SetupStep, WidgetPattern},
    gui_test::Test,
};

use super::{
    driver::{AppDriver, Input, Reset},
    wait::{Source, until_found},
};
use crate::{
    device::Typed,
    exec::error::{Aborted, ExecError, FailedStep, Stop, blame},
};

/// How long a step waits for its widget.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long to wait for a widget that need not come.
const BRIEFLY: Duration = Duration::from_secs(2);

/// Resets the device and the app, and plays the set-up.
pub async fn reset(driver: &mut AppDriver) -> Result<(), ExecError> {
    reset_as(driver, Reset::Full).await
}

/// The same, as far as `reset` says. The first login of a group's devices is tried on one alone,
/// since a wrong password counts against the account.
pub async fn reset_as(driver: &mut AppDriver, reset: Reset) -> Result<(), ExecError> {
    driver.reset(reset).await?;
    let app = driver.app.clone();
    if app.config.setup.is_some() {
        driver.device.launch(&app.component).await.map_err(blame(&driver.device))?;
    }
    if app.config.signs_in() {
        let mut first = app.first_login.lock().await;
        if first.is_none() {
            match set_up(driver).await {
                Err(ExecError::Step(failed)) if failed.is_login => *first = Some(Err(failed)),
                other => return other.inspect(|()| *first = Some(Ok(()))),
            }
        }
        if let Some(Err(failed)) = &*first {
            return Err(ExecError::Step(failed.clone()));
        }
    }
    set_up(driver).await
}

/// Gives `input`. If that restarts the app at the set-up's first screen, the set-up is played again.
pub async fn act(driver: &mut AppDriver, input: Input) -> Result<(), Stop> {
    let (app, restarts) = (driver.app.clone(), matches!(input, Input::Launch));
    driver.act(input).await?;
    let Some(setup) = app.config.setup.as_ref().filter(|_| restarts) else { return Ok(()) };
    if Box::pin(is_set_up(driver, setup, BRIEFLY)).await? != Some(false) {
        return Ok(());
    }
    Box::pin(set_up(driver)).await.map_err(|error| match error {
        // A setting may be changed by now, so a failure is no fault of the set-up.
        ExecError::Step(_) => Aborted::App(error).into(),
        other => other.into(),
    })
}

async fn set_up(driver: &mut AppDriver) -> Result<(), ExecError> {
    let app = driver.app.clone();
    let Some(setup) = &app.config.setup else { return Ok(()) };
    if is_set_up(driver, setup, PATIENCE).await? == Some(true) {
        return Ok(());
    }
    driver.set_ups += 1;
    let mut is_login = false;
    for (step, number) in setup.steps.iter().zip(1..) {
        if let Err(problem) = play(driver, step).await? {
            return Err(failure(driver, format!("step {number}: {problem}"), is_login).await?);
        }
        is_login |= matches!(step, SetupStep::TypeSecret { .. });
    }
    if wait_for(driver, |view| view.find(&setup.until), PATIENCE).await?.is_some() {
        return Ok(());
    }
    Err(failure(driver, format!("{} did not appear after the last step", setup.until), is_login)
        .await?)
}

/// Whether the app shows the goal or the start of its set-up; none if it shows neither.
async fn is_set_up(
    driver: &mut AppDriver,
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
    let app = driver.app.clone();
    let first_event = match setup.steps.first() {
        Some(SetupStep::Test(file)) => app.setup_tests.get(&file.0).and_then(|test| {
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
    Ok(wait_for(driver, find, patience).await?.map(|(view, _)| view.find(&setup.until).is_some()))
}

/// Plays one step. The inner error says why it failed, in the words of the report.
async fn play(driver: &mut AppDriver, step: &SetupStep) -> Result<Result<(), String>, ExecError> {
    let device = driver.device.clone();
    let fault = blame(&device);
    let app = driver.app.clone();
    if let SetupStep::Test(file) = step
        && let Some(test) = app.setup_tests.get(&file.0)
    {
        return Ok(Stop::of(Box::pin(play_test(driver, test)).await)?
            .map_or(Ok(()), |stop| Err(stop.to_string())));
    }
    let Some(pattern) = widget(step) else {
        if let SetupStep::Press(key) = step {
            device.key(*key).await.map_err(fault)?;
        }
        return Ok(Ok(()));
    };
    let optional = matches!(step, SetupStep::TapIfShown(_));
    let Some((view, node)) =
        wait_for(driver, |view| view.find(pattern), if optional { BRIEFLY } else { PATIENCE })
            .await?
    else {
        return Ok(if optional { Ok(()) } else { Err(format!("{pattern} did not appear")) });
    };
    let field = || view.field_for(node).unwrap_or(node);
    let typed = match step {
        SetupStep::Type { text, .. } => device.set_text(view.screen(), field(), text).await,
        SetupStep::TypeSecret { name, .. } => {
            if !app.config.keep_data {
                device.note_sign_in(&app.package).map_err(&fault)?;
            }
            device
                .set_secret(
                    view.screen(),
                    field(),
                    driver.observer.secrets.get(name, device.serial())?,
                )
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

/// Notes the activity in front as reached. Only the first set-up does, since later ones go the same way.
async fn note_activity(driver: &mut AppDriver) -> Result<(), ExecError> {
    if driver.set_ups == 1 {
        let front = driver.device.foreground().await.map_err(blame(&driver.device))?;
        driver
            .set_up_activities
            .extend(front.filter(|it| it.package == driver.app.package).map(|it| it.class));
    }
    Ok(())
}

/// The error for `problem`, with the screen as it is now.
async fn failure(
    driver: &mut AppDriver,
    problem: String,
    is_login: bool,
) -> Result<ExecError, ExecError> {
    const MAX_LABELS: usize = 8;
    let seen = driver
        .observer
        .observe(
            Duration::ZERO,
            Extras { log: true, screenshot: true, toast: true, with_secrets: false },
        )
        .await?;
    let screen = seen.view.screen();
    let shown = screen
        .nodes
        .iter()
        .filter(|node| node.package != "com.android.systemui" && !node.is_editable());
    let texts = shown.map(|node| &node.text).filter(|text| text.chars().nth(1).is_some());
    let crashes = seen.crashes.iter().map(|crash| &crash.signature);
    let labels: Vec<_> =
        seen.toast.iter().chain(texts).take(MAX_LABELS).map(|text| quoted(text)).collect();
    let mut parts = vec![problem];
    parts.extend(crashes.take(1).map(|signature| format!("the app crashed with {signature}")));
    parts.extend((!labels.is_empty()).then(|| format!("the screen shows {}", labels.join(", "))));
    Ok(ExecError::Step(Arc::new(FailedStep {
        serial: driver.device.serial().to_owned(),
        package: driver.app.package.clone(),
        problem: parts.join("; "),
        is_login,
        hierarchy: screen.xml.clone(),
        activity: seen.activity,
        screenshot: seen.screenshot,
    })))
}

async fn play_test(driver: &mut AppDriver, Test { events }: &Test) -> Result<(), Stop> {
    // An oracle and a system event have no widget to stand still, so the window does.
    let window = |view: &View| view.screen().roots().next();
    let mut player = TestPlayer::default();
    loop {
        let widget = |view: &View| {
            events.get(player.played().len()).and_then(|it| view.locate(it)).or(window(view))
        };
        let (view, _) = wait_for(driver, widget, PATIENCE).await?.ok_or(Aborted::Restless)?;
        match player.next(events, &view, driver.has_keyboard(&view).await?) {
            Cue::Done => return Ok(()),
            Cue::CloseKeyboard => driver.act(Input::Back).await?,
            Cue::Wait(timeout) => {
                let ready = |view: &View| window(view).filter(|_| player.is_ready(events, view));
                if wait_for(driver, ready, timeout).await?.is_none() {
                    return player
                        .give_up(events)
                        .map_or(Ok(()), |failure| Err(Aborted::Test(failure).into()));
                }
            }
            Cue::Play { sleep, actions } => {
                driver.device.pause(sleep).await.map_err(blame(&driver.device))?;
                for action in actions {
                    let node = action.target().and_then(|target| view.resolve(target));
                    let input = Input::without_widget(&action)
                        .or_else(|| Input::aimed(&action, &view, node?));
                    let missing = || {
                        Aborted::NoWidget(Box::new(action.target().cloned().unwrap_or_default()))
                    };
                    driver.act(input.ok_or_else(missing)?).await?;
                }
            }
        }
    }
}

/// Waits until what `find` finds stands still. The screen has its secrets, which a pattern may name.
async fn wait_for(
    driver: &mut AppDriver,
    find: impl Fn(&View) -> Option<usize>,
    timeout: Duration,
) -> Result<Option<(Arc<View>, usize)>, ExecError> {
    let look =
        Look { extras: Extras { with_secrets: true, ..Extras::default() }, ..Look::default() };
    let found = until_found(&mut [Source::Device(driver)], look, timeout, find).await?;
    if found.is_some() {
        note_activity(driver).await?;
    }
    Ok(found.map(|(seen, node)| (seen.view, node)))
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
