//! What can be done on a screen, named so that it is recognised next time.

use fnv::FnvHashMap;
use rand::Rng;
use tandem_shared::{
    action::{Action, Direction},
    campaign::Weights,
    kinds::explore::map::ActionCandidate,
    setting::Setting,
    strategy::Strategy,
};

use super::{api::Situation, input};
use crate::text::{join, mix, shape};
use tandem_shared::ids::ActionId;

/// A kind of event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gesture {
    Tap(usize),
    LongTap(usize),
    Scroll(usize, Direction),
    Type(usize),
    Back,
    Home,
    Launch,
    Rotate,
}

impl Gesture {
    /// The node that it touches.
    pub fn node(self) -> Option<usize> {
        match self {
            Self::Tap(node) | Self::LongTap(node) | Self::Scroll(node, _) | Self::Type(node) => {
                Some(node)
            }
            Self::Back | Self::Home | Self::Launch | Self::Rotate => None,
        }
    }

    pub fn action(self, situation: &Situation<'_>, rng: &mut impl Rng) -> Action {
        let view = situation.view;
        match self {
            Self::Tap(node) => Action::Tap { target: view.describe(node) },
            Self::LongTap(node) => Action::LongTap { target: view.describe(node) },
            Self::Scroll(node, direction) => {
                Action::Scroll { target: view.describe(node), direction }
            }
            Self::Type(node) => {
                let text = input::fitting(view.node(node), view.context(node), rng);
                Action::Type { target: view.describe(node), text }
            }
            Self::Back => Action::Back,
            Self::Home => Action::Home,
            Self::Launch => Action::Launch,
            Self::Rotate => Action::Rotate { rotated: !situation.rotated },
        }
    }
}

/// One thing to do.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Choice {
    pub gesture: Gesture,
    pub candidate: ActionCandidate,
}

/// Names a screen and what has been entered on it: a rotation can lose only what is there.
pub(super) fn injection_site(situation: &Situation<'_>, is_typed: impl Fn(&str) -> bool) -> u64 {
    let view = situation.view;
    let nodes = || view.widgets.iter().map(|&widget| (widget, view.node(widget)));
    let filled = nodes().any(|(_, node)| node.is_editable() && is_typed(&node.text));
    let checked = nodes().filter(|(_, node)| node.checked).count().min(2);
    let selected = nodes()
        .filter(|(_, node)| node.selected)
        .fold(0, |hash, (w, _)| mix(hash, view.caption(w)));
    let screen = join(mix(view.layout().0, situation.activity), selected);
    join(screen, u64::from(filled) | (checked as u64) << 1)
}

/// Everything that the screen reacts to.
pub(super) fn all(
    situation: &Situation<'_>,
    weights: Weights,
    is_typed: impl Fn(&str) -> bool,
) -> Vec<Choice> {
    let view = situation.view;
    let screen = mix(view.layout().0, situation.activity);
    // Save does one thing on an empty form and another on a full one.
    let fields = || view.app_nodes().map(|node| view.node(node)).filter(|node| node.is_editable());
    let filled = fields().filter(|field| is_typed(&field.text)).count();
    let form = if filled == 0 { 0 } else { 1 + u64::from(filled == fields().count()) };
    let mut choices = Vec::new();
    let mut add = |gesture, weight: u16, key: u64, prior: f32| {
        let candidate = ActionCandidate { key: ActionId(key), prior, ..ActionCandidate::default() };
        choices.extend((weight > 0).then_some(Choice { gesture, candidate }));
    };
    let mut rows: FnvHashMap<u64, u16> = FnvHashMap::default();
    for index in view.app_nodes() {
        let node = view.node(index);
        let reacts = node.clickable
            || node.long_clickable
            || node.scrollable
            || node.checkable
            || node.is_editable();
        // A picker is turned by scrolling, and each of its values would count as a new control.
        if !reacts
            || !node.enabled
            || view.is_in_picker(index)
            || view.is_under_drawer(index)
            || !(situation.is_usable)(index)
        {
            continue;
        }
        let caption = view.caption(index);
        let wording = if is_typed(caption) { String::new() } else { shape(caption) };
        let path = mix(view.paths[index], situation.activity);
        let key = mix(path, &wording);
        let row = rows.entry(path).or_default();
        *row += 1;
        // The tenth row of a list is seldom unlike the first, but the tenth button may be.
        let is_row =
            view.screen().subtree(index).iter().filter(|inner| !inner.label().is_empty()).count()
                > 1;
        let fading = if is_row { 0.7f32 } else { 0.95 }.powi(i32::from(*row) - 1);
        if node.is_editable() {
            let prior = if is_typed(&node.text) { 0.02 } else { 1.5 };
            add(Gesture::Type(index), weights.edit, join(key, u64::from(*row)), prior);
        } else if node.clickable || node.checkable {
            let key = join(key, form << 1 | u64::from(node.checked));
            // These only lead back, and are taken anyway whenever the way needs them.
            let retreats =
                node.description == "Navigate up" || caption.eq_ignore_ascii_case("cancel");
            let prior = if retreats {
                0.01
            } else if node.selected {
                0.1
            } else {
                fading
            };
            add(Gesture::Tap(index), weights.tap, key, prior);
        }
        if node.long_clickable && !node.is_editable() {
            // Android makes every icon with a description show that as a tooltip.
            let is_icon = !node.description.is_empty() && node.end == index + 1;
            add(
                Gesture::LongTap(index),
                weights.long_tap,
                mix(path, "hold"),
                if is_icon { 0.02 } else { 0.6 },
            );
        }
        if node.scrollable && !node.clickable {
            let sideways = node.class.contains("Pager") || node.class.contains("Horizontal");
            let [on, back] = if sideways {
                [Direction::Right, Direction::Left]
            } else {
                [Direction::Down, Direction::Up]
            };
            add(Gesture::Scroll(index, on), weights.scroll, mix(join(path, screen), "on"), 0.7);
            add(Gesture::Scroll(index, back), weights.scroll, mix(join(path, screen), "back"), 0.1);
        }
    }
    add(Gesture::Back, weights.back, mix(screen, "back"), 0.4);
    let finishes = situation
        .in_force
        .iter()
        .any(|held| held.changes().contains(&Setting::DontKeepActivities(true)));
    add(Gesture::Home, 1, mix(screen, "home"), if finishes { 1.0 } else { 0.02 });
    add(Gesture::Launch, 1, mix(0, "launch"), 0.1);
    let (weight, prior) =
        if situation.rotated { (weights.upright, 0.5) } else { (weights.sideways, 0.05) };
    let weight = if situation.in_force.iter().any(Strategy::resizes) { 0 } else { weight };
    add(Gesture::Rotate, weight, join(mix(screen, "rotate"), situation.rotated.into()), prior);
    choices
}
