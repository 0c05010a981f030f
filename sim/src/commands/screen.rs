//! Reading the screen from the shell: `screencap`, `uiautomator dump`, and starting the u2 server.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio_util::sync::CancellationToken;

use super::{Call, Options, Reply};
use crate::android::automation::{ALREADY_REGISTERED, Client, U2_CLASS, U2_PORT};
use crate::android::packages::STAND_IN_JAR;
use crate::android::{Android, apk};
use crate::{Device, Fault, Operation};

pub(super) async fn screencap(call: &Call<'_>, arguments: &[&str]) -> Option<Reply> {
    let options = Options::parse(arguments, "pd:")?;
    let path = options.operands.first();
    let image = {
        let android = &mut *call.device.android();
        let as_png = options.has('p') || path.is_some_and(|path| path.ends_with(".png"));
        if as_png { android.display.png(android.now) } else { raw_pixels(android) }
    };
    call.spend(Operation::Screenshot).await;
    if call.device.suffers(Fault::ScreenshotsHang) {
        std::future::pending::<()>().await;
    }
    let image = match [Fault::BrokenScreenshots, Fault::ScreenshotWarning]
        .map(|it| call.device.suffers(it))
    {
        [true, _] => image.slice(..1),
        [_, true] => [
            b"[Warning] Multiple displays were found, but no display id was specified!\n",
            &image[..],
        ]
        .concat()
        .into(),
        _ => image,
    };
    let Some(path) = path else { return Some(Reply::data(image)) };
    Some(match call.device.android().files.write(&call.path(path), image, call.root) {
        Ok(()) => Reply::silent(),
        Err(error) => Reply::error(1, format!("Error opening file: {path} ({error})")),
    })
}

fn raw_pixels(android: &mut Android) -> Bytes {
    const RGBA_8888: u32 = 1;
    const SRGB: u32 = 1;
    let picture = android.display.picture(android.now);
    let header = [picture.width(), picture.height(), RGBA_8888]
        .into_iter()
        .chain((android.api >= 28).then_some(SRGB));
    let mut data: Vec<u8> = header.flat_map(u32::to_le_bytes).collect();
    let header_size = data.len();
    data.resize(header_size + picture.len() / 3 * 4, u8::MAX);
    for (opaque, pixel) in
        data[header_size..].as_chunks_mut::<4>().0.iter_mut().zip(picture.as_chunks::<3>().0)
    {
        [opaque[0], opaque[1], opaque[2]] = *pixel;
    }
    data.into()
}

/// A process that is connected to UiAutomation. It ends when its command does, however that happens.
struct Connection<'a> {
    device: &'a Arc<Device>,
    ended: CancellationToken,
}

impl<'a> Connection<'a> {
    async fn open(device: &'a Arc<Device>, client: Client) -> Option<Self> {
        // A real process starts too slowly to meet a client whose stream was closed just before.
        let previous = device.android().automation.as_ref().map(|other| other.ended.clone());
        if let Some(previous) = previous {
            let _ = tokio::time::timeout(Duration::from_millis(200), previous.cancelled()).await;
        }
        let ended = device.android().connect_automation(client)?.ended.clone();
        Some(Self { device, ended })
    }
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        let android = &mut self.device.android();
        if !self.ended.is_cancelled() {
            android.end_automation();
        }
    }
}

pub(super) async fn uiautomator(call: &Call<'_>, arguments: &[&str]) -> Option<Reply> {
    let path = match *arguments {
        ["dump"] | ["dump", "--compressed"] => "/sdcard/window_dump.xml",
        ["dump", path] | ["dump", "--compressed", path] if !path.starts_with('-') => path,
        _ => return None,
    };
    let Some(_connection) = Connection::open(call.device, Client::Dump).await else {
        return Some(Reply::error(
            137,
            if call.device.api() >= 28 { "Killed" } else { ALREADY_REGISTERED },
        ));
    };
    // The cost holds the first second of waiting for quiet.
    call.spend(Operation::UiautomatorDump).await;
    if !call.device.wait_for_idle(1_000, 9_000).await {
        return Some(Reply::error(0, "ERROR: could not get idle state."));
    }
    let xml = {
        let android = &mut *call.device.android();
        android.display.uiautomator_xml(android.now).filter(|_| android.awake)
    };
    let Some(xml) = xml else {
        return Some(Reply::error(0, "ERROR: null root node returned by UiTestAutomationBridge."));
    };
    if let Ok(file) = call.stdio.open(call.device, call.path(path), false, call.root) {
        file.write(call.device, Bytes::copy_from_slice(xml.as_bytes())).await;
    }
    Some(Reply::line(format!("UI hierchary dumped to: {path}")))
}

/// Runs the u2 server until it is stopped or its stream closes.
pub(super) async fn app_process(call: &Call<'_>, arguments: &[&str]) -> Option<Reply> {
    let port = match *arguments {
        [_, U2_CLASS] => U2_PORT,
        [_, U2_CLASS, "-p", port] => port.parse().ok()?,
        _ => return None,
    };
    let jar = call
        .classpath
        .and_then(|path| call.device.android().files.read(&call.path(path), call.root).ok());
    if !jar.is_some_and(|jar| jar == STAND_IN_JAR || apk::has_class(&jar, U2_CLASS)) {
        return Some(Reply::error(134, "Aborted"));
    }
    call.spend(Operation::Launch).await;
    let Some(connection) =
        Connection::open(call.device, Client::UiServer { port, connected: true }).await
    else {
        return Some(Reply::error(137, ALREADY_REGISTERED));
    };
    call.print("[server] INFO: [UiAutomator2Server] Starting Server\n").await;
    connection.ended.cancelled().await;
    Some(Reply::silent().with_status(137))
}
