//! The files of an app's build, and what is read from them.

use std::{fs::File, io::BufReader, path::PathBuf, sync::Arc};

use tandem_analysis::code::{AppCode, CodeError, MAX_MAPPING_BYTES, Mapping};
use tandem_apk::Apk;
use tandem_shared::{campaign::App, text};

use crate::exec::{
    error::{ExecError, SinkError, unusable},
    job::{Files, path_of},
};

/// An app's APKs and its mapping file, as far as they were given.
#[derive(Clone)]
pub struct Build {
    /// The base first.
    pub apks: Vec<PathBuf>,
    pub mapping: Option<Arc<Mapping>>,
}

async fn reading<T: Send + 'static>(
    what: &'static str,
    work: impl FnOnce() -> Result<T, SinkError> + Send + 'static,
) -> Result<T, ExecError> {
    let read = tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| Err(error.into()));
    read.map_err(|cause| unusable(what, cause))
}

impl Build {
    pub async fn of(app: &App, files: &Files) -> Result<Self, ExecError> {
        let apks = app.apk.iter().chain(&app.splits).map(|file| path_of(file, files));
        let mut this = Self { apks: apks.collect::<Result<_, _>>()?, mapping: None };
        if let Some(file) = &app.mapping {
            let path = path_of(file, files)?;
            let read = move || Ok(Mapping::read(&text::read_file(&path, MAX_MAPPING_BYTES)?)?);
            this.mapping = Some(reading("the mapping file", read).await?.into());
            // Another build's names would be wrong without a sign of it.
            this.with_code(|_| Ok(())).await?;
        }
        Ok(this)
    }

    /// The base APK, with the strings of its splits.
    pub async fn apk(&self) -> Result<Option<Apk>, ExecError> {
        let paths = self.apks.clone();
        let read_all = move || {
            let mut whole: Option<Apk> = None;
            for path in paths {
                let apk = Apk::open(&path)?;
                match &mut whole {
                    Some(base) => base.strings.merge(apk.strings),
                    None => whole = Some(apk),
                }
            }
            Ok(whole)
        };
        reading("the APK", read_all).await
    }

    pub async fn with_code<T: Send + 'static>(
        &self,
        work: impl FnOnce(&AppCode<'_>) -> Result<T, CodeError> + Send + 'static,
    ) -> Result<T, ExecError> {
        let Self { apks, mapping } = self.clone();
        let read = move || {
            let mut files = Vec::new();
            for path in apks {
                files.extend(Apk::read_code(BufReader::new(File::open(path)?))?);
            }
            Ok(work(&AppCode::read(&files, mapping.as_deref())?)?)
        };
        reading("the APK", read).await
    }
}
