//! A shard's books, whatever its kind: its runs, their traces, and what becomes of their differences.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use tandem_analysis::oracle::Difference;
use tandem_shared::{
    action::Step,
    blob::BlobId,
    campaign::{App, Cell, Kind},
    device::Operations,
    finding::{Finding, Site, Status},
    result::{Milestone, RunSummary, ShardResult},
    strategy::Strategy,
    trace::{Episode, Trace},
};

use super::{
    ExecError, Job, Outcome,
    actor::{Sight, Stop},
    evidence::{Archive, finding},
    investigate::{Conclusion, Inquiry, UNATTRIBUTED, topics},
    knowledge::Knowledge,
    rig::{Play, Rig},
    secrets::Secrets,
    stage::Played,
    subject::Subject,
};

/// After this many inquiries that came to nothing, a site is only counted.
const MOST_INQUIRIES: u8 = 3;
const UNCHECKED: &str = "Its steps could not be played again undisturbed.";
/// This many episodes in a row that could not even open the app end the attempt.
const MOST_FALSE_STARTS: u32 = 5;

/// A shard's devices with the app on them, and its result so far.
pub(super) struct Ledger<'a> {
    pub job: &'a Job,
    pub rig: Rig,
    pub archive: Archive,
    pub secrets: Arc<Secrets>,
    pub result: ShardResult,
    /// Of the run in hand.
    pub summary: RunSummary,
    pub episodes: Vec<Episode>,
    screens: BTreeSet<u64>,
    login_steps: u64,
    /// Those that are not part of a login.
    other_screens: BTreeSet<u64>,
    false_starts: u32,
    /// What the last inquiry met in the place of a difference that it could not confirm.
    other: Option<Play>,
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
            secrets: Secrets::all()?,
            rig,
            summary: RunSummary::default(),
            episodes: Vec::new(),
            screens: BTreeSet::new(),
            login_steps: 0,
            other_screens: BTreeSet::new(),
            false_starts: 0,
            other: None,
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
        (self.screens, self.login_steps, self.other_screens) = Default::default();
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
        let events = || play.steps.iter().filter(|played| matches!(played.step, Step::Event(_)));
        self.summary.steps += events().count() as u64;
        self.result.work.blind_steps += events().filter(|played| played.is_blind()).count() as u64;
        self.login_steps += events()
            .filter(|played| played.sights().take(1).any(|it| it.view.is_login()))
            .count() as u64;
        self.job.sink.progress(self.steps());
        let sights = play.steps.iter().filter_map(|played| played.sights().next());
        for Sight { view, activity, .. } in sights.filter(|sight| sight.view.in_app()) {
            // Two activities can have one layout.
            let BlobId(hash) = BlobId::of(activity.as_bytes());
            let screen = hash[..8]
                .iter()
                .fold(view.kind(), |mixed, &byte| mixed.rotate_left(8) ^ u64::from(byte));
            if self.screens.insert(screen) {
                self.result.screens.insert(format!("{screen:016x}"));
                self.other_screens.extend((!view.is_login()).then_some(screen));
            }
            self.result.activities.extend((!activity.is_empty()).then(|| activity.clone()));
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
                        let (seen, asked) = (&play.steps[..=position], &play.asked);
                        let id = self.investigate(seen, asked, usable, found, seen_at).await?;
                        Box::pin(self.look_into_other(usable)).await?;
                        id
                    }
                };
                if let Some((episode, id)) = self.episodes.last_mut().zip(id) {
                    episode.sightings.push((position, id));
                }
            }
        }
        Ok(())
    }

    /// Investigates what the last inquiry met in the place of the difference that it sought.
    async fn look_into_other(&mut self, usable: &[Strategy]) -> Result<(), ExecError> {
        let Some(play) = self.other.take() else { return Ok(()) };
        let (in_play, seen_at) = (topics(&play.script()), self.rig.operations());
        for found in play.steps.last().into_iter().flat_map(|last| &last.differences) {
            if self.rig.knowledge.explanation(&found.site, &in_play).is_none()
                && !self.fruitless.contains_key(&found.site)
            {
                self.investigate(&play.steps, &play.asked, usable, found, seen_at).await?;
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
        let spoilt = self.rig.spoilt;
        let mut inquiry =
            Inquiry { rig: &mut self.rig, site: site.clone(), summary, usable, other: None };
        let conclusion = inquiry.run(seen, asked).await?;
        self.other = inquiry.other.filter(|_| matches!(conclusion, Conclusion::Doubted(_)));
        let shown = if matches!(conclusion, Conclusion::Confirmed(..) | Conclusion::Unattributed(_))
        {
            inquiry.site
        } else {
            site.clone()
        };
        let is_unchecked = matches!(conclusion, Conclusion::Doubted(_)) && self.rig.spoilt > spoilt;
        let (steps, doubt) = match &conclusion {
            Conclusion::Doubted(_) if is_unchecked => (seen, Some(UNCHECKED)),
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
            let unchecked = &mut self.result.work.unchecked;
            if is_unchecked {
                unchecked.insert(id.clone())
            } else {
                unchecked.remove(&id)
            };
        }
        match self.result.findings.iter_mut().find(|other| other.id == id) {
            Some(earlier) => earlier.merge(found.clone()),
            None => self.result.findings.push(found.clone()),
        }
        self.announce(&found).await?;
        Ok(Some(id))
    }

    /// Has a finding of the result stored at once if it is confirmed, so that it outlives the attempt.
    pub async fn announce(&self, found: &Finding) -> Result<(), ExecError> {
        if found.status != Status::Confirmed {
            return Ok(());
        }
        self.job.sink.confirmed(found, &self.result).await.map_err(ExecError::Sink)
    }

    /// Puts in the result what any of the job's devices has been seen to lack.
    pub async fn collect_limits(&mut self) {
        for device in &self.job.devices {
            for (what, limit) in device.take_limits().await.0 {
                self.result.limits.add(self.secrets.blank_text(&what), limit);
            }
        }
    }

    fn collect_work(&mut self) {
        /// A login has a few side screens, such as its terms and a forgotten password.
        const SIDE_SCREENS: usize = 3;
        let (work, app) = (&mut self.result.work, &self.rig.subject.app);
        // Set-up steps and tests say where the user wants the testing to be.
        let chooses_steps =
            app.setup.is_none() && app.tests.is_empty() && self.job.campaign.kind != Kind::Transfer;
        let is_at_login =
            self.login_steps * 2 > self.summary.steps && self.other_screens.len() <= SIDE_SCREENS;
        work.runs_at_login += u64::from(chooses_steps && is_at_login);
        work.pictures = self.rig.knowledge.picture_use();
        for actor in &self.rig.actors {
            self.result.activities.extend(actor.set_up_activities.iter().cloned());
            for (entry, used) in actor.seen.never_tap.clone() {
                work.never_tap.entry(entry).or_default().merge(used);
            }
        }
    }

    /// Hands in the run's trace.
    pub async fn end_run(&mut self) -> Result<(), ExecError> {
        for actor in self.rig.actors.iter().filter(|_| !self.job.cancel.is_cancelled()) {
            actor.check_log().await?;
        }
        self.summary.replayed_steps = self.rig.replayed;
        self.summary.screens = self.screens.len() as u64;
        self.result.runs.push(self.summary.clone());
        self.result.warnings.clone_from(&self.rig.warnings);
        self.collect_limits().await;
        self.collect_work();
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
