//! Domain types to and from their wire forms.

use tandem_shared::{
    blob::BlobId,
    device::DeviceInfo,
    finding::{Finding, Status},
    result::{Lesson, ShardResult, WorkPhase},
};

use crate::v1;

impl From<DeviceInfo> for v1::DeviceInfo {
    fn from(info: DeviceInfo) -> Self {
        Self {
            serial: info.serial,
            api: info.api,
            abi: info.abi,
            model: info.model,
            width: info.width,
            height: info.height,
            density: info.density,
            emulator: info.emulator,
            simulated: info.simulated,
            jvm: info.jvm,
            labels: info.labels,
        }
    }
}

impl From<v1::DeviceInfo> for DeviceInfo {
    fn from(info: v1::DeviceInfo) -> Self {
        Self {
            serial: info.serial,
            api: info.api,
            abi: info.abi,
            model: info.model,
            width: info.width,
            height: info.height,
            density: info.density,
            emulator: info.emulator,
            simulated: info.simulated,
            jvm: info.jvm,
            labels: info.labels,
        }
    }
}

impl From<Lesson> for v1::Lesson {
    fn from(Lesson { key, body }: Lesson) -> Self {
        Self { key, body }
    }
}

impl From<v1::Lesson> for Lesson {
    fn from(v1::Lesson { key, body }: v1::Lesson) -> Self {
        Self { key, body }
    }
}

impl From<&Finding> for v1::Finding {
    fn from(finding: &Finding) -> Self {
        Self {
            id: finding.id.clone(),
            kind: serde_json::json!(finding.kind).as_str().unwrap_or_default().to_owned(),
            package: finding.package.clone(),
            strategies: finding.strategies.iter().map(ToString::to_string).collect(),
            title: finding.title.clone(),
            ..Self::default()
        }
    }
}

impl v1::AttemptResult {
    /// What the coordinator needs to know of a result that is in the artifact store.
    pub fn of(result: &ShardResult, hash: BlobId, lessons: Vec<Lesson>, partial: bool) -> Self {
        let confirmed = result.findings.iter().filter(|found| found.status == Status::Confirmed);
        let mut occurrences = result.sightings.clone();
        for finding in confirmed.clone() {
            *occurrences.entry(finding.id.clone()).or_default() += finding.occurrences;
        }
        Self {
            partial,
            steps: result.steps(),
            findings: confirmed.map(Into::into).collect(),
            occurrences,
            lessons: lessons.into_iter().map(Into::into).collect(),
            sha256: hash.to_string(),
        }
    }
}

impl From<WorkPhase> for v1::Phase {
    fn from(phase: WorkPhase) -> Self {
        match phase {
            WorkPhase::Exploring => Self::Unspecified,
            WorkPhase::Confirming => Self::Confirming,
            WorkPhase::Minimising => Self::Minimising,
        }
    }
}

impl From<v1::Phase> for WorkPhase {
    fn from(phase: v1::Phase) -> Self {
        match phase {
            v1::Phase::Unspecified => Self::Exploring,
            v1::Phase::Confirming => Self::Confirming,
            v1::Phase::Minimising => Self::Minimising,
        }
    }
}
