//! `tandem intents exposure`: which activities look exported by mistake.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Context;
use serde_json::json;
use tandem_analysis::kinds::intents::analyse::{Peer, Rules, Summary};
use tandem_shared::outcome::Exit;

use crate::{commands::inspect_apk::read_with, failure::OrBadInput, output};

#[derive(clap::Args)]
pub struct Args {
    /// The app's base APK
    apk: PathBuf,
    #[command(flatten)]
    rules: RuleArgs,
    /// Print the result as JSON
    #[arg(long, env = "TANDEM_JSON")]
    json: bool,
}

/// How to judge exports, and where the verdicts go.
#[derive(clap::Args)]
#[command(next_help_heading = "Exposure rules")]
pub struct RuleArgs {
    /// A class or action that is exported on purpose; a `*` at the end stands for any rest
    #[arg(long, value_name = "NAME")]
    allow: Vec<String>,
    /// A file of such names, one a line
    #[arg(long, value_name = "FILE")]
    allow_list: Option<PathBuf>,
    /// Another app, which may start these activities or declare them too (rules 4 and 5)
    #[arg(long, value_name = "APK")]
    peer: Vec<PathBuf>,
    /// Rule 5: a class that more apps than this declare is a library's
    #[arg(long, value_name = "N", default_value_t = Rules::default().library_apps)]
    library_apps: usize,
    /// Rule 7: more than this share of the exports are declared alike
    #[arg(long, value_name = "SHARE", value_parser = share, default_value_t = Rules::default().similar_share)]
    similar_share: f64,
    /// Rule 8: more than this share of the components are exported
    #[arg(long, value_name = "SHARE", value_parser = share, default_value_t = Rules::default().exported_share)]
    exported_share: f64,
    /// Rules 7 and 8 apply from this many exports
    #[arg(long, value_name = "N", default_value_t = Rules::default().min_exports)]
    min_exports: usize,
    /// Also write the exports that look like mistakes to this file, as SARIF
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
}

fn share(text: &str) -> Result<f64, String> {
    let share = text.parse().ok().filter(|share| (0.0..=1.0).contains(share));
    share.ok_or_else(|| "write a share from 0 to 1, such as 0.4".to_owned())
}

impl RuleArgs {
    fn rules(&self) -> anyhow::Result<Rules> {
        let list = self
            .allow_list
            .as_deref()
            .map(super::summarize::read_text)
            .transpose()?
            .unwrap_or_default();
        let listed =
            list.split(['\r', '\n']).filter_map(|line| line.split('#').next()).map(str::trim);
        Ok(Rules {
            allow: listed
                .filter(|name| !name.is_empty())
                .map(str::to_owned)
                .chain(self.allow.clone())
                .collect(),
            peers: self
                .peer
                .iter()
                .map(|apk| read_with(apk, Peer::of_apk))
                .collect::<Result<_, _>>()?,
            library_apps: self.library_apps,
            similar_share: self.similar_share,
            exported_share: self.exported_share,
            min_exports: self.min_exports,
        })
    }

    pub fn wants_sarif(&self) -> bool {
        self.sarif.is_some()
    }

    /// Analyses an APK, and writes SARIF if that was asked for.
    pub fn summarize(&self, apk: &Path) -> anyhow::Result<Summary> {
        let rules = self.rules()?;
        let summary = read_with(apk, |file| Summary::of_apk(file, &rules))?;
        if let Some(path) = &self.sarif {
            write_json(path, &summary.sarif(&apk.to_string_lossy()))?;
        }
        Ok(summary)
    }
}

pub fn write_json(path: &Path, value: &impl serde::Serialize) -> anyhow::Result<()> {
    let text = serde_json::to_string_pretty(value)? + "\n";
    (path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text)))
        .with_context(|| format!("cannot write {}", path.display()))
        .or_bad_input()
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let summary = args.rules.summarize(&args.apk)?;
    let mut verdicts: Vec<_> = (summary.activities.iter())
        .filter_map(|activity| Some((&activity.name, activity.verdict.as_ref()?)))
        .collect();
    verdicts.sort_by_key(|(_, verdict)| std::cmp::Reverse(verdict.class));
    if args.json {
        let activities =
            verdicts.iter().map(|(name, verdict)| json!({ "name": name, "verdict": verdict }));
        output::json(
            &json!({ "package": summary.package, "activities": activities.collect::<Vec<_>>() }),
        )?;
    } else if verdicts.is_empty() {
        output::line(format_args!("{} exports no activity.", summary.package))?;
    } else {
        let rows = verdicts.iter().map(|(name, verdict)| {
            let name = name
                .strip_prefix(&summary.package)
                .filter(|rest| rest.starts_with('.'))
                .unwrap_or(name);
            [
                verdict.class.to_string(),
                verdict.rule.to_string(),
                name.to_owned(),
                verdict.evidence.clone(),
            ]
        });
        output::table(["CLASS", "RULE", "ACTIVITY", "EVIDENCE"], rows)?;
        output::note(
            "IA: should be internal. EA: rightly exported. These are predictions, not findings.",
        );
    }
    Ok(Exit::Clean)
}
