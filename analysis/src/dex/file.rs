//! The tables and classes of one DEX file.

use std::borrow::Cow;

use fnv::FnvHashSet;

use super::program::{
    Class, Field, FieldRef, File, Method, MethodRef, Name, Program, Prototype, Signature,
};
use tandem_apk::chunk::{decode_utf8, size_at, u16_at, u32_at};

const ENDIAN_TAG: u32 = 0x1234_5678;
const FINAL: u32 = 0x10;
/// How many times its own size a file may ask to have read, as lists of types are shared.
const ALLOWANCE: usize = 4;
/// Longer names than this are in no real app, and would make each comparison of them slow.
const LONGEST_NAME: usize = 4096;

/// Reads numbers of variable length.
pub(super) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    /// A LEB128 number, and how many bits it was written with.
    fn leb(&mut self) -> Option<(u32, u32)> {
        let mut value = 0;
        for shift in (0..35).step_by(7) {
            let byte = *self.0.split_off_first()?;
            value |= u32::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some((value, shift + 7));
            }
        }
        None
    }

    pub(crate) fn unsigned(&mut self) -> Option<u32> {
        Some(self.leb()?.0)
    }

    pub fn signed(&mut self) -> Option<i32> {
        let (value, bits) = self.leb()?;
        let unused = 32u32.saturating_sub(bits);
        Some((value << unused).cast_signed() >> unused)
    }
}

struct Reader<'a> {
    file: File<'a>,
    number: u32,
    allowance: usize,
    bodies: FnvHashSet<u32>,
}

impl<'a> File<'a> {
    pub fn read(bytes: &'a [u8], program: &mut Program<'a>) -> Option<(Self, Vec<Class>)> {
        let sound = bytes.starts_with(b"dex\n")
            && u32_at(bytes, 0x28)? == ENDIAN_TAG
            && u32_at(bytes, 8)? == adler2::adler32_slice(bytes.get(12..size_at(bytes, 0x20)?)?);
        let mut reader = sound.then(|| Reader {
            file: File { bytes, ..File::default() },
            number: program.files.len() as u32,
            allowance: bytes.len().saturating_mul(ALLOWANCE),
            bodies: FnvHashSet::default(),
        })?;
        reader.tables(program)?;
        let classes =
            reader.table(0x60, 32)?.map(|row| reader.class(row)).collect::<Option<_>>()?;
        Some((reader.file, classes))
    }
}

fn item<T: Copy>(table: &[T], index: impl Into<u32>) -> Option<T> {
    table.get(index.into() as usize).copied()
}

impl<'a> Reader<'a> {
    fn spend(&mut self, bytes: usize) -> Option<()> {
        self.allowance = self.allowance.checked_sub(bytes)?;
        Some(())
    }

    /// The rows of the table whose size and offset the header gives at `at`.
    fn table(&self, at: usize, width: usize) -> Option<std::slice::ChunksExact<'a, u8>> {
        let bytes = self.file.bytes;
        let rows = bytes.get(size_at(bytes, at + 4)?..)?;
        Some(rows.get(..size_at(bytes, at)?.checked_mul(width)?)?.chunks_exact(width))
    }

    fn cursor(&self, offset: usize) -> Option<Cursor<'a>> {
        self.file.bytes.get(offset..).map(Cursor)
    }

    fn tables(&mut self, program: &mut Program<'a>) -> Option<()> {
        for row in self.table(0x38, 4)? {
            let mut cursor = self.cursor(size_at(row, 0)?)?;
            cursor.unsigned()?;
            let text = &cursor.0[..memchr::memchr(0, cursor.0)?];
            self.spend(text.len() + 8)?;
            let text = str::from_utf8(text).map_or_else(|_| decode_utf8(text).into(), Cow::from);
            self.file.strings.push(program.intern(text));
        }
        let name = |program: &Program, file: &File, row, at| {
            item(&file.strings, u32_at(row, at)?)
                .filter(|name| program.text(*name).len() <= LONGEST_NAME)
        };
        for row in self.table(0x40, 4)? {
            self.file.types.push(name(program, &self.file, row, 0)?);
        }
        let mut prototypes = Vec::new();
        for row in self.table(0x48, 12)? {
            let returns = item(&self.file.types, u32_at(row, 4)?)?;
            let parameters =
                self.type_list(size_at(row, 8)?).filter(|list| list.len() < 256)?.into();
            prototypes.push(program.intern_prototype(Prototype { returns, parameters }));
        }
        for row in self.table(0x50, 8)? {
            self.file.fields.push(FieldRef {
                class: item(&self.file.types, u16_at(row, 0)?)?,
                kind: item(&self.file.types, u16_at(row, 2)?)?,
                name: name(program, &self.file, row, 4)?,
            });
        }
        for row in self.table(0x58, 8)? {
            let class = item(&self.file.types, u16_at(row, 0)?)?;
            let prototype = item(&prototypes, u16_at(row, 2)?)?;
            let signature = Signature { name: name(program, &self.file, row, 4)?, prototype };
            self.file.methods.push(MethodRef { class, signature });
        }
        Some(())
    }

    fn type_list(&mut self, offset: usize) -> Option<Vec<Name>> {
        if offset == 0 {
            return Some(Vec::new());
        }
        let size = size_at(self.file.bytes, offset)?.checked_mul(2)?;
        self.spend(size)?;
        let list = self.file.bytes.get(offset + 4..)?.get(..size)?.as_chunks().0;
        list.iter().map(|pair| item(&self.file.types, u16::from_le_bytes(*pair))).collect()
    }

    fn class(&mut self, row: &[u8]) -> Option<Class> {
        let mut class = Class {
            name: item(&self.file.types, u32_at(row, 0)?)?,
            parent: item(&self.file.types, u32_at(row, 8)?),
            interfaces: self.type_list(size_at(row, 12)?)?,
            fields: Vec::new(),
            methods: Vec::new(),
        };
        let Some(offset) = size_at(row, 24).filter(|offset| *offset != 0) else {
            return Some(class);
        };
        let mut data = self.cursor(offset)?;
        let [statics, instance, direct, overridable] = [(); 4].map(|()| data.unsigned());
        self.fields(&mut data, statics?, &mut class)?;
        if let Some(values) = size_at(row, 28).filter(|offset| *offset != 0) {
            // What this cannot read leaves the remaining fields unknown.
            self.starting_texts(values, &mut class.fields);
        }
        self.fields(&mut data, instance?, &mut class)?;
        self.methods(&mut data, direct?, false, &mut class)?;
        self.methods(&mut data, overridable?, true, &mut class)?;
        class.fields.sort_by_key(|field| field.name);
        class.methods.sort_by_key(|method| method.signature);
        Some(class)
    }

    fn fields(&mut self, data: &mut Cursor, count: u32, class: &mut Class) -> Option<()> {
        let mut index = 0u32;
        for _ in 0..count {
            self.spend(16)?;
            index = index.checked_add(data.unsigned()?)?;
            let name = item(&self.file.fields, index)?.name;
            class.fields.push(Field { name, is_final: data.unsigned()? & FINAL != 0, text: None });
        }
        Some(())
    }

    fn starting_texts(&self, offset: usize, fields: &mut [Field]) -> Option<()> {
        const STRING: u8 = 0x17;
        let mut values = self.cursor(offset)?;
        for field in fields.iter_mut().take(values.unsigned()? as usize) {
            let header = values.take(1)?[0];
            let bytes = match header & 0x1f {
                // An array or an annotation, which no compiler puts here.
                0x1c | 0x1d => return None,
                // Null or a boolean.
                0x1e | 0x1f => continue,
                _ => values.take(usize::from(header >> 5) + 1)?,
            };
            if header & 0x1f == STRING {
                let index = bytes.iter().rev().fold(0u32, |sum, byte| sum << 8 | u32::from(*byte));
                field.text = item(&self.file.strings, index);
            }
        }
        Some(())
    }

    fn methods(
        &mut self,
        data: &mut Cursor,
        count: u32,
        is_virtual: bool,
        class: &mut Class,
    ) -> Option<()> {
        let mut index = 0u32;
        for _ in 0..count {
            self.spend(16)?;
            index = index.checked_add(data.unsigned()?)?;
            let (_access, offset) = (data.unsigned()?, data.unsigned()?);
            if offset != 0 && self.bodies.insert(offset) {
                let head = self.file.bytes.get(offset as usize..)?;
                let tries = usize::from(u16_at(head, 6)?) * 8;
                let size = size_at(head, 12)?.checked_mul(2)?.checked_add(16 + tries)?;
                self.spend(head.get(..size)?.len())?;
            }
            class.methods.push(Method {
                class: class.name,
                signature: item(&self.file.methods, index)?.signature,
                is_virtual,
                body: (offset != 0).then_some((self.number, offset)),
            });
        }
        Some(())
    }
}

impl<'a> Program<'a> {
    /// None if a file is damaged. Of two classes with one name the first counts, as on Android.
    pub fn read(files: &'a [Vec<u8>]) -> Option<Self> {
        let mut program = Self::default();
        for bytes in files {
            let (file, classes) = File::read(bytes, &mut program)?;
            program.files.push(file);
            for class in classes {
                program.by_name.entry(class.name).or_insert_with(|| {
                    program.classes.push(class);
                    program.classes.len() - 1
                });
            }
        }
        Some(program)
    }
}
