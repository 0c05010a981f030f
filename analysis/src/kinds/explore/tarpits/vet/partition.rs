//! VET's Exploration Space Partition: the one step after which the run least often went back.

use super::TEN_MINUTES;

/// `digests` are numbered from 0, in the order first seen.
pub(super) fn find(times: &[u64], digests: &[usize]) -> Option<[u64; 3]> {
    let end = *times.last()?;
    let distinct = digests.iter().max()? + 1;
    let mut late = vec![false; distinct];
    let first_late = times.partition_point(|&time| end - time > TEN_MINUTES);
    digests[first_late..].iter().for_each(|&digest| late[digest] = true);
    let late = late.iter().filter(|&&is_late| is_late).count() as f64;

    let mut remaining = vec![0_usize; distinct];
    digests.iter().for_each(|&digest| remaining[digest] += 1);
    let (mut before, mut after, mut returns) = (0, distinct, 0);
    let mut best: Option<(f64, u64, bool)> = None;
    for (step, &time) in times.iter().enumerate().take_while(|(_, t)| end - **t >= TEN_MINUTES) {
        let digest = digests[step];
        if digest == before {
            before += 1;
            returns += remaining[digest];
        }
        returns -= 1;
        remaining[digest] -= 1;
        after -= usize::from(remaining[digest] == 0);
        let back = returns as f64 / (times.len() - step - 1) as f64;
        let score = back + (2.0 * (1.0 / (1.0 + (-(after as f64 / late - 1.0)).exp())) - 1.0);
        if best.is_none_or(|(lowest, ..)| score < lowest) {
            best = Some((score, time, before > after));
        }
    }
    best.filter(|&(.., shrinks)| shrinks).map(|(_, time, _)| [time, time, end])
}
