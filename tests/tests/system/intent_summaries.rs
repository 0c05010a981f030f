//! The static part of `tandem intents`.
