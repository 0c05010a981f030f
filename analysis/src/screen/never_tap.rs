//! Which widgets of a screen a campaign's `never_tap` keeps from being touched.
//!
//! A mistyped entry must not let a payment through, so where one matches nothing it blocks
//! whatever is close to it.

use tandem_shared::{
    campaign::{WidgetPattern, folded},
    screen::Node,
};

use super::view::View;
use heck::ToSnakeCase;

/// A longer text is a sentence about something, and not the name of a control.
const MAX_WORDS: usize = 6;
/// Shorter names differ by one letter, or lie inside each other, too easily.
const LETTERS_PER_TYPO: usize = 5;

/// The widgets that one entry blocks.
#[derive(Debug, PartialEq, Eq)]
pub struct Blocked {
    pub nodes: Vec<usize>,
    /// False if they are only close to it.
    pub is_match: bool,
}

/// What `entry` blocks on this screen.
pub fn blocked(view: &View, entry: &WidgetPattern) -> Blocked {
    let matching: Vec<_> = view.matching(entry).collect();
    if !matching.is_empty() {
        return Blocked { nodes: matching, is_match: true };
    }
    let name =
        entry.0.strip_prefix("id:").map_or(&*entry.0, |id| id.rsplit('/').next().unwrap_or(id));
    let wanted = words(name);
    let is_close = |&widget: &usize| {
        let node @ Node { text, description, hint, .. } = view.node(widget);
        let labels = [text, description, hint].into_iter().flat_map(|label| label.lines());
        // The id of a container that only lays widgets out says nothing of a tap.
        let id = Some(node.short_id()).filter(|_| node.clickable);
        labels.chain(id).any(|name| are_close(&wanted, &words(name)))
    };
    Blocked { nodes: view.widgets.iter().copied().filter(is_close).collect(), is_match: false }
}

/// Those of a label, or of an id in either of its usual styles.
fn words(name: &str) -> Vec<String> {
    let plain = folded(&name.replace(['\'', '’'], "").to_snake_case());
    plain
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

fn are_close(entry: &[String], label: &[String]) -> bool {
    if entry.is_empty() || label.is_empty() || label.len() > MAX_WORDS.max(entry.len()) {
        return false;
    }
    let is_within =
        |part: &[String], whole: &[String]| part.iter().all(|word| whole.contains(word));
    let (wanted, shown) = (entry.concat(), label.concat());
    let typos = wanted.chars().count() / LETTERS_PER_TYPO;
    // Chinese and Japanese have no spaces, and an id may be written without them.
    let is_inside = (typos > 0 || !wanted.is_ascii()) && shown.contains(&wanted);
    is_within(entry, label)
        || (entry[0] == label[0] && is_within(label, entry))
        || is_inside
        || strsim::osa_distance(&wanted, &shown) <= typos
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use proptest::{prelude::*, test_runner::RngSeed};
    use tandem_shared::screen::Screen;

    use super::*;

    /// Whether `entry` blocks a button, and if so whether by a match.
    fn blocks(entry: &str, text: &str, id: &str) -> Option<bool> {
        let xml = format!(
            r#"<hierarchy><node package="a" text="{text}" resource-id="a:id/{id}" clickable="true" bounds="[0,0][9,9]"/></hierarchy>"#
        );
        let view = View::new(Arc::new(Screen::parse(xml).unwrap()), "a");
        let Blocked { nodes, is_match } = blocked(&view, &WidgetPattern(entry.to_owned()));
        (!nodes.is_empty()).then_some(is_match)
    }

    #[test]
    fn labels_that_look_the_same_match() {
        for (entry, label) in [
            ("Don't keep", "Don’t keep"),
            ("Pay now", "Pay\u{a0}now"),
            ("Delete\u{202f}account ", "Delete  account"),
            ("Re\u{301}silier", "RÉSILIER"),
            ("Schließen", "SCHLIESSEN"),
            ("Sign-out...", "\u{200e}Sign‑out…"),
            ("sil", "SİL"),
        ] {
            assert_eq!(blocks(entry, label, ""), Some(true), "{entry}");
        }
    }

    #[test]
    fn an_entry_that_matches_nothing_blocks_what_is_close_and_no_more() {
        for (entry, label, id) in [
            ("Pay", "Pay now", ""),
            ("Pay now", "Pay", ""),
            ("Delete account", "Delete my account", ""),
            ("Delete acount", "Delete account", ""),
            ("id:logout", "", "log_out"),
            ("id:log_out", "Log out", ""),
            ("Log out", "", "btnLogout"),
            ("支付", "立即支付", ""),
        ] {
            assert_eq!(blocks(entry, label, id), Some(false), "{entry}");
        }
        for (entry, label) in [
            ("Pay", "Play"),
            ("Pay", "Payload"),
            ("Log out", "Log in"),
            ("Delete account", "Account"),
            ("id:*_", "Any"),
        ] {
            assert_eq!(blocks(entry, label, "x"), None, "{entry}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn one_slip_of_the_finger_still_blocks(label in "[a-z]{3,6} [a-z]{3,6}", at in 0..7_usize, slip in "[a-z]?") {
            let entry = format!("{}{slip}{}", &label[..at], &label[at + 1..]);
            prop_assert!(blocks(&entry, &label, "").is_some());
        }
    }
}
