//! The matcher as it ships, and with its weights fitted anew without the category that is scored.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use anyhow::Context;
use serde::Deserialize;
use tandem_agent::model::ModelFiles;
use tandem_analysis::kinds::transfer::{Matcher, Widget};

const PARTS: usize = 9;
/// The parts that rest on lists of words.
const ROLE_PARTS: [usize; 2] = [2, 7];
/// The penalty on large weights.
const RIDGE: f32 = 0.3;

#[derive(Deserialize)]
struct Query {
    category: String,
    source: Widget,
    candidates: Vec<Widget>,
    answer: usize,
}

/// The parts of the likeness of each candidate of the source's type, and which is right.
struct Sample<'a> {
    category: &'a str,
    parts: Vec<[f32; PARTS]>,
    answer: usize,
}

pub fn run(queries: &Path, model: Option<ModelFiles>) -> anyhow::Result<()> {
    let text = fs::read_to_string(queries)?;
    let queries = text.lines().map(serde_json::from_str).collect::<Result<Vec<Query>, _>>()?;
    let matcher = Matcher::new(model.map(|files| files.load()).transpose()?);
    let (mut shipped, mut samples) = (Vec::new(), Vec::new());
    for Query { category, source, candidates, answer } in &queries {
        shipped.push(rank(&matcher.rank(source, candidates), *answer));
        let alike: Vec<_> =
            candidates.iter().filter(|candidate| candidate.usage == source.usage).collect();
        let answer =
            alike.iter().position(|candidate| std::ptr::eq(*candidate, &candidates[*answer]));
        let parts =
            matcher.compare(source, &alike).iter().map(|likeness| likeness.parts()).collect();
        samples.push(Sample {
            category,
            parts,
            answer: answer.context("an answer is of another type")?,
        });
    }
    print("as shipped", &shipped);
    let by_category = left_out(&samples);
    for (category, ranks) in &by_category {
        print(&format!("  {category}, left out"), ranks);
    }
    print("leave one category out", &Vec::from_iter(by_category.into_values().flatten()));
    println!("weights fitted to all: {:.2?}", fit(&Vec::from_iter(&samples)));
    for parts in samples.iter_mut().flat_map(|sample| &mut sample.parts) {
        ROLE_PARTS.into_iter().for_each(|part| parts[part] = 0.0);
    }
    print(
        "left out, and with no roles",
        &Vec::from_iter(left_out(&samples).into_values().flatten()),
    );
    Ok(())
}

/// The answers' ranks in each category, under weights that are fitted to the others.
fn left_out<'a>(samples: &[Sample<'a>]) -> BTreeMap<&'a str, Vec<f64>> {
    let ranks = |category: &'a str| {
        let (scored, others): (Vec<_>, Vec<_>) =
            samples.iter().partition(|sample| sample.category == category);
        let weights = fit(&others);
        let ranks = scored.iter().map(|sample| rank(&scores(sample, &weights), sample.answer));
        (category, ranks.collect())
    };
    BTreeSet::from_iter(samples.iter().map(|sample| sample.category))
        .into_iter()
        .map(ranks)
        .collect()
}

/// A tie takes the middle of its places, so it is a miss.
fn rank(scores: &[f32], answer: usize) -> f64 {
    let rounded = |score: &f32| (f64::from(*score) * 1e6).round();
    let count = |test: fn(&f64, &f64) -> bool| {
        scores.iter().filter(|score| test(&rounded(score), &rounded(&scores[answer]))).count()
            as f64
    };
    count(f64::gt) + (count(f64::eq) + 1.0) / 2.0
}

fn print(name: &str, ranks: &[f64]) {
    let (first, all) = (ranks.iter().filter(|&&rank| rank == 1.0).count(), ranks.len() as f64);
    let mrr = ranks.iter().map(|rank| rank.recip()).sum::<f64>() / all;
    println!("{name:28} Top-1 {:.3} ({first} of {all})  MRR {mrr:.3}", first as f64 / all);
}

fn scores(sample: &Sample<'_>, weights: &[f32; PARTS]) -> Vec<f32> {
    sample.parts.iter().map(|parts| parts.iter().zip(weights).map(|(a, b)| a * b).sum()).collect()
}

/// Gradient descent on the likelihood of the answers under a softmax of the scores.
fn fit(samples: &[&Sample<'_>]) -> [f32; PARTS] {
    let mut weights = [0.0; PARTS];
    for _ in 0..400 {
        let mut gradient = weights.map(|weight| 2.0 * RIDGE * weight);
        for sample in samples {
            let odds: Vec<_> = scores(sample, &weights).into_iter().map(f32::exp).collect();
            let total: f32 = odds.iter().sum();
            for (candidate, (parts, odds)) in sample.parts.iter().zip(odds).enumerate() {
                let error = odds / total - f32::from(candidate == sample.answer);
                gradient.iter_mut().zip(parts).for_each(|(slope, part)| *slope += error * part);
            }
        }
        weights.iter_mut().zip(gradient).for_each(|(weight, slope)| *weight -= 0.03 * slope);
    }
    weights
}
