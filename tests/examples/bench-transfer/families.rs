//! Carries each test of a family to each other app, and plays the results on sound and broken builds.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use tandem_agent::model::ModelFiles;
use tandem_analysis::kinds::transfer::{Counts, Solution};
use tandem_shared::{
    campaign::{Campaign, Kind},
    gui_test::Test,
    kinds::transfer::{Transfer, TransferResult, Verdict},
};
use tandem_sim::{App, DeviceConfig};
use tandem_tests::{Lab, repository};

const API: u32 = 30;

#[derive(clap::Args)]
pub struct Args {
    /// Folders laid out as tests/families/README.md says [default: all that are there]
    families: Vec<PathBuf>,
    /// Only play each app's own tests, on its sound and its broken builds
    #[arg(long)]
    pub check: bool,
    /// Only the transfers that have this in their name, FROM-TO-FEATURE
    #[arg(long, default_value = "")]
    only: String,
    /// Carry the tests in DIR, which are of other apps and have no solutions; repeatable
    #[arg(long, value_name = "FEATURE=DIR", conflicts_with = "check")]
    foreign: Vec<String>,
    /// Also carry each test straight to the broken build, where it must not succeed
    #[arg(long)]
    to_broken: bool,
    /// Print every transfer's steps
    #[arg(long)]
    verbose: bool,
}

#[derive(Default)]
struct Totals {
    gui: Counts,
    oracle: Counts,
    transfers: u32,
    successes: u32,
    /// Of the successes.
    replayed: u32,
    caught: u32,
    /// Successes on a build whose feature is broken.
    fooled: u32,
    tries: Vec<u32>,
    events: u64,
}

/// One app with one feature.
struct Subject {
    sound: Lab,
    broken: Lab,
    /// Its own test, as it was played.
    test: Test,
}

/// False if a test that was called a success is none.
pub async fn run(args: &Args, model: Option<&ModelFiles>) -> anyhow::Result<bool> {
    let mut families = args.families.clone();
    if families.is_empty() {
        families = listed(&repository().join("tests/families"))?
            .into_values()
            .filter(|path| path.is_dir())
            .collect();
    }
    let mut sound = true;
    for family in families {
        let mut totals = Totals::default();
        for foreign in &args.foreign {
            Box::pin(measure_foreign(&family, foreign, args, model, &mut totals)).await?;
        }
        let solved = listed(&family.join("solutions"))?;
        for (feature, solutions) in solved.into_iter().filter(|_| args.foreign.is_empty()) {
            let solutions = Solution::parse(File::open(solutions)?)?;
            let measured =
                Box::pin(measure(&family, &feature, &solutions, args, model, &mut totals)).await;
            measured.with_context(|| format!("{}, {feature}", family.display()))?;
        }
        let name = family.file_name().unwrap_or_default().display();
        if args.check {
            println!(
                "{name}: every test passes on its app, and fails at an oracle on the broken build"
            );
            continue;
        }
        ensure!(totals.transfers > 0, "{name} has no such transfer");
        println!("{name}: {}", totals.describe(args.to_broken));
        sound &= totals.successes > 0
            && totals.fooled == 0
            && [totals.replayed, totals.caught] == [totals.successes; 2];
    }
    Ok(sound)
}

/// A folder's entries by their names without extension.
fn listed(folder: &Path) -> anyhow::Result<BTreeMap<String, PathBuf>> {
    let entries =
        fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let named = |path: PathBuf| (path.file_stem().unwrap_or_default().display().to_string(), path);
    entries.map(|entry| Ok(named(entry?.path()))).collect()
}

async fn measure(
    family: &Path,
    feature: &str,
    solutions: &[Solution],
    args: &Args,
    model: Option<&ModelFiles>,
    totals: &mut Totals,
) -> anyhow::Result<()> {
    let name = |solution: &Solution| format!("{}-{}-{feature}", solution.from, solution.to);
    let wanted: Vec<_> =
        solutions.iter().filter(|solution| name(solution).contains(&args.only)).collect();
    let (apps, mut subjects) = (listed(&family.join("apps"))?, BTreeMap::new());
    ensure!(
        solutions.len() == apps.len() * (apps.len().max(1) - 1),
        "a pair of apps has no solution"
    );
    for app in apps.keys() {
        if wanted.iter().any(|solution| [&solution.from, &solution.to].contains(&app)) {
            subjects.insert(app, Box::pin(Subject::open(family, app, feature)).await?);
        }
    }
    for solution in wanted {
        let source =
            subjects.get(&solution.from).context("a solution names an unknown app")?.test.clone();
        let target = subjects.get_mut(&solution.to).context("a solution names an unknown app")?;
        if args.check {
            solution.evaluate(&source, &target.test, &source).with_context(|| name(solution))?;
            continue;
        }
        let test = Box::pin(target.receive(&name(solution), &source, args, model, totals)).await?;
        let scored = solution.evaluate(&source, &target.test, &test)?;
        totals.gui += scored.gui;
        totals.oracle += scored.oracle;
        println!(", GUI {}, oracle {}", four(scored.gui), four(scored.oracle));
    }
    Ok(())
}

async fn measure_foreign(
    family: &Path,
    foreign: &str,
    args: &Args,
    model: Option<&ModelFiles>,
    totals: &mut Totals,
) -> anyhow::Result<()> {
    let (feature, folder) = foreign.split_once('=').context("--foreign takes FEATURE=DIR")?;
    for app in listed(&family.join("apps"))?.keys() {
        let mut target = Box::pin(Subject::open(family, app, feature)).await?;
        for (from, file) in listed(Path::new(folder))? {
            let (name, source) =
                (format!("{from}-{app}-{feature}"), Test::read(File::open(file)?)?);
            if name.contains(&args.only) {
                Box::pin(target.receive(&name, &source, args, model, totals)).await?;
                println!();
            }
        }
    }
    Ok(())
}

impl Subject {
    async fn open(family: &Path, name: &str, feature: &str) -> anyhow::Result<Self> {
        let app = App::load(&family.join(format!("apps/{name}.toml")))?;
        let path = family.join(format!("tests/{feature}/{name}.json"));
        let test = Test::open(&path);
        let test = test.with_context(|| path.display().to_string())?;
        let broken =
            app.with_only(feature).with_context(|| format!("{name} has no defect `{feature}`"))?;
        let sound = Lab::start(&app.fixed(), DeviceConfig::new(API), 1).await?;
        let broken = Lab::start(&broken, DeviceConfig::new(API), 1).await?;
        let checked = sound.check(&test).await?;
        if let Some(why) = checked.failure {
            bail!("step {} of {name}'s test fails: {why}", checked.played.events.len() + 1);
        }
        let is_caught = fails_at_an_oracle(&broken, &test).await?;
        ensure!(is_caught, "no oracle fails on {name}'s broken build");
        Ok(Self { sound, broken, test: checked.played })
    }

    /// Carries `source` here, tries the result on both builds, and begins a line on how it fared.
    async fn receive(
        &mut self,
        name: &str,
        source: &Test,
        args: &Args,
        model: Option<&ModelFiles>,
        totals: &mut Totals,
    ) -> anyhow::Result<Test> {
        let (result, events) = Box::pin(carry(source, &mut self.sound, model)).await?;
        let (test, mut remarks) = (result.test(), String::new());
        if result.verdict == Verdict::Success {
            let replays = self.sound.check(&test).await?.failure.is_none();
            let catches = fails_at_an_oracle(&self.broken, &test).await?;
            totals.successes += 1;
            totals.replayed += u32::from(replays);
            totals.caught += u32::from(catches);
            remarks += if replays { "" } else { ", FAILS ON REPLAY" };
            remarks += if catches { "" } else { ", MISSES THE DEFECT" };
        }
        if args.to_broken {
            let (on_broken, _) = Box::pin(carry(source, &mut self.broken, model)).await?;
            if on_broken.verdict == Verdict::Success {
                totals.fooled += 1;
                remarks += ", SUCCEEDS ON THE BROKEN BUILD";
                print_steps(&on_broken, args);
            }
        }
        totals.transfers += 1;
        totals.tries.push(result.tries);
        totals.events += events;
        print_steps(&result, args);
        print!("  {name:32} {:8} {} tries{remarks}", result.verdict.to_string(), result.tries);
        Ok(test)
    }
}

fn print_steps(result: &TransferResult, args: &Args) {
    for row in result.rows.iter().filter(|_| args.verbose) {
        let source = row.source.as_ref().map(ToString::to_string).unwrap_or_default();
        println!("      {source:60} {:.2} {}", row.score.unwrap_or(0.0), row.target);
    }
    for problem in result.problems.iter().filter(|_| args.verbose) {
        println!("      {problem}");
    }
}

async fn fails_at_an_oracle(lab: &Lab, test: &Test) -> anyhow::Result<bool> {
    let checked = lab.check(test).await?;
    Ok(test.events.get(checked.played.events.len()).is_some_and(|event| event.oracle().is_some()))
}

/// The result of a campaign with the default settings, and how many events it played.
async fn carry(
    source: &Test,
    lab: &mut Lab,
    model: Option<&ModelFiles>,
) -> anyhow::Result<(TransferResult, u64)> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, source.to_json())?;
    let transfer = Transfer {
        tests: vec![lab.upload(file.path())],
        model: model.map(|files| lab.upload(&files.weights)),
        tokenizer: model.map(|files| lab.upload(&files.tokenizer)),
        ..Transfer::default()
    };
    let shard =
        lab.run(&Campaign { kind: Kind::Transfer, transfer, ..Campaign::default() }).await?.pop();
    shard
        .and_then(|shard| Some((shard.transfer.clone()?, shard.steps())))
        .context("there is no result")
}

fn four(Counts { tp, fp, fn_, tn }: Counts) -> String {
    format!("{tp}/{fp}/{fn_}/{tn}")
}

impl Totals {
    fn describe(&mut self, to_broken: bool) -> String {
        let mut all = self.gui;
        all += self.oracle;
        self.tries.sort_unstable();
        let Self { transfers, successes, replayed, caught, fooled, .. } = *self;
        let fooled = if to_broken {
            format!("\n  {fooled} succeed when carried straight to the broken build")
        } else {
            String::new()
        };
        let scores = all.precision().zip(all.recall()).map(|(precision, recall)| {
            let (gui, oracle) = (four(self.gui), four(self.oracle));
            format!("precision {precision:.3}, recall {recall:.3} (TP/FP/FN/TN: GUI {gui}, oracle {oracle})")
        });
        format!(
            "{}\n  \
             {successes} of {transfers} succeed; {replayed} of those pass again, and {caught} fail at an oracle on the broken build\n  \
             tries: median {}, most {}; {} events a transfer{fooled}",
            scores.unwrap_or_default(),
            self.tries[self.tries.len() / 2],
            self.tries[self.tries.len() - 1],
            self.events / u64::from(transfers),
        )
    }
}
