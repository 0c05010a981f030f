//! What each step of the source test is about, read from the test alone.

use tandem_shared::gui_test::{Act, Event, EventType, Test};

use super::{
    matcher::Widget,
    words::{Role, Roles, as_number, only_number, tokens},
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
    /// The names of the items that the test is about: those texts, and what it both touches and
    /// asserts, or expects to go.
    pub items: Vec<String>,
    /// The one of those that its widget shows, as a list's row does.
    pub content: Option<String>,
    /// The one that stands beside its widget, as beside a row's own button.
    pub row: Option<String>,
    /// The labels that may say which row it is about, the likeliest first.
    pub mentions: Vec<String>,
    /// It is the last of so many taps on a button that adds one.
    pub counts: Option<usize>,
    /// For an oracle, the first of the actions since the oracles before it.
    pub since: usize,
    /// The source showed what the oracle expects before this step, so earlier ones are not its cause.
    pub shown_by: Option<usize>,
    /// What the source has searched for, in the actions from `since` on.
    pub query: Option<String>,
    /// It comes right after a value was entered, or after the boxes that follow one were ticked.
    pub ends_form: bool,
    /// The next oracle is that something has gone, and nothing is typed on the way to it.
    pub removes: bool,
    /// The next step types, and this one follows no value.
    pub opens_form: bool,
    /// It types what a later oracle expects.
    pub is_echoed: bool,
}

/// How many steps before and after a step may name the row that it is about.
const MENTIONS: usize = 4;
/// The keys of a widget's own labels, and of those beside it.
pub(super) const OWN: [&str; 2] = ["text", "content-desc"];
const BESIDE: [&str; 2] = ["nearby", "sibling_text"];

/// Numbers and single letters turn up by chance.
pub(super) fn is_distinct(text: &str) -> bool {
    text.chars().count() >= 3 && text.contains(char::is_alphabetic)
}

/// Whether `label` shows what was `typed`: a text as it is, and a number as its only one.
fn echoes(label: &str, typed: &str) -> bool {
    match as_number(typed) {
        Some(number) => only_number(label).is_some_and(|(_, own)| own == number),
        None => is_distinct(typed) && label.contains(typed),
    }
}

/// The longest of the `items` that `label` shows.
pub(super) fn named_in<'a>(items: &'a [String], label: &str) -> Option<&'a String> {
    let shown = items.iter().filter(|item| is_distinct(item) && label.contains(item.as_str()));
    shown.max_by_key(|item| item.len())
}

/// The item that `widget` stands for, and the one in whose row it is. "Remove Milk" is of the row.
pub(super) fn item_of<'a>(items: &'a [String], widget: &Widget) -> [Option<&'a String>; 2] {
    let label = format!("{} {}", widget.text, widget.content_desc);
    let named = named_in(items, &label);
    let command = named.and_then(|item| label.split(item.as_str()).next()).unwrap_or_default();
    let roles = Widget { text: command.to_owned(), ..Widget::default() }.roles();
    if [Role::Add, Role::Delete, Role::Edit, Role::Menu].iter().any(|&role| roles.has(role)) {
        return [None, named];
    }
    [named, named_in(items, &format!("{} {}", widget.atm_neighbor, widget.sibling_text))]
}

/// Whether the oracle at `position` of the `source` may be about how the app opens. If taps come
/// before it, they may only have closed an introduction, but then the test's point lies further on.
pub(super) fn is_about_opening(source: &[&Event], position: usize) -> bool {
    let (before, after) = source.split_at(position);
    let mut later = after.iter().skip_while(|event| !event.is_action());
    !before.iter().any(|event| event.is_action())
        || (before.iter().all(|event| event.typed().is_none())
            && causes(source, position).1.is_none()
            && later.any(|event| event.oracle().is_some()))
}

impl Step {
    pub(crate) fn is_typing(&self) -> bool {
        self.event.typed().is_some()
    }

    pub(crate) fn is_oracle(&self) -> bool {
        self.event.oracle().is_some()
    }

    /// Whether it is a tap, a long press or a swipe.
    pub(crate) fn is_touch(&self) -> bool {
        matches!(self.event.action, Some(Act::Click | Act::LongPress | Act::SwipeRight))
    }

    /// Whether it types, picks or counts up to a value.
    pub(crate) fn enters(&self) -> bool {
        self.value.is_some() || self.counts.is_some()
    }

    /// Whether it is a touch that enters no value.
    pub(crate) fn is_command(&self) -> bool {
        self.is_touch() && !self.enters()
    }

    pub(crate) fn is_toggle(&self) -> bool {
        let class = self.event.get("class");
        ["CheckBox", "Switch"].iter().any(|name| class.contains(name))
            || self.event.get("checkable") == "true"
    }

    /// Whether it types a name that an oracle expects, so that the test is lost without it.
    pub(crate) fn names_an_item(&self) -> bool {
        self.is_echoed && self.value.as_deref().is_some_and(is_distinct)
    }

    /// Whether its widget is `item`, or stands in the row of that.
    pub fn is_about(&self, item: &str) -> bool {
        self.content.iter().chain(&self.row).any(|own| own.contains(item))
    }

    /// Whether both steps are on one widget of the source app.
    pub(crate) fn shares_widget(&self, other: &Self) -> bool {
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

fn expected(event: &Event) -> Option<&str> {
    event.oracle()?.selector.label().filter(|label| is_distinct(label))
}

/// Whether `event` touches a widget that has `text` under one of the `keys`.
fn touches(event: &Event, keys: [&str; 2], text: &str) -> bool {
    event.is_action()
        && event.typed().is_none()
        && keys.iter().any(|key| event.get(key).contains(text))
}

/// The items that the app had of its own, and that the test is about.
fn given_items(events: &[&Event]) -> Vec<String> {
    let typed: Vec<_> = events.iter().filter_map(|event| event.typed()).collect();
    let item = |event: &&Event| {
        let label =
            expected(event).filter(|label| !typed.iter().any(|text| text.contains(label)))?;
        let shows = |keys| events.iter().filter(move |event| touches(event, keys, label));
        let is_command = shows(OWN).any(|event| {
            let widget = Widget::of(event, Widget::CLICKABLE);
            let [content, _] = item_of(&[label.to_owned()], &widget).map(|item| item.is_some());
            content && widget.class.ends_with("Button")
        });
        let is_touched = shows(OWN).chain(shows(BESIDE)).next().is_some();
        let goes = event.oracle().is_some_and(|oracle| !oracle.present);
        ((is_touched || goes) && !is_command).then(|| label.to_owned())
    };
    events.iter().filter_map(item).collect()
}

fn mentions(events: &[&Event], position: usize) -> Vec<String> {
    let own = BESIDE.map(|key| events[position].get(key));
    let earlier = events[..position].iter().rev().take(MENTIONS).flat_map(|event| {
        let [text, description] = OWN.map(|key| event.get(key));
        [event.typed().or(expected(event)).unwrap_or(text), description, event.get("nearby")]
    });
    let later = events[position..].iter().take(MENTIONS).filter_map(|event| expected(event));
    let labels = own.into_iter().chain(earlier).chain(later).flat_map(str::lines);
    labels.filter(|label| is_distinct(label)).map(str::to_lowercase).collect()
}

/// See [`Step::since`] and [`Step::shown_by`].
fn causes(events: &[&Event], position: usize) -> (usize, Option<usize>) {
    let Some(last) = events[..position].iter().rposition(|event| event.is_action()) else {
        return (0, None);
    };
    let since = events[..last].iter().rposition(|event| event.oracle().is_some());
    let since = since.map_or(0, |oracle| oracle + 1);
    let is_present = events[position].oracle().is_some_and(|oracle| oracle.present);
    let shown_by = expected(events[position]).filter(|_| is_present).and_then(|label| {
        // What stands beside a form's button may be the field with that text.
        let is_typed = events[since..last]
            .iter()
            .any(|event| event.typed().is_some_and(|text| text.contains(label)));
        (since..=last).rev().find_map(|at| match touches(events[at], OWN, label) {
            true => (at < last).then_some(at + 1),
            false => (!is_typed && touches(events[at], BESIDE, label)).then_some(at),
        })
    });
    (since, shown_by)
}

/// Whether the step at `position` is on the way to an oracle that something has gone. After typing,
/// the way begins with a touch on the item, since a new name or a search makes it go too.
fn is_removal(events: &[&Event], position: usize) -> bool {
    let is_turn = |event: &&Event| event.typed().is_some() || event.oracle().is_some();
    let later = events[position..].iter().skip_while(|event| !is_turn(event));
    let gone = later.map_while(|event| event.oracle()).find(|oracle| !oracle.present);
    let Some(gone) = gone.filter(|_| !is_turn(&events[position])) else { return false };
    let is_on_it = |at: usize| {
        let item = gone.selector.label();
        item.is_some_and(|item| touches(events[at], OWN, item) || touches(events[at], BESIDE, item))
    };
    let turn = events[..position].iter().rposition(is_turn);
    turn.is_none_or(|turn| events[turn].typed().is_none() || (turn + 2..=position).any(is_on_it))
}

/// The steps of `test`, without those that an earlier transfer left empty.
pub(super) fn steps(test: &Test) -> Vec<Step> {
    let events: Vec<_> = test.events.iter().filter(|event| event.action.is_some()).collect();
    let (mut steps, mut typed, given) = (Vec::<Step>::new(), Vec::new(), given_items(&events));
    for (position, &event) in events.iter().enumerate() {
        let usage = match event {
            _ if event.typed().is_some() || event.get("class").ends_with("EditText") => {
                Widget::FILLABLE
            }
            _ if event.oracle().is_some() => Widget::LABEL,
            _ => Widget::CLICKABLE,
        };
        let (widget, items) = (Widget::of(event, usage), [&given[..], &typed[..]].concat());
        let [content, row] = item_of(&items, &widget).map(Option::<&String>::cloned);
        let label = format!("{} {}", widget.text, widget.content_desc);
        let is_tap = event.action == Some(Act::Click) && usage == Widget::CLICKABLE;
        let is_option = is_tap && content.is_none() && tokens(&label).len() <= 2;
        let number = only_number(&label).filter(|_| is_option).map(|(written, _)| written);
        let last = steps.last();
        let is_gone = event.oracle().is_some_and(|oracle| !oracle.present);
        let removes =
            is_removal(&events, position) || (is_gone && last.is_some_and(|last| last.removes));
        // A tap on the text that was just typed picks a suggestion.
        let picks = is_tap && content.is_some() && last.is_some_and(|last| last.value == content);
        let is_echoed = event.typed().is_some_and(|typed| {
            let mut labels =
                events[position..].iter().filter_map(|later| later.oracle()?.selector.label());
            // A search finds what was there already.
            let hint = Widget { text: event.get("hint").to_owned(), ..Widget::default() };
            let is_query = [&widget, &hint].iter().any(|own| own.roles().has(Role::Search));
            labels.any(|label| label == typed || (!is_query && echoes(label, typed)))
        });
        let mut roles = if content.is_some() { Roles::default() } else { widget.roles() };
        if picks {
            roles.add(Role::Confirm, 1.0);
        }
        let next = events.get(position + 1);
        if removes && next.is_some_and(|next| next.oracle().is_some()) && roles.is_empty() {
            roles.add(Role::Delete, 1.0);
        }
        let is_alike =
            |other: &&&Event| other.action == event.action && is_same_widget(other, event);
        let taps = events[..=position].iter().rev().take_while(is_alike).count();
        let is_counter = is_tap && (taps > 1 || roles.has(Role::Increase));
        let (since, shown_by) = causes(&events, position);
        let searching = steps[since..].iter().skip_while(|step| !step.roles.has(Role::Search));
        let query = searching.filter_map(|step| step.event.typed()).last().map(str::to_owned);
        let ends_form =
            last.is_some_and(|last| last.enters() || (last.ends_form && last.is_toggle()));
        let mut own = event.clone();
        if own.event_type == EventType::Stepping {
            let is_system = own.action.as_ref().is_some_and(Act::is_system);
            own.event_type = if is_system { EventType::System } else { EventType::Gui };
        }
        steps.push(Step {
            value: event.typed().or(number).map(str::to_owned),
            typed: typed.clone(),
            mentions: mentions(&events, position),
            counts: Some(taps).filter(|_| is_counter && next.filter(is_alike).is_none()),
            ends_form,
            event: own,
            widget,
            roles,
            items,
            content,
            row,
            since,
            shown_by,
            query,
            removes,
            opens_form: !ends_form && next.is_some_and(|next| next.typed().is_some()),
            is_echoed,
        });
        typed.extend(event.typed().map(str::to_owned));
    }
    steps
}

#[cfg(test)]
pub(super) mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// Reads a test whose events have no `event_type`.
    pub fn events(mut test: Value) -> Vec<Event> {
        for event in test.as_array_mut().unwrap() {
            let waits = event["action"][0].as_str().unwrap().starts_with("wait");
            event["event_type"] = if waits { "oracle" } else { "gui" }.into();
        }
        Test::read(test.to_string().as_bytes()).unwrap().events
    }

    fn tap(text: &str) -> Value {
        json!({"text": text, "action": ["click"]})
    }

    fn typing(hint: &str, text: &str) -> Value {
        json!({"hint": hint, "action": ["send_keys", text]})
    }

    fn wait(until: &str, text: &str) -> Value {
        json!({"action": [format!("wait_until_text_{until}"), 1, "text", text]})
    }

    fn which(test: &Value, is_so: fn(&Step) -> bool) -> Vec<usize> {
        let steps = steps(&Test { events: events(test.clone()) });
        (0..steps.len()).filter(|&at| is_so(&steps[at])).collect()
    }

    #[test]
    fn a_removal_after_typing_begins_with_a_touch_on_the_item() {
        let (kept, gone) = (wait("presence", "Porto"), wait("invisible", "Lisbon"));
        let item = tap("Lisbon");
        let plain = json!([typing("City", "Lisbon"), item, item, tap("Delete"), kept, gone]);
        assert_eq!(which(&plain, |step| step.roles.has(Role::Confirm)), [1]);
        assert_eq!(which(&plain, |step| step.removes), [2, 3]);
        let renames = json!([typing("City", "Porto"), tap("Save"), wait("invisible", "Lisbon")]);
        assert!(which(&renames, |step| step.removes).is_empty());
    }

    #[test]
    fn an_oracle_echoes_a_name_or_a_number_but_not_a_query() {
        let test = json!([
            typing("Search", "port"),
            typing("City", "Lisbon"),
            typing("Nights", "4"),
            typing("Guests", "2"),
            wait("presence", "Lisbon airport"),
            wait("presence", "4 nights"),
            wait("presence", "240"),
        ]);
        assert_eq!(which(&test, |step| step.is_echoed), [1, 2]);
        assert_eq!(which(&test, Step::names_an_item), [1]);
    }
}
