//! Rules for a tarpit, each held against the rest of the trace before it is given.

use std::{cell::OnceCell, cmp::Reverse, collections::BTreeSet, ops::Range};

use fnv::{FnvHashMap, FnvHashSet};
use tandem_shared::{
    campaign::WidgetPattern,
    rules::{Rule, ScreenPattern},
};

use super::{
    detect::{STALL, active_millis, behind_early_door, confinements},
    recording::Recording,
    timeline::Timeline,
};
use super::{
    recording::{Screen, Shape},
    timeline::{Kind, Region, Walk},
};

/// The most widgets that a rule names its screen by.
const LANDMARKS: usize = 3;

pub(super) struct Adviser<'a> {
    walk: &'a Walk<'a>,
    /// The places that the app has started on.
    launch: FnvHashSet<usize>,
    /// By place: its steps outside every tarpit.
    free_steps: Vec<Vec<usize>>,
    /// By name: the places that always show such a widget.
    showing: OnceCell<FnvHashMap<String, BTreeSet<usize>>>,
}

impl<'a> Adviser<'a> {
    pub fn new(walk: &'a Walk<'a>, tarpits: &[Range<usize>]) -> Self {
        let steps = 0..walk.steps.len();
        let fresh = steps.clone().filter(|&step| step == 0 || walk.steps[step].is_fresh);
        let mut is_free = vec![true; steps.len()];
        tarpits.iter().for_each(|tarpit| is_free[tarpit.clone()].fill(false));
        let mut free_steps = vec![Vec::new(); walk.places.len()];
        steps
            .filter(|&step| is_free[step])
            .for_each(|step| free_steps[walk.place(step)].push(step));
        let launch = fresh.map(|step| walk.place(step)).collect();
        Self { walk, launch, free_steps, showing: OnceCell::new() }
    }

    pub(crate) fn advise(&self, region: &mut Region, steps: Range<usize>, blamed: Option<usize>) {
        let places: Vec<_> = self.walk.tally(steps.clone()).iter().map(|(it, _)| *it).collect();
        let block = blamed.ok_or("No action is to blame: the app started here.");
        let block = block.and_then(|step| self.block(step, &places));
        let restart = self.restart(region.kind, steps, &places);
        for advice in [block, restart] {
            match advice {
                Ok(rule) => region.rules.push(rule),
                Err(note) => region.notes.push(note.to_owned()),
            }
        }
    }

    fn block(&self, blamed: usize, inside: &[usize]) -> Result<Rule, &'static str> {
        let walk = self.walk;
        let source = walk.steps[blamed].source.ok_or("The action has no widget to block.")?;
        let name = widget_name(walk.screen(blamed), source)
            .ok_or("The widget is not blocked: no id or lasting label sets it apart.")?;
        let is_same_action = |&&step: &&usize| {
            let source = walk.steps[step].source.filter(|_| step + 1 < walk.steps.len());
            source.and_then(|view| widget_name(walk.screen(step), view)).as_ref() == Some(&name)
        };
        // A door may open only at times, as Submit does; one that leads elsewhere too is needed.
        let here = walk.place(blamed);
        let outcomes = self.free_steps[here].iter().filter(is_same_action);
        let outcomes = outcomes.map(|step| walk.place(step + 1)).filter(|&next| next != here);
        let (into, elsewhere): (Vec<_>, Vec<_>) = outcomes.partition(|next| inside.contains(next));
        if elsewhere.len() > into.len() {
            return Err("The widget is not blocked: it led elsewhere more often than here.");
        }
        let (screen, _) = self.pattern(here, &name);
        Ok(Rule::Block { screen, widget: WidgetPattern(name) })
    }

    fn restart(
        &self,
        kind: Kind,
        steps: Range<usize>,
        inside: &[usize],
    ) -> Result<Rule, &'static str> {
        if self.walk.steps[steps.start + 1..steps.end].iter().any(|step| step.is_fresh) {
            return Err("No restart rule: the app was restarted in here, and that did not help.");
        }
        if kind == Kind::Partition {
            return Err("No restart rule: after a sign-out the app would only start here again.");
        }
        let is_own = |&&place: &&usize| {
            !self.launch.contains(&place) && self.free_steps[place].len() * 20 <= steps.len()
        };
        let mut patterns = inside.iter().filter(is_own).map(|&place| self.pattern(place, ""));
        let is_safe = |(_, fitting): &(ScreenPattern, BTreeSet<usize>)| {
            fitting.iter().all(|place| inside.contains(place) && is_own(&place))
        };
        let (screen, _) = patterns.find(is_safe).ok_or(
            "No restart rule: it would also fit the launch screen, or one that is needed elsewhere.",
        )?;
        Ok(Rule::Restart { screen })
    }

    /// Names a place by its activity and its rarest widgets, and says which places that fits.
    fn pattern(&self, place: usize, known: &str) -> (ScreenPattern, BTreeSet<usize>) {
        let places = &self.walk.places;
        let showing = self.showing.get_or_init(|| self.lasting_names());
        let mut names: Vec<_> =
            showing.iter().filter(|(name, at)| at.contains(&place) && *name != known).collect();
        names.sort_by_key(|(name, at)| {
            let is_label = !name.starts_with("id:");
            (at.len(), is_label, Reverse(if is_label { name.len() } else { 0 }), *name)
        });
        let activity = &places[place].activity;
        let is_known = activity != "unknown";
        let mut fitting: BTreeSet<usize> =
            (0..places.len()).filter(|&it| !is_known || places[it].activity == *activity).collect();
        let mut shows = Vec::new();
        for (name, at) in names {
            if shows.is_empty() || (shows.len() < LANDMARKS && !fitting.is_subset(at)) {
                fitting.retain(|place| at.contains(place));
                shows.push(WidgetPattern(name.clone()));
            }
        }
        let activity = if is_known { activity.clone() } else { String::new() };
        (ScreenPattern { activity, shows, digest: None }, fitting)
    }

    fn lasting_names(&self) -> FnvHashMap<String, BTreeSet<usize>> {
        let mut by_place: Vec<Option<FnvHashSet<String>>> = vec![None; self.walk.places.len()];
        let mut done = FnvHashSet::default();
        let steps = self.walk.steps.iter().enumerate();
        for (step, _) in steps.filter(|(_, step)| done.insert(step.screen)) {
            // Every dialog has Android's own ids, so they name no screen.
            let landmarks =
                |view: &'a Shape| names(view).skip(view.id.starts_with("android:id/").into());
            let names: FnvHashSet<_> =
                self.walk.screen(step).views.iter().flat_map(landmarks).collect();
            match &mut by_place[self.walk.place(step)] {
                Some(common) => common.retain(|name| names.contains(name)),
                first => *first = Some(names),
            }
        }
        let mut showing: FnvHashMap<String, BTreeSet<usize>> = FnvHashMap::default();
        for (place, names) in by_place.into_iter().enumerate() {
            for name in names.into_iter().flatten() {
                showing.entry(name).or_default().insert(place);
            }
        }
        showing
    }
}

/// The patterns that pick out a view and mean no more than they say.
fn names(view: &Shape) -> impl Iterator<Item = String> {
    let id = Some(view.short_id()).filter(|id| !id.is_empty()).map(|id| format!("id:{id}"));
    let label = view.label.trim();
    let is_plain = (1..=60).contains(&label.len()) && !label.starts_with("id:");
    let label = (view.is_steady && is_plain).then(|| label.to_owned());
    id.into_iter().chain(label).filter(|name| !name.contains('*'))
}

/// A name that only this widget has on its screen: its id, its label or a label inside it.
fn widget_name(screen: &Screen, view: usize) -> Option<String> {
    let inside = screen.subtree(view);
    let others =
        screen.views.iter().take(view).chain(screen.views.iter().skip(view + inside.len()));
    let taken: FnvHashSet<_> = others
        .flat_map(|other| [format!("id:{}", other.short_id()), other.label.trim().to_owned()])
        .map(|name| name.to_lowercase())
        .collect();
    inside.iter().flat_map(names).find(|name| !taken.contains(&name.to_lowercase()))
}

/// The shortest tarpit, unless that is more than a tenth of the run.
const SHORTEST: u64 = 300_000;

impl Recording {
    /// Finds the tarpits that lasted `shortest` milliseconds or more, and the stalls between steps.
    ///
    /// The default is five minutes, or a tenth of a run of under fifty.
    pub fn timeline(&self, shortest: Option<u64>) -> Timeline {
        let walk = Walk::of(self);
        let shortest = shortest.unwrap_or(SHORTEST.min(active_millis(&walk.visits) / 10));
        let mut stretches = confinements(&walk.visits, shortest);
        let is_unproven = stretches.is_empty();
        if is_unproven {
            stretches.extend(behind_early_door(&walk.visits, shortest));
        }
        let adviser = Adviser::new(&walk, &stretches);
        let tarpits = stretches.iter().map(|stretch| {
            let got_out = walk.steps.get(stretch.end).is_some_and(|next| !next.is_reset);
            let kind = if got_out { Kind::Trap } else { Kind::Partition };
            let blamed =
                stretch.start.checked_sub(1).filter(|_| !walk.steps[stretch.start].is_reset);
            let times = [stretch.start, stretch.end - 1].map(|step| walk.visits[step].millis);
            let mut region = walk.region(kind, times, blamed);
            region.millis = active_millis(&walk.visits[stretch.clone()]);
            adviser.advise(&mut region, stretch.clone(), blamed);
            region
        });
        let mut tarpits: Vec<_> = tarpits.collect();
        let suspect = tarpits.pop_if(|_| is_unproven);
        let times = || self.steps.keys().copied();
        let pauses = times().zip(times().skip(1)).filter(|(begin, end)| end - begin >= STALL);
        let stalls = pauses.map(|(begin, end)| Region::bare(&self.id, Kind::Stall, begin, end));
        tarpits.extend(stalls);
        Timeline { suspect, ..walk.into_timeline(tarpits) }
    }
}
