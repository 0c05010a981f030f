//! The `intents` campaign.
