//! Numbers every combination that a suite may have to hold.

use std::{collections::BTreeSet, ops::Range};

use super::{CoverError, MAX_STRENGTH, Model, solver::Solver};

const MAX_SETS: usize = 1 << 20;
const MAX_TUPLES: usize = 1 << 26;
/// No suite has fewer rows than its largest set has tuples, and each row is a pass over the sets.
const MAX_ROWS: usize = 1 << 18;
const MAX_ROWS_BY_SETS: usize = 1 << 28;

/// Columns whose values must meet in every way. Its tuples have consecutive numbers.
pub(super) struct Set {
    pub columns: Vec<usize>,
    pub tuples: Range<u32>,
}

/// A column's place in a set.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub set: u32,
    /// What the next value of the column adds to the tuple's number.
    pub stride: u32,
}

pub(super) struct Tuples {
    pub levels: Vec<u16>,
    pub sets: Vec<Set>,
    /// By column.
    pub places: Vec<Vec<Place>>,
}

impl Tuples {
    pub fn of(model: &Model, strength: usize) -> Result<Self, CoverError> {
        if !(1..=MAX_STRENGTH).contains(&strength) {
            return Err(CoverError::Strength(strength));
        }
        let levels = model.levels();
        let everything = ((0..levels.len()).collect(), strength.min(levels.len()));
        let groups = || model.relations.iter().chain([&everything]);
        let count = groups().map(|(group, size)| choose(group.len(), *size));
        if count.fold(0, usize::saturating_add) > MAX_SETS {
            return Err(CoverError::TooLarge);
        }
        let mut all = BTreeSet::new();
        groups().for_each(|(group, size)| subsets(group, *size, &mut Vec::new(), &mut all));

        let mut places = vec![Vec::new(); levels.len()];
        let (mut sets, mut total) = (Vec::new(), 0);
        let most_rows = MAX_ROWS.min(MAX_ROWS_BY_SETS / all.len().max(levels.len()));
        for columns in all {
            let mut size = 1;
            for &column in &columns {
                places[column].push(Place { set: sets.len() as u32, stride: size as u32 });
                size *= usize::from(levels[column]);
                if size > most_rows || total + size > MAX_TUPLES {
                    return Err(CoverError::TooLarge);
                }
            }
            sets.push(Set { columns, tuples: total as u32..(total + size) as u32 });
            total += size;
        }
        Ok(Self { levels, sets, places })
    }

    pub fn len(&self) -> usize {
        self.sets.last().map_or(0, |set| set.tuples.end as usize)
    }

    /// The row's tuple in each set.
    pub fn in_row(&self, row: &[u16]) -> impl Iterator<Item = u32> {
        self.sets.iter().map(move |set| {
            let digit = |number: u32, &column: &usize| {
                number * u32::from(self.levels[column]) + u32::from(row[column])
            };
            set.tuples.start + set.columns.iter().rev().fold(0, digit)
        })
    }

    pub(crate) fn set_of(&self, tuple: u32) -> &Set {
        &self.sets[self.sets.partition_point(|set| set.tuples.end <= tuple)]
    }

    /// The columns and values of one of the set's tuples.
    pub fn cells(&self, set: &Set, tuple: u32) -> impl Iterator<Item = (usize, u16)> {
        let mut number = tuple - set.tuples.start;
        set.columns.iter().map(move |&column| {
            let level = u32::from(self.levels[column]);
            let value = number % level;
            number /= level;
            (column, value as u16)
        })
    }

    pub(crate) fn count_by_set(&self, marked: &[bool]) -> Vec<usize> {
        let of = |set: &Set| &marked[set.tuples.start as usize..set.tuples.end as usize];
        self.sets.iter().map(|set| of(set).iter().filter(|&&is| is).count()).collect()
    }

    /// Unmarks the tuples that no row can hold. `sample` is a row that meets the constraints.
    pub(crate) fn keep_allowed(
        &self,
        wanted: &mut [bool],
        solver: &mut Solver,
        sample: &[u16],
    ) -> Result<(), CoverError> {
        let (mut row, mut cells) = (sample.to_vec(), Vec::new());
        // Most sets share their constrained columns with others.
        let mut verdicts = fnv::FnvHashMap::default();
        for set in &self.sets {
            let bound = set.columns.iter().copied().filter(|&column| solver.is_constrained(column));
            let bound: Vec<_> = bound.collect();
            if bound.is_empty() {
                continue;
            }
            let size = bound.iter().map(|&column| usize::from(self.levels[column])).product();
            let known: &mut Vec<_> = verdicts.entry(bound).or_insert_with(|| vec![None; size]);
            for tuple in set.tuples.clone() {
                if !wanted[tuple as usize] {
                    continue;
                }
                cells.clear();
                cells.extend(self.cells(set, tuple).filter(|cell| solver.is_constrained(cell.0)));
                let key = cells.iter().fold(0, |key, &(column, value)| {
                    key * usize::from(self.levels[column]) + usize::from(value)
                });
                wanted[tuple as usize] = match known[key] {
                    Some(allowed) => allowed,
                    None => *known[key].insert(solver.assign(&mut row, &cells, &[])?),
                };
            }
        }
        Ok(())
    }
}

/// The binomial coefficient, or something huge.
pub(super) fn choose(from: usize, size: usize) -> usize {
    (0..size).fold(1, |ways: usize, taken| ways.saturating_mul(from - taken) / (taken + 1))
}

fn subsets(rest: &[usize], size: usize, chosen: &mut Vec<usize>, all: &mut BTreeSet<Vec<usize>>) {
    if chosen.len() == size {
        all.insert(chosen.clone());
        return;
    }
    for (position, &column) in rest.iter().enumerate() {
        chosen.push(column);
        subsets(&rest[position + 1..], size, chosen, all);
        chosen.pop();
    }
}
