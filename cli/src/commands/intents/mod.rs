//! `tandem intents`: what exported activities read, and suites of Intents for them.

mod cover;
mod exposure;
mod model;
mod summarize;

use tandem_shared::outcome::Exit;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show what each exported activity reads from its Intent
    Summarize(summarize::Args),
    /// Predict which activities are exported by mistake
    Exposure(exposure::Args),
    /// Make the model and the suite of Intents for each exported activity
    Model(model::Args),
    /// Make a covering array for any ACTS model
    Cover(cover::Args),
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    match args.command {
        Command::Summarize(args) => summarize::run(&args),
        Command::Exposure(args) => exposure::run(&args),
        Command::Model(args) => model::run(&args),
        Command::Cover(args) => cover::run(&args),
    }
}
