mod code;
mod exposure;
mod files;

use std::{fs, process::Command, sync::LazyLock};

use super::*;
use crate::dex::Program;
use tandem_apk::{Activity, Apk};

const ACTIVITIES: [&str; 11] = [
    "Direct",
    "Child",
    "Sibling",
    "Result",
    "Kotlin",
    "Listening",
    "Link",
    "Looping",
    "Missing",
    "Idioms",
    "Constants",
];

static DEX: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    [
        concat!(include_str!("first.smali"), include_str!("idioms.smali")),
        include_str!("second.smali"),
    ]
    .map(assemble)
    .into()
});

static SAMPLE: LazyLock<Summary> = LazyLock::new(|| summarize(&DEX, &ACTIVITIES).unwrap());

fn assemble(source: &str) -> Vec<u8> {
    let call = "invoke-virtual {$2}, ACTIVITY->getIntent()INTENT\nmove-result-object $1";
    let pattern = regex::Regex::new(r"GET_INTENT\((\w\d), (\w\d)\)").unwrap();
    let words = [
        ("ACTIVITY", "Landroid/app/Activity;"),
        ("INTENT", "Landroid/content/Intent;"),
        ("BUNDLE", "Landroid/os/Bundle;"),
        ("URI", "Landroid/net/Uri;"),
        ("STRING", "Ljava/lang/String;"),
        ("OBJECT", "Ljava/lang/Object;"),
    ];
    let source = pattern.replace_all(source, call).into_owned();
    let source = words.iter().fold(source, |source, (word, class)| source.replace(word, class));
    let dir = tempfile::tempdir().unwrap();
    for (number, class) in source.split("\n.class ").skip(1).enumerate() {
        fs::write(dir.path().join(format!("{number}.smali")), format!(".class {class}")).unwrap();
    }
    let smali = Command::new("smali").args(["assemble", "-j", "1", "."]).current_dir(&dir).output();
    let complaints = String::from_utf8(smali.unwrap().stderr).unwrap();
    fs::read(dir.path().join("out.dex")).expect(&complaints)
}

fn activity(name: &str) -> Activity {
    Activity {
        name: format!("t.{name}"),
        exported_attr: Some(true),
        enabled: None,
        permission: None,
        alias_of: None,
        filters: Vec::new(),
        config_changes: Vec::new(),
        fixed_orientation: false,
    }
}

fn app(activities: impl IntoIterator<Item = Activity>) -> Apk {
    Apk { package: "t".into(), activities: activities.into_iter().collect(), ..Apk::default() }
}

fn summarize(code: &[Vec<u8>], activities: &[&str]) -> Option<Summary> {
    let apk = app(activities.iter().copied().map(activity));
    Some(Summary::of_program(&apk, &Program::read(code)?, &Rules::default()))
}

fn sample(name: &str) -> &'static ActivitySummary {
    SAMPLE.activities.iter().find(|activity| activity.name == format!("t.{name}")).unwrap()
}

fn joined(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(",")
}

/// Each input as `name types class =constants`.
fn lines(inputs: &Inputs) -> Vec<String> {
    let parts = Input::FIELDS.into_iter().chain(inputs.queries.keys().cloned().map(Input::Query));
    let parts = parts.filter_map(|input| {
        let values = inputs.values(&input).filter(|values| !values.is_empty())?;
        Some(format!("{input} ={}", joined(&values.constants)))
    });
    let extras = inputs.extras.iter().map(|extra| {
        let types = extra.types.iter().map(ToString::to_string).chain(extra.class.clone());
        format!("{} {} ={}", extra.input(), joined(types), joined(&extra.constants))
    });
    parts.chain(extras).map(|line| line.trim_end_matches([' ', '=']).to_owned()).collect()
}
