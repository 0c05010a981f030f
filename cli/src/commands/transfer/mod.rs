//! `tandem transfer`

use tandem_shared::outcome::Exit;

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_args: Args) -> anyhow::Result<Exit> {
    anyhow::bail!("this build has no `tandem transfer`")
}
