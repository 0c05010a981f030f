//! What an emulator needs of its host.

use std::{
    fs::OpenOptions,
    io,
    net::{Ipv4Addr, TcpListener},
    path::{Path, PathBuf},
    process::{Output, Stdio},
    time::Duration,
};

use tokio::process::Command;

use super::EmulatorError;
use crate::adb::Listed;

const QUESTION_TIMEOUT: Duration = Duration::from_secs(60);
/// The emulator takes console ports up to 5682.
const MAX_INSTANCES: usize = 65;

/// The SDK's `emulator`, if this host has it.
pub(crate) fn installed_program() -> Option<PathBuf> {
    let named = ["ANDROID_HOME", "ANDROID_SDK_ROOT"].into_iter().filter_map(std::env::var_os);
    let home = std::env::home_dir().unwrap_or_default();
    let usual = ["Android/Sdk", "Library/Android/sdk"].map(|sdk| home.join(sdk));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let in_sdks = named.map(PathBuf::from).chain(usual).map(|sdk| sdk.join("emulator"));
    let folders = in_sdks.chain(std::env::split_paths(&path));
    folders.map(|folder| folder.join("emulator")).find(|program| program.is_file())
}

/// Why KVM cannot be used, and the fix. Hosts other than Linux need none.
pub(crate) fn kvm_problem() -> Option<&'static str> {
    if !cfg!(target_os = "linux") {
        return None;
    }
    Some(match OpenOptions::new().read(true).write(true).open("/dev/kvm").err()?.kind() {
        io::ErrorKind::PermissionDenied => {
            "/dev/kvm is not writable; add your user to the kvm group"
        }
        _ => {
            "there is no /dev/kvm; enable virtualisation, or give the container `--device /dev/kvm`"
        }
    })
}

/// Names what is missing before anything is started.
pub(super) async fn check(program: &Path, avd: &str) -> Result<(), EmulatorError> {
    let listing = ask(program, "-list-avds").await?.stdout;
    // Log lines come on the same stream, and an AVD's name has no spaces.
    let is_name = |line: &&str| !line.is_empty() && !line.contains(' ');
    let known: Vec<_> =
        String::from_utf8_lossy(&listing).lines().filter(is_name).map(str::to_owned).collect();
    if !known.iter().any(|name| name == avd) {
        return Err(EmulatorError::NoAvd { name: avd.to_owned(), known });
    }
    let acceleration = ask(program, "-accel-check").await?;
    if !acceleration.status.success() {
        let said = String::from_utf8_lossy(&acceleration.stdout);
        let said = said.lines().filter(|line| line.contains(' ')).collect::<Vec<_>>().join(" ");
        let reason = format!("{said} ({})", kvm_problem().unwrap_or("see `emulator -accel-check`"));
        return Err(EmulatorError::NoAcceleration(reason));
    }
    Ok(())
}

async fn ask(program: &Path, flag: &str) -> Result<Output, EmulatorError> {
    let mut command = Command::new(program);
    let answer = command.arg(flag).stdin(Stdio::null()).kill_on_drop(true).output();
    let answer = tokio::time::timeout(QUESTION_TIMEOUT, answer).await.map_err(io::Error::from);
    answer
        .flatten()
        .map_err(|source| EmulatorError::NoProgram { program: program.to_owned(), source })
}

/// Console ports that no emulator has. Each instance also takes the port above, for adb.
pub(super) fn free_ports(
    listed: &[Listed],
    first: u16,
    count: usize,
) -> Result<Vec<u16>, EmulatorError> {
    let is_free = |port: &u16| {
        !listed.iter().any(|device| device.serial == format!("emulator-{port}"))
            && [*port, port + 1]
                .iter()
                .all(|&p| TcpListener::bind((Ipv4Addr::LOCALHOST, p)).is_ok())
    };
    let candidates = (first..u16::MAX).step_by(2).take(MAX_INSTANCES);
    let ports: Vec<_> = candidates.filter(is_free).take(count).collect();
    if ports.len() < count { Err(EmulatorError::NoPorts(count)) } else { Ok(ports) }
}
