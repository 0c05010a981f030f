//! Where the scheduler's records are kept, and who may write them.

pub mod batch;
#[cfg(test)]
pub mod conformance;
pub mod embedded;
#[cfg(feature = "etcd")]
pub mod etcd;
#[cfg(test)]
mod golden;
pub mod layout;
pub mod load;
pub mod migrate;

use std::{ops::Range, sync::Arc};

use async_trait::async_trait;
use tandem_shared::stored::FormatError;

/// Why the state store could not do something.
#[derive(Debug, thiserror::Error)]
pub enum StateError {
    /// Nothing was written, and nothing more can be in this term.
    #[error("this coordinator is no longer the leader")]
    Deposed,
    /// It may work later. A write may or may not have happened.
    #[error("the state store is unavailable: {0}")]
    Unavailable(String),
    #[error(
        "etcd is full; compact and defragment it or raise its --quota-backend-bytes, and then run `etcdctl alarm disarm`"
    )]
    #[cfg_attr(not(feature = "etcd"), expect(dead_code))]
    Full,
    /// It will not work until someone changes a setting.
    #[error("{0}")]
    Refused(String),
    /// This process cannot go on.
    #[error("{0}")]
    Broken(String),
    #[error("the state store's record {key} cannot be read: {source}")]
    Format { key: String, source: FormatError },
    #[error("the state store's records of campaign {0} do not fit together; restore a backup")]
    Inconsistent(String),
}

/// One change to one key, or to all that start with a prefix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Write {
    Put(String, Vec<u8>),
    Delete(String),
    DeletePrefix(String),
}

/// The result of standing for leader.
pub enum Election {
    Won(Arc<dyn Term>),
    Lost(Address),
}

/// How the other coordinators reach a leader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub url: String,
    /// Shows the leader that a request comes from a coordinator, as only those can read the store.
    pub key: String,
}

/// A store that one coordinator at a time may write to.
#[async_trait]
pub trait StateStore: Send + Sync {
    /// Becomes the leader if there is none.
    async fn stand(&self, address: &Address) -> Result<Election, StateError>;
}

/// One coordinator's time as the leader.
#[async_trait]
pub trait Term: Send + Sync {
    /// The first `limit` entries whose keys lie in a range, in order.
    async fn scan(
        &self,
        keys: Range<String>,
        limit: usize,
    ) -> Result<Vec<(String, Vec<u8>)>, StateError>;

    /// Stores a batch whole and durably, provided that this term has not ended.
    ///
    /// After an error the outcome may be unknown: end the term, and load what the store holds.
    async fn commit(&self, batch: batch::Batch) -> Result<(), StateError>;

    /// Whether another coordinator may have taken over, as after a long pause of this process.
    fn has_lapsed(&self) -> bool;

    /// Keeps the term going for as long as it can, and returns why it could not.
    async fn hold(&self) -> StateError;

    /// Ends the term, so that another coordinator need not wait for it to lapse.
    async fn resign(&self);
}

/// The keys that start with `prefix`, which ends in an ASCII character.
pub fn under(prefix: &str) -> Range<String> {
    let mut end = prefix.to_owned();
    let last = end.pop().map_or(char::MAX, |last| char::from(last as u8 + 1));
    end.push(last);
    prefix.to_owned()..end
}
