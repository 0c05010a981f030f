//! The testing engine: what an agent does with a shard and a group of devices.
//!
//! Each layer imports only those below it, and leaves its decisions to `tandem_analysis`.
//!
//! | Layer | Job |
//! |---|---|
//! | `kinds` | Plays the runs of a shard, in the way of its kind of campaign |
//! | `triage`, `record` | Confirm differences, and keep traces and findings |
//! | `pair` | Plays steps on a reference and a mutant, and compares them |
//! | `session` | Installs, resets, drives and watches the app on one device |

mod error;
mod job;
mod kept_login;
mod kinds;
mod pair;
mod record;
mod replay;
mod session;
mod triage;
mod try_setup;

pub use error::{ExecError, FailedStep, InputError, Mismatch, NotReady, SinkError};
pub use job::{Discard, Files, Job, Outcome, Sink};
pub(crate) use kept_login::claim_login;
pub use kinds::{Checked, TestDevice, check_test, replay_intents, run_shard};
pub use replay::{ReplayOutcome, Script, play_script};
pub use session::check_secrets;
pub use try_setup::try_setup;
