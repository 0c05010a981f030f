//! One module for each command, with its `Args` and its `run`.

mod agent;
mod agents;
mod cancel;
mod check_setup;
mod clues;
mod completions;
mod coordinator;
mod delete;
mod demo;
mod devices;
mod doctor;
mod drain;
mod export;
mod export_findings;
mod init;
mod inspect;
mod inspect_apk;
mod inspect_capture;
mod intents;
mod list;
mod readmit;
mod replay;
mod report;
mod run;
mod schema;
mod setdroid;
mod setup;
mod sim;
mod strategies;
mod submit;
mod tarpits;
mod transfer;
mod triage;
mod watch;

use tandem_shared::outcome::Exit;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show a kind of campaign on simulated devices; needs nothing installed
    Demo(demo::Args),
    /// Run a campaign on the devices of an adb server, and write a report
    Run(run::Args),
    /// Play only an app's set-up, and show where it ends
    CheckSetup(check_setup::Args),
    /// Record a decision about a finding, or list the decisions
    Triage(triage::Args),
    /// Play a finding, all findings or a whole run again, and say whether the defect recurs
    Replay(Box<replay::Args>),
    /// Fetch the two on-device helpers
    Setup(setup::Args),
    /// Check the host and the devices, and say which strategies work on each
    Doctor(doctor::Args),
    /// Find where explorations got stuck, in traces
    Tarpits(tarpits::Args),
    /// Say how close runs of testing tools came to known bugs
    Clues(clues::Args),
    /// Analyse exported activities, and make covering arrays
    Intents(intents::Args),
    /// Check, rank and score tests that are moved between apps
    Transfer(transfer::Args),
    /// Show what Tandem reads from a file
    Inspect(inspect::Args),
    /// Write a report as a table or in another tool's layout, or a finding as a flow or as Markdown
    Export(export::Args),
    /// Take SetDroid's command line and write its output
    Setdroid(setdroid::Args),
    /// Write a commented campaign file for an APK
    Init(init::Args),
    /// Print the JSON Schema of campaign files
    Schema(schema::Args),
    /// Serve simulated devices over adb
    Sim(sim::Args),
    /// Schedule campaigns over the agents of a farm
    Coordinator(coordinator::Args),
    /// Lend this host's devices to a farm
    Agent(agent::Args),
    /// Queue a campaign on a farm, and print its id
    Submit(submit::Args),
    /// Follow a campaign until it ends
    Watch(watch::Args),
    /// Write a campaign's report
    Report(report::Args),
    /// List a farm's campaigns
    List(list::Args),
    /// Stop a campaign, keeping what it has done
    Cancel(cancel::Args),
    /// Forget a campaign, and free its artifacts
    Delete(delete::Args),
    /// List a farm's agents, with those that are lost
    Agents(agents::Args),
    /// List a farm's devices
    Devices(devices::Args),
    /// Give an agent no new work
    Drain(drain::Args),
    /// End a device's quarantine
    Readmit(readmit::Args),
    /// List the strategies
    Strategies(strategies::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

impl Command {
    pub async fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Tarpits(args) => tarpits::run(args).await,
            Self::Clues(args) => clues::run(args).await,
            Self::Intents(args) => intents::run(args).await,
            Self::Transfer(args) => transfer::run(args).await,
            Self::Setup(args) => setup::run(args).await,
            Self::Doctor(args) => doctor::run(args).await,
            Self::Inspect(args) => inspect::run(args).await,
            Self::Export(args) => export::run(args).await,
            Self::Setdroid(args) => setdroid::run(args).await,
            Self::Init(args) => init::run(args).await,
            Self::Schema(args) => schema::run(args).await,
            Self::Sim(args) => sim::run(args).await,
            Self::Demo(args) => demo::run(args).await,
            Self::CheckSetup(args) => check_setup::run(args).await,
            Self::Triage(args) => triage::run(args).await,
            Self::Run(args) => run::run(args).await,
            Self::Coordinator(args) => coordinator::run(args).await,
            Self::Replay(args) => replay::run(*args).await,
            Self::Agent(args) => agent::run(args).await,
            Self::Submit(args) => submit::run(args).await,
            Self::Watch(args) => watch::run(args).await,
            Self::Report(args) => report::run(args).await,
            Self::List(args) => list::run(args).await,
            Self::Cancel(args) => cancel::run(args).await,
            Self::Delete(args) => delete::run(args).await,
            Self::Agents(args) => agents::run(args).await,
            Self::Devices(args) => devices::run(args).await,
            Self::Drain(args) => drain::run(args).await,
            Self::Readmit(args) => readmit::run(args).await,
            Self::Strategies(args) => strategies::run(args).await,
            Self::Completions(args) => completions::run(args).await,
        }
    }

    /// The name that a long-running server has in traces.
    pub fn server_name(&self) -> Option<&'static str> {
        match self {
            Self::Coordinator(_) => Some("tandem-coordinator"),
            Self::Agent(_) => Some("tandem-agent"),
            _ => None,
        }
    }
}
