//! `tandem init`: a commented campaign file for an APK.

use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    path::{Component, Path, PathBuf},
};

use anyhow::Context;
use tandem_apk::Apk;
use tandem_shared::{outcome::Exit, strategy::Strategy};

use super::inspect_apk;
use crate::{
    failure::{OrBadInput, bad_input},
    output,
};

#[derive(clap::Args)]
pub struct Args {
    /// The app's APK; for a split app, the base APK and its splits
    #[arg(required = true, value_name = "APK")]
    apks: Vec<PathBuf>,
    /// The file to write. One that exists is never replaced
    #[arg(long, default_value = "tandem.toml", value_name = "FILE")]
    out: PathBuf,
    /// Print the result as JSON
    #[arg(long, env = "TANDEM_JSON")]
    json: bool,
}

pub async fn run(Args { apks, out, json }: Args) -> anyhow::Result<Exit> {
    let cannot_write = || format!("cannot write {}", out.display());
    let folder = out.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
    let folder = fs::canonicalize(folder).with_context(cannot_write).or_bad_input()?;
    let mut files = Vec::new();
    for path in &apks {
        let apk = inspect_apk::open(path)?;
        files.push((relative_to(&folder, &fs::canonicalize(path)?), apk));
    }
    let (splits, bases): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|(_, apk)| apk.split.is_some());
    let [(path, base)] = bases.as_slice() else {
        return Err(bad_input(format!(
            "give one base APK, with its splits if it has any; {} are base APKs",
            bases.len()
        )));
    };
    if let Some((other, _)) = splits.iter().find(|(_, split)| split.package != base.package) {
        return Err(bad_input(format!("{other} is not a split of {}", base.package)));
    }
    let text = campaign_file(path, base, splits.iter().map(|(path, _)| path.as_str()).collect());
    match File::create_new(&out).and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            return Err(bad_input(format!(
                "{} exists; remove it, or name another file with --out",
                out.display()
            )));
        }
        written => written.with_context(cannot_write).or_bad_input()?,
    }
    if json {
        output::json(
            &serde_json::json!({ "file": out.to_string_lossy(), "package": base.package }),
        )?;
    } else {
        output::line(out.display())?;
        output::note(format_args!("Edit it, then: tandem run {} --out report", out.display()));
    }
    Ok(Exit::Clean)
}

/// The way from `folder` to `file`, both canonical, so that the campaign works in any checkout.
fn relative_to(folder: &Path, file: &Path) -> String {
    let shared = folder.components().zip(file.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let path: PathBuf = match shared {
        0 | 1 => file.into(),
        _ => up.chain(file.components().skip(shared)).collect(),
    };
    path.to_string_lossy().into_owned()
}

fn campaign_file(path: &str, apk: &Apk, splits: Vec<&str>) -> String {
    let quoted = |text: &str| toml::Value::from(output::plain(text));
    let label: String = apk.label.as_ref().unwrap_or(&apk.package).chars().take(100).collect();
    let strategies = Strategy::all().map(|strategy| {
        format!("#   {:23} # {}\n", format!("\"{}\",", strategy.label()), strategy.summary())
    });
    let splits = match splits.is_empty() {
        true => "# splits = [\"split_config.en.apk\"]".to_owned(),
        false => format!("splits = {}", toml::Value::from(splits)),
    };
    let activity = match apk.launchers.first() {
        Some(launcher) => format!(
            "## Start somewhere else than at the launcher's activity.\n# activity = {}",
            quoted(launcher)
        ),
        None => format!(
            "## This APK has no launcher activity, so name the one to start.\n# activity = \"{}.MainActivity\"",
            apk.package
        ),
    };
    format!(
        include_str!("init.toml"),
        package = apk.package,
        name = quoted(&label),
        strategies = strategies.collect::<String>(),
        apk = toml::Value::from(path),
        splits = splits,
        activity = activity,
        min_api = apk.min_sdk.unwrap_or(0).max(tandem_agent::device::OLDEST_API),
    )
}
