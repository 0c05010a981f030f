//! Gives each error its exit code.
//!
//! An error is a fault of the farm, unless it is marked as the user's to fix.

use tandem_shared::outcome::Exit;

/// Marks an error that trying again will not cure.
#[derive(Debug, thiserror::Error)]
#[error("{}", describe(.0))]
struct BadInput(anyhow::Error);

/// An error that ends the command with [`Exit::BadInput`].
pub fn bad_input(message: impl std::fmt::Display) -> anyhow::Error {
    BadInput(anyhow::anyhow!("{message}")).into()
}

/// Blames the input for an error.
pub trait OrBadInput<T> {
    /// Makes the error, if any, end the command with [`Exit::BadInput`].
    fn or_bad_input(self) -> anyhow::Result<T>;
}

impl<T, E: Into<anyhow::Error>> OrBadInput<T> for Result<T, E> {
    fn or_bad_input(self) -> anyhow::Result<T> {
        self.map_err(|error| BadInput(error.into()).into())
    }
}

/// The error and its causes, without those that a message already quotes.
pub fn describe(error: &anyhow::Error) -> String {
    let mut text = error.to_string();
    for cause in error.chain().skip(1).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

/// The error of this type behind one that was marked as bad input.
pub fn bad_input_cause<E: std::error::Error + Send + Sync + 'static>(
    error: &anyhow::Error,
) -> Option<&E> {
    error.downcast_ref::<BadInput>()?.0.downcast_ref()
}

/// Prints the error, and says how the command ends.
pub fn explain(error: &anyhow::Error) -> Exit {
    crate::output::note(format_args!("error: {}", describe(error)));
    if error.is::<BadInput>() { Exit::BadInput } else { Exit::Incomplete }
}
