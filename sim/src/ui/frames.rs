//! What is on the screen at a given moment, transitions included, and the ways to read it.

use std::sync::Arc;

use super::compose::Stage;
use super::scene::Scene;
use super::xml::{Dumper, Hierarchy};
use super::{Display, Window, paint};

const SLIDE_PIXELS: u64 = 48;

/// The time between a change and the screen's settling. The old scene stays for the first third. An activity that
/// is being rebuilt is then blank for a third. For the rest, the new views slide into place.
pub(super) struct Transition {
    old: Arc<Scene>,
    from: u64,
    pub until: u64,
    rebuilds: bool,
}

impl Display {
    /// Runs whatever was due by `now`. Every other call that takes the time does this first.
    pub fn advance(&mut self, now: u64) {
        while let Some(entry) = self.timers.first_entry().filter(|entry| entry.key().0 <= now) {
            let ((due, _), timer) = entry.remove_entry();
            self.now = self.now.max(due);
            self.apply(false, |display| display.fire(timer));
        }
        self.now = self.now.max(now);
        let hosted = self.installed.values().filter_map(|it| it.hosted.as_ref()?.due());
        if hosted.chain(self.scene.stale_at).any(|at| at <= self.now) {
            self.apply(false, |_| {});
        }
    }

    /// When something is next due to happen by itself.
    pub fn next_due(&self) -> Option<u64> {
        self.timers.keys().next().map(|(due, _)| *due)
    }

    /// Changes something at `now` and brings the screen up to date, with a transition if `animated`.
    pub(super) fn change<T>(
        &mut self,
        now: u64,
        animated: bool,
        body: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.advance(now);
        self.apply(animated, body)
    }

    fn apply<T>(&mut self, animated: bool, body: impl FnOnce(&mut Self) -> T) -> T {
        let (before, front) = (self.scene.clone(), self.top().id);
        let result = body(self);
        self.reconcile();
        let changed = before.windows != self.scene.windows;
        if changed {
            self.last_event = self.last_event.max(self.now);
        }
        let rebuilding = self.rebuilding.take();
        let moves = (changed && animated) || front != self.top().id;
        if let Some(duration) = rebuilding.or(moves.then_some(self.env.timing.transition)) {
            let running = self.transition.take().filter(|running| running.until > self.now);
            let until = running.map_or(0, |running| running.until).max(self.now + duration);
            self.transition = Some(Transition {
                old: before,
                from: self.now,
                until,
                rebuilds: rebuilding.is_some(),
            });
            self.last_event = until;
        }
        result
    }

    /// Draws the settled scene; false if that crashed the app.
    pub(super) fn redraw(&mut self) -> bool {
        match self.compose(Stage::Settled) {
            Ok(scene) => self.scene = Arc::new(scene),
            Err(exception) => {
                let (package, id) = self.front();
                self.crash(&package, Some(id), exception);
                return false;
            }
        }
        true
    }

    fn stage(&self) -> Option<Stage> {
        let Some(transition) = self.transition.as_ref().filter(|it| it.until > self.now) else {
            return Some(Stage::Settled);
        };
        let (left, duration) = (transition.until - self.now, transition.until - transition.from);
        match (self.now - transition.from) * 3 / duration {
            0 => None,
            1 if transition.rebuilds => Some(Stage::Blank),
            _ => Some(Stage::Sliding((SLIDE_PIXELS * left).div_ceil(duration) as i32)),
        }
    }

    fn shown(&mut self, now: u64) -> Arc<Scene> {
        self.advance(now);
        match (self.stage(), &self.transition) {
            (None, Some(transition)) => transition.old.clone(),
            (None | Some(Stage::Settled), _) => self.scene.clone(),
            (Some(stage), _) => self.compose(stage).map_or_else(|_| self.scene.clone(), Arc::new),
        }
    }

    fn dump(&mut self, now: u64, dumper: Dumper) -> Arc<str> {
        let scene = self.shown(now);
        match &self.last_dump {
            Some((of, by, xml)) if Arc::ptr_eq(of, &scene) && *by == dumper => xml.clone(),
            _ => {
                let hierarchy = Hierarchy {
                    windows: &scene.windows,
                    rotation: scene.rotation,
                    api: self.env.api,
                    dumper,
                };
                let xml: Arc<str> = hierarchy.to_string().into();
                self.last_dump = Some((scene, dumper, xml.clone()));
                xml
            }
        }
    }

    /// The windows, in this device's arbitrary order.
    pub fn windows(&mut self, now: u64) -> Arc<[Window]> {
        self.shown(now).windows.clone()
    }

    /// The active window as `uiautomator dump` writes it; `None` when there is no root node.
    pub fn uiautomator_xml(&mut self, now: u64) -> Option<Arc<str>> {
        self.advance(now);
        (self.stage() != Some(Stage::Blank)).then(|| self.dump(now, Dumper::Uiautomator))
    }

    /// The windows as the u2 server writes them.
    pub fn u2_xml(&mut self, now: u64, max_depth: usize, active_only: bool) -> Arc<str> {
        self.dump(now, Dumper::U2 { max_depth, active_only })
    }

    /// The first moment from `now` to `deadline` that ends `quiet_ms` without an accessibility event.
    /// The display advances to that moment, or to the deadline when there is none.
    pub fn wait_for_idle(&mut self, now: u64, quiet_ms: u64, deadline: u64) -> Option<u64> {
        self.advance(now);
        loop {
            let idle_at = self.now.max(self.last_event.saturating_add(quiet_ms));
            let next = self.next_due().into_iter().chain(self.scene.stale_at).min();
            match next.filter(|next| *next <= idle_at.min(deadline)) {
                Some(next) => self.advance(next),
                None => {
                    self.advance(idle_at.min(deadline));
                    return Some(idle_at).filter(|at| *at <= deadline);
                }
            }
        }
    }

    /// The screen's pixels.
    pub fn picture(&mut self, now: u64) -> Arc<image::RgbImage> {
        Arc::new(self.hosted_picture(now).unwrap_or_else(|| self.shown(now).drawing.picture()))
    }

    /// The screen as a PNG file.
    pub fn png(&mut self, now: u64) -> bytes::Bytes {
        match self.hosted_picture(now) {
            Some(picture) => paint::png(&picture),
            None => self.shown(now).drawing.png(),
        }
    }
}
