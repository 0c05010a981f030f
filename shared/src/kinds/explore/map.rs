//! What exploring has shown of an app: its screens, what they offer, and where that leads.
//!
//! Ids are hashes of what they name, so the maps of different devices merge without coordination.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{blob::BlobId, stored::Stored};

/// An app's model, or a part of one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AppMap {
    pub package: String,
    /// The states that the app opened in after a reset.
    pub starts: BTreeSet<u64>,
    pub screens: BTreeMap<u64, MapScreen>,
    pub states: BTreeMap<u64, State>,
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
    pub screen: u64,
    /// Equal for screens of one activity that are built alike.
    pub layout: u64,
    pub offers: Vec<Offer>,
}

/// One thing to do. It is stored as a list, since a model is mostly offers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "(u64, u64, u64, f32)", into = "(u64, u64, u64, f32)")]
pub struct Offer {
    pub key: u64,
    /// Equal for the same control on any screen.
    pub widget: u64,
    /// Equal for the rows of a list; 0 if the fate of others says nothing about this one.
    pub family: u64,
    /// How likely it is to show something new the first time.
    pub promise: f32,
}

/// Where an offer led.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Way {
    pub from: u64,
    pub key: u64,
    /// None if the app crashed.
    pub to: Option<u64>,
    /// It led to something unlike all that was known.
    pub found: bool,
    /// The action in plain words.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
}

impl From<(u64, u64, u64, f32)> for Offer {
    fn from((key, widget, family, promise): (u64, u64, u64, f32)) -> Self {
        Self { key, widget, family, promise }
    }
}

impl From<Offer> for (u64, u64, u64, f32) {
    fn from(Offer { key, widget, family, promise }: Offer) -> Self {
        (key, widget, family, promise)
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
            let offers = state.offers.iter().map(|offer| (offer.key, offer.promise.to_bits()));
            (state.layout, offers.collect::<Vec<_>>())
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
