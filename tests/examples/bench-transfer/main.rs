//! Measures the widget matcher on labelled queries, and whole transfers on families of simulated
//! apps, and fits the search's weights. The method is in `docs/transfer.md`.

mod families;
mod fit;
mod matcher;
mod subjects;

use std::{collections::BTreeMap, fs, path::PathBuf, process::ExitCode, rc::Rc};

use anyhow::ensure;
use clap::Parser;
use families::Totals;
use subjects::Case;
use tandem_agent::model::ModelFiles;
use tandem_analysis::kinds::transfer::Matcher;
use tandem_tests::repository;
use tokio::runtime::{Builder, Runtime};

#[derive(Parser)]
struct Args {
    #[command(subcommand)]
    benchmark: Benchmark,
    /// A folder that holds the model [default: download it on first use]
    #[arg(long, global = true, env = "TANDEM_MODEL")]
    model: Option<PathBuf>,
    /// Compare labels by the words that they share
    #[arg(long, global = true)]
    no_model: bool,
}

#[derive(clap::Subcommand)]
enum Benchmark {
    /// Top-1 and MRR on queries that have a `category` and an `answer`
    Matcher { queries: PathBuf },
    /// Precision and recall of whole transfers
    Families(Families),
    /// Fits the weights to all the families, with the model and without, and writes them
    Fit {
        #[arg(long, default_value = "analysis/src/kinds/transfer/weights.json")]
        out: PathBuf,
    },
}

#[derive(clap::Args)]
struct Families {
    /// Folders laid out as tests/families/README.md says [default: all that are there]
    families: Vec<PathBuf>,
    /// Only play each app's own tests, on its sound and its broken builds
    #[arg(long)]
    check: bool,
    /// Measure each family with weights that are fitted to the others
    #[arg(long)]
    left_out: bool,
    /// Only the transfers that have this in their name, FROM-TO-FEATURE
    #[arg(long, default_value = "", conflicts_with = "left_out")]
    only: String,
    /// Print every transfer's steps
    #[arg(long)]
    verbose: bool,
}

fn cases(folders: &[PathBuf], only: &str, runtime: &Rc<Runtime>) -> anyhow::Result<Vec<Case>> {
    let mut folders = folders.to_vec();
    if folders.is_empty() {
        let all = subjects::listed(&repository().join("tests/families"))?.into_values();
        folders.extend(all.filter(|path| path.is_dir()));
    }
    let mut cases = Vec::new();
    for folder in folders {
        cases.extend(subjects::cases(&folder, only, runtime)?);
    }
    ensure!(!cases.is_empty(), "there is no such transfer");
    Ok(cases)
}

fn measure(args: &Families, cases: &[Case], mut matcher: Matcher) -> anyhow::Result<bool> {
    let lessons = args.left_out.then(|| fit::pair_lessons(cases, &matcher)).transpose()?;
    let mut all = Totals::default();
    for family in cases.chunk_by(|a, b| a.family == b.family) {
        if let Some(lessons) = &lessons {
            fit::fit(cases, lessons, &family[0].family, &mut matcher)?;
        }
        let mut totals = Totals::default();
        for case in family {
            totals.add(&families::measure(case, &matcher, args.verbose)?);
        }
        totals.print(&family[0].family);
        all.add(&totals);
    }
    all.print("all");
    Ok(if args.left_out { all.meets_targets() } else { all.is_sound() })
}

fn main() -> anyhow::Result<ExitCode> {
    let (args, runtime) =
        (Args::parse(), Rc::new(Builder::new_current_thread().enable_all().build()?));
    let is_check = matches!(&args.benchmark, Benchmark::Families(families) if families.check);
    let files = match &args.model {
        _ if args.no_model || is_check => None,
        Some(folder) => Some(ModelFiles::in_folder(folder)?),
        None => Some(runtime.block_on(ModelFiles::fetch(|_, _| {}))?),
    };
    let model = files.as_ref().map(ModelFiles::load).transpose()?;
    let mut is_met = true;
    match &args.benchmark {
        Benchmark::Matcher { queries } => matcher::run(queries, files)?,
        Benchmark::Families(families) => {
            let cases = cases(&families.families, &families.only, &runtime)?;
            match is_check {
                true => println!("Every test passes on its app, and fails on the broken build."),
                false => is_met = measure(families, &cases, Matcher::new(model))?,
            }
        }
        Benchmark::Fit { out } => {
            ensure!(model.is_some(), "fitting needs the model");
            let (cases, mut fitted) = (cases(&[], "", &runtime)?, BTreeMap::new());
            for (name, model) in [("model", model), ("words", None)] {
                let mut matcher = Matcher::new(model);
                fit::fit(&cases, &fit::pair_lessons(&cases, &matcher)?, "", &mut matcher)?;
                fitted.insert(name, matcher.weights);
            }
            fs::write(out, serde_json::to_string_pretty(&fitted)? + "\n")?;
        }
    }
    Ok(if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
