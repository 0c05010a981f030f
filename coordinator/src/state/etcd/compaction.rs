//! Discards etcd's history. etcd keeps every old value otherwise, and takes no writes once it is full.

use std::{
    convert::Infallible,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use etcd_client::{Client, Error};
use prometheus_client::metrics::counter::Counter;
use tokio::{sync::Notify, time::timeout};
use tonic::Code;

use super::{CALL, members::Members, patience};
use crate::state::StateError;

/// History is also discarded each time this much has been written, so a busy farm keeps at most twice that.
const MOST_BYTES: usize = 128 << 20;
const NOT_ALLOWED: &str = "etcd does not let this user compact its history, so it would fill up; \
    grant the user the `root` role, or start etcd with --auto-compaction-retention and give \
    --etcd-no-compaction";

pub struct Compaction {
    /// None if it is left to etcd's operator.
    age: Option<Duration>,
    was_allowed: AtomicBool,
    written: AtomicUsize,
    due: Notify,
    failures: Counter,
}

/// False if the user may not.
async fn compact(client: &mut Client, revision: i64) -> Result<bool, Error> {
    match client.compact(revision, None).await {
        // Someone else has compacted this far already.
        Err(Error::GRpcStatus(status)) if status.code() == Code::OutOfRange => Ok(true),
        Err(Error::GRpcStatus(status)) if status.code() == Code::PermissionDenied => Ok(false),
        other => other.map(|_| true),
    }
}

impl Compaction {
    pub fn new(age: Option<Duration>, failures: Counter) -> Self {
        Self { age, was_allowed: false.into(), written: 0.into(), due: Notify::new(), failures }
    }

    /// Finds out, once, whether this user may compact. Since 3.4.42, 3.5.28 and 3.6.9 only root may.
    pub async fn check(&self, members: &Members) -> Result<(), StateError> {
        if self.age.is_none() || self.was_allowed.load(Relaxed) {
            return Ok(());
        }
        let discard_nothing = |mut client| async move { compact(&mut client, 0).await };
        if !members.call(patience(Duration::ZERO), discard_nothing).await? {
            return Err(StateError::Refused(NOT_ALLOWED.to_owned()));
        }
        self.was_allowed.store(true, Relaxed);
        Ok(())
    }

    pub fn note_written(&self, bytes: usize) {
        if self.written.fetch_add(bytes, Relaxed) + bytes >= MOST_BYTES {
            self.written.store(0, Relaxed);
            self.due.notify_one();
        }
    }

    /// Each round discards what is older than the round before. `key` is any that the user may read.
    pub async fn run(&self, members: &Members, key: String, mut old: i64) -> Infallible {
        let Some(age) = self.age else { return std::future::pending().await };
        loop {
            timeout(age, self.due.notified()).await.ok();
            let key = key.as_str();
            let compacted = members.call(patience(CALL), |mut client| async move {
                if !compact(&mut client, old).await? {
                    return Ok(None);
                }
                let response = client.get(key, None).await?;
                Ok(Some(response.header().map_or(old, |header| header.revision())))
            });
            let refused = || StateError::Refused(NOT_ALLOWED.to_owned());
            match compacted.await.and_then(|revision| revision.ok_or_else(refused)) {
                Ok(revision) => old = revision,
                Err(error) => {
                    self.failures.inc();
                    tracing::error!(%error, "cannot compact etcd's history");
                }
            }
        }
    }
}
