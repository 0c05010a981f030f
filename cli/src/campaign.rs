//! A campaign from a file, from flags, or from both.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use tandem_apk::Apk;
use tandem_shared::{
    blob::BlobId,
    campaign::{App, Campaign, FileRef, Kind, Setup, SetupStep},
    flow::MAX_BYTES,
    stored::Stored,
    strategy::Combination,
};
use tempfile::TempDir;

use crate::{bundles, failure::OrBadInput, flow, units};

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
    /// The app to install and test: an APK, an `.apks` archive or an `.aab` bundle
    #[arg(long, env = "TANDEM_APK", value_name = "FILE")]
    apk: Option<String>,
    /// A split APK that goes with --apk; repeatable
    #[arg(long, env = "TANDEM_SPLIT", value_name = "FILE", requires = "apk")]
    split: Vec<String>,
    /// R8's or ProGuard's mapping.txt for the app, so that stack traces and coverage have the source's names
    #[arg(long, env = "TANDEM_MAPPING", value_name = "FILE")]
    mapping: Option<String>,
    /// The package to test, if it is installed already
    #[arg(long, env = "TANDEM_PACKAGE", value_name = "NAME")]
    package: Option<String>,
    /// Reset the app by stopping it, and leave its data as it is
    #[arg(long, env = "TANDEM_KEEP_DATA")]
    keep_data: bool,
    /// A Maestro flow to play after each reset, such as a login
    #[arg(long, env = "TANDEM_SETUP", value_name = "FLOW")]
    setup: Option<String>,
    /// A value for a variable of the flows, which is stored with the campaign; repeatable
    #[arg(long, env = "TANDEM_FLOW_ENV", value_name = "NAME=VALUE", value_parser = units::label)]
    flow_env: Vec<(String, String)>,
    /// A deep link to explore from, beside those of the manifest; repeatable
    #[arg(long, env = "TANDEM_LINK", value_name = "URL")]
    link: Vec<String>,
    /// A Maestro flow or a test in CraftDroid's format, to play under each strategy. With
    /// `--kind transfer`, a test to carry over to the app; repeatable
    #[arg(long, env = "TANDEM_TEST", value_name = "FILE")]
    test: Vec<String>,
    /// A strategy from `tandem strategies`; repeatable [default: all that can matter]
    #[arg(long, env = "TANDEM_STRATEGY", value_name = "NAME", value_delimiter = ',')]
    strategy: Vec<Combination>,
    /// Runs for each app and device selector [default: 10]
    #[arg(long, env = "TANDEM_RUNS", value_name = "N")]
    runs: Option<u64>,
    /// How long to test by the clock, such as `30m`
    #[arg(long, env = "TANDEM_TIME", value_parser = units::interval)]
    time: Option<Duration>,
    /// Events in each run [default: 100]
    #[arg(long, env = "TANDEM_EVENTS", value_name = "N")]
    events: Option<u32>,
    /// Fixes every random choice [default: a new one, which the report gives]
    #[arg(long, env = "TANDEM_SEED", value_name = "N")]
    seed: Option<u64>,
    /// Play the reference and then the mutant on one device
    #[arg(long, env = "TANDEM_SINGLE_DEVICE")]
    single_device: bool,
    /// A name for lists and reports
    #[arg(long, env = "TANDEM_CAMPAIGN_NAME", value_name = "TEXT")]
    campaign_name: Option<String>,
    /// The commit that the app was built from, for the report
    #[arg(long, env = "TANDEM_COMMIT", value_name = "HASH")]
    commit: Option<String>,
    /// A word that names the build in the report, such as a branch; repeatable
    #[arg(long, env = "TANDEM_TAG", value_name = "TEXT")]
    tag: Vec<String>,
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
        if let Some(mapping) = self.mapping {
            ensure!(campaign.all_apps().count() == 1, "--mapping needs exactly one app");
            campaign.all_apps_mut().for_each(|app| app.mapping = Some(FileRef(mapping.clone())));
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
        for app in campaign.all_apps_mut() {
            app.keep_data |= self.keep_data;
            app.env.extend(self.flow_env.clone());
            app.links.extend(self.link.clone());
            if let Some(file) = &self.setup {
                app.setup = Some(Setup {
                    steps: vec![SetupStep::Flow(FileRef(file.clone()))],
                    until: None,
                });
            }
        }
        campaign.name = self.campaign_name.unwrap_or(campaign.name);
        campaign.commit = self.commit.or(campaign.commit);
        campaign.tags.extend(self.tag);
        campaign.runs = self.runs.or(campaign.runs);
        campaign.time = self.time.or(campaign.time);
        campaign.events = self.events.unwrap_or(campaign.events);
        campaign.seed = self.seed.or(campaign.seed);
        campaign.single_device |= self.single_device;
        Ok(campaign)
    }
}

/// A campaign file, with paths that lead to its files from the working folder.
pub fn read(path: &Path) -> anyhow::Result<Campaign> {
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

/// Completes a campaign from the files that it names on this machine, and checks both. The files
/// that this makes lie in the folder that it gives.
pub fn prepare(campaign: &mut Campaign) -> anyhow::Result<TempDir> {
    let scratch = tempfile::tempdir()?;
    campaign.all_apps_mut().try_for_each(|app| unpack(app, scratch.path())).or_bad_input()?;
    crate::kinds::prepare(campaign).or_bad_input()?;
    campaign.check().or_bad_input()?;
    for path in campaign.files().filter_map(FileRef::path) {
        check_file(path)
            .with_context(|| format!("cannot use {}", path.display()))
            .or_bad_input()?;
    }
    campaign.all_apps_mut().try_for_each(|app| load_tests(app, scratch.path())).or_bad_input()?;
    let apks = campaign.all_apps().flat_map(|app| app.apk.iter().chain(&app.splits));
    for path in apks.filter_map(FileRef::path) {
        package_in(path)?;
    }
    Ok(scratch)
}

fn file_ref(path: &Path) -> FileRef {
    FileRef(path.to_string_lossy().into_owned())
}

fn unpack(app: &mut App, scratch: &Path) -> anyhow::Result<()> {
    let Some(path) = app.apk.as_ref().and_then(FileRef::path) else { return Ok(()) };
    let apks = bundles::apks_of(path, scratch)?;
    let mut apks = apks.iter().map(|path| file_ref(path));
    app.apk = apks.next();
    app.splits.extend(apks);
    Ok(())
}

/// Checks the app's tests, and puts each flow into one file that an agent can play.
fn load_tests(app: &mut App, scratch: &Path) -> anyhow::Result<()> {
    let App { tests, setup, env, secrets, .. } = app;
    let mut load = |file: &mut FileRef, is_flow: bool| {
        let Some(path) = file.path() else { return Ok(false) };
        if !is_flow && !flow::is_flow(path) {
            return crate::kinds::read_test(path).map(|_| false);
        }
        let flow = flow::load(path, env)?;
        let bytes = flow.encode()?;
        ensure!(
            bytes.len() <= MAX_BYTES,
            "{}:1: the flow comes to more than {} MiB",
            path.display(),
            MAX_BYTES >> 20
        );
        secrets.extend(flow.secrets().cloned());
        let loaded = scratch.join(BlobId::of(&bytes).to_string());
        fs::write(&loaded, bytes)?;
        *file = file_ref(&loaded);
        Ok(true)
    };
    for step in setup.iter_mut().flat_map(|setup| &mut setup.steps) {
        let is_flow = matches!(step, SetupStep::Flow(_));
        if let SetupStep::Test(file) | SetupStep::Flow(file) = step
            && load(file, is_flow)?
        {
            *step = SetupStep::Flow(file.clone());
        }
    }
    tests.iter_mut().try_for_each(|file| load(file, false).map(drop))
}

/// Names the app's files as an executor wants them, and says where each lies.
pub fn local_files(app: &mut App) -> BTreeMap<BlobId, PathBuf> {
    let rename = |file: &mut FileRef| {
        // The name only has to be unlike the others.
        let (id, path) = (BlobId::of(file.0.as_bytes()), file.path()?.to_owned());
        *file = id.into();
        Some((id, path))
    };
    app.files_mut().filter_map(rename).collect()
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
