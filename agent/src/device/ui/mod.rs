//! Reads the screen and sends input: through the UI server if there is one, or else the shell.

#[cfg(test)]
mod contract;
mod input;
mod request;
mod rpc;
mod screenshot;
mod server;
mod text;

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use bytes::Bytes;
use tandem_shared::screen::Screen;

pub(crate) use screenshot::Shot;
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

pub(super) struct Ui {
    server: Option<server::Server>,
    /// Android lets one UI Automator client connect at a time, and each `uiautomator dump` is one.
    shell_dump: tokio::sync::Mutex<()>,
    /// The last answer and its screen. Most dumps only confirm the one before.
    last: Mutex<Option<(Bytes, Arc<Screen>)>>,
    /// How many times in a row `screencap` has not answered.
    silent_screenshots: AtomicU32,
}

impl Ui {
    pub fn new(has_server: bool) -> Self {
        let (shell_dump, last, silent_screenshots) = Default::default();
        Self {
            server: has_server.then(server::Server::default),
            shell_dump,
            last,
            silent_screenshots,
        }
    }

    /// The hierarchy in `answer`, or what is wrong with it.
    fn screen(
        &self,
        answer: Bytes,
        xml: fn(&[u8]) -> Option<String>,
    ) -> Result<Arc<Screen>, String> {
        if let Some((_, screen)) = lock(&self.last).as_ref().filter(|(last, _)| *last == answer) {
            return Ok(Arc::clone(screen));
        }
        let screen =
            xml(&answer).map(Screen::parse).transpose().map_err(|error| error.to_string())?;
        let screen = screen.filter(|screen| !screen.nodes.is_empty());
        let screen = Arc::new(screen.ok_or("the device shows no window")?);
        *lock(&self.last) = Some((answer, Arc::clone(&screen)));
        Ok(screen)
    }
}

impl Device {
    pub fn has_ui_server(&self) -> bool {
        self.ui.server.is_some()
    }

    /// The screen as it is, settled or not. The same `Arc` as last time if nothing has changed.
    pub async fn dump(&self) -> Result<Arc<Screen>> {
        let mut problem = String::new();
        for pause in pauses(WINDOW_PATIENCE) {
            self.pause(pause).await?;
            let screen = match &self.ui.server {
                Some(server) => {
                    self.ui.screen(server.call(self, &Request::Dump).await?, rpc::result)
                }
                None => self.shell_dump().await?,
            };
            match screen {
                Ok(screen) if screen.rotation == 0 => {
                    return self.relock_if_turned().await.map(|()| screen);
                }
                Ok(screen) => return Ok(screen),
                Err(wrong) => problem = wrong,
            }
        }
        Err(DeviceError::failed("reading the screen", &problem))
    }

    async fn shell_dump(&self) -> Result<Result<Arc<Screen>, String>> {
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

    /// Whether a toast is on the screen. This needs no UI server, but cannot read the toast.
    pub(crate) async fn shows_toast(&self) -> Result<bool> {
        let windows = "dumpsys window windows | grep 'Window #' | grep -F 'Toast}'";
        Ok(!self.link.text("`dumpsys window`", windows).await?.trim().is_empty())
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
        self.ui.silent_screenshots.store(0, Relaxed);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_screen_that_is_too_deep_is_not_taken_for_no_window() {
        let xml =
            format!("<hierarchy>{}{}</hierarchy>", "<node>".repeat(2000), "</node>".repeat(2000));
        let read = Ui::new(true).screen(xml.into(), |xml| String::from_utf8(xml.to_vec()).ok());
        assert!(read.is_err_and(|problem| problem.contains("deep")));
    }
}
