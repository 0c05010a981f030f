//! Windows that cover whatever app is in front until they are closed.

use super::Display;
use super::element::{Element, Target};
use super::system::SYSTEM_UI;
use super::widgets::Look;
use crate::app::format::Style;

const PLAY_SERVICES: &str = "com.google.android.gms";

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Overlay {
    Shade,
    LocationWarning,
    /// That this app was built for an older Android.
    Notice(String),
}

impl Overlay {
    /// Its package and class, if it is an activity.
    pub(super) fn activity(&self) -> Option<(&'static str, &'static str)> {
        let class = "com.google.android.location.settings.LocationOffWarningActivity";
        (*self == Self::LocationWarning).then_some((PLAY_SERVICES, class))
    }

    /// Its window's package and views.
    pub(super) fn window(&self, look: &Look) -> (&'static str, Element) {
        let dialog = |text: &str, button: &str, id: &str| {
            let message = look.styled(text, Style::Title, None).id("android:id/message");
            let button = look.button(button, Style::Plain, None, None).id(id).tap(Target::Accept);
            look.floating(Element::column([message, button]).padded(look.dp(22), look.dp(18)))
        };
        match self {
            Self::Shade => {
                let list = Element::column([look.styled("No notifications", Style::Title, None)]);
                let list = list.tall().id(format!("{SYSTEM_UI}:id/notification_stack_scroller"));
                (SYSTEM_UI, Element::frame([list]).tall().filled(look.theme.background, 0))
            }
            Self::LocationWarning => {
                (PLAY_SERVICES, dialog("No location access", "Close", "android:id/button2"))
            }
            Self::Notice(_) => (
                "android",
                dialog(
                    "This app was built for an older version of Android.",
                    "OK",
                    "android:id/button1",
                ),
            ),
        }
    }
}

impl Display {
    pub(crate) fn show(&mut self, now: u64, overlay: Overlay) {
        self.change(now, true, |display| display.overlay = Some(overlay));
    }

    pub(crate) fn show_notice(&mut self, now: u64, package: &str) {
        if !self.noticed.contains(package) {
            self.show(now, Overlay::Notice(package.to_owned()));
        }
    }

    /// Its button was pressed. Back closes a notice too, but only for now.
    pub(super) fn accept_overlay(&mut self) {
        if let Some(Overlay::Notice(package)) = self.overlay.take() {
            self.noticed.insert(package);
        }
    }
}
