//! Touches, keys and typing.

use super::activity::WindowState;
use super::element::{ErrorChoice, Field, Target};
use super::{Death, Display, LAUNCHER, chance};
use crate::app::format::{InputType, Toolkit};

pub(super) const KEY_HOME: u32 = 3;
pub(super) const KEY_BACK: u32 = 4;
const KEY_SPACE: u32 = 62;
pub(super) const KEY_ENTER: u32 = 66;
pub(super) const KEY_DELETE: u32 = 67;
const KEY_MENU: u32 = 82;
const KEY_ESCAPE: u32 = 111;
const KEY_FORWARD_DELETE: u32 = 112;

const TOUCH_SLOP: u32 = 16;
const LONG_PRESS_MS: u64 = 400;
/// A finger that has rested this long has no speed left.
const STOPPED_MS: u64 = 40;
const MAX_FIELD_CHARACTERS: usize = 5000;

/// How much further a list slides. The speed that an app measures varies with its frames.
fn fling(distance: i32, duration_ms: u64, luck: u64) -> i32 {
    let speed = (f64::from(distance) * 1000.0 / duration_ms.max(1) as f64).clamp(-8000.0, 8000.0);
    (speed * speed.abs() / 8000.0 * (0.8 + (luck % 400) as f64 / 1000.0)) as i32
}

impl Display {
    /// Taps a point.
    pub fn tap(&mut self, now: u64, x: i32, y: i32) {
        self.touch(now, (x, y), false);
    }

    /// Holds a point. `now` is when the press is recognised.
    pub fn long_press(&mut self, now: u64, x: i32, y: i32) {
        self.touch(now, (x, y), true);
    }

    /// Swipes a finger; `now` is when it lifts. It lifts at full speed, so a list is flung on.
    pub fn swipe(&mut self, now: u64, from: (i32, i32), to: (i32, i32), duration_ms: u64) {
        self.drag(now, from, to, duration_ms, 0);
    }

    /// The same with a finger that rests before it lifts. One that barely moves is a tap or a long press.
    pub fn drag(
        &mut self,
        now: u64,
        from: (i32, i32),
        to: (i32, i32),
        duration_ms: u64,
        rest_ms: u64,
    ) {
        if self.hosted_has_focus(now) {
            return self.touch_hosted(from, to, duration_ms, rest_ms);
        }
        if from.0.abs_diff(to.0).max(from.1.abs_diff(to.1)) <= TOUCH_SLOP {
            return self.touch(now, from, duration_ms >= LONG_PRESS_MS);
        }
        let distance = from.1.saturating_sub(to.1);
        let flung = match rest_ms {
            STOPPED_MS.. => 0,
            _ => fling(distance, duration_ms, chance(self.env.seed, now)),
        };
        self.change(now, true, |display| {
            let scene = display.scene.clone();
            let is_sideways = from.0.abs_diff(to.0) > from.1.abs_diff(to.1);
            let swiped = scene.swipeables.iter().rfind(|(area, _)| area.contains(from.0, from.1));
            if let Some((_, target)) = swiped.filter(|_| is_sideways && !display.is_busy()) {
                return display.activate(target.clone());
            }
            let under_finger =
                scene.scrollable.as_ref().filter(|list| list.area.contains(from.0, from.1));
            let Some(list) = under_finger.filter(|list| list.range > 0 && !display.is_busy())
            else {
                return;
            };
            let offset =
                list.offset.saturating_add(distance).saturating_add(flung).clamp(0, list.range);
            let dp = (offset as u64 * 160).div_ceil(display.env.usable_density() as u64) as i32;
            let window = display.window();
            (window.scroll[list.pane as usize], window.keyboard) = (dp, false);
        });
    }

    /// Presses a key, by its Android key code.
    pub fn key(&mut self, now: u64, code: u32) {
        if self.hosted_has_focus(now) && self.press_hosted(code) {
            return;
        }
        self.change(now, matches!(code, KEY_HOME | KEY_BACK | KEY_MENU | KEY_ESCAPE), |display| {
            display.press(code)
        });
    }

    /// Selects all the text of the focused field, as Ctrl+A does.
    pub fn select_all(&mut self, now: u64) {
        if self.hosted_has_focus(now) {
            return self.select_all_hosted();
        }
        self.window().all_selected = self.scene.focused.is_some();
    }

    /// Types or pastes at the cursor of the focused field, if there is one.
    pub fn type_text(&mut self, now: u64, text: &str) {
        if self.hosted_has_focus(now) {
            self.type_hosted(text, false);
            return;
        }
        self.change(now, false, |display| display.edit(|current| current.push_str(text)));
    }

    /// Replaces the text of the focused field; false if there is none.
    pub fn set_text(&mut self, now: u64, text: &str) -> bool {
        if self.hosted_has_focus(now) {
            return self.type_hosted(text, true);
        }
        self.change(now, false, |display| {
            display.edit(|current| text.clone_into(current));
            display.scene.focused.is_some()
        })
    }

    /// Replaces the text of the field at a point, as accessibility does: it takes no focus, and
    /// Flutter refuses without it. An app on a JVM device can be given text only through its focus.
    pub fn set_text_at(&mut self, now: u64, (x, y): (i32, i32), text: &str) -> bool {
        if self.hosted_has_focus(now) {
            self.tap(now, x, y);
            return self.type_hosted(text, true);
        }
        self.change(now, false, |display| {
            let mut touchables =
                display.scene.touchables.iter().filter(|it| it.area.contains(x, y));
            let is_flutter =
                display.installed[&display.tasks[0].package].app.file.toolkit == Toolkit::Flutter;
            match touchables.next_back().and_then(|it| it.on_tap.clone()) {
                Some(Target::Edit(field)) if !is_flutter => {
                    display.edit_field(field, |current| text.clone_into(current));
                    true
                }
                _ => false,
            }
        })
    }

    fn window(&mut self) -> &mut WindowState {
        let activities = &mut self.tasks[0].activities;
        let top = activities.len() - 1;
        &mut activities[top].window
    }

    fn is_busy(&self) -> bool {
        self.installed[&self.tasks[0].package]
            .process
            .as_ref()
            .is_some_and(|process| process.busy_until > self.now)
    }

    /// A long press on something that has no use for one is a tap.
    fn touch(&mut self, now: u64, (x, y): (i32, i32), long: bool) {
        if self.hosted_has_focus(now) {
            return self.touch_hosted((x, y), (x, y), if long { 2 * LONG_PRESS_MS } else { 0 }, 0);
        }
        self.change(now, true, |display| {
            let touched =
                display.scene.touchables.iter().rfind(|touchable| touchable.area.contains(x, y));
            let target = touched
                .and_then(|it| it.on_long_tap.clone().filter(|_| long).or(it.on_tap.clone()));
            if let Some(target) =
                target.filter(|target| matches!(target, Target::Error(_)) || !display.is_busy())
            {
                display.activate(target);
            }
        });
    }

    fn activate(&mut self, target: Target) {
        let (package, id) = self.front();
        match target {
            Target::Nothing => {}
            Target::Accept => self.accept_overlay(),
            Target::Run(script, row) => self.run(&package, Some(id), &script, row),
            Target::Set { place, value, then, row } => {
                self.execute(&package, Some(id), row, |machine| {
                    machine.assign(&place, value).and_then(|()| machine.run(&then))
                });
            }
            Target::Edit(field) => {
                let window = self.window();
                (window.focus, window.focus_is_saved) = (Some(field.key), field.has_id);
                (window.keyboard, window.all_selected) = (true, false);
            }
            Target::Up => self.leave_screen(),
            Target::OpenMenu => {
                let window = self.window();
                (window.menu, window.keyboard) = (true, false);
            }
            Target::Choose(script) => {
                self.window().show_dialog(None);
                self.run(&package, Some(id), &script, None);
            }
            Target::Type(c) => self.edit(|text| text.push(c)),
            Target::Key(code) => self.press(code),
            Target::Permit(allow) => self.answer_request(allow),
            Target::Error(choice) => {
                let Some(dialog) = self.error.take() else { return };
                match choice {
                    ErrorChoice::Close if !dialog.crashed => {
                        self.kill(&dialog.package, Death::NotResponding)
                    }
                    ErrorChoice::Close | ErrorChoice::Wait => {}
                    ErrorChoice::Restart => self.launch(&dialog.package),
                    ErrorChoice::AppInfo => self.open_app_settings(&dialog.package),
                }
            }
        }
    }

    fn press(&mut self, code: u32) {
        let multiline =
            self.scene.focused.as_ref().is_some_and(|field| field.kind == InputType::Multiline);
        match code {
            KEY_HOME => {
                self.overlay = None;
                self.error.take_if(|dialog| dialog.crashed);
                self.launch(LAUNCHER);
            }
            KEY_BACK if self.error.is_some() => {
                self.error.take_if(|dialog| dialog.crashed);
            }
            KEY_BACK if self.overlay.is_some() => self.overlay = None,
            _ if self.is_busy() || self.error.is_some() || self.overlay.is_some() => {}
            KEY_BACK => self.back(),
            KEY_ENTER if multiline => self.edit(|text| text.push('\n')),
            KEY_ENTER => {
                self.window().keyboard = false;
                if let Some(field) = self.scene.focused.clone() {
                    self.activate(Target::Run(field.on_enter, field.row));
                }
            }
            KEY_ESCAPE => self.window().keyboard = false,
            KEY_MENU if self.top().window.dialog.is_none() => self.activate(Target::OpenMenu),
            KEY_DELETE => self.edit(|text| {
                text.truncate(text.char_indices().next_back().map_or(0, |(at, _)| at))
            }),
            KEY_FORWARD_DELETE => self.edit(|_| {}),
            KEY_SPACE => self.edit(|text| text.push(' ')),
            7..=16 => self.edit(|text| text.push(char::from(b'0' + (code - 7) as u8))),
            29..=54 => self.edit(|text| text.push(char::from(b'a' + (code - 29) as u8))),
            _ => {}
        }
    }

    fn back(&mut self) {
        let window = &self.top().window;
        if self.top().request.is_some() {
            self.answer_request(false);
        } else if self.scene.keyboard {
            self.window().keyboard = false;
        } else if window.menu || window.dialog.is_some() {
            self.window().show_dialog(None);
        } else {
            self.leave_screen();
        }
    }

    fn leave_screen(&mut self) {
        let (package, id) = self.front();
        let (app, screen) = (self.installed[&package].app.clone(), self.top().screen.clone());
        let is_root =
            self.tasks[0].activities.len() == 1 && app.file.launcher.as_ref() == Some(&screen);
        match &app.file.screens[&screen].on_back {
            Some(script) => self.run(&package, Some(id), script, None),
            // From Android 12, Back on an app's first activity keeps it alive.
            None if is_root && self.env.api >= 31 => self.launch(LAUNCHER),
            None => self.finish(&package, |activity| activity.id == id),
        }
    }

    fn edit(&mut self, change: impl FnOnce(&mut String)) {
        if let Some(field) = self.scene.focused.clone() {
            self.edit_field(field, change);
        }
    }

    fn edit_field(&mut self, mut field: Field, change: impl FnOnce(&mut String)) {
        if self.is_busy() {
            return;
        }
        if std::mem::take(&mut self.window().all_selected) {
            field.text.clear();
        }
        change(&mut field.text);
        let accepted = |c: &char| match field.kind {
            InputType::Number => c.is_ascii_digit() || *c == '.',
            InputType::Phone => c.is_ascii_digit() || "+-() ".contains(*c),
            InputType::Multiline => true,
            _ => *c != '\n',
        };
        let text: String = field.text.chars().filter(accepted).take(MAX_FIELD_CHARACTERS).collect();
        let (package, id) = self.front();
        self.execute(&package, Some(id), field.row, |machine| {
            machine.assign(&field.place, text.as_str().into())?;
            machine.run(&field.on_edit)
        });
    }
}
