//! What a hosted app shows: its windows for accessibility, and its pixels.

use image::{DynamicImage, RgbImage, RgbaImage};

use crate::app::format::{Style, Toolkit};
use crate::jvm::protocol::{self, Command};
use crate::ui::element::Element;
use crate::ui::scene::{Layer, Scene, SceneBuilder};
use crate::ui::system::OTHER_APP;
use crate::ui::widgets::Look;
use crate::ui::{Display, Node, Rect, Window};

/// The JVM stops at the same depth. Code that walks a tree is recursive.
const DEEPEST: usize = 100;

pub(super) fn windows(package: &str, windows: Vec<protocol::Window>) -> Vec<Window> {
    let window = |protocol::Window { active, nodes }| {
        Some(Window { package: package.to_owned(), active, root: tree(nodes)? })
    };
    windows.into_iter().filter_map(window).collect()
}

/// The tree of nodes that are listed in document order, each with its depth.
fn tree(nodes: Vec<protocol::Node>) -> Option<Node> {
    let mut open: Vec<Node> = Vec::new();
    let close_to = |open: &mut Vec<Node>, depth: usize| {
        while open.len() > depth.max(1) {
            let child = open.pop();
            open.last_mut().into_iter().zip(child).for_each(|(it, child)| it.children.push(child));
        }
    };
    for listed in nodes {
        close_to(&mut open, listed.depth.min(DEEPEST));
        open.push(node(listed));
    }
    close_to(&mut open, 1);
    open.pop()
}

fn node(listed: protocol::Node) -> Node {
    let [left, top, right, bottom] = listed.bounds.map(i32::from);
    Node {
        index: listed.index.into(),
        text: listed.text,
        resource_id: listed.resource_id,
        class: listed.class.into(),
        description: listed.description,
        hint: listed.hint,
        checkable: listed.checkable,
        checked: listed.checked,
        clickable: listed.clickable,
        enabled: listed.enabled,
        focusable: listed.focusable,
        focused: listed.focused,
        scrollable: listed.scrollable,
        long_clickable: listed.long_clickable,
        password: listed.password,
        selected: listed.selected,
        bounds: Rect { left, top, right, bottom },
        children: Vec::new(),
    }
}

impl Display {
    /// The scene, if a hosted app is in front. Its drawing holds only what lies over the app.
    pub(in crate::ui) fn compose_hosted(&self) -> Option<Scene> {
        let hosted = self.hosted_in_front()?;
        let mut builder = SceneBuilder::new(self.rotation(), self.display_size());
        let mut has_dark_top = !hosted.state.light_status_bar;
        match &hosted.state.other_app {
            None => builder.windows.clone_from(&hosted.windows),
            Some(action) => {
                let look = Look::new(&self.env, None, &self.env.locale);
                let notice = look.styled(&format!("Another app, for {action}"), Style::Title, None);
                let root =
                    Element::frame([notice.centered()]).tall().filled(look.theme.background, 0);
                let (frame, toolkit) = (Rect::at((0, 0), self.display_size()), Toolkit::Views);
                let layer =
                    Layer { root, frame, package: OTHER_APP, toolkit, right_to_left: false };
                builder.add(layer, true);
                has_dark_top = self.env.night;
            }
        }
        self.add_system_windows(&mut builder, None, 0, has_dark_top);
        Some(self.finish_scene(builder, None))
    }

    /// The screen's pixels, if a hosted app is in front.
    pub(in crate::ui) fn hosted_picture(&mut self, now: u64) -> Option<RgbImage> {
        self.advance(now);
        self.hosted_in_front()?;
        let (package, (width, height)) = (self.tasks[0].package.clone(), self.display_size());
        let pixels = self.change(now, false, |display| {
            display.tell(&package, &Command::Screenshot { width, height });
            Some(std::mem::take(&mut display.hosted_mut(&package)?.state.pixels))
        })?;
        // Drawing can crash the app, or the time before it can have turned the screen.
        let drawn = RgbaImage::from_raw(width as u32, height as u32, pixels)
            .filter(|_| self.hosted_in_front().is_some() && self.display_size() == (width, height));
        Some(self.scene.drawing.picture_over(DynamicImage::from(drawn?).into_rgb8()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn depths(node: &Node, depth: usize) -> Vec<(usize, usize)> {
        let below = node.children.iter().flat_map(|child| depths(child, depth + 1));
        std::iter::once((node.index, depth)).chain(below).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_list_gives_one_tree_in_the_same_order_and_a_true_one_keeps_its_depths(
            given in prop::collection::vec(0_usize..400, 1..300),
        ) {
            let list = |depths: &[usize]| -> Vec<_> {
                let listed = |(index, &depth)| protocol::Node { index, depth, ..Default::default() };
                (0..).zip(depths).map(listed).collect()
            };
            let (order, made): (Vec<_>, Vec<_>) = depths(&tree(list(&given)).unwrap(), 0).into_iter().unzip();
            prop_assert!(order.into_iter().eq(0..given.len()));
            prop_assert!(made.iter().all(|depth| *depth <= DEEPEST));
            let again = depths(&tree(list(&made)).unwrap(), 0).into_iter().map(|(_, depth)| depth);
            prop_assert!(again.eq(made));
        }
    }
}
