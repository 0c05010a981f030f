//! Matches widgets between apps, and scores transferred tests.
