//! Rule I: the two screens hold the same widgets with the same values.

use std::collections::BTreeMap;

use tandem_shared::{
    action::quoted,
    finding::{Site, Symptom},
    screen::Node,
};

use super::{Comparison, Difference, arrangement::lost_scroll, listed, most_telling};
use crate::{
    screen::{View, view::is_progress_bar},
    text::{AGE, DATE_WORD, MOMENT},
};

/// What is left once noise and intended differences are set aside.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Delta {
    /// Nodes of the reference.
    pub missing: Vec<usize>,
    /// Nodes of the mutant.
    pub extra: Vec<usize>,
    /// Nodes of the reference, each with the mutant's.
    pub changed: Vec<(usize, usize)>,
}

impl Delta {
    /// Whether the screens agree.
    pub fn is_empty(&self) -> bool {
        self.missing.is_empty() && self.extra.is_empty() && self.changed.is_empty()
    }
}

impl Comparison<'_> {
    /// Whether the screens agree under rule I.
    pub fn agrees(&self) -> bool {
        self.reference.in_app() == self.mutant.in_app() && self.delta().is_empty()
    }

    /// Whether all that differs is that the mutant lacks a control, as opposed to content.
    pub(crate) fn lacks_only_controls(&self) -> bool {
        let (view, delta) = (self.reference, self.delta());
        let is_control = |&widget: &usize| {
            let is_icon = view.node(widget).bounds.width() < 2 * view.node(widget).bounds.height();
            let inside = view.screen().subtree(widget);
            let reacts = view.node(widget).clickable
                || view.screen().ancestors(widget).take(1).any(|above| view.node(above).clickable);
            let is_bare = inside.iter().all(|node| node.text.is_empty());
            reacts && (view.node(widget).short_class() == "Button" || (is_icon && is_bare))
        };
        delta.extra.is_empty() && delta.changed.is_empty() && delta.missing.iter().all(is_control)
    }

    /// The widgets that differ.
    pub(crate) fn delta(&self) -> Delta {
        let alone = |view: &View, widgets: &[usize]| -> Vec<usize> {
            let is_date = |widget| self.allowed.times_differ && is_moment(view.caption(widget));
            let counts = |&widget: &usize| {
                !self.noise.hides_presence(view, widget, self.reference)
                    && !self.is_ignored(view, widget)
                    && !is_date(widget)
            };
            widgets.iter().copied().filter(counts).collect()
        };
        let pairs = self.pairing.pairs.iter().filter(|pair| pair.sure || !self.allowed.reflowed);
        let changed = pairs.map(|pair| (pair.reference, pair.mutant)).filter(|&(ours, theirs)| {
            self.differ(self.reference.node(ours), self.mutant.node(theirs))
                && !self.noise.hides_change(
                    (self.reference, ours),
                    (self.mutant, theirs),
                    self.allowed.lag,
                )
                && !self.is_ignored(self.reference, ours)
                && !self.is_ignored(self.mutant, theirs)
        });
        let mut delta = Delta {
            missing: alone(self.reference, &self.pairing.missing),
            extra: alone(self.mutant, &self.pairing.extra),
            changed: changed.collect(),
        };
        if self.allowed.reflowed {
            self.allow_reflow(&mut delta);
        }
        delta
    }

    fn differ(&self, ours: &Node, theirs: &Node) -> bool {
        let state = |node: &Node| (node.checked, node.selected, node.enabled);
        if state(ours) != state(theirs) {
            return true;
        }
        if ours.password && theirs.password {
            // Android shows the letter that was typed last, and the number of dots is not reliable.
            let is_filled = |node: &Node| node.text.contains('•');
            if is_filled(ours) && is_filled(theirs) {
                return false;
            }
        }
        if self.allowed.language.is_some() {
            // A hint is rightly translated, and a number may get other digits and separators.
            let plain = |node: &Node| -> String {
                let kept = node.text.chars().filter(|c| c.is_alphanumeric());
                kept.map(|c| if c.is_numeric() { '#' } else { c }).collect()
            };
            return self.allowed.typed.contains(&ours.text)
                && ours.is_editable()
                && plain(ours) != plain(theirs);
        }
        let differ = |ours: &str, theirs: &str| {
            let both = |is: fn(&str) -> bool| is(ours) && is(theirs);
            ours != theirs
                && !both(|label| AGE.is_in(label))
                && !(self.allowed.times_differ && both(is_moment))
        };
        // A text stands in for a description that is left out.
        let is_described = |node: &Node| !node.description.is_empty() || node.text.is_empty();
        // A progress bar's text is how far it has got.
        (!is_progress_bar(ours) && differ(&ours.text, &theirs.text))
            || (is_described(ours)
                && is_described(theirs)
                && differ(&ours.description, &theirs.description))
    }

    /// How the screens break rule I. Several differences are given only where they are likely to
    /// have different causes: a lost text also empties its counter and disables Save.
    pub fn differences(&self) -> Vec<Difference> {
        let mut found = self.of_delta(&self.delta());
        // A list that has jumped by more than a page has nothing but other rows.
        // A bar that had scrolled out of sight may be all that comes back.
        let only_appears = found.iter().all(|it| it.site.symptom == Symptom::ExtraWidget);
        if self
            .allowed
            .before_scrolling
            .is_some_and(|it| only_appears || it == self.mutant.outline())
        {
            found.truncate(1);
            for difference in &mut found {
                [difference.summary, difference.expected, difference.actual] = lost_scroll();
            }
        }
        found
    }

    fn of_delta(&self, delta: &Delta) -> Vec<Difference> {
        if let Some(whole) = self.of_whole_screen(delta) {
            return vec![whole];
        }
        let holds_input = |&(ours, theirs): &(usize, usize)| {
            let (ours, theirs) = (self.reference.node(ours), self.mutant.node(theirs));
            (ours.is_editable() && ours.text != theirs.text) || ours.checked != theirs.checked
        };
        let (lost, changed): (Vec<_>, Vec<_>) =
            delta.changed.iter().copied().partition(holds_input);
        let (doubled, extra): (Vec<_>, Vec<_>) =
            delta.extra.iter().copied().partition(|&widget| self.is_duplicate(widget));

        let mut by_site: BTreeMap<Site, Vec<(usize, usize)>> = BTreeMap::new();
        for pair in lost {
            by_site
                .entry(self.site(Symptom::LostValue, self.reference, pair.0))
                .or_default()
                .push(pair);
        }
        let mut found: Vec<_> =
            by_site.into_iter().filter_map(|(site, pairs)| self.of_values(site, &pairs)).collect();
        if found.is_empty() {
            found.extend(self.of_missing(&delta.missing, &extra));
        }
        found.extend(self.of_extra(Symptom::DuplicatedWidget, &doubled));
        if found.is_empty() {
            let site = |&(ours, _): &(usize, usize)| {
                self.site(Symptom::ChangedValue, self.reference, ours)
            };
            let changed = changed.first().map(site).and_then(|site| self.of_values(site, &changed));
            found.extend(changed.or_else(|| self.of_extra(Symptom::ExtraWidget, &extra)));
        }
        found
    }

    /// Whether a value differs at `site`, though [`Self::differences`] may name another first.
    pub(crate) fn changes_at(&self, site: &Site) -> bool {
        let mut changed = self.delta().changed.into_iter();
        changed.any(|(ours, _)| self.site(Symptom::ChangedValue, self.reference, ours) == *site)
    }

    fn is_duplicate(&self, widget: usize) -> bool {
        let (view, caption) = (self.mutant, self.mutant.caption(widget));
        !caption.is_empty()
            && self.pairing.pairs.iter().any(|pair| {
                let class = &view.node(pair.mutant).class;
                // Compose wraps a button in a node that has the same caption.
                let shared = view.node(pair.mutant).bounds.intersection(&view.node(widget).bounds);
                let is_nested = shared.area() > 0
                    && (pair.mutant.max(widget) < view.node(pair.mutant.min(widget)).end);
                *class == view.node(widget).class
                    && !is_nested
                    && view.node(pair.mutant).resource_id == view.node(widget).resource_id
                    && view.caption(pair.mutant) == caption
            })
    }

    fn of_values(&self, site: Site, pairs: &[(usize, usize)]) -> Option<Difference> {
        let &(first, counterpart) = pairs.first()?;
        let (ours, theirs) = (self.reference.node(first), self.mutant.node(counterpart));
        let is_plain_label = !ours.is_editable()
            && (ours.text != theirs.text || ours.description != theirs.description);
        let name = if is_plain_label {
            "The label".to_owned()
        } else {
            self.reference.describe(first).to_string()
        };
        let (was, is) = (value(ours, theirs), value(theirs, ours));
        let is_emptied = theirs.text.is_empty() || theirs.text == theirs.hint;
        let summary = match site.symptom {
            Symptom::LostValue if ours.is_editable() && is_emptied => {
                format!("{name} loses its text")
            }
            _ if ours.text != theirs.text && !ours.text.is_empty() && !theirs.text.is_empty() => {
                format!("{} becomes {}", quoted(&ours.text), quoted(&theirs.text))
            }
            _ if is_plain_label && ours.label() != theirs.label() => {
                format!("{} becomes {}", quoted(ours.label()), quoted(theirs.label()))
            }
            _ if is_plain_label => format!("the description of {} changes", quoted(ours.label())),
            _ => format!("{name} {is}"),
        };
        let others = match pairs.len() - 1 {
            0 => String::new(),
            1 => " One more widget differs.".to_owned(),
            more => format!(" {more} more widgets differ."),
        };
        Some(Difference {
            site,
            summary,
            expected: format!("{name} {was}."),
            actual: format!("{name} {is}.{others}"),
            marks: [
                pairs.iter().map(|pair| self.reference.node(pair.0).bounds).collect(),
                pairs.iter().map(|pair| self.mutant.node(pair.1).bounds).collect(),
            ],
        })
    }

    fn of_missing(&self, missing: &[usize], extra: &[usize]) -> Option<Difference> {
        let &first = missing.first()?;
        let names = listed(self.reference, missing.iter().copied());
        let instead = match extra {
            [] => String::new(),
            _ => format!(" It shows {} instead.", listed(self.mutant, extra.iter().copied())),
        };
        let named = most_telling(self.reference, missing.iter().copied());
        Some(Difference {
            site: self.site(Symptom::MissingWidget, self.reference, first),
            summary: format!("{} is missing", self.reference.describe(named.unwrap_or(first))),
            expected: format!("The screen shows {names}."),
            actual: format!("It does not.{instead}"),
            marks: [
                missing.iter().map(|&widget| self.reference.node(widget).bounds).collect(),
                extra.iter().map(|&widget| self.mutant.node(widget).bounds).collect(),
            ],
        })
    }

    fn of_extra(&self, symptom: Symptom, extra: &[usize]) -> Option<Difference> {
        let &first = extra.first()?;
        let (name, names) =
            (self.mutant.describe(first), listed(self.mutant, extra.iter().copied()));
        let (summary, expected, actual) = match symptom {
            Symptom::DuplicatedWidget => {
                ("is shown twice", "as often as on the reference", "once more")
            }
            _ => ("appears", "nowhere", "on the screen"),
        };
        Some(Difference {
            site: self.site(symptom, self.mutant, first),
            summary: format!("{name} {summary}"),
            expected: format!("{names} {expected}."),
            actual: format!("{names} {actual}."),
            marks: [
                Vec::new(),
                extra.iter().map(|&widget| self.mutant.node(widget).bounds).collect(),
            ],
        })
    }
}

fn is_moment(label: &str) -> bool {
    MOMENT.is_in(label) || DATE_WORD.is_in(label)
}

/// In what `node` differs from `other`, as a predicate.
fn value(node: &Node, other: &Node) -> String {
    let state = |on: bool, word: &str| format!("is {}{word}", if on { "" } else { "not " });
    if node.checked != other.checked {
        state(node.checked, "checked")
    } else if node.text != other.text && (node.text.is_empty() || node.text == node.hint) {
        "is empty".to_owned()
    } else if node.text != other.text {
        format!("reads {}", quoted(&node.text))
    } else if node.description != other.description {
        format!("reads {}", quoted(&node.description))
    } else if node.selected != other.selected {
        state(node.selected, "selected")
    } else {
        state(node.enabled, "enabled")
    }
}
