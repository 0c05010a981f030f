//! A folder of known bugs, laid out as Themis is.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use tandem_analysis::kinds::benchmark::{ApkName, BugFiles, KnownBug, MAX_FILE_BYTES};
use tandem_shared::suggest;

/// The names in a folder, sorted.
pub fn names_in(dir: &Path) -> io::Result<Vec<String>> {
    let entries =
        fs::read_dir(dir)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = entries.collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

/// One of a bug's files, or a time file.
pub fn read_small(path: &Path) -> anyhow::Result<Vec<u8>> {
    let read = || {
        ensure!(path.metadata()?.is_file(), "it is not a file");
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() <= MAX_FILE_BYTES, "it is larger than {} MiB", MAX_FILE_BYTES >> 20);
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Reads a bug's files.
pub fn load(
    app: &str,
    number: &str,
    files: BugFiles<impl AsRef<Path>>,
) -> anyhow::Result<KnownBug> {
    let contents = files.try_map(|path| read_small(path.as_ref()))?;
    KnownBug::new(app, number, &contents)
        .map_err(|error| anyhow::anyhow!("cannot use the bug {app} #{number}: {error}"))
}

/// One app's folder.
pub struct AppFolder {
    pub app: String,
    pub path: PathBuf,
    pub names: Vec<String>,
}

impl AppFolder {
    pub fn open(path: &Path) -> io::Result<Self> {
        let named = if path.file_name().is_some() { path.to_owned() } else { path.canonicalize()? };
        let app = named.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { app, path: path.to_owned(), names: names_in(path)? })
    }

    pub fn files_of(&self, apk: &ApkName) -> anyhow::Result<BugFiles<PathBuf>> {
        apk.bug_files(&self.names).try_map(|name| Ok(self.path.join(name)))
    }
}

pub struct BugSet {
    root: PathBuf,
    /// The root comes last, since it may itself be an app's folder.
    pub folders: Vec<AppFolder>,
}

impl BugSet {
    pub fn open(root: &Path) -> anyhow::Result<Self> {
        let top = AppFolder::open(root)
            .with_context(|| format!("cannot read the bug set {}", root.display()))?;
        let inside = top.names.iter().filter_map(|name| AppFolder::open(&root.join(name)).ok());
        let mut folders: Vec<_> = inside.collect();
        folders.push(top);
        Ok(Self { root: root.to_owned(), folders })
    }

    /// The APK's bug: in the folder with its app's name, or else in the one that holds the APK.
    pub fn load(&self, apk: &ApkName) -> anyhow::Result<KnownBug> {
        let find = |fits: &dyn Fn(&AppFolder) -> bool| self.folders.iter().find(|it| fits(it));
        let folder = find(&|folder| folder.app == apk.app)
            .or_else(|| find(&|folder| folder.app.eq_ignore_ascii_case(&apk.app)))
            .or_else(|| find(&|folder| folder.names.contains(&apk.to_string())));
        let Some(folder) = folder else {
            let close = suggest::closest(&apk.app, self.folders.iter().map(|it| it.app.as_str()));
            let hint = close.map(|close| format!("; is it {close}?")).unwrap_or_default();
            bail!("the bug set {} has no folder {}{hint}", self.root.display(), apk.app);
        };
        load(&folder.app, &apk.number, folder.files_of(apk)?)
    }
}
