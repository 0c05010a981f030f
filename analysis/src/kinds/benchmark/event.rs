//! Pivot events, and the lines that an instrumented app logs about them.

use std::fmt;

/// An event's number. From 10 to 35 it is also written as a letter, from `a` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct EventId(u32);

impl EventId {
    pub fn parse(text: &[u8]) -> Option<Self> {
        match text.trim_ascii() {
            [one] => char::from(*one).to_digit(36),
            digits @ [b'0'..=b'9', ..] => str::from_utf8(digits).ok()?.parse().ok(),
            _ => None,
        }
        .map(Self)
    }
}

impl fmt::Display for EventId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match char::from_digit(self.0, 36) {
            Some(letter) => letter.fmt(f),
            None => self.0.fmt(f),
        }
    }
}

/// What a line tagged `Themis` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Logged {
    Event(EventId),
    /// A near miss of the event.
    Warning(EventId),
    Crash,
}

impl Logged {
    /// Only the start of the message counts: its text may hold the other keywords.
    pub fn parse(message: &[u8]) -> Option<Self> {
        let message = message.trim_ascii_start();
        let after = |keyword: &[u8]| {
            let (start, rest) = message.split_at_checked(keyword.len())?;
            start.eq_ignore_ascii_case(keyword).then_some(rest)
        };
        let id = |rest: &[u8]| EventId::parse(&rest[..rest.iter().position(|&b| b == b':')?]);
        if let Some(rest) = after(b"event ") {
            id(rest).map(Self::Event)
        } else if let Some(rest) = after(b"warning ") {
            id(rest).map(Self::Warning)
        } else {
            after(b"crash!").map(|_| Self::Crash)
        }
    }
}
