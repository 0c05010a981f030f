//! All that the scheduler knows of what is in a campaign.

use std::{collections::BTreeSet, time::Duration};

use tandem_shared::{
    campaign::{Campaign, Kind, Scheduling},
    device::DeviceSelector,
};

/// A group of like devices on one host.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Need {
    pub selector: DeviceSelector,
    pub size: usize,
}

/// One cell of the matrix.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    /// A position among the campaign's apps.
    pub app: usize,
    /// A position in [`Plan::needs`].
    pub need: usize,
}

/// A campaign's matrix and budget.
#[derive(Clone, Debug)]
pub struct Plan {
    pub cells: Vec<Cell>,
    pub needs: Vec<Need>,
    pub apps: usize,
    /// The apps whose first shard runs alone until their login is seen to work.
    pub signing_in: BTreeSet<usize>,
    pub runs_per_cell: Option<u64>,
    pub time: Option<Duration>,
    pub scheduling: Scheduling,
    pub ignored_findings: BTreeSet<String>,
}

impl Plan {
    pub fn of(campaign: &Campaign) -> Self {
        let mut needs = Vec::new();
        let mut cells = Vec::new();
        for cell in campaign.cells() {
            let need = Need { selector: cell.selector, size: cell.group_size };
            let known = needs.iter().position(|other| *other == need);
            cells.push(Cell {
                app: campaign.all_apps().take_while(|app| !std::ptr::eq(*app, cell.app)).count(),
                need: known.unwrap_or(needs.len()),
            });
            needs.extend(known.is_none().then_some(need));
        }
        Self {
            cells,
            needs,
            apps: campaign.all_apps().count(),
            // A benchmark counts no steps, so its login would be seen to work only hours later.
            signing_in: (0..)
                .zip(campaign.all_apps())
                .filter(|(_, app)| app.signs_in() && campaign.kind != Kind::Benchmark)
                .map(|(at, _)| at)
                .collect(),
            runs_per_cell: campaign.runs_per_cell(),
            time: campaign.time,
            scheduling: campaign.scheduling,
            ignored_findings: campaign.ignore.findings.iter().cloned().collect(),
        }
    }

    pub fn runs(&self) -> Option<u64> {
        Some(self.runs_per_cell? * self.cells.len() as u64)
    }

    pub fn shards(&self) -> Option<u64> {
        let per_cell = self.runs_per_cell?.div_ceil(self.scheduling.runs_per_shard.into());
        Some(per_cell * self.cells.len() as u64)
    }
}
