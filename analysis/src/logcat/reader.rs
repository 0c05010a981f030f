//! Reads a log of any length and in any of logcat's formats, in bounded memory.

use std::io::{self, Read};

use memchr::memchr2_iter;
use tandem_shared::text;

use super::line::Line;

/// Calls `visit` with each line of an entry, or with the bytes of a line that is in no format.
pub(crate) fn each_entry(
    log: impl Read,
    mut visit: impl FnMut(Result<Line<'_>, &[u8]>),
) -> io::Result<()> {
    // In the `long` format, a line of its own comes before the text of each entry.
    let mut heading = Vec::new();
    each_line(text::decoded(log), |bytes| {
        let bytes = bytes.trim_ascii_end();
        if bytes.is_empty() || bytes.starts_with(b"--------- ") {
        } else if Line::heading(bytes).is_some() {
            bytes.clone_into(&mut heading);
        } else if let Some(heading) = Line::heading(&heading) {
            visit(Ok(Line { text: bytes, ..heading }));
        } else if let Some(line) = Line::parse(bytes) {
            visit(Ok(line));
        } else {
            // A log that was copied from a web page has no-break spaces.
            let plain = String::from_utf8_lossy(bytes).replace('\u{a0}', " ");
            visit(Line::parse(plain.trim_end().as_bytes()).ok_or(bytes));
        }
    })
}

/// Android cuts a log entry at about 4 KiB, so only a damaged line is longer than this.
const BUFFER_BYTES: usize = 128 << 10;

/// Calls `visit` with each line, which CR or LF ends. An overlong line is cut short.
fn each_line(mut log: impl Read, mut visit: impl FnMut(&[u8])) -> io::Result<()> {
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
