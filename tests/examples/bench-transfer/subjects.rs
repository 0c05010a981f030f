//! The simulated apps of the families, with their tests and the right answers.

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
    fs::{self, File},
    path::{Path, PathBuf},
    rc::Rc,
};

use anyhow::{Context, bail, ensure};
use tandem_agent::exec::TestDevice;
use tandem_analysis::{
    kinds::transfer::{Devices, Solution},
    screen::Observation,
};
use tandem_shared::gui_test::Test;
use tandem_sim::{App, DeviceConfig};
use tandem_tests::Lab;
use tokio::runtime::Runtime;

const API: u32 = 30;

/// One build of an app on a device. It remembers where events have led, as the simulator repeats itself.
pub struct Build {
    runtime: Rc<Runtime>,
    device: TestDevice,
    seen: HashMap<String, Option<Observation>>,
    _lab: Lab,
}

/// One test, to be carried to one app.
pub struct Case {
    pub family: String,
    /// As `FROM-TO-FEATURE`.
    pub name: String,
    pub source: Test,
    /// The target's own test.
    pub reference: Test,
    pub solution: Solution,
    pub sound: Rc<RefCell<Build>>,
    /// The target with the feature's defect.
    pub broken: Rc<RefCell<Build>>,
}

impl Build {
    fn start(app: &App, runtime: &Rc<Runtime>) -> anyhow::Result<Rc<RefCell<Self>>> {
        let lab = runtime.block_on(Lab::start(app, DeviceConfig::new(API), 1))?;
        let device = runtime.block_on(Box::pin(lab.test_device()))?;
        let (runtime, seen) = (runtime.clone(), HashMap::new());
        Ok(Rc::new(RefCell::new(Self { runtime, device, seen, _lab: lab })))
    }

    /// Plays `test` from a reset app. Gives why it failed, and the device as that left it.
    pub fn replay(&mut self, test: &Test) -> anyhow::Result<(Option<String>, &TestDevice)> {
        self.device.take_episodes(false);
        Ok((self.runtime.block_on(Box::pin(self.device.replay(test)))?, &self.device))
    }

    pub fn fails_at_an_oracle(&mut self, test: &Test) -> anyhow::Result<bool> {
        let played = self.replay(test)?.1.recorded().events.len();
        Ok(test.events.get(played).is_some_and(|event| event.oracle().is_some()))
    }

    fn walk(&mut self, test: &Test) -> Option<Vec<Observation>> {
        let mut ways = vec![String::new()];
        for event in &test.events {
            let widget = ["instance", "nearby"].map(|key| event.keys.get(key));
            let own = format!("{event} {} {widget:?} {:?}", event.resource_id(), event.action);
            ways.push(format!("{}\n{own}", ways[ways.len() - 1]));
        }
        if !ways.iter().all(|way| self.seen.contains_key(way)) {
            let mut screens =
                self.runtime.block_on(Box::pin(self.device.walk(test))).ok()?.into_iter();
            self.device.take_episodes(false);
            for way in &ways {
                let shown = screens.next();
                self.seen.entry(way.clone()).or_insert(shown);
            }
        }
        Some(ways.iter().map_while(|way| self.seen[way].clone()).collect())
    }
}

impl Devices for Build {
    fn count(&self) -> usize {
        1
    }

    fn play(&mut self, tests: Vec<Test>) -> Option<Vec<Vec<Observation>>> {
        tests.iter().map(|test| self.walk(test)).collect()
    }
}

/// A folder's entries by their names without extension.
pub fn listed(folder: &Path) -> anyhow::Result<BTreeMap<String, PathBuf>> {
    let entries =
        fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let named = |path: PathBuf| (path.file_stem().unwrap_or_default().display().to_string(), path);
    entries.map(|entry| Ok(named(entry?.path()))).collect()
}

/// The family's transfers that have `only` in their name. Each app's own test must pass on it, and
/// fail at an oracle on its broken build.
pub fn cases(folder: &Path, only: &str, runtime: &Rc<Runtime>) -> anyhow::Result<Vec<Case>> {
    let family = folder.file_name().unwrap_or_default().display().to_string();
    let apps = listed(&folder.join("apps"))?;
    let (mut sound, mut cases) = (BTreeMap::new(), Vec::new());
    for (feature, file) in listed(&folder.join("solutions"))? {
        let mut solutions = Solution::parse(File::open(file)?)?;
        ensure!(
            solutions.len() == apps.len() * (apps.len().max(1) - 1),
            "a pair of apps has no solution"
        );
        let name = |solution: &Solution| format!("{}-{}-{feature}", solution.from, solution.to);
        solutions.retain(|solution| name(solution).contains(only));
        let mut subjects = BTreeMap::new();
        for (id, path) in &apps {
            if !solutions.iter().any(|solution| [&solution.from, &solution.to].contains(&id)) {
                continue;
            }
            let app = App::load(path)?;
            let broken = app
                .with_only(&feature)
                .with_context(|| format!("{id} has no defect `{feature}`"))?;
            let broken = Build::start(&broken, runtime)?;
            if !sound.contains_key(id) {
                sound.insert(id, Build::start(&app.fixed(), runtime)?);
            }
            let path = folder.join(format!("tests/{feature}/{id}.json"));
            let test = Test::open(&path).with_context(|| path.display().to_string())?;
            let played = match sound[id].borrow_mut().replay(&test)? {
                (Some(why), _) => bail!("{} fails: {why}", path.display()),
                (None, device) => device.recorded(),
            };
            let is_caught = broken.borrow_mut().fails_at_an_oracle(&test)?;
            ensure!(is_caught, "no oracle of {} fails on the broken build", path.display());
            subjects.insert(id, (played, broken));
        }
        for solution in solutions {
            let subject = |id| subjects.get(id).cloned().context("a solution names an unknown app");
            let ((source, _), (reference, broken)) =
                (subject(&solution.from)?, subject(&solution.to)?);
            let (family, name, sound) =
                (family.clone(), name(&solution), sound[&solution.to].clone());
            solution.evaluate(&source, &reference, &source).with_context(|| name.clone())?;
            cases.push(Case { family, name, source, reference, solution, sound, broken });
        }
    }
    Ok(cases)
}
