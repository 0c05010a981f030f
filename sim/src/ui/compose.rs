//! The window manager: stacks the windows of the front activity and of the system into a scene.

use super::element::{Element, Field, Gravity, Target, class};
use super::inflate::Inflater;
use super::scene::{Layer, Scene, SceneBuilder};
use super::system::{self, KEYBOARD, SYSTEM_UI};
use super::theme::{BLACK, Color, Theme};
use super::widgets::Look;
use super::{Display, Rect, chance};
use crate::app::facts::instant;
use crate::app::format::Toolkit;
use crate::app::locale;
use crate::app::machine::Outcome;
use crate::app::syntax::Script;

const STATUS_BAR_DP: i32 = 24;
const NAVIGATION_BAR_DP: i32 = 16;
const SYSTEM_COLOR: &str = "#4A5F82";
const MINUTE_MS: i64 = 60_000;

/// How far the front activity has got with appearing.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    /// Its window has no views yet.
    Blank,
    /// Its views are this many pixels short of their place.
    Sliding(i32),
    Settled,
}

/// The front activity's views.
struct Inflated {
    content: Element,
    background: Color,
    /// A dialog or menu, and whether it dims what is behind it.
    popup: Option<(Element, bool)>,
    focused: Option<Field>,
    stale_at: Option<i64>,
}

impl Display {
    pub(super) fn compose(&mut self, stage: Stage) -> Outcome<Scene> {
        if let Some(scene) = self.compose_hosted() {
            return Ok(scene);
        }
        let Inflated { content, background, popup, focused, stale_at } = self.inflate()?;
        let package = self.tasks[0].package.as_str();
        let app = &self.installed[package].app;
        let look = Look::new(&self.env, app.file.color.as_deref(), self.env.locale_of(package));
        let display = Rect::at((0, 0), self.display_size());
        let mut builder = SceneBuilder::new(self.rotation(), self.display_size());
        builder.scene.focused = focused.filter(|_| {
            self.error.is_none() && self.overlay.is_none() && self.top().request.is_none()
        });
        builder.scene.keyboard = builder.scene.focused.is_some() && self.top().window.keyboard;
        let keyboard =
            builder.scene.keyboard.then(|| Rect { top: display.height() * 60 / 100, ..display });
        let frame = self.app_frame();
        let floor =
            keyboard.map_or(display.bottom - look.dp(NAVIGATION_BAR_DP), |keyboard| keyboard.top);
        let usable = Rect { top: look.dp(STATUS_BAR_DP), bottom: frame.bottom.min(floor), ..frame };
        let slide = if let Stage::Sliding(distance) = stage { distance } else { 0 };
        let layer = |root, frame| Layer {
            root,
            frame,
            package,
            toolkit: app.file.toolkit,
            right_to_left: look.right_to_left(),
        };

        if self.is_split() {
            let hint = look.icon("apps", 48, look.theme.muted).class(class::NONE).wide().tall();
            let other = match frame.width() < display.width() {
                true => Rect { left: display.right - frame.width(), ..display },
                false => Rect { top: display.bottom - frame.height(), ..display },
            };
            builder.add(layer(hint.filled(look.theme.surface, look.dp(12)), other), false);
        }
        let content = Some(content).filter(|_| stage != Stage::Blank);
        let mut content = Element::frame(content).id("android:id/content").high(usable.height());
        content.top = usable.top + if popup.is_none() { slide } else { 0 };
        builder.add(layer(self.decor(&look, content, background), frame), true);
        if let Some((window, dims)) = popup.filter(|_| stage != Stage::Blank) {
            builder.cover(dims, Target::Choose(Script::default()));
            builder.add(layer(window, Rect { top: usable.top + 2 * slide, ..usable }), true);
        }
        self.add_system_windows(&mut builder, keyboard, slide, self.env.night);
        Ok(self.finish_scene(builder, stale_at))
    }

    /// `stale_at` is when, on the wall clock, the app's own part changes by itself.
    pub(super) fn finish_scene(&self, mut builder: SceneBuilder, stale_at: Option<i64>) -> Scene {
        let wall_ms = self.env.boot_time_ms + self.now as i64;
        let next_minute = wall_ms - wall_ms.rem_euclid(MINUTE_MS) + MINUTE_MS;
        let stale_at =
            stale_at.map_or(next_minute, |at| at.min(next_minute)) - self.env.boot_time_ms;
        // The u2 server takes its roots from a hash set, so their order differs between devices.
        builder.windows.sort_by_key(|window| chance(self.env.seed, &window.package));
        Scene { windows: builder.windows.into(), stale_at: Some(stale_at as u64), ..builder.scene }
    }

    fn inflate(&mut self) -> Outcome<Inflated> {
        let (package, id) = self.front();
        let (name, state) = (self.top().screen.clone(), self.top().window.clone());
        let has_parent = self.tasks[0].activities.len() > 1;
        let height = self.app_frame().height() * if state.keyboard { 55 } else { 90 } / 100;
        let inflated = self.with_machine(&package, Some(id), |machine| {
            let app = machine.app;
            let look =
                Look::new(machine.facts.env, app.file.color.as_deref(), machine.facts.locale);
            let mut inflater = Inflater { machine, look, focus: state.focus, focused: None };
            let screen = &app.file.screens[&name];
            let (content, background) =
                (inflater.content(screen, &state, has_parent)?, inflater.background(screen)?);
            let popup = match state.dialog.as_ref().and_then(|name| screen.dialogs.get(name)) {
                Some(dialog) => Some((
                    inflater.dialog(dialog, &state, (height - look.dp(130)).max(look.dp(50)))?,
                    true,
                )),
                None if state.menu && !screen.menu.is_empty() => {
                    Some((inflater.menu(screen)?, false))
                }
                None => None,
            };
            Ok(Inflated {
                content,
                background,
                popup,
                focused: inflater.focused,
                stale_at: machine.stale_at,
            })
        });
        let empty = || Inflated {
            content: Element::blank(),
            background: BLACK,
            popup: None,
            focused: None,
            stale_at: None,
        };
        inflated.unwrap_or_else(|| Ok(empty()))
    }

    /// Wraps an activity's content in the views that every window has.
    fn decor(&self, look: &Look, content: Element, background: Color) -> Element {
        let app = &self.installed[&self.tasks[0].package].app;
        let inner = match app.file.toolkit {
            Toolkit::Views => {
                let root = Element::column([content])
                    .tall()
                    .id(format!("{}:id/action_bar_root", app.package()));
                Element::frame([root]).tall()
            }
            _ => content,
        };
        let top = system::bar_background(
            "android:id/statusBarBackground",
            look.dp(STATUS_BAR_DP),
            Gravity::Start,
            background,
        );
        let mut parts = vec![Element::column([inner]).tall(), top];
        if !self.is_split() {
            let id = "android:id/navigationBarBackground";
            let mut bottom =
                system::bar_background(id, look.dp(NAVIGATION_BAR_DP), Gravity::End, background);
            bottom.children.push(
                Element::blank()
                    .sized(look.dp(96), look.dp(4))
                    .filled(look.theme.muted, 99)
                    .centered(),
            );
            parts.push(bottom);
        }
        Element::frame(parts).tall().filled(background, 0)
    }

    pub(super) fn add_system_windows(
        &self,
        builder: &mut SceneBuilder,
        keyboard: Option<Rect>,
        slide: i32,
        has_dark_top: bool,
    ) {
        let (env, display) = (&self.env, Rect::at((0, 0), self.display_size()));
        let look = Look::new(env, Some(SYSTEM_COLOR), &env.locale);
        let layer = |root, frame, package| Layer {
            root,
            frame,
            package,
            toolkit: Toolkit::Views,
            right_to_left: look.right_to_left(),
        };
        let sliding = Rect { top: 2 * slide, ..display };
        if let Some(request) = &self.top().request {
            let prompt = system::permission_prompt(
                &look,
                env.api,
                self.installed[&self.tasks[0].package].app.label(),
                request.group,
            );
            builder.cover(true, Target::Nothing);
            builder.add(layer(prompt, sliding, system::permission_controller(env.api).0), true);
        }
        if let Some((package, root)) = self.overlay.as_ref().map(|it| it.window(&look)) {
            builder.cover(true, Target::Nothing);
            builder.add(layer(root, sliding, package), true);
        }
        if let Some(dialog) = &self.error {
            builder.cover(true, Target::Nothing);
            builder
                .add(layer(system::error_dialog(&look, env.api, dialog), sliding, "android"), true);
        }
        if let Some(frame) = keyboard {
            let keys = system::keyboard(&look, frame.height() - look.dp(NAVIGATION_BAR_DP));
            builder.add(Layer { right_to_left: false, ..layer(keys, frame, KEYBOARD) }, false);
        }
        let time = self.zone.to_datetime(instant(env.boot_time_ms + self.now as i64));
        let hour24 = env.hour24.unwrap_or(locale::prefers_24_hours(&env.locale));
        let time = time.strftime(if hour24 { "%H:%M" } else { "%-I:%M" }).to_string();
        let bar = Rect { bottom: look.dp(STATUS_BAR_DP), ..display };
        let ink = Theme::new(Some(SYSTEM_COLOR), has_dark_top).text;
        builder.add(layer(system::status_bar(&look, env, &time, ink), bar, SYSTEM_UI), false);
        if let Some((text, _)) = self.toast.as_ref().filter(|(_, until)| *until > self.now) {
            builder.add(layer(system::toast(&look, text), display, SYSTEM_UI), false);
        }
    }
}
