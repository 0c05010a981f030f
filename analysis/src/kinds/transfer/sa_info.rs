//! Reads CraftDroid's `sa_info`: an app as Apktool decodes it, with ATM's call graph.

use std::collections::BTreeMap;

use quick_xml::{
    Reader,
    events::{BytesStart, Event},
};

use super::inventory::Inventory;
use tandem_apk::layouts::Element;

const MANIFEST: &str = "AndroidManifest.xml";

/// Why a folder is no usable `sa_info`.
#[derive(Debug, thiserror::Error)]
pub enum SaInfoError {
    #[error(
        "it has no {MANIFEST} that names a package; give one app's folder, as Apktool decodes it"
    )]
    NoManifest,
    #[error("its {file} is damaged: {problem}")]
    Damaged { file: String, problem: String },
}

/// An XML element: its attributes without their prefixes, and the text up to its end.
struct Tag {
    name: String,
    attributes: BTreeMap<String, String>,
    text: String,
}

impl Tag {
    fn get(&self, name: &str) -> &str {
        self.attributes.get(name).map_or("", String::as_str)
    }
}

fn tags(files: &BTreeMap<String, String>, file: &str) -> Result<Vec<Tag>, SaInfoError> {
    let damaged = |problem: quick_xml::Error| SaInfoError::Damaged {
        file: file.to_owned(),
        problem: problem.to_string(),
    };
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let tag = |start: &BytesStart<'_>| {
        let mut attributes = start.attributes();
        let attributes = attributes.with_checks(false).flatten().map(|attribute| {
            let value = attribute.unescape_value().unwrap_or_default().into_owned();
            (text(attribute.key.local_name().as_ref()), value)
        });
        Tag {
            name: text(start.name().as_ref()),
            attributes: attributes.collect(),
            text: String::new(),
        }
    };
    let mut reader = Reader::from_str(files.get(file).map_or("", String::as_str));
    let (mut tags, mut open_string) = (Vec::<Tag>::new(), None);
    loop {
        match reader.read_event().map_err(damaged)? {
            Event::Start(start) => {
                open_string =
                    open_string.or((start.name().as_ref() == b"string").then_some(tags.len()));
                tags.push(tag(&start));
            }
            Event::Empty(start) => tags.push(tag(&start)),
            Event::End(end) if end.name().as_ref() == b"string" => open_string = None,
            Event::Text(part) => {
                open_string.into_iter().for_each(|at| tags[at].text += &text(&part))
            }
            Event::Eof => return Ok(tags),
            _ => {}
        }
    }
}

impl Inventory {
    /// Whether a file of an `sa_info` folder is read, by its path there with `/` between the parts.
    pub fn reads(path: &str) -> bool {
        [
            MANIFEST,
            "res/values/strings.xml",
            "res/values/public.xml",
            "atm/atm.gv",
            "atm/constantInfo.csv",
        ]
        .contains(&path)
            || is_layout(path)
    }

    /// `files` are the texts of those files, by path. Only the manifest must be there.
    pub fn from_sa_info(files: &BTreeMap<String, String>) -> Result<Self, SaInfoError> {
        let manifest = tags(files, MANIFEST)?;
        let package =
            manifest.first().map(|root| root.get("package")).filter(|name| !name.is_empty());
        let package = package.ok_or(SaInfoError::NoManifest)?;
        let mut strings = tags(files, "res/values/strings.xml")?;
        strings.retain(|tag| tag.name == "string");
        let strings: BTreeMap<_, _> = strings
            .iter()
            .map(|tag| (tag.get("name"), tag.text.trim().trim_matches('"')))
            .collect();
        let name = |reference: &str| reference.rsplit('/').next().unwrap_or_default().to_owned();
        let text = |value: &str| match value.strip_prefix("@string/") {
            Some(name) => strings.get(name).copied().unwrap_or_default().to_owned(),
            None if value.starts_with(['@', '?']) => name(value),
            None => value.to_owned(),
        };
        let mut elements = Vec::new();
        for file in files.keys().filter(|file| is_layout(file)) {
            elements.extend(tags(files, file)?.into_iter().map(|tag| {
                let first = |names: &[&str]| {
                    names
                        .iter()
                        .map(|name| tag.get(name))
                        .find(|value| !value.is_empty())
                        .unwrap_or_default()
                };
                Element {
                    file: name(file.trim_end_matches(".xml")),
                    id: name(tag.get("id")),
                    text: text(first(&["text", "title"])),
                    hint: text(tag.get("hint")),
                    description: text(tag.get("contentDescription")),
                    icon: name(first(&["src", "srcCompat", "icon"])),
                    tag: tag.name.clone(),
                }
            }));
        }
        let mut inventory = Self::new(
            package.to_owned(),
            elements,
            strings.iter().map(|(name, text)| (*name, *text)),
        );
        inventory.link(files)?;
        Ok(inventory)
    }

    /// Notes which class uses each widget, and which widgets lead to each class.
    fn link(&mut self, files: &BTreeMap<String, String>) -> Result<(), SaInfoError> {
        const CONSTANTS: &str = "atm/constantInfo.csv";
        let public = tags(files, "res/values/public.xml")?;
        let number = |tag: &Tag| u32::from_str_radix(tag.get("id").strip_prefix("0x")?, 16).ok();
        let names: BTreeMap<_, _> =
            public.iter().filter_map(|tag| Some((number(tag)?, tag))).collect();
        let resource = |decimal: &str| names.get(&decimal.trim().parse().ok()?).copied();
        let outer = |class: &str| class.split(['$', ':']).next().unwrap_or_default().to_owned();

        let constants = files.get(CONSTANTS).map_or("", String::as_str).as_bytes();
        let mut users = BTreeMap::new();
        for row in
            csv::ReaderBuilder::new().flexible(true).quoting(false).from_reader(constants).records()
        {
            let row = row.map_err(|error| SaInfoError::Damaged {
                file: CONSTANTS.into(),
                problem: error.to_string(),
            })?;
            let class = row.get(1).filter(|class| class.starts_with(&self.package));
            if let Some((tag, class)) = row.get(0).and_then(resource).zip(class) {
                let user: &mut String =
                    users.entry((tag.get("type"), tag.get("name"))).or_default();
                if !user.ends_with("Activity") {
                    *user = outer(class);
                }
            }
        }
        for declared in &mut self.widgets {
            let keys = [
                ("id", &declared.widget.id),
                ("layout", &declared.place),
                ("menu", &declared.place),
            ];
            let classes =
                keys.into_iter().filter_map(|(kind, name)| users.get(&(kind, name.as_str())));
            let class = classes.min_by_key(|class| !class.ends_with("Activity")).cloned();
            declared.widget.activity = class.unwrap_or_default();
        }

        // An edge is `"CALLER"->"CALLEE" [label="GUI (ID)",…]`, and a listener starts an activity by an `IPC` edge.
        let edges = files.get("atm/atm.gv").into_iter().flat_map(|graph| graph.lines()).filter_map(
            |line| match line.split('"').take(6).collect::<Vec<_>>()[..] {
                [_, from, arrow, to, _, label] if arrow.trim() == "->" => Some((from, to, label)),
                _ => None,
            },
        );
        let edges: Vec<_> = edges.collect();
        let mut starts: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (from, to, _) in edges.iter().filter(|(.., label)| *label == "IPC") {
            starts.entry(*from).or_default().push(*to);
        }
        for (from, to, label) in &edges {
            let Some(door) =
                label.strip_prefix("GUI (").and_then(|id| resource(id.strip_suffix(')')?))
            else {
                continue;
            };
            let reached =
                starts.get(to).into_iter().flatten().chain([to]).map(|method| outer(method));
            for class in reached.filter(|class| *class != outer(from)) {
                self.doors.entry(class).or_default().insert(door.get("name").to_owned());
            }
        }
        Ok(())
    }
}

fn is_layout(path: &str) -> bool {
    (path.starts_with("res/layout/") || path.starts_with("res/menu/")) && path.ends_with(".xml")
}

#[cfg(test)]
mod tests {
    use tandem_shared::{gui_test::Test, stored::Stored};

    use super::{
        super::{Matcher, source},
        *,
    };

    const GOLDEN: &str = include_str!("inventory-1.json");

    fn sample() -> Inventory {
        let files = [
            (MANIFEST, "<manifest package='org.app'/>"),
            (
                "res/values/strings.xml",
                "<resources><string name='city'>\"Home <b>town</b>\"</string></resources>",
            ),
            (
                "res/values/public.xml",
                "<resources><public type='id' name='go' id='0x10'/><public type='layout' name='form' id='0x11'/></resources>",
            ),
            (
                "res/layout/main.xml",
                "<Frame><ImageButton android:id='@+id/go' app:srcCompat='@drawable/ic_pen'/></Frame>",
            ),
            ("res/layout/form.xml", "<EditText android:id='@id/f1' android:hint='@string/city'/>"),
            (
                "atm/constantInfo.csv",
                "constantId,packageIn\r\n17,org.app.FormActivity$1,\"x\r\n16,com.library.Other\r\n",
            ),
            (
                "atm/atm.gv",
                "\"org.app.Main: void a()\"->\"org.app.Main$1: void onClick()\" [label=\"GUI (16)\",];\n\
                \"org.app.Main$1: void onClick()\"->\"org.app.FormActivity: void onCreate()\" [label=\"IPC\",];",
            ),
        ];
        assert!(files.iter().all(|(path, _)| Inventory::reads(path)));
        Inventory::from_sa_info(
            &files.map(|(path, text)| (path.to_owned(), text.to_owned())).into(),
        )
        .unwrap()
    }

    #[test]
    fn a_folder_gives_icons_and_the_way_to_a_widget() {
        let inventory = sample();
        assert_eq!(inventory.icon("go"), "ic_pen");
        assert_eq!(inventory.doors["org.app.FormActivity"], ["go".to_owned()].into());
        let field = inventory.widgets.iter().find(|declared| declared.widget.id == "f1").unwrap();
        assert_eq!(
            [&field.widget.parent_text, &field.widget.activity],
            ["Home town", "org.app.FormActivity"]
        );
        let test = br#"[{"event_type": "gui", "hint": "Town", "action": ["send_keys", "Lima"]}]"#;
        let steps = source::steps(&Test::read(&test[..]).unwrap());
        assert!(inventory.leads(&steps[0], &Matcher::new(None))[0].score > 0.4);
        assert!(matches!(Inventory::from_sa_info(&BTreeMap::new()), Err(SaInfoError::NoManifest)));
    }

    #[test]
    fn the_first_format_is_still_read() {
        assert_eq!(Inventory::decode(GOLDEN.as_bytes()).unwrap(), sample());
    }
}
