//! Carries a GUI test from one app to another, and scores transferred tests.
//!
//! `source` reads the test and `candidates` a screen of the target, and `matcher` compares their widgets.
//! `search` tries the `moves`, `values`, `assertions` and `detours` that these suggest, in the order
//! that their `features` give, and `proof` shows that an oracle can fail. `prune` keeps what is needed and `align` pairs it with the source.
//! `rivals` and `removal` ask whether it is the same feature, and `verdict` judges the replay.

mod align;
mod assertions;
mod candidates;
mod detours;
mod evaluate;
mod features;
mod inventory;
mod matcher;
mod moves;
mod oracles;
mod proof;
mod prune;
mod removal;
mod rivals;
mod sa_info;
mod screen;
mod search;
mod source;
mod values;
mod verdict;
mod words;

pub use evaluate::{Counts, Evaluation, Solution, SolutionError};
pub use features::{Evidence, Feature, Weights};
pub use inventory::Inventory;
pub use matcher::{Embed, Likeness, Matcher, Widget};
pub use moves::Move;
pub use sa_info::SaInfoError;
pub use search::{Devices, Draft, Link, rehearse, transfer};
pub use verdict::judge;
