mod lifecycle;
mod screens;
mod twins;

use super::*;

const PACKAGE: &str = "org.example.probe";

/// A display with one app on it, driven by labels.
struct Phone {
    display: Display,
    now: u64,
}

/// An app made of `body`, which must have a screen `main`.
fn probe(toolkit: &str, body: &str) -> App {
    let head =
        format!("format = 1\npackage = '{PACKAGE}'\nlauncher = 'main'\ntoolkit = '{toolkit}'\n");
    let rest = "permissions = ['CAMERA', 'READ_CONTACTS']\nstrings.en.app_name = 'Probe'\n";
    App::parse(&format!("{head}{rest}{body}"), "the probe").unwrap()
}

impl Phone {
    fn new(api: u32, seed: u64, app: &App) -> Self {
        let mut phone = Self { display: Display::new(Environment::new(api, seed)), now: 0 };
        phone.display.install(0, app.clone());
        phone.launch(app.package());
        phone
    }

    fn running(body: &str) -> Self {
        Self::new(30, 1, &probe("views", body))
    }

    fn wait(&mut self, duration: u64) {
        self.now += duration;
        self.display.advance(self.now);
    }

    fn launch(&mut self, package: &str) -> Started {
        let started = self.display.start(self.now, &Intent::launcher(package)).unwrap();
        self.wait(1000);
        started
    }

    fn set(&mut self, change: impl FnOnce(&mut Environment)) {
        let mut env = self.display.environment().clone();
        change(&mut env);
        self.display.set_environment(self.now, env);
        self.wait(1000);
    }

    fn key(&mut self, code: u32) {
        self.display.key(self.now, code);
        self.wait(1000);
    }

    fn window(&mut self) -> Window {
        self.display.windows(self.now).iter().find(|window| window.active).unwrap().clone()
    }

    fn nodes(&mut self) -> Vec<Node> {
        self.window().root.descendants().into_iter().cloned().collect()
    }

    fn find(&mut self, label: &str) -> Option<Node> {
        self.nodes().into_iter().find(|node| {
            [&node.text, &node.description, &node.resource_id].contains(&&label.into())
        })
    }

    fn shows(&mut self, label: &str) -> bool {
        self.find(label).is_some()
    }

    fn tap(&mut self, label: &str) {
        let (x, y) =
            self.find(label).unwrap_or_else(|| panic!("no `{label}` on screen")).bounds.middle();
        self.display.tap(self.now, x, y);
        self.wait(1000);
    }

    fn swipe(&mut self, from_y: i32, to_y: i32) {
        self.display.drag(self.now, (300, from_y), (300, to_y), 300, 100);
        self.wait(1000);
    }

    fn effects(&mut self) -> Vec<EffectKind> {
        self.display.take_effects().into_iter().map(|effect| effect.kind).collect()
    }

    fn exception(&mut self) -> Option<String> {
        self.effects().into_iter().find_map(|kind| match kind {
            EffectKind::JavaCrash { exception, .. } => Some(exception),
            _ => None,
        })
    }
}
