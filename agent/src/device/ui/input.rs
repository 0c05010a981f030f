//! Taps, swipes and keys. Android never says whether one hit anything.

use std::time::Duration;

use tandem_shared::campaign::Key;

use super::request::Request;
use crate::device::{Device, Result, link::Call};

/// Android takes a press as long after 400 or 500 ms, and a busy app sees it late.
const LONG_PRESS: Duration = Duration::from_millis(800);

pub(super) fn shell_input() -> Call {
    Call::counted("`input`", |count| &mut count.shell_inputs)
}

impl Device {
    pub async fn tap(&self, at: (i32, i32)) -> Result<()> {
        self.input(Request::Click(at), format!("tap {} {}", at.0, at.1)).await
    }

    pub async fn long_tap(&self, at: (i32, i32)) -> Result<()> {
        self.input(Request::LongClick(at, LONG_PRESS), shell_swipe(at, at, LONG_PRESS)).await
    }

    /// Up or down, the finger rests before it lifts, since a flung list stops at another row on each
    /// device. Sideways it does not, since a pager needs the fling to turn its page.
    pub async fn swipe(&self, from: (i32, i32), to: (i32, i32), duration: Duration) -> Result<()> {
        let is_sideways = from.0.abs_diff(to.0) > from.1.abs_diff(to.1);
        let request = if is_sideways { Request::Swipe } else { Request::Drag };
        self.input(request(from, to, duration), shell_swipe(from, to, duration)).await
    }

    pub async fn key(&self, key: Key) -> Result<()> {
        let (name, code) = match key {
            Key::Home => ("home", 3),
            Key::Back => ("back", 4),
            Key::Enter => ("enter", 66),
        };
        self.input(Request::PressKey(name), format!("keyevent {code}")).await
    }

    pub(crate) async fn shows_keyboard(&self) -> Result<bool> {
        let state = self.link.text("`dumpsys input_method`", "dumpsys input_method").await?;
        Ok(state.contains("mInputShown=true"))
    }

    async fn input(&self, request: Request<'_>, arguments: String) -> Result<()> {
        match &self.ui.server {
            Some(server) => server.call(self, &request).await.map(drop),
            None => {
                let call = Call { held: request.call().held, ..shell_input() };
                self.must(call, &format!("input {arguments}")).await
            }
        }
    }
}

fn shell_swipe(from: (i32, i32), to: (i32, i32), duration: Duration) -> String {
    format!("swipe {} {} {} {} {}", from.0, from.1, to.0, to.1, duration.as_millis())
}
