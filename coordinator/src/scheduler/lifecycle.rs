//! A campaign from submission to deletion.

use std::{collections::BTreeSet, time::Duration};

use humantime::format_duration;
use tandem_shared::{blob::BlobId, outcome::Exit};

use super::{
    Plan, Scheduler,
    campaign::{Live, MAX_PROBLEMS},
    message::{AttemptId, Effect, News, Refusal, ToAgent},
    record::{
        CellProgress, Change, Document, Ending, Header, LiveSnapshot, Name, Outcome, Phase,
        Progress, RequestKey, Time, Trash, Verdict,
    },
};

const MAX_LIVE_CAMPAIGNS: usize = 1000;
const LONGEST_REASON: usize = 1000;

impl Scheduler {
    /// The campaign that an earlier submission with this key made.
    pub(crate) fn submitted_with(&self, request: &RequestKey) -> Result<Option<Name>, Refusal> {
        let Some(id) = self.by_request_key.get(&request.key) else { return Ok(None) };
        if self.records(id)?.0.request.as_ref() != Some(request) {
            return Err(Refusal::KeyReused(id.clone()));
        }
        Ok(Some(id.clone()))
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
            && let Some(earlier) = self.submitted_with(request)?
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
        let cells = vec![CellProgress::default(); plan.cells.len()];
        let progress = Progress { id: id.clone(), cells, ..Progress::default() };
        self.index(&header);
        self.store(vec![
            Change::Header(header.clone()),
            Change::Document(id.clone(), document.clone()),
            Change::Progress(progress.clone()),
        ]);
        let (lessons, findings) = Default::default();
        let mut live =
            Live::new(LiveSnapshot { header, progress, document, plan, lessons, findings });
        // One turn back, so that it does not tie with the campaign that has only just been served.
        live.last_turn = self.turn.saturating_sub(1);
        self.live.insert(id.clone(), live);
        self.survey(now);
        self.offer_everywhere();
        Ok(id)
    }

    /// Stops a campaign, unless it is stopping or has ended.
    pub fn cancel(&mut self, id: &str, now: Time) -> Result<(), Refusal> {
        let id = self.records(id)?.0.id.clone();
        self.begin_stop(&id, Ending::Cancelled, None, now);
        self.wind_up(&id, now);
        Ok(())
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
                (now >= shortage.since + scheduling.device_wait)
                    .then(|| (need, shortage.detail.clone()))
            });
            for (need, detail) in overdue.collect::<Vec<_>>() {
                let wait = format_duration(scheduling.device_wait);
                self.give_up_need(id, need, format!("waited {wait} in vain for {detail}"));
            }
        }
    }

    /// Gives up the work that waits for one kind of device. Other cells go on.
    fn give_up_need(&mut self, id: &Name, need: usize, why: String) {
        let Some(live) = self.live.get_mut(id) else { return };
        for (cell, progress) in live.plan.cells.iter().zip(&mut live.progress.cells) {
            progress.abandoned |= cell.need == need;
        }
        live.shortages[need] = None;
        live.note_problem(why);
        let saved = live.saved();
        self.store(vec![saved]);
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
        for open in taken {
            self.settle(open, outcome, None);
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
        (progress.phase, progress.cells) = (Phase::Ended { ending, at: now }, Vec::new());
        progress.verdict = (ending == Ending::Completed).then_some(Verdict::Awaited);
        self.store(vec![Change::Progress(progress.clone()), Change::DropLessons(id.clone())]);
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
    pub fn delete(&mut self, id: &str) -> Result<(), Refusal> {
        let id = self.records(id)?.0.id.clone();
        let (header, progress) = self.ended.remove(&id).ok_or(Refusal::NotEnded(id))?;
        self.discard(header, &progress);
        Ok(())
    }

    /// Deletes the campaigns that ended at least `retention` ago.
    pub(crate) fn delete_expired(&mut self, retention: Duration, now: Time) {
        let expired = self.ended.extract_if(.., |_, (_, progress)| {
            matches!(progress.phase, Phase::Ended { at, .. } if now >= at + retention)
        });
        for (_, (header, progress)) in expired.collect::<Vec<_>>() {
            self.discard(header, &progress);
        }
    }

    fn discard(&mut self, Header { id, number, request, files, .. }: Header, progress: &Progress) {
        self.by_number.remove(&number);
        if let Some(request) = request {
            self.by_request_key.remove(&request.key);
        }
        let trash = Trash { id: id.clone(), shards: progress.shards_made, files };
        self.store(vec![Change::Trash(trash.clone())]);
        self.trash.insert(id, trash);
    }

    /// Deleted campaigns whose shards and artifacts have not been freed.
    pub fn trash(&self) -> Vec<Trash> {
        self.trash.values().cloned().collect()
    }

    /// Those of `files` that no campaign names.
    pub fn unused(&self, files: Vec<BlobId>) -> BTreeSet<BlobId> {
        let mut unused: BTreeSet<_> = files.into_iter().collect();
        let live = self.live.values().map(|live| &live.header);
        for header in live.chain(self.ended.values().map(|(header, _)| header)) {
            for file in &header.files {
                unused.remove(file);
            }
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
