//! `tandem strategies`

use serde_json::json;
use tandem_shared::{outcome::Exit, strategy::Strategy};

use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long, env = "TANDEM_JSON")]
    json: bool,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    if args.json {
        let describe = |strategy: Strategy| {
            json!({
                "name": strategy.name(),
            "label": strategy.label(),
                "summary": strategy.summary(),
                "setdroid": strategy.is_setdroids(),
            })
        };
        output::json(&json!({ "strategies": Strategy::all().map(describe).collect::<Vec<_>>() }))?;
    } else {
        let row = |strategy: Strategy| {
            [&strategy.label(), strategy.name(), strategy.summary()].map(str::to_owned)
        };
        output::table(["STRATEGY", "NAME IN FILES", "WHAT IT DOES"], Strategy::all().map(row))?;
    }
    Ok(Exit::Clean)
}
