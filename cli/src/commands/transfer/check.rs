//! `tandem transfer check`

use std::{fs, path::PathBuf};

use anyhow::Context;
use serde_json::json;
use tandem_agent::exec::{Checked, ExecError, check_test};
use tandem_shared::{
    campaign::{App, Campaign, FileRef},
    device::DeviceSelector,
    gui_test::{EventType, Test},
    outcome::Exit,
};

use crate::{
    campaign,
    devices::DeviceArgs,
    failure::{OrBadInput, bad_input},
    kinds::read_test,
    output,
};

#[derive(clap::Args)]
pub struct Args {
    /// The test: a JSON array of events
    test: PathBuf,
    /// The APK to install first
    #[arg(long, env = "TANDEM_APK", value_name = "FILE")]
    apk: Option<String>,
    /// The package to play it on [default: the one that the test names]
    #[arg(long, env = "TANDEM_PACKAGE", value_name = "NAME")]
    package: Option<String>,
    /// Do not clear the app's data first
    #[arg(long, env = "TANDEM_KEEP_DATA")]
    keep_data: bool,
    /// If it passes, write it to this file with every widget as the screen showed it
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, env = "TANDEM_JSON")]
    json: bool,
    #[command(flatten)]
    devices: DeviceArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let test = read_test(&args.test)?;
    if test.events.iter().all(|event| event.action.is_none()) {
        return Err(bad_input(format!("{} has only empty events", args.test.display())));
    }
    let named = test.package().filter(|_| args.apk.is_none()).map(str::to_owned);
    let (package, apk) = (args.package.or(named), args.apk.map(FileRef));
    if package.is_none() && apk.is_none() {
        return Err(bad_input("the test names no package; give --package NAME or --apk FILE"));
    }
    let app = App { apk, package, keep_data: args.keep_data, ..App::default() };
    let mut prepared = Campaign { app: Some(app), ..Campaign::default() };
    let _files = campaign::prepare(&mut prepared)?;
    let mut app = prepared.app.unwrap_or_default();
    let files = campaign::local_files(&mut app);
    let checked = (args.devices)
        .lend(&DeviceSelector::default(), async |devices, cancel| {
            let device = devices.first().context("there is no device")?;
            match cancel
                .run_until_cancelled(Box::pin(check_test(&test, &app, &files, device)))
                .await
            {
                None => anyhow::bail!("interrupted"),
                Some(Err(error @ ExecError::Input(_))) => Err(error).or_bad_input(),
                Some(checked) => match device.take_limits().await.ending_app() {
                    Some(what) => Err(ExecError::NotSupported(what.to_owned()).into()),
                    None => Ok(checked?),
                },
            }
        })
        .await?;
    print(&test, &checked, args.json)?;
    if checked.failure.is_some() {
        return Ok(Exit::Findings);
    }
    if let Some(out) = args.out {
        let written = fs::write(&out, checked.played.to_json());
        written.with_context(|| format!("cannot write {}", out.display())).or_bad_input()?;
    }
    Ok(Exit::Clean)
}

fn print(test: &Test, Checked { played, failure }: &Checked, as_json: bool) -> anyhow::Result<()> {
    let passed = played.events.len();
    let failed = test.events.get(passed).filter(|_| failure.is_some());
    let mut steps: Vec<_> = (played.events.iter())
        .map(|event| (if event.action.is_some() { "passed" } else { "skipped" }, event))
        .collect();
    steps.extend(failed.map(|event| ("failed", event)));
    if as_json {
        let steps = steps.iter().map(|(result, event)| {
            json!({"result": result, "event_type": event.event_type, "text": event.to_string()})
        });
        return output::json(&json!({
            "passed": failure.is_none(),
            "failed_step": failed.map(|_| passed + 1),
            "reason": failure,
            "steps": steps.collect::<Vec<_>>(),
        }));
    }
    for ((result, event), number) in steps.into_iter().zip(1..) {
        output::line(format_args!("{number:3}. {result:8}{}", output::plain(&event.to_string())))?;
    }
    let oracles = || test.events.iter().filter(|event| event.event_type == EventType::Oracle);
    match failure {
        Some(why) => {
            output::line(format_args!("Step {} failed: {}.", passed + 1, output::plain(why)))
        }
        None if oracles().all(|oracle| oracle.action.is_none()) => {
            output::line("The test passed, but it asserts nothing.")
        }
        None if oracles().any(|oracle| oracle.action.is_none()) => {
            output::line("The test passed, but it lacks an oracle of its source.")
        }
        None => output::line("The test passed."),
    }
}
