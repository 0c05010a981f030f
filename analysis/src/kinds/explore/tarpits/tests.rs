use std::{collections::BTreeSet, ops::Range, sync::Arc};

use proptest::{prelude::*, test_runner::RngSeed};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use tandem_shared::{
    action::Action,
    rules::{Rule, RuleSet},
    screen::Screen,
    stored::Stored,
};

use super::*;
use crate::screen::View;

/// Stretches of steps, each on screens drawn from a range.
fn screens(stretches: &[(usize, Range<u64>)]) -> Vec<u64> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let ranges = stretches.iter().flat_map(|(steps, range)| vec![range.clone(); *steps]);
    ranges.map(|range| random.random_range(range)).collect()
}

fn visits(screens: &[u64]) -> Vec<Visit> {
    (0..).zip(screens).map(|(step, &screen)| Visit { millis: step * 2000, screen }).collect()
}

fn found(stretches: &[(usize, Range<u64>)]) -> Vec<(usize, usize)> {
    let found = confinements(&visits(&screens(stretches)), 300_000);
    found.into_iter().map(|steps| (steps.start, steps.end)).collect()
}

#[test]
fn a_healthy_run_and_a_small_app_have_no_tarpit() {
    for size in [1, 2, 5, 60, 500] {
        assert_eq!(found(&[(1800, 0..size)]), [], "{size}");
    }
}

#[test]
fn traps_in_a_row_stay_apart_and_a_stray_screen_splits_none() {
    let (free, a, b) = (0..60, 100..104, 200..203);
    let stray = (1, 300..301);
    let run = [(200, free.clone()), (150, a.clone()), stray, (149, a), (300, b), (200, free)];
    assert_eq!(found(&run), [(200, 500), (500, 800)]);
}

#[test]
fn a_door_is_found_in_the_last_minutes_and_after_the_first_hour() {
    assert_eq!(found(&[(2500, 0..60), (200, 100..104)]), [(2500, 2700)]);
}

#[test]
fn a_burst_is_no_tarpit_and_hides_none() {
    let free = (300, 0..60);
    let mut run =
        visits(&screens(&[free.clone(), (400, 100..104), free.clone(), (500, 7..8), free]));
    let mut millis = 0;
    for (step, visit) in run.iter_mut().enumerate() {
        visit.millis = millis;
        millis += if (1000..1500).contains(&step) { 20 } else { 2000 };
    }
    assert_eq!(confinements(&run, 300_000), [Range { start: 300, end: 700 }]);
}

/// One of our screens, with a button that leads on and one that may be a door.
fn view(screen: u64) -> View {
    let button = |id: &str, top: u32| {
        format!(
            r#"<node class="a.Button" package="app" resource-id="app:id/{id}" clickable="true" enabled="true" bounds="[0,{top}][900,{}]"/>"#,
            top + 100
        )
    };
    let buttons = button(&format!("on_{screen}"), 0) + &button("door", 100);
    let xml = format!(
        r#"<hierarchy><node class="a.Frame" package="app" bounds="[0,0][900,1600]">{buttons}</node></hierarchy>"#
    );
    View::new(Arc::new(Screen::parse(xml).unwrap()), "app")
}

/// The one region of a run that taps the door at step 299, and elsewhere does as `special` says.
fn region(screens: &[u64], special: impl Fn(usize, &View) -> Option<Action>) -> Region {
    let mut recording = Recording::new("run");
    for (step, visit) in visits(screens).iter().enumerate() {
        let view = view(visit.screen);
        let tap = Action::Tap { target: view.describe(if step == 299 { 2 } else { 1 }) };
        recording.push(visit.millis, &view, "app.Main", &special(step, &view).unwrap_or(tap));
    }
    let [region] = recording.timeline(None).regions.try_into().unwrap();
    region
}

fn trapped() -> Vec<u64> {
    screens(&[(299, 0..30), (1, 5..6), (300, 100..103), (300, 0..30)])
}

fn kinds(region: &Region) -> Vec<&str> {
    let kind = |rule: &Rule| if matches!(rule, Rule::Block { .. }) { "block" } else { "restart" };
    region.rules.iter().map(kind).collect()
}

#[test]
fn a_traps_rules_fit_its_door_and_its_screens_alone() {
    let region = region(&trapped(), |_, _| None);
    assert_eq!((region.kind, region.begin, region.end), (Kind::Trap, 600_000, 1_198_000));
    assert_eq!(region.rules[0].to_string(), "Block `id:door` in Main when it shows `id:on_5`");
    let fitting = |rule: &Rule| {
        Vec::from_iter((0..103).filter(|&it| fits(rule.screen(), &view(it), "app.Main")))
    };
    assert_eq!(fitting(&region.rules[0]), [5]);
    assert!(matches!(fitting(&region.rules[1])[..], [100..103]));
    assert!(!fits(region.rules[0].screen(), &view(5), "app.Other"));
}

#[test]
fn a_rule_that_would_do_harm_is_left_out() {
    let back = region(&trapped(), |step, _| (step == 299).then_some(Action::Back));
    assert_eq!(kinds(&back), ["restart"]);
    let always = region(&trapped(), |_, view| Some(Action::Tap { target: view.describe(2) }));
    assert_eq!(kinds(&always), ["restart"]);
    let relaunched = region(&trapped(), |step, _| (step == 400).then_some(Action::Launch));
    assert_eq!(kinds(&relaunched), ["block"]);
    let signed_out = region(&trapped()[..600], |_, _| None);
    assert_eq!((signed_out.kind, kinds(&signed_out)), (Kind::Partition, vec!["block"]));
    let on_launch = region(&screens(&[(300, 100..101), (300, 0..30)]), |_, _| None);
    assert_eq!((kinds(&on_launch), on_launch.action.is_none()), (vec![], true));
}

#[test]
fn a_run_that_was_stuck_at_once_is_found_only_beside_a_wider_run_of_its_app() {
    let timeline = |activity: &str, stretches: &[(usize, Range<u64>)]| {
        let mut recording = Recording::new("run");
        for visit in visits(&screens(stretches)) {
            recording.push(visit.millis, &view(visit.screen), activity, &Action::Back);
        }
        recording.timeline(None)
    };
    let stuck = timeline("app.Main", &[(3, 0..1), (300, 100..103)]);
    let small = timeline("app.Main", &[(300, 0..3)]);
    for (activity, size, expected) in
        [("app.Main", 60, &[6000][..]), ("app.Main", 12, &[]), ("other.Main", 60, &[])]
    {
        let mut all = [stuck.clone(), small.clone(), timeline(activity, &[(300, 0..size)])];
        Timeline::compare(&mut all);
        let begins = all.iter().flat_map(|it| &it.regions).map(|region| region.begin);
        assert_eq!(begins.collect::<Vec<_>>(), expected, "{activity} with {size} screens");
    }
}

#[test]
fn the_door_is_to_blame_and_not_the_tap_that_brings_up_an_error_behind_it() {
    let sign_in = |error: &str| {
        let node = |id: &str, text: &str, top: u32| {
            let bounds = format!("[0,{top}][900,{}]", top + 100);
            format!(
                r#"<node class="a.Text" package="app" resource-id="app:id/{id}" text="{text}" bounds="{bounds}"/>"#
            )
        };
        let inside = node("title", "Welcome", 0) + &node(error, error, 800);
        let xml = format!(
            r#"<hierarchy><node class="a.Frame" package="app" bounds="[0,0][900,1600]">{inside}</node></hierarchy>"#
        );
        View::new(Arc::new(Screen::parse(xml).unwrap()), "app")
    };
    let mut recording = Recording::new("run");
    for (step, visit) in visits(&trapped()[..600]).iter().enumerate() {
        let view = match step {
            ..300 => view(visit.screen),
            300..305 => sign_in("hint"),
            _ => sign_in("refused"),
        };
        recording.push(visit.millis, &view, "app.Main", &Action::Back);
    }
    assert_eq!(recording.timeline(None).regions[0].begin, 600_000);
}

#[test]
fn a_tap_on_a_container_counts_for_the_control_at_its_centre() {
    let xml = r#"<hierarchy><node class="a.Frame" package="app" bounds="[0,0][90,90]">
        <node class="a.Button" package="app" text="Up" clickable="true" bounds="[0,0][90,30]"/>
        <node class="a.Button" package="app" text="Sign out" clickable="true" bounds="[0,30][90,60]"/>
    </node></hierarchy>"#;
    let view = View::new(Arc::new(Screen::parse(xml).unwrap()), "app");
    let tap = |node| Action::Tap { target: view.describe(node) };
    assert_eq!([0, 1].map(|node| view.as_received(&tap(node))), [tap(2), tap(1)]);
}

#[test]
fn a_pause_and_an_early_end_are_stalls() {
    let mut recording = Recording::new("run");
    for millis in [0, 1000, 500_000, 501_000] {
        recording.push(millis, &view(0), "app.Main", &Action::Back);
    }
    let mut timeline = recording.timeline(None);
    timeline.hold_to(510_000);
    timeline.hold_to(901_000);
    let stalls = timeline.regions.iter().map(|it| (it.kind, it.begin, it.end, it.millis));
    let expected =
        [(Kind::Stall, 1000, 500_000, 499_000), (Kind::Stall, 501_000, 501_000, 400_000)];
    assert_eq!(stalls.collect::<Vec<_>>(), expected);
}

#[test]
fn a_rules_file_of_format_1_opens_whole() {
    let golden = include_bytes!("rules-1.json");
    let written = RuleSet::decode(golden).unwrap().encode().unwrap();
    let parsed = [&written[..], golden].map(|it| serde_json::from_slice::<Value>(it).unwrap());
    assert_eq!(parsed[0], parsed[1]);
}

fn child(id: &str, more: Value) -> Value {
    let mut view = json!({"hash": 1, "class": "V", "id": id, "bound": "[0,0][9,9]"});
    view.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    view
}

fn window(children: Vec<Value>) -> Value {
    json!({"act_id": "A", "class": "Root", "bound": "[0,0][9,9]", "vis": 8, "ch": children})
}

fn recorded(files: impl IntoIterator<Item = (u64, Value)>) -> Recording {
    let mut recording = Recording::new("t-a-1");
    for (millis, file) in files {
        recording.add_file(millis, file.to_string().as_bytes()).unwrap();
    }
    recording
}

#[test]
fn vet_hashes_the_visible_views_merges_without_chaining_and_pads_a_short_run() {
    let unseen =
        [json!({}), child("x", json!({"vis": 4})), child("x", json!({"bound": "[9,0][12,9]"}))];
    let grown = |size: usize| window([vec![child("a", json!({})); size], unseen.to_vec()].concat());
    let faulty = json!({"act_id": "unknown", "class": "Root", "bound": "[0,0][9,9]"});
    let files = [(10, faulty), (11, grown(1)), (12, grown(4)), (13, grown(5)), (20, json!({}))];
    let late = (3_550_011, grown(9));
    let screens = vet::answers(&recorded(files.into_iter().chain([late])), 3).unwrap().screens;
    let digest = hex::encode(<md5::Md5 as md5::Digest>::digest("A[-1Root[aV]]"));
    assert_eq!(screens["screens"][0], json!([digest, 11, 2, 0]));
    assert_eq!([&screens["screens"][1][3], &screens["screens"][2][3]], [0, 2]);
    // The mean gap of 2.5 rounds to the even 2.
    assert_eq!([&screens["padded"], &screens["steps"]], [1_774_994, 1_774_997]);
}

#[test]
fn vet_blames_the_step_before_a_trap_and_names_its_view_by_as_little_as_it_can() {
    let label = |text: &str| json!({"ch": [child("label", json!({"text": text}))]});
    let mut source = child("row", label("Sign out"));
    source["is_source"] = true.into();
    let rows = json!({"ch": [{}, child("row", label("About")), source]});
    let door = window(vec![child("list", json!({})), child("list", rows)]);
    let file = |step: u64| match step {
        0..20 => window(vec![child(&step.to_string(), json!({}))]),
        20 => door.clone(),
        _ => json!({"act_id": "Login", "class": "Root", "bound": "[0,0][9,9]"}),
    };
    let answers = vet::answers(&recorded((0..60).map(|it| (it * 60_000, file(it)))), 2).unwrap();
    assert_eq!(answers.partition, [[1_200_000, 1_200_000, 3_540_000]]);
    assert_eq!(answers.trapped, [[1_200_000, 1_260_000, 3_540_000]]);
    let (blamed, stuck) = ("t-a-1/1200000.json", "!t-a-1/1260000.json");
    assert_eq!(json!(answers.actions), json!([[blamed], [blamed, stuck]]));
    let path = json!([
        {"act_id": "A"},
        {"id": "list", "class": "V", "_pos": 1},
        {"id": "row", "class": "V", "ch_text": ["Sign out"]},
    ]);
    let digest = hex::encode(<md5::Md5 as md5::Digest>::digest("Login[-1Root]"));
    assert_eq!(json!(answers.rules), json!([path, path, digest]));
}

#[test]
fn a_longer_list_or_a_swapped_view_is_the_same_screen_and_other_content_is_not() {
    let page = |ids: &str| window(ids.split(' ').map(|id| child(id, json!({}))).collect());
    let pages = ["a b c d row", "a b c d row row row row row row", "a b c x row", "a x y z row"];
    let timeline = recorded((0..).zip(pages.map(page))).timeline(None);
    assert_eq!(Vec::from_iter(timeline.visits.iter().map(|visit| visit.screen)), [0, 0, 0, 1]);
}

#[test]
fn an_exported_step_has_the_digest_of_its_screen() {
    let (view, mut recording) = (view(3), Recording::new("run"));
    let file = vet_step(&view, "app.Main", &Action::Tap { target: view.describe(2) }).unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&file).unwrap()["ch"][1]["is_source"], true);
    [0, 3_545_000].iter().for_each(|&millis| recording.add_file(millis, &file).unwrap());
    let screens = vet::answers(&recording, 3).unwrap().screens;
    assert_eq!(screens["screens"][0][0], digest(&view, "app.Main"));
}

#[test]
fn a_step_may_have_a_mark_and_half_a_surrogate_but_not_any_depth() {
    let mut recording = Recording::new("run");
    let odd = "{\"act_id\":\"A\",\"id\":7,\"class\":\"V\",\"bound\":\"[0,0][1,1]\",\"text\":\"\\ud83d\"}\r\n";
    recording.add_file(0, odd.as_bytes()).unwrap();
    assert!(recording.add_file(1, "{\"ch\":[".repeat(100_000).as_bytes()).is_err());
    assert_eq!(recording.timeline(None).visits.len(), 1);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_sparsest_window_is_the_one_that_trying_all_finds(groups in prop::collection::vec(0..6_usize, 1..40)) {
        let windows = (0..groups.len()).flat_map(|start| (start..groups.len()).map(move |last| start..last + 1));
        let ratio = |window: &Range<usize>| BTreeSet::from_iter(&groups[window.clone()]).len() as f64 / window.len() as f64;
        let first_best = windows.min_by(|a, b| ratio(a).total_cmp(&ratio(b)));
        prop_assert_eq!(Some(vet::sparsest(&groups)), first_best);
    }

    #[test]
    fn stretches_are_in_order_and_long_enough(
        stretches in prop::collection::vec((1..150_usize, 0..40_u64, 1..20_u64), 0..8),
        shortest in 0..200_000_u64,
    ) {
        let stretches: Vec<_> = stretches.iter().map(|&(steps, first, size)| (steps, first..first + size)).collect();
        let run = visits(&screens(&stretches));
        let found = confinements(&run, shortest);
        prop_assert!(found.windows(2).all(|pair| pair[0].end <= pair[1].start));
        prop_assert!(found.iter().all(|it| run[it.end - 1].millis - run[it.start].millis >= shortest));
    }

    #[test]
    fn a_damaged_step_is_refused_or_read(position: prop::sample::Index, byte: u8) {
        let mut file = vet_step(&view(1), "app.Main", &Action::Back).unwrap();
        *position.get_mut(&mut file) = byte;
        let mut recording = Recording::new("run");
        let is_read = recording.add_file(0, &file).is_ok();
        prop_assert!(recording.timeline(None).visits.len() <= usize::from(is_read));
    }
}
