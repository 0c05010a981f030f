//! Which devices a command drives, and how it gets hold of them.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::Context;
use tandem_agent::{
    Scratch, Tools,
    adb::{Adb, network_serial},
    device::{Device, Options},
    emulator::{EmulatorOptions, Emulators},
    helpers::Helpers,
    pool::{self, Health, Pool, Slots},
};
use tandem_shared::{campaign::Campaign, device::DeviceSelector, kinds::benchmark::Offer, suggest};
use tokio::sync::OnceCell;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{
    failure::{OrBadInput, bad_input},
    interrupt::Interrupts,
    jvm::{JvmArgs, JvmFarm},
    output, units,
};

/// How long devices may take to answer before the user is told what is being waited for.
const QUIET_WAIT: Duration = Duration::from_secs(3);
const JVM_OFFER: &str = "; or give --jvm, which runs an APK with no emulator";

#[derive(clap::Args)]
#[command(next_help_heading = "Devices (with none named: every emulator)")]
pub struct DeviceArgs {
    /// Use JVM devices, which run an APK with no emulator. They are started, unless --adb-server has them
    #[arg(long, env = "TANDEM_JVM", conflicts_with_all = ["avd"])]
    jvm: bool,
    /// How many JVM devices to start; implies --jvm [default: 2]
    #[arg(long, env = "TANDEM_JVM_DEVICES", value_name = "N", value_parser = clap::value_parser!(u8).range(1..=64))]
    #[arg(conflicts_with_all = ["adb_server", "device", "connect", "avd"])]
    jvm_devices: Option<u8>,
    /// The adb server's address [default: 127.0.0.1:5037]
    #[arg(long, env = "TANDEM_ADB_SERVER", value_name = "HOST:PORT", value_parser = units::address)]
    adb_server: Option<String>,
    /// A device to use, by its serial; repeatable. A physical device is used only when named
    #[arg(long, env = "TANDEM_DEVICE", value_name = "SERIAL", value_delimiter = ',')]
    device: Vec<String>,
    /// On physical devices, allow clearing, replacing and uninstalling apps that Tandem did not install
    #[arg(long, env = "TANDEM_CLEAR_DATA")]
    clear_data: bool,
    /// On physical devices, use the fast UI server, through which anyone on their network can run commands
    #[arg(long, env = "TANDEM_EXPOSE_UI_SERVER")]
    expose_ui_server: bool,
    /// A network device to attach and keep attached; repeatable
    #[arg(long, env = "TANDEM_CONNECT", value_name = "HOST[:PORT]", value_delimiter = ',')]
    connect: Vec<String>,
    /// Start read-only emulators of this virtual device, and stop them afterwards
    #[arg(long, env = "TANDEM_AVD", value_name = "NAME")]
    avd: Option<String>,
    /// How many emulators to start [default: 2]
    #[arg(long, env = "TANDEM_EMULATORS", value_name = "N", requires = "avd", value_parser = clap::value_parser!(u8).range(1..=64))]
    emulators: Option<u8>,
    /// A label for these devices, for selectors to match; repeatable
    #[arg(long, env = "TANDEM_LABEL", value_name = "KEY=VALUE", value_delimiter = ',', value_parser = units::label)]
    label: Vec<(String, String)>,
    /// A file that declares the testing tools and login scripts that benchmarks may run on this host
    #[arg(long, env = "TANDEM_TOOLS", value_name = "FILE")]
    tools: Option<PathBuf>,
    /// How long a device may take over one call; installs get longer [default: 30s]
    #[arg(long, env = "TANDEM_CALL_TIMEOUT", value_name = "TIME", value_parser = units::interval)]
    call_timeout: Option<Duration>,
    /// How often an idle device must answer a command [default: 30s]
    #[arg(long, env = "TANDEM_HEALTH_INTERVAL", value_name = "TIME", value_parser = units::interval)]
    health_interval: Option<Duration>,
    /// Keeps the devices' original settings until they are restored [default: ~/.local/state/tandem]
    #[arg(long, env = "TANDEM_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Where this host's Tandem processes lock devices [default: the temporary folder]
    #[arg(long, env = "TANDEM_LOCK_DIR", value_name = "DIR")]
    lock_dir: Option<PathBuf>,
    #[command(flatten)]
    jvm_options: JvmArgs,
    #[arg(skip)]
    jvm_farm: OnceCell<JvmFarm>,
}

/// A pool, with the emulators and connections that feed it.
pub struct Attached {
    pub pool: Pool,
    emulators: Option<Emulators>,
    _reconnecting: AbortOnDropHandle<()>,
}

impl DeviceArgs {
    /// These devices of this adb server, or all its emulators if there are no `serials`.
    pub fn named(adb_server: String, serials: Vec<String>) -> Self {
        Self {
            jvm: false,
            jvm_devices: None,
            adb_server: Some(adb_server),
            device: serials,
            clear_data: false,
            expose_ui_server: false,
            connect: Vec::new(),
            avd: None,
            emulators: None,
            label: Vec::new(),
            tools: None,
            call_timeout: None,
            health_interval: None,
            data_dir: None,
            lock_dir: None,
            jvm_options: JvmArgs::default(),
            jvm_farm: OnceCell::new(),
        }
    }

    /// Keeps journals and locks in `dir`, for devices that end with this process.
    pub fn private_to(self, dir: &Path) -> Self {
        Self { data_dir: Some(dir.into()), lock_dir: Some(dir.into()), ..self }
    }

    /// Uses JVM devices if `campaign` asks for them.
    pub fn follow(&mut self, campaign: &Campaign) {
        self.jvm |= campaign.jvm;
    }

    pub fn uses_jvm(&self) -> bool {
        self.jvm || self.jvm_devices.is_some()
    }

    /// The JVM devices of this process, which the first call starts, if it is to have any.
    pub async fn jvm_farm(&self) -> anyhow::Result<Option<&JvmFarm>> {
        let are_named =
            self.adb_server.is_some() || self.replaces_devices() || !self.device.is_empty();
        if are_named || !self.uses_jvm() {
            return Ok(None);
        }
        let start = async || {
            self.jvm_options.start(self.jvm_devices.unwrap_or(2).into(), &self.data_dir()?).await
        };
        self.jvm_farm.get_or_try_init(start).await.map(Some)
    }

    async fn adb(&self) -> anyhow::Result<Adb> {
        let own = self.jvm_farm().await?.map(|farm| farm.adb_server.as_str());
        Ok(Adb::new(own.or(self.adb_server.as_deref()).unwrap_or("127.0.0.1:5037")))
    }

    /// Whether devices that fail are started or attached again, which takes time.
    pub fn replaces_devices(&self) -> bool {
        self.avd.is_some() || !self.connect.is_empty()
    }

    pub fn data_dir(&self) -> anyhow::Result<PathBuf> {
        let state =
            env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
        let state = state.or_else(|| Some(env::home_dir()?.join(".local/state")));
        let dir = self.data_dir.clone().or(state.map(|state| state.join("tandem")));
        let dir = dir.ok_or_else(|| bad_input("there is no home folder; give --data-dir"))?;
        std::fs::create_dir_all(&dir)
            .with_context(|| format!("cannot make {}; give another --data-dir", dir.display()))
            .or_bad_input()?;
        Ok(dir)
    }

    fn serials(&self) -> anyhow::Result<BTreeSet<String>> {
        let mut serials = BTreeSet::new();
        let network = self.connect.iter().map(|address| network_serial(address.trim()));
        for serial in self.device.iter().map(|serial| serial.trim().to_owned()).chain(network) {
            if !serials.insert(serial.clone()) {
                return Err(bad_input(format!("device {serial} is named twice; name each once")));
            }
        }
        Ok(serials)
    }

    /// Fails at once, as bad input, unless the adb server and every named device are there.
    pub async fn check(&self) -> anyhow::Result<()> {
        let (serials, adb) = (self.serials()?, self.adb().await?);
        let offer = if self.adb_server.is_none() { JVM_OFFER } else { "" };
        adb.version().await.map_err(|error| bad_input(format!("{error}{offer}")))?;
        for address in &self.connect {
            adb.connect(address.trim()).await.or_bad_input()?;
        }
        let listed = adb.devices().await?;
        let known = || listed.iter().map(|device| device.serial.as_str());
        let Some(missing) = serials.iter().find(|serial| !known().any(|known| known == *serial))
        else {
            return Ok(());
        };
        let hint = match (suggest::closest(missing, known()), listed.is_empty()) {
            (_, true) => "it has no devices".to_owned(),
            (Some(close), _) if listed.len() > 8 => format!("did you mean {close}?"),
            _ => format!("it has {}", known().collect::<Vec<_>>().join(", ")),
        };
        Err(bad_input(format!("the adb server has no device {missing}; {}", output::plain(&hint))))
    }

    /// The adb server, and how its devices are to be opened.
    pub async fn config(&self) -> anyhow::Result<(Adb, pool::Config)> {
        let adb = self.adb().await?;
        let scratch = self.jvm_farm().await?.map(|farm| farm.scratch.path().to_owned());
        let mut options = Options::new(scratch.clone().map_or_else(|| self.data_dir(), Ok)?);
        // JVM devices have their helpers built in.
        options.helpers = if scratch.is_some() { Helpers::default() } else { Helpers::find() };
        options.labels = self.label.iter().cloned().collect();
        options.tools =
            self.tools.as_deref().map(Tools::read).transpose().or_bad_input()?.unwrap_or_default();
        options.clear_data = self.clear_data;
        options.expose_ui_server = self.expose_ui_server;
        options.call_timeout = self.call_timeout.unwrap_or(options.call_timeout);
        let mut config = pool::Config::new(options);
        config.serials = self.serials()?;
        config.lock_dir = scratch.or(self.lock_dir.clone()).unwrap_or(config.lock_dir);
        config.health_interval = self.health_interval.unwrap_or(config.health_interval);
        Ok((adb, config))
    }

    /// Starts the emulators and the pool. Devices join it as they become ready.
    pub async fn attach(&self) -> anyhow::Result<Attached> {
        let (adb, mut config) = self.config().await?;
        Scratch::sweep(&config.options.data_dir);
        let emulators = self.start_emulators(&adb).await?;
        config.serials.extend(emulators.iter().flat_map(Emulators::serials));
        let addresses = self.connect.iter().map(|address| address.trim().to_owned()).collect();
        let reconnecting = tokio::spawn(adb.clone().keep_connected(addresses));
        let _reconnecting = AbortOnDropHandle::new(reconnecting);
        Ok(Attached { pool: Pool::start(adb, config).await, emulators, _reconnecting })
    }

    /// Starts the emulators of `--avd`, if it was given.
    pub async fn start_emulators(&self, adb: &Adb) -> anyhow::Result<Option<Emulators>> {
        let Some(avd) = &self.avd else { return Ok(None) };
        let count = self.emulators.unwrap_or(2).into();
        output::note(format_args!("starting {count} of {avd}"));
        match Emulators::start(adb, avd, count, &EmulatorOptions::default()).await {
            Err(error) if error.is_bad_input() => Err(error).or_bad_input(),
            started => Ok(Some(started?)),
        }
    }

    /// Lends `work` a pair of like devices, or one if there is no pair, and restores them afterwards.
    /// They match `preferred` if any do. Ctrl-C cancels the token that `work` is given.
    pub async fn lend<T>(
        &self,
        preferred: &DeviceSelector,
        work: impl AsyncFnOnce(Vec<Arc<Device>>, CancellationToken) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let mut interrupts = Interrupts::listen()?;
        interrupts.or(self.check()).await?;
        let attached = interrupts.or(self.attach()).await?;
        let lent = async {
            let size_for =
                async |selector| attached.group_size(std::slice::from_ref(selector), 2).await;
            let any = DeviceSelector { jvm: self.uses_jvm(), ..DeviceSelector::default() };
            let preferred = &DeviceSelector { jvm: any.jvm, ..preferred.clone() };
            let choose = async {
                match size_for(preferred).await {
                    Ok(size) => Ok((preferred, size)),
                    Err(_) => Ok((&any, size_for(&any).await?)),
                }
            };
            let (selector, size) = interrupts.or(choose).await?;
            let mut serials = largest_group(&attached.pool.slots().borrow(), selector);
            serials.truncate(size);
            let group = attached.pool.take(&serials).map_err(anyhow::Error::msg)?;
            let cancel = CancellationToken::new();
            let cancelling = async {
                interrupts.next().await;
                cancel.cancel();
                interrupts.next().await;
            };
            let done = tokio::select! {
                done = work(group.devices().to_vec(), cancel.clone()) => done,
                () = cancelling => Err(anyhow::anyhow!("interrupted")),
            };
            group.release().await;
            done
        };
        let done = lent.await;
        attached.close().await;
        done
    }
}

impl Attached {
    /// Waits for the devices that are starting, as far as need be, and gives the size of group, up
    /// to `wanted`, that every selector can have.
    pub async fn group_size(
        &self,
        selectors: &[DeviceSelector],
        wanted: usize,
    ) -> anyhow::Result<usize> {
        let size = |slots: &Slots| {
            let sizes = selectors.iter().map(|selector| largest_group(slots, selector).len());
            sizes.fold(wanted, usize::min)
        };
        let decided = |slots: &Slots| {
            size(slots) == wanted
                || !slots.values().any(|slot| matches!(slot.health, Health::Starting(_)))
        };
        let mut slots = self.pool.slots();
        if tokio::time::timeout(QUIET_WAIT, slots.wait_for(decided)).await.is_err() {
            output::note(format_args!("waiting for devices:{}", list(&slots.borrow())));
        }
        let slots = slots.wait_for(decided).await?;
        match selectors.iter().find(|selector| largest_group(&slots, selector).is_empty()) {
            None => Ok(size(&slots)),
            Some(selector) if selector.jvm && !slots.values().any(|slot| slot.info.jvm) => {
                Err(bad_input(format!(
                    "the adb server has no JVM devices; name no server and no device, and Tandem \
                     starts them{}",
                    list(&slots)
                )))
            }
            Some(_) if slots.is_empty() => Err(bad_input(format!(
                "the adb server has no devices; start an emulator, or let Tandem start them with \
                 --avd NAME{JVM_OFFER}"
            ))),
            Some(selector) if *selector == DeviceSelector::default() => {
                let advice = selector.jvm_advice(slots.values().map(|slot| &slot.info));
                let advice = if advice.is_empty() { JVM_OFFER } else { advice };
                Err(bad_input(format!("no device can be used{advice}:{}", list(&slots))))
            }
            Some(selector) => {
                let has = |label: &String| {
                    slots.values().any(|slot| slot.info.labels.contains_key(label))
                };
                let is_undeclared = |label: &String| Offer::is_label(label) && !has(label);
                let hint = match selector.labels.keys().any(is_undeclared) {
                    true => {
                        "; declare its tool or login script in a file, and give that with --tools"
                    }
                    false => selector.jvm_advice(slots.values().map(|slot| &slot.info)),
                };
                Err(bad_input(format!(
                    "no usable device matches {selector}{hint}:{}",
                    list(&slots)
                )))
            }
        }
    }

    /// A line for each device: what it is, or why it cannot be used.
    pub fn describe(&self) -> String {
        list(&self.pool.slots().borrow())
    }

    /// The same for those that cannot be used, if there are any.
    pub fn describe_unfit(&self) -> Option<String> {
        let mut slots = self.pool.slots().borrow().clone();
        slots.retain(|_, slot| matches!(slot.health, Health::Unfit(_)));
        (!slots.is_empty()).then(|| list(&slots))
    }

    /// Restores the devices, and stops the emulators that this process started.
    pub async fn close(self) {
        self.pool.close().await;
        if let Some(emulators) = self.emulators {
            emulators.stop().await;
        }
    }
}

/// The serials of the most numerous like devices that are ready and match.
fn largest_group(slots: &Slots, selector: &DeviceSelector) -> Vec<String> {
    let mut groups: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for slot in
        slots.values().filter(|slot| slot.problem().is_none() && selector.matches(&slot.info))
    {
        groups.entry(slot.info.likeness()).or_default().push(slot.info.serial.clone());
    }
    groups.into_values().max_by_key(Vec::len).unwrap_or_default()
}

fn list(slots: &Slots) -> String {
    let line = |(serial, slot): (&String, &pool::Slot)| {
        let about = slot.problem().map_or_else(|| slot.info.likeness(), str::to_owned);
        format!("\n  {}", output::plain(&format!("{serial}: {about}")))
    };
    slots.iter().map(line).collect()
}
