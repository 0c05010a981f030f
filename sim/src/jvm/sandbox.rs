//! Confines a JVM with bubblewrap. Its verifier is off, so an app counts as native code.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;
use walkdir::WalkDir;

use super::jdk::{self, Jdk};
use super::{JvmError, Runtime};

/// Where the JVM's own shared libraries can be.
const LIBRARIES: [&str; 5] = ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache"];
/// All of `/proc` that the JVM sees. A container hides parts of its own, and Linux then mounts no other.
const PROC: [&str; 3] = ["/proc/self", "/proc/cpuinfo", "/proc/meminfo"];
const RESOLVER: [&str; 3] = ["/etc/hosts", "/etc/nsswitch.conf", "/etc/resolv.conf"];
/// No core dump, and no file over 1 GiB. bubblewrap takes its filter, and names its child, by descriptor.
const LAUNCH: &str = r#"ulimit -c 0; ulimit -f 2097152; exec 3<"$1" 4>"$2"; shift 2; exec "$@""#;

/// bubblewrap, known to work on this host.
#[derive(Debug)]
pub(super) struct Sandbox {
    bwrap: PathBuf,
    /// All that is the same for every app.
    arguments: Vec<OsString>,
    filter: Vec<u8>,
}

/// A JVM that is about to start, and the files that it may see.
pub(super) struct Launch<'a> {
    jdk: &'a Jdk,
    sandbox: Option<&'a Sandbox>,
    scratch: &'a Path,
    mounts: Vec<OsString>,
}

/// Knows which process is the JVM, once it runs.
pub(super) struct Started(TempDir);

impl Sandbox {
    pub fn find(jdk: &Jdk, allow_network: bool, scratch: &Path) -> Result<Self, JvmError> {
        let missing = |_| JvmError::NoSandbox("`bwrap` is not on the PATH".to_owned());
        let sandbox = Self {
            bwrap: which::which("bwrap").map_err(missing)?,
            arguments: arguments(jdk, allow_network),
            filter: filter().map_err(JvmError::NoSandbox)?,
        };
        let launch = Launch { jdk, sandbox: Some(&sandbox), scratch, mounts: Vec::new() };
        let (mut java, _started) = launch.command(&[])?;
        let reason =
            match jdk::run(java.args(["-Xmx16m", "-version"]), None, Duration::from_secs(60)) {
                Ok(ran) if ran.code == Some(0) => return Ok(sandbox),
                Ok(ran) => jdk::last_lines(&ran.output),
                Err(error) => error.to_string(),
            };
        Err(JvmError::NoSandbox(format!("none can be made here ({reason})")))
    }
}

#[cfg(target_os = "linux")]
fn filter() -> Result<Vec<u8>, String> {
    super::seccomp::filter().map_err(|error| error.to_string())
}

#[cfg(not(target_os = "linux"))]
fn filter() -> Result<Vec<u8>, String> {
    Err("only Linux has one".to_owned())
}

fn arguments(jdk: &Jdk, allow_network: bool) -> Vec<OsString> {
    let fixed = "--unshare-all --die-with-parent --new-session --as-pid-1 --cap-drop ALL \
                 --hostname localhost --dev /dev --remount-ro /dev --chdir / \
                 --symlink /storage/emulated/0 /sdcard --seccomp 3 --info-fd 4";
    let mut arguments: Vec<OsString> = fixed.split(' ').map(Into::into).collect();
    arguments.extend(allow_network.then(|| "--share-net".into()));
    let resolver = RESOLVER.iter().filter(|_| allow_network);
    let shared = LIBRARIES.iter().chain(&PROC).chain(resolver).map(PathBuf::from);
    for path in shared.chain([jdk.home.clone()]).chain(linked_from(&jdk.home)) {
        arguments.extend(["--ro-bind-try".into(), path.clone().into(), path.into()]);
    }
    arguments
}

/// Distributions keep a JDK's settings and certificates elsewhere, and link to them.
fn linked_from(home: &Path) -> impl Iterator<Item = PathBuf> {
    let files = ["conf", "lib"].into_iter().flat_map(|folder| WalkDir::new(home.join(folder)));
    let targets = files.flatten().filter_map(|file| fs::read_link(file.path()).ok());
    targets.filter(|target| {
        target.is_absolute() && !LIBRARIES.iter().any(|shared| target.starts_with(shared))
    })
}

impl<'a> Launch<'a> {
    pub fn new(runtime: &'a Runtime) -> Self {
        Self {
            jdk: &runtime.jdk,
            sandbox: runtime.sandbox.as_ref(),
            scratch: &runtime.scratch,
            mounts: Vec::new(),
        }
    }

    /// Lets the JVM read `host`, and gives the path that it has there.
    pub fn show(&mut self, host: &Path, inside: &str) -> PathBuf {
        self.mount("--ro-bind", host, inside)
    }

    /// The same, and lets it write.
    pub fn lend(&mut self, host: &Path, inside: &str) -> PathBuf {
        self.mount("--bind", host, inside)
    }

    fn mount(&mut self, how: &str, host: &Path, inside: &str) -> PathBuf {
        self.mounts.extend([how.into(), host.into(), inside.into()]);
        if self.sandbox.is_some() { inside.into() } else { host.to_owned() }
    }

    /// `java`, with `variables` for its whole environment.
    pub fn command(self, variables: &[(&str, &Path)]) -> Result<(Command, Started), JvmError> {
        let started =
            Started(tempfile::tempdir_in(self.scratch).map_err(JvmError::at(self.scratch))?);
        let filter = started.0.path().join("filter");
        let program = self.sandbox.map_or(&[][..], |sandbox| &sandbox.filter);
        fs::write(&filter, program).map_err(JvmError::at(&filter))?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", LAUNCH, "sh"]).args([filter, started.info()]).current_dir("/");
        if let Some(sandbox) = self.sandbox {
            command.arg(&sandbox.bwrap).args(&sandbox.arguments).args(self.mounts);
            command.args(["--remount-ro", "/"]);
        }
        command.arg(self.jdk.program("java")).env_clear().envs(variables.iter().copied());
        // Each of the C library's arenas keeps memory that its threads have freed.
        command.env("LANG", "C.UTF-8").env("MALLOC_ARENA_MAX", "2");
        Ok((command, started))
    }
}

impl Started {
    fn info(&self) -> PathBuf {
        self.0.path().join("info")
    }

    /// The JVM's process, if bubblewrap has started one.
    pub fn confined_pid(&self) -> Option<u32> {
        let info: serde_json::Value = serde_json::from_slice(&fs::read(self.info()).ok()?).ok()?;
        info["child-pid"].as_u64()?.try_into().ok()
    }
}
