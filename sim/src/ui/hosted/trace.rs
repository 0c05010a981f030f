//! What a hosted app's code has been seen to do. It outlives the app's processes and its updates.

use std::collections::HashSet;
use std::sync::Arc;

use crate::jvm::protocol::{Reply, TraceLines};

/// The app can write anything in a reply, so only this much of it is kept.
const MOST_BYTES: usize = 128 << 20;
const MOST_LOGGED: usize = 1000;

#[derive(Default)]
pub(crate) struct Trace {
    package: String,
    /// The JVM starts afresh whenever this is replaced.
    lines: Arc<TraceLines>,
    seen: HashSet<String>,
    bytes: usize,
    /// What nobody has been told of.
    pub methods: Vec<String>,
    pub extras: Vec<String>,
}

impl Trace {
    pub fn of(package: &str) -> Self {
        Self { package: package.to_owned(), ..Self::default() }
    }

    /// Has a line logged at each call of `method`. False if too many are.
    pub fn log(&mut self, method: &str, tag: &str, message: &str) -> bool {
        let mut lines = TraceLines::clone(&self.lines);
        lines.entry(method.to_owned()).or_default().push((tag.to_owned(), message.to_owned()));
        let has_room = lines.values().flatten().count() <= MOST_LOGGED;
        if has_room {
            self.lines = lines.into();
        }
        has_room
    }

    pub(super) fn lines_for(&self, package: &str) -> Option<Arc<TraceLines>> {
        (self.package == package).then(|| self.lines.clone())
    }

    pub(super) fn take_in(&mut self, package: &str, reply: &mut Reply) {
        for (new, kept) in
            [(&mut reply.methods, &mut self.methods), (&mut reply.extras, &mut self.extras)]
        {
            for line in std::mem::take(new) {
                let is_kept = self.package == package && self.bytes < MOST_BYTES;
                if is_kept && !line.contains('\n') && self.seen.insert(line.clone()) {
                    self.bytes += 2 * (line.len() + size_of::<String>());
                    kept.push(line);
                }
            }
        }
    }
}
