use proptest::{prelude::*, test_runner::RngSeed};

use super::{
    methods::{is_generated, own_packages},
    *,
};
use crate::logcat;

const MAPPING: &str = "# pg_map_id: 5f3a
org.example.Store -> a.b:
    1:1:int org.example.Sums.half(int):7:7 -> a
    1:1:void save(int):20 -> a
    2:2:void save(int):21:21 -> a
    3:3:void load(org.example.Store):30:30 -> a
org.example.Full -> a.c:
    void report(int) -> b
    4:4:int org.example.Sums.twice(int):9:9 -> c
";

#[test]
fn an_apps_own_packages_follow_from_its_id_and_launcher() {
    for (id, launcher, root) in [
        ("org.example.notes.debug", "org.example.notes.ui.Main", "org.example.notes"),
        (
            "com.google.android.apps.x.dev",
            "com.google.android.apps.x.Main",
            "com.google.android.apps.x",
        ),
        ("com.store.fork", "org.maker.app.screens.Main", "org.maker.app"),
        ("org.app", "org.app.Main", "org.app"),
    ] {
        assert_eq!(own_packages(id, launcher), [id, root]);
    }
    assert_eq!(own_packages("org.app", "Main"), ["org.app"]);
}

#[test]
fn a_method_gets_its_own_name_and_not_that_of_one_inlined_in_it() {
    for text in [MAPPING.to_owned(), MAPPING.replace('\n', " \r\n\r\n")] {
        let mapping = Mapping::read(&text).unwrap();
        assert_eq!(mapping.id.as_deref(), Some("5f3a"));
        assert_eq!([mapping.class("a.b"), mapping.class("a.z")], ["org.example.Store", "a.z"]);
        assert_eq!(mapping.method("a.b", "a", "int"), ("org.example.Store", "save"));
        assert_eq!(mapping.method("a.b", "a", "org.example.Store"), ("org.example.Store", "load"));
        assert_eq!(mapping.method("a.c", "b", ""), ("org.example.Full", "report"));
        assert_eq!(mapping.method("a.c", "c", ""), ("org.example.Sums", "twice"));
    }
    assert!(Mapping::read("org.example.Main\norg.example.Main: void run()").is_err());
}

#[test]
fn a_retraced_crash_has_the_sources_names_lines_and_signature() {
    let lines = [
        "FATAL EXCEPTION: main",
        "Process: org.example, PID: 7",
        "a.c: no room",
        "\tat a.b.a(SourceFile:1)",
    ];
    let log = lines.map(|text| format!("1700000000.500 7 7 E AndroidRuntime: {text}\n")).concat();
    let crash =
        Mapping::read(MAPPING).unwrap().retrace(logcat::parse(&log).crashes.remove(0).crash);
    assert_eq!(crash.signature, "org.example.Full at org.example.Sums.half");
    assert!(
        crash.stack.ends_with("\n\tat org.example.Store.save(Store.java:20)"),
        "{}",
        crash.stack
    );
    assert_eq!((&*crash.message, &*crash.process, crash.pid), ("no room", "org.example", Some(7)));
}

#[test]
fn a_retraced_log_differs_only_in_its_stack_traces() {
    let entry = |level: char, lines: &[&str]| -> Vec<u8> {
        let line = |text| format!("01-02 03:04:05.678  7  7 {level} AndroidRuntime: {text}\n");
        lines.iter().map(line).collect::<String>().into()
    };
    let log = |stack: &[&str]| {
        [&b"--- main\n"[..], &entry('I', &["a.c"]), &entry('E', stack), b"\xff"].concat()
    };
    let built = log(&["a.c: full", "\tat a.b.a(Unknown Source:1)", "\tat x.Y.z(Y.java:3)"]);
    let mut retraced = Vec::new();
    Mapping::read(MAPPING).unwrap().retrace_log(&built[..], &mut retraced).unwrap();
    let source = log(&[
        "org.example.Full: full",
        "\tat org.example.Sums.half(Sums.java:7)",
        "\tat org.example.Store.save(Store.java:20)",
        "\tat x.Y.z(Y.java:3)",
    ]);
    assert_eq!(retraced.escape_ascii().to_string(), source.escape_ascii().to_string());
}

#[test]
fn the_classes_of_lambdas_are_generated_whichever_compiler_made_them() {
    for class in ["a.Main$$Lambda$1", "a.-$$Lambda$Main$x", "a.Main$$ExternalSyntheticLambda0"] {
        assert!(is_generated(class), "{class}");
    }
    assert!(!is_generated("a.Main$Lambda") && !is_generated("a.Main$1"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damage_to_one_class_of_a_mapping_leaves_the_next_whole(cut in 18..150usize, junk in "[ -~]{0,9}") {
        let (start, rest) = MAPPING.split_at(MAPPING.find("org.example.Full").unwrap());
        let mapping = Mapping::read(&format!("{}{junk}\n{rest}", &start[..cut])).unwrap();
        prop_assert_eq!(mapping.method("a.c", "b", "int").1, "report");
    }
}
