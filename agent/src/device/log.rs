//! What is in front, and what has crashed.

use std::{collections::HashSet, time::Duration};

use tandem_analysis::logcat::{self, GAP_TAG, Gap, Log};
use tandem_shared::{
    crash::{Crash, CrashKind},
    limit::{Effect, Limit, Limits},
};

use super::{
    Activity, Device, DeviceError, Result,
    link::{self, Call},
    parse,
};
use crate::adb::quote;

pub(super) const FOREGROUND: &str = "dumpsys activity activities | grep ResumedActivity";
/// A trace is written line by line, a tombstone over some tenths of a second.
const WRITING_PAUSE: Duration = Duration::from_millis(100);
const MAX_REREADS: usize = 10;
/// Each read goes back this far before the last, for a report that had only just been begun.
const OVERLAP_SECONDS: u64 = 2;

/// What one look at the device showed.
#[derive(Clone, Debug, Default)]
pub struct Glance {
    pub foreground: Option<Activity>,
    /// Those of every process that were not reported before.
    pub crashes: Vec<Crash>,
    /// What a JVM device lacks, if that has ended an app's process since the last look.
    pub unsupported: Option<String>,
}

/// How far the log has been read. It is never cleared: that can fail, and it is not ours.
#[derive(Default)]
pub(super) struct Cursor {
    /// In seconds since 1970, since local times jump when the zone is changed.
    since: Option<u64>,
    /// The crashes of the last read, which the next may repeat.
    seen: HashSet<(String, Option<u32>, CrashKind)>,
    seen_gaps: HashSet<Gap>,
    /// All that were met since they were last taken.
    limits: Limits,
    system_server: Option<u32>,
}

impl Cursor {
    fn command(&self) -> String {
        let since = self.since.map(|time| format!(" -T {time}.000")).unwrap_or_default();
        format!(
            "logcat -d -b crash -b system -v threadtime -v epoch{since} \
             -s AndroidRuntime:E DEBUG:F ActivityManager:E {GAP_TAG}:E"
        )
    }

    fn has_news(&self, log: &Log) -> bool {
        log.crashes.iter().any(|logged| !self.seen.contains(&key(logged)))
    }

    /// Notes the gaps that are new, and gives the first that ended a process.
    fn note(&mut self, gaps: &[Gap]) -> Option<String> {
        let seen = std::mem::replace(&mut self.seen_gaps, gaps.iter().cloned().collect());
        let fresh = || gaps.iter().filter(|gap| !seen.contains(gap));
        for Gap { what, effect, activity, .. } in fresh().cloned() {
            let activities = [activity].into_iter().filter(|it| !it.is_empty()).collect();
            self.limits.add(what, Limit { effect, activities });
        }
        fresh().find(|gap| gap.effect > Effect::LeftOut).map(|gap| gap.what.clone())
    }

    /// `log` was read at `now` by the device's clock, or later.
    fn advance(&mut self, log: Log, now: u64) -> Vec<Crash> {
        let seen = std::mem::replace(&mut self.seen, log.crashes.iter().map(key).collect());
        self.since = Some(now.saturating_sub(OVERLAP_SECONDS));
        let fresh = log.crashes.into_iter().filter(|logged| !seen.contains(&key(logged)));
        // Before Android 11, any process that is no app's logs its crash as the system server's.
        let is_impostor = |crash: &Crash| {
            crash.process == "system_server"
                && crash.pid.zip(self.system_server).is_some_and(|(pid, real)| pid != real)
        };
        fresh.map(|logged| logged.crash).filter(|crash| !is_impostor(crash)).collect()
    }
}

fn key(logged: &logcat::Logged) -> (String, Option<u32>, CrashKind) {
    (logged.time.clone(), logged.crash.pid, logged.crash.kind)
}

fn side_call(what: &'static str) -> Call {
    Call::counted(what, |operations| &mut operations.side_calls)
}

impl Device {
    /// Fails unless a line that is logged now can be read back.
    pub(crate) async fn check_log(&self) -> Result<()> {
        const LOGGING: Duration = Duration::from_secs(3);
        let mark = format!("check {:016x}", rand::random::<u64>());
        let write_and_read = format!("log -t Tandem {mark}; logcat -d -b main -s Tandem:I");
        let is_read =
            self.link.poll("`logcat`", &write_and_read, LOGGING, |log| log.contains(&mark)).await?;
        if is_read { Ok(()) } else { Err(DeviceError::NoLog) }
    }

    /// Makes sure that the log works, and forgets all that is in it so far.
    pub(super) async fn start_log(&self) -> Result<()> {
        self.check_log().await?;
        let pid = self.link.text("`pidof`", "pidof system_server").await?;
        self.log.lock().await.system_server = pid.trim().parse().ok();
        self.glance().await?;
        self.take_limits().await;
        Ok(())
    }

    /// The foreground activity and the new crashes, in one round trip unless there are any.
    pub async fn glance(&self) -> Result<Glance> {
        let mut cursor = self.log.lock().await;
        let command = link::join(&[FOREGROUND, "date +%s", &cursor.command()]);
        let answers = link::split(&self.read_log(side_call("`logcat`"), &command).await?);
        let [activity, now, pieces @ ..] = &answers[..] else { return Err(DeviceError::NotBooted) };
        let now = now.trim().parse().map_err(|_| DeviceError::failed("`date`", now))?;
        let foreground = parse::resumed_activity(activity);

        let mut log = logcat::parse(&pieces.concat());
        if cursor.has_news(&log) {
            let command = format!("sleep {}; {}", WRITING_PAUSE.as_secs_f32(), cursor.command());
            let call = Call { held: WRITING_PAUSE, ..side_call("`logcat`") };
            for _ in 0..MAX_REREADS {
                let later = logcat::parse(&self.read_log(call, &command).await?);
                if std::mem::replace(&mut log, later).crashes == log.crashes {
                    break;
                }
            }
        }
        let unsupported = cursor.note(&log.gaps);
        Ok(Glance { foreground, unsupported, crashes: cursor.advance(log, now) })
    }

    /// The last lines that a process has logged: the one with `pid`, or else that of `package`.
    /// Other apps' lines are not read, since they may be a phone's owner's.
    pub(crate) async fn log_of(&self, package: &str, pid: Option<u32>) -> Result<String> {
        let pid = pid.map_or(format!("$(pidof -s {})", quote(package)), |pid| pid.to_string());
        let command = format!(
            "p={pid}; [ -z \"$p\" ] || logcat -d -b main -v threadtime --pid=$p | tail -n 40"
        );
        Ok(self.link.run(side_call("`logcat`").private(), &command).await?.text().into_owned())
    }

    /// What the looks since the last call have shown a JVM device to lack.
    pub async fn take_limits(&self) -> Limits {
        std::mem::take(&mut self.log.lock().await.limits)
    }

    /// The resumed activity. There is none between two activities, or while the screen is off.
    pub async fn foreground(&self) -> Result<Option<Activity>> {
        let output = self.link.run(side_call("`dumpsys activity`"), FOREGROUND).await?;
        Ok(parse::resumed_activity(&output.text()))
    }

    /// The crashes and ANRs of every process that were not reported before.
    pub async fn new_crashes(&self) -> Result<Vec<Crash>> {
        Ok(self.glance().await?.crashes)
    }

    /// A log that cannot be read must not pass for one without crashes.
    async fn read_log(&self, call: Call, command: &str) -> Result<String> {
        let output = self.link.run(call.private(), command).await?;
        if output.status != 0 {
            return Err(DeviceError::failed(call.what, &String::from_utf8_lossy(&output.stderr)));
        }
        Ok(output.text().into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn crash_at(time: &str, pid: u32) -> String {
        ["FATAL EXCEPTION: main", &format!("Process: org.app, PID: {pid}"), "java.lang.Error"]
            .map(|text| format!("  {time} {pid} {pid} E AndroidRuntime: {text}\n"))
            .concat()
    }

    #[test]
    fn a_recent_crash_is_read_again_but_reported_once() {
        let mut cursor = Cursor::default();
        let (first, second) = (crash_at("1700000000.500", 7), crash_at("1700000000.500", 8));
        assert_eq!(cursor.advance(logcat::parse(&first), 1_700_000_001).len(), 1);
        assert!(cursor.command().contains("-T 1699999999.000"));
        assert_eq!(cursor.advance(logcat::parse(&first), 1_700_000_001), []);
        let fresh = cursor.advance(logcat::parse(&(first + &second)), 1_700_000_002);
        assert_eq!(fresh.iter().map(|crash| crash.pid).collect::<Vec<_>>(), [Some(8)]);
    }
}
