//! Why JVM devices cannot be set up, or cannot run an app.

use std::io;
use std::path::{Path, PathBuf};

/// A failure of the host's side of a JVM device.
#[derive(Debug, thiserror::Error)]
pub enum JvmError {
    /// There is no usable JDK.
    #[error(
        "JVM devices need a JDK of version 17 or later, and {0}; install one, as with `apt install \
         default-jdk-headless`, or point JAVA_HOME at it"
    )]
    NoJdk(String),
    /// `mvn` is not on the path.
    #[error(
        "setting up JVM devices needs Maven, and `mvn` is not on the PATH; install it, as with \
         `apt install maven`"
    )]
    NoMaven,
    /// bubblewrap is missing, or the system refuses it.
    #[error(
        "an APK must run in a sandbox, and {0}; install bubblewrap, as with `apt install \
         bubblewrap`, and allow it user namespaces, which a container's usual seccomp and AppArmor \
         profiles do not, or give --trust-apk to run apps with your own rights"
    )]
    NoSandbox(String),
    /// Maven could not get the parts.
    #[error(
        "Maven could not fetch the parts of JVM devices; check the network, and the mirrors in \
         ~/.m2/settings.xml: {0}"
    )]
    Fetch(String),
    /// A part is not the one that was pinned.
    #[error(
        "{0} from Maven does not have its pinned SHA-256; delete it from Maven's local repository, \
         and check your mirror"
    )]
    Checksum(String),
    /// A step of the build failed.
    #[error("{step} failed: {reason}")]
    Build {
        /// What was being done.
        step: &'static str,
        /// The end of what the program printed.
        reason: String,
    },
    /// The APK itself is at fault.
    #[error("the APK is damaged: {0}")]
    Damaged(String),
    /// A device's JVM went past a limit, and was killed.
    #[error("{0}")]
    Limit(String),
    /// A device's JVM ended by itself, or said what it should not.
    #[error("the JVM failed: {0}")]
    Failed(String),
    /// A file of the cache or of an app could not be used.
    #[error("cannot use {}: {source}", .path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
}

impl JvmError {
    /// Whether the user must install or allow something, so that trying again will not help.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::NoJdk(_) | Self::NoMaven | Self::NoSandbox(_))
    }

    pub(super) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::File { path: path.to_owned(), source }
    }
}
