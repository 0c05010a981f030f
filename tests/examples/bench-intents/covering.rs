//! Covering arrays for the models that the literature compares generators on.

use std::{collections::HashSet, fs, ops::Range, time::Instant};

use anyhow::{Context, ensure};
use tandem_tests::{Process, tandem};

const GROUP_STRENGTH: usize = 3;
const LEAST_AT_BEST: usize = 10;

/// How many parameters have each number of values, the strength, the first and last parameter of
/// each group at strength 3, and then the rows of PICT and of the best suite that we know of.
type Classic = (&'static [(usize, usize)], usize, &'static [(usize, usize)], usize, usize);

const CLASSICS: [Classic; 16] = [
    (&[(3, 4)], 2, &[], 12, 9),
    (&[(3, 13)], 2, &[], 19, 15),
    (&[(4, 15), (3, 17), (2, 29)], 2, &[], 38, 29),
    (&[(4, 1), (3, 39), (2, 35)], 2, &[], 28, 21),
    (&[(2, 100)], 2, &[], 16, 10),
    (&[(10, 20)], 2, &[], 213, 180),
    (&[(3, 4)], 3, &[], 33, 27),
    (&[(3, 6)], 3, &[], 47, 33),
    (&[(4, 6)], 3, &[], 111, 64),
    (&[(5, 6)], 3, &[], 217, 125),
    (&[(2, 11)], 3, &[], 19, 12),
    (&[(3, 15)], 2, &[(0, 2)], 83, 27),
    (&[(3, 15)], 2, &[(0, 2), (3, 5), (6, 8)], 776, 27),
    (&[(3, 15)], 2, &[(0, 5)], 141, 33),
    (&[(4, 3), (5, 3), (6, 2)], 2, &[(0, 2)], 384, 64),
    (&[(4, 3), (5, 3), (6, 2)], 2, &[(3, 5)], 750, 125),
];

pub fn run(effort: u32, seed: u64) -> anyhow::Result<bool> {
    let (mut within_pict, mut at_best) = (0, 0);
    println!("{:36} Strength  Rows  PICT  Best  Seconds", "Model");
    for (powers, strength, groups, pict, best) in CLASSICS {
        let name = powers.iter().map(|(values, count)| format!("{values}^{count}"));
        let name = name.chain(groups.iter().map(|(first, last)| format!("p{first}-p{last}")));
        let name = name.collect::<Vec<_>>().join(" ");
        let levels: Vec<_> = powers.iter().flat_map(|&(values, n)| vec![values; n]).collect();
        let groups: Vec<_> = groups.iter().map(|&(first, last)| first..last + 1).collect();

        let start = Instant::now();
        let rows = cover(&acts(&levels, &groups), strength, effort, seed)?;
        let seconds = start.elapsed().as_secs_f64();
        let wanted = groups.into_iter().map(|group| (group, GROUP_STRENGTH));
        for (columns, strength) in wanted.chain([(0..levels.len(), strength)]) {
            check(&rows, &levels, columns, strength, &[]).context(name.clone())?;
        }
        println!("{name:36} {strength:8} {:5} {pict:5} {best:5} {seconds:8.2}", rows.len());
        within_pict += usize::from(rows.len() <= pict);
        at_best += usize::from(rows.len() <= best);
    }
    println!(
        "All are complete. {within_pict} are no larger than PICT's, and {at_best} than the best."
    );
    Ok(within_pict == CLASSICS.len() && at_best >= LEAST_AT_BEST)
}

fn acts(levels: &[usize], groups: &[Range<usize>]) -> String {
    let list = |numbers: Range<usize>, prefix| {
        numbers.map(|number| format!("{prefix}{number}")).collect::<Vec<_>>().join(", ")
    };
    let mut lines = vec!["[Parameter]".to_owned()];
    lines.extend(
        (0..).zip(levels).map(|(at, &level)| format!("p{at} (int) : {}", list(0..level, ""))),
    );
    lines.push("[Relation]".into());
    let relation = |(at, group): (usize, &Range<usize>)| {
        format!("R{at} : ({}, {GROUP_STRENGTH})", list(group.clone(), "p"))
    };
    lines.extend(groups.iter().enumerate().map(relation));
    lines.join("\n")
}

fn cover(model: &str, strength: usize, effort: u32, seed: u64) -> anyhow::Result<Vec<Vec<usize>>> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, model)?;
    let flags =
        [format!("--strength={strength}"), format!("--effort={effort}"), format!("--seed={seed}")];
    let ended = Process::run(tandem().args(["intents", "cover"]).arg(file.path()).args(flags))?;
    let csv = ended.expect_code(0)?.stdout;
    let rows = csv.lines().skip(1).map(|line| line.split(',').map(str::parse).collect());
    Ok(rows.collect::<Result<_, _>>()?)
}

/// Counts the combinations in `chosen` with each choice of `more` of the `columns`.
fn check(
    rows: &[Vec<usize>],
    levels: &[usize],
    columns: Range<usize>,
    more: usize,
    chosen: &[usize],
) -> anyhow::Result<()> {
    if more > 0 {
        return columns.clone().try_for_each(|next| {
            check(rows, levels, next + 1..columns.end, more - 1, &[chosen, &[next]].concat())
        });
    }
    let number = |row: &Vec<usize>| {
        let digit = |sum, &at: &usize| (row[at] < levels[at]).then(|| sum * levels[at] + row[at]);
        chosen.iter().try_fold(0, digit).context("a value is not the model's")
    };
    let seen = rows.iter().map(number).collect::<Result<HashSet<_>, _>>()?.len();
    let all: usize = chosen.iter().map(|&at| levels[at]).product();
    ensure!(seen == all, "the columns {chosen:?} have {seen} of their {all} combinations");
    Ok(())
}
