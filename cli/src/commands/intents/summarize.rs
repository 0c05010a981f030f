//! `tandem intents summarize`: what each exported activity reads from its Intent.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::Context;
use tandem_analysis::kinds::intents::analyse::{ActivitySummary, Input, Inputs, Rules, Summary};
use tandem_shared::outcome::Exit;

use super::exposure::{RuleArgs, write_json};
use crate::{
    commands::inspect_apk::read_with,
    failure::{OrBadInput, bad_input},
    output,
};

const COMPONENT_MODEL: &str = "ComponentModel.json";
const PARAM_SUMMARY: &str = "paramSummary.json";
const MAX_TEXT_MIB: usize = 32;

#[derive(clap::Args)]
pub struct Args {
    /// The app's base APK; or ICCBot's ComponentModel.json, or the folder that holds it
    file: PathBuf,
    /// Write ComponentModel.json and paramSummary.json into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Show the activities that are not exported too
    #[arg(long)]
    all: bool,
    /// Print the result as JSON, with every activity
    #[arg(long, env = "TANDEM_JSON")]
    json: bool,
    #[command(flatten)]
    rules: RuleArgs,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let summary = match iccbot_model(&args.file) {
        Some(_) if args.rules.wants_sarif() => {
            return Err(bad_input(
                "--sarif needs the APK: ICCBot's files do not say how activities are exported",
            ));
        }
        Some(model) => read_iccbot(&model)?,
        None => args.rules.summarize(&args.file)?,
    };
    if let Some(folder) = &args.out {
        write_json(&folder.join(COMPONENT_MODEL), &summary.component_model())?;
        write_json(&folder.join(PARAM_SUMMARY), &summary.param_summary())?;
    }
    if args.json { output::json(&summary) } else { print(&summary, args.all) }?;
    Ok(Exit::Clean)
}

/// From an APK, judged by the default rules, or from ICCBot's files.
pub fn load(path: &Path) -> anyhow::Result<Summary> {
    match iccbot_model(path) {
        Some(model) => read_iccbot(&model),
        None => read_with(path, |file| Summary::of_apk(file, &Rules::default())),
    }
}

/// The `ComponentModel.json` that a path stands for; none if it must be an APK.
fn iccbot_model(path: &Path) -> Option<PathBuf> {
    let is_json = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("json"));
    if path.is_dir() { Some(path.join(COMPONENT_MODEL)) } else { is_json.then(|| path.to_owned()) }
}

pub fn read_text(path: &Path) -> anyhow::Result<String> {
    let read = || tandem_shared::text::read_file(path, MAX_TEXT_MIB << 20);
    read().with_context(|| format!("cannot use {}", path.display())).or_bad_input()
}

fn read_iccbot(model: &Path) -> anyhow::Result<Summary> {
    let beside = Some(model.with_file_name(PARAM_SUMMARY)).filter(|path| path.exists());
    let paths = beside.as_deref().map(read_text).transpose()?;
    Summary::from_iccbot(&read_text(model)?, paths.as_deref())
        .with_context(|| format!("cannot use {}", model.display()))
        .or_bad_input()
}

fn print(summary: &Summary, all: bool) -> anyhow::Result<()> {
    for activity in summary.activities.iter().filter(|activity| all || activity.exported) {
        output::line(output::plain(&activity.name))?;
        for (label, lines) in facts(activity) {
            for (label, line) in [label].into_iter().chain(std::iter::repeat("")).zip(lines) {
                output::line(format_args!("  {label:11}{}", output::plain(&line)))?;
            }
        }
        output::line("")?;
    }
    let exported = || summary.activities.iter().filter(|activity| activity.exported);
    let reading = exported().filter(|activity| activity.read != Inputs::default()).count();
    let with_gaps = exported().filter(|activity| !activity.gaps.is_empty()).count();
    output::line(format_args!(
        "{}: {} of {} activities exported; {reading} of those reading the Intent, {with_gaps} incomplete",
        output::plain(&summary.package),
        exported().count(),
        summary.activities.len(),
    ))
}

fn facts(activity: &ActivitySummary) -> [(&'static str, Vec<String>); 7] {
    let verdict = activity.verdict.as_ref();
    let verdict = verdict.map(|it| format!("{}, rule {}: {}", it.class, it.rule, it.evidence));
    let reach = [(!activity.exported, "not exported"), (activity.disabled, "disabled")];
    let reach = reach.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| text.to_owned());
    let paths = activity.paths.iter().filter(|path| path.inputs.len() > 1);
    let mut read = describe(&activity.read);
    if read.is_empty() && activity.gaps.is_empty() {
        read.push("nothing".into());
    }
    [
        ("Exposure", verdict.into_iter().chain(reach).collect()),
        ("Permission", Vec::from_iter(activity.permission.clone())),
        ("Accepts", describe(&activity.declared)),
        ("Is sent", describe(&activity.sent)),
        ("Reads", read),
        ("Together", paths.map(|path| joined(&path.inputs, " + ")).collect()),
        ("Incomplete", activity.gaps.iter().map(ToString::to_string).collect()),
    ]
}

fn joined(items: impl IntoIterator<Item = impl ToString>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// A line for each input.
fn describe(inputs: &Inputs) -> Vec<String> {
    let with_constants = |name: String, constants: &BTreeSet<String>| {
        let shown = constants.iter().map(|text| if text.is_empty() { "\"\"" } else { text });
        if constants.is_empty() { name } else { format!("{name}: {}", joined(shown, ", ")) }
    };
    let parts = Input::FIELDS.into_iter().chain(inputs.queries.keys().cloned().map(Input::Query));
    let parts = parts.filter_map(|input| {
        let values = inputs.values(&input).filter(|values| !values.is_empty())?;
        Some(with_constants(input.to_string(), &values.constants))
    });
    let extras = inputs.extras.iter().map(|extra| {
        let types =
            if extra.types.is_empty() { "any type".into() } else { joined(&extra.types, " or ") };
        let types = joined([&types].into_iter().chain(&extra.class), ", ");
        with_constants(format!("{} ({types})", extra.input()), &extra.constants)
    });
    parts.chain(extras).collect()
}
