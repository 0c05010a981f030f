//! Takes the APKs out of an `.apks` archive, or has `bundletool` build one from an `.aab` bundle.

use std::{
    collections::BTreeMap,
    env,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use tandem_apk::Apk;
use wait_timeout::ChildExt;
use zip::ZipArchive;

const MAX_APKS: usize = 500;
const MAX_BYTES: u64 = 2 << 30;
const BUILDING: Duration = Duration::from_mins(10);

/// The APKs that `path` stands for, the base first. New files go into `scratch`.
pub fn apks_of(path: &Path, scratch: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let folder = || anyhow::Ok(tempfile::tempdir_in(scratch)?.keep());
    let apks = match path.extension().and_then(|end| end.to_str()).map(str::to_lowercase).as_deref()
    {
        Some("apks") => unpack(path, &folder()?),
        Some("aab") => folder().and_then(|folder| unpack(&build(path, &folder)?, &folder)),
        _ => return Ok(vec![path.to_owned()]),
    };
    apks.with_context(|| format!("cannot use {}", path.display()))
}

fn build(bundle: &Path, folder: &Path) -> anyhow::Result<PathBuf> {
    let bundle = bundle.canonicalize()?;
    let tool = env::var_os("TANDEM_BUNDLETOOL").map_or("bundletool".into(), PathBuf::from);
    let is_jar = tool.extension().is_some_and(|end| end.eq_ignore_ascii_case("jar"));
    let mut command = Command::new(if is_jar { Path::new("java") } else { &tool });
    if is_jar {
        command.arg("-jar").arg(&tool);
    }
    let (archive, log) = (folder.join("app.apks"), folder.join("log"));
    command.args(["build-apks", "--mode=universal"]);
    command
        .arg(format!("--bundle={}", bundle.display()))
        .arg(format!("--output={}", archive.display()));
    let mut child = (command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(File::create(&log)?)
        .spawn())
    .context(
        "a bundle needs `bundletool`; put it on PATH, or name it or its jar in TANDEM_BUNDLETOOL",
    )?;
    let Some(status) = child.wait_timeout(BUILDING)? else {
        child.kill().and_then(|()| child.wait())?;
        bail!("bundletool did not finish in {} minutes", BUILDING.as_secs() / 60);
    };
    let said = fs::read_to_string(log).unwrap_or_default();
    ensure!(
        status.success(),
        "bundletool failed: {:.500}",
        said.lines().next().unwrap_or("it gave no reason")
    );
    Ok(archive)
}

fn unpack(path: &Path, folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let mut archive = ZipArchive::new(File::open(path)?).context("it is no archive of APKs")?;
    // The standalone APKs are for Android 4. A longer name is a variant for some later Android.
    let is_wanted = |name: &&str| name.ends_with(".apk") && !name.starts_with("standalones/");
    let mut names: Vec<_> = archive.file_names().filter(is_wanted).map(str::to_owned).collect();
    ensure!(names.len() <= MAX_APKS, "it holds more than {MAX_APKS} APKs");
    names.sort_by_key(|name| (name.len(), name.clone()));
    let (mut by_split, mut room) = (BTreeMap::new(), MAX_BYTES);
    for (number, name) in names.iter().enumerate() {
        let file = folder.join(format!("{number}.apk"));
        room -= io::copy(&mut archive.by_name(name)?.take(room), &mut File::create(&file)?)?;
        ensure!(room > 0, "its APKs take more than {} GiB", MAX_BYTES >> 30);
        let apk = Apk::open(&file).with_context(|| crate::output::plain(name))?;
        by_split.entry(apk.split).or_insert(file);
    }
    ensure!(by_split.contains_key(&None), "it holds no base APK");
    Ok(by_split.into_values().collect())
}
