//! Faults that are not a device's, and hosts that are gone.

use super::rig::{Rig, inventory};
use crate::scheduler::{
    message::{Blame, Failure, FromAgent, Inventory, Refusal},
    record::Ending,
    view::{AgentState, DeviceState},
};

#[test]
fn faults_of_a_host_quarantine_no_device() {
    let mut rig = Rig::new();
    rig.join("a", &[30; 2]);
    rig.submit("c", "runs = 2\nscheduling.attempts = 20");
    for _ in 0..10 {
        let job = rig.take();
        rig.fail(&job, Blame::Host);
        assert_eq!(rig.device_states(), [DeviceState::Idle, DeviceState::Idle]);
        rig.pass(30);
    }
}

#[test]
fn a_shard_waits_for_a_busy_host_rather_than_fail_again_on_an_idle_one() {
    for blame in [Blame::Host, Blame::Setup, Blame::Unfit("d0".into())] {
        let mut rig = Rig::new();
        rig.join("good", &[30; 2]);
        rig.submit("c", "runs = 4");
        rig.join("poor", &[30; 2]);
        let (busy, broken) = (rig.take(), rig.take());
        rig.fail(&broken, blame.clone());
        rig.pass(60);
        assert!(rig.granted.is_empty(), "{blame:?}");
        rig.complete(&busy);
        assert_eq!(&*rig.work(9)[0].agent, "good");
        assert_eq!(rig.ending("c"), Some(Ending::Completed));
    }
}

#[test]
fn an_app_is_wrong_only_once_every_device_has_refused_it() {
    let mut rig = Rig::new();
    rig.join("a", &[30; 9]);
    rig.submit("c", "runs = 2\nsingle_device = true");
    for refusals in 0..9 {
        assert_eq!(rig.ending("c"), None, "after {refusals}");
        let job = rig.take();
        rig.fail(&job, Blame::Unfit(job.serials[0].clone()));
        rig.pass(1);
    }
    assert_eq!(rig.ending("c"), Some(Ending::Invalid));
    assert_eq!(rig.device_states(), vec![DeviceState::Idle; 9]);
}

#[test]
fn an_app_is_not_wrong_while_a_host_that_could_run_it_restarts() {
    for returns in [true, false] {
        let mut rig = Rig::new();
        rig.join("good", &[30; 2]);
        rig.say(
            "good",
            FromAgent::Inventory(Inventory { is_leaving: true, ..inventory(&[30; 2]) }),
        );
        rig.say("good", FromAgent::Closed);
        rig.fall_silent("good");
        rig.join("poor", &[30; 2]);
        rig.submit("c", "runs = 2\nscheduling.device_wait = '2m'");
        let job = rig.take();
        rig.fail(&job, Blame::Unfit("d0".into()));
        rig.pass(60);
        assert_eq!(rig.ending("c"), None);
        if returns {
            rig.rejoin("good", "second", &[30; 2], &[]);
            rig.work(1);
        }
        rig.pass(62);
        assert_eq!(
            rig.ending("c"),
            Some(if returns { Ending::Completed } else { Ending::Invalid })
        );
    }
}

#[test]
fn a_failing_device_stays_in_quarantine_when_its_agent_restarts() {
    let mut rig = Rig::new();
    rig.join("a", &[30; 2]);
    rig.submit("c", "runs = 99\nscheduling.attempts = 99");
    for _ in 0..3 {
        let job = rig.take();
        rig.fail(&job, Blame::Device("d1".into()));
    }
    rig.say("a", FromAgent::Inventory(Inventory { is_leaving: true, ..inventory(&[30; 2]) }));
    rig.say("a", FromAgent::Closed);
    rig.rejoin("a", "second", &[30; 2], &[]);
    assert!(matches!(rig.device_states()[1], DeviceState::Quarantined { .. }));
}

#[test]
fn a_device_that_refuses_one_app_still_takes_the_others() {
    let mut rig = Rig::new();
    rig.join("a", &[30; 2]);
    rig.submit("c", "runs = 4\napps = [{package = 'a'}, {package = 'b'}]");
    let job = rig.take();
    rig.fail(&job, Blame::Unfit("d0".into()));
    assert_eq!(rig.work(9).iter().map(|job| job.cell).collect::<Vec<_>>(), [1, 1]);
    assert_eq!(rig.ending("c"), Some(Ending::Incomplete));
}

#[test]
fn an_attempt_that_gets_further_than_the_last_is_not_charged() {
    let mut rig = Rig::new();
    rig.join("a", &[30; 2]);
    rig.submit("c", "runs = 9\n[scheduling]\nruns_per_shard = 9\nattempts = 1");
    for finished in [1, 2, 3, 3] {
        assert_eq!(rig.ending("c"), None);
        let job = rig.take();
        rig.end(&job, finished, Err(Failure { blame: Blame::Host, problem: "full".into() }));
        rig.pass(1);
    }
    assert_eq!(rig.ending("c"), Some(Ending::Incomplete));
}

#[test]
fn a_host_that_is_gone_stays_listed_for_a_week_or_until_it_is_forgotten() {
    let mut rig = Rig::new();
    let states =
        |rig: &Rig| rig.scheduler.agents("", rig.now).map(|it| it.state).collect::<Vec<_>>();
    ["dead", "left"].into_iter().for_each(|name| rig.join(name, &[30; 2]));
    assert_eq!(rig.scheduler.forget("dead"), Err(Refusal::NotGone("dead".into())));
    rig.say("left", FromAgent::Inventory(Inventory { is_leaving: true, ..inventory(&[30; 2]) }));
    rig.say("left", FromAgent::Closed);
    rig.fall_silent("dead");
    rig.pass(6);
    assert_eq!(states(&rig), [AgentState::Silent, AgentState::Stopped]);
    rig.pass(30);
    rig.change_leader();
    assert_eq!(states(&rig), [AgentState::Lost, AgentState::Stopped]);
    assert_eq!(rig.scheduler.census(rig.now).agents_down, 1);
    rig.scheduler.forget("left").unwrap();
    for (hours, listed) in [(167, 1), (1, 0)] {
        rig.now = rig.now + std::time::Duration::from_hours(hours);
        rig.pass(1);
        assert_eq!(states(&rig).len(), listed);
    }
}
