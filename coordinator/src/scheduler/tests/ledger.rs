//! A stand-in for the state store that refuses any change that would break a promise.

use std::collections::BTreeMap;

use crate::scheduler::{
    Plan,
    record::{
        self, AttemptState, CellRecord, Change, Document, Finding, Header, Lessons, LiveSnapshot,
        Marks, Name, OpenShard, Phase, Progress, Shard, Snapshot, Trash, Usage,
    },
};

/// Which promise was broken.
pub type Verdict = Result<(), String>;

pub fn promise(kept: bool, what: &str) -> Verdict {
    if kept { Ok(()) } else { Err(what.to_owned()) }
}

#[derive(Default)]
pub struct Ledger {
    pub campaigns: BTreeMap<Name, Entry>,
    pub open: BTreeMap<u32, OpenShard>,
    /// Given by the test, to save parsing each document again.
    pub plans: BTreeMap<Name, Plan>,
    marks: BTreeMap<Name, Marks>,
    trash: BTreeMap<Name, Trash>,
    usage: BTreeMap<Name, Usage>,
}

#[derive(Default)]
pub struct Entry {
    pub header: Header,
    pub progress: Progress,
    pub settled: BTreeMap<u64, Shard>,
    pub findings: Vec<Finding>,
    document: Option<Document>,
    cells: BTreeMap<usize, CellRecord>,
    lessons: Vec<Lessons>,
}

impl Ledger {
    pub fn apply(&mut self, changes: Vec<Change>) -> Verdict {
        changes.into_iter().try_for_each(|change| self.change(change))?;
        // A leader may die after any step, so every step must leave the books balanced.
        for (id, Entry { progress, settled, findings, .. }) in &self.campaigns {
            let open = self.open.values().filter(|open| open.campaign == *id).count();
            let tally = progress.tally;
            promise((open + settled.len()) as u64 == progress.shards_made, "no shard is lost")?;
            let counted = tally.completed + tally.failed + tally.cancelled;
            promise(counted == settled.len() as u64, "each outcome is counted once")?;
            promise(tally.findings as usize == findings.len(), "each finding is counted once")?;
            let ended = matches!(progress.phase, Phase::Ended { .. });
            promise(!ended || open == 0, "every shard ends in a stated outcome")?;
        }
        Ok(())
    }

    fn entry(&mut self, id: &Name) -> &mut Entry {
        self.campaigns.entry(id.clone()).or_default()
    }

    pub fn shard(&self, id: &str, index: u64) -> Option<&Shard> {
        let mut open = self.open.values().filter(|open| *open.campaign == *id);
        let open = open.find(|open| open.shard.index == index).map(|open| &open.shard);
        open.or_else(|| self.campaigns.get(id)?.settled.get(&index))
    }

    fn check_successor(&self, id: &Name, shard: &Shard) -> Verdict {
        let settled = self.campaigns[id].settled.contains_key(&shard.index);
        promise(!settled, "a shard's outcome never changes")?;
        let before = self.shard(id, shard.index).map_or(&[][..], |shard| &shard.attempts);
        let ended = before.iter().take_while(|one| one.state != AttemptState::Running).count();
        promise(
            shard.attempts.len() >= before.len() && shard.attempts.starts_with(&before[..ended]),
            "attempt numbers only rise",
        )
    }

    fn change(&mut self, change: Change) -> Verdict {
        match change {
            Change::Header(header) => {
                let id = header.id.clone();
                self.entry(&id).header = header;
            }
            Change::Document(id, document) => self.entry(&id).document = Some(document),
            Change::Progress(progress) => {
                let entry = self.entry(&progress.id);
                let ended = matches!(entry.progress.phase, Phase::Ended { .. });
                let is_judged = entry.progress.verdict == Some(record::Verdict::Awaited)
                    && matches!(progress.verdict, Some(record::Verdict::Given(_)));
                promise(
                    !ended || is_judged,
                    "a campaign that has ended gets its verdict once, and never changes",
                )?;
                entry.progress = progress;
            }
            Change::Open(open) => {
                self.check_successor(&open.campaign, &open.shard)?;
                self.open.insert(open.slot, open);
            }
            Change::FreeSlot(slot) => drop(self.open.remove(&slot)),
            Change::Settled(id, shard) => {
                self.check_successor(&id, &shard)?;
                self.entry(&id).settled.insert(shard.index, shard);
            }
            Change::Finding(id, position, finding) => {
                let findings = &mut self.entry(&id).findings;
                let new = findings.iter().all(|known| known.id != finding.id);
                promise(new && position as usize == findings.len(), "a finding is listed once")?;
                findings.push(finding);
            }
            Change::Lessons(id, _, lessons) => self.entry(&id).lessons.push(lessons),
            Change::Cell(id, cell) => drop(self.entry(&id).cells.insert(cell.index, cell)),
            Change::DropWorkingState(id) => {
                let entry = self.entry(&id);
                (entry.cells, entry.lessons) = Default::default();
            }
            Change::Usage(usage) => drop(self.usage.insert(usage.owner.clone(), usage)),
            Change::Marks(marks) => drop(self.marks.insert(marks.agent.clone(), marks)),
            Change::DropMarks(agent) => drop(self.marks.remove(&agent)),
            Change::Trash(trash) => {
                self.campaigns.remove(&trash.id);
                self.trash.insert(trash.id.clone(), trash);
            }
            Change::DropShards(..) => {}
            Change::DropTrash(id) => drop(self.trash.remove(&id)),
        }
        Ok(())
    }

    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot = Snapshot {
            open: self.open.values().cloned().collect(),
            marks: self.marks.values().cloned().collect(),
            trash: self.trash.values().cloned().collect(),
            usage: self.usage.values().cloned().collect(),
            ..Snapshot::default()
        };
        for (id, entry) in &self.campaigns {
            let (header, progress) = (entry.header.clone(), entry.progress.clone());
            match progress.phase {
                Phase::Ended { .. } => snapshot.ended.push((header, progress)),
                _ => snapshot.live.push(LiveSnapshot {
                    header,
                    progress,
                    document: entry.document.clone().unwrap(),
                    plan: self.plans[id].clone(),
                    cells: entry.cells.values().copied().collect(),
                    lessons: entry.lessons.clone(),
                    findings: entry.findings.clone(),
                }),
            }
        }
        snapshot
    }
}
