//! Reads the finite automata that JFLAP saves as `.jff`.

use std::collections::BTreeMap;

use quick_xml::{Reader, events::Event};
use tandem_shared::kinds::benchmark::State;

use super::{
    automaton::{AutomatonError, Edge},
    event::EventId,
};

/// A `state` or a `transition`: its id, and the text of each child by name.
#[derive(Default)]
struct Element {
    id: String,
    children: BTreeMap<String, String>,
}

impl Element {
    fn text(&self, child: &str) -> &str {
        self.children.get(child).map_or("", |text| text.trim())
    }
}

/// The states in the file's order, and the moves between them. Names mean nothing and may repeat.
pub(super) fn read(xml: &str) -> Result<(Vec<State>, Vec<Edge>), AutomatonError> {
    let (kind, states, transitions) = elements(xml).map_err(AutomatonError::Xml)?;
    if !kind.trim().eq_ignore_ascii_case("fa") {
        return Err(AutomatonError::NotFinite);
    }
    let mut positions = BTreeMap::new();
    for (position, state) in states.iter().enumerate() {
        if positions.insert(state.id.trim(), position).is_some() {
            return Err(AutomatonError::RepeatedState(state.id.clone()));
        }
    }
    let edge = |transition: &Element| {
        let [from, to] = ["from", "to"].map(|end| {
            let id = transition.text(end);
            positions.get(id).copied().ok_or_else(|| AutomatonError::UnknownState(id.to_owned()))
        });
        let event = match transition.text("read") {
            "" => None,
            label => Some(
                EventId::parse(label.as_bytes())
                    .ok_or_else(|| AutomatonError::Label(label.to_owned()))?,
            ),
        };
        Ok(Edge { from: from?, to: to?, event })
    };
    let state = |state: &Element| {
        let [x, y] = ["x", "y"].map(|axis| state.text(axis).parse::<f32>().unwrap_or(0.0) as i32);
        let [initial, accepting] = ["initial", "final"].map(|it| state.children.contains_key(it));
        State { x, y, initial, accepting, distance: None }
    };
    Ok((
        states.iter().map(state).collect(),
        transitions.iter().map(edge).collect::<Result<_, _>>()?,
    ))
}

/// The text of `type`, the states and the transitions.
fn elements(xml: &str) -> Result<(String, Vec<Element>, Vec<Element>), String> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let (mut kind, mut states, mut transitions) = (String::new(), Vec::new(), Vec::new());
    let (mut element, mut text, mut depth) = (Element::default(), String::new(), 0_usize);
    loop {
        match reader.read_event().map_err(|error| error.to_string())? {
            Event::Start(tag) => {
                depth += 1;
                text.clear();
                if matches!(tag.name().as_ref(), b"state" | b"transition") {
                    let id = tag.try_get_attribute("id").map_err(|error| error.to_string())?;
                    let id = id.map(|id| String::from_utf8_lossy(&id.value).into_owned());
                    element = Element { id: id.unwrap_or_default(), ..Element::default() };
                }
            }
            Event::Text(part) => text.push_str(&String::from_utf8_lossy(&part)),
            Event::CData(part) => text.push_str(&String::from_utf8_lossy(&part)),
            // JFLAP on Windows ends its lines with `&#13;`. A named entity is in no valid label.
            Event::GeneralRef(entity) => {
                text.push(entity.resolve_char_ref().ok().flatten().unwrap_or('&'));
            }
            Event::End(tag) => {
                depth = depth.saturating_sub(1);
                let text = std::mem::take(&mut text);
                match tag.name().as_ref() {
                    b"type" => kind = text,
                    b"state" => states.push(std::mem::take(&mut element)),
                    b"transition" => transitions.push(std::mem::take(&mut element)),
                    child => {
                        element.children.insert(String::from_utf8_lossy(child).into_owned(), text);
                    }
                }
            }
            Event::Eof if depth > 0 => return Err("it ends too early".to_owned()),
            Event::Eof => return Ok((kind, states, transitions)),
            _ => {}
        }
    }
}
