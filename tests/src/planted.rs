//! Holds the findings of an `intents` campaign against the defects of a simulated app.

use tandem_shared::{finding::Finding, kinds::intents::Condition};
use tandem_sim::Defect;

/// Whether each of its combinations names the planted inputs, and only values that they stand for.
pub fn has_planted_inputs(finding: &Finding, defect: &Defect) -> bool {
    let is_planted = |Condition { input, values, .. }: &Condition| {
        let Some(planted) = defect.inputs.get(input) else { return false };
        !values.is_empty() && values.iter().all(|value| stands_for(planted, value))
    };
    !finding.triggers.is_empty()
        && finding.triggers.iter().all(|trigger| {
            let conditions = trigger.combination.as_deref().unwrap_or_default();
            conditions.len() == defect.inputs.len() && conditions.iter().all(is_planted)
        })
}

fn stands_for(planted: &str, value: &str) -> bool {
    let order = |bound: &str| Some(value.parse::<i64>().ok()?.cmp(&bound.parse().ok()?));
    match (planted, planted.split_once(' ')) {
        // A getter gives null for all of these; the last is the wrong type for a Uri.
        ("absent", _) => {
            ["absent", "null", "of the wrong type", "a ComponentName"].contains(&value)
        }
        ("present", _) => value != "absent",
        ("wrong type", _) => value == "of the wrong type",
        ("", _) => value == "empty",
        (_, Some((">", bound))) => order(bound).is_some_and(|order| order.is_gt()),
        (_, Some(("<", bound))) => order(bound).is_some_and(|order| order.is_lt()),
        _ => value.trim_matches('"') == planted,
    }
}
