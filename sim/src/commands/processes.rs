//! Listing and ending processes.

use regex::Regex;

use super::{Call, Options, Reply};
use crate::android::automation::{Client, FOREIGN_PACKAGE, U2_CLASS};
use crate::android::{Android, SYSTEM_SERVER_PID, SYSTEM_UI_PID};

struct Process {
    user: String,
    pid: u32,
    name: String,
    command_line: String,
}

fn table(android: &Android) -> Vec<Process> {
    let process = |user: &str, pid, name: &str| Process {
        user: user.to_owned(),
        pid,
        name: name.to_owned(),
        command_line: name.to_owned(),
    };
    let mut table = vec![process("root", 1, "init"), process("shell", 402, "adbd")];
    if android.booted() {
        table.push(process("system", SYSTEM_SERVER_PID, "system_server"));
        table.push(process("u0_a120", SYSTEM_UI_PID, "com.android.systemui"));
    }
    for (name, package) in
        android.packages.iter().filter(|(name, _)| *name != "com.android.systemui")
    {
        table.extend(
            android
                .display
                .pid(name)
                .map(|pid| process(&format!("u0_a{}", package.uid % 10_000), pid, name)),
        );
    }
    table.extend(android.automation.as_ref().map(|automation| match automation.client {
        Client::Dump => process("shell", automation.pid, "uiautomator"),
        Client::Foreign => process("u0_a130", automation.pid, FOREIGN_PACKAGE),
        Client::UiServer { port, .. } => Process {
            command_line: format!("app_process / {U2_CLASS} -p {port}"),
            ..process("shell", automation.pid, "app_process")
        },
    }));
    table.extend(android.monkeys.iter().map(|&pid| process("shell", pid, super::monkey::PROCESS)));
    table
}

pub(super) fn run(call: &Call, name: &str, arguments: &[&str]) -> Option<Reply> {
    let android = &mut *call.device.android();
    let mut found = table(android);
    if name == "ps" {
        return if android.api >= 26 {
            ps(found, arguments)
        } else {
            toolbox_ps(&found, arguments)
        };
    }
    let is_signal = |argument: &&str| {
        matches!(*argument, "-9" | "-15" | "-KILL" | "-TERM" | "-SIGKILL" | "-SIGTERM")
    };
    let arguments: Vec<_> =
        arguments.iter().copied().filter(|argument| !is_signal(argument)).collect();
    let options = Options::parse(&arguments, if name == "pidof" { "s" } else { "f" })?;
    match (name, &options.operands[..]) {
        ("pgrep" | "pkill", [pattern]) => {
            let pattern = Regex::new(pattern).ok()?;
            found.retain(|process| {
                pattern.is_match(if options.has('f') {
                    &process.command_line
                } else {
                    &process.name
                })
            });
        }
        ("pidof" | "killall", names) => {
            found.retain(|process| names.contains(&process.name.as_str()))
        }
        ("kill", pids) => found.retain(|process| pids.contains(&process.pid.to_string().as_str())),
        _ => return None,
    }
    let pids: Vec<_> = found.iter().map(|process| process.pid.to_string()).collect();
    Some(match name {
        "kill" | "killall" if found.is_empty() => {
            Reply::error(1, format!("{name}: {}: No such process", arguments.join(" ")))
        }
        _ if found.is_empty() => Reply::silent().with_status(1),
        "pidof" => Reply::line(pids.join(" ")),
        "pgrep" => Reply::lines(pids),
        _ => kill(android, name, &found, call.root)?,
    })
}

fn kill(android: &mut Android, program: &str, victims: &[Process], root: bool) -> Option<Reply> {
    let mut reply = Reply::silent();
    for victim in victims {
        if victim.user != "shell" && !root {
            reply = Reply::error(1, format!("{program}: {}: Operation not permitted", victim.pid));
        } else if android.automation.as_ref().is_some_and(|automation| automation.pid == victim.pid)
        {
            android.end_automation();
        } else if android.monkeys.contains(&victim.pid) {
            android.monkeys.remove(&victim.pid);
        } else if android.packages.get(&victim.name).is_some_and(|package| !package.system) {
            android.display.kill_background(android.now, &victim.name);
            // Killing an app that is on screen is not simulated.
            android.display.pid(&victim.name).is_none().then_some(())?;
        } else {
            return None;
        }
    }
    Some(reply)
}

/// Android 7's lists every process unasked, and takes any other word for a pid. Its rows have a state,
/// which its header leaves out.
fn toolbox_ps(table: &[Process], arguments: &[&str]) -> Option<Reply> {
    let row = |Process { user, pid, name, .. }: &Process| {
        format!("{user:<9} {pid:<5} 1     0      0              0 0000000000 S {name}")
    };
    let header = "USER      PID   PPID  VSIZE  RSS   WCHAN              PC  NAME".to_owned();
    match arguments {
        [] => Some(Reply::lines([header].into_iter().chain(table.iter().map(row)))),
        [word, ..] if word.parse::<u32>().is_err() => {
            Some(Reply::error(1, format!("bad pid '{word}'")))
        }
        _ => None,
    }
}

fn ps(mut table: Vec<Process>, arguments: &[&str]) -> Option<Reply> {
    let options =
        Options::parse(arguments, "Aefwo:").filter(|options| options.operands.is_empty())?;
    if !options.has('A') && !options.has('e') {
        table.clear();
    }
    let usual = if options.has('f') {
        "UID,PID,PPID,C,STIME,TTY,TIME,CMD"
    } else {
        "USER,PID,PPID,VSZ,RSS,WCHAN,ADDR,S,NAME"
    };
    let chosen = options.values('o').collect::<Vec<_>>().join(",").to_uppercase();
    let columns: Vec<_> = if chosen.is_empty() { usual } else { &chosen }.split(',').collect();
    let cell = |process: &Process, column: &str| {
        Some(match column {
            "USER" | "UID" => process.user.clone(),
            "PID" => process.pid.to_string(),
            "NAME" => process.name.clone(),
            "ARGS" | "CMDLINE" => process.command_line.clone(),
            "CMD" if chosen.is_empty() => process.command_line.clone(),
            "PPID" => "1".to_owned(),
            "VSZ" | "RSS" | "WCHAN" | "ADDR" | "C" => "0".to_owned(),
            "STIME" | "TIME" => "00:00:00".to_owned(),
            "TTY" => "?".to_owned(),
            "S" => "S".to_owned(),
            _ => return None,
        })
    };
    let mut rows = vec![columns.iter().map(|column| (*column).to_owned()).collect::<Vec<_>>()];
    for process in &table {
        rows.push(columns.iter().map(|column| cell(process, column)).collect::<Option<_>>()?);
    }
    let aligned = |row: &Vec<String>| {
        row.iter().map(|cell| format!("{cell:<7} ")).collect::<String>().trim_end().to_owned()
    };
    Some(Reply::lines(rows.iter().map(aligned)))
}
