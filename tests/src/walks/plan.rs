//! A seeded random walk through an invented app, with tarpits planted at known times.

use rand::{Rng, SeedableRng, rngs::StdRng};

const MINUTE: u64 = 60_000;
/// When every walk starts, in milliseconds since 1970.
const START: u64 = 1_700_000_000_000;

/// What was planted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plant {
    SignOut,
    Trap,
    /// Seconds of rapid touches on one screen, which is harmless.
    Burst,
    /// The tool dies.
    Stall,
}

/// A plant, with the times of the step that led into it and of its first and last steps.
#[derive(Clone, Copy, Debug)]
pub struct Planted {
    pub plant: Plant,
    pub action: u64,
    pub begin: u64,
    pub end: u64,
}

/// What a step did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Button(usize),
    /// The button that leads into a tarpit.
    Door,
    Back,
}

/// The steps of a run, each with its time and screen, and the truth about them.
#[derive(Debug, Default)]
pub struct Walk {
    pub steps: Vec<(u64, usize, Move)>,
    pub planted: Vec<Planted>,
}

struct Walker {
    random: StdRng,
    /// By screen: where each button leads.
    buttons: Vec<Vec<usize>>,
    back: f64,
    restart: f64,
    /// The usual time between steps.
    pace: f64,
    now: u64,
    stack: Vec<usize>,
    walk: Walk,
}

impl Walk {
    /// An hour. A quarter of the seeds have no tarpit, and the others up to four.
    pub fn of_seed(seed: u64) -> Self {
        let mut walker = Walker::new(seed);
        let tarpits = if seed.is_multiple_of(4) { 0 } else { walker.random.random_range(1..=4) };
        let end = START + 60 * MINUTE;
        let signs_out = tarpits > 0 && walker.random.random_bool(0.5);
        for left in (1..=tarpits).rev() {
            let share = (end - walker.now) / left;
            let lasts =
                walker.random.random_range(8 * MINUTE..=(share - 2 * MINUTE).max(8 * MINUTE));
            let lasts = if left == 1 && signs_out { lasts } else { lasts.min(25 * MINUTE) };
            let spare = share.saturating_sub(lasts).max(2);
            if left == 1 && signs_out {
                walker.explore(walker.now + spare);
                walker.confine(Plant::SignOut, end);
            } else {
                let wait = walker.random.random_range(1..spare);
                walker.explore(walker.now + wait);
                walker.confine(Plant::Trap, walker.now + lasts);
            }
        }
        let rest = end.saturating_sub(walker.now);
        if rest > 10 * MINUTE && walker.random.random_bool(0.4) {
            walker.explore(walker.now + rest / 3);
            walker.burst();
        }
        if rest > 15 * MINUTE && tarpits > 0 && walker.random.random_bool(0.3) {
            walker.explore(end - rest / 2);
            let last = walker.last();
            let stall = Planted { plant: Plant::Stall, action: last, begin: last, end: last };
            walker.walk.planted.push(stall);
        } else {
            walker.explore(end);
        }
        walker.walk
    }

    /// `steps` steps at three a second, with a trap in the middle of each 10,000.
    pub fn of_length(steps: usize) -> Self {
        let mut walker = Walker::new(1);
        walker.buttons = app(&mut walker.random, 150);
        walker.pace = 330.0;
        while walker.walk.steps.len() < steps {
            walker.explore(walker.now + 20 * MINUTE);
            walker.confine(Plant::Trap, walker.now + 15 * MINUTE);
            walker.explore(walker.now + 20 * MINUTE);
        }
        walker.walk.steps.truncate(steps);
        walker.walk
    }
}

/// A tree of screens, bushy or deep, with links across it and buttons that lead nowhere.
fn app(random: &mut StdRng, size: usize) -> Vec<Vec<usize>> {
    let (depth, links) = (random.random_range(0.4..1.5), random.random_range(0.2..1.0));
    let idle = random.random_range(1..=5);
    let mut buttons = vec![Vec::new(); size];
    for screen in 0..size {
        if screen > 0 {
            let parent = screen as f64 * random.random::<f64>().powf(1.0 / depth);
            buttons[parent as usize].push(screen);
        }
        buttons[screen].extend(vec![screen; random.random_range(1..=idle)]);
        for _ in 0..2 {
            if random.random_bool(links) {
                let anywhere = random.random_range(0..size);
                buttons[screen].push(if random.random_bool(0.2) { 0 } else { anywhere });
            }
        }
    }
    buttons
}

impl Walker {
    fn new(seed: u64) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        let is_small = seed.is_multiple_of(4) && random.random_bool(0.3);
        let size = random.random_range(if is_small { 4..25 } else { 30..200 });
        Self {
            buttons: app(&mut random, size),
            back: random.random_range(0.08..0.3),
            restart: random.random_range(0.0..0.02),
            pace: random.random_range(700.0..4000.0),
            now: START,
            stack: vec![0],
            walk: Walk::default(),
            random,
        }
    }

    fn last(&self) -> u64 {
        self.walk.steps.last().map_or(START, |step| step.0)
    }

    fn here(&self) -> usize {
        self.stack.last().copied().unwrap_or(0)
    }

    fn step(&mut self, screen: usize, what: Move) {
        // One capture in a hundred shows something else, such as a passing system dialog.
        let is_stray = what != Move::Door && self.random.random_bool(0.01);
        let stray = 5000 + self.random.random_range(0..20);
        self.walk.steps.push((self.now, if is_stray { stray } else { screen }, what));
        let wait = 0.3 - 0.7 * (1.0 - self.random.random::<f64>()).ln();
        self.now += (self.pace * wait) as u64;
    }

    fn explore(&mut self, until: u64) {
        while self.now < until {
            let here = self.here();
            if self.random.random_bool(self.back) {
                self.step(here, Move::Back);
                self.stack.pop();
            } else {
                let button = self.random.random_range(0..self.buttons[here].len());
                self.step(here, Move::Button(button));
                let next = self.buttons[here][button];
                let open = self.stack.iter().position(|&screen| screen == next);
                self.stack.truncate(open.unwrap_or(self.stack.len()));
                self.stack.push(next);
            }
            if self.random.random_bool(self.restart) {
                self.stack.clear();
            }
        }
    }

    /// Its screens are visited unevenly, and in a trap some may be the app's ordinary ones.
    fn confine(&mut self, plant: Plant, until: u64) {
        let size = self.random.random_range(if plant == Plant::Trap { 1..=7 } else { 2..=12 });
        let first = 1000 + 20 * (self.walk.planted.len() % 100);
        let mut screens: Vec<usize> = (first..first + size).collect();
        if plant == Plant::Trap && size > 2 && self.random.random_bool(0.3) {
            screens[size - 1] = self.random.random_range(1..self.buttons.len());
        }
        let (stays, skew) =
            (self.random.random_range(0.1..0.7), self.random.random_range(1.0..3.0));
        self.step(self.here(), Move::Door);
        let (action, begin, mut here) = (self.last(), self.now, 0);
        while self.now < until {
            let button = self.random.random_range(0..3);
            self.step(screens[here], Move::Button(button));
            if !self.random.random_bool(stays) {
                here = (size as f64 * self.random.random::<f64>().powf(skew)) as usize;
            }
        }
        self.walk.planted.push(Planted { plant, action, begin, end: self.last() });
        self.stack.clear();
    }

    fn burst(&mut self) {
        let (action, begin, usual) = (self.last(), self.now, self.pace);
        self.pace = 30.0;
        for _ in 0..self.random.random_range(100..600) {
            self.step(self.here(), Move::Button(0));
        }
        self.pace = usual;
        self.walk.planted.push(Planted { plant: Plant::Burst, action, begin, end: self.last() });
    }
}
