use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;

use super::*;

const TIMES: &str = "2023-04-24-05:00:00\n2023-04-24-11:00:01\n";
const STACK: &str = "\
-- A first try --
W System.err: java.io.IOException: unrelated
W System.err: \tat org.notes.Cache.fill(Cache.java:3)
-- The bug --
E/AndroidRuntime: FATAL EXCEPTION: main
    Process: org.notes.app.debug, PID: 7
    java.lang.IllegalStateException: No notebook
        at java.util.ArrayList.get(ArrayList.java:411)
        at org.notes.Shelf.open(Shelf.kt:12)
        at org.notes.Shelf.open(Shelf.kt:40)
        at org.notes.Main$1.onClick(Main.kt:9)
";
const TRACE: [&str; 3] = [
    "java.lang.IllegalStateException: Another message",
    "\tat org.notes.Shelf.open(Shelf.kt:99)",
    "\tat org.notes.Main$1.onClick(Main.kt:98)",
];

/// State 0 is initial and `last` is final. All have one name, and ids have gaps.
fn jff(last: usize, edges: &[(usize, &str, usize)]) -> String {
    let state = |id: usize| {
        let mark = [(0, "<initial/>"), (last, "<final/>")]
            .map(|(it, mark)| if it == id { mark } else { "" });
        format!("<state id=\"{}\" name=\"q\"><x>1.0</x>{}</state>&#13;\n", id * 3, mark.concat())
    };
    let edge = |(from, read, to): &(usize, &str, usize)| {
        format!(
            "<transition><from>{}</from><to>{}</to><read>{read}</read></transition>",
            from * 3,
            to * 3
        )
    };
    let body: String = (0..=last).map(state).chain(edges.iter().map(edge)).collect();
    format!(
        "<?xml version=\"1.0\"?><!--JFLAP--><structure><type>fa</type><automaton>{body}</automaton></structure>"
    )
}

fn bug_of(xml: &str) -> Result<KnownBug, BugError> {
    let configuration =
        "\u{feff}{\"events\": {\"10\": {\"info\": \"Closed it.\", \"dependency\": 2}}}";
    let [automaton, configuration, stack] = [xml, configuration, STACK].map(|it| Some(it.into()));
    KnownBug::new("Notes", "7", &BugFiles { automaton, configuration, stack })
}

/// 1, 2, then a; the user can go back after 2.
fn notes() -> KnownBug {
    bug_of(&jff(3, &[(0, "1", 1), (1, "2", 2), (2, "", 1), (2, "a", 3)])).unwrap()
}

fn line(time: &str, pid: u32, tag: &str, text: &str) -> String {
    format!("04-24 {time} {pid:5} {pid:5} I {tag:<8}: {text}\n")
}

fn events(ids: impl IntoIterator<Item: std::fmt::Display>) -> String {
    let event = |(second, id)| {
        line(
            &format!("05:{:02}:{:02}.999", second / 60, second % 60),
            7,
            "Themis",
            &format!("Event {id}: x"),
        )
    };
    ids.into_iter().enumerate().map(event).collect()
}

fn run(log: &str) -> Run {
    analyse(&notes(), TIMES.as_bytes(), log.as_bytes()).unwrap()
}

#[test]
fn a_miss_names_the_pairs_and_the_event_that_were_lacking() {
    let run = run(&events([1, 9, 2, 2]));
    assert_eq!(
        (run.events_covered, run.events_total, run.pairs_covered, run.pairs_total),
        (2, 3, 2, 3)
    );
    assert_eq!((run.min_distance, run.start_distance, run.closest_s), (Some(1), Some(3), Some(2)));
    assert_eq!((run.missed_pairs, run.next_events), (vec!["2,a".to_owned()], vec!["a".to_owned()]));
    assert_eq!(
        (run.path.reached, run.path.taken, run.path.needed),
        (vec![0, 1, 2], vec![0, 1, 2], vec![3])
    );
    assert_eq!((run.found, run.elapsed_s), (false, 21_601));
    assert_eq!(self::run("").still_needed, ["1", "2", "a"]);
}

#[test]
fn a_pair_counts_across_a_mismatch_but_not_across_an_acceptance() {
    assert_eq!(run(&events([2, 10])).pair_counts, BTreeMap::from([("2,a".into(), 1)]));
    let bug = bug_of(&jff(2, &[(0, "1", 1), (1, "1", 2)])).unwrap();
    let run = analyse(&bug, TIMES.as_bytes(), events([1, 1, 1]).as_bytes()).unwrap();
    assert_eq!((run.pair_counts["1,1"], run.min_distance, run.found), (1, Some(0), false));
}

#[test]
fn only_the_tag_and_the_start_of_a_message_count() {
    let texts = [
        ("Themis", "event 1 : a Crash! in Event 2: no"),
        ("Themis", "WARNING A: cancelled"),
        ("Themis", "Event ?: malformed"),
        ("Themis", "No Crash!"),
        ("ThemisX", "Event 2: x"),
        ("System.err", "/sdcard/Themis : Event 2: x"),
    ];
    let log = texts.map(|(tag, text)| line("05:00:01.000", 7, tag, text)).concat();
    let run = run(&format!("--------- beginning of main\n\n{log}").replace('\n', "\r\n"));
    assert_eq!(run.event_counts.values().copied().collect::<Vec<_>>(), [1, 0, 0]);
    assert_eq!((run.warning_counts["a"], run.crashed), (1, false));
    assert_eq!(notes().about().events[2].info.as_deref(), Some("Closed it."));
}

#[test]
fn times_cross_new_year_and_may_precede_the_start() {
    let crash = |stamp| format!("{stamp}.500     7     7 I Themis  : Crash! : x");
    for (times, stamp, second) in [
        ("2022-12-31-23-59-00", "01-01 00:01:00", 120),
        ("\u{feff}2023-01-01-00:00:01\r\n\r\n", "12-31 23:59:59", -2),
        ("2024-02-28-00:00:00\nerror: closed", "03-01 00:00:00", 172_800),
    ] {
        let run = analyse(&notes(), times.as_bytes(), crash(stamp).as_bytes()).unwrap();
        assert_eq!((run.first_crash_s, run.elapsed_s), (Some(second), second), "{times}");
    }
    assert!(matches!(analyse(&notes(), b"soon", io::empty()), Err(RunError::NoStart)));
    assert_eq!([30, 90, 91].map(clock::minutes), [0, 2, 2]);
}

#[test]
fn a_trace_matches_within_one_thread_and_without_a_pause() {
    assert_eq!(
        notes().about().signature,
        ["java.lang.IllegalStateException", "org.notes.Shelf.open(", "org.notes.Main$1.onClick("]
    );
    let trace = |lines: [(&str, u32); 3]| -> String {
        let write = |((time, pid), text)| {
            line(time, pid, "ACRA", text) + &line(time, 99, "ACRA", "between")
        };
        lines.into_iter().zip(TRACE).map(write).collect()
    };
    let slow = run(&trace([("05:10:29.900", 7), ("05:10:30.899", 7), ("05:10:31.800", 7)]));
    assert_eq!((slow.stack_minutes, slow.found_s, slow.crashed), (vec![10], Some(629), false));
    assert!(slow.other_crashes.is_empty());
    assert!(!run(&trace([("05:10:29.900", 7), ("05:10:30.900", 7), ("05:10:30.900", 7)])).found);
    assert!(!run(&trace([("05:10:29.900", 7), ("05:10:29.900", 8), ("05:10:29.900", 7)])).found);
}

#[test]
fn other_crashes_are_the_apps_own_and_differ_by_line() {
    let crash = |time, pid, tag, process: &str, number: u32| {
        let frame = format!("\tat org.notes.Sync.run(Sync.kt:{number})");
        let texts = [&format!("Process: {process}, PID: {pid}"), "java.lang.Error: x", &frame];
        texts.map(|text| line(time, pid, tag, text)).concat()
    };
    let log = [
        crash("05:00:01.000", 7, "ACRA", "org.notes.app", 1),
        crash("05:00:01.200", 7, "AndroidRuntime", "org.notes.app", 1),
        crash("05:00:05.000", 8, "AndroidRuntime", "org.notes.app:sync", 1),
        crash("05:00:06.000", 9, "AndroidRuntime", "org.notes.app", 2),
        crash("05:00:07.000", 10, "AndroidRuntime", "com.other.app", 3),
        crash("05:00:08.000", 9, "System.err", "org.notes.app", 4),
    ];
    let others = run(&log.concat()).other_crashes;
    let seen: Vec<_> = others.iter().map(|it| (it.frame.as_str(), it.count, it.first_s)).collect();
    assert_eq!(
        seen,
        [("org.notes.Sync.run(Sync.kt:1)", 2, 1), ("org.notes.Sync.run(Sync.kt:2)", 1, 6)]
    );
    assert_ne!(others[0].id, others[1].id);
}

#[test]
fn neither_a_crowd_of_writers_nor_an_endless_line_hides_a_trace() {
    let mut log = "x".repeat(1 << 20) + "\n";
    for (round, text) in (0..).zip(TRACE) {
        log += &line("05:00:01.000", 7, "AndroidRuntime", text);
        log.extend((0..900).map(|pid| line("05:00:01.000", 100 + round * 900 + pid, "Noise", "x")));
    }
    assert_eq!(run(&log).stack_matches, 1);
}

#[test]
fn every_kind_of_line_end_gives_the_same_figures() {
    let log = events([1, 2, 3]);
    for end in ["\r\n", "\r\r\n", "\r"] {
        assert_eq!(run(&log.replace('\n', end)), run(&log), "{end:?}");
    }
}

#[test]
fn a_log_without_times_does_not_pass_for_a_miss() {
    let unmarked: Vec<_> = events([1]).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for log in [&b"I/Themis  (    7): Event 1: x\n"[..], &unmarked] {
        assert!(matches!(analyse(&notes(), TIMES.as_bytes(), log), Err(RunError::NoTimes)));
    }
}

#[test]
fn a_bad_automaton_is_refused_with_its_cause() {
    // Whether the thirteenth event from the end was 1 takes 2^13 states to remember.
    let mut blows_up = vec![(0, "1", 0), (0, "2", 0), (0, "1", 1)];
    blows_up.extend((1..13).flat_map(|state| [(state, "1", state + 1), (state, "2", state + 1)]));
    let good = jff(1, &[(0, "1", 1)]);
    for (xml, cause) in [
        (jff(13, &blows_up), "more than 4096 states once it is made deterministic"),
        (jff(200, &[]), "more than 128 states"),
        (jff(1, &[(0, "1,2", 1)]), "reads `1,2`"),
        (jff(1, &[(0, "1", 5)]), "the state `15`"),
        (jff(1, &[(1, "1", 0)]), "no events lead"),
        (jff(1, &[(0, "", 1)]), "before any event"),
        (good.replace("<initial/>", ""), "0 initial states"),
        (good.replace(">fa<", ">pda<"), "not a JFLAP finite automaton"),
        (good.replace("</automaton></structure>", ""), "ends too early"),
    ] {
        let error = bug_of(&xml).err().map(|error| error.to_string()).unwrap_or_default();
        assert!(error.contains(cause), "{cause}: {error}");
    }
}

#[test]
fn names_are_read_as_themis_writes_them() {
    let name =
        "instrumented-and-bible-#48.apk.droidbot.dfs.greedy.result.emulator-5554.A7.1#2023-01-01";
    let name = RunName::parse(name).unwrap();
    assert_eq!(
        (&*name.apk.app, &*name.apk.number, &*name.tool),
        ("and-bible", "48", "droidbot.dfs.greedy")
    );
    assert_eq!(name.time_file(), "droidbot_testing_time_on_emulator.txt");
    assert_eq!(RunName::parse(&name.to_string()).as_ref(), Some(&name));
    let names = [
        "48-DFA.jff",
        "48-NFA(full).jff",
        "crash_stack_#48.txt",
        "crash_stack_#148.txt",
        "instrumented_crash_stack_#48.txt",
    ];
    let names = names.map(String::from);
    let expected =
        BugFiles { automaton: Some(&*names[0]), configuration: None, stack: Some(&*names[4]) };
    assert_eq!(name.apk.bug_files(&names), expected);
}

type Edges = Vec<(usize, &'static str, usize)>;

/// The drawn automaton, run directly: the states that `set` and one more event lead to.
fn step(edges: &Edges, set: &BTreeSet<usize>, event: &str) -> BTreeSet<usize> {
    let by = |set: &BTreeSet<usize>, label: &str| -> Vec<_> {
        edges
            .iter()
            .filter(|edge| edge.1 == label && set.contains(&edge.0))
            .map(|edge| edge.2)
            .collect()
    };
    let mut reached =
        if event.is_empty() { set.clone() } else { BTreeSet::from_iter(by(set, event)) };
    (0..edges.len()).for_each(|_| reached.extend(by(&reached, "")));
    reached
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(8),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn replay_agrees_with_running_the_drawn_automaton(
        edges in prop::collection::vec((0..4_usize, prop::sample::select(&["", "1", "2", "3"][..]), 0..5_usize), 4..14),
        logged in prop::collection::vec(prop::sample::select(&["1", "2", "3"][..]), 0..12),
    ) {
        let Ok(bug) = bug_of(&jff(4, &edges)) else { return Ok(()) };
        let run = analyse(&bug, TIMES.as_bytes(), events(&logged).as_bytes()).unwrap();
        let start = step(&edges, &[0].into(), "");
        let (mut set, mut visited) = (start.clone(), vec![start.clone()]);
        for event in logged.iter().filter(|event| edges.iter().any(|edge| edge.1 == **event)) {
            let tries = [&set, &start].map(|from| step(&edges, from, event));
            set = tries.into_iter().find(|set| !set.is_empty()).unwrap_or(start.clone());
            visited.push(set.clone());
            if set.contains(&4) {
                set = start.clone();
            }
        }
        prop_assert_eq!(&run.path.reached, &Vec::from_iter(BTreeSet::from_iter(visited.iter().flatten().copied())));
        let mut frontier: BTreeSet<_> = visited.iter().flatten().copied().collect();
        let mut distance = 0;
        while !frontier.contains(&4) {
            frontier = ["1", "2", "3"].iter().flat_map(|event| step(&edges, &frontier, event)).collect();
            distance += 1;
        }
        prop_assert_eq!((run.min_distance, run.still_needed.len()), (Some(distance), distance as usize));
        let finishes = |set: &BTreeSet<usize>| {
            run.still_needed.iter().fold(set.clone(), |set, event| step(&edges, &set, event)).contains(&4)
        };
        prop_assert!(visited.iter().any(finishes));
    }

    #[test]
    fn a_damaged_log_is_read_alike_in_pieces_of_any_size(at in 0..400_usize, byte: u8, cut in 0..400_usize) {
        let mut log = (events([1, 2, 10]) + &TRACE.map(|text| line("05:01:00.000", 7, "ACRA", text)).concat()).into_bytes();
        let at = at % log.len();
        log[at] = byte;
        let (first, rest) = log.split_at(cut % log.len());
        let whole = analyse(&notes(), TIMES.as_bytes(), &log[..]).unwrap();
        prop_assert_eq!(&analyse(&notes(), TIMES.as_bytes(), first.chain(rest)).unwrap(), &whole);
        prop_assert!(whole.events_covered >= 1);
    }

    #[test]
    fn no_damaged_automaton_panics(at in 0..600_usize, text in "[<>/&;#a0-9\"]{0,3}") {
        let mut xml = jff(3, &[(0, "1", 1), (1, "2", 2), (2, "", 1), (2, "a", 3)]);
        let at = at % xml.len();
        xml.replace_range(at..=at, &text);
        if let Ok(bug) = bug_of(&xml) {
            prop_assert!(analyse(&bug, TIMES.as_bytes(), io::empty()).unwrap().start_distance >= Some(1));
        }
    }
}
