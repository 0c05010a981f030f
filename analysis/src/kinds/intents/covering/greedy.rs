//! Builds a suite row by row, each with as many missing tuples as are easily had.

use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::{CoverError, Row, Task, tuples::Set};

/// Over the columns of a new row, in search of better values.
const PASSES: usize = 2;
/// Tuples of one set that are offered to the constraints before the next set has its turn.
const MAX_OFFERS: usize = 8;

struct Builder<'a> {
    task: &'a mut Task,
    random: &'a mut ChaCha8Rng,
    /// By tuple, and counted by set.
    missing: Vec<bool>,
    missing_in: Vec<usize>,
}

/// The rows of `start`, as near as the constraints allow, and then enough to cover the rest.
pub(super) fn extend(
    task: &mut Task,
    start: Vec<Row>,
    random: &mut ChaCha8Rng,
) -> Result<Vec<Row>, CoverError> {
    let missing = task.wanted.clone();
    let missing_in = task.tuples.count_by_set(&missing);
    let mut builder = Builder { task, random, missing, missing_in };
    let mut rows = Vec::new();
    for wish in start {
        let row = builder.nearest(&wish)?;
        rows.extend(builder.take(&row).then_some(row));
    }
    while let Some(neediest) = builder.neediest() {
        let mut row = builder.pack(neediest)?;
        builder.improve(&mut row)?;
        builder.take(&row);
        rows.push(row);
    }
    Ok(rows)
}

impl Builder<'_> {
    fn neediest(&self) -> Option<usize> {
        let (set, missing) = self.missing_in.iter().enumerate().max_by_key(|(_, count)| **count)?;
        (*missing > 0).then_some(set)
    }

    /// Says whether the row covers anything new.
    fn take(&mut self, row: &[u16]) -> bool {
        let mut is_new = false;
        for (set, tuple) in self.task.tuples.in_row(row).enumerate() {
            if std::mem::take(&mut self.missing[tuple as usize]) {
                self.missing_in[set] -= 1;
                is_new = true;
            }
        }
        is_new
    }

    fn nearest(&mut self, wish: &[u16]) -> Result<Row, CoverError> {
        let (mut row, mut kept) = (self.task.sample.clone(), Vec::new());
        for (column, &value) in wish.iter().enumerate() {
            if self.task.solver.assign(&mut row, &[(column, value)], &kept)? {
                kept.push(column);
            }
        }
        Ok(row)
    }

    /// A row with a missing tuple of `first`, and of every other set that has one to fit.
    fn pack(&mut self, first: usize) -> Result<Row, CoverError> {
        let Task { tuples, solver, sample, .. } = &mut *self.task;
        let (mut row, mut kept) = (sample.clone(), Vec::new());
        let mut is_kept = vec![false; row.len()];
        let count = tuples.sets.len();
        let from = self.random.random_range(0..count as u32) as usize;
        for position in [first].into_iter().chain(from..count).chain(0..from) {
            let set = &tuples.sets[position];
            if self.missing_in[position] == 0 || set.columns.iter().all(|&column| is_kept[column]) {
                continue;
            }
            let fitting = fitting(set, &tuples.levels, &row, &is_kept, self.random.random());
            for tuple in fitting.filter(|&tuple| self.missing[tuple as usize]).take(MAX_OFFERS) {
                let cells: Vec<_> = tuples.cells(set, tuple).collect();
                if solver.assign(&mut row, &cells, &kept)? {
                    let new = set.columns.iter().filter(|&&column| !is_kept[column]);
                    kept.extend(new);
                    set.columns.iter().for_each(|&column| is_kept[column] = true);
                    break;
                }
            }
        }
        for column in (0..row.len()).filter(|&column| !is_kept[column]) {
            let value = self.random.random_range(0..tuples.levels[column]);
            solver.assign(&mut row, &[(column, value)], &kept)?;
            kept.push(column);
        }
        Ok(row)
    }

    /// Changes single cells while that covers more.
    fn improve(&mut self, row: &mut Row) -> Result<(), CoverError> {
        let Task { tuples, solver, .. } = &mut *self.task;
        let mut held: Vec<_> = tuples.in_row(row).collect();
        let every: Vec<_> =
            (0..row.len()).filter(|&column| solver.is_constrained(column)).collect();
        for column in (0..PASSES).flat_map(|_| 0..tuples.levels.len()) {
            let (places, before) = (&tuples.places[column], row[column]);
            let mut gains = vec![0_u32; tuples.levels[column].into()];
            for place in places.iter().filter(|place| self.missing_in[place.set as usize] > 0) {
                let first = held[place.set as usize] - u32::from(before) * place.stride;
                for (value, gain) in (0..).zip(&mut gains) {
                    *gain += u32::from(self.missing[(first + value * place.stride) as usize]);
                }
            }
            for (value, &gain) in (0..).zip(&gains) {
                if gain > gains[usize::from(row[column])] {
                    solver.assign(row, &[(column, value)], &every)?;
                }
            }
            for place in places.iter().filter(|_| row[column] != before) {
                let tuple = &mut held[place.set as usize];
                *tuple = *tuple + u32::from(row[column]) * place.stride
                    - u32::from(before) * place.stride;
            }
        }
        Ok(())
    }
}

/// The set's tuples that agree with the kept cells, in a circle from some place.
fn fitting(
    set: &Set,
    levels: &[u16],
    row: &[u16],
    is_kept: &[bool],
    from: u32,
) -> impl Iterator<Item = u32> + use<> {
    let (mut first, mut stride, mut count) = (set.tuples.start, 1, 1);
    let mut free = Vec::new();
    for &column in &set.columns {
        let level = u32::from(levels[column]);
        if is_kept[column] {
            first += u32::from(row[column]) * stride;
        } else {
            free.push((level, stride));
            count *= level;
        }
        stride *= level;
    }
    (from % count..count).chain(0..from % count).map(move |mut number| {
        free.iter().fold(first, |tuple, (level, stride)| {
            let value = number % level;
            number /= level;
            tuple + value * stride
        })
    })
}
