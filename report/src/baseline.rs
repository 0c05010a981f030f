//! Sets a report's findings against those of earlier reports.

use std::collections::BTreeMap;

use crate::{Baseline, FirstSeen, Report};

impl Report {
    /// When each finding that it knows of was first seen, were there no earlier report.
    fn sightings(&self) -> BTreeMap<String, FirstSeen> {
        let own = self.findings.iter().chain(&self.ignored).map(|finding| {
            let (date, campaign) = (self.campaign.date.clone(), self.campaign.id.clone());
            (finding.id.clone(), FirstSeen { date, campaign, build: self.build(&finding.package) })
        });
        own.chain(self.first_seen.clone()).collect()
    }

    /// Lets the findings pass that the `earlier` reports confirmed, or carried on from their own baselines.
    pub fn compare_with(&mut self, earlier: &[Self]) {
        let Some(latest) = earlier.last() else { return };
        let mut titles = BTreeMap::new();
        self.first_seen = self.sightings();
        for report in earlier {
            titles.extend(report.baseline.iter().flat_map(|it| it.not_seen.clone()));
            titles.extend(report.findings.iter().map(|it| (it.id.clone(), it.title.clone())));
            for (id, seen) in report.sightings() {
                let first = self.first_seen.entry(id).or_insert(seen.clone());
                if seen.date <= first.date {
                    *first = seen;
                }
            }
        }
        let known =
            self.findings.iter().filter_map(|it| Some(titles.remove_entry(&it.id)?.0)).collect();
        titles.retain(|id, _| self.ignored.iter().all(|it| it.id != *id));
        self.baseline =
            Some(Baseline { campaign: latest.campaign.id.clone(), known, not_seen: titles });
    }
}
