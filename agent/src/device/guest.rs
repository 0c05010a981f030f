//! Lends the device to another testing tool, and clears up after it.

use std::{collections::BTreeSet, path::Path, time::Duration};

use tokio::{
    fs::File,
    io::{AsyncWriteExt, BufWriter},
};

use super::{Device, DeviceError, Result, link::Call, parse};
use crate::{
    Tools,
    adb::{Process, quote, within},
};

/// Themis's filter. Its last rule, `*:S`, is left out, since that would undo `*:F`.
const LOG_FILTER: &str = "AndroidRuntime:E CrashAnrDetector:D System.err:W CustomActivityOnCrash:E \
                          ACRA:E WordPress-EDITOR:E Themis:I Tandem:I '*:F'";
const MAX_LINE_BYTES: usize = 1 << 20;
/// The names that tools run under if adbd is root, when their user does not give them away.
const TOOL_PROCESSES: [&str; 3] = ["com.android.commands.monkey", "app_process", "uiautomator"];

/// What was on a device at one time.
pub(crate) struct Inventory {
    packages: BTreeSet<String>,
    files: BTreeSet<String>,
    tool_pids: BTreeSet<String>,
}

/// A running command whose output is read as it comes. Dropping it hangs the command up.
pub(crate) struct Stream(Process);

/// The log from a mark on, as it is written.
pub(crate) struct Recording {
    stream: Stream,
    /// Logged to begin and to end the recording, since `logcat -c` can fail and lines can lag.
    mark: String,
    pending: Vec<u8>,
}

fn unwritable(path: &Path) -> impl Fn(std::io::Error) -> DeviceError {
    |source| DeviceError::Save { path: path.to_owned(), source }
}

impl Stream {
    /// The next bytes from either stream, or none once the command has ended.
    async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        let more = self.0.advance().await?;
        let output = &mut self.0.output;
        Ok(more.then(|| [&mut output.stdout, &mut output.stderr].map(std::mem::take).concat()))
    }

    /// Adds all that it prints to a file, and gives its exit status.
    pub async fn save(mut self, path: &Path) -> Result<u8> {
        let mut file =
            File::options().create(true).append(true).open(path).await.map_err(unwritable(path))?;
        while let Some(bytes) = self.next().await? {
            file.write_all(&bytes).await.and(file.flush().await).map_err(unwritable(path))?;
        }
        Ok(self.0.output.status)
    }
}

impl Recording {
    /// Writes the lines up to the second mark. Fails if the log breaks off.
    pub async fn save(mut self, path: &Path) -> Result<()> {
        let mut file = BufWriter::new(File::create(path).await.map_err(unwritable(path))?);
        loop {
            let (lines, is_marked) = self.next_lines().await?;
            file.write_all(&lines).await.map_err(unwritable(path))?;
            if is_marked {
                return file.flush().await.map_err(unwritable(path));
            }
        }
    }

    /// The whole lines that come next, and whether a mark followed them.
    async fn next_lines(&mut self) -> Result<(Vec<u8>, bool)> {
        while !self.pending.contains(&b'\n') && self.pending.len() < MAX_LINE_BYTES {
            let ended = || DeviceError::failed("`logcat`", "it ended before the run did");
            self.pending.extend(self.stream.next().await?.ok_or_else(ended)?);
        }
        let whole = self.pending.iter().rposition(|&byte| byte == b'\n');
        let whole = whole.map_or(self.pending.len(), |end| end + 1);
        let mut lines = Vec::new();
        for line in self.pending[..whole].split_inclusive(|&byte| byte == b'\n') {
            if line.trim_ascii_end().ends_with(self.mark.as_bytes()) {
                self.pending.drain(..lines.len() + line.len());
                return Ok((lines, true));
            }
            lines.extend(line);
        }
        self.pending.drain(..whole);
        Ok((lines, false))
    }
}

impl Device {
    pub(crate) fn tools(&self) -> &Tools {
        &self.tools
    }

    pub(crate) fn data_dir(&self) -> &Path {
        &self.data_dir
    }

    pub(crate) fn adb_server(&self) -> &str {
        self.link.adb.address()
    }

    /// Monkey, and Ape and Fastbot under its name, outlive an agent that is killed.
    pub(crate) async fn kill_monkeys(&self) -> Result<()> {
        self.link.text("`pkill`", &format!("pkill -9 -f {}", TOOL_PROCESSES[0])).await.map(drop)
    }

    pub(crate) async fn stream(&self, what: &'static str, command: &str) -> Result<Stream> {
        let starting = self.link.adb.spawn(self.serial(), command);
        Ok(Stream(self.link.call(Call::new(what), starting).await?))
    }

    /// Begins to record what Themis records. Log the mark that is given to end it.
    pub(crate) async fn record_log(&self) -> Result<(Recording, String)> {
        let mark = format!("run {:016x}", rand::random::<u64>());
        if self.info.emulator {
            // A reader that falls a whole buffer behind is cut off.
            self.link.text("`logcat`", "logcat -G 10M").await?;
        }
        let stream = self.stream("`logcat`", &format!("logcat -v threadtime {LOG_FILTER}")).await?;
        self.log_mark(&mark).await?;
        let mut recording = Recording { stream, mark: mark.clone(), pending: Vec::new() };
        // A log that shows nothing must not pass for a run that reached nothing.
        let earlier_lines = async {
            while !recording.next_lines().await?.1 {}
            Ok(())
        };
        self.in_time("`logcat`", earlier_lines).await.flatten()?;
        Ok((recording, mark))
    }

    pub(crate) async fn log_mark(&self, mark: &str) -> Result<()> {
        self.must(Call::new("`log`"), &format!("log -t Tandem {}", quote(mark))).await
    }

    /// Gives `work` four times the deadline of a call.
    pub(crate) async fn in_time<T>(
        &self,
        what: &'static str,
        work: impl Future<Output = T>,
    ) -> Result<T> {
        Ok(within(self.link.timeout * 4, what, async { Ok(work.await) }).await?)
    }

    /// The local time, as Themis's time files have it.
    pub(crate) async fn local_time(&self) -> Result<String> {
        let time = self.link.text("`date`", "date +%Y-%m-%d-%H:%M:%S").await?.trim().to_owned();
        let is_time = time.len() == 19 && time.chars().all(|c| matches!(c, '0'..='9' | '-' | ':'));
        if is_time { Ok(time) } else { Err(DeviceError::failed("`date`", &time)) }
    }

    /// A clock that no tool can set.
    pub(crate) async fn uptime(&self) -> Result<Duration> {
        let answer = self.link.text("reading the uptime", "cat /proc/uptime").await?;
        let seconds = answer.split_whitespace().next().and_then(|seconds| seconds.parse().ok());
        let uptime = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        uptime.ok_or_else(|| DeviceError::failed("reading the uptime", &answer))
    }

    /// Moves a file to this host, if the device has it.
    pub(crate) async fn take_file(&self, remote: &str, local: &Path) -> Result<()> {
        let remote = quote(remote);
        if self.link.run(Call::new("`test`"), &format!("test -f {remote}")).await?.status == 0 {
            let stream = self.stream("`cat`", &format!("cat {remote} && rm {remote}")).await?;
            self.in_time("`cat`", stream.save(local)).await??;
        }
        Ok(())
    }

    pub(crate) async fn inventory(&self) -> Result<Inventory> {
        // What is new in the shared storage of a phone may be its owner's.
        let folders = ["/data/local/tmp/", "/sdcard/"];
        let is_ours = |folder, name: &str| {
            let is_entry = !matches!(name, "" | "." | "..") && !name.contains('/');
            let is_bug_report = name.starts_with("app_crash") || name.starts_with("anr_");
            is_entry && (folder == folders[0] || self.info.emulator || is_bug_report)
        };
        let processes = if self.info.api >= 26 { "ps -A" } else { "ps" };
        let [tmp, sdcard] = folders.map(|folder| format!("ls -1a {folder} && echo /"));
        let answers = self
            .link
            .texts("an inventory", &["pm list packages", processes, &tmp, &sdcard])
            .await?;
        let [packages, processes, listings @ ..] = &answers[..] else {
            return Err(DeviceError::NotBooted);
        };
        let packages = packages.lines().filter_map(|line| line.trim().strip_prefix("package:"));
        let packages: BTreeSet<_> = packages.map(str::to_owned).collect();
        // Whatever a failed listing leaves out would later pass for new, and be removed.
        let is_whole = |listing: &String| listing.ends_with('/');
        if !packages.contains("android") || !listings.iter().all(is_whole) {
            return Err(DeviceError::failed(
                "an inventory",
                "its packages or storage cannot be listed",
            ));
        }
        let files = folders.into_iter().zip(listings).flat_map(|(folder, listing)| {
            listing
                .lines()
                .filter(move |name| is_ours(folder, name))
                .map(move |name| format!("{folder}{name}"))
        });
        let is_tool = |&(user, _, name): &(&str, &str, &str)| {
            (user == "shell" && name != "adbd") || TOOL_PROCESSES.contains(&name)
        };
        let tool_pids =
            parse::processes(processes).filter(is_tool).map(|(_, pid, _)| pid.to_owned());
        Ok(Inventory { packages, files: files.collect(), tool_pids: tool_pids.collect() })
    }

    /// Kills the tool processes that were started since `before`.
    pub(crate) async fn evict(&self, before: &Inventory) -> Result<()> {
        let now = self.inventory().await?;
        let pids: Vec<_> =
            now.tool_pids.difference(&before.tool_pids).map(|pid| quote(pid)).collect();
        if !pids.is_empty() {
            // Some were the inventory's own, and are gone.
            self.link.text("`kill`", &format!("kill -9 {}", pids.join(" "))).await?;
        }
        Ok(())
    }

    /// Removes the apps and the scratch files that are new since `before`, and the files `pushed`.
    pub(crate) async fn clear_up(&self, before: &Inventory, pushed: &[&String]) -> Result<()> {
        let now = self.inventory().await?;
        let files: Vec<_> =
            now.files.difference(&before.files).chain(pushed.iter().copied()).collect();
        for files in files.chunks(20) {
            let files: Vec<_> = files.iter().map(|path| quote(path)).collect();
            self.link.text("`rm`", &format!("rm -rf {}", files.join(" "))).await?;
        }
        // A phone's owner may have installed something meanwhile.
        for package in now.packages.difference(&before.packages).filter(|_| self.info.emulator) {
            self.link.text("`pm uninstall`", &format!("pm uninstall {}", quote(package))).await?;
        }
        Ok(())
    }
}
