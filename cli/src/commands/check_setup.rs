//! `tandem check-setup`

use std::{fs, path::PathBuf};

use anyhow::Context;
use tandem_agent::exec::{ExecError, try_setup};
use tandem_shared::outcome::Exit;

use crate::{
    campaign::{self, CampaignArgs},
    devices::DeviceArgs,
    failure::{OrBadInput, bad_input},
    output,
};

#[derive(clap::Args)]
pub struct Args {
    /// The folder for the screenshot and the hierarchy of the last screen
    #[arg(long, value_name = "DIR", default_value = "tandem-setup")]
    out: PathBuf,
    #[command(flatten)]
    campaign: CampaignArgs,
    #[command(flatten)]
    devices: DeviceArgs,
}

pub async fn run(mut args: Args) -> anyhow::Result<Exit> {
    let mut campaign = args.campaign.load()?;
    args.devices.follow(&campaign);
    let _files = campaign::prepare(&mut campaign)?;
    let mut apps = campaign.all_apps().filter(|app| app.setup.is_some()).cloned();
    let (Some(mut app), None) = (apps.next(), apps.next()) else {
        return Err(bad_input(
            "give one app with set-up steps, in the campaign file or with --setup",
        ));
    };
    let files = campaign::local_files(&mut app);
    let selector = campaign.devices.first().cloned().unwrap_or_default();
    let play = async |devices: Vec<_>, cancel: tokio_util::sync::CancellationToken| {
        let device = devices.first().context("there is no device")?;
        match cancel
            .run_until_cancelled(Box::pin(try_setup(&app, &files, device)))
            .await
            .context("interrupted")?
        {
            Ok(seen) => Ok((None, seen.activity, seen.view.screen().xml.clone(), seen.screenshot)),
            Err(ExecError::Step(it)) => Ok((
                Some(it.problem.clone()),
                it.activity.clone(),
                it.hierarchy.clone(),
                it.screenshot.clone(),
            )),
            Err(error @ (ExecError::Input(_) | ExecError::Unfit { .. })) => {
                Err(error).or_bad_input()
            }
            Err(error) => Err(error.into()),
        }
    };
    let (problem, activity, hierarchy, screenshot) = args.devices.lend(&selector, play).await?;
    output::line(output::plain(&match &problem {
        None => format!("The set-up works, and ends on {activity}."),
        Some(problem) => format!("The set-up stopped on {activity}: {problem}."),
    }))?;
    let cannot_write = || format!("cannot write in {}", args.out.display());
    fs::create_dir_all(&args.out).with_context(cannot_write)?;
    let kept = [
        ("Screenshot", "setup-screen.png", screenshot.as_deref()),
        ("Hierarchy", "setup-screen.xml.txt", Some(hierarchy.as_bytes())),
    ];
    for (what, name, bytes) in kept {
        let Some((path, bytes)) = Some(args.out.join(name)).zip(bytes) else { continue };
        fs::write(&path, bytes).with_context(cannot_write)?;
        output::line(format_args!("{what}: {}", path.display()))?;
    }
    Ok(if problem.is_some() { Exit::Findings } else { Exit::Clean })
}
