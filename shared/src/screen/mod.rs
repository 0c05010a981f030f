//! A screen: the UI hierarchy of one device at one moment.

mod parse;

use std::{ops::Range, sync::Arc};

use serde::{Deserialize, Serialize};

pub use parse::{MAX_BYTES, MAX_DEPTH, ScreenError};

/// A rectangle in display pixels. The right and bottom edges lie outside it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rect {
    pub left: i32,
    pub top: i32,
    pub right: i32,
    pub bottom: i32,
}

impl Rect {
    pub fn width(&self) -> i32 {
        self.right.saturating_sub(self.left).max(0)
    }

    pub fn height(&self) -> i32 {
        self.bottom.saturating_sub(self.top).max(0)
    }

    pub fn area(&self) -> i64 {
        i64::from(self.width()) * i64::from(self.height())
    }

    pub fn centre(&self) -> (i32, i32) {
        (self.left.midpoint(self.right), self.top.midpoint(self.bottom))
    }

    pub fn contains(&self, (x, y): (i32, i32)) -> bool {
        (self.left..self.right).contains(&x) && (self.top..self.bottom).contains(&y)
    }

    /// The largest part of it that lies to one side of `cover`.
    pub fn beside(&self, cover: &Self) -> Self {
        if self.intersection(cover).area() == 0 {
            return *self;
        }
        let sides = [
            Self { bottom: cover.top, ..*self },
            Self { top: cover.bottom, ..*self },
            Self { right: cover.left, ..*self },
            Self { left: cover.right, ..*self },
        ];
        sides.into_iter().max_by_key(Self::area).unwrap_or_default()
    }

    /// The part that both cover; it has no area if they do not meet.
    pub fn intersection(&self, other: &Self) -> Self {
        Self {
            left: self.left.max(other.left),
            top: self.top.max(other.top),
            right: self.right.min(other.right),
            bottom: self.bottom.min(other.bottom),
        }
    }
}

/// One widget.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    /// Position of the parent in [`Screen::nodes`]; none for a window's root.
    pub parent: Option<usize>,
    /// Position just past the last descendant.
    pub end: usize,
    /// Where the opening tag stands in [`Screen::xml`].
    pub tag: Range<usize>,
    /// Android's `index`: the place among the parent's children, invisible ones counted.
    pub index: u32,
    pub class: String,
    pub package: String,
    pub resource_id: String,
    pub text: String,
    pub description: String,
    pub hint: String,
    pub bounds: Rect,
    pub checkable: bool,
    pub checked: bool,
    pub clickable: bool,
    pub long_clickable: bool,
    pub enabled: bool,
    pub focused: bool,
    pub scrollable: bool,
    pub password: bool,
    pub selected: bool,
    /// False only where the dump says `visible-to-user="false"`.
    pub visible: bool,
}

impl Node {
    /// The text, or the description where there is no text, as in Flutter.
    pub fn label(&self) -> &str {
        if self.text.is_empty() { &self.description } else { &self.text }
    }

    /// The resource id without its package: `title` for `org.app:id/title`.
    pub fn short_id(&self) -> &str {
        self.resource_id.rsplit('/').next().unwrap_or_default()
    }

    /// The class without its package.
    pub fn short_class(&self) -> &str {
        self.class.rsplit('.').next().unwrap_or_default()
    }

    /// Whether text can be typed into it.
    pub fn is_editable(&self) -> bool {
        self.class.ends_with("EditText") || self.class.ends_with("AutoCompleteTextView")
    }
}

/// A parsed hierarchy, from `uiautomator dump` or the UI server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Screen {
    /// Quarter turns from the natural orientation.
    pub rotation: u8,
    /// Every node of every window, each before its descendants.
    pub nodes: Vec<Node>,
    /// The hierarchy as the device gave it.
    pub xml: Arc<str>,
}

impl Screen {
    /// The root of each window.
    pub fn roots(&self) -> impl Iterator<Item = usize> {
        self.siblings(0..self.nodes.len())
    }

    /// The children of a node, in order.
    pub fn children(&self, parent: usize) -> impl Iterator<Item = usize> {
        self.siblings(parent + 1..self.nodes[parent].end)
    }

    /// The ancestors of a node, nearest first.
    pub fn ancestors(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.nodes[node].parent, |&above| self.nodes[above].parent)
    }

    /// A node and its descendants.
    pub fn subtree(&self, node: usize) -> &[Node] {
        &self.nodes[node..self.nodes[node].end]
    }

    fn siblings(&self, span: Range<usize>) -> impl Iterator<Item = usize> {
        let within = move |node: usize| (node < span.end).then_some(node);
        std::iter::successors(within(span.start), move |&node| within(self.nodes[node].end))
    }
}
