//! Fits the weights of the features to the right answers.
//!
//! Each target's own test is walked step by step. First the weights of a pair of widgets are fitted,
//! by logistic regression; then, with those scores, the weights of the moves, by a softmax.

use std::collections::BTreeMap;

use anyhow::Context;
use tandem_analysis::{
    kinds::transfer::{Evidence, Feature, Link, Matcher, Move, Weights, rehearse},
    screen::Observation,
};
use tandem_shared::{
    gui_test::{Act, AfterTyping, Event, EventType},
    kinds::transfer::Transfer,
};

use crate::subjects::Case;

/// The penalty on large weights.
const RIDGE: f32 = 0.25;
/// A right pair counts as this many wrong ones, since the search can try a wrong one and go back.
/// It cannot tell that an oracle in other words is wrong.
const COST_OF_A_MISS: usize = 3;
const ROUNDS: usize = 300;

/// Some options, each with whether it is right. At least one is.
type Choice = Vec<(Evidence, bool)>;

/// What one case teaches.
#[derive(Default)]
pub struct Lessons {
    pairs: Vec<Choice>,
    moves: Vec<Choice>,
}

/// Whether both are on the same widget, and whether they do the same to it.
fn compare(ours: &Event, theirs: &Event, shown: &Observation) -> (bool, bool) {
    let manner = |event: &Event| match event.action.clone() {
        Some(Act::Type { then, .. }) => Err(then == AfterTyping::Enter),
        Some(Act::Wait(oracle)) => Err(oracle.present),
        act => Ok(act),
    };
    let control = |event: &Event| shown.view.locate(event);
    let is_same =
        control(ours) == control(theirs) && ours.oracle().is_some() == theirs.oracle().is_some();
    (is_same, is_same && manner(ours) == manner(theirs))
}

fn lessons(case: &Case, matcher: &Matcher, threshold: f32) -> anyhow::Result<Lessons> {
    let (mut lessons, mut next) = (Lessons::default(), 0);
    let reference = &case.reference.events;
    let choose = |pending: usize, shown: &Observation, moves: Vec<Move>| {
        let steps = || pending..case.source.events.len();
        let is_wanted = |at| steps().any(|step| case.solution.answer(step) == Some(at));
        let is_idle = |at: usize| reference.get(at).is_some_and(|it| it.oracle().is_some());
        let wanted = case.solution.answer(pending).filter(|&at| at >= next);
        while is_idle(next) && (!is_wanted(next) || wanted > Some(next)) {
            next += 1;
        }
        let (drops, answers) = (wanted.is_none(), wanted == Some(next));
        let likeness = |link: &Link| {
            let both = link.event.as_ref().zip(reference.get(next));
            both.map_or((false, false), |(ours, theirs)| compare(ours, theirs, shown))
        };
        let is_due = |link: &Link| match drops {
            true => link.event.is_none(),
            false => likeness(link).1 && link.step.is_some() == answers,
        };
        // A step that has no counterpart may as well be dropped after the next stepping event.
        let is_right = |link: &Link| {
            is_due(link) || (drops && !is_wanted(next) && link.step.is_none() && likeness(link).1)
        };
        let mut scored = BTreeMap::new();
        for link in moves.iter().map(|one| &one.link).filter(|it| it.step.is_some()) {
            let node = link.event.as_ref().and_then(|event| shown.view.locate(event));
            // What an oracle expects may be shown before its time.
            let is_early = !drops && !answers && link.pair.has(Feature::Quoted);
            if !link.pair.0.is_empty() && !is_early {
                scored.insert(node, (link.pair.clone(), answers && likeness(link).0));
            }
        }
        for (pair, is_right) in scored.into_values() {
            let times = if is_right && !pair.has(Feature::Reworded) { COST_OF_A_MISS } else { 1 };
            lessons
                .pairs
                .extend(vec![vec![(pair, is_right), (Evidence::default(), !is_right)]; times]);
        }
        let weighed =
            moves.iter().filter_map(|one| Some((one.evidence.clone()?, is_right(&one.link))));
        lessons
            .moves
            .extend(Some(Choice::from_iter(weighed)).filter(|all| all.iter().any(|it| it.1)));

        let step = (drops || answers).then_some(pending);
        let event = (!drops).then(|| {
            next += 1;
            let own = reference[next - 1].clone();
            if answers { own } else { Event { event_type: EventType::Stepping, ..own } }
        });
        // The target's own test has the right text for a field that the source knows nothing of.
        let made = moves.into_iter().map(|one| one.link).find(|link| {
            link.step == step
                && link
                    .event
                    .as_ref()
                    .zip(event.as_ref())
                    .is_some_and(|(a, b)| compare(a, b, shown).1)
        });
        Link { step, event, ..made.unwrap_or_default() }
    };
    let settings = Transfer { threshold, ..Transfer::default() };
    let walked = rehearse(&case.source, &settings, matcher, &mut *case.sound.borrow_mut(), choose);
    walked.with_context(|| format!("{}: the right answer cannot be played", case.name))?;
    Ok(lessons)
}

/// The weights under which the right options are likeliest, by AdaGrad.
fn likeliest<'a>(choices: impl Iterator<Item = &'a Choice> + Clone) -> Weights {
    let options = choices.clone().flatten();
    let mut weights: Weights = options.flat_map(|(it, _)| &it.0).map(|it| (it.0, 0.0)).collect();
    let size = weights.keys().map(|feature| *feature as usize + 1).max().unwrap_or(0);
    let (mut values, mut squares) = (vec![0.0_f32; size], vec![1e-6_f32; size]);
    let mut odds = Vec::new();
    for _ in 0..ROUNDS {
        let mut slopes: Vec<_> = values.iter().map(|weight| 2.0 * RIDGE * weight).collect();
        for choice in choices.clone() {
            odds.clear();
            let (mut all, mut right) = (0.0, 0.0);
            for (Evidence(parts), is_right) in choice {
                let mut sum = 0.0;
                parts.iter().for_each(|&(feature, value)| sum += values[feature as usize] * value);
                let own = f64::from(sum).exp();
                (all, right) = (all + own, if *is_right { right + own } else { right });
                odds.push(own);
            }
            for ((Evidence(parts), is_right), own) in choice.iter().zip(&odds) {
                let error = (own / all - if *is_right { own / right } else { 0.0 }) as f32;
                parts
                    .iter()
                    .for_each(|&(feature, value)| slopes[feature as usize] += error * value);
            }
        }
        for ((weight, square), slope) in values.iter_mut().zip(&mut squares).zip(slopes) {
            *square += slope * slope;
            *weight -= 2.0 * slope / square.sqrt();
        }
    }
    for (feature, weight) in &mut weights {
        *weight = (values[*feature as usize] * 100.0).round() / 100.0;
    }
    weights
}

/// What each case teaches about pairs of widgets, which no weight has a say in.
pub fn pair_lessons(cases: &[Case], matcher: &Matcher) -> anyhow::Result<Vec<Lessons>> {
    cases.iter().map(|case| lessons(case, matcher, 0.0)).collect()
}

/// Gives `matcher` the weights that fit all the cases but those of the family `left_out`.
pub fn fit(
    cases: &[Case],
    first: &[Lessons],
    left_out: &str,
    matcher: &mut Matcher,
) -> anyhow::Result<()> {
    let taught = || cases.iter().zip(first).filter(|(case, _)| case.family != left_out);
    matcher.weights = likeliest(taught().flat_map(|(_, lessons)| &lessons.pairs));
    let second = taught().map(|(case, _)| lessons(case, matcher, Transfer::default().threshold));
    let second = second.collect::<anyhow::Result<Vec<_>>>()?;
    matcher.weights.extend(likeliest(second.iter().flat_map(|lessons| &lessons.moves)));
    Ok(())
}
