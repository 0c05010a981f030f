//! The building blocks of Android's binary resource formats (`ResourceTypes.h`).
//!
//! Every read is checked, and gives `None` where the data is damaged.

use std::cell::Cell;

const STRING_POOL: u16 = 0x0001;

/// Bytes of text that one file may expand to. Entries can share a string, so a small file could
/// otherwise ask for any amount of memory.
const TEXT_BUDGET: usize = 128 << 20;

pub fn u16_at(bytes: &[u8], offset: usize) -> Option<u16> {
    Some(u16::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

pub fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

pub fn size_at(bytes: &[u8], offset: usize) -> Option<usize> {
    u32_at(bytes, offset)?.try_into().ok()
}

/// A typed, sized block.
#[derive(Clone, Copy)]
pub(super) struct Chunk<'a> {
    pub kind: u16,
    /// All of it, from the header on.
    pub bytes: &'a [u8],
    /// What follows the header.
    pub body: &'a [u8],
}

impl<'a> Chunk<'a> {
    /// The chunk at the start of `bytes`.
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let header = usize::from(u16_at(bytes, 2).filter(|size| *size >= 8)?);
        let bytes = bytes.get(..size_at(bytes, 4)?)?;
        Some(Self { kind: u16_at(bytes, 0)?, bytes, body: bytes.get(header..)? })
    }

    /// The chunks in its body. A damaged one is `None`, and the last.
    pub fn children(self) -> impl Iterator<Item = Option<Self>> {
        let mut rest = self.body;
        std::iter::from_fn(move || {
            (rest.len() >= 8).then(|| {
                let child = Self::read(rest);
                rest = child.map_or(&[], |child| &rest[child.bytes.len()..]);
                child
            })
        })
    }
}

/// Strings by number, decoded when asked for.
pub(super) struct Pool<'a> {
    offsets: &'a [u8],
    text: &'a [u8],
    utf8: bool,
    budget: Cell<usize>,
}

impl<'a> Pool<'a> {
    pub fn read(chunk: Chunk<'a>) -> Option<Self> {
        const UTF8: u32 = 0x100;
        (chunk.kind == STRING_POOL).then_some(())?;
        Some(Self {
            offsets: chunk.body.get(..size_at(chunk.bytes, 8)?.checked_mul(4)?)?,
            text: chunk.bytes.get(size_at(chunk.bytes, 20)?..)?,
            utf8: u32_at(chunk.bytes, 16)? & UTF8 != 0,
            budget: Cell::new(TEXT_BUDGET),
        })
    }

    pub fn get(&self, index: u32) -> Option<String> {
        let offset = size_at(self.offsets, usize::try_from(index).ok()?.checked_mul(4)?)?;
        let entry = self.text.get(offset..)?;
        let bytes = if self.utf8 { utf8_bytes(entry)? } else { utf16_bytes(entry)? };
        let cost = bytes.len() + size_of::<String>();
        self.budget.set(self.budget.get().checked_sub(cost)?);
        Some(if self.utf8 {
            decode_utf8(bytes)
        } else {
            let units = bytes.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair));
            String::from_utf16_lossy(&units.collect::<Vec<_>>())
        })
    }
}

/// After two lengths, in characters and in bytes, each of one byte or two.
fn utf8_bytes(entry: &[u8]) -> Option<&[u8]> {
    fn length(bytes: &[u8]) -> Option<(usize, &[u8])> {
        match bytes {
            [short @ ..0x80, rest @ ..] => Some((usize::from(*short), rest)),
            [high, low, rest @ ..] => {
                Some((usize::from(high & 0x7f) << 8 | usize::from(*low), rest))
            }
            _ => None,
        }
    }
    let (size, text) = length(length(entry)?.1)?;
    text.get(..size)
}

/// After a length of one unit or two.
fn utf16_bytes(entry: &[u8]) -> Option<&[u8]> {
    let (units, start) = match usize::from(u16_at(entry, 0)?) {
        short @ ..0x8000 => (short, 2),
        high => ((high & 0x7fff) << 16 | usize::from(u16_at(entry, 2)?), 4),
    };
    entry.get(start..)?.get(..units.checked_mul(2)?)
}

/// `aapt2` and DEX files write a character such as an emoji as two surrogates of three bytes each.
pub fn decode_utf8(mut bytes: &[u8]) -> String {
    let mut text = Vec::with_capacity(bytes.len());
    let bits = |upper: &u8, lower: &u8| u32::from(upper & 0x0f) << 6 | u32::from(lower & 0x3f);
    loop {
        bytes = match bytes {
            [0xed, a @ 0xa0..=0xaf, b, 0xed, c @ 0xb0..=0xbf, d, rest @ ..] => {
                let letter = char::from_u32(0x10000 + (bits(a, b) << 10 | bits(c, d)));
                text.extend(letter.unwrap_or_default().encode_utf8(&mut [0; 4]).bytes());
                rest
            }
            [byte, rest @ ..] => {
                text.push(*byte);
                rest
            }
            [] => return String::from_utf8_lossy(&text).into_owned(),
        }
    }
}

/// An attribute's or a resource's value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Value {
    Text(String),
    Number(u32),
    Flag(bool),
    /// A resource's id.
    Reference(u32),
    Other,
}

impl Value {
    pub fn new(kind: u8, data: u32, pool: &Pool<'_>) -> Option<Self> {
        Some(match kind {
            0x01 | 0x07 => Self::Reference(data),
            0x03 => Self::Text(pool.get(data)?),
            0x10 | 0x11 => Self::Number(data),
            0x12 => Self::Flag(data != 0),
            _ => Self::Other,
        })
    }

    /// The `Res_value` at the start of `bytes`.
    pub fn read(bytes: &[u8], pool: &Pool<'_>) -> Option<Self> {
        Self::new(*bytes.get(3)?, u32_at(bytes, 4)?, pool)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_emoji_is_read_in_both_of_its_encodings() {
        assert_eq!(decode_utf8(b"a\xed\xa0\xbd\xed\xb8\x80b"), "a😀b");
        assert_eq!(decode_utf8("a😀b".as_bytes()), "a😀b");
    }

    #[test]
    fn a_shared_string_cannot_be_expanded_for_ever() {
        let text = [&[0xff, 0x7f][..], &[b'a'; 0xfffe]].concat();
        let pool = Pool { offsets: &[0; 4], text: &text, utf8: false, budget: Cell::new(200_000) };
        assert_eq!(std::iter::from_fn(|| pool.get(0)).count(), 3);
    }
}
