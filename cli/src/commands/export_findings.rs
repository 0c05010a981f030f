//! Gathers from a report's folder what a finding's Maestro flow is written from.

use std::{path::Path, sync::Arc};

use anyhow::Context;
use tandem_analysis::{export, screen::View};
use tandem_report::Report;
use tandem_shared::{campaign::SetupStep, finding::Finding, flow::GivenTest};

use super::replay::{folder_of, stored_file};
use crate::failure::OrBadInput;

/// `path` is the report's folder or its `report.json`.
pub fn flow(report: &Report, finding: &Finding, path: &Path) -> anyhow::Result<String> {
    let folder = folder_of(path);
    let sources = export::Sources {
        setup: report.setup_of(&finding.package),
        flow_name: &|step| {
            let SetupStep::Flow(file) = step else { return None };
            match GivenTest::open(&stored_file(folder, file.blob()?)).ok()? {
                GivenTest::Flow(flow) => Some(flow.file),
                GivenTest::Events(_) => None,
            }
        },
        screen: &|id| Some(View::new(Arc::new(Report::read_screen(folder, id)?), &finding.package)),
    };
    export::flow(finding, &sources)
        .with_context(|| format!("{} cannot be a flow, so keep it for `tandem replay`", finding.id))
        .or_bad_input()
}
