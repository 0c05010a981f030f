//! Decides how a Maestro flow is played.

use std::time::Duration;

use tandem_shared::{
    action::{Action, Target},
    flow::{Command, Flow, Instruction, OPTIONAL_TIMEOUT, Spot, TIMEOUT},
};

use super::{
    test_player::{Cue, TestFailure},
    view::View,
};

/// About as many as Maestro makes before `scrollUntilVisible` runs out of time.
const MAX_SCROLLS: u32 = 30;
/// Ends a `repeat` whose condition never stops holding.
const MAX_ROUNDS: u32 = 100;

/// A position in a flow.
#[derive(Clone, Debug, Default)]
pub(super) struct FlowPlayer {
    pub position: usize,
    /// The field that was touched last. On a phone, its keyboard would be open.
    field: Option<Target>,
    has_closed_keyboard: bool,
    scrolls: u32,
    rounds: u32,
}

impl FlowPlayer {
    pub fn next(&mut self, flow: &Flow, view: &View, has_keyboard: bool) -> Cue {
        let Some(instruction) = flow.instructions.get(self.position) else { return Cue::Done };
        let actions = self.actions(&instruction.command, view, has_keyboard);
        let touched = actions.iter().flatten().find_map(|it| view.resolve(it.target()?));
        let is_hidden =
            actions.is_none() || touched.is_some_and(|it| view.touch_point(it).is_none());
        if has_keyboard && is_hidden && !std::mem::replace(&mut self.has_closed_keyboard, true) {
            return Cue::CloseKeyboard;
        }
        let Some(actions) = actions else { return Cue::Wait(timeout(instruction)) };
        match &instruction.command {
            Command::ScrollUntil(..) if !actions.is_empty() => self.scrolls += 1,
            Command::Again(back) => {
                (self.position, self.rounds) =
                    (self.position.saturating_sub(*back), self.rounds + 1)
            }
            _ => (self.position, self.scrolls) = (self.position + 1, 0),
        }
        if !matches!(instruction.command, Command::Check { .. } | Command::Again(_)) {
            let field = touched.and_then(|node| field_at(view, node));
            (self.field, self.has_closed_keyboard) = (field.map(|it| view.describe(it)), false);
        }
        Cue::Play { sleep: Duration::ZERO, actions }
    }

    pub fn is_ready(&self, flow: &Flow, view: &View) -> bool {
        let next = flow.instructions.get(self.position);
        next.is_none_or(|it| self.actions(&it.command, view, false).is_some())
    }

    /// Gives up the next instruction after its wait. Says why, unless the flow allows for that.
    pub fn give_up(&mut self, flow: &Flow) -> Option<TestFailure> {
        let instruction @ Instruction { place, command, on_failure } =
            flow.instructions.get(self.position)?;
        self.position = self.position.saturating_add(on_failure.unwrap_or(0)).saturating_add(1);
        self.scrolls = 0;
        let failure = match (command, command.selector()) {
            (Command::Check { selector, shown, .. }, _) => TestFailure::Oracle {
                selector: format!("{selector} at {place}"),
                present: *shown,
                timeout: timeout(instruction),
            },
            (Command::Again(_), _) => TestFailure::Endless { place: place.clone() },
            (_, Some(selector)) => {
                TestFailure::NoWidget { widget: format!("{selector} at {place}") }
            }
            (Command::Type(_) | Command::TypeSecret(_) | Command::Erase(_), _) => {
                TestFailure::NoWidget { widget: format!("a field with the focus for {place}") }
            }
            _ => TestFailure::NoWidget { widget: format!("the widget for {place}") },
        };
        on_failure.is_none().then_some(failure)
    }

    /// What does `command` on this screen; none if it cannot be done yet.
    fn actions(&self, command: &Command, view: &View, has_keyboard: bool) -> Option<Vec<Action>> {
        let field = || {
            let is_focused =
                |&node: &usize| view.node(node).focused && view.node(node).is_editable();
            let touched = self.field.as_ref().and_then(|field| view.resolve(field));
            view.app_nodes().find(is_focused).or(touched)
        };
        let typing = |edit: &dyn Fn(&str) -> String| {
            field()
                .map(|it| Action::Type { target: view.describe(it), text: edit(view.content(it)) })
        };
        let action = match command {
            Command::Restart => Action::Launch,
            Command::Leave => Action::Home,
            Command::Open(link) => Action::Open { link: link.clone() },
            Command::Tap(spot) => Action::Tap { target: view.describe(node_at(view, spot)?) },
            Command::LongTap(spot) => {
                Action::LongTap { target: view.describe(node_at(view, spot)?) }
            }
            Command::Type(text) => typing(&|content| format!("{content}{text}"))?,
            Command::TypeSecret(name) => {
                Action::TypeSecret { target: view.describe(field()?), name: name.clone() }
            }
            Command::Erase(count) => typing(&|content| {
                content.chars().take(content.chars().count().saturating_sub(*count)).collect()
            })?,
            // After typing, Back closes the keyboard. A device that shows none would leave the screen.
            Command::Back if self.field.is_none() => Action::Back,
            Command::Back | Command::HideKeyboard => {
                return Some(Vec::from_iter(has_keyboard.then_some(Action::Back)));
            }
            Command::Enter => Action::Enter,
            Command::Rotate(rotated) => Action::Rotate { rotated: *rotated },
            Command::Scroll(spot, direction) => Action::Scroll {
                target: view.describe(list_at(view, spot)?),
                direction: *direction,
            },
            Command::ScrollUntil(selector, _) if view.select(selector).is_some() => {
                return Some(Vec::new());
            }
            Command::ScrollUntil(_, direction) => {
                let list =
                    list_at(view, &Spot::Percent(50, 50)).filter(|_| self.scrolls < MAX_SCROLLS)?;
                Action::Scroll { target: view.describe(list), direction: *direction }
            }
            Command::Check { selector, shown, .. } => {
                let holds =
                    view.in_app() && !view.is_blank() && view.select(selector).is_some() == *shown;
                return holds.then(Vec::new);
            }
            Command::Again(_) => return (self.rounds < MAX_ROUNDS).then(Vec::new),
        };
        Some(vec![action])
    }
}

fn timeout(instruction: &Instruction) -> Duration {
    match instruction.command {
        Command::Check { timeout, .. } => timeout,
        Command::Again(_) | Command::ScrollUntil(..) => Duration::ZERO,
        _ if instruction.on_failure.is_some() => OPTIONAL_TIMEOUT,
        _ => TIMEOUT,
    }
}

/// The field that a touch on `node` gives the focus. Compose puts a field's hint in a label inside it.
fn field_at(view: &View, node: usize) -> Option<usize> {
    let centre = view.node(node).bounds.centre();
    view.field_for(node).filter(|&field| view.node(field).bounds.contains(centre))
}

fn node_at(view: &View, spot: &Spot) -> Option<usize> {
    let point = match spot {
        Spot::Widget(selector) => return view.select(selector),
        Spot::Pixel(x, y) => (*x, *y),
        Spot::Percent(x, y) => {
            let windows = || view.screen().roots().map(|root| view.node(root).bounds);
            let (width, height) =
                (windows().map(|it| it.right).max()?, windows().map(|it| it.bottom).max()?);
            (width.saturating_mul(*x) / 100, height.saturating_mul(*y) / 100)
        }
    };
    let under = || {
        view.app_nodes().filter(|&it| view.node(it).visible && view.node(it).bounds.contains(point))
    };
    under()
        .last()
        .map(|node| view.control_of(node).filter(|&it| !view.node(it).scrollable).unwrap_or(node))
}

/// What a swipe moves: the widget that it names, or else the list under it.
fn list_at(view: &View, spot: &Spot) -> Option<usize> {
    let node = node_at(view, spot);
    if matches!(spot, Spot::Widget(_)) {
        return node;
    }
    let around =
        node.into_iter().flat_map(|node| [node].into_iter().chain(view.screen().ancestors(node)));
    around.chain(view.app_nodes()).find(|&it| view.node(it).scrollable).or(view.app_nodes().next())
}
