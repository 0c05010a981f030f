//! A model's states and ways as screens and the links between them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};
use tandem_shared::ids::{ScreenId, StateId};
use tandem_shared::{action::Action, blob::BlobId, kinds::explore::map::AppMap};

/// A screen on the map.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    pub activity: String,
    pub title: String,
    pub screenshot: Option<BlobId>,
    /// The position of the screen before it on a shortest way from the launch.
    pub parent: Option<usize>,
    pub links: Vec<Link>,
    /// The actions on it that crashed the app.
    pub crashes: BTreeSet<String>,
}

/// An action that leads to another screen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    pub action: String,
    /// A position among the screens.
    pub to: usize,
}

/// The map's screens, nearest to the launch first.
pub(super) fn places(map: &AppMap) -> Vec<Place> {
    let screen = |state: &StateId| map.states.get(state).map(|state| state.screen);
    let back = Action::Back.to_string();
    let mut exits: BTreeMap<ScreenId, BTreeMap<ScreenId, &str>> = BTreeMap::new();
    let mut crashes: BTreeMap<ScreenId, BTreeSet<String>> = BTreeMap::new();
    for way in map.ways.iter().filter(|way| !way.text.is_empty()) {
        let Some(from) = screen(&way.from) else { continue };
        match way.to.as_ref().map(screen) {
            None => drop(crashes.entry(from).or_default().insert(way.text.clone())),
            Some(Some(to)) if to != from && way.text != back && map.screens.contains_key(&to) => {
                exits.entry(from).or_default().entry(to).or_insert(&way.text);
            }
            Some(_) => {}
        }
    }

    let mut order: Vec<(ScreenId, Option<usize>)> = Vec::new();
    let mut positions = BTreeMap::new();
    // No action leads to what only a restart shows, so such a screen begins a tree of its own.
    let roots = map.starts.iter().filter_map(screen).chain(map.screens.keys().copied());
    for root in roots {
        let mut queue = VecDeque::from([(root, None)]);
        while let Some((id, parent)) = queue.pop_front() {
            if map.screens.contains_key(&id) && !positions.contains_key(&id) {
                let onward = exits.get(&id).into_iter().flat_map(BTreeMap::keys);
                queue.extend(onward.map(|&next| (next, Some(order.len()))));
                positions.insert(id, order.len());
                order.push((id, parent));
            }
        }
    }
    let place = |(id, parent): (ScreenId, Option<usize>)| {
        let screen = map.screens.get(&id).cloned().unwrap_or_default();
        let links = exits.get(&id).into_iter().flatten().filter_map(|(to, action)| {
            Some(Link { action: (*action).to_owned(), to: *positions.get(to)? })
        });
        Place {
            activity: screen.activity,
            title: screen.title,
            screenshot: screen.screenshot,
            parent,
            links: links.collect(),
            crashes: crashes.remove(&id).unwrap_or_default(),
        }
    };
    order.into_iter().map(place).collect()
}
