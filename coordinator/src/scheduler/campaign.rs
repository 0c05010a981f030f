//! A campaign that has not ended.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use tandem_shared::result::Lesson;

use super::{
    message::{AttemptId, Counters},
    plan::Plan,
    record::{
        CellProgress, CellRecord, Change, Document, Finding, Header, Lessons, LiveSnapshot, Name,
        OpenShard, Phase, Progress, Shard, Time,
    },
    unfit::Unfit,
};

pub(crate) const MAX_PROBLEMS: usize = 20;
const MAX_FINDINGS: u32 = 1000;
const MAX_LESSON_BYTES_PER_APP: usize = 1 << 20;
/// Keeps one shard's record well inside what etcd takes, however its text is escaped.
const MAX_LESSON_BYTES_PER_SHARD: usize = 128 << 10;
/// A cell with this many shards waiting to be retried makes no new ones, so that a cell whose
/// every attempt fails at once does not race through its budget.
const MAX_RETRYING_PER_CELL: u32 = 16;

/// Kept back from a campaign's `time`, to restore the devices and store the results.
const WINDING_UP: Duration = Duration::from_secs(3);
/// With less of its `time` left, a campaign starts no shard in a cell that has had one.
const TOO_LATE: Duration = Duration::from_secs(6);
/// A cell's first shard gets this long however late it is, since an untested cell must not pass.
const FIRST_SHARD: Duration = Duration::from_secs(10);

pub struct Live {
    pub header: Header,
    pub progress: Progress,
    pub document: Document,
    pub plan: Plan,
    pub cells: Vec<CellProgress>,
    /// For each need, the devices that cannot take its app.
    pub unfit: Vec<Unfit>,
    pub running: BTreeMap<u64, Running>,
    retries: BTreeMap<u64, Retry>,
    /// How many of `retries` each cell has.
    retrying: Vec<u32>,
    /// For each need that work waits on, why the farm cannot meet it.
    pub shortages: Vec<Option<Shortage>>,
    /// Where the search for the next shard's cell begins, so that cells take turns.
    pub next_cell: usize,
    /// The scheduler's turn at which it was last given devices.
    pub last_turn: u64,
    /// For each app whose login has worked, how often in a row it has been refused since.
    pub logins: BTreeMap<usize, u32>,
    known_findings: BTreeSet<String>,
    knowledge: Vec<Knowledge>,
}

/// A shard with an attempt under way.
pub struct Running {
    pub open: OpenShard,
    pub counters: Counters,
    pub moved_at: Time,
    /// Where its earlier attempts failed.
    pub avoid: Vec<Avoid>,
}

/// A shard that waits for another attempt.
pub struct Retry {
    pub open: OpenShard,
    pub not_before: Time,
    pub avoid: Vec<Avoid>,
}

/// Where an attempt failed. Its shard is kept away from there while it has somewhere else to go.
#[derive(Clone)]
pub struct Avoid {
    pub agent: Name,
    /// None for the whole host.
    pub serial: Option<String>,
    /// None if waiting will not help.
    pub until: Option<Time>,
}

impl Avoid {
    pub fn covers(&self, agent: &str, serial: &str, now: Time) -> bool {
        *self.agent == *agent
            && self.serial.as_ref().is_none_or(|avoided| avoided == serial)
            && self.until.is_none_or(|until| now < until)
    }
}

#[derive(Clone)]
pub struct Shortage {
    pub since: Time,
    pub detail: String,
}

/// The lessons of one app.
#[derive(Clone, Default)]
struct Knowledge {
    lessons: Arc<Vec<Lesson>>,
    keys: BTreeSet<String>,
    bytes: usize,
}

impl Knowledge {
    /// Keeps the lessons that are new and fit, and returns them.
    fn absorb(&mut self, mut lessons: Vec<Lesson>) -> Vec<Lesson> {
        let limit = MAX_LESSON_BYTES_PER_APP.min(self.bytes + MAX_LESSON_BYTES_PER_SHARD);
        lessons.retain(|lesson| {
            let framing = 16;
            let bytes = self.bytes + lesson.key.len() + lesson.body.len() + framing;
            let kept = bytes <= limit && self.keys.insert(lesson.key.clone());
            if kept {
                self.bytes = bytes;
            }
            kept
        });
        if !lessons.is_empty() {
            Arc::make_mut(&mut self.lessons).extend_from_slice(&lessons);
        }
        lessons
    }
}

impl Live {
    pub fn new(snapshot: LiveSnapshot) -> Self {
        let LiveSnapshot { header, progress, document, plan, cells: begun, lessons, findings } =
            snapshot;
        let mut cells = vec![CellProgress::default(); plan.cells.len()];
        begun.into_iter().for_each(|cell| cells[cell.index] = cell.progress);
        let mut knowledge = vec![Knowledge::default(); plan.apps];
        for Lessons { app, lessons } in lessons {
            knowledge[app].absorb(lessons);
        }
        Self {
            running: BTreeMap::new(),
            retries: BTreeMap::new(),
            retrying: vec![0; plan.cells.len()],
            shortages: vec![None; plan.needs.len()],
            unfit: vec![Unfit::default(); plan.needs.len()],
            cells,
            next_cell: 0,
            last_turn: 0,
            logins: BTreeMap::new(),
            known_findings: findings.into_iter().map(|finding| finding.id).collect(),
            knowledge,
            header,
            progress,
            document,
            plan,
        }
    }

    pub(crate) fn is_active(&self) -> bool {
        self.progress.phase == Phase::Active
    }

    pub fn saved(&self) -> Change {
        Change::Progress(self.progress.clone())
    }

    pub fn saved_cell(&self, index: usize) -> Change {
        Change::Cell(self.header.id.clone(), CellRecord { index, progress: self.cells[index] })
    }

    /// The id of a shard's latest attempt.
    pub(crate) fn attempt_id(&self, shard: &Shard) -> AttemptId {
        AttemptId { campaign: self.header.id.clone(), shard: shard.index, number: shard.latest() }
    }

    /// What is left of its `time`, once it has started.
    pub(crate) fn time_left(&self, now: Time) -> Option<Duration> {
        let end = self.progress.started? + self.plan.time?;
        Some(Duration::from_millis(end.0.saturating_sub(now.0)))
    }

    /// How long an attempt at `shard` may play. It leaves a share for each cell that is still untested.
    pub(crate) fn time_limit(&self, shard: &Shard, now: Time) -> Option<Duration> {
        let left = self.time_left(now)?.saturating_sub(WINDING_UP.min(self.plan.time? / 20));
        let untested = self.cells.iter().filter(|it| it.next_run == 0 && !it.abandoned);
        let share = left / (untested.count() as u32 + 1);
        Some(if shard.first_run == 0 { share.max(FIRST_SHARD) } else { share })
    }

    /// How many runs of a cell may still be put into new shards. [`u64::MAX`] if only time limits them.
    pub(crate) fn runs_left(&self, cell: usize, now: Time) -> u64 {
        let progress = self.cells[cell];
        let time_is_up = (self.time_left(now).zip(self.plan.time))
            .is_some_and(|(left, time)| left <= TOO_LATE.min(time / 10));
        // A cell that was never tested must not pass, so each gets one shard however late it is.
        if !self.is_active() || progress.abandoned || (time_is_up && progress.next_run > 0) {
            return 0;
        }
        self.plan.runs_per_cell.map_or(u64::MAX, |runs| runs - progress.next_run)
    }

    pub(crate) fn may_make_shard(&self, cell: usize, now: Time) -> bool {
        self.retrying[cell] < MAX_RETRYING_PER_CELL
            && self.runs_left(cell, now) > 0
            && !self.is_trying_login(self.plan.cells[cell].app)
    }

    /// Whether a shard is under way whose login has yet to work. A wrong password that every
    /// device tried at once would lock the account.
    fn is_trying_login(&self, app: usize) -> bool {
        self.plan.signing_in.contains(&app)
            && self.logins.get(&app) != Some(&0)
            && self.open_shards().any(|shard| self.plan.cells[shard.cell].app == app)
    }

    /// Whether a cell has shards to make or to retry.
    pub(crate) fn cell_waits(&self, cell: usize, now: Time) -> bool {
        self.retrying[cell] > 0 || self.runs_left(cell, now) > 0
    }

    pub fn waits(&self, now: Time) -> bool {
        (0..self.plan.cells.len()).any(|cell| self.cell_waits(cell, now))
    }

    pub(crate) fn make_shard(&mut self, cell: usize, now: Time) -> Shard {
        let runs = self.runs_left(cell, now).min(self.plan.scheduling.runs_per_shard.into());
        let first_run = self.cells[cell].next_run;
        let index = self.progress.shards_made;
        self.cells[cell].next_run += runs;
        self.progress.shards_made += 1;
        self.progress.started.get_or_insert(now);
        self.next_cell = cell + 1;
        Shard { index, cell, first_run, runs: runs as u32, ..Shard::default() }
    }

    pub fn retries(&self) -> impl ExactSizeIterator<Item = &Retry> {
        self.retries.values()
    }

    pub(crate) fn queue_retry(&mut self, retry: Retry) {
        self.retrying[retry.open.shard.cell] += 1;
        self.retries.insert(retry.open.shard.index, retry);
    }

    pub(crate) fn retry_mut(&mut self, index: u64) -> Option<&mut Retry> {
        self.retries.get_mut(&index)
    }

    pub(crate) fn take_retry(&mut self, index: u64) -> Option<Retry> {
        let retry = self.retries.remove(&index)?;
        self.retrying[retry.open.shard.cell] -= 1;
        Some(retry)
    }

    pub(crate) fn open_shards(&self) -> impl Iterator<Item = &Shard> {
        let running = self.running.values().map(|running| &running.open.shard);
        running.chain(self.retries().map(|retry| &retry.open.shard))
    }

    /// Devices that its attempts occupy.
    pub(crate) fn devices_in_use(&self) -> u64 {
        self.running.len() as u64 * self.plan.group_size()
    }

    /// Notes why work was left undone. The first few explain enough.
    pub(crate) fn note_problem(&mut self, problem: String) {
        if self.progress.problems.len() < MAX_PROBLEMS && !self.progress.problems.contains(&problem)
        {
            self.progress.problems.push(problem);
        }
    }

    /// Lists a finding, and returns what to store if it is new.
    pub(crate) fn note_finding(
        &mut self,
        attempt: &AttemptId,
        finding: Finding,
    ) -> Option<Vec<Change>> {
        let position = self.progress.tally.findings;
        if position >= MAX_FINDINGS
            || self.plan.ignored_findings.contains(&finding.id)
            || !self.known_findings.insert(finding.id.clone())
        {
            return None;
        }
        self.progress.tally.findings += 1;
        let finding = Finding { shard: attempt.shard, attempt: attempt.number, ..finding };
        Some(vec![Change::Finding(self.header.id.clone(), position, finding), self.saved()])
    }

    pub(crate) fn lessons_for(&self, cell: usize) -> Arc<Vec<Lesson>> {
        self.knowledge[self.plan.cells[cell].app].lessons.clone()
    }

    /// Takes in an accepted shard's lessons, and returns what to store if any is new.
    pub fn learn(&mut self, shard: &Shard, lessons: Vec<Lesson>) -> Option<Change> {
        let app = self.plan.cells[shard.cell].app;
        let lessons = self.knowledge[app].absorb(lessons);
        (!lessons.is_empty())
            .then(|| Change::Lessons(self.header.id.clone(), shard.index, Lessons { app, lessons }))
    }
}
