//! The changes that take more than a command.

use std::{sync::Arc, time::Duration};

use tandem_shared::{
    campaign::Key,
    screen::{Node, Screen},
};

use super::knob::{Knob, Position, SETTINGS_APP};
use crate::{
    device::{Device, Result, apps::launcher_intent, link::pauses, lock, parse::Task},
    helpers::Helper,
};

pub(super) const SETTINGS: &str = "com.android.settings";
const DEVELOPER_PAGE: &str = "-a android.settings.APPLICATION_DEVELOPMENT_SETTINGS";
const WINDOW_SHELL: &str = "dumpsys activity service SystemUIService WMShell";
/// A new task, cleared, so that Settings opens at the top of the page asked for.
const FRESH_TASK: &str = "-f 0x10008000";
/// The switch has no id of its own. These are its labels in English and in the default language
/// of the `language` strategy.
const DONT_KEEP_LABELS: [&str; 3] =
    ["Don't keep activities", "Don’t keep activities", "不保留活动"];
const MAX_SCROLLS: usize = 40;
/// Slow enough not to fling the list past the switch.
const SCROLL: Duration = Duration::from_millis(400);
const SETTLING: Duration = Duration::from_secs(3);
/// A busy device shows a change this late.
const LAGGING: Duration = Duration::from_secs(8);

/// The reason, if the change could not be made.
type Refusal = Result<Option<String>>;

impl Device {
    /// Does whatever a move needs besides its command.
    pub(super) async fn by_hand(&self, position: &Position) -> Refusal {
        match &position.knob {
            Knob::SplitScreen(package) => self.split_screen(package, position.is_on()).await,
            Knob::DontKeepActivities => self.dont_keep_activities(position).await,
            Knob::SystemLocale => self.install_settings_app().await,
            _ => Ok(None),
        }
    }

    /// Whether `position` holds. If not, the knob's original is journalled.
    async fn holds_or_note(&self, position: &Position) -> Result<bool> {
        let now: Vec<_> =
            self.positions(std::slice::from_ref(position)).await?.into_iter().flatten().collect();
        if now.iter().any(|now| position.is(&now.value)) {
            return Ok(true);
        }
        lock(&self.settings.journal).note(&now).map(|()| false)
    }

    async fn install_settings_app(&self) -> Refusal {
        if self.holds_or_note(&Knob::SettingsApp.at(true)).await? {
            return Ok(None);
        }
        let Some(apk) = self.helpers.path(Helper::SettingsApp) else {
            return Ok(Some("the settings app is missing; run `tandem setup`".to_owned()));
        };
        match self.install(SETTINGS_APP, &[apk.to_owned()]).await {
            // The campaign is not to blame for this app.
            Err(error) if error.is_permanent() => Ok(Some(format!("the settings app: {error}"))),
            other => other.map(|()| None),
        }
    }

    async fn split_screen(&self, package: &str, enter: bool) -> Refusal {
        let api = self.info.api;
        let tasks = Knob::SplitScreen(package.to_owned()).read(api);
        let Some(Task { id, .. }) = Task::of(package, &self.link.text("`dumpsys`", &tasks).await?)
        else {
            return Ok(enter.then(|| "the app is not running".to_owned()));
        };
        let command = match api {
            ..28 => format!("am stack move-task {id} {} true", if enter { 3 } else { 1 }),
            28..31 => {
                let component = match self.launched_as(package) {
                    Some(component) => component,
                    None => {
                        self.package(package).await?.and_then(|p| p.launcher).unwrap_or_default()
                    }
                };
                let mode = if enter { 3 } else { 1 };
                format!("am start --windowingMode {mode} {}", launcher_intent(&component))
            }
            31..34 if enter => format!("{WINDOW_SHELL} moveToSideStage {id} 0"),
            31..34 => format!("{WINDOW_SHELL} removeFromSideStage {id}"),
            34.. if enter => {
                // The task in front fills the other half, so it must be another.
                if let Some(reason) = self.start("-a android.settings.SETTINGS").await? {
                    return Ok(Some(reason));
                }
                format!("{WINDOW_SHELL} splitscreen moveToSideStage {id} 0")
            }
            // `removeFromSideStage` now only moves the task to the other half.
            34.. => match self.link.text("`dumpsys`", &format!("{WINDOW_SHELL} help")).await? {
                help if help.contains("exitSplitScreen") => {
                    format!("{WINDOW_SHELL} splitscreen exitSplitScreen {id}")
                }
                _ => format!("am force-stop {SETTINGS}"),
            },
        };
        self.link.text("changing split screen", &command).await.map(|_| None)
    }

    /// The stored setting is read only at boot, so this presses the switch in Developer options.
    async fn dont_keep_activities(&self, position: &Position) -> Refusal {
        if self.holds_or_note(position).await? {
            return Ok(None);
        }
        let unlocked = Knob::stored("global development_settings_enabled").at(1);
        if !self.holds_or_note(&unlocked).await? {
            let command = unlocked.write(&self.settings.platform).unwrap_or_default();
            self.link.text("`settings`", &command).await?;
        }
        let Some(page) = self.open_developer_options().await? else {
            return Ok(Some("Developer options did not open; unlock them in Settings".to_owned()));
        };
        let switch = self.scroll_to(page, &DONT_KEEP_LABELS).await?;
        if let Some(at) = switch {
            self.tap(at).await?;
            // Settings must have taken the tap before it is closed.
            let read = position.knob.read(self.info.api);
            let value = |text: &str| position.knob.value(text, self.info.api);
            let taken = |text: &str| value(text).is_some_and(|now| position.is(&now));
            self.link.poll("reading a setting", &read, SETTLING, taken).await?;
        }
        self.key(Key::Back).await?;
        let missing =
            "its switch was not found in Developer options, which are read in English or Chinese";
        Ok(switch.is_none().then(|| missing.to_owned()))
    }

    /// The page, once it shows its list. Nothing is touched unless Settings is in front.
    async fn open_developer_options(&self) -> Result<Option<Arc<Screen>>> {
        // Up to Android 14 the page is disabled until Settings has seen the stored row, which it
        // looks at on any page below its first.
        let resolve = format!("cmd package resolve-activity --brief {DEVELOPER_PAGE}");
        let is_enabled = |component: &str| !component.contains("Disabled");
        if !is_enabled(&self.link.text("`pm`", &resolve).await?) {
            self.start(&format!("{FRESH_TASK} -a android.settings.APPLICATION_SETTINGS")).await?;
            self.link.poll("`pm`", &resolve, LAGGING, is_enabled).await?;
        }
        if self.start(&format!("{FRESH_TASK} {DEVELOPER_PAGE}")).await?.is_some() {
            return Ok(None);
        }
        let is_in_front = self.foreground().await?.is_some_and(|it| it.package == SETTINGS);
        let has_list = |screen: &Screen| {
            screen.nodes.iter().any(|node| node.package == SETTINGS && node.scrollable)
        };
        if is_in_front { self.screen_that(has_list).await } else { Ok(None) }
    }

    /// Waits for a screen that is `wanted`, and then until it stands still.
    async fn screen_that(&self, wanted: impl Fn(&Screen) -> bool) -> Result<Option<Arc<Screen>>> {
        for pause in pauses(LAGGING) {
            self.pause(pause).await?;
            let screen = self.dump().await?;
            if wanted(&screen) {
                return self.still_screen(screen).await.map(Some);
            }
            // `uiautomator dump` waits for stillness by itself.
            if !self.has_ui_server() {
                break;
            }
        }
        Ok(None)
    }

    /// Scrolls down until a widget has one of `labels`, and gives its centre.
    async fn scroll_to(
        &self,
        mut screen: Arc<Screen>,
        labels: &[&str],
    ) -> Result<Option<(i32, i32)>> {
        for _ in 0..MAX_SCROLLS {
            let wanted = |node: &&Node| labels.iter().any(|l| node.text.eq_ignore_ascii_case(l));
            if let Some(node) = screen.nodes.iter().find(wanted) {
                return Ok(Some(node.bounds.centre()));
            }
            let lists = screen.nodes.iter().filter(|node| node.scrollable);
            let Some(list) = lists.max_by_key(|node| node.bounds.area()) else { break };
            let ((x, middle), reach) = (list.bounds.centre(), list.bounds.height() * 3 / 10);
            self.swipe((x, middle + reach), (x, middle - reach), SCROLL).await?;
            let shown = layout(&screen);
            let Some(moved) = self.screen_that(|now| layout(now) != shown).await? else { break };
            screen = moved;
        }
        Ok(None)
    }

    async fn still_screen(&self, mut screen: Arc<Screen>) -> Result<Arc<Screen>> {
        for pause in pauses(SETTLING).skip(1).take_while(|_| self.has_ui_server()) {
            self.pause(pause * 3).await?;
            let earlier = std::mem::replace(&mut screen, self.dump().await?);
            if layout(&earlier) == layout(&screen) {
                break;
            }
        }
        Ok(screen)
    }
}

/// The texts of a screen and their heights on it, without the status bar's clock.
fn layout(screen: &Screen) -> Vec<(String, i32)> {
    let shown = screen.nodes.iter().filter(|node| node.package != "com.android.systemui");
    shown.map(|node| (node.text.clone(), node.bounds.top)).collect()
}
