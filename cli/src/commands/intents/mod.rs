//! `tandem intents`: what exported activities read, and suites of Intents for them.

mod exposure;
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
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    match args.command {
        Command::Summarize(args) => summarize::run(&args),
        Command::Exposure(args) => exposure::run(&args),
    }
}
