//! How long an agent may go on driving its devices.
//!
//! The coordinator counts a lease from when a message arrived, and the agent from when it was
//! sent. So the agent always stops before its work can be given to another.

use std::{collections::VecDeque, time::Duration};

use tokio::time::Instant;

const LONGEST_SILENCE: Duration = Duration::from_secs(8);

/// A lease, and the heartbeats that may yet renew it.
#[derive(Debug)]
pub struct Lease {
    length: Duration,
    renewed: Instant,
    sequence: u64,
    unanswered: VecDeque<(u64, Instant)>,
}

impl Lease {
    /// The lease that answered a hello.
    pub fn new(length: Duration, hello_sent: Instant) -> Self {
        Self { length, renewed: hello_sent, sequence: 0, unanswered: VecDeque::new() }
    }

    pub fn expiry(&self) -> Instant {
        self.renewed + self.length
    }

    /// Notes a heartbeat, and gives its number.
    pub(crate) fn beat(&mut self, now: Instant) -> u64 {
        self.sequence += 1;
        self.unanswered.push_back((self.sequence, now));
        self.sequence
    }

    /// Notes the answer to a heartbeat.
    pub fn answered(&mut self, sequence: u64) {
        while let Some((_, sent)) = self.unanswered.pop_front_if(|(number, _)| *number <= sequence)
        {
            self.renewed = sent;
        }
    }

    /// Whether the coordinator has answered every heartbeat, and so has had all that was sent before.
    pub(crate) fn is_answered(&self) -> bool {
        self.unanswered.is_empty()
    }

    /// How long to wait for an answer, leaving time to try other coordinators before the expiry.
    pub fn patience(&self) -> Duration {
        LONGEST_SILENCE.min(self.length / 4)
    }

    /// Whether the coordinator has been silent for too long.
    pub(crate) fn is_overdue(&self, now: Instant) -> bool {
        self.unanswered.front().is_some_and(|(_, sent)| now - *sent > self.patience())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_runs_from_the_sending_of_the_last_answered_heartbeat() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let mut lease = Lease::new(Duration::from_secs(20), start);
        let beats = [at(1), at(2), at(3)].map(|now| lease.beat(now));
        assert_eq!(lease.expiry(), at(20));
        assert!(!lease.is_overdue(at(6)) && lease.is_overdue(at(7)));
        lease.answered(beats[1]);
        lease.answered(beats[0]);
        assert_eq!(lease.expiry(), at(22));
        assert!(!lease.is_overdue(at(7)));
        lease.answered(beats[2]);
        assert!(!lease.is_overdue(at(100)));
    }
}
