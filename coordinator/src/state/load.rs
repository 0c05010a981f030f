//! Reads records back.

use std::{collections::BTreeMap, ops::Range};

use futures::{StreamExt, TryStreamExt, stream};
use tandem_shared::{campaign::Campaign, stored::Stored};

use super::{StateError, Term, layout, under};
use crate::scheduler::{
    Plan,
    record::{
        CellRecord, Document, Finding, Header, Lessons, LiveSnapshot, Phase, Progress, Shard,
        Snapshot,
    },
};

const PAGE: usize = 1000;

pub(super) async fn all<T: Stored>(
    term: &dyn Term,
    mut keys: Range<String>,
) -> Result<Vec<T>, StateError> {
    let mut records = Vec::new();
    loop {
        let page = term.scan(keys.clone(), PAGE).await?;
        let next = page.get(PAGE - 1).map(|(last, _)| format!("{last}\0"));
        for (key, value) in page {
            records.push(T::decode(&value).map_err(|source| StateError::Format { key, source })?);
        }
        match next {
            Some(next) => keys.start = next,
            None => return Ok(records),
        }
    }
}

/// None once the campaign has been deleted.
pub async fn document(term: &dyn Term, id: &str) -> Result<Option<Document>, StateError> {
    Ok(all(term, under(&layout::document(id))).await?.pop())
}

/// The settled shards in a range.
pub async fn shards(
    term: &dyn Term,
    id: &str,
    indexes: &Range<u64>,
) -> Result<Vec<Shard>, StateError> {
    if indexes.is_empty() {
        return Ok(Vec::new());
    }
    all(term, layout::shard(id, indexes.start)..layout::shard(id, indexes.end)).await
}

/// The findings in a range of positions.
pub async fn findings(
    term: &dyn Term,
    id: &str,
    positions: Range<u32>,
) -> Result<Vec<Finding>, StateError> {
    if positions.is_empty() {
        return Ok(Vec::new());
    }
    all(term, layout::finding(id, positions.start)..layout::finding(id, positions.end)).await
}

/// All that a new leader needs. Nobody else can write meanwhile, so the pages fit together.
pub async fn snapshot(term: &dyn Term) -> Result<Snapshot, StateError> {
    let (headers, progress, open, marks, trash, usage) = futures::try_join!(
        all::<Header>(term, under(layout::HEADERS)),
        all::<Progress>(term, under(layout::PROGRESS)),
        all(term, under(layout::OPEN)),
        all(term, under(layout::MARKS)),
        all(term, under(layout::TRASH)),
        all(term, under(layout::USAGE)),
    )?;
    let mut progress: BTreeMap<_, _> =
        progress.into_iter().map(|progress| (progress.id.clone(), progress)).collect();
    let (mut unfinished, mut ended) = (Vec::new(), Vec::new());
    for header in headers {
        let missing = || StateError::Inconsistent(header.id.to_string());
        let progress = progress.remove(&header.id).ok_or_else(missing)?;
        match progress.phase {
            Phase::Ended { .. } => ended.push((header, progress)),
            _ => unfinished.push(live(term, header, progress)),
        }
    }
    let live = stream::iter(unfinished).buffered(32).try_collect().await?;
    let snapshot = Snapshot { live, ended, open, marks, trash, usage };
    let cells: BTreeMap<_, _> =
        snapshot.live.iter().map(|live| (&live.header.id, live.plan.cells.len())).collect();
    for open in &snapshot.open {
        if cells.get(&open.campaign).is_none_or(|cells| open.shard.cell >= *cells) {
            return Err(StateError::Inconsistent(open.campaign.to_string()));
        }
    }
    Ok(snapshot)
}

async fn live(
    term: &dyn Term,
    header: Header,
    progress: Progress,
) -> Result<LiveSnapshot, StateError> {
    let id = header.id.clone();
    let inconsistent = || StateError::Inconsistent(id.to_string());
    let document = document(term, &id).await?.ok_or_else(inconsistent)?;
    let campaign = Campaign::from_json(&document.json).map_err(|error| {
        StateError::Broken(format!("campaign {id} needs a later release of Tandem: {error}"))
    })?;
    let plan = Plan::of(&campaign);
    let lessons: Vec<Lessons> = all(term, under(&layout::lessons(&id))).await?;
    let findings = findings(term, &id, 0..progress.tally.findings).await?;
    let cells: Vec<CellRecord> = all(term, under(&layout::cells(&id))).await?;
    if cells.iter().any(|cell| cell.index >= plan.cells.len())
        || lessons.iter().any(|one| one.app >= plan.apps)
    {
        return Err(inconsistent());
    }
    Ok(LiveSnapshot { header, progress, document, plan, cells, lessons, findings })
}
