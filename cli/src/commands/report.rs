//! `tandem report`

use tandem_shared::outcome::Exit;

use crate::client::{ClientArgs, ReportArgs, reporting_to};

#[derive(clap::Args)]
pub struct Args {
    /// The campaign's id
    id: String,
    #[command(flatten)]
    report: ReportArgs,
    /// Also fetch every run's trace and screens, which `tandem export` needs
    #[arg(long, env = "TANDEM_TRACES")]
    traces: bool,
    #[command(flatten)]
    client: ClientArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let written = reporting_to(&args.report.out, async |destination| {
        let judgement = args.report.judgement()?;
        let client = args.client.connect()?;
        let written =
            client.write_report(&args.id, destination, |report| judgement.apply(report)).await?;
        if args.traces {
            client.download_traces(&written.report, &written.folder).await?;
        }
        Ok(written)
    })
    .await?;
    written.print(args.client.json)?;
    Ok(written.report.exit())
}
