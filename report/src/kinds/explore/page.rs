//! Coverage over time, the rules in force, and the map.

use maud::{Markup, PreEscaped, html};
use tandem_shared::kinds::explore::Origin;

use super::{Exploration, ExploreReport, Growth, Place};
use crate::{
    page::{Links, chart},
    summary::{counted, grouped},
};

/// Limits that keep the page quick to open. `report.json` has everything.
pub(super) const MAX_SCREENS: usize = 1500;
const MAX_DEPTH: usize = 60;
const MAX_LINKS: usize = 8;

pub(super) fn sections(report: &ExploreReport, links: &Links<'_>) -> Markup {
    html! {
        style { (PreEscaped(include_str!("page.css"))) }
        script { (PreEscaped(include_str!("map.js"))) }
        @for (package, app) in &report.apps {
            section.explored {
                h2 { "Exploration of " (package) }
                div.halves {
                    div.card { h3 { "Coverage over time" } (coverage(app)) }
                    div.card {
                        h3 { "Tarpits" }
                        (rules(app))
                        p.quiet {
                            "A later campaign can start from "
                            @let [model, rules] = ["model.json", "rules.json"].map(|file| report.file_name(package, file));
                            a href={ "./" (model) } { (model) } " and " a href={ "./" (rules) } { (rules) } "."
                        }
                    }
                }
                div.card { h3 { "Map" } (map(package, &app.screens, links)) }
            }
        }
    }
}

fn coverage(app: &Exploration) -> Markup {
    let end = app.growth.last().copied().unwrap_or_default();
    let line =
        |value: fn(&Growth) -> u64| app.growth.iter().map(|it| (it.millis, value(it))).collect();
    let lines = [("activities", line(|it| it.activities)), ("screens", line(|it| it.screens))];
    html! {
        p { span.key.screens { (counted(end.screens, "screen")) } span.key.activities { (app.activities()) } }
        (chart::growth("Screens and activities reached over time", &lines))
        @if let Some(unreached) = app.unreached.as_ref().filter(|rest| !rest.is_empty()) {
            details {
                summary { "Activities not reached: " (grouped(unreached.len())) }
                ul.plain { @for activity in unreached { li { code { (activity) } } } }
            }
        }
    }
}

fn rules(app: &Exploration) -> Markup {
    html! {
        p { "The devices " (app.escaped()) "." }
        @if !app.rules.is_empty() {
            div.scroll.rules { table {
                thead { tr { th { "Rule" } th { "From" } th.number { "Applied" } } }
                tbody { @for held in &app.rules {
                    tr {
                        td { (held.rule.to_string().replace('`', "\"")) }
                        td { (match held.origin {
                            Origin::File => "the rules file",
                            Origin::SignOut => "a sign-out",
                            _ => "a tarpit",
                        }) }
                        td.number { (grouped(held.applied)) }
                    }
                } }
            } }
        }
    }
}

fn name(place: &Place) -> &str {
    let class = place.activity.rsplit('.').next().unwrap_or_default();
    if place.title.is_empty() { class } else { &place.title }
}

/// The id in the page of the screen at `position`.
pub(super) fn anchor(package: &str, position: usize) -> String {
    format!("screen-{package}-{position}")
}

fn map(package: &str, all: &[Place], links: &Links<'_>) -> Markup {
    let places = &all[..all.len().min(MAX_SCREENS)];
    let mut children = vec![Vec::new(); places.len()];
    let mut roots = Vec::new();
    for (position, place) in places.iter().enumerate() {
        let parent = place.parent.filter(|&parent| parent < position);
        parent.map_or(&mut roots, |parent| &mut children[parent]).push(position);
    }
    let tree = Tree { package, all, children, links };
    html! {
        p.quiet {
            "Each screen hangs from the one before it on a shortest way from the launch. "
            span.bad { "Red" } " ones crashed the app."
            @if places.len() < all.len() { " The first " (grouped(places.len())) " are drawn; report.json has all." }
        }
        @let crashed = places.iter().enumerate().filter(|(_, place)| !place.crashes.is_empty());
        p.crashes { @for (position, place) in crashed {
            a.badge.bad href={ "#" (anchor(package, position)) } { (name(place)) } " "
        } }
        label.find { "Find a screen " input type="search"; " " output.quiet aria-live="polite" {} }
        div.atlas {
            div.tree { (tree.branches(&roots, 0)) }
            p.hint.quiet { "Point at a screen, or select it, to see it here." }
        }
    }
}

struct Tree<'a> {
    package: &'a str,
    all: &'a [Place],
    children: Vec<Vec<usize>>,
    links: &'a Links<'a>,
}

impl Tree<'_> {
    fn branches(&self, positions: &[usize], depth: usize) -> Markup {
        html! {
            @if depth == MAX_DEPTH && !positions.is_empty() { span.quiet { "… in report.json" } }
            @else if !positions.is_empty() {
                ul { @for &position in positions {
                    li { (self.node(position)) (self.branches(&self.children[position], depth + 1)) }
                } }
            }
        }
    }

    fn node(&self, position: usize) -> Markup {
        let place = &self.all[position];
        html! {
            div.node.crashed[!place.crashes.is_empty()].untitled[place.title.is_empty()] tabindex="0" id=(anchor(self.package, position)) {
                span { (name(place)) }
                div.peek {
                    b { (name(place)) } code.quiet { (place.activity) }
                    @if let Some(address) = place.screenshot.and_then(self.links.evidence) {
                        img src=(address) loading="lazy" alt="";
                    }
                    @for action in &place.crashes { p.bad { (action) " → crash" } }
                    @for link in place.links.iter().take(MAX_LINKS) {
                        p { (link.action) " → " (self.all.get(link.to).map_or("", name)) }
                    }
                    @if place.links.len() > MAX_LINKS { p.quiet { "and " (place.links.len() - MAX_LINKS) " more" } }
                }
            }
        }
    }
}
