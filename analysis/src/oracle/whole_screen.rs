//! Differences in where the app is: gone, still loading, or on another screen or dialog.

use tandem_shared::{
    action::quoted,
    finding::{Site, Symptom},
};

use super::{Comparison, Delta, Difference, listed, most_telling};
use crate::screen::{View, view::is_spinner};

/// The id that every alert dialog's content has.
const ALERT: &str = "parentPanel";

/// A small window that only one device shows.
struct Overlay {
    /// It is a menu, a list of choices or a tip, and so holds nothing that the user has entered.
    is_popup: bool,
    /// As in `the dialog "Rename"`.
    name: String,
}

impl Overlay {
    /// The front window of `view`, if `other` lacks it. `alone` are the widgets that `other` lacks.
    fn of(view: &View, other: &View, alone: &[usize]) -> Option<Self> {
        let window = view.window_of(view.app_nodes().last()?);
        let widgets: Vec<_> =
            view.widgets.iter().copied().filter(|it| window.contains(it)).collect();
        let gone = widgets.iter().filter(|widget| alone.binary_search(widget).is_ok()).count();
        let behind = other.node(other.app_nodes().next()?).bounds.area();
        let nodes = || window.clone().map(|node| view.node(node));
        let is_small = view.node(window.start).bounds.area() * 10 <= behind * 9;
        if gone * 2 <= widgets.len() || !(is_small || nodes().any(|it| it.short_id() == ALERT)) {
            return None;
        }
        let is_popup = !nodes().any(|node| {
            node.is_editable() || node.short_class() == "Button" || node.short_id() == ALERT
        });
        let labels = window
            .clone()
            .filter(|&node| !view.is_in_picker(node) && view.node(node).short_class() != "Button");
        let label = labels.map(|node| &view.node(node).text).find(|text| !text.trim().is_empty());
        let name = match (is_popup, label.map(|label| quoted(label))) {
            (true, Some(label)) => format!("the pop-up with {label}"),
            (false, Some(label)) => format!("the dialog {label}"),
            (true, None) => "a pop-up".to_owned(),
            (false, None) => "a dialog".to_owned(),
        };
        Some(Self { is_popup, name })
    }
}

impl Comparison<'_> {
    pub(super) fn of_whole_screen(&self, delta: &Delta) -> Option<Difference> {
        let (reference, mutant) = (self.reference, self.mutant);
        let ours = || delta.missing.iter().copied().chain(delta.changed.iter().map(|pair| pair.0));
        let theirs = || delta.extra.iter().copied().chain(delta.changed.iter().map(|pair| pair.1));
        let difference = |site, summary: &str, actual: String| Difference {
            site,
            summary: summary.to_owned(),
            expected: match (reference.in_app(), ours().next()) {
                (false, _) => "The app is left, as on the reference.".to_owned(),
                (true, None) => "The screen looks as on the reference.".to_owned(),
                (true, Some(_)) => format!("The screen shows {}.", listed(reference, ours())),
            },
            actual,
            marks: [
                ours().map(|widget| reference.node(widget).bounds).collect(),
                theirs().map(|widget| mutant.node(widget).bounds).collect(),
            ],
        };
        let [our_activity, their_activity] = self.activities;
        let at_activity = |symptom, widget: &str| Site {
            symptom,
            screen: our_activity.to_owned(),
            widget: widget.to_owned(),
        };
        if reference.in_app() && !mutant.in_app() {
            let actual = "The app is gone, and no crash was logged.".to_owned();
            return Some(difference(at_activity(Symptom::LeftApp, ""), "the app closes", actual));
        }
        // Where it ends up names these two, since one cause strands the app there from anywhere.
        let landing = Comparison { reference: mutant, activities: [their_activity; 2], ..*self };
        let landed =
            |symptom, node| Site { widget: String::new(), ..landing.site(symptom, mutant, node) };
        let other_activity = !our_activity.is_empty()
            && !their_activity.is_empty()
            && our_activity != their_activity;
        let closed = Overlay::of(reference, mutant, &delta.missing).filter(|_| !other_activity);
        // A dialog that closes uncovers whatever progress bar lay behind it.
        if closed.is_none()
            && reference.spinners().count() != mutant.spinners().count()
            && let Some(spinner) = theirs().find(|&widget| is_spinner(mutant.node(widget)))
        {
            let site = landed(Symptom::StuckLoading, spinner);
            let actual = "It is still loading long after the reference has finished.".to_owned();
            return Some(difference(site, "the screen never finishes loading", actual));
        }
        // A site of its own keeps a menu from hiding a lost dialog, which is graver.
        if let Some(Overlay { is_popup: true, name }) = &closed {
            let site = at_activity(Symptom::MissingWidget, Site::POPUP);
            return Some(difference(site, &format!("{name} closes"), "It is gone.".to_owned()));
        }
        let replaced = delta.missing.len().min(delta.extra.len());
        let is_elsewhere = !reference.in_app()
            || other_activity
            || closed.is_some()
            || replaced >= 3
            || replaced > self.pairing.pairs.len();
        let first = theirs().next().or(mutant.widgets.first().copied())?;
        if !is_elsewhere || delta.is_empty() {
            return None;
        }
        let opened = Overlay::of(mutant, reference, &delta.extra).filter(|_| !other_activity);
        let summary = match (closed, opened) {
            _ if !reference.in_app() => "the app stays in front".to_owned(),
            (Some(closed), _) => format!("{} closes", closed.name),
            (None, Some(opened)) => format!("{} opens", opened.name),
            (None, None) => {
                let expected = listed(reference, most_telling(reference, ours()));
                format!("the screen with {expected} is not the one shown")
            }
        };
        let actual = format!("It shows {}.", listed(mutant, theirs()));
        Some(difference(landed(Symptom::WrongScreen, first), &summary, actual))
    }
}
