//! The u2 server's methods. Parameters are positional, and overloads differ by count and type.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use image::codecs::jpeg::JpegEncoder;
use serde_json::Value::{Array, Bool, Null, Object, String as Text};
use serde_json::{Value, json};

use super::selector;
use crate::android::Android;
use crate::android::automation::Client;
use crate::android::properties::PRODUCT;
use crate::ui::{Node, Window};
use crate::{Device, Fault, Operation};

const KEYS: [(&str, u32); 18] = [
    ("home", 3),
    ("back", 4),
    ("up", 19),
    ("down", 20),
    ("left", 21),
    ("right", 22),
    ("center", 23),
    ("volume_up", 24),
    ("volume_down", 25),
    ("power", 26),
    ("camera", 27),
    ("enter", 66),
    ("delete", 67),
    ("del", 67),
    ("menu", 82),
    ("search", 84),
    ("volume_mute", 164),
    ("recent", 187),
];
pub(super) const METHODS: &str = "clearLastToast clearTextField click count deviceInfo drag \
    dumpWindowHierarchy exist freezeRotation getClipboard getConfigurator getLastToast getText \
    isScreenOn objInfo pasteClipboard pressKey pressKeyCode setClipboard setConfigurator \
    setOrientation setText sleep swipe swipePoints takeScreenshot waitForExists waitForIdle waitUntilGone \
    wakeUp";

pub(super) enum Failure {
    NoSuchMethod,
    BadParameters,
    Exception { class: &'static str, message: String },
}

type Outcome = Result<Value, Failure>;

fn integer(value: &Value) -> Result<i32, Failure> {
    value.as_f64().map(|number| number as i32).ok_or(Failure::BadParameters)
}

fn amount(value: &Value) -> Result<u64, Failure> {
    integer(value).map(|number| number.max(0) as u64)
}

pub(super) async fn call(device: &Device, method: &str, parameters: &[Value]) -> Outcome {
    if !METHODS.split(' ').any(|known| known == method) {
        return Err(Failure::NoSuchMethod);
    }
    if !matches!(
        device.android().automation_client(),
        Some(Client::UiServer { connected: true, .. })
    ) {
        device.clock.spend(Operation::U2Call).await;
        let message = "UiAutomation not connected, UiAutomation@6d0b4e1[id=-1, flags=0]".to_owned();
        return Err(Failure::Exception { class: "java.lang.IllegalStateException", message });
    }
    // The screen is read as a call begins, and input lands as it ends.
    match method {
        "dumpWindowHierarchy" => {
            let xml = dump(&mut device.android(), parameters);
            device.clock.spend(Operation::U2Dump).await;
            xml
        }
        "takeScreenshot" => {
            let jpeg = screenshot(device, parameters);
            device.clock.spend(Operation::Screenshot).await;
            jpeg
        }
        "click" | "swipe" | "swipePoints" | "drag" | "pressKey" | "pressKeyCode" | "setText"
        | "clearTextField" | "pasteClipboard" => {
            device.clock.spend(Operation::U2Input).await;
            let held_ms = match (method, parameters) {
                ("click", [_, _, millis]) => amount(millis)?,
                ("swipe" | "drag", [_, _, _, _, steps]) => 5 * amount(steps)?,
                ("swipePoints", [Array(path), steps]) => {
                    5 * amount(steps)? * (path.len() as u64 / 2).saturating_sub(1)
                }
                _ => 0,
            };
            device
                .clock
                .pass(
                    Duration::from_millis(held_ms)
                        .saturating_sub(device.clock.cost(Operation::U2Input)),
                )
                .await;
            input(device, method, parameters, held_ms)
        }
        _ => {
            device.clock.spend(Operation::U2Call).await;
            match (method, parameters) {
                ("waitForIdle", [timeout]) => {
                    device.wait_for_idle(500, amount(timeout)?).await;
                    Ok(Null)
                }
                ("waitForExists" | "waitUntilGone", [selector, timeout]) => {
                    wait_for(device, selector, method == "waitForExists", amount(timeout)?).await
                }
                _ => other(&mut device.android(), method, parameters),
            }
        }
    }
}

fn dump(android: &mut Android, parameters: &[Value]) -> Outcome {
    let (depth, active_only) = match parameters {
        [Bool(_)] => (50, false),
        [Bool(_), depth] => (amount(depth)?, false),
        [Bool(_), depth, Bool(active_only)] => (amount(depth)?, *active_only),
        _ => return Err(Failure::BadParameters),
    };
    if let Some((xml, _)) = android.stale_dump.as_ref().filter(|it| android.now < it.1) {
        return Ok(Text(xml.as_ref().to_owned()));
    }
    let depth = if android.suffers(Fault::BlankWindows) { 0 } else { depth as usize };
    let xml = android.display.u2_xml(android.now, depth, active_only);
    if !android.suffers(Fault::TextHandle) {
        return Ok(Text(xml.as_ref().to_owned()));
    }
    let package = android.display.resumed().0;
    let handle =
        format!(r#"<node class="android.view.View" package="{package}" bounds="[2,60][22,80]" />"#);
    Ok(Text(xml.replace("</hierarchy>", &(handle + "</hierarchy>"))))
}

fn screenshot(device: &Device, parameters: &[Value]) -> Outcome {
    let [Value::Number(_scale), quality] = parameters else { return Err(Failure::BadParameters) };
    let picture = {
        let android = &mut *device.android();
        android.display.picture(android.now)
    };
    let mut jpeg = Vec::new();
    if JpegEncoder::new_with_quality(&mut jpeg, integer(quality)?.clamp(1, 100) as u8)
        .encode_image(&*picture)
        .is_err()
    {
        return Ok(Null);
    }
    // Android's Base64.DEFAULT breaks lines after 76 characters.
    Ok(Text(
        jpeg.chunks(57)
            .map(|line| base64::engine::general_purpose::STANDARD.encode(line) + "\n")
            .collect(),
    ))
}

/// Nothing can be found behind the keyguard.
fn visible_windows(android: &mut Android) -> Arc<[Window]> {
    if android.takes_input() { android.display.windows(android.now) } else { Arc::new([]) }
}

fn first_match(android: &mut Android, wanted: &Value) -> Result<(String, Node), Failure> {
    let windows = visible_windows(android);
    let found = selector::find(&windows, wanted)?
        .first()
        .map(|(package, node)| ((*package).to_owned(), (*node).clone()));
    let class = "androidx.test.uiautomator.UiObjectNotFoundException";
    found.ok_or_else(|| Failure::Exception { class, message: format!("UiSelector[{wanted}]") })
}

fn count(android: &mut Android, wanted: &Value) -> Result<usize, Failure> {
    selector::find(&visible_windows(android), wanted).map(|found| found.len())
}

fn tap_node(android: &mut Android, wanted: &Value) -> Result<(), Failure> {
    let area = first_match(android, wanted)?.1.bounds;
    android.display.tap(
        android.now,
        area.left.midpoint(area.right),
        area.top.midpoint(area.bottom),
    );
    Ok(())
}

/// With an `instance`, a selector finds an older kind of object, which is not tapped first.
fn set_text(android: &mut Android, wanted: &Value, text: &str) -> Result<bool, Failure> {
    let Node { bounds, focused, .. } = first_match(android, wanted)?.1;
    if !selector::has_instance(wanted) {
        tap_node(android, wanted)?;
    } else if !focused {
        let centre = (bounds.left.midpoint(bounds.right), bounds.top.midpoint(bounds.bottom));
        return Ok(android.display.set_text_at(android.now, centre, text));
    }
    Ok(android.display.set_text(android.now, text))
}

fn input(device: &Device, method: &str, parameters: &[Value], held_ms: u64) -> Outcome {
    const KEY_A: u64 = 29;
    const CTRL: u64 = 0x1000;
    let android = &mut *device.android();
    let now = android.now;
    android.lag();
    match (method, parameters) {
        ("pressKey", [Text(name)]) => {
            match KEYS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
                Some((_, code)) => android.press_key(*code),
                None => return Ok(Bool(false)),
            }
        }
        ("pressKeyCode", [code, meta]) if amount(meta)? & CTRL != 0 && amount(code)? == KEY_A => {
            android.display.select_all(now)
        }
        ("pressKeyCode", [code] | [code, _]) => android.press_key(amount(code)? as u32),
        ("click", [wanted @ Object(_)]) => tap_node(android, wanted)?,
        ("click", [x, y] | [x, y, _]) => match (integer(x)?, integer(y)?) {
            (..0, _) | (_, ..0) => return Ok(Bool(false)),
            _ if !android.takes_input() => {}
            (x, y) if held_ms == 0 => android.display.tap(now, x, y),
            point => android.display.swipe(now, point, point, held_ms),
        },
        ("swipe" | "drag", [x1, y1, x2, y2, _]) => {
            let (from, to) = ((integer(x1)?, integer(y1)?), (integer(x2)?, integer(y2)?));
            if android.takes_input() {
                android.display.drag(
                    now,
                    from,
                    to,
                    held_ms,
                    if method == "drag" { 100 } else { 0 },
                );
            }
        }
        ("swipePoints", [Array(path), steps]) => {
            let path: Vec<_> = path.iter().map(integer).collect::<Result<_, _>>()?;
            let points = path.as_chunks().0;
            let (Some(&[x1, y1]), Some(&[x2, y2])) = (points.first(), points.last()) else {
                return Ok(Bool(false));
            };
            let rests = points.iter().rev().skip(1).take_while(|point| **point == [x2, y2]).count();
            let rest_ms = 5 * amount(steps)? * rests as u64;
            if android.takes_input() {
                android.display.drag(now, (x1, y1), (x2, y2), held_ms - rest_ms, rest_ms);
            }
        }
        ("setText", [wanted, text @ (Text(_) | Null)]) => {
            android.log_request(&text.to_string());
            return set_text(android, wanted, device.as_typed(text.as_str().unwrap_or_default()))
                .map(Bool);
        }
        ("clearTextField", [wanted]) => return set_text(android, wanted, "").map(|_| Null),
        ("pasteClipboard", []) => {
            android
                .display
                .type_text(now, device.as_typed(android.clipboard.as_deref().unwrap_or_default()));
            return Ok(Null);
        }
        _ => return Err(Failure::BadParameters),
    }
    Ok(Bool(true))
}

async fn wait_for(device: &Device, wanted: &Value, present: bool, timeout_ms: u64) -> Outcome {
    const POLL_MS: u64 = 100;
    for _ in 0..timeout_ms.min(600_000) / POLL_MS {
        if (count(&mut device.android(), wanted)? > 0) == present {
            break;
        }
        device.clock.pass(Duration::from_millis(POLL_MS)).await;
    }
    Ok(Bool((count(&mut device.android(), wanted)? > 0) == present))
}

fn other(android: &mut Android, method: &str, parameters: &[Value]) -> Outcome {
    match (method, parameters) {
        ("deviceInfo", []) => return Ok(device_info(android)),
        ("exist", [wanted]) => return Ok(Bool(count(android, wanted)? > 0)),
        ("count", [wanted]) => return Ok(count(android, wanted)?.into()),
        ("getText", [wanted]) => return Ok(Text(first_match(android, wanted)?.1.text)),
        ("objInfo", [wanted]) => {
            return first_match(android, wanted)
                .map(|(package, node)| selector::describe(&package, &node));
        }
        ("isScreenOn", []) => return Ok(Bool(android.awake)),
        ("getClipboard", []) => return Ok(android.clipboard.clone().into()),
        ("getLastToast", []) => return Ok(android.last_toast.clone().into()),
        ("getConfigurator", []) | ("setConfigurator", [Object(_)]) => {
            let changes = parameters.first().and_then(Value::as_object).into_iter().flatten();
            let configurator =
                &mut android.automation.as_mut().ok_or(Failure::BadParameters)?.configurator;
            for (name, value) in changes {
                *configurator.get_mut(name).ok_or(Failure::BadParameters)? = value.clone();
            }
            return Ok(configurator.clone());
        }
        ("setClipboard", [Text(_) | Null, Text(text)]) => android.clipboard = Some(text.clone()),
        ("clearLastToast", []) => android.last_toast = None,
        ("wakeUp", []) => android.press_key(224),
        ("sleep", []) => android.press_key(223),
        ("freezeRotation", [Bool(frozen)]) => {
            android.lock_rotation(frozen.then(|| android.display.rotation()))
        }
        ("setOrientation", [Text(direction)]) => match direction.to_lowercase().as_str() {
            "natural" | "n" => android.lock_rotation(Some(0)),
            "left" | "l" => android.lock_rotation(Some(1)),
            "right" | "r" => android.lock_rotation(Some(3)),
            _ => {}
        },
        _ => return Err(Failure::BadParameters),
    }
    Ok(Null)
}

fn device_info(android: &mut Android) -> Value {
    let (width, height) = android.screen_size();
    let (density, rotation) = (android.environment().density, android.display.rotation());
    let windows = android.display.windows(android.now);
    json!({
        "currentPackageName": windows.iter().find(|window| window.active).map(|window| &window.package),
        "displayWidth": width, "displayHeight": height, "displayRotation": rotation,
        "displaySizeDpX": width * 160 / density, "displaySizeDpY": height * 160 / density,
        "productName": PRODUCT, "naturalOrientation": rotation % 2 == 0,
        "screenOn": android.awake, "sdkInt": android.api,
    })
}
