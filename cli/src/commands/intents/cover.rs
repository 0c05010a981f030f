//! `tandem intents cover`: a covering array for any ACTS model.

use std::path::PathBuf;

use anyhow::Context;
use clap::value_parser;
use serde_json::json;
use tandem_analysis::kinds::intents::covering::{MAX_STRENGTH, Model, Options, Table, cover};
use tandem_shared::outcome::Exit;

use super::summarize::read_text;
use crate::{failure::OrBadInput, output};

#[derive(clap::Args)]
pub struct Args {
    /// A model in the input format of ACTS
    model: PathBuf,
    /// Cover every combination of the values of this many parameters
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = strength())]
    strength: u8,
    /// Fixes every random choice
    #[arg(long, env = "TANDEM_SEED", value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How long to search for a smaller suite, in millions of steps; 0 keeps the first
    #[arg(long, value_name = "N", default_value_t = 500)]
    effort: u32,
    /// Print the result as JSON
    #[arg(long, env = "TANDEM_JSON")]
    json: bool,
}

pub fn strength() -> clap::builder::RangedI64ValueParser<u8> {
    value_parser!(u8).range(1..=MAX_STRENGTH as i64)
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let text = read_text(&args.model)?;
    let options = Options { strength: args.strength.into(), seed: args.seed, effort: args.effort };
    let generate = || {
        let model = Model::parse(&text)?;
        let suite = cover(&model, options)?;
        anyhow::Ok((Table::of(&model, &suite.rows), suite))
    };
    let (table, suite) =
        generate().with_context(|| args.model.display().to_string()).or_bad_input()?;
    let (combinations, lower_bound) = (suite.combinations, suite.lower_bound);
    if args.json {
        output::json(&json!({
            "parameters": table.parameters,
            "rows": table.rows,
            "combinations": combinations,
            "lower_bound": lower_bound,
        }))?;
    } else {
        output::line(table.to_csv()?.trim_end_matches('\n'))?;
        let rows = table.rows.len();
        output::note(format_args!(
            "rows: {rows}, combinations: {combinations}, lower bound: {lower_bound}"
        ));
    }
    Ok(Exit::Clean)
}
