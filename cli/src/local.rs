//! A whole farm in this process: a coordinator on loopback, one agent, and a client of both.

use std::{
    collections::BTreeSet,
    net::Ipv4Addr,
    path::Path,
    pin::pin,
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow};
use tandem_agent::{Agent, Scratch, Shutdown, exec::check_secrets};
use tandem_coordinator::{
    Coordinator,
    config::{Secret, Source},
};
use tandem_proto::connect::{Connection, Credentials};
use tandem_report::{Destination, Report};
use tandem_shared::{
    campaign::{Campaign, FileRef},
    store::{Key, Store},
};

use crate::{
    client::{ARTIFACTS, Client, Written},
    devices::{Attached, DeviceArgs},
    failure::{OrBadInput, bad_input},
    interrupt::Interrupts,
    judgement::Judgement,
    output,
};

/// No other host will come to the rescue here, so lost devices are not waited for long.
const DEVICE_WAIT: Duration = Duration::from_secs(45);
const QUARANTINE: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(10);

/// Runs a campaign and writes its report in `out`, whose `artifacts` folder is the farm's store.
///
/// Ctrl-C stops the campaign, restores the devices, and still writes what was done.
pub async fn run(
    mut campaign: Campaign,
    devices: &DeviceArgs,
    out: &Destination,
    judgement: &Judgement,
) -> anyhow::Result<Written> {
    let (began, time) = (Instant::now(), campaign.time);
    campaign.jvm |= devices.uses_jvm();
    let _files = crate::campaign::prepare(&mut campaign)?;
    if !devices.replaces_devices() {
        campaign.scheduling.device_wait = campaign.scheduling.device_wait.min(DEVICE_WAIT);
    }
    let mut interrupts = Interrupts::listen()?;
    interrupts.or(devices.check()).await?;
    let scratch = Scratch::new(&devices.data_dir()?).context("cannot use the data folder")?;
    let attached = interrupts.or(devices.attach()).await?;
    let written = async {
        interrupts.or(fit_to_devices(&mut campaign, &attached)).await?;
        let farm = Farm::start(scratch.path(), out).await?;
        // Starting the devices counts, but a first use that downloads must still leave time to test.
        campaign.time = time.map(|time| time.saturating_sub(began.elapsed()).max(time / 2));
        let judge = |report: &mut Report| {
            (report.campaign.definition.time, report.campaign.owner) = (time, None);
            judgement.apply(report);
        };
        let written = farm.play(campaign, &attached, &mut interrupts, judge).await;
        farm.coordinator.shutdown().await;
        written
    };
    let written = written.await;
    attached.close().await;
    written
}

async fn fit_to_devices(campaign: &mut Campaign, attached: &Attached) -> anyhow::Result<()> {
    let selectors: Vec<_> = campaign.cells().into_iter().map(|cell| cell.selector).collect();
    let at_once = campaign.transfer.devices_at_once as usize;
    if attached.group_size(&selectors, at_once).await? < at_once {
        let devices = attached.describe();
        return Err(bad_input(format!(
            "`transfer.devices_at_once` asks for {at_once} like devices:{devices}"
        )));
    }
    let wanted = campaign.cells().iter().map(|cell| cell.group_size).max().unwrap_or(1);
    if attached.group_size(&selectors, wanted).await? < wanted {
        campaign.single_device = true;
        output::note(format_args!(
            "there is no pair of like devices, so each device plays both parts, one after the other:{}",
            attached.describe()
        ));
    } else if let Some(unfit) = attached.describe_unfit() {
        output::note(format_args!("some devices are not used:{unfit}"));
    }
    // No other agent can step in here.
    for cell in campaign.cells() {
        let slots = attached.pool.slots().borrow().clone();
        let mut usable =
            slots.values().filter(|it| it.problem().is_none() && cell.selector.matches(&it.info));
        usable.try_for_each(|slot| check_secrets(cell.app, &slot.info.serial)).or_bad_input()?;
    }
    Ok(())
}

struct Farm<'a> {
    coordinator: Coordinator,
    as_agent: Connection,
    as_submitter: Connection,
    store: Store,
    scratch: &'a Path,
    out: &'a Destination,
}

impl<'a> Farm<'a> {
    async fn start(scratch: &'a Path, out: &'a Destination) -> anyhow::Result<Self> {
        let store = Store::scratch(&out.root().join(ARTIFACTS))
            .with_context(|| format!("cannot write a report in {}", out.root().display()))
            .or_bad_input()?;
        let listen = (Ipv4Addr::LOCALHOST, 0).into();
        let mut config =
            tandem_coordinator::Config::new(listen, scratch.join("state"), store.clone());
        config.timeouts.quarantine = QUARANTINE;
        config.is_ephemeral = true;
        // Other users of this host can reach loopback too.
        let [agent, submitter] = [(); 2].map(|()| format!("{:032x}", rand::random::<u128>()));
        // The name is always the same, so that a login that one run keeps is the next one's too.
        let tokens = format!("agent {agent}\nsubmitter local {submitter}\n");
        config.tokens = Some(Source::Text(Secret(tokens)));
        let coordinator = Coordinator::start(config).await?;
        let connect = |token| {
            let credentials = Credentials { token: Some(token), ..Credentials::default() };
            Connection::new(&[coordinator.url()], &credentials)
        };
        let (as_agent, as_submitter) = (connect(agent)?, connect(submitter)?);
        Ok(Self { coordinator, as_agent, as_submitter, store, scratch, out })
    }

    async fn play(
        &self,
        campaign: Campaign,
        attached: &Attached,
        interrupts: &mut Interrupts,
        judge: impl FnOnce(&mut Report),
    ) -> anyhow::Result<Written> {
        let mut config = tandem_agent::Config::new("local", self.as_agent.clone(), self.scratch);
        config.artifacts = Some(self.store.clone());
        config.store_patience = PATIENCE;
        if let Some(problem) = config.disk_problem() {
            return Err(anyhow!("{problem}; free some, or give another --data-dir"));
        }
        let shutdown = Shutdown::default();
        let mut agent = pin!(Agent::new(config)?.run(&attached.pool, &shutdown));
        let client = Client::new(self.as_submitter.clone(), PATIENCE);
        let id = tokio::select! {
            id = follow(&client, campaign, interrupts) => id,
            ended = &mut agent => return Err(ended.map_or_else(Into::into, |()| anyhow!("the agent ended"))),
        };
        shutdown.stop();
        agent.await?;

        let written = client.write_report(&id?, self.out, judge).await?;
        if let Err(error) = forget_others(self.out.root(), &written) {
            tracing::warn!(%error, "cannot remove the artifacts of earlier runs");
        }
        Ok(written)
    }
}

/// Removes what replaced reports and killed runs have left in a folder that is used again and again.
fn forget_others(out: &Path, written: &Written) -> anyhow::Result<()> {
    let earlier = (written.folder != out).then(|| Report::read(out)).transpose()?;
    let keys = earlier.iter().chain([&written.report]).flat_map(|Report { campaign, .. }| {
        let files = campaign.definition.files().filter_map(FileRef::blob).map(Key::file);
        files.chain([Key::campaign(&campaign.id)])
    });
    let root = out.join(ARTIFACTS);
    let kept: BTreeSet<_> = keys.map(|key| root.join(key.to_string())).collect();
    let stored =
        ["files", "campaigns"].into_iter().filter_map(|name| root.join(name).read_dir().ok());
    for entry in stored.flatten() {
        match entry?.path() {
            path if kept.contains(&path) => {}
            path if path.is_dir() => std::fs::remove_dir_all(path)?,
            path => std::fs::remove_file(path)?,
        }
    }
    Ok(())
}

/// Submits the campaign and gives its id once it has ended, or the user has lost patience.
async fn follow(
    client: &Client,
    campaign: Campaign,
    interrupts: &mut Interrupts,
) -> anyhow::Result<String> {
    let id = interrupts.or(client.submit(campaign, None)).await?.0.id;
    let cancelled = async {
        interrupts.next().await;
        output::note("\nstopping: the devices are being restored, and a partial report follows");
        client.cancel(&id).await?;
        interrupts.next().await;
        anyhow::Ok(())
    };
    tokio::select! {
        watched = client.watch(&id) => watched?,
        again = cancelled => again?,
    }
    Ok(id)
}
