//! Intents on a command line, as `Intent.parseCommandArgs` reads them.

use crate::android::short_component;
use crate::ui::{Extra, Intent};

pub(super) const NEW_TASK: u32 = 0x1000_0000;
pub(super) const CLEAR_TASK: u32 = 0x0000_8000;

/// An intent and the options that came with it.
#[derive(Default)]
pub(crate) struct Request {
    pub intent: Intent,
    pub flags: u32,
    pub wait: bool,
    pub stop_first: bool,
    pub windowing_mode: Option<u32>,
}

/// Gives the Java exception for what cannot be read.
pub(crate) fn parse(arguments: &[&str], api: u32) -> Result<Request, String> {
    let illegal = |message: String| format!("java.lang.IllegalArgumentException: {message}");
    let mut request = Request::default();
    let intent = &mut request.intent;
    let mut arguments = arguments.iter().copied();
    while let Some(option) = arguments.next() {
        let mut value = || {
            arguments.next().ok_or_else(|| illegal(format!("Argument expected after \"{option}\"")))
        };
        match option {
            "-W" => request.wait = true,
            "-S" => request.stop_first = true,
            "--brief" | "--components" => {}
            "--windowingMode" if api >= 28 => {
                request.windowing_mode = Some(decode(value()?)? as u32)
            }
            "-a" => intent.action = Some(value()?.to_owned()),
            "-d" => intent.data = Some(value()?.to_owned()),
            "-t" => intent.mime_type = Some(value()?.to_owned()),
            "-c" => {
                let category = value()?.to_owned();
                if !intent.categories.contains(&category) {
                    intent.categories.push(category);
                }
            }
            "-p" => intent.package = Some(value()?.to_owned()),
            "-f" => request.flags = decode(value()?)? as u32,
            "-n" => set_component(intent, value()?).map_err(illegal)?,
            "--esn" => intent.put(value()?, "String".into(), Extra::Null),
            _ if let Some(flag) = named_flag(option) => request.flags |= flag,
            _ if let Some((kind, shape)) = extra_kind(option, api) => {
                let (key, text) = (value()?, value()?);
                let items = split_list(text, kind).into_iter().map(|item| scalar(kind, item));
                let extra = match shape {
                    "" => scalar(kind, text)?,
                    _ => Extra::List(items.collect::<Result<_, _>>()?),
                };
                intent.put(key, format!("{kind}{shape}"), extra);
            }
            _ if option.starts_with('-') => {
                return Err(illegal(format!("Unknown option: {option}")));
            }
            _ => {
                set_target(intent, option).map_err(illegal)?;
                break;
            }
        }
    }
    if *intent == Intent::default() {
        return Err(illegal("No intent supplied".to_owned()));
    }
    Ok(request)
}

fn named_flag(option: &str) -> Option<u32> {
    Some(match option {
        "--activity-clear-task" => CLEAR_TASK,
        "--activity-clear-top" => 0x0400_0000,
        "--activity-single-top" => 0x2000_0000,
        "--activity-no-animation" => 0x0001_0000,
        "--activity-reorder-to-front" => 0x0002_0000,
        "--activity-reset-task-if-needed" => 0x0020_0000,
        "--receiver-foreground" => 0x1000_0000,
        "--include-stopped-packages" => 0x20,
        "--activity-multiple-task" => 0x0800_0000,
        "--activity-no-history" => 0x4000_0000,
        "--activity-exclude-from-recents" => 0x0080_0000,
        "--grant-read-uri-permission" => 0x1,
        "--grant-write-uri-permission" => 0x2,
        _ => return None,
    })
}

/// The type of an extra or of its items, and what follows that in the name of a list's type.
fn extra_kind(option: &str, api: u32) -> Option<(&'static str, &'static str)> {
    let (letter, shape) = match option {
        "-e" => return Some(("String", "")),
        "--ez" => return Some(("boolean", "")),
        "--eu" => return Some(("Uri", "")),
        "--ecn" => return Some(("ComponentName", "")),
        _ => option.strip_prefix("--e")?.split_at_checked(1)?,
    };
    let kind = match letter {
        "s" => "String",
        "i" => "int",
        "l" => "long",
        "f" => "float",
        "d" if api >= 33 => "double",
        _ => return None,
    };
    let shapes = [("", ""), ("a", "[]"), ("al", " list")];
    shapes.into_iter().find(|(letters, _)| *letters == shape).map(|(_, shape)| (kind, shape))
}

fn split_list<'a>(text: &'a str, kind: &str) -> Vec<&'a str> {
    let mut previous = ' ';
    let mut escaped = |c| std::mem::replace(&mut previous, c) == '\\' && kind == "String";
    let mut items: Vec<_> = text.split(|c| !escaped(c) && c == ',').collect();
    // Java's split drops empty strings at the end.
    while !text.is_empty() && items.last() == Some(&"") {
        items.pop();
    }
    items
}

fn scalar(kind: &str, text: &str) -> Result<Extra, String> {
    let malformed = || format!("java.lang.NumberFormatException: For input string: \"{text}\"");
    Ok(match kind {
        "boolean" => Extra::Bool(match text.to_lowercase().as_str() {
            "true" | "t" => true,
            "false" | "f" => false,
            _ => {
                decode(text).map_err(|_| {
                    format!("java.lang.IllegalArgumentException: Invalid boolean value: {text}")
                })? != 0
            }
        }),
        "int" => Extra::Number(decode(text)?.into()),
        "long" => Extra::Number(text.parse::<i64>().map_err(|_| malformed())? as f64),
        "float" => Extra::Number((real(text).ok_or_else(malformed)? as f32).into()),
        "double" => Extra::Number(real(text).ok_or_else(malformed)?),
        "ComponentName" => {
            set_component(&mut Intent::default(), text)
                .map_err(|problem| format!("java.lang.IllegalArgumentException: {problem}"))?;
            Extra::Text(text.to_owned())
        }
        _ => Extra::Text(text.to_owned()),
    })
}

/// Java's `Double.valueOf`, which takes a suffix, and knows neither `inf` nor `nan`.
fn real(text: &str) -> Option<f64> {
    let text = text.trim();
    if matches!(text.trim_start_matches(['+', '-']), "NaN" | "Infinity") {
        return text.parse().ok();
    }
    let number = text.strip_suffix(['f', 'F', 'd', 'D']).unwrap_or(text);
    number.parse().ok().filter(|_| number.contains(|c: char| c.is_ascii_digit()))
}

/// Java's `Integer.decode`.
fn decode(text: &str) -> Result<i32, String> {
    let (sign, digits) = text.strip_prefix('-').map_or(("", text), |digits| ("-", digits));
    let (digits, radix) =
        match ["0x", "0X", "#"].iter().find_map(|prefix| digits.strip_prefix(prefix)) {
            Some(hex) => (hex, 16),
            None => (digits, if digits.starts_with('0') { 8 } else { 10 }),
        };
    i32::from_str_radix(&format!("{sign}{digits}"), radix)
        .map_err(|_| format!("java.lang.NumberFormatException: For input string: \"{text}\""))
}

fn set_component(intent: &mut Intent, text: &str) -> Result<(), String> {
    let (package, class) = text
        .split_once('/')
        .filter(|(_, class)| !class.is_empty())
        .ok_or_else(|| format!("Bad component name: {text}"))?;
    intent.package = Some(package.to_owned());
    intent.activity =
        Some(if class.starts_with('.') { format!("{package}{class}") } else { class.to_owned() });
    Ok(())
}

/// The last argument: a URI, a component or a package.
fn set_target(intent: &mut Intent, text: &str) -> Result<(), String> {
    if text.contains(':') {
        intent.data = Some(text.to_owned());
        intent.action.get_or_insert_with(|| "android.intent.action.VIEW".to_owned());
        return Ok(());
    }
    if text.contains('/') {
        set_component(intent, text)?;
    } else {
        intent.package = Some(text.to_owned());
    }
    let launcher = Intent::launcher(text);
    intent.action = intent.action.take().or(launcher.action);
    if intent.categories.is_empty() {
        intent.categories = launcher.categories;
    }
    Ok(())
}

/// `Intent.toString`.
pub(super) fn describe(intent: &Intent, flags: u32) -> String {
    let parts = [
        intent.action.as_ref().map(|action| format!("act={action}")),
        (!intent.categories.is_empty()).then(|| format!("cat=[{}]", intent.categories.join(","))),
        intent.data.as_ref().map(|data| format!("dat={data}")),
        intent.mime_type.as_ref().map(|mime_type| format!("typ={mime_type}")),
        (flags != 0).then(|| format!("flg={flags:#x}")),
        intent.package.as_ref().map(|package| match &intent.activity {
            Some(class) => format!("cmp={}", short_component(package, class)),
            None => format!("pkg={package}"),
        }),
        (!intent.extras.is_empty()).then(|| "(has extras)".to_owned()),
    ];
    format!("Intent {{ {} }}", parts.into_iter().flatten().collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extras_are_read_as_java_reads_them() {
        let arguments = [
            "-n", "a.b/.C", "--ei", "hex", "0x10", "--ei", "octal", "010", "--esa", "list",
            r"x\,y,z",
        ];
        let extras = parse(&arguments, 30).unwrap().intent.extras;
        assert_eq!(extras["hex"], Extra::Number(16.0));
        assert_eq!(extras["octal"], Extra::Number(8.0));
        assert_eq!(
            extras["list"],
            Extra::List(vec![Extra::Text(r"x\,y".into()), Extra::Text("z".into())])
        );
    }

    #[test]
    fn doubles_came_with_api_33() {
        let arguments = ["-n", "a.b/.C", "--ed", "k", "1.5"];
        assert!(
            parse(&arguments, 32)
                .is_err_and(|exception| exception.contains("Unknown option: --ed"))
        );
        assert!(parse(&arguments, 33).is_ok());
    }
}
