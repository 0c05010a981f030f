//! `tandem agents`

use serde_json::{Value, json};
use tandem_proto::v1::{
    Agent, AgentState, ForgetAgentRequest, ListAgentsRequest,
    farm_service_client::FarmServiceClient,
};
use tandem_shared::outcome::Exit;

use crate::{
    client::{Client, ClientArgs},
    output,
};

#[derive(clap::Args)]
pub struct Args {
    /// First take this lost or stopped agent off the list. Needs the operator role
    #[arg(long, env = "TANDEM_FORGET", value_name = "AGENT")]
    forget: Option<String>,
    #[command(flatten)]
    client: ClientArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let client = args.client.connect()?;
    if let Some(agent) = args.forget {
        let forget = async |to, it| FarmServiceClient::new(to).forget_agent(it).await;
        client.call(ForgetAgentRequest { agent }, forget).await?;
    }
    let agents = list(&client).await?;
    if args.client.json {
        output::json(&json!({ "agents": agents.iter().map(describe).collect::<Vec<_>>() }))?;
    } else {
        let header = ["AGENT", "STATE", "VERSION", "DEVICES", "SHARDS", "LAST HEARD FROM", "NOTE"];
        output::table(header, agents.iter().map(row))?;
    }
    Ok(Exit::Clean)
}

pub(super) async fn list(client: &Client) -> anyhow::Result<Vec<Agent>> {
    let page = async |to, page_token| {
        let request = ListAgentsRequest { page_size: 1000, page_token };
        let page = FarmServiceClient::new(to).list_agents(request).await?.into_inner();
        Ok((page.agents, page.next_page_token))
    };
    client.all(page).await
}

fn state(agent: &Agent) -> &'static str {
    match agent.state() {
        AgentState::Connected => "connected",
        AgentState::Unspecified if agent.connected => "connected",
        AgentState::Silent | AgentState::Unspecified => "silent",
        AgentState::Lost => "lost",
        AgentState::Stopped => "stopped",
    }
}

fn describe(agent: &Agent) -> Value {
    json!({
        "name": agent.name,
        "state": state(agent),
        "version": agent.version,
        "draining": agent.draining,
        "reason": Some(&agent.reason).filter(|reason| !reason.is_empty()),
        "devices": agent.devices,
        "shards": agent.attempts,
        "last_seen": agent.last_seen_time.map(|time| time.to_string()),
    })
}

fn row(agent: &Agent) -> [String; 7] {
    let is_drained = agent.draining && agent.reason.is_empty();
    [
        agent.name.clone(),
        state(agent).to_owned(),
        agent.version.clone(),
        agent.devices.to_string(),
        agent.attempts.to_string(),
        output::moment(agent.last_seen_time),
        if is_drained { "drained".to_owned() } else { agent.reason.clone() },
    ]
}
