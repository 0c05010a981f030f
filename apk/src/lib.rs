//! Reads an APK: its manifest, its strings and what code it holds.
//!
//! Coordinators read what strangers upload, so size, nesting and reference chains are all bounded.

pub mod chunk;
pub mod layouts;
mod manifest;
mod strings;
mod table;
#[cfg(test)]
mod tests;
mod xml;

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, BufReader, Read, Seek, SeekFrom},
    path::Path,
};

use zip::{ZipArchive, result::ZipError};

pub use manifest::{Activity, Attributes, IntentFilter, Literal};
pub use strings::{StringResource, Strings};
use table::Table;
use xml::Element;

const MANIFEST: &str = "AndroidManifest.xml";
const RESOURCES: &str = "resources.arsc";
pub const DEX_CODE: &str = "DEX code";
const MANIFEST_MIB: u64 = 4;
const RESOURCES_MIB: u64 = 128;
const CODE_MIB: u64 = 512;
/// Code packs to about a third of its size, and nothing real to a hundredth.
const MAX_INFLATION: u64 = 100;

/// What an APK says about itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Apk {
    /// Only letters, digits, `_` and single dots.
    pub package: String,
    pub version_code: Option<u32>,
    pub version_name: Option<String>,
    pub min_sdk: Option<u32>,
    pub target_sdk: Option<u32>,
    pub label: Option<String>,
    pub debuggable: bool,
    /// The split's name; none for a base APK.
    pub split: Option<String>,
    /// The ABIs it has native code for. Empty if it has none, and so runs on any.
    pub abis: Vec<String>,
    /// The enabled activities with an icon in the launcher.
    pub launchers: Vec<String>,
    /// Every permission it asks for, sorted.
    pub permissions: Vec<String>,
    pub instrumentation: Vec<Attributes>,
    /// Activities and their aliases, in the manifest's order.
    pub activities: Vec<Activity>,
    /// How many services, receivers and providers it has.
    pub other_components: usize,
    /// How many of those other apps can reach.
    pub other_exported_components: usize,
    pub dex: Vec<Dex>,
    pub strings: Strings,
}

/// The header of one DEX file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dex {
    /// Such as `035`.
    pub version: String,
    pub classes: u32,
}

/// Why a file is not a usable APK.
#[derive(Debug, thiserror::Error)]
pub enum ApkError {
    #[error(transparent)]
    Unreadable(io::Error),
    #[error("it is not an APK, or only part of one ({0})")]
    Archive(ZipError),
    #[error(
        "it is an app bundle; give it a name that ends in .aab, or build an APK with `bundletool build-apks --mode=universal`"
    )]
    Bundle,
    #[error(
        "it is an archive of APKs; give it a name that ends in .apks, or unzip it and give the base APK and its splits"
    )]
    Collection,
    #[error("it is not an APK: it has no {MANIFEST}")]
    NoManifest,
    #[error("its {entry} is larger than {limit} MiB")]
    TooLarge { entry: &'static str, limit: u64 },
    #[error("its {0} is damaged; build or download the APK again")]
    Damaged(&'static str),
    #[error(
        "its {DEX_CODE} unpacks to over {MAX_INFLATION} times the APK's size, as no real code does"
    )]
    Inflated,
}

impl Apk {
    /// Reads the APK at `path`.
    pub fn open(path: &Path) -> Result<Self, ApkError> {
        Self::read(BufReader::new(File::open(path).map_err(ApkError::Unreadable)?))
    }

    /// Reads only the entries it needs, so the APK can be of any size.
    pub fn read(file: impl Read + Seek) -> Result<Self, ApkError> {
        let mut archive = ZipArchive::new(file).map_err(ApkError::Archive)?;
        let Some(manifest) = entry(&mut archive, MANIFEST, MANIFEST_MIB)? else {
            return Err(mistaken_for_an_apk(archive.file_names()));
        };
        let root = Element::parse(&manifest).ok_or(ApkError::Damaged(MANIFEST))?;
        let table = match entry(&mut archive, RESOURCES, RESOURCES_MIB)? {
            Some(bytes) => Table::parse(&bytes).ok_or(ApkError::Damaged(RESOURCES))?,
            None => Table::default(),
        };
        let declared = manifest::read(&root, &table).ok_or(ApkError::Damaged(MANIFEST))?;
        let abis: BTreeSet<_> = archive.file_names().filter_map(abi_of).collect();
        Ok(Self {
            abis: abis.into_iter().map(str::to_owned).collect(),
            dex: dex_headers(&mut archive)?,
            strings: table.into_strings(),
            ..declared
        })
    }

    /// The DEX files that Android loads.
    pub fn read_code(file: impl Read + Seek) -> Result<Vec<Vec<u8>>, ApkError> {
        let mut archive = ZipArchive::new(file).map_err(ApkError::Archive)?;
        let (files, mut total) = (dex_files(&archive), 0u64);
        for index in &files {
            let file = archive.by_index(*index).map_err(ApkError::Archive)?;
            total = total.saturating_add(file.size());
            if total > CODE_MIB << 20 {
                return Err(ApkError::TooLarge { entry: DEX_CODE, limit: CODE_MIB });
            }
        }
        // The packed sizes in the directory can lie or overlap; the file's length cannot.
        let mut file = archive.into_inner();
        let length =
            file.seek(SeekFrom::End(0)).map_err(|error| ApkError::Archive(error.into()))?;
        if total > length.saturating_mul(MAX_INFLATION) {
            return Err(ApkError::Inflated);
        }
        let mut archive = ZipArchive::new(file).map_err(ApkError::Archive)?;
        let read = |index| {
            let file = archive.by_index(index).map_err(ApkError::Archive)?;
            contents(file.size(), file).ok_or(ApkError::Damaged(DEX_CODE))
        };
        files.into_iter().map(read).collect()
    }
}

fn entry(
    archive: &mut ZipArchive<impl Read + Seek>,
    entry: &'static str,
    limit: u64,
) -> Result<Option<Vec<u8>>, ApkError> {
    let file = match archive.by_name(entry) {
        Err(ZipError::FileNotFound) => return Ok(None),
        found => found.map_err(ApkError::Archive)?,
    };
    let size = file.size();
    if size > limit << 20 {
        return Err(ApkError::TooLarge { entry, limit });
    }
    contents(size, file).ok_or(ApkError::Damaged(entry)).map(Some)
}

fn contents(size: u64, file: impl Read) -> Option<Vec<u8>> {
    // One byte more reaches the end, where the checksum is checked, or shows that the size lied.
    let mut bytes = Vec::new();
    (file.take(size + 1).read_to_end(&mut bytes).ok()? as u64 == size).then_some(bytes)
}

fn mistaken_for_an_apk<'a>(mut names: impl Iterator<Item = &'a str>) -> ApkError {
    let clue = names.find_map(|name| match name {
        "BundleConfig.pb" => Some(ApkError::Bundle),
        _ => name.ends_with(".apk").then_some(ApkError::Collection),
    });
    clue.unwrap_or(ApkError::NoManifest)
}

fn abi_of(path: &str) -> Option<&str> {
    let (abi, file) = path.strip_prefix("lib/")?.split_once('/')?;
    file.ends_with(".so").then_some(abi)
}

/// Android loads `classes.dex`, `classes2.dex` and so on, until one is missing.
fn dex_files(archive: &ZipArchive<impl Read + Seek>) -> Vec<usize> {
    let names = (1..).map(|number| match number {
        1 => "classes.dex".to_owned(),
        _ => format!("classes{number}.dex"),
    });
    names.map_while(|name| archive.index_for_name(&name)).collect()
}

fn dex_headers(archive: &mut ZipArchive<impl Read + Seek>) -> Result<Vec<Dex>, ApkError> {
    let headers = dex_files(archive).into_iter().map(|index| {
        let mut file = archive.by_index(index).map_err(ApkError::Archive)?;
        let mut header = [0; 0x70];
        if file.read_exact(&mut header).is_err() || !header.starts_with(b"dex\n") {
            return Err(ApkError::Damaged(DEX_CODE));
        }
        Ok(Dex {
            version: String::from_utf8_lossy(&header[4..7]).into_owned(),
            classes: chunk::u32_at(&header, 0x60).unwrap_or_default(),
        })
    });
    headers.collect()
}
