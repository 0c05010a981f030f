//! Covering arrays: few rows that hold every combination of a few values.
//!
//! A `greedy` suite, or one from `algebra` where that is smaller, is then made to `shrink`.

mod algebra;
mod basics;
mod constraint;
mod greedy;
mod model;
mod shrink;
mod solver;
mod suite;
mod tuples;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

pub use model::{Model, ModelError};
pub use suite::{SuiteError, Table};

pub use basics::{CoverError, MAX_STRENGTH, Row};
use constraint::Expr;
use solver::Solver;
use tuples::Tuples;

/// What to cover, and how hard to try.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Over all parameters. A model's relations add their own.
    pub strength: usize,
    pub seed: u64,
    /// The budget of the local search, in millions of steps. Time plays no part, so that a seed
    /// gives the same suite on every machine.
    pub effort: u32,
}

/// A covering array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suite {
    pub rows: Vec<Row>,
    /// The combinations that had to be covered: those that the constraints allow.
    pub combinations: usize,
    /// No suite has fewer rows.
    pub lower_bound: usize,
}

/// A suite in which every allowed combination occurs, and every row meets the constraints.
pub fn cover(model: &Model, options: Options) -> Result<Suite, CoverError> {
    let tuples = Tuples::of(model, options.strength)?;
    let mut solver = Solver::new(model, model.constraints.iter().map(|(_, rule)| rule.clone()));
    let Some(sample) = solver.any_row()? else {
        return Err(CoverError::Unsatisfiable(solver::contradiction(model)));
    };
    let mut wanted = vec![true; tuples.len()];
    tuples.keep_allowed(&mut wanted, &mut solver, &sample)?;
    let start = algebra::construction(&model.levels(), options.strength);
    Task { tuples, wanted, solver, sample }.solve(start, options)
}

/// Rows that told nothing, and what to do differently.
pub(crate) struct Repeat<'a> {
    /// Their combinations are to be covered again,
    pub spoilt: &'a [Row],
    /// unless one of these has them too.
    pub sound: &'a [Row],
    /// No new row may meet all the conditions of any one of these. A condition is a parameter,
    /// and for each of its values whether it is meant.
    pub avoid: &'a [Vec<(usize, Vec<bool>)>],
}

/// Further rows for the combinations that only spoilt rows had, as far as they can be reached.
pub(crate) fn cover_again(
    model: &Model,
    repeat: &Repeat<'_>,
    options: Options,
) -> Result<Vec<Row>, CoverError> {
    let tuples = Tuples::of(model, options.strength)?;
    let avoided = repeat.avoid.iter().map(|conditions| {
        let each = conditions.iter().map(|(column, values)| Expr::Among(*column, values.clone()));
        Expr::Not(Box::new(Expr::All(each.collect())))
    });
    let rules = model.constraints.iter().map(|(_, rule)| rule.clone());
    let mut solver = Solver::new(model, rules.chain(avoided));
    let Some(sample) = solver.any_row()? else { return Ok(Vec::new()) };
    let mut wanted = vec![false; tuples.len()];
    for (rows, is_wanted) in [(repeat.spoilt, true), (repeat.sound, false)] {
        for tuple in rows.iter().flat_map(|row| tuples.in_row(row)) {
            wanted[tuple as usize] = is_wanted;
        }
    }
    tuples.keep_allowed(&mut wanted, &mut solver, &sample)?;
    Ok(Task { tuples, wanted, solver, sample }.solve(None, options)?.rows)
}

/// What the stages of generation share.
struct Task {
    tuples: Tuples,
    /// By tuple.
    wanted: Vec<bool>,
    solver: Solver,
    /// Some row that meets the constraints.
    sample: Row,
}

impl Task {
    fn solve(mut self, start: Option<Vec<Row>>, options: Options) -> Result<Suite, CoverError> {
        let per_set = self.tuples.count_by_set(&self.wanted);
        let lower_bound = per_set.iter().copied().max().unwrap_or(0);
        let mut random = ChaCha8Rng::seed_from_u64(options.seed);
        let mut rows = greedy::extend(&mut self, Vec::new(), &mut random)?;
        if let Some(start) = start.filter(|start| start.len() < rows.len()) {
            let built = greedy::extend(&mut self, start, &mut random)?;
            rows = std::cmp::min_by_key(rows, built, Vec::len);
        }
        let budget = u64::from(options.effort) * 1_000_000;
        let rows = shrink::shrink(&mut self, rows, lower_bound, budget, &mut random);
        Ok(Suite { rows, combinations: per_set.iter().sum(), lower_bound })
    }
}

#[cfg(test)]
mod tests;
