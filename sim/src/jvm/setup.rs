//! Builds the runtime from pinned parts and from the Java sources that this program carries.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use include_dir::{Dir, include_dir};
use sha2::{Digest, Sha256};

use super::jdk::{self, Jdk};
use super::{JvmError, cache};

static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../jvm/src/main/java");
const POM: &str = include_str!("../../../jvm/pom.xml");
const SUMS: &str = include_str!("../../../jvm/parts.sha256");
const COPY: &str = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies";
/// `Assemble` makes other files of these.
const ASSEMBLED: [&str; 3] =
    ["android-all.jar", "nativeruntime-dist-compat.jar", "shadows-framework.jar"];
/// The sender of Intents for real devices, in a runtime's folder.
pub const SENDER: &str = "sender.jar";
/// Other versions of Tandem on this host have their own.
const KEPT_RUNTIMES: usize = 3;
const FETCHING: Duration = Duration::from_secs(3600);
const BUILDING: Duration = Duration::from_secs(900);

/// Each part's SHA-256 and file name.
fn parts() -> impl Iterator<Item = (&'static str, &'static str)> + Clone {
    SUMS.lines().filter_map(|line| line.split_once("  "))
}

/// The parts in a runtime's `lib` folder. The translator's come last, since one has its own ASM.
pub(super) fn libraries(with_translator: bool) -> Vec<&'static str> {
    let names = parts().map(|(_, name)| name).filter(|name| !ASSEMBLED.contains(name));
    let (translator, mut others): (Vec<_>, Vec<_>) =
        names.partition(|name| name.starts_with("dex-") || name.starts_with("d2j-"));
    others.extend(translator.into_iter().filter(|_| with_translator));
    others
}

pub(super) fn class_path(entries: impl IntoIterator<Item = PathBuf>) -> OsString {
    entries.into_iter().map(PathBuf::into_os_string).collect::<Vec<_>>().join(":".as_ref())
}

fn sources(folder: &'static Dir) -> Vec<&'static include_dir::File<'static>> {
    folder.files().chain(folder.dirs().flat_map(sources)).collect()
}

/// The runtime's folder in `cache`.
pub(super) fn build_once(
    cache: &Path,
    jdk: &Jdk,
    progress: &dyn Fn(&str),
) -> Result<PathBuf, JvmError> {
    let cache = std::path::absolute(cache).map_err(JvmError::at(cache))?;
    let version = jdk.version.to_string();
    let sources = sources(&SOURCES).into_iter().map(|file| file.contents());
    let key = cache::key(sources.chain([SUMS, &version].map(str::as_bytes)));
    cache::entry(&cache, &key, KEPT_RUNTIMES, |folder| {
        if !jdk.program("javac").exists() {
            let home = jdk.home.display();
            return Err(JvmError::NoJdk(format!("the Java in {home} has no compiler")));
        }
        let lib = folder.join("lib");
        progress("setting up JVM devices, once: fetching 315 MB with Maven (1 of 3)");
        fetch(folder, &lib, jdk)?;
        progress("setting up JVM devices: compiling the runtime (2 of 3)");
        compile(folder, &lib, jdk)?;
        progress("setting up JVM devices: preparing Android's framework (3 of 3)");
        assemble(folder, &lib, jdk)?;
        build_sender(folder, &lib, jdk)?;
        let tidy = || {
            ASSEMBLED.iter().try_for_each(|name| fs::remove_file(lib.join(name)))?;
            ["src", "classes", "sender"]
                .iter()
                .try_for_each(|name| fs::remove_dir_all(folder.join(name)))
        };
        tidy().map_err(JvmError::at(folder))
    })
}

fn fetch(folder: &Path, lib: &Path, jdk: &Jdk) -> Result<(), JvmError> {
    fs::write(folder.join("pom.xml"), POM).map_err(JvmError::at(folder))?;
    let mut maven = Command::new("mvn");
    maven.current_dir(folder).env("JAVA_HOME", &jdk.home);
    maven.args(["--batch-mode", "--quiet", COPY, "-Dmdep.stripVersion", "-DoutputDirectory=lib"]);
    let ran = jdk::run(&mut maven, None, FETCHING).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => JvmError::NoMaven,
        _ => JvmError::Fetch(error.to_string()),
    })?;
    if ran.code != Some(0) {
        let first_error = ran.output.lines().find(|line| line.contains("[ERROR]"));
        return Err(JvmError::Fetch(jdk::last_lines(first_error.unwrap_or(&ran.output))));
    }
    parts().try_for_each(|(sum, name)| check(&lib.join(name), sum))
}

fn check(part: &Path, sum: &str) -> Result<(), JvmError> {
    let mut hash = Sha256::new();
    File::open(part)
        .and_then(|mut file| io::copy(&mut file, &mut hash))
        .map_err(JvmError::at(part))?;
    match hex::encode(hash.finalize()) == sum {
        true => Ok(()),
        false => {
            Err(JvmError::Checksum(part.file_name().unwrap_or_default().display().to_string()))
        }
    }
}

fn all_parts(lib: &Path) -> impl Iterator<Item = PathBuf> {
    ASSEMBLED.into_iter().chain(libraries(true)).map(|name| lib.join(name))
}

fn compile(folder: &Path, lib: &Path, jdk: &Jdk) -> Result<(), JvmError> {
    let source = folder.join("src");
    SOURCES.extract(&source).map_err(JvmError::at(&source))?;
    let mut javac = Command::new(jdk.program("javac"));
    javac.args(["-J-XX:TieredStopAtLevel=1", "-encoding", "UTF-8", "-nowarn", "-proc:none"]);
    javac.args(["-source", "17", "-target", "17", "-d"]).arg(folder.join("classes"));
    javac.arg("-cp").arg(class_path(all_parts(lib)));
    javac.args(sources(&SOURCES).iter().map(|file| source.join(file.path())));
    must("compiling the runtime of JVM devices", &mut javac)
}

fn assemble(folder: &Path, lib: &Path, jdk: &Jdk) -> Result<(), JvmError> {
    let classes = folder.join("classes");
    let mut java = Command::new(jdk.program("java"));
    java.args(["-Xmx2g", "-XX:+UseParallelGC", "-cp"]);
    java.arg(class_path([classes.clone()].into_iter().chain(all_parts(lib))));
    java.arg("tandem.build.Assemble").args([lib, &classes, folder]);
    must("preparing Android's framework for JVM devices", &mut java)
}

/// Compiles the sender of Intents once more, for real devices.
fn build_sender(folder: &Path, lib: &Path, jdk: &Jdk) -> Result<(), JvmError> {
    const STEP: &str = "building the sender of Intents";
    let classes = folder.join("sender");
    let mut javac = Command::new(jdk.program("javac"));
    javac.args(["-J-XX:TieredStopAtLevel=1", "-nowarn", "-proc:none", "--release", "8", "-d"]);
    javac.arg(&classes).arg("-cp").arg(lib.join("android-all.jar"));
    let own = sources(&SOURCES).into_iter().filter(|it| it.path().starts_with("tandem/sender"));
    must(STEP, javac.args(own.map(|file| folder.join("src").join(file.path()))))?;
    let mut dx = Command::new(jdk.program("java"));
    dx.current_dir(folder).arg("-cp").arg(lib.join("d2j-external.jar"));
    dx.args(["com.android.dx.command.Main", "--dex", &format!("--output={SENDER}"), "sender"]);
    must(STEP, &mut dx)
}

fn must(step: &'static str, command: &mut Command) -> Result<(), JvmError> {
    let reason = match jdk::run(command, None, BUILDING) {
        Ok(ran) if ran.code == Some(0) => return Ok(()),
        Ok(ran) => jdk::last_lines(&ran.output),
        Err(error) => error.to_string(),
    };
    Err(JvmError::Build { step, reason })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_part_of_the_pom_is_pinned() {
        let (needed, _) = POM.split_once("</dependencies>").unwrap();
        let mut names: Vec<_> = (needed.split("<dependency>").skip(1))
            .map(|part| part.split("artifactId>").nth(1).unwrap().replace("</", ".jar"))
            .collect();
        let mut pinned: Vec<_> = parts().map(|(_, name)| name).collect();
        names.sort();
        pinned.sort();
        assert_eq!(names, pinned);
    }

    #[test]
    fn a_part_with_another_checksum_is_refused_by_name() {
        let folder = tempfile::tempdir().unwrap();
        let part = folder.path().join("asm.jar");
        fs::write(&part, "abc").unwrap();
        let sum = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        check(&part, sum).unwrap();
        fs::write(&part, "abd").unwrap();
        assert!(matches!(check(&part, sum), Err(JvmError::Checksum(name)) if name == "asm.jar"));
    }
}
