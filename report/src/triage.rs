//! A team's decisions about findings, and what they do to a report.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

use crate::{Report, repeats};

/// What a team can decide about a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Choice {
    /// It is to be fixed, and fails a campaign as before.
    Fix,
    /// It is a defect, but fails no campaign for now.
    Mute,
    NotABug,
}

/// A decision about one finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    pub decision: Choice,
    pub reason: String,
    pub ticket: Option<String>,
    pub owner: Option<String>,
    /// The first day on which it no longer holds, as `YYYY-MM-DD`.
    pub expires: Option<String>,
    pub has_expired: bool,
}

impl Decision {
    /// Whether it keeps its finding from failing a campaign.
    pub fn mutes(&self) -> bool {
        self.decision != Choice::Fix && !self.has_expired
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.decision {
            Choice::Fix => "To be fixed",
            Choice::Mute => "Muted",
            Choice::NotABug => "Not a bug",
        })?;
        if let Some(day) = &self.expires {
            write!(f, " until {day}{}", if self.has_expired { ", which has come" } else { "" })?;
        }
        write!(f, ": {}", self.reason)?;
        let more: Vec<_> = self.ticket.iter().chain(&self.owner).map(String::as_str).collect();
        if more.is_empty() { Ok(()) } else { write!(f, " ({})", more.join(", ")) }
    }
}

impl Report {
    /// Sets the muted findings apart, and names the decisions that match no finding.
    pub fn apply_triage(&mut self, decisions: &BTreeMap<String, Decision>) {
        const MAX_NAMED: usize = 20;
        let (matched, others): (BTreeMap<_, _>, BTreeMap<_, _>) =
            decisions.clone().into_iter().partition(|(id, _)| self.finding(id).is_some());
        let is_muted = |id: &String| matched.get(id).is_some_and(Decision::mutes);
        self.ignored.extend(self.findings.extract_if(.., |finding| is_muted(&finding.id)));
        self.ignored.iter_mut().for_each(|finding| finding.repeat_of = None);
        repeats::mark(&mut self.findings);
        if !others.is_empty() {
            let ids: Vec<_> = others.keys().take(MAX_NAMED).map(String::as_str).collect();
            self.warnings.push(format!(
                "These triage entries match nothing in this campaign, so their findings are fixed or were not reached: {}{}.",
                ids.join(", "),
                if others.len() > MAX_NAMED { " and more" } else { "" }
            ));
        }
        self.triage = matched;
    }
}
