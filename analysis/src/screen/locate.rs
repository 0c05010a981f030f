//! Finds the widgets of a GUI test on a screen.

use tandem_shared::{
    action::{Action, Direction, Target},
    gui_test::{Act, AfterTyping, Attribute, Event, Oracle, Selector},
    screen::{Node, Rect},
};

use super::view::View;

fn has_id(node: &Node, id: &str) -> bool {
    node.resource_id == id || (!id.contains('/') && node.short_id() == id)
}

pub(crate) fn selects(selector: &Selector, node: &Node) -> bool {
    match selector {
        Selector::Id(id) => has_id(node, id),
        Selector::Description(description) => node.description == *description,
        Selector::Text(text) => node.text.contains(text),
        Selector::Path { class, attribute, value, whole } => {
            let label = if *attribute == Attribute::Text { &node.text } else { &node.description };
            (class == "*" || *class == node.class)
                && if *whole { label == value } else { label.contains(value) }
        }
    }
}

/// What does `event` to `target`, which holds `content` if it is a field.
fn actions_on(event: &Event, target: Target, content: &str) -> Vec<Action> {
    match &event.action {
        Some(Act::LongPress) => vec![Action::LongTap { target }],
        Some(Act::SwipeRight) => vec![Action::Scroll { target, direction: Direction::Left }],
        Some(Act::SwipeUp) => vec![Action::Scroll { target, direction: Direction::Down }],
        Some(Act::Type { text, clear, then }) => {
            let text = format!("{}{text}", if *clear { "" } else { content });
            let typing = Action::Type { target: target.clone(), text };
            match then {
                // Enter goes to the field that has the focus.
                AfterTyping::Enter => vec![Action::Tap { target }, typing, Action::Enter],
                _ => vec![typing],
            }
        }
        _ => vec![Action::Tap { target }],
    }
}

impl View {
    /// Whether `oracle` holds. None does while the app is not there, or has drawn nothing.
    pub(crate) fn satisfies(&self, oracle: &Oracle) -> bool {
        self.in_app()
            && !self.is_blank()
            && self.witnesses(oracle).next().is_some() == oracle.present
    }

    pub(crate) fn witnesses(&self, oracle: &Oracle) -> impl Iterator<Item = usize> {
        let shown = self.app_nodes().filter(|&node| self.node(node).visible);
        shown.filter(|&node| selects(&oracle.selector, self.node(node)))
    }

    /// The widget that `event` acts on, or that makes its oracle hold.
    pub fn locate(&self, event: &Event) -> Option<usize> {
        if let Some(oracle) = event.oracle() {
            let fitting = self.fitting(event).into_iter().filter(|_| event.has_widget());
            let witnesses: Vec<_> = self.witnesses(oracle).collect();
            let named = fitting.into_iter().find(|node| witnesses.contains(node));
            return named
                .or(witnesses.into_iter().min_by_key(|&node| self.node(node).is_editable()));
        }
        let instance = event.keys.get("instance").and_then(|instance| instance.as_u64());
        let node = *self.fitting(event).get(usize::try_from(instance.unwrap_or(0)).ok()?)?;
        Some(event.typed().and_then(|_| self.field_for(node)).unwrap_or(node))
    }

    /// The widgets that fit the event's keys best.
    pub(crate) fn fitting(&self, event: &Event) -> Vec<usize> {
        let (id, get) = (event.resource_id(), |key| event.get(key));
        let [class, text, description, hint] = ["class", "text", "content-desc", "hint"].map(get);
        let mut nodes: Vec<_> = self.app_nodes().filter(|&node| self.node(node).visible).collect();
        if !id.is_empty() {
            nodes.retain(|&node| has_id(self.node(node), &id));
            if nodes.len() == 1 {
                return nodes;
            }
        }
        let is_unlabelled = text.is_empty() && description.is_empty();
        nodes.retain(|&at| {
            let node = self.node(at);
            let is_named = match node.is_editable() {
                true if !hint.is_empty() => self.hint(at) == hint,
                // What a field holds may have changed since the test was written.
                true if !get("nearby").is_empty() => self.nearby(at) == get("nearby"),
                true if is_unlabelled => true,
                _ if !description.is_empty() => {
                    node.description == description
                        || node.description.lines().any(|line| line == description)
                }
                _ if is_unlabelled => {
                    hint.is_empty() && (!id.is_empty() || node.label().is_empty())
                }
                _ => node.text == text || (!id.is_empty() && node.text.contains(text)),
            };
            is_named && (class.is_empty() || class == node.class)
        });
        let fit = |&at: &usize| {
            let node = self.node(at);
            let agrees = |key, found: &str| !get(key).is_empty() && get(key) == found;
            [
                agrees("text", &node.text) && !node.is_editable(),
                agrees("content-desc", &node.description),
                !get("nearby").is_empty() && agrees("nearby", self.nearby(at)),
                agrees("sibling_text", self.sibling_text(at)),
                agrees("parent_text", &self.parent_text(at)),
                event.action == Some(Act::SwipeUp) && node.scrollable,
                event.action == Some(Act::Click) && self.control_of(at).is_some(),
            ]
        };
        let best = nodes.iter().map(fit).max();
        nodes.retain(|node| Some(fit(node)) == best);
        nodes
    }

    /// What does `event` on this screen; none if its widget is not there. Waiting is no action.
    pub fn actions(&self, event: &Event) -> Option<Vec<Action>> {
        self.actions_after(event, &[])
    }

    /// The same after the `earlier` events, whose texts are known not to be a field's hint.
    pub(crate) fn actions_after(&self, event: &Event, earlier: &[Event]) -> Option<Vec<Action>> {
        let content = |field| {
            let Node { text, password, .. } = self.node(field);
            let is_own =
                |own: &Event| own.typed().is_some_and(|own| !own.is_empty() && text.ends_with(own));
            if !password && earlier.iter().any(|own| is_own(own) && self.locate(own) == Some(field))
            {
                text
            } else {
                self.content(field)
            }
        };
        match &event.action {
            Some(Act::Back) => Some(vec![Action::Back]),
            Some(Act::RestartApp) => Some(vec![Action::Home]),
            None | Some(Act::Sleep(_) | Act::Wait(_)) => Some(Vec::new()),
            Some(_) => {
                self.locate(event).map(|node| actions_on(event, self.describe(node), content(node)))
            }
        }
    }

    /// What a field holds. An empty one reports its hint as its text, and old dumps do not say
    /// which it is; there, words are taken for a hint.
    pub(crate) fn content(&self, field: usize) -> &str {
        let node = self.node(field);
        let tells_hint = self.screen().xml[node.tag.clone()].contains(" hint=");
        let is_hint = if tells_hint {
            node.text == node.hint
        } else {
            node.text.contains(char::is_alphabetic)
        };
        if is_hint || node.password { "" } else { &node.text }
    }

    /// The widget that takes a touch on `node`. A list takes those on its rows.
    pub(crate) fn control_of(&self, node: usize) -> Option<usize> {
        let reacts = |node: &Node| node.clickable || node.long_clickable || node.is_editable();
        let mut around = std::iter::once(node).chain(self.screen().ancestors(node).take(4));
        around.find(|&above| reacts(self.node(above)))
    }

    /// The node that stands for what a touch on `node` sets off: a row goes by its first label.
    pub(crate) fn face(&self, node: usize) -> usize {
        let Some(control) = self.control_of(node) else { return node };
        let own = self.node(control);
        if own.scrollable || own.class.ends_with("ListView") || own.class.ends_with("GridView") {
            return node;
        }
        let mut inside =
            (control..own.end).filter(|&inner| self.control_of(inner) == Some(control));
        let label = inside.find(|&inner| !self.node(inner).label().is_empty());
        label.filter(|_| !own.is_editable()).unwrap_or(control)
    }

    /// The labels of the row that `node` is in, where each of the `twins` is in another.
    pub(crate) fn row_of(&self, node: usize, twins: &[usize]) -> Vec<&str> {
        let is_own = |&above: &usize| {
            let inside = above..self.node(above).end;
            !twins.iter().any(|twin| *twin != node && inside.contains(twin))
        };
        let row = self.screen().ancestors(node).take_while(is_own).last();
        // Compose and Flutter leave out a row that only arranges its children.
        let labels = row.into_iter().flat_map(|row| self.screen().subtree(row)).map(Node::label);
        labels.chain([self.nearby(node)]).filter(|label| !label.is_empty()).collect()
    }

    /// Whether `node` is the label of a check box or a switch, which its own class does not tell.
    pub(crate) fn labels_a_box(&self, node: usize) -> bool {
        self.control_of(node).is_some_and(|control| {
            control != node
                && self.node(control).checkable
                && !self
                    .screen()
                    .subtree(control)
                    .iter()
                    .any(|node| node.class.ends_with("RadioButton"))
        })
    }

    /// Compose puts a field's hint in a label inside it.
    pub(crate) fn hint(&self, node: usize) -> &str {
        if self.node(node).is_editable() { self.caption(node) } else { "" }
    }

    pub(crate) fn parent_text(&self, node: usize) -> String {
        let mut above = self.screen().ancestors(node).map(|above| self.node(above));
        let (parent, outer) = (above.next(), above.next());
        let outer = outer.filter(|outer| outer.class.ends_with("TextInputLayout"));
        parent.into_iter().chain(outer).map(|node| node.text.as_str()).collect()
    }

    pub(crate) fn sibling_text(&self, node: usize) -> &str {
        let parent = self.node(node).parent.filter(|&parent| {
            matches!(self.node(parent).short_class(), "LinearLayout" | "RelativeLayout")
        });
        let siblings = parent.into_iter().flat_map(|parent| self.screen().children(parent));
        siblings
            .take_while(|&other| other != node)
            .last()
            .map_or("", |other| &self.node(other).text)
    }

    /// The label that a person would read as belonging to the widget: beside it, or right above it.
    pub(crate) fn nearby(&self, node: usize) -> &str {
        /// A label stands no further than this from its widget in the hierarchy.
        const REACH: usize = 16;
        let own = self.node(node).bounds;
        let control = self.control_of(node).filter(|&control| !self.node(control).scrollable);
        let distance = |other: Rect| {
            let shared = own.intersection(&other);
            if shared.height() * 2 >= own.height().min(other.height()).max(1) {
                return Some((u8::from(other.left >= own.left), own.left.abs_diff(other.left)));
            }
            let gap = own.top.saturating_sub(other.bottom);
            (shared.width() > 0 && (0..=other.height()).contains(&gap)).then_some((2, gap as u32))
        };
        let is_label = |&at: &usize| {
            let other = self.node(at);
            let owner = self.control_of(at).map(|owner| self.node(owner));
            // Another field or an icon names only itself, but a check box names its row.
            let is_foreign = owner.is_some_and(|owner| {
                owner.is_editable() || (other.text.is_empty() && !owner.checkable)
            }) || (other.class.ends_with("Button") && !other.checkable);
            !(node..self.node(node).end).contains(&at)
                && Some(at) != control
                && other.label().contains(char::is_alphabetic)
                && !is_foreign
        };
        let front = self.window_of(node);
        let around = node.saturating_sub(REACH).max(front.start)..(node + REACH).min(front.end);
        let near =
            around.filter(is_label).filter_map(|at| Some((distance(self.node(at).bounds)?, at)));
        near.min().map_or("", |(_, at)| self.node(at).label())
    }
}
