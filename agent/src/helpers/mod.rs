//! The optional programs that run on a device, and how they are fetched.

mod fetch;

use std::{
    io,
    path::{Path, PathBuf},
};

use tandem_shared::blob::BlobId;

/// The file of Tandem's own sender of Intents. The number is that of the JSON that it takes.
pub const SENDER: &str = "tandem-sender-1.jar";

/// An on-device program, at the one version that Tandem speaks to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Helper {
    /// openatx's resident UI Automator server.
    UiServer,
    /// Appium's settings app, which can change the system's language.
    SettingsApp,
}

/// Why a helper could not be set up.
#[derive(Debug, thiserror::Error)]
pub enum HelperError {
    #[error("cannot run `{program}` ({source}); install it, or pass the file with --from")]
    NoProgram { program: &'static str, source: io::Error },
    #[error("cannot fetch {package}: {reason}; try again, or pass the file with --from")]
    Fetch { package: &'static str, reason: String },
    #[error("{} is not a pinned helper or its package: expected {}, or {}", .path.display(),
        Helper::UiServer.pin(), Helper::SettingsApp.pin())]
    NotPinned { path: PathBuf },
    #[error("cannot use {}: {source}", .path.display())]
    File { path: PathBuf, source: io::Error },
}

impl Helper {
    pub const ALL: [Self; 2] = [Self::UiServer, Self::SettingsApp];

    pub fn file_name(self) -> &'static str {
        match self {
            Self::UiServer => "u2.jar",
            Self::SettingsApp => "settings_apk-debug.apk",
        }
    }

    pub fn sha256(self) -> &'static str {
        match self {
            Self::UiServer => "87c8ac9505970d42aa5922baa90114808fda6f47f9e5fbd4caa0f621c2c8d30d",
            Self::SettingsApp => "4c5d60ab5ae56502857dc625e1dde2996fa6d9e64c479bbce59214774e2129dd",
        }
    }

    /// Its makers' package, as `pip` or `npm` names it.
    pub fn package(self) -> &'static str {
        match self {
            Self::UiServer => "uiautomator2==3.7.1",
            Self::SettingsApp => "io.appium.settings@8.0.10",
        }
    }

    fn pin(self) -> String {
        format!("{} of {} (SHA-256 {})", self.file_name(), self.package(), self.sha256())
    }

    fn is(self, content: &[u8]) -> bool {
        BlobId::of(content).to_string() == self.sha256()
    }
}

/// The helpers that this host can put on a device.
#[derive(Clone, Debug, Default)]
pub struct Helpers {
    found: Vec<(Helper, PathBuf)>,
    sender: Option<PathBuf>,
}

impl Helpers {
    /// `$TANDEM_HELPERS`, or else `tandem/helpers` in the user's data folder.
    pub fn default_dir() -> Option<PathBuf> {
        let variable = |name| std::env::var_os(name).filter(|v| !v.is_empty()).map(PathBuf::from);
        variable("TANDEM_HELPERS").or_else(|| {
            let home = || Some(std::env::home_dir()?.join(".local/share"));
            Some(variable("XDG_DATA_HOME").or_else(home)?.join("tandem/helpers"))
        })
    }

    /// What `tandem setup` has put in [`Self::default_dir`].
    pub fn find() -> Self {
        Self::default_dir().map(|dir| Self::in_dir(&dir)).unwrap_or_default()
    }

    /// The helpers in `dir` that have their pinned hash.
    pub fn in_dir(dir: &Path) -> Self {
        let check = |helper: Helper| {
            let path = dir.join(helper.file_name());
            let pinned = helper.is(&std::fs::read(&path).ok()?);
            if !pinned {
                tracing::warn!(path = %path.display(), "ignoring a damaged helper; run `tandem setup`");
            }
            pinned.then_some((helper, path))
        };
        let sender = Some(dir.join(SENDER)).filter(|path| path.is_file());
        Self { found: Helper::ALL.into_iter().filter_map(check).collect(), sender }
    }

    pub fn sender(&self) -> Option<&Path> {
        self.sender.as_deref()
    }

    pub fn path(&self, helper: Helper) -> Option<&Path> {
        self.found.iter().find(|(found, _)| *found == helper).map(|(_, path)| path.as_path())
    }
}
