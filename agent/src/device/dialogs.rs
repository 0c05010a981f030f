//! Recognises Android's own dialogs, by resource id and so in any language.

use tandem_shared::screen::{Node, Screen};

/// The buttons that grant, the one that grants most first.
const ALLOW: [&str; 5] = [
    "permission_allow_always_button",
    "permission_allow_all_button",
    "permission_allow_button",
    "permission_allow_foreground_only_button",
    "permission_allow_one_time_button",
];
const DENY: [&str; 2] = ["permission_deny_button", "permission_deny_and_dont_ask_again_button"];

/// A request for a runtime permission. The numbers are positions in [`Screen::nodes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PermissionPrompt {
    pub allow: usize,
    pub deny: Option<usize>,
}

/// What an [`ErrorDialog`] announces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Crash,
    Anr,
}

/// "Keeps stopping" or "isn't responding". The numbers are positions in [`Screen::nodes`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ErrorDialog {
    pub kind: ErrorKind,
    pub title: String,
    pub close: usize,
    pub wait: Option<usize>,
}

/// The permission prompt on the screen, if there is one.
pub fn permission_prompt(screen: &Screen) -> Option<PermissionPrompt> {
    // Ids are in AOSP's package even where Google's or a vendor's controller shows them.
    let is_controller = |node: &Node| {
        [".permissioncontroller", ".packageinstaller"].iter().any(|end| node.package.ends_with(end))
    };
    let button =
        |id: &&str| screen.nodes.iter().position(|n| n.short_id() == *id && is_controller(n));
    screen.nodes.iter().find(|node| is_controller(node))?;
    Some(PermissionPrompt {
        allow: ALLOW.iter().find_map(button)?,
        deny: DENY.iter().find_map(button),
    })
}

/// The crash or ANR dialog on the screen, if there is one.
pub fn error_dialog(screen: &Screen) -> Option<ErrorDialog> {
    let find = |id| screen.nodes.iter().position(|n| n.package == "android" && n.short_id() == id);
    // After a first crash, Android 8 offers only to open the app again.
    let close = find("aerr_close").or_else(|| find("aerr_restart"))?;
    let wait = find("aerr_wait");
    Some(ErrorDialog {
        kind: if wait.is_some() { ErrorKind::Anr } else { ErrorKind::Crash },
        title: find("alertTitle").map(|at| screen.nodes[at].text.clone()).unwrap_or_default(),
        close,
        wait,
    })
}

impl ErrorDialog {
    /// Whether the title names the app. Only the log says for certain which process it was.
    pub fn is_about(&self, package: &str, label: Option<&str>) -> bool {
        let continues = |next: Option<char>| next.is_some_and(|c| c.is_ascii_alphanumeric());
        let names = |name: &str| {
            self.title.match_indices(name).any(|(at, _)| {
                !continues(self.title[..at].chars().next_back())
                    && !continues(self.title[at + name.len()..].chars().next())
            })
        };
        [Some(package), label].into_iter().flatten().any(|name| !name.is_empty() && names(name))
    }
}

/// The OK button of a notice of Android's, such as that the app was built for an older version.
/// Back closes such a notice only until the next activity starts.
pub(crate) fn notice(screen: &Screen) -> Option<usize> {
    let find = |id| screen.nodes.iter().position(|n| n.package == "android" && n.short_id() == id);
    find("message").and(find("button1")).filter(|_| find("button2").is_none())
}

/// Whether the notification shade is open.
pub(crate) fn is_shade_open(screen: &Screen) -> bool {
    screen
        .nodes
        .iter()
        .any(|node| node.resource_id == "com.android.systemui:id/notification_stack_scroller")
}
