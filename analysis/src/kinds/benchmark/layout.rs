//! How Themis names a bug's files, its APKs and its result folders.

use tandem_shared::kinds::benchmark::BugRef;

use super::BugFiles;

/// A run's log, in its folder.
pub const LOG_FILE: &str = "logcat.log";
const TIME_FILE: &str = "_testing_time_on_emulator.txt";
const INSTRUMENTED: &str = "instrumented-";

/// `instrumented-APP-#NUMBER.apk`
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ApkName {
    pub app: String,
    pub number: String,
    /// Whether the app logs pivot events.
    pub instrumented: bool,
}

impl ApkName {
    /// None if the name holds no bug's number.
    pub fn parse(name: &str) -> Option<Self> {
        let (app, number) = name.strip_suffix(".apk")?.rsplit_once('#')?;
        let bare = app.strip_prefix(INSTRUMENTED);
        let app = bare.unwrap_or(app).trim_end_matches(['-', '_']);
        let valid =
            !app.is_empty() && !number.is_empty() && number.bytes().all(|b| b.is_ascii_digit());
        valid.then(|| Self { app: app.into(), number: number.into(), instrumented: bare.is_some() })
    }

    /// What to call the APK of a campaign's bug.
    pub fn of(bug: &BugRef) -> Option<Self> {
        let (app, number) = bug.parts()?;
        Some(Self { app: app.into(), number: number.into(), instrumented: true })
    }

    /// Its bug's files, among the `names` in its app's folder.
    pub fn bug_files<'a>(&self, names: &'a [String]) -> BugFiles<&'a str> {
        let number = &self.number;
        let named = |wanted: String| names.iter().find(|name| name.eq_ignore_ascii_case(&wanted));
        let ending = format!("#{number}.txt");
        let stacks = names.iter().filter(|name| {
            name.to_lowercase().strip_suffix(&ending).is_some_and(|start| start.contains("stack"))
        });
        // Some bugs have a second stack, taken from the instrumented build.
        let stack = stacks
            .min_by_key(|name| (name.starts_with("instrumented") != self.instrumented, *name));
        let automaton =
            ["NFA", "DFA"].iter().find_map(|kind| named(format!("{number}-{kind}.jff")));
        BugFiles {
            automaton: automaton.map(String::as_str),
            configuration: named(format!("configuration-#{number}.json")).map(String::as_str),
            stack: stack.map(String::as_str),
        }
    }

    /// The names to give its bug's files.
    pub fn usual_files(&self) -> BugFiles<String> {
        let number = &self.number;
        BugFiles {
            automaton: Some(format!("{number}-NFA.jff")),
            configuration: Some(format!("configuration-#{number}.json")),
            stack: Some(format!("crash_stack_#{number}.txt")),
        }
    }
}

impl std::fmt::Display for ApkName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let prefix = if self.instrumented { INSTRUMENTED } else { "" };
        write!(f, "{prefix}{}-#{}.apk", self.app, self.number)
    }
}

/// `APK.TOOL.result`, and then anything.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunName {
    pub apk: ApkName,
    pub tool: String,
}

impl RunName {
    /// None if it is not the name of a result folder.
    pub fn parse(name: &str) -> Option<Self> {
        name.match_indices(".apk.").find_map(|(at, dot)| {
            let apk = ApkName::parse(&name[..at + dot.len() - 1])?;
            let (tool, _) = name[at + dot.len()..].split_once(".result")?;
            (!tool.is_empty()).then(|| Self { apk, tool: tool.into() })
        })
    }

    /// The file with the device's time at the start and the end.
    pub fn time_file(&self) -> String {
        let stem = match self.tool.to_lowercase().as_str() {
            "combodroid" => "combo".into(),
            "droidbot.dfs.greedy" => "droidbot".into(),
            other => other.to_owned(),
        };
        stem + TIME_FILE
    }

    /// The same among the `names` in a folder. Themis files Stoat's runs under Monkey's name, so
    /// another tool's will do if it is the only one.
    pub fn time_file_among<'a>(&self, names: &'a [String]) -> Option<&'a str> {
        let usual = self.time_file();
        let all: Vec<_> =
            names.iter().filter(|it| it.to_lowercase().ends_with(TIME_FILE)).collect();
        let only = all.first().filter(|_| all.len() == 1);
        all.iter().find(|name| name.eq_ignore_ascii_case(&usual)).or(only).map(|name| name.as_str())
    }
}

impl std::fmt::Display for RunName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}.result", self.apk, self.tool)
    }
}
