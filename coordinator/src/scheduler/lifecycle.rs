//! A campaign from submission to deletion.

use std::{collections::BTreeSet, time::Duration};

use humantime::format_duration;
use tandem_shared::{blob::BlobId, outcome::Exit};

use super::{
    Plan, Scheduler,
    campaign::{Live, MAX_PROBLEMS},
    message::{AttemptId, Effect, News, Refusal, ToAgent},
    record::{
        Change, Document, Ending, Header, LiveSnapshot, Name, Outcome, Phase, Progress, RequestKey,
        Time, Trash, Verdict,
    },
};

const MAX_LIVE_CAMPAIGNS: usize = 1000;
const LONGEST_REASON: usize = 1000;

impl Scheduler {
    /// The campaign that an earlier submission of this owner's with this key made.
    pub(crate) fn submitted_with(
        &self,
        owner: &Name,
        request: &RequestKey,
    ) -> Result<Option<Name>, Refusal> {
        // A submission may be repeated across the moment at which a farm begins to know names.
        for holder in [owner.clone(), Name::default()] {
            let Some(id) = self.by_request_key.get(&(holder.clone(), request.key.clone())) else {
                continue;
            };
            if self.records(id)?.0.request.as_ref() == Some(request) {
                return Ok(Some(id.clone()));
            } else if holder == *owner {
                return Err(Refusal::KeyReused(id.clone()));
            }
        }
        Ok(None)
    }

    /// Queues a checked campaign. Returns its id, or that of the campaign that it repeats.
    pub fn submit(
        &mut self,
        header: Header,
        document: Document,
        plan: Plan,
        now: Time,
    ) -> Result<Name, Refusal> {
        if let Some(request) = &header.request
            && let Some(earlier) = self.submitted_with(&header.owner, request)?
        {
            return Ok(earlier);
        }
        if self.live.len() >= MAX_LIVE_CAMPAIGNS {
            return Err(Refusal::TooManyCampaigns(MAX_LIVE_CAMPAIGNS));
        }
        let header = Header {
            number: self.by_number.last_key_value().map_or(1, |(last, _)| last + 1),
            priority: plan.scheduling.priority,
            runs_planned: plan.runs(),
            shards_planned: plan.shards(),
            submitted: now,
            ..header
        };
        let id = header.id.clone();
        let progress = Progress { id: id.clone(), ..Progress::default() };
        self.index(&header, &progress);
        self.store(vec![
            Change::Header(header.clone()),
            Change::Document(id.clone(), document.clone()),
            Change::Progress(progress.clone()),
        ]);
        self.audit(&header.owner, "submit", &id);
        let (cells, lessons, findings) = Default::default();
        let mut live =
            Live::new(LiveSnapshot { header, progress, document, plan, cells, lessons, findings });
        // One turn back, so that it does not tie with the campaign that has only just been served.
        live.last_turn = self.turn.saturating_sub(1);
        self.live.insert(id.clone(), live);
        self.survey(now);
        self.offer_everywhere();
        Ok(id)
    }

    /// Stops a campaign, unless it is stopping or has ended. Says whether it did.
    pub fn cancel(&mut self, id: &str, now: Time) -> Result<bool, Refusal> {
        let (header, progress) = self.records(id)?;
        let (id, was_active) = (header.id.clone(), progress.phase == Phase::Active);
        self.begin_stop(&id, Ending::Cancelled, None, now);
        self.wind_up(&id, now);
        Ok(was_active)
    }

    pub(super) fn begin_stop(&mut self, id: &Name, ending: Ending, why: Option<String>, now: Time) {
        let Some(live) = self.live.get_mut(id).filter(|live| live.is_active()) else { return };
        live.progress.phase = Phase::Stopping { ending, until: now + self.timeouts.stop_grace };
        // The reason for stopping comes first, and is kept however many problems there are.
        live.progress.problems.splice(..0, why);
        let saved = live.saved();
        self.store(vec![saved]);
        for (attempt, agent) in self.attempts_of(id) {
            self.ask_for_partial_result(&agent, attempt);
        }
    }

    pub(super) fn ask_for_partial_result(&mut self, agent: &str, attempt: AttemptId) {
        let reason = "the campaign is stopping".to_owned();
        self.send(agent, ToAgent::Stop { attempt, want_result: true, reason });
    }

    /// A campaign's running attempts, each with its agent.
    fn attempts_of(&self, id: &str) -> Vec<(AttemptId, Name)> {
        let Some(live) = self.live.get(id) else { return Vec::new() };
        let shards = live.running.values().map(|running| &running.open.shard);
        shards
            .filter_map(|one| Some((live.attempt_id(one), one.running()?.agent.clone())))
            .collect()
    }

    pub(super) fn enforce_deadlines(&mut self, id: &Name, now: Time) {
        let Some(live) = self.live.get(id) else { return };
        let scheduling = live.plan.scheduling;
        if let Phase::Stopping { until, .. } = live.progress.phase {
            let late = if now >= until { self.attempts_of(id) } else { Vec::new() };
            for (attempt, agent) in late {
                let grace = format_duration(self.timeouts.stop_grace);
                let problem = format!("it handed in nothing within {grace} of being stopped");
                self.break_off(&attempt, &agent, problem, now);
            }
        } else if now >= live.header.submitted + scheduling.deadline {
            let why = format!("its deadline of {} passed", format_duration(scheduling.deadline));
            self.begin_stop(id, Ending::Incomplete, Some(why), now);
        } else {
            let shortages = live.shortages.iter().enumerate();
            let overdue = shortages.filter_map(|(need, shortage)| {
                let shortage = shortage.as_ref()?;
                let is_refused = live.unfit[need].problem().is_some();
                (now >= shortage.since + scheduling.device_wait)
                    .then(|| (need, is_refused, shortage.detail.clone()))
            });
            let wait = format_duration(scheduling.device_wait);
            for (need, is_refused, detail) in overdue.collect::<Vec<_>>() {
                match is_refused {
                    true => self.give_up_refused(id, need, now),
                    false => {
                        self.give_up_need(id, need, format!("waited {wait} in vain for {detail}"))
                    }
                }
            }
        }
    }

    /// Gives up the work that waits for one kind of device. Other cells go on.
    pub(super) fn give_up_need(&mut self, id: &Name, need: usize, why: String) {
        let Some(live) = self.live.get_mut(id) else { return };
        live.shortages[need] = None;
        live.note_problem(why);
        // A step for each cell, since a thousand would not fit one transaction.
        let mut steps = vec![live.saved()];
        for cell in 0..live.cells.len() {
            if live.plan.cells[cell].need == need {
                live.cells[cell].abandoned = true;
                steps.push(live.saved_cell(cell));
            }
        }
        steps.into_iter().for_each(|step| self.store(vec![step]));
        self.settle_retries(id, Some(need), Outcome::Failed);
    }

    fn settle_retries(&mut self, id: &Name, need: Option<usize>, outcome: Outcome) {
        let Some(live) = self.live.get_mut(id) else { return };
        let shards = live.retries().map(|retry| &retry.open.shard);
        let chosen: Vec<u64> = shards
            .filter(|shard| need.is_none_or(|need| live.plan.cells[shard.cell].need == need))
            .map(|shard| shard.index)
            .collect();
        let taken: Vec<_> = chosen.into_iter().filter_map(|index| live.take_retry(index)).collect();
        for retry in taken {
            self.settle(retry.open, outcome, None);
        }
    }

    /// Ends a campaign if nothing of it is left to do.
    pub(super) fn wind_up(&mut self, id: &Name, now: Time) {
        if self.live.get(id).is_some_and(|live| !live.is_active()) {
            self.settle_retries(id, None, Outcome::Cancelled);
        }
        if self.live.get(id).is_none_or(|live| !live.running.is_empty() || live.waits(now)) {
            return;
        }
        let Some(Live { header, mut progress, .. }) = self.live.remove(id) else { return };
        let ending = match progress.phase {
            Phase::Stopping { ending, .. } => ending,
            _ if progress.problems.is_empty() => Ending::Completed,
            _ => Ending::Incomplete,
        };
        progress.phase = Phase::Ended { ending, at: now };
        progress.verdict = (ending == Ending::Completed).then_some(Verdict::Awaited);
        self.store(vec![Change::Progress(progress.clone()), Change::DropWorkingState(id.clone())]);
        self.effects.push(Effect::Tell(match progress.verdict {
            Some(_) => News::PlayedOut,
            None => News::CampaignEnded { campaign: id.clone(), ending },
        }));
        self.ended.insert(id.clone(), (header, progress));
        self.supply.clear();
    }

    /// The campaigns that await their verdict, each with its number of shards.
    pub(crate) fn unjudged(&self) -> Vec<(Name, u64)> {
        let all = self.ended.values().map(|(_, progress)| progress);
        all.filter(|it| it.verdict == Some(Verdict::Awaited))
            .map(|it| (it.id.clone(), it.shards_made))
            .collect()
    }

    /// Gives a campaign its verdict. `undone` is why it is incomplete, if it is.
    pub fn judge(&mut self, id: &Name, exit: Exit, mut undone: Vec<String>) {
        let Some((_, progress)) = self.ended.get_mut(id) else { return };
        let Phase::Ended { at, .. } = progress.phase else { return };
        let ending = if undone.is_empty() { Ending::Completed } else { Ending::Incomplete };
        undone.truncate(MAX_PROBLEMS);
        undone
            .iter_mut()
            .for_each(|reason| reason.truncate(reason.floor_char_boundary(LONGEST_REASON)));
        (progress.phase, progress.problems) = (Phase::Ended { ending, at }, undone);
        progress.verdict = Some(Verdict::Given(exit));
        let saved = Change::Progress(progress.clone());
        self.store(vec![saved]);
        self.effects.push(Effect::Tell(News::CampaignEnded { campaign: id.clone(), ending }));
    }

    /// Forgets a campaign that has ended, and leaves what it stored as trash.
    pub fn delete(&mut self, id: &str, now: Time) -> Result<(), Refusal> {
        let id = self.records(id)?.0.id.clone();
        let (header, progress) = self.ended.remove(&id).ok_or(Refusal::NotEnded(id))?;
        self.discard(header, &progress, now);
        Ok(())
    }

    /// Deletes the campaigns that ended at least `retention` ago.
    pub(crate) fn delete_expired(&mut self, retention: Duration, now: Time) {
        let expired = self.ended.extract_if(.., |_, (_, progress)| {
            matches!(progress.phase, Phase::Ended { at, .. } if now >= at + retention)
        });
        for (id, (header, progress)) in expired.collect::<Vec<_>>() {
            self.discard(header, &progress, now);
            self.audit(&"--retention".into(), "delete", id);
        }
    }

    fn discard(&mut self, header: Header, progress: &Progress, now: Time) {
        let Header { id, number, request, files, owner, .. } = header;
        self.by_number.remove(&number);
        if let Some(request) = request {
            self.by_request_key.remove(&(owner.clone(), request.key));
        }
        let keeps_files_until =
            if files.is_empty() { now } else { now + self.timeouts.upload_grace };
        let trash =
            Trash { id: id.clone(), shards: progress.shards_made, files, keeps_files_until };
        let usage = self.keep_usage(owner, progress.tally.device_millis);
        self.store(vec![Change::Trash(trash.clone()), usage]);
        self.trash.insert(id, trash);
    }

    /// Deleted campaigns whose shards and artifacts have not been freed.
    pub fn trash(&self) -> Vec<Trash> {
        self.trash.values().cloned().collect()
    }

    /// Those of `files` that no campaign names, and that no deleted one still keeps.
    pub fn unused(&self, files: Vec<BlobId>, now: Time) -> BTreeSet<BlobId> {
        let mut unused: BTreeSet<_> = files.into_iter().collect();
        let live = self.live.values().map(|live| &live.header.files);
        let ended = self.ended.values().map(|(header, _)| &header.files);
        let kept = self.trash.values().filter(|trash| now < trash.keeps_files_until);
        for file in live.chain(ended).chain(kept.map(|trash| &trash.files)).flatten() {
            unused.remove(file);
        }
        unused
    }

    /// Drops one block of a deleted campaign's shards.
    pub(crate) fn drop_shards(&mut self, id: Name, block: u64) {
        self.store(vec![Change::DropShards(id, block)]);
    }

    /// All that a deleted campaign stored has been freed.
    pub(crate) fn drop_trash(&mut self, id: Name) {
        self.trash.remove(&id);
        self.store(vec![Change::DropTrash(id)]);
    }
}
