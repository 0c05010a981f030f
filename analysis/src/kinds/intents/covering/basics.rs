//! What every part of the solver shares: rows, the highest strength, and errors.

/// The highest strength of a model or of a relation.
pub const MAX_STRENGTH: usize = 6;

/// For each parameter, the position of one of its values.
pub type Row = Vec<u16>;

/// Why a model has no suite.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CoverError {
    #[error("the strength is {0}; it must be from 1 to {MAX_STRENGTH}")]
    Strength(usize),
    #[error("the model is unsatisfiable: no row can meet {}; correct or remove one", lines(.0))]
    Unsatisfiable(Vec<usize>),
    #[error(
        "the model has too many combinations at this strength; lower it, and give the \
         parameters that interact a relation of their own"
    )]
    TooLarge,
    #[error("the constraints are too hard to solve; split those that join many parameters")]
    TooHard,
}

pub(super) fn lines(numbers: &[usize]) -> String {
    match numbers {
        [one] => format!("the constraint on line {one}"),
        several => {
            let numbers: Vec<_> = several.iter().map(usize::to_string).collect();
            format!("all of the constraints on lines {}", numbers.join(", "))
        }
    }
}
