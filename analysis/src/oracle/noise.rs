//! What varies by itself, and so says nothing about a setting.

use std::time::Duration;

use fnv::FnvHashSet;
use serde::{Deserialize, Serialize};

use tandem_shared::screen::Node;

use super::{Pairing, arrangement::rearranged};
use crate::{
    screen::View,
    text::{CLOCK, mix, shape},
};

/// One thing that is not compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mask {
    /// The numbers in one wording of one widget.
    Digits(u64),
    /// The same, where they are a clock or a timer and only a little apart.
    Ticks(u64),
    /// The order and the position of a list's rows.
    Arrangement(u64),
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
        masks.extend(Self::between_lists(first, second, &pairing));
        for (view, alone) in [(first, &pairing.missing), (second, &pairing.extra)] {
            masks.extend(alone.iter().map(|&widget| Mask::Presence(view.key(widget))));
        }
        masks
    }

    /// The same for two plays, in which a clock or a timer may stand anywhere.
    pub fn across_plays(first: &View, second: &View) -> Vec<Mask> {
        let is_clock = |&&widget: &&usize| CLOCK.is_in(first.node(widget).label());
        let clocks: FnvHashSet<_> =
            first.widgets.iter().filter(is_clock).map(|&it| digits_key(first, it)).collect();
        let narrowed = |mask| match mask {
            Mask::Digits(key) if clocks.contains(&key) => Mask::Ticks(key),
            other => other,
        };
        Self::between(first, second).into_iter().map(narrowed).collect()
    }

    /// The masks for the labels that moved on while nothing was touched. A widget that came or
    /// went meanwhile is no noise: that is how anything loads.
    pub fn over_time(earlier: &View, later: &View) -> Vec<Mask> {
        Self::between_labels(earlier, later, &Pairing::new(earlier, later, false))
    }

    /// The masks for the lists whose rows stand otherwise, though no setting has touched them.
    pub(crate) fn between_lists(first: &View, second: &View, pairing: &Pairing) -> Vec<Mask> {
        let lists = rearranged([first, second], pairing).into_iter();
        lists.map(|found| Mask::Arrangement(first.paths[found.list])).collect()
    }

    fn between_labels(first: &View, second: &View, pairing: &Pairing) -> Vec<Mask> {
        let mut masks = Vec::new();
        for pair in &pairing.pairs {
            let (ours, theirs) = (first.node(pair.reference), second.node(pair.mutant));
            let state = |node: &Node| (node.checked, node.selected, node.enabled);
            if (&ours.text, &ours.description, state(ours))
                == (&theirs.text, &theirs.description, state(theirs))
            {
                continue;
            }
            let wording = digits_key(first, pair.reference);
            if state(ours) == state(theirs) && wording == digits_key(second, pair.mutant) {
                let ticks = are_in_step(ours, theirs, Duration::ZERO);
                masks.push(if ticks { Mask::Ticks(wording) } else { Mask::Digits(wording) });
            } else {
                masks.push(Mask::Content(first.key(pair.reference)));
                masks.push(Mask::Content(second.key(pair.mutant)));
            }
        }
        masks
    }

    /// Whether the difference between two paired widgets is noise. Their timers may be `lag` apart.
    pub(super) fn hides_change(
        &self,
        ours: (&View, usize),
        theirs: (&View, usize),
        lag: Duration,
    ) -> bool {
        let wording = digits_key(ours.0, ours.1);
        let only_digits_vary = || {
            self.0.contains(&Mask::Digits(wording))
                || (self.0.contains(&Mask::Ticks(wording))
                    && are_in_step(ours.0.node(ours.1), theirs.0.node(theirs.1), lag))
        };
        self.hides_content(ours.0, ours.1)
            || self.hides_content(theirs.0, theirs.1)
            || (wording == digits_key(theirs.0, theirs.1) && only_digits_vary())
    }

    pub(super) fn hides_arrangement(&self, view: &View, list: usize) -> bool {
        self.0.contains(&Mask::Arrangement(view.paths[list]))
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

/// Whether two labels such as `24:59` are no further apart than two devices' timers can be.
fn are_in_step(ours: &Node, theirs: &Node, lag: Duration) -> bool {
    const SKEW: Duration = Duration::from_secs(15);
    let seconds = |node: &Node| {
        let mut parts = CLOCK.0.find(node.label())?.as_str().split(':');
        parts.try_fold(0, |sum: u64, part| Some(sum * 60 + part.parse::<u64>().ok()?))
    };
    seconds(ours).zip(seconds(theirs)).is_some_and(|(a, b)| a.abs_diff(b) <= (SKEW + lag).as_secs())
}
