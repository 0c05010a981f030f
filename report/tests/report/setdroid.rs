//! SetDroid's layout, written and read.

use std::{fs, path::Path};

use proptest::{prelude::*, test_runner::RngSeed};
use tandem_report::setdroid::{Layout, ReadError, Script, file_name, read_scripts};
use tandem_shared::{
    action::{Action, Direction, Step},
    finding::{Finding, Status, Symptom},
    trace::{Episode, Trace},
};

use crate::samples::{
    DUMP, PACKAGE, PICTURE, field, finding, inject, moment, picture, report, result,
};

const NODE: &str = r#"    <node index="0" text="Sort by price" resource-id="org.example.trip:id/city" class="android.widget.EditText" bounds="[40,300][1040,420]" />"#;

fn episode(steps: &[Step], sightings: &[(usize, &str)]) -> Episode {
    let sightings = sightings.iter().map(|(at, id)| (*at, id.to_string())).collect();
    Episode { moments: steps.iter().cloned().map(moment).collect(), sightings }
}

fn export(root: &Path, earlier_rounds: u64, episodes: Vec<Episode>, picture: Option<Vec<u8>>) {
    let label = Finding { kind: Symptom::Untranslated, ..finding("label", Status::Confirmed) };
    let findings =
        vec![finding("error", Status::Confirmed), finding("wrong", Status::Suspicion), label];
    let report = report("", [result(findings)]);
    let (reference, mutant) = ("a".into(), "b".into());
    let trace = Trace { package: PACKAGE.into(), run: 0, seed: 0, reference, mutant, episodes };
    let evidence = |id| Ok(if id == PICTURE { picture.clone() } else { Some(DUMP.into()) });
    let strategy = "permission_lazy_1".parse().expect("a strategy");
    Layout::new(root, &report, earlier_rounds)
        .add_round(&[strategy], &trace, &evidence)
        .expect("a layout");
}

fn read(root: &Path, name: &str) -> String {
    let folder = root.join(PACKAGE).join("strategy_permssion_lazy_1");
    fs::read_to_string(folder.join(name)).expect(name)
}

fn steps(script: &Script) -> Vec<Step> {
    script.steps.iter().map(|recorded| recorded.step.clone()).collect()
}

fn typing(text: &str) -> Step {
    Step::Event(Action::Type { target: field(), text: text.into() })
}

#[test]
fn a_run_is_written_in_setdroids_lines_and_pictures() {
    let dir = tempfile::tempdir().unwrap();
    let script = [Step::Event(Action::Launch), typing("Paris"), inject("permission_lazy_1")];
    let first = episode(&script, &[(0, "wrong"), (1, "label"), (2, "error")]);
    export(dir.path(), 0, vec![first, episode(&script, &[(2, "error")])], Some(picture()));

    let errors = format!(
        "Start::1::run_count::1
1.0::naturalscreen::device0::None::None::
1.0::naturalscreen::device1::None::None::
1.0::clear::device0::None::None::
1.0::clear::device1::None::None::
1.0::save_state::device0::None::None::
1.0::save_state::device1::None::None::
2.0::start::device0::None::None::
2.0::start::device1::None::None::
2.0::save_state::device0::None::None::
2.0::save_state::device1::None::None::
3.0::edit::device0::Paris::{NODE}
3.0::edit::device1::Paris::{NODE}
3.0::save_state::device0::None::None::
3.0::save_state::device1::None::None::
4.0::permssion_lazy_1::device1::None::None::
End::

"
    );
    let read = |name| read(dir.path(), name);
    assert_eq!(read("error_realtime.txt"), errors);
    assert!(
        read("wrong_realtime.txt").ends_with("2.0::save_state::device1::None::None::\nEnd::\n\n")
    );
    assert!(
        read("1/trace.txt")
            .contains(&format!("3.0::edit::device1::Paris::{NODE}\n3.0::edit::device0"))
    );
    let readable = "3.0::edit::different::Paris::Sort by price::\n4.0::permssion_lazy_1::different::None::None::None\n5.0::naturalscreen::all device";
    assert!(read("1/read_trace.txt").contains(readable));
    assert!(read("../language_bug.txt").ends_with("/1/screen/3.0_b.xml\nSort by price\n\n"));
    assert_eq!(read("1/screen/3.0_b.xml"), DUMP);
    assert!(read("1/1_trace.html").contains("<p>2.0::edit</p><img src=\"screen/2.0_b.png\""));

    let path = dir.path().join(PACKAGE).join("strategy_permssion_lazy_1/1/screen/2.0_a.png");
    let picture = image::open(path).unwrap().into_rgb8();
    assert_eq!(picture.dimensions(), (256, 512));
    let colours = [(0, 0), (128, 80), (128, 256)].map(|(x, y)| picture.get_pixel(x, y).0);
    assert_eq!(colours, [[255, 255, 0], [255, 0, 255], [255, 255, 255]]);
}

#[test]
fn a_later_start_keeps_the_earlier_findings() {
    let dir = tempfile::tempdir().unwrap();
    let episodes = || vec![episode(&[Step::Event(Action::Launch), typing("a")], &[(1, "error")])];
    let headers = || {
        let errors = read(dir.path(), "error_realtime.txt");
        errors.lines().filter(|line| line.starts_with("Start")).collect::<Vec<_>>().join(" ")
    };
    export(dir.path(), 0, episodes(), None);
    export(dir.path(), 1, episodes(), None);
    assert_eq!(headers(), "Start::1::run_count::1 Start::2::run_count::2");
    export(dir.path(), 0, episodes(), None);
    assert_eq!(headers(), "Start::1::run_count::1");
}

#[test]
fn setdroids_own_block_is_read_with_the_text_that_was_typed() {
    let open_tag = NODE.replace(" />", ">");
    let block = format!(
        "Start::1::run_count::3\r
1.0::naturalscreen::device0::None::None::\r
1.0::clear::device0::None::None::\r
2.0::start::device0::None::None::\r
3.0::network_lazy_1::device1::None::None::\r
4.0::edit::device0::Paris::{open_tag}\r
4.0::edit::device1::None::{open_tag}\r
\r
5.0::check_setting_request::device1::None::None::\r
End::\r\n"
    );
    let scripts = read_scripts(&block).unwrap();
    let restore = Step::Restore { strategy: "network_lazy_1".parse().unwrap() };
    assert_eq!((scripts.len(), scripts[0].round), (1, Some(3)));
    assert_eq!(
        steps(&scripts[0]),
        [Step::Event(Action::Launch), inject("network_lazy_1"), typing("Paris"), restore]
    );
}

#[test]
fn a_line_that_cannot_be_played_is_named() {
    for (line, problem) in [
        ("4.0::edit::all device::Paris::::", "expected `STEP::"),
        ("4.0::shake::device0::None::None", "unknown action `shake`"),
        ("4.0::click::device0::None::None", "`click` names no widget"),
    ] {
        let error = read_scripts(&format!("\n{line}")).unwrap_err();
        assert!(
            matches!(&error, ReadError::Line { line: 2, problem: said } if said.starts_with(problem)),
            "{error}"
        );
    }
}

fn any_step() -> impl Strategy<Value = Step> {
    let restore = |name: &str| Step::Restore { strategy: name.parse().expect("a strategy") };
    prop_oneof![
        "(::|<node |None|[ -~]|é){0,6}".prop_map(|text| typing(&text)),
        prop::sample::select(vec![
            Step::Event(Action::Tap { target: field() }),
            Step::Event(Action::Scroll { target: field(), direction: Direction::Up }),
            Step::Event(Action::Rotate { rotated: false }),
            Step::Event(Action::Back),
            inject("permission_lazy_1"),
            inject("language:ar"),
            Step::Interrupt { strategy: "network_immediate_1".parse().expect("a strategy") },
            restore("permission_lazy_1"),
            restore("language:ar"),
        ]),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn what_is_written_reads_back(played in prop::collection::vec(prop::collection::vec(any_step(), 1..8), 1..3)) {
        let played: Vec<_> = played.into_iter().map(|steps| [vec![Step::Event(Action::Launch)], steps].concat()).collect();
        let dir = tempfile::tempdir()?;
        export(dir.path(), 0, played.iter().map(|steps| episode(steps, &[(steps.len() - 1, "wrong")])).collect(), None);
        for name in ["1/trace.txt", "wrong_realtime.txt"] {
            let scripts = read_scripts(&read(dir.path(), name))?;
            prop_assert_eq!(&scripts.iter().map(steps).collect::<Vec<_>>(), &played);
        }
    }

    #[test]
    fn no_name_leaves_its_folder(name in "[./\\\\a\0]{0,4}") {
        let name = file_name(&name);
        prop_assert!(!matches!(name.as_str(), "" | "." | "..") && !name.contains(['/', '\\', '\0']), "{}", name);
    }
}
