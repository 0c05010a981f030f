//! Gives each campaign that was played to its end the verdict of its report.
//!
//! That it awaits one is stored, so the next leader takes it up if need be.

use std::{convert::Infallible, time::Duration};

use futures::{StreamExt, TryStreamExt, stream};
use tandem_report::{Ending, Fold, Report};
use tandem_shared::{
    campaign::{Campaign, CampaignError},
    store::{Store, StoreError},
};

use super::{Leader, TermEnded};
use crate::{
    api::outgoing,
    results::Gathered,
    scheduler::record::Name,
    state::{StateError, load},
};

const RETRY_PAUSE: Duration = Duration::from_secs(2);
const SHARDS_PER_PAGE: u64 = 1000;
const RESULTS_AT_ONCE: usize = 16;
const CAMPAIGNS_AT_ONCE: usize = 4;

#[derive(Debug, thiserror::Error)]
enum JudgeError {
    #[error(transparent)]
    TermEnded(#[from] TermEnded),
    #[error(transparent)]
    State(#[from] StateError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Campaign(#[from] CampaignError),
}

pub async fn run(leader: &Leader, store: &Store) -> Infallible {
    loop {
        let waiting = leader.ask(|scheduler, _| scheduler.unjudged()).await.unwrap_or_default();
        let judged = stream::iter(waiting).map(|(id, shards)| judge(leader, store, id, shards));
        let outcomes: Vec<_> = judged.buffer_unordered(CAMPAIGNS_AT_ONCE).collect().await;
        match outcomes.into_iter().find_map(Result::err) {
            Some(error) => {
                tracing::warn!(%error, "cannot read a campaign's results yet");
                tokio::time::sleep(RETRY_PAUSE).await;
            }
            None => leader.verdict_awaited.notified().await,
        }
    }
}

async fn judge(leader: &Leader, store: &Store, id: Name, shards: u64) -> Result<(), JudgeError> {
    let Some(report) = fold(leader, store, &id, shards).await? else { return Ok(()) };
    Ok(leader
        .ask(move |scheduler, _| scheduler.judge(&id, report.exit(), report.incomplete))
        .await?)
}

/// None if the campaign has been deleted.
async fn fold(
    leader: &Leader,
    store: &Store,
    id: &str,
    shards: u64,
) -> Result<Option<Report>, JudgeError> {
    let Some(document) = load::document(&*leader.term, id).await? else { return Ok(None) };
    let mut fold = Fold::new(id, Campaign::from_json(&document.json)?);
    'pages: for first in (0..shards).step_by(SHARDS_PER_PAGE as usize) {
        let page = load::shards(&*leader.term, id, &(first..first + SHARDS_PER_PAGE)).await?;
        let gather = move |shard| Gathered::from_store(id, outgoing::shard(id, shard), store);
        let mut gathered = stream::iter(page).map(gather).buffered(RESULTS_AT_ONCE).boxed();
        while let Some(shard) = gathered.try_next().await? {
            // One lost result settles it, and the rest may be a million.
            if !shard.add_to(&mut fold) {
                break 'pages;
            }
        }
    }
    Ok(Some(fold.finish(Ending::Completed, Duration::ZERO)))
}
