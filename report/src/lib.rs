//! Committed results in; HTML, JSON, JUnit, tables and SetDroid's files out.

mod baseline;
mod code;
mod destination;
mod fold;
mod folder;
mod jacoco;
mod junit;
pub mod kinds;
pub mod markdown;
mod model;
pub mod page;
mod repeats;
mod sarif;
pub mod setdroid;
mod summary;
mod table;
#[cfg(feature = "tarpits")]
pub mod tarpits;
pub mod triage;
mod verdict;

pub use code::{ClassCoverage, CodeCoverage, Point};
pub use destination::Destination;
pub use fold::Fold;
pub use folder::{Folder, FolderError};
pub use junit::{Replayed, render_failure, render_replays};
pub use model::*;
pub use summary::columns;
pub use table::Table;
