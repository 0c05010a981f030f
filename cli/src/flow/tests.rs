use std::fs;

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;
use tandem_shared::flow::{
    Spot,
    write::{FlowWriter, literal},
};

use super::*;

/// Loads `main.yaml`, beside which `other.yaml` lies.
fn load_files(main: &str, other: &str) -> Result<Flow, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("main.yaml"), main).unwrap();
    fs::write(folder.path().join("other.yaml"), other).unwrap();
    let loaded = load(&folder.path().join("main.yaml"), &[("CITY".into(), "Oslo".into())].into());
    loaded.map_err(|error| error.to_string().replace(&format!("{}/", folder.path().display()), ""))
}

fn outline(flow: &Flow) -> Vec<String> {
    let line = |it: &Instruction| {
        let what = match (&it.command, it.command.selector()) {
            (Command::Check { .. }, Some(selector)) => format!("Check {selector}"),
            (_, Some(selector)) => format!("Tap {selector}"),
            (other, None) => format!("{other:?}"),
        };
        format!(
            "{} {what}{}",
            it.place,
            it.on_failure.map(|skip| format!(" +{skip}")).unwrap_or_default()
        )
    };
    flow.instructions.iter().map(line).collect()
}

#[test]
fn sub_flows_conditions_and_variables_are_filled_in_however_the_file_is_saved() {
    let main = r#"appId: org.app
env: {USER: "${USER || 'ann'}"}
---
- launchApp: {clearState: true}
- runFlow:
    when: {visible: Sign in}
    file: other.yaml
    env: {WORD: "${PASSWORD}"}
- runFlow: {when: {platform: iOS}, commands: [{runScript: a.js}]}
- tapOn: {text: "Near ${CITY}", optional: true}
- repeat: {while: {visible: More}, commands: [back]}
- stopApp
- openLink: shop://cart
"#;
    let other = "appId: org.app\n---\n- inputText: ${USER}\n- inputText: ${WORD}\n";
    let flow = load_files(main, other).unwrap();
    assert_eq!(
        outline(&flow),
        [
            r#"main.yaml:6 Check "Sign in" +2"#,
            r#"other.yaml:3 Type("ann")"#,
            r#"other.yaml:4 TypeSecret("PASSWORD")"#,
            r#"main.yaml:10 Tap "Near Oslo" +0"#,
            r#"main.yaml:11 Check "More" +2"#,
            "main.yaml:11 Back",
            "main.yaml:11 Again(2)",
            "main.yaml:13 Restart",
            r#"main.yaml:13 Open("shop://cart")"#,
        ]
    );
    assert_eq!(
        load_files(&format!("\u{feff}{}\r\n\r\n", main.replace('\n', "\r\n")), other).unwrap(),
        flow
    );
}

#[test]
fn what_cannot_be_played_is_refused_with_its_file_and_line() {
    let bomb: String = (1..30).map(|n| format!("- &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    for (commands, other, start) in [
        (
            "- back\n- runScript: a.js",
            "",
            "main.yaml:4: Tandem does not support the command `runScript`",
        ),
        (
            "- runFlow: other.yaml",
            "- back\n- tapOn:\n    css: a",
            "other.yaml:3: Tandem does not support `css`",
        ),
        ("- runFlow: other.yaml", "\n- runFlow: main.yaml", "other.yaml:2: main.yaml runs itself"),
        ("- runFlow: gone.yaml", "", "main.yaml:3: cannot read gone.yaml"),
        ("- tapOn: ${output.name}", "", "main.yaml:3: Tandem runs no JavaScript"),
        ("- tapOn: ${NAME}", "", "main.yaml:3: `NAME` has no value"),
        ("- back\n- launchApp: {clearState: true}", "", "main.yaml:4: Tandem clears"),
        ("- launchApp: com.android.chrome", "", "main.yaml:3: Tandem starts and stops only"),
        ("- tapOn:\n  id: a", "", "main.yaml:3: expected one command"),
        ("- back\n- tapOn: \"a", "", "main.yaml:4: "),
        ("- repeat: {commands: [back]}", "", "main.yaml:3: this never ends"),
        ("- repeat: {times: 999999999, commands: []}", "", "main.yaml:3: the flow comes to more"),
        (&"[".repeat(100), "", "main.yaml:3: "),
        (&format!("- &a0 back\n{bomb}"), "", "main.yaml:1"),
        (&"- back\n".repeat(50_000), "", "main.yaml:1: cannot read main.yaml: it is larger"),
    ] {
        let error = load_files(&format!("appId: org.app\n---\n{commands}"), other).unwrap_err();
        assert!(error.starts_with(start), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 100, ..ProptestConfig::default() })]

    #[test]
    fn an_apps_text_comes_back_from_a_written_flow_as_it_was(
        parts in prop::collection::vec(prop_oneof!["[^$]{1,4}", "\\$\\{[a-z.()]{0,5}\\}", "[\n\u{2028}\u{85}#:\"'\\\\-]"], 1..6),
    ) {
        let (text, mut writer) = (parts.concat(), FlowWriter::new("org.app"));
        writer.comment(&text);
        writer.replace_text(json!({"text": literal(&text)}), 0, &text);
        let flow = load_files(&writer.finish(), "").unwrap();
        let commands: Vec<_> = flow.instructions.into_iter().map(|it| it.command).collect();
        let [Command::Tap(Spot::Widget(field)), Command::Erase(_), Command::Type(typed)] = &commands[..] else { panic!("{commands:?}") };
        prop_assert_eq!((field.text.as_ref(), typed), (Some(&literal(&text)), &text));
    }
}
