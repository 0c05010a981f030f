//! Mends a row until it meets the constraints, or shows that it cannot be mended.
//!
//! It branches on a parameter of a broken rule, and jumps back over choices that had no part in a
//! dead end. A row that breaks few rules therefore costs little, however many there are.

use super::{CoverError, Model, Row, constraint::Expr};

/// For one row, and for all of them, in parameters looked at.
const MAX_WORK: u64 = 200_000_000;
const MAX_WORK_IN_ALL: u64 = 4_000_000_000;
/// `a => b && c` becomes two rules if `a` has at most this many terms.
const LONGEST_REPEATED: usize = 8;

struct Rule {
    expr: Expr,
    columns: Vec<usize>,
    /// What one evaluation costs.
    size: u64,
}

pub(super) struct Solver {
    numbers: Vec<Vec<i64>>,
    rules: Vec<Rule>,
    /// By column.
    rules_of: Vec<Vec<usize>>,
    pinned: Vec<bool>,
    pub work: u64,
    limit: u64,
}

enum Failure {
    /// These pinned columns cannot all keep their values.
    Conflict(Vec<usize>),
    OutOfWork,
}

impl Solver {
    pub fn new(model: &Model, constraints: impl Iterator<Item = Expr>) -> Self {
        let mut parts = Vec::new();
        constraints.for_each(|constraint| split(constraint, &mut parts));
        let mut rules_of = vec![Vec::new(); model.parameters.len()];
        let rule = |(position, expr): (usize, Expr)| {
            let mut columns = Vec::new();
            expr.parameters(&mut columns);
            let size = 4 * (1 + columns.len() as u64);
            columns.sort_unstable();
            columns.dedup();
            columns.iter().for_each(|&column| rules_of[column].push(position));
            Rule { expr, columns, size }
        };
        let rules = parts.into_iter().enumerate().map(rule).collect();
        let numbers = model.parameters.iter().map(|one| one.numbers.clone()).collect();
        Self { numbers, rules, pinned: vec![false; rules_of.len()], rules_of, work: 0, limit: 0 }
    }

    pub(crate) fn is_constrained(&self, column: usize) -> bool {
        !self.rules_of[column].is_empty()
    }

    /// None if the constraints contradict each other.
    pub(crate) fn any_row(&mut self) -> Result<Option<Row>, CoverError> {
        let mut row = vec![0; self.numbers.len()];
        Ok(self.solve(&mut row, &[], (0..self.rules.len()).collect())?.then_some(row))
    }

    /// Gives `cells` of a sound row their values, and changes other cells than those and `kept` as
    /// the constraints demand. If that cannot be done, the row stays as it was.
    pub fn assign(
        &mut self,
        row: &mut [u16],
        cells: &[(usize, u16)],
        kept: &[usize],
    ) -> Result<bool, CoverError> {
        let changed = || cells.iter().filter(|(column, value)| row[*column] != *value);
        let mut suspects: Vec<_> =
            changed().flat_map(|(column, _)| &self.rules_of[*column]).copied().collect();
        if suspects.is_empty() {
            cells.iter().for_each(|&(column, value)| row[column] = value);
            return Ok(true);
        }
        suspects.sort_unstable();
        suspects.dedup();
        let before: Vec<_> = changed().map(|&(column, _)| (column, row[column])).collect();
        cells.iter().for_each(|&(column, value)| row[column] = value);
        let pinned: Vec<_> = cells.iter().map(|cell| cell.0).chain(kept.iter().copied()).collect();
        let solved = self.solve(row, &pinned, suspects);
        if solved != Ok(true) {
            before.into_iter().for_each(|(column, value)| row[column] = value);
        }
        solved
    }

    fn solve(
        &mut self,
        row: &mut [u16],
        pinned: &[usize],
        mut suspects: Vec<usize>,
    ) -> Result<bool, CoverError> {
        self.limit = (self.work + MAX_WORK).min(MAX_WORK_IN_ALL);
        suspects.retain(|&rule| self.is_broken(rule, row));
        pinned.iter().for_each(|&column| self.pinned[column] = true);
        let mended = self.mend(row, &suspects);
        pinned.iter().for_each(|&column| self.pinned[column] = false);
        match mended {
            Ok(()) => Ok(true),
            Err(Failure::Conflict(_)) => Ok(false),
            Err(Failure::OutOfWork) => Err(CoverError::TooHard),
        }
    }

    fn is_broken(&mut self, rule: usize, row: &[u16]) -> bool {
        self.work += self.rules[rule].size;
        self.rules[rule].expr.value(&self.numbers, &|column| Some(row[column])) == Some(0)
    }

    /// `broken` is every rule that the row breaks. A failure leaves the row as it was.
    fn mend(&mut self, row: &mut [u16], broken: &[usize]) -> Result<(), Failure> {
        if self.work > self.limit {
            return Err(Failure::OutOfWork);
        }
        let Some(column) = self.most_pressing(row, broken)? else { return Ok(()) };
        let (before, level) = (row[column], self.numbers[column].len() as u16);
        let unaffected: Vec<_> = (broken.iter().copied())
            .filter(|&rule| self.rules[rule].columns.binary_search(&column).is_err())
            .collect();
        let mut blamed = Vec::new();
        self.pinned[column] = true;
        let mut outcome = None;
        // Its own value comes last, since the rule must then be met by another column.
        for value in (before + 1..level).chain(0..=before) {
            row[column] = value;
            let mut still = unaffected.clone();
            for position in 0..self.rules_of[column].len() {
                let rule = self.rules_of[column][position];
                still.extend(self.is_broken(rule, row).then_some(rule));
            }
            match self.mend(row, &still) {
                Err(Failure::Conflict(culprits)) if culprits.contains(&column) => {
                    blamed.extend(culprits.into_iter().filter(|&other| other != column));
                    blamed.sort_unstable();
                    blamed.dedup();
                    self.work += blamed.len() as u64;
                }
                decided => {
                    outcome = Some(decided);
                    break;
                }
            }
        }
        self.pinned[column] = false;
        outcome.unwrap_or(Err(Failure::Conflict(blamed))).inspect_err(|_| row[column] = before)
    }

    /// A free column of the broken rule that has the fewest; none if no rule is broken.
    fn most_pressing(&mut self, row: &[u16], broken: &[usize]) -> Result<Option<usize>, Failure> {
        let mut best: Option<(usize, usize)> = None;
        for rule in broken.iter().map(|&rule| &self.rules[rule]) {
            self.work += rule.size;
            let settled = |column: usize| self.pinned[column].then(|| row[column]);
            let mut free = rule.columns.iter().filter(|&&column| !self.pinned[column]);
            match free.next().filter(|_| rule.expr.value(&self.numbers, &settled).is_none()) {
                Some(&column) => best = best.into_iter().chain([(free.count(), column)]).min(),
                None => {
                    let pinned = rule.columns.iter().filter(|&&column| self.pinned[column]);
                    return Err(Failure::Conflict(pinned.copied().collect()));
                }
            }
        }
        Ok(best.map(|(_, column)| column))
    }
}

/// Small rules name the columns to blame more exactly.
fn split(expr: Expr, rules: &mut Vec<Expr>) {
    match expr {
        Expr::All(parts) => parts.into_iter().for_each(|part| split(part, rules)),
        Expr::Any(parts) => match &parts[..] {
            [condition, Expr::All(results)] if terms(condition) <= LONGEST_REPEATED => {
                let each = |result: &Expr| Expr::Any(vec![condition.clone(), result.clone()]);
                rules.extend(results.iter().map(each));
            }
            _ => rules.push(Expr::Any(parts)),
        },
        other => rules.push(other),
    }
}

fn terms(expr: &Expr) -> usize {
    match expr {
        Expr::Not(inner) => terms(inner),
        Expr::All(parts) | Expr::Any(parts) => parts.iter().map(terms).sum(),
        Expr::Apply(.., sides) => sides.iter().map(terms).sum(),
        Expr::Constant(_) | Expr::Parameter(_) | Expr::Among(..) => 1,
    }
}

/// The lines of constraints that contradict each other: as few as a bounded search can make them.
pub(super) fn contradiction(model: &Model) -> Vec<usize> {
    let mut needed: Vec<_> = model.constraints.iter().collect();
    let mut work = 0;
    let mut stride = needed.len().div_ceil(2);
    while stride > 0 {
        let mut at = 0;
        while at < needed.len() && work < MAX_WORK {
            let others = [&needed[..at], &needed[needed.len().min(at + stride)..]].concat();
            let mut solver = Solver::new(model, others.iter().map(|(_, rule)| rule.clone()));
            match solver.any_row() {
                Ok(None) => needed = others,
                _ => at += stride,
            }
            work += 10 * solver.work + solver.numbers.iter().map(Vec::len).sum::<usize>() as u64;
        }
        stride /= 2;
    }
    needed.into_iter().map(|(line, _)| *line).collect()
}
