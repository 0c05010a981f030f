//! Findings as bug reports, with the reference and the mutant side by side.

use maud::{Markup, html};
use tandem_shared::{
    action::Step,
    blob::BlobId,
    finding::{Finding, Status},
    screen::Rect,
    trace::{Frame, Moment},
};

use crate::{
    kinds::intents::triggers,
    repeats::by_mistake,
    summary::{cause, counted, replay_command},
};

/// Limits that keep the page quick to open. `report.json` has everything.
const MAX_FINDINGS: usize = 300;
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

/// A list of findings beside the chosen one; nothing if there are none.
pub fn viewer(groups: &[Group<'_>], links: &Links<'_>) -> Markup {
    let groups: Vec<_> = groups.iter().filter(|group| !group.findings.is_empty()).collect();
    html! {
        @if !groups.is_empty() {
            section.viewer aria-label="Findings" {
                nav.findings aria-label="Findings" { @for group in &groups { (list(group)) } }
                div.details {
                    @for finding in groups.iter().flat_map(|group| group.shown()) { (article(finding, links)) }
                }
            }
        }
    }
}

fn tone(finding: &Finding) -> &'static str {
    match finding.status {
        Status::Suspicion => "plain",
        Status::Confirmed if finding.kind.is_cosmetic() => "warn",
        Status::Confirmed => "bad",
    }
}

fn list(group: &Group<'_>) -> Markup {
    let left_out = group.findings.len() - group.shown().len();
    html! {
        h2 { (group.title) span { (by_mistake(group.findings.iter().copied()).len()) } }
        @for mistake in by_mistake(group.shown().iter().copied()) {
            @for (position, finding) in mistake.iter().enumerate() {
                a.repeat[position > 0] href={ "#finding-" (finding.id) } {
                    @if position == 0 { span.kind { b class=(tone(finding)) { (finding.kind) } span { (finding.package) } } }
                    span.title { @if position > 0 { "Also: " } (finding.title) }
                }
            }
        }
        @if left_out > 0 { p.quiet { (left_out) " more in report.json" } }
    }
}

fn article(finding: &Finding, links: &Links<'_>) -> Markup {
    let first = finding.steps.len().saturating_sub(MAX_STEPS);
    let moments = &finding.steps[first..];
    let command = match links.remote_campaign {
        Some(id) => format!("tandem report {id} --out {id}\n{}", replay_command(id, finding)),
        None => replay_command(".", finding),
    };
    html! {
        article.finding id={ "finding-" (finding.id) } {
            div.story {
                p.badges {
                    span class={ "badge " (tone(finding)) } { (finding.kind) }
                    @if finding.triggers.is_empty() { span.badge.accent { (cause(finding)) } }
                    @if finding.occurrences > 1 { span.quiet { "seen " (counted(finding.occurrences, "time")) } }
                    code.quiet { (finding.id) }
                }
                h2 { (finding.title) }
                p.quiet {
                    @if finding.activity.is_empty() { (finding.package) } @else { (finding.activity) }
                    " on " (finding.device.model) ", API " (finding.device.api)
                    @if finding.device.simulated { " (simulated)" }
                }
                @if let Some(doubt) = &finding.doubt { p.notice { b { "Not confirmed: " } (doubt) } }
                @if finding.triggers.is_empty() {
                    h3 { "Steps to reproduce" }
                    @if first > 0 { p.quiet { "The first " (counted(first, "step")) " are in report.json." } }
                    ol.steps { @for (number, moment) in (first + 1..).zip(moments) { (step(number, moment)) } }
                }
                dl.outcome {
                    div.expected { dt { "Expected" } dd { (finding.expected) } }
                    div.actual { dt { "Actual" } dd { (finding.actual) } }
                }
                @if let Some(crash) = &finding.crash {
                    h3 { "Stack trace" }
                    pre.stack tabindex="0" { (crash.stack) }
                }
                h3 { "Replay it" @if links.remote_campaign.is_none() { ", from this report's folder" } }
                div.command { code { (command) } button.copy type="button" { "Copy" } }
            }
            @if !finding.triggers.is_empty() { div.evidence.story { (triggers(&finding.triggers)) } }
            div.evidence hidden[!finding.triggers.is_empty()] {
                @for (position, moment) in moments.iter().enumerate() {
                    (pair(finding, first + position, moment, links))
                }
                div.controls {
                    button type="button" data-move="-1" aria-label="Previous step" { "←" }
                    output aria-live="polite" {}
                    button type="button" data-move="1" aria-label="Next step" { "→" }
                }
                p.legend {
                    span.key.touch { "Touched next" } span.key.mark { "Difference" }
                    span.keys { kbd { "←" } kbd { "→" } " steps " kbd { "j" } kbd { "k" } " findings" }
                }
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
                    (moment.text)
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
