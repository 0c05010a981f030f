use std::collections::{BTreeMap, BTreeSet};

use rand::{Rng, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use tandem_shared::kinds::intents::{Intent, Intents, SentType};

use super::*;
use crate::kinds::intents::analyse::{
    ActivitySummary, Extra, Input, Inputs, Path, Summary, Values,
};

fn values(constants: &[&str]) -> Values {
    Values { any: true, constants: constants.iter().map(ToString::to_string).collect() }
}

fn extra(key: &str, kind: &str, constants: &[&str]) -> Extra {
    let (types, constants) = ([kind.parse().unwrap()].into(), values(constants).constants);
    Extra { key: key.into(), types, constants, ..Extra::default() }
}

/// Of an activity that reads all of `read` on one path.
fn plan_with(read: Inputs, settings: &Intents, api: u32) -> Plan {
    let fields = [Input::Action, Input::Scheme, Input::Host, Input::Category];
    let inputs = read.extras.iter().map(Extra::input).chain(fields).collect();
    let paths = vec![Path { trace: Vec::new(), inputs }];
    let activity =
        ActivitySummary { name: "a.B".into(), exported: true, read, paths, ..Default::default() };
    let summary = Summary { activities: vec![activity], ..Summary::default() };
    Plan::of_app(&summary, settings, api, 0).unwrap().remove(0)
}

fn plan(read: Inputs) -> Plan {
    plan_with(read, &Intents::default(), 26)
}

fn editor() -> Inputs {
    let extras = vec![
        extra("id", "String", &[]),
        extra("mode", "String", &["x"]),
        extra("on", "boolean", &[]),
    ];
    Inputs { actions: values(&["EDIT"]), extras, ..Inputs::default() }
}

fn get<'a>(intent: &'a Intent, key: &str, kind: SentType) -> Option<&'a str> {
    let extra = intent.extras.iter().find(|extra| extra.key == key && extra.kind == kind)?;
    Some(&extra.value)
}

fn text<'a>(intent: &'a Intent, key: &str) -> Option<&'a str> {
    get(intent, key, SentType::String)
}

fn line(intent: &Intent) -> String {
    intent.arguments("a", 34).map_or_else(|| intent.described("a"), |words| words[2..].join(" "))
}

/// Plays every share against `app`, which names its crash. Gives the causes, and the flaky crashes.
fn test(
    plan: &Plan,
    runs: u64,
    mut app: impl FnMut(&Intent) -> Option<String>,
) -> (Vec<Cause>, BTreeSet<String>) {
    let (mut causes, mut flaky) = (Vec::new(), BTreeSet::new());
    for (plan, rows) in (0..runs).flat_map(|run| deal(std::slice::from_ref(plan), run, runs)) {
        let mut trial = Trial::new(plan, rows, Vec::new());
        while let Some(next) = trial.advance() {
            match next {
                Next::Send(intent, _) => {
                    trial.record(app(&intent.unwrap()).map_or(Response::Passed, Response::Crashed));
                }
                Next::Explained(cause) => causes.push(cause),
                Next::Refuted(cause) => causes.retain(|other| *other != cause),
                Next::Flaky { signature, .. } => drop(flaky.insert(signature)),
                Next::GaveUp => drop(flaky.insert("gave up".into())),
            }
        }
    }
    (causes, flaky)
}

fn told(plan: &Plan, app: impl Fn(&Intent) -> Option<&'static str>) -> Vec<String> {
    let (causes, flaky) = test(plan, 3, |intent| app(intent).map(String::from));
    assert_eq!(flaky, BTreeSet::new());
    let words = |cause: &Cause| {
        let (intent, conditions) = (cause.smallest(plan), cause.combination(plan));
        let clauses: Vec<_> = conditions.into_iter().map(|condition| condition.text).collect();
        format!("{}: {} [{}]", cause.signature, clauses.join(" & "), line(&intent))
    };
    causes.iter().map(words).collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn a_crash_behind_another_is_found_with_only_its_own_conditions() {
    let app = |intent: &Intent| match (intent.action.as_deref(), text(intent, "mode")) {
        _ if text(intent, "id").is_none() => Some("first"),
        (Some("EDIT"), Some("x")) if get(intent, "on", SentType::Boolean) == Some("true") => {
            Some("second")
        }
        _ => None,
    };
    let expected = [
        r#"first: the extra "id" is absent, null or of the wrong type []"#,
        r#"second: the action is "EDIT" & the extra "mode" is "x" & the extra "on" is true [-a EDIT --es id TestString --es mode x --ez on true]"#,
    ];
    let plan = plan(editor());
    assert_eq!(told(&plan, app), expected);
    for cause in test(&plan, 1, |intent| app(intent).map(String::from)).0 {
        let expected = if cause.signature == "second" { "extra:id" } else { "" };
        assert_eq!(cause.incidental(&plan).concat(), expected);
    }
}

#[test]
fn each_way_to_one_crash_is_given_and_so_is_a_crash_on_everything() {
    let plan = plan(editor());
    let either = |it: &Intent| (text(it, "id").is_none() || it.action.is_none()).then_some("it");
    let ways = told(&plan, either);
    assert!(ways.iter().all(|way| !way.contains('&')), "{ways:?}");
    assert!(ways.iter().any(|way| way.starts_with("it: the action is absent [")));
    assert!(ways.iter().any(|way| way.starts_with("it: the extra \"id\" is absent, null or")));
    assert_eq!(told(&plan, |_| Some("it")), ["it:  []"]);
    let bare = |intent: &Intent| intent.extras.is_empty().then_some("it");
    assert_eq!(told(&plan, bare), ["it: the Bundle of extras is absent []"]);
}

#[test]
fn a_missing_uri_and_each_of_its_parts_are_told_apart() {
    let queries = [("id".to_owned(), values(&[]))].into();
    let plan = plan(Inputs {
        schemes: values(&["s"]),
        hosts: values(&["h"]),
        queries,
        ..Inputs::default()
    });
    let app = |intent: &Intent| match intent.data.as_deref() {
        None => Some("no URI"),
        Some(uri) if uri.contains(':') && !uri.contains('/') => Some("opaque"),
        Some(uri) => (uri.starts_with("s://h") && !uri.contains("id=")).then_some("no id"),
    };
    let expected = [
        "no URI: the data URI is absent []",
        r#"no id: the URI's scheme is "s" & the URI's host is "h" & the query parameter "id" is absent [-d s://h/TestString]"#,
        "opaque: the URI's path is opaque [-d tandem:TestString]",
    ];
    assert_eq!(told(&plan, app), expected);
}

#[test]
fn a_crash_that_comes_and_goes_gets_no_cause() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let app =
        |intent: &Intent| (intent.action.is_none() && random.random_bool(0.6)).then(|| "it".into());
    let (causes, flaky) = test(&plan(editor()), 10, app);
    assert!(causes.is_empty() && flaky.contains("it"), "{causes:?}");
}

/// Up to four crashes on one to three inputs each, checked in order, against every possible row.
#[test]
fn random_crashes_are_all_found_and_their_causes_hold_for_every_row() {
    let plan = plan(editor());
    let model = &plan.model;
    let every = (0..model.columns.len()).fold(vec![Vec::new()], |rows: Vec<Vec<u16>>, column| {
        let longer = |row: Vec<u16>| model.levels(column).map(move |it| [&row[..], &[it]].concat());
        rows.into_iter().flat_map(longer).collect()
    });
    let allowed = every.into_iter().filter(|row| model.allows(row));
    let rows: BTreeMap<_, _> = allowed.map(|row| (model.intent(&row).unwrap(), row)).collect();
    let read = [0, 4, 5, 6];
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for case in 0..60 {
        let mut bugs = vec![BTreeMap::new(); random.random_range(1..=4)];
        for bug in &mut bugs {
            for _ in 0..random.random_range(1..=3) {
                let column = *read.choose(&mut random).unwrap();
                let two = [(); 2].map(|()| random.random_range(model.levels(column)));
                bug.insert(column, BTreeSet::from(two));
            }
        }
        let crash = |row: &[u16]| {
            let holds = |bug: &BTreeMap<usize, BTreeSet<u16>>| {
                bug.iter().all(|(&at, it)| it.contains(&row[at]))
            };
            bugs.iter().position(holds).map(|bug| bug.to_string())
        };
        let (causes, flaky) = test(&plan, case % 5 + 1, |intent| crash(&rows[intent]));
        assert_eq!(flaky, BTreeSet::new());
        let found: BTreeSet<_> = causes.iter().map(|cause| cause.signature.clone()).collect();
        assert_eq!(found, rows.values().filter_map(|row| crash(row)).collect(), "{bugs:?}");
        for cause in &causes {
            let planted = &bugs[cause.signature.parse::<usize>().unwrap()];
            assert!(
                cause.conditions.keys().all(|at| planted.contains_key(at)),
                "{cause:?} {bugs:?}"
            );
            let passes = rows.values().find(|row| cause.explains(row) && crash(row).is_none());
            assert_eq!(passes, None, "{cause:?} {bugs:?}");
        }
    }
}

fn awkward() -> Inputs {
    let texts =
        ["", " a ", "a,b", "\"", "$#NULL#$", "$#NA#$", "*", "=1", "x\ny", "é'$(id)", "nul\0"];
    let kinds = "String int long float double byte Bundle Parcelable Serializable String[] \
                 IntegerArrayList boolean[] ParcelableArrayList";
    let mut extras: Vec<_> =
        kinds.split_whitespace().map(|kind| extra(kind, kind, &["010", "a,b"])).collect();
    extras.push(extra("", "String", &texts));
    extras.push(Extra {
        types: ["int", "String"].map(|it| it.parse().unwrap()).into(),
        ..extra("two", "int", &[])
    });
    extras.push(Extra { inside: vec!["Bundle".into()], ..extra("inner", "int", &[]) });
    let (queries, categories) = ([("a&b".to_owned(), values(&["c d"]))].into(), values(&["c"]));
    Inputs {
        actions: values(&texts),
        paths: values(&["a b?"]),
        extras,
        queries,
        categories,
        ..Inputs::default()
    }
}

#[test]
fn every_generated_row_can_be_sent_and_comes_back_from_its_csv() {
    let plan = plan_with(awkward(), &Intents { path_strength: 2, ..Intents::default() }, 32);
    let intents: Vec<_> = plan.intents().map(Result::unwrap).collect();
    let csv = plan.to_acts().unwrap().1.to_csv().unwrap();
    let imported = Plan::import("a.B", csv.as_bytes()).unwrap();
    let sorted = |mut intent: Intent| {
        intent.extras.sort();
        intent
    };
    assert!(
        imported.intents().map(|it| sorted(it.unwrap())).eq(intents.iter().cloned().map(sorted))
    );

    let all = intents.iter().map(|intent| line(intent) + " ").collect::<String>();
    let sent = [
        "--ei int 10 ",
        "--ei two 1 ",
        "--es two TestString",
        "--esa String[] , ",
        "-a x\ny",
        "-a $#NA#$",
        "/a%20b%3F?a%26b=c%20d",
    ];
    sent.iter().for_each(|words| assert!(all.contains(words), "{words}"));
    assert!(!all.contains("--ed") && !all.contains("--esa String[] a,b"));
    let unvaried = plan.about().unvaried.join("\n");
    for name in
        ["\"double\"", "\"byte\"", "\"inner\"", "\"boolean[]\"", "1 of the 11 values of the action"]
    {
        assert!(unvaried.contains(name), "{name} is not in {unvaried}");
    }
    let newer =
        plan_with(awkward(), &Intents { strength: 1, path_strength: 1, ..Intents::default() }, 33);
    assert!(newer.intents().any(|intent| line(&intent.unwrap()).contains("--ed double 10.0")));
}

#[test]
fn a_budget_lowers_the_strength_and_says_so() {
    let within = |max_rows| plan_with(editor(), &Intents { max_rows, ..Intents::default() }, 26);
    let lowered =
        [2000, 60, 10].map(|rows| within(rows).about().lowered.clone().unwrap_or_default());
    assert_eq!(lowered, ["", "1 of 1 paths at strength 2 only", "strength 1 only"]);
    assert!(within(60).about().rows <= 60);
}

#[test]
fn an_imported_row_is_sent_as_it_is_or_not_at_all() {
    // The extras are the byte `b` and the Parcelable `p`.
    let csv = "\"Number of parameters: 6\"\n\
        action,extra,extra_0_1_MI_MJ4XIZI,extra_0_2_OA_KBQXEY3FNRQWE3DF,category,scheme\n\
        $#EMPTY#$,$#NULL#$,0,$#NOTEMPTY#$,$#EMPTY#$,file\n\
        *,$#EMPTY#$,0,$#NULL#$,$#NOTEMPTY#$,file\n\
        *,$#NOTEMPTY#$,1,$#NULL#$,$#NOTEMPTY#$,file\n\
        *,$#NOTEMPTY#$,$#NULL#$,$#NOTEMPTY#$,$#NOTEMPTY#$,file\n\
        *,$#NOTEMPTY#$,300,$#NULL#$,$#NOTEMPTY#$,file\n";
    let plan = Plan::import("a.B", csv.as_bytes()).unwrap();
    let lines: Vec<_> =
        plan.intents().map(|it| it.map_or_else(|why| why, |it| line(&it))).collect();
    let expected = [
        "-a  -d file://tandem.invalid/TestString -c ",
        r#"{"activity":"a.B","data":"file://tandem.invalid/TestString","extras":[],"package":"a"}"#,
        r#"[{"key":"b","type":"byte","value":"1"},{"key":"p","type":"String","value":null}]"#,
        r#"{"key":"p","type":"ParcelUuid","value":"00000000-0000-4000-8000-000000000001"}"#,
        "\"300\" is no byte",
    ];
    assert_eq!(lines.len(), expected.len());
    for (line, expected) in lines.iter().zip(expected) {
        assert!(line.contains(expected), "{expected} is not in {line}");
    }
    let problem = |csv: &str| Plan::import("a.B", csv.as_bytes()).unwrap_err().to_string();
    assert!(problem("action,colour\na,b\n").contains("\"colour\" is no part of an Intent"));
    // A Bundle that is inside itself.
    assert!(problem("extra_1_1_MI_IJ2W4ZDMMU\n*\n").contains("is inside no Bundle of the suite"));
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_data_suites_of_exadroid_are_read() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/data/intent-testing/suites");
    let suites = [
        ("com.ichi2.anki.NoteEditor", 45),
        ("com.csipsimple.ui.SipHome", 72),
        ("com.fsck.k9.activity.MessageList", 126),
    ];
    for (activity, rows) in suites {
        let plan = Plan::import(
            activity,
            std::fs::File::open(format!("{folder}/{activity}.csv")).unwrap(),
        )
        .unwrap();
        let sent: Result<Vec<_>, _> = plan.intents().collect();
        assert_eq!(sent.unwrap().len(), rows);
    }
}

fn with_sender(read: Inputs) -> Plan {
    plan_with(read, &Intents { sender: Some(true), path_strength: 2, ..Intents::default() }, 26)
}

#[test]
fn the_sender_varies_every_type_and_its_rows_come_back_from_their_csv() {
    let plan = with_sender(awkward());
    assert!(plan.about().unvaried.iter().all(|what| what.ends_with("too many, or too long")));
    let csv = plan.to_acts().unwrap().1.to_csv().unwrap();
    let imported = Plan::import("a.B", csv.as_bytes()).unwrap();
    let sorted = |intent: Result<Intent, _>| BTreeSet::from_iter(intent.unwrap().extras);
    assert!(imported.intents().map(sorted).eq(plan.intents().map(sorted)));
    let all: String = plan.intents().map(|intent| intent.unwrap().described("a")).collect();
    for sent in [
        r#""type":"byte","value":"10""#,
        r#""type":"boolean[]","value":["true"]"#,
        r#""type":"Uri list","value":["content://"#,
        r#""value":[null]"#,
        r#""type":"Bundle","value":[{"key":"inner","type":"int","value":"-1"}]"#,
    ] {
        assert!(all.contains(sent), "{sent}");
    }
}

#[test]
fn a_crash_is_traced_to_an_extra_inside_a_bundle() {
    let inner = Extra { inside: vec!["box".into()], ..extra("n", "int", &["7"]) };
    let plan = with_sender(Inputs { extras: vec![inner], ..editor() });
    let app = |intent: &Intent| {
        let mut inner = intent.extras.iter().flat_map(|extra| &extra.extras);
        inner.any(|extra| extra.key == "n" && extra.value == "7").then_some("it")
    };
    let [cause] = &told(&plan, app)[..] else { panic!() };
    assert!(cause.starts_with(r#"it: the extra "n" in the Bundle "box" is 7 ["#), "{cause}");
}

#[test]
fn an_extra_that_the_analysis_missed_is_varied_where_it_was_read() {
    let plan = plan(editor());
    let mut trial = Trial::new(&plan, 0..plan.rows.len(), Vec::new());
    while let Some(Next::Send(intent, _)) = trial.advance() {
        if intent.unwrap().action.as_deref() == Some("EDIT") {
            for line in [r#"["getLongExtra",["a.B","row"]]"#, r#"["hasExtra",["a.B","id"]]"#] {
                trial.note(Read::parse(line).unwrap());
            }
        }
        trial.record(Response::Passed);
    }
    assert!(plan.has_missed(&["row".into()]) && !plan.has_missed(&["id".into()]));
    let further = trial.into_further_plan().unwrap();
    let intents: Vec<_> = further.intents().map(Result::unwrap).collect();
    assert!(intents.iter().all(|intent| intent.action.as_deref() == Some("EDIT")));
    let values: Vec<_> = intents.iter().filter_map(|it| get(it, "row", SentType::Long)).collect();
    assert_eq!(values, ["1", "0", "-1", "9223372036854775807"]);
}

#[test]
fn an_extra_that_is_only_asked_for_at_first_gets_its_type_once_it_is_read() {
    let further = |plan: &Plan| {
        let mut trial = Trial::further(plan);
        while let Some(Next::Send(intent, _)) = trial.advance() {
            let is_there = intent.unwrap().extras.iter().any(|extra| extra.key == "row");
            let getter = if is_there { "getLongExtra" } else { "hasExtra" };
            trial.note(Read::parse(&format!(r#"["{getter}",["a.B","row"]]"#)).unwrap());
            trial.record(Response::Passed);
        }
        trial.into_further_plan()
    };
    let typed = further(&further(&plan(editor())).unwrap()).unwrap();
    let intents: Vec<_> = typed.intents().map(Result::unwrap).collect();
    let values: Vec<_> = intents.iter().filter_map(|it| get(it, "row", SentType::Long)).collect();
    assert_eq!(values, ["1", "0", "-1", "9223372036854775807"]);
    assert!(further(&typed).is_none());
}
