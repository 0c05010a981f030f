//! Large apps made from a seed, so that an explorer is not fitted to any one of them.
//!
//! An app is a tree of menus, feeds and forms with links across it. It lies behind a sign-in, and
//! has sign-outs, traps and crashes at places that the seed chooses.

mod parts;
mod plan;

use std::{
    collections::{BTreeSet, VecDeque},
    sync::Arc,
};

use rand::{Rng, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

use crate::App;
use plan::{Part, Plan};

const FIXED_SCREENS: &str = include_str!("../../apps/generated.toml");
const SCREENS: std::ops::RangeInclusive<usize> = 150..=220;
const TOOLKITS: [&str; 3] = ["views", "compose", "flutter"];
const COLOURS: [&str; 5] = ["#1558B0", "#00695C", "#6A1B9A", "#AD1457", "#4E6B1F"];

impl App {
    /// The app `org.tandem.generatedSEED`, of 150 screens or more, with three crashes.
    ///
    /// Any address signs in with the password `open sesame`. The activities of its traps are named
    /// `Trap*`, and those that a signed-out user sees `SignedOut*`.
    pub fn generated(seed: u32) -> App {
        Self::embedded(&source(seed))
    }

    /// The same app with one activity for every screen but the sign-in, as is usual with Compose,
    /// Flutter and fragments.
    pub fn generated_in_one_activity(seed: u32) -> App {
        let mut app = Self::generated(seed);
        if let Some(file) = Arc::get_mut(&mut app.file) {
            let inner = file.screens.iter_mut().filter(|it| Some(it.0) != file.launcher.as_ref());
            inner.for_each(|(_, screen)| screen.class = Some(".MainActivity".into()));
        }
        app
    }

    /// The names of all its screens.
    pub fn screens(&self) -> BTreeSet<String> {
        self.file.screens.keys().cloned().collect()
    }

    /// The classes of all its activities.
    pub fn activities(&self) -> BTreeSet<String> {
        self.file.screens.keys().map(|screen| self.class(screen)).collect()
    }
}

fn source(seed: u32) -> String {
    let mut plan = Plan::new(ChaCha8Rng::seed_from_u64(seed.into()));
    let size = plan.rng.random_range(SCREENS);
    let mut open = VecDeque::new();
    while plan.screens.len() < size {
        // Mostly wide before deep, as apps are.
        let next = if plan.rng.random_ratio(1, 4) { open.pop_back() } else { open.pop_front() };
        let menu = next.unwrap_or_else(|| plan.any_menu(0..=6));
        let most = if plan.rng.random_ratio(1, 8) { 11 } else { 5 };
        for _ in 0..plan.rng.random_range(if menu == 0 { 5..=6 } else { 2..=most }) {
            let kinds = [(Part::Menu, 35), (Part::Page, 42), (Part::Feed, 8), (Part::Form, 9)];
            let kind = kinds.choose_weighted(&mut plan.rng, |kind| kind.1);
            open.extend(plan.add(menu, kind.map_or(Part::Page, |kind| kind.0)));
        }
    }
    plan.add_hazards();
    let colour = COLOURS.choose(&mut plan.rng).copied().unwrap_or_default();
    let toolkit = TOOLKITS[seed as usize % TOOLKITS.len()];
    format!(
        "package = 'org.tandem.generated{seed}'\ntoolkit = '{toolkit}'\ncolor = '{colour}'\n\
         untranslatable.app_name = 'Generated {seed}'\n{FIXED_SCREENS}{}",
        plan.text()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_fixes_an_app_in_which_something_opens_every_screen() {
        assert_eq!(source(7), source(7));
        let mut sizes = BTreeSet::new();
        for seed in (0..12).chain([u32::MAX]) {
            let (text, app) = (source(seed), App::generated(seed));
            let unopened =
                app.file.screens.keys().find(|name| !text.contains(&format!("('{name}'")));
            assert_eq!(unopened, None, "seed {seed}");
            assert_eq!(app.defects().len(), 3);
            for defect in app.defects().into_iter().filter(|_| seed < 3) {
                crate::ui::Walkthrough::verify(&app, defect).unwrap();
            }
            sizes.insert(app.activities().len());
        }
        assert_eq!(App::generated_in_one_activity(7).activities().len(), 2);
        assert!(sizes.len() > 6 && sizes.first() >= Some(&150), "{sizes:?}");
    }
}
