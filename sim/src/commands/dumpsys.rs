//! `dumpsys`: the lines that clients read, among enough of their neighbours to trip a careless parser.

use super::{Reply, dumpsys_screen, services};
use crate::android::packages::{Package, Protection, protection};
use crate::android::{Android, identity, short_component};

pub(super) fn run(android: &mut Android, arguments: &[&str]) -> Option<Reply> {
    let (service, arguments) = arguments.split_first()?;
    if !services::running(android).any(|running| running == *service) {
        return Some(Reply::error(0, format!("Can't find service: {service}")));
    }
    Some(match (*service, arguments) {
        ("activity", _) => dumpsys_screen::activity(android, arguments)?,
        ("window", _) => dumpsys_screen::window(android, arguments)?,
        ("display", []) => dumpsys_screen::display(android),
        ("input", []) => Reply::line(format!(
            "INPUT MANAGER (dumpsys input)\n\n      Viewport INTERNAL: displayId=0, orientation={}",
            android.display.rotation()
        )),
        ("input_method", []) => Reply::line(format!(
            "Current Input Method Manager state:\n  mCurMethodId={}\n  \
             mShowRequested={shown} mShowForced=false mInputShown={shown}",
            android.setting("secure/default_input_method").unwrap_or("null"),
            shown = android.display.keyboard_shown(),
        )),
        ("package", [name]) => match android.packages.get(*name) {
            Some(found) => Reply::lines(package(android, found)),
            None => Reply::line(format!("Unable to find package: {name}")),
        },
        ("battery", _) => battery(android, arguments)?,
        ("deviceidle", ["whitelist", changes @ ..]) => whitelist(android, changes)?,
        ("power", []) => power(android),
        ("connectivity", []) => {
            let active = android
                .radios
                .network_id(android.now)
                .map_or("none".to_owned(), |id| id.to_string());
            Reply::line(format!(
                "NetworkFactories for: Ethernet WIFI PhoneSwitcher\n\n\
                 Active default network: {active}\n\nCurrent Networks:{}",
                android.radios.connected(android.now).map(|(id, transport)| format!(
                    "\n  NetworkAgentInfo{{network{{{id}}}  handle{{4328}}  nc{{[ Transports: {transport} Capabilities: INTERNET&VALIDATED]}}}}"
                )).collect::<String>()
            ))
        }
        ("wifi", []) => Reply::line(if android.radios.wifi_is_on() {
            "Wi-Fi is enabled"
        } else {
            "Wi-Fi is disabled"
        }),
        ("notification", [] | ["--noredact"]) => {
            let mode = ["OFF", "IMPORTANT_INTERRUPTIONS", "NO_INTERRUPTIONS", "ALARMS"]
                [usize::from(android.zen_mode)];
            Reply::line(format!(
                "Current Notification Manager state:\n\n  Zen Mode:\n    \
                 mInterruptionFilter={}\n    mZenMode=ZEN_MODE_{mode}",
                android.zen_mode + 1
            ))
        }
        _ => return None,
    })
}

fn battery(android: &mut Android, arguments: &[&str]) -> Option<Reply> {
    match arguments {
        ["unplug"] => android.set_unplugged(true),
        ["reset"] => android.set_unplugged(false),
        [] => {
            let stopped = if android.unplugged {
                "  (UPDATES STOPPED -- use 'reset' to restart)\n"
            } else {
                ""
            };
            return Some(Reply::line(format!(
                "Current Battery Service state:\n{stopped}  AC powered: {}\n  \
                 USB powered: false\n  Wireless powered: false\n  status: 2\n  health: 2\n  \
                 present: true\n  level: 100\n  scale: 100\n  voltage: 5000\n  \
                 temperature: 250\n  technology: Li-ion",
                !android.unplugged
            )));
        }
        _ => return None,
    }
    Some(Reply::silent())
}

fn power(android: &Android) -> Reply {
    let on = android.environment().battery_saver;
    let saver = match android.api {
        ..=27 => format!("  mLowPowerModeEnabled={on}\n  mLowPowerModeSetting={on}"),
        _ => format!(
            "\nBattery saving stats:\n  Battery Saver is currently: {}",
            if on { "ON" } else { "OFF" }
        ),
    };
    Reply::line(format!(
        "POWER MANAGER (dumpsys power)\n\nPower Manager State:\n  mWakefulness={}\n  \
         mWakefulnessChanging=false\n  mIsPowered={}\n  mStayOn={}\n  \
         mHoldingDisplaySuspendBlocker={}\n{saver}",
        if android.awake { "Awake" } else { "Asleep" },
        !android.unplugged,
        !android.unplugged && android.is_on("global/stay_on_while_plugged_in"),
        android.awake,
    ))
}

fn whitelist(android: &mut Android, changes: &[&str]) -> Option<Reply> {
    let mut lines = Vec::new();
    if changes.is_empty() {
        lines.extend(
            ["system-excidle", "system"].map(|list| format!("{list},com.android.shell,2000")),
        );
        lines.extend(
            android
                .environment()
                .doze_whitelist
                .iter()
                .map(|name| format!("user,{name},{}", android.uid(name))),
        );
    }
    for change in changes {
        match change.split_at_checked(1)? {
            ("+", name) if android.packages.contains_key(name) => {
                android
                    .change(|environment| _ = environment.doze_whitelist.insert(name.to_owned()));
                lines.push(format!("Added: {name}"));
            }
            ("+", name) => lines.push(format!("Unknown package: {name}")),
            ("-", name) if android.environment().doze_whitelist.contains(name) => {
                android.change(|environment| _ = environment.doze_whitelist.remove(name));
                lines.push(format!("Removed: {name}"));
            }
            ("-", _) => {}
            ("=", name) => {
                lines.push(android.environment().doze_whitelist.contains(name).to_string())
            }
            _ => return None,
        }
    }
    Some(Reply::lines(lines))
}

fn package(android: &Android, package: &Package) -> Vec<String> {
    let manifest = &package.manifest;
    let (name, hash) = (&manifest.package, identity(&manifest.package));
    let mut lines = Vec::new();
    lines.extend(manifest.launcher.as_ref().map(|class| {
        format!(
            "Activity Resolver Table:\n  Non-Data Actions:\n      \
             android.intent.action.MAIN:\n        {:x} {} filter {hash:x}\n          \
             Action: \"android.intent.action.MAIN\"\n          \
             Category: \"android.intent.category.LAUNCHER\"\n",
            identity(class),
            short_component(name, class),
        )
    }));
    let updated = jiff::Timestamp::from_millisecond(package.updated_at).unwrap_or_default();
    let updated = updated.to_zoned(android.time_zone());
    let flags = format!(
        "[ {}HAS_CODE ALLOW_CLEAR_USER_DATA {}ALLOW_BACKUP ]",
        if package.system { "SYSTEM " } else { "" },
        if manifest.test_only { "TEST_ONLY " } else { "" },
    );
    lines.extend([
        format!("Packages:\n  Package [{name}] ({hash:x}):"),
        format!("    {}={}", if android.api >= 34 { "appId" } else { "userId" }, package.uid),
        format!("    pkg=Package{{{hash:x} {name}}}\n    codePath=/data/app/{name}-1"),
        format!(
            "    versionCode={} minSdk={} targetSdk={}",
            manifest.version_code, manifest.min_sdk, manifest.target_sdk
        ),
        format!("    versionName={}", manifest.version_name),
        format!(
            "    splits=[base{}]",
            package.splits.iter().map(|split| format!(", {split}")).collect::<String>()
        ),
        format!("    flags={flags}\n    dataDir=/data/user/0/{name}\n    pkgFlags={flags}"),
        format!("    lastUpdateTime={}", updated.strftime("%F %T")),
    ]);
    lines.extend(package.is_placeholder.then(|| "    tandemPlaceholder=true".to_owned()));

    let mut section = |title: &str, entry: &dyn Fn(&str, Protection, bool) -> Option<String>| {
        let entries = manifest.permissions.iter();
        let entries = entries.filter_map(|permission| {
            entry(permission, protection(permission, android.api), android.holds(name, permission))
        });
        let entries: Vec<_> = entries.collect();
        if !entries.is_empty() || title.contains("User 0") {
            lines.push(title.to_owned());
        }
        lines.extend(entries);
    };
    section("    requested permissions:", &|permission, _, _| Some(format!("      {permission}")));
    section("    install permissions:", &|permission, protection, held| {
        (protection == Protection::Normal || (protection == Protection::Development && held))
            .then(|| format!("      {permission}: granted=true"))
    });
    let user = format!(
        "    User 0: ceDataInode={hash} installed=true hidden=false suspended=false \
         stopped=false notLaunched=false enabled=0 instant=false\n      gids=[3003]\n      \
         runtime permissions:"
    );
    section(&user, &|permission, protection, held| match (protection, android.api) {
        (Protection::Runtime, 29..) => Some(format!(
            "        {permission}: granted={held}, flags=[ \
             USER_SENSITIVE_WHEN_GRANTED|USER_SENSITIVE_WHEN_DENIED]"
        )),
        (Protection::Runtime, _) if held => Some(format!("        {permission}: granted=true")),
        _ => None,
    });
    lines
}
