//! `tandem intents model`: the models and suites that an `intents` campaign would use.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Context;
use serde_json::json;
use tandem_analysis::kinds::intents::model::{Plan, check_names};
use tandem_shared::{kinds::intents::Intents, outcome::Exit};

use super::{cover::strength, summarize};
use crate::{failure::OrBadInput, output};

#[derive(clap::Args)]
pub struct Args {
    /// The app's base APK; or ICCBot's ComponentModel.json, or the folder that holds it
    file: PathBuf,
    /// Write CLASS.acts and CLASS.csv for each activity into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Only this activity; `*` stands for any characters; repeatable
    #[arg(long, value_name = "CLASS")]
    activity: Vec<String>,
    /// Cover every combination of the values of this many inputs
    #[arg(long, value_name = "N", value_parser = strength(), default_value_t = Intents::default().strength)]
    strength: u8,
    /// The same for inputs that meet on a path through the code
    #[arg(long, value_name = "N", value_parser = strength(), default_value_t = Intents::default().path_strength)]
    path_strength: u8,
    /// The most rows for one activity; past it the strength is lowered
    #[arg(long, value_name = "N", default_value_t = Intents::default().max_rows)]
    max_rows: u32,
    /// The lowest API level of the devices; doubles can be sent from 33
    #[arg(long, value_name = "LEVEL", default_value_t = 26)]
    min_api: u32,
    /// Also make rows that need Tandem's own sender, as a campaign on JVM devices does
    #[arg(long)]
    sender: bool,
    /// Fixes every random choice
    #[arg(long, env = "TANDEM_SEED", value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Print the result as JSON, with every Intent
    #[arg(long, env = "TANDEM_JSON")]
    json: bool,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let summary = summarize::load(&args.file)?;
    let settings = Intents {
        activities: args.activity.clone(),
        strength: args.strength,
        path_strength: args.path_strength,
        max_rows: args.max_rows,
        sender: Some(args.sender),
        ..Intents::default()
    };
    let classes: Vec<_> = summary.activities.iter().map(|it| it.name.as_str()).collect();
    check_names(&settings, &classes).or_bad_input()?;
    let plans = Plan::of_app(&summary, &settings, args.min_api, args.seed).or_bad_input()?;
    if let Some(folder) = &args.out {
        write(&plans, folder)
            .with_context(|| format!("cannot write in {}", folder.display()))
            .or_bad_input()?;
    }
    if args.json {
        let activity = |plan: &Plan| {
            let intents: Vec<_> = plan.intents().flatten().collect();
            json!({ "name": plan.activity(), "plan": plan.about(), "intents": intents })
        };
        let activities: Vec<_> = plans.iter().map(activity).collect();
        output::json(&json!({ "package": summary.package, "activities": activities }))?;
        return Ok(Exit::Clean);
    }
    let row = |plan: &Plan| {
        let about = plan.about();
        let exposure = about.exposure.clone().unwrap_or_default();
        [plan.activity().to_owned(), exposure, about.rows.to_string(), about.strengths()]
    };
    output::table(["ACTIVITY", "EXPORT", "ROWS", "STRENGTH"], plans.iter().map(row))?;
    for plan in &plans {
        for what in &plan.about().unvaried {
            output::line(output::plain(&format!("not varied: {}: {what}", plan.activity())))?;
        }
    }
    Ok(Exit::Clean)
}

fn write(plans: &[Plan], folder: &Path) -> anyhow::Result<()> {
    fs::create_dir_all(folder)?;
    for plan in plans {
        let Some((model, suite)) = plan.to_acts() else { continue };
        let name =
            plan.activity().replace(|c: char| !c.is_alphanumeric() && !"._$".contains(c), "_");
        fs::write(folder.join(format!("{name}.acts")), model)?;
        fs::write(folder.join(format!("{name}.csv")), suite.to_csv()?)?;
    }
    Ok(())
}
