//! Tokens, roles and certificates, on every call of every service.

use std::fs;

use anyhow::{Context, Result};
use prost::Message;
use tandem_proto::v1::{self, CampaignState};
use tandem_tests::{EtcdMember, Farm, free_port, http_get};
use tonic::{Code, Request, Status, transport::Channel};
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};
use tonic_reflection::pb::v1::{
    ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
    server_reflection_request::MessageRequest, server_reflection_response::MessageResponse,
};

use super::{Api, code, eventually, pki::Pki};

const HEALTH: &str = "/grpc.health.v1.Health/Check";
const REFLECTION: [&str; 2] = [
    "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
];

/// The path of every call in the protos, so that none can be added and go untested.
fn every_call() -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for file in prost_types::FileDescriptorSet::decode(tandem_proto::DESCRIPTORS)?.file {
        for service in &file.service {
            let prefix = format!("/{}.{}", file.package(), service.name());
            paths.extend(service.method.iter().map(|call| format!("{prefix}/{}", call.name())));
        }
    }
    Ok(paths.into_iter().chain(REFLECTION.map(String::from)).collect())
}

/// Makes a call with one message, and gives the first of the answer.
async fn send<Answer: Message + Default + 'static>(
    channel: &Channel,
    path: &str,
    token: Option<&str>,
    message: impl Message + 'static,
) -> Result<Result<Answer, Status>> {
    let mut request = Request::new(tokio_stream::once(message));
    if let Some(token) = token {
        request.metadata_mut().insert("authorization", format!("Bearer {token}").parse()?);
    }
    let mut client = tonic::client::Grpc::new(channel.clone());
    client.ready().await?;
    Ok(match client.streaming(request, path.parse()?, tonic_prost::ProstCodec::default()).await {
        Ok(mut answer) => answer.get_mut().message().await.map(Option::unwrap_or_default),
        Err(status) => Err(status),
    })
}

async fn call(channel: &Channel, path: &str, token: Option<&str>) -> Result<Result<(), Status>> {
    send(channel, path, token, ()).await
}

const ROLES: [&str; 4] = ["agent", "viewer", "submitter", "operator"];
const NAMES: [&str; 2] = ["owner", "stranger"];
const PAGES: [&str; 7] = [
    "GET /",
    "GET /campaigns/ID",
    "GET /campaigns/ID/findings",
    "GET /devices",
    "GET /hosts",
    "GET /metrics",
    "POST /campaigns/ID/cancel",
];

/// The roles that may make a call under the name of the campaign's owner, and under another.
fn roles_allowed(path: &str) -> [&'static [&'static str]; 2] {
    match path.rsplit('/').next().unwrap_or_default() {
        "Work" | "WriteArtifacts" => [&["agent"]; 2],
        "ReadArtifact" | "StatArtifact" | "ServerReflectionInfo" => [&ROLES; 2],
        "SubmitCampaign" | "UploadFile" => [&["submitter", "operator"]; 2],
        "CancelCampaign" | "DeleteCampaign" | "cancel" => {
            [&["submitter", "operator"], &["operator"]]
        }
        call if path.starts_with("GET")
            || ["Get", "List", "Watch"].iter().any(|verb| call.starts_with(verb)) =>
        {
            [&["viewer", "submitter", "operator"]; 2]
        }
        _ => [&["operator"]; 2],
    }
}

fn token(role: &str, name: &str) -> String {
    format!("{role}-{name}-secret-0123456789")
}

/// A leader and a follower with mutual TLS, where each name has a token for each role.
async fn guarded_farm(pki: &Pki, etcd: &EtcdMember) -> Result<Farm> {
    let line = |role, name| format!("{role} {name} {}\n", token(role, name));
    fs::write(
        pki.path("tokens"),
        ROLES.map(|role| NAMES.map(|name| line(role, name)).concat()).concat(),
    )?;
    let farm = Farm::of(2, &[], pki.environment(&etcd.url))?;
    for coordinator in &farm.coordinators {
        let (channel, token) =
            (pki.channel(coordinator.port, "ours", Some("ours"))?, token("viewer", "owner"));
        let list = async || call(&channel, "/tandem.v1.FarmService/ListAgents", Some(&token)).await;
        eventually("a way to the leader", async || matches!(list().await, Ok(Ok(())))).await?;
    }
    Ok(farm)
}

async fn as_owner<Answer: Message + Default + 'static>(
    channel: &Channel,
    call: &str,
    message: impl Message + 'static,
) -> Result<Result<Answer, Status>> {
    let path = format!("/tandem.v1.CampaignService/{call}");
    send(channel, &path, Some(&token("submitter", "owner")), message).await
}

/// A new campaign of the owner's, as a request that fits every call that names only a campaign.
async fn new_campaign(channel: &Channel, is_ended: bool) -> Result<v1::GetCampaignRequest> {
    let request = v1::SubmitCampaignRequest {
        document: "app.package = 'org.example'".into(),
        ..Default::default()
    };
    let answer: v1::SubmitCampaignResponse = as_owner(channel, "SubmitCampaign", request).await??;
    let named = v1::GetCampaignRequest { campaign_id: answer.campaign.unwrap_or_default().id };
    if is_ended {
        as_owner::<()>(channel, "CancelCampaign", named.clone()).await??;
    }
    Ok(named)
}

/// None if it has been deleted.
async fn state_of(
    channel: &Channel,
    named: &v1::GetCampaignRequest,
) -> Result<Option<CampaignState>> {
    let answer = as_owner::<v1::GetCampaignResponse>(channel, "GetCampaign", named.clone()).await?;
    Ok(answer.ok().map(|answer| answer.campaign.unwrap_or_default().state()))
}

#[tokio::test]
async fn every_call_with_every_role_as_owner_and_as_stranger_on_leader_and_follower() -> Result<()>
{
    let (pki, etcd) = (Pki::make()?, EtcdMember::start(&[])?);
    let farm = guarded_farm(&pki, &etcd).await?;
    let paths: Vec<_> = every_call()?.into_iter().chain(PAGES.map(String::from)).collect();
    for port in farm.coordinators.iter().map(|coordinator| coordinator.port) {
        let channel = pki.channel(port, "ours", Some("ours"))?;
        for path in &paths {
            let [deletes, cancels] =
                ["delete", "cancel"].map(|verb| path.to_lowercase().contains(verb));
            for (name, allowed) in NAMES.into_iter().zip(roles_allowed(path)) {
                for role in ROLES {
                    let (named, token) =
                        (new_campaign(&channel, deletes).await?, token(role, name));
                    let before = state_of(&channel, &named).await?;
                    let outcome = if !path.starts_with('/') {
                        pki.http(port, &path.replace("ID", &named.campaign_id), &token)?
                    } else if path.contains("CampaignService") && !path.ends_with("ListCampaigns") {
                        format!(
                            "{:?}",
                            code(send::<()>(&channel, path, Some(&token), named.clone()).await?)
                        )
                    } else {
                        format!("{:?}", code(call(&channel, path, Some(&token)).await?))
                    };
                    let is_allowed = allowed.contains(&role);
                    let expected: &[_] = match is_allowed {
                        true => &["Ok", "InvalidArgument", "NotFound", "200", "204"],
                        false => &["PermissionDenied", "403"],
                    };
                    let case = format!("{path} as {role} and {name}: {outcome}");
                    assert!(expected.contains(&&*outcome), "{case}");
                    let has_changed = state_of(&channel, &named).await? != before;
                    assert_eq!(has_changed, is_allowed && (deletes || cancels), "{case}");
                }
            }
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_wrong_token_or_certificate_is_refused_on_every_call_of_leader_and_follower() -> Result<()>
{
    let (pki, etcd) = (Pki::make()?, EtcdMember::start(&[])?);
    let farm = guarded_farm(&pki, &etcd).await?;
    for coordinator in &farm.coordinators {
        let port = coordinator.port;
        let trusted = pki.channel(port, "ours", Some("ours"))?;
        assert_eq!(code(call(&trusted, HEALTH, None).await?), Code::Ok);
        for path in every_call()? {
            for wrong in [None, Some(""), Some("viewer-owner-secret-012345678")] {
                assert_eq!(
                    code(call(&trusted, &path, wrong).await?),
                    Code::Unauthenticated,
                    "{path}"
                );
            }
        }
        let strangers = [
            pki.channel(port, "ours", Some("theirs"))?,
            pki.channel(port, "ours", None)?,
            pki.channel(port, "theirs", Some("ours"))?,
        ];
        let plain = Channel::from_shared(format!("http://127.0.0.1:{port}"))?.connect_lazy();
        for path in every_call()?.into_iter().chain([HEALTH.to_owned()]) {
            let token = token(roles_allowed(&path)[0][0], "owner");
            for stranger in &strangers {
                let outcome = call(stranger, &path, Some(&token)).await?;
                // Only a status that the client made itself, from a broken connection, has a source.
                let refused =
                    outcome.is_err_and(|status| std::error::Error::source(&status).is_some());
                assert!(refused, "{path}");
            }
            assert_eq!(
                code(call(&plain, &path, Some(&token)).await?),
                Code::FailedPrecondition,
                "{path}"
            );
        }
        assert!(!coordinator.process.stderr().contains("secret-0123456789"));
    }
    Ok(())
}

#[tokio::test]
async fn metrics_need_a_token_except_on_the_probe_port_which_serves_nothing_else() -> Result<()> {
    let (tokens, probe) = (tempfile::NamedTempFile::new()?, free_port()?);
    fs::write(&tokens, "viewer 0123456789abcdef")?;
    let (path, address) = (tokens.path().display().to_string(), format!("127.0.0.1:{probe}"));
    let farm = Farm::start(&["--tokens-file", &path, "--probe-listen", &address])?;
    let refusal = http_get(farm.coordinators[0].port, "/metrics").err().context("it was served")?;
    assert!(refusal.to_string().contains("401"), "{refusal}");
    assert!(http_get(probe, "/metrics")?.contains("\ntandem_calls_refused_total 1\n"));
    let channel = Channel::from_shared(format!("http://{address}"))?.connect().await?;
    assert_eq!(code(call(&channel, HEALTH, None).await?), Code::Ok);
    for path in every_call()? {
        assert_eq!(code(call(&channel, &path, None).await?), Code::Unimplemented, "{path}");
    }
    Ok(())
}

#[tokio::test]
async fn health_follows_the_leader_and_reflection_lists_the_services() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let artifacts = format!("file://{}", dir.path().display());
    let etcd = EtcdMember::start(&[])?;
    let farm = Farm::start(&["--etcd", &etcd.url, "--artifacts", &artifacts])?;
    let Api(channel) = Api::at(&farm, 0).await?;
    let is = async |service: &str, status| {
        let request = HealthCheckRequest { service: service.into() };
        let answer = HealthClient::new(channel.clone()).check(request).await;
        answer.is_ok_and(|answer| answer.into_inner().status() == status)
    };
    eventually("health", async || is("", ServingStatus::Serving).await).await?;
    drop(etcd);
    eventually("ill health", async || is("", ServingStatus::NotServing).await).await?;
    assert!(is("liveness", ServingStatus::Serving).await);
    assert_eq!(code(Api(channel.clone()).get("any").await), Code::Unavailable);

    let message_request = Some(MessageRequest::ListServices(String::new()));
    let request =
        tokio_stream::once(ServerReflectionRequest { message_request, host: String::new() });
    let mut answers = ServerReflectionClient::new(channel).server_reflection_info(request).await?;
    let answer = answers.get_mut().message().await?.and_then(|answer| answer.message_response);
    let Some(MessageResponse::ListServicesResponse(list)) = answer else {
        anyhow::bail!("{answer:?}")
    };
    assert_eq!(list.service.iter().filter(|one| one.name.starts_with("tandem.v1.")).count(), 4);
    Ok(())
}
