//! Turns an artifact URL into a store.

use std::{path::Path, sync::Arc, time::Duration};

use object_store::{
    ClientConfigKey, ObjectStore, RetryConfig,
    aws::{AmazonS3Builder, AmazonS3ConfigKey},
    local::LocalFileSystem,
    prefix::PrefixStore,
};
use url::Url;

use super::{Store, StoreError};

/// object_store would limit each whole request, however fast its body comes. `Store` limits silence.
const NO_TIMEOUT: &str = "1year";

impl Store {
    /// Opens `file:///DIR`, `s3://BUCKET/PREFIX`, `gs://...` or `az://...` without contacting it.
    ///
    /// A cloud store's address and credentials come from its usual environment variables.
    pub fn open(url: &str) -> Result<Self, StoreError> {
        let wrong = |problem: &str| StoreError::Open(problem.to_owned());
        let usage = "expected a URL such as file:///var/lib/tandem or s3://bucket/prefix";
        let url = Url::parse(url).map_err(|_| wrong(usage))?;
        if url.password().is_some() {
            return Err(wrong("give credentials in the environment, not in the URL"));
        }
        let retry =
            RetryConfig { max_retries: 3, retry_timeout: Duration::MAX, ..Default::default() };
        match url.scheme() {
            "file" => Self::folder(&url.to_file_path().map_err(|()| wrong(usage))?),
            "s3" => {
                let builder = AmazonS3Builder::from_env().with_url(url.as_str()).with_retry(retry);
                let timeout = AmazonS3ConfigKey::Client(ClientConfigKey::Timeout);
                Self::under(builder.with_config(timeout, NO_TIMEOUT).build(), &url)
            }
            #[cfg(feature = "gcs")]
            "gs" => {
                let builder = object_store::gcp::GoogleCloudStorageBuilder::from_env().with_config(
                    object_store::gcp::GoogleConfigKey::Client(ClientConfigKey::Timeout),
                    NO_TIMEOUT,
                );
                Self::under(builder.with_url(url.as_str()).with_retry(retry).build(), &url)
            }
            #[cfg(feature = "azure")]
            "az" => {
                let builder = object_store::azure::MicrosoftAzureBuilder::from_env().with_config(
                    object_store::azure::AzureConfigKey::Client(ClientConfigKey::Timeout),
                    NO_TIMEOUT,
                );
                Self::under(builder.with_url(url.as_str()).with_retry(retry).build(), &url)
            }
            #[cfg(not(feature = "gcs"))]
            "gs" => Err(wrong("this build has no gs:// support; build with `--features gcs`")),
            #[cfg(not(feature = "azure"))]
            "az" => Err(wrong("this build has no az:// support; build with `--features azure`")),
            _ => Err(wrong(usage)),
        }
    }

    /// A folder, which is made if need be. A finished write survives a power cut.
    pub fn folder(dir: &Path) -> Result<Self, StoreError> {
        Ok(Self { objects: Arc::new(local(dir)?.with_fsync(true)), dir: Some(dir.into()) })
    }

    /// A folder that need not outlive the process, and so is written without waiting for the disk.
    pub fn scratch(dir: &Path) -> Result<Self, StoreError> {
        Ok(Self { objects: Arc::new(local(dir)?), dir: Some(dir.into()) })
    }

    fn under(
        bucket: object_store::Result<impl ObjectStore>,
        url: &Url,
    ) -> Result<Self, StoreError> {
        let prefix = object_store::path::Path::from_url_path(url.path())
            .map_err(|error| StoreError::Open(error.to_string()))?;
        let bucket = bucket.map_err(|error| StoreError::Open(error.to_string()))?;
        Ok(Self { objects: Arc::new(PrefixStore::new(bucket, prefix)), dir: None })
    }
}

fn local(dir: &Path) -> Result<LocalFileSystem, StoreError> {
    let unusable = |error: &dyn std::error::Error| {
        StoreError::Open(format!("cannot use the folder {}: {error}", dir.display()))
    };
    std::fs::create_dir_all(dir).map_err(|error| unusable(&error))?;
    let folder = LocalFileSystem::new_with_prefix(dir).map_err(|error| unusable(&error))?;
    Ok(folder.with_automatic_cleanup(true))
}
