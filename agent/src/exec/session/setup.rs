//! Brings the app to where testing begins, by its set-up steps, such as a login.

use std::{sync::Arc, time::Duration};

use tandem_analysis::{
    episode::{Extras, Look},
    screen::{Cue, GivenPlayer, View},
};
use tandem_shared::{
    action::quoted,
    campaign::{Setup, SetupStep, WidgetPattern},
    flow::{Command, GivenTest, Instruction, Selector},
};

use super::{
    app::InstalledApp,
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
    // With no goal to look for, only a login is known to be needed again when its first screen shows.
    let can_tell = Goal::of(setup, &app).is_some() || app.config.signs_in();
    if !can_tell || Box::pin(is_set_up(driver, setup, BRIEFLY)).await? != Some(false) {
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
    let goal = Goal::of(setup, &app);
    match is_set_up(driver, setup, PATIENCE).await? {
        Some(true) => return Ok(()),
        // The data of an earlier play has taken the app past the first screen of the flow.
        None if goal.is_none() && driver.set_ups > 0 => return Ok(()),
        _ => driver.set_ups += 1,
    }
    let typed = driver.secrets_typed;
    for (step, number) in setup.steps.iter().zip(1..) {
        if let Err(problem) = play(driver, step).await? {
            let is_login = driver.secrets_typed > typed;
            return Err(failure(driver, format!("step {number}: {problem}"), is_login).await?);
        }
    }
    let Some(until) = &setup.until else { return Ok(()) };
    if wait_for(driver, |view| view.find(until), PATIENCE).await?.is_some() {
        return Ok(());
    }
    let is_login = driver.secrets_typed > typed;
    Err(failure(driver, format!("{until} did not appear after the last step"), is_login).await?)
}

/// What shows that a set-up has worked.
enum Goal<'a> {
    Widget(&'a WidgetPattern),
    /// The assertion with which its last flow ends.
    Assertion(&'a Selector),
}

impl<'a> Goal<'a> {
    fn of(setup: &'a Setup, app: &'a InstalledApp) -> Option<Self> {
        setup.until.as_ref().map(Self::Widget).or_else(|| {
            let GivenTest::Flow(flow) = &**test_of(setup.steps.last()?, app)? else { return None };
            match flow.instructions.last()? {
                Instruction {
                    command: Command::Check { selector, shown: true, .. },
                    on_failure: None,
                    ..
                } => Some(Self::Assertion(selector)),
                _ => None,
            }
        })
    }

    fn find(&self, view: &View) -> Option<usize> {
        match self {
            Self::Widget(pattern) => view.find(pattern),
            Self::Assertion(selector) => view.select(selector),
        }
    }
}

fn test_of<'a>(step: &SetupStep, app: &'a InstalledApp) -> Option<&'a Arc<GivenTest>> {
    match step {
        SetupStep::Test(file) | SetupStep::Flow(file) => app.setup_tests.get(&file.0),
        _ => None,
    }
}

/// Whether the app shows the goal or the start of its set-up; none if it shows neither.
async fn is_set_up(
    driver: &mut AppDriver,
    setup: &Setup,
    patience: Duration,
) -> Result<Option<bool>, ExecError> {
    let app = driver.app.clone();
    let optional =
        setup.steps.iter().take_while(|it| matches!(it, SetupStep::TapIfShown(_))).count();
    let first = || setup.steps.iter().take(optional + 1);
    let start = |view: &View| {
        first().find_map(|step| match (step, test_of(step, &app)) {
            (SetupStep::Open(_), _) => view.screen().roots().next().filter(|_| view.in_app()),
            (_, Some(test)) => view.start_of(test),
            _ => view.find(widget(step)?),
        })
    };
    let goal = Goal::of(setup, &app);
    // A flow's last assertion may hold on its first screen too, such as the app's name.
    let is_done = |view: &View| {
        goal.as_ref()?.find(view).filter(|_| setup.until.is_some() || start(view).is_none())
    };
    let has_start = first().any(|step| !matches!(step, SetupStep::Press(_)));
    let found = wait_for(
        driver,
        |view| is_done(view).or(start(view)),
        if has_start { patience } else { BRIEFLY },
    );
    Ok(found.await?.map(|(view, _)| is_done(&view).is_some()))
}

/// Plays one step. The inner error says why it failed, in the words of the report.
async fn play(driver: &mut AppDriver, step: &SetupStep) -> Result<Result<(), String>, ExecError> {
    let device = driver.device.clone();
    let fault = blame(&device);
    let app = driver.app.clone();
    let played = match (step, test_of(step, &app)) {
        (SetupStep::Open(link), _) => Some(driver.act(Input::Open(link.clone())).await),
        (_, Some(test)) => Some(Box::pin(play_test(driver, test.clone())).await),
        _ => None,
    };
    if let Some(played) = played {
        return Ok(Stop::of(played)?.map_or(Ok(()), |stop| Err(stop.to_string())));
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
        SetupStep::TypeSecret { name, .. } => Ok(driver.type_secret(&view, field(), name).await?),
        SetupStep::Tap(_) | SetupStep::TapIfShown(_) => match view.touch_point(node) {
            Some(point) => device.tap(point).await.map(|()| Typed::Done),
            None => {
                return Ok(Err(format!(
                    "the keyboard covers {pattern}; add a step that presses Back"
                )));
            }
        },
        _ => Ok(Typed::Done),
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

async fn play_test(driver: &mut AppDriver, test: Arc<GivenTest>) -> Result<(), Stop> {
    // An oracle and a system event have no widget to stand still, so the window does.
    let window = |view: &View| view.screen().roots().next();
    let mut player = GivenPlayer::new(test);
    loop {
        let widget = |view: &View| player.widget(view).or(window(view));
        let (view, _) = wait_for(driver, widget, PATIENCE).await?.ok_or(Aborted::Restless)?;
        match player.next(&view, driver.has_keyboard(&view).await?) {
            Cue::Done => return Ok(()),
            Cue::CloseKeyboard => driver.act(Input::Back).await?,
            Cue::Wait(timeout) => {
                let ready = |view: &View| window(view).filter(|_| player.is_ready(view));
                if wait_for(driver, ready, timeout).await?.is_none()
                    && let Some(failure) = player.give_up()
                {
                    return Err(Aborted::Test(failure).into());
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
        SetupStep::Press(_) | SetupStep::Test(_) | SetupStep::Flow(_) | SetupStep::Open(_) => None,
    }
}
