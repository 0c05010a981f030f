//! Groups the findings that repeat one mistake.

use std::collections::{BTreeSet, HashMap};

use tandem_shared::{
    finding::{Finding, Site, Symptom},
    strategy::{Appearance, Strategy, Timing, Topic},
};

/// What a strategy does to the app in a finding, where several strategies do the same. Another
/// language or permission is no other cause either.
fn cause(finding: &Finding, strategy: &Strategy) -> &'static str {
    let comes_first = finding.steps.first().is_some_and(|it| it.step.injected() == Some(strategy));
    let shows = finding.kind.is_of_appearance() || comes_first || !strategy.can_precede_launch();
    match strategy.timing() {
        Timing::Held(Appearance::Resized) if shows => "less room",
        Timing::Held(Appearance::Translated | Appearance::Recoloured) if shows => strategy.name(),
        _ if strategy.topic() == Topic::Lifecycle => "a new start",
        _ => strategy.name(),
    }
}

/// What findings have in common if they are one mistake. Any one of these is enough.
fn traits(finding: &Finding) -> Vec<String> {
    let Finding { package, kind, site, title, .. } = finding;
    let cause: BTreeSet<_> = finding.strategies.iter().map(|it| cause(finding, it)).collect();
    let places = match kind {
        // A stack trace names its own cause.
        _ if kind.is_crash() => Vec::new(),
        _ if site.widget == Site::POPUP => vec![Site::POPUP.to_owned()],
        // These come from an app's theme, layouts or translations, which all its screens share.
        Symptom::Overlap | Symptom::CutOff => vec!["labels do not fit".to_owned()],
        Symptom::Untranslated | Symptom::HourFormat | Symptom::LowContrast => {
            vec![kind.to_string()]
        }
        Symptom::VanishedContent if cause.contains("dark_mode") => {
            vec![Symptom::LowContrast.to_string()]
        }
        // A screen that does not keep its state loses several things at once. Input counts apart.
        Symptom::LostValue => vec![format!("input on {}", site.screen), title.clone()],
        _ => vec![format!("state of {}", site.screen), title.clone()],
    };
    places.into_iter().map(|place| format!("{package} {cause:?} {place}")).collect()
}

/// Marks each finding that repeats an earlier one in the list.
pub(crate) fn mark(findings: &mut [Finding]) {
    let mut firsts: HashMap<String, String> = HashMap::new();
    for finding in findings {
        let traits = traits(finding);
        finding.repeat_of = traits.iter().find_map(|it| firsts.get(it)).cloned();
        let first = finding.repeat_of.as_ref().unwrap_or(&finding.id);
        for shared in traits {
            firsts.entry(shared).or_insert_with(|| first.clone());
        }
    }
}

/// `findings` by mistake, each group with its gravest finding first.
pub(crate) fn by_mistake<'a>(
    findings: impl IntoIterator<Item = &'a Finding>,
) -> Vec<Vec<&'a Finding>> {
    let (mut groups, mut positions) = (Vec::<Vec<_>>::new(), HashMap::new());
    for finding in findings {
        let first = finding.repeat_of.as_ref().unwrap_or(&finding.id);
        let position = *positions.entry(first).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(finding);
    }
    groups
}
