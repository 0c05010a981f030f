//! Findings as bug reports, with the reference and the mutant side by side.

use std::collections::BTreeSet;

use maud::{Markup, html};
use tandem_shared::{
    action::Step,
    blob::BlobId,
    finding::{Finding, Status},
    screen::Rect,
    trace::{Frame, Moment},
};

use crate::{
    Report,
    kinds::{explore, intents::triggers},
    markdown,
    repeats::by_mistake,
    summary::{cause, counted, replay_command},
};

/// Limits that keep the page quick to open. `report.json` has everything.
const MAX_FINDINGS: usize = 1000;
const MAX_SUSPICIONS: usize = 30;
const MAX_STEPS: usize = 100;
/// Display pixels between a widget and its outline, which would otherwise cover its text.
const MARGIN: i32 = 7;

/// Findings under one heading.
pub struct Group<'a> {
    pub title: &'a str,
    pub findings: Vec<&'a Finding>,
}

/// What depends on where the page is.
pub struct Links<'a> {
    /// The address of a screenshot or a hierarchy, if it is to be had.
    pub evidence: &'a dyn Fn(BlobId) -> Option<String>,
    /// The campaign whose report must be fetched before a replay; none in the report's own folder.
    pub remote_campaign: Option<&'a str>,
}

impl Group<'_> {
    fn shown(&self) -> &[&Finding] {
        let doubtful = self.findings.iter().all(|finding| finding.status == Status::Suspicion);
        let most = if doubtful { MAX_SUSPICIONS } else { MAX_FINDINGS };
        &self.findings[..self.findings.len().min(most)]
    }
}

/// A list of findings beside the chosen one; nothing if there are none. `report` is the one that
/// they are in, once there is one.
pub fn viewer(groups: &[Group<'_>], links: &Links<'_>, report: Option<&Report>) -> Markup {
    let groups: Vec<_> = groups.iter().filter(|group| !group.findings.is_empty()).collect();
    let all = || groups.iter().flat_map(|group| group.shown()).copied();
    html! {
        p.notice.unknown-id role="alert" hidden { "The link names a finding that is not on this page." }
        @if !groups.is_empty() {
            @if report.is_some() && links.remote_campaign.is_none() && all().nth(1).is_some() { (filters(&all().collect::<Vec<_>>())) }
            section.viewer aria-label="Findings" {
                nav.findings aria-label="Findings" { @for group in &groups { (list(group, report)) } }
                div.details { @for finding in all() { (article(finding, links, report)) } }
            }
        }
    }
}

fn filters(findings: &[&Finding]) -> Markup {
    type Value = fn(&Finding) -> String;
    let choices: [(_, _, Value); 3] = [
        ("cause", "Setting", cause),
        ("kind", "Kind", |finding| finding.kind.to_string()),
        ("app", "App", |finding| finding.package.clone()),
    ];
    html! {
        form.filters role="search" {
            label.search { "Search" input type="search" name="words" placeholder="Title, step, activity or id"; }
            @for (key, name, value) in choices {
                @let values: BTreeSet<_> = findings.iter().map(|finding| value(finding)).collect();
                @if values.len() > 1 {
                    label { (name) select name=(key) { option value="" { "All" } @for value in values { option value=(value) { (value) } } } }
                }
            }
            label { "Sort" select name="order" {
                option value="rank" { "Gravest first" }
                option value="seen" { "Most often seen" }
                option value="steps" { "Fewest steps" }
                option value="date" { "Newest first" }
            } }
            output aria-live="polite" {}
        }
    }
}

/// Text in which a pair of backticks marks a name from the code.
pub(super) fn prose(text: &str) -> Markup {
    let has_pairs = text.matches('`').count().is_multiple_of(2);
    html! {
        @if has_pairs {
            @for (position, part) in text.split('`').enumerate() { @if position % 2 == 1 { code { (part) } } @else { (part) } }
        } @else { (text) }
    }
}

fn tone(finding: &Finding) -> &'static str {
    match finding.status {
        Status::Suspicion => "plain",
        Status::Confirmed if finding.kind.is_cosmetic() => "warn",
        Status::Confirmed => "bad",
    }
}

fn list(group: &Group<'_>, report: Option<&Report>) -> Markup {
    let left_out = group.findings.len() - group.shown().len();
    let mistakes = by_mistake(group.shown().iter().copied());
    html! {
        div.group {
            h2 { (group.title) span { (mistakes.len()) } }
            @for mistake in &mistakes { @for (position, finding) in mistake.iter().enumerate() {
                @let first_seen = report.and_then(|it| it.first_seen.get(&finding.id)?.date.as_deref());
                a.repeat[position > 0] href={ "#finding-" (finding.id) } data-cause=(cause(finding))
                    data-kind=(finding.kind) data-app=(finding.package) data-seen=(finding.occurrences)
                    data-steps=(finding.steps.len()) data-date=(first_seen.unwrap_or_default()) {
                    span.kind { b class=(tone(finding)) { (finding.kind) } span { (cause(finding)) } }
                    span.title { (prose(&finding.title)) }
                    span.place { (finding.activity.rsplit('.').next().filter(|it| !it.is_empty()).unwrap_or(&finding.package)) }
                }
            } }
            @if left_out > 0 { p.quiet { (left_out) " more in report.json" } }
        }
    }
}

fn heading(finding: &Finding, report: Option<&Report>) -> Markup {
    let bug_report = report.map_or_else(
        || markdown::bug_report(finding, &[], ""),
        |it| markdown::finding(it, finding),
    );
    html! {
        header.story {
            p.badges {
                span class={ "badge " (tone(finding)) } { (finding.kind) }
                @if finding.triggers.is_empty() { span.badge.accent { (cause(finding)) } }
                @if finding.occurrences > 1 { span.quiet { "seen " (counted(finding.occurrences, "time")) } }
                code.quiet { (finding.id) }
                span.actions {
                    textarea.to-copy readonly hidden aria-label="Bug report" { (bug_report) }
                    button.copy type="button" { "Copy bug report" }
                    code.to-copy.link hidden {}
                    button.copy type="button" { "Copy link" }
                }
            }
            h2 { (prose(&finding.title)) }
            p.quiet {
                @if finding.activity.is_empty() { (finding.package) } @else { (finding.activity) }
                " on " (finding.device.model) ", API " (finding.device.api)
                @if finding.device.simulated { " (simulated)" }
                @if let Some(seen) = report.and_then(|it| it.first_seen.get(&finding.id)) { ". " (seen) }
                @if let Some(place) = report.and_then(|it| explore::place_of(it, finding)) {
                    ". " a href={ "#" (place) } { "Show it on the map" }
                }
            }
            @if let Some(doubt) = &finding.doubt { p.notice { b { "Not confirmed: " } (doubt) } }
            @if let Some(decision) = report.and_then(|it| it.triage.get(&finding.id)) { p.notice { (decision) } }
        }
    }
}

fn article(finding: &Finding, links: &Links<'_>, report: Option<&Report>) -> Markup {
    let first = finding.steps.len().saturating_sub(MAX_STEPS);
    let moments = &finding.steps[first..];
    let setup = report.map_or(&[][..], |report| report.setup_of(&finding.package));
    let command = html! {
        @if let Some(id) = links.remote_campaign {
            // Only the browser knows the address at which it reached the farm.
            "tandem report " (id) " --out " (id) " --coordinator " span.origin { "URL" } "\n"
        }
        (replay_command(links.remote_campaign.unwrap_or("."), finding))
    };
    html! {
        article.finding id={ "finding-" (finding.id) } {
            (heading(finding, report))
            @if !finding.triggers.is_empty() { div.evidence.story { (triggers(&finding.triggers)) } }
            div.evidence hidden[!finding.triggers.is_empty()] {
                div.controls {
                    button type="button" data-move="-1" aria-label="Previous step" { "←" }
                    output aria-live="polite" {}
                    button type="button" data-move="1" aria-label="Next step" { "→" }
                    button.play type="button" aria-pressed="false" { "Play" }
                    button.zoom type="button" aria-pressed="false" { "Enlarge" }
                    button.unmark type="button" aria-pressed="false" { "Hide marks" }
                }
                @for (position, moment) in moments.iter().enumerate() {
                    (pair(finding, first + position, moment, links))
                }
                p.legend {
                    span.key.touch { "Touched next" } span.key.mark { "Difference" }
                    span.keys {
                        kbd { "←" } kbd { "→" } " steps " kbd { "j" } kbd { "k" } " findings "
                        kbd { "p" } " play " kbd { "z" } " enlarge " kbd { "/" } " search"
                    }
                }
            }
            div.story.text {
                @if finding.triggers.is_empty() {
                    h3 { "Steps to reproduce" }
                    @if !setup.is_empty() { ul.set-up { @for step in setup { li { span.quiet { "Set-up: " } (step) } } } }
                    @if first > 0 { p.quiet { "The first " (counted(first, "step")) " are in report.json." } }
                    ol.steps { @for (number, moment) in (first + 1..).zip(moments) { (step(number, moment)) } }
                }
                dl.outcome {
                    div.expected { dt { "Expected" } dd { (prose(&finding.expected)) } }
                    div.actual { dt { "Actual" } dd { (prose(&finding.actual)) } }
                }
                @if let Some(crash) = &finding.crash {
                    h3 { "Stack trace" }
                    pre.stack tabindex="0" { (crash.root_cause()) }
                    @if crash.root_cause() != crash.stack {
                        details { summary { "The whole trace" } pre.stack tabindex="0" { (crash.stack) } }
                    }
                }
                @if !finding.log.is_empty() {
                    details.log { summary { "The app's log up to the last step" } pre.stack tabindex="0" { (finding.log.join("\n")) } }
                }
                h3 { "Replay it" @if links.remote_campaign.is_none() { ", from this report's folder" } }
                div.command { code { (command) } button.copy type="button" { "Copy" } }
            }
        }
    }
}

fn step(number: usize, moment: &Moment) -> Markup {
    let is_setting = !matches!(moment.step, Step::Event(_));
    html! {
        li.setting[is_setting] value=(number) {
            button type="button" {
                span.ordinal { (number) }
                span.words {
                    (prose(&moment.text))
                    @for note in &moment.notes { small { (note) } }
                }
                @if is_setting { span.only { "mutant only" } }
            }
        }
    }
}

/// Both devices after one step, with the widget that the next step acts on.
fn pair(finding: &Finding, position: usize, moment: &Moment, links: &Links<'_>) -> Markup {
    let next = finding.steps.get(position + 1);
    let touched = |side: fn(&Moment) -> &Option<Frame>| side(next?).as_ref()?.acted_on;
    let sides = [
        ("Reference", "left alone", &moment.reference, touched(|next| &next.reference)),
        (
            "Mutant",
            if finding.strategies.is_empty() { "left alone" } else { "setting changed" },
            &moment.mutant,
            touched(|next| &next.mutant),
        ),
    ];
    let is_solo = finding.steps.iter().all(|moment| moment.mutant.is_none());
    html! {
        div.pair.solo[is_solo] data-caption={ "After step " (position + 1) " of " (finding.steps.len()) } {
            @if finding.crash.is_some() && next.is_none() {
                p.crashed { b { (finding.kind) } " in this step. The pictures show what came after it." }
            }
            @for (role, treatment, frame, touched) in sides.into_iter().take(if is_solo { 1 } else { 2 }) {
                figure class=(role.to_lowercase()) {
                    @if !is_solo { figcaption { b { (role) } " " (treatment) } }
                    @match frame {
                        Some(frame) => (phone((finding.device.width, finding.device.height), frame, touched, role, links)),
                        None => div.phone.blank { "Not showing the app" },
                    }
                }
            }
        }
    }
}

pub(crate) fn phone(
    (width, height): (u32, u32),
    frame: &Frame,
    touched: Option<Rect>,
    role: &str,
    links: &Links<'_>,
) -> Markup {
    let outline = |class: &str, rect: &Rect| {
        html! {
            rect class=(class) x=(rect.left.saturating_sub(MARGIN)) y=(rect.top.saturating_sub(MARGIN)) rx="12"
                width=(rect.width().saturating_add(2 * MARGIN)) height=(rect.height().saturating_add(2 * MARGIN)) {}
        }
    };
    html! {
        @match frame.screenshot.and_then(links.evidence) {
            Some(address) => div.phone {
                img src=(address) loading="lazy" width=(width) height=(height) alt={ (role) " screen" };
                svg viewBox={ "0 0 " (width) " " (height) } preserveAspectRatio="none" aria-hidden="true" {
                    @for mark in &frame.marks { (outline("mark", mark)) }
                    @if let Some(rect) = &touched { (outline("touch", rect)) }
                }
            },
            None => div.phone.blank { "No screenshot" },
        }
        @if let Some(address) = (links.evidence)(frame.screen) { a.tree href=(address) { "Hierarchy" } }
    }
}
