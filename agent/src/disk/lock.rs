//! Locks between the processes of one host.

use std::{
    fs::{File, TryLockError},
    io,
    path::Path,
};

/// Held until it is dropped or its process dies.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Takes the lock at `path`, or gives none if it is held.
    pub(crate) fn try_take(path: &Path) -> io::Result<Option<Self>> {
        // Another user's lock file can be read, and so locked, but not opened for writing.
        let file = match File::create_new(path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => File::open(path)?,
            other => other?,
        };
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being started shares the descriptor.
        let _ = self.0.unlock();
    }
}
