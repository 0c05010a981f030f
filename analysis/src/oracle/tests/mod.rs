//! The oracles on screens written here, and on hierarchies captured from real devices.

mod captures;
mod layouts;
mod real_pairs;
mod screens;

use std::sync::Arc;

use tandem_shared::screen::Screen;

use super::*;

const APP: &str = "org.example";

/// A pair of screens under judgement.
struct Case {
    views: [View; 2],
    allowed: ExpectedDifferences,
    noise: Noise,
    ignore: Ignore,
}

impl Case {
    fn of(package: &str, reference: &str, mutant: &str) -> Self {
        let view = |xml: &str| View::new(Arc::new(Screen::parse(xml).unwrap()), package);
        Self {
            views: [view(reference), view(mutant)],
            allowed: ExpectedDifferences::default(),
            noise: Noise::default(),
            ignore: Ignore::default(),
        }
    }

    /// Two windows of the app with the given content.
    fn new(reference: &str, mutant: &str) -> Self {
        Self::of(APP, &screen(reference, ""), &screen(mutant, ""))
    }

    fn judge<T>(&self, oracle: impl FnOnce(Comparison<'_>) -> T) -> T {
        let [reference, mutant] = &self.views;
        oracle(Comparison {
            reference,
            mutant,
            pairing: &Pairing::new(reference, mutant, self.allowed.reflowed),
            activities: ["Main"; 2],
            allowed: &self.allowed,
            noise: &self.noise,
            ignore: &self.ignore,
            strings: None,
        })
    }

    fn summaries(&self) -> Vec<String> {
        let found = self.judge(|it| [it.differences(), it.arrangement()].concat());
        found.into_iter().map(|difference| difference.summary).collect()
    }

    fn symptoms(&self) -> Vec<Symptom> {
        let found = self.judge(|comparison| comparison.differences());
        assert_eq!(found.is_empty(), self.judge(|comparison| comparison.agrees()));
        found.iter().map(|difference| difference.site.symptom).collect()
    }
}

fn screen(content: &str, other_windows: &str) -> String {
    format!(
        r#"<hierarchy rotation="0">{other_windows}<node class="android.widget.FrameLayout"
        package="{APP}" bounds="[0,0][400,800]">{content}</node></hierarchy>"#
    )
}

/// A widget 50 pixels high at `top`. `more` holds further attributes.
fn widget(class: &str, id: &str, text: &str, top: i32, more: &str) -> String {
    let id = if id.is_empty() { String::new() } else { format!("{APP}:id/{id}") };
    format!(
        r#"<node index="{}" class="android.widget.{class}" resource-id="{id}" text="{text}"
        bounds="[0,{top}][400,{}]" {more}/>"#,
        top / 50,
        top + 50
    )
}

fn label(id: &str, text: &str, top: i32) -> String {
    widget("TextView", id, text, top, "")
}

/// A list 200 pixels high with its first row `offset` pixels above its top.
fn list(rows: &[&str], offset: i32) -> String {
    let rows = rows.iter().zip(0..).map(|(text, row)| (text, 100 + row * 50 - offset));
    let shown: String = rows
        .filter(|(_, top)| (51..300).contains(top))
        .map(|(text, top)| label("row", text, top))
        .collect();
    format!(
        r#"<node class="RecyclerView" scrollable="true" bounds="[0,100][400,300]">{shown}</node>"#
    )
}
