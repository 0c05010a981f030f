//! What can be told from a label's wording alone.

use std::{hash::Hasher, sync::LazyLock};

use fnv::FnvHasher;
use regex::Regex;

/// A pattern that is part of the program, compiled on first use.
pub(crate) struct Pattern(pub LazyLock<Regex>);

impl Pattern {
    pub fn is_in(&self, text: &str) -> bool {
        self.0.is_match(text)
    }

    pub(crate) fn removed_from(&self, text: &str) -> String {
        self.0.replace_all(text, " ").into_owned()
    }
}

macro_rules! pattern {
    ($($part:literal),+ $(,)?) => {
        $crate::text::Pattern(std::sync::LazyLock::new(|| {
            regex::Regex::new(concat!("(?i)", $($part),+)).expect("a pattern of the program is valid")
        }))
    };
}
pub(crate) use pattern;

/// A time of day in the 12-hour format. `3:45` alone may be a duration or a score.
pub(crate) static TWELVE_HOUR: Pattern =
    pattern!(r"\b(1[0-2]|0?[1-9]):[0-5][0-9](:[0-5][0-9])?\s?[ap]\.?m\b\.?");
/// A time of day or a date in any usual form.
pub(crate) static MOMENT: Pattern = pattern!(
    r"[0-9]{1,2}:[0-9]{2}|\b[0-9]{1,2}\s?[ap]\.?m\b|\b[0-9]{1,4}[/.-][0-9]{1,2}[/.-][0-9]{1,4}\b",
    r"|\b(gmt|utc|[ecmpj][sd]t)\b|\b(america|asia|europe|africa|australia|pacific)/",
);
/// What a clock or a timer shows.
pub(crate) static CLOCK: Pattern = pattern!(r"[0-9]{1,4}(:[0-9]{2}){1,2}");
/// A button that keeps what was entered.
pub(crate) static COMMIT: Pattern = pattern!(
    r"^(save|add|create|ok|done|apply|submit|send|confirm|set|sync|finish|next|continue)\b"
);
/// The words that dates are written with.
pub(crate) static DATE_WORD: Pattern = pattern!(
    r"\b(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?\b|\b(today|yesterday|tomorrow)\b",
    r"|\b(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?",
    r"|oct(ober)?|nov(ember)?|dec(ember)?)\b",
);
/// An age, which moves on by itself.
pub(crate) static AGE: Pattern = pattern!(
    r"\b(just now|moments? ago|([0-9]+|an?)\s?(s|secs?|seconds?|m|mins?|minutes?)\.? ago)\b"
);
pub(crate) static SIGN_IN: Pattern = pattern!(r"^(sign|log)[ -]?(in|on)( with \w+| to continue)?$");
pub(crate) static LOADING: Pattern = pattern!(
    r"^(loading|please wait)\b.{0,24}$|^(sending|saving|(up|down)loading|syncing|connecting",
    r"|submitting|refreshing|updating|processing|searching)\b.{0,24}(…|\.\.\.)$",
);

/// A hash that is the same in every release and on every host.
pub(crate) fn mix(seed: u64, text: &str) -> u64 {
    let mut hasher = FnvHasher::with_key(seed ^ 0xcbf2_9ce4_8422_2325);
    hasher.write(text.as_bytes());
    hasher.write_u8(0xff);
    hasher.finish()
}

/// The same for two numbers. `seed` must be 0 or a hash: small seeds and numbers cancel out.
pub(crate) fn join(seed: u64, number: u64) -> u64 {
    let mut hasher = FnvHasher::with_key(seed ^ 0xcbf2_9ce4_8422_2325);
    hasher.write(&number.to_le_bytes());
    hasher.finish()
}

/// `text` with each run of digits as one `#`.
pub(crate) fn shape(text: &str) -> String {
    let mut shape = String::with_capacity(text.len());
    for c in text.chars() {
        if !c.is_numeric() {
            shape.push(c);
        } else if !shape.ends_with('#') {
            shape.push('#');
        }
    }
    shape
}

/// The runs of letters in `text`.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphabetic() && c != '\'').filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_time_with_am_or_pm_is_twelve_hour() {
        for time in ["9:30 PM", "09:30 am", "Sent 12:05\u{202f}AM", "1:02:03 p.m."] {
            assert!(TWELVE_HOUR.is_in(time), "{time}");
        }
        for other in ["3:45", "09:30", "21:30", "3:45 Amsterdam", "13:00 PM"] {
            assert!(!TWELVE_HOUR.is_in(other), "{other}");
        }
    }

    #[test]
    fn every_pattern_recognises_its_example() {
        assert!(MOMENT.is_in("Day starts at 4 am") && !MOMENT.is_in("4 amps"));
        assert!(DATE_WORD.is_in("Wed, 3 Sept") && !DATE_WORD.is_in("Monitor"));
        assert!(AGE.is_in("Updated 2 min ago") && !AGE.is_in("2 days ago"));
        assert!(LOADING.is_in("Loading…") && !LOADING.is_in("Unloading dock"));
        assert!(LOADING.is_in("Sending your post...") && !LOADING.is_in("Sending limits"));
    }

    #[test]
    fn a_shape_hides_how_long_a_number_is() {
        assert_eq!(shape("Order 9 of 1200"), shape("Order 10 of 7"));
        assert_ne!(shape("Order 9"), shape("Orders 9"));
    }

    #[test]
    fn hashes_never_change_because_stored_targets_hold_them() {
        assert_eq!(mix(0, ""), 0xaf64_724c_8602_eb6e);
    }
}
