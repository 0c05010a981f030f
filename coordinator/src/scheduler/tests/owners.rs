//! Shares, quotas and device time by name.

use super::rig::Rig;
use crate::scheduler::view::WaitReason;

fn running(rig: &Rig, ids: &[&str]) -> u64 {
    ids.iter().map(|id| rig.view(id).shards_running).sum()
}

#[test]
fn neither_more_campaigns_nor_a_higher_priority_take_another_names_share() {
    let mut rig = Rig::new();
    rig.join("a", &[30; 16]);
    for id in ["x", "y", "z"] {
        rig.submit_as("shop", id, "runs = 9999\nscheduling.priority = 100");
    }
    rig.submit_as("bank", "c", "runs = 9999\nscheduling.priority = 1");
    rig.work(50);
    assert_eq!([running(&rig, &["x", "y", "z"]), running(&rig, &["c"])], [4, 4]);
}

#[test]
fn a_name_that_needs_pairs_gets_its_share_beside_one_that_takes_single_devices() {
    let mut rig = Rig::new();
    rig.join("a", &[30; 16]);
    rig.submit_as("shop", "x", "runs = 9999\nsingle_device = true");
    rig.submit_as("bank", "c", "runs = 9999");
    rig.work(100);
    assert_eq!([running(&rig, &["x"]), running(&rig, &["c"])], [8, 4]);
}

#[test]
fn two_names_take_turns_on_one_pair() {
    let mut rig = Rig::new();
    for (owner, id) in [("shop", "x"), ("shop", "y"), ("bank", "c")] {
        rig.submit_as(owner, id, "runs = 9999");
    }
    rig.join("a", &[30; 2]);
    assert_eq!(rig.work(100).iter().filter(|job| &*job.attempt.campaign == "c").count(), 50);
}

#[test]
fn a_quota_holds_though_devices_are_idle_and_limits_the_devices_wanted() {
    let mut rig = Rig::new();
    rig.scheduler.set_quotas([("shop".into(), 5)].into());
    rig.join("a", &[30; 16]);
    rig.submit_as("shop", "x", "runs = 9999");
    rig.submit_as("shop", "y", "runs = 9999");
    assert_eq!(running(&rig, &["x", "y"]), 2);
    assert_eq!(rig.view("y").waiting.unwrap().reason, WaitReason::Quota);
    assert_eq!(rig.scheduler.census(rig.now).other_devices_wanted, 5);
    rig.scheduler.set_quotas([].into());
    rig.settle();
    assert_eq!(running(&rig, &["x", "y"]), 8);
}

#[test]
fn devices_wanted_are_those_at_work_and_those_that_work_waits_for() {
    for (toml, wanted) in [
        ("runs = 20", (0, 20)),
        ("runs = 20\nsingle_device = true", (0, 10)),
        ("time = '30m'", (0, 8)),
        ("runs = 4\njvm = true", (4, 0)),
    ] {
        let mut rig = Rig::new();
        rig.join("a", &[30; 4]);
        rig.submit("c", toml);
        let census = rig.scheduler.census(rig.now);
        assert_eq!((census.jvm_devices_wanted, census.other_devices_wanted), wanted, "{toml}");
    }
}

#[test]
fn device_time_outlives_the_campaign_and_the_leader() {
    let mut rig = Rig::new();
    let used =
        |rig: &Rig| rig.scheduler.usage().iter().map(|it| it.device_millis).collect::<Vec<_>>();
    rig.join("a", &[30; 2]);
    for (owner, id, seconds) in [("bank", "b", 3), ("shop", "x", 10), ("shop", "y", 5)] {
        rig.submit_as(owner, id, "runs = 2");
        rig.pass(seconds);
        rig.work(1);
    }
    for id in ["x", "y"] {
        rig.scheduler.delete(id, rig.now).unwrap();
        rig.settle();
        assert_eq!(used(&rig), [6_000, 30_000]);
        rig.change_leader();
        assert_eq!(used(&rig), [6_000, 30_000]);
    }
}
