//! `tandem export`: a report as a table, or its runs in SetDroid's or VET's layout.

use std::{
    fs::File,
    io::{self, BufWriter, ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::Context;
use clap::ValueEnum;
use tandem_report::{Report, ShardOutcome, Table, setdroid::Layout};
use tandem_shared::{
    blob::BlobId,
    outcome::Exit,
    result::ShardResult,
    store::{Key, Store, StoreError},
    strategy::Combination,
    trace::Trace,
};
use tokio::{runtime::Handle, task::block_in_place};

use super::tarpits;
use crate::{
    client::ARTIFACTS,
    failure::{OrBadInput, bad_input},
    output,
};

#[derive(clap::Args)]
pub struct Args {
    /// A report's folder
    #[arg(value_name = "DIR")]
    report: PathBuf,
    /// What to write
    #[arg(long, env = "TANDEM_FORMAT", default_value = "csv")]
    format: Format,
    /// Which rows, for csv and jsonl
    #[arg(long, env = "TANDEM_TABLE", default_value = "findings")]
    table: Rows,
    /// Which finding, for maestro and markdown
    #[arg(long, value_name = "ID", required_if_eq_any = [("format", "maestro"), ("format", "markdown")])]
    finding: Option<String>,
    /// The file to write, or for setdroid and vet the folder [default: standard output]
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
    /// The same as --format jsonl
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Csv,
    /// JSON Lines
    Jsonl,
    /// SetDroid's folders, with every run's trace and screens
    Setdroid,
    /// VET's traces, an archive for each run
    Vet,
    /// One finding as a Maestro flow that fails while the defect is there
    Maestro,
    /// One finding as a bug report
    Markdown,
}

#[derive(Clone, Copy, ValueEnum)]
enum Rows {
    Findings,
    Strategies,
    Shards,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let report = Report::read(&args.report).or_bad_input()?;
    if matches!(args.format, Format::Maestro | Format::Markdown) {
        let id = args.finding.as_deref().unwrap_or_default().trim();
        let finding =
            report.finding(id).ok_or_else(|| super::replay::unknown(&report, id, &args.report))?;
        let text = match args.format {
            Format::Maestro => super::export_findings::flow(&report, finding, &args.report)?,
            _ => tandem_report::markdown::finding(&report, finding),
        };
        match &args.out {
            Some(path) => std::fs::write(path, text)
                .with_context(|| format!("cannot write {}", path.display()))
                .or_bad_input()?,
            None => output::line(text.trim_end())?,
        }
        return Ok(Exit::Clean);
    }
    if matches!(args.format, Format::Setdroid | Format::Vet) {
        let root = args.out.ok_or_else(|| bad_input("give the folder to write with --out"))?;
        if args.format == Format::Vet {
            tarpits::own::export(&report, &args.report, &root).await?;
        } else {
            write_layout(&report, &args.report, &root, 0).await?;
        }
        output::line(root.display())?;
        return Ok(Exit::Clean);
    }
    let table = match args.table {
        Rows::Findings => Table::findings(&report),
        Rows::Strategies => Table::strategies(&report),
        Rows::Shards => Table::shards(&report),
    };
    let out: Box<dyn Write> = match &args.out {
        None => Box::new(io::stdout()),
        Some(path) => Box::new(
            File::create(path)
                .with_context(|| format!("cannot write {}", path.display()))
                .or_bad_input()?,
        ),
    };
    let out = BufWriter::new(out);
    match if args.json || args.format == Format::Jsonl {
        table.write_json_lines(out)
    } else {
        table.write_csv(out)
    } {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(error).context("cannot write the table")
        }
        _ => Ok(Exit::Clean),
    }
}

/// Writes the runs of the report in `folder` under `root`, one at a time, as SetDroid would have.
pub async fn write_layout(
    report: &Report,
    folder: &Path,
    root: &Path,
    earlier_rounds: u64,
) -> anyhow::Result<()> {
    let (runs, list) = StoredRuns::open(report, folder).await?;
    let mut layout = Layout::new(root, report, earlier_rounds);
    let evidence = |blob| runs.blob(blob).map_err(io::Error::other);
    block_in_place(|| {
        for run in &list {
            layout.add_round(&run.strategies, &runs.trace(run)?, &evidence)?;
        }
        Ok(())
    })
}

/// The traces and screens in a report's folder. Reading them blocks.
pub struct StoredRuns {
    store: Store,
    campaign: String,
    runtime: Handle,
}

/// A run of a shard that was accepted.
pub struct StoredRun {
    pub key: Key,
    pub package: String,
    pub shard: u64,
    pub run: u64,
    /// The level of its devices.
    pub api: Option<u32>,
    strategies: Vec<Combination>,
}

impl StoredRuns {
    /// Lists the runs of the report at `path`, which is its folder or its `report.json`.
    pub async fn open(report: &Report, path: &Path) -> anyhow::Result<(Self, Vec<StoredRun>)> {
        let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
        let id = &report.campaign.id;
        let store = Store::scratch(&folder.join(ARTIFACTS))?;
        let mut runs = Vec::new();
        for shard in &report.shards {
            let result: ShardResult = match (
                store.load(&Key::result(id, shard.index, shard.attempts)).await,
                shard.outcome,
            ) {
                (Ok(result), ShardOutcome::Completed | ShardOutcome::Cancelled) => result,
                (Err(StoreError::NotFound(_)), ShardOutcome::Completed) => {
                    let folder = folder.display();
                    return Err(bad_input(format!(
                        "{folder} has no traces; fetch them with: tandem report {id} --traces --out {folder}"
                    )));
                }
                (Ok(_) | Err(StoreError::NotFound(_)), _) => continue,
                (Err(error), _) => return Err(error.into()),
            };
            runs.extend(result.runs.iter().map(|run| StoredRun {
                key: Key::trace(id, shard.index, shard.attempts, run.run),
                package: result.package.clone(),
                shard: shard.index,
                run: run.run,
                api: result.devices.first().map(|device| device.api),
                strategies: result.strategies.keys().filter_map(|name| name.parse().ok()).collect(),
            }));
        }
        Ok((Self { store, campaign: id.clone(), runtime: Handle::current() }, runs))
    }

    pub fn trace(&self, run: &StoredRun) -> Result<Trace, StoreError> {
        self.runtime.block_on(self.store.load(&run.key))
    }

    /// A hierarchy or a screenshot, unless it is lost.
    pub fn blob(&self, blob: BlobId) -> Result<Option<Vec<u8>>, StoreError> {
        match self.runtime.block_on(self.store.get(&Key::blob(&self.campaign, blob))) {
            Err(StoreError::NotFound(_)) => Ok(None),
            read => read.map(|bytes| Some(bytes.into())),
        }
    }
}
