//! Folds a campaign's committed results into its report, and writes the report's folder.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use futures::{StreamExt, TryStreamExt, stream};
use tandem_proto::v1::{self, AttemptState, CampaignState, ShardState};
use tandem_report::{Ending, Failure, Fold, Folder, Report, Shard, ShardOutcome};
use tandem_shared::{
    campaign::FileRef, result::ShardResult, store::Key, stored::Stored, trace::Trace,
};

use super::{Client, campaigns::service};
use crate::{failure::OrBadInput, output};

/// The part of a report's folder that is laid out as an artifact store.
pub const ARTIFACTS: &str = "artifacts";
const DOWNLOADS_AT_ONCE: usize = 8;

#[derive(clap::Args)]
pub struct ReportArgs {
    /// The folder to write the report in
    #[arg(long, env = "TANDEM_OUT", value_name = "DIR", default_value = "tandem-report")]
    pub out: PathBuf,
    /// An earlier report; only findings that it does not have fail this one
    #[arg(long, env = "TANDEM_BASELINE", value_name = "DIR")]
    baseline: Option<PathBuf>,
}

impl ReportArgs {
    pub fn read_baseline(&self) -> anyhow::Result<Option<Report>> {
        self.baseline.as_deref().map(Report::read).transpose().or_bad_input()
    }
}

/// A report on disk.
pub struct Written {
    pub report: Report,
    /// Its `index.html`.
    pub page: PathBuf,
}

impl Written {
    /// Prints the summary and where the report is, or else all of `report.json`.
    pub fn print(&self, json: bool) -> anyhow::Result<()> {
        output::report(&self.report, json)?;
        let page = std::path::absolute(&self.page)?;
        let place = format!("Report: {}", page.display());
        if json {
            output::note(place);
            return Ok(());
        }
        output::line(place)
    }
}

impl Client {
    /// The report on what has been committed so far.
    pub async fn fold(&self, id: &str) -> anyhow::Result<Report> {
        let (campaign, definition) = self.get(id).await?;
        let mut fold = Fold::new(&campaign.id, definition);
        let mut page_token = String::new();
        loop {
            let request = v1::ListShardsRequest {
                campaign_id: campaign.id.clone(),
                page_size: 1000,
                page_token,
                include_results: true,
            };
            let page = self.call(request, async |to, it| service(to).list_shards(it).await).await?;
            for shard in page.shards {
                let (shard, result) = self.settle(&campaign.id, shard).await?;
                fold.add(shard, result);
            }
            page_token = page.next_page_token;
            if page_token.is_empty() {
                return Ok(fold.finish(ending(&campaign), elapsed(&campaign)));
            }
        }
    }

    /// A shard whose result cannot be read counts as failed: work that left no record is no pass.
    async fn settle(
        &self,
        id: &str,
        shard: v1::Shard,
    ) -> anyhow::Result<(Shard, Option<ShardResult>)> {
        let mut summary = summarise(&shard);
        if shard.result_key.is_empty() {
            return Ok((summary, None));
        }
        let bytes = match shard.result_json.into_bytes() {
            inline if !inline.is_empty() => Some(inline),
            _ => self.read(&Key::result(id, shard.index, summary.attempts)).await?,
        };
        let reason = match bytes.map(|bytes| ShardResult::decode(&bytes)) {
            Some(Ok(result)) => return Ok((summary, Some(result))),
            Some(Err(error)) => error.to_string(),
            None => {
                "its result is not in the artifact store; give agents and coordinators the same \
                     --artifacts"
                    .to_owned()
            }
        };
        summary.outcome = ShardOutcome::Failed;
        summary.failures.push(Failure { attempt: summary.attempts, reason, finished_runs: 0 });
        Ok((summary, None))
    }

    /// Writes a campaign's report with its evidence, and with the app's files for `tandem replay`.
    pub async fn write_report(
        &self,
        id: &str,
        out: &Path,
        baseline: Option<&Report>,
    ) -> anyhow::Result<Written> {
        let mut report = self.fold(id).await?;
        if let Some(baseline) = baseline {
            report.compare_with(baseline);
        }
        let mut folder = Folder::create(out).or_bad_input()?;
        let id = &report.campaign.id;
        let mut evidence = stream::iter(report.evidence())
            .map(async |blob| anyhow::Ok((blob, self.read(&Key::blob(id, blob)).await?)))
            .buffer_unordered(DOWNLOADS_AT_ONCE);
        while let Some((blob, bytes)) = evidence.try_next().await? {
            bytes.iter().try_for_each(|bytes| folder.add_evidence(blob, bytes))?;
        }
        drop(evidence);
        if report.everything_seen().next().is_some() {
            let files = report.campaign.definition.files().filter_map(FileRef::blob);
            self.download_all(files.map(Key::file).collect(), out).await?;
        }
        crate::kinds::benchmark::export(self, &report, out).await?;
        Ok(Written { page: folder.finish(&report)?, report })
    }

    /// Adds every run's trace and screens to a report's folder, those of broken attempts too.
    pub async fn download_traces(&self, report: &Report, out: &Path) -> anyhow::Result<()> {
        let id = &report.campaign.id;
        for shard in &report.shards {
            let broken = shard.failures.iter().filter(|failure| failure.finished_runs > 0);
            let broken = broken.map(|failure| failure.attempt);
            let partial =
                broken.map(|number| (number, Key::partial_result(id, shard.index, number)));
            let last = (shard.attempts, Key::result(id, shard.index, shard.attempts));
            for (attempt, key) in partial.chain([last]) {
                let Some(result) = self.download_document::<ShardResult>(&key, out).await? else {
                    continue;
                };
                for run in result.runs {
                    let key = Key::trace(id, shard.index, attempt, run.run);
                    let trace = self.download_document::<Trace>(&key, out).await?;
                    self.download_all(
                        trace.iter().flat_map(|trace| screens(id, trace)).collect(),
                        out,
                    )
                    .await?;
                }
            }
        }
        Ok(())
    }

    async fn download_document<T: Stored>(
        &self,
        key: &Key,
        out: &Path,
    ) -> anyhow::Result<Option<T>> {
        let root = out.join(ARTIFACTS);
        if !self.download(key, &root).await? {
            return Ok(None);
        }
        Ok(Some(T::decode(&std::fs::read(root.join(key.to_string()))?)?))
    }

    async fn download_all(&self, keys: BTreeSet<Key>, out: &Path) -> anyhow::Result<()> {
        let root = out.join(ARTIFACTS);
        let download = async |key: Key| {
            if !self.download(&key, &root).await? {
                tracing::warn!(%key, "the artifact store has lost an artifact");
            }
            Ok(())
        };
        stream::iter(keys).map(download).buffer_unordered(DOWNLOADS_AT_ONCE).try_collect().await
    }
}

fn screens(id: &str, trace: &Trace) -> Vec<Key> {
    let moments = trace.episodes.iter().flat_map(|episode| &episode.moments);
    let frames = moments.flat_map(|moment| moment.reference.iter().chain(&moment.mutant));
    let blobs = frames.flat_map(|frame| frame.screenshot.into_iter().chain([frame.screen]));
    blobs.map(|blob| Key::blob(id, blob)).collect()
}

fn summarise(shard: &v1::Shard) -> Shard {
    let fruitless = shard
        .attempts
        .iter()
        .filter(|attempt| matches!(attempt.state(), AttemptState::Broken | AttemptState::Returned));
    let failure = |attempt: &v1::Attempt| Failure {
        attempt: attempt.number,
        reason: attempt.problem.clone(),
        finished_runs: attempt.runs_finished.into(),
    };
    Shard {
        index: shard.index,
        outcome: match shard.state() {
            ShardState::Completed => ShardOutcome::Completed,
            ShardState::Failed => ShardOutcome::Failed,
            ShardState::Cancelled => ShardOutcome::Cancelled,
            ShardState::Running | ShardState::Retrying | ShardState::Unspecified => {
                ShardOutcome::Unfinished
            }
        },
        attempts: shard.attempts.last().map_or(0, |attempt| attempt.number),
        failures: fruitless.map(failure).collect(),
    }
}

fn ending(campaign: &v1::Campaign) -> Ending {
    let problems = || campaign.problems.join("; ");
    match campaign.state() {
        CampaignState::Completed => Ending::Completed,
        CampaignState::Cancelled => Ending::Cancelled,
        CampaignState::Incomplete => Ending::Failed(problems()),
        CampaignState::Invalid => Ending::Rejected(problems()),
        _ => Ending::Running,
    }
}

fn elapsed(campaign: &v1::Campaign) -> Duration {
    let time = |stamp: Option<prost_types::Timestamp>| SystemTime::try_from(stamp?).ok();
    let end = time(campaign.end_time).unwrap_or_else(SystemTime::now);
    time(campaign.start_time).and_then(|start| end.duration_since(start).ok()).unwrap_or_default()
}
