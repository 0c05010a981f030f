//! Looks for the events of the target that do what the source's steps do.
//!
//! A trial answers the source's first steps. Each way to go on has a regret, which grows the less
//! likely it is to be right. The trial with the least regret in all goes on next.

use std::{cell::RefCell, cmp::Reverse, collections::BinaryHeap, ops::Range, rc::Rc};

use fnv::{FnvHashMap, FnvHashSet};
use tandem_shared::{
    gui_test::{Event, Oracle, Test},
    kinds::transfer::{Row, Transfer},
};

use super::{
    candidates::ScreenCandidates,
    features::Evidence,
    inventory::{Inventory, Lead},
    matcher::Matcher,
    moves::{Move, UNPROVEN},
    source::{self, Step},
};
use crate::screen::Observation;
use crate::{
    policy::ActionGraph,
    text::{join, mix},
};
use tandem_shared::ids::StateId;

/// The devices that a transfer tries its candidates on.
pub trait Devices {
    /// How many tests they can play at once.
    fn count(&self) -> usize;

    /// Plays each test from a reset app. Gives for each the first screen and the screen after
    /// every event, up to one that could not be played; or none if the search is to end.
    fn play(&mut self, tests: Vec<Test>) -> Option<Vec<Vec<Observation>>>;
}

/// A transferred test that has yet to be replayed.
pub struct Draft {
    pub rows: Vec<Row>,
    pub tries: u32,
    /// A sentence for each reason to think that it tests another feature than the source.
    pub doubts: Vec<String>,
}

/// The devices gave up.
pub(super) struct Ended;

/// Where some events lead from a reset app.
struct Spot {
    came_by: Option<(usize, Event)>,
    next: Vec<usize>,
    /// None until it is played; then none inside if it could not be.
    seen: Option<Option<Rc<ScreenCandidates>>>,
    /// The search has looked at it, whether or not a device had played it ahead of time.
    is_counted: bool,
}

/// One row of the result in the making.
#[derive(Clone, Default)]
pub struct Link {
    /// The source's step that it answers.
    pub step: Option<usize>,
    /// The later step whose value it enters, because the target asks in another order.
    pub ahead: Option<usize>,
    /// None if the step has no counterpart.
    pub event: Option<Event>,
    pub score: f32,
    /// What its score rests on.
    pub pair: Evidence,
    /// It is right for it to leave the screen as it was.
    pub may_idle: bool,
    /// An oracle that expects other words than the source's.
    pub is_reworded: bool,
    /// An oracle that has its appeal only if a control proves it.
    pub awaits_control: bool,
    pub note: Option<String>,
}

#[derive(Clone, Default)]
pub(super) struct Trial {
    /// Each with the spot where it is played.
    pub links: Vec<(Rc<Link>, usize)>,
    pub spot: usize,
    pub regret: f32,
}

pub(super) struct Search<'a> {
    pub steps: Rc<[Step]>,
    pub threshold: f32,
    pub matcher: &'a Matcher,
    pub inventory: &'a Inventory,
    /// By step: what the app's resources hold that is like its widget.
    pub leads: FnvHashMap<usize, Vec<Lead>>,
    pub model: ActionGraph,
    pub states: FnvHashMap<StateId, Rc<ScreenCandidates>>,
    /// By state and step: the score of the best match there.
    pub bests: RefCell<FnvHashMap<(StateId, usize), f32>>,
    /// Steps, each with a form that its field's values are not to be entered in.
    pub barred: Vec<(usize, Rc<ScreenCandidates>)>,
    pub tries: u32,
    devices: &'a mut dyn Devices,
    spots: Vec<Spot>,
}

/// Carries `source` over to the app on `devices`; none if they gave up, or cannot open the app.
/// The result does not depend on their number.
pub fn transfer(
    source: &Test,
    settings: &Transfer,
    inventory: &Inventory,
    matcher: &Matcher,
    devices: &mut dyn Devices,
) -> Option<Draft> {
    let mut search = Search::new(source, settings, inventory, matcher, devices);
    // Any step can be dropped without a device, so only an app that never opened has no trial.
    let trial = search.run(settings.tries, None).ok()??;
    let trial = search.prune(trial).ok()?;
    let (trial, mut doubts) = search.challenge(trial, settings.tries).ok()?;
    let trial = search.align(trial).ok()?;
    doubts.extend(search.other_removals(&trial));
    let rows = search.rows(&trial).ok()?;
    Some(Draft { rows, tries: search.tries, doubts })
}

/// Walks the one way that `choose` knows to be right, so that weights can be fitted to it. It is
/// given the pending step, the screen and the moves. None if the way cannot be played to its end.
pub fn rehearse(
    source: &Test,
    settings: &Transfer,
    matcher: &Matcher,
    devices: &mut dyn Devices,
    mut choose: impl FnMut(usize, &Observation, Vec<Move>) -> Link,
) -> Option<()> {
    let (inventory, mut trial) = (Inventory::default(), Trial::default());
    let mut search = Search::new(source, settings, &inventory, matcher, devices);
    while trial.pending() < search.steps.len() {
        let survey = search.look(trial.spot).ok()??;
        let link = choose(trial.pending(), &survey.shown, search.moves(&trial));
        trial = search.extended(&trial, link.into());
    }
    Some(())
}

impl Link {
    /// Its event, if that does something to the app.
    pub(super) fn action(&self) -> Option<&Event> {
        self.event.as_ref().filter(|event| event.oracle().is_none())
    }

    pub(super) fn acts(&self) -> bool {
        self.event.as_ref().is_some_and(Event::is_action)
    }

    pub(super) fn types(&self) -> bool {
        self.action().and_then(Event::typed).is_some()
    }

    /// The source's step that it answers, in its turn or ahead of that.
    pub(crate) fn source_step(&self) -> Option<usize> {
        self.step.or(self.ahead)
    }

    pub(super) fn oracle(&self) -> Option<&Oracle> {
        self.event.as_ref()?.oracle()
    }
}

impl Trial {
    /// The source's step that is to be answered next.
    pub fn pending(&self) -> usize {
        self.links.iter().filter(|(link, _)| link.step.is_some()).count()
    }

    pub fn links(&self) -> impl DoubleEndedIterator<Item = &Link> {
        self.links.iter().map(|(link, _)| &**link)
    }
}

/// Trials by least regret, and the newest among equals. A trial is made only when its turn comes.
#[derive(Default)]
struct Queue {
    order: BinaryHeap<(Reverse<i32>, usize)>,
    waiting: Vec<(Rc<Trial>, Rc<Link>, f32)>,
}

impl Queue {
    fn push(&mut self, parent: Rc<Trial>, link: Link, regret: f32) {
        self.order.push((Reverse((regret * 1000.0) as i32), self.waiting.len()));
        self.waiting.push((parent, Rc::new(link), regret));
    }
}

impl<'a> Search<'a> {
    fn new(
        source: &Test,
        settings: &Transfer,
        inventory: &'a Inventory,
        matcher: &'a Matcher,
        devices: &'a mut dyn Devices,
    ) -> Self {
        Self {
            steps: source::steps(source).into(),
            threshold: settings.threshold,
            matcher,
            inventory,
            leads: FnvHashMap::default(),
            model: ActionGraph::default(),
            states: FnvHashMap::default(),
            bests: RefCell::default(),
            barred: Vec::new(),
            devices,
            spots: vec![Spot { came_by: None, next: Vec::new(), seen: None, is_counted: false }],
            tries: 0,
        }
    }

    /// The first trial that answers every step. When the tries are spent, it goes on with the
    /// screens that it has seen. It gives up at `most_regret`.
    pub fn run(
        &mut self,
        most_tries: u32,
        most_regret: Option<f32>,
    ) -> Result<Option<Trial>, Ended> {
        let (mut queue, mut met) = (Queue::default(), FnvHashSet::default());
        let mut trial = Trial::default();
        loop {
            let is_affordable = self.spots[trial.spot].is_counted || self.tries < most_tries;
            if most_regret.is_some_and(|most| trial.regret > most) {
                return Ok(None);
            }
            if is_affordable && self.spots[trial.spot].seen.is_none() {
                let ahead = self.unplayed(&queue, trial.spot);
                self.play(&ahead)?;
            }
            if is_affordable && self.count(trial.spot) && self.is_new(&trial, &mut met) {
                if trial.pending() == self.steps.len() {
                    return Ok(Some(trial));
                }
                let parent = Rc::new(trial);
                for Move { link, regret, .. } in self.moves(&parent).into_iter().rev() {
                    queue.push(parent.clone(), link, parent.regret + regret);
                }
            }
            let Some(next) = self.next_trial(&mut queue, most_tries)? else { return Ok(None) };
            trial = next;
        }
    }

    fn next_trial(&mut self, queue: &mut Queue, most_tries: u32) -> Result<Option<Trial>, Ended> {
        while let Some((_, next)) = queue.order.pop() {
            let (parent, link, regret) = queue.waiting[next].clone();
            let trial = Trial { regret, ..self.extended(&parent, link.clone()) };
            let is_borne_out = !link.awaits_control
                || (self.tries < most_tries
                    && self.prove(&trial, parent.links.len())? != Some(Proof::None));
            if is_borne_out {
                return Ok(Some(trial));
            }
            let link = Link { awaits_control: false, ..Link::clone(&link) };
            queue.push(parent, link, regret + UNPROVEN);
        }
        Ok(None)
    }

    /// The trial that plays the `new` links in place of the `old` ones of `trial`.
    pub(crate) fn retraced(
        &mut self,
        trial: &Trial,
        old: Range<usize>,
        new: Vec<Rc<Link>>,
    ) -> Trial {
        let mut links: Vec<_> = trial.links.iter().map(|(link, _)| link.clone()).collect();
        links.splice(old, new);
        let start = Trial { regret: trial.regret, ..Trial::default() };
        links.into_iter().fold(start, |trial, link| self.extended(&trial, link))
    }

    fn extended(&mut self, trial: &Trial, link: Rc<Link>) -> Trial {
        let spot = self.after(trial.spot, &link);
        let links = trial.links.iter().cloned().chain([(link, trial.spot)]).collect();
        Trial { links, spot, regret: trial.regret }
    }

    pub fn after(&mut self, from: usize, link: &Link) -> usize {
        let Some(event) = link.action() else { return from };
        let is_same = |&spot: &usize| {
            let known = self.spots[spot].came_by.as_ref();
            known.is_some_and(|(_, known)| known.action == event.action && known.keys == event.keys)
        };
        if let Some(known) = self.spots[from].next.iter().copied().find(is_same) {
            return known;
        }
        let (spot, came_by) = (self.spots.len(), Some((from, event.clone())));
        self.spots.push(Spot { came_by, next: Vec::new(), seen: None, is_counted: false });
        self.spots[from].next.push(spot);
        spot
    }

    /// `first`, and for each further device a spot that the search is likely to want soon.
    fn unplayed(&mut self, queue: &Queue, first: usize) -> Vec<usize> {
        let (mut spots, wanted) = (vec![first], self.devices.count());
        let mut order = if wanted > 1 { queue.order.clone() } else { BinaryHeap::new() };
        while spots.len() < wanted
            && let Some((_, next)) = order.pop()
        {
            let (parent, link, _) = &queue.waiting[next];
            let spot = self.after(parent.spot, link);
            if self.spots[spot].seen.is_none() && !spots.contains(&spot) {
                spots.push(spot);
            }
        }
        spots
    }

    /// The spots from the first to `last`.
    fn way_to(&self, last: usize) -> Vec<usize> {
        let before = |&spot: &usize| self.spots[spot].came_by.as_ref().map(|(from, _)| *from);
        let mut way: Vec<_> = std::iter::successors(Some(last), before).collect();
        way.reverse();
        way
    }

    fn play(&mut self, spots: &[usize]) -> Result<(), Ended> {
        let ways: Vec<_> = spots.iter().map(|&spot| self.way_to(spot)).collect();
        let test = |way: &Vec<usize>| {
            let events = way.iter().filter_map(|&spot| self.spots[spot].came_by.as_ref());
            Test { events: events.map(|(_, event)| event.clone()).collect() }
        };
        let played = self.devices.play(ways.iter().map(test).collect()).ok_or(Ended)?;
        for (way, screens) in ways.into_iter().zip(played) {
            let mut screens = screens.into_iter();
            for spot in way {
                let shown = screens.next();
                let survey =
                    || shown.map(|shown| Rc::new(ScreenCandidates::new(shown, self.inventory)));
                self.spots[spot].seen.get_or_insert_with(survey);
            }
        }
        Ok(())
    }

    /// Plays the way to `spot` if need be, outside the budget.
    pub fn look(&mut self, spot: usize) -> Result<Option<Rc<ScreenCandidates>>, Ended> {
        if self.spots[spot].seen.is_none() {
            self.play(&[spot])?;
        }
        Ok(self.survey(spot))
    }

    /// Plays the way to `spot` if need be, and says whether it could be played.
    pub fn reach(&mut self, spot: usize) -> Result<bool, Ended> {
        self.look(spot)?;
        Ok(self.count(spot))
    }

    /// Takes a played spot into the budget and the app model, and says whether it could be played.
    fn count(&mut self, spot: usize) -> bool {
        let survey = self.survey(spot);
        if !std::mem::replace(&mut self.spots[spot].is_counted, true) {
            self.tries += 1;
            self.states.extend(survey.clone().map(|survey| (survey.state, survey)));
            if let Some((from, event)) = &self.spots[spot].came_by
                && let Some((from, to)) = self.survey(*from).zip(survey.as_ref())
                && let Some([action]) = from.shown.view.actions(event).as_deref()
            {
                self.model.record(from.state, action, to.state);
            }
        }
        survey.is_some()
    }

    pub fn survey(&self, spot: usize) -> Option<Rc<ScreenCandidates>> {
        self.spots[spot].seen.clone().flatten()
    }

    /// Tells the screen at `spot` from any other.
    pub fn name_of(&self, spot: usize) -> Option<u64> {
        self.survey(spot)
            .map(|survey| mix(survey.shown.view.content_id().0, &survey.shown.activity))
    }

    /// Whether the last event had an effect, and no better trial has got as far on this screen.
    fn is_new(&self, trial: &Trial, met: &mut FnvHashSet<u64>) -> bool {
        let name = |spot| self.name_of(spot);
        let is_idle = |(link, from): &(Rc<Link>, usize)| {
            link.action().is_some() && !link.may_idle && name(*from) == name(trial.spot)
        };
        // What was entered, done and asserted need not show on the screen.
        let done = trial.links().filter(|link| link.step.is_some() && link.acts()).count();
        let counts = join(join(0, trial.pending() as u64), done as u64);
        let unseen = trial.links().fold(counts, |hash, link| {
            let step = link.source_step().map(|step| &self.steps[step]);
            match link.event.as_ref().zip(step) {
                Some((_, step)) if step.is_oracle() => join(hash, 1),
                Some((event, Step { value: Some(value), .. })) => {
                    mix(mix(mix(hash, value), &event.resource_id()), &event.widget())
                }
                _ => hash,
            }
        });
        let ends = trial.links.iter().skip(1).map(|(_, spot)| *spot).chain([trial.spot]);
        let silent =
            trial.links.iter().zip(ends).filter(|((_, from), to)| name(*from) == name(*to));
        let taps =
            silent.filter_map(|((link, _), _)| link.action().filter(|_| link.step.is_some()));
        let unseen = taps.fold(unseen, |hash, event| mix(hash, &event.widget()));
        !trial.links.last().is_some_and(is_idle)
            && met.insert(join(name(trial.spot).unwrap_or(0), unseen))
    }
}

/// How an oracle was shown to be able to fail. Positions are those of a trial's links.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Proof {
    /// It was false before this event.
    Before(usize),
    /// It is false on the same screen if this event is left out.
    Without(usize),
    /// No step was answered before it, and it is about how the app opens.
    AtStart,
    None,
}
