//! Android's own windows that get in the app's way.

use tandem_analysis::screen::View;

use crate::device::dialogs;

/// A window of the system's that is in the app's way.
pub enum SystemDialog {
    /// A crash or ANR dialog, with its title.
    Error(String),
    Permission,
    Notice,
    Shade,
}

impl SystemDialog {
    /// The dialog on the screen, with the button to press. Back closes one that has none.
    pub fn on(view: &View, declines: bool) -> Option<(Self, Option<usize>)> {
        let screen = view.screen();
        if let Some(error) = dialogs::error_dialog(screen) {
            // Whose it is does not matter here: the app's crashes and ANRs are read from the log.
            Some((Self::Error(error.title), Some(error.wait.unwrap_or(error.close))))
        } else if let Some(prompt) = dialogs::permission_prompt(screen) {
            Some((Self::Permission, if declines { prompt.deny } else { Some(prompt.allow) }))
        } else if let Some(button) = dialogs::notice(screen) {
            Some((Self::Notice, Some(button)))
        } else {
            (!view.in_app() && dialogs::is_shade_open(screen)).then_some((Self::Shade, None))
        }
    }
}
