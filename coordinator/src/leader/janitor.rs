//! Frees what deleted and expired campaigns leave behind.
//!
//! A deletion is stored as trash until it is finished, so the next leader takes it up if need be.

use std::{convert::Infallible, time::Duration};

use futures::TryStreamExt;
use tandem_shared::{
    blob::BlobId,
    store::{Key, Store, StoreError},
};

use super::{Leader, TermEnded, time_of};
use crate::{
    Config,
    scheduler::record::{SHARD_BLOCK, Trash},
};

const LONGEST_PAUSE: Duration = Duration::from_mins(5);
/// An upload is left alone for at least this long, as its campaign may be about to be submitted.
const UPLOAD_GRACE: Duration = Duration::from_hours(24);

/// No upload that is still under way stays silent for this long.
const ABANDONED: Duration = Duration::from_mins(10);

#[derive(Debug, thiserror::Error)]
enum SweepError {
    #[error(transparent)]
    TermEnded(#[from] TermEnded),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub async fn run(leader: &Leader, config: &Config) -> Infallible {
    let pause = config.retention.unwrap_or(LONGEST_PAUSE);
    let pause = pause.clamp(Duration::from_secs(1), LONGEST_PAUSE);
    loop {
        if let Err(error) = sweep(leader, &config.artifacts, config.retention).await {
            tracing::warn!(%error, "cannot free artifacts yet");
        }
        tokio::time::timeout(pause, leader.trash_waiting.notified()).await.ok();
    }
}

async fn sweep(
    leader: &Leader,
    store: &Store,
    retention: Option<Duration>,
) -> Result<(), SweepError> {
    let trash = leader.ask(move |scheduler, now| {
        if let Some(retention) = retention {
            scheduler.delete_expired(retention, now);
        }
        scheduler.trash()
    });
    for Trash { id, shards, files } in trash.await? {
        store.delete_all(&Key::campaign(&id)).await?;
        free_unused(leader, store, files).await?;
        for block in 0..shards.div_ceil(SHARD_BLOCK) {
            let id = id.clone();
            leader.ask(move |scheduler, _| scheduler.drop_shards(id, block)).await?;
        }
        let campaign = id.clone();
        leader.ask(move |scheduler, _| scheduler.drop_trash(id)).await?;
        tracing::info!(%campaign, "campaign deleted");
    }
    store.remove_broken_uploads(ABANDONED);
    let Some(retention) = retention else { return Ok(()) };
    let now = leader.ask(|_, now| now).await?;
    let old = store.list(&Key::files()).try_filter_map(|file| async move {
        let expired = now >= time_of(file.modified) + retention.max(UPLOAD_GRACE);
        Ok(file.key.content_hash().filter(|_| expired))
    });
    free_unused(leader, store, old.try_collect().await?).await
}

async fn free_unused(leader: &Leader, store: &Store, files: Vec<BlobId>) -> Result<(), SweepError> {
    for file in leader.ask(|scheduler, _| scheduler.unused(files)).await? {
        let _no_submissions = leader.files.write().await;
        if !leader.ask(move |scheduler, _| scheduler.unused(vec![file])).await?.is_empty() {
            store.delete(&Key::file(file)).await?;
        }
    }
    Ok(())
}
