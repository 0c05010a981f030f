//! Decides how a campaign ends. The exit code, JUnit, the page and the coordinator all say this.
//!
//! A pass needs evidence that each app was really tested; that nothing went wrong is not enough.

use tandem_shared::{
    campaign::{App, Kind},
    finding::Site,
    limit::Effect,
    outcome::Exit,
    strategy::Combination,
    work::PictureUse,
};

use crate::{
    Coverage, Ending, Report, ShardOutcome,
    summary::{counted, grouped},
};

impl Report {
    /// The verdict, as the exit code of a command that ran this campaign.
    pub fn exit(&self) -> Exit {
        if matches!(self.campaign.ending, Ending::Rejected(_)) {
            Exit::BadInput
        } else if !self.incomplete.is_empty() {
            Exit::Incomplete
        } else if self.new_findings().next().is_some()
            || self.sections.get().is_some_and(|section| section.has_failures())
        {
            Exit::Findings
        } else {
            Exit::Clean
        }
    }

    /// Whether any run was played to its end in an app, which makes it worth an earlier report's place.
    pub(crate) fn has_finished_run(&self) -> bool {
        let with =
            |outcome| self.shards.iter().filter(|shard| shard.outcome == outcome).count() as u64;
        // A shard that was cancelled counts the run that it was in.
        let has_run =
            self.campaign.runs > with(ShardOutcome::Cancelled) || with(ShardOutcome::Completed) > 0;
        let has_opened = |app: &Coverage| !self.counts_steps() || app.steps > app.work.blind_steps;
        has_run && self.apps.values().any(has_opened)
    }
}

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
    for (package, app) in &report.apps {
        match kept_out(report, package, app).or_else(|| never_reached(package, app)) {
            Some(reason) => reasons.push(reason),
            None => reasons.extend(
                blind_to_pictures(package, app)
                    .into_iter()
                    .chain(failed_tests(report, package, app)),
            ),
        }
        reasons.extend(unchecked(report, app));
    }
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
        .filter(|it| it.package == package && !app.work.out_of_time.contains(&it.id))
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

/// Whether the steps went by outside the app, or at its door.
fn never_reached(package: &str, app: &Coverage) -> Option<String> {
    let (blind, steps) = (app.work.blind_steps, app.steps);
    if steps > 0 && blind >= steps {
        Some(format!(
            "{package} never showed a screen with anything on it. It may close itself on these devices, as after a check for root, an emulator or a licence."
        ))
    } else if blind > steps / 2 {
        Some(format!(
            "A device showed nothing of {package} after {} of its {}.",
            grouped(blind),
            counted(steps, "step")
        ))
    } else if app.runs > 0 && app.work.runs_at_login == app.runs {
        Some(format!(
            "{package} never got past its login. Give it set-up steps, as `tandem init` shows."
        ))
    } else {
        None
    }
}

fn blind_to_pictures(package: &str, app: &Coverage) -> Option<String> {
    let PictureUse { judged, secure, lost } = app.work.pictures;
    if lost > 0 {
        Some(format!(
            "A device gave no usable screenshot of {} of {package}, so their looks were not judged. Try it with `tandem doctor`.",
            counted(lost, "screen")
        ))
    } else if secure > judged {
        Some(format!(
            "{package} keeps most of its screens out of screenshots, so their looks were not judged. Test a build without FLAG_SECURE, or set `screenshots = \"none\"`."
        ))
    } else {
        None
    }
}

/// A test that never passes with no setting changed has tested nothing.
fn failed_tests(report: &Report, package: &str, app: &Coverage) -> Vec<String> {
    // A defect ends each play that meets it.
    let has_defect = report.findings.iter().chain(&report.ignored).any(|it| it.package == package);
    let never_passed = (1..).zip(&app.work.tests).filter(|(_, test)| test.passes == 0);
    never_passed
        .filter_map(|(number, test)| match &test.problem {
            Some(problem) => {
                Some(format!("Test {number} of {package} never passed: its {problem}."))
            }
            None if has_defect => None,
            None => Some(format!(
                "Test {number} of {package} was never played to its end. Give it more events."
            )),
        })
        .collect()
}

/// A difference that could not be played again may well be a defect.
fn unchecked(report: &Report, app: &Coverage) -> Option<String> {
    let is_explained =
        |site: &Site| report.findings.iter().chain(&report.ignored).any(|it| it.site == *site);
    let open = report
        .suspicions
        .iter()
        .filter(|it| app.work.unchecked.contains(&it.id) && !is_explained(&it.site));
    let ids: Vec<_> = open.map(|suspicion| suspicion.id.as_str()).collect();
    (!ids.is_empty()).then(|| format!("These suspicions could be neither confirmed nor refuted, since their replays were disturbed: {}.", ids.join(", ")))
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
            let why = uses.map(|used| used.obstacles()).find(|why| !why.is_empty());
            let name = Combination::label_of(&name);
            match why {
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
        if app.shallow_runs > 0 && report.counts_steps() && never_reached(package, app).is_none() {
            let is_guided = |it: &App| {
                it.package.as_ref() == Some(package) && (it.setup.is_some() || !it.tests.is_empty())
            };
            let advice = match report.campaign.definition.all_apps().any(is_guided) {
                true => "",
                false => " If the app needs a login, give it set-up steps.",
            };
            let runs = counted(app.runs, "run");
            warnings.push(format!(
                "{} of {runs} of {package} never got past the first screens.{advice}",
                app.shallow_runs
            ));
        }
        if app.work.pictures.secure > 0 && blind_to_pictures(package, app).is_none() {
            let screens = counted(app.work.pictures.secure, "screen");
            warnings.push(format!(
                "{package} keeps {screens} out of screenshots, so their looks were not judged."
            ));
        }
        let late =
            report.suspicions.iter().filter(|it| app.work.out_of_time.contains(&it.id)).count();
        if late > 0 {
            warnings.push(format!(
                "Time ran out before {} in {package} could be checked. Give more time, or replay them.",
                counted(late, "suspicion")
            ));
        }
        warnings.extend(unmatched_entries(package, app));
        let unsupported = app
            .strategies
            .iter()
            .filter(|(_, used)| used.injections == 0 && !used.unsupported.is_empty());
        let unsupported: Vec<_> =
            unsupported.map(|(name, _)| Combination::label_of(name)).collect();
        if !any_named && !unsupported.is_empty() {
            warnings.push(format!(
                "These devices could not test {package} under {}. The report says why.",
                unsupported.join(", ")
            ));
        }
        let idle: Vec<_> = (app.strategies.iter())
            .filter(|(_, used)| used.injections == 0)
            // A named strategy that was injected nowhere is already a reason for being incomplete.
            .filter(|(name, used)| match any_named {
                true => injections(report, name) > 0,
                false => used.obstacles().is_empty(),
            })
            .map(|(name, _)| Combination::label_of(name))
            .collect();
        if !idle.is_empty() {
            warnings.push(format!("Never injected into {package}: {}.", idle.join(", ")));
        }
    }
    warnings
}

fn unmatched_entries(package: &str, app: &Coverage) -> impl Iterator<Item = String> {
    app.work.never_tap.iter().filter_map(move |(entry, used)| {
        let near: Vec<_> = used.near.iter().map(|label| format!("`{label}`")).collect();
        let what = match (used.matched, near.join(", ")) {
            (true, near) if near.is_empty() => return None,
            (true, near) => format!("also blocked what is close to it in {package}: {near}"),
            (false, near) if near.is_empty() => format!("matched nothing in {package}"),
            (false, near) => {
                format!("matched nothing in {package}, and blocked what is close to it: {near}")
            }
        };
        Some(format!("never_tap `{entry}` {what}."))
    })
}
