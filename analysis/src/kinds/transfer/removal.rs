//! Tells apart the ways to make an item go, which no oracle about that item can.

use std::rc::Rc;

use tandem_shared::gui_test::{Act, Event, Oracle};

use super::{
    matcher::Widget,
    search::{Link, Search, Trial},
    words::Role,
};
use crate::screen::Observation;

/// A card's buttons stand no further below its name than so many times the name's height.
const CARD_LINES: i32 = 3;

/// How a command is told which item to remove.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Manner {
    /// It is in the item's row, or in what a touch on the item brought up.
    Own,
    /// The item is ticked, and the command is for all that are.
    Marked,
    /// It is not told.
    Wholesale,
}

impl Manner {
    fn wording(self) -> &'static str {
        match self {
            Self::Own => "by a command for that item alone",
            // A dump does not show whether a tap has struck a row through.
            Self::Marked => "by a tick or a tap before a command for many items",
            Self::Wholesale => "by a command that is not about that item",
        }
    }
}

/// An action of a trial, between its screens.
struct Played<'a> {
    link: &'a Link,
    before: Observation,
    after: Observation,
}

impl Played<'_> {
    /// The widgets in front that show what `gone` names.
    fn items<'a>(&'a self, gone: &'a Oracle) -> impl Iterator<Item = usize> + 'a {
        let view = &self.before.view;
        view.witnesses(gone)
    }

    /// Whether it touches the item's line, or one of so many `lines` below.
    fn is_at(&self, gone: &Oracle, lines: i32) -> bool {
        let view = &self.before.view;
        let touched = self.link.action().and_then(|event| view.locate(event));
        touched.is_some_and(|touched| {
            let own = view.node(touched).bounds;
            self.items(gone).map(|item| view.node(item).bounds).any(|item| {
                let reach = item.bottom.saturating_add(item.height().saturating_mul(lines));
                own.bottom > item.top && own.top < reach
            })
        })
    }

    /// Whether it ticks a row: by a check box, or by a tap that does not bring up the `next` command.
    fn marks(&self, next: Option<&Self>) -> bool {
        let view = &self.before.view;
        let tap = self.link.action().filter(|event| event.action == Some(Act::Click));
        let Some(control) = tap.and_then(|tap| view.control_of(view.locate(tap)?)) else {
            return false;
        };
        let next = next.and_then(|next| next.link.action());
        view.node(control).checkable
            || (self.before.is_same_screen(&self.after)
                && next.is_some_and(|next| view.actions(next).is_some()))
    }
}

fn manner(played: &[Played<'_>], gone: &Oracle) -> Manner {
    let is_listed =
        |one: &Played<'_>| one.items(gone).any(|item| one.before.view.control_of(item).is_some());
    match played.iter().rposition(|one| one.is_at(gone, 0)) {
        Some(last) if played[last].marks(played.get(last + 1)) => Manner::Marked,
        None if played.iter().any(is_listed)
            && !played.iter().any(|one| one.is_at(gone, CARD_LINES)) =>
        {
            Manner::Wholesale
        }
        _ => Manner::Own,
    }
}

/// Whether `events` say that they delete, with the one that tells. None if they do not say what they
/// do, as a swipe does not.
fn deletes<'a>(events: &[&'a Event], item: &str) -> Option<(bool, &'a Event)> {
    let roles = |event: &Event| Widget::of(event, Widget::CLICKABLE).roles();
    let is_other = |event: &&&Event| {
        let label = [event.get("text"), event.get("content-desc")].concat();
        !label.is_empty() && !label.contains(item) && roles(event).is_empty()
    };
    let is_swiped = events.iter().any(|event| event.action == Some(Act::SwipeRight));
    let deleting = events.iter().find(|event| roles(event).has(Role::Delete));
    let other = events.iter().find(is_other).filter(|_| !is_swiped);
    deleting.map(|event| (true, *event)).or(other.map(|event| (false, *event)))
}

impl Search<'_> {
    /// [`Self::other_removal`] for each oracle of `trial`.
    pub(crate) fn other_removals(&self, trial: &Trial) -> Vec<String> {
        let claims = trial.links.iter().enumerate();
        claims
            .filter_map(|(at, (claim, spot))| self.other_removal(&trial.links[..at], claim, *spot))
            .collect()
    }

    /// Why `claim`, an oracle that an item has gone, may be about another feature than the source's.
    /// It is made at `spot`, after `links`.
    pub(crate) fn other_removal(
        &self,
        links: &[(Rc<Link>, usize)],
        claim: &Link,
        spot: usize,
    ) -> Option<String> {
        let (position, gone) = (claim.step?, claim.oracle().filter(|oracle| !oracle.present)?);
        let item = self.steps[position].event.oracle()?.selector.label()?;
        let mut way = self.steps[position].since..position;
        let first = way.find(|&at| self.steps[at].removes && self.steps[at].is_about(item))?;

        let earlier = |(link, _): &(Rc<Link>, _)| {
            link.event.is_some()
                && link.step.is_some_and(|at| !self.steps[at].removes && at < first)
        };
        let links = &links[links.iter().rposition(earlier).map_or(0, |at| at + 1)..];
        let shown = |spot| self.survey(spot).map(|survey| survey.shown.clone());
        let ends = links.iter().skip(1).map(|(_, spot)| *spot).chain([spot]);
        let actions = links.iter().zip(ends).filter(|((link, _), _)| link.acts());
        let played = actions.filter_map(|((link, from), to)| {
            Some(Played { link, before: shown(*from)?, after: shown(to)? })
        });
        let played: Vec<_> = played.collect();
        let (ours, touch) = (manner(&played, gone), &self.steps[first]);
        let says_delete =
            self.steps[first..position].iter().any(|it| it.widget.roles().has(Role::Delete));
        let theirs = match touch.event.action {
            Some(Act::Click) if touch.is_toggle() => Manner::Marked,
            // A test does not show whether a tap on an item marks it, but a plain "Delete" is its own.
            Some(Act::Click) if ours == Manner::Marked && !says_delete => ours,
            _ => Manner::Own,
        };
        let (theirs, ours) = if ours != theirs {
            (theirs.wording().to_owned(), ours.wording().to_owned())
        } else {
            let source: Vec<_> =
                self.steps[first..position].iter().map(|step| &step.event).collect();
            let commands = played.iter().skip_while(|one| !one.is_at(gone, CARD_LINES));
            let target: Vec<_> = commands.filter_map(|one| one.link.action()).collect();
            let words = deletes(&source, item).zip(deletes(&target, item));
            let (theirs, ours) = words.filter(|(a, b)| a.0 != b.0 && ours == Manner::Own)?;
            (format!("by {}", theirs.1.widget()), format!("by {}", ours.1.widget()))
        };
        Some(format!(
            "The source makes \"{item}\" go {theirs}, and the result {ours}. Check that this is the same feature."
        ))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::source::tests::events, *};

    #[test]
    fn only_a_command_with_words_of_its_own_says_whether_it_deletes() {
        let says = |gesture: &str, commands: &[&str]| {
            let taps = commands.iter().map(|text| json!({"text": text, "action": ["click"]}));
            let row = json!({"text": "Lisbon", "action": [gesture]});
            let events = events([row].into_iter().chain(taps).collect());
            deletes(&Vec::from_iter(&events), "Lisbon").map(|(deletes, _)| deletes)
        };
        assert_eq!(says("click", &["Details", "Move to trash", "OK"]), Some(true));
        assert_eq!(says("long_press", &["More options", "Archive"]), Some(false));
        assert_eq!(says("long_press", &["Yes"]), None);
        assert_eq!(says("swipe_right", &["Go ahead"]), None);
    }
}
