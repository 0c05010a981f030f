//! Judges a mutant's screen against the reference's.

mod arrangement;
mod layout;
mod lexicon;
mod noise;
mod pairing;
mod picture;
mod prompt;
mod reflow;
mod structure;
#[cfg(test)]
mod tests;
mod viewports;
mod whole_screen;
mod wording;

use std::{collections::BTreeSet, time::Duration};

use tandem_apk::Strings;
use tandem_shared::{
    campaign::{Ignore, wildcard_match},
    crash::{Crash, CrashKind},
    finding::{Site, Symptom},
    ids::OutlineId,
    screen::Rect,
};

use crate::screen::View;
pub(crate) use lexicon::reads_as_english;
pub use noise::{Mask, Noise};
pub use pairing::Pairing;
pub use picture::{Picture, PictureError};
pub use prompt::SettingPrompt;
pub use structure::Delta;

/// The differences that the settings in force are meant to make.
#[derive(Clone, Debug, Default)]
pub struct ExpectedDifferences {
    /// The mutant's language, if it is not the reference's.
    pub language: Option<String>,
    /// Text on the mutant takes, or has taken, more or less room.
    pub reflowed: bool,
    /// Times and dates may differ.
    pub times_differ: bool,
    /// The mutant's app started under the 24-hour format.
    pub hours24: bool,
    /// What was typed since the app was reset.
    pub typed: BTreeSet<String>,
    /// How far the injections may have put the mutant's timers out of step.
    pub lag: Duration,
    /// An earlier screen was in the mutant's language, so the app has that language.
    pub has_translated: bool,
    /// What the mutant showed before the latest events, if those only scrolled.
    pub before_scrolling: Option<OutlineId>,
}

/// Something that the mutant does wrong, if it recurs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    pub site: Site,
    /// What happens, as a clause: `"Name" loses its text`.
    pub summary: String,
    pub expected: String,
    pub actual: String,
    /// Where to look, on the reference and on the mutant.
    pub marks: [Vec<Rect>; 2],
}

impl Difference {
    /// The difference that a crash makes. It is the same wherever in the app it happens.
    pub fn of_crash(crash: &Crash) -> Self {
        let name = crash.causes.last().unwrap_or(&crash.exception);
        let name = name.rsplit('.').next().unwrap_or_default();
        let (symptom, summary) = match crash.kind {
            CrashKind::Java => (Symptom::Crash, format!("the app crashes with {name}")),
            CrashKind::Native => (Symptom::NativeCrash, format!("the app dies of {name}")),
            CrashKind::Anr => (Symptom::Anr, "the app stops responding".to_owned()),
        };
        let message = crash.message.lines().next().unwrap_or_default();
        Self {
            site: Site { symptom, screen: String::new(), widget: crash.signature.clone() },
            summary,
            expected: "The app keeps running.".to_owned(),
            actual: format!("{}: {message}", crash.exception)
                .trim_end_matches([':', ' '])
                .to_owned(),
            marks: Default::default(),
        }
    }
}

/// Two screens, and all that is needed to judge them.
#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub reference: &'a View,
    pub mutant: &'a View,
    pub pairing: &'a Pairing,
    /// The resumed activity of the reference and of the mutant; empty if unknown.
    pub activities: [&'a str; 2],
    pub allowed: &'a ExpectedDifferences,
    pub noise: &'a Noise,
    pub ignore: &'a Ignore,
    /// The app's strings, if its APK was given.
    pub strings: Option<&'a Strings>,
}

impl Comparison<'_> {
    fn is_ignored(&self, view: &View, widget: usize) -> bool {
        let mut around = std::iter::once(widget).chain(view.screen().ancestors(widget));
        let label = view.node(widget).label();
        (self.allowed.times_differ && view.is_in_time_picker(widget))
            || self.ignore.strings.iter().any(|pattern| wildcard_match(pattern, label))
            || (!self.ignore.widgets.is_empty()
                && around
                    .any(|node| self.ignore.widgets.iter().any(|p| p.matches(view.node(node)))))
    }

    /// The pairs whose looks and wording are the app's to answer for.
    fn judged_pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        let pairs = self.pairing.pairs.iter().filter(|pair| pair.sure);
        pairs.map(|pair| (pair.reference, pair.mutant)).filter(|&(reference, mutant)| {
            !self.is_ignored(self.reference, reference)
                && !self.is_ignored(self.mutant, mutant)
                && !self.noise.hides_content(self.reference, reference)
        })
    }

    /// Where a difference is. Like widgets in one container are one site, as one cause loses them all.
    fn site(&self, symptom: Symptom, view: &View, node: usize) -> Site {
        let has_own_id = |node: usize| {
            let id = &view.node(node).resource_id;
            !id.is_empty() && !id.starts_with("android:") && !id.ends_with("/action_bar_root")
        };
        let is_shared = |&above: &usize| {
            let inside = above + 1..view.node(above).end;
            view.widgets.iter().filter(|widget| inside.contains(widget)).nth(2).is_some()
        };
        let container = view.screen().ancestors(node).find(is_shared).unwrap_or(node);
        let activity = self.activities[0];
        let named =
            std::iter::once(node).chain(view.screen().ancestors(node).take(2)).any(has_own_id);
        let screen = if named {
            activity.to_owned()
        } else {
            format!("{activity}#{:08x}", self.reference.place() as u32)
        };
        let class = view.node(node).short_class();
        Site { symptom, screen, widget: format!("{class}@{:08x}", view.paths[container] as u32) }
    }

    /// A difference in the looks or the wording of some pairs, sited at the first.
    fn flaw(
        &self,
        symptom: Symptom,
        pairs: &[(usize, usize)],
        words: [String; 3],
    ) -> Option<Difference> {
        let [summary, expected, actual] = words;
        let &(first, _) = pairs.first()?;
        let marks = [
            pairs.iter().map(|&(node, _)| self.reference.node(node).bounds).collect(),
            pairs.iter().map(|&(_, node)| self.mutant.node(node).bounds).collect(),
        ];
        // Which of a screen's labels shows such a flaw first depends on how far it is scrolled.
        let site = Site { widget: String::new(), ..self.site(symptom, self.reference, first) };
        Some(Difference { site, summary, expected, actual, marks })
    }
}

/// The widget that best names some: one that shows text comes before an icon such as "Navigate up".
fn most_telling(view: &View, widgets: impl Iterator<Item = usize>) -> Option<usize> {
    let named = widgets.filter(|&widget| !view.caption(widget).is_empty());
    named.min_by_key(|&widget| {
        let node = view.node(widget);
        !node.is_editable() && !node.text.contains(char::is_alphanumeric)
    })
}

/// A few of the widgets by name: `"A", "B" and 3 more`.
fn listed(view: &View, widgets: impl IntoIterator<Item = usize>) -> String {
    const NAMED: usize = 3;
    let mut widgets: Vec<_> = widgets.into_iter().collect();
    if widgets.iter().any(|&widget| !view.caption(widget).is_empty()) {
        widgets.retain(|&widget| !view.caption(widget).is_empty());
    }
    let mut seen = BTreeSet::new();
    widgets.retain(|&widget| view.caption(widget).is_empty() || seen.insert(view.caption(widget)));
    let mut names: Vec<_> =
        widgets.iter().take(NAMED).map(|&widget| view.describe(widget).to_string()).collect();
    if widgets.len() > NAMED {
        names.push(format!("{} more", widgets.len() - NAMED));
    }
    match names.split_last() {
        None => "nothing".to_owned(),
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
    }
}
