//! `tandem watch`

use tandem_shared::outcome::Exit;

use crate::{client::ClientArgs, judgement::JudgementArgs, output};

#[derive(clap::Args)]
pub struct Args {
    /// The campaign's id
    id: String,
    #[command(flatten)]
    judgement: JudgementArgs,
    #[command(flatten)]
    client: ClientArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let judgement = args.judgement.read(None)?;
    let client = args.client.connect()?;
    client.watch(&args.id).await?;
    let mut report = client.fold(&args.id).await?;
    judgement.apply(&mut report);
    output::report(&report, args.client.json)?;
    Ok(report.exit())
}
