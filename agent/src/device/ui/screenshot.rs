//! Takes screenshots. A device that cannot is still of use.

use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;

use crate::device::{Device, Result, link::Call};

const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
const LAST_CHUNK: &[u8] = b"IEND\xae\x42\x60\x82";
const TRIES: usize = 2;
/// Each costs a whole deadline, so after this many in a row no more are asked for.
const MAX_SILENT: u32 = 2;

/// What came of asking for a screenshot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Shot {
    /// A PNG file.
    Taken(Bytes),
    /// The window is one that Android keeps out of screenshots.
    Secure,
    /// The device gave no usable picture.
    Lost,
}

impl Shot {
    /// A device with several displays prints a warning before the picture.
    fn of(printed: Bytes) -> Self {
        match printed.windows(SIGNATURE.len()).position(|bytes| bytes == SIGNATURE) {
            Some(start) if printed.ends_with(LAST_CHUNK) => Self::Taken(printed.slice(start..)),
            _ if printed.is_empty() => Self::Secure,
            _ => Self::Lost,
        }
    }

    pub fn png(self) -> Option<Bytes> {
        if let Self::Taken(png) = self { Some(png) } else { None }
    }
}

impl Device {
    /// The display as a PNG file, if the device gives one.
    pub async fn screenshot(&self) -> Result<Option<Bytes>> {
        Ok(self.shoot().await?.png())
    }

    pub(crate) async fn shoot(&self) -> Result<Shot> {
        let call = Call::counted("`screencap`", |count| &mut count.screenshots).private();
        let silent = &self.ui.silent_screenshots;
        for _ in 0..TRIES {
            if silent.load(Relaxed) >= MAX_SILENT {
                break;
            }
            let Ok(output) = self.link.run(call, "screencap -p").await else {
                // If the device itself is gone or hung, that is the error to report.
                self.probe().await?;
                silent.fetch_add(1, Relaxed);
                continue;
            };
            silent.store(0, Relaxed);
            match Shot::of(output.stdout.into()) {
                Shot::Lost => {}
                shot => return Ok(shot),
            }
        }
        Ok(Shot::Lost)
    }
}
