//! `tandem transfer` and its campaign.
