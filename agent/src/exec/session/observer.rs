//! Reads what a device shows, with every secret taken out.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use tandem_analysis::{
    episode::Extras,
    screen::{NoScreenshot, Observation, View, never_tap},
};
use tandem_shared::{crash::Crash, screen::Screen, work::NeverTapUse};

use super::{app::InstalledApp, secrets::Secrets};
use crate::{
    device::{Device, DeviceError, Shot},
    exec::error::{ExecError, blame},
};

/// A long toast stays for 3.5 s.
const TOAST: Duration = Duration::from_secs(4);

/// Reads one device, and remembers what one look leaves for the next.
pub struct Observer {
    device: Arc<Device>,
    app: Arc<InstalledApp>,
    pub secrets: Arc<Secrets>,
    last: Option<Views>,
    /// A toast with a secret may be on the screen.
    has_secret_toast: bool,
    /// A screenshot has shown something of the app.
    has_content: bool,
    /// What each entry of `never_tap` has blocked.
    pub never_tap: BTreeMap<String, NeverTapUse>,
}

#[derive(Clone)]
struct Views {
    /// The screen with its secrets. It is only for matching the user's patterns, which a blank could break.
    plain: Arc<View>,
    blanked: Arc<View>,
    blocked: Arc<[usize]>,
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

impl Observer {
    pub fn new(device: Arc<Device>, app: Arc<InstalledApp>, secrets: Arc<Secrets>) -> Self {
        Self {
            device,
            app,
            secrets,
            last: None,
            has_secret_toast: false,
            has_content: false,
            never_tap: BTreeMap::new(),
        }
    }

    pub fn last_view(&self) -> Option<&Arc<View>> {
        self.last.as_ref().map(|last| &last.blanked)
    }

    /// The app's own among `crashes`, without secrets. A crash of Android itself is a fault.
    pub fn own_crashes(&self, mut crashes: Vec<Crash>) -> Result<Vec<Crash>, ExecError> {
        if crashes.iter().any(|crash| crash.process == "system_server" && crash.exception != "ANR")
        {
            return Err(blame(&self.device)(DeviceError::NotBooted));
        }
        crashes.retain(|crash| crash.belongs_to(&self.app.package));
        if let Some(mapping) = &self.app.build.mapping {
            crashes = crashes.into_iter().map(|crash| mapping.retrace(crash)).collect();
        }
        for crash in &mut crashes {
            crash.message = self.secrets.blank_text(&crash.message);
            crash.stack = self.secrets.blank_text(&crash.stack);
        }
        Ok(crashes)
    }

    /// Waits for `pause`, and then reads the screen and the extras all at once.
    pub async fn observe(
        &mut self,
        pause: Duration,
        extras: Extras,
    ) -> Result<Observation, ExecError> {
        let first = Box::pin(self.look_once(pause, extras)).await?;
        if first.screenshot.is_none() || !std::mem::take(&mut self.has_secret_toast) {
            return Ok(first);
        }
        // A toast is in no hierarchy, so it cannot be painted over. It is waited out.
        let later = Box::pin(self.look_once(TOAST, extras)).await?;
        Ok(Observation {
            screenshot: later.screenshot.filter(|_| !self.has_secret_toast),
            crashes: [first.crashes, later.crashes].concat(),
            toast: first.toast.or(later.toast),
            ..later
        })
    }

    async fn look_once(
        &mut self,
        pause: Duration,
        extras: Extras,
    ) -> Result<Observation, ExecError> {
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
            let (shot_and_toast, glance, screen) = match device.is_clock_held() {
                // Each call moves a held clock, so their order must be the same every time.
                true => (shot_and_toast.await, glance.await, dump.await),
                false => tokio::join!(shot_and_toast, glance, dump),
            };
            Ok((screen?, glance?, shot_and_toast?))
        };
        let (screen, glance, (shot, toast, has_unread_toast)) =
            read.await.map_err(blame(&device))?;
        self.has_secret_toast |=
            has_unread_toast || toast.as_ref().is_some_and(|text| self.secrets.are_in(text));
        if let Some(what) = glance.unsupported {
            return Err(ExecError::NotSupported(self.secrets.blank_text(&what)));
        }
        let was_in_app = self.last_view().is_some_and(|view| view.in_app());
        let Views { plain, blanked: view, blocked } = self.views_of(screen);
        if was_in_app && !view.in_app() {
            // Only the log tells a crash from an app that has closed itself.
            device.check_log().await.map_err(blame(&device))?;
        }
        let (screenshot, no_screenshot) = match shot.map(|shot| self.check_content(shot, &view)) {
            Some(Shot::Taken(png)) => (self.secrets.blank_screenshot(png, view.screen()), None),
            Some(Shot::Secure) => (None, Some(NoScreenshot::Secure)),
            Some(Shot::Lost) => (None, Some(NoScreenshot::Lost)),
            None => (None, None),
        };
        Ok(Observation {
            activity: glance.foreground.map(|activity| activity.class).unwrap_or_default(),
            toast: toast.map(|toast| self.secrets.blank_text(&toast)),
            crashes: self.own_crashes(glance.crashes)?,
            screenshot,
            no_screenshot,
            view: if extras.with_secrets { plain } else { view },
            blocked,
        })
    }

    /// Decodes screenshots until one has shown something of the app.
    fn check_content(&mut self, shot: Shot, view: &View) -> Shot {
        match &shot {
            Shot::Taken(png) if !self.has_content && view.in_app() && !view.is_blank() => {
                match is_blacked_out(png) {
                    None => Shot::Lost,
                    Some(true) => Shot::Secure,
                    Some(false) => {
                        self.has_content = true;
                        shot
                    }
                }
            }
            _ => shot,
        }
    }

    fn views_of(&mut self, screen: Arc<Screen>) -> Views {
        if let Some(last) = self.last.as_ref().filter(|it| Arc::ptr_eq(it.plain.screen(), &screen))
        {
            return last.clone();
        }
        let view_of = |screen| Arc::new(View::new(screen, &self.app.package));
        let (plain, blanked) = (view_of(screen.clone()), self.secrets.blank_screen(screen));
        let blanked =
            if Arc::ptr_eq(plain.screen(), &blanked) { plain.clone() } else { view_of(blanked) };
        let mut blocked = Vec::new();
        for entry in &self.app.config.never_tap {
            let never_tap::Blocked { nodes, is_match } = never_tap::blocked(&plain, entry);
            let name = |&node: &usize| match plain.node(node) {
                node if node.label().is_empty() => format!("id:{}", node.short_id()),
                node => self.secrets.blank_text(node.label()).chars().take(80).collect(),
            };
            let near = nodes.iter().filter(|_| !is_match).map(name).collect();
            self.never_tap
                .entry(entry.0.clone())
                .or_default()
                .merge(NeverTapUse { matched: is_match, near });
            blocked.extend(nodes);
        }
        // A hierarchy that could not be blanked is left empty.
        blocked.retain(|&node| node < blanked.screen().nodes.len());
        self.last.insert(Views { plain, blanked, blocked: blocked.into() }).clone()
    }
}
