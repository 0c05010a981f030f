//! Which action led from which state to which, for a search that chooses its own actions.

use fnv::FnvHashMap;
use tandem_shared::{action::Action, ids::StateId};

use super::navigate::Search;

/// The recorded actions out of each state, each with where it led.
#[derive(Default)]
pub(crate) struct ActionGraph(FnvHashMap<StateId, Vec<(Action, StateId)>>);

impl ActionGraph {
    /// Notes that `action` led from one state to another. The latest note holds.
    pub fn record(&mut self, from: StateId, action: &Action, to: StateId) {
        let ways = self.0.entry(from).or_default();
        ways.retain(|(other, _)| other != action);
        ways.push((action.clone(), to));
    }

    /// The fewest recorded actions that lead to a state for which `is_goal` holds, each with the
    /// state that it should lead to.
    pub fn route(
        &self,
        from: StateId,
        is_goal: impl Fn(StateId) -> bool,
    ) -> Option<Vec<(Action, StateId)>> {
        let mut search = Search::new(from, |state| {
            self.0.get(&state).into_iter().flatten().map(|(action, to)| (action, *to))
        });
        let goal = search.find(|reached| is_goal(reached.state))?;
        Some(search.route(goal).into_iter().map(|(action, to)| (action.clone(), to)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_route_takes_the_fewest_actions_and_follows_the_latest_note() {
        let [home, list, item] = [1, 2, 3].map(StateId);
        let mut model = ActionGraph::default();
        model.record(home, &Action::Home, list);
        model.record(list, &Action::Back, item);
        model.record(home, &Action::Launch, item);
        assert_eq!(model.route(home, |to| to == item), Some(vec![(Action::Launch, item)]));
        model.record(home, &Action::Launch, home);
        let long = vec![(Action::Home, list), (Action::Back, item)];
        assert_eq!(model.route(home, |to| to == item), Some(long));
        assert_eq!(model.route(item, |to| to == home), None);
        assert_eq!(model.route(item, |to| to == item), Some(Vec::new()));
    }
}
