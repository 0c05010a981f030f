//! `tandem inspect apk`: what Tandem reads from an APK.

use std::{
    collections::BTreeSet,
    fs::File,
    io::BufReader,
    path::{Path, PathBuf},
};

use anyhow::Context;
use serde_json::{Value, json};
use tandem_apk::{Apk, ApkError};
use tandem_shared::outcome::Exit;

use crate::{failure::OrBadInput, output};

#[derive(clap::Args)]
pub struct Args {
    /// The APK
    file: PathBuf,
    /// Print the result as JSON, with every exported activity
    #[arg(long, env = "TANDEM_JSON")]
    json: bool,
}

/// Reads an APK that the user named.
pub fn open(path: &Path) -> anyhow::Result<Apk> {
    read_with(path, Apk::read)
}

pub fn read_with<T>(
    path: &Path,
    read: impl FnOnce(BufReader<File>) -> Result<T, ApkError>,
) -> anyhow::Result<T> {
    let read = || anyhow::Ok(read(BufReader::new(File::open(path)?))?);
    read().with_context(|| format!("cannot use {}", path.display())).or_bad_input()
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let apk = open(&args.file)?;
    if args.json { output::json(&facts(&apk)) } else { print(&apk) }?;
    Ok(Exit::Clean)
}

fn facts(apk: &Apk) -> Value {
    let exported: Vec<_> =
        apk.activities.iter().filter(|activity| activity.is_exported()).collect();
    let activities = apk.activities.iter().map(|activity| {
        json!({
            "name": activity.name,
            "config_changes": activity.config_changes,
            "fixed_orientation": activity.fixed_orientation,
        })
    });
    json!({
        "package": apk.package,
        "version_code": apk.version_code,
        "version_name": apk.version_name,
        "min_sdk": apk.min_sdk,
        "target_sdk": apk.target_sdk,
        "label": apk.label,
        "debuggable": apk.debuggable,
        "launchers": apk.launchers,
        "permissions": apk.permissions,
        "instrumentation": apk.instrumentation,
        "dex_files": apk.dex.len(),
        "dex_versions": apk.dex.iter().map(|dex| &dex.version).collect::<BTreeSet<_>>(),
        "dex_classes": apk.dex.iter().map(|dex| u64::from(dex.classes)).sum::<u64>(),
        "activity_count": apk.activities.len(),
        "exported_count": exported.len(),
        "exported_activities": exported,
        "activities": activities.collect::<Vec<_>>(),
        "split": apk.split,
        "abis": apk.abis,
        "locales": apk.strings.locales(),
        "languages": apk.strings.languages(),
    })
}

fn print(apk: &Apk) -> anyhow::Result<()> {
    let number = |value: Option<u32>| Vec::from_iter(value.map(|value| value.to_string()));
    let exported = apk.activities.iter().filter(|activity| activity.is_exported()).count();
    let strings = apk.strings.iter().count();
    let facts = [
        ("Package", vec![apk.package.clone()]),
        ("Split", Vec::from_iter(apk.split.clone())),
        ("Label", Vec::from_iter(apk.label.clone())),
        ("Version", Vec::from_iter(apk.version_name.clone())),
        ("Version code", number(apk.version_code)),
        ("Minimum API", number(apk.min_sdk)),
        ("Target API", number(apk.target_sdk)),
        ("ABIs", apk.abis.clone()),
        ("Launcher", apk.launchers.clone()),
        ("Activities", vec![format!("{}, of which {exported} exported", apk.activities.len())]),
        ("Strings", vec![strings.to_string()]),
        ("Languages", vec![apk.strings.languages().join(" ")]),
        ("Permissions", apk.permissions.clone()),
    ];
    for (name, values) in facts {
        for (name, value) in [name].into_iter().chain(std::iter::repeat("")).zip(values) {
            output::line(format_args!("{name:14}{}", output::plain(&value)))?;
        }
    }
    Ok(())
}
