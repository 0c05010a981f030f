//! The stored formats, against files of what each release wrote.

use tandem_shared::{blob::BlobId, outcome::Exit, result::Lesson, stored::Stored};

use super::{
    StateError, Write,
    conformance::{batch, put, win},
    embedded::Embedded,
    layout, load, migrate,
};
use crate::scheduler::record::*;

/// A key, a space and a value on each line. A later format gets a file of its own beside it.
const FORMAT_1: &str = include_str!("../../tests/golden/state-1.txt");
const FORMAT_2: &str = include_str!("../../tests/golden/state-2.txt");

fn shard(index: u64, states: &[AttemptState], outcome: Option<Outcome>) -> Shard {
    let attempt = |state: &AttemptState| Attempt {
        agent: "rack-1".into(),
        instance: "5f3a".into(),
        serials: vec!["emulator-5554".into(), "emulator-5556".into()],
        state: *state,
        problem: if *state == AttemptState::Broken { "it went offline" } else { "" }.into(),
        runs_finished: 1,
        started: Time(2000),
        ended: (*state != AttemptState::Running).then_some(Time(3000)),
        is_free: false,
    };
    let attempts = states.iter().map(attempt).collect();
    let occurrences = [("0123456789ab".into(), 2)].into();
    Shard {
        index,
        cell: 0,
        first_run: 2 * index,
        runs: 2,
        attempts,
        outcome,
        steps: 9,
        occurrences,
        result: None,
    }
}

fn records() -> Vec<Change> {
    use AttemptState::*;
    let (id, file) = (Name::from("c1"), BlobId([7; 32]));
    let header = Header {
        id: id.clone(),
        number: 1,
        name: "nightly".into(),
        kind: "settings".into(),
        packages: vec!["org.example".into()],
        priority: 10,
        runs_planned: Some(10),
        shards_planned: Some(5),
        files: vec![file],
        request: Some(RequestKey { key: "build-7".into(), digest: file }),
        submitted: Time(1000),
        traceparent: format!("00-{:032x}-{:016x}-01", 1, 2),
        owner: Name::default(),
    };
    let progress = Progress {
        id: id.clone(),
        phase: Phase::Stopping { ending: Ending::Cancelled, until: Time(9000) },
        started: Some(Time(2000)),
        shards_made: 3,
        verdict: None,
        tally: Tally { completed: 1, cancelled: 1, runs: 3, findings: 1, ..Tally::default() },
        problems: vec!["a problem".into()],
    };
    let ended = Phase::Ended { ending: Ending::Incomplete, at: Time(4000) };
    let finding = Finding {
        id: "0123456789ab".into(),
        kind: "crash".into(),
        package: "org.example".into(),
        strategies: vec!["dark_mode".into()],
        title: "It crashes".into(),
        shard: 0,
        attempt: 2,
    };
    let lessons = vec![Lesson { key: "noise".into(), body: "clock".into() }];
    let strikes = Strikes { count: 3, last: "offline".into(), quarantined_until: Some(Time(8000)) };
    let strikes = [("emulator-5554".into(), strikes)].into();
    let cell = CellProgress { next_run: 6, failures: 1, abandoned: false };
    let open = shard(2, &[Returned, Running], None);
    vec![
        Change::Header(header),
        Change::Document(
            id.clone(),
            Document { json: r#"{"app":{"package":"org.example"}}"#.into() },
        ),
        Change::Progress(progress),
        Change::Cell(id.clone(), CellRecord { index: 0, progress: cell }),
        Change::Settled(id.clone(), shard(0, &[Broken, Accepted], Some(Outcome::Completed))),
        Change::Settled(id.clone(), shard(1, &[Partial], Some(Outcome::Cancelled))),
        Change::Open(OpenShard { slot: 4, campaign: id.clone(), shard: open }),
        Change::Finding(id.clone(), 0, finding),
        Change::Lessons(id, 0, Lessons { app: 0, lessons }),
        Change::Header(Header { id: "c2".into(), number: 2, ..Header::default() }),
        Change::Progress(Progress { id: "c2".into(), phase: ended, ..Progress::default() }),
        Change::Marks(Marks { agent: "rack-1".into(), drained: true, strikes, ..Marks::default() }),
        Change::Trash(Trash {
            id: "c0".into(),
            shards: 12,
            files: vec![file],
            keeps_files_until: Time(0),
        }),
    ]
}

/// [`records`], with all that format 2 added filled in.
fn records_with_owners() -> Vec<Change> {
    let mut records = records();
    for record in &mut records {
        match record {
            Change::Header(header) => header.owner = "shop".into(),
            Change::Progress(progress) => progress.tally.device_millis = 4000,
            Change::Settled(_, shard) => {
                shard.result = Some(BlobId([9; 32]));
                shard.attempts[0].is_free = shard.attempts[0].state == AttemptState::Broken;
            }
            Change::Marks(marks) => {
                marks.version = "0.1.0".into();
                marks.gone = Some(Gone { last_seen: Time(3000), is_lost: true, devices: 2 });
            }
            Change::Trash(trash) => trash.keeps_files_until = Time(7000),
            _ => {}
        }
    }
    records.push(Change::Usage(Usage { owner: "shop".into(), device_millis: 90_000 }));
    records
}

#[test]
fn records_are_written_as_in_the_latest_file() {
    let mut written = String::new();
    for write in layout::writes(&records_with_owners()).unwrap() {
        if let Write::Put(key, value) = write {
            written += &format!("{key} {}\n", String::from_utf8(value).unwrap());
        }
    }
    assert!(written == FORMAT_2, "they are now written as:\n{written}");
}

/// What a new leader makes of a store that holds `file`.
async fn read(file: &str) -> Result<Vec<Change>, StateError> {
    let term = win(&Embedded::in_memory()?, "a").await;
    let entries = file.lines().map(|line| line.split_once(' ').unwrap());
    term.commit(batch(entries.map(|(key, value)| put(key, value)))).await?;
    // A leader may die in the middle of it, so it must bear repeating.
    for _ in 0..2 {
        migrate::run(&*term).await?;
    }
    let Snapshot { mut live, mut ended, open, marks, trash, usage } =
        load::snapshot(&*term).await?;
    let (live, (header, progress)) = (live.remove(0), ended.remove(0));
    let id = || Name::from("c1");
    let mut read = vec![
        Change::Header(live.header),
        Change::Document(id(), live.document),
        Change::Progress(live.progress),
    ];
    read.extend(live.cells.into_iter().map(|cell| Change::Cell(id(), cell)));
    let settled = load::shards(&*term, "c1", &(0..3)).await?;
    read.extend(settled.into_iter().map(|shard| Change::Settled(id(), shard)));
    read.extend(open.into_iter().map(Change::Open));
    read.extend(live.findings.into_iter().map(|finding| Change::Finding(id(), 0, finding)));
    read.extend(live.lessons.into_iter().map(|lessons| Change::Lessons(id(), 0, lessons)));
    read.extend([Change::Header(header), Change::Progress(progress)]);
    read.extend(marks.into_iter().map(Change::Marks).chain(trash.into_iter().map(Change::Trash)));
    read.extend(usage.into_iter().map(Change::Usage));
    Ok(read)
}

#[tokio::test]
async fn released_records_are_read_and_those_of_a_later_release_are_refused() {
    assert_eq!(read(FORMAT_1).await.unwrap(), records());
    assert_eq!(read(FORMAT_2).await.unwrap(), records_with_owners());
    let refusal = read(r#"open/4 {"format":2}"#).await.unwrap_err();
    assert!(
        matches!(refusal, StateError::Format { .. }) && refusal.to_string().contains("upgrade")
    );
}

#[test]
fn released_verdicts_are_read() {
    let lines = include_str!("../../tests/golden/state-1-verdicts.txt").lines();
    let read = lines
        .map(|line| Progress::decode(line.split_once(' ').unwrap().1.as_bytes()).unwrap().verdict);
    assert!(read.eq([Verdict::Awaited, Verdict::Given(Exit::Findings)].map(Some)));
}
