//! Reads SetDroid's `error_realtime.txt`, `wrong_realtime.txt` and `trace.txt` as steps to play.

use tandem_shared::{
    action::{Action, Direction, Step, Target},
    screen::{Node, Screen},
    strategy::Strategy,
};

use super::{
    lines::{ABSENT, INTERRUPT, RESTORE},
    round::stays_changed,
};

/// The largest trace that is read.
pub const MAX_BYTES: usize = 64 << 20;

/// Steps from a reset app: a block, or what lies between two resets of a trace.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Script {
    /// Counts from 1 within its file.
    pub number: u64,
    /// The round that it was recorded in, if the file says.
    pub round: Option<u64>,
    pub steps: Vec<Recorded>,
}

/// A step, and what helps to find its widget in the round's saved dumps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recorded {
    /// Its target has only a class, an id and a label.
    pub step: Step,
    /// SetDroid's step counter.
    pub counter: u64,
    pub node: Option<Node>,
}

/// Why a file is not a SetDroid trace.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("it is larger than {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("line {line}: {problem}")]
    Line { line: usize, problem: String },
}

#[derive(Default)]
struct Reader {
    scripts: Vec<Script>,
    current: Script,
    /// The strategies in force, the latest last.
    changed: Vec<Strategy>,
    in_block: bool,
}

/// Every script in the file that does more than open the app.
pub fn read_scripts(text: &str) -> Result<Vec<Script>, ReadError> {
    if text.len() > MAX_BYTES {
        return Err(ReadError::TooLarge);
    }
    let mut reader = Reader::default();
    for (line, words) in (1..).zip(text.lines()) {
        reader.line(words.trim()).map_err(|problem| ReadError::Line { line, problem })?;
    }
    reader.end_script();
    Ok(reader.scripts)
}

impl Reader {
    fn line(&mut self, line: &str) -> Result<(), String> {
        const SHAPE: &str =
            "expected `STEP::ACTION::deviceN::TEXT::NODE`, as in trace.txt and error_realtime.txt";
        match *line.splitn(4, "::").collect::<Vec<_>>() {
            [""] => {}
            ["Start", _, _, round] => {
                self.end_script();
                self.current.round = round.parse().ok();
                self.in_block = true;
            }
            ["End", ""] => {
                self.end_script();
                self.in_block = false;
            }
            [counter, action, device @ ("device0" | "device1"), rest] => {
                let counter = counter.split('.').next().and_then(|whole| whole.parse().ok());
                self.action(counter.ok_or(SHAPE)?, action, device == "device0", rest)?;
            }
            _ => return Err(SHAPE.to_owned()),
        }
        Ok(())
    }

    fn action(
        &mut self,
        counter: u64,
        action: &str,
        on_reference: bool,
        rest: &str,
    ) -> Result<(), String> {
        // Typed text may hold `::` or `<node `, but a node's attributes never hold a `<`.
        let (text, node) = match rest.rfind("<node ") {
            Some(at) => (
                rest[..at].trim_end().strip_suffix("::").unwrap_or_default(),
                Some(parse_node(&rest[at..])?),
            ),
            None => (rest.split("::").next().unwrap_or_default(), None),
        };
        let step = match action {
            "save_state" | "splitscreen" => None,
            "clear" if on_reference => {
                self.reset();
                None
            }
            "clear" => None,
            RESTORE => self.restore(text)?,
            _ => match event(action, text, node.as_ref()) {
                // Both devices get an event. Only the reference's line has the typed text.
                Some(event) if on_reference => Some(Step::Event(event?)),
                Some(_) => None,
                None => {
                    let strategy: Strategy =
                        action.parse().map_err(|_| format!("unknown action `{action}`"))?;
                    (!on_reference).then(|| self.inject(strategy, text))
                }
            },
        };
        self.current.steps.extend(step.map(|step| Recorded { step, counter, node }));
        Ok(())
    }

    fn inject(&mut self, strategy: Strategy, text: &str) -> Step {
        self.changed.extend(stays_changed(&strategy).then(|| strategy.clone()));
        if text == INTERRUPT { Step::Interrupt { strategy } } else { Step::Inject { strategy } }
    }

    fn restore(&mut self, name: &str) -> Result<Option<Step>, String> {
        let strategy = match name {
            ABSENT => self.changed.last().cloned(),
            name => Some(name.parse().map_err(|error| format!("{error}"))?),
        };
        self.changed.retain(|other| Some(other) != strategy.as_ref());
        Ok(strategy.map(|strategy| Step::Restore { strategy }))
    }

    fn reset(&mut self) {
        // A reset turns the devices upright first.
        let upright = Step::Event(Action::Rotate { rotated: false });
        self.current.steps.pop_if(|last| last.step == upright);
        if self.in_block {
            self.current.steps.clear();
            self.changed.clear();
        } else {
            self.end_script();
        }
    }

    fn end_script(&mut self) {
        let mut script = std::mem::take(&mut self.current);
        self.changed.clear();
        let launch = Step::Event(Action::Launch);
        if script.steps.iter().all(|recorded| recorded.step == launch) {
            return;
        }
        if script.steps.iter().all(|recorded| recorded.step != launch) {
            script.steps.insert(0, Recorded { step: launch, counter: 0, node: None });
        }
        script.number = self.scripts.len() as u64 + 1;
        self.scripts.push(script);
    }
}

fn parse_node(tag: &str) -> Result<Node, String> {
    let tag = tag.trim_end_matches([':', ' ']).trim_end_matches(['>', '/']);
    let screen = Screen::parse(format!(r#"<hierarchy rotation="0">{tag}/></hierarchy>"#));
    let nodes = screen.map_err(|error| format!("its node cannot be read: {error}"))?.nodes;
    nodes.into_iter().next().ok_or_else(|| "its node cannot be read".to_owned())
}

/// None if `action` is not a user's event.
fn event(action: &str, text: &str, node: Option<&Node>) -> Option<Result<Action, String>> {
    let target = node.ok_or_else(|| format!("`{action}` names no widget")).map(|node| Target {
        class: node.class.clone(),
        resource_id: node.resource_id.clone(),
        label: if node.is_editable() { &node.hint } else { node.label() }.to_owned(),
        ..Target::default()
    });
    let scroll = |direction| target.clone().map(|target| Action::Scroll { target, direction });
    Some(match action {
        "start" => Ok(Action::Launch),
        "click" => target.map(|target| Action::Tap { target }),
        "longclick" => target.map(|target| Action::LongTap { target }),
        "edit" => target.map(|target| Action::Type { target, text: text.to_owned() }),
        "scroll_forward" => scroll(Direction::Down),
        "scroll_backward" => scroll(Direction::Up),
        "scroll_left" => scroll(Direction::Left),
        "scroll_right" => scroll(Direction::Right),
        "back" => Ok(Action::Back),
        "home" => Ok(Action::Home),
        "leftscreen" => Ok(Action::Rotate { rotated: true }),
        "naturalscreen" => Ok(Action::Rotate { rotated: false }),
        _ => return None,
    })
}
