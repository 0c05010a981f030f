//! The state store of a single coordinator: one redb file.

use std::{
    ops::Range,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use async_trait::async_trait;
use redb::{
    Database, DatabaseError, ReadableDatabase, ReadableTable, StorageError, TableDefinition,
};

use super::{Address, Election, StateError, StateStore, Term, Write, batch::Batch, under};

const TABLE: TableDefinition<&str, &[u8]> = TableDefinition::new("state");
const CACHE_BYTES: usize = 32 << 20;

/// The file's lock keeps other processes out, so terms need only be told apart in memory.
#[derive(Clone)]
pub struct Embedded(Arc<Shared>);

struct Shared {
    database: Database,
    seat: Mutex<Seat>,
}

#[derive(Default)]
struct Seat {
    term: u64,
    holder: Option<Address>,
}

struct EmbeddedTerm {
    shared: Arc<Shared>,
    number: u64,
}

impl Embedded {
    /// Opens the store in a folder, making both if need be.
    pub fn open(dir: &Path) -> Result<Self, StateError> {
        let path = dir.join("state.redb");
        let unusable = |problem: &dyn std::fmt::Display| {
            StateError::Refused(format!("cannot use {}: {problem}", path.display()))
        };
        std::fs::create_dir_all(dir).map_err(|error| unusable(&error))?;
        let damaged = |problem: &dyn std::fmt::Display| {
            unusable(&format_args!(
                "it is damaged ({problem}); restore a backup, or move it away to start an empty farm"
            ))
        };
        // redb would make a new database of it.
        if path.metadata().is_ok_and(|file| file.len() == 0) {
            return Err(damaged(&"it is empty"));
        }
        let mut builder = Database::builder();
        let opened =
            builder.set_cache_size(CACHE_BYTES).set_check_integrity_on_open(true).create(&path);
        let database = opened.map_err(|error| match error {
            DatabaseError::DatabaseAlreadyOpen => {
                unusable(&"another coordinator has it open; several can share only etcd")
            }
            DatabaseError::Storage(StorageError::Corrupted(problem)) => damaged(&problem),
            error => unusable(&error),
        })?;
        Self::on(database).map_err(|error| unusable(&error))
    }

    /// A store that ends with this process.
    pub(crate) fn in_memory() -> Result<Self, StateError> {
        let made = Database::builder().create_with_backend(redb::backends::InMemoryBackend::new());
        made.map_err(Into::into)
            .and_then(Self::on)
            .map_err(|error| StateError::Refused(error.to_string()))
    }

    fn on(database: Database) -> Result<Self, redb::Error> {
        apply(&database, Batch::default())?;
        Ok(Self(Arc::new(Shared { database, seat: Mutex::default() })))
    }
}

impl Shared {
    fn seat(&self) -> MutexGuard<'_, Seat> {
        self.seat.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn apply(database: &Database, batch: Batch) -> Result<(), redb::Error> {
    let mut transaction = database.begin_write()?;
    // Otherwise a damaged latest commit would pass for an unfinished one, and be rolled back in silence.
    transaction.set_two_phase_commit(true);
    let mut table = transaction.open_table(TABLE)?;
    for write in batch.into_writes() {
        match write {
            Write::Put(key, value) => drop(table.insert(key.as_str(), value.as_slice())?),
            Write::Delete(key) => drop(table.remove(key.as_str())?),
            Write::DeletePrefix(prefix) => {
                let keys = under(&prefix);
                table.retain_in(keys.start.as_str()..keys.end.as_str(), |_, _| false)?;
            }
        }
    }
    drop(table);
    Ok(transaction.commit()?)
}

fn read(
    database: &Database,
    keys: &Range<String>,
    limit: usize,
) -> Result<Vec<(String, Vec<u8>)>, redb::Error> {
    let table = database.begin_read()?.open_table(TABLE)?;
    let mut entries = Vec::new();
    for entry in table.range(keys.start.as_str()..keys.end.as_str())?.take(limit) {
        let (key, value) = entry?;
        entries.push((key.value().to_owned(), value.value().to_vec()));
    }
    Ok(entries)
}

/// redb takes no more calls after an I/O error, so only a restart can help.
fn broken(error: redb::Error) -> StateError {
    StateError::Broken(format!("the embedded state store failed: {error}"))
}

impl EmbeddedTerm {
    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Shared) -> Result<T, StateError> + Send + 'static,
    ) -> Result<T, StateError> {
        let shared = self.shared.clone();
        let done = tokio::task::spawn_blocking(move || work(&shared)).await;
        done.map_err(|error| match error.is_panic() {
            true => {
                StateError::Broken("the embedded state store is damaged; restore a backup".into())
            }
            false => StateError::Unavailable(error.to_string()),
        })?
    }
}

#[async_trait]
impl StateStore for Embedded {
    async fn stand(&self, address: &Address) -> Result<Election, StateError> {
        let mut seat = self.0.seat();
        if let Some(holder) = &seat.holder {
            return Ok(Election::Lost(holder.clone()));
        }
        seat.holder = Some(address.clone());
        Ok(Election::Won(Arc::new(EmbeddedTerm { shared: self.0.clone(), number: seat.term })))
    }
}

#[async_trait]
impl Term for EmbeddedTerm {
    async fn scan(
        &self,
        keys: Range<String>,
        limit: usize,
    ) -> Result<Vec<(String, Vec<u8>)>, StateError> {
        self.blocking(move |shared| read(&shared.database, &keys, limit).map_err(broken)).await
    }

    async fn commit(&self, batch: Batch) -> Result<(), StateError> {
        let number = self.number;
        self.blocking(move |shared| {
            // Held throughout, so that the term cannot end between the check and the write.
            let seat = shared.seat();
            if seat.term != number {
                return Err(StateError::Deposed);
            }
            apply(&shared.database, batch).map_err(broken)
        })
        .await
    }

    fn has_lapsed(&self) -> bool {
        false
    }

    async fn hold(&self) -> StateError {
        std::future::pending().await
    }

    async fn resign(&self) {
        let number = self.number;
        let resigned = self.blocking(move |shared| {
            let mut seat = shared.seat();
            if seat.term == number {
                *seat = Seat { term: number + 1, holder: None };
            }
            Ok(())
        });
        // It fails only while the process is ending.
        resigned.await.ok();
    }
}
