//! Faults, and what comes of them.

use tandem_shared::outcome::Exit;

use super::rig::Rig;
use crate::scheduler::{
    message::{Blame, Counters, FromAgent, Gist, Hello, Pulse, Refusal},
    record::{AttemptState, Ending, Outcome},
    view::DeviceState,
};

fn one_pair(toml: &str) -> Rig {
    let mut rig = Rig::new();
    rig.join("a", &[30; 2]);
    rig.submit("c", toml);
    rig
}

fn states(rig: &Rig, shard: u64) -> Vec<AttemptState> {
    rig.stored("c", shard).attempts.iter().map(|attempt| attempt.state).collect()
}

#[test]
fn a_silent_agent_loses_its_shard_and_its_late_result_is_refused() {
    let mut rig = one_pair("runs = 2");
    let first = rig.take();
    let counters = Counters { runs_finished: 1, ..Counters::default() };
    let pulse = Pulse { attempt: first.attempt.clone(), counters, screenshots: Vec::new() };
    rig.say("a", FromAgent::Heartbeat { sequence: 1, attempts: vec![pulse] });
    rig.fall_silent("a");
    rig.join("b", &[30; 2]);
    rig.pass(29);
    assert!(rig.granted.is_empty());
    rig.pass(2);
    let second = rig.take();

    rig.rejoin("a", "first", &[30; 2], &[&first]);
    assert_eq!(rig.stopped, [(first.attempt.clone(), false)]);
    assert!(!rig.complete(&first));
    assert!(rig.complete(&second));
    assert!(!rig.complete(&second));
    assert_eq!(states(&rig, 0), [AttemptState::Broken, AttemptState::Accepted]);
    assert_eq!(rig.stored("c", 0).attempts[0].runs_finished, 1);
    assert_eq!((rig.view("c").tally.runs, rig.view("c").tally.steps), (2, 10));
}

#[test]
fn a_running_shard_survives_a_change_of_leader() {
    let mut rig = one_pair("runs = 2");
    let job = rig.take();
    rig.change_leader();
    rig.join("b", &[30; 2]);
    rig.pass(29);
    rig.rejoin("a", "first", &[30; 2], &[&job]);
    rig.pass(60);
    assert!(rig.complete(&job));
    assert_eq!(states(&rig, 0), [AttemptState::Accepted]);
}

#[test]
fn an_assignment_that_never_arrived_is_free_but_a_restart_is_charged() {
    let mut rig = one_pair("runs = 2\nscheduling.attempts = 1");
    rig.change_leader();
    rig.rejoin("a", "first", &[30; 2], &[]);
    rig.pass(1);
    rig.say("a", FromAgent::Closed);
    rig.rejoin("a", "second", &[30; 2], &[]);
    assert_eq!(states(&rig, 0), [AttemptState::Returned, AttemptState::Broken]);
    assert_eq!(rig.ending("c"), Some(Ending::Incomplete));
}

#[test]
fn two_processes_cannot_share_a_name() {
    let mut rig = one_pair("runs = 2");
    let twin = Hello { name: "a".into(), instance: "twin".into(), ..Hello::default() };
    assert_eq!(rig.scheduler.hello(99, twin, rig.now), Err(Refusal::NameTaken("a".into())));
    assert_eq!(rig.work(9).len(), 1);
}

#[test]
fn retries_are_finite_even_when_they_are_free() {
    for (blame, attempts) in [(Blame::Setup, 4), (Blame::Returned, 24)] {
        let mut rig = one_pair("runs = 2");
        while let Some(job) = rig.granted.pop_front() {
            rig.fail(&job, blame.clone());
            rig.pass(30);
        }
        assert_eq!((states(&rig, 0).len(), rig.ending("c")), (attempts, Some(Ending::Incomplete)));
        assert_eq!(rig.device_states(), [DeviceState::Idle, DeviceState::Idle]);
    }
}

#[test]
fn a_cell_that_always_fails_is_given_up_early() {
    let mut rig = one_pair("runs = 1_000_000");
    for _ in 0..60 {
        while let Some(job) = rig.granted.pop_front() {
            rig.fail(&job, Blame::Setup);
        }
        rig.pass(1);
    }
    assert_eq!(rig.ending("c"), Some(Ending::Incomplete));
    assert!(rig.view("c").shards_made < 30);
}

#[test]
fn wrong_input_stops_the_campaign_once_and_blames_no_device() {
    let mut rig = one_pair("runs = 99");
    let job = rig.take();
    rig.fail(&job, Blame::Input);
    rig.pass(5);
    assert!(rig.granted.is_empty());
    assert_eq!(rig.ending("c"), Some(Ending::Invalid));
    assert_eq!(rig.view("c").problems, ["it broke"]);
}

#[test]
fn a_failing_device_is_quarantined_for_ever_longer_until_it_works() {
    let mut rig = one_pair("runs = 999\nscheduling.attempts = 99");
    let fault = |rig: &mut Rig| {
        let job = rig.take();
        rig.fail(&job, Blame::Device("d1".into()));
    };
    let sits_out = |rig: &mut Rig, seconds: u64| {
        assert!(matches!(
            rig.device_states()[..],
            [DeviceState::Idle, DeviceState::Quarantined { .. }]
        ));
        rig.pass(seconds - 1);
        assert!(rig.granted.is_empty());
        rig.pass(1);
    };
    (0..3).for_each(|_| fault(&mut rig));
    rig.change_leader();
    rig.join("a", &[30; 2]);
    sits_out(&mut rig, 60);
    fault(&mut rig);
    sits_out(&mut rig, 120);
    rig.work(1);
    (0..3).for_each(|_| fault(&mut rig));
    assert!(rig.granted.is_empty());
    rig.scheduler.readmit("a", "d1").unwrap();
    rig.settle();
    assert_eq!(rig.granted.len(), 1);
}

#[test]
fn a_stalled_attempt_is_broken_off_and_keeps_its_devices_until_it_lets_go() {
    let mut rig = one_pair("runs = 2");
    let job = rig.take();
    rig.pass(600);
    let counters = Counters { activity: 1, ..Counters::default() };
    let pulse = Pulse { attempt: job.attempt.clone(), counters, screenshots: Vec::new() };
    rig.say("a", FromAgent::Heartbeat { sequence: 1, attempts: vec![pulse] });
    rig.pass(1199);
    assert!(rig.stopped.is_empty());
    rig.pass(5);
    assert_eq!((rig.stopped.len(), rig.granted.len()), (1, 0));
    assert!(!rig.complete(&job));
    assert_eq!(rig.take().attempt.number, 2);
}

#[test]
fn a_campaign_ends_even_if_its_only_agent_never_lets_go() {
    let mut rig = one_pair("[scheduling]\nattempt_timeout = '5s'\ndevice_wait = '5s'");
    rig.pass(11);
    assert_eq!(rig.ending("c"), Some(Ending::Incomplete));
    assert_eq!(rig.stored("c", 0).outcome, Some(Outcome::Failed));
}

#[test]
fn cancelling_keeps_partial_results_and_does_not_wait_for_ever() {
    let mut rig = one_pair("runs = 99");
    rig.join("b", &[30; 2]);
    let (prompt, deaf) = (rig.take(), rig.take());
    rig.scheduler.cancel("c", rig.now).unwrap();
    rig.settle();
    assert_eq!(rig.stopped, [(prompt.attempt.clone(), true), (deaf.attempt.clone(), true)]);
    assert!(rig.end(&prompt, 1, Ok(Gist { partial: true, steps: 7, ..Gist::default() })));
    assert_eq!(rig.ending("c"), None);
    rig.pass(60);
    assert_eq!(rig.ending("c"), Some(Ending::Cancelled));
    assert_eq!([rig.stored("c", 0).accepted(), rig.stored("c", 1).accepted()], [Some(1), None]);
    assert_eq!((rig.view("c").tally.runs, rig.view("c").tally.steps), (1, 7));
}

#[test]
fn a_partial_result_that_nobody_asked_for_is_not_a_pass() {
    let mut rig = one_pair("runs = 2");
    let job = rig.take();
    assert!(!rig.end(&job, 1, Ok(Gist { partial: true, ..Gist::default() })));
    rig.pass(1);
    assert_eq!((rig.take().attempt.number, rig.view("c").tally.runs), (2, 0));
}

const LOGIN: &str = "runs = 40
    app.setup = { until = 'Inbox', steps = [{ type_secret = { into = 'Code', name = 'CODE' } }] }";

#[test]
fn a_login_that_never_worked_is_tried_by_one_shard_once() {
    let mut rig = Rig::new();
    rig.join("a", &[30; 8]);
    rig.submit("c", LOGIN);
    let first = rig.take();
    rig.fail(&first, Blame::Login);
    rig.pass(60);
    assert_eq!((rig.granted.len(), rig.ending("c")), (0, Some(Ending::Invalid)));
}

#[test]
fn a_login_that_has_worked_is_given_up_at_its_third_refusal_in_a_row() {
    let mut rig = one_pair(LOGIN);
    rig.work(1);
    for _ in 0..3 {
        assert_eq!(rig.ending("c"), None);
        let job = rig.take();
        rig.fail(&job, Blame::Login);
        rig.pass(60);
    }
    assert_eq!((rig.granted.len(), rig.ending("c")), (0, Some(Ending::Incomplete)));
}

#[test]
fn a_verdict_that_one_leader_did_not_give_is_given_by_the_next() {
    let mut rig = one_pair("runs = 2");
    rig.work(1);
    rig.change_leader();
    assert_eq!(rig.scheduler.unjudged(), [("c".into(), 1)]);
    rig.scheduler.judge(&"c".into(), Exit::Incomplete, vec!["It never opened.".into()]);
    rig.settle();
    rig.change_leader();
    assert_eq!((rig.scheduler.unjudged(), rig.ending("c")), (vec![], Some(Ending::Incomplete)));
    assert_eq!(rig.view("c").problems, ["It never opened."]);
}
