//! Keeps the resident UI server alive.

use std::{sync::Mutex, time::Duration};

use bytes::Bytes;
use tokio_util::task::AbortOnDropHandle;

use super::{
    request::Request,
    rpc::{Connection, Failure, PORT},
};
use crate::{
    adb::{AdbError, Process},
    device::{
        Device, DeviceError, Result,
        error::gist,
        link::{Call, Link, pauses},
        lock,
    },
    helpers::Helper,
};

pub(in crate::device) const JAR: &str = "/data/local/tmp/u2.jar";
const MAIN_CLASS: &str = "com.wetest.uia2.Main";
/// Of starting the server, and of one call.
const TRIES: usize = 3;
/// By the device's clock, and then by the host's.
const START_PATIENCE: Duration = Duration::from_secs(30);
const HOST_PATIENCE: Duration = Duration::from_secs(3);
const LAST_WORDS: Duration = Duration::from_secs(2);
const STOP_PATIENCE: Duration = Duration::from_secs(3);
const LOG_KEPT: usize = 16 << 10;

#[derive(Default)]
pub(super) struct Server {
    state: tokio::sync::Mutex<State>,
    idle: Mutex<Vec<Connection>>,
}

#[derive(Default)]
struct State {
    /// Ends with the server, giving what it printed. Dropping it hangs the server up.
    process: Option<AbortOnDropHandle<String>>,
    /// Rises with each start, so that calls that fail together restart the server once.
    generation: u64,
}

impl Server {
    /// The server's answer, which is a result or [`Failure::NoSuchWidget`].
    pub async fn call(&self, device: &Device, request: &Request<'_>) -> Result<Bytes> {
        let (link, call) = (&device.link, request.call());
        let mut problem = String::new();
        for _ in 0..TRIES {
            let generation = self.ensure(device).await?;
            let mut sent = false;
            let answer = Box::pin(link.call(call, self.exchange(link, request, &mut sent))).await;
            link.note(call, &request.body(), || match &answer {
                Ok(answer) => String::from_utf8_lossy(answer).into_owned(),
                Err(error) => format!("[{error}]"),
            });
            let perhaps_done;
            (problem, perhaps_done) = match answer {
                Ok(answer) => match Failure::of(&answer) {
                    None | Some(Failure::NoSuchWidget) => return Ok(answer),
                    Some(Failure::Disconnected) => ("it lost UI Automator".to_owned(), false),
                    Some(Failure::Other(exception)) => (exception, true),
                },
                Err(error) => (error.to_string(), sent),
            };
            // If the device itself is gone or hung, that is the error to report.
            self.discard(generation).await;
            device.probe().await?;
            tracing::info!(serial = link.serial, problem, "restarting the UI server");
            if perhaps_done && !request.can_repeat() {
                self.ensure(device).await?;
                return Err(DeviceError::Interrupted);
            }
        }
        Err(DeviceError::UiServer(problem))
    }

    async fn exchange(
        &self,
        link: &Link,
        request: &Request<'_>,
        sent: &mut bool,
    ) -> Result<Bytes, AdbError> {
        let mut connection = loop {
            let Some(mut kept) = lock(&self.idle).pop() else {
                break Connection::open(link).await?;
            };
            if kept.is_usable().await {
                break kept;
            }
        };
        *sent = true;
        let answer = connection.post(request.body()).await?;
        lock(&self.idle).push(connection);
        Ok(answer)
    }

    /// Starts the server unless it runs, and gives its generation.
    pub async fn ensure(&self, device: &Device) -> Result<u64> {
        let mut state = self.state.lock().await;
        if state.process.as_ref().is_none_or(AbortOnDropHandle::is_finished) {
            state.process = None;
            lock(&self.idle).clear();
            state.process = Some(Box::pin(start(device)).await?);
            state.generation += 1;
        }
        Ok(state.generation)
    }

    async fn discard(&self, generation: u64) {
        let mut state = self.state.lock().await;
        if state.generation == generation {
            state.process = None;
        }
    }

    /// Waits for the end, because the server rewrites the rotation as it disconnects.
    pub async fn stop(&self, device: &Device) {
        let Some(process) = self.state.lock().await.process.take() else { return };
        lock(&self.idle).clear();
        let stopping = async {
            // It may exit before it answers.
            drop(get(&device.link, "/stop").await);
            process.await
        };
        drop(tokio::time::timeout(STOP_PATIENCE, stopping).await);
    }
}

async fn start(device: &Device) -> Result<AbortOnDropHandle<String>> {
    if let Some(jar) = device.helpers.path(Helper::UiServer) {
        device.push(jar, JAR).await?;
    }
    let link = &device.link;
    let command = format!("CLASSPATH={JAR} app_process / {MAIN_CLASS} -p {PORT}");
    let mut printed = String::new();
    for _ in 0..TRIES {
        // A leftover server, even a hung one, holds the port and the UI Automator connection.
        link.text("`pkill`", &format!("pkill -9 -f {MAIN_CLASS}")).await?;
        let starting = link.adb.spawn(&link.serial, &command);
        let process = link.call(Call::new("starting the UI server"), starting).await?;
        let process = AbortOnDropHandle::new(tokio::spawn(drain(process)));
        if becomes_ready(device, &process).await? {
            if let Some(relock) = device.settings.relock_rotation() {
                link.text("`settings`", &relock).await?;
            }
            return Ok(process);
        }
        // Its last words may still be on their way.
        printed = match tokio::time::timeout(LAST_WORDS, process).await {
            Ok(printed) => printed.unwrap_or_default(),
            Err(_) => "it started, but never answered".to_owned(),
        };
    }
    Err(match printed.contains("already registered") {
        true => DeviceError::UiAutomatorTaken,
        false => DeviceError::UiServer(gist(&printed)),
    })
}

async fn becomes_ready(device: &Device, process: &AbortOnDropHandle<String>) -> Result<bool> {
    // A held clock passes at once, which on a busy host can be before the server has begun to start.
    let (mut by_device, mut by_host) = (pauses(START_PATIENCE), pauses(HOST_PATIENCE));
    loop {
        if let Some(pause) = by_device.next() {
            device.pause(pause).await?;
        } else if let Some(pause) = by_host.next() {
            tokio::time::sleep(pause).await;
        } else {
            return Ok(false);
        }
        let pong = match get(&device.link, "/ping").await {
            Ok(answer) => answer == "pong",
            Err(AdbError::Timeout { .. }) => return Ok(false),
            Err(_) => false,
        };
        if pong || process.is_finished() {
            return Ok(!process.is_finished());
        }
    }
}

async fn get(link: &Link, path: &str) -> Result<Bytes, AdbError> {
    let asking = async { Connection::open(link).await?.get(path).await };
    link.call(Call::new("a request to the UI server"), asking).await
}

/// Reads what the server prints, or it would block. Keeps the start, where a failure to start is.
async fn drain(mut process: Process) -> String {
    while let Ok(true) = process.advance().await {
        process.output.stdout.truncate(LOG_KEPT);
        process.output.stderr.truncate(LOG_KEPT);
        if process.output.all().contains("already registered") {
            break;
        }
    }
    process.output.all()
}
