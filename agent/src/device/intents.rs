//! Sends an Intent with `am start`, or else with Tandem's own sender.

use tandem_shared::kinds::intents::Intent;

use super::{Device, Result, error::gist, link::Call, parse::Start};
use crate::adb::{AdbError, quote};

/// With `-S`, so that the Intent meets a fresh process and not a task that only comes to the front.
const START: &str = "am start -S -W";
const SENDER_JAR: &str = "/data/local/tmp/tandem-sender.jar";
const SENDER: &str = "app_process / tandem.sender.Send";

/// What Android did with an Intent.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Delivery {
    /// The app may have died at once.
    Started,
    TimedOut,
    Refused(String),
    /// It needs the sender, which this host lacks.
    NoSender,
}

/// The words of the command, each ready for the device's shell.
fn words(package: &str, intent: &Intent, api: u32) -> impl Iterator<Item = String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./:,".contains(c);
    let quoted = move |word: String| match !word.is_empty() && word.chars().all(is_plain) {
        true => word,
        false => quote(&word),
    };
    let (program, arguments) = match intent.arguments(package, api) {
        Some(arguments) => (START.to_owned(), arguments),
        None => (format!("CLASSPATH={SENDER_JAR} {SENDER}"), vec![intent.described(package)]),
    };
    [program].into_iter().chain(arguments.into_iter().map(quoted))
}

/// The line to paste into a POSIX shell. `adb shell` quotes nothing, so each word is quoted twice.
pub(crate) fn adb_command(package: &str, intent: &Intent, api: u32) -> String {
    let again = |word: String| {
        if !word.starts_with('\'') {
            return word;
        }
        let escape = |c| match c {
            '"' | '$' | '`' | '\\' => format!("\\{c}"),
            // An interactive shell expands it even in double quotes.
            '!' => r#""'!'""#.to_owned(),
            _ => c.to_string(),
        };
        format!("\"{}\"", word.chars().map(escape).collect::<String>())
    };
    format!("adb shell {}", words(package, intent, api).map(again).collect::<Vec<_>>().join(" "))
}

/// The Intent's texts could pass for an error. They and the caller's process id would also make one
/// reason for a refusal look like many.
fn without_intent(line: &str) -> String {
    let Some((before, rest)) = line.split_once("Intent {") else { return line.to_owned() };
    let after = rest.rsplit_once('}').map_or("", |(_, after)| after);
    let caller = after.split_once("(pid=").and_then(|(_, rest)| rest.split_once(')'));
    format!("{before}the Intent{}", caller.map_or(after, |(_, reason)| reason))
}

/// None if the activity manager itself failed.
fn delivery(answer: &str) -> Option<Delivery> {
    let answer = answer.lines().map(without_intent).collect::<Vec<_>>().join("\n");
    Some(match Start::parse(&answer)? {
        Start::Refused(reason) => Delivery::Refused(reason),
        _ if answer.contains("task has been brought to the front") => {
            Delivery::Refused("Android only brought an old task to the front".to_owned())
        }
        _ if answer.contains("Status: timeout") => Delivery::TimedOut,
        Start::Accepted { .. } => Delivery::Started,
    })
}

impl Device {
    /// Stops the app, sends it the Intent, and waits for the activity.
    pub(crate) async fn send(&self, package: &str, intent: &Intent) -> Result<Delivery> {
        let call = Call { patience: 2, ..Call::counted("`am start`", |count| &mut count.launches) };
        if intent.arguments(package, self.info.api).is_none() && !self.info.jvm {
            let Some(jar) = self.helpers.sender() else { return Ok(Delivery::NoSender) };
            self.push(jar, SENDER_JAR).await?;
        }
        let command = words(package, intent, self.info.api).collect::<Vec<_>>().join(" ");
        let unexpected = match self.link.run(call, &command).await {
            Ok(output) => match delivery(&output.all()) {
                Some(delivery) => return Ok(delivery),
                None => Delivery::Refused(gist(&output.all())),
            },
            Err(super::DeviceError::Adb(AdbError::Timeout { .. })) => Delivery::TimedOut,
            Err(error) => return Err(error),
        };
        // It was the Intent's doing only if the device is well.
        self.probe().await.map(|()| unexpected)
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_pasted_line_gives_am_each_text_as_it_is() {
        let texts = [
            "",
            "a b",
            "$(echo x)",
            "`echo x`",
            "it's",
            "\"",
            "\\",
            "a!b",
            "x\ny",
            "*",
            "~",
            "#;&|",
        ];
        let intent = Intent {
            activity: "a.B$C".into(),
            categories: texts.map(String::from).into(),
            ..Intent::default()
        };
        // Like the real one, this `adb` joins its arguments with spaces for a second shell.
        let stand_ins = r#"am() { printf '%s\0' "$@"; }; adb() { shift; eval "$*"; }"#;
        let script = format!("{stand_ins}; {}", adb_command("a", &intent, 34));
        let output = Command::new("sh").args(["-c", &script]).output().unwrap();
        let expected =
            format!("start\0-S\0-W\0{}\0", intent.arguments("a", 34).unwrap().join("\0"));
        assert_eq!(String::from_utf8(output.stdout).unwrap(), expected);
    }

    #[test]
    fn the_answers_of_am_are_told_apart() {
        let after = |rest| {
            delivery(&format!("Stopping: a\nStarting: Intent {{ act=does not exist }}\n{rest}"))
        };
        assert_eq!(
            after("Status: ok\nLaunchState: UNKNOWN (0)\nComplete"),
            Some(Delivery::Started)
        );
        assert_eq!(after("Status: timeout\nComplete"), Some(Delivery::TimedOut));
        let missing = after("Error type 3\nError: Activity class {a/a.B} does not exist.");
        assert!(matches!(missing, Some(Delivery::Refused(why)) if why.contains("{a/a.B}")));
        let denied = after(
            "java.lang.SecurityException: Permission Denial: starting Intent { act=} cmp=a/.B } \
             from null (pid=77, uid=2000) requires a.STAFF",
        );
        let reason = "Permission Denial: starting the Intent requires a.STAFF";
        assert!(matches!(denied, Some(Delivery::Refused(why)) if why.ends_with(reason)));
        assert_eq!(delivery("cmd: Can't find service: activity"), None);
    }
}
