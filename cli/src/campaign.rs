//! A campaign from a file, from flags, or from both.

use std::{
    fs::File,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use tandem_apk::Apk;
use tandem_shared::{
    campaign::{App, Campaign, FileRef, Kind},
    strategy::Combination,
};

use crate::{failure::OrBadInput, units};

const LARGEST_FILE: u64 = 2 << 30;

#[derive(clap::Args)]
#[command(next_help_heading = "Campaign (flags override the file)")]
pub struct CampaignArgs {
    /// A campaign file; `tandem init` writes one
    #[arg(value_name = "CAMPAIGN")]
    file: Option<PathBuf>,
    /// The kind of testing: settings, explore, benchmark, intents or transfer [default: settings]
    #[arg(long, env = "TANDEM_KIND")]
    kind: Option<Kind>,
    /// The APK to install and test
    #[arg(long, env = "TANDEM_APK", value_name = "FILE")]
    apk: Option<String>,
    /// A split APK that goes with --apk; repeatable
    #[arg(long, env = "TANDEM_SPLIT", value_name = "FILE", requires = "apk")]
    split: Vec<String>,
    /// The package to test, if it is installed already
    #[arg(long, env = "TANDEM_PACKAGE", value_name = "NAME")]
    package: Option<String>,
    /// Reset the app by stopping it, and leave its data as it is
    #[arg(long, env = "TANDEM_KEEP_DATA")]
    keep_data: bool,
    /// A test in CraftDroid's format: to carry over to the app with `--kind transfer`, or else to
    /// play under each strategy; repeatable
    #[arg(long, env = "TANDEM_TEST", value_name = "FILE")]
    test: Vec<String>,
    /// A strategy from `tandem strategies`; repeatable [default: all that can matter]
    #[arg(long, env = "TANDEM_STRATEGY", value_name = "NAME", value_delimiter = ',')]
    strategy: Vec<Combination>,
    /// Runs for each app and device selector [default: 10]
    #[arg(long, env = "TANDEM_RUNS", value_name = "N")]
    runs: Option<u64>,
    /// Start no more runs after this long, such as `30m`
    #[arg(long, env = "TANDEM_TIME", value_parser = units::interval)]
    time: Option<Duration>,
    /// Events in each run [default: 100]
    #[arg(long, env = "TANDEM_EVENTS", value_name = "N")]
    events: Option<u32>,
    /// Fixes every random choice [default: 0]
    #[arg(long, env = "TANDEM_SEED", value_name = "N")]
    seed: Option<u64>,
    /// Play the reference and then the mutant on one device
    #[arg(long, env = "TANDEM_SINGLE_DEVICE")]
    single_device: bool,
}

impl CampaignArgs {
    /// The campaign, with paths that lead to its files from the working folder.
    pub fn load(self) -> anyhow::Result<Campaign> {
        self.assemble().or_bad_input()
    }

    fn assemble(self) -> anyhow::Result<Campaign> {
        let mut campaign = match &self.file {
            Some(path) => read(path).with_context(|| path.display().to_string())?,
            None if self.apk.is_some() || self.package.is_some() => Campaign::default(),
            None => bail!("nothing to test; give a campaign file, --apk FILE or --package NAME"),
        };
        if self.apk.is_some() || self.package.is_some() {
            ensure!(
                campaign.all_apps().count() <= 1,
                "--apk and --package cannot replace several apps"
            );
            let old = campaign.app.take().or(campaign.apps.pop()).unwrap_or_default();
            let splits = self.split.into_iter().map(FileRef).collect();
            campaign.app =
                Some(App { apk: self.apk.map(FileRef), splits, package: self.package, ..old });
        }
        if !self.strategy.is_empty() {
            campaign.strategies = self.strategy;
        }
        campaign.kind = self.kind.unwrap_or(campaign.kind);
        let tests: Vec<_> = self.test.into_iter().map(FileRef).collect();
        if !tests.is_empty() && campaign.kind == Kind::Transfer {
            (campaign.transfer.tests, campaign.transfer.names) = (tests, Vec::new());
        } else if !tests.is_empty() {
            campaign.all_apps_mut().for_each(|app| app.tests.clone_from(&tests));
        }
        campaign.all_apps_mut().for_each(|app| app.keep_data |= self.keep_data);
        campaign.runs = self.runs.or(campaign.runs);
        campaign.time = self.time.or(campaign.time);
        campaign.events = self.events.unwrap_or(campaign.events);
        campaign.seed = self.seed.unwrap_or(campaign.seed);
        campaign.single_device |= self.single_device;
        Ok(campaign)
    }
}

fn read(path: &Path) -> anyhow::Result<Campaign> {
    let is_apk = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("apk"));
    ensure!(!is_apk, "this is no campaign file; give an APK with --apk");
    let mut campaign =
        Campaign::from_file(File::open(path).context("cannot read this campaign file")?)?;
    let folder = path.parent().unwrap_or(Path::new(""));
    for file in campaign.files_mut() {
        if let Some(relative) = file.path() {
            file.0 = folder.join(relative).to_string_lossy().into_owned();
        }
    }
    Ok(campaign)
}

/// Completes a campaign from the files that it names on this machine, and checks both.
pub fn prepare(campaign: &mut Campaign) -> anyhow::Result<()> {
    crate::kinds::prepare(campaign).or_bad_input()?;
    campaign.check().or_bad_input()?;
    for path in campaign.files().filter_map(FileRef::path) {
        check_file(path)
            .with_context(|| format!("cannot use {}", path.display()))
            .or_bad_input()?;
    }
    for path in campaign.all_apps().flat_map(App::test_files).filter_map(FileRef::path) {
        crate::kinds::read_test(path)?;
    }
    let apks = campaign.all_apps().flat_map(|app| app.apk.iter().chain(&app.splits));
    for path in apks.filter_map(FileRef::path) {
        package_in(path)?;
    }
    Ok(())
}

/// The package of an APK that the user has named.
pub fn package_in(apk: &Path) -> anyhow::Result<String> {
    let read = Apk::open(apk).with_context(|| format!("cannot use {}", apk.display()));
    Ok(read.or_bad_input()?.package)
}

fn check_file(path: &Path) -> anyhow::Result<()> {
    let about = path.metadata()?;
    ensure!(about.is_file(), "it is not a file");
    ensure!(about.len() <= LARGEST_FILE, "it is larger than {} GiB", LARGEST_FILE >> 30);
    Ok(File::open(path).map(drop)?)
}
