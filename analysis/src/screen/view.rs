//! A screen as the oracles and policies see it: one app's widgets, named by their place in the tree.

use std::{collections::BTreeSet, sync::Arc};

use fnv::FnvHashMap;
use tandem_shared::screen::{Node, Rect, Screen};

use crate::text::{LOADING, SIGN_IN, join, mix, shape};
use tandem_shared::ids::{ContentId, LayoutId, OutlineId, WidgetId};

const SYSTEM_UI: &str = "com.android.systemui";

/// One app's part of a screen.
#[derive(Debug)]
pub struct View {
    screen: Arc<Screen>,
    /// The app's windows, largest first, whatever their order in the dump.
    windows: Vec<usize>,
    /// The nodes that show something or react to something.
    pub(crate) widgets: Vec<usize>,
    /// By node: a hash of its own and its ancestors' classes and ids. Rows of a list share it.
    pub(crate) paths: Vec<u64>,
    /// By node: the same, with the positions of those that have no id.
    pub(crate) slots: Vec<u64>,
    /// How many widgets have each path.
    repeats: FnvHashMap<u64, usize>,
    keyboard: Option<Rect>,
    exact: u64,
    outline: u64,
    skeleton: u64,
    place: u64,
}

impl View {
    /// The part of `screen` that belongs to `package`.
    pub fn new(screen: Arc<Screen>, package: &str) -> Self {
        let nodes = &screen.nodes;
        let (paths, slots) = name_nodes(&screen);
        let mut windows: Vec<_> =
            screen.roots().filter(|&root| nodes[root].package == package).collect();
        windows.sort_by_key(|&root| {
            let content = screen.subtree(root).iter().fold(0, |hash, node| mix(hash, &node.class));
            (std::cmp::Reverse(nodes[root].bounds.area()), content)
        });
        let widgets: Vec<_> = windows
            .iter()
            .flat_map(|&root| root..nodes[root].end)
            .filter(|&node| is_widget(&nodes[node], nodes[node].end == node + 1))
            .collect();
        let mut repeats = FnvHashMap::default();
        let mut exact = u64::from(screen.rotation);
        let mut outline = exact;
        for &widget in &widgets {
            let node = &nodes[widget];
            *repeats.entry(paths[widget]).or_default() += 1;
            let state = [node.checked, node.selected, node.enabled]
                .iter()
                .fold(node.bounds.top as u64, |bits, &on| bits << 1 | u64::from(on));
            let common = join(paths[widget], state);
            exact = mix(mix(join(exact, common), &node.text), &node.description);
            exact = join(exact, node.bounds.left as u64);
            outline = mix(join(outline, common), &shape(node.label()));
            // A ticking number moves its own left edge, but only a sliding page moves a control's.
            outline = join(outline, if node.clickable { node.bounds.left as u64 } else { 0 });
        }
        if windows.is_empty() {
            let others = screen.roots().map(|root| mix(0, &nodes[root].package));
            outline = others.fold(outline, u64::wrapping_add);
            exact = outline;
        }
        let skeleton = repeats.keys().fold(0, |sum: u64, &path| sum.wrapping_add(join(0, path)));
        let keyboard = find_keyboard(&screen, package);
        let mut view = Self {
            screen,
            windows,
            widgets,
            paths,
            slots,
            repeats,
            keyboard,
            exact,
            outline,
            skeleton,
            place: 0,
        };
        view.place = view.find_place();
        view
    }

    /// The whole screen.
    pub fn screen(&self) -> &Arc<Screen> {
        &self.screen
    }

    /// A node of the screen.
    pub fn node(&self, node: usize) -> &Node {
        &self.screen.nodes[node]
    }

    /// Whether the app has a window here.
    pub fn in_app(&self) -> bool {
        !self.windows.is_empty()
    }

    /// Whether the app's window has nothing in it yet, or there is no window but the system's bars.
    pub fn is_blank(&self) -> bool {
        let is_bar = |root| self.node(root).package == SYSTEM_UI;
        if self.in_app() { self.widgets.is_empty() } else { self.screen.roots().all(is_bar) }
    }

    /// Where the soft keyboard is, if the dump shows one.
    pub fn keyboard(&self) -> Option<Rect> {
        self.keyboard
    }

    pub fn content_id(&self) -> ContentId {
        ContentId(self.exact)
    }

    pub fn outline(&self) -> OutlineId {
        OutlineId(self.outline)
    }

    pub fn layout(&self) -> LayoutId {
        LayoutId(join(self.skeleton, self.place))
    }

    /// Tells apart the screens of one activity where widgets have no ids to do so.
    pub(crate) fn place(&self) -> u64 {
        self.place
    }

    /// The widgets that say that something is under way.
    pub fn spinners(&self) -> impl Iterator<Item = usize> {
        self.widgets.iter().copied().filter(|&widget| is_spinner(self.node(widget)))
    }

    /// Names a widget for as long as it stays where it is in the tree.
    pub(crate) fn key(&self, node: usize) -> u64 {
        self.key_at(node, self.place)
    }

    /// The id of a widget, for as long as it stays where it is in the tree.
    pub(crate) fn widget_id(&self, node: usize) -> WidgetId {
        WidgetId(self.key(node))
    }

    /// The same, on a screen that is known by another's `place`, such as its untranslated self.
    pub(crate) fn key_at(&self, node: usize, place: u64) -> u64 {
        if self.node(node).resource_id.is_empty() {
            join(self.slots[node], place)
        } else {
            self.paths[node]
        }
    }

    /// Every node of the app, its largest window first. All can take input, since Android leaves
    /// out of a dump whatever lies under a dialog or a menu.
    pub(crate) fn app_nodes(&self) -> impl Iterator<Item = usize> {
        self.windows.iter().flat_map(|&root| self.window_of(root))
    }

    /// The nodes of the window that `node` is in.
    pub(crate) fn window_of(&self, node: usize) -> std::ops::Range<usize> {
        let root = self.screen.ancestors(node).last().unwrap_or(node);
        root..self.node(root).end
    }

    /// What lies over `node`'s window, the keyboard aside: the app's smaller windows, and the bars
    /// that an edge-to-edge app draws under.
    pub(crate) fn covers(&self, node: usize) -> impl Iterator<Item = Rect> {
        let root = self.window_of(node).start;
        let smaller =
            self.windows.iter().copied().skip_while(move |&window| window != root).skip(1);
        let is_bar = |&other: &usize| {
            let Node { package, bounds, .. } = self.node(other);
            package == SYSTEM_UI
                && bounds.width().max(bounds.height()) / 4 > bounds.width().min(bounds.height())
        };
        smaller.chain(self.screen.roots().filter(is_bar)).map(|window| self.node(window).bounds)
    }

    /// Whether the app asks its user to sign in.
    pub fn is_login(&self) -> bool {
        const FEW_CONTROLS: usize = 6;
        let widgets = || self.widgets.iter().map(|&widget| self.node(widget));
        widgets().any(|node| node.password && node.is_editable())
            || (widgets().filter(|node| node.clickable).count() <= FEW_CONTROLS
                && widgets().any(|node| SIGN_IN.is_in(node.label())))
    }

    /// A dump lists what an open drawer hides, since both are in one window.
    pub(crate) fn is_under_drawer(&self, node: usize) -> bool {
        // A dump orders the panels by their place, so only its width tells the drawer from the rest.
        let width = |panel: usize| self.node(panel).bounds.width();
        std::iter::once(node).chain(self.screen.ancestors(node)).any(|panel| {
            let layout =
                self.node(panel).parent.filter(|&it| self.node(it).class.ends_with("DrawerLayout"));
            let mut others = layout.into_iter().flat_map(|layout| self.screen.children(layout));
            others.any(|other| {
                width(other) < width(panel) || (width(other) == width(panel) && other > panel)
            })
        })
    }

    /// Whether it is part of Android's own picker of a time, which Android lays out by the settings.
    pub(crate) fn is_in_time_picker(&self, node: usize) -> bool {
        self.screen.ancestors(node).any(|above| self.node(above).short_class() == "TimePicker")
    }

    /// Whether it is part of a wheel of numbers, dates or times.
    pub(crate) fn is_in_picker(&self, node: usize) -> bool {
        self.node(node).parent.is_some_and(|parent| is_picker(self.node(parent)))
    }

    /// Whether other widgets have this one's path, as in the rows of a list.
    pub(crate) fn is_repeated(&self, widget: usize) -> bool {
        self.repeats.get(&self.paths[widget]).is_some_and(|&count| count > 1)
    }

    /// The widget's own label, or the first one inside it. A field's content is no label.
    pub(crate) fn caption(&self, widget: usize) -> &str {
        self.screen.subtree(widget).iter().map(own_caption).find(|l| !l.is_empty()).unwrap_or("")
    }

    /// The caption; for a widget that has none, such as a row's check box, that of its row.
    pub(crate) fn context(&self, widget: usize) -> &str {
        const ROW_SIZE: usize = 12;
        let rows = self.screen.ancestors(widget).take_while(|&a| self.node(a).end - a <= ROW_SIZE);
        let mut captions = std::iter::once(widget).chain(rows).map(|node| self.caption(node));
        captions.find(|caption| !caption.is_empty()).unwrap_or("")
    }

    /// Whether it is a button, a switch or the like, or the only text on one.
    pub(crate) fn is_control(&self, widget: usize) -> bool {
        let node = self.node(widget);
        let is_button = |node: &Node| node.checkable || node.class.ends_with("Button");
        is_button(node)
            || node.parent.is_some_and(|parent| {
                let inside = self.screen.subtree(parent);
                let texts = inside.iter().filter(|node| !node.text.is_empty()).count();
                // Compose marks a button's role with an empty node beside its text.
                let has_role = inside.iter().any(|node| {
                    is_button(node) && !node.checkable && node.bounds == inside[0].bounds
                });
                texts == 1 && has_role
            })
    }

    /// The labels of the icons and the selected tab: they stay while the content changes.
    fn find_place(&self) -> u64 {
        let is_chrome = |&widget: &usize| {
            let node = self.node(widget);
            let is_icon = node.clickable && node.bounds.width() < 2 * node.bounds.height();
            let scrolls = self.screen.ancestors(widget).any(|above| self.node(above).scrollable);
            (node.selected || is_icon) && !node.checkable && !scrolls
        };
        let labels: BTreeSet<_> = (self.widgets.iter().copied().filter(is_chrome))
            .map(|widget| (self.node(widget).selected, shape(self.caption(widget))))
            .collect();
        labels
            .iter()
            .fold(0, |hash, (selected, label)| mix(join(hash, u64::from(*selected)), label))
    }
}

fn own_caption(node: &Node) -> &str {
    match node.is_editable() {
        true if node.hint.is_empty() => &node.description,
        true => &node.hint,
        false if is_progress_bar(node) => &node.description,
        false => node.label(),
    }
}

pub(crate) fn is_picker(node: &Node) -> bool {
    node.class.ends_with("NumberPicker")
}

pub(crate) fn is_progress_bar(node: &Node) -> bool {
    node.class.ends_with("ProgressBar")
}

pub(crate) fn is_spinner(node: &Node) -> bool {
    let label = node.label();
    // Every label of every dump comes here, and few need the pattern.
    let may_fit = label.starts_with(['L', 'l', 'P', 'p']) || label.ends_with(['…', '.']);
    is_progress_bar(node) || (may_fit && LOADING.is_in(label))
}

fn is_widget(node: &Node, is_leaf: bool) -> bool {
    let is_labelled = !node.label().is_empty();
    let reacts = node.clickable || node.long_clickable || node.checkable || node.selected;
    let draws = is_leaf
        && ["ImageView", "WebView", "SurfaceView", "TextureView", "SeekBar", "RatingBar"]
            .iter()
            .any(|class| node.class.ends_with(class));
    let shows = node.visible && node.bounds.area() > 0;
    is_labelled || (shows && (reacts || draws || node.is_editable() || is_progress_bar(node)))
}

fn name_nodes(screen: &Screen) -> (Vec<u64>, Vec<u64>) {
    let mut paths: Vec<u64> = Vec::with_capacity(screen.nodes.len());
    let mut slots: Vec<u64> = Vec::with_capacity(screen.nodes.len());
    for node in &screen.nodes {
        let own = mix(mix(0, &node.class), node.short_id());
        let (path, slot) = node.parent.map_or((0, 0), |parent| (paths[parent], slots[parent]));
        let has_position = node.parent.is_some() && node.resource_id.is_empty();
        paths.push(join(path, own));
        slots.push(join(join(slot, own), if has_position { node.index.into() } else { 0 }));
    }
    (paths, slots)
}

fn find_keyboard(screen: &Screen, app: &str) -> Option<Rect> {
    const MAKERS: [&str; 4] = ["inputmethod", "keyboard", "honeyboard", "swiftkey"];
    let root = screen.roots().find(|&root| {
        let package = &screen.nodes[root].package;
        package != app && MAKERS.iter().any(|name| package.contains(name))
    })?;
    // The keyboard's window can span the display, with the keys at its foot.
    let window = screen.nodes[root].bounds;
    let keys = screen.subtree(root).iter().filter(|node| node.clickable);
    Some(Rect { top: keys.map(|key| key.bounds.top).min().unwrap_or(window.top), ..window })
}
