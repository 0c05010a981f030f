//! Names a screen, its state and its actions finely enough to find the way back to each.

use tandem_shared::{
    campaign::Weights,
    kinds::explore::map::{ActionCandidate, State},
    screen::Node,
};

use super::model::{AppModel, UNREADY};
use super::{
    api::Situation,
    choices::{self, Choice, Gesture},
    input,
};
use crate::{
    screen::{View, view::is_picker},
    text::{join, mix, shape},
};
use tandem_shared::ids::{ActionId, LayoutId, ScreenId, StateId, WidgetId};

/// What stands for the widget of an action that touches none. Stored models hold these numbers.
pub(super) const BACK: WidgetId = WidgetId(1);
pub(super) const LAUNCH: WidgetId = WidgetId(2);
const HOME: WidgetId = WidgetId(3);
pub(super) const ROTATE: WidgetId = WidgetId(4);
/// A launch is the same action in every state.
pub(crate) const LAUNCHING: ActionId = ActionId(LAUNCH.0);
/// A screen with more states than this has content that keeps changing, such as a feed.
const MAX_VARIANTS: u32 = 32;
/// The prior of a Back that leaves the screen. One that closes the keyboard has more.
pub(super) const LEAVING: f32 = 0.01;
/// More check boxes than this are a list to choose from, and not terms to agree to.
const MAX_TERMS: usize = 3;

/// A screen as the model knows it.
pub(crate) struct AbstractState {
    pub id: StateId,
    pub screen: ScreenId,
    pub layout: LayoutId,
    pub choices: Vec<Choice>,
}

/// Stored models are mostly ids, and a clash of two costs no more than a wrong turn.
pub(crate) fn short(hash: u64) -> u64 {
    ((hash ^ hash >> 32) & u64::from(u32::MAX)).max(ROTATE.0 + 1)
}

/// The first text at the top of the front window that is neither a control nor in a list.
pub(crate) fn heading(view: &View) -> Option<&str> {
    let window = view.node(view.app_nodes().next()?).bounds;
    // A dialog is low for its width, and its title lies well inside it.
    let band = window.top + (window.height() / 5).max(window.width() / 4);
    let is_heading = |&widget: &usize| {
        let node = view.node(widget);
        let mut around = std::iter::once(widget).chain(view.screen().ancestors(widget));
        node.bounds.top < band
            && node.label().contains(char::is_alphabetic)
            && !node.class.ends_with("ImageView")
            && !around.any(|above| {
                let node = view.node(above);
                node.clickable || node.scrollable || node.is_editable()
            })
    };
    view.widgets.iter().copied().find(is_heading).map(|widget| view.node(widget).label())
}

/// What a person would call the screen; empty if it has no title.
pub(crate) fn title(view: &View) -> String {
    let tabs =
        view.app_nodes().filter(|&node| view.node(node).selected).map(|node| view.caption(node));
    // A tab's icon may be a glyph of a font that only the app has.
    let tabs = tabs.filter(|tab| tab.contains(char::is_alphanumeric));
    let mut parts: Vec<_> = heading(view).into_iter().chain(tabs).collect();
    parts.dedup();
    parts.join(" / ")
}

/// An activity under one title. A screen without one is named by how it is built.
pub(crate) fn screen_of(view: &View, activity: &str) -> ScreenId {
    ScreenId(short(match title(view) {
        title if title.is_empty() => mix(view.layout().0, activity),
        title => mix(mix(0, activity), &shape(&title)),
    }))
}

/// The same on every device and in every run.
pub(crate) fn state_of(view: &View, activity: &str) -> StateId {
    let situation =
        Situation { view, activity, is_usable: &|_| true, in_force: &[], rotated: false };
    AbstractState::of(&situation, Weights::default(), &AppModel::default()).id
}

/// Where dumps have no hints, an empty field shows its hint as its text.
fn is_filled(field: &Node) -> bool {
    let text = field.text.as_str();
    !text.is_empty()
        && (input::is_fitting(text)
            || (field.password && !text.contains(char::is_alphanumeric))
            || (!field.hint.is_empty() && text != field.hint))
}

/// What a form may insist on, and whether each has been given.
fn entries(view: &View) -> Vec<(usize, bool)> {
    // Compose marks a check box's role with an empty node inside it.
    let is_box = |index: usize| {
        let mut inside = view.screen().subtree(index).iter();
        view.node(index).checkable && inside.any(|node| node.class.ends_with("CheckBox"))
    };
    let is_list = view.app_nodes().filter(|&index| is_box(index)).count() > MAX_TERMS;
    let entry = |index: usize| match view.node(index) {
        node if !node.enabled || view.is_in_picker(index) => None,
        node if node.is_editable() => Some((index, is_filled(node))),
        node if !is_list && is_box(index) => Some((index, node.checked)),
        _ => None,
    };
    view.app_nodes().filter_map(entry).collect()
}

impl AbstractState {
    pub fn of(situation: &Situation<'_>, weights: Weights, model: &AppModel) -> Self {
        let Situation { view, activity, rotated, .. } = *situation;
        let ScreenId(screen) = screen_of(view, activity);
        let layout = short(mix(view.layout().0, activity));
        let entries = entries(view);
        let blanks = entries.iter().filter(|(_, is_given)| !is_given).count();
        let has_keyboard = view.keyboard().is_some();
        // The pages of a wizard share a title and a Next button; the parts of a list are one page.
        let moves =
            has_keyboard || rotated || view.app_nodes().any(|node| view.node(node).scrollable);
        let page = join(screen, if moves { 0 } else { layout });
        let mut choices = choices::all(situation, weights, input::is_fitting);

        let flags = u64::from(has_keyboard) | u64::from(rotated) << 1;
        let form = entries.iter().fold(flags, |form, &(_, given)| join(form, given.into()));
        let touched = choices.iter().filter_map(|choice| choice.gesture.node());
        let content = touched.fold(0, |hash, node| {
            let own = view.node(node);
            join(join(hash, widget_of(view, node)), u64::from(own.checked))
        });
        let mut id = short(join(join(page, form), content));
        if model.state(StateId(id)).is_none() && model.variants(ScreenId(screen)) >= MAX_VARIANTS {
            id = short(join(join(screen, layout), form));
        }

        let mut blank_prior = 1.5;
        for Choice { gesture, candidate } in &mut choices {
            let path = gesture.node().map_or(0, |node| join(screen, view.paths[node]));
            let widget = gesture.node().map_or(0, |node| widget_of(view, node));
            let entry = entries.iter().find(|(node, _)| Some(*node) == gesture.node());
            let ActionId(plain) = candidate.key;
            let (key, widget, family, prior) = match (*gesture, entry) {
                // A form is filled in from the top, in every state that it is met in.
                (Gesture::Type(_) | Gesture::Tap(_), Some((_, false))) => {
                    let prior = std::mem::replace(&mut blank_prior, 0.02);
                    (join(id, plain), widget, 0, prior)
                }
                (Gesture::Type(_) | Gesture::Tap(_), Some((_, true))) => {
                    (join(screen, plain), widget, 0, 0.005)
                }
                (Gesture::Tap(node), _) => {
                    let own = view.node(node);
                    let readiness = match blanks {
                        0 => 1.0,
                        _ if blanks == entries.len() => UNREADY,
                        _ => 0.03,
                    };
                    let key = join(join(join(page, widget), blanks as u64), own.checked.into());
                    let prior = if own.checkable { 0.5 } else { candidate.prior.sqrt() };
                    (key, widget, path, prior * readiness)
                }
                (Gesture::Type(_) | Gesture::LongTap(_), _) => {
                    (join(screen, plain), plain, plain, candidate.prior)
                }
                (Gesture::Scroll(..), _) => {
                    let family = join(screen, plain);
                    (join(id, plain), family, family, candidate.prior.powi(2) * 2.0)
                }
                // The keyboard may hide the rest of a form, which can wait until this part is full.
                (Gesture::Back, _) if has_keyboard => {
                    (join(id, BACK.0), BACK.0, 0, if blanks == 0 { 0.6 } else { 0.02 })
                }
                (Gesture::Back, _) => (join(page, BACK.0), BACK.0, 0, LEAVING),
                (Gesture::Launch, _) => (LAUNCH.0, LAUNCH.0, 0, 0.0),
                (Gesture::Home, _) => (join(screen, HOME.0), HOME.0, 0, candidate.prior / 4.0),
                (Gesture::Rotate, _) if rotated => (join(id, ROTATE.0), ROTATE.0, 0, 2.0),
                (Gesture::Rotate, _) => (join(screen, ROTATE.0), ROTATE.0, 0, 0.005),
            };
            let named = |hash| if hash <= ROTATE.0 { hash } else { short(hash) };
            *candidate = ActionCandidate {
                key: ActionId(named(key)),
                widget: WidgetId(named(widget)),
                family: WidgetId(named(family)),
                prior: (prior * 1000.0).round() / 1000.0,
            };
        }
        Self { id: StateId(id), screen: ScreenId(screen), layout: LayoutId(layout), choices }
    }

    pub fn state(&self) -> State {
        let candidates = self.choices.iter().map(|choice| choice.candidate).collect();
        State { screen: self.screen, layout: self.layout, candidates }
    }
}

/// Names a control by its place in the tree and its wording, on whichever screen.
fn widget_of(view: &View, node: usize) -> u64 {
    let caption = if view.node(node).checkable { view.context(node) } else { view.caption(node) };
    let is_value = input::is_fitting(caption) || is_picker(view.node(node));
    let wording = if is_value { String::new() } else { shape(caption) };
    mix(view.paths[node], &wording)
}
