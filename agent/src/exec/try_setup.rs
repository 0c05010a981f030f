//! Plays an app's set-up and nothing else.

use std::{sync::Arc, time::Duration};

use tandem_analysis::{episode::Extras, screen::Observation};
use tandem_shared::campaign::App;

use super::{
    error::{ExecError, blame},
    job::Files,
    session::{AppDriver, InstalledApp, QUIET_AFTER_CHANGE, setup},
};
use crate::device::Device;

/// Gives the screen on which the set-up ends. A step that fails is [`ExecError::Step`].
pub async fn try_setup(
    app: &App,
    files: &Files,
    device: &Arc<Device>,
) -> Result<Observation, ExecError> {
    let installed = InstalledApp::install(app, files, std::slice::from_ref(device)).await?;
    let mut driver = AppDriver::new(device.clone(), Arc::new(installed)).await?;
    Box::pin(setup::reset(&mut driver)).await?;
    device.pause(QUIET_AFTER_CHANGE).await.map_err(blame(device))?;
    let extras = Extras { log: true, screenshot: true, ..Extras::default() };
    let seen = driver.observer.observe(Duration::ZERO, extras).await;
    driver.stop_app().await;
    seen
}
