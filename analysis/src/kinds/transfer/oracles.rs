//! Words an oracle of the source for a screen of the target.

use tandem_shared::gui_test::{Act, Attribute, Event, EventType, Oracle, Selector};

use super::{
    candidates::{Candidate, ScreenCandidates, widgets},
    features::{Evidence, Feature},
    matcher::{Matcher, Widget},
    source::{OWN, Step, is_distinct, item_of, named_in},
    words::{as_number, is_negative, numbers},
};
use crate::screen::Observation;

/// An oracle for the target that holds on the screen in hand.
pub(super) struct Carried {
    pub event: Event,
    pub score: f32,
    pub pair: Evidence,
    /// It expects the source's own text or data, and not just something that means the same.
    pub is_literal: bool,
}

/// What an oracle expects that no app may word differently.
struct Facts<'a> {
    typed: Option<&'a String>,
    numbers: Vec<(&'a str, f64)>,
}

impl<'a> Facts<'a> {
    fn of(step: &'a Step, oracle: &'a Oracle) -> Self {
        let Some(label) = oracle.selector.label() else {
            return Self { typed: step.content.as_ref(), numbers: Vec::new() };
        };
        let typed = named_in(&step.typed, label);
        let rest = typed.map_or(vec![label], |typed| label.split(typed.as_str()).collect());
        Self { typed, numbers: rest.into_iter().flat_map(numbers).collect() }
    }

    fn are_in(&self, label: &str) -> bool {
        self.typed.is_none_or(|typed| label.contains(typed))
            && self.numbers.iter().all(|(_, value)| numbers(label).any(|(_, own)| own == *value))
    }

    /// Whether a screen would hardly show them by chance.
    fn are_distinct(&self) -> bool {
        let digits = self.numbers.iter().flat_map(|(written, _)| written.chars());
        self.typed.is_some() || digits.filter(char::is_ascii_digit).count() >= 3
    }

    /// The only fact, as `label` writes it.
    fn only_in<'b>(&'b self, label: &'b str) -> Option<&'b str> {
        match (self.typed, &self.numbers[..]) {
            (Some(typed), []) => Some(typed),
            (None, [(_, value)]) => {
                numbers(label).find(|(_, own)| own == value).map(|(text, _)| text)
            }
            _ => None,
        }
    }
}

/// The ways to assert on `survey` what `step` asserts to be shown. The `earlier`
/// screens led there.
pub(super) fn presences(
    step: &Step,
    oracle: &Oracle,
    earlier: &[&Observation],
    survey: &ScreenCandidates,
    threshold: f32,
    matcher: &Matcher,
) -> Vec<Carried> {
    let facts = Facts::of(step, oracle);
    let expected = oracle.selector.label();
    let mut source = Widget { usage: Widget::LABEL.into(), ..step.widget.clone() };
    match &oracle.selector {
        _ if step.event.has_widget() => {}
        Selector::Id(id) => source.id = id.rsplit('/').next().unwrap_or_default().to_owned(),
        other => source.text = other.label().unwrap_or_default().to_owned(),
    }
    let is_typed = |text: &str| step.typed.iter().any(|typed| typed == text);
    let checks_field = step.widget.usage == Widget::FILLABLE && is_typed(&step.widget.text);
    // If the target has the very words, as for the name of an item, then others mean something else.
    let is_known = expected.filter(|text| is_distinct(text)).is_some_and(|text| {
        let mut views = earlier.iter().copied().chain([&survey.shown]).map(|shown| &shown.view);
        views.any(|view| {
            view.app_nodes().any(|node| view.node(node).label().lines().any(|line| line == text))
        })
    });
    let is_entered =
        |&(_, value): &(&str, f64)| step.typed.iter().any(|typed| as_number(typed) == Some(value));
    // A number that was entered for an item is the test's own data, as long as it is that item's.
    let owner =
        step.row.as_ref().filter(|_| matches!(&facts.numbers[..], [one] if is_entered(one)));
    let likenesses = matcher.compare(&source, &widgets(&survey.labels));
    let mut carried = Vec::new();
    for (candidate, likeness) in survey.labels.iter().zip(likenesses) {
        let (label, node) = (candidate.label(), survey.shown.view.node(candidate.node));
        // A field shows what was typed into it, whatever the app makes of that.
        let is_echo = node.is_editable() && is_typed(label.trim_end_matches('\n'));
        let quotes = expected.filter(|expected| label.contains(expected));
        if !facts.are_in(label) || (is_echo && !checks_field) || (is_known && quotes.is_none()) {
            continue;
        }
        if owner.is_some_and(|item| survey.is_apart(candidate, item)) {
            continue;
        }
        let is_literal =
            facts.are_distinct() || quotes.is_some_and(|text| text.chars().count() >= 3);
        let is_opposite =
            is_negative(label) != is_negative(&format!("{} {}", source.text, source.content_desc));
        let may_be_quoted = quotes.is_some() && facts.typed.is_none();
        if is_opposite && !may_be_quoted && Some(label) != expected {
            continue;
        }
        // A button's label offers to do what a message says has been done, and a snackbar goes.
        let is_unfit = match is_literal {
            true => node.short_id().contains("snackbar") != source.id.contains("snackbar"),
            false => candidate.clickable && step.event.get("clickable") == "false",
        };
        let is_own_row = owner.is_some() && item_of(&step.items, &candidate.widget)[1] == owner;
        // A label that none of the test's data ties down is as any other widget on the screen.
        let usage = match is_literal {
            true => Feature::Quoted,
            false if facts.numbers.is_empty() => Feature::Control,
            false => Feature::SameNumber,
        };
        let pair = (likeness.evidence(usage))
            .with(Feature::Reworded, usage == Feature::Control)
            .with(Feature::SameRow, is_own_row)
            .with(Feature::OtherKind, is_unfit);
        let score = matcher.chance(&pair);
        let part = quotes.or(facts.only_in(label)).filter(|_| is_literal);
        let selector =
            select(oracle, candidate, part, facts.typed.is_some() || part.is_some_and(is_typed));
        if let Some(selector) = selector.filter(|_| is_literal || score >= threshold) {
            let act = Act::Wait(Oracle { selector, ..oracle.clone() });
            let event = survey.event(candidate, EventType::Oracle, act);
            carried.push(Carried { event, score, pair, is_literal });
        }
    }
    carried
}

/// Picks out `candidate` by `part` of its label, or else by all of it or by its id.
fn select(
    source: &Oracle,
    candidate: &Candidate,
    part: Option<&str>,
    was_typed: bool,
) -> Option<Selector> {
    let Widget { class, text, id, .. } = &candidate.widget;
    let attribute = if text.is_empty() { Attribute::Description } else { Attribute::Text };
    let value = part.unwrap_or(candidate.label()).to_owned();
    let can_be_quoted = !(value.contains('"') && value.contains('\''));
    match source.selector {
        Selector::Id(_) if part.is_none() && !id.is_empty() => Some(Selector::Id(id.clone())),
        _ if value.is_empty() => None,
        // Text that was typed is in its field from then on, so only its class can tell that it was kept.
        Selector::Text(_) if attribute == Attribute::Text && part.is_some() && !was_typed => {
            Some(Selector::Text(value))
        }
        _ if can_be_quoted => {
            let whole = value == candidate.label();
            Some(Selector::Path { class: class.clone(), attribute, value, whole })
        }
        _ => (attribute == Attribute::Text).then_some(Selector::Text(value)),
    }
}

/// Asserts that what `oracle` names has gone from a screen that showed it earlier. `matches` are
/// the source's steps so far with their counterparts.
pub(super) fn absence<'a>(
    step: &Step,
    oracle: &Oracle,
    earlier: &[&Observation],
    now: &Observation,
    matches: impl DoubleEndedIterator<Item = (&'a Event, &'a Event, f32)>,
) -> Option<Carried> {
    let containing = |value: &str| {
        let (class, attribute) = ("*".to_owned(), Attribute::Description);
        let described = Selector::Path { class, attribute, value: value.to_owned(), whole: false };
        [Selector::Text(value.to_owned()), described].into_iter().filter({
            let is_usable = !value.is_empty();
            let can_be_quoted = !(value.contains('"') && value.contains('\''));
            move |selector| is_usable && (can_be_quoted || matches!(selector, Selector::Text(_)))
        })
    };
    let is_about = |source: &Event| match &oracle.selector {
        Selector::Id(id) => source.resource_id().rsplit('/').next() == id.rsplit('/').next(),
        other => other.label().is_some_and(|label| {
            source.get("text").contains(label) || source.get("content-desc").contains(label)
        }),
    };
    let own =
        oracle.selector.label().into_iter().flat_map(containing).map(|selector| (selector, 1.0));
    // What the test typed is its own data, and nothing else can stand for it.
    let typed = oracle.selector.label().filter(|label| step.typed.iter().any(|own| own == label));
    let shows_typed = |target: &Event| {
        let labels = OWN.map(|key| target.get(key).to_lowercase());
        typed.is_none_or(|typed| labels.iter().any(|label| label.contains(&typed.to_lowercase())))
    };
    let matches =
        matches.rev().filter(|(source, target, _)| is_about(source) && shows_typed(target));
    let counterparts = matches.flat_map(|(_, target, score)| {
        let id = Some(target.resource_id()).filter(|id| !id.is_empty()).map(Selector::Id);
        let labels = OWN.into_iter().flat_map(|key| containing(target.get(key)));
        labels.chain(id).map(move |selector| (selector, score))
    });
    own.chain(counterparts).find_map(|(selector, score)| {
        let oracle = Oracle { selector, ..oracle.clone() };
        holds(step, &oracle, earlier, now).then(|| Carried {
            event: now.describe(None, EventType::Oracle, Act::Wait(oracle.clone())),
            score,
            pair: Evidence::default(),
            is_literal: score == 1.0,
        })
    })
}

/// Whether `oracle` holds `now`, and not only because the place of what has gone is out of sight.
/// A search's results are such a place, even on a screen of their own.
pub(super) fn holds(
    step: &Step,
    oracle: &Oracle,
    earlier: &[&Observation],
    now: &Observation,
) -> bool {
    let shows_results = step.query.as_ref().is_some_and(|query| now.has_in_field(query));
    // While its name stands in a field, an item may be shown only as a suggestion.
    let is_echo = |shown: &Observation| {
        oracle.selector.label().is_some_and(|label| shown.has_in_field(label))
    };
    let showed_it = |shown: &&Observation| {
        let mut witnesses = shown.view.witnesses(oracle);
        let witness = witnesses.find(|&node| !shown.view.node(node).is_editable());
        !is_echo(shown)
            && witness.is_some_and(|witness| shows_results || is_same_place(shown, witness, now))
    };
    now.view.satisfies(oracle) && (oracle.present || earlier.iter().any(showed_it))
}

/// Whether `now` is the screen that showed `witness`. Anything is gone from another screen, from
/// another tab and from behind a dialog.
fn is_same_place(then: &Observation, witness: usize, now: &Observation) -> bool {
    let row = then.view.node(witness).bounds;
    let around = then.names(&|node| {
        let node = then.view.node(node);
        node.clickable && node.bounds.intersection(&row).height() == 0
    });
    let left = around.intersection(&now.names(&|node| now.view.node(node).clickable)).count();
    let [filter, own_filter] = [then, now].map(|shown| {
        shown.names(&|node| {
            let node = shown.view.node(node);
            node.checked && node.class.ends_with("RadioButton")
        })
    });
    then.is_same_screen(now) && filter == own_filter && left * 2 >= around.len()
}
