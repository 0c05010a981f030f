//! Finds a bug's trace, and the app's other crashes, in the lines that are not pivot events.
//!
//! A *group* is what one thread wrote under one tag without pausing for a second.

use std::hash::{DefaultHasher, Hasher};

use fnv::{FnvHashMap, FnvHasher};
use tandem_shared::{blob::fingerprint, kinds::benchmark::OtherCrash};

use super::{
    clock::seconds,
    signature::{self, Signature, is_platform},
};
use crate::logcat::Line;

const PAUSE_MS: i64 = 1000;
const CRASH_TAGS: [&[u8]; 4] =
    [b"AndroidRuntime", b"ACRA", b"CustomActivityOnCrash", b"CrashAnrDetector"];
/// These three bound the memory that any log can take.
const MAX_OPEN_GROUPS: usize = 2048;
const MAX_TRACE_BYTES: usize = 8 << 10;
const MAX_OTHERS: usize = 50;

/// A process, a thread and the hash of a tag.
type Writer = (u32, u32, u64);

#[derive(Default)]
struct Group {
    /// The positions of its first and last line among those read.
    first: u64,
    last: u64,
    first_ms: i64,
    last_ms: i64,
    /// A bit for each string of the signature that it holds.
    held: u8,
    /// Only under a tag that crashes are logged with.
    trace: Option<Box<Trace>>,
}

#[derive(Default)]
struct Trace {
    pid: u32,
    /// Whether the process has logged a pivot event.
    instrumented: bool,
    text: Vec<u8>,
    process: Option<Vec<u8>>,
    /// The frames outside the platform, and the others.
    own: Frames,
    platform: Frames,
}

#[derive(Default)]
struct Frames {
    first: Vec<u8>,
    all: DefaultHasher,
}

impl Trace {
    fn add(&mut self, text: &[u8]) {
        if self.text.len() + text.len() < MAX_TRACE_BYTES {
            self.text.extend_from_slice(text);
            self.text.push(b'\n');
        }
        let text = text.trim_ascii_start();
        let text = &text[..text.len().min(MAX_TRACE_BYTES / 8)];
        if let Some(frame) = text.strip_prefix(b"at ") {
            let frames = if is_platform(frame) { &mut self.platform } else { &mut self.own };
            if frames.first.is_empty() {
                frames.first.extend_from_slice(frame);
            }
            frames.all.write(frame);
        } else if let Some(rest) = text.strip_prefix(b"Process: ") {
            self.process = rest.split(|byte| b",: ".contains(byte)).next().map(<[u8]>::to_vec);
        }
    }

    /// Builds of one app differ in the suffix of their package, so only its start is compared.
    fn is_of(&self, package: Option<&str>) -> bool {
        let start = |name| <[u8]>::split(name, |&byte| byte == b'.').take(3);
        self.instrumented
            || match (&self.process, package) {
                (Some(process), Some(package)) => start(process).eq(start(package.as_bytes())),
                _ => !self.own.first.is_empty(),
            }
    }
}

/// What a log held.
#[derive(Default)]
pub(super) struct Found {
    /// The second of each trace of the bug, in the log's order.
    pub hits: Vec<i64>,
    pub others: Vec<OtherCrash>,
    /// Traces of other crashes that there was no room for.
    pub unlisted: u64,
}

pub(super) struct Crashes<'a> {
    open: FnvHashMap<Writer, Group>,
    closed: Closed<'a>,
    lines: u64,
    app_pid: Option<u32>,
}

struct Closed<'a> {
    signature: Option<&'a Signature>,
    /// Where and when each began.
    hits: Vec<(u64, i64)>,
    others: Vec<Other>,
    unlisted: u64,
}

struct Other {
    frames: u64,
    /// The process and time of its last trace.
    last: (u32, i64),
    crash: OtherCrash,
}

impl<'a> Crashes<'a> {
    pub fn new(signature: Option<&'a Signature>) -> Self {
        let closed = Closed { signature, hits: Vec::new(), others: Vec::new(), unlisted: 0 };
        Self { open: FnvHashMap::default(), closed, lines: 0, app_pid: None }
    }

    pub(crate) fn app_runs_as(&mut self, pid: u32) {
        self.app_pid = Some(pid);
    }

    pub fn read(&mut self, line: &Line, ms: i64) {
        self.lines += 1;
        if self.open.len() >= MAX_OPEN_GROUPS {
            self.close_all_but(MAX_OPEN_GROUPS as u64 / 2);
        }
        let mut tag = FnvHasher::default();
        tag.write(line.tag);
        let (pid, tid) = (line.pid.unwrap_or(0), line.tid.unwrap_or(0));
        let fresh = || Group {
            first: self.lines,
            first_ms: ms,
            last_ms: ms,
            trace: CRASH_TAGS.contains(&line.tag).then(|| {
                let instrumented = self.app_pid == Some(pid);
                Box::new(Trace { pid, instrumented, ..Trace::default() })
            }),
            ..Group::default()
        };
        let group = self.open.entry((pid, tid, tag.finish())).or_insert_with(fresh);
        if (ms - group.last_ms).abs() >= PAUSE_MS {
            self.closed.add(&std::mem::replace(group, fresh()));
        }
        (group.last, group.last_ms) = (self.lines, ms);
        let finders = self.closed.signature.iter().flat_map(|signature| &signature.finders);
        for (bit, finder) in finders.enumerate() {
            if group.held >> bit & 1 == 0 && finder.find(line.text).is_some() {
                group.held |= 1 << bit;
            }
        }
        if let Some(trace) = &mut group.trace {
            trace.add(line.text);
        }
    }

    /// Closes the groups that wrote none of the last `lines` lines, oldest first.
    fn close_all_but(&mut self, lines: u64) {
        let stale = self.open.extract_if(|_, group| group.last + lines <= self.lines);
        let mut stale: Vec<_> = stale.map(|(_, group)| group).collect();
        stale.sort_unstable_by_key(|group| group.first);
        stale.iter().for_each(|group| self.closed.add(group));
    }

    pub fn finish(mut self) -> Found {
        self.close_all_but(0);
        let Closed { mut hits, others, unlisted, .. } = self.closed;
        hits.sort_unstable();
        let mut others: Vec<_> = others.into_iter().map(|other| other.crash).collect();
        others.sort_by_key(|crash| crash.first_s);
        Found { hits: hits.into_iter().map(|(_, second)| second).collect(), others, unlisted }
    }
}

impl Closed<'_> {
    fn add(&mut self, group: &Group) {
        let held = group.held.count_ones() as usize;
        if self.signature.is_some_and(|signature| signature.finders.len() == held) {
            self.hits.push((group.first, seconds(group.first_ms)));
        } else if let Some(trace) = &group.trace
            && trace.is_of(self.signature.and_then(|signature| signature.package.as_deref()))
        {
            self.add_other(trace, group.first_ms);
        }
    }

    fn add_other(&mut self, trace: &Trace, ms: i64) {
        let Some(frames) =
            [&trace.own, &trace.platform].into_iter().find(|it| !it.first.is_empty())
        else {
            return;
        };
        let identity = frames.all.finish();
        if let Some(known) = self.others.iter_mut().find(|other| other.frames == identity) {
            // A crash reporter logs the trace again under its own tag.
            let (pid, then) = std::mem::replace(&mut known.last, (trace.pid, ms));
            known.crash.count += u64::from(pid != trace.pid || (ms - then).abs() >= PAUSE_MS);
            known.crash.first_s = known.crash.first_s.min(seconds(ms));
        } else if self.others.len() == MAX_OTHERS {
            self.unlisted += 1;
        } else {
            let stack = String::from_utf8_lossy(&trace.text).into_owned();
            let crash = OtherCrash {
                id: stable_id(&stack, trace.own.first.is_empty()),
                exception: signature::exception(&stack).unwrap_or("An exception").to_owned(),
                frame: String::from_utf8_lossy(&frames.first).into_owned(),
                count: 1,
                first_s: seconds(ms),
                stack,
            };
            self.others.push(Other { frames: identity, last: (trace.pid, ms), crash });
        }
    }
}

/// The hash that tells crashes apart within a log is fast, but may change with the compiler.
fn stable_id(stack: &str, platform: bool) -> String {
    let frames = stack.lines().filter_map(|line| line.trim_start().strip_prefix("at "));
    fingerprint(frames.map(str::as_bytes).filter(|frame| is_platform(frame) == platform))
}
