//! The ways in which a trial can answer an oracle, and what speaks for each.

use tandem_shared::gui_test::Oracle;

use super::{
    features::{Evidence, Feature},
    moves::{Move, Position, UNPROVEN},
    oracles::{self, Carried},
    proof::Grounds,
    search::{Link, Proof, Search},
    source::Step,
};

const REWORDED: &str = "The target words it differently; check that it means the same.";

impl Search<'_> {
    /// The ways to assert here what the oracle at `position` asserts.
    pub(crate) fn assertions(&self, here: &Position<'_>, position: usize) -> Vec<Move> {
        let Some(oracle) = self.steps[position].event.oracle() else { return Vec::new() };
        let is_pending = position == here.pending;
        let follows = here.trial.links().next_back().is_some_and(|link| link.oracle().is_some());
        let next = self.steps.get(position + 1).and_then(|next| next.event.oracle());
        let next_holds = next.is_some()
            && is_pending
            && self.assertions(here, position + 1).iter().any(|claim| claim.evidence.is_some());
        let has_company = is_pending && (follows || next_holds);
        // The next oracle is about this very state, and what it expects to go is still there.
        let is_early = is_pending && !next_holds && next.is_some_and(|next| !next.present);
        let claim = |Carried { event, score, pair, is_literal }| {
            let mut link = Link {
                step: Some(position),
                event: Some(event),
                score,
                pair,
                is_reworded: !is_literal,
                note: (!is_literal).then(|| REWORDED.to_owned()),
                ..Link::default()
            };
            let Grounds { proof, is_indirect, causes } =
                self.grounds(&here.trial.links, &link, link.oracle()?, &here.survey.shown);
            let guards = has_company && is_literal;
            let is_other = self.other_removal(&here.trial.links, &link, here.trial.spot).is_some();
            if is_other || is_early || (proof == Proof::None && !guards && causes.is_empty()) {
                return Some(Move::fixed(link, UNPROVEN));
            }
            link.awaits_control =
                (is_indirect || proof == Proof::None) && !causes.is_empty() && !guards;
            let evidence = Evidence::of(Feature::Answer)
                .with(Feature::Score, link.pair.weight(&self.matcher.weights))
                .with(Feature::Proven, proof != Proof::None || guards);
            Some(Move::weighed(link, evidence))
        };
        self.carry(here, &self.steps[position], oracle).into_iter().filter_map(claim).collect()
    }

    fn carry(&self, here: &Position<'_>, step: &Step, oracle: &Oracle) -> Vec<Carried> {
        let played = here.trial.links.iter().filter(|(link, _)| link.event.is_some());
        let surveys: Vec<_> = played.filter_map(|(_, spot)| self.survey(*spot)).collect();
        let earlier: Vec<_> = surveys.iter().map(|survey| &survey.shown).collect();
        if oracle.present {
            let Self { threshold, matcher, .. } = *self;
            return oracles::presences(step, oracle, &earlier, here.survey, threshold, matcher);
        }
        let matches =
            here.trial.links().filter(|link| link.score >= self.threshold).filter_map(|link| {
                Some((&self.steps[link.step?].event, link.event.as_ref()?, link.score))
            });
        Vec::from_iter(oracles::absence(step, oracle, &earlier, &here.survey.shown, matches))
    }
}
