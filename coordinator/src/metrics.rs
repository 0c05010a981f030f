//! Prometheus metrics, and the log lines that go with them.

use std::time::Duration;

use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use tandem_shared::telemetry::AUDIT;

use crate::scheduler::{Census, message::News, record::AttemptState};

type Label = [(&'static str, &'static str); 1];

/// What has happened since this process started.
pub struct Metrics {
    attempts: Family<Label, Counter>,
    results_refused: Counter,
    quarantines: Counter,
    agents_lost: Counter,
    commit_seconds: Histogram,
    pub terms: Counter,
    pub calls_refused: Counter,
    pub compactions_failed: Counter,
    pub reloads_failing: Gauge,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            attempts: Family::default(),
            results_refused: Counter::default(),
            quarantines: Counter::default(),
            agents_lost: Counter::default(),
            commit_seconds: Histogram::new(exponential_buckets(0.001, 2.0, 14)),
            terms: Counter::default(),
            calls_refused: Counter::default(),
            compactions_failed: Counter::default(),
            reloads_failing: Gauge::default(),
        }
    }
}

impl Metrics {
    pub(crate) fn committed(&self, took: Duration) {
        self.commit_seconds.observe(took.as_secs_f64());
    }

    pub fn tell(&self, news: News) {
        match news {
            News::AttemptEnded { attempt, agent, state, problem } => {
                let label = match state {
                    AttemptState::Running => return,
                    AttemptState::Accepted => "accepted",
                    AttemptState::Partial => "partial",
                    AttemptState::Broken => "broken",
                    AttemptState::Returned => "returned",
                };
                self.attempts.get_or_create(&[("state", label)]).inc();
                if state == AttemptState::Broken {
                    tracing::warn!(%attempt, %agent, problem, "attempt broke");
                } else {
                    tracing::debug!(%attempt, %agent, state = label, problem, "attempt ended");
                }
            }
            News::ResultRefused { attempt, agent } => {
                self.results_refused.inc();
                tracing::warn!(%attempt, %agent, "refused the result of a superseded attempt");
            }
            News::PlayedOut => {}
            News::Audit { by, action, subject } => {
                tracing::info!(target: AUDIT, by = &*by, action, subject, "audit");
            }
            News::CampaignEnded { campaign, ending } => {
                tracing::info!(%campaign, ?ending, "campaign ended");
            }
            News::Quarantined { agent, serial } => {
                self.quarantines.inc();
                tracing::warn!(%agent, serial, "device quarantined");
            }
            News::AgentLost { agent } => {
                self.agents_lost.inc();
                tracing::warn!(%agent, "agent's lease ran out");
            }
        }
    }

    /// The page for Prometheus. Only the leader has a census, so a sum over coordinators is right.
    pub fn render(&self, leads: bool, census: Option<Census>) -> Result<String, std::fmt::Error> {
        let mut registry = Registry::with_prefix("tandem");
        let counters = [
            ("results_refused", "Results of superseded attempts", &self.results_refused),
            ("quarantines", "Devices put in quarantine", &self.quarantines),
            ("agents_lost", "Agents whose lease ran out", &self.agents_lost),
            ("terms", "Times this coordinator became the leader", &self.terms),
            ("calls_refused", "Calls without the right token", &self.calls_refused),
            ("compactions_failed", "Failed compactions of etcd", &self.compactions_failed),
        ];
        for (name, help, counter) in counters {
            registry.register(name, help, counter.clone());
        }
        registry.register("attempts", "Attempts that ended", self.attempts.clone());
        registry.register("commit_seconds", "Time to store a batch", self.commit_seconds.clone());
        let help = "Files of tokens or certificates that have changed and cannot be used";
        registry.register("reloads_failing", help, self.reloads_failing.clone());

        let level = |value: u64| i64::try_from(value).unwrap_or(i64::MAX);
        let mut gauge = |name: &str, help: &str, value: u64| {
            let gauge: Gauge = Gauge::default();
            gauge.set(level(value));
            registry.register(name, help, gauge);
        };
        gauge("leader", "Whether this coordinator leads", leads.into());
        if let Some(census) = census {
            gauge("agents", "Connected agents", census.agents);
            gauge("agents_down", "Lost agents that were not drained", census.agents_down);
            let starved = census.campaigns_without_devices;
            gauge("campaigns_without_devices", "Campaigns that no usable device suits", starved);
            gauge("campaigns", "Campaigns that have not ended", census.campaigns);
            gauge("shards_queued", "Shards that wait for devices", census.shards_queued);
            gauge("shards_running", "Shards with an attempt under way", census.shards_running);
            let devices = Family::<Label, Gauge>::default();
            for (state, count) in [
                ("idle", census.devices_idle),
                ("busy", census.devices_busy),
                ("unavailable", census.devices_unavailable),
                ("quarantined", census.devices_quarantined),
            ] {
                devices.get_or_create(&[("state", state)]).set(level(count));
            }
            registry.register("devices", "Devices by state", devices);
            let wanted = Family::<Label, Gauge>::default();
            for (kind, count) in
                [("jvm", census.jvm_devices_wanted), ("other", census.other_devices_wanted)]
            {
                wanted.get_or_create(&[("kind", kind)]).set(level(count));
            }
            registry.register("devices_wanted", "Devices at work, or that work waits for", wanted);
            let seconds = Family::<[(&str, String); 1], Counter>::default();
            for used in census.usage {
                let owner = [("owner", used.owner.to_string())];
                seconds.get_or_create(&owner).inc_by(used.device_millis / 1000);
            }
            registry.register("device_seconds", "Device time by the campaigns' owner", seconds);
        }
        let mut page = String::new();
        prometheus_client::encoding::text::encode(&mut page, &registry)?;
        Ok(page)
    }
}
