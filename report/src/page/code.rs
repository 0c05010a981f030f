//! Which methods ran, over time and by class.

use std::{cmp::Reverse, collections::BTreeMap};

use maud::{Markup, html};

use super::chart;
use crate::{CodeCoverage, summary::grouped};

/// `coverage.xml` has all.
const MAX_CLASSES: usize = 1000;

pub(super) fn section(builds: &[CodeCoverage]) -> Markup {
    html! {
        @if !builds.is_empty() {
            section #code {
                h2 { "Code coverage" }
                @for build in builds {
                    details.card.app open[builds.len() == 1] {
                        summary { b { (build.package) } span.quiet { (build.share()) " ran" } }
                        div.halves { div { (growth(build)) } (classes(build)) }
                    }
                }
                p.quiet { "Every method is in " a href="./coverage.xml" { "coverage.xml" } ", in JaCoCo's format." }
            }
        }
    }
}

fn growth(build: &CodeCoverage) -> Markup {
    let points = build.growth.iter().map(|point| (point.millis, point.methods));
    chart::growth("Methods that had run, over time", &[("methods", points.collect())])
}

/// Inner classes count with the class around them. Those with the most methods left come first.
fn classes(build: &CodeCoverage) -> Markup {
    let mut outer = BTreeMap::<_, (u64, u64)>::new();
    for class in &build.classes {
        let (covered, methods) =
            outer.entry(class.name.split('$').next().unwrap_or_default()).or_default();
        (*covered, *methods) = (*covered + class.covered, *methods + class.methods);
    }
    let mut rows = Vec::from_iter(outer);
    rows.sort_by_key(|(_, (covered, methods))| Reverse(methods.saturating_sub(*covered)));
    html! {
        div.scroll.classes { table {
            thead { tr { th { "Class" } th { "Methods that ran" } } }
            tbody { @for (name, (covered, methods)) in rows.iter().take(MAX_CLASSES) {
                @let short = name.strip_prefix(&build.package).filter(|rest| rest.starts_with('.'));
                tr {
                    td { code { (short.unwrap_or(name)) } }
                    td { progress max=(methods) value=(covered) aria-label="Methods that ran" {} " " (grouped(*covered)) " of " (grouped(*methods)) }
                }
            } }
        } }
    }
}
