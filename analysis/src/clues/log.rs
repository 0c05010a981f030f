//! Reads a `threadtime` log as bytes, at the speed of the disk.
//!
//! `crate::logcat` takes every format and needs the whole text, which a six-hour log is too large for.

use std::io::{self, Read};

use memchr::{memchr, memchr2_iter, memmem};

use super::clock::Stamp;

/// Android cuts a log entry at about 4 KiB, so only a damaged line is longer than this.
const BUFFER_BYTES: usize = 128 << 10;

/// Calls `visit` with each line, which CR or LF ends. An overlong line is cut short.
pub(super) fn each_line(mut log: impl Read, mut visit: impl FnMut(&[u8])) -> io::Result<()> {
    let mut buffer = vec![0; BUFFER_BYTES];
    let (mut held, mut overlong) = (0, false);
    loop {
        let filled = match log.read(&mut buffer[held..]) {
            Ok(0) => break,
            Ok(length) => held + length,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        };
        let mut start = 0;
        for end in memchr2_iter(b'\n', b'\r', &buffer[held..filled]).map(|at| held + at) {
            if !std::mem::take(&mut overlong) {
                visit(&buffer[start..end]);
            }
            start = end + 1;
        }
        buffer.copy_within(start..filled, 0);
        held = filled - start;
        if held == BUFFER_BYTES {
            if !std::mem::replace(&mut overlong, true) {
                visit(&buffer);
            }
            held = 0;
        }
    }
    if held > 0 && !overlong {
        visit(&buffer[..held]);
    }
    Ok(())
}

/// Whether a line that did not parse is an app's all the same, or is UTF-16 or binary.
pub(super) fn is_in_another_format(line: &[u8]) -> bool {
    line.contains(&0)
        || [&b"Themis"[..], b"AndroidRuntime"].iter().any(|tag| memmem::find(line, tag).is_some())
}

/// `MM-DD HH:MM:SS.mmm  PID  TID L Tag     : text`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Line<'a> {
    pub stamp: Stamp,
    pub pid: u32,
    pub tid: u32,
    pub tag: &'a [u8],
    pub text: &'a [u8],
}

impl<'a> Line<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let line = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line).trim_ascii();
        let (stamp, rest) = line.split_first_chunk()?;
        let stamp = read_stamp(stamp)?;
        let (pid, rest) = spaced_number(rest)?;
        let (tid, rest) = spaced_number(rest)?;
        let [b' ', b'V' | b'D' | b'I' | b'W' | b'E' | b'F' | b'A', b' ', rest @ ..] = rest else {
            return None;
        };
        let (tag, text) = rest.split_at(end_of_tag(rest)?);
        Some(Self {
            stamp,
            pid,
            tid,
            tag: tag.trim_ascii_end(),
            text: text.get(2..).unwrap_or(&[]),
        })
    }
}

/// A tag may hold a colon, but not one before a space.
fn end_of_tag(rest: &[u8]) -> Option<usize> {
    let mut from = 0;
    loop {
        let colon = from + memchr(b':', &rest[from..])?;
        if rest.get(colon + 1).is_none_or(|&next| next == b' ') {
            return Some(colon);
        }
        from = colon + 1;
    }
}

fn read_stamp(stamp: &[u8; 18]) -> Option<Stamp> {
    if [stamp[2], stamp[5], stamp[8], stamp[11], stamp[14]] != *b"- ::." {
        return None;
    }
    let digit =
        |at: usize| Some(u32::from(stamp[at].wrapping_sub(b'0'))).filter(|&digit| digit < 10);
    let two = |at: usize| Some(digit(at)? * 10 + digit(at + 1)?);
    let (hour, minute, second) = (two(6)?, two(9)?, two(12)?);
    let millis_of_day = ((hour * 60 + minute) * 60 + second) * 1000 + two(15)? * 10 + digit(17)?;
    (hour < 24 && minute < 60 && second <= 60).then_some(Stamp {
        month: two(0)?,
        day: two(3)?,
        millis_of_day,
    })
}

fn spaced_number(text: &[u8]) -> Option<(u32, &[u8])> {
    let text = text.strip_prefix(b" ")?.trim_ascii_start();
    let length = text.iter().take(9).take_while(|byte| byte.is_ascii_digit()).count();
    let (digits, rest) = text.split_at(length);
    let number = digits.iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0'));
    (length > 0).then_some((number, rest))
}
