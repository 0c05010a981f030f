//! Turns an app's DEX code into class files, once for each host.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use super::sandbox::Launch;
use super::{JvmError, Runtime, cache, jdk, setup};

const KEPT_APPS: usize = 100;
const DEADLINE: Duration = Duration::from_secs(540);
/// The translator's exit status for code that cannot be read.
const DAMAGED: i32 = 65;
const JAR: &str = "code.jar";

/// Puts the code of `apks`, which are files in `folder` with the base first, in the jar `to`.
pub(super) fn translate(
    runtime: &Runtime,
    folder: &Path,
    apks: &[(String, bytes::Bytes)],
    to: &Path,
) -> Result<(), JvmError> {
    // Another runtime has another translator.
    let translator = runtime.folder.file_name().unwrap_or_default().as_encoded_bytes();
    let key = cache::key(apks.iter().map(|(_, content)| &content[..]).chain([translator]));
    let entry = cache::entry(&runtime.apps, &key, KEPT_APPS, |entry| {
        let mut launch = Launch::new(runtime);
        let (home, inside) =
            (launch.show(&runtime.folder, "/runtime"), launch.show(folder, "/apks"));
        let libraries = setup::libraries(true).into_iter().map(|name| home.join("lib").join(name));
        let (mut java, _started) = launch.command(&[])?;
        java.args(["-XX:+UseParallelGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]);
        java.args(["-Xss8m", "-Xmx3g", "-cp"]);
        java.arg(setup::class_path([home.join("tandem.jar")].into_iter().chain(libraries)));
        java.arg("tandem.translate.Translate").args(apks.iter().map(|(name, _)| inside.join(name)));
        let jar = File::create(entry.join(JAR)).map_err(JvmError::at(entry))?;
        let ran = jdk::run(&mut java, Some(jar.into()), DEADLINE).map_err(JvmError::at(entry))?;
        let reason = jdk::last_lines(&ran.output);
        match ran.code {
            Some(0) => Ok(()),
            Some(DAMAGED) => Err(JvmError::Damaged(reason)),
            _ => Err(JvmError::Build { step: "translating the app's code", reason }),
        }
    })?;
    // The cache may drop its copy while the app is installed.
    fs::copy(entry.join(JAR), to).map(drop).map_err(JvmError::at(to))
}
