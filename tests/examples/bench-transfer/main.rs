//! Measures the widget matcher on labelled queries, and whole transfers on families of simulated
//! apps. The method is in `docs/transfer.md`.

mod families;
mod matcher;

use std::{path::PathBuf, process::ExitCode};

use clap::Parser;
use tandem_agent::model::ModelFiles;

#[derive(Parser)]
struct Args {
    #[command(subcommand)]
    benchmark: Benchmark,
    /// A folder that holds the model [default: download it on first use]
    #[arg(long, global = true, env = "TANDEM_MODEL")]
    model: Option<PathBuf>,
    /// Compare labels by the words that they share
    #[arg(long, global = true)]
    no_model: bool,
}

#[derive(clap::Subcommand)]
enum Benchmark {
    /// Top-1 and MRR on queries that have a `category` and an `answer`
    Matcher { queries: PathBuf },
    /// Precision and recall of whole transfers
    Families(families::Args),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<ExitCode> {
    let args = Args::parse();
    let is_check = matches!(&args.benchmark, Benchmark::Families(families) if families.check);
    let model = match &args.model {
        _ if args.no_model || is_check => None,
        Some(folder) => Some(ModelFiles::in_folder(folder)?),
        None => Some(ModelFiles::fetch(|_, _| {}).await?),
    };
    let sound = match &args.benchmark {
        Benchmark::Matcher { queries } => matcher::run(queries, model).map(|()| true)?,
        Benchmark::Families(families) => families::run(families, model.as_ref()).await?,
    };
    Ok(if sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
