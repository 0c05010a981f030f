//! What happens on the screen that the rest of the device must record or obey.

/// A consequence of something on the screen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Effect {
    /// When it happened, on the monotonic clock.
    pub at: u64,
    /// The package it concerns, which is also the process name.
    pub package: String,
    /// That package's process.
    pub pid: u32,
    /// What happened.
    pub kind: EffectKind,
}

/// The kinds of [`Effect`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EffectKind {
    /// The process started.
    ProcessStarted,
    /// The process ended. It follows a crash too.
    ProcessDied(Death),
    /// An activity, named by its full class, came to the front.
    Resumed { activity: String },
    /// An activity was recreated for a configuration change.
    Relaunched { activity: String },
    /// The app wrote a line to the main log.
    Log { level: char, tag: String, message: String },
    /// An exception went uncaught. `trace` is what follows the `Process:` line, with frames tab-indented.
    JavaCrash { thread: String, exception: String, message: String, trace: Vec<String> },
    /// Native code received SIGSEGV. Each frame is `LIBRARY_PATH (SYMBOL+OFFSET)`, innermost first.
    NativeCrash { thread: String, frames: Vec<String> },
    /// The app left input unanswered for five seconds.
    NotResponding { activity: String, reason: String },
    /// The user granted or revoked a permission on screen. The display's environment already says so.
    Permission { name: String, granted: bool },
    /// The user flipped "Don't keep activities". The display's environment already says so.
    AlwaysFinish(bool),
    /// A toast appeared.
    Toast(String),
    /// A JVM device lacks `what`, which the app wanted while `activity` was on top.
    Unsupported { what: String, shortfall: Shortfall, activity: String },
}

/// What it means for an app that a JVM device lacks something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Shortfall {
    /// It ran on without it.
    LeftOut,
    /// Its process ended.
    EndsApp,
    /// Its process ended for want of its own native code.
    NativeCode,
}

/// Why a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Death {
    /// `am force-stop`, `pm clear`, or an install over it.
    ForceStopped,
    /// `am kill`.
    KilledInBackground,
    /// It lost a permission.
    PermissionRevoked,
    /// It crashed.
    Crashed,
    /// It was closed for not responding.
    NotResponding,
}
