//! The rules that VET's recorder enforces: restart on a digest, or disable the view down a path.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::kinds::explore::tarpits::tree::{Abstract, Id, Tree, text};

/// The two rules that one step could give. It is not known in time which steps will be blamed.
pub(in crate::kinds::explore::tarpits) struct StepRules {
    restart: [u8; 16],
    /// As JSON, which is small.
    disable: Option<Box<str>>,
}

impl StepRules {
    pub fn of(root: &Tree<'_>, seen: &Abstract<'_>) -> Self {
        let loses_views = seen.views.iter().skip(1).any(|kept| kept.view.hash.is_none());
        let pruned = loses_views.then(|| pruned(root));
        let restart = pruned.as_ref().and_then(|root| Some(root.abstracted().ok()??.digest));
        let mut levels = Vec::new();
        let disable = descend(root, &mut levels).then(|| {
            levels.push(json!({"act_id": seen.activity}));
            levels.reverse();
            Value::Array(levels).to_string().into()
        });
        Self { restart: restart.unwrap_or(seen.digest), disable }
    }

    pub fn rule(&self, must_restart: bool) -> Value {
        let disable = self.disable.as_deref().filter(|_| !must_restart);
        let disable = disable.and_then(|json| serde_json::from_str(json).ok());
        disable.unwrap_or_else(|| hex::encode(self.restart).into())
    }
}

/// The rule builder sees only the children that have a `hash`.
fn children<'t>(view: &'t Tree<'t>) -> impl Iterator<Item = &'t Tree<'t>> {
    view.ch.iter().filter(|child| child.hash.is_some())
}

/// What the digest depends on, without the views that the rule builder does not see.
fn pruned<'t>(view: &'t Tree<'t>) -> Tree<'t> {
    Tree {
        act_id: view.act_id.clone(),
        id: view.id.clone(),
        class: view.class.clone(),
        bound: view.bound.clone(),
        focus: view.focus,
        vis: view.vis,
        ch: children(view).map(pruned).collect(),
        ..Tree::default()
    }
}

/// Whether the source is `view` or inside it. If so, adds the levels below `view`, lowest first.
fn descend(view: &Tree<'_>, levels: &mut Vec<Value>) -> bool {
    if view.is_source.is_some() {
        return true;
    }
    let Some(position) = children(view).position(|child| descend(child, levels)) else {
        return false;
    };
    levels.push(level(children(view).collect(), position, levels.is_empty()).into());
    true
}

/// As few of a view's fields as tell it from its siblings.
fn level(mut rivals: Vec<&Tree<'_>>, position: usize, is_last: bool) -> Map<String, Value> {
    type Field = fn(&Tree<'_>) -> Option<Value>;
    let fields: [(&str, Field); 6] = [
        ("idn", |view| view.idn.map(Value::from)),
        ("id", |view| view.id.as_ref().map(|id| json!(id))),
        ("class", |view| view.class.as_ref().map(|it| json!(it))),
        ("text", |view| view.text.as_ref().map(|it| json!(it))),
        ("cdesc", |view| view.cdesc.as_ref().map(|it| json!(it))),
        ("ch_text", |view| Some(json!(texts(view)))),
    ];
    let view = rivals[position];
    let mut level = Map::new();
    for (name, field) in &fields[..if is_last { 6 } else { 5 }] {
        if rivals.len() == 1 {
            return level;
        }
        let Some(value) = field(view) else { continue };
        rivals.retain(|rival| field(rival).as_ref() == Some(&value));
        let is_number = *name == "id" && matches!(view.id, Some(Id::Number(_)));
        level.insert(if is_number { "idn" } else { name }.to_owned(), value);
    }
    if rivals.len() > 1 {
        level.insert("_pos".to_owned(), position.into());
    }
    level
}

fn texts<'t>(view: &'t Tree<'t>) -> BTreeSet<&'t str> {
    let own = Some(text(&view.text)).filter(|text| !text.is_empty());
    children(view).flat_map(texts).chain(own).collect()
}
