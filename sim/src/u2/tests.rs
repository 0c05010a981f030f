//! The simulated server against the method table of the real `u2.jar`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use regex::Regex;
use serde_json::{Value, json};

use super::methods::{self, Failure, METHODS};
use crate::android::automation::{Client, U2_PORT};
use crate::{DeviceConfig, Farm, FarmConfig};

/// Each method of the jar's service, with a letter for each parameter: number, boolean, text or object.
fn real_signatures() -> BTreeSet<(String, String)> {
    let usual = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../target/tools");
    let tools = std::env::var_os("TANDEM_TEST_TOOLS").map_or(usual, PathBuf::from);
    let libraries = tools.join("uiautomator2/lib").read_dir();
    let python =
        libraries.expect("tests/tools/uiautomator2.sh has run").next().unwrap().unwrap().path();
    let jar = python.join("site-packages/uiautomator2/assets/u2.jar");
    let dump = Command::new("dexdump").arg(jar).output().expect("dexdump is installed").stdout;

    let method =
        Regex::new(r"AutomatorService;\)\n +name +: '(\w+)'\n +type +: '\((.*)\)").unwrap();
    let parameter = Regex::new(r"\[*(L[^;]+;|.)").unwrap();
    let letter = |found: regex::Match| match found.as_str() {
        "I" | "J" | "F" => 'n',
        "Z" => 'b',
        "Ljava/lang/String;" => 't',
        _ => 'o',
    };
    let signature = |found: regex::Captures| {
        (found[1].to_owned(), parameter.find_iter(&found[2]).map(letter).collect())
    };
    method.captures_iter(&String::from_utf8_lossy(&dump)).map(signature).collect()
}

fn argument(letter: char, method: &str) -> Value {
    match letter {
        'n' => json!(1),
        'b' => json!(false),
        't' => json!("text"),
        _ if method == "setConfigurator" => json!({}),
        _ if method == "swipePoints" => json!([1, 1, 9, 9]),
        _ => json!({"mask": 1, "text": "Nowhere"}),
    }
}

/// So a client that meets no refusal here has called only what the real server has.
#[tokio::test]
async fn every_call_that_is_accepted_exists_in_the_real_jar() {
    let mut shapes = vec![String::new()];
    for length in 0..3 {
        let shorter: Vec<_> =
            shapes.iter().filter(|shape| shape.len() == length).cloned().collect();
        shapes.extend(
            shorter
                .iter()
                .flat_map(|shape| "nbto".chars().map(move |letter| format!("{shape}{letter}"))),
        );
    }
    shapes.extend((4..=6).map(|length| "n".repeat(length)));

    let farm = Farm::start(FarmConfig::new(vec![DeviceConfig {
        apps: Vec::new(),
        ..DeviceConfig::bare(34)
    }]))
    .await
    .unwrap();
    let device = &farm.devices()[0];
    device.android().connect_automation(Client::UiServer { port: U2_PORT, connected: true });
    let mut accepted = BTreeSet::new();
    for method in METHODS.split(' ') {
        let before = accepted.len();
        for shape in &shapes {
            let arguments: Vec<_> = shape.chars().map(|letter| argument(letter, method)).collect();
            if matches!(
                methods::call(device, method, &arguments).await,
                Ok(_) | Err(Failure::Exception { .. })
            ) {
                accepted.insert((method.to_owned(), shape.clone()));
            }
        }
        assert!(accepted.len() > before, "no form of {method} is accepted");
    }
    let real = real_signatures();
    let invented: Vec<_> = accepted.difference(&real).collect();
    assert!(invented.is_empty(), "{invented:?}");
}
