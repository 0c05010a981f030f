//! Committed results in; HTML, JSON, JUnit, tables and SetDroid's files out.

mod destination;
mod fold;
mod folder;
mod junit;
pub mod kinds;
mod model;
pub mod page;
mod repeats;
pub mod setdroid;
mod summary;
mod table;
#[cfg(feature = "tarpits")]
pub mod tarpits;
mod verdict;

pub use destination::Destination;
pub use fold::Fold;
pub use folder::{Folder, FolderError};
pub use model::*;
pub use summary::columns;
pub use table::Table;
