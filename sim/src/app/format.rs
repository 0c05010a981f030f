//! The app file as TOML. `docs/app-format.md` explains every key.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::intent::IntentData;
use super::step::{Step, Symptom};
use super::syntax::{Expr, Script};
use super::value::Vars;

/// Strings by language tag, then by name.
pub(crate) type Strings = BTreeMap<String, BTreeMap<String, String>>;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AppFile {
    pub format: u32,
    pub package: String,
    #[serde(default = "first_version")]
    pub version: String,
    #[serde(default = "first_version_code")]
    pub version_code: u32,
    #[serde(default)]
    pub toolkit: Toolkit,
    pub color: Option<String>,
    pub icon: Option<String>,
    #[serde(default)]
    pub permissions: Vec<String>,
    pub launcher: Option<String>,
    #[serde(default)]
    pub disk: Vars,
    #[serde(default)]
    pub process: Vars,
    #[serde(default)]
    pub functions: BTreeMap<String, Script>,
    #[serde(default)]
    pub on_start: Script,
    #[serde(default)]
    pub on_change: Script,
    pub screens: BTreeMap<String, Screen>,
    pub strings: Strings,
    #[serde(default)]
    pub untranslatable: BTreeMap<String, String>,
    #[serde(default)]
    pub defects: Vec<Defect>,
}

fn first_version() -> String {
    "1.0".into()
}

fn first_version_code() -> u32 {
    1
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Toolkit {
    #[default]
    Views,
    Compose,
    Flutter,
}

/// A defect that an app declares. Benchmarks may read it; adb never shows it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Defect {
    /// Its name within the app.
    pub id: String,
    /// What goes wrong.
    pub description: String,
    /// The strategy that exposes it; `None` if it needs no setting.
    pub strategy: Option<String>,
    /// The screen on which it shows, by its name in the app file.
    pub screen: String,
    /// The number of the pattern it follows, in the list of `docs/app-format.md`.
    pub pattern: Option<u32>,
    /// An API level on which it shows, if it does not on all.
    pub api: Option<u32>,
    /// How its steps end.
    pub symptom: Symptom,
    /// The inputs of an Intent that bring it on together, each with the value it must have.
    #[serde(default)]
    pub inputs: BTreeMap<String, String>,
    pub(crate) steps: Vec<Step>,
    #[serde(default)]
    pub(crate) scope: BTreeMap<String, Scope>,
    #[serde(default)]
    pub(crate) strings: Strings,
    #[serde(default)]
    pub(crate) untranslated: Vec<String>,
}

/// How long a screen's variable lives, shortest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Scope {
    Field,
    Retained,
    Saved,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Orientation {
    Portrait,
    Landscape,
}

/// A part of the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Change {
    Size,
    Locale,
    Night,
    FontScale,
    Density,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Screen {
    pub class: Option<String>,
    pub exported: bool,
    pub intent_actions: Vec<String>,
    pub intent_categories: Vec<String>,
    pub intent_data: Vec<IntentData>,
    pub permission: Option<String>,
    pub orientation: Option<Orientation>,
    pub handles: Vec<Change>,
    pub field: Vars,
    pub retained: Vars,
    pub saved: Vars,
    pub functions: BTreeMap<String, Script>,
    pub on_create: Script,
    pub on_resume: Script,
    pub on_change: Script,
    pub on_back: Option<Script>,
    pub title: Option<Expr>,
    pub background: Option<Expr>,
    pub actions: Vec<Control>,
    pub menu: Vec<Control>,
    pub views: Vec<View>,
    pub footer: Vec<View>,
    pub overlay: Vec<View>,
    pub tabs: Option<Tabs>,
    pub fab: Option<Control>,
    pub snackbar: Option<Snackbar>,
    pub dialogs: BTreeMap<String, Dialog>,
}

impl Screen {
    pub fn variables(&self) -> [(Scope, &Vars); 3] {
        [
            (Scope::Field, &self.field),
            (Scope::Retained, &self.retained),
            (Scope::Saved, &self.saved),
        ]
    }

    pub fn declares(&self, variable: &str) -> bool {
        self.variables().iter().any(|(_, vars)| vars.contains_key(variable))
    }

    /// The outermost views of every part of the screen.
    pub fn all_views(&self) -> impl Iterator<Item = &View> {
        let dialogs = self.dialogs.values().flat_map(|dialog| &dialog.views);
        self.views.iter().chain(&self.footer).chain(&self.overlay).chain(dialogs)
    }
}

/// A toolbar action, menu item, tab, floating button or dialog button.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Control {
    pub label: Expr,
    pub id: Option<String>,
    pub icon: Option<Expr>,
    pub when: Option<Expr>,
    #[serde(default)]
    pub tap: Script,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Tabs {
    pub bind: Expr,
    pub items: Vec<Control>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Snackbar {
    pub when: Expr,
    pub text: Expr,
    pub action: Option<Control>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Dialog {
    pub title: Expr,
    pub message: Option<Expr>,
    #[serde(default)]
    pub views: Vec<View>,
    pub confirm: Option<Control>,
    pub cancel: Option<Control>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum InputType {
    #[default]
    Text,
    Multiline,
    Email,
    Number,
    Phone,
    Password,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Style {
    Display,
    Headline,
    Title,
    Section,
    Body,
    Caption,
    Filled,
    Tonal,
    Plain,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Align {
    #[default]
    Start,
    Center,
    End,
    Left,
    Right,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct View {
    text: Option<Expr>,
    button: Option<Expr>,
    icon_button: Option<Expr>,
    tile: Option<Expr>,
    input: Option<Expr>,
    switch: Option<Expr>,
    checkbox: Option<Expr>,
    radio: Option<Expr>,
    image: Option<Expr>,
    progress: Option<Expr>,
    space: Option<u16>,
    column: Option<Vec<View>>,
    row: Option<Vec<View>>,
    stack: Option<Vec<View>>,
    card: Option<Vec<View>>,

    pub id: Option<String>,
    pub when: Option<Expr>,
    pub each: Option<Expr>,
    pub enabled: Option<Expr>,
    pub transparent: Option<Expr>,
    pub description: Option<Expr>,
    pub tap: Option<Script>,
    pub long_tap: Option<Script>,
    pub swipe: Option<Script>,
    pub on_edit: Option<Script>,
    pub on_enter: Option<Script>,
    pub bind: Option<Expr>,
    pub checked: Option<Expr>,
    pub value: Option<Expr>,
    #[serde(rename = "type")]
    pub input_type: Option<InputType>,
    pub icon: Option<Expr>,
    pub subtitle: Option<Expr>,
    pub trailing: Option<Expr>,
    pub style: Option<Style>,
    pub color: Option<Expr>,
    pub background: Option<Expr>,
    pub lines: Option<u16>,
    pub width: Option<u16>,
    pub height: Option<u16>,
    pub weight: Option<u16>,
    pub padding: Option<u16>,
    pub top: Option<u16>,
    pub align: Option<Align>,
}

/// What a view is, with the value of the key that says so.
#[derive(Clone, Copy)]
pub(crate) enum Kind<'a> {
    Text(&'a Expr),
    Button(&'a Expr),
    IconButton(&'a Expr),
    Tile(&'a Expr),
    Input(&'a Expr),
    Switch(&'a Expr),
    Checkbox(&'a Expr),
    Radio(&'a Expr),
    Image(&'a Expr),
    Progress(&'a Expr),
    Space(u16),
    Column,
    Row,
    Stack,
    Card,
}

impl View {
    /// Every kind that the view claims to be. A valid view has one.
    pub fn kinds(&self) -> impl Iterator<Item = Kind<'_>> {
        [
            self.text.as_ref().map(Kind::Text),
            self.button.as_ref().map(Kind::Button),
            self.icon_button.as_ref().map(Kind::IconButton),
            self.tile.as_ref().map(Kind::Tile),
            self.input.as_ref().map(Kind::Input),
            self.switch.as_ref().map(Kind::Switch),
            self.checkbox.as_ref().map(Kind::Checkbox),
            self.radio.as_ref().map(Kind::Radio),
            self.image.as_ref().map(Kind::Image),
            self.progress.as_ref().map(Kind::Progress),
            self.space.map(Kind::Space),
            self.column.as_ref().map(|_| Kind::Column),
            self.row.as_ref().map(|_| Kind::Row),
            self.stack.as_ref().map(|_| Kind::Stack),
            self.card.as_ref().map(|_| Kind::Card),
        ]
        .into_iter()
        .flatten()
    }

    pub fn children(&self) -> &[View] {
        [&self.column, &self.row, &self.stack, &self.card]
            .into_iter()
            .flatten()
            .next()
            .map_or(&[], Vec::as_slice)
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let labels =
            [&self.text, &self.button, &self.icon_button, &self.tile, &self.input, &self.switch];
        let others =
            [&self.checkbox, &self.radio, &self.image, &self.progress, &self.icon, &self.subtitle];
        let state =
            [&self.when, &self.enabled, &self.transparent, &self.bind, &self.checked, &self.value];
        let looks = [&self.description, &self.trailing, &self.color, &self.background];
        labels.into_iter().chain(others).chain(state).chain(looks).flatten()
    }

    /// Whether this view or one inside it has an id and is bound to `variable`, so that Android saves it.
    pub fn saves(&self, variable: &str) -> bool {
        let bound = matches!(&self.bind, Some(Expr::Variable(name)) if name == variable);
        (bound && self.id.is_some()) || self.children().iter().any(|child| child.saves(variable))
    }
}
