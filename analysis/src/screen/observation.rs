//! What a device showed at one moment.

use std::sync::Arc;

use bytes::Bytes;
use tandem_shared::crash::Crash;

use super::view::View;

/// Why a device gave no screenshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoScreenshot {
    /// The app keeps its window out of screenshots.
    Secure,
    /// The device failed to give a usable picture.
    Lost,
}

/// What a device showed at one moment, with every secret taken out.
#[derive(Clone)]
pub struct Observation {
    pub view: Arc<View>,
    /// The widgets that `never_tap` blocks.
    pub blocked: Arc<[usize]>,
    /// The class of the activity in front; empty if it was not read.
    pub activity: String,
    /// A PNG file.
    pub screenshot: Option<Bytes>,
    /// Why there is no screenshot, if one was asked for.
    pub no_screenshot: Option<NoScreenshot>,
    /// The app's crashes since the log was last read.
    pub crashes: Vec<Crash>,
    pub toast: Option<String>,
}

impl Observation {
    /// Whether the screen has nothing of the app to judge.
    pub fn is_empty(&self) -> bool {
        !self.view.in_app() || self.view.is_blank()
    }

    /// Whether Android's home screen is in front.
    pub fn is_home(&self) -> bool {
        self.activity.to_lowercase().contains("launcher")
    }

    /// Whether touching `node` cannot set off a widget that `never_tap` blocks.
    pub fn may_touch(&self, node: usize) -> bool {
        !self.view.could_set_off(node, &self.blocked)
    }

    /// Whether a step may act on `node`: it can be reached, and is allowed or only scrolls.
    pub fn is_usable(&self, node: usize) -> bool {
        let own = self.view.node(node);
        let only_scrolls = own.scrollable && !own.clickable && own.short_class() != "View";
        self.view.touch_point(node).is_some() && (only_scrolls || self.may_touch(node))
    }
}
