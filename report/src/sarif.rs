//! `findings.sarif`: the confirmed findings as SARIF 2.1.0, for code scanning.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tandem_shared::finding::{Finding, Symptom};

use crate::{Report, summary::one_line};

/// Brackets would make a link, braces a placeholder, and a viewer may find mentions and addresses.
fn plain(text: &str) -> String {
    let text = one_line(text).replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    let text = text.replace('{', "{{").replace('}', "}}").replace('<', "<\u{2060}");
    text.replace('@', "@\u{2060}").replace("://", ":\u{2060}//").replace("www.", "www\u{2060}.")
}

fn level(kind: Symptom) -> &'static str {
    match kind {
        _ if kind.is_crash() => "error",
        _ if kind.is_cosmetic() => "note",
        _ => "warning",
    }
}

fn result(report: &Report, finding: &Finding) -> Value {
    let steps: Vec<_> = finding.steps.iter().map(|it| it.text.as_str()).collect();
    let text = format!(
        "{}. Steps: {}. Expected: {} Actual: {}",
        finding.title,
        steps.join("; "),
        finding.expected,
        finding.actual
    );
    let class = if finding.activity.is_empty() { &finding.package } else { &finding.activity };
    // An APK does not say where its source lies, and code scanning needs some path.
    let uri = class
        .split('$')
        .next()
        .unwrap_or_default()
        .replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "/");
    let mut result = json!({
        "ruleId": finding.kind,
        "level": level(finding.kind),
        "message": { "text": plain(&text) },
        "locations": [{
            "physicalLocation": { "artifactLocation": { "uri": uri.trim_matches('/') }, "region": { "startLine": 1 } },
            "logicalLocations": [{ "fullyQualifiedName": class, "kind": "type" }],
        }],
        // GitHub tells results apart by this key alone.
        "partialFingerprints": { "primaryLocationLineHash": format!("{}:1", finding.id) },
        "properties": { "id": finding.id, "package": finding.package, "build": report.build(&finding.package) },
    });
    if report.baseline.is_some() {
        result["baselineState"] = json!(if report.is_known(finding) { "unchanged" } else { "new" });
    }
    result
}

/// Ignored findings are left out, since GitHub takes no notice of suppressions.
pub(crate) fn render(report: &Report) -> String {
    let kinds: BTreeSet<_> = report.findings.iter().map(|finding| finding.kind).collect();
    let rule = |kind: Symptom| {
        json!({
            "id": kind,
            "shortDescription": { "text": kind.to_string() },
            "fullDescription": { "text": format!("{kind}, which Tandem has confirmed by replays.") },
            "help": { "text": "Follow the steps, or run `tandem replay` on the report's folder." },
            "defaultConfiguration": { "level": level(kind) },
        })
    };
    let rules: Vec<_> = kinds.into_iter().map(rule).collect();
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "Tandem", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "invocations": [{ "executionSuccessful": report.incomplete.is_empty() }],
            "results": report.findings.iter().map(|it| result(report, it)).collect::<Vec<_>>(),
        }],
    });
    format!("{log:#}\n")
}
