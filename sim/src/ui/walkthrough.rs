//! Plays the steps that an app file gives for a defect, to check that the file tells the truth.

use super::input::{KEY_BACK, KEY_HOME};
use super::{Display, EffectKind, Environment, Intent, Location, Network, Node, permission};
use crate::app::step::{LocationSetting, NetworkSetting, Setting, Step};
use crate::app::{App, Defect, Symptom};

const DEFAULT_API: u32 = 30;
const STEP_MS: u64 = 1500;
const FINAL_WAIT_MS: u64 = 15_000;
const MAX_SCROLLS: usize = 30;
/// Below this spread of grey levels, a label cannot be read.
const READABLE_SPREAD: u32 = 60;

/// Why a defect's declaration is wrong.
#[derive(Debug, thiserror::Error)]
#[error("defect `{defect}`: {problem}")]
pub struct WalkthroughError {
    defect: String,
    problem: String,
}

/// One build of an app on a fresh device, after a defect's steps.
pub struct Walkthrough {
    display: Display,
    app: App,
    now: u64,
    crashed: bool,
    hung: bool,
}

impl Walkthrough {
    /// Checks that a defect of `app` shows alone and among the others, but not on the repaired twin, nor without
    /// its setting.
    pub fn verify(app: &App, defect: &Defect) -> Result<(), WalkthroughError> {
        let fail = |problem: &str| {
            Err(WalkthroughError { defect: defect.id.clone(), problem: problem.into() })
        };
        let alone = app.with_only(&defect.id).unwrap_or_else(|| app.clone());
        for (build, expected, problem) in [
            (&alone, true, "its steps do not end in its symptom"),
            (app, true, "another defect hides it"),
            (&app.fixed(), false, "the repaired twin has its symptom too"),
        ] {
            if Self::play(build, defect)?.shows(&defect.symptom) != expected {
                return fail(problem);
            }
        }
        // English text and 12-hour times are wrong only under their setting, and show without it.
        let is_expectation =
            |step: &Step| matches!(step, Step::Set(Setting::Locale(_) | Setting::Hour24(_)));
        if defect.strategy.is_some() && !defect.steps.iter().any(is_expectation) {
            let mut control = Self::start(&alone, defect);
            let played = control.steps(defect.steps.iter().filter(|step| !changes_a_setting(step)));
            if played.is_ok() && control.shows(&defect.symptom) {
                return fail("its symptom shows without any change of setting");
            }
        }
        Ok(())
    }

    /// Plays a defect's steps on a build of its app, with every permission granted at first.
    pub fn play(app: &App, defect: &Defect) -> Result<Self, WalkthroughError> {
        let mut walkthrough = Self::start(app, defect);
        let build = if app.defects().is_empty() { "on the repaired twin, " } else { "" };
        match walkthrough.steps(defect.steps.iter()) {
            Ok(()) => Ok(walkthrough),
            Err(problem) => Err(WalkthroughError {
                defect: defect.id.clone(),
                problem: format!("{build}{problem}"),
            }),
        }
    }

    /// The last screen as a PNG file.
    pub fn png(&mut self) -> bytes::Bytes {
        self.display.png(self.now)
    }

    fn start(app: &App, defect: &Defect) -> Self {
        let mut env = Environment::new(defect.api.unwrap_or(DEFAULT_API), 1);
        let runtime = app.permissions().iter().filter(|name| permission::group_of(name).is_some());
        env.granted.insert(app.package().into(), runtime.cloned().collect());
        let mut display = Display::new(env);
        display.install(0, app.clone());
        let mut walkthrough =
            Self { display, app: app.clone(), now: 0, crashed: false, hung: false };
        walkthrough.launch();
        walkthrough.wait(STEP_MS);
        walkthrough
    }

    fn steps<'a>(&mut self, steps: impl Iterator<Item = &'a Step>) -> Result<(), String> {
        for (number, step) in (1..).zip(steps) {
            if self.crashed {
                return Ok(());
            }
            self.step(step).map_err(|problem| format!("step {number}: {problem}"))?;
            self.wait(STEP_MS);
            if self.display.top().request.is_some() {
                self.display.change(self.now, true, |display| display.answer_request(true));
                self.wait(STEP_MS);
            }
        }
        self.wait(FINAL_WAIT_MS);
        Ok(())
    }

    fn wait(&mut self, duration: u64) {
        self.now += duration;
        self.display.advance(self.now);
        for effect in self.display.take_effects() {
            self.crashed |= matches!(
                effect.kind,
                EffectKind::JavaCrash { .. } | EffectKind::NativeCrash { .. }
            );
            self.hung |= matches!(effect.kind, EffectKind::NotResponding { .. });
        }
    }

    fn launch(&mut self) {
        // An app with no launcher stays closed, and the first step says what is on screen instead.
        self.display.start(self.now, &Intent::launcher(self.app.package())).ok();
    }

    fn set(&mut self, change: impl FnOnce(&mut Environment)) {
        let mut env = self.display.environment().clone();
        change(&mut env);
        self.display.set_environment(self.now, env);
    }

    fn in_background(&mut self, change: impl FnOnce(&mut Self)) {
        self.display.key(self.now, KEY_HOME);
        change(self);
        self.launch();
    }

    fn step(&mut self, step: &Step) -> Result<(), String> {
        let package = self.app.package().to_owned();
        match step {
            Step::Tap(label) | Step::LongTap(label) | Step::Type { field: label, .. } => {
                let (x, y) = self.scroll_to(label)?.bounds.middle();
                match step {
                    Step::LongTap(_) => self.display.long_press(self.now, x, y),
                    _ => self.display.tap(self.now, x, y),
                }
                if let Step::Type { text, .. } = step {
                    self.display
                        .set_text(self.now, text)
                        .then_some(())
                        .ok_or(format!("`{label}` is no input"))?;
                    self.display.key(self.now, KEY_BACK);
                }
            }
            Step::Swipe(label) => {
                let (x, y) = self.scroll_to(label)?.bounds.middle();
                self.display.swipe(self.now, (x, y), (x + 300, y), 300);
            }
            Step::Enter => self.display.key(self.now, super::input::KEY_ENTER),
            Step::Wait(duration) => self.wait(*duration),
            Step::Back => self.display.key(self.now, KEY_BACK),
            Step::Home => self.display.key(self.now, KEY_HOME),
            Step::Launch => self.launch(),
            Step::Start(intent) => {
                self.display.force_stop(self.now, &package);
                self.display.start(self.now, intent).map_err(|error| error.to_string())?;
            }
            Step::Restart => self.in_background(|this| this.display.force_stop(this.now, &package)),
            Step::Kill => {
                self.in_background(|this| this.display.kill_background(this.now, &package))
            }
            Step::Rotate => {
                self.set(|env| env.rotation ^= 1);
                self.wait(STEP_MS);
                self.set(|env| env.rotation ^= 1);
            }
            Step::Split => {
                self.display.enter_split_screen(self.now, self.display.tasks[0].id);
                self.wait(STEP_MS);
                self.display.leave_split_screen(self.now);
            }
            Step::Grant(name) => {
                self.set(|env| env.granted.entry(package).or_default().extend([name.clone()]))
            }
            Step::Revoke(name) => self.in_background(|this| {
                this.set(|env| env.granted.entry(package).or_default().retain(|held| held != name));
            }),
            Step::Set(setting) => self.set(|env| apply(setting, package, env)),
        }
        Ok(())
    }

    fn root(&mut self) -> Node {
        let windows = self.display.windows(self.now);
        windows
            .iter()
            .find(|window| window.active)
            .map(|window| window.root.clone())
            .unwrap_or_default()
    }

    /// The nodes on screen that have a label.
    fn find(&mut self, label: &str) -> Vec<Node> {
        let locale = self.display.env.locale_of(self.app.package());
        let label =
            label.strip_prefix('@').map_or(label, |name| self.app.string(name, locale)).to_owned();
        let id = format!(":id/{label}");
        let matches = |node: &&Node| {
            let described = node.description.lines().any(|line| line == label);
            described || node.text == label || node.hint == label || node.resource_id.ends_with(&id)
        };
        self.root().descendants().into_iter().filter(matches).cloned().collect()
    }

    fn scroll_to(&mut self, label: &str) -> Result<Node, String> {
        for _ in 0..MAX_SCROLLS {
            if let Some(node) = self.find(label).into_iter().next() {
                return Ok(node);
            }
            let scene = self.display.scene.clone();
            let Some(list) = scene.scrollable.as_ref().filter(|list| list.offset < list.range)
            else {
                break;
            };
            let (x, y) = list.area.middle();
            self.display.drag(self.now, (x, y), (x, list.area.top), 300, 100);
            self.wait(STEP_MS);
        }
        let root = self.root();
        let labels =
            root.descendants().into_iter().flat_map(|node| [&node.text, &node.description]);
        Err(format!(
            "found no `{label}` among {:?}",
            labels.filter(|label| !label.is_empty()).collect::<Vec<_>>()
        ))
    }

    fn shows(&mut self, symptom: &Symptom) -> bool {
        match symptom {
            Symptom::Crash => self.crashed,
            Symptom::NotResponding => self.hung,
            _ if self.crashed => false,
            Symptom::Overlap => has_overlap(&self.root()),
            Symptom::Shows(label) => self.scroll_to(label).is_ok(),
            Symptom::Lacks(label) => self.scroll_to(label).is_err(),
            Symptom::Repeats(label) => self.find(label).len() > 1,
            Symptom::Unreadable(label) => {
                self.scroll_to(label).is_ok_and(|node| self.spread(&node) < READABLE_SPREAD)
            }
        }
    }

    /// The difference between the lightest and the darkest pixel in the middle of a node.
    fn spread(&mut self, node: &Node) -> u32 {
        let (picture, area) = (
            self.display.picture(self.now),
            node.bounds.inset(node.bounds.height().min(node.bounds.width()) / 4),
        );
        let points = (area.top..area.bottom)
            .flat_map(|y| (area.left..area.right).map(move |x| (x as u32, y as u32)));
        let greys =
            points.map(|(x, y)| picture.get_pixel(x, y).0.map(u32::from).iter().sum::<u32>() / 3);
        greys.clone().max().unwrap_or(0) - greys.min().unwrap_or(0)
    }
}

fn changes_a_setting(step: &Step) -> bool {
    matches!(
        step,
        Step::Set(_) | Step::Grant(_) | Step::Revoke(_) | Step::Kill | Step::Rotate | Step::Split
    )
}

pub(super) fn has_overlap(root: &Node) -> bool {
    let is_label =
        |node: &&Node| !node.text.is_empty() || (!node.description.is_empty() && !node.clickable);
    let labels: Vec<_> = root
        .descendants()
        .into_iter()
        .filter(|node| node.children.is_empty())
        .filter(is_label)
        .collect();
    let overlap = |a: &Node, b: &Node| !a.bounds.intersection(b.bounds).is_empty();
    labels.iter().enumerate().any(|(at, a)| labels[..at].iter().any(|b| overlap(a, b)))
}

fn apply(setting: &Setting, package: String, env: &mut Environment) {
    match setting.clone() {
        Setting::Network(NetworkSetting::Off) => env.network = Network::None,
        Setting::Network(NetworkSetting::Mobile) => env.network = Network::Mobile,
        Setting::Network(NetworkSetting::Wifi) => env.network = Network::Wifi,
        Setting::Location(mode) => {
            env.location = Location {
                gps: mode != LocationSetting::Off,
                network: mode == LocationSetting::On,
            };
        }
        Setting::Landscape(on) => env.rotation = on.into(),
        Setting::DoNotDisturb(on) => env.do_not_disturb = on,
        Setting::BatterySaver(on) => env.battery_saver = on,
        Setting::BatteryExempt(on) => {
            env.doze_whitelist = on.then_some(package).into_iter().collect()
        }
        Setting::AlwaysFinish(on) => env.always_finish = on,
        Setting::Night(on) => env.night = on,
        Setting::Hour24(on) => env.hour24 = Some(on),
        Setting::Locale(tag) => env.locale = tag,
        Setting::TimeZone(name) => env.time_zone = name,
        Setting::FontScale(scale) => env.font_scale = scale,
        Setting::Density(density) => env.density = density,
    }
}
