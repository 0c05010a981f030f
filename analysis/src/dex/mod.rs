//! Reads DEX code.
