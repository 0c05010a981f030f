//! What Android keeps about apps, tasks and activities.

use std::collections::BTreeMap;

use super::Intent;
use super::element::FieldKey;
use super::hosted::Hosted;
use super::permission::Request;
use crate::app::App;
use crate::app::format::{Change, Scope};
use crate::app::value::Vars;

/// A restored list comes back at a multiple of this many dp, so it moves a little.
const SCROLL_GRAIN: i32 = 20;

pub(super) struct Installed {
    pub app: App,
    /// The variables on disk and those of the process.
    pub globals: Vars,
    pub process: Option<Process>,
    /// How often the user refused each permission.
    pub refusals: BTreeMap<String, u32>,
    pub crashed_at: Option<u64>,
    /// If its own code runs, in which case `app` only lists it.
    pub hosted: Option<Hosted>,
}

impl Installed {
    pub fn new(app: App) -> Self {
        Self {
            globals: app.file.disk.clone(),
            app,
            process: None,
            refusals: BTreeMap::new(),
            crashed_at: None,
            hosted: None,
        }
    }
}

pub(super) struct Process {
    pub pid: u32,
    /// The `time_12_24` setting when it started.
    pub hour24: Option<bool>,
    /// Until when its main thread is blocked.
    pub busy_until: u64,
}

/// A package's activities, bottom first. It is never empty.
pub(super) struct Task {
    pub id: u32,
    pub package: String,
    pub activities: Vec<Activity>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Configuration {
    /// The window's size in pixels.
    pub size: (i32, i32),
    pub locale: String,
    pub night: bool,
    pub font_scale: u32,
    pub density: i32,
}

impl Configuration {
    pub fn changes(&self, other: &Self) -> impl Iterator<Item = Change> + use<> {
        let differences = [
            (self.size != other.size, Change::Size),
            (self.locale != other.locale, Change::Locale),
            (self.night != other.night, Change::Night),
            (self.font_scale != other.font_scale, Change::FontScale),
            (self.density != other.density, Change::Density),
        ];
        differences.into_iter().filter_map(|(differs, change)| differs.then_some(change))
    }
}

/// The state that views hold by themselves.
#[derive(Clone, Default)]
pub(super) struct WindowState {
    pub dialog: Option<String>,
    pub menu: bool,
    pub focus: Option<FieldKey>,
    /// Only a view with an id gets its focus back.
    pub focus_is_saved: bool,
    pub all_selected: bool,
    pub keyboard: bool,
    /// In dp, for each pane.
    pub scroll: [i32; 2],
    /// A passing message and when it goes.
    pub snack: Option<(String, u64)>,
}

impl WindowState {
    pub fn show_dialog(&mut self, dialog: Option<String>) {
        *self = Self {
            dialog,
            scroll: [self.scroll[0], 0],
            snack: self.snack.take(),
            ..Self::default()
        };
    }
}

/// An entry of a task. It outlives its instance, which can be destroyed and created again.
#[derive(Default)]
pub(super) struct Activity {
    pub id: u32,
    pub screen: String,
    pub intent: Intent,
    /// Starting values from whoever opened it.
    pub arguments: Vars,
    pub vars: Vars,
    /// The configuration of its instance, if it has one.
    pub instance: Option<Configuration>,
    pub restored: bool,
    pub window: WindowState,
    pub request: Option<Request>,
}

impl Activity {
    /// Gives starting values to the variables that did not survive.
    pub fn create(&mut self, app: &App, configuration: Configuration) {
        let declared =
            app.file.screens.get(&self.screen).into_iter().flat_map(|screen| screen.variables());
        for (name, value) in declared.flat_map(|(_, vars)| vars) {
            self.vars
                .entry(name.clone())
                .or_insert_with(|| self.arguments.get(name).unwrap_or(value).clone());
        }
        self.instance = Some(configuration);
    }

    /// Drops the instance, and the variables that live shorter than `survivors`.
    pub fn destroy(&mut self, app: &App, survivors: Scope) {
        let declared =
            app.file.screens.get(&self.screen).into_iter().flat_map(|screen| screen.variables());
        for (scope, vars) in declared {
            for name in vars.keys().filter(|name| app.scope(&self.screen, name, scope) < survivors)
            {
                self.vars.remove(name);
            }
        }
        self.restored |= self.instance.take().is_some();
        self.request.take_if(|_| survivors == Scope::Saved);
        let window = &mut self.window;
        window.focus.take_if(|_| !window.focus_is_saved);
        window.scroll = window.scroll.map(|offset| offset - offset % SCROLL_GRAIN);
        (window.keyboard, window.snack) = (false, None);
    }
}
