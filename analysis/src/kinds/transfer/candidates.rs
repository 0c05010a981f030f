//! The widgets of a screen of the target, and how well each answers a step of the source.

use tandem_shared::{
    gui_test::{Act, Event, EventType},
    screen::Node,
};

use super::{
    features::{Evidence, Feature},
    inventory::{Inventory, Lead},
    matcher::{Likeness, Matcher, Widget},
    source::{Step, is_distinct, item_of},
    words::{Role, Roles, as_number, only_number},
};
use crate::policy::abstraction::state_of;
use crate::screen::Observation;
use tandem_shared::ids::StateId;

/// A screen with more widgets is a long list, whose first rows stand for the others.
const MAX_CANDIDATES: usize = 150;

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

    /// What speaks for each field's taking the value of `step`.
    pub(crate) fn field_matches(&self, step: &Step, matcher: &Matcher) -> Vec<Evidence> {
        let source = Widget { usage: Widget::FILLABLE.into(), ..step.widget.clone() };
        let pair = |(field, likeness): (&Candidate, Likeness)| {
            let is_secret = self.shown.view.node(field.node).password;
            // The source may change what it had typed.
            let holds = step.content.as_ref().map(|content| field.label().contains(content));
            let is_unfit = is_secret != (step.event.get("password") == "true")
                || field.roles.has(Role::Search) != step.roles.has(Role::Search);
            (likeness.evidence(Feature::Field))
                .with(Feature::SameData, holds == Some(true))
                .with(Feature::OtherData, holds == Some(false))
                .with(Feature::OtherKind, is_unfit)
                .with(Feature::Alone, (self.fields.len() as f32).recip())
        };
        self.fields.iter().zip(matcher.compare(&source, &widgets(&self.fields))).map(pair).collect()
    }

    /// What speaks for each control's answering `step`. `in_form` is whether a value was just
    /// entered here.
    pub(crate) fn control_matches(
        &self,
        step: &Step,
        in_form: bool,
        matcher: &Matcher,
    ) -> Vec<Evidence> {
        let submits = step.ends_form && in_form && !step.is_toggle();
        let ours = step.content.as_ref().or(step.row.as_ref());
        let pair = |(control, likeness): (&Candidate, Likeness)| {
            let [content, row] = item_of(&step.items, &control.widget);
            let roles = if content.is_some() { Roles::default() } else { control.roles };
            let role = step.roles.likeness(&roles, submits);
            let is_own_row = ours.is_some() && ours == content.or(row);
            let offers =
                step.value.as_ref().map(|value| control.offers(value) && content.is_none());
            let is_same = offers.unwrap_or(content.is_some() && content == step.content.as_ref());
            let is_about_data = offers.is_some() || content.or(step.content.as_ref()).is_some();
            let leaves = [Role::Cancel, Role::Back, Role::Menu].iter().any(|&it| roles.has(it));
            // A suggestion submits the field that it completes.
            let may_submit = !leaves && content.is_none_or(|own| self.shown.has_in_field(own));
            let is_placed = match submits {
                true => roles.has(Role::Confirm) || roles.has(Role::Add),
                false => step.opens_form && !in_form && roles.has(Role::Add),
            };
            (likeness.evidence(Feature::Control))
                .with(Feature::SameRole, role)
                .with(
                    Feature::OtherRole,
                    role == 0.0 && !roles.is_empty() && !step.roles.is_empty(),
                )
                .with(Feature::SameData, is_same)
                .with(Feature::SameRow, is_own_row && !is_same)
                .with(
                    Feature::OtherData,
                    !is_same && !is_own_row && (is_about_data || ours.and(row).is_some()),
                )
                .with(
                    Feature::OtherKind,
                    control.checkable != step.is_toggle() || (step.opens_form && in_form),
                )
                .with(Feature::Submits, submits && may_submit && control.clickable)
                .with(Feature::SamePlace, is_placed)
                .with(Feature::Alone, (self.controls.len() as f32).recip())
        };
        let likenesses = matcher.compare(&step.widget, &widgets(&self.controls));
        self.controls.iter().zip(likenesses).map(pair).collect()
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
        let mut pairs = Vec::new();
        if step.value.is_some() || (step.is_touch() && step.widget.usage == Widget::FILLABLE) {
            pairs = self.field_matches(step, matcher);
        }
        if step.is_touch() {
            let controls = self.controls.iter().zip(self.control_matches(step, in_form, matcher));
            pairs.extend(controls.filter(|(it, _)| it.clickable).map(|(_, pair)| pair));
        }
        pairs.iter().map(|pair| matcher.chance(pair)).fold(0.0, f32::max)
    }
}

pub(super) fn widgets(candidates: &[Candidate]) -> Vec<&Widget> {
    candidates.iter().map(|candidate| &candidate.widget).collect()
}

impl Lead {
    /// How far `control` seems to lead to this widget, up to 1.
    pub fn pull(&self, control: &Candidate, matcher: &Matcher) -> f32 {
        if self.doors.contains(&control.widget.id)
            || (self.in_menu && control.roles.has(Role::Menu))
        {
            return 1.0;
        }
        let likenesses = matcher.compare(&self.place, &[&control.widget]);
        likenesses.iter().map(|likeness| likeness.words).fold(0.0, f32::max)
    }
}
