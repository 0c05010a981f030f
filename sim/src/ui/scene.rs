//! One frame of the screen: what is drawn, what accessibility reports and what can be touched.

use std::sync::Arc;

use super::element::{Element, Field, Gravity, Pane, Shape, Target, class};
use super::font::{Face, Pen};
use super::paint::{Drawing, Figure, Stroke};
use super::theme::Color;
use super::{Node, Rect, Window, dialect};
use crate::app::format::Toolkit;

/// An area that reacts to a finger.
pub(super) struct Touchable {
    pub area: Rect,
    pub on_tap: Option<Target>,
    pub on_long_tap: Option<Target>,
}

pub(super) struct Scrollable {
    pub area: Rect,
    pub pane: Pane,
    pub offset: i32,
    pub range: i32,
}

#[derive(Default)]
pub(super) struct Scene {
    pub rotation: u8,
    pub drawing: Drawing,
    pub windows: Arc<[Window]>,
    /// Back to front.
    pub touchables: Vec<Touchable>,
    /// What reacts to a sideways swipe. As on Android, the hierarchy does not show it.
    pub swipeables: Vec<(Rect, Target)>,
    pub scrollable: Option<Scrollable>,
    pub focused: Option<Field>,
    pub keyboard: bool,
    /// When a clock on it ticks, on the monotonic clock.
    pub stale_at: Option<u64>,
}

/// A window's views, and where they go.
pub(super) struct Layer<'a> {
    pub root: Element,
    pub frame: Rect,
    pub package: &'a str,
    pub toolkit: Toolkit,
    pub right_to_left: bool,
}

/// Builds a scene from back to front.
#[derive(Default)]
pub(super) struct SceneBuilder {
    pub scene: Scene,
    pub windows: Vec<Window>,
    right_to_left: bool,
}

impl SceneBuilder {
    pub fn new(rotation: u8, size: (i32, i32)) -> Self {
        let scene =
            Scene { rotation, drawing: Drawing { size, strokes: Vec::new() }, ..Scene::default() };
        Self { scene, ..Self::default() }
    }

    /// Hides all so far from accessibility and from the finger, as a modal window does.
    pub fn cover(&mut self, dim: bool, outside: Target) {
        let area = Rect::at((0, 0), self.scene.drawing.size);
        if dim {
            self.stroke(Figure::Shade, Color::default(), area);
        }
        self.windows.clear();
        self.scene.scrollable = None;
        self.scene.swipeables.clear();
        self.scene.touchables =
            vec![Touchable { area, on_tap: Some(outside), on_long_tap: Some(Target::Nothing) }];
    }

    /// Draws a layer. Unless its root has no class, it becomes a window.
    pub fn add(
        &mut self,
        Layer { root, frame, package, toolkit, right_to_left }: Layer,
        active: bool,
    ) {
        self.right_to_left = right_to_left;
        let is_window = root.node.class != class::NONE;
        let mut holder =
            Element::new(class::NONE, Shape::Stack, [root]).sized(frame.width(), frame.height());
        holder.lay_out(frame.width(), None);
        let clip = frame.intersection(Rect::at((0, 0), self.scene.drawing.size));
        let mut nodes = Vec::new();
        self.emit(holder, frame, clip, true, &mut nodes);
        if let Some(mut root) = nodes.pop().filter(|_| is_window) {
            dialect::translate(toolkit, &mut root);
            let on_tap = Some(Target::Nothing);
            let first_own =
                self.scene.touchables.iter().rposition(|touchable| {
                    touchable.area.intersection(root.bounds) != touchable.area
                });
            let backstop = Touchable { area: root.bounds, on_tap, on_long_tap: None };
            self.scene.touchables.insert(first_own.map_or(0, |before| before + 1), backstop);
            self.windows.push(Window { package: package.to_owned(), active, root });
        }
    }

    fn stroke(&mut self, figure: Figure, color: Color, clip: Rect) {
        self.scene.drawing.strokes.push(Stroke { figure, color, clip });
    }

    /// Nodes out of sight keep their place in `siblings` with empty bounds, so that they leave gaps in the indices.
    fn emit(
        &mut self,
        mut element: Element,
        rect: Rect,
        clip: Rect,
        drawn: bool,
        siblings: &mut Vec<Node>,
    ) {
        let (area, drawn) = (rect.intersection(clip), drawn && !element.transparent);
        if area.is_empty() {
            return siblings.extend((element.node.class != class::NONE).then(Node::default));
        }
        if drawn {
            self.draw(&element, rect, area);
        }
        if element.on_tap.is_some() || element.on_long_tap.is_some() {
            let (on_tap, on_long_tap) = match element.node.enabled {
                true => (element.on_tap.take(), element.on_long_tap.take()),
                false => (Some(Target::Nothing), None),
            };
            self.scene.touchables.push(Touchable { area, on_tap, on_long_tap });
        }
        self.scene.swipeables.extend(element.on_swipe.take().map(|target| (area, target)));
        if let Shape::Scroll { pane, offset, range, .. } = element.shape {
            self.scene.scrollable = Some(Scrollable { area, pane, offset, range });
        }
        let mut children = Vec::new();
        for child in element.children {
            let x = if self.right_to_left {
                rect.width() - child.position.0 - child.size.0
            } else {
                child.position.0
            };
            let inner = Rect::at((rect.left + x, rect.top + child.position.1), child.size);
            self.emit(child, inner, area, drawn, &mut children);
        }
        if element.node.class == class::NONE {
            return siblings.append(&mut children);
        }
        if element.node.class == class::RECYCLER {
            children.retain(|child| !child.bounds.is_empty());
        }
        let numbered =
            children.into_iter().enumerate().map(|(index, child)| Node { index, ..child });
        let children =
            numbered.filter(|child| !element.sealed && !child.bounds.is_empty()).collect();
        siblings.push(Node { bounds: area, children, ..element.node });
    }

    fn draw(&mut self, element: &Element, rect: Rect, clip: Rect) {
        let radius = element.radius;
        if let Some((color, _)) = element.outline {
            self.stroke(Figure::Box { rect, radius }, color, clip);
        }
        if let Some(color) = element.fill {
            let border = element.outline.map_or(0, |(_, thickness)| thickness);
            self.stroke(
                Figure::Box { rect: rect.inset(border), radius: radius - border },
                color,
                clip,
            );
        }
        match &element.shape {
            Shape::Text { pen, color, lines, .. } => {
                let top = rect.top
                    + Gravity::Center
                        .offset(rect.height() - pen.line_height() * lines.len() as i32);
                let baselines =
                    (0..).map(|number| top + number * pen.line_height() + pen.size * 17 / 16);
                for (line, baseline) in lines.iter().zip(baselines) {
                    let spare = rect.width() - 2 * element.padding.0 - pen.width(line);
                    let indent = element.gravity.0.offset(spare);
                    let x = rect.left
                        + element.padding.0
                        + if self.right_to_left { spare - indent } else { indent };
                    self.stroke(
                        Figure::Text { x, baseline, pen: *pen, line: line.clone() },
                        *color,
                        clip,
                    );
                }
            }
            Shape::Icon { glyph, size, color } => {
                let (x, y) = rect.middle();
                let pen = Pen { face: Face::Icons, size: *size };
                let icon = Figure::Text {
                    x: x - size / 2,
                    baseline: y + size / 2,
                    pen,
                    line: glyph.to_string(),
                };
                self.stroke(icon, *color, clip);
            }
            _ => {}
        }
    }
}
