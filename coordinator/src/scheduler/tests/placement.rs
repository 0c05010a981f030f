//! What runs where, and in which order.

use std::collections::BTreeSet;

use tandem_shared::result::Lesson;

use super::{
    campaign,
    rig::{Job, Rig, inventory},
    submission,
};
use crate::scheduler::{
    message::{Blame, FromAgent, Gist, Inventory, Refusal},
    record::Ending,
    view::WaitReason,
};

fn share(jobs: &[Job], id: &str) -> usize {
    jobs.iter().filter(|job| *job.attempt.campaign == *id).count()
}

#[test]
fn a_pair_is_two_like_devices_on_one_host() {
    let mut rig = Rig::new();
    rig.join("a", &[30, 34, 26, 34]);
    rig.join("b", &[30]);
    rig.submit("c", "runs = 10");
    let job = rig.take();
    assert_eq!((&*job.agent, job.serials.join(" ")), ("a", "d1 d3".into()));
    assert!(rig.granted.is_empty());
}

#[test]
fn a_small_campaign_spreads_over_hosts() {
    let mut rig = Rig::new();
    rig.join("a", &[30; 4]);
    rig.join("b", &[30; 4]);
    rig.submit("c", "runs = 4");
    assert_eq!([&*rig.take().agent, &*rig.take().agent], ["a", "b"]);
}

#[test]
fn a_billion_runs_make_only_the_shards_that_can_start() {
    let mut rig = Rig::new();
    rig.join("a", &[30; 4]);
    rig.submit("c", "runs = 1_000_000_000");
    assert_eq!(rig.view("c").shards_made, 2);
    assert_eq!(rig.scheduler.census(rig.now).shards_queued, 500_000_000 - 2);
}

#[test]
fn every_run_of_a_matrix_is_played_once_on_devices_that_match() {
    let mut rig = Rig::new();
    rig.join("old", &[26; 2]);
    rig.join("new", &[34; 4]);
    let matrix = "runs = 3\napps = [{package = 'a'}, {package = 'b'}]\n\
                  devices = [{max_api = 28}, {min_api = 33}]";
    rig.submit("c", matrix);
    let mut played = Vec::new();
    for job in rig.work(100) {
        assert_eq!(&*job.agent, ["old", "new"][job.cell % 2]);
        played.extend((0..job.runs.into()).map(|run| (job.cell, job.first_run + run)));
    }
    played.sort();
    assert_eq!(played, (0..12).map(|n| (n / 3, n as u64 % 3)).collect::<Vec<_>>());
    assert_eq!((rig.ending("c"), rig.view("c").tally.runs), (Some(Ending::Completed), 12));
}

#[test]
fn busy_devices_are_shared_by_priority() {
    let mut rig = Rig::new();
    rig.join("a", &[30; 16]);
    rig.submit("low", "runs = 9999\nscheduling.priority = 10");
    rig.submit("high", "runs = 9999\nscheduling.priority = 30");
    rig.work(50);
    assert_eq!([rig.view("low").shards_running, rig.view("high").shards_running], [2, 6]);
}

#[test]
fn one_pair_is_shared_by_priority_and_nobody_starves() {
    for (priority, expected) in [(1, 50..=52), (3, 25..=26), (100, 1..=1)] {
        let mut rig = Rig::new();
        rig.submit("high", &format!("runs = 9999\nscheduling.priority = {priority}"));
        rig.submit("low", "runs = 9999\nscheduling.priority = 1");
        rig.join("a", &[30; 2]);
        let turns = share(&rig.work(102), "low");
        assert!(expected.contains(&turns), "{turns} turns against priority {priority}");
    }
}

#[test]
fn single_device_work_does_not_keep_a_pair_from_forming() {
    let mut rig = Rig::new();
    rig.join("a", &[30; 2]);
    rig.submit("singles", "runs = 9999\nsingle_device = true");
    rig.submit("pairs", "runs = 2");
    assert_eq!(rig.view("pairs").waiting.unwrap().reason, WaitReason::DevicesBusy);
    rig.work(4);
    assert_eq!(rig.ending("pairs"), Some(Ending::Completed));
}

#[test]
fn a_time_budget_starts_with_the_first_shard_and_leaves_no_cell_untested() {
    let mut rig = Rig::new();
    rig.submit("c", "time = '10s'\napps = [{package = 'a'}, {package = 'b'}]");
    rig.pass(60);
    rig.join("a", &[30; 2]);
    assert_eq!(rig.work(20).len(), 20);
    rig.pass(10);
    assert_eq!((rig.work(20).len(), rig.ending("c")), (1, Some(Ending::Completed)));

    rig.submit("late", "time = '10s'\napps = [{package = 'a'}, {package = 'b'}]");
    rig.pass(11);
    assert_eq!(rig.work(20).iter().map(|job| job.cell).collect::<Vec<_>>(), [0, 1]);
}

#[test]
fn a_waiting_campaign_says_what_is_missing() {
    let mut rig = Rig::new();
    rig.submit("c", "devices = [{min_api = 33}]");
    let says = |rig: &Rig, cause: &str| {
        let wanted = "waiting for 2 like devices on one host (API 33 or later)";
        assert_eq!(rig.view("c").waiting.unwrap().detail, format!("{wanted}; {cause}"));
    };
    says(&rig, "no agent is connected");
    rig.join("a", &[30, 30]);
    says(&rig, "none of the farm's 2 matches");
    rig.join("b", &[33, 34]);
    says(&rig, "the 2 that match are unlike or on different hosts");
    let mut devices = inventory(&[34, 34]);
    devices.devices[1].1 = Some("offline".into());
    rig.say("b", FromAgent::Inventory(devices));
    says(&rig, "d1 on b cannot be used: offline");
}

#[test]
fn cells_without_devices_are_given_up_and_the_others_go_on() {
    let mut rig = Rig::new();
    rig.join("a", &[30; 2]);
    rig.submit("c", "runs = 4\ndevices = [{api = 30}, {api = 99}]\nscheduling.device_wait = '5s'");
    rig.pass(6);
    assert_eq!((rig.work(9).len(), rig.ending("c")), (2, Some(Ending::Incomplete)));
    assert!(
        rig.view("c").problems[0].contains("5s in vain for 2 like devices on one host (API 99)")
    );
}

#[test]
fn waiting_for_busy_devices_is_limited_only_by_the_deadline() {
    let mut rig = Rig::new();
    rig.join("a", &[30; 2]);
    rig.submit("first", "runs = 2");
    rig.submit("c", "[scheduling]\ndevice_wait = '2s'\ndeadline = '20s'");
    rig.pass(19);
    assert_eq!(rig.ending("c"), None);
    rig.pass(1);
    assert_eq!(rig.ending("c"), Some(Ending::Incomplete));
}

#[test]
fn a_draining_agent_finishes_its_shard_and_gets_no_more() {
    let mut rig = Rig::new();
    rig.join("a", &[30; 2]);
    rig.submit("c", "runs = 99");
    rig.scheduler.drain("a", true).unwrap();
    assert_eq!(rig.work(9).len(), 1);

    rig.change_leader();
    rig.pass(60);
    rig.rejoin("a", "second", &[30; 2], &[]);
    assert!(rig.granted.is_empty());
    rig.scheduler.drain("a", false).unwrap();
    rig.settle();
    let leaving = Inventory { draining: Some("shutting down".into()), ..inventory(&[30; 2]) };
    rig.say("a", FromAgent::Inventory(leaving));
    assert_eq!(rig.work(9).len(), 1);
}

#[test]
fn lessons_of_accepted_shards_reach_later_shards_of_the_same_app() {
    let lesson = |key: &str, body: &str| Lesson { key: key.into(), body: body.into() };
    let teach = |rig: &mut Rig, lessons: Vec<Lesson>| {
        let job = rig.take();
        rig.end(&job, 2, Ok(Gist { lessons, ..Gist::default() }));
        job.lessons.to_vec()
    };
    let mut rig = Rig::new();
    rig.join("a", &[30; 2]);
    rig.submit("c", "runs = 99\napps = [{package = 'a'}, {package = 'b'}]");
    teach(&mut rig, vec![lesson("clock", "first")]);
    assert_eq!(teach(&mut rig, vec![]), []);
    assert_eq!(teach(&mut rig, vec![lesson("clock", "second")]), [lesson("clock", "first")]);
    let held = rig.take();
    rig.change_leader();
    rig.rejoin("a", "first", &[30; 2], &[&held]);
    rig.complete(&held);
    assert_eq!(teach(&mut rig, vec![]), [lesson("clock", "first")]);

    for round in 0..40 {
        let big = (0..9).map(|n| lesson(&format!("{round}.{n}"), &"x".repeat(30_000)));
        teach(&mut rig, big.collect());
    }
    let bytes: usize = rig.take().lessons.iter().map(|lesson| lesson.body.len()).sum();
    assert!((1_000_000..=1 << 20).contains(&bytes), "{bytes}");
}

#[test]
fn a_retry_goes_to_other_devices_if_there_are_any() {
    let mut rig = Rig::new();
    rig.join("a", &[30; 3]);
    rig.submit("c", "runs = 2");
    let first = rig.take();
    rig.fail(&first, Blame::Device("d0".into()));
    assert_eq!(rig.view("c").waiting.unwrap().reason, WaitReason::Retry);
    rig.pass(1);
    let second = rig.take();
    assert_eq!((second.attempt.number, second.serials.join(" ")), (2, "d1 d2".into()));
    rig.fail(&second, Blame::Host);
    rig.pass(1);
    assert_eq!(rig.take().attempt.number, 3);
}

#[test]
fn a_request_key_names_one_campaign_until_it_is_deleted() {
    let mut rig = Rig::new();
    rig.submit("c", "runs = 2");
    rig.change_leader();
    let again = |rig: &mut Rig, toml| {
        let (header, document, plan) = submission("other", "c", &campaign(toml));
        rig.scheduler.submit(header, document, plan, rig.now)
    };
    assert_eq!(again(&mut rig, "runs = 2"), Ok("c".into()));
    assert_eq!(again(&mut rig, "runs = 3"), Err(Refusal::KeyReused("c".into())));
    assert_eq!(rig.scheduler.delete("c", rig.now), Err(Refusal::NotEnded("c".into())));
    rig.scheduler.cancel("c", rig.now).unwrap();
    rig.scheduler.delete("c", rig.now).unwrap();
    assert_eq!(again(&mut rig, "runs = 3"), Ok("other".into()));
    let listed = rig.scheduler.campaigns(u64::MAX, rig.now).map(|view| view.header.id);
    assert_eq!(listed.collect::<BTreeSet<_>>(), ["other".into()].into());
}

#[test]
fn a_shard_leaves_time_for_each_cell_that_is_still_untested() {
    let mut rig = Rig::new();
    rig.submit("c", "time = '303s'\napps = [{package = 'a'}, {package = 'b'}, {package = 'c'}]");
    rig.join("a", &[30; 2]);
    let limits: Vec<_> = rig.work(3).iter().filter_map(|job| job.time_limit).collect();
    assert_eq!(limits.iter().map(|limit| limit.as_secs()).collect::<Vec<_>>(), [100, 150, 300]);
}
