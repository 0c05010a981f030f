//! Which of a campaign's strategies a shard can use, and what became of each.

use std::collections::BTreeMap;

use tandem_shared::{
    result::StrategyUse,
    strategy::{Combination, Strategy},
};

use super::{ExecError, rig::Rig, stage::Played};

pub(super) struct Repertoire {
    named: Vec<Combination>,
    /// With one entry for each permission where a strategy stands for each in turn.
    usable: Vec<Combination>,
    uses: BTreeMap<String, StrategyUse>,
}

impl Repertoire {
    /// Sorts out what cannot matter to the app and what the devices cannot do, and gives the
    /// devices the normal values of the rest.
    pub async fn survey(named: &[Combination], rig: &mut Rig) -> Result<Self, ExecError> {
        let mut repertoire =
            Self { named: named.to_vec(), usable: Vec::new(), uses: BTreeMap::new() };
        for name in named {
            let combination = rig.subject.in_own_language(name);
            let parts = combination.parts();
            let mut used = StrategyUse {
                skipped: parts.iter().find_map(|part| rig.subject.indifference(part)),
                ..StrategyUse::default()
            };
            for part in parts {
                if used.skipped.is_none() && used.unsupported.is_none() {
                    used.unsupported = rig.normalise(part).await?;
                }
            }
            if used == StrategyUse::default() {
                rig.warnings
                    .extend(parts.iter().filter_map(|part| rig.subject.lacks_language(part)));
                repertoire
                    .usable
                    .extend(combination.for_permissions(&rig.subject.runtime_permissions));
            }
            repertoire.uses.insert(name.to_string(), used);
        }
        Ok(repertoire)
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
    pub fn count(&mut self, steps: &[Played]) {
        let is_judged =
            |played: &Played| played.scene.is_some() && (!played.is_blind() || played.diverged());
        let steps = &steps[..steps.iter().rposition(is_judged).map_or(0, |last| last + 1)];
        for named in &self.named {
            let is_injection = |steps: &&[Played]| {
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
