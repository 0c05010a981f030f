//! Reads the screen and sends input: through the UI server if there is one, or else the shell.

#[cfg(test)]
mod contract;
mod input;
mod request;
mod rpc;
mod server;
mod text;

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::Bytes;
use tandem_shared::screen::Screen;

pub(super) use server::JAR;
pub use text::Typed;

use super::{
    Device, DeviceError, Result,
    link::{Call, pauses},
    lock,
};
use request::Request;

const DUMP_FILE: &str = "/data/local/tmp/tandem-window.xml";
/// Between two activities there is no window to read.
const WINDOW_PATIENCE: Duration = Duration::from_secs(5);
const PNG_SIGNATURE: &[u8] = b"\x89PNG";

pub(super) struct Ui {
    server: Option<server::Server>,
    /// Android lets one UI Automator client connect at a time, and each `uiautomator dump` is one.
    shell_dump: tokio::sync::Mutex<()>,
    /// The last answer and its screen. Most dumps only confirm the one before.
    last: Mutex<Option<(Bytes, Arc<Screen>)>>,
}

impl Ui {
    pub fn new(has_server: bool) -> Self {
        let (shell_dump, last) = Default::default();
        Self { server: has_server.then(server::Server::default), shell_dump, last }
    }

    /// None unless `answer` holds a whole hierarchy with a window in it.
    fn screen(&self, answer: Bytes, xml: fn(&[u8]) -> Option<String>) -> Option<Arc<Screen>> {
        if let Some((_, screen)) = lock(&self.last).as_ref().filter(|(last, _)| *last == answer) {
            return Some(Arc::clone(screen));
        }
        let screen = Screen::parse(xml(&answer)?).ok().filter(|screen| !screen.nodes.is_empty())?;
        let screen = Arc::new(screen);
        *lock(&self.last) = Some((answer, Arc::clone(&screen)));
        Some(screen)
    }
}

impl Device {
    pub fn has_ui_server(&self) -> bool {
        self.ui.server.is_some()
    }

    /// The screen as it is, settled or not. The same `Arc` as last time if nothing has changed.
    pub async fn dump(&self) -> Result<Arc<Screen>> {
        for pause in pauses(WINDOW_PATIENCE) {
            self.pause(pause).await?;
            let screen = match &self.ui.server {
                Some(server) => {
                    self.ui.screen(server.call(self, &Request::Dump).await?, rpc::result)
                }
                None => self.shell_dump().await?,
            };
            if let Some(screen) = screen {
                return Ok(screen);
            }
        }
        Err(DeviceError::failed("reading the screen", "the device shows no window"))
    }

    async fn shell_dump(&self) -> Result<Option<Arc<Screen>>> {
        let _only_client = self.ui.shell_dump.lock().await;
        // A failed dump exits 0 and would leave the old file. Any dump rewrites the rotation.
        let relock = self.settings.relock_rotation().map(|again| format!("; {again}"));
        let command = format!(
            "rm -f {DUMP_FILE}; uiautomator dump {DUMP_FILE}; cat {DUMP_FILE}; rm -f {DUMP_FILE}{}",
            relock.unwrap_or_default()
        );
        let call = Call::counted("`uiautomator dump`", |count| &mut count.shell_dumps).private();
        let output = self.link.run(call, &command).await?;
        let errors = String::from_utf8_lossy(&output.stderr);
        if errors.contains("could not get idle state") {
            return Err(DeviceError::NeverIdle);
        }
        if errors.contains("already registered") || errors.contains("Killed") {
            return Err(DeviceError::UiAutomatorTaken);
        }
        Ok(self.ui.screen(output.stdout.into(), |printed| {
            let printed = String::from_utf8_lossy(printed);
            Some(printed[printed.find('<')?..].to_owned())
        }))
    }

    /// The display as a PNG file. None over a secure window.
    pub async fn screenshot(&self) -> Result<Option<Bytes>> {
        let call = Call::counted("`screencap`", |count| &mut count.screenshots).private();
        let image = self.link.run(call, "screencap -p").await?.stdout;
        Ok(image.starts_with(PNG_SIGNATURE).then(|| image.into()))
    }

    /// The latest toast that was not reported before. Only the UI server sees toasts.
    pub async fn last_toast(&self) -> Result<Option<String>> {
        let Some(server) = &self.ui.server else { return Ok(None) };
        let toast: Option<String> = rpc::result(&server.call(self, &Request::LastToast).await?);
        if toast.is_some() {
            server.call(self, &Request::ClearToast).await?;
        }
        Ok(toast)
    }

    pub(super) async fn start_ui(&self) -> Result<()> {
        match &self.ui.server {
            Some(server) => server.ensure(self).await.map(drop),
            None => Ok(()),
        }
    }

    pub(crate) async fn stop_ui(&self) {
        if let Some(server) = &self.ui.server {
            server.stop(self).await;
        }
    }
}
