//! Sets the text of a field, and reads it back.

use std::{sync::Arc, time::Duration};

use tandem_analysis::screen::View;
use tandem_shared::{
    campaign::Key,
    screen::{Node, Screen},
};

use super::{
    input::shell_input,
    request::{Request, selector},
    rpc::Failure,
};
use crate::{
    adb::quote,
    device::{Device, DeviceError, Result, link::pauses},
};

const TRIES: usize = 3;
/// A field is drawn, and so dumped, a frame or two after it is set.
const DRAWING: Duration = Duration::from_millis(150);
/// For a field to take the focus, or the keyboard to close.
const FOCUSING: Duration = Duration::from_millis(600);
/// Keeps a command within adb's limit, whatever the field holds.
const MAX_DELETES: usize = 2000;

/// How typing ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Typed {
    Done,
    /// The field showed the same other text after two tries: it filters or formats its input.
    Altered,
    /// The field took none of it.
    Unchanged,
    /// The action failed, which says nothing about the app. The reason never quotes the text.
    Failed(String),
}

impl Device {
    /// Whether `text` can be typed. `input text` knows only the keys of a US keyboard.
    pub(crate) fn can_type(&self, text: &str) -> bool {
        self.has_ui_server() || text.chars().all(|c| c == ' ' || c.is_ascii_graphic())
    }

    /// Taps `screen.nodes[node]`, replaces its content, and reads it back.
    pub async fn set_text(&self, screen: &Arc<Screen>, node: usize, text: &str) -> Result<Typed> {
        let failed = |reason: &str| Ok(Typed::Failed(reason.to_owned()));
        if !self.can_type(text) {
            return failed(&format!(
                "only ASCII can be typed without the UI server; {}",
                self.how_to_get_ui_server()
            ));
        }
        if node >= screen.nodes.len() {
            return failed("there is no such field");
        }
        // A field may open something else when it is tapped, such as a date picker.
        let Some((screen, node)) = Box::pin(self.focus(screen.clone(), node)).await? else {
            return Ok(Typed::Unchanged);
        };
        let (screen, mut field) = (&*screen, screen.nodes[node].clone());
        let selector = selector(screen, node);
        let mut earlier = Vec::new();
        for _ in 0..TRIES {
            if let Some(server) = &self.ui.server {
                let request = match text {
                    "" => Request::ClearText(&selector),
                    text => Request::SetText(&selector, text),
                };
                if Failure::of(&server.call(self, &request).await?).is_some() {
                    return failed("the field has gone");
                }
            } else {
                for arguments in keystrokes(&field, text) {
                    self.must(shell_input().private(), &format!("input {arguments}")).await?;
                }
            }
            match self.read_back(screen, node, text).await {
                Ok(Some(now)) if !shows(&now, text) => field = now,
                // A field may submit itself once it is full, as for a PIN.
                Ok(_) => return Ok(Typed::Done),
                Err(DeviceError::NeverIdle) => return failed("the field cannot be read back"),
                Err(error) => return Err(error),
            }
            if earlier.contains(&field.text) {
                let has_changed = field.text != screen.nodes[node].text;
                return Ok(if has_changed { Typed::Altered } else { Typed::Unchanged });
            }
            earlier.push(field.text.clone());
        }
        failed("the field showed something else after each try")
    }

    /// Types a password. It reaches no log, span, error or record, here or on the device.
    pub async fn set_secret(
        &self,
        screen: &Arc<Screen>,
        node: usize,
        secret: &str,
    ) -> Result<Typed> {
        match self.silence_logs().await? {
            Some(reason) => Ok(Typed::Failed(format!("the device would log it: {reason}"))),
            None => self.set_text(screen, node, secret).await,
        }
    }

    /// Gives the field the focus, which the UI server's way of setting text does not. Gives the
    /// screen and the field after that, unless the field has gone.
    async fn focus(
        &self,
        mut screen: Arc<Screen>,
        mut node: usize,
    ) -> Result<Option<(Arc<Screen>, usize)>> {
        // The shell's keystrokes begin with a tap.
        if screen.nodes[node].focused || !self.has_ui_server() {
            return Ok(Some((screen, node)));
        }
        let view = |screen: &Arc<Screen>, node: usize| {
            View::new(screen.clone(), &screen.nodes[node].package)
        };
        let mut shown = view(&screen, node);
        if shown.touch_point(node).is_none() && shown.keyboard().is_some() {
            self.key(Key::Back).await?;
            self.pause(FOCUSING).await?;
            let later = self.dump().await?;
            let Some(place) = find_again(&screen, node, &later) else { return Ok(None) };
            (shown, screen, node) = (view(&later, place), later, place);
        }
        if let Some(point) = shown.touch_point(node) {
            self.tap(point).await?;
        }
        let mut found = None;
        for pause in pauses(FOCUSING) {
            self.pause(pause).await?;
            let later = self.dump().await?;
            found = find_again(&screen, node, &later).map(|place| (later, place));
            if found.as_ref().is_some_and(|(later, place)| later.nodes[*place].focused) {
                break;
            }
        }
        Ok(found)
    }

    async fn read_back(&self, before: &Screen, node: usize, text: &str) -> Result<Option<Node>> {
        let read = async || {
            let after = self.dump().await?;
            Ok(find_again(before, node, &after).map(|place| after.nodes[place].clone()))
        };
        match read().await? {
            Some(field) if shows(&field, text) => Ok(Some(field)),
            _ => {
                self.pause(DRAWING).await?;
                read().await
            }
        }
    }
}

/// The field in a later screen, where the keyboard may have moved it or hidden its like.
fn find_again(before: &Screen, node: usize, after: &Screen) -> Option<usize> {
    let field = &before.nodes[node];
    let likes = |screen: &Screen| -> Vec<usize> {
        let is_like = |&at: &usize| {
            let other = &screen.nodes[at];
            (&other.class, &other.package, &other.resource_id)
                == (&field.class, &field.package, &field.resource_id)
        };
        (0..screen.nodes.len()).filter(is_like).collect()
    };
    let (earlier, later) = (likes(before), likes(after));
    let in_place = later.get(earlier.iter().position(|&at| at == node)?).copied();
    let focused = later.iter().copied().find(|&at| after.nodes[at].focused);
    // While none has come or gone, the focus may be on a neighbour, as between the digits of a PIN.
    if earlier.len() == later.len() { in_place } else { focused.or(in_place) }
}

fn shows(field: &Node, text: &str) -> bool {
    // An empty field reports its hint as its text.
    let empty = field.text.is_empty() || field.text == field.hint;
    // A password is shown as dots, or before Android 8 and in some toolkits as nothing.
    let dots = field.text.is_empty() || field.text.chars().count() == text.encode_utf16().count();
    field.text == text || (text.is_empty() && empty) || (field.password && dots)
}

/// The arguments of the `input` commands that replace a field's content.
fn keystrokes(field: &Node, text: &str) -> Vec<String> {
    const MOVE_END: &str = "123";
    const DELETE: &str = " 67";
    const FORWARD_DELETE: &str = " 112";

    let (x, y) = field.bounds.centre();
    let mut commands = vec![format!("tap {x} {y}")];
    let length = field.text.chars().count().min(MAX_DELETES);
    if length > 0 && field.text != field.hint {
        // The End key goes only to the end of the line, which a long text may have several of.
        let below = if length > 20 || field.text.contains('\n') { length } else { 0 };
        let deletes = DELETE.repeat(length) + &FORWARD_DELETE.repeat(below);
        commands.push(format!("keyevent {MOVE_END}{deletes}"));
    }
    // `input` reads `%s` as a space and has no escape, so such a pair is sent in two commands.
    let parts = text.replace("%s", "%\0s").replace(' ', "%s");
    let parts = parts.split('\0').filter(|part| !part.is_empty());
    commands.extend(parts.map(|part| format!("text {}", quote(part))));
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percent_sign_and_an_s_are_never_sent_together() {
        let field = Node { text: "ab".to_owned(), ..Node::default() };
        assert_eq!(
            keystrokes(&field, "5%s it's"),
            ["tap 0 0", "keyevent 123 67 67", "text '5%'", r"text 's%sit'\''s'"]
        );
    }
}
