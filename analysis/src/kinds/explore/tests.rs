use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    sync::Arc,
};

use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use tandem_shared::{
    action::Action,
    campaign::{PolicyName, Weights, WidgetPattern},
    kinds::explore::Explore,
    result::Lesson,
    rules::{Rule, RuleSet, ScreenPattern},
    screen::Screen,
};

use super::Explorer;
use crate::policy::{Policy, RunPlan};
use crate::{policy::Situation, screen::View, text::shape};
use tandem_shared::action::Step;

const NAMES: [&str; 8] = ["Ash", "Beech", "Cedar", "Elm", "Fir", "Hazel", "Larch", "Oak"];
const EVENTS: u32 = 250;

/// Screens with a button for each screen that they lead to. The app opens on the first.
#[derive(Clone, Debug)]
struct Graph {
    doors: Vec<Vec<usize>>,
    /// Back does nothing on this one.
    trap: usize,
    is_one_activity: bool,
}

fn graphs() -> impl Strategy<Value = Graph> {
    (vec(vec(0..NAMES.len(), 1..4), NAMES.len()), 1..NAMES.len(), any::<bool>())
        .prop_map(|(doors, trap, is_one_activity)| Graph { doors, trap, is_one_activity })
}

fn situation<'a>(view: &'a View, activity: &'a str) -> Situation<'a> {
    Situation { view, activity, is_usable: &|_| true, in_force: &[], rotated: false }
}

fn explorer(rules: Vec<Rule>, lessons: &[Lesson], shard: u64, events: u32) -> Explorer {
    let settings = Explore { behind_doors: 0, ..Explore::default() };
    let mut explorer = Explorer::new(&settings, PolicyName::Guided, Weights::default(), None);
    explorer.brief(RuleSet { rules }, None, lessons, shard);
    explorer.start_run(RunPlan { seed: shard + 1, events: events + 1, is_last_of_shard: true });
    explorer.start_episode();
    explorer
}

impl Graph {
    fn view(&self, screen: usize) -> View {
        let node = |text: &str, row: usize, is_button: bool| {
            let (top, bottom) = (row * 100, row * 100 + 50);
            format!(
                r#"<node class="View" package="a.b" text="{text}" enabled="true" clickable="{is_button}" bounds="[0,{top}][400,{bottom}]"/>"#
            )
        };
        let doors = BTreeSet::from_iter(&self.doors[screen]).into_iter().zip(2..);
        let buttons: String = doors.map(|(&to, row)| node(NAMES[to], row, true)).collect();
        let title = node(&format!("{} wood", NAMES[screen]), 0, false);
        let xml = format!(
            r#"<hierarchy rotation="0"><node class="Frame" package="a.b" bounds="[0,0][400,800]">{title}{buttons}</node></hierarchy>"#
        );
        View::new(Arc::new(Screen::parse(xml).unwrap()), "a.b")
    }

    /// The doors that can be come to without entering `shut`, each with its screen.
    fn open_doors(&self, shut: Option<usize>) -> BTreeSet<(usize, usize)> {
        let (mut doors, mut screens) = (BTreeSet::new(), vec![0]);
        while let Some(from) = screens.pop() {
            let open = self.doors[from].iter().filter(|&&to| Some(to) != shut);
            screens.extend(open.filter(|&&to| doors.insert((from, to))));
        }
        doors
    }

    /// The doors that `explorer` goes through, in order.
    fn walk(&self, explorer: &mut Explorer, events: u32) -> Vec<(usize, usize)> {
        let views: Vec<_> = (0..NAMES.len()).map(|screen| self.view(screen)).collect();
        let (mut stack, mut taken) = (vec![0], Vec::new());
        for _ in 0..events {
            let here = *stack.last().unwrap();
            let activity = if self.is_one_activity { "Main" } else { NAMES[here] };
            let situation = situation(&views[here], activity);
            explorer.see(&situation, false);
            match explorer.next(&situation).pop() {
                Some(Step::Event(Action::Tap { target })) => {
                    let to = NAMES.iter().position(|name| *name == target.label).unwrap();
                    taken.push((here, to));
                    stack.push(to);
                }
                Some(Step::Event(Action::Back)) if here != self.trap && stack.len() > 1 => {
                    stack.pop();
                }
                Some(Step::Event(Action::Launch)) => stack.truncate(1),
                Some(_) => {}
                None => {
                    stack.truncate(1);
                    explorer.start_episode();
                }
            }
        }
        taken
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_guide_takes_every_door_but_the_blocked_ones(graph in graphs(), shut in proptest::option::of(0..NAMES.len())) {
        let rules = shut.map(|shut| Rule::Block {
            screen: ScreenPattern::default(),
            widget: WidgetPattern(NAMES[shut].into()),
        });
        let taken = graph.walk(&mut explorer(Vec::from_iter(rules), &[], 0, EVENTS), EVENTS);
        prop_assert_eq!(BTreeSet::from_iter(taken), graph.open_doors(shut));
    }

    #[test]
    fn shards_too_short_to_take_every_door_do_so_between_them(graph in graphs()) {
        let (mut lessons, mut taken) = (Vec::new(), BTreeSet::new());
        for shard in 0..20 {
            let mut explorer = explorer(Vec::new(), &lessons, shard, 10);
            taken.extend(graph.walk(&mut explorer, 10));
            lessons.extend(explorer.into_lessons());
        }
        prop_assert_eq!(taken, graph.open_doors(None));
    }
}

fn captures() -> BTreeMap<String, View> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/android/hierarchy");
    let paths = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    let view = |path: &Path| {
        let screen = Screen::parse(fs::read_to_string(path).unwrap()).unwrap();
        let package = screen.nodes[screen.roots().last().unwrap()].package.clone();
        (path.file_stem().unwrap().to_string_lossy().into(), View::new(Arc::new(screen), &package))
    };
    paths
        .filter(|path| path.extension().is_some_and(|it| it == "xml"))
        .map(|it| view(&it))
        .collect()
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_data_the_guide_tries_a_control_of_every_wording_on_a_screen() {
    let captures = captures();
    assert!(captures.len() > 30);
    for (name, view) in captures {
        let (mut explorer, situation) =
            (explorer(Vec::new(), &[], 0, 60), situation(&view, "Main"));
        let wording = |node| shape(view.caption(node));
        let controls =
            view.app_nodes().filter(|&at| view.node(at).clickable && view.node(at).enabled);
        let mut untried: BTreeSet<_> = controls.map(wording).collect();
        for _ in 0..60 {
            explorer.see(&situation, false);
            let Some(Step::Event(action)) = explorer.next(&situation).pop() else {
                panic!("{name} was reset")
            };
            if let Some(target) = action.target() {
                untried.remove(&wording(view.resolve(target).unwrap()));
            }
        }
        assert!(untried.is_empty(), "{name}: {untried:?}");
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_data_a_screen_is_named_by_its_title_and_tab_whatever_is_typed_on_it() {
    let captures = captures();
    for (name, title) in [
        ("compose_dialog", "New Playlist"),
        ("compose_search_1_typed", "Explore Music / Search"),
        ("compose_search_2_results", "Explore Music / Search"),
        ("reactnative_login_1", "Login"),
        ("reactnative_login_2_errors", "Login"),
        ("u2_two_windows", "My Tasks"),
        ("views_cjk_form_1_empty", "新建任务"),
        ("views_cjk_form_2_filled", "新建任务"),
    ] {
        assert_eq!(crate::policy::abstraction::title(&captures[name]), title, "{name}");
    }
}
