//! What every state store must do.

use std::sync::Arc;

use super::{
    Address, Election, StateError, StateStore, Term, Write,
    batch::{Batch, MAX_BYTES, MAX_WRITES},
    embedded::Embedded,
    under,
};

pub fn address(url: &str) -> Address {
    Address { url: url.into(), key: format!("key of {url}") }
}

pub(crate) async fn win(store: &dyn StateStore, url: &str) -> Arc<dyn Term> {
    match store.stand(&address(url)).await.unwrap() {
        Election::Won(term) => term,
        Election::Lost(leader) => panic!("{url} lost to {leader:?}"),
    }
}

pub fn put(key: &str, value: &str) -> Write {
    Write::Put(key.into(), value.into())
}

pub fn batch(writes: impl IntoIterator<Item = Write>) -> Batch {
    let mut batch = Batch::default();
    batch.add(writes.into_iter().collect());
    batch
}

/// The entries under a prefix, as `key=value` with spaces between.
pub async fn listing(term: &dyn Term, prefix: &str, limit: usize) -> String {
    let entries = term.scan(under(prefix), limit).await.unwrap().into_iter();
    let entries =
        entries.map(|(key, value)| format!("{key}={}", String::from_utf8(value).unwrap()));
    entries.collect::<Vec<_>>().join(" ")
}

/// Runs the whole suite on two ways into one empty store.
pub async fn check(first: &dyn StateStore, second: &dyn StateStore) {
    exactly_one_of_many_candidates_wins(first, second).await;
    what_one_leader_stored_the_next_finds(first, second).await;
    an_ended_term_can_neither_write_nor_unseat_the_next(first, second).await;
    let term = win(first, "a").await;
    scans_are_ordered_bounded_and_limited(&*term).await;
    the_largest_batches_are_taken_and_can_be_read_back(&*term).await;
    term.resign().await;
}

async fn exactly_one_of_many_candidates_wins(first: &dyn StateStore, second: &dyn StateStore) {
    let urls: Vec<_> = (0..8).map(|n| address(&n.to_string())).collect();
    let standing = urls.iter().zip([first, second].into_iter().cycle());
    let results = futures::future::try_join_all(standing.map(|(url, store)| store.stand(url)));
    let (mut winners, mut named) = (Vec::new(), Vec::new());
    for (url, result) in urls.iter().zip(results.await.unwrap()) {
        match result {
            Election::Won(term) => winners.push((url, term)),
            Election::Lost(leader) => named.push(leader),
        }
    }
    let [(url, term)] = &winners[..] else { panic!("{} candidates won", winners.len()) };
    assert_eq!(named, vec![(*url).clone(); 7]);
    term.resign().await;
}

async fn what_one_leader_stored_the_next_finds(first: &dyn StateStore, second: &dyn StateStore) {
    let term = win(first, "a").await;
    term.commit(batch([put("kept/a", "1"), put("kept/b", "1"), put("kept/é", "")])).await.unwrap();
    let absent = Write::Delete("kept/never".into());
    term.commit(batch([put("kept/a", "2"), Write::Delete("kept/b".into()), absent])).await.unwrap();
    term.resign().await;
    let term = win(second, "b").await;
    assert_eq!(listing(&*term, "kept/", 9).await, "kept/a=2 kept/é=");
    term.resign().await;
}

async fn an_ended_term_can_neither_write_nor_unseat_the_next(
    first: &dyn StateStore,
    second: &dyn StateStore,
) {
    let old = win(first, "same").await;
    old.resign().await;
    let new = win(second, "same").await;
    let late = old.commit(batch([put("fenced/old", "1")])).await;
    assert!(matches!(late, Err(StateError::Deposed)), "{late:?}");
    old.resign().await;
    new.commit(batch([put("fenced/new", "1")])).await.unwrap();
    assert_eq!(listing(&*new, "fenced/", 9).await, "fenced/new=1");
    new.resign().await;
}

async fn scans_are_ordered_bounded_and_limited(term: &dyn Term) {
    let keys = ["s/1/b", "s/10/a", "s/1/a", "s/1", "s/2/a", "t"];
    term.commit(batch(keys.map(|key| put(key, "")))).await.unwrap();
    assert_eq!(listing(term, "s/1/", 9).await, "s/1/a= s/1/b=");
    assert_eq!(listing(term, "s/", 2).await, "s/1= s/1/a=");
    let writes = [put("s/1/c", ""), Write::DeletePrefix("s/1/".into()), put("s/3", "")];
    term.commit(batch(writes)).await.unwrap();
    assert_eq!(listing(term, "s/", 9).await, "s/1= s/10/a= s/2/a= s/3=");
}

async fn the_largest_batches_are_taken_and_can_be_read_back(term: &dyn Term) {
    let value = "x".repeat(MAX_BYTES / MAX_WRITES - 20);
    // Together more than the 4 MiB that a gRPC client takes by default.
    for round in 0..4 {
        let writes = (0..MAX_WRITES).map(|n| put(&format!("big/{round}/{n}"), &value));
        term.commit(batch(writes)).await.unwrap();
    }
    let entries = term.scan(under("big/"), 1000).await.unwrap();
    assert_eq!(entries.len(), 4 * MAX_WRITES);
    assert!(entries.iter().all(|(_, stored)| stored == value.as_bytes()));
}

#[tokio::test]
async fn the_embedded_store_conforms() {
    let dir = tempfile::tempdir().unwrap();
    let store = Embedded::open(dir.path()).unwrap();
    check(&store, &store).await;
    let Err(second) = Embedded::open(dir.path()) else { panic!("it was opened twice") };
    assert!(second.to_string().contains("another coordinator has it open"), "{second}");
    drop(store);
    let term = win(&Embedded::open(dir.path()).unwrap(), "c").await;
    assert_eq!(listing(&*term, "fenced/", 9).await, "fenced/new=1");
}
