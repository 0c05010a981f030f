//! The report, from shard results to files.

mod files;
mod fold;
mod life;
mod limits;
mod samples;
mod setdroid;
mod verdict;
