//! Small results to build reports from.

use std::time::Duration;

use tandem_report::{Ending, Fold, Report, Shard, ShardOutcome};
use tandem_shared::{
    action::{Action, Step, Target},
    blob::BlobId,
    campaign::Campaign,
    device::DeviceInfo,
    finding::{Finding, Site, Status, Symptom},
    result::{RunSummary, ShardResult, StrategyUse},
    screen::Rect,
    trace::{Frame, Moment},
};

pub const PACKAGE: &str = "org.example.trip";
pub const FIELD: Rect = Rect { left: 40, top: 300, right: 1040, bottom: 420 };
pub const DUMP: &str = r#"<?xml version='1.0' encoding='UTF-8' standalone='yes' ?>
<hierarchy rotation="0">
  <node index="0" text="" resource-id="" class="android.widget.FrameLayout" bounds="[0,0][1080,1920]">
    <node index="0" text="Sort by price" resource-id="org.example.trip:id/city" class="android.widget.EditText" bounds="[40,300][1040,420]" />
  </node>
</hierarchy>"#;

pub fn picture() -> Vec<u8> {
    let mut png = std::io::Cursor::new(Vec::new());
    let white = image::GrayImage::from_raw(1080, 1920, vec![255; 1080 * 1920]).expect("its size");
    white.write_to(&mut png, image::ImageFormat::Png).expect("room in memory");
    png.into_inner()
}

/// Fixed, so that golden files do not depend on the PNG encoder.
pub const PICTURE: BlobId = BlobId([7; 32]);

pub fn device(serial: &str) -> DeviceInfo {
    let (abi, model) = ("x86_64".into(), "Pixel".into());
    let (api, width, height, density) = (30, 1080, 1920, 420);
    DeviceInfo {
        serial: serial.into(),
        api,
        abi,
        model,
        width,
        height,
        density,
        ..Default::default()
    }
}

pub fn field() -> Target {
    let (class, resource_id) = ("android.widget.EditText".into(), format!("{PACKAGE}:id/city"));
    Target { class, resource_id, ..Default::default() }
}

pub fn inject(name: &str) -> Step {
    Step::Inject { strategy: name.parse().expect("a strategy") }
}

pub fn moment(step: Step) -> Moment {
    let frame = Frame {
        screen: BlobId::of(DUMP.as_bytes()),
        screenshot: Some(PICTURE),
        activity: format!("{PACKAGE}.Search"),
        acted_on: matches!(&step, Step::Event(action) if action.target().is_some())
            .then_some(FIELD),
        marks: Vec::from_iter(step.injected().map(|_| FIELD)),
    };
    let (reference, mutant) = (Some(frame.clone()), Some(frame));
    Moment { text: step.to_string(), step, notes: Vec::new(), reference, mutant, millis: 600 }
}

pub fn finding(id: &str, status: Status) -> Finding {
    let typing = Action::Type { target: field(), text: "Paris".into() };
    let steps = [Step::Event(Action::Launch), Step::Event(typing), inject("display_immediate_1")];
    Finding {
        id: id.into(),
        status,
        kind: Symptom::LostValue,
        package: PACKAGE.into(),
        strategies: steps.iter().filter_map(Step::injected).cloned().collect(),
        title: "The city is lost on rotation".into(),
        expected: "The field holds \"Paris\".".into(),
        actual: "The field is empty.".into(),
        activity: format!("{PACKAGE}.Search"),
        site: Site { symptom: Symptom::LostValue, screen: "search".into(), widget: "city".into() },
        crash: None,
        doubt: (status == Status::Suspicion).then(|| "It did not recur.".into()),
        occurrences: 1,
        steps: steps.map(moment).to_vec(),
        device: device("b"),
        triggers: Vec::new(),
        log: Vec::new(),
        repeat_of: None,
    }
}

pub fn result(findings: Vec<Finding>) -> ShardResult {
    let used = StrategyUse { injections: 4, ..Default::default() };
    ShardResult {
        package: PACKAGE.into(),
        devices: vec![device("a"), device("b")],
        runs: vec![RunSummary { steps: 50, replayed_steps: 9, screens: 5, ..Default::default() }],
        findings,
        strategies: [("display_immediate_1".into(), used)].into(),
        screens: ["search".into()].into(),
        activities: [format!("{PACKAGE}.Search")].into(),
        ..Default::default()
    }
}

pub fn completed(index: u64) -> Shard {
    Shard { index, outcome: ShardOutcome::Completed, attempts: 1, failures: Vec::new() }
}

/// The report on `results`, for a campaign file that starts with `toml`.
pub fn report(toml: &str, results: impl IntoIterator<Item = ShardResult>) -> Report {
    let toml = format!("seed = 0\n{toml}");
    let campaign = Campaign::from_toml(&format!("{toml}\n[app]\npackage = '{PACKAGE}'"));
    let mut fold = Fold::new("c1", campaign.expect("a campaign"));
    for (index, result) in (0..).zip(results) {
        fold.add(completed(index), Some(result));
    }
    fold.finish(Ending::Completed, Duration::from_secs(61))
}
