//! Keeps a JVM within its share of the host.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use walkdir::WalkDir;

const MAX_MEMORY_MB: u64 = 1024;
/// The runtime refuses an app its 401st thread. This is for one that gets round that.
const MAX_THREADS: u64 = 600;
const MAX_DISK_MB: u64 = 1024;
const MAX_FILES: usize = 100_000;

/// What the process needs more of, if it is past a limit. Only Linux says.
pub(super) fn process_excess(pid: u32) -> Option<String> {
    excess_in(&fs::read_to_string(format!("/proc/{pid}/status")).ok()?)
}

fn excess_in(status: &str) -> Option<String> {
    let number = |name: &str| {
        let line = status.lines().find_map(|line| line.strip_prefix(name));
        line.and_then(|line| line.split_whitespace().next()?.parse().ok()).unwrap_or(0_u64)
    };
    if (number("VmRSS:") + number("VmSwap:")) >> 10 > MAX_MEMORY_MB {
        return Some(format!("more than {MAX_MEMORY_MB} MB of memory"));
    }
    (number("Threads:") > MAX_THREADS).then(|| format!("more than {MAX_THREADS} threads"))
}

/// The same for the files in `folder`.
pub(super) fn disk_excess(folder: &Path) -> Option<String> {
    let mut bytes = 0;
    for (count, file) in WalkDir::new(folder).into_iter().enumerate() {
        let file = match file {
            Ok(file) => file,
            Err(error) if error.io_error().is_some_and(|it| it.kind() == ErrorKind::NotFound) => {
                continue;
            }
            Err(_) => return Some("a folder whose size cannot be read".to_owned()),
        };
        bytes += file.metadata().map_or(0, |about| about.blocks() * 512);
        if bytes >> 20 >= MAX_DISK_MB {
            return Some(format!("more than {MAX_DISK_MB} MB of storage"));
        } else if count > MAX_FILES {
            return Some(format!("more than {MAX_FILES} files"));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn swapped_memory_and_threads_count() {
        let status = |resident, swapped, threads| {
            excess_in(&format!(
                "VmRSS:\t{resident} kB\nVmSwap:\t{swapped} kB\nThreads:\t{threads}\n"
            ))
        };
        assert_eq!(status(600_000, 0, 450), None);
        assert!(status(600_000, 600_000, 20).unwrap().contains("memory"));
        assert!(status(600_000, 0, 601).unwrap().contains("threads"));
    }
}
