//! Which findings do not fail a campaign: those of a baseline, and those that triage has muted.

use std::path::{Path, PathBuf};

use tandem_report::Report;

use crate::{
    failure::{OrBadInput, bad_input},
    output, triage,
};

#[derive(clap::Args)]
pub struct JudgementArgs {
    /// An earlier report; only findings that it does not know fail this one; repeatable
    #[arg(long, env = "TANDEM_BASELINE", value_name = "DIR")]
    baseline: Vec<PathBuf>,
    /// Go on without a baseline that is not there, as on a job's first night
    #[arg(long, env = "TANDEM_ALLOW_MISSING_BASELINE")]
    allow_missing_baseline: bool,
    /// The file of `tandem triage` [default: tandem-triage.toml, if it is there]
    #[arg(long, env = "TANDEM_TRIAGE", value_name = "FILE")]
    triage: Option<PathBuf>,
}

#[derive(Default)]
pub struct Judgement {
    baselines: Vec<Report>,
    decisions: triage::Decisions,
}

impl JudgementArgs {
    /// `out` is where the new report will go, if anywhere.
    pub fn read(&self, out: Option<&Path>) -> anyhow::Result<Judgement> {
        let out = out.and_then(|out| out.canonicalize().ok());
        let mut baselines = Vec::new();
        for path in &self.baseline {
            let replaced = out.iter().flat_map(|out| [out.clone(), out.join("report.json")]);
            if replaced
                .into_iter()
                .any(|replaced| path.canonicalize().is_ok_and(|path| path == replaced))
            {
                return Err(bad_input(
                    "the baseline is the report that --out would replace, so a second try would pass with the same findings; copy it elsewhere, or give another --out",
                ));
            }
            let is_missing = !path.is_file() && !path.join("report.json").exists();
            if is_missing && self.allow_missing_baseline {
                output::note(format_args!("there is no baseline in {} yet", path.display()));
            } else {
                baselines.push(Report::read(path).or_bad_input()?);
            }
        }
        Ok(Judgement { baselines, decisions: triage::read(self.triage.as_deref()).or_bad_input()? })
    }
}

impl Judgement {
    pub fn apply(&self, report: &mut Report) {
        report.apply_triage(&self.decisions);
        report.compare_with(&self.baselines);
    }
}
