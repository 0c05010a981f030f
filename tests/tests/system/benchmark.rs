//! `tandem clues` and the `benchmark` campaign.
