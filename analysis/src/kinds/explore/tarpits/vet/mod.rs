//! VET's answers, exactly, its faults included (Wang et al., ESEC/FSE 2021).

mod merge;
mod partition;
mod rules;
mod traps;

use std::cmp::Reverse;

use fnv::FnvHashMap;
use serde_json::{Value, json};

pub(super) use rules::StepRules;
#[cfg(test)]
pub(super) use traps::sparsest;

use super::{
    recording::Recording,
    timeline::{Kind, Timeline, Walk},
};

/// Later steps are dropped, and a run that ends before `NEARLY_OVER` is padded up to here.
const HORIZON: u64 = 3_550_000;
const NEARLY_OVER: u64 = 3_540_000;
/// The shortest region.
const TEN_MINUTES: u64 = 600_000;

/// A trace that VET cannot analyse.
#[derive(Debug, thiserror::Error)]
#[error("VET needs two steps in a run's first 59 minutes, and a usable capture in one of them")]
pub struct TooShort;

/// What VET says of one trace. Each value is the content of one of its files.
#[derive(Debug)]
pub struct Answers {
    /// `detect_partition/{id}.json`: `[action, begin, end]` for each region.
    pub partition: Vec<[u64; 3]>,
    /// `detect_trapped/{id}.json`, likewise.
    pub trapped: Vec<[u64; 3]>,
    /// `screens/{id}.json`.
    pub screens: Value,
    /// Its entries in `prevent_actions/`, one for each of its top regions.
    pub actions: Vec<Vec<String>>,
    /// Its entries in `rules/`, one for each string of `actions`.
    pub rules: Vec<Value>,
    /// The same regions, to print and draw.
    pub timeline: Timeline,
}

/// VET's steps: the recorded ones, then the padding.
struct Sequence {
    times: Vec<u64>,
    /// Positions in `screens`.
    digests: Vec<usize>,
    /// For each distinct digest, the first time and the position in the recording of its screen.
    screens: Vec<(u64, usize)>,
    padded: usize,
}

impl Sequence {
    fn of(recording: &Recording) -> Result<Self, TooShort> {
        let first = *recording.steps.keys().next().ok_or(TooShort)?;
        let horizon = first.saturating_add(HORIZON);
        let files = recording.steps.range(..=horizon).map(|(&time, _)| time);
        let (last, intervals) = (files.clone().next_back().unwrap_or(first), files.count() - 1);
        let mut sequence = Self { times: vec![], digests: vec![], screens: vec![], padded: 0 };
        let mut numbers = FnvHashMap::default();
        for (time, step) in recording.usable().take_while(|(time, _)| *time <= last) {
            let number =
                numbers.entry(recording.screens[step.screen].digest).or_insert_with(|| {
                    sequence.screens.push((time, step.screen));
                    sequence.screens.len() - 1
                });
            sequence.times.push(time);
            sequence.digests.push(*number);
        }
        let padding = *sequence.digests.last().filter(|_| intervals > 0).ok_or(TooShort)?;
        if last - first < NEARLY_OVER {
            let gap = ((last - first) as f64 / intervals as f64).round_ties_even() as usize;
            sequence.times.extend((last..horizon).step_by(gap).skip(1));
            sequence.padded = sequence.times.len() - sequence.digests.len();
            sequence.digests.resize(sequence.times.len(), padding);
        }
        Ok(sequence)
    }

    /// The first time of a trap's most frequent digest, unless the tool had died there.
    fn commonest(&self, [_, begin, end]: [u64; 3]) -> Option<u64> {
        let steps = self.times.partition_point(|&time| time < begin)
            ..self.times.partition_point(|&time| time <= end);
        let mut counts = vec![0_usize; self.screens.len()];
        self.digests[steps.clone()].iter().for_each(|&digest| counts[digest] += 1);
        let step = steps.clone().min_by_key(|&step| Reverse(counts[self.digests[step]]))?;
        let is_dead = self.padded > 0
            && steps.end == self.times.len()
            && self.digests.last() == Some(&self.digests[step]);
        (!is_dead).then_some(self.times[step])
    }
}

/// Runs both of VET's detectors, and gives actions and rules for the `top` longest regions.
pub fn answers(recording: &Recording, top: usize) -> Result<Answers, TooShort> {
    let sequence = Sequence::of(recording)?;
    let merged = merge::merge(recording, &sequence.screens);
    let groups: Vec<usize> = sequence.digests.iter().map(|&it| merged.leaders[it]).collect();
    let partition = Vec::from_iter(partition::find(&sequence.times, &sequence.digests));
    let trapped = traps::find(&sequence.times, &groups);

    let partitions = partition.iter().map(|&region| (Kind::Partition, region));
    let mut ranked: Vec<_> = partitions.chain(trapped.iter().map(|&it| (Kind::Trap, it))).collect();
    ranked.sort_by_key(|&(kind, [action, begin, end])| (Reverse(end - begin), begin, action, kind));
    let (mut actions, mut rules) = (Vec::new(), Vec::new());
    for &(kind, region) in ranked.iter().take(top) {
        let restart = (kind == Kind::Trap).then(|| sequence.commonest(region)).flatten();
        let mut entry = Vec::new();
        for (mark, time) in [("", region[0])].into_iter().chain(restart.map(|time| ("!", time))) {
            entry.push(format!("{mark}{}/{time}.json", recording.id));
            // A padded time has no file, and VET's rule builder would stop at it.
            let step = recording.steps.get(&time).and_then(Option::as_ref);
            rules.extend(step.map(|step| step.vet.rule(!mark.is_empty())));
        }
        actions.push(entry);
    }

    let walk = Walk::of(recording);
    let regions = ranked.iter().map(|&(kind, [action, begin, end])| {
        let blamed = walk.visits.binary_search_by_key(&action, |visit| visit.millis).ok();
        walk.region(kind, [begin, end], blamed)
    });
    let regions = regions.collect();
    let screens =
        json!({"steps": sequence.times.len(), "padded": sequence.padded, "screens": merged.table});
    Ok(Answers {
        partition,
        trapped,
        screens,
        actions,
        rules,
        timeline: walk.into_timeline(regions),
    })
}
