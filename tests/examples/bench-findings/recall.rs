//! Counts the planted defects that campaigns confirm, and the device time that takes.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use tandem_agent::exec::Discard;
use tandem_shared::{
    action::{Action, Step},
    campaign::{Campaign, PolicyName},
    finding::{Finding, Status, Symptom},
    result::ShardResult,
    strategy::{Combination, Strategy, Topic},
};
use tandem_sim::{App, Defect};
use tandem_tests::{Lab, median, merged};

use crate::{
    Args, campaign,
    measure::{device_seconds, show},
    strategies,
};

const USUAL_API: u32 = 34;
const SETDROID_STEP_SECONDS: f64 = 6.2;
const SETDROID_STEPS: f64 = 1000.0;

/// What one campaign made of one defect.
#[derive(Default)]
struct Outcome {
    pattern: Option<u32>,
    findings: usize,
    right_strategy: bool,
    cost: Option<Cost>,
    /// SetDroid's steps under the strategies before the defect's own, and under that one.
    baseline: Option<(f64, f64)>,
}

type Counts<'a> = &'a dyn Fn(&&Outcome) -> bool;

/// From the start of the campaign.
#[derive(Clone, Copy)]
struct Cost {
    steps: f64,
    seen: f64,
    minimised: f64,
}

#[derive(Default)]
struct Tally {
    /// By seed, then by package and defect.
    outcomes: BTreeMap<u64, BTreeMap<String, Outcome>>,
    lengths: Vec<f64>,
    not_replayed: usize,
    false_findings: usize,
    suspicions: usize,
    /// The defect that each finding was traced to.
    owners: HashMap<String, Option<String>>,
}

/// Says whether every finding was true and replayed, and each seed confirmed enough defects.
pub async fn run(args: &Args) -> anyhow::Result<bool> {
    let mut tally = Tally::default();
    for seed in args.seeds() {
        for app in args.apps()? {
            let levels: BTreeSet<_> =
                app.defects().iter().map(|defect| defect.api.unwrap_or(USUAL_API)).collect();
            for api in levels {
                tally.campaign(args, &app, api, seed).await?;
            }
        }
    }
    tally.print();
    let confirmed =
        tally.outcomes.values().map(|all| all.values().filter(|it| it.findings > 0).count());
    let fewest = confirmed.min().unwrap_or(0);
    if fewest < args.at_least {
        println!("a seed confirmed {fewest} defects, and at least {} are wanted", args.at_least);
    }
    Ok(tally.not_replayed + tally.false_findings == 0 && fewest >= args.at_least)
}

async fn lab(app: &App, api: u32, seed: u64) -> anyhow::Result<Lab> {
    let lab = Lab::pair(app, api, seed).await?;
    if seed.is_multiple_of(2) { lab.with_apk(app) } else { Ok(lab) }
}

impl Tally {
    async fn campaign(
        &mut self,
        args: &Args,
        app: &App,
        api: u32,
        seed: u64,
    ) -> anyhow::Result<()> {
        let results = lab(app, api, seed).await?.run(&args.campaign(seed, 15)).await?;
        let (findings, suspicions) =
            (merged(&results, Status::Confirmed), merged(&results, Status::Suspicion));
        let seconds: f64 = results.iter().map(|result| device_seconds(result.operations)).sum();
        // Findings of one episode are seen at once, and then confirmed one after another.
        let confirming: f64 = (results.iter())
            .flat_map(|result| result.milestones.chunk_by(|a, b| a.seen == b.seen))
            .filter_map(|same| same.last())
            .map(|last| device_seconds(last.minimised) - device_seconds(last.seen))
            .sum();
        println!(
            "seed {seed}, {} on API {api}: {} findings, {} suspicions, {seconds:.0} s of device time, {confirming:.0} s of it to confirm",
            app.package(),
            findings.len(),
            suspicions.len()
        );
        self.suspicions += suspicions.len();
        suspicions
            .iter()
            .filter(|_| args.verbose)
            .for_each(|suspicion| show("suspicion", suspicion));

        // Other devices, with other noise.
        let elsewhere = lab(app, api, seed + 1000).await?;
        let mut by_defect: BTreeMap<String, Vec<&Finding>> = BTreeMap::new();
        for finding in &findings {
            let is_action =
                |step: &&Step| matches!(step, Step::Event(action) if *action != Action::Launch);
            self.lengths.push(finding.script().iter().filter(is_action).count() as f64);
            if !elsewhere.replays(finding).await? {
                self.not_replayed += 1;
                show("NOT REPLAYED", finding);
            }
            match self.owner(app, api, seed, finding).await? {
                Some(id) => by_defect.entry(id).or_default().push(finding),
                None => {
                    self.false_findings += 1;
                    show("FALSE", finding);
                }
            }
        }
        for defect in
            app.defects().into_iter().filter(|defect| defect.api.unwrap_or(USUAL_API) == api)
        {
            let found = by_defect.remove(&defect.id).unwrap_or_default();
            let mut outcome = Outcome {
                pattern: defect.pattern,
                findings: found.len(),
                right_strategy: !found.is_empty()
                    && found.iter().all(|finding| blames_rightly(finding, defect)),
                cost: cost(&results, &found),
                baseline: None,
            };
            if args.verbose || found.len() > 1 || !outcome.right_strategy {
                found.iter().for_each(|finding| show(&defect.id, finding));
            }
            if args.against_setdroid && defect.pattern.is_some() {
                outcome.baseline = baseline(app, defect, api, seed).await?;
            }
            self.outcomes
                .entry(seed)
                .or_default()
                .insert(format!("{} {}", app.package(), defect.id), outcome);
        }
        Ok(())
    }

    /// The defect with which alone the app still shows the finding. A finding that the repaired
    /// twin shows too, or that no single defect explains, has none.
    async fn owner(
        &mut self,
        app: &App,
        api: u32,
        seed: u64,
        finding: &Finding,
    ) -> anyhow::Result<Option<String>> {
        let key = finding.id.clone();
        // Only the language oracle reads the APK, which takes long to build.
        let seed = if finding.kind == Symptom::Untranslated { seed } else { 1 };
        if let Some(known) = self.owners.get(&key) {
            return Ok(known.clone());
        }
        let mut defects = app.defects();
        defects.sort_by_key(|defect| {
            (!blames_rightly(finding, defect), app.class(&defect.screen) != finding.activity)
        });
        let mut owner = None;
        if !lab(&app.fixed(), api, seed).await?.replays(finding).await? {
            for (defect, build) in
                defects.iter().filter_map(|defect| Some((defect, app.with_only(&defect.id)?)))
            {
                if lab(&build, api, seed).await?.replays(finding).await? {
                    owner = Some(defect.id.clone());
                    break;
                }
            }
        }
        self.owners.insert(key, owner.clone());
        Ok(owner)
    }

    fn print(&self) {
        let all = || self.outcomes.values().flat_map(BTreeMap::values);
        let is_exact = |outcome: &&Outcome| outcome.findings == 1 && outcome.right_strategy;
        println!("\n{:<44} pattern  found  once, rightly  median s to seen", "defect");
        for (name, first) in self.outcomes.values().next().into_iter().flatten() {
            let each = || self.outcomes.values().filter_map(|outcomes| outcomes.get(name));
            let found = each().filter(|outcome| outcome.findings > 0).count();
            let seen =
                median(each().map(|outcome| outcome.cost.map_or(f64::INFINITY, |cost| cost.seen)));
            let pattern = first.pattern.map(|number| number.to_string()).unwrap_or_default();
            println!(
                "{name:<44} {pattern:>7}  {found:>5}  {:>13}  {seen:>16.0}",
                each().filter(is_exact).count()
            );
        }
        let per_seed = |counts: Counts<'_>| -> Vec<f64> {
            self.outcomes
                .values()
                .map(|outcomes| outcomes.values().filter(counts).count() as f64)
                .collect()
        };
        let figures: [(&str, Counts<'_>); 5] = [
            ("patterns planted", &|outcome| outcome.pattern.is_some()),
            ("patterns confirmed", &|outcome| outcome.pattern.is_some() && outcome.findings > 0),
            ("  as one finding with the right strategy", &|outcome| {
                outcome.pattern.is_some() && is_exact(outcome)
            }),
            ("defects planted", &|_| true),
            ("defects confirmed", &|outcome| outcome.findings > 0),
        ];
        println!(
            "\nAll figures are from simulated devices. Medians over {} seeds:",
            self.outcomes.len()
        );
        for (name, counts) in figures {
            println!("{name}: {} {:?}", median(per_seed(counts)), per_seed(counts));
        }
        println!(
            "findings: {}; false: {}; not replayed: {}; suspicions: {}",
            self.lengths.len(),
            self.false_findings,
            self.not_replayed,
            self.suspicions
        );
        println!(
            "user actions in a finding: median {}, most {}",
            median(self.lengths.clone()),
            self.lengths.iter().copied().fold(0.0, f64::max)
        );

        let patterns = || all().filter(|outcome| outcome.pattern.is_some());
        let until = |part: fn(Cost) -> f64| {
            median(patterns().map(|it| it.cost.map_or(f64::INFINITY, part)))
        };
        println!(
            "the median pattern: seen after {:.0} steps and {:.0} s, minimised after {:.0} s",
            until(|cost| cost.steps),
            until(|cost| cost.seen),
            until(|cost| cost.minimised)
        );

        let compared: Vec<_> =
            all().filter_map(|outcome| Some((outcome.cost, outcome.baseline?))).collect();
        if compared.is_empty() {
            return;
        }
        let ours = |part: fn(Cost) -> f64| {
            median(compared.iter().map(|(cost, _)| cost.map_or(f64::INFINITY, part)))
        };
        let (steps, seen, minimised) =
            (ours(|cost| cost.steps), ours(|cost| cost.seen), ours(|cost| cost.minimised));
        for (method, share_before) in
            [("every strategy in turn", 1.0), ("told which strategy to run", 0.0)]
        {
            let theirs =
                median(compared.iter().map(|(_, (before, own))| before * share_before + own));
            let seconds = theirs * SETDROID_STEP_SECONDS;
            println!(
                "SetDroid's method, {method}: {theirs:.0} steps and {seconds:.0} s; ratios: steps {:.1}, seen {:.1}, minimised {:.1}",
                theirs / steps,
                seconds / seen,
                seconds / minimised
            );
        }
    }
}

/// Whether the finding names the defect's strategy and no other. Revoking all permissions and
/// revoking one are the same cause, and so are two languages if the defect names none.
fn blames_rightly(finding: &Finding, defect: &Defect) -> bool {
    let expected: Option<Strategy> = defect.strategy.as_ref().and_then(|name| name.parse().ok());
    match (&finding.strategies[..], expected) {
        ([], None) => true,
        ([named], Some(expected)) if expected.topic() == Topic::Permission => {
            named.topic() == Topic::Permission
        }
        ([named], Some(expected)) => {
            *named == expected || (expected.argument().is_none() && named.name() == expected.name())
        }
        _ => false,
    }
}

fn cost(results: &[ShardResult], findings: &[&Finding]) -> Option<Cost> {
    let (mut steps, mut seconds) = (0, 0.0);
    for result in results {
        if let Some(first) = result
            .milestones
            .iter()
            .find(|mile| findings.iter().any(|finding| finding.id == mile.finding))
        {
            return Some(Cost {
                steps: (steps + first.steps) as f64,
                seen: seconds + device_seconds(first.seen),
                minimised: seconds + device_seconds(first.minimised),
            });
        }
        (steps, seconds) = (steps + result.steps(), seconds + device_seconds(result.operations));
    }
    None
}

/// SetDroid's steps until the defect is first seen. It runs one strategy after another, each for
/// its whole budget, so only the defect's own has to be played. A miss counts as that budget.
async fn baseline(
    app: &App,
    defect: &Defect,
    api: u32,
    seed: u64,
) -> anyhow::Result<Option<(f64, f64)>> {
    let own: Option<Combination> = defect.strategy.as_ref().and_then(|name| name.parse().ok());
    let (Some(own), Some(build)) = (own, app.with_only(&defect.id)) else { return Ok(None) };
    let before = strategies().iter().take_while(|strategy| **strategy != own).count() as f64;
    let mut method =
        Campaign { strategies: vec![own], policy: PolicyName::Random, ..campaign(seed, 10) };
    method.scheduling.runs_per_shard = 1;
    let is_found =
        |results: &[ShardResult]| results.iter().any(|result| !result.milestones.is_empty());
    let results =
        lab(&build, api, seed).await?.run_until(&method, Arc::new(Discard), is_found).await?;
    let found = merged(&results, Status::Confirmed);
    let steps =
        cost(&results, &found.iter().collect::<Vec<_>>()).map_or(SETDROID_STEPS, |cost| cost.steps);
    Ok(Some((before * SETDROID_STEPS, steps)))
}
