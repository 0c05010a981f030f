//! Made-up results, for the report to fold.

use tandem_shared::{
    action::{Action, Step},
    blob::fingerprint,
    device::DeviceInfo,
    finding::{Finding, Site, Status, Symptom},
    result::{RunSummary, ShardResult, StrategyUse},
    strategy::Strategy,
    trace::Moment,
};

pub const PACKAGE: &str = "org.example.load";
/// Fuzzing steps in each shard.
pub const STEPS: u64 = 100;
const DEFECTS: u64 = 50;
const SCREENS: u64 = 200;

/// One run through twenty of the app's screens. Every tenth shard has a finding.
pub fn of_shard(index: u64) -> ShardResult {
    let used = StrategyUse { injections: 2, ..Default::default() };
    let screen = |offset: u64| fingerprint([((index + offset) % SCREENS).to_string()]);
    ShardResult {
        package: PACKAGE.into(),
        devices: vec![device(); 2],
        runs: vec![RunSummary { run: index, steps: STEPS, screens: 20, ..Default::default() }],
        findings: Vec::from_iter(index.is_multiple_of(10).then(|| finding(index / 10 % DEFECTS))),
        strategies: Strategy::all().map(|strategy| (strategy.to_string(), used.clone())).collect(),
        screens: (0..20).map(screen).collect(),
        activities: [format!("{PACKAGE}.Main")].into(),
        ..Default::default()
    }
}

fn device() -> DeviceInfo {
    DeviceInfo { api: 34, model: "Load".into(), simulated: true, ..Default::default() }
}

fn finding(defect: u64) -> Finding {
    let step = Step::Event(Action::Launch);
    let (text, notes) = (step.to_string(), Vec::new());
    let moment = Moment { step, text, notes, reference: None, mutant: None, millis: 600 };
    Finding {
        id: fingerprint([defect.to_string()]),
        status: Status::Confirmed,
        kind: Symptom::LostValue,
        package: PACKAGE.into(),
        strategies: Strategy::all().take(1).collect(),
        title: format!("Field {defect} is emptied"),
        expected: "It keeps its text.".into(),
        actual: "It is empty.".into(),
        activity: format!("{PACKAGE}.Main"),
        site: Site {
            symptom: Symptom::LostValue,
            screen: "main".into(),
            widget: defect.to_string(),
        },
        crash: None,
        doubt: None,
        occurrences: 1,
        steps: vec![moment; 4],
        device: device(),
        triggers: Vec::new(),
        log: Vec::new(),
        repeat_of: None,
    }
}
