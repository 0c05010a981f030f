//! Carries a GUI test from one app to another, and scores transferred tests.
//!
//! `source` reads the test and `survey` a screen of the target, and `matcher` compares their widgets.
//! `search` tries the `moves` and `detours` that these suggest; `prune` keeps what is needed.

mod detours;
mod evaluate;
mod inventory;
mod matcher;
mod moves;
mod oracles;
mod prune;
mod sa_info;
mod screen;
mod search;
mod source;
mod survey;
mod words;

pub use evaluate::{Counts, Evaluation, Solution, SolutionError};
pub use inventory::Inventory;
pub use matcher::{Embed, Likeness, Matcher, Widget};
pub use prune::judge;
pub use sa_info::SaInfoError;
pub use screen::Shown;
pub(crate) use screen::actions_on;
pub use search::{Devices, Draft, transfer};
