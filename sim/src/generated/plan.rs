//! The screens of a generated app, while they are put together.

use std::ops::RangeInclusive;

use rand::{
    Rng,
    seq::{IndexedRandom, SliceRandom},
};
use rand_chacha::ChaCha8Rng;

const QUALITIES: &str = "Recent Shared Saved Local Weekly Private Public Archived Upcoming Popular \
    Offline Family Team Travel Budget Garden Kitchen Studio Winter Daily Draft Starred Nearby Linked";
const THINGS: &str = "albums notes orders routes tickets lists reports recipes alerts devices cards \
    plans places groups files offers events lessons tracks badges invoices topics maps goals";

/// What can hang from a menu.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Menu,
    Page,
    /// A long list whose rows all open one screen.
    Feed,
    /// Pages of fields that must be valid, with a menu behind the last.
    Form,
}

/// One screen, as pieces of TOML.
#[derive(Default)]
pub(super) struct Screen {
    pub name: String,
    pub title: String,
    pub is_menu: bool,
    pub depth: usize,
    /// The steps to it from the home screen.
    pub way: Vec<String>,
    pub keys: Vec<String>,
    pub views: Vec<String>,
    pub actions: Vec<String>,
    pub overflow: Vec<String>,
}

pub(super) struct Plan {
    pub rng: ChaCha8Rng,
    /// The home screen is the first.
    pub screens: Vec<Screen>,
    pub defects: Vec<String>,
    titles: Vec<String>,
}

impl Plan {
    pub fn new(mut rng: ChaCha8Rng) -> Self {
        let pairs = QUALITIES.split_whitespace().flat_map(|quality| {
            THINGS.split_whitespace().map(move |thing| format!("{quality} {thing}"))
        });
        let mut titles: Vec<_> = pairs.collect();
        titles.shuffle(&mut rng);
        let home = Screen {
            name: "home".into(),
            title: "Home".into(),
            is_menu: true,
            ..Screen::default()
        };
        Self { rng, screens: vec![home], defects: Vec::new(), titles }
    }

    /// A title that no other screen has.
    pub fn title(&mut self) -> String {
        self.titles.pop().unwrap_or_default()
    }

    /// A menu at one of `depths`, or else the home screen.
    pub fn any_menu(&mut self, depths: RangeInclusive<usize>) -> usize {
        let fits = |screen: &Screen| screen.is_menu && depths.contains(&screen.depth);
        let menus: Vec<_> = (0..self.screens.len()).filter(|&at| fits(&self.screens[at])).collect();
        menus.choose(&mut self.rng).copied().unwrap_or(0)
    }

    /// Adds a screen that `steps` lead to from `parent`, and gives its position.
    pub fn screen(
        &mut self,
        parent: usize,
        name: String,
        title: String,
        steps: Vec<String>,
    ) -> usize {
        let Screen { depth, way, .. } = &self.screens[parent];
        let way = [way.clone(), steps].concat();
        self.screens.push(Screen { name, title, depth: depth + 1, way, ..Screen::default() });
        self.screens.len() - 1
    }

    /// A name that no screen has yet: `page12` is `Page12Activity`.
    pub fn name(&self, kind: &str) -> String {
        format!("{kind}{}", self.screens.len())
    }

    /// Puts a control that runs `script` on a screen, in one of the usual places. Gives the steps
    /// that set it off.
    pub fn control(&mut self, on: usize, label: &str, script: &str) -> Vec<String> {
        let id = label.to_lowercase().replace(' ', "_");
        let control = |kind: &str, script: &str| {
            format!("{{ {kind} = \"'{label}'\", id = '{id}', tap = \"{script}\" }}")
        };
        let (screen, tap) = (&mut self.screens[on], format!("tap {label}"));
        match self.rng.random_range(0..20) {
            0..=1 if screen.overflow.len() < 4 => {
                screen.overflow.push(control("label", script));
                return vec!["tap More options".into(), tap];
            }
            2 if screen.actions.is_empty() => {
                screen.actions.push(control("icon = \"'star'\", label", script));
            }
            3 => {
                screen.views.push(control("tile", &format!("show('{id}')")));
                screen.keys.push(format!(
                    "dialogs.{id} = {{ title = \"'{label}?'\", confirm = {{ label = \"'Continue'\", \
                     tap = \"{script}\" }}, cancel = {{ label = \"'Cancel'\" }} }}"
                ));
                return vec![tap, "tap Continue".into()];
            }
            4..=7 => screen.views.push(control("button", script)),
            _ => screen.views.push(control("icon = \"'folder'\", tile", script)),
        }
        vec![tap]
    }

    /// The screens and the defects as TOML.
    pub fn text(mut self) -> String {
        let mut text = String::new();
        for screen in &mut self.screens {
            if screen.is_menu {
                screen.views.shuffle(&mut self.rng);
            }
            text += &format!("\n[screens.{}]\n", screen.name);
            if !screen.title.is_empty() {
                text += &format!("title = \"'{}'\"\n", screen.title);
            }
            let lists = [
                ("views", &screen.views),
                ("actions", &screen.actions),
                ("menu", &screen.overflow),
            ];
            let lists = lists.map(|(key, items)| format!("{key} = [{}]", items.join(", ")));
            text += &[&screen.keys[..], &lists].concat().join("\n");
        }
        text + &self.defects.concat()
    }
}
