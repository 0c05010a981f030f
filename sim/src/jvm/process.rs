//! One running JVM, and the calls to it. Each call has a deadline, and each reply a largest size.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde::Serialize;
use wait_timeout::ChildExt;

use super::protocol::Reply;
use super::sandbox::Started;
use super::{JvmError, blocking, jdk, watchdog};

/// The runtime itself ends a main thread that does not return, well before this.
const DEADLINE: Duration = Duration::from_secs(100);
const LONGEST_REPLY: u64 = 16 << 20;
const MAX_OBJECTS: usize = 100_000;
const TICK: Duration = Duration::from_millis(100);
const TICKS_PER_DISK_CHECK: u64 = 10;
const KEPT_OUTPUT: usize = 8 << 10;
/// The exit status that `-XX:+ExitOnOutOfMemoryError` gives.
const OUT_OF_MEMORY: i32 = 3;

/// Dropping it kills the JVM.
pub(super) struct Process {
    requests: SyncSender<Vec<u8>>,
    replies: Receiver<io::Result<Reply>>,
    /// Until it has been asked to end the JVM. It says why the JVM ended.
    supervisor: Option<(SyncSender<()>, JoinHandle<JvmError>)>,
}

impl Process {
    /// `files` is the folder that the JVM writes in.
    pub fn start(mut java: Command, started: Started, files: PathBuf) -> Self {
        let (requests, asked) = mpsc::sync_channel(1);
        let (answers, replies) = mpsc::sync_channel(1);
        let (stop, stopped) = mpsc::sync_channel(1);
        // bubblewrap dies with the thread that started it, so that thread must last.
        let supervisor = thread::spawn(move || {
            java.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            let mut child = match java.spawn() {
                Ok(child) => child,
                Err(error) => return JvmError::Failed(error.to_string()),
            };
            let (stdin, stdout, stderr) =
                (child.stdin.take(), child.stdout.take(), child.stderr.take());
            thread::spawn(move || converse(stdin?, stdout?, &asked, &answers));
            let output = thread::spawn(move || stderr.map(last_output));
            let ending = supervise(&mut child, &started, &files, &stopped);
            child.kill().and_then(|()| child.wait()).ok();
            let output = output.join().ok().flatten().unwrap_or_default();
            ending.unwrap_or_else(|| JvmError::Failed(jdk::last_lines(&output)))
        });
        Self { requests, replies, supervisor: Some((stop, supervisor)) }
    }

    /// After an error the JVM is gone.
    pub fn call(&mut self, request: &impl Serialize) -> Result<Reply, JvmError> {
        let mut line =
            serde_json::to_vec(request).map_err(|it| JvmError::Failed(it.to_string()))?;
        line.push(b'\n');
        // If the JVM has ended, so has the channel of replies.
        self.requests.send(line).ok();
        blocking(|| match self.replies.recv_timeout(DEADLINE) {
            Ok(Ok(reply)) => Ok(reply),
            Ok(Err(error)) if error.kind() == io::ErrorKind::InvalidData => {
                self.end();
                Err(JvmError::Failed(format!("its reply makes no sense ({error})")))
            }
            Err(RecvTimeoutError::Timeout) => {
                self.end();
                Err(JvmError::Limit(format!("more than {} s for one step", DEADLINE.as_secs())))
            }
            Ok(Err(_)) | Err(RecvTimeoutError::Disconnected) => {
                // Its pipes close a moment before its exit status can be read.
                thread::sleep(2 * TICK);
                Err(self.end().unwrap_or_else(|| JvmError::Failed("it has ended".to_owned())))
            }
        })
    }

    fn end(&mut self) -> Option<JvmError> {
        let (stop, supervisor) = self.supervisor.take()?;
        drop(stop);
        supervisor.join().ok()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}

/// Returns when the JVM has ended or must end, with the limit that it went past.
fn supervise(
    child: &mut Child,
    started: &Started,
    files: &std::path::Path,
    stopped: &Receiver<()>,
) -> Option<JvmError> {
    let mut confined = None;
    for tick in 1_u64.. {
        let is_stopped = stopped.recv_timeout(TICK) != Err(RecvTimeoutError::Timeout);
        if let Some(status) = child.wait_timeout(Duration::ZERO).ok()? {
            let is_full = status.code() == Some(OUT_OF_MEMORY);
            return is_full.then(|| JvmError::Limit("more memory than a device has".to_owned()));
        } else if is_stopped {
            break;
        }
        confined = confined.or_else(|| started.confined_pid());
        let excess = watchdog::process_excess(confined.unwrap_or(child.id())).or_else(|| {
            tick.is_multiple_of(TICKS_PER_DISK_CHECK).then(|| watchdog::disk_excess(files))?
        });
        if excess.is_some() {
            return excess.map(JvmError::Limit);
        }
    }
    None
}

fn converse(
    mut stdin: ChildStdin,
    stdout: ChildStdout,
    requests: &Receiver<Vec<u8>>,
    replies: &SyncSender<io::Result<Reply>>,
) -> Option<()> {
    let mut stdout = BufReader::new(stdout);
    for request in requests {
        replies.send(stdin.write_all(&request).and_then(|()| read_reply(&mut stdout))).ok()?;
    }
    None
}

fn read_reply(from: &mut impl BufRead) -> io::Result<Reply> {
    let too_long = || io::Error::new(io::ErrorKind::InvalidData, "it is too long");
    let mut line = Vec::new();
    if from.take(LONGEST_REPLY).read_until(b'\n', &mut line)? as u64 == LONGEST_REPLY {
        return Err(too_long());
    }
    // An empty object takes a hundred times its text in memory.
    if line.iter().filter(|byte| **byte == b'{').count() > MAX_OBJECTS {
        return Err(too_long());
    }
    let mut reply: Reply = serde_json::from_slice(&line)?;
    if reply.pixel_bytes > LONGEST_REPLY {
        return Err(too_long());
    }
    reply.pixels = vec![0; reply.pixel_bytes as usize];
    from.read_exact(&mut reply.pixels)?;
    Ok(reply)
}

/// Reads to the end, and keeps the last part.
fn last_output(mut stderr: ChildStderr) -> String {
    let (mut kept, mut chunk) = (Vec::new(), [0; 4096]);
    while let Ok(length @ 1..) = stderr.read(&mut chunk) {
        tracing::trace!(text = %String::from_utf8_lossy(&chunk[..length]), "a JVM printed");
        kept.extend_from_slice(&chunk[..length]);
        kept.drain(..kept.len().saturating_sub(KEPT_OUTPUT));
    }
    String::from_utf8_lossy(&kept).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_that_is_endless_or_no_json_is_refused() {
        let refusal = |mut input: Box<dyn BufRead>| read_reply(&mut input).unwrap_err().kind();
        for input in [&b"hello\n"[..], b"{\"pixel_bytes\":99999999999}\n", b"{\"rotation\":-1}\n"] {
            assert_eq!(refusal(Box::new(input)), io::ErrorKind::InvalidData);
        }
        assert_eq!(refusal(Box::new(BufReader::new(io::repeat(b' ')))), io::ErrorKind::InvalidData);
        assert_eq!(refusal(Box::new(&b""[..])), io::ErrorKind::UnexpectedEof);
    }

    #[test]
    fn a_small_reply_cannot_fill_the_hosts_memory() {
        let nodes = format!(
            r#"{{"windows":[{{"active":true,"nodes":[{}{{}}]}}]}}"#,
            "{},".repeat(MAX_OBJECTS)
        );
        assert_eq!(
            read_reply(&mut nodes.as_bytes()).unwrap_err().kind(),
            io::ErrorKind::InvalidData
        );
        let log = format!(
            r#"{{"events":[{{"event":"log","level":"I","message":"","tag":"{}"}}]}}"#,
            "語".repeat(9000)
        );
        assert!(format!("{:?}", read_reply(&mut log.as_bytes()).unwrap().events).len() < 400);
    }

    #[test]
    fn pixels_follow_their_line() {
        let mut input = &b"{\"pixel_bytes\":2}\n\n\x07{}\n"[..];
        assert_eq!(read_reply(&mut input).unwrap().pixels, b"\n\x07");
        assert!(read_reply(&mut input).unwrap().pixels.is_empty());
    }
}
