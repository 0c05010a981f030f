//! A run's start, and the time of its log lines, which have no year.

use std::time::UNIX_EPOCH;

/// A time as logcat prints it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stamp {
    pub month: u32,
    pub day: u32,
    pub millis_of_day: u32,
}

impl Stamp {
    /// Reads `[YYYY-]MM-DD HH:MM:SS.mmm`, and drops any further digits.
    pub fn read(time: &[u8]) -> Option<Self> {
        let time = if time.get(4) == Some(&b'-') { &time[5..] } else { time };
        let stamp: &[u8; 18] = time.first_chunk()?;
        if [stamp[2], stamp[5], stamp[8], stamp[11], stamp[14]] != *b"- ::." {
            return None;
        }
        let digit =
            |at: usize| Some(u32::from(stamp[at].wrapping_sub(b'0'))).filter(|&digit| digit < 10);
        let two = |at: usize| Some(digit(at)? * 10 + digit(at + 1)?);
        let (hour, minute, second) = (two(6)?, two(9)?, two(12)?);
        let millis_of_day =
            ((hour * 60 + minute) * 60 + second) * 1000 + two(15)? * 10 + digit(17)?;
        (hour < 24 && minute < 60 && second <= 60).then_some(Self {
            month: two(0)?,
            day: two(3)?,
            millis_of_day,
        })
    }
}

pub(super) struct Clock {
    year: u32,
    month: u32,
    /// In seconds since 1970, as if the device's zone were UTC.
    start: i64,
    /// The last month and day asked about, and the seconds from the start to that midnight.
    today: ((u32, u32), Option<i64>),
}

impl Clock {
    /// Reads a time file: the clock, and the seconds to the end if that was written.
    pub fn read(text: &str) -> Option<(Self, Option<i64>)> {
        let lines = text.split(['\r', '\n']).map(str::trim);
        let mut times = lines.filter(|line| !line.is_empty()).map(fields);
        let first @ [year, month, ..] = times.next()??;
        let start = since_1970(first)?;
        let end = times.flatten().filter_map(since_1970).next_back();
        Some((Self { year, month, start, today: ((0, 0), None) }, end.map(|end| end - start)))
    }

    /// Milliseconds from the start; negative before it. None if there is no such day.
    pub fn millis(&mut self, &Stamp { month, day, millis_of_day }: &Stamp) -> Option<i64> {
        if self.today.0 != (month, day) {
            // Logging begins just before the start, which may be just after New Year.
            let year = match i64::from(month) - i64::from(self.month) {
                ..-6 => self.year + 1,
                11 => self.year - 1,
                _ => self.year,
            };
            let midnight = since_1970([year, month, day, 0, 0, 0]);
            self.today = ((month, day), midnight.map(|midnight| midnight - self.start));
        }
        Some(self.today.1? * 1000 + i64::from(millis_of_day))
    }
}

/// ComboDroid's script writes hyphens where the others write colons.
fn fields(line: &str) -> Option<[u32; 6]> {
    let numbers: Option<Vec<_>> = line.split(['-', ':']).map(|part| part.parse().ok()).collect();
    numbers?.try_into().ok()
}

fn since_1970([year, month, day, hour, minute, second]: [u32; 6]) -> Option<i64> {
    let text = format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}Z");
    let time = humantime::parse_rfc3339(&text).ok()?;
    time.duration_since(UNIX_EPOCH).ok()?.as_secs().try_into().ok()
}

/// A stamp's milliseconds are dropped, not rounded.
pub(super) fn seconds(millis: i64) -> i64 {
    millis.div_euclid(1000)
}

/// Halves go to the even minute, as in Themis's tables.
pub(super) fn minutes(seconds: i64) -> i64 {
    (seconds as f64 / 60.0).round_ties_even() as i64
}
