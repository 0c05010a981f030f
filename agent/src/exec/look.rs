//! Reads what a device shows, with every secret taken out.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use bytes::Bytes;
use tandem_analysis::{never_tap, view::View};
use tandem_shared::{crash::Crash, screen::Screen, work::NeverTapUse};

use super::{ExecError, actor::Actor, job::blame};
use crate::device::{DeviceError, Shot};

/// A long toast stays for 3.5 s.
const TOAST: Duration = Duration::from_secs(4);

/// What a device showed at one moment.
#[derive(Clone)]
pub(super) struct Sight {
    pub view: Arc<View>,
    /// The widgets that `never_tap` blocks.
    pub blocked: Arc<[usize]>,
    /// Empty unless it was asked for.
    pub activity: String,
    pub screenshot: Option<Bytes>,
    /// Why the device gave none, if one was asked for.
    pub no_screenshot: Option<Shot>,
    /// The app's, since the last look that asked for them.
    pub crashes: Vec<Crash>,
    pub toast: Option<String>,
}

/// What to read beside the hierarchy.
#[derive(Clone, Copy, Default)]
pub(super) struct Extras {
    /// The activity and the crashes.
    pub log: bool,
    pub screenshot: bool,
    pub toast: bool,
}

/// What one look at a device leaves for the next.
#[derive(Default)]
pub(super) struct Seen {
    last: Option<Views>,
    /// A toast with a secret may be on the screen.
    has_secret_toast: bool,
    /// A screenshot has shown something of the app.
    has_content: bool,
    /// By entry.
    pub never_tap: BTreeMap<String, NeverTapUse>,
}

#[derive(Clone)]
struct Views {
    /// With its secrets. It is only for matching the user's patterns, which a blank could break.
    plain: Arc<View>,
    blanked: Arc<View>,
    blocked: Arc<[usize]>,
}

impl Seen {
    pub fn view(&self) -> Option<&Arc<View>> {
        self.last.as_ref().map(|last| &last.blanked)
    }

    /// The last screen with its secrets. Nothing of it may be stored.
    pub fn plain_view(&self) -> Option<&Arc<View>> {
        self.last.as_ref().map(|last| &last.plain)
    }
}

impl Sight {
    /// Whether there is nothing of the app to judge.
    pub fn is_empty(&self) -> bool {
        !self.view.in_app() || self.view.is_blank()
    }

    pub fn may_touch(&self, node: usize) -> bool {
        !self.view.could_set_off(node, &self.blocked)
    }
}

/// From Android 12, a secure window is black in a screenshot. The system's bars are not.
fn is_blacked_out(png: &[u8]) -> Option<bool> {
    let picture = image::load_from_memory(png).ok()?.into_luma8();
    let (width, height) = picture.dimensions();
    let is_inside = |x, y| {
        (width / 12..width * 11 / 12).contains(&x) && (height / 16..height * 11 / 12).contains(&y)
    };
    let mut inside = picture.enumerate_pixels().filter(|&(x, y, _)| is_inside(x, y));
    Some(inside.all(|(_, _, pixel)| pixel.0 == [0]))
}

impl Actor {
    pub async fn view(&mut self) -> Result<Arc<View>, ExecError> {
        Ok(self.look(Duration::ZERO, Extras::default()).await?.view)
    }

    /// Waits for `pause`, and then reads the screen and the extras all at once.
    pub async fn look(&mut self, pause: Duration, extras: Extras) -> Result<Sight, ExecError> {
        let first = Box::pin(self.look_once(pause, extras)).await?;
        if first.screenshot.is_none() || !std::mem::take(&mut self.seen.has_secret_toast) {
            return Ok(first);
        }
        // A toast is in no hierarchy, so it cannot be painted over. It is waited out.
        let later = Box::pin(self.look_once(TOAST, extras)).await?;
        Ok(Sight {
            screenshot: later.screenshot.filter(|_| !self.seen.has_secret_toast),
            crashes: [first.crashes, later.crashes].concat(),
            toast: first.toast.or(later.toast),
            ..later
        })
    }

    async fn look_once(&mut self, pause: Duration, extras: Extras) -> Result<Sight, ExecError> {
        let device = self.device.clone();
        let checks_toasts = extras.screenshot && !self.secrets.is_empty();
        // Without the UI server a toast cannot be read, so any may hold a secret.
        let shows_unread_toast = async || {
            Ok::<_, DeviceError>(
                checks_toasts && !device.has_ui_server() && device.shows_toast().await?,
            )
        };
        let read = async {
            if !pause.is_zero() {
                device.pause(pause).await?;
            }
            let dump = async {
                // A screenshot outlasts one dump, and what changed meanwhile must show in the last.
                if extras.screenshot {
                    device.dump().await?;
                }
                device.dump().await
            };
            let shot_and_toast = async {
                let before = shows_unread_toast().await?;
                let shot = if extras.screenshot { Some(device.shoot().await?) } else { None };
                let toast =
                    if extras.toast || checks_toasts { device.last_toast().await? } else { None };
                Ok::<_, DeviceError>((shot, toast, before || shows_unread_toast().await?))
            };
            let glance =
                async { if extras.log { device.glance().await } else { Ok(Default::default()) } };
            // Each is read to its end, since a crash that was read and dropped is lost.
            let (screen, glance, shot_and_toast) = tokio::join!(dump, glance, shot_and_toast);
            Ok((screen?, glance?, shot_and_toast?))
        };
        let (screen, glance, (shot, toast, has_unread_toast)) =
            read.await.map_err(blame(&device))?;
        self.seen.has_secret_toast |=
            has_unread_toast || toast.as_ref().is_some_and(|text| self.secrets.are_in(text));
        if let Some(what) = glance.unsupported {
            return Err(ExecError::NotSupported(self.secrets.blank_text(&what)));
        }
        let was_in_app = self.seen.view().is_some_and(|view| view.in_app());
        let Views { blanked: view, blocked, .. } = self.views_of(screen);
        if was_in_app && !view.in_app() {
            // Only the log tells a crash from an app that has closed itself.
            self.check_log().await?;
        }
        let (screenshot, no_screenshot) = match shot.map(|shot| self.check_content(shot, &view)) {
            Some(Shot::Taken(png)) => (self.secrets.blank_screenshot(png, view.screen()), None),
            other => (None, other),
        };
        Ok(Sight {
            activity: glance.foreground.map(|activity| activity.class).unwrap_or_default(),
            toast: toast.map(|toast| self.secrets.blank_text(&toast)),
            crashes: self.own_crashes(glance.crashes)?,
            screenshot,
            no_screenshot,
            view,
            blocked,
        })
    }

    /// Decodes screenshots until one has shown something of the app.
    fn check_content(&mut self, shot: Shot, view: &View) -> Shot {
        match &shot {
            Shot::Taken(png) if !self.seen.has_content && view.in_app() && !view.is_blank() => {
                match is_blacked_out(png) {
                    None => Shot::Lost,
                    Some(true) => Shot::Secure,
                    Some(false) => {
                        self.seen.has_content = true;
                        shot
                    }
                }
            }
            _ => shot,
        }
    }

    fn views_of(&mut self, screen: Arc<Screen>) -> Views {
        if let Some(last) =
            self.seen.last.as_ref().filter(|it| Arc::ptr_eq(it.plain.screen(), &screen))
        {
            return last.clone();
        }
        let view_of = |screen| Arc::new(View::new(screen, &self.subject.package));
        let (plain, blanked) = (view_of(screen.clone()), self.secrets.blank_screen(screen));
        let blanked =
            if Arc::ptr_eq(plain.screen(), &blanked) { plain.clone() } else { view_of(blanked) };
        let mut blocked = Vec::new();
        for entry in &self.subject.app.never_tap {
            let never_tap::Blocked { nodes, is_match } = never_tap::blocked(&plain, entry);
            let name = |&node: &usize| match plain.node(node) {
                node if node.label().is_empty() => format!("id:{}", node.short_id()),
                node => self.secrets.blank_text(node.label()).chars().take(80).collect(),
            };
            let near = nodes.iter().filter(|_| !is_match).map(name).collect();
            self.seen
                .never_tap
                .entry(entry.0.clone())
                .or_default()
                .merge(NeverTapUse { matched: is_match, near });
            blocked.extend(nodes);
        }
        // A hierarchy that could not be blanked is left empty.
        blocked.retain(|&node| node < blanked.screen().nodes.len());
        self.seen.last.insert(Views { plain, blanked, blocked: blocked.into() }).clone()
    }
}
