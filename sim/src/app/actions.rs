//! The actions that scripts can take, and the commands they become.

use std::ops::RangeInclusive;

use super::machine::{Exception, Machine, Outcome, Row};
use super::syntax::Script;
use super::value::{Value, Vars};

const MAX_COMMANDS: usize = 100;
const MAX_DELAY_MS: u64 = 86_400_000;

/// Each action's name, how many arguments it takes, and how many blocks can follow it.
pub(super) const ACTIONS: &[(&str, RangeInclusive<usize>, usize)] = &[
    ("open", 1..=2, 0),
    ("open_alone", 1..=2, 0),
    ("finish", 0..=0, 0),
    ("show", 1..=1, 0),
    ("dismiss", 0..=0, 0),
    ("toast", 1..=1, 0),
    ("snack", 1..=1, 0),
    ("hide_keyboard", 0..=0, 0),
    ("after", 1..=1, 1),
    ("work", 1..=1, 1),
    ("fetch", 1..=1, 2),
    ("request", 1..=1, 2),
    ("open_app_settings", 0..=0, 0),
    ("launch", 1..=1, 0),
    ("log", 2..=2, 0),
    ("throw", 2..=4, 0),
    ("segfault", 2..=2, 0),
    ("hang", 1..=1, 0),
];

/// Actions for the Settings app alone.
pub(super) const SYSTEM_ACTIONS: &[(&str, RangeInclusive<usize>, usize)] =
    &[("set_always_finish", 1..=1, 0), ("set_permission", 3..=3, 0)];

/// Scripts to run when something succeeds or fails later.
#[derive(Clone, Debug, Default)]
pub(crate) struct Callback {
    pub then: Script,
    pub otherwise: Script,
    pub row: Row,
}

/// Something that a script asks of Android.
#[derive(Debug)]
pub(crate) enum Command {
    Open { screen: String, arguments: Vars, alone: bool },
    Finish,
    Dialog(Option<String>),
    Toast(String),
    Snack(String),
    HideKeyboard,
    Later { delay: u64, needs_network: bool, outlives_screen: bool, callback: Callback },
    Request { permission: String, callback: Callback },
    OpenAppSettings,
    Launch(String),
    Log { tag: String, message: String },
    Segfault { library: String, symbol: String },
    Hang(u64),
    SetAlwaysFinish(bool),
    SetPermission { package: String, permission: String, granted: bool },
}

impl Machine<'_> {
    pub(super) fn act(
        &mut self,
        name: &str,
        arguments: &[Value],
        [then, otherwise]: [Script; 2],
    ) -> Outcome<()> {
        let optional = |position: usize| arguments.get(position).map(|value| self.show(value));
        let text = |position| optional(position).unwrap_or_default();
        let flag = |position: usize| arguments.get(position).is_some_and(Value::is_true);
        let delay = arguments.first().map_or(0, |ms| (ms.number() as u64).min(MAX_DELAY_MS));
        let callback = Callback { then, otherwise, row: self.row.clone() };
        let command = match name {
            "open" | "open_alone" => {
                let arguments = match arguments.get(1) {
                    Some(record) if !record.fits() => return Err(Exception::out_of_memory()),
                    Some(Value::Record(fields)) => Vars::clone(fields),
                    _ => Vars::new(),
                };
                Command::Open { screen: text(0), arguments, alone: name == "open_alone" }
            }
            "finish" => Command::Finish,
            "show" | "dismiss" => Command::Dialog(optional(0)),
            "toast" => Command::Toast(text(0)),
            "snack" => Command::Snack(text(0)),
            "hide_keyboard" => Command::HideKeyboard,
            "after" | "work" | "fetch" => Command::Later {
                delay,
                needs_network: name == "fetch",
                outlives_screen: name == "work",
                callback,
            },
            "request" => {
                Command::Request { permission: super::permission_name(&text(0)), callback }
            }
            "open_app_settings" => Command::OpenAppSettings,
            "launch" => Command::Launch(text(0)),
            "log" => Command::Log { tag: text(0), message: text(1) },
            "throw" => {
                return Err(Exception {
                    class: text(0),
                    message: text(1),
                    place: optional(2),
                    thread: optional(3),
                    in_on_create: false,
                });
            }
            "segfault" => Command::Segfault { library: text(0), symbol: text(1) },
            "hang" => Command::Hang(delay),
            "set_always_finish" => Command::SetAlwaysFinish(flag(0)),
            "set_permission" => {
                Command::SetPermission { package: text(0), permission: text(1), granted: flag(2) }
            }
            _ => return Err(Exception::new("java.lang.NoSuchMethodError", name)),
        };
        self.commands.push(command);
        if self.commands.len() > MAX_COMMANDS { Err(Exception::out_of_memory()) } else { Ok(()) }
    }
}
