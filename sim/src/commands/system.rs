//! Properties, the time, identity and restarts.

use std::time::Duration;

use jiff::tz::TimeZone;

use super::{Call, Reply, services};
use crate::android::Android;

pub(super) fn run(call: &Call, name: &str, arguments: &[&str]) -> Option<Reply> {
    if (name, arguments) == ("reboot", &[]) {
        call.device.reboot(Duration::from_millis(300));
        return Some(Reply::silent());
    }
    let android = &mut *call.device.android();
    let (uid, user) = if call.root { (0, "root") } else { (2000, "shell") };
    Some(match (name, arguments) {
        ("getprop", []) => Reply::lines(
            android.all_properties().iter().map(|(name, value)| format!("[{name}]: [{value}]")),
        ),
        ("getprop", [name]) => Reply::line(android.property(name)),
        ("getprop", [name, default]) => Reply::line(
            Some(android.property(name))
                .filter(|value| !value.is_empty())
                .as_deref()
                .unwrap_or(default),
        ),
        ("setprop", [name @ "debug.tandem.hold_clock", value]) => {
            call.device.clock.hold(*value == "1");
            android.display.restart_chance();
            set_property(android, name, value, call.root)
        }
        ("setprop", [name, value]) => set_property(android, name, value, call.root),
        ("date", _) => date(android, arguments)?,
        ("id", []) => {
            Reply::line(format!("uid={uid}({user}) gid={uid}({user}) groups={uid}({user})"))
        }
        ("id", ["-u"]) => Reply::line(uid),
        ("whoami", []) => Reply::line(user),
        ("getenforce", []) => Reply::line("Enforcing"),
        ("basename", [path]) => Reply::line(path.trim_end_matches('/').rsplit('/').next()?),
        ("dirname", [path]) => Reply::line(
            path.rsplit_once('/')
                .map_or(".", |(parent, _)| if parent.is_empty() { "/" } else { parent }),
        ),
        ("seq", [last]) => Reply::lines(1..=last.parse::<u16>().ok()?),
        ("seq", [first, last]) => Reply::lines(first.parse::<u16>().ok()?..=last.parse().ok()?),
        ("stop" | "start", []) if !call.root => Reply::error(1, format!("{name}: must be root")),
        ("stop", []) => {
            android.stop_framework();
            Reply::silent()
        }
        ("start", []) => {
            android.start_framework();
            Reply::silent()
        }
        ("service", ["list"]) => {
            let running: Vec<_> = services::running(android).collect();
            let rows =
                running.iter().enumerate().map(|(index, name)| format!("{index}\t{name}: []"));
            Reply::lines([format!("Found {} services:", running.len())].into_iter().chain(rows))
        }
        ("service", ["check", name]) => {
            let found = services::running(android).any(|running| running == *name);
            Reply::line(format!("Service {name}: {}", if found { "found" } else { "not found" }))
        }
        _ => return None,
    })
}

fn set_property(android: &mut Android, name: &str, value: &str, root: bool) -> Reply {
    let allowed = if root {
        !name.starts_with("ro.")
    } else {
        name.starts_with("debug.") || name.starts_with("log.tag")
    };
    if !allowed {
        return Reply::error(
            1,
            format!("Failed to set property '{name}' to '{value}'.\nSee dmesg for error reason."),
        );
    }
    android.properties.insert(name.to_owned(), value.to_owned());
    if name == "persist.sys.timezone" {
        android.set_time_zone(value);
    }
    Reply::silent()
}

fn date(android: &Android, arguments: &[&str]) -> Option<Reply> {
    let (now, arguments) = match arguments {
        ["-u", rest @ ..] => (android.local_time().with_time_zone(TimeZone::UTC), rest),
        _ => (android.local_time(), arguments),
    };
    let format = match arguments {
        [] => "%a %b %e %H:%M:%S %Z %Y",
        [format] => format.strip_prefix('+')?,
        _ => return None,
    };
    jiff::fmt::strtime::format(format.replace("%N", "%9f"), &now).ok().map(Reply::line)
}
