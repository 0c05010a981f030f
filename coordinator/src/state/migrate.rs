//! Rewrites records of earlier formats that cannot be read as they are.

use serde::{Deserialize, Serialize};
use tandem_shared::stored::Stored;

use super::{StateError, Term, batch::Batch, layout, load, under};
use crate::scheduler::record::{CellProgress, CellRecord, Change, Progress};

/// In format 1, the progress of a campaign that had not ended held all of its cells.
#[derive(Serialize, Deserialize)]
struct WithCells {
    #[serde(default)]
    cells: Vec<CellProgress>,
    #[serde(flatten)]
    progress: Progress,
}

impl Stored for WithCells {
    const WHAT: &'static str = Progress::WHAT;
    const FORMAT: u32 = Progress::FORMAT;
}

/// Gives each cell its own record. The progress is rewritten last, so this can be repeated.
pub async fn run(term: &dyn Term) -> Result<(), StateError> {
    let mut batch = Batch::default();
    let records = load::all::<WithCells>(term, under(layout::PROGRESS)).await?;
    for WithCells { cells, progress } in records.into_iter().filter(|it| !it.cells.is_empty()) {
        let id = progress.id.clone();
        let begun =
            cells.into_iter().enumerate().filter(|(_, cell)| *cell != CellProgress::default());
        let cells =
            begun.map(|(index, progress)| Change::Cell(id.clone(), CellRecord { index, progress }));
        for change in cells.chain([Change::Progress(progress)]) {
            let writes = layout::writes(&[change])?;
            if !batch.has_room_for(&writes) {
                term.commit(std::mem::take(&mut batch)).await?;
            }
            batch.add(writes);
        }
    }
    if batch.is_empty() { Ok(()) } else { term.commit(batch).await }
}
