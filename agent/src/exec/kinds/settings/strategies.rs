//! Which of a campaign's strategies a shard can use, and what became of each.

use std::collections::BTreeMap;

use tandem_shared::{
    result::StrategyUse,
    setting::Setting,
    strategy::{Combination, Strategy},
};

use tandem_analysis::{episode::StepResult, policy::defaults};
use tandem_apk::Strings;

use crate::exec::{error::ExecError, pair::DeviceGroup};

pub struct UsableStrategies {
    named: Vec<Combination>,
    /// The strategies to inject. One that stands for each permission in turn has an entry for each.
    usable: Vec<Combination>,
    uses: BTreeMap<String, StrategyUse>,
}

impl UsableStrategies {
    /// Sorts out what cannot matter to the app and what the devices cannot do, and gives the
    /// devices the normal values of the rest. `language` stands for up to `most_languages`.
    pub async fn probe(
        named: &[Combination],
        group: &mut DeviceGroup,
        most_languages: usize,
    ) -> Result<Self, ExecError> {
        let mut strategies =
            Self { named: named.to_vec(), usable: Vec::new(), uses: BTreeMap::new() };
        let app = group.app().clone();
        let device = group.busiest().info().clone();
        let arguments = |setting: &Setting| match setting {
            Setting::Locale(_) => {
                let own = app.strings.as_deref().map(Strings::languages);
                defaults::languages(own).into_iter().take(most_languages).collect()
            }
            Setting::Permissions { .. } => app.runtime_permissions.clone(),
            Setting::Density(usual) => vec![defaults::display_size(*usual, &device).to_string()],
            _ => Vec::new(),
        };
        for name in named {
            let parts = name.parts();
            let mut used = StrategyUse {
                skipped: parts.iter().find_map(|part| app.skip_reason(part)),
                ..StrategyUse::default()
            };
            for part in parts {
                if used.skipped.is_none() && used.unsupported.is_none() {
                    used.unsupported = group.normalise(part).await?;
                }
            }
            if used == StrategyUse::default() {
                let chosen = parts.iter().filter(|part| part.argument().is_some());
                group.warnings.extend(chosen.filter_map(|part| app.lacks_language(part)));
                let mut expanded = name.expanded(arguments);
                expanded.retain(|one| !strategies.usable.contains(one));
                strategies.usable.extend(expanded);
            }
            strategies.uses.insert(name.to_string(), used);
        }
        Ok(strategies)
    }

    pub fn usable(&self) -> &[Combination] {
        &self.usable
    }

    pub fn uses(&self) -> &BTreeMap<String, StrategyUse> {
        &self.uses
    }

    /// A device failed to confirm `strategy`.
    pub fn unsupported(&mut self, strategy: &Strategy, reason: String) {
        self.usable.retain(|usable| !usable.parts().contains(strategy));
        for named in
            self.named.iter().filter(|named| named.parts().iter().any(|part| part.covers(strategy)))
        {
            self.uses.entry(named.to_string()).or_default().unsupported = Some(reason.clone());
        }
    }

    /// Counts an episode's injections. A pair counts where its two follow each other.
    /// One that no screen of the app followed has tested nothing.
    pub fn count(&mut self, steps: &[StepResult]) {
        let is_judged =
            |played: &StepResult| played.is_open() && (!played.is_blind() || played.diverged());
        let steps = &steps[..steps.iter().rposition(is_judged).map_or(0, |last| last + 1)];
        for named in &self.named {
            let is_injection = |steps: &&[StepResult]| {
                steps.iter().zip(named.parts()).all(|(played, part)| {
                    played.injected
                        && played.step.injected().is_some_and(|strategy| part.covers(strategy))
                })
            };
            let injections = steps.windows(named.parts().len()).filter(is_injection).count();
            self.uses.entry(named.to_string()).or_default().injections += injections as u64;
        }
    }
}
