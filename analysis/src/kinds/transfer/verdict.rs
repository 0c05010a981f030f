//! Judges a transferred test by its replay.

use tandem_shared::{
    gui_test::{Event, Oracle},
    kinds::transfer::{Row, Verdict},
};

use super::{search::Draft, source::is_about_opening};
use crate::screen::Observation;

const GUARDS: &str = "It was not seen to be false, but stands beside an oracle that was.";

fn source_oracle(row: &Row) -> Option<&Oracle> {
    row.source.as_ref()?.oracle()
}

fn is_proven(row: &Row) -> bool {
    row.false_before.or(row.false_without).is_some()
}

/// Whether the oracle at `at` expects what its source does, beside one that can fail. A search's
/// test, for one, checks that a row is gone and that another has stayed.
fn is_guard(rows: &[Row], at: usize) -> bool {
    let is_oracle = |row: &&Row| row.target.oracle().is_some();
    let before = rows[..at].iter().rev().take_while(is_oracle);
    let [theirs, ours] = [source_oracle(&rows[at]), rows[at].target.oracle()]
        .map(|oracle| oracle.and_then(|oracle| oracle.selector.label()).unwrap_or_default());
    (theirs.contains(ours) || ours.contains(theirs))
        && before.chain(rows[at..].iter().take_while(is_oracle)).any(is_proven)
}

/// Gives the verdict, and a sentence for each reason why it is no success. A proof in `rows` that
/// the replay does not bear out is taken away.
///
/// `screens` are those that the events were played on, and `failure` is why the next one failed.
pub fn judge(
    draft: &mut Draft,
    screens: &[Observation],
    failure: Option<&str>,
) -> (Verdict, Vec<String>) {
    let Draft { rows, doubts, .. } = draft;
    for (at, row) in rows.iter_mut().enumerate() {
        let oracle = row.target.oracle().filter(|_| at < screens.len());
        let was_false = |&before: &usize| {
            oracle.zip(screens.get(before)).is_some_and(|(own, shown)| !shown.view.satisfies(own))
        };
        row.false_before = row.false_before.filter(was_false);
        row.false_without = row.false_without.filter(|_| oracle.is_some());
    }
    let source: Vec<Event> = rows.iter().filter_map(|row| row.source.clone()).collect();
    let source: Vec<_> = source.iter().collect();
    let mut problems = Vec::from_iter(failure.map(|why| format!("The replay failed: {why}.")));
    let answers: Vec<_> = (0..rows.len()).filter(|&at| rows[at].source.is_some()).collect();
    for (step, &at) in answers.iter().enumerate() {
        let has_acted = |row: &Row| row.source.is_some() && row.target.is_action();
        let problem = match &rows[at] {
            row if source_oracle(row).is_none() || is_proven(row) => continue,
            row if row.target.action.is_none() => {
                "does not hold on the target, which has nothing like it or has a bug"
            }
            _ if at >= screens.len() => continue,
            _ if is_about_opening(&source, step) && !rows[..at].iter().any(has_acted) => continue,
            _ if is_guard(rows, at) => {
                rows[at].note.get_or_insert_with(|| GUARDS.to_owned());
                continue;
            }
            _ => "holds, but the steps before it were not shown to be why",
        };
        problems.push(format!("Step {} ({}) {problem}.", step + 1, source[step]));
    }
    problems.append(doubts);
    let verdict = match failure {
        Some(_) => Verdict::Failed,
        None if rows.iter().all(|row| source_oracle(row).is_none()) => {
            let why = "The source has no oracle, so nothing shows that the result does the same.";
            problems.push(why.into());
            Verdict::Partial
        }
        None if rows.iter().all(|row| row.target.oracle().is_none()) => Verdict::Failed,
        None if problems.is_empty() => Verdict::Success,
        None => Verdict::Partial,
    };
    (verdict, problems)
}
