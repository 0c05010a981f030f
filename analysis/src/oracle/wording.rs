//! Rule II: under another language or hour format, the app's own labels follow it.

use tandem_shared::finding::Symptom;

use super::{
    Comparison, Difference,
    lexicon::{FRAMEWORK_LABELS, is_ui_word},
    listed,
};
use crate::text::{DATE_WORD, TWELVE_HOUR, shape, words};
use tandem_apk::Strings;

/// What an APK's resources say about a text that is shown under some language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Resource {
    /// It is no string resource: it is content, or written into the code.
    Absent,
    /// It is a resource that reads differently in that language.
    Translated,
    /// It is a resource that lacks that language, and reads differently in another.
    Missed,
    /// It is a resource that reads the same in every language that it has, as a name does.
    Untranslated,
    /// It is what that language says too.
    Same,
}

impl Resource {
    fn of(text: &str, tag: &str, strings: &Strings) -> Self {
        let verdicts = strings.showing(text).map(|resource| match resource.translation(tag) {
            None => {
                let differs = |tag: &String| {
                    resource.translation(tag).is_some_and(|it| Some(it) != resource.text("en-US"))
                };
                if strings.languages().iter().any(differs) {
                    Self::Missed
                } else {
                    Self::Untranslated
                }
            }
            Some(translation) if Some(translation) == resource.text("en-US") => Self::Same,
            Some(_) => Self::Translated,
        });
        // Where several resources read alike, the one that excuses the app counts.
        verdicts.max().unwrap_or(Self::Absent)
    }
}

/// More words than this make a sentence, which may be anyone's.
const LONGEST_LABEL: usize = 6;

impl Comparison<'_> {
    /// The labels that ignore the mutant's language or hour format.
    pub fn wording(&self) -> Vec<Difference> {
        let language = self.allowed.language.as_ref().and_then(|tag| self.untranslated(tag));
        language
            .into_iter()
            .chain(self.allowed.hours24.then(|| self.twelve_hour()).flatten())
            .collect()
    }

    /// The pairs that show a label of the app's, rather than what was typed.
    fn labelled_pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.judged_pairs().filter(|&(_, mutant)| {
            let node = self.mutant.node(mutant);
            !node.is_editable()
                && !node.label().is_empty()
                && !self.allowed.typed.contains(node.label())
        })
    }

    fn labels(&self, (ours, theirs): (usize, usize)) -> (&str, &str) {
        (self.reference.node(ours).label(), self.mutant.node(theirs).label())
    }

    /// The mutant's labels that are worded otherwise than the reference's.
    fn reworded(&self) -> impl Iterator<Item = &str> {
        let labels = self.labelled_pairs().map(|pair| self.labels(pair));
        labels.filter_map(|(ours, theirs)| {
            let is_worded = words(&DATE_WORD.removed_from(ours)).any(|word| word.len() > 2);
            (is_worded && shape(ours) != shape(theirs) && !FRAMEWORK_LABELS.contains(&ours))
                .then_some(theirs)
        })
    }

    /// Whether the mutant shows the app's labels in another language.
    pub fn is_translated(&self) -> bool {
        // One changed label in Latin letters may be a defect of another kind.
        self.allowed.language.is_some()
            && (self.reworded().any(is_other_script)
                || self.reworded().filter(|label| !words(label).all(is_ui_word)).count() > 1)
    }

    fn untranslated(&self, tag: &str) -> Option<Difference> {
        // An app that does not have the language at all is not wrong to stay as it is.
        let has_language = match self.strings {
            Some(strings) => strings.supports(tag),
            None => self.allowed.has_translated || self.is_translated(),
        };
        if !has_language || tag.starts_with("en") {
            return None;
        }
        let (strings, other_script) = (self.strings, self.reworded().any(is_other_script));
        let stays: Vec<_> = (self.labelled_pairs())
            .filter(|&(ours, theirs)| {
                let (label, shown) = self.labels((ours, theirs));
                let role = match self.mutant.is_control(theirs) {
                    _ if self.is_row(theirs) => Role::Row,
                    true => Role::Control,
                    false => Role::Label,
                };
                // Flutter joins the labels of one widget with line breaks.
                label.lines().zip(shown.lines()).any(|(line, shown)| {
                    let resource = strings.map(|strings| Resource::of(line, tag, strings));
                    line == shown && needs_translation(line, role, resource, other_script)
                })
            })
            .collect();
        let names = listed(self.mutant, stays.iter().map(|pair| pair.1));
        let first = listed(self.mutant, stays.first().map(|pair| pair.1));
        let is_unseen = stays.first().is_some_and(|pair| self.mutant.node(pair.1).text.is_empty());
        let summary =
            format!("{}{first} is not translated", if is_unseen { "the description " } else { "" });
        let expected = format!("The app's own labels are in {tag}, which is one of its languages.");
        self.flaw(
            Symptom::Untranslated,
            &stays,
            [summary, expected, format!("{names} did not change.")],
        )
    }

    /// Whether it is one of several like widgets that none of the mutant's translations is among.
    fn is_row(&self, widget: usize) -> bool {
        let path = self.mutant.paths[widget];
        let in_list = self.mutant.screen().ancestors(widget).any(|above| {
            ["RecyclerView", "ListView", "GridView"]
                .contains(&self.mutant.node(above).short_class())
        });
        let alike = self.pairing.pairs.iter().filter(|pair| self.mutant.paths[pair.mutant] == path);
        let mut labels =
            alike.map(|pair| (self.reference.node(pair.reference), self.mutant.node(pair.mutant)));
        (in_list || self.mutant.is_repeated(widget))
            && labels.all(|(ours, theirs)| ours.label() == theirs.label())
    }

    fn twelve_hour(&self) -> Option<Difference> {
        let stays: Vec<_> = (self.labelled_pairs())
            .filter(|&(_, theirs)| {
                let mut parts = self.mutant.node(theirs).label().split(['\n', '·', '•', '|']);
                parts.any(is_twelve_hour_stamp)
            })
            .collect();
        let names = listed(self.mutant, stays.iter().map(|pair| pair.1));
        let summary = "times keep the 12-hour format".to_owned();
        let expected = "Times are in the 24-hour format.".to_owned();
        self.flaw(
            Symptom::HourFormat,
            &stays,
            [summary, expected, format!("The screen shows {names}.")],
        )
    }
}

fn is_other_script(label: &str) -> bool {
    label.chars().any(|c| c.is_alphabetic() && c > '\u{24f}')
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Control,
    Label,
    Row,
}

/// Whether a label that stayed the same is the app's own English, rather than a name or content.
fn needs_translation(
    text: &str,
    role: Role,
    resource: Option<Resource>,
    other_script: bool,
) -> bool {
    let all: Vec<_> = words(text).collect();
    let known = all.iter().filter(|word| is_ui_word(word)).count();
    let is_address = text.contains(['@', '/'])
        || text.split_whitespace().any(|part| part.trim_end_matches('.').contains('.'));
    if is_address || !all.iter().any(|word| word.len() > 2) {
        return false;
    }
    // A name has a capital on each word, and "Status" or "Start" is German too.
    let is_phrase = all.iter().skip(1).any(|word| word.chars().all(char::is_lowercase));
    let is_plain = known == all.len() && (all.len() > 1 || other_script);
    let is_short = all.len() <= LONGEST_LABEL;
    match (resource, role) {
        (Some(Resource::Same), _) => false,
        (Some(Resource::Translated), role) => role != Role::Row,
        // A translator leaves out a word that is the same in a language of the same script.
        (Some(Resource::Missed), _) if other_script || all.len() > 1 => true,
        (Some(Resource::Missed | Resource::Untranslated), _) => {
            is_plain || (is_phrase && known > 0)
        }
        (_, Role::Control) => is_short && (is_plain || (is_phrase && known * 2 >= all.len())),
        // A single word may be anything that the user saved.
        (None, Role::Label) => {
            is_short && is_plain && all.len() > 1 && text.starts_with(char::is_uppercase)
        }
        (Some(Resource::Absent), Role::Label) | (_, Role::Row) => false,
    }
}

/// Whether `text` is a time that the app formatted, rather than a sentence that mentions one.
fn is_twelve_hour_stamp(text: &str) -> bool {
    TWELVE_HOUR.is_in(text) && {
        let rest = DATE_WORD.removed_from(&TWELVE_HOUR.removed_from(text));
        let rest: Vec<_> = words(&rest).collect();
        rest.len() <= 3 && rest.iter().all(|word| is_ui_word(word)) && !rest.contains(&"you")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_an_apk_only_the_apps_own_english_needs_translating() {
        let needs = |text, role| needs_translation(text, role, None, true);
        assert!(needs("Sort by price", Role::Label));
        assert!(needs("Add a beehive", Role::Control));
        for name in ["Dropbox", "Google Play", "12 km", "OK", "example.org/help", "New York"] {
            assert!(!needs(name, Role::Control), "{name}");
        }
        assert!(!needs("Save the date", Role::Row));
        assert!(!needs("The council votes on the new bridge today", Role::Label));
        assert!(!needs_translation("Status", Role::Label, None, false));
    }

    #[test]
    fn resources_settle_what_wording_cannot() {
        let needs = |text, resource| needs_translation(text, Role::Label, Some(resource), true);
        assert!(needs("Humidity", Resource::Translated));
        assert!(needs("Chance of rain", Resource::Untranslated));
        assert!(needs("Dew Point", Resource::Missed));
        assert!(!needs("Forecastle", Resource::Untranslated));
        assert!(!needs("Download", Resource::Same));
        assert!(!needs("My notes", Resource::Absent));
    }

    #[test]
    fn a_sentence_that_mentions_a_time_is_no_timestamp() {
        for stamp in ["9:30 PM", "Mon, 3 Jan at 9:30 PM", "Last updated 1:05 am"] {
            assert!(is_twelve_hour_stamp(stamp), "{stamp}");
        }
        for other in ["Lunch at 1:00 PM", "See you at 5:30 PM", "3:45", "09:30"] {
            assert!(!is_twelve_hour_stamp(other), "{other}");
        }
    }
}
