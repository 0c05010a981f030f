//! One run as a round's folder: its traces, its screens and its page.

use std::path::PathBuf;

use maud::{DOCTYPE, html};
use quick_xml::escape::escape;
use tandem_shared::{
    action::{Action, Step, Target},
    screen::Screen,
    strategy::{Strategy, Timing},
    trace::{Frame, Moment, Trace},
};

use super::{
    Evidence, file_name,
    lines::{Entry, INTERRUPT, Widget, action_name, spelling},
    load_screen,
    picture::{self, Marks},
};
use crate::{
    FolderError,
    folder::{create_dir, write},
};

/// SetDroid's two levels of finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Verdict {
    Wrong,
    Error,
}

/// One tick of SetDroid's step counter: a reset, or a moment of the trace.
struct Tick<'a> {
    entries: Vec<Entry>,
    moment: Option<&'a Moment>,
    sightings: Vec<&'a str>,
    verdict: Option<Verdict>,
}

pub(super) struct Round<'a> {
    folder: PathBuf,
    /// As they stand in file names, the reference first.
    serials: [String; 2],
    /// Step `n` is at `n - 1`.
    ticks: Vec<Tick<'a>>,
}

fn frames(moment: &Moment) -> [Option<&Frame>; 2] {
    [moment.reference.as_ref(), moment.mutant.as_ref()]
}

/// The widget's line in the dump, or one made up from its description if the dump is lost.
fn widget(target: &Target, moment: &Moment, screen: Option<&Screen>) -> Widget {
    let bounds = moment.reference.as_ref().and_then(|frame| frame.acted_on);
    let found = screen.and_then(|screen| {
        let node = screen.nodes.iter().rfind(|node| {
            Some(node.bounds) == bounds
                && node.class == target.class
                && node.resource_id == target.resource_id
        })?;
        let before = &screen.xml[..node.tag.start];
        let indent = &before[before.trim_end_matches([' ', '\t']).len()..];
        let tag = screen.xml[node.tag.clone()].replace('\n', "&#10;").replace('\r', "&#13;");
        Some(Widget {
            line: format!("{indent}{tag}"),
            text: node.text.clone(),
            description: node.description.clone(),
        })
    });
    found.unwrap_or_else(|| {
        let [text, id, class] = [&target.label, &target.resource_id, &target.class]
            .map(|value| escape(value).replace('\n', "&#10;").replace('\r', "&#13;"));
        Widget {
            line: format!(
                r#"<node text="{text}" resource-id="{id}" class="{class}" bounds="[0,0][0,0]" />"#
            ),
            text: target.label.clone(),
            description: String::new(),
        }
    })
}

/// `changed` holds the strategies in force, the latest last.
fn entry<'a>(
    moment: &'a Moment,
    before: Option<&Screen>,
    changed: &mut Vec<&'a Strategy>,
) -> Entry {
    let mut entry = Entry::shared(&action_name(&moment.step));
    entry.mutant_only = !matches!(moment.step, Step::Event(_));
    match &moment.step {
        Step::Event(action) => {
            entry.widget = action.target().map(|target| widget(target, moment, before));
            if let Action::Type { text, .. } = action {
                entry.text = Some(text.clone());
            }
        }
        Step::Inject { strategy } | Step::Interrupt { strategy } => {
            entry.text =
                matches!(moment.step, Step::Interrupt { .. }).then(|| INTERRUPT.to_owned());
            changed.extend(stays_changed(strategy).then_some(strategy));
        }
        Step::Restore { strategy } => {
            // SetDroid has one strategy at a time, and so no need to say which it restores.
            entry.text = (changed.last() != Some(&strategy)).then(|| spelling(strategy));
            changed.retain(|other| *other != strategy);
        }
    }
    entry
}

pub(super) fn stays_changed(strategy: &Strategy) -> bool {
    matches!(strategy.timing(), Timing::Lazy | Timing::Held(_))
}

impl<'a> Round<'a> {
    pub fn new(
        folder: PathBuf,
        trace: &'a Trace,
        verdict_on: &dyn Fn(&str) -> Option<Verdict>,
        evidence: Evidence<'_>,
    ) -> Result<Self, FolderError> {
        let mut ticks = Vec::new();
        for episode in &trace.episodes {
            let entries = vec![Entry::shared("naturalscreen"), Entry::shared("clear")];
            ticks.push(Tick { entries, moment: None, sightings: Vec::new(), verdict: None });
            let (mut before, mut changed) = (None, Vec::new());
            for (position, moment) in episode.moments.iter().enumerate() {
                let screen = before.map(|id| load_screen(id, evidence)).transpose()?.flatten();
                let here = episode.sightings.iter().filter(|(at, _)| *at == position);
                let sightings: Vec<_> = here.map(|(_, id)| id.as_str()).collect();
                ticks.push(Tick {
                    entries: vec![entry(moment, screen.as_ref(), &mut changed)],
                    moment: Some(moment),
                    verdict: sightings.iter().filter_map(|id| verdict_on(id)).max(),
                    sightings,
                });
                before = moment.reference.as_ref().map(|frame| frame.screen).or(before);
            }
        }
        let suffix = if trace.reference == trace.mutant { "-mutant" } else { "" };
        let serials = [file_name(&trace.reference), file_name(&trace.mutant) + suffix];
        // What an earlier, longer round of this number left would pass for part of this one.
        if folder.join("trace.txt").exists() {
            std::fs::remove_dir_all(&folder)
                .map_err(|source| FolderError::Write { path: folder.clone(), source })?;
        }
        create_dir(&folder.join("screen"))?;
        Ok(Self { folder, serials, ticks })
    }

    fn steps(&self) -> impl Iterator<Item = (usize, &Tick<'a>)> {
        (1..).zip(&self.ticks)
    }

    /// The id of each thing seen, with its step.
    pub fn sightings(&self) -> impl Iterator<Item = (usize, &'a str)> {
        self.steps().flat_map(|(step, tick)| tick.sightings.iter().map(move |id| (step, *id)))
    }

    fn snapshot(&self, step: usize, side: usize, extension: &str) -> String {
        format!("screen/{step}.0_{}.{extension}", self.serials[side])
    }

    pub(crate) fn mutant_dump(&self, step: usize) -> PathBuf {
        self.folder.join(self.snapshot(step, 1, "xml"))
    }

    /// Everything from the last reset to step `last`. An error ends with its event.
    pub fn block(&self, last: usize, verdict: Verdict) -> String {
        let first = self.ticks[..last].iter().rposition(|tick| tick.moment.is_none()).unwrap_or(0);
        let mut lines = String::new();
        for (step, tick) in self.steps().take(last).skip(first) {
            lines.extend(tick.entries.iter().map(|entry| entry.block_lines(step)));
            if step < last || verdict == Verdict::Wrong {
                lines += &Entry::shared("save_state").block_lines(step);
            }
        }
        lines
    }

    pub(crate) fn write_trace(&self) -> Result<(), FolderError> {
        let (mut trace, mut readable) = (String::new(), String::new());
        for (step, tick) in self.steps() {
            for entry in &tick.entries {
                trace += &entry.trace_lines(step);
                readable += &entry.readable_line(step, tick.verdict == Some(Verdict::Error));
            }
            trace += &Entry::shared("save_state").trace_lines(step);
        }
        write(&self.folder.join("trace.txt"), trace)?;
        write(&self.folder.join("read_trace.txt"), readable)
    }

    pub(crate) fn write_screens(
        &self,
        pictures: &mut picture::Cache,
        evidence: Evidence<'_>,
    ) -> Result<(), FolderError> {
        for (step, tick) in self.steps() {
            let next = self.ticks.get(step).and_then(|next| next.moment);
            for (side, frame) in tick.moment.into_iter().flat_map(frames).enumerate() {
                let Some(frame) = frame else { continue };
                if let Some(xml) = evidence(frame.screen).map_err(FolderError::Evidence)? {
                    write(&self.folder.join(self.snapshot(step, side, "xml")), xml)?;
                }
                let target = next.and_then(|next| {
                    Some((frames(next)[side]?.acted_on?, picture::colour(&next.step)))
                });
                let marks = Marks { target, verdict: tick.verdict };
                if let Some(id) = frame.screenshot
                    && let Some(png) =
                        pictures.draw(id, marks, evidence).map_err(FolderError::Evidence)?
                {
                    write(&self.folder.join(self.snapshot(step, side, "png")), png)?;
                }
            }
        }
        Ok(())
    }

    /// Call it after [`Self::write_screens`].
    pub(crate) fn write_page(&self, number: u64) -> Result<(), FolderError> {
        let image = |step, side| {
            let name = self.snapshot(step, side, "png");
            html! {
                @if self.folder.join(&name).exists() { img src=(name) width="250" height="400" loading="lazy"; }
                @else { div { "No screenshot" } }
            }
        };
        let style = "ul{display:flex;gap:12px;overflow-x:auto;list-style:none;font-family:sans-serif;text-align:center}\
                     li div{width:250px;line-height:400px;background:#8882}";
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head { meta charset="utf-8"; title { "Round " (number) } style { (style) } }
                body { ul #menu { @for (step, _) in self.steps().filter(|(_, tick)| tick.moment.is_some()) {
                    @let next = self.ticks.get(step).and_then(|next| next.entries.last());
                    li { (image(step, 0)) p { (step) ".0::" (next.map_or("", |next| &next.action)) } (image(step, 1)) }
                } } }
            }
        };
        write(&self.folder.join(format!("{number}_trace.html")), page.into_string())
    }
}
