use super::*;

const GOLDEN: &str = include_str!("../../../tests/golden/clues-1.json");

fn golden() -> Batch {
    Batch::decode(GOLDEN.as_bytes()).unwrap()
}

#[test]
fn format_1_opens_whole_and_does_not_depend_on_the_order_of_runs() {
    let Batch { mut bugs, mut runs, unreadable, .. } = golden();
    bugs.reverse();
    runs.reverse();
    let written = Batch::new(bugs, runs, unreadable).encode().unwrap();
    let value = |json: &[u8]| serde_json::from_slice::<serde_json::Value>(json).unwrap();
    assert_eq!(value(&written), value(GOLDEN.as_bytes()));
}

#[test]
fn the_best_of_each_figure_is_chosen_by_itself() {
    let run = |events_covered, pairs_covered, distance| Run {
        events_covered,
        events_total: 4,
        pairs_covered,
        pairs_total: 8,
        min_distance: Some(distance),
        start_distance: Some(3),
        ..Run::default()
    };
    assert_eq!(
        Standing::of(&[run(4, 1, 2), run(1, 6, 3), run(2, 2, 1)]).figures(),
        ["100%", "75%", "1/3"]
    );
    assert_eq!(Standing::of_one(&Run::default()).figures(), ["-", "-", "-"]);
}

#[test]
fn text_from_a_log_or_a_bug_stays_text() {
    const HOSTILE: &str = "=<img src=x>\x1b[2J";
    let mut batch = golden();
    batch
        .bugs
        .iter_mut()
        .flat_map(|bug| &mut bug.events)
        .for_each(|it| it.info = Some(HOSTILE.into()));
    for run in &mut batch.runs {
        run.tool = HOSTILE.into();
        run.other_crashes.iter_mut().for_each(|crash| crash.stack = HOSTILE.into());
    }
    let batch = Batch::new(batch.bugs, batch.runs, batch.unreadable);
    let folder = tempfile::tempdir().unwrap();
    let index = batch.write(folder.path()).unwrap();
    for page in batch.runs.iter().map(|run| folder.path().join(files::page_of(run))).chain([index])
    {
        let page = std::fs::read_to_string(page).unwrap();
        assert!(page.contains("=&lt;img") && !page.contains("<img"));
    }
    assert!(std::fs::read_to_string(folder.path().join("clues.csv")).unwrap().contains(",'=<img"));
    assert!(!batch.to_string().contains('\x1b'));
}
