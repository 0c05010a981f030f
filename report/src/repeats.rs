//! Groups the findings that repeat one mistake.

use std::collections::HashMap;

use tandem_shared::{
    finding::{Finding, Site, Symptom},
    strategy::Strategy,
};

/// What findings have in common if they are one mistake. Any one of these is enough.
fn traits(finding: &Finding) -> Vec<String> {
    let Finding { package, kind, site, title, .. } = finding;
    // Another language or permission is no other cause.
    let cause: Vec<_> = finding.strategies.iter().map(Strategy::name).collect();
    let places = match kind {
        // A stack trace names its own cause.
        _ if kind.is_crash() => Vec::new(),
        _ if site.widget == Site::POPUP => vec![Site::POPUP.to_owned()],
        // These come from an app's theme, layouts or translations, which all its screens share.
        Symptom::Overlap | Symptom::CutOff => vec!["labels do not fit".to_owned()],
        Symptom::Untranslated | Symptom::HourFormat | Symptom::LowContrast => {
            vec![kind.to_string()]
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
