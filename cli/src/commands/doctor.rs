//! `tandem doctor`: checks the host, and runs the device test suite.

use std::{fs, path::PathBuf};

use anyhow::Context;
use futures::future::join_all;
use serde_json::json;
use tandem_agent::doctor::{Check, Doctor, Examination, Status, examine_host};
use tandem_shared::outcome::Exit;
use tandem_shared::strategy::Combination;
use tokio_util::sync::CancellationToken;

use crate::{devices::DeviceArgs, failure::OrBadInput, interrupt::Interrupts, output};

#[derive(clap::Args)]
pub struct Args {
    /// An installed app to test with, which is restarted and crashed but keeps its data [default:
    /// Android's Settings]
    #[arg(long, env = "TANDEM_PACKAGE")]
    package: Option<String>,
    /// An app to install and test with
    #[arg(long, value_name = "FILE", conflicts_with = "package")]
    apk: Option<PathBuf>,
    /// Save every command and its answer, scrubbed, for a bug report
    #[arg(long, env = "TANDEM_SAVE", value_name = "FILE")]
    save: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, env = "TANDEM_JSON")]
    json: bool,
    #[command(flatten)]
    devices: DeviceArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let in_apk = args.apk.as_deref().map(crate::campaign::package_in).transpose()?;
    let (adb, config) = args.devices.config().await?;
    // A path that cannot be written is better refused before the suite than after it.
    save(&args, &[]).or_bad_input()?;
    let host = match args.devices.jvm_farm().await? {
        Some(farm) => farm.examine_host().await?,
        None => examine_host(&adb, &config.options.helpers).await,
    };
    if !args.json {
        print_checks("HOST", &host)?;
    }
    let doctor =
        Doctor { adb, config, package: in_apk.or(args.package.clone()), apk: args.apk.clone() };
    let examined = examine(&doctor, &args.devices).await;
    let devices = examined.as_deref().unwrap_or_default();
    if args.json {
        output::json(&json!({"host": host, "devices": devices}))?;
    } else {
        devices.iter().try_for_each(print_device)?;
    }
    save(&args, devices)?;

    let devices = examined?;
    let has_failed = |check: &Check| check.status == Status::Failed;
    if host.iter().any(has_failed) || devices.iter().any(Examination::has_failures) {
        return Ok(Exit::Incomplete);
    }
    if !devices.iter().any(Examination::was_tested) {
        output::note("no device was tested; start an emulator, or name a device with --device");
        return Ok(Exit::Incomplete);
    }
    Ok(Exit::Clean)
}

async fn examine(doctor: &Doctor, devices: &DeviceArgs) -> anyhow::Result<Vec<Examination>> {
    let mut interrupts = Interrupts::listen()?;
    interrupts.or(devices.check()).await?;
    let emulators = interrupts.or(devices.start_emulators(&doctor.adb)).await?;
    let mut chosen = doctor.config.serials.clone();
    chosen.extend(emulators.iter().flat_map(|emulators| emulators.serials()));
    let mut listed = doctor.adb.devices().await?;
    listed.retain(|device| chosen.is_empty() || chosen.contains(&device.serial));
    if !listed.is_empty() {
        output::note("testing the devices; a real one takes a few minutes");
    }

    let cancel = CancellationToken::new();
    let cancelling = async {
        interrupts.next().await;
        cancel.cancel();
        interrupts.next().await;
    };
    let examined = tokio::select! {
        examined = join_all(listed.iter().map(|device| doctor.examine(device, &cancel))) => examined,
        () = cancelling => anyhow::bail!("interrupted; run it again to put the settings back"),
    };
    if let Some(emulators) = emulators {
        emulators.stop().await;
    }
    Ok(examined)
}

fn save(args: &Args, devices: &[Examination]) -> anyhow::Result<()> {
    let Some(path) = &args.save else { return Ok(()) };
    let exchanges: String = devices.iter().map(|device| format!("\n{}", device.exchange)).collect();
    fs::write(path, format!("# tandem {}\n{exchanges}", env!("CARGO_PKG_VERSION")))
        .with_context(|| format!("cannot write {}", path.display()))
}

fn print_device(found: &Examination) -> anyhow::Result<()> {
    let about = found.device.as_ref().map(|device| {
        format!(": {}{}", device.likeness(), if device.simulated { " (simulated)" } else { "" })
    });
    let title = format!("{}{}", found.serial, about.unwrap_or_default());
    output::line(format_args!("\n{}", output::plain(&title)))?;
    found.warnings.iter().try_for_each(|warning| output::line(format_args!("note: {warning}")))?;
    print_checks("CHECK", &found.checks)?;
    if found.was_tested() {
        output::line("")?;
        print_checks("STRATEGY", &found.strategies)?;
    }
    Ok(())
}

fn print_checks(heading: &str, checks: &[Check]) -> anyhow::Result<()> {
    let row = |check: &Check| {
        let status = match check.status {
            Status::Ok => "ok",
            Status::Unavailable => "unavailable",
            Status::Skipped => "skipped",
            Status::Failed => "FAILED",
        };
        [Combination::label_of(&check.name), status.to_owned(), check.detail.clone()]
    };
    output::table([heading, "RESULT", "DETAIL"], checks.iter().map(row))
}
