//! The parts that a generated app is made of.

use rand::{Rng, seq::IndexedRandom};

use super::plan::{Part, Plan};

const IDLE_LABELS: [&str; 10] =
    ["Refresh", "Share", "Sort", "Copy link", "Pin", "Sync now", "Export", "Print", "Rate", "Mute"];
/// A field's hint, what makes its value `V` valid, and a valid value.
const FIELDS: [(&str, &str, &str); 6] = [
    ("Contact email", "contains(V, '@')", "a@example.org"),
    ("Full name", "len(V) > 1", "Ada"),
    ("Quantity", "number(V) > 0", "2"),
    ("Phone", "len(V) > 8 && number(V) > 0", "2025550199"),
    ("Reference", "len(V) > 0", "a"),
    ("Website", "contains(V, '.')", "example.org"),
];
const SIGN_IN: [&str; 3] =
    ["type Email = a@example.org", "type Password = open sesame", "tap Sign in"];
const SIGN_OUT: &str = "account = ''; open_alone('signed_out')";
const CRASHES: [(&str, &str, &str); 3] = [
    ("Duplicate", "java.lang.NullPointerException", "the item has no owner"),
    ("Merge", "java.lang.IndexOutOfBoundsException", "Index: 1, Size: 1"),
    ("Restore", "java.lang.IllegalStateException", "the database is closed"),
];
const TRAP_SCREENS: usize = 3;

impl Plan {
    /// Hangs a part from `menu`. Gives the menu that comes with it, if one does.
    pub fn add(&mut self, menu: usize, part: Part) -> Option<usize> {
        let kind = match part {
            Part::Menu => "menu",
            Part::Page => "page",
            Part::Feed => "feed",
            Part::Form => "form",
        };
        let (name, title) = (self.name(kind), self.title());
        let steps = self.control(menu, &title, &format!("open('{name}')"));
        let mut screen = self.screen(menu, name, title, steps);
        match part {
            Part::Menu => {}
            Part::Page => self.screens[screen].views.push("{ image = \"'landscape'\" }".into()),
            Part::Feed => screen = self.feed(screen),
            Part::Form => screen = self.form(screen),
        }
        self.furnish(screen);
        let is_menu = matches!(part, Part::Menu | Part::Form);
        self.screens[screen].is_menu = is_menu;
        is_menu.then_some(screen)
    }

    /// Adds controls that lead nowhere, or nowhere new.
    fn furnish(&mut self, screen: usize) {
        let count = self.rng.random_range(0..=2);
        for label in IDLE_LABELS.choose_multiple(&mut self.rng, count).collect::<Vec<_>>() {
            self.control(screen, label, "toast('Done')");
        }
        if self.rng.random_ratio(1, 6) {
            let label = self.title();
            let own = &mut self.screens[screen];
            own.keys.push("saved.wanted = false".into());
            own.views.push(format!("{{ switch = \"'{label}'\", id = 'wanted', bind = 'wanted' }}"));
        }
        if self.rng.random_ratio(1, 6) {
            // Never to what lies behind a form, which would be a way round it.
            let other = self.any_menu(0..=1);
            let (name, title) = (&self.screens[other].name, &self.screens[other].title);
            let (label, script) = (format!("Go to {title}"), format!("open('{name}')"));
            self.control(screen, &label, &script);
        }
    }

    /// Gives the screen that its rows open.
    fn feed(&mut self, feed: usize) -> usize {
        let (name, length) = (self.name("item"), self.rng.random_range(8..=24));
        let rows: Vec<_> = (0..length).map(|_| self.row()).collect();
        self.screens[feed].keys.push(format!("field.rows = {rows:?}"));
        self.screens[feed].views.push(format!(
            "{{ each = 'rows', id = 'row', tile = 'item', subtitle = \"'Updated today'\", \
             tap = \"open('{name}', {{ heading: item }})\" }}"
        ));
        let item = self.screen(feed, name, String::new(), vec![format!("tap {}", rows[0])]);
        let own = &mut self.screens[item];
        own.keys.extend(["title = 'heading'".into(), "saved.heading = ''".into()]);
        own.views.push("{ text = \"'All about ' + heading\" }".into());
        item
    }

    fn row(&mut self) -> String {
        let syllables = ["ka", "lo", "mi", "ren", "sa", "tor", "vu", "wen"];
        let word: String = syllables.choose_multiple(&mut self.rng, 3).copied().collect();
        format!("Letter from {word}")
    }

    /// Gives the screen behind its last page.
    fn form(&mut self, mut page: usize) -> usize {
        let pages = self.rng.random_range(2..=4);
        for left in (0..pages).rev() {
            let (next, title) = (self.name(if left == 0 { "menu" } else { "form" }), self.title());
            let (count, has_terms) = (self.rng.random_range(1..=3), self.rng.random_ratio(1, 3));
            let (mut valid, mut steps) = (Vec::new(), Vec::new());
            let own = &mut self.screens[page];
            for ((hint, rule, sample), at) in FIELDS.choose_multiple(&mut self.rng, count).zip(0..)
            {
                own.keys.push(format!("saved.value{at} = ''"));
                own.views.push(format!(
                    "{{ input = \"'{hint}'\", id = 'value{at}', bind = 'value{at}' }}"
                ));
                valid.push(rule.replace('V', &format!("value{at}")));
                steps.push(format!("type {hint} = {sample}"));
            }
            if has_terms {
                own.keys.push("saved.agreed = false".into());
                own.views
                    .push("{ checkbox = \"'I agree'\", id = 'agree', bind = 'agreed' }".into());
                valid.push("agreed".into());
                steps.push("tap I agree".into());
            }
            own.keys.push("saved.refused = false".into());
            own.views.push(format!(
                "{{ button = \"'Next'\", id = 'next', align = 'end', \
                 tap = \"refused = !({}); if !refused {{ open('{next}') }}\" }}",
                valid.join(" && ")
            ));
            own.views
                .push("{ when = 'refused', text = \"'Check your entries'\", id = 'error' }".into());
            steps.push("tap Next".into());
            page = self.screen(page, next, title, steps);
        }
        page
    }

    /// Adds the sign-outs, the traps and the crashes.
    pub fn add_hazards(&mut self) {
        for (label, depths) in [("Sign out", 1..=1), ("Switch account", 2..=3)] {
            let menu = self.any_menu(depths);
            self.control(menu, label, SIGN_OUT);
        }
        let first = self.trap(1..=2, "");
        // This one outlasts a restart.
        let lasting = self.trap(2..=3, "pinned = true; ");
        self.trap(2..=5, "");
        let pinned = &self.screens[lasting].name;
        let reopen = format!("on_create = \"if pinned {{ open_alone('{pinned}') }}\"");
        self.screens[0].keys.push(reopen);
        for (label, exception, message) in CRASHES {
            let screen = self.rng.random_range(1..first);
            let (id, name) = (label.to_lowercase(), self.screens[screen].name.clone());
            let script = format!(
                "if bug.{id} {{ throw('{exception}', '{message}', 'Editor.{id}') }} else {{ toast('Done') }}"
            );
            let steps = self.control(screen, label, &script);
            let steps =
                [SIGN_IN.map(String::from).to_vec(), self.screens[screen].way.clone(), steps];
            self.defects.push(format!(
                "\n[[defects]]\nid = '{id}'\ndescription = '{label} crashes.'\nscreen = '{name}'\n\
                 steps = {:?}\nsymptom = 'crash'",
                steps.concat()
            ));
        }
    }

    /// A ring of screens that Back does not leave. Gives the first.
    fn trap(&mut self, depths: std::ops::RangeInclusive<usize>, on_entry: &str) -> usize {
        let (menu, first) = (self.any_menu(depths), self.screens.len());
        for step in 0..TRAP_SCREENS {
            let (name, title) = (self.name("trap"), self.title());
            if step == 0 {
                self.control(menu, &title, &format!("{on_entry}open_alone('{name}')"));
            }
            let screen = self.screen(menu, name, title, Vec::new());
            self.screens[screen].keys.push("on_back = \"toast('Nearly there')\"".into());
            let next = first + (step + 1) % TRAP_SCREENS;
            self.control(screen, "Carry on", &format!("open_alone('trap{next}')"));
            self.control(screen, "Like", "toast('Thanks')");
        }
        first
    }
}
