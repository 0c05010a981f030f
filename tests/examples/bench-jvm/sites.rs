//! How many of the places with a known rotation defect a campaign confirms a finding at, and when.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::{BufRead, BufReader},
    path::Path,
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use anyhow::Context;
use serde::Deserialize;
use tandem_shared::{
    finding::{Finding, Status},
    result::ShardResult,
    stored::Stored,
};
use tandem_tests::tandem_with_jvm;

use crate::Args;

/// An entry of the file of known defects. Its name is that of the APK, without the extension.
#[derive(Deserialize)]
struct App {
    name: String,
    #[serde(default)]
    native_libs: Vec<String>,
    bugs: Vec<Bug>,
}

#[derive(Deserialize)]
struct Bug {
    /// The class without its package.
    activity: Option<String>,
    symptom: String,
}

/// An activity, and whether only a crash counts there.
type Site = (String, bool);

impl App {
    fn sites(&self) -> BTreeSet<Site> {
        let placed = self.bugs.iter().filter_map(|bug| Some((bug.activity.clone()?, bug)));
        let sites = placed.flat_map(|(activity, bug)| {
            [(activity.clone(), false), (activity, bug.symptom.starts_with("crash"))]
        });
        // JVM devices show little of an app that has native code, but often enough for its crash.
        sites.filter(|(_, is_crash)| *is_crash || self.native_libs.is_empty()).collect()
    }
}

fn is_at(finding: &Finding, (activity, only_crash): &Site) -> bool {
    finding.status == Status::Confirmed
        && finding.activity.rsplit('.').next() == Some(activity)
        && (finding.kind.is_crash() || !only_crash)
}

/// What the shards of a running campaign have stored so far.
fn stored_findings(folder: &Path) -> Vec<Finding> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let findings = files.flat_map(|path| match path.ends_with("partial.json") {
        true => {
            let result = fs::read(path).ok().and_then(|bytes| ShardResult::decode(&bytes).ok());
            result.unwrap_or_default().findings
        }
        false if path.is_dir() => stored_findings(&path),
        false => Vec::new(),
    });
    findings.collect()
}

/// The seconds from the start of the command until each site was confirmed. The campaign is
/// stopped when its time is up, or when nothing is left to find.
fn campaign(
    args: &Args,
    apk: &Path,
    out: &Path,
    sites: &BTreeSet<Site>,
) -> anyhow::Result<BTreeMap<Site, u64>> {
    fs::remove_dir_all(out).ok();
    let mut command = tandem_with_jvm()?;
    command.args(["run", "--jvm", "--strategy", "rotate", "--runs", "1000", "--seed"]);
    command.arg(args.seed.to_string()).arg("--apk").arg(apk).arg("--out").arg(out);
    let (start, mut found) = (Instant::now(), BTreeMap::new());
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    let said = BufReader::new(child.stderr.take().context("the command has no output")?);
    let (announce, announced) = mpsc::channel();
    thread::spawn(move || {
        for _ in said.lines().map_while(Result::ok).filter(|line| line.starts_with("found")) {
            announce.send(()).ok();
        }
    });
    let limit = Duration::from_secs(args.seconds);
    while found.len() < sites.len()
        && announced.recv_timeout(limit.saturating_sub(start.elapsed())).is_ok()
    {
        let findings = stored_findings(&out.join("artifacts/campaigns"));
        for site in sites.iter().filter(|site| findings.iter().any(|it| is_at(it, site))) {
            found.entry(site.clone()).or_insert(start.elapsed().as_secs());
        }
    }
    Command::new("kill").args(["-INT", &child.id().to_string()]).status()?;
    child.wait()?;
    Ok(found)
}

/// Says whether every site was confirmed.
pub fn run(args: &Args) -> anyhow::Result<bool> {
    let file = args.known.as_ref().context("`sites` needs --known")?;
    let known: Vec<App> = serde_json::from_slice(&fs::read(file)?)?;
    // For all findings and for crashes: how many were confirmed, and how many are known.
    let mut totals = [[0; 2]; 2];
    for (name, apk) in args.apps()? {
        let sites = known.iter().find(|app| app.name == name).map(App::sites).unwrap_or_default();
        if sites.is_empty() {
            continue;
        }
        let found = campaign(args, &apk, &args.out.join("sites").join(&name), &sites)?;
        for site @ (activity, is_crash) in &sites {
            let when =
                found.get(site).map_or("MISSED".to_owned(), |seconds| format!("{seconds} s"));
            println!("{name} {activity}{}: {when}", if *is_crash { " (crash)" } else { "" });
            totals[usize::from(*is_crash)][0] += usize::from(found.contains_key(site));
            totals[usize::from(*is_crash)][1] += 1;
        }
    }
    let [[sites, all_sites], [crashes, all_crashes]] = totals;
    println!(
        "\n{sites} of {all_sites} sites and {crashes} of {all_crashes} crashes within {} s.",
        args.seconds
    );
    Ok((sites, crashes) == (all_sites, all_crashes))
}
