//! The device's file system, in memory.

use std::collections::BTreeMap;

use bytes::Bytes;

/// The size of the data partition.
pub(crate) const CAPACITY: usize = 1 << 30;

const DIRECTORIES: [&str; 17] = [
    "/",
    "/data",
    "/data/app",
    "/data/data",
    "/data/local",
    "/data/local/tmp",
    "/dev",
    "/sdcard",
    "/sdcard/DCIM",
    "/sdcard/Documents",
    "/sdcard/Download",
    "/sdcard/Music",
    "/sdcard/Pictures",
    "/storage",
    "/system",
    "/system/bin",
    "/system/xbin",
];
const SHELL_WRITABLE: [&str; 2] = ["/data/local/tmp", "/sdcard"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum FileError {
    #[error("No such file or directory")]
    Missing,
    #[error("Permission denied")]
    Denied,
    #[error("Read-only file system")]
    ReadOnly,
    #[error("Is a directory")]
    IsDirectory,
    #[error("Not a directory")]
    NotDirectory,
    #[error("File exists")]
    Exists,
    #[error("No space left on device")]
    Full,
}

pub(crate) struct Entry {
    /// `None` for a directory.
    pub data: Option<Bytes>,
    pub mode: u32,
    /// Seconds since the epoch.
    pub modified: i64,
}

impl Entry {
    pub fn size(&self) -> usize {
        self.data.as_ref().map_or(4096, Bytes::len)
    }
}

/// Entries by absolute path, as [`resolve`] gives it. `root` says whether the caller is the superuser.
pub(crate) struct Files {
    entries: BTreeMap<String, Entry>,
    /// Makes every write fail, whatever is stored.
    pub full: bool,
    /// The modification time given to what is written next.
    pub time: i64,
    /// Whether anything has been written since [`Self::take_shared`].
    changed: bool,
}

/// Makes a path absolute and plain, following the links that lead to `/sdcard`.
pub(crate) fn resolve(directory: &str, path: &str) -> String {
    let start = if path.starts_with('/') { "" } else { directory };
    let mut parts = Vec::new();
    for part in start.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
        if matches!(
            parts[..],
            ["storage", "emulated", "0"] | ["storage", "self", "primary"] | ["mnt", "sdcard"]
        ) {
            parts = vec!["sdcard"];
        }
    }
    format!("/{}", parts.join("/"))
}

fn is_inside(path: &str, directory: &str) -> bool {
    path.strip_prefix(directory.trim_end_matches('/'))
        .is_some_and(|rest| rest.len() > 1 && rest.starts_with('/'))
}

impl Files {
    pub fn new(time: i64) -> Self {
        let entries = DIRECTORIES
            .map(|path| (path.to_owned(), Entry { data: None, mode: 0o771, modified: time }));
        Self { entries: entries.into(), full: false, time, changed: false }
    }

    /// The files of the shared storage by their paths in it, if any file may have changed.
    pub fn take_shared(&mut self) -> Option<BTreeMap<String, Bytes>> {
        let shared = |(path, entry): (&String, &Entry)| {
            Some((path.strip_prefix("/sdcard/")?.to_owned(), entry.data.clone()?))
        };
        std::mem::take(&mut self.changed).then(|| self.entries.iter().filter_map(shared).collect())
    }

    /// Stores a file as the system would, with no checks, and makes its directory.
    pub fn place(&mut self, path: &str, data: Bytes) {
        self.changed = true;
        self.entries.entry(resolve(path, "..")).or_insert(Entry {
            data: None,
            mode: 0o771,
            modified: self.time,
        });
        self.entries
            .insert(path.to_owned(), Entry { data: Some(data), mode: 0o644, modified: self.time });
    }

    pub fn used(&self) -> usize {
        if self.full {
            CAPACITY
        } else {
            self.entries.values().map(Entry::size).sum::<usize>().min(CAPACITY)
        }
    }

    pub fn entry(&self, path: &str, root: bool) -> Result<&Entry, FileError> {
        if !root && is_inside(path, "/data/data") {
            return Err(FileError::Denied);
        }
        self.entries.get(path).ok_or(FileError::Missing)
    }

    pub fn entry_mut(&mut self, path: &str, root: bool) -> Result<&mut Entry, FileError> {
        self.entry(path, root)?;
        check_writable(path, root)?;
        self.changed = true;
        self.entries.get_mut(path).ok_or(FileError::Missing)
    }

    pub fn read(&self, path: &str, root: bool) -> Result<Bytes, FileError> {
        self.entry(path, root)?.data.clone().ok_or(FileError::IsDirectory)
    }

    pub fn children(&self, path: &str, root: bool) -> Result<Vec<(&str, &Entry)>, FileError> {
        if self.entry(path, root)?.data.is_some() {
            return Err(FileError::NotDirectory);
        }
        if !root && matches!(path, "/data" | "/data/app" | "/data/data" | "/data/local") {
            return Err(FileError::Denied);
        }
        let prefix = format!("{}/", path.trim_end_matches('/'));
        let inside = self
            .entries
            .range(prefix.clone()..)
            .map_while(|(path, entry)| Some((path.strip_prefix(&prefix)?, entry)));
        Ok(inside.filter(|(name, _)| !name.is_empty() && !name.contains('/')).collect())
    }

    pub fn write(&mut self, path: &str, data: Bytes, root: bool) -> Result<(), FileError> {
        if self.entries.get(path).is_some_and(|entry| entry.data.is_none()) {
            return Err(FileError::IsDirectory);
        }
        self.check_creatable(path, root)?;
        let replaced = self.entries.get(path).map_or(0, Entry::size);
        if self.full || self.used() + data.len() > CAPACITY + replaced {
            return Err(FileError::Full);
        }
        self.place(path, data);
        Ok(())
    }

    pub fn append(&mut self, path: &str, more: &[u8], root: bool) -> Result<(), FileError> {
        if self.full || self.used() + more.len() > CAPACITY {
            return Err(FileError::Full);
        }
        let data = self.entry_mut(path, root)?.data.as_mut().ok_or(FileError::IsDirectory)?;
        let mut grown = Vec::from(std::mem::take(data));
        grown.extend_from_slice(more);
        *data = grown.into();
        Ok(())
    }

    pub fn make_directory(&mut self, path: &str, root: bool) -> Result<(), FileError> {
        if self.entries.contains_key(path) {
            return Err(FileError::Exists);
        }
        self.check_creatable(path, root)?;
        self.entries
            .insert(path.to_owned(), Entry { data: None, mode: 0o777, modified: self.time });
        Ok(())
    }

    pub fn make_directories(&mut self, path: &str, root: bool) -> Result<(), FileError> {
        for end in path.match_indices('/').skip(1).map(|(at, _)| at).chain([path.len()]) {
            if self.entries.get(&path[..end]).is_none_or(|entry| entry.data.is_some()) {
                self.make_directory(&path[..end], root)?;
            }
        }
        Ok(())
    }

    /// Removes a file, or a directory with all that is in it.
    pub fn remove(&mut self, path: &str, root: bool) -> Result<(), FileError> {
        self.entry_mut(path, root)?;
        self.entries.retain(|other, _| other != path && !is_inside(other, path));
        Ok(())
    }

    fn check_creatable(&self, path: &str, root: bool) -> Result<(), FileError> {
        if self.entry(&resolve(path, ".."), root)?.data.is_some() {
            return Err(FileError::NotDirectory);
        }
        check_writable(path, root)
    }
}

fn check_writable(path: &str, root: bool) -> Result<(), FileError> {
    match is_inside(path, "/data") {
        _ if SHELL_WRITABLE.iter().any(|directory| is_inside(path, directory)) => Ok(()),
        true if root => Ok(()),
        true => Err(FileError::Denied),
        false => Err(FileError::ReadOnly),
    }
}
