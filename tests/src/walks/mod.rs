//! Generated traces in VET's format, and the scoring of a detector against what was planted.

mod plan;

use std::{fs, io, path::Path};

use rand::{Rng, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

pub use plan::{Move, Plant, Planted, Walk};

impl Walk {
    /// Each step's time and file. A screen has `panels` panels of three views, and a list and a
    /// banner that change from one visit to the next.
    pub fn files(&self, panels: usize) -> impl Iterator<Item = (u64, String)> {
        let mut random = StdRng::seed_from_u64(0);
        self.steps.iter().map(move |&(time, screen, what)| {
            let (rows, has_banner) = (random.random_range(0..4), random.random_bool(0.2));
            (time, tree(screen, what, panels, rows, has_banner))
        })
    }

    /// Writes it as an unpacked trace.
    pub fn write(&self, folder: &Path, panels: usize) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        let mut files = self.files(panels);
        files.try_for_each(|(time, file)| fs::write(folder.join(format!("{time}.json")), file))
    }

    /// What was planted, as `{kind, action, begin, end}`.
    pub fn truth(&self) -> Vec<Value> {
        let entry = |&Planted { plant, action, begin, end }: &Planted| {
            let kind = format!("{plant:?}").to_lowercase();
            json!({"kind": kind, "action": action, "begin": begin, "end": end})
        };
        self.planted.iter().map(entry).collect()
    }
}

/// Three screens share each activity.
fn tree(screen: usize, what: Move, panels: usize, rows: usize, has_banner: bool) -> String {
    let view = |class: &str, id: &str, [row, rows]: [usize; 2], rest: &str| {
        let (top, bottom) = (row * 160, (row + rows) * 160);
        format!(
            r#"{{"idn":{},"id":"org.example.walk:id/{id}","hash":{},"class":"android.widget.{class}","ucls":"android.widget.{class}","bound":"[0,{top}][1080,{bottom}]","en":true{rest}}}"#,
            2_131_000_000 + id.bytes().map(usize::from).sum::<usize>(),
            40_000_000 + top,
        )
    };
    let text = |id: &str, row, words: &str| {
        view("TextView", id, [row, 1], &format!(r#","text":"{words}""#))
    };
    let button = |id: &str, row, words: &str, is_source: bool| {
        let source = if is_source { r#","is_source":true"# } else { "" };
        let rest = format!(r#","text":"{words}","vclk":"org.example.walk.Clicks"{source}"#);
        view("Button", &format!("{id}_{screen}"), [row, 1], &rest)
    };
    let group = |id: &str, span, inside: &[String]| {
        view("LinearLayout", id, span, &format!(r#","ch":[{}]"#, inside.join(",")))
    };
    let mut views = vec![text("title", 0, &format!("Screen {screen}")), "{}".to_owned()];
    views.extend((0..3).map(|number| {
        let is_source = matches!(what, Move::Button(pressed) if pressed % 3 == number);
        button(&format!("go{number}"), 1 + number, &format!("Go {number}"), is_source)
    }));
    views.push(button("door", 4, "Leave", what == Move::Door));
    let row = |number: usize| {
        let cells = ["name", "date", "size"].map(|cell| text(cell, 5 + number, "Item"));
        group("row", [5 + number, 1], &cells)
    };
    views.push(group("list", [5, 4], &(0..=rows).map(row).collect::<Vec<_>>()));
    views.extend(has_banner.then(|| text("banner", 9, "Try the new look")));
    views.extend((0..panels).map(|panel| {
        let cells = ["key", "value"].map(|it| text(&format!("{it}{panel}_{screen}"), 10, "Detail"));
        group(&format!("panel{panel}"), [10, 1], &cells)
    }));
    let rest = format!(
        r#","act_id":"org.example.walk.Page{}Activity","focus":true,"ua_type":{},"ch":[{}]"#,
        screen / 3,
        if what == Move::Back { 100 } else { 0 },
        views.join(",")
    );
    view("FrameLayout", "window", [0, 12], &rest)
}

/// How a detector's regions compare with the truth, over any number of traces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Score {
    pub planted: usize,
    pub reported: usize,
    /// One to one, at an intersection over union of 0.7 or more.
    pub matched: usize,
    /// Matched, and blamed on the very step that led in.
    pub blamed: usize,
    /// Traces without a tarpit, and those of them in which one was reported.
    pub healthy: usize,
    pub accused: usize,
    /// Planted, reported, and reported at the right step.
    pub stalls: [usize; 3],
}

impl Score {
    /// Adds a trace: what was planted in it, and its entries in `tarpits.json`.
    pub fn add(&mut self, truth: &[Value], regions: &[Value]) {
        let is_stall = |it: &&Value| it["kind"] == "stall";
        let (stalls, mut planted): (Vec<_>, Vec<_>) = truth.iter().partition(is_stall);
        planted.retain(|it| it["kind"] != "burst");
        let (stalled, mut reported): (Vec<_>, Vec<_>) = regions.iter().partition(is_stall);
        self.stalls[0] += stalls.len();
        self.stalls[1] += stalled.len();
        let is_found = |stall: &&&Value| stalled.iter().any(|it| it["begin"] == stall["begin"]);
        self.stalls[2] += stalls.iter().filter(is_found).count();
        self.planted += planted.len();
        self.reported += reported.len();
        self.healthy += usize::from(planted.is_empty());
        self.accused += usize::from(planted.is_empty() && !reported.is_empty());
        for tarpit in planted {
            if let Some(found) = reported.iter().position(|it| overlap(it, tarpit) >= 0.7) {
                self.matched += 1;
                let action = &reported.remove(found)["action"]["time"];
                self.blamed += usize::from(*action == tarpit["action"]);
            }
        }
    }

    /// Whether recall and precision are both 90% or more.
    pub fn is_good(&self) -> bool {
        self.planted > 0 && self.matched * 10 >= self.planted.max(self.reported) * 9
    }
}

impl std::fmt::Display for Score {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { planted, reported, matched, blamed, healthy, accused, stalls } = *self;
        let percent = |of: usize| 100.0 * matched as f64 / of as f64;
        write!(
            f,
            "found {matched} of {planted} ({:.1}%), in {reported} reports ({:.1}% precise), \
             {blamed} with the right action; a report in {accused} of {healthy} healthy traces; \
             {} of {} stalls, in {} reports",
            percent(planted),
            percent(reported),
            stalls[2],
            stalls[0],
            stalls[1],
        )
    }
}

fn overlap(a: &Value, b: &Value) -> f64 {
    let [(a, b), (c, d)] = [a, b].map(|it| {
        (it["begin"].as_f64().unwrap_or_default(), it["end"].as_f64().unwrap_or_default())
    });
    (b.min(d) - a.max(c)) / (b.max(d) - a.min(c))
}

/// The entries of one trace in the content of `tarpits.json`.
pub fn regions_of(tarpits: &Value, trace: &str) -> Vec<Value> {
    let regions = tarpits["regions"].as_array().into_iter().flatten();
    regions.filter(|region| region["trace"] == trace).cloned().collect()
}
