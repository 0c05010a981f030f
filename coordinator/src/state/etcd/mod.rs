//! The state store that several coordinators share.
//!
//! The leader is whoever created the `leader` key, which lives as long as its lease. A lease alone
//! excludes nobody, so every batch is a transaction that checks that key's creation revision.

mod compaction;
mod members;
#[cfg(test)]
mod tests;

use std::{ops::Range, sync::Arc, time::Duration};

use async_trait::async_trait;
use etcd_client::{
    Compare, CompareOp, DeleteOptions, Error, GetOptions, KeyValue, PutOptions, Txn, TxnOp,
    TxnOpResponse, TxnResponse,
};
use prometheus_client::metrics::counter::Counter;
use tokio::{
    sync::{Mutex, watch},
    time::{Instant, sleep, timeout},
};

use self::{
    compaction::Compaction,
    members::{Members, Patience},
};
use super::{Address, Election, StateError, StateStore, Term, Write, batch::Batch};
use crate::config::Etcd;

const MAX_REPLY_BYTES: usize = 512 << 20;
const CALL: Duration = Duration::from_secs(3);
/// A leader that cannot store a batch for this long gives way to one that may.
const COMMIT: Duration = Duration::from_secs(10);

pub struct EtcdStore(Arc<Cluster>);

struct Cluster {
    members: Members,
    config: Etcd,
    compaction: Compaction,
}

struct EtcdTerm {
    cluster: Arc<Cluster>,
    lease: i64,
    /// Counted from when the lease or its renewal was asked for, so never later than etcd has it.
    expiry: watch::Sender<Instant>,
    /// The leader key's creation revision.
    revision: i64,
    /// How many batches this term has stored. None once the outcome of one is unknown.
    batches: Mutex<Option<u64>>,
}

fn patience(total: Duration) -> Patience {
    Patience { per_member: CALL, until: Instant::now() + total }
}

impl EtcdStore {
    /// Contacts nobody yet.
    pub fn new(config: Etcd, failed_compactions: Counter) -> Self {
        let compaction = Compaction::new(config.compact_after, failed_compactions);
        Self(Arc::new(Cluster { members: Members::new(config.clone()), config, compaction }))
    }
}

impl Cluster {
    fn key(&self, name: &str) -> String {
        format!("{}{name}", self.config.prefix)
    }

    fn record_key(&self, key: &str) -> String {
        format!("{}state/{key}", self.config.prefix)
    }

    async fn transact(&self, txn: Txn, patience: Patience) -> Result<TxnResponse, StateError> {
        let txn = &txn;
        self.members.call(patience, |mut client| async move { client.txn(txn.clone()).await }).await
    }

    async fn revoke(&self, lease: i64) {
        let revoked = self.members.call(patience(Duration::ZERO), |mut client| async move {
            client.lease_revoke(lease).await
        });
        // If this fails, the lease runs out by itself.
        timeout(CALL, revoked).await.ok();
    }
}

/// The entry that a transaction's read found. `position` counts its reads.
fn found(response: &TxnResponse, position: usize) -> Option<KeyValue> {
    let reads = response.op_responses().into_iter().filter_map(|response| match response {
        TxnOpResponse::Get(mut got) => Some(got.take_kvs().pop()),
        _ => None,
    });
    reads.into_iter().nth(position).flatten()
}

/// From the reads of the leader's URL and its key.
fn lost_to(response: &TxnResponse) -> Election {
    let text = |position| {
        let entry = found(response, position);
        entry.map(|it| String::from_utf8_lossy(it.value()).into_owned()).unwrap_or_default()
    };
    Election::Lost(Address { url: text(0), key: text(1) })
}

#[async_trait]
impl StateStore for EtcdStore {
    async fn stand(&self, address: &Address) -> Result<Election, StateError> {
        let cluster = &self.0;
        cluster.compaction.check(&cluster.members).await?;
        let (key, peer_key) = (cluster.key("leader"), cluster.key("peer-key"));
        let once = patience(Duration::ZERO);
        // Asking again and again, unlike a watch, cannot lag or be broken by compaction.
        let reads = [&key, &peer_key].map(|key| TxnOp::get(key.as_str(), None));
        let seen = cluster.transact(Txn::new().and_then(reads.clone()), once).await?;
        if found(&seen, 0).is_some() {
            return Ok(lost_to(&seen));
        }
        let (asked, seconds) = (Instant::now(), cluster.config.leader_lease.as_secs() as i64);
        let grant = |mut client: etcd_client::Client| async move {
            client.lease_grant(seconds, None).await
        };
        let lease = cluster.members.call(once, grant).await?.id();
        let leased = || Some(PutOptions::new().with_lease(lease));
        let claim = Txn::new()
            .when([Compare::create_revision(key.clone(), CompareOp::Equal, 0)])
            .and_then([
                TxnOp::put(key, address.url.as_str(), leased()),
                TxnOp::put(peer_key, address.key.as_str(), leased()),
                TxnOp::put(cluster.key("batch"), "0", None),
                reads[0].clone(),
            ])
            .or_else(reads);
        let claimed = cluster.transact(claim, once).await?;
        // The lease tells whose key it is, even if an earlier try of this claim made it.
        match found(&claimed, 0) {
            Some(leader) if leader.lease() == lease => Ok(Election::Won(Arc::new(EtcdTerm {
                cluster: cluster.clone(),
                lease,
                expiry: watch::Sender::new(asked + cluster.config.leader_lease),
                revision: leader.create_revision(),
                batches: Mutex::new(Some(0)),
            }))),
            Some(_) => Ok(lost_to(&claimed)),
            None => Err(StateError::Unavailable("etcd lost the leader's key".into())),
        }
    }
}

impl EtcdTerm {
    /// A transaction that stores batch `number` only in this term and only after its predecessor.
    /// So it can be repeated, and a try that etcd gets to late undoes nothing.
    fn transaction(&self, batch: Batch, number: u64) -> Txn {
        let cluster = &self.cluster;
        let counter = cluster.key("batch");
        let leads =
            Compare::create_revision(cluster.key("leader"), CompareOp::Equal, self.revision);
        let is_next = Compare::value(counter.clone(), CompareOp::Equal, (number - 1).to_string());
        let writes = batch.into_writes().map(|write| match write {
            Write::Put(key, value) => TxnOp::put(cluster.record_key(&key), value, None),
            Write::Delete(key) => TxnOp::delete(cluster.record_key(&key), None),
            Write::DeletePrefix(prefix) => {
                TxnOp::delete(cluster.record_key(&prefix), Some(DeleteOptions::new().with_prefix()))
            }
        });
        let count = TxnOp::put(counter, number.to_string(), None);
        Txn::new()
            .when([leads, is_next])
            .and_then(writes.chain([count]).collect::<Vec<_>>())
            .or_else([TxnOp::get(cluster.key("leader"), None)])
    }

    async fn keep_lease(&self) -> StateError {
        let (id, lease) = (self.lease, self.cluster.config.leader_lease);
        loop {
            let asked = Instant::now();
            let patience = Patience { per_member: lease / 3, until: *self.expiry.borrow() };
            let renewal = self.cluster.members.call(patience, |mut client| async move {
                // Opening the stream renews the lease once, and fails if it has run out.
                match client.lease_keep_alive(id).await {
                    Err(Error::LeaseKeepAliveError(_)) => Ok(false),
                    other => other.map(|_| true),
                }
            });
            match renewal.await {
                Ok(true) => self.expiry.send_modify(|expiry| *expiry = asked + lease),
                Ok(false) => return StateError::Deposed,
                Err(error) => return error,
            }
            sleep(lease / 6).await;
        }
    }
}

#[async_trait]
impl Term for EtcdTerm {
    async fn scan(
        &self,
        keys: Range<String>,
        limit: usize,
    ) -> Result<Vec<(String, Vec<u8>)>, StateError> {
        let cluster = &self.cluster;
        let start = &cluster.record_key(&keys.start);
        let options =
            &GetOptions::new().with_range(cluster.record_key(&keys.end)).with_limit(limit as i64);
        let page = cluster.members.call(patience(CALL), |client| async move {
            let mut client = client.kv_client().max_decoding_message_size(MAX_REPLY_BYTES);
            client.get(start.as_str(), Some(options.clone())).await
        });
        let prefix = cluster.record_key("").len();
        let entries = page.await?.take_kvs().into_iter().map(KeyValue::into_key_value);
        Ok(entries
            .map(|(key, value)| (String::from_utf8_lossy(&key[prefix..]).into_owned(), value))
            .collect())
    }

    async fn commit(&self, batch: Batch) -> Result<(), StateError> {
        let mut batches = self.batches.lock().await;
        let number = batches.take().ok_or(StateError::Deposed)? + 1;
        self.cluster.compaction.note_written(batch.bytes());
        let response =
            self.cluster.transact(self.transaction(batch, number), patience(COMMIT)).await?;
        // If the term stands, only an earlier try of this same batch can have moved the counter.
        let still_leads =
            || found(&response, 0).is_some_and(|key| key.create_revision() == self.revision);
        if !response.succeeded() && !still_leads() {
            return Err(StateError::Deposed);
        }
        *batches = Some(number);
        Ok(())
    }

    fn has_lapsed(&self) -> bool {
        Instant::now() >= *self.expiry.borrow()
    }

    async fn hold(&self) -> StateError {
        let Cluster { compaction, members, .. } = &*self.cluster;
        tokio::select! {
            error = self.keep_lease() => error,
            never = compaction.run(members, self.cluster.key("batch"), self.revision) => match never {},
        }
    }

    async fn resign(&self) {
        self.cluster.revoke(self.lease).await;
    }
}
