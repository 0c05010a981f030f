//! The report, from shard results to files.

mod files;
mod fold;
mod limits;
mod samples;
mod setdroid;
mod verdict;
