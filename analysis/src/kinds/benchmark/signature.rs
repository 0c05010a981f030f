//! What tells a bug's trace from others, derived from the stack that was pasted into its report.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use regex::Regex;

/// Themis's own idea of the platform, which its published matches depend on.
const PLATFORM: [&str; 10] = [
    "android.",
    "androidx.",
    "com.android.",
    "java.",
    "javax.",
    "dalvik.",
    "libcore.",
    "kotlin.",
    "kotlinx.",
    "sun.",
];
const FRAMES: usize = 3;

static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r"(?-u)\bat[ \t]+([!-'*-~]+\()",
        r"(?-u)\b((?:[A-Za-z_][\w$]*\.)+[\w$]*(?:Exception|Error))\b",
        r"(?-u)(?:Process: |ACRA caught an? \w+ for )([\w.]+)",
    ]
    .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
});

fn all<'a>(pattern: &Regex, text: &'a str) -> impl Iterator<Item = &'a str> {
    pattern.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str()))
}

/// Each frame up to its `(`, so without the line number, which changes from build to build.
fn frames(text: &str) -> impl Iterator<Item = &str> {
    all(&PATTERNS[0], text)
}

/// The first class that a trace names as thrown.
pub(super) fn exception(text: &str) -> Option<&str> {
    all(&PATTERNS[1], text).next()
}

pub(super) fn is_platform(frame: &[u8]) -> bool {
    PLATFORM.iter().any(|package| frame.starts_with(package.as_bytes()))
}

pub(super) struct Signature {
    /// A trace of the bug holds each of these.
    pub strings: Vec<String>,
    pub finders: Vec<Finder<'static>>,
    /// The app's package, if the stack names it.
    pub package: Option<String>,
}

impl Signature {
    /// None if the text has no Java frame.
    pub fn derive(stack: &str) -> Option<Self> {
        let mut parts = vec![String::new()];
        for line in stack.lines() {
            match parts.last_mut() {
                Some(part) if !line.starts_with("--") => part.extend([line, "\n"]),
                _ => parts.push(String::new()),
            }
        }
        parts.retain(|part| frames(part).next().is_some());
        let part = parts.iter().find(|part| part.contains("AndroidRuntime")).or(parts.first())?;

        let mut own: Vec<&str> = Vec::new();
        for frame in frames(part).filter(|frame| !is_platform(frame.as_bytes())) {
            if own.len() < FRAMES && !own.contains(&frame) {
                own.push(frame);
            }
        }
        if own.is_empty() {
            own.extend(frames(part).take(FRAMES));
        }
        let strings: Vec<_> = exception(part).into_iter().chain(own).map(str::to_owned).collect();
        Some(Self {
            finders: strings.iter().map(|string| Finder::new(string).into_owned()).collect(),
            strings,
            package: all(&PATTERNS[2], part).next().map(str::to_owned),
        })
    }
}
