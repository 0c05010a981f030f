//! A whole farm in this process: a coordinator on loopback, one agent, and a client of both.

use std::{collections::BTreeSet, net::Ipv4Addr, path::Path, pin::pin, time::Duration};

use anyhow::{Context, anyhow};
use tandem_agent::{Agent, Scratch, Shutdown};
use tandem_coordinator::{Coordinator, config::Secret};
use tandem_proto::connect::{Connection, Credentials};
use tandem_report::Report;
use tandem_shared::{
    campaign::{Campaign, FileRef},
    store::{Key, Store, StoreError},
};

use crate::{
    client::{ARTIFACTS, Client, Written},
    devices::{Attached, DeviceArgs},
    failure::{OrBadInput, bad_input},
    interrupt::Interrupts,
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
    out: &Path,
    baseline: Option<&Report>,
) -> anyhow::Result<Written> {
    campaign.jvm |= devices.uses_jvm();
    crate::campaign::prepare(&mut campaign)?;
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
        let written = farm.play(campaign, &attached, &mut interrupts, baseline).await;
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
    Ok(())
}

struct Farm<'a> {
    coordinator: Coordinator,
    as_agent: Connection,
    as_submitter: Connection,
    store: Store,
    scratch: &'a Path,
    out: &'a Path,
}

impl<'a> Farm<'a> {
    async fn start(scratch: &'a Path, out: &'a Path) -> anyhow::Result<Self> {
        let store = Store::scratch(&out.join(ARTIFACTS))
            .with_context(|| format!("cannot write a report in {}", out.display()))
            .or_bad_input()?;
        let listen = (Ipv4Addr::LOCALHOST, 0).into();
        let mut config =
            tandem_coordinator::Config::new(listen, scratch.join("state"), store.clone());
        config.timeouts.quarantine = QUARANTINE;
        // Other users of this host can reach loopback too.
        let [agent, submitter] = [(); 2].map(|()| format!("{:032x}", rand::random::<u128>()));
        config.tokens = Some(Secret(format!("agent {agent}\nsubmitter {submitter}\n")));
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
        baseline: Option<&Report>,
    ) -> anyhow::Result<Written> {
        let mut config = tandem_agent::Config::new("local", self.as_agent.clone(), self.scratch);
        config.artifacts = Some(self.store.clone());
        config.store_patience = PATIENCE;
        let shutdown = Shutdown::default();
        let mut agent = pin!(Agent::new(config)?.run(&attached.pool, &shutdown));
        let client = Client::new(self.as_submitter.clone(), PATIENCE);
        let id = tokio::select! {
            id = follow(&client, campaign, interrupts) => id,
            ended = &mut agent => return Err(ended.map_or_else(Into::into, |()| anyhow!("the agent ended"))),
        };
        shutdown.stop();
        agent.await?;

        let earlier = Report::read(self.out).ok();
        let written = client.write_report(&id?, self.out, baseline).await?;
        if let Some(earlier) = earlier
            && let Err(error) = self.forget(&earlier, &written.report).await
        {
            tracing::warn!(%error, "cannot remove the replaced report's artifacts");
        }
        Ok(written)
    }

    /// Keeps a folder that is used again and again from growing.
    async fn forget(&self, earlier: &Report, current: &Report) -> Result<(), StoreError> {
        let files = |report: &Report| -> BTreeSet<_> {
            report.campaign.definition.files().filter_map(FileRef::blob).collect()
        };
        for unused in files(earlier).difference(&files(current)) {
            self.store.delete(&Key::file(*unused)).await?;
        }
        if earlier.campaign.id != current.campaign.id {
            self.store.delete_all(&Key::campaign(&earlier.campaign.id)).await?;
        }
        Ok(())
    }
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
