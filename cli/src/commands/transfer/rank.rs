//! `tandem transfer rank`

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tandem_analysis::kinds::transfer::{Matcher, Widget};
use tandem_shared::outcome::Exit;

use crate::{failure::OrBadInput, kinds::find_model, output};

const LARGEST_FILE: usize = 64 << 20;
const MAX_CANDIDATES: usize = 5000;

#[derive(clap::Args)]
pub struct Args {
    /// JSON Lines, each with `id`, a `source` widget and its `candidates`
    queries: PathBuf,
    /// A folder with the model's model.onnx and tokenizer.json [default: download it on first use]
    #[arg(long, env = "TANDEM_MODEL", value_name = "DIR")]
    model: Option<PathBuf>,
    /// Use no model, and compare labels by the words that they share
    #[arg(long, env = "TANDEM_NO_MODEL")]
    no_model: bool,
    /// Print the result as JSON Lines, as it is anyway
    #[arg(long, env = "TANDEM_JSON")]
    json: bool,
}

#[derive(Deserialize)]
struct Query {
    id: Value,
    source: Widget,
    candidates: Vec<Widget>,
}

#[derive(Serialize)]
struct Ranking {
    id: Value,
    scores: Vec<f32>,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let queries =
        read(&args.queries).with_context(|| format!("cannot use {}", args.queries.display()));
    let queries = queries.or_bad_input()?;
    let files = if args.no_model { None } else { find_model(args.model.as_deref())? };
    let matcher = Matcher::new(files.map(|files| files.load()).transpose().or_bad_input()?);
    for Query { id, source, candidates } in queries {
        output::line(serde_json::to_string(&Ranking {
            id,
            scores: matcher.rank(&source, &candidates),
        })?)?;
    }
    Ok(Exit::Clean)
}

fn read(path: &Path) -> anyhow::Result<Vec<Query>> {
    let text = tandem_shared::text::read_file(path, LARGEST_FILE)?;
    let mut queries = Vec::new();
    for (line, number) in text.lines().map(str::trim).zip(1..) {
        if !line.is_empty() {
            let query: Query =
                serde_json::from_str(line).with_context(|| format!("line {number} is no query"))?;
            ensure!(
                query.candidates.len() <= MAX_CANDIDATES,
                "line {number} has more than {MAX_CANDIDATES} candidates"
            );
            queries.push(query);
        }
    }
    ensure!(!queries.is_empty(), "it has no queries");
    Ok(queries)
}
