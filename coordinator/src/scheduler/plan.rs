//! All that the scheduler knows of what is in a campaign.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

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
    /// Apps share none, since a device can be unfit for one app and fit for another.
    pub needs: Vec<Need>,
    pub apps: usize,
    /// The apps whose first shard runs alone until their login is seen to work.
    pub signing_in: BTreeSet<usize>,
    /// What its owner must have been granted.
    pub secrets: BTreeSet<String>,
    pub runs_per_cell: Option<u64>,
    pub time: Option<Duration>,
    pub scheduling: Scheduling,
    pub ignored_findings: BTreeSet<String>,
}

impl Plan {
    pub fn of(campaign: &Campaign) -> Self {
        let (mut needs, mut cells) = (Vec::new(), Vec::new());
        let mut positions = HashMap::new();
        for cell in campaign.cells() {
            let app = campaign.all_apps().take_while(|app| !std::ptr::eq(*app, cell.app)).count();
            let need = Need { selector: cell.selector, size: cell.group_size };
            let need = *positions.entry((app, need.clone())).or_insert_with(|| {
                needs.push(need);
                needs.len() - 1
            });
            cells.push(Cell { app, need });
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
            secrets: campaign.all_apps().flat_map(|app| campaign.grants_for(app)).collect(),
            runs_per_cell: campaign.runs_per_cell(),
            time: campaign.time,
            scheduling: campaign.scheduling,
            ignored_findings: campaign.ignore.findings.iter().cloned().collect(),
        }
    }

    /// The devices of one shard.
    pub fn group_size(&self) -> u64 {
        self.needs.first().map_or(1, |need| need.size) as u64
    }

    pub fn runs(&self) -> Option<u64> {
        Some(self.runs_per_cell? * self.cells.len() as u64)
    }

    pub fn shards(&self) -> Option<u64> {
        let per_cell = self.runs_per_cell?.div_ceil(self.scheduling.runs_per_shard.into());
        Some(per_cell * self.cells.len() as u64)
    }
}
