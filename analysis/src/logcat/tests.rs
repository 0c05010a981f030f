use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use super::*;

fn crashes(text: &str) -> Vec<Crash> {
    parse(text).crashes.into_iter().map(|logged| logged.crash).collect()
}

fn trace(prefix: &str, pid: u32, line: u32) -> Vec<String> {
    [
        "FATAL EXCEPTION: main".to_owned(),
        format!("Process: org.app:sync, PID: {pid}"),
        format!("java.lang.RuntimeException: item {line}"),
        "second line".to_owned(),
        "\tat android.app.ActivityThread.main(ActivityThread.java:1)".to_owned(),
        "\tSuppressed: java.io.IOException".to_owned(),
        "\t\tat org.app.Other.close(Other.java:2)".to_owned(),
        "\tCaused by: java.io.EOFException".to_owned(),
        "Caused by: java.lang.NullPointerException".to_owned(),
        "\tat java.util.Objects.requireNonNull(Objects.java:3)".to_owned(),
        format!("\tat org.app.Feed.lambda$load${line}(Feed.java:{line})"),
        "\t... 9 more".to_owned(),
    ]
    .map(|text| format!("{prefix}{text}"))
    .into()
}

#[test]
fn every_format_and_line_ending_gives_the_same_crash() {
    for prefix in [
        "07-05 09:45:43.136    71    71 E AndroidRuntime: ",
        "2026-07-05 09:45:43.136 +0200    71    71 E AndroidRuntime: ",
        "         1783244743.136    71    71 E AndroidRuntime: ",
        "07-05 09:45:43.136 E/AndroidRuntime(   71): ",
        "07-05 09:45:43.136123 10123    71    71 E AndroidRuntime: ",
        "07-05 09:45:43.136  root    71    71 E AndroidRuntime: ",
        "07-05 09:45:43.136 E/AndroidRuntime(10123:   71): ",
        "[ 07-05 09:45:43.136    71:   71 E/AndroidRuntime ]\n",
        "E/AndroidRuntime: ",
        "2026-07-05 09:45:43.136 71-71/org.app E/AndroidRuntime: ",
        "2026-07-05 09:45:43.136    71-71    AndroidRuntime     org.app      E  ",
    ] {
        for ending in ["\n", "\r\n", "\r\r\n", "\n\n"] {
            let found = crashes(&format!("\u{feff}{}", trace(prefix, 71, 4).join(ending)));
            let [crash] = &found[..] else { panic!("{prefix}: {found:?}") };
            assert_eq!((crash.process.as_str(), crash.pid), ("org.app:sync", Some(71)));
            assert_eq!(crash.message, "item 4\nsecond line");
            assert_eq!(crash.causes, ["java.lang.NullPointerException"]);
            assert_eq!(
                crash.signature,
                "java.lang.NullPointerException at org.app.Feed.lambda$load$"
            );
        }
    }
}

#[test]
fn interleaved_crashes_come_apart_and_share_a_signature() {
    let one = trace("07-05 09:45:43.136 71 71 E AndroidRuntime: ", 71, 4);
    let two = trace("07-05 09:45:43.136 72 72 E AndroidRuntime: ", 72, 5);
    let mixed: Vec<_> = one.iter().zip(&two).map(|(a, b)| format!("{a}\n{b}")).collect();
    let found = crashes(&mixed.join("\n"));
    assert_eq!(found, [crashes(&one.join("\n")), crashes(&two.join("\n"))].concat());
    assert_eq!(found[0].signature, found[1].signature);
}

#[test]
fn an_abort_is_signed_by_the_first_frame_outside_the_runtime() {
    let log = "F DEBUG   : *** *** *** ***\n\
        F DEBUG   : pid: 9, tid: 10, name: worker  >>> org.app <<<\n\
        F DEBUG   : signal 6 (SIGABRT), code -1 (SI_QUEUE), fault addr --------\n\
        F DEBUG   :   #00 pc 0001  /apex/lib64/libc.so (abort+164) (BuildId: 1f)\n\
        F DEBUG   :   #01 pc 0002  /data/base.apk!libmap.so (offset 0x1) (Tile::draw(int)+8)";
    assert_eq!(crashes(log)[0].signature, "SIGABRT in libmap.so at Tile::draw(int)");
}

proptest! {
    #![proptest_config(Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn other_processes_lines_change_nothing(noise in prop::collection::vec((0..12usize, "\\PC{0,40}"), 0..12)) {
        let mut lines = trace("07-05 09:45:43.136 71 71 E AndroidRuntime: ", 71, 4);
        let clean = crashes(&lines.join("\n"));
        for (at, text) in noise {
            lines.insert(at, format!("07-05 09:45:43.136 80 80 E AndroidRuntime: {text}"));
        }
        prop_assert_eq!(crashes(&lines.join("\n")), clean);
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_data_logs_hold_their_known_crashes() {
    let log = |name: &str| {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/data/android/logcat");
        parse(&std::fs::read_to_string(format!("{folder}/{name}.txt")).unwrap())
    };
    let all = |name| log(name).crashes.into_iter().map(|logged| logged.crash).collect::<Vec<_>>();
    let tally = |name| {
        let mut counts = std::collections::BTreeMap::new();
        for crash in all(name) {
            let class = crash.exception.rsplit('.').next().unwrap();
            *counts.entry(format!("{:?} {} {class}", crash.kind, crash.process)).or_insert(0) += 1;
        }
        counts.iter().map(|(what, count)| format!("{count} {what}")).collect::<Vec<_>>()
    };
    let pids = |name| all(name).iter().map(|crash| crash.pid.unwrap()).collect::<Vec<_>>();

    assert_eq!(
        tally("crash_buffer_mixed"),
        [
            "4 Java com.owner.aiautocaptioner IllegalArgumentException",
            "1 Native /system/bin/adbd SIGABRT",
            "1 Native com.example.bank SIGSEGV"
        ]
    );
    assert_eq!(pids("crash_buffer_mixed")[2..4], [25606, 10684]);
    assert_eq!(tally("crash_system_process"), ["1 Java system_server IllegalStateException"]);
    let repeated = all("java_repeated");
    let of = |package| repeated.iter().filter(|crash| crash.belongs_to(package)).count();
    assert_eq!((repeated.len(), of("com.example.lumisky"), of("com.owner.lumisky")), (24, 19, 5));
    assert_eq!(tally("java_time_format"), ["1 Java com.example.lumisky NoClassDefFoundError"]);
    assert_eq!(pids("java_time_format"), [22587]);
    assert_eq!(all("java_time_format")[0].causes, ["java.lang.ClassNotFoundException"]);
    assert_eq!(
        tally("java_start_activity"),
        ["1 Java de.gaffga.android.zazentimer RuntimeException"]
    );
    let causes = &all("java_start_activity")[0].causes;
    assert_eq!((causes.len(), causes[3].as_str()), (4, "java.lang.ClassNotFoundException"));
    assert_eq!(tally("java_fragment"), ["2 Java com.owner.revenger.sth IllegalStateException"]);
    assert_eq!(all("java_fragment")[0].signature, all("java_fragment")[1].signature);
    for (name, process, pid) in [
        ("anr_app", "com.mojojojoo.sosifyapp", 24598),
        ("anr_service", "com.android.phone", 2071),
        ("anr_input_no_timestamps", "com.looker.droidify", 17681),
    ] {
        assert_eq!((tally(name), pids(name)), (vec![format!("1 Anr {process} ANR")], vec![pid]));
    }
    assert!(all("anr_app")[0].signature.ends_with("MainActivity: Input dispatching timed out"));
    assert_eq!((log("events_boot").lines, all("events_boot")), (400, vec![]));
}
