//! The way to one device. Every call gets its deadline, its span and its count here.

use std::{sync::Mutex, time::Duration};

use tandem_shared::device::Operations;
use tracing::Instrument;

use super::{Result, lock};
use crate::adb::{Adb, AdbError, Output, within};

/// Separates the answers of commands that were sent as one.
const DIVIDER: &str = "=tandem=";
const MAX_EXCHANGES: usize = 5000;

/// A request and what came back.
#[derive(Clone, Debug)]
pub(crate) struct Exchange {
    pub request: String,
    pub answer: String,
}

/// Which count of [`Operations`] a call adds to.
pub(super) type Count = fn(&mut Operations) -> &mut u64;

/// How a call is described, counted and bounded.
#[derive(Clone, Copy)]
pub(super) struct Call {
    /// All that spans and errors say of the call: its arguments may be secret.
    pub what: &'static str,
    pub count: Count,
    /// A multiple of the ordinary deadline.
    pub patience: u32,
    /// Time that the call is meant to spend waiting.
    pub held: Duration,
    /// Whether it may be recorded: false if it carries text of the user's or the screen's.
    pub public: bool,
}

impl Call {
    pub fn new(what: &'static str) -> Self {
        Self::counted(what, |operations| &mut operations.calls)
    }

    pub fn counted(what: &'static str, count: Count) -> Self {
        Self { what, count, patience: 1, held: Duration::ZERO, public: true }
    }

    pub fn private(self) -> Self {
        Self { public: false, ..self }
    }
}

pub(super) struct Link {
    pub adb: Adb,
    pub serial: String,
    pub timeout: Duration,
    operations: Mutex<Operations>,
    exchanges: Mutex<Option<Vec<Exchange>>>,
}

impl Link {
    pub fn new(adb: Adb, serial: &str, timeout: Duration) -> Self {
        let (operations, exchanges) = Default::default();
        Self { adb, serial: serial.to_owned(), timeout, operations, exchanges }
    }

    pub fn operations(&self) -> Operations {
        *lock(&self.operations)
    }

    pub async fn call<T>(
        &self,
        call: Call,
        work: impl Future<Output = Result<T, AdbError>>,
    ) -> Result<T, AdbError> {
        {
            let mut operations = lock(&self.operations);
            *(call.count)(&mut operations) += 1;
            operations.paused_ms += call.held.as_millis() as u64;
        }
        let span = tracing::debug_span!("device_call", serial = self.serial, what = call.what);
        within(self.timeout * call.patience + call.held, call.what, work).instrument(span).await
    }

    pub async fn run(&self, call: Call, command: &str) -> Result<Output> {
        // Boxed, so that the futures of all that calls this stay small.
        let output = Box::pin(self.call(call, self.adb.shell(&self.serial, command))).await;
        self.note(call, command, || match &output {
            Ok(output) => format!("{}[exit {}]", output.all(), output.status),
            Err(error) => format!("[{error}]"),
        });
        Ok(output?)
    }

    /// What a command printed on standard output, however it ended.
    pub async fn text(&self, what: &'static str, command: &str) -> Result<String> {
        Ok(self.run(Call::new(what), command).await?.text().into_owned())
    }

    /// The same for each of several commands, in one round trip.
    pub async fn texts(&self, what: &'static str, commands: &[&str]) -> Result<Vec<String>> {
        Ok(split(&self.text(what, &join(commands)).await?))
    }

    /// Waits on the device, and then runs `command`, in one round trip.
    pub async fn after(
        &self,
        held: Duration,
        what: &'static str,
        command: Option<&str>,
    ) -> Result<String> {
        let sleep = (!held.is_zero()).then(|| format!("sleep {:.3}", held.as_secs_f64()));
        let line = [sleep.as_deref(), command].into_iter().flatten().collect::<Vec<_>>().join("; ");
        if line.is_empty() {
            return Ok(line);
        }
        Ok(self.run(Call { held, ..Call::new(what) }, &line).await?.text().into_owned())
    }

    /// Repeats `command` until its answer is `wanted`. False if `patience` ran out first.
    pub(crate) async fn poll(
        &self,
        what: &'static str,
        command: &str,
        patience: Duration,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<bool> {
        for pause in pauses(patience) {
            if wanted(&self.after(pause, what, Some(command)).await?) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn record(&self) {
        *lock(&self.exchanges) = Some(Vec::new());
    }

    pub(crate) fn take_exchanges(&self) -> Vec<Exchange> {
        lock(&self.exchanges).take().unwrap_or_default()
    }

    pub fn note(&self, call: Call, request: &str, answer: impl FnOnce() -> String) {
        if let Some(kept) = lock(&self.exchanges).as_mut().filter(|e| e.len() < MAX_EXCHANGES) {
            let (request, answer) = match call.public {
                true => (request, answer()),
                false => (call.what, "[left out]".to_owned()),
            };
            kept.push(Exchange { request: request.to_owned(), answer });
        }
    }
}

/// The wait before each look at something that is about to change: none, then ever longer.
pub(super) fn pauses(patience: Duration) -> impl Iterator<Item = Duration> {
    let mut waited = Duration::ZERO;
    let later = std::iter::from_fn(move || {
        let pause = (waited / 4).clamp(Duration::from_millis(100), Duration::from_secs(1));
        waited += pause;
        (waited - pause < patience).then_some(pause)
    });
    std::iter::once(Duration::ZERO).chain(later)
}

pub(super) fn join(commands: &[impl AsRef<str>]) -> String {
    commands.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(&format!("; echo {DIVIDER}; "))
}

pub(super) fn split(answers: &str) -> Vec<String> {
    answers.split(DIVIDER).map(|answer| answer.trim_matches(['\r', '\n']).to_owned()).collect()
}
