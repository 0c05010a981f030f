//! A shard's books, whatever its kind: its runs, their traces, and what becomes of their differences.

use std::collections::{BTreeMap, BTreeSet};

use tandem_analysis::oracle::Difference;
use tandem_shared::{
    action::Step,
    blob::BlobId,
    campaign::{App, Cell},
    device::Operations,
    finding::{Site, Status},
    result::{Milestone, RunSummary, ShardResult},
    strategy::Strategy,
    trace::{Episode, Trace},
};

use super::{
    ExecError, Job, Outcome,
    actor::{Actor, Stop},
    evidence::{Archive, finding},
    investigate::{Conclusion, Inquiry, UNATTRIBUTED, topics},
    knowledge::Knowledge,
    rig::{Play, Rig},
    stage::Played,
    subject::Subject,
};

/// After this many inquiries that came to nothing, a site is only counted.
const MOST_INQUIRIES: u8 = 3;
/// This many episodes in a row that could not even open the app end the attempt.
const MOST_FALSE_STARTS: u32 = 5;

/// A shard's devices with the app on them, and its result so far.
pub(super) struct Ledger<'a> {
    pub job: &'a Job,
    pub rig: Rig,
    pub archive: Archive,
    pub result: ShardResult,
    /// Of the run in hand.
    pub summary: RunSummary,
    pub episodes: Vec<Episode>,
    screens: BTreeSet<u64>,
    false_starts: u32,
    /// For each site that was looked into in vain: how often, and the suspicion's id if there is one.
    fruitless: BTreeMap<Site, (u8, Option<String>)>,
}

/// The cell that `job` is a shard of.
pub(super) fn cell(job: &Job) -> Result<Cell<'_>, ExecError> {
    let missing = || ExecError::Input(format!("the campaign has no cell {}", job.cell));
    job.campaign.cells().into_iter().nth(job.cell).ok_or_else(missing)
}

impl<'a> Ledger<'a> {
    /// Installs `app` and prepares the devices.
    pub async fn open(job: &'a Job, app: &App) -> Result<Self, ExecError> {
        let started_at = job.devices.iter().map(|device| device.operations()).collect();
        let subject = Subject::install(app, &job.campaign.ignore, &job.files, &job.devices).await?;
        let rig = Rig::new(subject, &job.devices, Knowledge::new(&job.lessons), started_at).await?;
        Ok(Self {
            archive: Archive::new(job.sink.clone(), &job.devices),
            result: ShardResult {
                package: rig.subject.package.clone(),
                devices: job.devices.iter().map(|device| device.info().clone()).collect(),
                ..ShardResult::default()
            },
            job,
            rig,
            summary: RunSummary::default(),
            episodes: Vec::new(),
            screens: BTreeSet::new(),
            false_starts: 0,
            fruitless: BTreeMap::new(),
        })
    }

    /// Begins a run, and gives its seed.
    pub fn begin_run(&mut self, run: u64) -> u64 {
        let BlobId(hash) = BlobId::of(
            &[self.job.campaign.seed, self.job.cell as u64, run].map(u64::to_le_bytes).concat(),
        );
        // Below 2^53, so that every reader of JSON gets it right.
        let seed = hash[..6].iter().fold(0, |seed, &byte| seed << 8 | u64::from(byte));
        self.summary = RunSummary { run, seed, ..RunSummary::default() };
        self.rig.replayed = 0;
        self.screens.clear();
        seed
    }

    /// The attempt's fuzzing steps that have been recorded.
    pub fn steps(&self) -> u64 {
        self.result.steps() + self.summary.steps
    }

    /// Takes note of how an episode of `steps` ended. Fails if the attempt cannot go on.
    pub fn ended(&mut self, steps: &[Played], stop: Option<Stop>) -> Result<(), ExecError> {
        let opened = steps.iter().any(|played| played.scene.is_some());
        self.false_starts = if opened { 0 } else { self.false_starts + 1 };
        match stop {
            Some(Stop::Fault(fault)) => return Err(fault),
            Some(Stop::Unsupported(..)) => self.false_starts = 0,
            Some(Stop::Derailed(reason) | Stop::Disturbed(reason))
                if self.false_starts >= MOST_FALSE_STARTS =>
            {
                let serials: Vec<_> =
                    self.job.devices.iter().map(|device| device.serial()).collect();
                return Err(ExecError::Setup {
                    serial: serials.join(" and "),
                    problem: format!("the app cannot be tested: {reason}"),
                });
            }
            Some(Stop::Derailed(reason) | Stop::Disturbed(reason)) => {
                tracing::debug!(reason, "an episode ended early");
                if self.rig.warnings.len() < 20 {
                    self.rig.warnings.insert(format!("the app was reset early because {reason}"));
                }
            }
            None => {}
        }
        Ok(())
    }

    /// Counts the episode in `play`, adds it to the run's trace, and takes it out. If this is
    /// cancelled, it stays in `play` and is not counted.
    pub async fn record(&mut self, play: &mut Play) -> Result<Play, ExecError> {
        let moments = self.archive.moments(&play.steps, None).await?;
        let play = std::mem::take(play);
        self.episodes
            .extend((!moments.is_empty()).then(|| Episode { moments, sightings: Vec::new() }));
        self.summary.steps +=
            play.steps.iter().filter(|played| matches!(played.step, Step::Event(_))).count() as u64;
        self.job.sink.progress(self.steps());
        for sight in play
            .steps
            .iter()
            .filter_map(|played| played.scene.as_ref())
            .map(|scene| &scene.sights[0])
        {
            if sight.view.in_app() && self.screens.insert(sight.view.kind()) {
                self.result.screens.insert(format!("{:016x}", sight.view.kind()));
            }
            if sight.view.in_app() && !sight.activity.is_empty() {
                self.result.activities.insert(sight.activity.clone());
            }
        }
        Ok(play)
    }

    /// Counts each difference of an episode that is explained already, and investigates the others.
    /// `usable` are the strategies that may stand in for a guilty one.
    pub async fn look_into(&mut self, play: &Play, usable: &[Strategy]) -> Result<(), ExecError> {
        let seen_at = self.rig.operations();
        let script = play.script();
        let mut handled = BTreeSet::new();
        for (position, played) in play.steps.iter().enumerate() {
            let in_play = topics(&script[..=position]);
            for found in played.differences.iter().filter(|found| handled.insert(&found.site)) {
                let site = &found.site;
                let known = self.rig.knowledge.explanation(site, &in_play).map(str::to_owned);
                let id = match (known, self.fruitless.get(site)) {
                    (Some(_), _) if played.excused => continue,
                    (Some(id), _) => Some(self.count(id)),
                    (None, Some((MOST_INQUIRIES.., id))) => {
                        id.clone().filter(|_| !played.excused).map(|id| self.count(id))
                    }
                    (None, _) => {
                        self.investigate(
                            &play.steps[..=position],
                            &play.asked,
                            usable,
                            found,
                            seen_at,
                        )
                        .await?
                    }
                };
                if let Some((episode, id)) = self.episodes.last_mut().zip(id) {
                    episode.sightings.push((position, id));
                }
            }
        }
        Ok(())
    }

    fn count(&mut self, id: String) -> String {
        match self.result.findings.iter_mut().find(|finding| finding.id == id) {
            Some(finding) => finding.occurrences += 1,
            None => *self.result.sightings.entry(id.clone()).or_default() += 1,
        }
        id
    }

    /// Gives the id of the finding or suspicion that came of it.
    async fn investigate(
        &mut self,
        seen: &[Played],
        asked: &[Strategy],
        usable: &[Strategy],
        Difference { site, summary, .. }: &Difference,
        seen_at: Operations,
    ) -> Result<Option<String>, ExecError> {
        let mut inquiry = Inquiry { rig: &mut self.rig, site: site.clone(), summary, usable };
        let conclusion = inquiry.run(seen, asked).await?;
        let shown = if matches!(conclusion, Conclusion::Confirmed(..) | Conclusion::Unattributed(_))
        {
            inquiry.site
        } else {
            site.clone()
        };
        let (steps, doubt) = match &conclusion {
            Conclusion::Confirmed(evidence, _) => (&evidence.steps[..], None),
            Conclusion::Unattributed(evidence) => (&evidence.steps[..], Some(UNATTRIBUTED)),
            Conclusion::Doubted(doubt) => (seen, Some(*doubt)),
            Conclusion::Harmless => {
                // What an ask excused says nothing about the same difference without one.
                let is_excused = seen.last().is_some_and(|last| last.excused);
                self.fruitless.entry(site.clone()).or_default().0 += u8::from(!is_excused);
                return Ok(None);
            }
        };
        let last = steps.last().and_then(|last| {
            Some((last, last.differences.iter().find(|found| found.site == shown)?))
        });
        let (Some(last), Some(device)) = (last, self.result.devices.last()) else {
            return Ok(None);
        };
        let moments = self.archive.moments(steps, Some(&shown)).await?;
        let found = finding(&self.result.package, device, last, moments, doubt);
        let id = found.id.clone();
        if let Conclusion::Confirmed(_, causes) = &conclusion {
            self.rig.knowledge.explain(shown, topics(&found.script()), id.clone());
            self.rig.knowledge.explain(site.clone(), causes.clone(), id.clone());
            self.result
                .findings
                .retain(|other| other.status == Status::Confirmed || other.site != *site);
            self.fruitless.remove(site);
            self.job.sink.confirmed(&found);
            let steps = self.steps();
            let minimised = self.rig.operations();
            self.result.milestones.push(Milestone {
                finding: id.clone(),
                steps,
                seen: seen_at,
                minimised,
            });
        } else {
            let (inquiries, suspicion) = self.fruitless.entry(site.clone()).or_default();
            let is_final = matches!(conclusion, Conclusion::Unattributed(_));
            *inquiries = if is_final { MOST_INQUIRIES } else { *inquiries + 1 };
            *suspicion = Some(id.clone());
        }
        match self.result.findings.iter_mut().find(|other| other.id == id) {
            Some(earlier) => earlier.merge(found),
            None => self.result.findings.push(found),
        }
        Ok(Some(id))
    }

    /// Puts in the result what any of the job's devices has been seen to lack.
    pub async fn collect_limits(&mut self) {
        for device in &self.job.devices {
            for (what, limit) in device.take_limits().await.0 {
                let blank = |what: String, actor: &Actor| actor.secrets.blank_text(&what);
                self.result.limits.add(self.rig.actors.iter().fold(what, blank), limit);
            }
        }
    }

    /// Hands in the run's trace.
    pub async fn end_run(&mut self) -> Result<(), ExecError> {
        self.summary.replayed_steps = self.rig.replayed;
        self.summary.screens = self.screens.len() as u64;
        self.result.runs.push(self.summary.clone());
        self.result.warnings.clone_from(&self.rig.warnings);
        self.collect_limits().await;
        self.result.operations = self.rig.operations();
        let serial = |side: usize| {
            self.result
                .devices
                .iter()
                .cycle()
                .nth(side)
                .map(|info| info.serial.clone())
                .unwrap_or_default()
        };
        let trace = Trace {
            package: self.result.package.clone(),
            run: self.summary.run,
            seed: self.summary.seed,
            reference: serial(0),
            mutant: serial(1),
            episodes: std::mem::take(&mut self.episodes),
        };
        self.job.sink.run_finished(trace, &self.result).await.map_err(ExecError::Sink)
    }

    /// Stops the app, and gives what the shard hands in.
    pub async fn finish(self) -> Outcome {
        self.rig.finish().await;
        Outcome { lessons: self.rig.knowledge.lessons(), result: self.result }
    }
}
