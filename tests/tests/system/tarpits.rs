//! `tandem tarpits`.
