//! An uncaught Java or Kotlin exception.

use tandem_shared::crash::{Crash, CrashKind};

/// Frames in these packages say little about which defect it is.
const PLATFORM: [&str; 10] = [
    "android.",
    "androidx.",
    "com.android.internal.",
    "com.google.android.material.",
    "dalvik.",
    "java.",
    "javax.",
    "kotlin.",
    "kotlinx.",
    "libcore.",
];

/// One exception of a `Caused by` chain.
struct Thrown<'a> {
    class: &'a str,
    message: String,
    methods: Vec<&'a str>,
}

impl<'a> Thrown<'a> {
    fn new(header: &'a str) -> Self {
        let (class, message) = header.split_once(':').unwrap_or((header, ""));
        Self { class: class.trim(), message: message.trim().to_owned(), methods: Vec::new() }
    }
}

pub(super) fn read(texts: &[&str], writer: Option<u32>) -> Option<Crash> {
    let (title, mut body) = texts.split_first()?;
    let mut process = if title.contains("IN SYSTEM PROCESS") { "system_server" } else { "" };
    let mut pid = writer;
    if let Some((line, rest)) = body.split_first()
        && (line.starts_with("Process: ") || line.starts_with("PID: "))
    {
        let (name, number) = line.split_once("PID: ").unwrap_or((line, ""));
        process = name.trim_start_matches("Process: ").trim_end_matches([',', ' ']);
        pid = number.trim().parse().ok().or(writer);
        body = rest;
    }
    of_stack(body, process, pid)
}

/// The same crash with another text for its stack.
pub(crate) fn with_stack(crash: &Crash, stack: &str) -> Option<Crash> {
    of_stack(&stack.lines().collect::<Vec<_>>(), &crash.process, crash.pid)
}

fn of_stack(body: &[&str], process: &str, pid: Option<u32>) -> Option<Crash> {
    let chain = chain(body);
    let outermost = chain.first()?;
    Some(Crash {
        kind: CrashKind::Java,
        process: process.to_owned(),
        pid,
        exception: outermost.class.to_owned(),
        message: outermost.message.clone(),
        causes: chain[1..].iter().map(|cause| cause.class.to_owned()).collect(),
        signature: signature(&chain)?,
        stack: body.join("\n"),
    })
}

fn chain<'a>(body: &[&'a str]) -> Vec<Thrown<'a>> {
    let mut chain: Vec<Thrown> = Vec::new();
    let mut suppressed = false;
    for line in body.iter().filter(|line| !line.trim().is_empty()) {
        let Some(current) = chain.last_mut() else {
            chain.push(Thrown::new(line));
            continue;
        };
        // The causes of a suppressed exception are indented, and so do not match here.
        if let Some(header) = line.strip_prefix("Caused by: ") {
            chain.push(Thrown::new(header));
            suppressed = false;
        } else if suppressed || line.trim_start().starts_with("Suppressed: ") {
            suppressed = true;
        } else if let Some((method, _)) =
            line.trim_start().strip_prefix("at ").and_then(|frame| frame.split_once('('))
        {
            current.methods.push(method);
        } else if current.methods.is_empty() && !line.trim_start().starts_with("... ") {
            current.message.extend(["\n", line]);
        }
    }
    chain
}

/// The root cause's class, and the innermost method that is the app's own.
fn signature(chain: &[Thrown]) -> Option<String> {
    let class = chain.last()?.class;
    let innermost_first = || chain.iter().rev().flat_map(|thrown| &thrown.methods);
    let own = innermost_first().find(|method| !PLATFORM.iter().any(|p| method.starts_with(p)));
    Some(match own.or_else(|| innermost_first().next()) {
        Some(method) => format!("{class} at {}", without_compiler_numbers(method)),
        None => class.to_owned(),
    })
}

/// Lambdas and anonymous classes are numbered anew in each build.
fn without_compiler_numbers(method: &str) -> String {
    let stable = |name: &str| -> String {
        let mut parts = name.split('$');
        let outer = parts.next().unwrap_or_default();
        let inner = parts.map(|part| part.trim_end_matches(|c: char| c.is_ascii_digit()));
        std::iter::once(outer).chain(inner).collect::<Vec<_>>().join("$")
    };
    method.split('.').map(stable).collect::<Vec<_>>().join(".")
}
