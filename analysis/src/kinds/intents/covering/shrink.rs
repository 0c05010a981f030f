//! Takes rows away one at a time, and after each moves values about until nothing is missing.
//!
//! A move puts one missing tuple into the row where that loses least. In the later part of
//! the budget a tuple weighs more each time it is hard to place. That helps models with many
//! values and harms those with overlapping relations, which by then have had their turn.

use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::{Row, Task};

/// Beyond this many rows by sets, a budget would go on setting up.
const LARGEST: usize = 1 << 24;
/// One size may take this part of the budget for each wanted tuple, since a small model is
/// exhausted long before a budget that suits a large one.
const PARTS: u64 = 2000;

#[derive(Clone, Copy)]
struct Tally {
    /// The rows that hold the tuple.
    rows: u32,
    /// Zero for a tuple that is not wanted.
    weight: u32,
}

struct Search<'a> {
    task: &'a mut Task,
    random: &'a mut ChaCha8Rng,
    lines: Vec<Line>,
    /// By tuple.
    tallies: Vec<Tally>,
    missing: Vec<u32>,
    /// By set: what the move in hand adds to a row's tuple. Zero between moves.
    shifts: Vec<u32>,
    moves: u64,
    work: u64,
}

struct Line {
    row: Row,
    /// Its tuple in each set.
    held: Vec<u32>,
    /// By column: the move before which the cell must not change again.
    frozen_until: Vec<u64>,
}

struct Move {
    line: usize,
    changes: Vec<(usize, u16)>,
    cost: i64,
}

/// The smallest complete suite that was met within `budget`.
pub(super) fn shrink(
    task: &mut Task,
    mut best: Vec<Row>,
    lower_bound: usize,
    budget: u64,
    random: &mut ChaCha8Rng,
) -> Vec<Row> {
    if budget == 0 || best.len() <= lower_bound || best.len() * task.tuples.sets.len() > LARGEST {
        return best;
    }
    let mut search = Search::new(task, &best, random);
    let wanted = search.tallies.iter().filter(|tally| tally.weight > 0).count() as u64;
    let patience = budget / PARTS * wanted;
    while best.len() > lower_bound && search.work < budget {
        search.drop_row();
        let limit = budget.min(search.work + patience);
        while !search.missing.is_empty() {
            if search.work >= limit {
                return best;
            }
            search.step(search.work > budget / 3);
        }
        best = search.lines.iter().map(|line| line.row.clone()).collect();
    }
    best
}

impl<'a> Search<'a> {
    fn new(task: &'a mut Task, rows: &[Row], random: &'a mut ChaCha8Rng) -> Self {
        let tally = |&wanted: &bool| Tally { rows: 0, weight: wanted.into() };
        let mut tallies: Vec<_> = task.wanted.iter().map(tally).collect();
        let line = |row: &Row| {
            let held: Vec<_> = task.tuples.in_row(row).collect();
            held.iter().for_each(|&tuple| tallies[tuple as usize].rows += 1);
            Line { row: row.clone(), held, frozen_until: vec![0; row.len()] }
        };
        let lines = rows.iter().map(line).collect();
        let shifts = vec![0; task.tuples.sets.len()];
        Self { task, random, lines, tallies, missing: Vec::new(), shifts, moves: 0, work: 0 }
    }

    /// Removes the row that alone holds the fewest tuples.
    fn drop_row(&mut self) {
        self.tallies.iter_mut().for_each(|tally| tally.weight = tally.weight.min(1));
        let is_needed = |tally: Tally| tally.rows == 1 && tally.weight > 0;
        let worth = |line: &Line| {
            line.held.iter().filter(|&&tuple| is_needed(self.tallies[tuple as usize])).count()
        };
        let least = (0..self.lines.len()).min_by_key(|&line| worth(&self.lines[line]));
        self.work += (self.lines.len() * self.shifts.len() + self.tallies.len()) as u64;
        for tuple in least.map(|line| self.lines.swap_remove(line).held).unwrap_or_default() {
            let tally = &mut self.tallies[tuple as usize];
            self.missing.extend(is_needed(*tally).then_some(tuple));
            tally.rows -= 1;
        }
    }

    fn step(&mut self, weighing: bool) {
        self.moves += 1;
        let tuple = self.missing[self.random.random_range(0..self.missing.len() as u32) as usize];
        let cells: Vec<_> = self.task.tuples.cells(self.task.tuples.set_of(tuple), tuple).collect();
        let solver_work = self.task.solver.work;
        // Rows that lack one value of the tuple are few, and nearly always the best.
        let best = self.best_move(&cells, 1).or_else(|| self.best_move(&cells, cells.len()));
        self.work += self.task.solver.work - solver_work + self.missing.len() as u64;
        let gained = best.as_ref().is_some_and(|best| best.cost < 0);
        if let Some(Move { line, changes, .. }) = best {
            changes.into_iter().for_each(|(column, value)| self.change(line, column, value));
        }
        self.missing.retain(|&tuple| self.tallies[tuple as usize].rows == 0);
        if weighing {
            self.tallies[tuple as usize].weight += u32::from(!gained);
            if self.moves.is_multiple_of(self.tallies.len() as u64) {
                self.tallies.iter_mut().for_each(|tally| tally.weight = tally.weight.div_ceil(2));
            }
        }
    }

    /// The cheapest way to put `cells` in a line that lacks at most `reach` of them.
    fn best_move(&mut self, cells: &[(usize, u16)], reach: usize) -> Option<Move> {
        self.work += (50 + self.lines.len() * cells.len()) as u64;
        let is_free = cells.iter().all(|cell| !self.task.solver.is_constrained(cell.0));
        let count = self.lines.len();
        let from = self.random.random_range(0..count as u32) as usize;
        let mut best: Option<Move> = None;
        let (mut changes, mut row) = (Vec::new(), Vec::new());
        for position in (from..count).chain(0..from) {
            let line = &self.lines[position];
            changes.clear();
            changes.extend(cells.iter().filter(|&&(column, value)| line.row[column] != value));
            let is_frozen = |&(column, _): &(usize, u16)| line.frozen_until[column] > self.moves;
            if changes.len() > reach || changes.iter().any(is_frozen) {
                continue;
            }
            if !is_free {
                row.clone_from(&line.row);
                if self.task.solver.assign(&mut row, cells, &[]) != Ok(true) {
                    continue;
                }
                changes.clear();
                let all = row.iter().copied().enumerate();
                changes.extend(all.filter(|&(column, value)| line.row[column] != value));
                self.work += 20 + row.len() as u64;
            }
            let cost = self.cost(position, &changes);
            if best.as_ref().is_none_or(|best| cost < best.cost) {
                best = Some(Move { line: position, changes: changes.clone(), cost });
            }
        }
        best
    }

    /// The weight that would go missing, less the weight that would be covered.
    fn cost(&mut self, line: usize, changes: &[(usize, u16)]) -> i64 {
        let (line, places) = (&self.lines[line], &self.task.tuples.places);
        let swap = |set: u32, shift: u32| {
            let held = line.held[set as usize];
            let [old, new] = [held, held.wrapping_add(shift)].map(|at| self.tallies[at as usize]);
            i64::from(old.weight * u32::from(old.rows == 1))
                - i64::from(new.weight * u32::from(new.rows == 0))
        };
        let step = |column: usize, value| u32::from(value).wrapping_sub(line.row[column].into());
        if let [(column, value)] = *changes {
            let (places, step) = (&places[column], step(column, value));
            self.work += places.len() as u64;
            return places.iter().map(|at| swap(at.set, step.wrapping_mul(at.stride))).sum();
        }
        for &(column, value) in changes {
            for place in &places[column] {
                let shift = &mut self.shifts[place.set as usize];
                *shift = shift.wrapping_add(step(column, value).wrapping_mul(place.stride));
            }
            self.work += 2 * places[column].len() as u64;
        }
        let touched = changes.iter().flat_map(|&(column, _)| &places[column]);
        let shifts = touched.map(|at| (at.set, std::mem::take(&mut self.shifts[at.set as usize])));
        shifts.filter(|&(_, shift)| shift != 0).map(|(set, shift)| swap(set, shift)).sum()
    }

    /// Tuples that are covered again stay in `missing` for the caller to sweep out.
    fn change(&mut self, line: usize, column: usize, value: u16) {
        let line = &mut self.lines[line];
        let step = u32::from(value).wrapping_sub(line.row[column].into());
        line.row[column] = value;
        line.frozen_until[column] = self.moves + self.random.random_range(2..5);
        let places = &self.task.tuples.places[column];
        for place in places {
            let held = &mut line.held[place.set as usize];
            let old = &mut self.tallies[*held as usize];
            old.rows -= 1;
            if old.rows == 0 && old.weight > 0 {
                self.missing.push(*held);
            }
            *held = held.wrapping_add(step.wrapping_mul(place.stride));
            self.tallies[*held as usize].rows += 1;
        }
        self.work += 2 * places.len() as u64;
    }
}
