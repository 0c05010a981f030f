//! Counts that rise over time.

use std::time::Duration;

use maud::{Markup, html};

use crate::summary::grouped;

/// The plot, in its own units.
const WIDTH: f64 = 560.0;
const HEIGHT: f64 = 190.0;

/// Each line has a class, which gives its colour, and points of milliseconds and a count.
pub(crate) fn growth(label: &str, lines: &[(&str, Vec<(u64, u64)>)]) -> Markup {
    let points = || lines.iter().flat_map(|(_, points)| points);
    let end = points().map(|(millis, _)| *millis).max().unwrap_or(0);
    let top = points().map(|(_, count)| *count).max().unwrap_or(0);
    let y = |count: u64| HEIGHT * (1.0 - count as f64 / top.max(1) as f64);
    let corner = |&(millis, count): &(u64, u64)| {
        format!("H{:.1}V{:.1}", WIDTH * millis as f64 / end.max(1) as f64, y(count))
    };
    let time = |millis: u64| {
        let rounded = if end < 10_000 { millis / 100 * 100 } else { millis / 1000 * 1000 };
        humantime::format_duration(Duration::from_millis(rounded)).to_string()
    };
    html! {
        svg.growth viewBox={ "-54 -10 " (WIDTH + 60.0) " " (HEIGHT + 34.0) } role="img" aria-label=(label) {
            @for (half, anchor) in (0u32..).zip(["start", "middle", "end"]) {
                @let count = top * u64::from(half) / 2;
                line x1="0" x2=(WIDTH) y1=(y(count)) y2=(y(count)) {}
                text x="-8" y=(y(count) + 4.0) text-anchor="end" { (grouped(count)) }
                text x=(WIDTH * f64::from(half) / 2.0) y=(HEIGHT + 18.0) text-anchor=(anchor) { (time(end * u64::from(half) / 2)) }
            }
            @for (class, points) in lines {
                path class=(class) d={ "M0 " (HEIGHT) (points.iter().map(corner).collect::<String>()) } {}
            }
        }
    }
}
