//! Carries each test of a family to each other app, and plays the results on sound and broken builds.

use anyhow::Context;
use tandem_analysis::kinds::transfer::{Counts, Draft, Inventory, Matcher, judge, transfer};
use tandem_shared::{
    gui_test::Test,
    kinds::transfer::{Transfer, Verdict},
};

use crate::subjects::Case;

#[derive(Default)]
pub struct Totals {
    steps: Counts,
    successes: u32,
    /// Of the successes.
    replayed: u32,
    caught: u32,
    tries: Vec<u32>,
}

fn four(Counts { tp, fp, fn_, tn }: Counts) -> String {
    format!("{tp}/{fp}/{fn_}/{tn}")
}

fn test_of(draft: &Draft) -> Test {
    Test { events: draft.rows.iter().map(|row| row.target.clone()).collect() }
}

/// Carries the test over as a campaign with the default settings does, and prints how it fared.
pub fn measure(case: &Case, matcher: &Matcher, verbose: bool) -> anyhow::Result<Totals> {
    let (mut sound, inventory) = (case.sound.borrow_mut(), Inventory::default());
    let draft = transfer(&case.source, &Transfer::default(), &inventory, matcher, &mut *sound);
    let mut draft = draft.with_context(|| format!("{}: the device failed", case.name))?;
    let (failure, device) = sound.replay(&test_of(&draft))?;
    for (row, event) in draft.rows.iter_mut().zip(device.recorded().events) {
        row.target = event;
    }
    let (verdict, problems) = judge(&mut draft, device.screens(), failure.as_deref());

    let (test, is_success) = (test_of(&draft), verdict == Verdict::Success);
    let replays = is_success && sound.replay(&test)?.0.is_none();
    let catches = is_success && case.broken.borrow_mut().fails_at_an_oracle(&test)?;
    let scored = case.solution.evaluate(&case.source, &case.reference, &test)?;
    for row in draft.rows.iter().filter(|_| verbose) {
        let source = row.source.as_ref().map(ToString::to_string).unwrap_or_default();
        println!("      {source:60} {:.2} {}", row.score.unwrap_or(0.0), row.target);
    }
    problems.iter().filter(|_| verbose).for_each(|problem| println!("      {problem}"));
    let remark = match (is_success, replays, catches) {
        (true, false, _) => ", FAILS ON REPLAY",
        (true, _, false) => ", MISSES THE DEFECT",
        _ => "",
    };
    let (verdict, gui, oracle) = (verdict.to_string(), four(scored.gui), four(scored.oracle));
    println!(
        "  {:32} {verdict:8} {} tries{remark}, GUI {gui}, oracle {oracle}",
        case.name, draft.tries
    );
    let mut steps = scored.gui;
    steps += scored.oracle;
    let [successes, replayed, caught] = [is_success, replays, catches].map(u32::from);
    Ok(Totals { steps, successes, replayed, caught, tries: vec![draft.tries] })
}

impl Totals {
    pub fn add(&mut self, other: &Self) {
        self.steps += other.steps;
        self.successes += other.successes;
        self.replayed += other.replayed;
        self.caught += other.caught;
        self.tries.extend(&other.tries);
        self.tries.sort_unstable();
    }

    /// Whether something succeeded, and every success passes again and catches the defect.
    pub fn is_sound(&self) -> bool {
        self.successes > 0 && [self.replayed, self.caught] == [self.successes; 2]
    }

    /// The targets are for families that the weights were not fitted to.
    pub fn meets_targets(&self) -> bool {
        self.steps.precision() >= Some(0.75)
            && self.steps.recall() >= Some(0.8)
            && self.caught * 10 >= self.successes * 9
    }

    pub fn print(&self, name: &str) {
        let Self { steps, successes, replayed, caught, tries } = self;
        let [precision, recall] = [steps.precision(), steps.recall()].map(|it| it.unwrap_or(0.0));
        println!(
            "{name}: precision {precision:.3}, recall {recall:.3} (TP/FP/FN/TN {}); {successes} of {} \
             succeed, {replayed} of those pass again and {caught} catch the defect; median tries {}",
            four(*steps),
            tries.len(),
            tries.get(tries.len() / 2).unwrap_or(&0),
        );
    }
}
