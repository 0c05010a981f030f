//! Follows which of the app's methods run on a shard's JVM devices.

use std::{collections::HashMap, time::SystemTime};

use tandem_shared::{blob::BlobId, coverage::MethodsRun, result::ShardResult, stored::Stored};

use crate::exec::{
    error::{ExecError, blame},
    job::Job,
    session::InstalledApp,
};

/// The time in Unix milliseconds.
pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

/// The counted methods that have yet to run.
#[derive(Default)]
pub struct Coverage {
    /// Their positions, by what the devices call them.
    missed: HashMap<String, u32>,
    /// Whether some of the app's own methods cannot be told from a library's.
    is_partial: bool,
}

impl Coverage {
    /// Starts the devices' traces if they are JVM devices, and gives any warning.
    pub async fn start(
        job: &Job,
        app: &InstalledApp,
        result: &mut ShardResult,
    ) -> Result<(Self, Option<String>), ExecError> {
        if !job.devices.iter().all(|device| device.info().jvm) {
            return Ok(Default::default());
        }
        for device in &job.devices {
            device.start_trace(&app.package).await.map_err(blame(device))?;
        }
        let (scopes, package) = (app.config.coverage.clone(), app.package.clone());
        if app.config.apk.is_none() || scopes.as_ref().is_some_and(Vec::is_empty) {
            return Ok(Default::default());
        }
        let launcher = app.launcher_class();
        let read = app.build.with_code(move |code| {
            let is_partial = scopes.is_none() && code.is_obfuscated();
            Ok((code.counted(scopes.as_deref(), &package, &launcher)?, is_partial))
        });
        let (counted, is_partial) = read.await?;
        let bytes = counted.list.encode().map_err(|error| ExecError::Sink(error.into()))?;
        let list = BlobId::of(&bytes);
        job.sink.blob(list, bytes.into()).await.map_err(ExecError::Sink)?;
        result.methods = Some(MethodsRun { list, began: now(), finds: Vec::new() });
        let warning = is_partial.then(|| {
            format!(
                "{} is obfuscated, so its coverage leaves out the classes that were moved; give its \
                 `mapping.txt` with --mapping",
                app.package
            )
        });
        Ok((Self { missed: counted.positions, is_partial }, warning))
    }

    /// Adds the methods that have run since the last look to `result`, and says whether the app
    /// has run any new code. None if that is not measured.
    pub async fn look(
        &mut self,
        job: &Job,
        result: &mut ShardResult,
    ) -> Result<Option<bool>, ExecError> {
        let Some(MethodsRun { finds, .. }) = &mut result.methods else { return Ok(None) };
        let mut has_run = false;
        for device in &job.devices {
            let ran = device.new_methods().await.map_err(blame(device))?;
            let new: Vec<_> = ran.lines().filter_map(|name| self.missed.remove(name)).collect();
            has_run |= !new.is_empty() || (self.is_partial && !ran.trim().is_empty());
            finds.extend((!new.is_empty()).then(|| (now(), new)));
        }
        Ok(Some(has_run))
    }
}
