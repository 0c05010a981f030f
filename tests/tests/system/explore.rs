//! The `explore` campaign.
