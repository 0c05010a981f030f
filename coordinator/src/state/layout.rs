//! The key and the format of each record.
//!
//! ```text
//! headers/ID, progress/ID       every campaign; read by each new leader
//! open/SLOT                     shards without an outcome; likewise
//! marks/AGENT, trash/ID         likewise
//! usage/OWNER                   likewise
//! data/ID/document              read when asked for, or if the campaign has not ended
//! data/ID/findings/POSITION     likewise
//! data/ID/cells/INDEX           dropped when the campaign ends
//! data/ID/lessons/SHARD         likewise
//! data/ID/shards/INDEX          shards with an outcome; read only when asked for
//! ```

use tandem_shared::stored::Stored;

use super::{StateError, Write};
use crate::scheduler::record::{
    CellRecord, Change, Document, Finding, Header, Lessons, Marks, OpenShard, Progress,
    SHARD_BLOCK, Shard, Trash, Usage,
};

pub const HEADERS: &str = "headers/";
pub const PROGRESS: &str = "progress/";
pub const OPEN: &str = "open/";
pub const MARKS: &str = "marks/";
pub(crate) const TRASH: &str = "trash/";
pub const USAGE: &str = "usage/";

macro_rules! stored {
    ($($record:ty: $what:literal, $format:literal;)*) => {$(
        impl Stored for $record {
            const WHAT: &'static str = $what;
            const FORMAT: u32 = $format;
        }
    )*};
}

stored! {
    Header: "campaign header", 1;
    Document: "campaign document", 1;
    Progress: "campaign progress", 2;
    CellRecord: "cell", 1;
    Usage: "usage record", 1;
    OpenShard: "open shard", 1;
    Shard: "shard", 1;
    Finding: "finding", 1;
    Lessons: "list of lessons", 1;
    Marks: "agent record", 1;
    Trash: "deleted campaign", 1;
}

pub fn document(id: &str) -> String {
    format!("data/{id}/document")
}

pub fn cells(id: &str) -> String {
    format!("data/{id}/cells/")
}

pub fn lessons(id: &str) -> String {
    format!("data/{id}/lessons/")
}

pub fn finding(id: &str, position: u32) -> String {
    format!("data/{id}/findings/{position:010}")
}

pub fn shard(id: &str, index: u64) -> String {
    format!("data/{id}/shards/{index:013}")
}

fn shard_block(id: &str, block: u64) -> String {
    let mut first = shard(id, block * SHARD_BLOCK);
    first.truncate(first.len() - SHARD_BLOCK.ilog10() as usize);
    first
}

fn put(key: String, record: &impl Stored) -> Result<Write, StateError> {
    match record.encode() {
        Ok(value) => Ok(Write::Put(key, value)),
        Err(source) => Err(StateError::Format { key, source }),
    }
}

/// The writes that make some changes.
pub fn writes(changes: &[Change]) -> Result<Vec<Write>, StateError> {
    let mut writes = Vec::with_capacity(changes.len());
    for change in changes {
        let write = match change {
            Change::Header(header) => put(format!("{HEADERS}{}", header.id), header)?,
            Change::Document(id, record) => put(document(id), record)?,
            Change::Progress(progress) => put(format!("{PROGRESS}{}", progress.id), progress)?,
            Change::Open(open) => put(format!("{OPEN}{}", open.slot), open)?,
            Change::FreeSlot(slot) => Write::Delete(format!("{OPEN}{slot}")),
            Change::Settled(id, record) => put(shard(id, record.index), record)?,
            Change::Finding(id, position, record) => put(finding(id, *position), record)?,
            Change::Lessons(id, shard, record) => put(format!("{}{shard}", lessons(id)), record)?,
            Change::Cell(id, cell) => put(format!("{}{}", cells(id), cell.index), cell)?,
            Change::DropWorkingState(id) => {
                writes.push(Write::DeletePrefix(cells(id)));
                Write::DeletePrefix(lessons(id))
            }
            Change::Usage(usage) => put(format!("{USAGE}{}", usage.owner), usage)?,
            Change::Marks(marks) => put(format!("{MARKS}{}", marks.agent), marks)?,
            Change::DropMarks(agent) => Write::Delete(format!("{MARKS}{agent}")),
            Change::Trash(trash) => {
                writes.push(Write::Delete(format!("{HEADERS}{}", trash.id)));
                writes.push(Write::Delete(format!("{PROGRESS}{}", trash.id)));
                put(format!("{TRASH}{}", trash.id), trash)?
            }
            Change::DropShards(id, block) => Write::DeletePrefix(shard_block(id, *block)),
            Change::DropTrash(id) => {
                writes.push(Write::DeletePrefix(format!("data/{id}/")));
                Write::Delete(format!("{TRASH}{id}"))
            }
        };
        writes.push(write);
    }
    Ok(writes)
}
