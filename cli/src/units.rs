//! Values of options.

use std::time::Duration;

/// A size such as `512MiB`.
pub fn bytes(text: &str) -> Result<u64, String> {
    // A bare number is more likely a forgotten unit than a count of bytes.
    let size = text
        .trim()
        .parse::<bytesize::ByteSize>()
        .ok()
        .filter(|_| text.contains(char::is_alphabetic));
    size.map(|size| size.as_u64())
        .filter(|&bytes| bytes < u64::MAX)
        .ok_or_else(|| "expected a number and a unit, such as 512MiB or 4GiB".to_owned())
}

/// A time such as `30s`, which may be zero.
pub fn duration(text: &str) -> Result<Duration, String> {
    let span = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    if span > Duration::from_hours(365 * 24) {
        return Err("it must be at most a year".to_owned());
    }
    Ok(span)
}

/// A time that is more than zero.
pub fn interval(text: &str) -> Result<Duration, String> {
    Some(duration(text)?).filter(|span| !span.is_zero()).ok_or("it must be more than zero".into())
}

/// `KEY=VALUE`.
pub fn label(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((key, value)) if !key.trim().is_empty() => {
            Ok((key.trim().into(), value.trim().into()))
        }
        _ => Err("expected KEY=VALUE".to_owned()),
    }
}

/// `HOST:PORT`.
pub fn address(text: &str) -> Result<String, String> {
    match text.trim().rsplit_once(':') {
        Some((host, port))
            if !host.is_empty() && !host.contains('/') && port.parse::<u16>().is_ok() =>
        {
            Ok(text.trim().to_owned())
        }
        _ => Err("expected HOST:PORT".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_needs_a_unit_and_must_fit() {
        assert_eq!([bytes("0B"), bytes("3 kib"), bytes("4GiB")], [Ok(0), Ok(3072), Ok(4 << 30)]);
        for wrong in ["", "12", "MiB", "-1MiB", "99999999999TiB"] {
            assert!(bytes(wrong).is_err(), "{wrong}");
        }
    }
}
