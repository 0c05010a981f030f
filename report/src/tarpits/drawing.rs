//! The pictures of the timeline page.

use std::collections::BTreeSet;

use maud::{Markup, html};
use tandem_analysis::kinds::explore::tarpits::{Sketch, Timeline};
use tandem_shared::screen::Rect;

use super::{clock, extent, start, what, when};

/// The chart's grid. Steps that fall on one point are drawn once.
const WIDTH: u64 = 1200;
const HEIGHT: u64 = 110;

/// A dot for each step: time runs across, and screens upward in the order first seen.
pub(super) fn chart(timeline: &Timeline, anchor: impl Fn(usize) -> String) -> Markup {
    let ends = timeline.regions.iter().map(|region| extent(timeline, region)[1]);
    let length = ends.fold(timeline.millis(), u64::max).max(1);
    let x = |millis: u64| (millis as f64 / length as f64 * WIDTH as f64) as u64;
    let screens = timeline.screens().max(1);
    let dots: BTreeSet<_> = (timeline.visits.iter())
        .map(|it| (x(it.millis - start(timeline)), HEIGHT - it.screen * HEIGHT / screens))
        .collect();
    let dots: String = dots.iter().map(|(x, y)| format!("M{x} {y}h0")).collect();
    const SECONDS: [u64; 9] = [1, 5, 10, 30, 60, 300, 600, 1800, 3600];
    let mut ticks = SECONDS.iter().map(|seconds| seconds * 1000);
    let tick = ticks.find(|tick| length / tick <= 13).unwrap_or(length / 10);
    html! {
        svg.chart viewBox={ "-22 -8 " (WIDTH + 44) " " (HEIGHT + 36) } role="img"
            aria-label="The screen of each step, over time" {
            @for time in (0..=length / tick).map(|number| number * tick) {
                line x1=(x(time)) x2=(x(time)) y1="-6" y2=(HEIGHT + 8) {}
                text x=(x(time)) y=(HEIGHT + 22) { (clock(time)) }
            }
            path d=(dots) {}
            @for (number, region) in timeline.regions.iter().enumerate() {
                @let [left, right] = extent(timeline, region).map(x);
                a href={ "#" (anchor(number)) } {
                    rect class=(region.kind) x=(left) y="-6" width=((right - left).max(2)) height=(HEIGHT + 12) rx="3" {
                        title { (region.kind) ", " (when(timeline, region)) ": " (what(region)) }
                    }
                }
            }
        }
    }
}

/// A screen's views as boxes with their labels.
pub(super) fn screen(sketch: &Sketch, touched: Option<Rect>) -> Markup {
    let boxes = || sketch.boxes.iter().filter(|(bounds, _)| bounds.area() > 0);
    let Some((window, _)) = boxes().next() else {
        return html! { div.sketch.quiet { "Nothing of the app showed" } };
    };
    let size = (window.width() / 17).max(1);
    html! {
        svg.sketch viewBox={ (window.left) " " (window.top) " " (window.width()) " " (window.height()) } font-size=(size) {
            @for (bounds, label) in boxes() {
                // A nested picture cuts its label off at its own edge.
                svg x=(bounds.left) y=(bounds.top) width=(bounds.width()) height=(bounds.height()) {
                    rect width="100%" height="100%" {}
                    @if !label.is_empty() { text x=(size / 5) y="50%" { (label) } }
                }
            }
            @if let Some(it) = touched {
                rect.touched x=(it.left) y=(it.top) width=(it.width()) height=(it.height()) {}
            }
        }
    }
}
