//! The ways in which a trial can answer an oracle, and how good each looks.

use tandem_shared::gui_test::Oracle;

use super::moves::CERTAIN;
use super::{
    moves::{Position, Prospect},
    oracles::{self, Carried},
    proof::Grounds,
    search::{Link, Proof, Search},
    source::Step,
};

const MAX_ASSERTIONS: usize = 8;
/// The appeal of an oracle that only a control can prove, and of one that nothing can.
const PROVABLE: f32 = 0.7;
pub(super) const VACUOUS: f32 = -0.85;
/// That of an oracle which holds, but by what seems to be another feature.
const OTHER_FEATURE: f32 = -0.85;
const EARLY: f32 = 0.2;
const REWORDED: &str = "The target words it differently; check that it means the same.";

impl Search<'_> {
    /// The ways to assert here what the oracle at `position` asserts.
    pub(crate) fn assertions(&self, here: &Position<'_>, position: usize) -> Vec<Prospect> {
        let Some(oracle) = self.steps[position].event.oracle() else { return Vec::new() };
        let is_pending = position == here.pending;
        let follows = here.trial.links().next_back().is_some_and(|link| link.oracle().is_some());
        let next = self.steps.get(position + 1).and_then(|next| next.event.oracle());
        let next_holds = next.is_some()
            && is_pending
            && self.assertions(here, position + 1).iter().any(|(_, appeal)| *appeal > 0.0);
        let has_company = is_pending && (follows || next_holds);
        // The next oracle is about this very state, and what it expects to go is still there.
        let is_early = is_pending && !next_holds && next.is_some_and(|next| !next.present);
        let prospect = |Carried { event, score, is_literal }| {
            let mut link = Link {
                step: Some(position),
                event: Some(event),
                score,
                is_reworded: !is_literal,
                note: (!is_literal).then(|| REWORDED.to_owned()),
                ..Link::default()
            };
            let Grounds { proof, is_indirect, causes } =
                self.grounds(&here.trial.links, &link, link.oracle()?, &here.survey.shown);
            let guards = has_company && is_literal;
            let is_other = self.other_removal(&here.trial.links, &link, here.trial.spot).is_some();
            let appeal = match proof {
                _ if is_other => OTHER_FEATURE,
                Proof::None if guards => score.min(CERTAIN),
                Proof::None if causes.is_empty() => VACUOUS,
                Proof::None => score.min(PROVABLE),
                _ if is_literal => 0.75 + score / 4.0,
                _ => score.min(CERTAIN),
            };
            link.awaits_control =
                (is_indirect || proof == Proof::None) && !causes.is_empty() && !guards;
            Some((link, if is_early { appeal.min(EARLY) } else { appeal }))
        };
        let carried = self.carry(here, &self.steps[position], oracle);
        carried.into_iter().take(MAX_ASSERTIONS).filter_map(prospect).collect()
    }

    fn carry(&self, here: &Position<'_>, step: &Step, oracle: &Oracle) -> Vec<Carried> {
        let played = here.trial.links.iter().filter(|(link, _)| link.event.is_some());
        let surveys: Vec<_> = played.filter_map(|(_, spot)| self.survey(*spot)).collect();
        let earlier: Vec<_> = surveys.iter().map(|survey| &survey.shown).collect();
        if oracle.present {
            let Self { threshold, matcher, .. } = *self;
            return oracles::presences(step, oracle, &earlier, here.survey, threshold, matcher);
        }
        let matches = here.trial.links().filter_map(|link| {
            Some((&self.steps[link.step?].event, link.event.as_ref()?, link.score))
        });
        Vec::from_iter(oracles::absence(step, oracle, &earlier, &here.survey.shown, matches))
    }
}
