//! The checks of what every campaign needs of a device.

use std::{
    io::{Cursor, Write},
    time::{Duration, Instant},
};

use tandem_shared::campaign::Key;

use super::{App, Check, Status, Verdict};
use crate::{
    adb::{Adb, quote},
    device::{DeviceError, Typed},
};

type Outcome = Result<Verdict, DeviceError>;

const AWKWARD: &str = "it's \"$HOME\" `id` *; ñ 語";
const TEST_FILE: &str = "/data/local/tmp/tandem-doctor.txt";
const LOOK_EVERY: Duration = Duration::from_millis(250);
const LOOKS: usize = 20;

fn verdict(passed: bool, seen: impl Into<String>, otherwise: impl Into<String>) -> Outcome {
    Ok(if passed { (Status::Ok, seen.into()) } else { (Status::Failed, otherwise.into()) })
}

pub(super) async fn check(adb: &Adb, app: &App<'_>, checks: &mut Vec<Check>) {
    checks.push(Check::of("shell", shell(app).await));
    checks.push(Check::of("files", files(adb, app).await));
    checks.push(Check::of("launch", launch(app).await));
    checks.push(Check::of("hierarchy", hierarchy(app).await));
    checks.push(Check::of("screenshot", screenshot(app).await));
    checks.push(Check::of("typing", typing(app).await));
    checks.push(Check::of("keys", keys(app).await));
}

impl App<'_> {
    /// Asks until the answer is yes, for some seconds of the device's time.
    async fn soon(
        &self,
        ask: impl AsyncFn() -> Result<bool, DeviceError>,
    ) -> Result<bool, DeviceError> {
        for _ in 0..LOOKS {
            if ask().await? {
                return Ok(true);
            }
            self.device.pause(LOOK_EVERY).await?;
        }
        Ok(false)
    }

    async fn comes_to_front(&self) -> Result<bool, DeviceError> {
        let ours = |package: String| package == self.package.name;
        self.soon(async || Ok(self.device.foreground().await?.is_some_and(|a| ours(a.package))))
            .await
    }
}

async fn shell(app: &App<'_>) -> Outcome {
    let start = Instant::now();
    let echoed = app.device.shell(&format!("echo {}", quote(AWKWARD))).await?;
    let seen = format!("quoting holds; {} ms a command", start.elapsed().as_millis());
    verdict(echoed.trim_end() == AWKWARD, seen, format!("sent {AWKWARD:?}, got {echoed:?}"))
}

async fn files(adb: &Adb, app: &App<'_>) -> Outcome {
    let local = tempfile::NamedTempFile::new()
        .and_then(|mut file| file.write_all(AWKWARD.as_bytes()).map(|()| file))
        .map_err(|source| DeviceError::File { path: std::env::temp_dir(), source })?;
    app.device.push(local.path(), TEST_FILE).await?;
    let pulled = adb.pull(app.device.serial(), TEST_FILE).await;
    app.device.shell(&format!("rm -f {TEST_FILE}")).await?;
    verdict(pulled? == AWKWARD.as_bytes(), "a pushed file reads back", "a pushed file was altered")
}

async fn launch(app: &App<'_>) -> Outcome {
    app.device.launch(&app.launcher).await?;
    verdict(app.comes_to_front().await?, "it came to the front", "it did not come to the front")
}

async fn hierarchy(app: &App<'_>) -> Outcome {
    let shows_app = async || {
        Ok(app.device.dump().await?.nodes.iter().any(|node| node.package == app.package.name))
    };
    let shown = app.soon(shows_app).await?;
    let start = Instant::now();
    let nodes = app.device.dump().await?.nodes.len();
    let by = if app.device.has_ui_server() { "the UI server" } else { "`uiautomator dump`" };
    let seen = format!("{nodes} nodes in {} ms, by {by}", start.elapsed().as_millis());
    verdict(shown, seen, "the app's window is not in the dump; close what covers it")
}

async fn screenshot(app: &App<'_>) -> Outcome {
    let start = Instant::now();
    let png = app.device.screenshot().await?.unwrap_or_default();
    let size = image::ImageReader::with_format(Cursor::new(png), image::ImageFormat::Png);
    let Ok((width, height)) = size.into_dimensions() else {
        return Ok((Status::Failed, "`screencap` gave no image".to_owned()));
    };
    Ok((Status::Ok, format!("{width}x{height} in {} ms", start.elapsed().as_millis())))
}

async fn typing(app: &App<'_>) -> Outcome {
    let screen = app.device.dump().await?;
    // What a field holds already may be the user's.
    let empty = screen.nodes.iter().position(|node| {
        node.is_editable() && !node.password && (node.text.is_empty() || node.text == node.hint)
    });
    let Some(field) = empty else {
        let fix = "give --package an app whose first screen has an empty text field";
        return Ok((Status::Skipped, fix.to_owned()));
    };
    let text = if app.device.can_type(AWKWARD) { AWKWARD } else { "it's 5%s" };
    let typed = app.device.set_text(&screen, field, text).await?;
    app.device.launch(&app.launcher).await?;
    Ok(match typed {
        Typed::Done => (Status::Ok, format!("{text:?} reads back")),
        Typed::Altered => (Status::Skipped, "the app's field filters its input".to_owned()),
        Typed::Unchanged => (Status::Skipped, "the app's field took none of the text".to_owned()),
        Typed::Failed(reason) => (Status::Failed, reason),
    })
}

async fn keys(app: &App<'_>) -> Outcome {
    app.device.leave_app(&app.package.name).await?;
    app.device.resume(&app.launcher).await?;
    verdict(app.comes_to_front().await?, "Home leaves the app, and it resumes", "it did not resume")
}

pub(super) async fn crash(app: &App<'_>) -> Outcome {
    let (device, name) = (app.device, &app.package.name);
    device.launch(&app.launcher).await?;
    device.new_crashes().await?;
    // By name, Android may pick any process that has loaded the package, such as the phone's.
    device.shell(&format!("am crash $(pidof {})", quote(name))).await?;
    let logged =
        async || Ok(device.new_crashes().await?.iter().any(|crash| crash.belongs_to(name)));
    let logged = app.soon(logged).await?;
    // This also takes the crash dialog away.
    device.force_stop(name).await?;
    device.key(Key::Home).await?;
    let otherwise = "a crash by `am crash` was not logged; turn the log on in Developer options";
    verdict(logged, "a crash by `am crash` was seen", otherwise)
}
