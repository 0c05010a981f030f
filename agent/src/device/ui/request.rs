//! Every call that Tandem makes to the UI server.

use std::{fmt::Write, time::Duration};

use serde_json::{Value, json};
use tandem_shared::screen::Screen;

use crate::device::link::Call;

/// Deeper nodes are dropped in silence, and React Native goes beyond the server's default of 50.
const DEPTH: u32 = 200;
const SWIPE_STEP: Duration = Duration::from_millis(5);

pub(super) enum Request<'a> {
    Dump,
    LastToast,
    ClearToast,
    Click((i32, i32)),
    LongClick((i32, i32), Duration),
    Swipe((i32, i32), (i32, i32), Duration),
    /// A swipe whose finger rests for the last third of its time.
    Drag((i32, i32), (i32, i32), Duration),
    PressKey(&'a str),
    SetText(&'a Value, &'a str),
    ClearText(&'a Value),
}

impl Request<'_> {
    pub fn method(&self) -> (&'static str, Value) {
        match *self {
            Self::Dump => ("dumpWindowHierarchy", json!([false, DEPTH])),
            // No arguments are an empty object, as the server's own client sends them.
            Self::LastToast => ("getLastToast", json!({})),
            Self::ClearToast => ("clearLastToast", json!({})),
            Self::Click((x, y)) => ("click", json!([x, y])),
            Self::LongClick((x, y), held) => ("click", json!([x, y, held.as_millis() as u64])),
            Self::Swipe(from, to, held) => {
                let steps = (held.as_millis() / SWIPE_STEP.as_millis()).max(2) as u64;
                ("swipe", json!([from.0, from.1, to.0, to.1, steps]))
            }
            Self::Drag(from, to, held) => {
                let steps = (held.as_millis() / SWIPE_STEP.as_millis() / 3).max(2) as u64;
                let middle = (from.0.midpoint(to.0), from.1.midpoint(to.1));
                let path = [from, middle, to, to].map(<[i32; 2]>::from);
                ("swipePoints", json!([path.as_flattened(), steps]))
            }
            Self::PressKey(name) => ("pressKey", json!([name])),
            Self::SetText(field, text) => ("setText", json!([field, text])),
            Self::ClearText(field) => ("clearTextField", json!([field])),
        }
    }

    /// Whether making the call twice is the same as making it once.
    pub(crate) fn can_repeat(&self) -> bool {
        !matches!(
            self,
            Self::Click(_)
                | Self::LongClick(..)
                | Self::Swipe(..)
                | Self::Drag(..)
                | Self::PressKey(_)
        )
    }

    pub fn call(&self) -> Call {
        let input = Call::counted("input to the UI server", |count| &mut count.inputs);
        match *self {
            Self::Dump => Call::counted("a dump of the screen", |count| &mut count.dumps).private(),
            Self::LastToast | Self::ClearToast => {
                Call::counted("a request for toasts", |count| &mut count.side_calls).private()
            }
            Self::Click(_) | Self::PressKey(_) => input,
            Self::LongClick(_, held) | Self::Swipe(_, _, held) | Self::Drag(_, _, held) => {
                Call { held, ..input }
            }
            Self::SetText(..) | Self::ClearText(_) => input.private(),
        }
    }

    /// In ASCII, since the server reads a body as ASCII unless told otherwise.
    pub fn body(&self) -> String {
        let (method, params) = self.method();
        let json = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        json.to_string().encode_utf16().fold(String::new(), |mut body, unit| {
            match u8::try_from(unit).ok().filter(u8::is_ascii) {
                Some(byte) => body.push(byte.into()),
                None => write!(body, "\\u{unit:04x}").expect("a String takes any text"),
            }
            body
        })
    }
}

/// The server's selector for a node: its class, package and id, and its place among their like.
pub(super) fn selector(screen: &Screen, node: usize) -> Value {
    const CLASS_NAME: u32 = 0x10;
    const PACKAGE_NAME: u32 = 0x8_0000;
    const RESOURCE_ID: u32 = 0x20_0000;
    const INSTANCE: u32 = 0x100_0000;

    let field = &screen.nodes[node];
    let has_id = !field.resource_id.is_empty();
    let earlier = screen.nodes[..node].iter().filter(|other| {
        (other.visible && other.class == field.class && other.package == field.package)
            && (!has_id || other.resource_id == field.resource_id)
    });
    let mut selector = json!({
        "mask": CLASS_NAME | PACKAGE_NAME | INSTANCE | if has_id { RESOURCE_ID } else { 0 },
        "childOrSibling": [],
        "childOrSiblingSelector": [],
        "className": field.class,
        "packageName": field.package,
        "instance": earlier.count(),
    });
    if has_id {
        selector["resourceId"] = json!(field.resource_id);
    }
    selector
}
