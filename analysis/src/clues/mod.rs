//! How close a run came to a known bug.
