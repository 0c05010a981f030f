//! Stands for leader for as long as the coordinator runs.

use std::{sync::Arc, time::Duration};

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{Leader, lead};
use crate::{
    Config,
    front::{
        forward::{Dialler, Peer},
        reload::Current,
        tokens::Tokens,
    },
    metrics::Metrics,
    state::{Address, Election, StateError, StateStore, Term},
};

const POLL: Duration = Duration::from_millis(200);
/// Longer than a poll, so that a leader that had to give way lets another have the first try.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(500);

/// What this coordinator is to the farm.
#[derive(Clone)]
pub enum Role {
    /// It has not yet tried the state store.
    Starting,
    /// It knows of no leader. With what an operator must do, if waiting will not help.
    Adrift(Option<Arc<str>>),
    Leading(Arc<Leader>),
    Following(Peer),
}

pub struct Candidate {
    pub store: Box<dyn StateStore>,
    /// Where the others reach this coordinator.
    pub address: Address,
    pub dialler: Dialler,
    pub config: Config,
    pub tokens: Option<Current<Tokens>>,
    pub metrics: Arc<Metrics>,
    pub role: watch::Sender<Role>,
    pub stop: CancellationToken,
}

impl Candidate {
    /// Returns once it is stopped, or with an error that waiting will not cure.
    pub async fn run(self) -> Result<(), StateError> {
        let (mut last_complaint, mut ever_admitted) = (String::new(), false);
        while let Some(election) =
            self.stop.run_until_cancelled(self.store.stand(&self.address)).await
        {
            ever_admitted |= election.is_ok();
            let outcome = match election {
                Ok(Election::Won(term)) => self.serve(term).await,
                Ok(Election::Lost(address)) => self.follow(address),
                Err(error) => Err(error),
            };
            let pause = match outcome {
                Ok(()) => {
                    last_complaint.clear();
                    POLL
                }
                Err(error) if is_fatal(&error, ever_admitted) => return Err(error),
                Err(error) => {
                    if error.to_string() != last_complaint {
                        tracing::warn!(%error, "no leader is known");
                        last_complaint = error.to_string();
                    }
                    let is_full = matches!(error, StateError::Full);
                    self.take_role(Role::Adrift(is_full.then(|| error.to_string().into())));
                    PAUSE_AFTER_ERROR
                }
            };
            self.stop.run_until_cancelled(tokio::time::sleep(pause)).await;
        }
        Ok(())
    }

    async fn serve(&self, term: Arc<dyn Term>) -> Result<(), StateError> {
        let ready = |leader| {
            self.metrics.terms.inc();
            self.take_role(Role::Leading(leader));
            tracing::info!(url = self.address.url, "leading");
        };
        self.step_back();
        let outcome = tokio::select! {
            error = term.hold() => Err(error),
            error = lead(term.clone(), &self.config, self.tokens.clone(), &self.metrics, ready) => Err(error),
            () = self.stop.cancelled() => Ok(()),
        };
        self.step_back();
        term.resign().await;
        outcome
    }

    fn follow(&self, address: Address) -> Result<(), StateError> {
        let url = &address.url;
        if *url == self.address.url {
            let problem =
                format!("the lease of an earlier coordinator at {url} has yet to run out");
            return Err(StateError::Unavailable(problem));
        }
        if !matches!(&*self.role.borrow(), Role::Following(peer) if peer.address == address && self.dialler.is_current(peer))
        {
            let peer = self.dialler.peer(address).map_err(|error| {
                StateError::Unavailable(format!("the leader's URL cannot be used: {error}"))
            })?;
            tracing::info!(leader = peer.address.url, "following");
            self.take_role(Role::Following(peer));
        }
        Ok(())
    }

    /// Gives up the present role, if there is one.
    fn step_back(&self) {
        if !matches!(*self.role.borrow(), Role::Starting) {
            self.take_role(Role::Adrift(None));
        }
    }

    fn take_role(&self, role: Role) {
        if let Role::Following(peer) = self.role.send_replace(role) {
            peer.gone.cancel();
        }
    }
}

fn is_fatal(error: &StateError, ever_admitted: bool) -> bool {
    match error {
        StateError::Deposed | StateError::Unavailable(_) | StateError::Full => false,
        // Settings that once worked are more likely to work again than to be wrong.
        StateError::Refused(_) => !ever_admitted,
        StateError::Broken(_) | StateError::Format { .. } | StateError::Inconsistent(_) => true,
    }
}

impl Drop for Candidate {
    fn drop(&mut self) {
        self.step_back();
    }
}
