//! Rules out scripts without a device, from what the same events showed in earlier plays.

use std::{
    hash::{Hash, Hasher},
    sync::Arc,
};

use fnv::{FnvHashMap, FnvHashSet, FnvHasher};
use tandem_shared::{
    action::{Action, Step},
    finding::Symptom,
};

use crate::{episode::StepResult, oracle::Difference, screen::View};

/// What the reference showed after each series of events that has been played from a reset app.
pub(super) struct Foresight {
    /// The activity and the screen, by the hash of the events.
    shown: FnvHashMap<u64, (String, Arc<View>)>,
    /// Where the reference must be for the difference to show. A crash can show anywhere.
    activity: Option<String>,
    /// The paths of the reference's widgets that the difference is about.
    widgets: FnvHashSet<u64>,
    /// How many of those a screen must have.
    needed: usize,
}

/// Each event with a hash of it and all the events before it.
fn hashed<'a, T>(
    steps: impl Iterator<Item = (&'a Step, T)>,
) -> impl Iterator<Item = (&'a Action, u64, T)> {
    let mut hasher = FnvHasher::default();
    steps.filter_map(move |(step, with)| {
        let Step::Event(action) = step else { return None };
        action.hash(&mut hasher);
        Some((action, hasher.finish(), with))
    })
}

impl Foresight {
    /// `steps` end with the one that showed `difference`.
    pub fn new(difference: &Difference, steps: &[StepResult]) -> Self {
        let last = steps.last().filter(|_| !difference.site.symptom.is_crash());
        let reference = last.and_then(|last| last.seen.reference());
        let widgets = reference.into_iter().flat_map(|it| {
            let is_marked =
                |&node: &usize| difference.marks[0].contains(&it.view.node(node).bounds);
            it.view.widgets.iter().copied().filter(is_marked).map(|node| it.view.paths[node])
        });
        let widgets: FnvHashSet<_> = widgets.collect();
        // Any one label can look wrong, but a dialog is known by most of its widgets.
        let share = if difference.site.symptom == Symptom::WrongScreen { 2 } else { usize::MAX };
        let mut foresight = Self {
            shown: FnvHashMap::default(),
            activity: reference.map(|it| it.activity.clone()),
            needed: widgets.len().div_ceil(share),
            widgets,
        };
        foresight.learn(steps);
        foresight
    }

    pub fn learn(&mut self, steps: &[StepResult]) {
        for (_, key, played) in hashed(steps.iter().map(|played| (&played.step, played))) {
            // A screen that is still loading says nothing about what it will offer.
            let settled = played.seen.reference().filter(|it| it.view.spinners().next().is_none());
            if let Some(shown) = settled.filter(|it| !it.is_empty()) {
                self.shown.insert(key, (shown.activity.clone(), shown.view.clone()));
            }
        }
    }

    /// Whether the script needs a widget that will not be there, or never gets to the difference.
    pub fn rules_out(&self, script: &[Step]) -> bool {
        let (mut before, mut may_show): (Option<&View>, _) = (None, self.activity.is_none());
        for (action, key, ()) in hashed(script.iter().map(|step| (step, ()))) {
            if before.zip(action.target()).is_some_and(|(view, it)| view.resolve(it).is_none()) {
                return true;
            }
            let shown = self.shown.get(&key);
            before = shown.map(|(_, view)| &**view);
            may_show |= shown.is_none_or(|(activity, view)| {
                let paths: FnvHashSet<_> = view.widgets.iter().map(|&it| view.paths[it]).collect();
                self.activity.as_ref() == Some(activity)
                    && paths.intersection(&self.widgets).count() >= self.needed
            });
        }
        !may_show
    }
}
