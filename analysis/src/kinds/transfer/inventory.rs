//! What an app's resources say of its widgets, before any is seen on a screen.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{Read, Seek},
};

use serde::{Deserialize, Serialize};
use tandem_shared::stored::Stored;

use super::{
    features::Feature,
    matcher::{Matcher, Widget},
    source::Step,
    words::tokens,
};
use tandem_apk::{
    ApkError,
    layouts::{self, Element},
};

/// An app can declare thousands of widgets. Their words pick this many for the model to compare.
const SHORT_LIST: usize = 60;
const MAX_LEADS: usize = 3;
/// A string with more words is a message, and labels no widget.
const LONGEST_LABEL: usize = 5;

/// The widgets that an app's layouts, menus and strings declare.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inventory {
    pub package: String,
    pub(super) widgets: Vec<Declared>,
    /// By class: the ids of the widgets whose listeners lead to it.
    pub(super) doors: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Declared {
    pub widget: Widget,
    /// The name of its layout or menu, or of the string.
    pub place: String,
    pub in_menu: bool,
}

/// A declared widget that may answer a step, and what tells the way to it.
pub(super) struct Lead {
    pub score: f32,
    pub place: Widget,
    pub in_menu: bool,
    pub doors: BTreeSet<String>,
}

impl Stored for Inventory {
    const WHAT: &'static str = "inventory of widgets";
    const FORMAT: u32 = 1;
}

impl Inventory {
    /// Reads an APK's layouts, menus and strings. The package is left empty.
    pub fn from_apk(file: impl Read + Seek) -> Result<Self, ApkError> {
        let (elements, strings) = layouts::read(file)?;
        let strings =
            strings.iter().filter_map(|string| Some((&*string.name, string.default.as_deref()?)));
        Ok(Self::new(String::new(), elements, strings))
    }

    /// `strings` are names with their texts.
    pub(super) fn new<'a>(
        package: String,
        elements: Vec<Element>,
        strings: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let declare = |Element { file, tag, id, text, hint, description, icon }| {
            let is_field = tag.ends_with("EditText") || tag.ends_with("AutoCompleteTextView");
            let is_named = [&id, &text, &hint, &description].iter().any(|name| !name.is_empty());
            let is_widget = is_field
                || tag == "item"
                || ["Button", "TextView", "ImageView", "CheckBox", "Switch"]
                    .iter()
                    .any(|end| tag.contains(end));
            let usage = if is_field { Widget::FILLABLE } else { Widget::CLICKABLE }.to_owned();
            let (in_menu, content_desc) = (tag == "item", description);
            let widget = Widget {
                class: tag,
                usage,
                id,
                text,
                content_desc,
                parent_text: hint,
                file_name: icon,
                ..Widget::default()
            };
            (is_named && is_widget).then_some(Declared { widget, place: file, in_menu })
        };
        let mut widgets: Vec<_> = elements.into_iter().filter_map(declare).collect();
        // Compose, and views that are made in code, have no layout; their labels are still strings.
        let used: BTreeSet<_> =
            widgets.iter().map(|declared| declared.widget.text.clone()).collect();
        let is_label = |text: &str| (1..=LONGEST_LABEL).contains(&tokens(text).len());
        for (name, text) in strings.filter(|(_, text)| is_label(text) && !used.contains(*text)) {
            let widget = Widget { text: text.to_owned(), ..Widget::default() };
            let in_menu = tokens(name).iter().any(|word| word == "menu");
            widgets.push(Declared { widget, place: name.to_owned(), in_menu });
        }
        Self { package, widgets, doors: BTreeMap::new() }
    }

    /// The name of the icon of the widget with this id, which no dump shows.
    pub(super) fn icon(&self, id: &str) -> &str {
        let mut widgets = self.widgets.iter().map(|declared| &declared.widget);
        let named = widgets
            .find(|widget| !id.is_empty() && widget.id == id && !widget.file_name.is_empty());
        named.map_or("", |widget| &widget.file_name)
    }

    /// The declared widgets that are most like the widget of `step`, best first.
    pub(super) fn leads(&self, step: &Step, matcher: &Matcher) -> Vec<Lead> {
        let best = |matcher: &Matcher, among: Vec<&'_ Declared>, most| {
            let widgets: Vec<_> = among.iter().map(|declared| &declared.widget).collect();
            let likenesses = matcher.compare(&step.widget, &widgets).into_iter().zip(&widgets);
            let scores = likenesses.map(|(likeness, widget)| {
                let role = step.roles.likeness(&widget.roles(), false);
                matcher.chance(&match step.is_typing() {
                    true => likeness.evidence(Feature::Field),
                    false => likeness.evidence(Feature::Control).with(Feature::SameRole, role),
                })
            });
            let mut scored: Vec<_> = scores.enumerate().collect();
            scored.sort_by(|a, b| b.1.total_cmp(&a.1));
            scored.truncate(most);
            scored
        };
        let can_answer = |declared: &&Declared| {
            let usage = declared.widget.usage.as_str();
            usage.is_empty() || step.widget.usage == Widget::LABEL || usage == step.widget.usage
        };
        let all: Vec<_> = self.widgets.iter().filter(can_answer).collect();
        let short = best(&Matcher::new(None), all.clone(), SHORT_LIST);
        let short: Vec<_> = short.into_iter().map(|(at, _)| all[at]).collect();
        let lead = |(at, score): (usize, f32)| {
            let Declared { widget, place, in_menu } = short[at];
            let place = Widget { id: place.clone(), ..Widget::default() };
            let doors = self.doors.get(&widget.activity).cloned().unwrap_or_default();
            Lead { score, place, in_menu: *in_menu, doors }
        };
        best(matcher, short.clone(), MAX_LEADS).into_iter().map(lead).collect()
    }
}
