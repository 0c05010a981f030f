//! `tandem drain`

use std::time::Duration;

use anyhow::Context;
use serde_json::json;
use tandem_proto::v1::{DrainAgentRequest, farm_service_client::FarmServiceClient};
use tandem_shared::outcome::Exit;

use super::agents;
use crate::{client::ClientArgs, output};

const POLL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// The agent's name, as `tandem agents` shows it
    agent: String,
    /// Give it work again instead
    #[arg(long, env = "TANDEM_RESUME")]
    resume: bool,
    /// Return only once its running shards have ended, so that its host can be stopped
    #[arg(long, env = "TANDEM_WAIT")]
    wait: bool,
    #[command(flatten)]
    client: ClientArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let request = DrainAgentRequest { agent: args.agent, resume: args.resume };
    let drain = async |to, it| FarmServiceClient::new(to).drain_agent(it).await;
    let client = args.client.connect()?;
    let answer = client.call(request, drain).await?;
    let mut agent = answer.agent.context("the coordinator's answer has no agent")?;
    let mut announced = 0;
    while args.wait && !args.resume && agent.attempts > 0 {
        if std::mem::replace(&mut announced, agent.attempts) != agent.attempts {
            output::note(format_args!("waiting; shards running: {}", agent.attempts));
        }
        tokio::time::sleep(POLL).await;
        let listed = agents::list(&client).await?.into_iter().find(|it| it.name == agent.name);
        agent = listed
            .filter(|it| it.draining)
            .context("someone has resumed or forgotten the agent")?;
    }
    if args.client.json {
        output::json(
            &json!({ "agent": agent.name, "draining": agent.draining, "shards": agent.attempts }),
        )?;
    } else {
        let state = if agent.draining { "takes no new work" } else { "takes work" };
        let name = output::plain(&agent.name);
        output::line(format_args!("{name} {state}; shards running: {}", agent.attempts))?;
    }
    Ok(Exit::Clean)
}
