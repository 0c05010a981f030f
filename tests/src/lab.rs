//! The executor on simulated devices in one process, without a coordinator.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Context;
use tandem_agent::{
    adb::Adb,
    device::{Device, Options},
    exec::{Checked, Discard, Job, Script, Sink, TestDevice, check_test, play_script, run_shard},
};
use tandem_shared::{
    blob::BlobId,
    campaign::{App, Campaign, FileRef},
    finding::{Finding, Status},
    gui_test::Test,
    result::ShardResult,
};
use tandem_sim::{DeviceConfig, Farm, FarmConfig};
use tempfile::TempDir;

/// Like simulated devices with one app, opened by the real driver.
pub struct Lab {
    pub farm: Farm,
    pub devices: Vec<Arc<Device>>,
    /// How campaigns name the app.
    pub app: App,
    files: BTreeMap<BlobId, PathBuf>,
    dir: TempDir,
}

impl Lab {
    /// A pair at `instant` latency. `seed` fixes the devices' noise.
    pub async fn pair(app: &tandem_sim::App, api: u32, seed: u64) -> anyhow::Result<Self> {
        Self::start(app, DeviceConfig { seed, ..DeviceConfig::new(api) }, 2).await
    }

    /// `count` devices like `config` that have `app` alone.
    pub async fn start(
        app: &tandem_sim::App,
        config: DeviceConfig,
        count: usize,
    ) -> anyhow::Result<Self> {
        let config = DeviceConfig { apps: vec![app.clone()], ..config };
        let farm = Farm::start(FarmConfig::new(vec![config; count])).await?;
        let adb =
            Adb::new(farm.adb_server().context("the simulator has no adb server")?.to_string());
        let dir = tempfile::tempdir()?;
        let mut devices = Vec::new();
        for listed in adb.devices().await? {
            devices.push(Device::open(&adb, &listed.serial, &Options::new(dir.path())).await?);
        }
        let app = App { package: Some(app.package().to_owned()), ..App::default() };
        Ok(Self { farm, devices, app, files: BTreeMap::new(), dir })
    }

    /// Lets campaigns install the app from a real APK, whose strings the oracles can then read.
    pub fn with_apk(mut self, app: &tandem_sim::App) -> anyhow::Result<Self> {
        let path = self.dir.path().join("app.apk");
        app.build_apk(&path)?;
        let id = BlobId::of(&fs::read(&path)?);
        self.files.insert(id, path);
        self.app.apk = Some(id.into());
        Ok(self)
    }

    /// Lets campaigns refer to a file.
    pub fn upload(&mut self, path: &Path) -> FileRef {
        let id = BlobId::of(path.as_os_str().as_encoded_bytes());
        self.files.insert(id, path.to_owned());
        id.into()
    }

    /// Plays a GUI test on the first device.
    pub async fn check(&self, test: &Test) -> anyhow::Result<Checked> {
        Ok(check_test(test, &self.app, &self.files, &self.devices[0]).await?)
    }

    /// The first device, ready to play tests.
    pub async fn test_device(&self) -> anyhow::Result<TestDevice> {
        Ok(TestDevice::install(&self.app, &self.files, &self.devices[0]).await?)
    }

    /// Runs a campaign of one cell on the lab's app, shard after shard, as an agent would.
    /// It ends early once `enough` holds of the results so far.
    pub async fn run_until(
        &self,
        campaign: &Campaign,
        sink: Arc<dyn Sink>,
        enough: impl Fn(&[ShardResult]) -> bool,
    ) -> anyhow::Result<Vec<ShardResult>> {
        let campaign = Campaign { app: Some(self.app.clone()), ..campaign.clone() };
        let runs = campaign.runs_per_cell().context("the campaign has no budget of runs")?;
        let size = u64::from(campaign.scheduling.runs_per_shard);
        let (mut results, mut lessons) = (Vec::new(), Vec::new());
        for first in (0..runs).step_by(size as usize) {
            let job = Job {
                campaign: campaign.clone(),
                cell: 0,
                runs: first..runs.min(first + size),
                devices: self.devices.clone(),
                files: self.files.clone(),
                lessons: lessons.clone(),
                sink: sink.clone(),
                cancel: Default::default(),
                ends_at: None,
            };
            let outcome = run_shard(job).await;
            self.restore().await?;
            let outcome = outcome?;
            lessons.extend(outcome.lessons);
            results.push(outcome.result);
            if enough(&results) {
                break;
            }
        }
        Ok(results)
    }

    /// Runs the whole campaign, and keeps no artifacts.
    pub async fn run(&self, campaign: &Campaign) -> anyhow::Result<Vec<ShardResult>> {
        self.run_until(campaign, Arc::new(Discard), |_| false).await
    }

    /// Whether the finding's steps show it here.
    pub async fn replays(&self, finding: &Finding) -> anyhow::Result<bool> {
        let script = Script {
            app: self.app.clone(),
            ignore: Default::default(),
            files: self.files.clone(),
            devices: self.devices.clone(),
            steps: finding.script(),
            sought: Some(finding.site.clone()),
            sink: Arc::new(Discard),
        };
        let outcome = play_script(script).await;
        self.restore().await?;
        Ok(outcome?.findings.iter().any(|seen| finding.recurs_as(seen)))
    }

    async fn restore(&self) -> anyhow::Result<()> {
        for device in &self.devices {
            device.restore_all().await?;
        }
        Ok(())
    }
}

/// The findings of `status` in some results, merged by id as in a report.
pub fn merged(results: &[ShardResult], status: Status) -> Vec<Finding> {
    let mut by_id: BTreeMap<&str, Finding> = BTreeMap::new();
    for finding in results.iter().flat_map(|result| &result.findings) {
        match by_id.get_mut(finding.id.as_str()) {
            Some(earlier) => earlier.merge(finding.clone()),
            None => drop(by_id.insert(&finding.id, finding.clone())),
        }
    }
    by_id.into_values().filter(|finding| finding.status == status).collect()
}
