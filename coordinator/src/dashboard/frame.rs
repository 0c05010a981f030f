//! What every page has in common.

use std::time::{Duration, SystemTime};

use axum::response::Html;
use maud::{DOCTYPE, Markup, html};
use prost_types::Timestamp;
use tandem_report::page::brand;

use crate::front::tokens::Caller;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Section {
    Campaigns,
    Devices,
    Hosts,
}

/// The script keeps each `data-live` element of `body` up to date. Each needs an `id`.
pub(super) fn page(
    section: Option<Section>,
    caller: Option<&Caller>,
    title: &str,
    body: &Markup,
) -> Html<String> {
    let sections = [
        (Section::Campaigns, "/", "Campaigns"),
        (Section::Devices, "/devices", "Devices"),
        (Section::Hosts, "/hosts", "Hosts"),
    ];
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Tandem" }
                link rel="icon" href="data:,";
                link rel="stylesheet" href="/assets/dashboard.css";
                script src="/assets/dashboard.js" defer {}
            }
            body {
                header.bar {
                    a.brand href="/" { (brand()) }
                    span #trouble .warn role="status" {}
                    nav aria-label="Dashboard" { @for (which, address, name) in sections {
                        a href=(address) aria-current=[(section == Some(which)).then_some("page")] { (name) }
                    } }
                    @if let Some(caller) = caller.filter(|caller| !caller.name.is_empty()) {
                        span.caller { span.quiet { (caller.name) } " " button #sign-out type="button" { "Sign out" } }
                    }
                }
                main { (body) }
            }
        }
    };
    Html(page.into_string())
}

pub(super) fn time(stamp: Option<Timestamp>) -> Option<SystemTime> {
    stamp?.try_into().ok()
}

/// A span in its largest two units.
pub(super) fn span(from: SystemTime, to: SystemTime) -> String {
    seconds(to.duration_since(from).unwrap_or_default().as_secs())
}

pub(super) fn seconds(count: u64) -> String {
    let words = humantime::format_duration(Duration::from_secs(count)).to_string();
    words.split(' ').take(2).collect::<Vec<_>>().join(" ")
}

pub(super) fn ago(stamp: Option<Timestamp>, now: SystemTime) -> String {
    time(stamp).map(|then| format!("{} ago", span(then, now))).unwrap_or_default()
}

/// A query string with its values escaped.
pub(super) fn query(pairs: &[(&str, &str)]) -> String {
    let given = pairs.iter().filter(|(_, value)| !value.is_empty());
    format!(
        "?{}",
        url::form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish()
    )
}

/// Links to the neighbouring pages of a list.
pub(super) fn pager(links: [(&str, Option<String>); 2]) -> Markup {
    html! {
        p.pager { @for (position, (name, address)) in links.into_iter().enumerate() {
            @if let Some(address) = address { a id={ "page-" (position) } href=(address) { (name) } }
        } }
    }
}
