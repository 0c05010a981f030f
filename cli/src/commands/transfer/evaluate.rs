//! `tandem transfer evaluate`

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use serde::Serialize;
use serde_json::json;
use tandem_analysis::kinds::transfer::{Counts, Evaluation, Solution};
use tandem_shared::outcome::Exit;

use crate::{
    failure::OrBadInput,
    kinds::{read_test, test_name},
    output,
};

const LARGEST_SOLUTION: u64 = 16 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// Folders that hold, at any depth: solutions as [CATEGORY-]FEATURE.csv in a folder named
    /// solution or solutions; each app's own test as FEATURE/[base/]APP.json; and transferred tests
    /// as APP-TARGET-FEATURE.json, where TARGET is an app or its package
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Print the result as JSON
    #[arg(long, env = "TANDEM_JSON")]
    json: bool,
}

#[derive(Serialize)]
struct Scored {
    transfer: String,
    #[serde(flatten)]
    evaluation: Evaluation,
}

/// The files under the folders. Of two with one name, that of the earlier folder counts.
#[derive(Default)]
struct Found {
    solutions: Vec<PathBuf>,
    /// As `FEATURE/APP`.
    by_name: BTreeMap<String, PathBuf>,
    by_stem: BTreeMap<String, PathBuf>,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let (scored, missing) = find(&args.folders).and_then(|found| score(&found)).or_bad_input()?;
    let sum = |parts: &[fn(&Evaluation) -> Counts]| {
        let mut sum = Counts::default();
        scored.iter().for_each(|one| parts.iter().for_each(|part| sum += part(&one.evaluation)));
        sum
    };
    let totals = [
        ("gui", sum(&[|one| one.gui])),
        ("oracle", sum(&[|one| one.oracle])),
        ("all", sum(&[|one| one.gui, |one| one.oracle])),
    ];
    let finished = scored.iter().filter(|one| one.evaluation.finished).count();
    if args.json {
        let total = |(name, counts): (&str, Counts)| {
            let mut total = json!(counts);
            (total["precision"], total["recall"]) =
                (json!(counts.precision()), json!(counts.recall()));
            (name.to_owned(), total)
        };
        let totals: serde_json::Map<_, _> = totals.into_iter().map(total).collect();
        output::json(
            &json!({"transfers": scored, "missing": missing, "finished": finished, "totals": totals}),
        )?;
        return Ok(Exit::Clean);
    }
    let counts = |Counts { tp, fp, fn_, tn }| format!("{tp}/{fp}/{fn_}/{tn}");
    let rows = scored.iter().map(|Scored { transfer, evaluation }| {
        let finished = if evaluation.finished { "yes" } else { "no" };
        [transfer.clone(), counts(evaluation.gui), counts(evaluation.oracle), finished.to_owned()]
    });
    output::table(["TRANSFER", "GUI TP/FP/FN/TN", "ORACLE TP/FP/FN/TN", "FINISHED"], rows)?;
    output::line("")?;
    let share = |share: Option<f64>| share.map_or("-".to_owned(), |share| format!("{share:.3}"));
    let rows = totals.map(|(name, sum)| {
        [name.to_owned(), counts(sum), share(sum.precision()), share(sum.recall())]
    });
    output::table(["STEPS", "TP/FP/FN/TN", "PRECISION", "RECALL"], rows)?;
    output::line(format_args!("\n{finished} of {} transfers finished.", scored.len()))?;
    if !missing.is_empty() {
        output::line(format_args!(
            "Not counted: {} that have a solution and no transferred test.",
            missing.len()
        ))?;
    }
    Ok(Exit::Clean)
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn find(folders: &[PathBuf]) -> anyhow::Result<Found> {
    let mut found = Found::default();
    for folder in folders {
        let folder =
            folder.canonicalize().with_context(|| format!("cannot read {}", folder.display()))?;
        for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
            let path = entry?.into_path();
            let is =
                |extension| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension));
            if is("csv")
                && path
                    .parent()
                    .is_some_and(|folder| stem(folder).to_lowercase().starts_with("solution"))
            {
                found.solutions.push(path);
            } else if is("json") {
                found.by_stem.entry(stem(&path)).or_insert_with(|| path.clone());
                found.by_name.entry(test_name(&path)).or_insert(path);
            }
        }
    }
    ensure!(
        !found.solutions.is_empty(),
        "there is no CSV file in a folder named solution or solutions"
    );
    Ok(found)
}

/// The scores, and the names of the transfers that have no test.
fn score(found: &Found) -> anyhow::Result<(Vec<Scored>, Vec<String>)> {
    let (mut scored, mut missing, mut seen) = (Vec::new(), Vec::new(), BTreeSet::new());
    for path in &found.solutions {
        let read = || {
            ensure!(
                path.metadata()?.len() <= LARGEST_SOLUTION,
                "it is larger than {} MiB",
                LARGEST_SOLUTION >> 20
            );
            Ok(Solution::parse(fs::File::open(path)?)?)
        };
        let stem = stem(path);
        let feature = stem.split_once('-').map_or(&*stem, |(_, feature)| feature);
        for solution in read().with_context(|| format!("cannot use {}", path.display()))? {
            let Solution { from, to, .. } = &solution;
            let transfer = format!("{from}-{to}-{feature}");
            if !seen.insert(transfer.clone()) {
                continue;
            }
            let own = |app| match found.by_name.get(&format!("{feature}/{app}")) {
                Some(path) => read_test(path),
                None => {
                    bail!("{} names {app}, and there is no {feature}/{app}.json", path.display())
                }
            };
            let (source, reference) = (own(from)?, own(to)?);
            let mut targets = reference.package().into_iter().chain([to.as_str()]);
            match targets
                .find_map(|target| found.by_stem.get(&format!("{from}-{target}-{feature}")))
            {
                None => missing.push(transfer),
                Some(generated) => {
                    let evaluation = solution.evaluate(&source, &reference, &read_test(generated)?);
                    let evaluation =
                        evaluation.with_context(|| format!("cannot score {transfer}"))?;
                    scored.push(Scored { transfer, evaluation });
                }
            }
        }
    }
    ensure!(
        !scored.is_empty(),
        "no solution has a transferred test, named as APP-TARGET-FEATURE.json"
    );
    scored.sort_by(|a, b| a.transfer.cmp(&b.transfer));
    Ok((scored, missing))
}
