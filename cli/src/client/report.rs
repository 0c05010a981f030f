//! Folds a campaign's committed results into its report, and writes the report's folder.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use futures::{StreamExt, TryStreamExt, stream};
use tandem_coordinator::results::Gathered;
use tandem_proto::v1::{self, CampaignState};
use tandem_report::{Destination, Ending, Fold, Folder, Report};
use tandem_shared::{
    campaign::FileRef, coverage::MethodList, result::ShardResult, store::Key, stored::Stored,
    trace::Trace,
};

use super::{Client, campaigns::service};
use crate::{
    failure::{OrBadInput, describe},
    judgement::{Judgement, JudgementArgs},
    output,
};

/// The part of a report's folder that is laid out as an artifact store.
pub const ARTIFACTS: &str = "artifacts";
pub const DEFAULT_OUT: &str = "tandem-report";
const DOWNLOADS_AT_ONCE: usize = 8;

#[derive(clap::Args)]
pub struct ReportArgs {
    /// The folder to write the report in
    #[arg(long, env = "TANDEM_OUT", value_name = "DIR", default_value = DEFAULT_OUT)]
    pub out: PathBuf,
    #[command(flatten)]
    judgement: JudgementArgs,
}

impl ReportArgs {
    pub fn judgement(&self) -> anyhow::Result<Judgement> {
        self.judgement.read(Some(&self.out))
    }
}

/// Has `work` write a report in `out`, and leaves a failing `junit.xml` there if it writes none.
pub async fn reporting_to(
    out: &Path,
    work: impl AsyncFnOnce(&Destination) -> anyhow::Result<Written>,
) -> anyhow::Result<Written> {
    let destination = Destination::claim(out).or_bad_input()?;
    let written = work(&destination).await;
    written.inspect_err(|error| destination.failed(&describe(error)))
}

/// A report on disk.
pub struct Written {
    pub report: Report,
    pub folder: PathBuf,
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
                let read = |key| async move { self.read(&key).await };
                Gathered::read(&campaign.id, shard, read).await?.add_to(&mut fold);
            }
            page_token = page.next_page_token;
            if page_token.is_empty() {
                let mut report = fold.finish(ending(&campaign), elapsed(&campaign));
                let time = campaign.submit_time.map(|time| time.to_string());
                report.campaign.date =
                    time.and_then(|time| Some(time.split_once('T')?.0.to_owned()));
                report.campaign.device_seconds = campaign.progress.map(|it| it.device_seconds);
                report.campaign.owner = Some(campaign.owner).filter(|owner| !owner.is_empty());
                return Ok(report);
            }
        }
    }

    async fn describe_code(&self, report: &mut Report) -> anyhow::Result<()> {
        for mut code in std::mem::take(&mut report.code) {
            let stored = self.read(&Key::blob(&report.campaign.id, code.list)).await?;
            match stored.map(|bytes| MethodList::decode(&bytes)).transpose()? {
                Some(list) => {
                    code.describe(list);
                    report.code.push(code);
                }
                None => report.warnings.push(format!(
                    "The artifact store has lost the methods of {}, so its coverage is left out.",
                    code.package
                )),
            }
        }
        Ok(())
    }

    /// Writes a campaign's report with its evidence, and with the app's files for `tandem replay`.
    pub async fn write_report(
        &self,
        id: &str,
        destination: &Destination,
        judge: impl FnOnce(&mut Report),
    ) -> anyhow::Result<Written> {
        let mut report = self.fold(id).await?;
        self.describe_code(&mut report).await?;
        judge(&mut report);
        let out = &destination.place_for(&report);
        let mut folder = Folder::create(out).or_bad_input()?;
        let id = &report.campaign.id;
        let mut evidence = stream::iter(report.evidence())
            .map(async |blob| anyhow::Ok((blob, self.read(&Key::blob(id, blob)).await?)))
            .buffer_unordered(DOWNLOADS_AT_ONCE);
        let mut lost = 0;
        while let Some((blob, bytes)) = evidence.try_next().await? {
            lost += usize::from(bytes.is_none());
            bytes.iter().try_for_each(|bytes| folder.add_evidence(blob, bytes))?;
        }
        drop(evidence);
        report.warnings.extend((lost > 0).then(|| {
            format!("The artifact store has lost or damaged {lost} of the screenshots and hierarchies of this report.")
        }));
        if report.everything_seen().next().is_some() {
            let files = report.campaign.definition.files().filter_map(FileRef::blob);
            self.download_all(files.map(Key::file).collect(), out).await?;
        }
        crate::kinds::benchmark::export(self, &report, out).await?;
        let page = folder.finish(&report)?;
        destination.written(&report, out)?;
        if out != destination.root() {
            output::note(format_args!(
                "no run was finished, so the earlier report in {} is kept",
                destination.root().display()
            ));
        }
        Ok(Written { page, folder: out.clone(), report })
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

fn ending(campaign: &v1::Campaign) -> Ending {
    let problems = || campaign.problems.join("; ");
    match campaign.state() {
        // Its problems are then those of its results, which the report finds for itself.
        _ if campaign.played_out => Ending::Completed,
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
