//! The answers of the activity and window managers.

use super::word_after;
use crate::device::error::gist;

/// An activity that is running.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Activity {
    pub package: String,
    /// The full name of its class.
    pub class: String,
    pub task: Option<u32>,
}

impl Activity {
    /// Reads `ActivityRecord{HASH u0 PKG/CLASS tTASK}` wherever it stands in `line`.
    fn parse(line: &str) -> Option<Self> {
        let record = line.split_once("ActivityRecord{")?.1;
        let mut words = record.split_whitespace().skip(2).map(|word| word.trim_end_matches('}'));
        let (package, class) = words.next()?.split_once('/')?;
        let prefix = if class.starts_with('.') { package } else { "" };
        Some(Self {
            package: package.to_owned(),
            class: format!("{prefix}{class}"),
            task: words.next().and_then(|word| word.strip_prefix('t')?.parse().ok()),
        })
    }
}

/// The activity in front, from `dumpsys activity activities` or `dumpsys window`.
pub(in crate::device) fn resumed_activity(text: &str) -> Option<Activity> {
    // The first form is the display's; the others come once for each stack or task.
    ["ResumedActivity:", "topResumedActivity=", "mResumedActivity:", "mFocusedApp="]
        .iter()
        .find_map(|key| {
            text.lines().filter(|line| line.trim_start().starts_with(key)).find_map(Activity::parse)
        })
}

/// The display's quarter turns, from `dumpsys window`.
pub(in crate::device) fn rotation(text: &str) -> Option<&str> {
    // Configurations have `mRotation=ROTATION_0`, and may be out of date.
    let values = text.split_whitespace().filter_map(|word| word.strip_prefix("mRotation="));
    values.into_iter().find(|value| matches!(*value, "0" | "1" | "2" | "3"))
}

/// The scale in force, from `dumpsys activity activities`.
pub(in crate::device) fn font_scale(text: &str) -> Option<f32> {
    word_after(text.split_once("mGlobalConfig")?.1, "={")?.parse().ok()
}

/// The first line that is a component of `package`, from `resolve-activity --brief`.
pub(in crate::device) fn component_of(text: &str, package: &str) -> Option<String> {
    let is_ours = |line: &&str| line.split_once('/').is_some_and(|(owner, _)| owner == package);
    text.lines().map(str::trim).find(is_ours).map(str::to_owned)
}

/// An app's topmost task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::device) struct Task {
    pub id: u32,
    pub split: bool,
}

impl Task {
    /// Reads `am stack list` (up to API 27) or `dumpsys activity activities`.
    pub fn of(package: &str, text: &str) -> Option<Self> {
        let mut split = false;
        for line in text.lines().map(|line| line.trim_start_matches([' ', '*'])) {
            if let Some(stack) = line.strip_prefix("Stack id=") {
                split = stack.starts_with("3 ");
            } else if let Some((id, rest)) =
                line.strip_prefix("taskId=").and_then(|l| l.split_once(": "))
                && rest.starts_with(&format!("{package}/"))
            {
                return Some(Self { id: id.parse().ok()?, split });
            } else if ["Stack #", "RootTask #", "Task{"].iter().any(|start| line.starts_with(start))
            {
                let is_split = |mode| matches!(mode, "multi-window" | "split-screen-primary");
                split = word_after(line, " mode=").map_or(split, is_split);
            } else if line.starts_with("Hist ")
                && let Some(activity) = Activity::parse(line).filter(|a| a.package == package)
            {
                return Some(Self { id: activity.task?, split });
            }
        }
        None
    }
}

/// The answer of `am start`, whose exit status means nothing before Android 15.
#[derive(Debug, PartialEq, Eq)]
pub(in crate::device) enum Start<'a> {
    /// The app may still have died at once, and then there is no time.
    Accepted {
        state: Option<&'a str>,
        millis: Option<u32>,
    },
    Refused(String),
}

impl<'a> Start<'a> {
    /// None if the activity manager itself failed.
    pub fn parse(text: &'a str) -> Option<Self> {
        let refusals = [
            "does not exist",
            "unable to resolve",
            "Permission Denial",
            "Bad component name",
            "No activities found",
        ];
        if let Some(line) = text.lines().find(|line| refusals.iter().any(|r| line.contains(r))) {
            return Some(Self::Refused(gist(line.trim_start_matches("Error: "))));
        }
        let says = |start| text.lines().any(|line| line.starts_with(start));
        let failed = says("Error") || says("Exception") || says("cmd: ");
        (says("Starting: ") && !failed).then(|| Self::Accepted {
            state: word_after(text, "LaunchState:"),
            millis: word_after(text, "TotalTime:").and_then(|millis| millis.parse().ok()),
        })
    }
}
