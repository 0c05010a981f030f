//! A view that is ready to be laid out, and what touching it does.

use super::Node;
use super::font::Pen;
use super::theme::Color;
use crate::app::format::InputType;
use crate::app::machine::Row;
use crate::app::syntax::{Expr, Script};
use crate::app::value::Value;

pub(super) mod class {
    /// Drawn, but not in the hierarchy. Its children take its place there.
    pub const NONE: &str = "";
    pub const VIEW: &str = "android.view.View";
    pub const GROUP: &str = "android.view.ViewGroup";
    pub const FRAME: &str = "android.widget.FrameLayout";
    pub const LINEAR: &str = "android.widget.LinearLayout";
    pub const SCROLL: &str = "android.widget.ScrollView";
    pub const RECYCLER: &str = "androidx.recyclerview.widget.RecyclerView";
    pub const TEXT: &str = "android.widget.TextView";
    pub const EDIT: &str = "android.widget.EditText";
    pub const BUTTON: &str = "android.widget.Button";
    pub const IMAGE: &str = "android.widget.ImageView";
    pub const IMAGE_BUTTON: &str = "android.widget.ImageButton";
    pub const SWITCH: &str = "android.widget.Switch";
    pub const CHECKBOX: &str = "android.widget.CheckBox";
    pub const RADIO: &str = "android.widget.RadioButton";
    pub const PROGRESS: &str = "android.widget.ProgressBar";
}

/// Tells one input of a screen from the others: its view's address and its row.
pub(super) type FieldKey = (usize, usize);

/// A text field.
#[derive(Clone)]
pub(super) struct Field {
    pub key: FieldKey,
    pub place: Expr,
    pub row: Row,
    pub on_edit: Script,
    pub on_enter: Script,
    pub kind: InputType,
    pub text: String,
    pub has_id: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ErrorChoice {
    Close,
    Wait,
    Restart,
    AppInfo,
}

/// The parts of an activity that scroll.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pane {
    Body,
    Dialog,
}

#[derive(Clone)]
pub(super) enum Target {
    /// Swallows the touch.
    Nothing,
    /// The button of an overlay.
    Accept,
    Run(Script, Row),
    Set {
        place: Expr,
        value: Value,
        then: Script,
        row: Row,
    },
    Edit(Field),
    Up,
    OpenMenu,
    /// Closes the menu or dialog, then runs the script.
    Choose(Script),
    Type(char),
    Key(u32),
    Permit(bool),
    Error(ErrorChoice),
}

#[derive(Default)]
pub(super) enum Shape {
    #[default]
    Column,
    Row,
    Stack,
    /// A column that scrolls. Layout fills in `range`, and with `reveal` brings the focused field into view.
    Scroll {
        pane: Pane,
        offset: i32,
        range: i32,
        reveal: bool,
    },
    /// Layout fills in `lines`.
    Text {
        text: String,
        pen: Pen,
        color: Color,
        max_lines: usize,
        lines: Vec<String>,
    },
    Icon {
        glyph: char,
        size: i32,
        color: Color,
    },
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Extent {
    #[default]
    Wrap,
    Fill,
    Exact(i32),
}

/// Where something goes along one axis. Horizontally, the start is on the right in a right-to-left language.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Gravity {
    #[default]
    Start,
    Center,
    End,
}

impl Gravity {
    pub fn offset(self, spare: i32) -> i32 {
        spare.max(0) * self as i32 / 2
    }
}

/// Lengths are in pixels; pairs are horizontal, then vertical.
#[derive(Default)]
pub(super) struct Element {
    pub node: Node,
    pub shape: Shape,
    pub children: Vec<Element>,
    pub width: Extent,
    pub height: Extent,
    pub min_height: i32,
    pub max_height: Option<i32>,
    pub weight: i32,
    pub padding: (i32, i32),
    pub margin: (i32, i32),
    pub top: i32,
    pub gap: i32,
    pub gravity: (Gravity, Gravity),
    pub fill: Option<Color>,
    /// A border's colour and thickness. It needs a fill.
    pub outline: Option<(Color, i32)>,
    pub radius: i32,
    pub transparent: bool,
    /// Its children are drawn but stay out of the hierarchy.
    pub sealed: bool,
    pub on_tap: Option<Target>,
    pub on_long_tap: Option<Target>,
    pub on_swipe: Option<Target>,
    /// From layout: its place within its parent, measured from the start edge.
    pub position: (i32, i32),
    /// From layout.
    pub size: (i32, i32),
}

impl Element {
    pub fn new(
        class: &'static str,
        shape: Shape,
        children: impl IntoIterator<Item = Element>,
    ) -> Self {
        let node = Node { class: class.into(), enabled: true, ..Node::default() };
        Self { node, shape, children: children.into_iter().collect(), ..Self::default() }
    }

    pub fn column(children: impl IntoIterator<Item = Element>) -> Self {
        Self::new(class::LINEAR, Shape::Column, children).wide()
    }

    pub fn row(children: impl IntoIterator<Item = Element>) -> Self {
        Self::new(class::LINEAR, Shape::Row, children).wide()
    }

    pub fn frame(children: impl IntoIterator<Item = Element>) -> Self {
        Self::new(class::FRAME, Shape::Stack, children).wide()
    }

    pub fn blank() -> Self {
        Self::new(class::NONE, Shape::Stack, [])
    }

    pub fn class(mut self, class: &'static str) -> Self {
        self.node.class = class.into();
        self
    }

    pub fn id(mut self, id: impl Into<String>) -> Self {
        self.node.resource_id = id.into();
        self
    }

    pub fn described(mut self, description: impl Into<String>) -> Self {
        self.node.description = description.into();
        self
    }

    /// Makes it one node with this text, whatever is drawn inside it.
    pub fn sealed(mut self, class: &'static str, text: &str) -> Self {
        self.node.text = text.to_owned();
        Self { sealed: true, ..self.class(class) }
    }

    pub fn tap(mut self, target: Target) -> Self {
        (self.node.clickable, self.node.focusable) = (true, true);
        Self { on_tap: Some(target), ..self }
    }

    pub fn wide(self) -> Self {
        Self { width: Extent::Fill, ..self }
    }

    pub fn narrow(self) -> Self {
        Self { width: Extent::Wrap, ..self }
    }

    pub fn tall(self) -> Self {
        Self { height: Extent::Fill, ..self }
    }

    pub fn high(self, height: i32) -> Self {
        Self { height: Extent::Exact(height), ..self }
    }

    pub fn sized(self, width: i32, height: i32) -> Self {
        Self { width: Extent::Exact(width), ..self.high(height) }
    }

    pub fn at_least(self, min_height: i32) -> Self {
        Self { min_height, ..self }
    }

    pub fn weighted(self) -> Self {
        Self { weight: 1, ..self }
    }

    pub fn padded(self, horizontal: i32, vertical: i32) -> Self {
        Self { padding: (horizontal, vertical), ..self }
    }

    pub fn margin(self, horizontal: i32, vertical: i32) -> Self {
        Self { margin: (horizontal, vertical), ..self }
    }

    pub fn spaced(self, gap: i32) -> Self {
        Self { gap, ..self }
    }

    pub fn placed(self, horizontal: Gravity, vertical: Gravity) -> Self {
        Self { gravity: (horizontal, vertical), ..self }
    }

    pub fn centered(self) -> Self {
        self.placed(Gravity::Center, Gravity::Center)
    }

    pub fn filled(self, color: Color, radius: i32) -> Self {
        Self { fill: Some(color), radius, ..self }
    }

    pub fn lines(mut self, limit: usize) -> Self {
        if let Shape::Text { max_lines, .. } = &mut self.shape {
            *max_lines = limit;
        }
        self
    }
}
