//! A process that died or hung, as the device's log tells it.

use serde::{Deserialize, Serialize};

/// How the process failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CrashKind {
    Java,
    Native,
    Anr,
}

/// One crash or ANR.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Crash {
    pub kind: CrashKind,
    /// `PKG`, `PKG:suffix`, a native binary, or `system_server`.
    pub process: String,
    pub pid: Option<u32>,
    /// The outermost exception's class, the signal's name, or `ANR`.
    pub exception: String,
    /// The exception's message, the abort message, or the ANR's reason.
    pub message: String,
    /// The classes of the `Caused by` chain, outermost first.
    pub causes: Vec<String>,
    /// Equal for crashes with one root cause: free of pids, addresses, messages and line numbers.
    pub signature: String,
    /// The trace as logged, without the log's prefixes.
    pub stack: String,
}

impl Crash {
    /// The activity that Android says it could not start, resume, pause, stop or destroy.
    pub fn activity(&self) -> Option<&str> {
        let (failure, rest) = self.message.lines().next()?.split_once('{')?;
        let (_, class) = rest.split_once('}')?.0.split_once('/')?;
        (failure.starts_with("Unable to") && failure.contains(" activity ")).then_some(class)
    }

    /// The part of its stack trace from the last "Caused by" on, which has the app's own line.
    pub fn root_cause(&self) -> &str {
        self.stack.rfind("\nCaused by: ").map_or(&self.stack, |at| &self.stack[at + 1..])
    }

    /// Whether the process is one of `package`'s.
    pub fn belongs_to(&self, package: &str) -> bool {
        self.process
            .strip_prefix(package)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(':'))
    }
}
