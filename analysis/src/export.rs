//! A finding as a Maestro flow that fails for as long as the defect is there.

use serde_json::{Value, json};
use tandem_shared::{
    action::{Action, Direction, Step},
    blob::BlobId,
    campaign::{Key, SetupStep, WidgetPattern},
    finding::Finding,
    flow::{
        Selector,
        write::{FlowWriter, literal},
    },
    setting::Setting,
    strategy::{Strategy, Timing},
    trace::{Frame, Moment},
};

use crate::screen::View;

const MAX_ASSERTIONS: usize = 3;

/// Why a finding cannot be a flow.
#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error("Maestro cannot {0}")]
    Unsupported(String),
    #[error("the report's folder lacks its screens; copy `evidence` too")]
    NoScreen,
}

/// What a flow is written from, beside its finding.
pub struct Sources<'a> {
    pub setup: &'a [SetupStep],
    /// The name of the file of each flow among the set-up's steps.
    pub flow_name: &'a dyn Fn(&SetupStep) -> Option<String>,
    pub screen: &'a dyn Fn(BlobId) -> Option<View>,
}

fn cannot<T>(what: impl Into<String>) -> Result<T, ExportError> {
    Err(ExportError::Unsupported(what.into()))
}

/// The text of the flow.
pub fn flow(finding: &Finding, sources: &Sources<'_>) -> Result<String, ExportError> {
    if !finding.triggers.is_empty() {
        return cannot("send an Intent");
    }
    let mut flow = FlowWriter::new(&finding.package);
    flow.comment(&format!("{} [{}]", finding.title, finding.id));
    flow.command("launchApp", json!({"clearState": true}));
    for step in sources.setup {
        set_up(&mut flow, step, sources)?;
    }
    let view = |frame: &Option<Frame>| (sources.screen)(frame.as_ref()?.screen);
    let mut before: Option<&Moment> = None;
    for moment in &finding.steps {
        let plain = moment.step.to_string();
        let follow_up = moment.text.strip_prefix(&plain).unwrap_or_default();
        if !["", ", then return to the app"].contains(&follow_up) {
            return cannot(format!("follow the step `{}`", moment.text));
        }
        flow.comment(&moment.text);
        match &moment.step {
            Step::Event(action) => {
                let shown = before.and_then(|it| view(&it.mutant).or(view(&it.reference)));
                act(&mut flow, action, shown.as_ref())?
            }
            Step::Inject { strategy } => inject(&mut flow, strategy)?,
            Step::Restore { strategy } => {
                strategy.normal().iter().try_for_each(|it| set(&mut flow, it))?
            }
            Step::Interrupt { .. } => return cannot("change a setting while the app is loading"),
        }
        before = Some(moment);
    }
    let last = before.ok_or(ExportError::NoScreen)?;
    let reference = view(&last.reference).ok_or(ExportError::NoScreen)?;
    flow.comment(&finding.expected);
    let checks = assertions(&reference, view(&last.mutant).as_ref());
    if checks.is_empty() || finding.kind.is_cosmetic() {
        flow.comment("Maestro cannot see this defect. Look at the screenshot.");
        flow.command("takeScreenshot", json!(finding.id));
    } else {
        checks.into_iter().for_each(|(name, selector)| flow.command(name, selector.to_value()));
    }
    Ok(flow.finish())
}

fn set_up(
    flow: &mut FlowWriter,
    step: &SetupStep,
    sources: &Sources<'_>,
) -> Result<(), ExportError> {
    let selector = |WidgetPattern(pattern): &WidgetPattern| {
        let (key, value) =
            pattern.strip_prefix("id:").map_or(("text", &**pattern), |id| ("id", id));
        json!({key: value.split('*').map(literal).collect::<Vec<_>>().join(".*")})
    };
    match step {
        SetupStep::Tap(widget) => flow.command("tapOn", selector(widget)),
        SetupStep::TapIfShown(widget) => {
            let mut optional = selector(widget);
            optional["optional"] = json!(true);
            flow.command("tapOn", optional)
        }
        SetupStep::Type { into, text } => flow.replace_text(selector(into), 0, text),
        SetupStep::TypeSecret { into, name } => {
            flow.command("tapOn", selector(into));
            flow.type_variable(name)
        }
        SetupStep::WaitFor(widget) => flow.command("assertVisible", selector(widget)),
        SetupStep::Press(Key::Back) => flow.command("back", Value::Null),
        SetupStep::Press(key) => flow.command("pressKey", json!(format!("{key:?}"))),
        SetupStep::Open(link) => flow.command("openLink", json!(link)),
        SetupStep::Flow(_) => {
            flow.command("runFlow", json!((sources.flow_name)(step).ok_or(ExportError::NoScreen)?))
        }
        SetupStep::Test(_) => return cannot("play a set-up test in CraftDroid's format"),
    }
    Ok(())
}

/// `view` is the screen before the action.
fn act(flow: &mut FlowWriter, action: &Action, view: Option<&View>) -> Result<(), ExportError> {
    let widget = || {
        let (view, target) = view.zip(action.target()).ok_or(ExportError::NoScreen)?;
        let node = view.resolve(target).ok_or(ExportError::NoScreen)?;
        let (x, y) = view.node(node).bounds.centre();
        let selector = view.selector_for(node).map(|it| it.to_value());
        Ok::<_, ExportError>((
            selector.unwrap_or(json!({"point": format!("{x},{y}")})),
            view.node(node).text.chars().count(),
        ))
    };
    match action {
        Action::Launch => flow.command("launchApp", Value::Null),
        Action::Tap { .. } => flow.command("tapOn", widget()?.0),
        Action::LongTap { .. } => flow.command("longPressOn", widget()?.0),
        Action::Scroll { direction, .. } => {
            let finger = match direction {
                Direction::Down => "UP",
                Direction::Up => "DOWN",
                Direction::Left => "RIGHT",
                Direction::Right => "LEFT",
            };
            flow.command("swipe", json!({"direction": finger}))
        }
        Action::Type { text, .. } => {
            let (field, length) = widget()?;
            flow.replace_text(field, length, text)
        }
        Action::TypeSecret { name, .. } => {
            flow.command("tapOn", widget()?.0);
            flow.type_variable(name)
        }
        Action::Open { link } => flow.command("openLink", json!(link)),
        Action::Back => flow.command("back", Value::Null),
        Action::Enter => flow.command("pressKey", json!("Enter")),
        Action::Home => leave(flow, false),
        Action::Rotate { rotated } => set(flow, &Setting::Rotated(*rotated))?,
    }
    Ok(())
}

fn leave(flow: &mut FlowWriter, kills: bool) {
    flow.command("pressKey", json!("Home"));
    if kills {
        flow.command("killApp", Value::Null);
    }
    flow.command("launchApp", json!({"stopApp": false}));
}

fn inject(flow: &mut FlowWriter, strategy: &Strategy) -> Result<(), ExportError> {
    let settings = match strategy.timing() {
        Timing::Kill => {
            leave(flow, true);
            Vec::new()
        }
        Timing::Immediate => [strategy.changes(), strategy.normal()].concat(),
        _ => strategy.changes(),
    };
    settings.iter().try_for_each(|setting| set(flow, setting))
}

fn set(flow: &mut FlowWriter, setting: &Setting) -> Result<(), ExportError> {
    let switch = |on: &bool| json!(if *on { "enabled" } else { "disabled" });
    match setting {
        Setting::Airplane(on) => flow.command("setAirplaneMode", switch(on)),
        Setting::DarkMode(on) => flow.command("setDarkMode", switch(on)),
        Setting::Rotated(turned) => flow
            .command("setOrientation", json!(if *turned { "LANDSCAPE_LEFT" } else { "PORTRAIT" })),
        // Maestro's `launchApp` grants all permissions again, so a revoked one cannot be kept.
        other => return cannot(other.to_string()),
    }
    flow.command("waitForAnimationToEnd", Value::Null);
    Ok(())
}

/// Checks that hold on the reference and not on the mutant.
fn assertions(reference: &View, mutant: Option<&View>) -> Vec<(&'static str, Selector)> {
    let alone = |view: &View, other: Option<&View>| -> Vec<Selector> {
        let selectors = view.widgets.iter().filter_map(|&widget| {
            let node = view.node(widget);
            let key = |value: &str| (!value.is_empty()).then(|| literal(value));
            let (text, id) = (key(node.label()), key(node.short_id()));
            let checked = node.checkable.then_some(node.checked);
            (text.is_some() || id.is_some()).then(|| Selector {
                text,
                id,
                checked,
                ..Selector::default()
            })
        });
        // A clock or a counter would fail the flow for no reason, so labels without digits come first.
        let mut alone: Vec<_> =
            selectors.filter(|it| other.is_none_or(|view| view.select(it).is_none())).collect();
        alone.sort_by_key(|it| it.text.as_ref().is_none_or(|text| text.contains(char::is_numeric)));
        alone.truncate(MAX_ASSERTIONS);
        alone
    };
    let shown: Vec<_> =
        alone(reference, mutant).into_iter().map(|it| ("assertVisible", it)).collect();
    let extra = mutant.filter(|_| shown.is_empty()).map(|view| alone(view, Some(reference)));
    shown
        .into_iter()
        .chain(extra.into_iter().flatten().map(|it| ("assertNotVisible", it)))
        .collect()
}
