//! The widgets of a screen of the target, and how well each answers a step of the source.

use tandem_shared::{
    gui_test::{Act, Event, EventType},
    screen::Node,
};

use super::{
    inventory::{Inventory, Lead},
    matcher::{Matcher, Widget},
    source::{Step, is_distinct, item_of},
    words::{Role, Roles, as_number, is_about_marked, only_number},
};
use crate::policy::abstraction::state_of;
use crate::screen::Observation;
use tandem_shared::ids::StateId;

/// A screen with more widgets is a long list, whose first rows stand for the others.
const MAX_CANDIDATES: usize = 150;
/// The score of two widgets that show the same typed text, and of an option that is a value.
const SAME_CONTENT: f32 = 0.9;
const SAME_VALUE: f32 = 0.75;
/// The score of widgets that do one job in different ways, as a row and its own menu button do.
const SAME_JOB: f32 = 0.6;

/// A widget of the target.
pub(super) struct Candidate {
    pub node: usize,
    pub widget: Widget,
    pub roles: Roles,
    pub clickable: bool,
    pub long_clickable: bool,
    pub checkable: bool,
}

/// A screen of the target.
pub(super) struct ScreenCandidates {
    pub shown: Observation,
    pub state: StateId,
    pub fields: Vec<Candidate>,
    /// What can be touched. Any label can be swiped, and the hierarchy does not say to what effect.
    pub controls: Vec<Candidate>,
    /// What an oracle can be about.
    pub labels: Vec<Candidate>,
}

impl Candidate {
    pub fn label(&self) -> &str {
        let Widget { text, content_desc, .. } = &self.widget;
        if text.is_empty() { content_desc } else { text }
    }

    /// The item of the test that it stands for.
    pub fn content<'a>(&self, step: &'a Step) -> Option<&'a String> {
        item_of(&step.items, &self.widget)[0]
    }

    /// Whether it is a row that goes by the same name as the one that `step` is on.
    pub(crate) fn is_row_of(&self, step: &Step) -> bool {
        let [own, theirs] = [&self.widget, &step.widget].map(|widget| {
            let label = widget.text.lines().chain(widget.content_desc.lines()).next();
            label.filter(|_| !widget.class.ends_with("Button"))
        });
        self.roles.is_empty() && own.is_some_and(is_distinct) && own == theirs
    }

    /// Whether it is the option for `value`.
    pub fn offers(&self, value: &str) -> bool {
        match as_number(value) {
            Some(number) => only_number(self.label()).is_some_and(|(_, own)| own == number),
            None => self.label().eq_ignore_ascii_case(value),
        }
    }
}

impl ScreenCandidates {
    pub fn new(shown: Observation, inventory: &Inventory) -> Self {
        let view = &shown.view;
        let candidates = |usage: &str, wanted: &dyn Fn(usize, &Node) -> bool| {
            let is_shown = |node: &Node| node.visible && node.bounds.area() > 0;
            let nodes =
                view.app_nodes().filter(|&at| is_shown(view.node(at)) && wanted(at, view.node(at)));
            let candidate = |node| {
                let mut widget =
                    Widget::of(&shown.describe(Some(node), EventType::Gui, Act::Click), usage);
                widget.file_name = inventory.icon(&widget.id).to_owned();
                let control = view.control_of(node).map(|control| view.node(control));
                let has = |flag: fn(&Node) -> bool| control.is_some_and(flag);
                Candidate {
                    node,
                    roles: widget.roles(),
                    widget,
                    clickable: has(|control| control.clickable),
                    long_clickable: has(|control| control.long_clickable),
                    checkable: has(|control| control.checkable),
                }
            };
            nodes.take(MAX_CANDIDATES).map(candidate).collect()
        };
        let is_control = |at, node: &Node| {
            let control = view.control_of(at).map(|control| view.node(control));
            view.face(at) == at
                && control.is_none_or(|control| control.enabled && !control.is_editable())
                && (!node.label().is_empty() || (node.clickable && !node.scrollable))
        };
        Self {
            state: state_of(view, &shown.activity),
            fields: candidates(Widget::FILLABLE, &|_, node| node.is_editable() && node.enabled),
            controls: candidates(Widget::CLICKABLE, &is_control),
            labels: candidates(Widget::LABEL, &|at, node| {
                !node.label().is_empty() || (node.end == at + 1 && !node.resource_id.is_empty())
            }),
            shown,
        }
    }

    pub fn event(&self, candidate: &Candidate, event_type: EventType, act: Act) -> Event {
        self.shown.event(Some(candidate.node), event_type, act)
    }

    /// Whether both show the same fields, whatever is in them.
    pub(crate) fn is_same_form(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|survey| {
            let fields = survey.fields.iter().map(|field| &field.widget);
            fields.map(|field| (&field.activity, &field.id, &field.parent_text))
        });
        ours.eq(theirs)
    }

    /// Whether `label` is in a row of a list that shows `item` in another.
    pub(crate) fn is_apart(&self, label: &Candidate, item: &str) -> bool {
        let view = &self.shown.view;
        let bounds = |node| view.control_of(node).map(|control| view.node(control).bounds);
        let named = self.labels.iter().filter(|other| other.label().contains(item));
        let rows: Vec<_> = named.filter_map(|other| bounds(other.node)).collect();
        bounds(label.node).is_some_and(|own| {
            !rows.is_empty() && rows.iter().all(|row| row.intersection(&own).height() == 0)
        })
    }

    /// How well each field takes the value of `step`.
    pub(crate) fn field_scores(&self, step: &Step, matcher: &Matcher) -> Vec<f32> {
        let source = Widget { usage: Widget::FILLABLE.into(), ..step.widget.clone() };
        let likenesses = matcher.compare(&source, &widgets(&self.fields));
        let score = |(field, likeness): (&Candidate, super::Likeness)| {
            let is_secret = self.shown.view.node(field.node).password;
            let holds = step.content.as_ref().map(|content| field.label().contains(content));
            let is_unfit = is_secret != (step.event.get("password") == "true")
                || field.roles.has(Role::Search) != step.roles.has(Role::Search)
                // The source changes what it had typed, and this field would take something new.
                || holds == Some(false);
            match likeness.meaning(0.0) {
                score if holds == Some(true) => score.max(SAME_CONTENT),
                score if is_unfit => score * 0.6,
                score => score,
            }
        };
        self.fields.iter().zip(likenesses).map(score).collect()
    }

    /// How well each control answers `step`. `in_form` is whether a value was just entered here.
    pub(crate) fn control_scores(&self, step: &Step, in_form: bool, matcher: &Matcher) -> Vec<f32> {
        let likenesses = matcher.compare(&step.widget, &widgets(&self.controls));
        let (was_checkable, submits) = (step.is_toggle(), step.ends_form && in_form);
        let lists_ours = step.row.is_some()
            && self
                .controls
                .iter()
                .any(|control| control.clickable && control.content(step) == step.row.as_ref());
        let score = |(control, likeness): (&Candidate, super::Likeness)| {
            let [content, row] = item_of(&step.items, &control.widget);
            let roles = if content.is_some() { Roles::default() } else { control.roles };
            let role = step.roles.likeness(&roles, submits);
            let is_at_odds = role == 0.0 && !roles.is_empty() && !step.roles.is_empty();
            let score = likeness.meaning(role) * if is_at_odds { 0.6 } else { 1.0 };
            let ours = step.content.as_ref().or(step.row.as_ref());
            let theirs = content.or(row);
            let is_menu = |roles: &Roles| roles.has(Role::Menu);
            let is_own_row = ours.is_some() && ours == theirs;
            match &step.value {
                Some(value) if control.offers(value) && content.is_none() => score.max(SAME_VALUE),
                Some(_) if step.is_typing() => 0.0,
                Some(_) if only_number(control.label()).is_some() => score * 0.3,
                _ if was_checkable && control.checkable && is_own_row => SAME_CONTENT,
                _ if was_checkable && step.sweeps && content.is_some() && is_own_row => SAME_JOB,
                _ if content.is_some() && content == step.content.as_ref() => {
                    // Touching a check box ticks it, and does not choose its row.
                    if control.checkable == was_checkable {
                        SAME_CONTENT + score / 10.0
                    } else {
                        0.3
                    }
                }
                _ if step.clears() && is_about_marked(control.label()) => score.max(SAME_VALUE),
                // A suggestion submits the field that it completes.
                _ if submits
                    && control.clickable
                    && content.is_some_and(|own| self.shown.has_in_field(own)) =>
                {
                    SAME_JOB
                }
                _ if step.picks && submits && content.is_none() && role > 0.0 => SAME_JOB,
                // What can be done with a row comes up by a touch on it, or by its own menu button.
                _ if is_own_row && content.is_some() && is_menu(&step.roles) => {
                    if control.checkable { 0.3 } else { SAME_JOB }
                }
                _ if is_own_row && step.content.is_some() && is_menu(&roles) && !was_checkable => {
                    SAME_JOB
                }
                _ if is_menu(&step.roles) && theirs.is_none() && lists_ours => score * 0.4,
                _ if is_menu(&step.roles) && theirs.is_some() && step.sweeps => score * 0.3,
                _ if content.is_some() => score * 0.5,
                // Such as "Remove Milk" for "Remove Tea".
                _ if ours.is_some() && row.is_some() && ours != row => score * 0.5,
                _ if step.content.is_some() && role == 0.0 => score * 0.5,
                _ => (score + if theirs.is_some() { 0.05 } else { 0.0 }).min(1.0),
            }
        };
        self.controls.iter().zip(likenesses).map(score).collect()
    }

    /// Whether `control` is another row's twin of a control in the row that the test is about.
    pub(crate) fn is_other_row(&self, control: &Candidate, step: &Step) -> bool {
        let is_twin = |other: &&Candidate| {
            (&other.widget.class, &other.widget.id, other.label())
                == (&control.widget.class, &control.widget.id, control.label())
        };
        let twins: Vec<_> = self.controls.iter().filter(is_twin).map(|twin| twin.node).collect();
        if twins.len() < 2 {
            return false;
        }
        let row =
            |&twin: &usize| (twin, self.shown.view.row_of(twin, &twins).join("\n").to_lowercase());
        let rows: Vec<_> = twins.iter().map(row).collect();
        let typed = step
            .typed
            .iter()
            .rev()
            .filter(|text| is_distinct(text))
            .map(|text| text.to_lowercase());
        let verdict = |mention: String| {
            let named: Vec<_> = rows.iter().filter(|(_, row)| row.contains(&mention)).collect();
            (1..twins.len())
                .contains(&named.len())
                .then(|| named.iter().all(|(twin, _)| *twin != control.node))
        };
        let own = step.content.iter().chain(&step.row).map(|item| item.to_lowercase());
        own.chain(step.mentions.iter().cloned()).chain(typed).find_map(verdict).unwrap_or(false)
    }

    /// The score of the best answer to `step` here; 0 for an oracle.
    pub fn best(&self, step: &Step, in_form: bool, matcher: &Matcher) -> f32 {
        let mut scores = Vec::new();
        if step.value.is_some() || (step.is_touch() && step.widget.usage == Widget::FILLABLE) {
            scores = self.field_scores(step, matcher);
        }
        if step.is_touch() || step.is_typing() {
            let controls = self.controls.iter().zip(self.control_scores(step, in_form, matcher));
            let can_be_touched = |control: &Candidate| {
                control.clickable || control.long_clickable || step.content.is_some()
            };
            scores.extend(
                controls.filter(|(control, _)| can_be_touched(control)).map(|(_, score)| score),
            );
        }
        scores.into_iter().fold(0.0, f32::max)
    }
}

pub(super) fn widgets(candidates: &[Candidate]) -> Vec<&Widget> {
    candidates.iter().map(|candidate| &candidate.widget).collect()
}

impl Lead {
    /// How much more likely `control` is to be on the way, as it seems to lead to this widget.
    pub fn pull(&self, control: &Candidate, matcher: &Matcher) -> f32 {
        if self.doors.contains(&control.widget.id)
            || (self.in_menu && control.roles.has(Role::Menu))
        {
            return 0.25;
        }
        let likenesses = matcher.compare(&self.place, &[&control.widget]);
        likenesses.iter().map(|likeness| (likeness.words - 0.3) * 0.3).fold(0.0, f32::max)
    }
}
