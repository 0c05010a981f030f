//! The `mapping.txt` of R8 and ProGuard.

use std::{
    collections::HashMap,
    io::{self, BufRead, Read, Write},
};

use proguard::{LineMapping, ProguardCache, ProguardMapping, ProguardRecord};
use tandem_shared::crash::{Crash, CrashKind};

use crate::logcat::{self, Line};

/// The largest mapping file that is read.
pub const MAX_MAPPING_BYTES: usize = 512 << 20;
/// Android cuts a log's entries at 4 KiB, so no stack trace has longer lines.
const LONGEST_LINE: u64 = 8 << 10;

#[derive(Debug, thiserror::Error)]
#[error("it is no mapping file of R8 or ProGuard; give the `mapping.txt` of this build")]
pub struct MappingError;

/// A method as the source has it.
struct Original {
    /// Only if R8 has moved it out of that class.
    class: Option<String>,
    name: String,
    /// Such as `int,java.lang.String`.
    arguments: String,
}

/// The source's names for a build's classes and methods.
pub struct Mapping {
    /// R8 writes it in the code too.
    pub(super) id: Option<String>,
    classes: HashMap<String, String>,
    /// By `CLASS.METHOD`, as the build has them.
    methods: HashMap<String, Vec<Original>>,
    /// A [`ProguardCache`], which is far quicker to open than the text.
    frames: Vec<u8>,
}

fn lines(mapping: Option<LineMapping>) -> Option<(usize, usize)> {
    mapping.and_then(|it| it.startline.zip(it.endline))
}

impl Mapping {
    pub fn read(text: &str) -> Result<Self, MappingError> {
        // The parser would take spaces at the end of a line for part of a name.
        let text: String = text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect();
        let file = ProguardMapping::new(text.as_bytes());
        let (classes, methods, frames) = Default::default();
        let mut this = Self { id: None, classes, methods, frames };
        let (mut class, mut previous) = ("", None);
        for record in file.iter().flatten() {
            match record {
                ProguardRecord::Header { key: "pg_map_id", value } => {
                    this.id = value.map(Into::into)
                }
                ProguardRecord::Class { original, obfuscated } => {
                    this.classes.insert(obfuscated.to_owned(), original.to_owned());
                    (class, previous) = (obfuscated, None);
                }
                ProguardRecord::Method {
                    original,
                    original_class,
                    obfuscated,
                    arguments,
                    line_mapping,
                    ..
                } => {
                    let named = this.methods.entry(format!("{class}.{obfuscated}")).or_default();
                    // Of the records for the same lines, all but the last were inlined.
                    let place = lines(line_mapping).map(|lines| (obfuscated, lines));
                    if place.is_some() && std::mem::replace(&mut previous, place) == place {
                        named.pop();
                    }
                    named.push(Original {
                        class: original_class.map(Into::into),
                        name: original.into(),
                        arguments: arguments.into(),
                    });
                }
                _ => {}
            }
        }
        if this.classes.is_empty() {
            return Err(MappingError);
        }
        ProguardCache::write(&file, &mut this.frames).map_err(|_| MappingError)?;
        Ok(this)
    }

    pub(super) fn class<'a>(&'a self, built: &'a str) -> &'a str {
        self.classes.get(built).map_or(built, String::as_str)
    }

    /// The names in the build of the classes that were renamed.
    pub(super) fn renamed(&self) -> impl Iterator<Item = &str> {
        self.classes.iter().filter(|(built, source)| built != source).map(|(built, _)| &**built)
    }

    /// The source's class and name. `arguments` have the source's names. R8 may have dropped some,
    /// so they only break ties.
    pub(super) fn method<'a>(
        &'a self,
        class: &'a str,
        built: &'a str,
        arguments: &str,
    ) -> (&'a str, &'a str) {
        let named = self.methods.get(&format!("{class}.{built}")).map_or(&[][..], Vec::as_slice);
        let is_only = |first: &&Original| {
            named.iter().all(|it| (&it.class, &it.name) == (&first.class, &first.name))
        };
        let fitting = named
            .first()
            .filter(is_only)
            .or_else(|| named.iter().find(|it| it.arguments == arguments));
        let moved_from = fitting.and_then(|it| it.class.as_deref());
        (moved_from.unwrap_or(self.class(class)), fitting.map_or(built, |it| &it.name))
    }

    fn stack(&self, stack: &str) -> Option<String> {
        let stack = ProguardCache::parse(&self.frames).ok()?.remap_stacktrace(stack).ok()?;
        Some(format!("\n{stack}").replace("\n    at ", "\n\tat ").split_off(1))
    }

    /// The crash as a build with the source's names would have logged it.
    pub fn retrace(&self, crash: Crash) -> Crash {
        let stack = self.stack(&crash.stack).filter(|_| crash.kind == CrashKind::Java);
        stack.and_then(|stack| logcat::with_stack(&crash, &stack)).unwrap_or(crash)
    }

    /// Copies a log, with the source's names in the stack traces of its warnings and errors.
    pub fn retrace_log(&self, mut from: impl BufRead, mut to: impl Write) -> io::Result<()> {
        // The lines of one entry have the same start, and a frame's meaning can depend on the last.
        let (mut line, mut start, mut entry) = (Vec::new(), Vec::new(), String::new());
        loop {
            line.clear();
            (&mut from).take(LONGEST_LINE).read_until(b'\n', &mut line)?;
            let trouble = line
                .strip_suffix(b"\n")
                .and_then(Line::parse)
                .filter(|it| b"WEF".contains(&it.level));
            let text = trouble.and_then(|it| str::from_utf8(it.text).ok());
            let own_start = text.map(|text| &line[..line.len() - text.len() - 1]);
            if !entry.is_empty() && (own_start != Some(&start) || entry.len() > 1 << 20) {
                let entry = std::mem::take(&mut entry);
                for text in self.stack(&entry).unwrap_or(entry).lines() {
                    to.write_all(&[&start, text.as_bytes(), b"\n"].concat())?;
                }
            }
            match text.zip(own_start) {
                Some((text, own_start)) => {
                    (start, entry) = (own_start.to_vec(), entry + text + "\n")
                }
                None if line.is_empty() => return to.flush(),
                None => to.write_all(&line)?,
            }
        }
    }
}
