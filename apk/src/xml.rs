//! Android's binary XML.

use crate::chunk::{Chunk, Pool, Value, u16_at, u32_at};

const RESOURCE_MAP: u16 = 0x0180;
const START_ELEMENT: u16 = 0x0102;
const END_ELEMENT: u16 = 0x0103;
const ATTRIBUTE_SIZE: usize = 20;
const MAX_DEPTH: usize = 64;

pub(super) struct Element {
    pub name: String,
    pub attributes: Vec<Attribute>,
    pub children: Vec<Element>,
}

pub(super) struct Attribute {
    /// Android goes by this for its own attributes, so shrinkers may blank their names.
    pub id: Option<u32>,
    pub name: String,
    pub value: Value,
}

impl Element {
    /// The document's root.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let mut chunks = Chunk::read(bytes)?.children();
        let pool = Pool::read(chunks.next()??)?;
        let mut ids: &[u8] = &[];
        let mut open: Vec<Self> = Vec::new();
        for chunk in chunks {
            let chunk = chunk?;
            match chunk.kind {
                RESOURCE_MAP => ids = chunk.body,
                START_ELEMENT if open.len() == MAX_DEPTH => return None,
                START_ELEMENT => open.push(Self::start(chunk.body, &pool, ids)?),
                END_ELEMENT => {
                    let closed = open.pop()?;
                    match open.last_mut() {
                        Some(parent) => parent.children.push(closed),
                        None => return Some(closed),
                    }
                }
                _ => {}
            }
        }
        None
    }

    fn start(body: &[u8], pool: &Pool<'_>, ids: &[u8]) -> Option<Self> {
        let list = body.get(usize::from(u16_at(body, 8)?)..)?;
        let size = usize::from(u16_at(body, 10)?).max(ATTRIBUTE_SIZE);
        let attribute = |position: u16| {
            let bytes = list.get(usize::from(position) * size..)?;
            let name = u32_at(bytes, 4)?;
            let id = usize::try_from(name).ok()?.checked_mul(4).and_then(|at| u32_at(ids, at));
            Some(Attribute {
                id: id.filter(|id| *id != 0),
                name: pool.get(name)?,
                value: Value::read(bytes.get(12..)?, pool)?,
            })
        };
        Some(Self {
            name: pool.get(u32_at(body, 4)?)?,
            attributes: (0..u16_at(body, 12)?).map(attribute).collect::<Option<_>>()?,
            children: Vec::new(),
        })
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The value of one of Android's own attributes.
    pub fn get(&self, id: u32) -> Option<&Value> {
        self.attributes.iter().find(|attribute| attribute.id == Some(id)).map(|found| &found.value)
    }

    /// The text of an attribute with no namespace, such as `package`.
    pub fn plain(&self, name: &str) -> Option<String> {
        self.attributes.iter().find_map(|attribute| match &attribute.value {
            Value::Text(text) if attribute.id.is_none() && attribute.name == name => {
                Some(text.clone())
            }
            _ => None,
        })
    }
}
