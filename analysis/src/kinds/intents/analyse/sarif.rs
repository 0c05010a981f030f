//! Exports that look like mistakes, as SARIF 2.1.0 for code scanning.

use serde_json::{Value, json};
use tandem_shared::blob::fingerprint;

use super::{ActivitySummary, Exposure, Summary, Verdict};

/// The rules that can call an export a mistake.
const RULES: [(u8, &str, &str); 6] = [
    (
        1,
        "SystemActionsOnly",
        "An activity is exported only by a filter of Android's actions with no data.",
    ),
    (2, "NoDefaultCategory", "An exported activity has no filter with the category DEFAULT."),
    (3, "DebugActivity", "An activity for testing or debugging is exported."),
    (7, "CopiedDeclaration", "An export is declared like most others, and may have been copied."),
    (8, "MostComponentsExported", "Most of the app's components are exported."),
    (10, "ImplicitExport", "An activity is exported only because it has an intent filter."),
];
const ADVICE: &str = "Any app can start an exported activity with any Intent. If only this app needs \
    it, set android:exported=\"false\". If the export is meant, name its class with --allow.";

impl Summary {
    /// `apk` is the path of the file that the results are about.
    pub fn sarif(&self, apk: &str) -> Value {
        let rules = RULES.map(|(number, name, description)| {
            json!({
                "id": rule_id(number),
                "name": name,
                "shortDescription": { "text": description },
                "fullDescription": { "text": format!("{description} {ADVICE}") },
                "help": { "text": ADVICE },
                "properties": { "tags": ["security"] },
            })
        });
        let uri = uri(apk);
        let results = self.activities.iter().filter_map(|activity| self.result(activity, &uri));
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {
                    "driver": { "name": "Tandem", "version": env!("CARGO_PKG_VERSION"), "rules": rules },
                },
                "results": results.collect::<Vec<_>>(),
            }],
        })
    }

    fn result(&self, activity: &ActivitySummary, uri: &str) -> Option<Value> {
        let Verdict { class, rule, evidence } = activity.verdict.as_ref()?;
        let (level, verb) = match class {
            Exposure::MustBeInternal => ("warning", "should not be"),
            Exposure::MayBeInternal => ("note", "may not need to be"),
            Exposure::MustExport | Exposure::MayExport => return None,
        };
        let name = &activity.name;
        // Brackets would make a link.
        let text = format!("{name} {verb} exported: {evidence}.");
        let text = text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
        Some(json!({
            "ruleId": rule_id(*rule),
            "ruleIndex": RULES.iter().position(|(number, ..)| number == rule)?,
            "level": level,
            "message": { "text": text },
            "locations": [{
                "physicalLocation": { "artifactLocation": { "uri": uri }, "region": { "startLine": 1 } },
                "logicalLocations": [{ "fullyQualifiedName": name, "kind": "type" }],
            }],
            "partialFingerprints": {
                "activity/v1": format!("{}/{name}", self.package),
                // GitHub tells results apart by this key alone.
                "primaryLocationLineHash": format!("{}:1", fingerprint([&*self.package, name])),
            },
            "properties": { "class": class },
        }))
    }
}

fn rule_id(number: u8) -> String {
    format!("exposure-{number}")
}

fn uri(path: &str) -> String {
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    let bytes = path.bytes().map(|byte| match byte {
        b'/' | b'.' | b'-' | b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    });
    [scheme.to_owned()].into_iter().chain(bytes).collect()
}
