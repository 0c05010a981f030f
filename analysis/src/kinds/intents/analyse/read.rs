//! Summarises an APK.

use std::io::{Read, Seek};

use super::{ActivitySummary, Rules, Summary, declared, flow::Analysis};
use crate::dex::Program;
use tandem_apk::{Apk, ApkError, DEX_CODE, Literal};

impl Summary {
    /// Reads the manifest and the code of a base APK.
    pub fn of_apk(mut file: impl Read + Seek, rules: &Rules) -> Result<Self, ApkError> {
        let apk = Apk::read(&mut file)?;
        let code = Apk::read_code(file)?;
        let program = Program::read(&code).ok_or(ApkError::Damaged(DEX_CODE))?;
        Ok(Self::of_program(&apk, &program, rules))
    }

    pub(super) fn of_program(apk: &Apk, program: &Program, rules: &Rules) -> Self {
        let summaries = apk.activities.iter().zip(rules.judge(apk));
        let summaries = summaries.map(|(activity, verdict)| ActivitySummary {
            name: activity.name.clone(),
            exported: activity.is_exported(),
            disabled: activity.enabled == Some(Literal::Flag(false)),
            permission: activity.permission.clone(),
            verdict,
            declared: declared::inputs(&activity.filters),
            ..ActivitySummary::default()
        });
        let mut activities: Vec<_> = summaries.collect();
        // If the work runs out, let it be on those that no other app can start.
        let mut queue: Vec<_> = apk.activities.iter().zip(&mut activities).collect();
        queue.sort_by_key(|(_, summary)| !summary.exported);
        let mut analysis = Analysis::new(program, &apk.package);
        for (activity, summary) in queue {
            analysis.read(activity.alias_of.as_ref().unwrap_or(&activity.name), summary);
        }
        let mut sent = analysis.sent();
        for summary in &mut activities {
            summary.sent = sent.remove(&summary.name).unwrap_or_default();
        }
        Self { package: apk.package.clone(), version: apk.version_name.clone(), activities }
    }
}
