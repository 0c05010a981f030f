//! The accessibility tree of a screen.

use std::borrow::Cow;

/// A rectangle in display pixels; `right` and `bottom` are outside it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rect {
    pub left: i32,
    pub top: i32,
    pub right: i32,
    pub bottom: i32,
}

impl Rect {
    pub(super) fn at((left, top): (i32, i32), (width, height): (i32, i32)) -> Self {
        Self { left, top, right: left + width, bottom: top + height }
    }

    pub(super) fn width(self) -> i32 {
        self.right - self.left
    }

    pub(super) fn height(self) -> i32 {
        self.bottom - self.top
    }

    pub(super) fn is_empty(self) -> bool {
        self.width() <= 0 || self.height() <= 0
    }

    pub(super) fn contains(self, x: i32, y: i32) -> bool {
        self.left <= x && x < self.right && self.top <= y && y < self.bottom
    }

    pub(super) fn middle(self) -> (i32, i32) {
        (self.left.midpoint(self.right), self.top.midpoint(self.bottom))
    }

    pub(super) fn inset(self, by: i32) -> Self {
        Self {
            left: self.left + by,
            top: self.top + by,
            right: self.right - by,
            bottom: self.bottom - by,
        }
    }

    pub(super) fn intersection(self, other: Self) -> Self {
        let (left, top) = (self.left.max(other.left), self.top.max(other.top));
        let shared = Self {
            left,
            top,
            right: self.right.min(other.right),
            bottom: self.bottom.min(other.bottom),
        };
        if shared.is_empty() { Self::default() } else { shared }
    }
}

/// One `<node>` of a hierarchy dump.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    pub index: usize,
    pub text: String,
    pub resource_id: String,
    pub class: Cow<'static, str>,
    pub description: String,
    pub hint: String,
    pub checkable: bool,
    pub checked: bool,
    pub clickable: bool,
    pub enabled: bool,
    pub focusable: bool,
    pub focused: bool,
    pub scrollable: bool,
    pub long_clickable: bool,
    pub password: bool,
    pub selected: bool,
    pub bounds: Rect,
    pub children: Vec<Node>,
}

impl Node {
    /// This node and all inside it, in document order.
    pub(super) fn descendants(&self) -> Vec<&Node> {
        std::iter::once(self).chain(self.children.iter().flat_map(Node::descendants)).collect()
    }
}

/// A window that accessibility can see.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Window {
    /// The `package` of all its nodes.
    pub package: String,
    /// Whether it has the input focus. At most one window does.
    pub active: bool,
    /// Its root view.
    pub root: Node,
}
