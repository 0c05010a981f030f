//! Sorts an episode's differences: counts the known ones, and plays the confirmer's experiments on new ones.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Instant,
};

use tandem_analysis::{
    confirm::{
        Conclusion, Context, Doubt, Experiment, Inquiry, Next, Pace, Purpose, RecentPlays, Routes,
    },
    episode::{ObserveOptions, Playback, StepResult, topics},
    oracle::Difference,
};
use tandem_shared::{
    action::{Action, Step},
    campaign::Kind,
    device::Operations,
    finding::{Site, Status},
    result::WorkPhase,
    strategy::Strategy,
};

use super::{
    error::ExecError,
    job::Job,
    pair::{DeviceGroup, ReplayOptions},
    record::{ShardRecorder, UNCHANGED, finding},
    session::Reset,
};

/// After this many inquiries that came to nothing, a site is only counted.
const MAX_INQUIRIES: u8 = 3;

/// What has come of a site that is no confirmed finding.
#[derive(Default)]
struct Unconfirmed {
    inquiries: u8,
    /// How often it was looked into although the app had announced it.
    excused_inquiries: u8,
    /// The id of its suspicion, if it has one.
    suspicion: Option<String>,
}

/// A difference that the last of `steps` showed.
struct Sighting<'a> {
    difference: &'a Difference,
    steps: &'a [StepResult],
    prompted: &'a [Strategy],
    /// What the device had been asked by then.
    seen_at: Operations,
}

/// What a shard has looked into so far.
#[derive(Default)]
pub struct Triage {
    /// The strategies that may stand in for the one that causes a finding.
    pub usable: Vec<Strategy>,
    unconfirmed: BTreeMap<Site, Unconfirmed>,
    routes: Routes,
    recent: RecentPlays,
    pace: Pace,
}

impl Triage {
    /// Deals with each difference of the episode that `recorder` was given last.
    pub(crate) async fn look_into(
        &mut self,
        episode: &Playback,
        group: &mut DeviceGroup,
        recorder: &mut ShardRecorder<'_>,
    ) -> Result<(), ExecError> {
        let (seen_at, script) = (recorder.operations(), episode.script());
        let mut handled = BTreeSet::new();
        self.routes.learn(&episode.steps);
        let steps = episode.steps.iter().enumerate();
        let mut sightings: Vec<_> = steps
            .flat_map(|(position, result)| {
                result.differences.iter().map(move |it| (position, result, it))
            })
            .collect();
        // The gravest come first, since time may run out.
        sightings.sort_by_key(|(.., difference)| difference.site.symptom);
        for (position, result, difference) in sightings {
            if !handled.insert(&difference.site) {
                continue;
            }
            let explained =
                group.knowledge.explanation(&difference.site, &topics(&script[..=position]));
            let given_up = self.unconfirmed.get(&difference.site).filter(|it| {
                it.inquiries >= MAX_INQUIRIES
                    || (result.excused && it.excused_inquiries >= MAX_INQUIRIES)
            });
            let id = if explained.is_some() || given_up.is_some() {
                let known =
                    explained.map(str::to_owned).or(given_up.and_then(|it| it.suspicion.clone()));
                known.filter(|_| !result.excused).inspect(|id| recorder.count(id))
            } else {
                let sighting = Sighting {
                    difference,
                    steps: &episode.steps[..=position],
                    prompted: &episode.prompted,
                    seen_at,
                };
                let (id, other) = self.investigate(sighting, group, recorder).await?;
                if let Some(other) = other {
                    Box::pin(self.look_into_other(&other, group, recorder)).await?;
                }
                id
            };
            id.into_iter().for_each(|id| recorder.mark(position, id));
        }
        Ok(())
    }

    /// Investigates what a replay showed in the place of a difference that could not be confirmed.
    async fn look_into_other(
        &mut self,
        replay: &Playback,
        group: &mut DeviceGroup,
        recorder: &mut ShardRecorder<'_>,
    ) -> Result<(), ExecError> {
        let Some(last) = replay.steps.last() else { return Ok(()) };
        for difference in &last.differences {
            if group.knowledge.explanation(&difference.site, &topics(&replay.script())).is_none()
                && !self.unconfirmed.contains_key(&difference.site)
            {
                let sighting = Sighting {
                    difference,
                    steps: &replay.steps,
                    prompted: &replay.prompted,
                    seen_at: recorder.operations(),
                };
                self.investigate(sighting, group, recorder).await?;
            }
        }
        Ok(())
    }

    /// Gives the id of the finding or suspicion that came of it, and any replay that showed another difference.
    #[tracing::instrument(level = "debug", name = "confirm", skip_all, fields(symptom = ?sighting.difference.site.symptom))]
    async fn investigate(
        &mut self,
        sighting: Sighting<'_>,
        group: &mut DeviceGroup,
        recorder: &mut ShardRecorder<'_>,
    ) -> Result<(Option<String>, Option<Playback>), ExecError> {
        let Sighting { difference, steps, prompted, seen_at } = sighting;
        let (site, spoilt) = (&difference.site, group.spoilt);
        let is_on_jvm = group.busiest().info().jvm;
        let context = Context { prompted, usable: &self.usable, routes: &self.routes, is_on_jvm };
        let mut inquiry = Inquiry::new(difference, steps, &context);
        let (job, began) = (recorder.job, Instant::now());
        let step = steps.last().map(|last| last.elapsed).unwrap_or_default();
        let is_asked = job.campaign.kind != Kind::Explore || job.campaign.explore.confirm;
        let mut conclusion = (!is_asked).then_some(Conclusion::Doubted(Doubt::NotAsked));
        if is_asked && self.pace.may_start(site.symptom, step, job.time_left()) {
            let experiments = Box::pin(self.experiment(&mut inquiry, group, job));
            conclusion = job.in_time(experiments).await.transpose()?;
            self.pace.note_inquiry(began.elapsed());
            job.sink.phase(WorkPhase::Exploring);
        }
        let (evidence, other) = inquiry.finish();

        let state = self.unconfirmed.entry(site.clone()).or_default();
        let is_excused = steps.last().is_some_and(|last| last.excused);
        state.excused_inquiries +=
            u8::from(is_excused && steps.last().is_some_and(|it| !it.was_prompted));
        let unfinished =
            if is_excused { Conclusion::Harmless } else { Conclusion::Doubted(Doubt::OutOfTime) };
        let conclusion = conclusion.unwrap_or(unfinished);
        let (steps, shown, doubt) = match &conclusion {
            Conclusion::Confirmed { site, .. } => (&evidence.steps[..], site, None),
            Conclusion::Unattributed { site } => {
                (&evidence.steps[..], site, Some(Doubt::Unattributed))
            }
            Conclusion::Doubted(_) if group.spoilt > spoilt => {
                (steps, site, Some(Doubt::Unchecked))
            }
            Conclusion::Doubted(doubt) => (steps, site, Some(*doubt)),
            Conclusion::Harmless => {
                // What a prompt excused says nothing about the same difference without one.
                state.inquiries += u8::from(!is_excused);
                return Ok((None, None));
            }
        };
        let last =
            steps.last().and_then(|last| last.differences.iter().find(|it| it.site == *shown));
        let Some(last) = last else { return Ok((None, None)) };
        let moments = recorder.archive.moments(steps, Some(shown)).await?;
        let mut found = finding(
            &recorder.result.package,
            group.busiest().info(),
            (steps, last),
            moments,
            doubt,
        );
        if job.campaign.kind != Kind::Settings {
            found.title = found.title.trim_end_matches(UNCHANGED).trim_end().to_owned();
        }
        if doubt.is_none() {
            found.log.clone_from(&evidence.log);
        }
        let id = found.id.clone();
        if let Conclusion::Confirmed { causes, .. } = &conclusion {
            group.knowledge.explain(shown.clone(), topics(&found.script()), id.clone());
            group.knowledge.explain(site.clone(), causes.clone(), id.clone());
            recorder
                .result
                .findings
                .retain(|it| it.status == Status::Confirmed || it.site != *site);
            (state.inquiries, state.suspicion) = (0, None);
        } else {
            state.inquiries = if matches!(doubt, Some(Doubt::Unattributed | Doubt::ForeignMessage))
            {
                MAX_INQUIRIES
            } else {
                state.inquiries + 1
            };
            state.suspicion = Some(id.clone());
            let work = &mut recorder.result.work;
            for (ids, why) in
                [(&mut work.unchecked, Doubt::Unchecked), (&mut work.out_of_time, Doubt::OutOfTime)]
            {
                ids.remove(&id);
                ids.extend((doubt == Some(why)).then(|| id.clone()));
            }
        }
        recorder.add_finding(found, seen_at).await?;
        Ok((Some(id), other.filter(|_| matches!(conclusion, Conclusion::Doubted(_)))))
    }

    /// Plays each experiment that `inquiry` asks for, until it has a conclusion.
    async fn experiment(
        &mut self,
        inquiry: &mut Inquiry,
        group: &mut DeviceGroup,
        job: &Job,
    ) -> Result<Conclusion, ExecError> {
        loop {
            let experiment = match inquiry.advance(&group.knowledge) {
                Next::Run(experiment) if self.pace.must_skip(&experiment, job.time_left()) => {
                    inquiry.skip();
                    continue;
                }
                Next::Run(experiment) => experiment,
                Next::Done(conclusion) => return Ok(conclusion),
            };
            job.sink.phase(match experiment.purpose {
                Purpose::Shorter | Purpose::Variant => WorkPhase::Minimising,
                _ => WorkPhase::Confirming,
            });
            let played = match self.recent.reuse(&experiment) {
                Some(played) => played,
                None => {
                    let began = Instant::now();
                    let played = play(&experiment, inquiry.witness(), group).await?;
                    self.pace.note_play(began.elapsed());
                    self.recent.keep(&experiment, &played);
                    played
                }
            };
            inquiry.record(&experiment, played, &mut group.knowledge);
        }
    }
}

/// `witness` is the latest step that showed the difference.
async fn play(
    experiment: &Experiment,
    witness: Option<&StepResult>,
    group: &mut DeviceGroup,
) -> Result<Playback, ExecError> {
    let Experiment { purpose, script, site } = experiment;
    let mut options = ReplayOptions::new(experiment.options(), Some(site));
    options.swapped = *purpose == Purpose::Swapped;
    // A trial only proposes steps, which the evidence then checks in full, so it can cut corners.
    if matches!(purpose, Purpose::Shorter | Purpose::Variant) {
        if witness.is_some_and(|it| !it.is_crash_late) && *purpose == Purpose::Shorter {
            options.crash_wait = ObserveOptions::SHORT;
        }
        let enters_data = script.iter().any(|it| matches!(it, Step::Event(Action::Type { .. })));
        if group.app().config.signs_in() && !enters_data {
            options.reset = Reset::KeepingData;
        }
    }
    let mut played = match purpose {
        Purpose::Control => group.control(script, witness, site).await?,
        _ => group.replay(script, options).await?.0,
    };
    if *purpose == Purpose::Evidence && group.app().config.keeps_log() {
        let crash = played.steps.last().and_then(|last| last.crash.as_ref());
        played.log = group.second.as_ref().unwrap_or(&group.first).recent_log(crash).await?;
    }
    let steps = script.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ");
    tracing::trace!(
        ?purpose,
        shows = played.shows(site),
        played = played.steps.len(),
        steps,
        "played an experiment"
    );
    Ok(played)
}
