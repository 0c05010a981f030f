//! Reads UI Automator's XML.

use std::sync::Arc;

use quick_xml::{
    Reader,
    events::{BytesStart, Event},
};

use super::{Node, Rect, Screen};

/// The largest hierarchy that is read.
pub const MAX_BYTES: usize = 16 << 20;
/// The deepest nesting that is read.
pub const MAX_DEPTH: usize = 256;

/// Why text is not a hierarchy.
#[derive(Debug, thiserror::Error)]
pub enum ScreenError {
    #[error("the hierarchy is not well-formed XML: {0}")]
    Xml(#[from] quick_xml::Error),
    #[error("there is no <hierarchy> element; expected the output of `uiautomator dump`")]
    NoHierarchy,
    #[error("the hierarchy is cut short; dump it again")]
    Truncated,
    #[error("`{value}` is not a valid `{name}` attribute")]
    Attribute { name: &'static str, value: String },
    #[error("the hierarchy is larger than {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("the hierarchy is nested more than {MAX_DEPTH} deep")]
    TooDeep,
}

impl Screen {
    /// Parses a hierarchy. Whatever follows `</hierarchy>` is ignored.
    pub fn parse(xml: impl Into<Arc<str>>) -> Result<Self, ScreenError> {
        let xml: Arc<str> = xml.into();
        if xml.len() > MAX_BYTES {
            return Err(ScreenError::TooLarge);
        }
        let mut reader = Reader::from_str(&xml);
        let mut rotation = None;
        let mut nodes: Vec<Node> = Vec::new();
        let mut open: Vec<usize> = Vec::new();
        loop {
            let begin = reader.buffer_position() as usize;
            let event = reader.read_event()?;
            let has_children = matches!(event, Event::Start(_));
            match event {
                Event::Start(tag) | Event::Empty(tag) if tag.name().as_ref() == b"hierarchy" => {
                    rotation = Some(read_rotation(&tag)?);
                    if !has_children {
                        break;
                    }
                }
                // UI Automator calls each element `node`, and Appium by its class.
                Event::Start(tag) | Event::Empty(tag) if rotation.is_some() => {
                    let mut node = read_node(&tag)?;
                    node.parent = open.last().copied();
                    node.end = nodes.len() + 1;
                    node.tag = begin..reader.buffer_position() as usize;
                    open.extend(has_children.then_some(nodes.len()));
                    nodes.push(node);
                    if open.len() > MAX_DEPTH {
                        return Err(ScreenError::TooDeep);
                    }
                }
                Event::End(tag) if tag.name().as_ref() == b"hierarchy" => break,
                Event::End(_) => {
                    if let Some(closed) = open.pop() {
                        nodes[closed].end = nodes.len();
                    }
                }
                Event::Eof if rotation.is_some() => return Err(ScreenError::Truncated),
                Event::Eof => break,
                _ => {}
            }
        }
        if !open.is_empty() {
            return Err(ScreenError::Truncated);
        }
        Ok(Self { rotation: rotation.ok_or(ScreenError::NoHierarchy)?, nodes, xml })
    }
}

fn read_rotation(tag: &BytesStart<'_>) -> Result<u8, ScreenError> {
    let Some(attribute) = tag.try_get_attribute("rotation").map_err(quick_xml::Error::from)? else {
        return Ok(0);
    };
    let value = attribute.unescape_value()?;
    let turns = value.parse().ok().filter(|turns| *turns < 4);
    turns.ok_or_else(|| ScreenError::Attribute { name: "rotation", value: value.into_owned() })
}

fn read_node(tag: &BytesStart<'_>) -> Result<Node, ScreenError> {
    let mut node = Node { enabled: true, visible: true, ..Node::default() };
    for attribute in tag.attributes().with_checks(false) {
        let attribute = attribute.map_err(quick_xml::Error::from)?;
        let on = attribute.value.as_ref() == b"true";
        let text = || attribute.unescape_value();
        match attribute.key.as_ref() {
            b"index" => node.index = text()?.parse().unwrap_or_default(),
            b"class" => node.class = text()?.into_owned(),
            b"package" => node.package = text()?.into_owned(),
            b"resource-id" => node.resource_id = text()?.into_owned(),
            b"text" => node.text = text()?.into_owned(),
            b"content-desc" => node.description = text()?.into_owned(),
            b"hint" => node.hint = text()?.into_owned(),
            b"bounds" => {
                let value = text()?;
                node.bounds = Rect::parse(&value).ok_or_else(|| ScreenError::Attribute {
                    name: "bounds",
                    value: value.into_owned(),
                })?;
            }
            b"checkable" => node.checkable = on,
            b"checked" => node.checked = on,
            b"clickable" => node.clickable = on,
            b"long-clickable" => node.long_clickable = on,
            b"enabled" => node.enabled = on,
            b"focused" => node.focused = on,
            b"scrollable" => node.scrollable = on,
            b"password" => node.password = on,
            b"selected" => node.selected = on,
            b"visible-to-user" | b"displayed" => node.visible = on,
            _ => {}
        }
    }
    Ok(node)
}

/// `[left,top][right,bottom]`
impl Rect {
    /// Reads `[left,top][right,bottom]`.
    pub fn parse(text: &str) -> Option<Self> {
        let (first, second) = text.strip_prefix('[')?.strip_suffix(']')?.split_once(']')?;
        let point = |pair: &str| {
            let (x, y) = pair.split_once(',')?;
            Some((x.parse().ok()?, y.parse().ok()?))
        };
        let ((left, top), (right, bottom)) = (point(first)?, point(second.strip_prefix('[')?)?);
        Some(Self { left, top, right, bottom })
    }
}
