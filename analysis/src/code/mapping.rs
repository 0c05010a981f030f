//! The `mapping.txt` of R8 and ProGuard.

use std::collections::HashMap;

use proguard::{LineMapping, ProguardCache, ProguardMapping, ProguardRecord};
use tandem_shared::crash::{Crash, CrashKind};

use crate::logcat;

/// The largest mapping file that is read.
pub const MAX_MAPPING_BYTES: usize = 512 << 20;

#[derive(Debug, thiserror::Error)]
#[error("it is no mapping file of R8 or ProGuard; give the `mapping.txt` of this build")]
pub struct MappingError;

/// A method as the source has it.
struct Original {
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
                    original, obfuscated, arguments, line_mapping, ..
                } => {
                    let named = this.methods.entry(format!("{class}.{obfuscated}")).or_default();
                    // Of the records for the same lines, all but the last were inlined.
                    let place = lines(line_mapping).map(|lines| (obfuscated, lines));
                    if place.is_some() && std::mem::replace(&mut previous, place) == place {
                        named.pop();
                    }
                    named.push(Original { name: original.into(), arguments: arguments.into() });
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

    /// `arguments` have the source's names. R8 may have dropped some, so they only break ties.
    pub(super) fn method<'a>(&'a self, class: &str, built: &'a str, arguments: &str) -> &'a str {
        let Some(named) = self.methods.get(&format!("{class}.{built}")) else { return built };
        let only = named.first().filter(|first| named.iter().all(|it| it.name == first.name));
        let fitting = only.or_else(|| named.iter().find(|it| it.arguments == arguments));
        fitting.map_or(built, |it| &it.name)
    }

    /// The crash as a build with the source's names would have logged it.
    pub fn retrace(&self, crash: Crash) -> Crash {
        let frames = ProguardCache::parse(&self.frames).ok();
        let stack = frames.and_then(|frames| frames.remap_stacktrace(&crash.stack).ok());
        let stack = stack.filter(|_| crash.kind == CrashKind::Java);
        let stack = stack.map(|stack| stack.replace("\n    at ", "\n\tat "));
        stack.and_then(|stack| logcat::with_stack(&crash, &stack)).unwrap_or(crash)
    }
}
