//! The widgets that an APK's layouts and menus declare.

use std::io::{Read, Seek};

use zip::ZipArchive;

use crate::{
    ApkError, RESOURCES, RESOURCES_MIB, Strings, chunk::Value, contents, entry, table::Table, xml,
};

const KINDS: &[&str] = &["string", "id", "layout", "menu", "drawable", "mipmap"];
/// A large app's layouts come to a few MiB. What lies past this is not read.
const MAX_BYTES: u64 = 32 << 20;
const MAX_ELEMENTS: usize = 50_000;

// From `android.R.attr`.
const ICON: u32 = 0x0101_0002;
const ID: u32 = 0x0101_00d0;
const SRC: u32 = 0x0101_0119;
const TEXT: u32 = 0x0101_014f;
const HINT: u32 = 0x0101_0150;
const TITLE: u32 = 0x0101_01e1;
const CONTENT_DESCRIPTION: u32 = 0x0101_0273;

/// An element of a layout or a menu, with its references resolved to names and texts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Element {
    pub file: String,
    pub tag: String,
    pub id: String,
    pub text: String,
    pub hint: String,
    pub description: String,
    pub icon: String,
}

/// A layout that cannot be read is left out: it is only a hint at what the app will show.
pub fn read(file: impl Read + Seek) -> Result<(Vec<Element>, Strings), ApkError> {
    let mut archive = ZipArchive::new(file).map_err(ApkError::Archive)?;
    let table = match entry(&mut archive, RESOURCES, RESOURCES_MIB)? {
        Some(bytes) => Table::parse_kinds(&bytes, KINDS).ok_or(ApkError::Damaged(RESOURCES))?,
        None => Table::default(),
    };
    let (mut elements, mut left) = (Vec::new(), MAX_BYTES);
    for (name, path) in table.layouts() {
        let Some(file) = archive.by_name(path).ok().filter(|file| file.size() <= left) else {
            continue;
        };
        left -= file.size();
        let root = contents(file.size(), file).and_then(|bytes| xml::Element::parse(&bytes));
        let mut open = Vec::from_iter(&root);
        while elements.len() < MAX_ELEMENTS
            && let Some(next) = open.pop()
        {
            elements.push(resolve(name, next, &table));
            open.extend(next.children.iter().rev());
        }
    }
    Ok((elements, table.into_strings()))
}

fn resolve(file: &str, element: &xml::Element, table: &Table) -> Element {
    let text = |value: Option<&Value>| match value.and_then(|value| table.resolve(value, "")) {
        Some(Value::Text(text)) => text.chars().take(200).collect(),
        _ => String::new(),
    };
    let name = |value: Option<&Value>| match value {
        Some(Value::Reference(id)) => table.name(*id).unwrap_or_default().to_owned(),
        _ => String::new(),
    };
    let compat = element.attributes.iter().find(|attribute| attribute.name == "srcCompat");
    Element {
        file: file.to_owned(),
        tag: element.name.clone(),
        id: name(element.get(ID)),
        text: text(element.get(TEXT).or(element.get(TITLE))),
        hint: text(element.get(HINT)),
        description: text(element.get(CONTENT_DESCRIPTION)),
        icon: name(element.get(SRC).or(element.get(ICON)).or(compat.map(|compat| &compat.value))),
    }
}
