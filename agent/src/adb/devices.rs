//! The server's list of devices.

use bytes::{Buf, BytesMut};
use tokio::{io::AsyncReadExt, net::TcpStream};

use super::{Adb, AdbError, SERVER_TIMEOUT, wire, within};

/// A line of `adb devices -l`. Being listed does not mean that the device answers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    pub serial: String,
    /// `device`, `offline`, `unauthorized` and so on.
    pub state: String,
    pub model: Option<String>,
    /// Changes whenever the device attaches anew.
    pub transport_id: Option<u64>,
}

impl Listed {
    /// Reads a list in the short or the long form.
    pub(crate) fn parse_all(text: &str) -> Vec<Self> {
        text.lines()
            .filter(|line| !line.starts_with("List of devices") && !line.starts_with('*'))
            .filter_map(Self::parse)
            .collect()
    }

    fn parse(line: &str) -> Option<Self> {
        let (serial, rest) = line.trim().split_once(char::is_whitespace)?;
        let rest = rest.trim_start();
        let field = |key| rest.split_whitespace().find_map(|word| word.strip_prefix(key));
        let state = match rest.split_whitespace().next()? {
            "no" => "no permissions",
            word => word,
        };
        Some(Self {
            serial: serial.to_owned(),
            state: state.to_owned(),
            model: field("model:").map(str::to_owned),
            transport_id: field("transport_id:").and_then(|id| id.parse().ok()),
        })
    }

    pub fn is_online(&self) -> bool {
        self.state == "device"
    }

    /// Whether the server knows it as a local emulator or a JVM device.
    pub fn is_emulator(&self) -> bool {
        self.serial.starts_with("emulator-") || self.serial.starts_with("jvm-")
    }

    /// Why the device cannot be used, and what to do about it.
    pub fn problem(&self) -> Option<String> {
        let fix = match self.state.as_str() {
            "device" => return None,
            "unauthorized" => "accept the USB debugging prompt on its screen",
            "offline" => "wait for it to boot, or run `adb reconnect offline`",
            "authorizing" | "connecting" => "wait a moment",
            "no permissions" => "add a udev rule for it, and your user to the plugdev group",
            _ => "boot it into Android",
        };
        Some(format!("adb lists it as {}; {fix}", self.state))
    }
}

/// Follows the server's list of devices.
pub struct Tracker {
    stream: TcpStream,
    received: BytesMut,
}

impl Tracker {
    /// The whole list: at once the first time, then after each change. Safe to cancel.
    pub async fn next(&mut self) -> Result<Vec<Listed>, AdbError> {
        loop {
            if let Some((digits, rest)) = self.received.split_first_chunk()
                && let Some(text) = rest.get(..wire::length(digits)?)
            {
                let (list, used) = (Listed::parse_all(&String::from_utf8_lossy(text)), text.len());
                self.received.advance(4 + used);
                return Ok(list);
            }
            if self.stream.read_buf(&mut self.received).await? == 0 {
                return Err(AdbError::Lost(std::io::ErrorKind::UnexpectedEof.into()));
            }
        }
    }
}

impl Adb {
    pub async fn devices(&self) -> Result<Vec<Listed>, AdbError> {
        Ok(Listed::parse_all(&self.query("a request for its devices", "host:devices-l").await?))
    }

    pub async fn track(&self) -> Result<Tracker, AdbError> {
        let request = self.request("host:track-devices-l");
        let stream = within(SERVER_TIMEOUT, "a request to follow its devices", request).await?;
        Ok(Tracker { stream, received: BytesMut::new() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_with_spaces_does_not_spoil_the_list() {
        let list = Listed::parse_all(
            "0123 no permissions (missing udev rules?); see [http://x] usb:1-2 transport_id:3\r\n\
             10.0.0.7:5555\tdevice\r\n\r\n",
        );
        assert_eq!((list[0].state.as_str(), list[0].transport_id), ("no permissions", Some(3)));
        assert!(list[0].problem().unwrap().contains("udev"));
        assert_eq!((list[1].serial.as_str(), list[1].problem()), ("10.0.0.7:5555", None));
        assert_eq!(list.len(), 2);
    }
}
