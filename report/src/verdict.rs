//! Decides whether a campaign did the work that was asked of it.

use tandem_shared::{campaign::Kind, limit::Effect};

use crate::{Coverage, Ending, Report, ShardOutcome, summary::counted};

/// Why the campaign is incomplete, a sentence for each reason.
pub(crate) fn undone(report: &Report) -> Vec<String> {
    let mut reasons = Vec::new();
    match &report.campaign.ending {
        Ending::Completed => {}
        Ending::Running => reasons.push("The campaign is still running.".to_owned()),
        Ending::Cancelled => reasons.push("The campaign was cancelled.".to_owned()),
        Ending::Failed(why) => reasons.push(format!("The campaign was stopped: {why}")),
        Ending::Rejected(why) => return vec![format!("The campaign cannot be run: {why}")],
    }
    reasons.extend(lost_shards(report));
    if report.campaign.steps == 0 && report.counts_steps() {
        // Why nothing ran says more than a list of everything that was therefore not injected.
        if !reasons.is_empty() {
            return reasons;
        }
        reasons.push("No step was played.".to_owned());
    }
    reasons.extend(untested_apps(report).filter(|_| report.counts_steps()));
    reasons.extend(report.apps.iter().filter_map(|(package, app)| kept_out(report, package, app)));
    if report.campaign.kind == Kind::Settings {
        reasons.extend(missing_injections(report));
    }
    let section = report.sections.get().into_iter();
    reasons.extend(section.flat_map(|section| section.undone(&report.campaign.definition)));
    reasons
}

fn lost_shards(report: &Report) -> Vec<String> {
    let with = |outcome| report.shards.iter().filter(move |shard| shard.outcome == outcome);
    let all = counted(report.shards.len(), "shard");
    let mut reasons = Vec::new();
    if let Some(first) = with(ShardOutcome::Failed).next() {
        let cause = first.failures.last().map_or("no reason given", |failure| &failure.reason);
        let failed = with(ShardOutcome::Failed).count();
        reasons.push(format!("{failed} of {all} failed. Shard {}: {cause}", first.index));
    }
    let open = with(ShardOutcome::Cancelled).chain(with(ShardOutcome::Unfinished)).count();
    if open > 0 && report.campaign.ending == Ending::Completed {
        reasons.push(format!("{open} of {all} did not finish."));
    }
    reasons
}

/// A budget in time can run out before every app has had its turn.
fn untested_apps(report: &Report) -> Option<String> {
    let packages = report.campaign.definition.all_apps().filter_map(|app| app.package.as_deref());
    let untested: Vec<_> = packages
        .filter(|package| report.apps.get(*package).is_none_or(|app| app.steps == 0))
        .collect();
    (!untested.is_empty()).then(|| format!("No step was played on {}.", untested.join(", ")))
}

/// Whether JVM devices could not get into an app, which must not pass for a clean result.
fn kept_out(report: &Report, package: &str, app: &Coverage) -> Option<String> {
    if !report.campaign.jvm {
        return None;
    }
    let with = |effect| app.limits.0.iter().find(|(_, it)| it.effect == effect).map(|it| it.0);
    let has_finding = report.findings.iter().any(|finding| finding.package == package);
    let is_shallow = report.counts_steps() && app.screens <= 2;
    // Exploring goes on past an app's end. An Intent, a tool's run or a test that meets it is lost.
    let loses_work = is_shallow
        || !report.counts_steps()
        || report.sections.get().is_some_and(|section| section.has_failures());
    let crash = report
        .suspicions
        .iter()
        .filter(|it| it.package == package)
        .find_map(|it| it.crash.as_ref());
    let obstacle = (with(Effect::EndsApp).filter(|_| loses_work))
        .or(with(Effect::LeftOut).filter(|_| is_shallow));
    let cause = if let Some(what) = with(Effect::NativeCode) {
        format!("needs {what}, and JVM devices run no native code")
    } else if let Some(what) = obstacle {
        format!("was not fully tested, since JVM devices do not support {what}")
    } else if let Some(crash) = crash.filter(|_| loses_work) {
        format!("was not fully tested, since it crashes on JVM devices with {}", crash.exception)
    } else if is_shallow && app.steps > 0 && app.activities.is_empty() && !has_finding {
        "never showed a screen on JVM devices".to_owned()
    } else {
        return None;
    };
    Some(format!("{package} {cause}. Test it on an emulator."))
}

fn injections(report: &Report, strategy: &str) -> u64 {
    let uses = report.apps.values().filter_map(|app| app.strategies.get(strategy));
    uses.fold(0, |total, used| total.saturating_add(used.injections))
}

fn missing_injections(report: &Report) -> Vec<String> {
    let named = &report.campaign.definition.strategies;
    if named.is_empty() {
        let mut uses = report.apps.values().flat_map(|app| app.strategies.values());
        let none = uses.all(|used| used.injections == 0);
        return Vec::from_iter(none.then(|| "No setting was ever changed.".to_owned()));
    }
    let missing =
        named.iter().map(ToString::to_string).filter(|name| injections(report, name) == 0);
    missing
        .map(|name| {
            let uses = report.apps.values().filter_map(|app| app.strategies.get(&name));
            match uses.map(|used| used.obstacles()).find(|why| !why.is_empty()) {
                Some(why) => format!("`{name}` was never injected ({why})."),
                None => format!("`{name}` was never injected. Give it more runs or events."),
            }
        })
        .collect()
}

/// Where a lack of findings says less than it seems to.
pub(crate) fn thin_coverage(report: &Report) -> Vec<String> {
    let mut warnings = Vec::new();
    let any_named = !report.campaign.definition.strategies.is_empty();
    for (package, app) in &report.apps {
        if app.shallow_runs > 0 && report.counts_steps() {
            warnings.push(format!(
                "{} of {} of {package} never got past the first screens. \
                 If the app needs a login, give it set-up steps.",
                app.shallow_runs,
                counted(app.runs, "run"),
            ));
        }
        let idle: Vec<_> = (app.strategies.iter())
            .filter(|(_, used)| used.injections == 0)
            // A named strategy that was injected nowhere is already a reason for being incomplete.
            .filter(|(name, used)| match any_named {
                true => injections(report, name) > 0,
                false => used.obstacles().is_empty(),
            })
            .map(|(name, _)| name.as_str())
            .collect();
        if !idle.is_empty() {
            warnings.push(format!("Never injected into {package}: {}.", idle.join(", ")));
        }
    }
    warnings
}
