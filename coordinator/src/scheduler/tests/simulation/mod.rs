//! Random histories of faults, each checked against the promises in `docs/operations.md`.
//!
//! Leaders die between any two effects, messages wait or are lost with their stream, and agents
//! crash, stall, and go on driving their devices long after their lease.

mod host;
mod world;

use self::world::{Fencing, Seen, World};
use crate::state::{batch::Batch, conformance::win, embedded::Embedded, layout, load};

const HISTORIES: u64 = 10_000;

#[test]
fn the_promises_hold_in_ten_thousand_histories_of_faults() {
    let (campaigns, mut seen) = (world::campaigns(), Seen::new());
    for seed in 0..HISTORIES {
        let mut world = World::new(seed, &campaigns, Fencing::Kept);
        if let Err(promise) = world.suffer().and_then(|()| world.recover()) {
            panic!("the history with seed {seed} broke this promise: {promise}");
        }
        for (what, count) in world.seen {
            *seen.entry(what).or_default() += count;
        }
    }
    println!("{seen:#?}");
    for what in [
        "a leader died with changes unstored",
        "a result was accepted by a later leader than granted it",
        "a superseded result was refused",
        "a partial result was accepted",
        "a submission was repeated",
        "an agent's lease ran out",
        "a device was quarantined",
        "Completed",
        "Incomplete",
        "Cancelled",
        "Invalid",
    ] {
        assert!(seen.get(what).is_some_and(|count| *count >= 50), "too rare to be tested: {what}");
    }
}

#[test]
fn the_histories_fail_without_the_fencing_check() {
    let campaigns = world::campaigns();
    let broken = (0..HISTORIES).find_map(|seed| {
        let mut world = World::new(seed, &campaigns, Fencing::Removed);
        world.suffer().and_then(|()| world.recover()).err()
    });
    assert_eq!(broken.as_deref(), Some(world::ONLY_THE_LATEST_COUNTS));
}

#[tokio::test]
async fn a_real_store_gives_back_what_the_histories_restart_from() {
    let campaigns = world::campaigns();
    for seed in 0..20 {
        let mut world = World::new(seed, &campaigns, Fencing::Kept);
        world.log = Some(Vec::new());
        world.suffer().unwrap();
        let dir = tempfile::tempdir().unwrap();
        let term = win(&Embedded::open(dir.path()).unwrap(), "a").await;
        let mut batch = Batch::default();
        for changes in world.log.take().unwrap() {
            let writes = layout::writes(&changes).unwrap();
            if !batch.has_room_for(&writes) {
                term.commit(std::mem::take(&mut batch)).await.unwrap();
            }
            batch.add(writes);
        }
        term.commit(batch).await.unwrap();
        let snapshots = [load::snapshot(&*term).await.unwrap(), world.ledger.snapshot()];
        let [loaded, expected] = snapshots.map(|mut snapshot| {
            snapshot.open.sort_by_key(|open| open.slot);
            for live in &mut snapshot.live {
                live.lessons.sort_by_key(|learnt| (learnt.app, learnt.lessons[0].key.clone()));
            }
            format!("{snapshot:#?}")
        });
        assert_eq!(loaded, expected);
    }
}
