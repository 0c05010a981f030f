//! `tandem inspect screen` and `tandem inspect logcat`: what Tandem reads from a device's output.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use serde_json::json;
use tandem_agent::device::dialogs::{self, ErrorKind};
use tandem_analysis::logcat;
use tandem_shared::{
    outcome::Exit,
    screen::{MAX_BYTES, Node, Screen},
    text,
};

use crate::{failure::OrBadInput, output};

const LARGEST_LOG: u64 = 256 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// The file, or - for standard input
    file: PathBuf,
    /// Print the result as JSON
    #[arg(long, env = "TANDEM_JSON")]
    json: bool,
}

pub fn screen(args: &Args) -> anyhow::Result<Exit> {
    let screen = read(&args.file, |file| Ok(Screen::parse(text::read_lossy(file, MAX_BYTES)?)?))?;
    let packages: BTreeSet<_> = screen.roots().map(|root| &*screen.nodes[root].package).collect();
    let clickable = screen.nodes.iter().filter(|node| node.clickable).count();
    let dialog = dialogs::error_dialog(&screen)
        .map(|dialog| if dialog.kind == ErrorKind::Anr { "anr" } else { "crash" })
        .or(dialogs::permission_prompt(&screen).map(|_| "permission"));
    let is_widget = |node: &&Node| !node.label().is_empty() || !abilities(node).is_empty();
    let widgets = screen.nodes.iter().filter(is_widget);
    if args.json {
        let widgets = widgets.map(|node| {
            json!({
                "class": node.class,
                "id": node.resource_id,
                "label": node.label(),
                "bounds": node.bounds,
                "takes": abilities(node),
            })
        });
        output::json(&json!({
            "rotation": screen.rotation,
            "nodes": screen.nodes.len(),
            "clickable": clickable,
            "packages": packages,
            "dialog": dialog,
            "widgets": widgets.collect::<Vec<_>>(),
        }))?;
        return Ok(Exit::Clean);
    }
    output::line(format_args!(
        "{}: {} nodes, {clickable} clickable, rotation {}{}\n",
        output::plain(&Vec::from_iter(packages).join(", ")),
        screen.nodes.len(),
        screen.rotation,
        dialog.map(|kind| format!(", the system's {kind} dialog")).unwrap_or_default(),
    ))?;
    let row = |node: &Node| {
        let (class, id) = (node.short_class().to_owned(), node.short_id().to_owned());
        [class, id, abilities(node).join(" "), node.label().to_owned()]
    };
    output::table(["CLASS", "ID", "TAKES", "LABEL"], widgets.map(row))?;
    Ok(Exit::Clean)
}

fn abilities(node: &Node) -> Vec<&'static str> {
    let all = [
        (node.clickable, "tap"),
        (node.long_clickable, "long_tap"),
        (node.scrollable, "scroll"),
        (node.is_editable(), "type"),
    ];
    all.into_iter().filter_map(|(able, name)| able.then_some(name)).collect()
}

pub fn logcat(args: &Args) -> anyhow::Result<Exit> {
    let log = read(&args.file, |file| {
        let mut file = file.take(LARGEST_LOG + 1);
        let log = logcat::read(&mut file)?;
        ensure!(file.limit() > 0, "it is larger than {} MiB", LARGEST_LOG >> 20);
        ensure!(
            log.lines > 0 || log.other_lines == 0,
            "no line is in a format of logcat's; save the log with `adb logcat -d -v threadtime`"
        );
        Ok(log)
    })?;
    if args.json {
        let crashes = log.crashes.iter().map(|logged| {
            let mut crash = json!(logged.crash);
            crash["time"] = json!(Some(&logged.time).filter(|time| !time.is_empty()));
            crash
        });
        output::json(&json!({"lines": log.lines, "crashes": crashes.collect::<Vec<_>>()}))?;
    } else if log.crashes.is_empty() {
        output::line(format_args!("No crash or ANR in {} lines", log.lines))?;
    } else {
        let rows = log.crashes.into_iter().map(|logcat::Logged { time, crash }| {
            let pid = crash.pid.map(|pid| pid.to_string()).unwrap_or_default();
            [time, format!("{:?}", crash.kind).to_lowercase(), crash.process, pid, crash.signature]
        });
        output::table(["TIME", "KIND", "PROCESS", "PID", "SIGNATURE"], rows)?;
    }
    Ok(Exit::Clean)
}

fn read<T>(
    path: &Path,
    parse: impl FnOnce(Box<dyn Read>) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let file: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ => Box::new(
            File::open(path)
                .with_context(|| format!("cannot read {}", path.display()))
                .or_bad_input()?,
        ),
    };
    parse(file).with_context(|| format!("cannot use {}", path.display())).or_bad_input()
}
