//! What each kind of campaign adds to the campaign file and to a shard's result.

pub mod benchmark;
pub mod explore;
pub mod intents;
pub mod transfer;

use crate::campaign::{Campaign, CampaignError, Cell, FileRef};

/// A kind's table in the campaign file.
pub(crate) trait KindTable {
    /// Checks what can be checked without a file or a device.
    fn check(&self, _campaign: &Campaign) -> Result<(), CampaignError> {
        Ok(())
    }

    /// The files that it refers to.
    fn files(&self) -> Vec<&FileRef> {
        Vec::new()
    }

    /// The same files, so that paths can be replaced by uploads.
    fn files_mut(&mut self) -> Vec<&mut FileRef> {
        Vec::new()
    }

    /// What becomes of one cell of apps by selectors.
    fn cells<'a>(&self, cell: Cell<'a>) -> Vec<Cell<'a>> {
        vec![cell]
    }

    /// The runs of each cell, if the kind has its own way to count them.
    fn runs(&self, _campaign: &Campaign) -> Option<u64> {
        None
    }
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
