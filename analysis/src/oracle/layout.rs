//! What only geometry and pixels show: labels that collide, are cut off or cannot be read.

use tandem_shared::{
    finding::Symptom,
    screen::{Node, Rect},
};

use super::{Comparison, Difference, Picture, listed, picture::Ink};
use crate::{
    screen::{View, view::is_progress_bar},
    text::words,
};

/// Text with at least this contrast can be read, and text with less than the second cannot.
const READABLE: f32 = 2.5;
const UNREADABLE: f32 = 1.4;
/// An area with less contrast than this is one flat colour.
const FLAT: f32 = 1.03;

/// A pair of widgets with what each device drew for it.
struct Drawn {
    pair: (usize, usize),
    ours: Ink,
    theirs: Ink,
}

impl Comparison<'_> {
    /// Labels that lie on each other on the mutant, and not on the reference.
    pub fn overlap(&self) -> Option<Difference> {
        let labels: Vec<_> =
            self.judged_pairs().filter(|&(_, theirs)| shows_text(self.mutant, theirs)).collect();
        let collide = |view: &View, first: usize, second: usize, share: i64| {
            let (a, b) = (view.node(first).bounds, view.node(second).bounds);
            a.intersection(&b).area() * 100 > a.area().min(b.area()) * share
        };
        // Only neighbours can be pushed into each other; a floating button lies over a list by design.
        const NEIGHBOURS: usize = 8;
        let colliding = labels.iter().enumerate().find_map(|(position, &first)| {
            let second = labels[position + 1..].iter().take(NEIGHBOURS).find(|second| {
                let layer = |widget| {
                    (
                        list_around(self.mutant, widget),
                        self.mutant.screen().ancestors(widget).last(),
                    )
                };
                layer(first.1) == layer(second.1)
                    && second.1 >= self.mutant.node(first.1).end
                    && collide(self.mutant, first.1, second.1, 10)
                    && !collide(self.reference, first.0, second.0, 0)
            })?;
            Some([first, *second])
        })?;
        let names = listed(self.mutant, colliding.map(|pair| pair.1));
        let expected = "Each label has room of its own, as on the reference.".to_owned();
        self.flaw(
            Symptom::Overlap,
            &colliding,
            [format!("{names} overlap"), expected, format!("{names} lie on each other.")],
        )
    }

    /// What the mutant's screenshot fails to show. `recoloured` says that its colours may differ, and
    /// `reflowed` that its text takes more room now.
    pub fn pictures(
        &self,
        pictures: [&Picture; 2],
        recoloured: bool,
        reflowed: bool,
    ) -> Vec<Difference> {
        let drawn: Vec<_> = (self.judged_pairs())
            .filter(|&(ours, theirs)| {
                is_in_full_view(self.reference, ours) && is_in_full_view(self.mutant, theirs)
            })
            .filter_map(|pair| {
                let ours = pictures[0].ink(self.reference.node(pair.0).bounds)?;
                Some(Drawn {
                    pair,
                    ours,
                    theirs: pictures[1].ink(self.mutant.node(pair.1).bounds)?,
                })
            })
            .collect();
        let (mut faint, mut vanished) = (Vec::new(), Vec::new());
        for Drawn { pair, ours, theirs } in &drawn {
            let is_text = shows_text(self.mutant, pair.1);
            let is_read = is_text || (recoloured && is_icon(self.mutant, pair.1));
            // All that an empty list can show is a tooltip or a toast that lies over it.
            let was_drawn =
                ours.contrast >= UNREADABLE && !is_container(self.reference.node(pair.0));
            if theirs.contrast < FLAT && was_drawn && !(is_text && recoloured) {
                vanished.push(*pair);
            } else if is_read && theirs.contrast < UNREADABLE && ours.contrast >= READABLE {
                faint.push(*pair);
            }
        }
        let cut = drawn
            .iter()
            .filter(|drawn| reflowed && self.is_cut_off(drawn))
            .map(|drawn| drawn.pair)
            .collect();
        let flaws = [
            (Symptom::VanishedContent, vanished, "is no longer drawn", "is drawn"),
            (Symptom::LowContrast, faint, "cannot be read against its background", "can be read"),
            (Symptom::CutOff, cut, "is cut off", "is shown whole"),
        ];
        let flaws = flaws.into_iter().filter_map(|(symptom, pairs, wrong, right)| {
            let first = listed(self.mutant, pairs.first().map(|pair| pair.1));
            let others = match pairs.get(1..) {
                None | Some([]) => String::new(),
                Some(rest) => format!(
                    " The same goes for {}.",
                    listed(self.mutant, rest.iter().map(|pair| pair.1))
                ),
            };
            let expected = format!("{first} {right}, as on the reference.");
            self.flaw(
                symptom,
                &pairs,
                [
                    format!("{first} {wrong}"),
                    expected,
                    format!("On the screenshot, {first} {wrong}.{others}"),
                ],
            )
        });
        flaws.collect()
    }

    /// A dump gives a label's whole text even where it is cut, so only its pixels tell.
    fn is_cut_off(&self, Drawn { pair, ours, theirs }: &Drawn) -> bool {
        const LONGEST_LABEL: usize = 5;
        let (view, node) = (self.mutant, self.mutant.node(pair.1));
        let original = self.reference.node(pair.0).label();
        let window = view
            .screen()
            .ancestors(pair.1)
            .last()
            .map_or(node.bounds, |root| view.node(root).bounds);
        // A toolbar's title, a list's rows and a preview end in an ellipsis by design.
        let is_title = node.bounds.centre().1.saturating_sub(window.top)
            < window.height().max(window.width()) / 7;
        let is_content = original == node.label()
            && (view.is_repeated(pair.1) || words(original).count() > LONGEST_LABEL);
        let is_row = is_content && view.is_repeated(pair.1) && !node.class.ends_with("Button");
        let may_be_shortened = is_row || (!view.is_control(pair.1) && (is_title || is_content));
        let is_shortened =
            theirs.ends_in_dots && !ours.ends_in_dots && !node.label().ends_with(['…', '.']);
        shows_text(view, pair.1)
            && ours.contrast.min(theirs.contrast) >= READABLE
            && ((is_shortened && !may_be_shortened) || (theirs.is_clipped && !ours.is_clipped))
    }
}

fn shows_text(view: &View, widget: usize) -> bool {
    let node = view.node(widget);
    // Flutter gives text as the description of a plain view, and an icon's name likewise.
    let is_flutter_text = node.end == widget + 1
        && !node.description.is_empty()
        && ["View", "Button"].contains(&node.short_class())
        && node.bounds.width() >= 2 * node.bounds.height();
    node.enabled
        && !node.is_editable()
        && !is_progress_bar(node)
        && (!node.text.trim().is_empty() || is_flutter_text)
}

/// A small picture that stands for an action or has a description, as opposed to a decoration.
fn is_icon(view: &View, widget: usize) -> bool {
    let node = view.node(widget);
    let (width, height) = (node.bounds.width(), node.bounds.height());
    let window = view.node(view.window_of(widget).start).bounds;
    node.enabled
        && !node.checkable
        && !node.is_editable()
        && (node.clickable || !node.description.is_empty())
        && view.screen().subtree(widget).iter().all(|inner| inner.text.is_empty())
        && width.max(height) < 2 * width.min(height)
        && width < window.width() / 3
}

fn is_container(node: &Node) -> bool {
    ["Layout", "ListView", "GridView", "RecyclerView", "ScrollView", "ViewGroup"]
        .iter()
        .any(|class| node.class.ends_with(class))
}

fn list_around(view: &View, widget: usize) -> Option<usize> {
    view.screen().ancestors(widget).find(|&above| {
        let node = view.node(above);
        node.scrollable
            || node.class.ends_with("ScrollView")
            || node.class.ends_with("RecyclerView")
    })
}

/// Whether nothing of it lies behind a smaller window, under the keyboard or past the end of a list.
fn is_in_full_view(view: &View, widget: usize) -> bool {
    let bounds = view.node(widget).bounds;
    let is_clipped = |list: Rect| bounds.top <= list.top || bounds.bottom >= list.bottom;
    !is_progress_bar(view.node(widget))
        && !view.is_under_drawer(widget)
        && view.covers(widget).all(|cover| cover.intersection(&bounds).area() == 0)
        && view.keyboard().is_none_or(|keys| bounds.bottom <= keys.top)
        && !view
            .screen()
            .ancestors(widget)
            .any(|above| view.node(above).scrollable && is_clipped(view.node(above).bounds))
}
