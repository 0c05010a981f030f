//! The one place where the bytes of a user's file become text.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// Why a file gives no text.
#[derive(Debug, thiserror::Error)]
pub enum TextError {
    #[error(transparent)]
    Read(#[from] io::Error),
    #[error("it is larger than {}", size(*.0))]
    TooLarge(usize),
    #[error("it is not UTF-8 text; save it in that encoding")]
    Encoding,
}

fn size(bytes: usize) -> String {
    match bytes >> 20 {
        0 => format!("{} KiB", bytes >> 10),
        mebibytes => format!("{mebibytes} MiB"),
    }
}

/// `source` as UTF-8. A byte order mark names its encoding, and is dropped.
pub fn decoded(source: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source)
}

fn bytes(source: impl Read, limit: usize) -> Result<Vec<u8>, TextError> {
    let mut bytes = Vec::new();
    decoded(source).take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit { Err(TextError::TooLarge(limit)) } else { Ok(bytes) }
}

/// All of `source`, which may hold `limit` bytes of text.
pub fn read(source: impl Read, limit: usize) -> Result<String, TextError> {
    let text = String::from_utf8(bytes(source, limit)?).ok();
    text.filter(|text| !text.contains('\0')).ok_or(TextError::Encoding)
}

/// The same for the file at `path`.
pub fn read_file(path: &Path, limit: usize) -> Result<String, TextError> {
    let file = File::open(path)?;
    // UTF-16 takes up to twice the room.
    if file.metadata()?.len() / 2 > limit as u64 + 1 {
        return Err(TextError::TooLarge(limit));
    }
    read(file, limit)
}

/// The same for what a device or another tool wrote, where a damaged character spoils only itself.
pub fn read_lossy(source: impl Read, limit: usize) -> Result<String, TextError> {
    let text = String::from_utf8_lossy(&bytes(source, limit)?).into_owned();
    if text.contains('\0') { Err(TextError::Encoding) } else { Ok(text) }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_marked_encoding_gives_the_same_text(text in "[^\0\u{feff}]{1,40}") {
            let marked = format!("\u{feff}{text}");
            let units = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
            let forms: [Vec<u8>; 4] =
                [text.clone().into(), marked.clone().into(), units(u16::to_le_bytes), units(u16::to_be_bytes)];
            for form in forms {
                prop_assert_eq!(&read(&form[..], text.len()).unwrap(), &text);
                prop_assert!(matches!(read(&form[..], text.len() - 1), Err(TextError::TooLarge(_))));
            }
        }
    }

    #[test]
    fn an_encoding_that_nothing_marks_is_not_guessed() {
        for bytes in [&b"caf\xe9"[..], b"a\0b\0"] {
            assert!(matches!(read(bytes, 10), Err(TextError::Encoding)));
        }
    }
}
