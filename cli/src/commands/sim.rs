//! `tandem sim`: simulated devices for any adb client.

use std::{collections::BTreeSet, net::SocketAddr, net::ToSocketAddrs, path::PathBuf};

use serde_json::json;
use tandem_shared::outcome::Exit;
use tandem_sim::{App, DeviceConfig, Farm, FarmConfig, Fault, Latency, RandomFaults};
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    failure::{OrBadInput, bad_input},
    jvm::JvmArgs,
    output,
};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("end").required(true))]
pub struct Args {
    /// How many devices to simulate
    #[arg(long, env = "TANDEM_DEVICES", value_name = "N", default_value = "2")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=512))]
    devices: u16,
    /// The API level, from 25 to 36; several are dealt to the devices in turn
    #[arg(long, env = "TANDEM_API", value_name = "LEVEL", value_delimiter = ',')]
    #[arg(default_value = "34")]
    api: Vec<u32>,
    /// `instant`, or `emulator` to wait as long as an emulator is assumed to take
    #[arg(long, env = "TANDEM_LATENCY", value_name = "PROFILE", default_value = "instant")]
    latency: Latency,
    /// An app file to load in place of the built-in apps
    #[arg(long = "app", env = "TANDEM_APP", value_name = "FILE")]
    apps: Vec<PathBuf>,
    /// Generate an app of 150 screens or more from this seed, in place of the built-in apps
    #[arg(long, env = "TANDEM_GENERATED", value_name = "SEED", value_delimiter = ',')]
    generated: Vec<u32>,
    /// Act as an adb server here
    #[arg(long, group = "end", value_name = "HOST:PORT", value_parser = address)]
    adb_server: Option<SocketAddr>,
    /// Act as devices on the network, one port each, for `adb connect`
    #[arg(long, group = "end", value_name = "HOST:FIRST_PORT", value_parser = address)]
    adbd: Option<SocketAddr>,
    /// Run the repaired twin of each app
    #[arg(long, env = "TANDEM_FIXED")]
    fixed: bool,
    /// Start with u2.jar and io.appium.settings on the devices
    #[arg(long, env = "TANDEM_SIM_HELPERS")]
    helpers: bool,
    /// Leave the apps uninstalled until their APKs are installed
    #[arg(long, env = "TANDEM_NO_INSTALL")]
    no_install: bool,
    /// Refuse `su` and `adb root`, as a production build does
    #[arg(long, env = "TANDEM_NO_ROOT")]
    no_root: bool,
    /// The chance of a fault at each shell command or u2 call, from 0 to 1
    #[arg(long, env = "TANDEM_FAULT_RATE", value_name = "CHANCE", value_parser = chance)]
    fault_rate: Option<f64>,
    /// The faults to draw from [default: all]
    #[arg(long = "fault", env = "TANDEM_FAULT", value_name = "NAME", value_delimiter = ',')]
    #[arg(requires = "fault_rate")]
    faults: Vec<Fault>,
    /// Fixes each device's costs, noise and faults
    #[arg(long, env = "TANDEM_SEED", value_name = "N", default_value = "0")]
    seed: u64,
    /// Serve JVM devices, which run the code of the APKs that are installed on them
    #[arg(long, env = "TANDEM_JVM", conflicts_with_all = ["api", "latency", "apps", "generated", "fixed"])]
    jvm: bool,
    #[command(flatten)]
    jvm_options: JvmArgs,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let found = text.to_socket_addrs().map_err(|error| format!("{error}; write HOST:PORT"))?;
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "the host has no address".to_owned())
}

fn chance(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|rate| (0.0..=1.0).contains(rate)).ok_or("give a number from 0 to 1")
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    if args.api.len() > args.devices.into() {
        let levels = args.api.len();
        return Err(bad_input(format!("{levels} API levels need --devices {levels} or more")));
    }
    let runtime =
        if args.jvm { Some(args.jvm_options.runtime(&std::env::temp_dir()).await?) } else { None };
    let apps = if args.jvm { Vec::new() } else { load_apps(&args)? };
    let levels = args.api.iter().cycle().take(args.devices.into());
    let devices = levels
        .map(|api| DeviceConfig { jvm: runtime.clone(), ..device(&args, *api, &apps) })
        .collect();
    let config = FarmConfig { devices, adb_server: args.adb_server, adbd: args.adbd };
    let farm = Farm::start(config).await.or_bad_input()?;

    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    output::line(ready(&farm, &apps))?;
    tokio::select! {
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    }
    for fault in Fault::all() {
        let times: u64 = farm.devices().iter().map(|device| device.fired(fault)).sum();
        if times > 0 {
            output::note(format_args!("fault {fault}: {times}"));
        }
    }
    Ok(Exit::Clean)
}

fn load_apps(args: &Args) -> anyhow::Result<Vec<App>> {
    let files = args.apps.iter().map(|path| App::load(path).or_bad_input());
    let generated = args.generated.iter().map(|&seed| Ok(App::generated(seed)));
    let apps: Vec<_> = files.chain(generated).collect::<Result<_, _>>()?;
    let apps = if apps.is_empty() { App::built_in() } else { apps };
    let mut packages = BTreeSet::new();
    if let Some(twice) = apps.iter().find(|app| !packages.insert(app.package())) {
        let package = twice.package();
        return Err(bad_input(format!("two app files have the package {package}: give only one")));
    }
    Ok(if args.fixed { apps.iter().map(App::fixed).collect() } else { apps })
}

fn device(args: &Args, api: u32, apps: &[App]) -> DeviceConfig {
    let kinds = if args.faults.is_empty() { Fault::of_farms() } else { args.faults.clone() };
    DeviceConfig {
        latency: args.latency,
        helpers: args.helpers || args.jvm,
        rooted: !args.no_root,
        apps: apps.to_vec(),
        preinstalled: !args.no_install,
        seed: args.seed,
        random_faults: args
            .fault_rate
            .map(|rate| RandomFaults { kinds, ..RandomFaults::at_rate(rate) }),
        ..DeviceConfig::new(api)
    }
}

fn ready(farm: &Farm, apps: &[App]) -> serde_json::Value {
    let describe = |app: &App| json!({"package": app.package(), "defects": app.defects().len()});
    let apps: Vec<_> = apps.iter().map(describe).collect();
    match farm.adb_server() {
        Some(address) => {
            let serials: Vec<_> = farm.devices().iter().map(|device| device.serial()).collect();
            json!({"devices": serials, "apps": apps, "adb_server": address})
        }
        // A real adb server names a network device by its address.
        None => json!({"devices": farm.adbd(), "apps": apps}),
    }
}
