//! logd's ring buffers.

use std::collections::VecDeque;

use tokio::sync::watch;

const LINES_PER_BUFFER: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Buffer {
    Main,
    System,
    Crash,
    Events,
    Radio,
}

impl Buffer {
    pub const ALL: [Self; 5] = [Self::Main, Self::System, Self::Crash, Self::Events, Self::Radio];

    pub fn name(self) -> &'static str {
        ["main", "system", "crash", "events", "radio"][self as usize]
    }
}

/// Who wrote a line, when and where.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub buffer: Buffer,
    /// Unix milliseconds.
    pub time: i64,
    pub pid: u32,
    pub tid: u32,
    pub level: char,
}

pub(crate) struct Line {
    /// Rises with every line written to any buffer.
    pub number: u64,
    pub origin: Origin,
    pub tag: String,
    pub text: String,
}

#[derive(Default)]
pub(crate) struct Log {
    buffers: [VecDeque<Line>; Buffer::ALL.len()],
    latest: i64,
    pub is_off: bool,
    /// The number of the last line.
    pub written: watch::Sender<u64>,
}

impl Log {
    pub fn write(&mut self, origin: Origin, tag: &str, text: &str) {
        if self.is_off {
            return;
        }
        // Times never go back, so that a buffer can be searched by time.
        self.latest = self.latest.max(origin.time);
        let origin = Origin { time: self.latest, ..origin };
        let lines = &mut self.buffers[origin.buffer as usize];
        let mut number = *self.written.borrow();
        for text in text.split('\n') {
            if lines.len() == LINES_PER_BUFFER {
                lines.pop_front();
            }
            number += 1;
            let text = text[..text.floor_char_boundary(4068)].to_owned();
            lines.push_back(Line { number, origin, tag: tag.to_owned(), text });
        }
        self.written.send_replace(number);
    }

    /// The lines after the one numbered `after` that were written at `since` or later, oldest first.
    pub fn read(&self, buffers: &[Buffer], after: u64, since: i64) -> Vec<&Line> {
        let mut found = Vec::new();
        for buffer in Buffer::ALL.into_iter().filter(|buffer| buffers.contains(buffer)) {
            let lines = &self.buffers[buffer as usize];
            found.extend(lines.range(
                lines.partition_point(|line| line.number <= after || line.origin.time < since)..,
            ));
        }
        found.sort_by_key(|line| line.number);
        found
    }

    pub fn clear(&mut self, buffer: Buffer) {
        self.buffers[buffer as usize].clear();
    }

    pub fn clear_all(&mut self) {
        self.buffers = Default::default();
    }
}
