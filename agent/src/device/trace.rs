//! What a JVM device can tell of an app's code.

use super::{Device, DeviceError, Result, link::Call};
use crate::adb::quote;

impl Device {
    async fn trace(&self, words: &[&str]) -> Result<String> {
        let words: Vec<_> = words.iter().map(|word| quote(word)).collect();
        let command = format!("cmd trace {}", words.join(" "));
        let output = self.link.run(Call::new("`cmd trace`").private(), &command).await?;
        match output.status {
            0 => Ok(output.text().into_owned()),
            _ => Err(DeviceError::failed("`cmd trace`", &output.all())),
        }
    }

    /// Forgets what has run, and notes what the app does from now on.
    pub async fn start_trace(&self, package: &str) -> Result<()> {
        self.trace(&["start", package]).await.map(drop)
    }

    /// Has a line logged whenever the traced app calls `method`.
    pub(crate) async fn log_calls(&self, method: &str, tag: &str, message: &str) -> Result<()> {
        self.trace(&["log", method, tag, message]).await.map(drop)
    }

    /// The methods that have run for the first time since the last call, one on each line.
    pub async fn new_methods(&self) -> Result<String> {
        self.trace(&["methods"]).await
    }

    /// Likewise, the extras that activities have asked of the Intents that they were sent.
    pub(crate) async fn new_extras(&self) -> Result<String> {
        self.trace(&["extras"]).await
    }
}
