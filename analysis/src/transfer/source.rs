//! What each step of the source test is about, read from the test alone.

use tandem_shared::gui_test::{Act, Event, EventType, Test};

use super::{
    matcher::Widget,
    words::{Role, Roles, only_number, tokens},
};

/// A step of the source test.
pub(super) struct Step {
    pub event: Event,
    pub widget: Widget,
    pub roles: Roles,
    /// What it enters: the text that it types, or the number on the option that it taps.
    pub value: Option<String>,
    /// The texts that were typed before it.
    pub typed: Vec<String>,
    /// The one of those that its widget shows, as a list's new row does.
    pub content: Option<String>,
    /// The one that stands beside its widget, as beside a row's own button.
    pub row: Option<String>,
    /// It comes right after a value was entered.
    pub ends_form: bool,
    /// The next oracle is that something has gone, and nothing is typed on the way to it.
    pub removes: bool,
}

/// The latest of the `typed` texts that `label` shows. Numbers and letters turn up by chance.
pub(super) fn typed_in<'a>(typed: &'a [String], label: &str) -> Option<&'a String> {
    let is_distinct = |text: &str| text.chars().count() >= 3 && text.contains(char::is_alphabetic);
    let shown = typed.iter().filter(|text| is_distinct(text) && label.contains(text.as_str()));
    shown.max_by_key(|text| text.len())
}

impl Step {
    pub fn is_typing(&self) -> bool {
        self.event.typed().is_some()
    }

    pub fn is_oracle(&self) -> bool {
        self.event.oracle().is_some()
    }

    /// Whether it is a tap, a long press or a swipe.
    pub fn is_touch(&self) -> bool {
        matches!(self.event.action, Some(Act::Click | Act::LongPress | Act::SwipeRight))
    }

    /// Whether both steps are on one widget of the source app.
    pub fn shares_widget(&self, other: &Self) -> bool {
        is_same_widget(&self.event, &other.event)
    }
}

/// Whether two events of one app are on the same widget, whatever a field holds by then.
pub(super) fn is_same_widget(a: &Event, b: &Event) -> bool {
    let is_named_field = a.typed().or(b.typed()).is_some()
        && ["resource-id", "hint", "nearby"].iter().any(|key| !a.get(key).is_empty());
    let keys = ["class", "resource-id", "content-desc", "hint", "activity", "text"];
    let is_named = is_named_field && !(a.get("resource-id").is_empty() && a.get("hint").is_empty());
    keys[..keys.len() - usize::from(is_named_field)].iter().all(|key| a.get(key) == b.get(key))
        && (is_named || a.get("nearby") == b.get("nearby"))
        && a.keys.get("instance") == b.keys.get("instance")
}

/// The steps of `test`, without those that an earlier transfer left empty.
pub(super) fn steps(test: &Test) -> Vec<Step> {
    let events: Vec<_> = test.events.iter().filter(|event| event.action.is_some()).collect();
    let (mut steps, mut typed) = (Vec::<Step>::new(), Vec::new());
    for (position, &event) in events.iter().enumerate() {
        let usage = match event {
            _ if event.typed().is_some() || event.get("class").ends_with("EditText") => {
                Widget::FILLABLE
            }
            _ if event.oracle().is_some() => Widget::LABEL,
            _ => Widget::CLICKABLE,
        };
        let widget = Widget::of(event, usage);
        let label = format!("{} {}", widget.text, widget.content_desc);
        let content = typed_in(&typed, &label).cloned();
        let beside = format!("{} {}", widget.atm_neighbor, widget.sibling_text);
        let is_option = event.action == Some(Act::Click)
            && usage == Widget::CLICKABLE
            && content.is_none()
            && tokens(&label).len() <= 2;
        let number = only_number(&label).filter(|_| is_option).map(|(written, _)| written);
        let is_turn = |event: &&&Event| event.typed().is_some() || event.oracle().is_some();
        let since = events[..position].iter().rfind(is_turn);
        let next = events[position..].iter().find(is_turn).and_then(|event| event.oracle());
        let removes = next.is_some_and(|oracle| !oracle.present)
            && since.is_none_or(|event| event.typed().is_none())
            && !(event.oracle().is_some() && steps.last().is_some_and(|last| !last.removes));
        let mut roles = if content.is_some() { Roles::default() } else { widget.roles() };
        let is_last = events.get(position + 1).is_some_and(|next| next.oracle().is_some());
        if removes && is_last && roles.is_empty() {
            roles.add(Role::Delete, 1.0);
        }
        let mut event = event.clone();
        if event.event_type == EventType::Stepping {
            let is_system = event.action.as_ref().is_some_and(Act::is_system);
            event.event_type = if is_system { EventType::System } else { EventType::Gui };
        }
        steps.push(Step {
            value: event.typed().or(number).map(str::to_owned),
            row: typed_in(&typed, &beside).cloned(),
            typed: typed.clone(),
            ends_form: steps.last().is_some_and(|last| last.value.is_some()),
            event,
            widget,
            roles,
            content,
            removes,
        });
        typed.extend(events[position].typed().map(str::to_owned));
    }
    steps
}
