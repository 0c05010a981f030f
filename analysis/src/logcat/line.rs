//! One line of logcat.

use memchr::memchr;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Line<'a> {
    /// As printed, without its zone. Empty in a format that has no times.
    pub time: &'a [u8],
    pub pid: Option<u32>,
    pub tid: Option<u32>,
    pub level: u8,
    pub tag: &'a [u8],
    pub text: &'a [u8],
}

impl<'a> Line<'a> {
    /// Reads the `threadtime`, `time`, `brief` and `tag` formats, and Android Studio's.
    pub(crate) fn parse(line: &'a [u8]) -> Option<Self> {
        let (time, rest) = time(line.trim_ascii_start());
        let line = threadtime(rest).or_else(|| brief(rest)).or_else(|| studio(rest))?;
        Some(Self { time, ..line })
    }

    /// Reads `[ TIME PID:TID L/Tag ]`, which begins an entry in the `long` format.
    pub(super) fn heading(line: &'a [u8]) -> Option<Self> {
        let (time, rest) = time(line.strip_prefix(b"[ ")?.strip_suffix(b" ]")?.trim_ascii_start());
        let (ids, tag) = rest.split_at(memchr(b'/', rest)?);
        let (&level, ids) = ids.split_last().filter(|(level, _)| is_level(**level))?;
        let mut ids = ids.rsplit(|&byte| byte == b':').map(|id| number(id.trim_ascii()));
        let (tid, pid) = (ids.next()?, ids.next()?);
        let tag = tag[1..].trim_ascii_end();
        (!time.is_empty()).then_some(Self { time, pid, tid, level, tag, text: b"" })
    }
}

fn is_level(byte: u8) -> bool {
    matches!(byte, b'V' | b'D' | b'I' | b'W' | b'E' | b'F' | b'A')
}

fn number(digits: &[u8]) -> Option<u32> {
    let add = |number: u32, digit: &u8| Some(number * 10 + char::from(*digit).to_digit(10)?);
    (1..=9).contains(&digits.len()).then(|| digits.iter().try_fold(0, add))?
}

/// The first word, and what follows the spaces after it.
fn word(text: &[u8]) -> (&[u8], &[u8]) {
    let (word, rest) =
        text.split_at(text.iter().position(|&byte| byte == b' ').unwrap_or(text.len()));
    (word, rest.trim_ascii_start())
}

/// `[YYYY-]MM-DD HH:MM:SS.fff`, or seconds with a fraction, and what follows it and its zone.
fn time(line: &[u8]) -> (&[u8], &[u8]) {
    let is_made_of = |word: &[u8], marks: &[u8]| {
        word.iter().all(|byte| byte.is_ascii_digit() || marks.contains(byte))
    };
    let (first, after_first) = word(line);
    let (clock, rest) = match first {
        [_, _, b'-', _, _] | [_, _, _, _, b'-', _, _, b'-', _, _] if is_made_of(first, b"-") => {
            word(after_first)
        }
        _ => (first, after_first),
    };
    if !clock.contains(&b'.') || !is_made_of(clock, b":.") {
        return (b"", line);
    }
    let time = line[..line.len() - rest.len()].trim_ascii_end();
    match rest {
        [b'+' | b'-', ..] => (time, word(rest).1),
        _ => (time, rest),
    }
}

/// `[[UID] PID TID] L Tag: text`
fn threadtime(mut rest: &[u8]) -> Option<Line<'_>> {
    let (mut pid, mut tid) = (None, None);
    for position in 0..4 {
        let (next, after) = word(rest);
        if let [level] = *next
            && is_level(level)
        {
            let (tag, text) = tag_and_text(after)?;
            let is_whole = position == 0 || pid.and(tid).is_some();
            return is_whole.then_some(Line { pid, tid, level, tag, text, ..Line::default() });
        }
        (pid, tid, rest) = (tid, number(next), after);
    }
    None
}

/// `[PID-TID/package] L/Tag[([UID:]PID)]: text`
fn brief(rest: &[u8]) -> Option<Line<'_>> {
    let rest = if rest.first()?.is_ascii_digit() { word(rest).1 } else { rest };
    let [level, b'/', rest @ ..] = rest else { return None };
    // A uid's colon can stand before a space too, so the brackets are looked for first.
    let (tag, text) = tag_and_text(rest)?;
    let (tag, pid, text) = match memchr(b'(', tag) {
        Some(open) => {
            let close = open + memchr(b')', &rest[open..])?;
            let pid = rest[open + 1..close].rsplit(|&byte| byte == b':').next()?;
            (
                tag[..open].trim_ascii_end(),
                number(pid.trim_ascii()),
                tag_and_text(&rest[close..])?.1,
            )
        }
        None => (tag, None, text),
    };
    is_level(*level).then_some(Line { pid, level: *level, tag, text, ..Line::default() })
}

/// `PID-TID Tag package L  text`
fn studio(rest: &[u8]) -> Option<Line<'_>> {
    let (ids, rest) = word(rest);
    let (pid, tid) = ids.split_at(memchr(b'-', ids)?);
    let (pid, tid) = (Some(number(pid)?), Some(number(&tid[1..])?));
    let (tag, rest) = word(rest);
    let (&level, rest) = word(rest).1.split_first()?;
    let text = if rest.is_empty() { rest } else { rest.strip_prefix(b"  ")? };
    is_level(level).then_some(Line { time: b"", pid, tid, level, tag, text })
}

/// A tag may hold a colon, but not one before a space.
fn tag_and_text(rest: &[u8]) -> Option<(&[u8], &[u8])> {
    let ends_tag = |colon: &usize| rest.get(colon + 1).is_none_or(|&next| next == b' ');
    let colon = memchr::memchr_iter(b':', rest).find(ends_tag)?;
    Some((rest[..colon].trim_ascii_end(), rest.get(colon + 2..).unwrap_or_default()))
}
