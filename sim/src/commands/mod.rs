//! The programs on a device, and how each answers at each API level.

mod am;
mod dumpsys;
mod dumpsys_screen;
mod files;
mod filters;
mod input;
mod install;
pub(crate) mod intent;
mod keyboard;
mod logcat;
mod monkey;
mod pm;
mod print;
mod processes;
mod screen;
mod sender;
mod services;
mod system;
mod trace;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;

use crate::android::files::resolve;
use crate::shell::BROKEN_PIPE;
use crate::shell::io::Stdio;
use crate::{Device, Operation};

const PROGRAMS: &str = "[ am app_process basename cat chmod cmd content cp cut date df dirname dumpsys \
    echo egrep env fgrep getenforce getprop grep head id ime input kill killall log logcat ls \
    md5sum mkdir monkey mv nohup pgrep pidof pkill pm printf ps reboot rm screencap seq service \
    setprop setsid settings sh sha256sum sleep sort start stat stop svc tail test timeout touch \
    toybox tr uiautomator wc which whoami wm";

/// What a program runs with.
pub(crate) struct Call<'a> {
    pub device: &'a Arc<Device>,
    pub stdio: &'a Stdio,
    pub root: bool,
    pub directory: &'a str,
    pub classpath: Option<&'a str>,
    /// Whether the invocation is still charged as a plain shell command.
    pub plain: &'a AtomicBool,
    /// When, by the device's clock, `timeout` ends it.
    pub deadline: Option<Duration>,
}

impl Call<'_> {
    fn path(&self, path: &str) -> String {
        resolve(self.directory, path)
    }

    /// Charges a costly operation. The first in an invocation includes the cost of the invocation itself.
    async fn spend(&self, operation: Operation) {
        let clock = &self.device.clock;
        let mut cost = clock.cost(operation);
        if self.plain.swap(false, Relaxed) {
            clock.uncount(Operation::ShellCommand);
            cost = cost.saturating_sub(clock.cost(Operation::ShellCommand));
        }
        clock.count(operation);
        clock.pass(cost).await;
    }

    /// Writes to standard output at once, and says whether anything still reads it.
    async fn print(&self, data: impl Into<Bytes>) -> bool {
        self.stdio.stdout.write(self.device, data.into()).await
    }
}

/// How a program ends. `None` in its place means that the request is not simulated.
#[derive(Default)]
struct Reply {
    stdout: Bytes,
    stderr: String,
    status: u8,
}

impl Reply {
    fn silent() -> Self {
        Self::default()
    }

    fn data(stdout: impl Into<Bytes>) -> Self {
        Self { stdout: stdout.into(), ..Self::default() }
    }

    fn line(text: impl std::fmt::Display) -> Self {
        Self::data(format!("{text}\n"))
    }

    fn lines(lines: impl IntoIterator<Item: std::fmt::Display>) -> Self {
        Self::data(lines.into_iter().map(|line| format!("{line}\n")).collect::<String>())
    }

    fn error(status: u8, text: impl std::fmt::Display) -> Self {
        Self { stderr: format!("{text}\n"), status, ..Self::default() }
    }

    /// What a system service prints when its shell command throws.
    fn exception(api: u32, verb: &str, exception: &str) -> Self {
        let verb = if api >= 30 { format!(" '{verb}'") } else { String::new() };
        let frame = "\tat android.os.ShellCommand.exec(ShellCommand.java:38)";
        Self::error(
            255,
            format!("\nException occurred while executing{verb}:\n{exception}\n{frame}"),
        )
    }

    /// What a system service prints for a verb that this level lacks.
    fn unknown_verb(verb: &str) -> Self {
        Self::line(format!("Unknown command: {verb}")).with_status(255)
    }

    fn with_status(self, status: u8) -> Self {
        Self { status, ..self }
    }

    fn succeeding_if(self, success: bool) -> Self {
        self.with_status(u8::from(!success))
    }
}

pub(crate) fn exists(name: &str) -> bool {
    PROGRAMS.split(' ').any(|program| program == name)
}

pub(crate) fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.strip_suffix('s').unwrap_or(text).parse().ok()?).ok()
}

/// Runs a program and gives its status, or `None` if there is no such program.
pub(crate) async fn run(call: &Call<'_>, name: &str, arguments: &[&str]) -> Option<u8> {
    let reply = dispatch(call, name, arguments).await;
    let reply = match reply {
        Some(reply) => reply,
        None => {
            let line = [&[name], arguments].concat().join(" ");
            call.device.refuse(&line);
            exists(name).then(|| {
                Reply::error(
                    255,
                    format!("Error: the simulator does not know this command: {line}"),
                )
            })?
        }
    };
    let printed = call.print(reply.stdout).await;
    call.stdio.stderr.write(call.device, reply.stderr.into()).await;
    Some(if printed { reply.status } else { BROKEN_PIPE })
}

async fn dispatch(call: &Call<'_>, name: &str, arguments: &[&str]) -> Option<Reply> {
    match name {
        "am" => service(call, "activity", arguments).await,
        "pm" => service(call, "package", arguments).await,
        "wm" => service(call, "window", arguments).await,
        "settings" | "input" => service(call, name, arguments).await,
        "cmd" => match arguments
            .strip_prefix(&["-w"])
            .filter(|_| call.device.api() >= 30)
            .unwrap_or(arguments)
        {
            ["input", ..] if call.device.api() < 31 => {
                Some(Reply::error(255, "No shell command implementation."))
            }
            // These were Java programs until Android 8, and `cmd activity` had few of `am`'s verbs.
            ["settings" | "window", ..] if call.device.api() < 26 => {
                Some(Reply::error(0, "No shell command implementation."))
            }
            ["activity", verb, ..]
                if call.device.api() < 26 && !matches!(*verb, "force-stop" | "kill") =>
            {
                Some(Reply::unknown_verb(verb))
            }
            ["trace", arguments @ ..] if call.device.config.jvm.is_some() => {
                trace::run(&mut call.device.android().display.trace, arguments)
            }
            [name, arguments @ ..] => service(call, name, arguments).await,
            [] => None,
        },
        "svc" | "monkey" | "uiautomator" | "app_process" | "ime"
            if !call.device.android().booted() =>
        {
            Some(Reply::error(137, "Killed"))
        }
        "svc" => services::svc(&mut call.device.android(), arguments),
        "dumpsys" => dumpsys::run(&mut call.device.android(), arguments),
        "ime" => keyboard::ime(&mut call.device.android(), arguments),
        "content" => match *arguments {
            ["insert", "--uri", uri, "--bind", name, "--bind", value] => {
                let (table, name) =
                    (uri.strip_prefix("content://settings/")?, name.strip_prefix("name:s:")?);
                let (_, value) = value.strip_prefix("value:")?.split_once(':')?;
                service(call, "settings", &["put", table, name, value]).await
            }
            _ => None,
        },
        "monkey" => monkey::run(call, arguments).await,
        "screencap" => screen::screencap(call, arguments).await,
        "uiautomator" => screen::uiautomator(call, arguments).await,
        "app_process" => match *arguments {
            [_, sender::CLASS, json] => Some(sender::run(call, json).await),
            _ => screen::app_process(call, arguments).await,
        },
        "logcat" => logcat::logcat(call, arguments).await,
        "log" => logcat::log(&mut call.device.android(), arguments),
        "sleep" => {
            call.device.clock.pass(seconds(arguments.first()?)?).await;
            Some(Reply::silent())
        }
        "echo" => Some(print::echo(arguments)),
        "printf" => print::printf(arguments),
        "cat" | "cut" | "egrep" | "fgrep" | "grep" | "head" | "md5sum" | "sha256sum" | "sort"
        | "tail" | "tr" | "wc" => filters::run(call, name, arguments).await,
        "[" | "chmod" | "cp" | "df" | "ls" | "mkdir" | "mv" | "rm" | "stat" | "test" | "touch" => {
            files::run(call, name, arguments)
        }
        "kill" | "killall" | "pgrep" | "pidof" | "pkill" | "ps" => {
            processes::run(call, name, arguments)
        }
        _ => system::run(call, name, arguments),
    }
}

/// The shell command of a system service.
async fn service(call: &Call<'_>, name: &str, arguments: &[&str]) -> Option<Reply> {
    if !services::running(&call.device.android()).any(|running| running == name) {
        return Some(Reply::error(20, format!("cmd: Can't find service: {name}")));
    }
    match name {
        "activity" => am::run(call, arguments).await,
        "package" => pm::run(call, arguments).await,
        "input" => input::run(call, arguments).await,
        _ => services::command(call, name, arguments),
    }
}

/// Drops `--user 0` and its equals: a simulated device has one user.
fn without_user<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    let mut arguments = arguments.to_vec();
    if let Some(at) =
        arguments.windows(2).position(|pair| matches!(pair, ["--user", "0" | "current" | "all"]))
    {
        arguments.drain(at..at + 2);
    }
    arguments
}

/// Single-letter options and the operands among them.
struct Options<'a> {
    given: Vec<(char, &'a str)>,
    operands: Vec<&'a str>,
}

impl<'a> Options<'a> {
    /// `known` is written as for getopt: a colon follows a letter that takes a value.
    fn parse(arguments: &[&'a str], known: &str) -> Option<Self> {
        let mut options = Self { given: Vec::new(), operands: Vec::new() };
        let mut arguments = arguments.iter().copied();
        while let Some(argument) = arguments.next() {
            match argument.strip_prefix('-') {
                Some("-") => options.operands.extend(arguments.by_ref()),
                None | Some("") => options.operands.push(argument),
                Some(letters) => {
                    for (at, letter) in letters.char_indices() {
                        if known.split_once(letter)?.1.starts_with(':') {
                            let attached =
                                Some(&letters[at + 1..]).filter(|value| !value.is_empty());
                            options.given.push((letter, attached.or_else(|| arguments.next())?));
                            break;
                        }
                        options.given.push((letter, ""));
                    }
                }
            }
        }
        Some(options)
    }

    fn values(&self, letter: char) -> impl Iterator<Item = &'a str> {
        self.given.iter().filter(move |(given, _)| *given == letter).map(|(_, value)| *value)
    }

    fn value(&self, letter: char) -> Option<&'a str> {
        self.values(letter).last()
    }

    fn has(&self, letter: char) -> bool {
        self.value(letter).is_some()
    }
}
