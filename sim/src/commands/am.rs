//! `am`.

use super::intent::{self, CLEAR_TASK, NEW_TASK, Request, describe};
use super::{Call, Reply, dumpsys_screen, keyboard, without_user};
use crate::Operation;
use crate::android::packages::{CHANGE_CONFIGURATION, LOCALE_HELPER};
use crate::android::{Android, short_component};
use crate::ui::{Extra, Intent, LaunchState, StartError, Started};

pub(super) async fn run(call: &Call<'_>, arguments: &[&str]) -> Option<Reply> {
    let arguments = without_user(arguments);
    let api = call.device.api();
    if let [verb @ ("start" | "start-activity" | "broadcast"), rest @ ..] = &arguments[..] {
        return match intent::parse(rest, api) {
            Err(exception) => Some(Reply::exception(api, verb, &exception)),
            Ok(request) if *verb == "broadcast" => {
                broadcast(&mut call.device.android(), &request, call.root)
            }
            Ok(request) => Some(start(call, &request).await),
        };
    }
    let android = &mut *call.device.android();
    match arguments[..] {
        ["force-stop", package] => android.force_stop(package),
        ["crash", target] => {
            let has_pid = |name: &&String| {
                android.display.pid(name).is_some_and(|pid| target.parse() == Ok(pid))
            };
            let package = android.packages.keys().find(has_pid).map_or(target, String::as_str);
            android.display.induce_crash(android.now, package);
        }
        ["kill", package] => android.display.kill_background(android.now, package),
        ["get-config"] => return Some(dumpsys_screen::resource_qualifiers(android)),
        ["get-current-user"] => return Some(Reply::line(android.user)),
        ["switch-user", user] => android.user = user.parse().ok()?,
        ["stack", "list"] => return Some(dumpsys_screen::stacks(android)),
        ["stack", "move-task", task, stack, "true" | "false"] => match (api, stack) {
            (..=27, "3") => _ = android.display.enter_split_screen(android.now, task.parse().ok()?),
            (..=27, "1") => android.display.leave_split_screen(android.now),
            _ => {
                let exception = format!(
                    "java.lang.IllegalStateException: moveTaskToStack: No stack for \
                     stackId={stack}"
                );
                return Some(Reply::exception(api, "stack", &exception));
            }
        },
        _ => return None,
    }
    Some(Reply::silent())
}

fn launch(android: &mut Android, request: &Request) -> Result<Started, StartError> {
    let (package, _) = android.resolve(&request.intent)?;
    if request.stop_first || request.flags & CLEAR_TASK != 0 {
        android.force_stop(&package);
    }
    let started = android.start(&request.intent)?;
    let task = android.display.tasks().into_iter().find(|task| task.package == started.package);
    match (request.windowing_mode, task) {
        (Some(3), Some(task)) if android.api <= 30 => {
            _ = android.display.enter_split_screen(android.now, task.id)
        }
        (Some(1), Some(task)) if task.split && android.api <= 30 => {
            android.display.leave_split_screen(android.now)
        }
        _ => {}
    }
    Ok(started)
}

pub(super) async fn start(call: &Call<'_>, request: &Request) -> Reply {
    let api = call.device.api();
    let (started, asked_at) = {
        let android = &mut *call.device.android();
        (launch(android, request), android.now)
    };
    let is_killed = |started: &Started| call.device.android().kills_new_process(&started.package);
    if started.as_ref().is_ok_and(is_killed) && request.wait {
        std::future::pending::<()>().await;
    }
    let mut lines = Vec::new();
    lines.extend(
        request
            .intent
            .package
            .as_ref()
            .filter(|_| request.stop_first)
            .map(|package| format!("Stopping: {package}")),
    );
    lines.push(format!("Starting: {}", describe(&request.intent, request.flags)));
    let (remark, status) = match &started {
        Err(error @ (StartError::NotExported | StartError::Requires(_))) => {
            let reason = match error {
                StartError::Requires(permission) => format!("requires {permission}"),
                _ => "not exported".to_owned(),
            };
            let intent = describe(&request.intent, request.flags | NEW_TASK);
            let exception = format!(
                "java.lang.SecurityException: Permission Denial: starting {intent} from null \
                 (pid=4321, uid=2000) {reason}"
            );
            return Reply {
                stdout: Reply::lines(lines).stdout,
                ..Reply::exception(api, "start", &exception)
            };
        }
        Err(error) => (Some(start_error(error, request)), u8::from(api >= 35)),
        Ok(started) => {
            let warning =
                "Warning: Activity not started, its current task has been brought to the front";
            (started.brought_to_front.then(|| warning.to_owned()), 0)
        }
    };
    if started.as_ref().is_ok_and(|started| started.state == LaunchState::Cold) {
        call.device.clock.count(Operation::Launch);
    }
    if !request.wait {
        return Reply {
            stderr: remark.map(|remark| remark + "\n").unwrap_or_default(),
            status,
            ..Reply::lines(lines)
        };
    }
    lines.extend(remark);
    if let Ok(started) = &started {
        call.device.clock.pass_until(started.drawn_at).await;
        lines.extend(wait_result(started, started.drawn_at.saturating_sub(asked_at), api));
    }
    Reply::lines(lines).with_status(status)
}

fn start_error(error: &StartError, request: &Request) -> String {
    match (error, &request.intent.package, &request.intent.activity) {
        (StartError::NoSuchActivity, Some(package), Some(class)) => {
            format!("Error type 3\nError: Activity class {{{package}/{class}}} does not exist.")
        }
        _ => format!(
            "Error: Activity not started, unable to resolve {}",
            describe(&request.intent, request.flags | NEW_TASK)
        ),
    }
}

fn wait_result(started: &Started, millis: u64, api: u32) -> impl Iterator<Item = String> {
    let state = match started.state {
        LaunchState::Cold => "COLD",
        LaunchState::Warm => "WARM",
        LaunchState::Hot => "HOT",
        LaunchState::Died => "UNKNOWN (0)",
    };
    let drawn = started.state != LaunchState::Died;
    let lines = [
        Some("Status: ok".to_owned()),
        (api >= 29).then(|| format!("LaunchState: {state}")),
        Some(format!("Activity: {}", short_component(&started.package, &started.activity))),
        (drawn && api <= 28).then(|| format!("ThisTime: {millis}")),
        drawn.then(|| format!("TotalTime: {millis}")),
        Some(format!("WaitTime: {}\nComplete", millis + 9)),
    ];
    lines.into_iter().flatten()
}

fn broadcast(android: &mut Android, request: &Request, root: bool) -> Option<Reply> {
    const FROM_SHELL: u32 = 0x0040_0000;
    let intent = &request.intent;
    let announced = format!("Broadcasting: {}", describe(intent, request.flags | FROM_SHELL));
    let mut result = "result=0".to_owned();
    match intent.action.as_deref() {
        Some(
            action @ ("android.intent.action.AIRPLANE_MODE" | "android.intent.action.TIME_SET"),
        ) if !root => {
            let exception = format!(
                "java.lang.SecurityException: Permission Denial: not allowed to send broadcast \
                 {action} from pid=4321, uid=2000"
            );
            return Some(Reply {
                stdout: Reply::line(announced).stdout,
                ..Reply::exception(android.api, "broadcast", &exception)
            });
        }
        // Receivers read the stored setting, not the extra.
        Some("android.intent.action.AIRPLANE_MODE") => {
            android.set_airplane(android.is_on("global/airplane_mode_on"))
        }
        Some("android.intent.action.CLOSE_SYSTEM_DIALOGS") => {}
        _ if keyboard::obey(android, intent).is_some() => result = "result=-1".to_owned(),
        _ if intent.activity.as_deref()
            == Some("io.appium.settings.receivers.LocaleSettingReceiver") =>
        {
            if let Some(tag) = requested_locale(android, intent) {
                android.set_locale(&tag);
                result = format!("result=-1, data=\"{}\"", tag.replace('-', "_"));
            }
        }
        _ => return None,
    }
    Some(Reply::line(format!("{announced}\nBroadcast completed: {result}")))
}

/// The locale that the helper would set, if it is installed and allowed to.
fn requested_locale(android: &Android, intent: &Intent) -> Option<String> {
    let text = |key: &str| match intent.extras.get(key) {
        Some(Extra::Text(text)) if !text.is_empty() => Some(text.clone()),
        _ => None,
    };
    let reaches_hidden_api =
        android.api < 31 || android.setting("global/hidden_api_policy") == Some("1");
    let parts = match (text("lang"), text("country")) {
        (Some(language), Some(country)) => {
            [Some(language.to_lowercase()), text("script"), Some(country.to_uppercase())]
        }
        _ => [Some("en".to_owned()), None, Some("US".to_owned())],
    };
    let allowed = reaches_hidden_api && android.holds(LOCALE_HELPER, CHANGE_CONFIGURATION);
    allowed.then(|| parts.into_iter().flatten().collect::<Vec<_>>().join("-"))
}
