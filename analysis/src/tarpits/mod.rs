//! Finds where an exploration got stuck.
