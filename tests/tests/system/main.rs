//! Whole-system tests: the `tandem` binary and real servers, as separate processes.

mod bad_input;
mod benchmark;
mod browser;
mod campaign_files;
mod clues;
mod cluster;
mod coordinator;
mod device_commands;
mod driver;
mod emulators;
mod explore;
mod findings;
mod intent_summaries;
mod intents;
mod jvm;
mod processes;
mod recovery;
mod run;
mod setdroid;
mod sim_clients;
mod standard;
mod strategies;
mod tarpits;
mod tracing;
mod transfer;
mod usage;
