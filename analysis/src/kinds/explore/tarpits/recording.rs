//! A trace, reduced as it is read to its steps and one capture of each distinct screen.

use std::collections::BTreeMap;

use fnv::FnvHashMap;
use tandem_shared::{action::Action, screen::Rect};

use super::{
    own,
    tree::{Abstract, Id, StepError, Tree, text},
    vet::StepRules,
};
use crate::{policy::abstraction::screen_of, screen::View};

/// A view of a [`Screen`].
pub(super) struct Shape {
    /// As VET writes it.
    pub id: Box<str>,
    pub is_named: bool,
    pub class: Box<str>,
    pub depth: u16,
    pub bounds: Rect,
    pub label: Box<str>,
    /// Whether every capture of the screen had this label.
    pub is_steady: bool,
}

impl Shape {
    /// The resource's name without its package; empty if it has none.
    pub fn short_id(&self) -> &str {
        self.id.rsplit('/').next().filter(|_| self.is_named).unwrap_or_default()
    }
}

/// What Tandem's explorer knows a screen by. Two screens that agree in either are one place.
#[derive(Clone, Copy)]
pub(super) struct Identity {
    /// [`View::layout`], which stays when the content changes.
    pub kind: u64,
    /// Its activity and title, which stay when an error appears or the keyboard hides a part.
    pub title: u64,
}

/// The earliest capture with one digest.
pub(super) struct Screen {
    pub activity: String,
    pub digest: [u8; 16],
    /// Only for one of Tandem's own.
    pub identity: Option<Identity>,
    pub captured: u64,
    pub views: Vec<Shape>,
}

/// An action, and the screen that it was taken on.
pub(super) struct Step {
    /// Its position in [`Recording::screens`].
    pub screen: usize,
    /// The position in that screen of the view acted on.
    pub source: Option<usize>,
    /// The action in plain words.
    pub words: String,
    /// Whether the app was started, reset or restarted just before.
    pub is_fresh: bool,
    /// Whether the app was reset just before.
    pub is_reset: bool,
    pub vet: StepRules,
}

/// The steps of one run.
pub struct Recording {
    pub(super) id: String,
    /// By time. A faulty capture has only a time.
    pub(super) steps: BTreeMap<u64, Option<Step>>,
    pub(super) screens: Vec<Screen>,
    positions: FnvHashMap<([u8; 16], Option<u64>), usize>,
    views: usize,
    is_restarted: bool,
    is_reset: bool,
}

impl Recording {
    /// An empty recording of the trace named `id`.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            steps: BTreeMap::new(),
            screens: Vec::new(),
            positions: FnvHashMap::default(),
            views: 0,
            is_restarted: false,
            is_reset: false,
        }
    }

    /// Adds the file `{millis}.json` of a trace in VET's format. Files may come in any order.
    pub fn add_file(&mut self, millis: u64, bytes: &[u8]) -> Result<(), StepError> {
        self.steps.insert(millis, None);
        let tree = Tree::parse(bytes)?;
        self.add(millis, &tree, None, None)
    }

    /// Adds the next of Tandem's own actions, with the screen that it was taken on.
    pub fn push(&mut self, millis: u64, view: &View, activity: &str, action: &Action) {
        let earliest = self.steps.last_key_value().map_or(0, |(last, _)| last.saturating_add(1));
        let action = &view.as_received(action);
        let tree = own::tree(view, activity, Some(action));
        let identity = Identity { kind: view.layout().0, title: screen_of(view, activity).0 };
        // Our own trees have every field that a step needs.
        let _ = self.add(millis.max(earliest), &tree, Some(identity), Some(action));
        (self.is_restarted, self.is_reset) = (*action == Action::Launch, false);
    }

    /// Notes that the app's data was cleared, and the app started, before the next action.
    pub fn mark_reset(&mut self) {
        self.is_reset = true;
    }

    /// How many steps it has, and how many views its distinct screens have: its cost in memory.
    pub fn size(&self) -> (usize, usize) {
        (self.steps.len(), self.views)
    }

    /// The steps whose captures can be used, in order.
    pub(super) fn usable(&self) -> impl Iterator<Item = (u64, &Step)> {
        self.steps.iter().filter_map(|(&millis, step)| Some((millis, step.as_ref()?)))
    }

    fn add(
        &mut self,
        millis: u64,
        tree: &Tree<'_>,
        identity: Option<Identity>,
        action: Option<&Action>,
    ) -> Result<(), StepError> {
        let Some(seen) = tree.abstracted()? else { return Ok(()) };
        let source = seen.views.iter().position(|kept| kept.view.is_source.is_some());
        let step = Step {
            screen: self.intern(millis, &seen, identity),
            source,
            words: action.map_or_else(|| words(tree, &seen, source), Action::to_string),
            is_fresh: self.is_restarted || self.is_reset,
            is_reset: self.is_reset,
            vet: StepRules::of(tree, &seen),
        };
        self.steps.insert(millis, Some(step));
        Ok(())
    }

    fn intern(&mut self, millis: u64, seen: &Abstract<'_>, identity: Option<Identity>) -> usize {
        let key = (seen.digest, identity.map(|identity| identity.kind));
        let position = *self.positions.entry(key).or_insert(self.screens.len());
        let Some(known) = self.screens.get_mut(position) else {
            self.views += seen.views.len();
            self.screens.push(Screen::of(millis, seen, identity));
            return position;
        };
        let is_earlier = millis < known.captured;
        known.captured = known.captured.min(millis);
        for (shape, kept) in known.views.iter_mut().zip(&seen.views) {
            shape.is_steady &= *shape.label == *kept.view.label();
            if is_earlier {
                (shape.bounds, shape.label) = (kept.bounds, kept.view.label().into());
            }
        }
        position
    }
}

impl Screen {
    fn of(captured: u64, seen: &Abstract<'_>, identity: Option<Identity>) -> Self {
        let views = seen.views.iter().map(|kept| Shape {
            id: kept.view.id_or_none().into(),
            is_named: matches!(kept.view.id, Some(Id::Name(_))),
            class: text(&kept.view.class).into(),
            depth: kept.depth,
            bounds: kept.bounds,
            label: kept.view.label().into(),
            is_steady: true,
        });
        let (activity, digest) = (seen.activity.to_owned(), seen.digest);
        Self { activity, digest, identity, captured, views: views.collect() }
    }

    /// A view and its descendants.
    pub fn subtree(&self, view: usize) -> &[Shape] {
        let Some((top, rest)) = self.views.get(view..).and_then(<[_]>::split_first) else {
            return &[];
        };
        let below = rest.iter().take_while(|shape| shape.depth > top.depth).count();
        &self.views[view..=view + below]
    }
}

/// A recorded action, as Tandem words its own.
fn words(tree: &Tree<'_>, seen: &Abstract<'_>, source: Option<usize>) -> String {
    let Some(source) = source else {
        return match tree.ua_type {
            Some(100) => Action::Back.to_string(),
            Some(7) => "Open the menu".to_owned(),
            _ => "Touch an unknown view".to_owned(),
        };
    };
    let top = &seen.views[source];
    let inside = seen.views[source + 1..].iter().take_while(|kept| kept.depth > top.depth);
    let mut labels = [top].into_iter().chain(inside).map(|kept| kept.view.label());
    let target = tandem_shared::action::Target {
        class: text(&top.view.class).to_owned(),
        resource_id: top.view.id.as_ref().map_or("".into(), |_| top.view.id_or_none()).into(),
        label: labels.find(|label| !label.is_empty()).unwrap_or_default().to_owned(),
        ..Default::default()
    };
    if tree.ua_type == Some(1) { Action::LongTap { target } } else { Action::Tap { target } }
        .to_string()
}
