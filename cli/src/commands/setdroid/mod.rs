//! `tandem setdroid`: SetDroid's command line and output on Tandem's engine.

mod flags;
mod replay;

use std::{fs, path::Path, sync::Arc};

use anyhow::Context;
use tandem_agent::device::Device;
use tandem_report::{Report, setdroid::file_name};
use tandem_shared::{device::DeviceSelector, finding::Symptom, outcome::Exit};

use super::{export, inspect_apk};
use crate::{failure::OrBadInput, local, output};
use flags::Flags;

/// Inside the package's folder: Tandem's own report.
const REPORT: &str = "tandem";

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    /// SetDroid's flags; `tandem setdroid -h` lists them
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    flags: Vec<String>,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let flags = Flags::read(args.flags).unwrap_or_else(|error| error.exit());
    let package = inspect_apk::open(&flags.app_path)?.package;
    let folder = flags.root_path.join(&package);
    match flags.choice {
        0 => fuzz(&flags, &folder).await,
        1 => replay::run(&flags, &package, &folder).await,
        2 => list_untranslated(&flags, &folder),
        _ => snapshot(&flags, &folder).await,
    }
}

async fn fuzz(flags: &Flags, folder: &Path) -> anyhow::Result<Exit> {
    let out = folder.join(REPORT);
    let written = crate::client::reporting_to(&out, async |out| {
        local::run(flags.campaign().or_bad_input()?, &flags.devices, out, &Default::default()).await
    })
    .await?;
    export::write_layout(&written.report, &out, &flags.root_path, flags.start_testcase).await?;
    written.print(flags.json)?;
    output::note(format_args!("SetDroid's files: {}", folder.display()));
    Ok(written.report.exit())
}

/// Translations are judged while a round runs, so there is no scan to redo.
fn list_untranslated(flags: &Flags, folder: &Path) -> anyhow::Result<Exit> {
    let mut report = Report::read(&folder.join(REPORT))
        .context("-choice 2 needs an earlier run of -choice 0")
        .or_bad_input()?;
    report.findings.retain(|finding| finding.kind == Symptom::Untranslated);
    report.suspicions.retain(|finding| finding.kind == Symptom::Untranslated);
    let mut strategies = report.apps.values().flat_map(|app| &app.strategies);
    if !strategies.any(|(name, used)| name.starts_with("language") && used.injections > 0) {
        report.incomplete.push("The last run never changed the language.".to_owned());
    }
    output::report(&report, flags.json)?;
    Ok(report.exit())
}

async fn snapshot(flags: &Flags, folder: &Path) -> anyhow::Result<Exit> {
    fs::create_dir_all(folder)
        .with_context(|| format!("cannot write {}", folder.display()))
        .or_bad_input()?;
    let take = async |devices: Vec<Arc<Device>>, _| {
        let mut files = Vec::new();
        for device in devices {
            let (screen, picture) = (device.dump().await?, device.screenshot().await?);
            let picture = picture.as_deref().map(|bytes| ("png", bytes));
            for (extension, bytes) in picture.into_iter().chain([("xml", screen.xml.as_bytes())]) {
                let path = folder.join(file_name(&format!("0.0_{}.{extension}", device.serial())));
                fs::write(&path, bytes)
                    .with_context(|| format!("cannot write {}", path.display()))?;
                files.push(path.display().to_string());
            }
        }
        Ok(files)
    };
    let files = flags.devices.lend(&DeviceSelector::default(), take).await?;
    if flags.json {
        output::json(&serde_json::json!({ "files": files }))
    } else {
        output::line(files.join("\n"))
    }?;
    Ok(Exit::Clean)
}
