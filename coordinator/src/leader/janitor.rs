//! Frees what deleted and expired campaigns leave behind.
//!
//! A deletion is stored as trash until it is finished, so the next leader takes it up if need be.

use std::{collections::BTreeSet, convert::Infallible, time::Duration};

use futures::TryStreamExt;
use tandem_shared::{
    blob::BlobId,
    store::{Key, Store, StoreError},
};

use super::{Leader, TermEnded, time_of};
use crate::{
    Config,
    scheduler::record::{Name, SHARD_BLOCK, Trash},
};

const LONGEST_PAUSE: Duration = Duration::from_mins(5);
/// An upload that no campaign has named is left alone for at least this long.
const UNNAMED_GRACE: Duration = Duration::from_hours(24);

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
    let pause = config.retention.unwrap_or(LONGEST_PAUSE).min(config.timeouts.upload_grace);
    let pause = pause.clamp(Duration::from_secs(1), LONGEST_PAUSE);
    let mut janitor = Janitor { leader, store: &config.artifacts, emptied: BTreeSet::new() };
    loop {
        if let Err(error) = janitor.sweep(config.retention).await {
            tracing::warn!(%error, "cannot free artifacts yet");
        }
        tokio::time::timeout(pause, leader.trash_waiting.notified()).await.ok();
    }
}

struct Janitor<'a> {
    leader: &'a Leader,
    store: &'a Store,
    /// Deleted campaigns of which only the uploads are left.
    emptied: BTreeSet<Name>,
}

impl Janitor<'_> {
    async fn sweep(&mut self, retention: Option<Duration>) -> Result<(), SweepError> {
        let asked = self.leader.ask(move |scheduler, now| {
            if let Some(retention) = retention {
                scheduler.delete_expired(retention, now);
            }
            (scheduler.trash(), now)
        });
        let (trash, now) = asked.await?;
        for trash in trash {
            let (campaign, is_due) = (trash.id.clone(), now >= trash.keeps_files_until);
            if let Err(error) = self.free(trash, is_due).await {
                tracing::warn!(%campaign, %error, "cannot free a deleted campaign's artifacts yet");
            }
        }
        self.store.remove_broken_uploads(ABANDONED);
        let Some(retention) = retention else { return Ok(()) };
        let old = self.store.list(&Key::files()).try_filter_map(|file| async move {
            let expired = now >= time_of(file.modified) + retention.max(UNNAMED_GRACE);
            Ok(file.key.content_hash().filter(|_| expired))
        });
        self.free_unused(old.try_collect().await?).await
    }

    async fn free(&mut self, trash: Trash, with_files: bool) -> Result<(), SweepError> {
        let Trash { id, shards, files, .. } = trash;
        if !self.emptied.contains(&id) {
            // The state goes first, since a full etcd stops the farm and a bucket does not fill.
            for block in 0..shards.div_ceil(SHARD_BLOCK) {
                let id = id.clone();
                self.leader.ask(move |scheduler, _| scheduler.drop_shards(id, block)).await?;
            }
            self.store.delete_all(&Key::campaign(&id)).await?;
            self.emptied.insert(id.clone());
        }
        if with_files {
            self.free_unused(files).await?;
            self.emptied.remove(&id);
            self.leader.ask(move |scheduler, _| scheduler.drop_trash(id)).await?;
        }
        Ok(())
    }

    async fn free_unused(&self, files: Vec<BlobId>) -> Result<(), SweepError> {
        let unused = |files| self.leader.ask(|scheduler, now| scheduler.unused(files, now));
        for file in unused(files).await? {
            let _no_submissions = self.leader.files.write().await;
            if !unused(vec![file]).await?.is_empty() {
                self.store.delete(&Key::file(file)).await?;
            }
        }
        Ok(())
    }
}
