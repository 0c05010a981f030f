//! `resources.arsc`: strings, booleans and integers, by locale.

use std::collections::{BTreeMap, btree_map::Entry};

use crate::{
    chunk::{Chunk, Pool, Value, size_at, u16_at, u32_at},
    strings::{StringResource, Strings},
};

const PACKAGE: u16 = 0x0200;
const TYPE: u16 = 0x0201;
const VALUES: &[&str] = &["string", "array", "plurals", "bool", "integer"];
const MAX_VALUES: usize = 2_000_000;
const MAX_REFERENCE_HOPS: usize = 16;

/// Strings are also found in arrays and plurals, whose items are told apart by `item`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    id: u32,
    item: Option<u32>,
}

struct Resource {
    name: String,
    is_text: bool,
    /// Its value is the path of a layout or a menu.
    is_layout: bool,
    /// By language tag; the default is under the empty one.
    values: BTreeMap<String, Value>,
}

#[derive(Default)]
pub(super) struct Table {
    resources: BTreeMap<Key, Resource>,
    values_read: usize,
}

/// One type's entries for one configuration.
struct Section<'a> {
    /// The ids' upper half.
    prefix: u32,
    kind: String,
    locale: String,
    /// Whether the locale is its only qualifier.
    plain: bool,
    names: &'a Pool<'a>,
    texts: &'a Pool<'a>,
}

impl Table {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        Self::parse_kinds(bytes, VALUES)
    }

    /// Only the resources of these types.
    pub(crate) fn parse_kinds(bytes: &[u8], kinds: &[&str]) -> Option<Self> {
        let mut chunks = Chunk::read(bytes)?.children();
        let texts = Pool::read(chunks.next()??)?;
        let mut table = Self::default();
        for chunk in chunks {
            if chunk?.kind == PACKAGE {
                table.read_package(chunk?, &texts, kinds)?;
            }
        }
        Some(table)
    }

    fn read_package(
        &mut self,
        package: Chunk<'_>,
        texts: &Pool<'_>,
        wanted: &[&str],
    ) -> Option<()> {
        let pool = |at| Pool::read(Chunk::read(package.bytes.get(size_at(package.bytes, at)?..)?)?);
        let (kinds, names) = (pool(268)?, pool(276)?);
        let header = &package.bytes[..package.bytes.len() - package.body.len()];
        let first_kind = u32_at(header, 284).unwrap_or(0).checked_add(1)?;
        for chunk in package.children() {
            let chunk = chunk?;
            if chunk.kind != TYPE {
                continue;
            }
            let kind_id = u32::from(*chunk.bytes.get(8)?);
            let kind = kinds.get(kind_id.checked_sub(first_kind)?)?;
            if !wanted.contains(&kind.as_str()) {
                continue;
            }
            let config = chunk.bytes.get(20..)?.get(..size_at(chunk.bytes, 20)?)?;
            let section = Section {
                prefix: u32_at(header, 8)? << 24 | kind_id << 16,
                kind,
                locale: language_tag(config)?,
                plain: has_only_a_locale(config),
                names: &names,
                texts,
            };
            let entries = chunk.bytes.get(size_at(chunk.bytes, 16)?..)?;
            for (index, offset) in entry_offsets(chunk)? {
                self.read_entry(&section, index, entries.get(offset..)?)?;
            }
        }
        Some(())
    }

    fn read_entry(&mut self, section: &Section<'_>, index: u16, entry: &[u8]) -> Option<()> {
        const COMPLEX: u16 = 0x1;
        const COMPACT: u16 = 0x8;
        let id = section.prefix | u32::from(index);
        let (first, flags) = (u16_at(entry, 0)?, u16_at(entry, 2)?);
        if flags & COMPACT != 0 {
            let value = Value::new(flags.to_be_bytes()[0], u32_at(entry, 4)?, section.texts)?;
            return self.insert(section, Key { id, item: None }, first.into(), value);
        }
        let (name, body) = (u32_at(entry, 4)?, entry.get(usize::from(first)..)?);
        if flags & COMPLEX == 0 {
            let value = Value::read(body, section.texts)?;
            return self.insert(section, Key { id, item: None }, name, value);
        }
        let items = body.get(..size_at(entry, 12)?.checked_mul(12)?)?;
        for (position, item) in (0..).zip(items.as_chunks::<12>().0) {
            // A plural's items are named by quantity; an array's go by position.
            let which = if section.kind == "plurals" { u32_at(item, 0)? } else { position };
            let value = Value::read(&item[4..], section.texts)?;
            self.insert(section, Key { id, item: Some(which) }, name, value)?;
        }
        Some(())
    }

    fn insert(&mut self, section: &Section<'_>, key: Key, name: u32, value: Value) -> Option<()> {
        self.values_read += 1;
        (self.values_read <= MAX_VALUES).then_some(())?;
        let resource = match self.resources.entry(key) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(free) => free.insert(Resource {
                name: section.names.get(name)?,
                is_text: matches!(section.kind.as_str(), "string" | "array" | "plurals"),
                is_layout: matches!(section.kind.as_str(), "layout" | "menu"),
                values: BTreeMap::new(),
            }),
        };
        if section.plain || !resource.values.contains_key(&section.locale) {
            resource.values.insert(section.locale.clone(), value);
        }
        Some(())
    }

    /// What `value` comes to in `locale` once references are followed; none if they lead nowhere.
    pub fn resolve<'a>(&'a self, mut value: &'a Value, locale: &str) -> Option<&'a Value> {
        for _ in 0..MAX_REFERENCE_HOPS {
            let Value::Reference(id) = *value else { return Some(value) };
            let values = &self.resources.get(&Key { id, item: None })?.values;
            value = values.get(locale).or(values.get(""))?;
        }
        None
    }

    pub fn name(&self, id: u32) -> Option<&str> {
        self.resources.get(&Key { id, item: None }).map(|resource| resource.name.as_str())
    }

    /// The name and the path of each layout and menu. A shrinker renames their files.
    pub fn layouts(&self) -> impl Iterator<Item = (&str, &str)> {
        let layouts = self.resources.values().filter(|resource| resource.is_layout);
        layouts.filter_map(|resource| match resource.values.values().next()? {
            Value::Text(path) => Some((resource.name.as_str(), path.as_str())),
            _ => None,
        })
    }

    /// Only text that a resource holds itself: a reference adds no wording to its target's.
    pub(crate) fn into_strings(self) -> Strings {
        let string = |(key, resource): (Key, Resource)| {
            let mut translations: BTreeMap<_, _> = (resource.values.into_iter())
                .filter_map(|(locale, value)| match value {
                    Value::Text(text) => Some((locale, text)),
                    _ => None,
                })
                .collect();
            (resource.is_text && !translations.is_empty()).then(|| {
                let default = translations.remove("");
                ((key.id, key.item), StringResource { name: resource.name, default, translations })
            })
        };
        Strings::new(self.resources.into_iter().filter_map(string).collect())
    }
}

/// Each entry's index and where it starts, in any of the three encodings.
fn entry_offsets(chunk: Chunk<'_>) -> Option<Vec<(u16, usize)>> {
    const SPARSE: u8 = 0x1;
    const SHORT_OFFSETS: u8 = 0x2;
    let (flags, count) = (*chunk.bytes.get(9)?, size_at(chunk.bytes, 12)?);
    let mut entries = Vec::new();
    for position in 0..count {
        let index = u16::try_from(position).ok()?;
        if flags & SPARSE != 0 {
            let words = u16_at(chunk.body, position * 4 + 2)?;
            entries.push((u16_at(chunk.body, position * 4)?, usize::from(words) * 4));
        } else if flags & SHORT_OFFSETS != 0 {
            let words = u16_at(chunk.body, position * 2)?;
            entries.extend((words != u16::MAX).then_some((index, usize::from(words) * 4)));
        } else if u32_at(chunk.body, position * 4)? != u32::MAX {
            entries.push((index, size_at(chunk.body, position * 4)?));
        }
    }
    Some(entries)
}

/// Where the language and region, and the script, lie in a `ResTable_config`.
const LOCALE: std::ops::Range<usize> = 8..12;
const SCRIPT: std::ops::Range<usize> = 36..40;

fn has_only_a_locale(config: &[u8]) -> bool {
    let is_locale = |at: usize| LOCALE.contains(&at) || SCRIPT.contains(&at);
    config.iter().enumerate().take(52).skip(4).all(|(at, byte)| *byte == 0 || is_locale(at))
}

fn language_tag(config: &[u8]) -> Option<String> {
    /// Two letters, or three packed into five bits each.
    fn unpack(first: u8, second: u8, base: u8) -> Vec<u8> {
        if first & 0x80 == 0 {
            return vec![first, second];
        }
        let middle = (second >> 5) | (first & 0x03) << 3;
        [second & 0x1f, middle, (first >> 2) & 0x1f].map(|letter| base + letter).to_vec()
    }
    let &[l0, l1, r0, r1] = config.get(LOCALE)? else { return None };
    let script_was_computed = config.get(52).is_some_and(|flag| *flag != 0);
    let script = config.get(SCRIPT).filter(|_| !script_was_computed).unwrap_or_default();
    let parts = [unpack(l0, l1, b'a'), script.to_vec(), unpack(r0, r1, b'0')];
    let parts = parts.iter().filter(|part| part.first().is_some_and(|letter| *letter != 0));
    Some(parts.map(|part| String::from_utf8_lossy(part)).collect::<Vec<_>>().join("-"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chunk(kind: u16, header: &[u8], body: &[u8]) -> Vec<u8> {
        let (header_size, size) = (8 + header.len() as u16, (8 + header.len() + body.len()) as u32);
        [&kind.to_le_bytes()[..], &header_size.to_le_bytes(), &size.to_le_bytes(), header, body]
            .concat()
    }

    #[test]
    fn offsets_are_read_in_each_encoding() {
        let encodings: [(u8, u8, &[u8]); 3] = [
            (0, 3, &[0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff, 16, 0, 0, 0]),
            (1, 2, &[0, 0, 0, 0, 2, 0, 4, 0]),
            (2, 3, &[0, 0, 0xff, 0xff, 4, 0]),
        ];
        for (flags, count, offsets) in encodings {
            let bytes = chunk(TYPE, &[1, flags, 0, 0, count, 0, 0, 0], offsets);
            assert_eq!(entry_offsets(Chunk::read(&bytes).unwrap()).unwrap(), [(0, 0), (2, 16)]);
        }
    }

    /// Debian's `aapt2` is too old to write these.
    #[test]
    fn a_compact_entry_is_read() {
        let header = [1u32, 0, 0x100, 32, 0].map(u32::to_le_bytes).concat();
        let pool = chunk(1, &header, b"\0\0\0\0\x02\x02OK\0");
        let pool = &Pool::read(Chunk::read(&pool).unwrap()).unwrap();
        let (kind, locale) = ("string".to_owned(), String::new());
        let section =
            Section { prefix: 0x7f01_0000, kind, locale, plain: true, names: pool, texts: pool };
        let mut table = Table::default();
        table.read_entry(&section, 5, &[0, 0, 0x08, 0x03, 0, 0, 0, 0]).unwrap();
        assert_eq!(
            table.resolve(&Value::Reference(0x7f01_0005), ""),
            Some(&Value::Text("OK".into()))
        );
    }
}
