//! Submitting, following and listing.

use anyhow::{Context, Result};
use tandem_proto::v1::{
    self, CampaignState, work_request::Message as Up, work_response::Message as Down,
};
use tandem_tests::{EtcdMember, Farm, http_get, tools};
use tonic::{Code, Streaming};

use super::{
    Api, code, eventually,
    scripted::{LONG_LEASE, Scripted, finding, hello},
};

async fn watch(api: &Api, id: &str, token: &str) -> Result<Streaming<v1::WatchCampaignResponse>> {
    let request = v1::WatchCampaignRequest { campaign_id: id.into(), resume_token: token.into() };
    Ok(api.campaigns().watch_campaign(request).await?.into_inner())
}

#[tokio::test]
async fn a_wrong_submission_is_refused_with_its_cause_and_leaves_nothing() -> Result<()> {
    let farm = Farm::start(&[])?;
    let api = Api::at(&farm, 0).await?;
    let junk = api.upload(b"not a zip").await?;
    let apk = api.upload(&std::fs::read(tools().join("apks/settings_apk-debug.apk"))?).await?;
    let invalid = Code::InvalidArgument;
    for (document, code, says) in [
        ("evnts = 5".to_owned(), invalid, "did you mean `events`?"),
        ("{\"runs\": 5}".to_owned(), invalid, "`app` is missing"),
        ("app.apk = '/etc/hostname'".to_owned(), invalid, "is a path"),
        (format!("app.apk = '{junk}'"), invalid, "not an APK"),
        (format!("app = {{apk = '{apk}', package = 'a.b'}}"), invalid, "holds io.appium.settings"),
        (format!("app = {{apk = '{apk}', splits = ['{apk}']}}"), invalid, "is no split"),
        (format!("app.apk = 'sha256:{:064}'", 0), Code::FailedPrecondition, "not been uploaded"),
        (format!("name = '{}", "é".repeat(100_000)), invalid, "line 1"),
        (format!("a = {}", "[".repeat(100_000)), invalid, "line 1"),
        ("#".repeat(300_000), invalid, "larger than 256 KiB"),
    ] {
        let status = api.try_submit(&document, "").await.err().context("it was accepted")?;
        assert!(status.code() == code && status.message().contains(says), "{says}: {status}");
    }
    let listed = api.campaigns().list_campaigns(v1::ListCampaignsRequest::default()).await?;
    assert_eq!(listed.into_inner().campaigns, []);

    let document = format!("\u{feff}\r\n{{\"app\": {{\"apk\": \"{apk}\"}}}}\r\n");
    let campaign = api.try_submit(&document, "key").await?;
    assert_eq!(campaign.packages, ["io.appium.settings"]);
    assert_eq!(campaign.waiting.context("no reason")?.reason(), v1::WaitReason::NoDevices);
    assert_eq!(api.try_submit(&document, "key").await?.id, campaign.id);
    assert_eq!(code(api.try_submit("app.package = 'a'", "key").await), Code::AlreadyExists);
    assert!(
        api.get(&campaign.id).await?.document_json.contains(r#""package":"io.appium.settings""#)
    );
    assert_eq!(code(api.get("../other").await), Code::NotFound);
    Ok(())
}

#[tokio::test]
async fn a_watch_resumes_after_a_crash_and_sends_each_finding_once() -> Result<()> {
    let mut farm = Farm::start(&LONG_LEASE)?;
    let api = Api::at(&farm, 0).await?;
    let id = api.submit("runs = 2\nignore.findings = ['known']").await?;
    let mut agent = Scripted::join(&api, hello("a", 2)).await?;
    let job = agent.assignment().await?;
    let mut stream = watch(&api, &id, "").await?;
    for id in ["known", "early"] {
        let (attempt, finding) = (job.attempt.clone(), Some(finding(id)));
        agent.say(Up::FindingConfirmed(v1::FindingConfirmed { attempt, finding })).await?;
    }
    let mut last = v1::WatchCampaignResponse::default();
    while last.findings.is_empty() {
        last = stream.message().await?.context("the watch ended")?;
    }
    assert_eq!(last.findings, [v1::Finding { attempt: 1, ..finding("early") }]);

    farm.coordinators[0].restart()?;
    let api = Api::at(&farm, 0).await?;
    let held = v1::HeldAttempt { attempt: job.attempt.clone(), serials: job.serials.clone() };
    let mut agent =
        Scripted::join(&api, v1::Hello { attempts: vec![held], ..hello("a", 2) }).await?;
    let findings = vec![finding("early"), finding("late")];
    assert!(agent.finish(&job, v1::AttemptResult { findings, ..Default::default() }).await?);
    let mut stream = watch(&api, &id, &last.resume_token).await?;
    let mut sent = Vec::new();
    while let Some(next) = stream.message().await? {
        sent.extend(next.findings);
        last.campaign = next.campaign;
    }
    assert_eq!(sent, [v1::Finding { attempt: 1, ..finding("late") }]);
    // The result that this agent stored shows no work.
    let end = last.campaign.context("no campaign")?;
    assert_eq!((end.played_out, end.state()), (true, CampaignState::Incomplete));
    assert_eq!(code(watch(&api, &id, "3").await?.message().await), Code::InvalidArgument);
    Ok(())
}

/// Reads a list in pages of two.
macro_rules! paged {
    ($client:expr, $call:ident, $request:expr, $items:ident) => {{
        let (mut request, mut all) = ($request, Vec::new());
        request.page_size = 2;
        loop {
            let page = $client.$call(request.clone()).await?.into_inner();
            assert!(matches!(page.$items.len(), 1 | 2));
            all.extend(page.$items);
            request.page_token = page.next_page_token;
            if request.page_token.is_empty() {
                break all;
            }
        }
    }};
}

#[tokio::test]
async fn every_list_comes_in_pages_that_miss_and_repeat_nothing() -> Result<()> {
    let farm = Farm::start(&LONG_LEASE)?;
    let api = Api::at(&farm, 0).await?;
    let mut agent = Scripted::join(&api, hello("b", 3)).await?;
    let _idle =
        [Scripted::join(&api, hello("a", 1)).await?, Scripted::join(&api, hello("c", 1)).await?];
    let campaign_id = api.submit("runs = 99").await?;
    for number in 0..4 {
        let (job, findings) = (agent.assignment().await?, vec![finding(&number.to_string())]);
        assert!(agent.finish(&job, v1::AttemptResult { findings, ..Default::default() }).await?);
    }
    let ids = [campaign_id.clone(), api.submit("").await?, api.submit("").await?];

    let campaigns =
        paged!(api.campaigns(), list_campaigns, v1::ListCampaignsRequest::default(), campaigns);
    assert!(campaigns.iter().map(|campaign| &campaign.id).eq(ids.iter().rev()));
    let request = v1::ListShardsRequest {
        campaign_id: campaign_id.clone(),
        include_results: true,
        ..Default::default()
    };
    let shards = paged!(api.campaigns(), list_shards, request, shards);
    let results: Vec<_> = shards.iter().map(|shard| shard.result_json.as_str()).collect();
    assert_eq!(
        results,
        [r#"{"shard":0}"#, r#"{"shard":1}"#, r#"{"shard":2}"#, r#"{"shard":3}"#, ""]
    );
    assert_eq!(shards[4].state(), v1::ShardState::Running);
    let request = v1::ListFindingsRequest { campaign_id, ..Default::default() };
    let findings = paged!(api.campaigns(), list_findings, request, findings);
    assert!(findings.iter().map(|finding| finding.shard).eq(0..4));
    let agents = paged!(api.farm(), list_agents, v1::ListAgentsRequest::default(), agents);
    assert!(agents.iter().map(|agent| &agent.name).eq(["a", "b", "c"]));
    let devices = paged!(api.farm(), list_devices, v1::ListDevicesRequest::default(), devices);
    let names = devices.into_iter().map(|one| one.agent + &one.info.unwrap_or_default().serial);
    assert!(names.eq(["ad0", "bd0", "bd1", "bd2", "cd0"]));

    let wrong = v1::ListCampaignsRequest { page_token: "x".into(), ..Default::default() };
    assert_eq!(code(api.campaigns().list_campaigns(wrong).await), Code::InvalidArgument);
    let metrics = http_get(farm.coordinators[0].port, "/metrics")?;
    for line in
        ["shards_queued 55", "attempts_total{state=\"accepted\"} 4", "devices{state=\"busy\"} 2"]
    {
        assert!(metrics.contains(&format!("\ntandem_{line}\n")), "{line} in {metrics}");
    }
    Ok(())
}

#[tokio::test]
async fn an_agent_that_is_set_up_wrongly_is_told_why() -> Result<()> {
    let farm = Farm::start(&LONG_LEASE)?;
    let api = Api::at(&farm, 0).await?;
    let mut agent = Scripted::join(&api, hello("a", 2)).await?;
    let twin = v1::Hello { instance: "second".into(), ..hello("a", 2) };
    assert_eq!(code(Scripted::join(&api, twin).await), Code::AlreadyExists);
    for wrong in [hello("", 2), hello("a\nb", 2), hello("big", 1001)] {
        assert_eq!(code(Scripted::join(&api, wrong).await), Code::InvalidArgument);
    }

    let id = api.submit("runs = 1\nscheduling.attempts = 1").await?;
    // The first attempt is free, since it finished a run.
    for _ in 0..2 {
        let job = agent.assignment().await?;
        assert!(!agent.hand_in(&job, v1::AttemptResult::default()).await?);
    }
    let campaign = api.get(&id).await?.campaign.context("no campaign")?;
    assert_eq!(campaign.state(), CampaignState::Incomplete);
    assert!(campaign.problems[0].contains("give both the same --artifacts"), "{campaign:?}");
    Ok(())
}

#[tokio::test]
async fn a_follower_passes_every_call_on_and_takes_over_when_the_leader_leaves() -> Result<()> {
    let (etcd, dir) = (EtcdMember::start(&[])?, tempfile::tempdir()?);
    let artifacts = format!("file://{}", dir.path().display());
    // The lease outlasts the test, so only handing over can make the follower lead.
    let args = ["--etcd", &etcd.url, "--artifacts", &artifacts, "--leader-lease", "1h"];
    let farm = Farm::of(2, &[&args[..], &LONG_LEASE].concat(), Vec::new())?;
    let leader = farm.leader()?;
    let api = Api::at(&farm, 1 - leader).await?;
    eventually("a known leader", async || code(api.get("none").await) == Code::NotFound).await?;
    let id = api.submit("runs = 4").await?;
    let mut agent = Scripted::join(&api, hello("a", 2)).await?;
    let job = agent.assignment().await?;
    assert_eq!(api.cancel(&id).await?, CampaignState::Stopping);
    assert!(matches!(agent.hear().await?, Down::StopAttempt(stop) if stop.want_result));

    farm.coordinators[leader].process.signal(rustix::process::Signal::TERM)?;
    assert_eq!(code(agent.down.message().await), Code::Unavailable);
    eventually("a new leader", async || farm.coordinators[1 - leader].is_leader()).await?;
    let held = v1::HeldAttempt { attempt: job.attempt.clone(), serials: job.serials.clone() };
    let mut agent =
        Scripted::join(&api, v1::Hello { attempts: vec![held], ..hello("a", 2) }).await?;
    assert!(matches!(agent.hear().await?, Down::StopAttempt(stop) if stop.want_result));
    assert!(agent.finish(&job, v1::AttemptResult { partial: true, ..Default::default() }).await?);
    let campaign = api.get(&id).await?.campaign.context("no campaign")?;
    assert_eq!(campaign.state(), CampaignState::Cancelled);
    assert_eq!(campaign.progress.context("no progress")?.runs_finished, 1);
    Ok(())
}
