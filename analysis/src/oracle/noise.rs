//! What varies by itself, and so says nothing about a setting.

use fnv::FnvHashSet;
use serde::{Deserialize, Serialize};

use super::Pairing;
use crate::{
    screen::View,
    text::{mix, shape},
};

/// One thing that is not compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mask {
    /// The numbers in one wording of one widget.
    Digits(u64),
    /// A widget's label and state.
    Content(u64),
    /// Whether a widget is there at all.
    Presence(u64),
}

/// The masks learnt for an app.
#[derive(Clone, Debug, Default)]
pub struct Noise(FnvHashSet<Mask>);

/// More than any app needs; it bounds an agent's memory on an app whose tree never repeats.
const MAX_MASKS: usize = 20_000;

impl Noise {
    /// Adds a mask, and says whether it is new.
    pub fn add(&mut self, mask: Mask) -> bool {
        self.0.len() < MAX_MASKS && self.0.insert(mask)
    }

    /// The masks for what differs between two sights of one screen that no setting has touched.
    pub fn between(first: &View, second: &View) -> Vec<Mask> {
        let pairing = Pairing::new(first, second, false);
        // Different screens would teach that nothing on either can be trusted, and so would one
        // that is still loading.
        if pairing.missing.len().min(pairing.extra.len()) > pairing.pairs.len()
            || first.in_app() != second.in_app()
            || first.is_blank() != second.is_blank()
            || first.spinners().count() != second.spinners().count()
        {
            return Vec::new();
        }
        let mut masks = Self::between_labels(first, second, &pairing);
        for (view, alone) in [(first, &pairing.missing), (second, &pairing.extra)] {
            masks.extend(alone.iter().map(|&widget| Mask::Presence(view.key(widget))));
        }
        masks
    }

    /// The masks for the labels that moved on while nothing was touched. A widget that came or
    /// went meanwhile is no noise: that is how anything loads.
    pub fn over_time(earlier: &View, later: &View) -> Vec<Mask> {
        Self::between_labels(earlier, later, &Pairing::new(earlier, later, false))
    }

    fn between_labels(first: &View, second: &View, pairing: &Pairing) -> Vec<Mask> {
        let mut masks = Vec::new();
        for pair in &pairing.pairs {
            let (ours, theirs) = (first.node(pair.reference), second.node(pair.mutant));
            let state =
                |node: &tandem_shared::screen::Node| (node.checked, node.selected, node.enabled);
            if (&ours.text, &ours.description, state(ours))
                == (&theirs.text, &theirs.description, state(theirs))
            {
                continue;
            }
            let wording = digits_key(first, pair.reference);
            if state(ours) == state(theirs) && wording == digits_key(second, pair.mutant) {
                masks.push(Mask::Digits(wording));
            } else {
                masks.push(Mask::Content(first.key(pair.reference)));
                masks.push(Mask::Content(second.key(pair.mutant)));
            }
        }
        masks
    }

    /// Whether the difference between two paired widgets is noise.
    pub(super) fn hides_change(&self, ours: (&View, usize), theirs: (&View, usize)) -> bool {
        let wording = digits_key(ours.0, ours.1);
        self.hides_content(ours.0, ours.1)
            || self.hides_content(theirs.0, theirs.1)
            || (wording == digits_key(theirs.0, theirs.1)
                && self.0.contains(&Mask::Digits(wording)))
    }

    pub(super) fn hides_content(&self, view: &View, widget: usize) -> bool {
        self.0.contains(&Mask::Content(view.key(widget))) || self.hides_presence(view, widget, view)
    }

    /// Masks are learnt with no setting changed, so a translated screen has those of `reference`.
    pub(super) fn hides_presence(&self, view: &View, widget: usize, reference: &View) -> bool {
        [view.key(widget), view.key_at(widget, reference.place())]
            .into_iter()
            .any(|key| self.0.contains(&Mask::Presence(key)))
    }
}

fn digits_key(view: &View, widget: usize) -> u64 {
    let node = view.node(widget);
    mix(mix(view.paths[widget], &shape(&node.text)), &shape(&node.description))
}
