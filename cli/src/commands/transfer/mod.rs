//! `tandem transfer`

mod check;
mod evaluate;
mod rank;

use tandem_shared::outcome::Exit;

#[derive(clap::Args)]
#[command(after_help = "To transfer a test: tandem run --kind transfer --test FILE --apk TARGET")]
pub struct Args {
    #[command(subcommand)]
    what: What,
}

#[derive(clap::Subcommand)]
enum What {
    /// Play a test in CraftDroid's format, and say which step fails
    Check(Box<check::Args>),
    /// Score each query's candidates by how like its source widget they are
    Rank(rank::Args),
    /// Score transferred tests against solution files, by CraftDroid's rules
    Evaluate(evaluate::Args),
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    match args.what {
        What::Check(args) => check::run(*args).await,
        What::Rank(args) => rank::run(&args),
        What::Evaluate(args) => evaluate::run(&args),
    }
}
