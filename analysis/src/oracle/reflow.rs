//! What a layout may rightly do when its text takes more room, or its window has less.

use super::{Comparison, Delta};
use crate::screen::{View, view::is_spinner};

impl Comparison<'_> {
    /// Takes out of `delta` what an app that adapts well would also cause.
    pub(super) fn allow_reflow(&self, delta: &mut Delta) {
        let (reference, mutant) = (self.reference, self.mutant);
        let has_time_picker = reference.widgets.iter().any(|&it| reference.is_in_time_picker(it));
        let counts = |view: &View, other: &View, widget: usize| {
            let (node, caption) = (view.node(widget), view.caption(widget));
            let is_decoration =
                caption.is_empty() && node.class.ends_with("ImageView") && !node.clickable;
            !is_decoration
                && !has_time_picker
                && !view.is_under_drawer(widget)
                && !is_in_app_bar(view, widget)
                && !has_label_elsewhere(view, other, widget)
        };
        delta.missing.retain(|&widget| counts(reference, mutant, widget));
        delta.extra.retain(|&widget| counts(mutant, reference, widget));
        // A layout for another size may offer more.
        if self.allowed.language.is_none() && delta.missing.is_empty() {
            delta.extra.retain(|&widget| is_spinner(mutant.node(widget)));
        }
        // An action shows its text or its icon, and the last place goes to the overflow button.
        delta.changed.retain(|&(ours, _)| {
            !(reference.node(ours).clickable
                && !reference.node(ours).is_editable()
                && is_in_app_bar(reference, ours))
        });
    }
}

/// An app bar moves the actions that do not fit into its overflow menu, and drops its subtitle.
fn is_in_app_bar(view: &View, widget: usize) -> bool {
    let screen = view.screen();
    let is_bar = |above: usize| {
        let (node, id) = (view.node(above), view.node(above).short_id().to_lowercase());
        let is_named = ["toolbar", "action_bar", "actionbar", "appbar", "app_bar"]
            .iter()
            .any(|name| id.contains(name));
        let has_overflow =
            || screen.children(above).any(|child| view.node(child).description == "More options");
        // The root of every AppCompat screen is called `action_bar_root`.
        node.bounds.height() * 3 < node.bounds.width() && (is_named || has_overflow())
    };
    !view.node(widget).is_editable() && screen.ancestors(widget).take(3).any(is_bar)
}

/// Whether the other screen has this widget's label at least as often, on whatever widgets.
fn has_label_elsewhere(view: &View, other: &View, widget: usize) -> bool {
    let caption = view.caption(widget);
    let times = |view: &View| {
        let nodes = || view.widgets.iter().map(|&it| view.node(it));
        let texts = nodes().filter(|node| node.text.eq_ignore_ascii_case(caption)).count();
        // A tab repeats its text as the description of what lies around it.
        texts.max(nodes().filter(|node| node.description.eq_ignore_ascii_case(caption)).count())
    };
    let shown = times(other);
    shown > 0 && !caption.is_empty() && shown >= times(view)
}
