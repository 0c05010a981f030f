//! `ime`, and the keyboard through which tools that are built on uiautomator2 type.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::Reply;
use crate::android::Android;
use crate::android::packages::KEYBOARD_HELPER;
use crate::ui::{Extra, Intent};

const CURRENT: &str = "secure/default_input_method";
const BUILT_IN: &str = "com.android.inputmethod.latin/.LatinIME";
const HELPER: &str = "com.github.uiautomator/.AdbKeyboard";
const ENTER: u32 = 66;

fn installed(android: &Android) -> impl Iterator<Item = &'static str> + use<> {
    [BUILT_IN].into_iter().chain(android.packages.contains_key(KEYBOARD_HELPER).then_some(HELPER))
}

pub(super) fn ime(android: &mut Android, arguments: &[&str]) -> Option<Reply> {
    Some(match *arguments {
        ["list", "-s"] => Reply::line(android.setting(CURRENT)?),
        ["list", "-s", "-a"] | ["list", "-a", "-s"] => Reply::lines(installed(android)),
        ["enable" | "set", id] if installed(android).all(|known| known != id) => {
            Reply::error(255, format!("Unknown input method {id} cannot be selected for user #0"))
        }
        ["enable", id] => Reply::line(format!("Input method {id}: now enabled for user #0")),
        ["set", id] => {
            android.put_setting(CURRENT, Some(id));
            Reply::line(format!("Input method {id} selected for user #0"))
        }
        _ => return None,
    })
}

/// Does what the broadcast asks of the keyboard. None if that is not in use, or it is not for that.
pub(super) fn obey(android: &mut Android, intent: &Intent) -> Option<()> {
    let is_in_use =
        android.setting(CURRENT) == Some(HELPER) && installed(android).any(|it| it == HELPER);
    let now = android.now;
    match (intent.action.as_deref().filter(|_| is_in_use)?, intent.extras.get("text")) {
        ("ADB_KEYBOARD_INPUT_TEXT", Some(Extra::Text(code))) => {
            let text = String::from_utf8(BASE64_STANDARD.decode(code).ok()?).ok()?;
            android.display.type_text(now, &text);
        }
        ("ADB_KEYBOARD_CLEAR_TEXT", _) => _ = android.display.set_text(now, ""),
        ("ADB_KEYBOARD_SMART_ENTER" | "ADB_KEYBOARD_EDITOR_CODE", _) => android.press_key(ENTER),
        ("ADB_KEYBOARD_HIDE", _) => {}
        _ => return None,
    }
    Some(())
}
