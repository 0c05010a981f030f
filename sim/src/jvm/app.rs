//! An app that is installed on a JVM device: its files, and the JVM that runs it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use tempfile::TempDir;

use super::process::Process;
use super::protocol::{AppFiles, Boot, Command, Phone, Reply, Request, TraceLines};
use super::sandbox::Launch;
use super::{JvmError, Runtime, cache, setup, translate};
use crate::ui::DENSITY;

/// The folders that an app can write in.
const WRITABLE: [&str; 3] = ["data", "storage", "tmp"];

/// The translated code fails the verifier. The rest keeps a device small and quick to start.
const OPTIONS: &str = "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote \
    -Xms64m -Xmx320m -Xmn40m -XX:MinHeapFreeRatio=15 -XX:MaxHeapFreeRatio=30 -XX:-ShrinkHeapInSteps \
    -Xss1m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:SoftRefLRUPolicyMSPerMB=0 \
    -XX:+ExitOnOutOfMemoryError -XX:-OmitStackTraceInFastThrow -XX:-UsePerfData \
    -XX:+DisableAttachMechanism -XX:+DisplayVMOutputToStderr -Xlog:disable \
    -XX:+ErrorFileToStderr -XX:-CreateCoredumpOnCrash";

pub(crate) struct JvmApp {
    /// First, so that it is killed before its files are deleted.
    running: Option<Running>,
    runtime: Arc<Runtime>,
    code: TempDir,
    files: TempDir,
}

struct Running {
    process: Process,
    /// What it was last told.
    phone: Phone,
    trace: Option<Arc<TraceLines>>,
}

impl Drop for JvmApp {
    fn drop(&mut self) {
        self.running = None;
        unlock(self.files.path());
    }
}

/// An app can take away the right to delete its files. Its JVM must be gone.
fn unlock(folder: &Path) {
    let mut folders = vec![folder.to_owned()];
    while let Some(folder) = folders.pop() {
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o700)).ok();
        let children = fs::read_dir(&folder).into_iter().flatten().flatten();
        folders.extend(
            children.filter(|it| it.file_type().is_ok_and(|it| it.is_dir())).map(|it| it.path()),
        );
    }
}

fn temporary_folder(runtime: &Runtime) -> Result<TempDir, JvmError> {
    let folder = tempfile::Builder::new().prefix("tandem-jvm-").tempdir_in(&runtime.scratch);
    folder.map_err(JvmError::at(&runtime.scratch))
}

impl JvmApp {
    /// Translates an app. `apks` are its files, the base first. This blocks.
    pub fn install(runtime: Arc<Runtime>, apks: &[Bytes]) -> Result<Self, JvmError> {
        let (code, files) = (temporary_folder(&runtime)?, temporary_folder(&runtime)?);
        let named: Vec<_> = (apks.iter().enumerate())
            .map(|(position, content)| match position {
                0 => ("base.apk".to_owned(), content.clone()),
                _ => (format!("split_{position}.apk"), content.clone()),
            })
            .collect();
        let folder = code.path().join("apks");
        fs::create_dir(&folder)
            .and_then(|()| named.iter().try_for_each(|(name, it)| fs::write(folder.join(name), it)))
            .map_err(JvmError::at(&folder))?;
        translate::translate(&runtime, &folder, &named, &code.path().join("code.jar"))?;
        Ok(Self { running: None, runtime, code, files })
    }

    /// An update keeps the app's files.
    pub fn take_files_of(&mut self, mut old: Self) {
        (self.running, old.running) = (None, None);
        std::mem::swap(&mut self.files, &mut old.files);
    }

    pub fn allows_network(&self) -> bool {
        self.runtime.allow_network
    }

    /// The settings that its JVM knows, if it has one.
    pub fn phone(&self) -> Option<&Phone> {
        self.running.as_ref().map(|running| &running.phone)
    }

    /// Starts its JVM. The app's processes are numbered from `first_pid`.
    pub fn boot(&mut self, phone: Phone, wall_ms: i64, first_pid: u32) -> Result<(), JvmError> {
        let (mut process, boot) = start(&self.runtime, Some(self.code.path()), self.files.path())?;
        let boot = Boot { phone: Some(&phone), wall_ms, first_pid, ..boot };
        if let Some(refusal) = process.call(&boot)?.refusal {
            return Err(JvmError::Damaged(refusal));
        }
        self.running = Some(Running { process, phone, trace: None });
        Ok(())
    }

    /// Lets `pass_ms` pass, and carries out `command` under the settings of `phone`. An app with
    /// no JVM does nothing.
    pub fn call(
        &mut self,
        command: &Command,
        phone: Phone,
        trace: Option<Arc<TraceLines>>,
        pass_ms: u64,
    ) -> Result<Reply, JvmError> {
        let Some(mut running) = self.running.take() else { return Ok(Reply::default()) };
        let changed = (running.phone != phone).then_some(&phone);
        let is_known = |new| running.trace.as_ref().is_some_and(|old| Arc::ptr_eq(old, new));
        let new_trace = trace.as_ref().filter(|new| !is_known(new)).map(|new| &**new);
        let request = Request { pass_ms, phone: changed, trace: new_trace, command };
        let reply = running.process.call(&request)?;
        self.running = (!reply.worn).then_some(Running { phone, trace, ..running });
        Ok(reply)
    }

    pub fn shut_down(&mut self) {
        self.running = None;
    }

    /// Deletes all that the app has written. It must have no process.
    pub fn delete_files(&mut self) -> Result<(), JvmError> {
        // The JVM keeps files of its own in the last.
        let mut folders = WRITABLE[..2].iter().map(|name| self.files.path().join(name));
        if folders.any(|folder| cache::empty_folder(&folder).is_err()) {
            self.running = None;
            unlock(self.files.path());
            self.files = temporary_folder(&self.runtime)?;
        }
        Ok(())
    }
}

pub(super) fn start_framework(runtime: &Runtime) -> Result<(), JvmError> {
    let files = temporary_folder(runtime)?;
    let (mut process, boot) = start(runtime, None, files.path())?;
    process.call(&boot).map(drop)
}

/// A new JVM, and the paths for its first request.
fn start(
    runtime: &Runtime,
    code: Option<&Path>,
    files: &Path,
) -> Result<(Process, Boot<'static>), JvmError> {
    let mut launch = Launch::new(runtime);
    let mut writable = Vec::new();
    for name in WRITABLE {
        let folder = files.join(name);
        fs::create_dir_all(&folder).map_err(JvmError::at(&folder))?;
        writable.push(launch.lend(&folder, &format!("/{name}")));
    }
    // Only these, since the folder also holds other apps' code.
    let [hooks, own, framework, _, _, lib] =
        ["hooks.jar", "tandem.jar", "framework.jar", "framework-res.apk", "native", "lib"]
            .map(|name| launch.show(&runtime.folder.join(name), &format!("/runtime/{name}")));
    let app = code.map(|code| launch.show(code, "/app"));
    let (data, storage, temporary) = (&writable[0], &writable[1], &writable[2]);
    let (mut java, started) = launch.command(&[
        ("ANDROID_DATA", data),
        ("ANDROID_STORAGE", storage),
        ("EXTERNAL_STORAGE", &storage.join("emulated/0")),
    ])?;
    java.args(OPTIONS.split(' '));
    for (option, path) in
        [("-Xbootclasspath/a:", &hooks), ("-javaagent:", &own), ("-Djava.io.tmpdir=", temporary)]
    {
        java.arg([option.as_ref(), path.as_os_str()].join(std::ffi::OsStr::new("")));
    }
    let libraries = setup::libraries(false).into_iter().map(|name| lib.join(name));
    java.arg("-cp").arg(setup::class_path([own, framework].into_iter().chain(libraries)));
    java.arg("tandem.launch.Main");
    let boot = Boot {
        runtime: lib.with_file_name(""),
        root: data.with_file_name(""),
        app: app.map(|app| AppFiles { code: app.join("code.jar"), apks: app.join("apks") }),
        phone: None,
        wall_ms: 0,
        stable_density: DENSITY,
        first_pid: 0,
    };
    Ok((Process::start(java, started, files.to_owned()), boot))
}
