//! Arithmetic and printing that the benchmarks share.

use tandem_shared::{device::Operations, finding::Finding};

/// What the operations take under the `emulator` profile, in seconds. Reads of the log run beside
/// a dump, and a screenshot beside two, so they cost nothing.
pub fn device_seconds(operations: Operations) -> f64 {
    let Operations {
        calls,
        side_calls: _,
        dumps,
        shell_dumps,
        screenshots: _,
        inputs,
        shell_inputs,
        launches,
        installs,
        paused_ms,
    } = operations;
    let millis = calls * 30
        + dumps * 100
        + shell_dumps * 2000
        + inputs * 100
        + shell_inputs * 300
        + launches * 1000
        + installs * 3000
        + paused_ms;
    millis as f64 / 1000.0
}

pub fn show(label: &str, finding: &Finding) {
    println!("  {label} {} {} {:?}", finding.id, finding.title, finding.site);
    println!(
        "      {} / {} {}",
        finding.expected,
        finding.actual,
        finding.doubt.as_deref().unwrap_or_default()
    );
    let steps = finding
        .steps
        .iter()
        .map(|moment| [std::slice::from_ref(&moment.text), &moment.notes[..]].concat().join(" ~ "));
    println!("      {}", steps.collect::<Vec<_>>().join("; "));
}
