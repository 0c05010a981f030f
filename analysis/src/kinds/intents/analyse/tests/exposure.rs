use super::*;
use tandem_apk::{Attributes, IntentFilter, Literal};

const DEFAULT: &str = "android.intent.category.DEFAULT";
const VIEW: &str = "android.intent.action.VIEW";

fn filtered(
    name: &str,
    exported_attr: Option<bool>,
    action: &str,
    categories: &[&str],
) -> Activity {
    let categories = categories.iter().map(|name| name.to_string()).collect();
    let filter =
        IntentFilter { actions: vec![action.into()], categories, data: Vec::new(), priority: None };
    Activity { exported_attr, filters: vec![filter], ..activity(name) }
}

fn judged(rules: &Rules, apk: &Apk) -> Option<String> {
    let verdict = rules.judge(apk).remove(0)?;
    Some(format!("{} {}", verdict.rule, verdict.class))
}

#[test]
fn the_first_rule_that_matches_decides() {
    let mut with_data = filtered("A", None, VIEW, &[DEFAULT]);
    with_data.filters[0]
        .data
        .push(Attributes::from([("scheme".into(), Literal::Text("a".into()))]));
    let library = "net.openid.appauth.RedirectUriReceiverActivity".into();
    for (activity, expected) in [
        (
            filtered(
                "Test",
                None,
                "android.intent.action.MAIN",
                &["android.intent.category.LAUNCHER"],
            ),
            "0 mustEA",
        ),
        (filtered("A", None, VIEW, &[DEFAULT]), "1 mustIA"),
        (filtered("A", None, "android.media.action.IMAGE_CAPTURE", &[DEFAULT]), "4 mustEA"),
        (filtered("A", None, "android.intent.action.SET_WALLPAPER", &[DEFAULT]), "4 mustEA"),
        (filtered("A", None, "android.nfc.action.TAG_DISCOVERED", &[]), "1 mustIA"),
        (filtered("A", Some(true), VIEW, &[]), "2 mustIA"),
        (activity("DebugMenu"), "3 mustIA"),
        (activity("testing.Menu"), "3 mustIA"),
        (activity("LatestTestimony"), "9 mayEA"),
        (filtered("A", None, "android.appwidget.action.APPWIDGET_CONFIGURE", &[]), "4 mustEA"),
        (Activity { name: library, ..activity("") }, "5 mustEA"),
        (Activity { permission: Some("t.KEY".into()), ..activity("A") }, "6 mustEA"),
        (filtered("A", None, "t.OPEN", &[DEFAULT]), "10 mayIA"),
        (with_data, "10 mayIA"),
    ] {
        assert_eq!(judged(&Rules::default(), &app([activity])).unwrap(), expected);
    }
    assert_eq!(judged(&Rules::default(), &app([filtered("A", Some(false), VIEW, &[])])), None);
}

#[test]
fn thresholds_and_the_allow_list_are_the_users() {
    let apk = app((0..10).map(|number| activity(&format!("A{number}"))));
    let mut rules = Rules::default();
    assert_eq!(judged(&rules, &apk).unwrap(), "7 mayIA");
    rules.similar_share = 1.0;
    assert_eq!(judged(&rules, &apk).unwrap(), "8 mayIA");
    assert_eq!(judged(&rules, &Apk { other_components: 10, ..apk.clone() }).unwrap(), "9 mayEA");
    rules.min_exports = 11;
    assert_eq!(judged(&rules, &apk).unwrap(), "9 mayEA");
    let apk = app([filtered("Open", None, "t.OPEN", &[])]);
    for (entry, rule) in
        [("t.Open", '4'), (".Open", '4'), ("t.OPEN", '4'), ("t.O*", '4'), ("t.O", '2')]
    {
        rules.allow = vec![entry.into()];
        assert!(judged(&rules, &apk).unwrap().starts_with(rule), "{entry}");
    }
}

#[test]
fn other_apps_vouch_for_an_export() {
    let peer = |package: &str, declares: &[&str], names: &[&str]| {
        let set = |names: &[&str]| names.iter().map(|name| name.to_string()).collect();
        Peer { package: package.into(), declares: set(declares), names: set(names) }
    };
    let apk = app([filtered("A", None, "t.OPEN", &[DEFAULT])]);
    let with = |peers| judged(&Rules { peers, ..Rules::default() }, &apk).unwrap();
    assert_eq!(with(vec![peer("b", &[], &["t.OPEN"])]), "4 mustEA");
    assert_eq!(with(vec![peer("t", &[], &["t.A"])]), "10 mayIA");
    let declaring =
        |packages: &[&str]| packages.iter().map(|it| peer(it, &["t.A"], &["t.A"])).collect();
    assert_eq!(with(declaring(&["b", "c"])), "10 mayIA");
    assert_eq!(with(declaring(&["b", "c", "d"])), "5 mustEA");
}

#[test]
fn sarif_has_the_exports_that_look_wrong() {
    let apk =
        app([activity("Fine"), activity("Debug[1]"), filtered("A", None, "t.OPEN", &[DEFAULT])]);
    let sarif =
        Summary::of_program(&apk, &Program::default(), &Rules::default()).sarif("out/my app.apk");
    let run = &sarif["runs"][0];
    let [debug, implicit] = run["results"].as_array().unwrap().as_slice() else {
        panic!("{sarif}")
    };
    assert_eq!([&debug["level"], &implicit["level"]], ["warning", "note"]);
    assert!(debug["message"]["text"].as_str().unwrap().starts_with(r"t.Debug\[1\] should not"));
    assert_eq!(
        debug["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "out/my%20app.apk"
    );
    let rule = &run["tool"]["driver"]["rules"][implicit["ruleIndex"].as_u64().unwrap() as usize];
    assert_eq!([&rule["id"], &implicit["ruleId"]], ["exposure-10"; 2]);
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_data_examples_of_mist_get_its_verdicts_unless_a_host_starts_them() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/data/intent-testing");
    let file = fs::read(format!("{folder}/misexposure_examples.json")).unwrap();
    let file: serde_json::Value = serde_json::from_slice(&file).unwrap();
    // Mist's corpus of other apps has this action.
    let rules =
        Rules { allow: vec!["com.google.android.gm.action.AUTO_SEND".into()], ..Rules::default() };
    let mut differing = Vec::new();
    for example in file["examples"].as_array().unwrap() {
        let filters = example["filters"].as_array().unwrap().iter().map(|filter| {
            let names = |key| serde_json::from_value(filter[key].clone()).unwrap_or_default();
            let data = Vec::from_iter(filter.get("data").map(|_| Attributes::new()));
            IntentFilter {
                actions: names("actions"),
                categories: names("categories"),
                data,
                priority: None,
            }
        });
        let declared = Activity {
            name: example["activity"].as_str().unwrap().into(),
            exported_attr: example["exported_attr"].as_bool(),
            filters: filters.collect(),
            ..activity("")
        };
        let ours = rules.judge(&app([declared])).remove(0).unwrap();
        if example["rule"] != ours.rule || example["class"] != ours.class.to_string() {
            differing.push(ours.evidence);
        }
    }
    assert!(
        differing.len() == 2 && differing.iter().all(|it| it.contains("starts it by its class")),
        "{differing:?}"
    );
}
