//! Recognises an app that tells its user about a setting, which is what a good app does.

use tandem_shared::strategy::Topic;

use super::Comparison;
use crate::text::{Pattern, pattern, shape};

static NETWORK: Pattern = pattern!(
    r"offline|airplane|flight mode|wi-?fi|internet|network|\b(re|dis)?connect(ion|ivity|ed|ing)?\b",
    r"|mobile data|cellular|metered|\bonline\b|\bserver\b|网络|網路|联网|ネットワーク",
);
static LOCATION: Pattern = pattern!(r"location|\bgps\b|accura(cy|te)|position|定位|位置");
static SOUND: Pattern = pattern!(
    r"do not disturb|\bdnd\b|silen(t|ced)|\bmuted\b|notification (policy|access)|勿扰|免打扰"
);
static BATTERY: Pattern = pattern!(r"battery|power[ -]sav|low[ -]power|省电|电池");
static PERMISSION: Pattern =
    pattern!(r"permission|authori[sz]|\baccess\b|\ballow\b|\bgrant|\bdenied\b|权限|授权");
static FAILURE: Pattern = pattern!(
    r"\b(could ?n[o'’]t|can ?n?[o'’]t|unable to|failed|went wrong|try again|retry|unavailable)\b|重试|失败"
);
static RETRY: Pattern =
    pattern!(r"^(tap to )?(retry|try again|reload|resend|resume|reconnect|重试)\W*$");
static AGREE: Pattern = pattern!(
    r"^(ok(ay)?|continue|allow|grant|got it|yes|next|proceed|dismiss|close|确定|允许)\b.{0,24}$"
);

/// The app has told the user what is wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SettingPrompt {
    pub topics: Vec<Topic>,
    pub words: String,
    /// The mutant's button that tries again.
    pub retry: Option<usize>,
    /// The mutant's button that accepts the message.
    pub agree: Option<usize>,
}

/// Those of `topics` that `text` is about.
pub fn mentions(text: &str, topics: &[Topic]) -> Vec<Topic> {
    let is_about = |topic: &Topic| match topic {
        // An app cannot always tell why a request failed, and "Couldn't load" is no silence.
        Topic::Network => NETWORK.is_in(text) || FAILURE.is_in(text),
        Topic::Location => LOCATION.is_in(text),
        Topic::Sound => SOUND.is_in(text),
        Topic::Battery => BATTERY.is_in(text),
        Topic::Permission => PERMISSION.is_in(text),
        Topic::Lifecycle | Topic::Time => false,
    };
    topics.iter().copied().filter(is_about).collect()
}

impl Comparison<'_> {
    /// What the mutant alone says about one of `topics`. What both devices show, with whatever
    /// numbers, asks for nothing.
    pub fn prompt(&self, topics: &[Topic]) -> Option<SettingPrompt> {
        let label = |widget: usize| self.mutant.node(widget).label();
        let on_reference = |widget: &usize| {
            self.reference
                .widgets
                .iter()
                .any(|&ours| shape(self.reference.node(ours).label()) == shape(label(*widget)))
        };
        let changed = self.delta().changed.into_iter().map(|(_, mutant)| mutant);
        let mut new: Vec<_> = self.pairing.extra.iter().copied().chain(changed).collect();
        // A banner in a list can pass for a row that the reference has no room for.
        new.extend(
            self.mutant
                .widgets
                .iter()
                .filter(|&&widget| !self.pairing.pairs.iter().any(|pair| pair.mutant == widget)),
        );
        new.sort_unstable();
        new.dedup();
        let said = new.iter().copied().filter(|widget| !on_reference(widget));
        let said = said.filter(|&widget| !self.mutant.node(widget).is_editable());
        let about: Vec<_> = said.map(|widget| (widget, mentions(label(widget), topics))).collect();
        let (first, _) = about.iter().find(|(_, topics)| !topics.is_empty())?;
        let button =
            |pattern: &Pattern| new.iter().copied().find(|&w| pattern.is_in(label(w).trim()));
        let mut topics: Vec<_> =
            about.iter().flat_map(|(_, topics)| topics.iter().copied()).collect();
        topics.sort();
        topics.dedup();
        Some(SettingPrompt {
            topics,
            words: label(*first).to_owned(),
            retry: button(&RETRY),
            agree: button(&AGREE),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_about_its_own_topic_only() {
        let all =
            [Topic::Network, Topic::Location, Topic::Sound, Topic::Battery, Topic::Permission];
        for (text, topic) in [
            ("You are offline", Topic::Network),
            ("Couldn’t load posts", Topic::Network),
            ("Turn on GPS", Topic::Location),
            ("Do Not Disturb is on", Topic::Sound),
            ("Paused to save battery", Topic::Battery),
            ("We need access to your contacts", Topic::Permission),
        ] {
            assert_eq!(mentions(text, &all), [topic], "{text}");
        }
        assert_eq!(mentions("No places found", &all), []);
        assert_eq!(mentions("You are offline", &[Topic::Battery]), []);
    }

    #[test]
    fn buttons_are_told_from_sentences() {
        assert!(RETRY.is_in("TRY AGAIN") && !RETRY.is_in("Please try again later"));
        assert!(AGREE.is_in("Allow access") && !AGREE.is_in("Okra"));
    }
}
