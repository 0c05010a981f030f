//! What `tandem tarpits` writes: the regions, the rules that avoid them, and the timeline page.

mod drawing;
mod page;

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
};

use serde::Serialize;
use serde_json::{Value, json};
use tandem_analysis::kinds::explore::tarpits::{Kind, Region, Timeline, vet::Answers};
use tandem_shared::{
    rules::{Rule, RuleSet},
    stored::{FormatError, Stored},
};

use crate::{
    FolderError,
    folder::{create_dir, write},
    summary::{counted, one_line},
};

/// The analysis of some traces.
#[derive(Debug, Default)]
pub struct Tarpits {
    pub timelines: Vec<Timeline>,
    /// What could not be read, each by name.
    pub problems: Vec<String>,
    /// With VET's detectors: the content of each of its files, by path.
    vet: Option<BTreeMap<PathBuf, Value>>,
}

impl Tarpits {
    /// VET's answers, in the order of their traces. Each app keeps `top` regions of each trace.
    pub fn of_vet(answers: Vec<Answers>, top: usize) -> Self {
        let mut files = BTreeMap::new();
        let mut by_app: BTreeMap<String, (Vec<_>, Vec<_>)> = BTreeMap::new();
        let mut timelines = Vec::new();
        let path = |folder: &str, name: &str| Path::new(folder).join(format!("{name}.json"));
        for answers in answers {
            let id = &answers.timeline.trace;
            files.insert(path("detect_partition", id), json!(answers.partition));
            files.insert(path("detect_trapped", id), json!(answers.trapped));
            files.insert(path("screens", id), answers.screens);
            let app = id.rsplit_once('-').map_or(id.as_str(), |(app, _run)| app);
            let (actions, rules) = by_app.entry(format!("{app}-top{top}")).or_default();
            actions.extend(answers.actions);
            rules.extend(answers.rules);
            timelines.push(answers.timeline);
        }
        for (name, (actions, rules)) in by_app {
            files.insert(path("prevent_actions", &name), json!(actions));
            files.insert(path("rules", &name), json!(rules));
        }
        Self { timelines, problems: Vec::new(), vet: Some(files) }
    }

    /// The content of `tarpits.json`.
    pub fn json(&self) -> impl Serialize {
        let trace = |it: &Timeline| {
            let (steps, screens) = (it.visits.len(), it.screens());
            json!({"trace": it.trace, "steps": steps, "screens": screens, "millis": it.millis()})
        };
        json!({
            "format": 1,
            "detector": if self.vet.is_some() { "vet" } else { "tandem" },
            "regions": self.regions().collect::<Vec<_>>(),
            "traces": self.timelines.iter().map(trace).collect::<Vec<_>>(),
            "problems": self.problems,
        })
    }

    /// Writes every file into `folder`, and returns the page's path.
    pub fn write(&self, folder: &Path) -> Result<PathBuf, FolderError> {
        let is_ours = || folder.join("tarpits.json").exists();
        let _lock = crate::destination::take(folder, is_ours, &["index.html", "rules.json"])?;
        let write_json = |name: &Path, bytes: Result<Vec<u8>, FormatError>| {
            let path = folder.join(name);
            create_dir(path.parent().unwrap_or(folder))?;
            write(
                &path,
                bytes.map_err(|source| FolderError::Format { path: path.clone(), source })?,
            )
        };
        let damaged = |source| FormatError::Damaged { what: "list of tarpits", source };
        write_json("tarpits.json".as_ref(), serde_json::to_vec(&self.json()).map_err(damaged))?;
        match &self.vet {
            None => write_json("rules.json".as_ref(), self.rules().encode())?,
            Some(files) => {
                for (name, content) in files {
                    write_json(name, Ok(content.to_string().into_bytes()))?;
                }
            }
        }
        let path = folder.join("index.html");
        write(&path, page::render(self).into_string())?;
        Ok(path)
    }

    fn regions(&self) -> impl Iterator<Item = &Region> {
        self.timelines.iter().flat_map(|timeline| &timeline.regions)
    }

    /// Each rule once, with the time that its regions cost in all traces, the costliest first.
    fn ranked_rules(&self) -> Vec<(&Rule, u64)> {
        let mut costs: BTreeMap<String, (&Rule, u64)> = BTreeMap::new();
        for region in self.regions() {
            for rule in &region.rules {
                let (_, cost) = costs.entry(json!(rule).to_string()).or_insert((rule, 0));
                *cost = cost.saturating_add(region.millis);
            }
        }
        let mut rules: Vec<_> = costs.into_values().collect();
        rules.sort_by_key(|&(rule, cost)| (Reverse(cost), matches!(rule, Rule::Restart { .. })));
        rules
    }

    fn rules(&self) -> RuleSet {
        RuleSet { rules: self.ranked_rules().into_iter().map(|(rule, _)| rule.clone()).collect() }
    }

    fn headline(&self) -> String {
        let stalls = self.regions().filter(|region| region.kind == Kind::Stall).count();
        let found = match (self.regions().count() - stalls, stalls) {
            _ if self.timelines.is_empty() => return "No trace could be read".to_owned(),
            (0, 0) => "No tarpits".to_owned(),
            (tarpits, 0) => counted(tarpits, "tarpit"),
            (0, _) => counted(stalls, "stall"),
            (tarpits, _) => {
                format!("{} and {}", counted(tarpits, "tarpit"), counted(stalls, "stall"))
            }
        };
        format!("{found} in {}", counted(self.timelines.len(), "trace"))
    }
}

/// A line for each region, then the totals.
impl fmt::Display for Tarpits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for timeline in &self.timelines {
            for region in &timeline.regions {
                let (kind, when) = (region.kind.to_string(), when(timeline, region));
                let line = format!("{}  {kind:9}  {when}  {}", region.trace, what(region));
                writeln!(f, "{}", one_line(&line))?;
            }
        }
        f.write_str(&self.headline())
    }
}

/// A time since the start of a run, as on a stopwatch.
fn clock(millis: u64) -> String {
    let seconds = millis / 1000;
    format!("{:02}:{:02}", seconds / 60, seconds % 60)
}

fn start(timeline: &Timeline) -> u64 {
    timeline.visits.first().map_or(0, |first| first.millis)
}

/// A region's ends, counted from the start of its run. A last stall lasts until the planned end.
fn extent(timeline: &Timeline, region: &Region) -> [u64; 2] {
    let end = region.end.max(region.begin.saturating_add(region.millis));
    [region.begin, end].map(|time| time.saturating_sub(start(timeline)))
}

fn when(timeline: &Timeline, region: &Region) -> String {
    extent(timeline, region).map(clock).join(" to ")
}

fn what(region: &Region) -> String {
    let size =
        format!("{} on {}", counted(region.steps, "step"), counted(region.screens, "screen"));
    match &region.action {
        Some(action) => format!("{size}, after: {}", action.text),
        None if region.kind != Kind::Stall => size,
        None if region.begin == region.end => "The run ended early".to_owned(),
        None => "No action was taken".to_owned(),
    }
}
