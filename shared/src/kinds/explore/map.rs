//! What exploring has shown of an app: its screens, what can be done on them, and where that leads.
//!
//! Ids are hashes of what they name, so the maps of different devices merge without coordination.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{
    blob::BlobId,
    ids::{ActionId, LayoutId, ScreenId, StateId, WidgetId},
    stored::Stored,
};

/// An app's model, or a part of one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AppMap {
    pub package: String,
    /// The states that the app opened in after a reset.
    pub starts: BTreeSet<StateId>,
    pub screens: BTreeMap<ScreenId, MapScreen>,
    pub states: BTreeMap<StateId, State>,
    pub ways: BTreeSet<Way>,
}

/// An activity under one title, or a dialog or menu over it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct MapScreen {
    pub activity: String,
    pub title: String,
    pub screenshot: Option<BlobId>,
}

/// A screen with one set of things to do: a form before and after it is filled in, say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub screen: ScreenId,
    /// Equal for screens of one activity that are built alike.
    pub layout: LayoutId,
    #[serde(rename = "offers")]
    pub candidates: Vec<ActionCandidate>,
}

/// One possible action in a state. It is stored as a list, since a model is mostly these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "(ActionId, WidgetId, WidgetId, f32)", into = "(ActionId, WidgetId, WidgetId, f32)")]
pub struct ActionCandidate {
    pub key: ActionId,
    /// Equal for the same control on any screen.
    pub widget: WidgetId,
    /// Equal for the rows of a list; the default id if what other actions did says nothing about this one.
    pub family: WidgetId,
    /// How likely the action is to show something new the first time.
    pub prior: f32,
}

/// Where an action led.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Way {
    pub from: StateId,
    pub key: ActionId,
    /// None if the app crashed.
    pub to: Option<StateId>,
    /// It led to something unlike all that was known.
    pub found: bool,
    /// The action in plain words.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
}

impl From<(ActionId, WidgetId, WidgetId, f32)> for ActionCandidate {
    fn from((key, widget, family, prior): (ActionId, WidgetId, WidgetId, f32)) -> Self {
        Self { key, widget, family, prior }
    }
}

impl From<ActionCandidate> for (ActionId, WidgetId, WidgetId, f32) {
    fn from(ActionCandidate { key, widget, family, prior }: ActionCandidate) -> Self {
        (key, widget, family, prior)
    }
}

impl AppMap {
    /// Takes in another part. The result does not depend on the order of merging.
    pub fn merge(&mut self, other: &Self) {
        self.package.clone_from(&other.package.clone().max(self.package.clone()));
        self.starts.extend(&other.starts);
        self.ways.extend(other.ways.iter().cloned());
        for (id, screen) in &other.screens {
            let known = self.screens.entry(*id).or_insert_with(|| screen.clone());
            if (screen.screenshot.is_none(), screen) < (known.screenshot.is_none(), &*known) {
                known.clone_from(screen);
            }
        }
        let rank = |state: &State| {
            let candidates =
                state.candidates.iter().map(|candidate| (candidate.key, candidate.prior.to_bits()));
            (state.layout, candidates.collect::<Vec<_>>())
        };
        for (id, state) in &other.states {
            let known = self.states.entry(*id).or_insert_with(|| state.clone());
            if rank(state) < rank(known) {
                known.clone_from(state);
            }
        }
    }
}

impl Stored for AppMap {
    const WHAT: &'static str = "app model";
    const FORMAT: u32 = 1;
}
