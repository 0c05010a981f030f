//! `pm`, apart from installing.

use super::{Call, Reply, install, intent, without_user};
use crate::android::packages::{Protection, protection};
use crate::android::{Android, short_component};

pub(super) async fn run(call: &Call<'_>, arguments: &[&str]) -> Option<Reply> {
    let arguments = without_user(arguments);
    let (verb, arguments) = arguments.split_first()?;
    if verb.starts_with("install") {
        return install::run(call, verb, arguments).await;
    }
    let android = &mut *call.device.android();
    Some(match (*verb, arguments) {
        ("list", ["packages", rest @ ..]) => list(android, rest)?,
        ("path", [name]) => match android.packages.get(*name) {
            Some(_) if *name == "android" => {
                Reply::line("package:/system/framework/framework-res.apk")
            }
            Some(package) => {
                let files = ["base".to_owned()]
                    .into_iter()
                    .chain(package.splits.iter().map(|split| format!("split_{split}")));
                Reply::lines(files.map(|file| format!("package:/data/app/{name}-1/{file}.apk")))
            }
            None => Reply::silent().with_status(1),
        },
        ("clear", [name]) if android.packages.contains_key(*name) => {
            android.clear_data(name);
            Reply::line("Success")
        }
        ("clear", [_]) => Reply::error(1, "Failed"),
        ("uninstall", [name]) if android.uninstall(name) => Reply::line("Success"),
        ("uninstall", [_]) => Reply::line("Failure [DELETE_FAILED_INTERNAL_ERROR]").with_status(1),
        ("grant" | "revoke", [name, permission]) => {
            change_permission(android, verb, name, permission)
        }
        ("resolve-activity" | "query-activities", _)
            if arguments.contains(&"--brief") || arguments.contains(&"--components") =>
        {
            resolve(android, verb, arguments)
        }
        _ => return None,
    })
}

fn list(android: &Android, arguments: &[&str]) -> Option<Reply> {
    let (options, filter): (Vec<&str>, Vec<&str>) =
        arguments.iter().partition(|argument| argument.starts_with('-'));
    if !options
        .iter()
        .all(|option| ["-3", "-s", "-e", "-f", "-U", "--show-versioncode"].contains(option))
    {
        return None;
    }
    let has = |option| options.contains(&option);
    let mut lines = Vec::new();
    for (name, package) in &android.packages {
        if name.contains(filter.first().unwrap_or(&""))
            && !has(if package.system { "-3" } else { "-s" })
        {
            let parts = [
                has("-f").then(|| format!("/data/app/{name}-1/base.apk=")),
                Some(name.clone()),
                has("--show-versioncode")
                    .then(|| format!(" versionCode:{}", package.manifest.version_code)),
                has("-U").then(|| format!(" uid:{}", package.uid)),
            ];
            lines.push(format!("package:{}", parts.into_iter().flatten().collect::<String>()));
        }
    }
    Some(Reply::lines(lines))
}

fn change_permission(android: &mut Android, verb: &str, name: &str, permission: &str) -> Reply {
    let requested = android
        .packages
        .get(name)
        .map(|package| package.manifest.permissions.iter().any(|known| known == permission));
    let exception = match (requested, protection(permission, android.api)) {
        (None, _) => format!("IllegalArgumentException: Unknown package: {name}"),
        (_, Protection::Unknown) => {
            format!("IllegalArgumentException: Unknown permission: {permission}")
        }
        (Some(false), _) => {
            format!("SecurityException: Package {name} has not requested permission {permission}")
        }
        (_, Protection::Normal) => format!(
            "SecurityException: Permission {permission} is not a changeable permission type"
        ),
        _ => {
            android.set_permission(name, permission, verb == "grant");
            return Reply::silent();
        }
    };
    match android.api {
        ..=27 => Reply::error(1, format!("Operation not allowed: java.lang.{exception}")),
        api => Reply::exception(api, verb, &format!("java.lang.{exception}")),
    }
}

fn resolve(android: &Android, verb: &str, arguments: &[&str]) -> Reply {
    let request = match intent::parse(arguments, android.api) {
        Ok(request) => request,
        Err(exception) => return Reply::exception(android.api, verb, &exception),
    };
    let found =
        android.resolve(&request.intent).map(|(package, class)| short_component(&package, &class));
    let ranking = "priority=0 preferredOrder=0 match=0x108000 specificIndex=-1 isDefault=false";
    Reply::line(match (found, verb == "resolve-activity") {
        (Err(_), true) => "No activity found".to_owned(),
        (Err(_), false) => "No activities found".to_owned(),
        (Ok(component), _) if arguments.contains(&"--components") => component,
        (Ok(component), true) => format!("{ranking}\n{component}"),
        (Ok(component), false) => {
            format!("1 activities found:\n  Activity #0:\n    {ranking}\n    {component}")
        }
    })
}
