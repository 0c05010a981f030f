//! Draws a bug's automaton, and how far a run got in it.

use std::{
    collections::BTreeMap,
    fmt,
    ops::{Add, Mul, Sub},
};

use maud::{Markup, html};
use tandem_shared::kinds::benchmark::{Bug, Run, State};

const RADIUS: f64 = 19.0;
/// The least distance between the centres of two states.
const SPACING: f64 = 110.0;
const MARGIN: f64 = 80.0;

#[derive(Clone, Copy, Debug, Default)]
struct Point(f64, f64);

impl Add for Point {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

impl Sub for Point {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + other * -1.0
    }
}

impl Mul<f64> for Point {
    type Output = Self;
    fn mul(self, factor: f64) -> Self {
        Self(self.0 * factor, self.1 * factor)
    }
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.0} {:.0}", self.0, self.1)
    }
}

impl Point {
    fn length(self) -> f64 {
        self.0.hypot(self.1)
    }

    fn unit(self) -> Self {
        self * (1.0 / self.length().max(f64::EPSILON))
    }
}

/// Where its author put each state, spread out; or in columns by distance if states overlap.
fn place(states: &[State]) -> Vec<Point> {
    let drawn: Vec<_> = states.iter().map(|state| Point(state.x.into(), state.y.into())).collect();
    let gaps = (0..drawn.len()).flat_map(|one| (0..one).map(move |other| (one, other)));
    let least =
        gaps.map(|(one, other)| (drawn[one] - drawn[other]).length()).fold(f64::MAX, f64::min);
    if least >= RADIUS {
        return drawn.into_iter().map(|point| point * (SPACING / least)).collect();
    }
    let mut heights = BTreeMap::new();
    let in_column = |state: &State| {
        let height: &mut f64 = heights.entry(state.distance).or_default();
        *height += SPACING;
        Point(state.distance.map_or(SPACING, |distance| f64::from(distance) * -SPACING), *height)
    };
    states.iter().map(in_column).collect()
}

/// An arrow's path and the place of its label. It bends as little as clears the other states.
fn arrow(from: Point, to: Point, two_way: bool, states: &[Point]) -> (String, Point) {
    let along = to - from;
    if along.length() < RADIUS {
        let [start, one, other, end] =
            [Point(-9.0, -17.0), Point(-30.0, -62.0), Point(30.0, -62.0), Point(10.0, -18.0)]
                .map(|offset| from + offset);
        return (format!("M{start}C{one} {other} {end}"), from + Point(0.0, -52.0));
    }
    let side = Point(along.1, -along.0).unit();
    let control = |bend: f64| from + along * 0.5 + side * bend;
    let at = |bend: f64, t: f64| {
        from * (1.0 - t).powi(2) + control(bend) * (2.0 * t * (1.0 - t)) + to * t.powi(2)
    };
    let clears = |&bend: &f64| {
        let others =
            states.iter().filter(|&&it| (it - from).length().min((it - to).length()) > RADIUS);
        others.into_iter().all(|&state| {
            (1..40).all(|step| (at(bend, f64::from(step) / 40.0) - state).length() > RADIUS + 8.0)
        })
    };
    let bends: &[f64] = if two_way {
        &[26.0, 70.0, 110.0, 140.0]
    } else {
        &[0.0, -70.0, 70.0, -110.0, 110.0, -140.0, 140.0]
    };
    let bend = bends.iter().copied().find(clears).unwrap_or(bends[0]);
    let edge_of = |state: Point| state + (control(bend) - state).unit() * (RADIUS + 1.0);
    (format!("M{}Q{} {}", edge_of(from), control(bend), edge_of(to)), at(bend, 0.5))
}

/// How far a run got with a transition, least first.
const PROGRESS: [&str; 3] = ["untaken", "taken", "needed"];

pub(super) fn draw(bug: &Bug, run: &Run) -> Markup {
    let points = place(&bug.states);
    let corner = |pick: fn(f64, f64) -> f64| {
        let corner = points.iter().copied().reduce(|a, b| Point(pick(a.0, b.0), pick(a.1, b.1)));
        corner.unwrap_or_default()
    };
    let origin = corner(f64::min) - Point(MARGIN, MARGIN);
    let size = corner(f64::max) + Point(MARGIN, MARGIN) - origin;

    // Transitions between the same two states share one arrow.
    let mut arrows: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (position, transition) in bug.transitions.iter().enumerate() {
        let progress =
            match (run.path.needed.contains(&position), run.path.taken.contains(&position)) {
                (true, _) if !run.found => 2,
                (_, taken) => usize::from(taken),
            };
        let label = transition.event.as_deref().unwrap_or("ε");
        arrows.entry((transition.from, transition.to)).or_default().push((label, progress));
    }
    let drawn: Vec<_> = (arrows.iter())
        .filter_map(|(&(from, to), labels)| {
            let two_way = arrows.contains_key(&(to, from));
            Some((arrow(*points.get(from)?, *points.get(to)?, two_way, &points), labels))
        })
        .collect();
    let whole = |value: f64| value.round() as i64;
    html! {
        svg.automaton viewBox={ (origin) " " (size) } width=(whole(size.0)) role="img"
            aria-label="The bug's automaton, with the states that the run reached" {
            defs { @for progress in PROGRESS {
                marker id=(progress) class=(progress) viewBox="0 0 10 10" refX="9" refY="5" orient="auto"
                    markerUnits="userSpaceOnUse" markerWidth="10" markerHeight="10" { path d="M0 0L10 5L0 10z" {} }
            } }
            @for ((path, _), labels) in &drawn {
                @let progress = PROGRESS[labels.iter().map(|label| label.1).max().unwrap_or(0)];
                path.arrow.(progress).free[labels.iter().all(|label| label.0 == "ε")] d=(path)
                    marker-end={ "url(#" (progress) ")" } {}
            }
            @for ((_, middle), labels) in &drawn {
                text.label x=(whole(middle.0)) y=(whole(middle.1) + 4) {
                    @for (label, progress) in *labels { tspan class=(PROGRESS[*progress]) { (label) " " } }
                }
            }
            @for (position, (state, point)) in bug.states.iter().zip(&points).enumerate() {
                @let reached = run.path.reached.contains(&position);
                g.state.reached[reached].closest[reached && state.distance == run.min_distance]
                    transform={ "translate(" (point) ")" } {
                    @if state.initial { path.arrow.taken d="M-52 0H-21" marker-end="url(#taken)" {} }
                    circle r=(RADIUS) {}
                    @if state.accepting { circle r=(RADIUS - 4.0) {} }
                    text y="5" { @match state.distance {
                        _ if state.accepting => "bug",
                        Some(distance) => (distance),
                        None => "∞",
                    } }
                }
            }
        }
        figcaption.quiet {
            "A state shows how many events it is from the bug. Tinted states were reached, and the solid ones were the closest. "
            span.accent { "These arrows" } " were taken; "
            @if !run.found && !run.path.needed.is_empty() { span.bad { "these" } " were needed next; " }
            "ε needs no event."
        }
    }
}
