//! Carries each test of a family to each other app, and plays the results on sound and broken builds.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use tandem_agent::model::ModelFiles;
use tandem_analysis::transfer::{Counts, Solution};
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
        for (feature, solutions) in listed(&family.join("solutions"))? {
            let solutions = Solution::parse(&fs::read(solutions)?)?;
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
    for (app, file) in &apps {
        if wanted.iter().any(|solution| [&solution.from, &solution.to].contains(&app)) {
            let test = family.join(format!("tests/{feature}/{app}.json"));
            let subject = Box::pin(Subject::open(file, feature, &test)).await;
            subjects.insert(app, subject.with_context(|| test.display().to_string())?);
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
        let (result, events) = Box::pin(carry(&source, &mut target.sound, model)).await?;
        let test = result.test();
        let scored = solution.evaluate(&source, &target.test, &test)?;
        let mut remarks = String::new();
        if result.verdict == Verdict::Success {
            let (replays, catches) = (
                target.sound.check(&test).await?.failure.is_none(),
                fails_at_an_oracle(&target.broken, &test).await?,
            );
            totals.successes += 1;
            totals.replayed += u32::from(replays);
            totals.caught += u32::from(catches);
            remarks += if replays { "" } else { ", FAILS ON REPLAY" };
            remarks += if catches { "" } else { ", MISSES THE DEFECT" };
        }
        if args.to_broken
            && Box::pin(carry(&source, &mut target.broken, model)).await?.0.verdict
                == Verdict::Success
        {
            totals.fooled += 1;
            remarks += ", SUCCEEDS ON THE BROKEN BUILD";
        }
        totals.gui += scored.gui;
        totals.oracle += scored.oracle;
        totals.transfers += 1;
        totals.tries.push(result.tries);
        totals.events += events;
        let (gui, oracle) = (four(scored.gui), four(scored.oracle));
        println!(
            "  {:32} {:8} GUI {gui}, oracle {oracle}, {} tries{remarks}",
            name(solution),
            result.verdict.to_string(),
            result.tries
        );
        for row in result.rows.iter().filter(|_| args.verbose) {
            let source = row.source.as_ref().map(ToString::to_string).unwrap_or_default();
            println!("      {source:60} {:.2} {}", row.score.unwrap_or(0.0), row.target);
        }
    }
    Ok(())
}

impl Subject {
    async fn open(app: &Path, feature: &str, test: &Path) -> anyhow::Result<Self> {
        let (app, test) = (App::load(app)?, Test::read(File::open(test)?)?);
        let broken =
            app.with_only(feature).with_context(|| format!("the app has no defect `{feature}`"))?;
        let sound = Lab::start(&app.fixed(), DeviceConfig::new(API), 1).await?;
        let broken = Lab::start(&broken, DeviceConfig::new(API), 1).await?;
        let checked = sound.check(&test).await?;
        if let Some(why) = checked.failure {
            bail!("step {} fails: {why}", checked.played.events.len() + 1);
        }
        ensure!(fails_at_an_oracle(&broken, &test).await?, "no oracle fails on the broken build");
        Ok(Self { sound, broken, test: checked.played })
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
        format!(
            "precision {:.3}, recall {:.3} (TP/FP/FN/TN: GUI {}, oracle {})\n  \
             {successes} of {transfers} succeed; {replayed} of those pass again, and {caught} fail at an oracle on the broken build\n  \
             tries: median {}, most {}; {} events a transfer{fooled}",
            all.precision().unwrap_or(0.0),
            all.recall().unwrap_or(0.0),
            four(self.gui),
            four(self.oracle),
            self.tries[self.tries.len() / 2],
            self.tries[self.tries.len() - 1],
            self.events / u64::from(transfers),
        )
    }
}
