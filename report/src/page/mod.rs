//! `index.html`, and the parts of it that the dashboard shows too.

pub(crate) mod chart;
mod code;
mod coverage;
mod viewer;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use tandem_shared::{campaign::Kind, outcome::Exit};

use crate::{
    Report,
    summary::{counted, grouped},
};
pub(crate) use viewer::phone;
pub use viewer::{Group, Links, viewer};

/// The style sheet of every page.
pub const STYLE: &str = concat!(include_str!("page.css"), include_str!("viewer.css"));
/// What makes a `viewer` show one finding and one step at a time.
pub const SCRIPT: &str = include_str!("viewer.js");

const NO_NETWORK: &str = "default-src 'none'; img-src 'self' file: data:; \
                          style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// Tandem's mark and name.
pub fn brand() -> Markup {
    html! {
        svg.logo viewBox="0 0 26 24" aria-hidden="true" {
            rect x="1" y="2" width="10" height="20" rx="3" {}
            rect.changed x="15" y="2" width="10" height="20" rx="3" {}
        }
        b { "Tandem" }
    }
}

pub(crate) fn index(report: &Report, links: &Links<'_>) -> Markup {
    let packages = report.apps.keys().map(String::as_str).collect::<Vec<_>>();
    let name = match (report.campaign.definition.name.as_str(), packages.as_slice()) {
        ("", [package]) => package,
        (name, _) => name,
    };
    let (known, new) = report.findings.iter().partition(|finding| report.is_known(finding));
    let groups = [
        Group { title: if report.baseline.is_some() { "New" } else { "Confirmed" }, findings: new },
        Group { title: "Already in the baseline", findings: known },
        Group { title: "Muted or ignored", findings: report.ignored.iter().collect() },
        Group { title: "Suspicions, not confirmed", findings: report.suspicions.iter().collect() },
    ];
    let bar = html! {
        @for package in &packages { @let build = report.build(package); @if packages.len() == 1 && !build.is_empty() { span.build { (build) } } }
        code.quiet { (report.campaign.id) }
        @if report.campaign.simulated { span.badge.warn title="No real Android ran the app" { "Simulated devices" } }
        @if report.campaign.jvm { span.badge title="The app ran on Android's framework in a JVM" { "JVM devices" } }
        nav aria-label="Report" {
            @if report.counts_steps() { a href="#coverage" { "Coverage" } }
            a href="#farm" { "Devices" }
            a href="report.json" { "JSON" }
            a href="junit.xml" { "JUnit" }
            a href="report.md" { "Markdown" }
        }
    };
    let content = html! {
        (verdict(report))
        (failed_setups(report, links))
        (viewer(&groups, links, Some(report)))
        @if let Some(section) = report.sections.get() { (section.page(report, links)) }
        (coverage::sections(report))
        script { (PreEscaped(SCRIPT)) }
    };
    document(&report.headline(), name, &bar, &content)
}

/// A page that works offline. `bar` follows the name at its top.
pub(crate) fn document(headline: &str, name: &str, bar: &Markup, content: &Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(NO_NETWORK);
                link rel="icon" href="data:,";
                title { (headline) " · " (name) " · Tandem" }
                style { (PreEscaped(STYLE)) }
            }
            body {
                header.bar { span.brand { (brand()) } span.name { (name) } (bar) }
                main { (content) }
            }
        }
    }
}

/// The screens on which set-up steps stopped.
fn failed_setups(report: &Report, links: &Links<'_>) -> Markup {
    html! {
        @for (package, app) in &report.apps { @if let Some(failed) = &app.work.failed_setup {
            section.failed-setup {
                h2 { "Where set-up stopped" }
                div.card {
                    @if let Some(address) = failed.frame.screenshot.and_then(links.evidence) {
                        img src=(address) alt="The screen on which set-up stopped";
                    }
                    div {
                        p { code { (package) } " " span.quiet { (failed.frame.activity) } }
                        p { (failed.problem) }
                        @if let Some(address) = (links.evidence)(failed.frame.screen) { a href=(address) { "Hierarchy" } }
                    }
                }
            }
        } }
    }
}

fn verdict(report: &Report) -> Markup {
    let tone = match report.exit() {
        Exit::Clean => "good",
        Exit::Findings => "bad",
        Exit::Incomplete | Exit::BadInput => "warn",
    };
    let apps = || report.apps.values();
    let injections = apps().flat_map(|app| app.strategies.values()).map(|used| used.injections);
    let time = |seconds| humantime::format_duration(std::time::Duration::from_secs(seconds));
    let figures = [
        ("Runs", grouped(report.campaign.runs)),
        ("Steps", grouped(report.campaign.steps)),
        ("Setting changes", grouped(injections.fold(0, u64::saturating_add))),
        ("Screens", grouped(apps().map(|app| app.screens).sum::<u64>())),
        ("Devices", grouped(report.devices.iter().map(|model| model.count).sum::<u64>())),
        ("Time", time(report.campaign.seconds).to_string()),
        ("Device time", time(report.campaign.device_seconds.unwrap_or(0)).to_string()),
        ("Owner", report.campaign.owner.clone().unwrap_or_default()),
    ];
    let applies = |name: &str| match name {
        "Setting changes" => report.campaign.kind == Kind::Settings,
        "Steps" | "Screens" => report.counts_steps(),
        "Device time" | "Owner" => report.campaign.owner.is_some(),
        _ => true,
    };
    html! {
        section.verdict {
            h1 class=(tone) { (report.headline()) }
            @if let Some(reach) = report.reach() { a.badge.warn href="#coverage" { "Reached " (reach) } }
            @if let Some(share) = report.code_share() { a.badge href="#code" { "Ran " (share) } }
            @if !report.warnings.is_empty() {
                a.badge.warn href="#warnings" { (counted(report.warnings.len(), "warning")) }
            }
            dl.figures { @for (name, value) in figures { @if applies(name) { div { dt { (name) } dd { (value) } } } } }
        }
        @if !report.incomplete.is_empty() {
            section.notice role="alert" {
                b { "Work was left undone, so this is not a pass." }
                ul { @for reason in &report.incomplete { li { (viewer::prose(reason)) } } }
            }
        }
    }
}
