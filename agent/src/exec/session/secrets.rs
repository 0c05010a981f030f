//! Secrets for set-up steps: where they come from, and how they are kept out of what is stored.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    io::{self, BufRead, Cursor, Read, Write},
    sync::{Arc, LazyLock},
};

use bytes::Bytes;
use image::{ImageFormat, Rgb};
use regex::bytes::{Regex, RegexBuilder};
use tandem_shared::{
    campaign::{App, SECRET_PREFIX, variable_name},
    screen::Screen,
};

use crate::exec::error::{ExecError, Mismatch};

/// Stands for a secret in hierarchies and stack traces.
const BLANK: &str = "[secret]";

/// A longer line is blanked in pieces.
const LONGEST_LINE: u64 = 1 << 20;

/// The secrets of this process's environment.
pub struct Secrets {
    /// By the name of their variable.
    values: BTreeMap<String, String>,
    /// Finds any of them, in any of its spellings. None if there are none.
    spellings: Option<Regex>,
}

/// Fails if `app` names a secret that the device `serial` has no value for.
pub fn check_secrets(app: &App, serial: &str) -> Result<(), ExecError> {
    let secrets = Secrets::all()?;
    app.secret_names().try_for_each(|name| secrets.get(name, serial).map(drop))
}

/// A pattern for `secret` in any letter case, with any of its characters URL-encoded.
fn spellings(secret: &str) -> String {
    let plain_or_encoded = |c: char| {
        let text = c.to_string();
        // A URL inside another is encoded twice.
        let encoded: String = text.bytes().map(|byte| format!("%(?:25)*{byte:02x}")).collect();
        let plus = if c == ' ' { r"|\+|%2b" } else { "" };
        format!("(?:{encoded}|{}{plus})", regex::escape(&text))
    };
    let spell = |c: char| {
        let cases = [c.to_string(), c.to_lowercase().to_string(), c.to_uppercase().to_string()];
        let forms = BTreeSet::from(cases).into_iter();
        let forms: Vec<String> =
            forms.map(|text| text.chars().map(plain_or_encoded).collect()).collect();
        format!("(?:{})", forms.join("|"))
    };
    // A variable that was filled from a file ends with a line break, which a field drops.
    secret.trim().chars().map(spell).collect()
}

impl Secrets {
    /// All of them, and not only one campaign's: an app may still hold what an earlier one typed.
    pub fn all() -> Result<Arc<Self>, ExecError> {
        static ALL: LazyLock<Option<Arc<Secrets>>> = LazyLock::new(|| {
            let variables = std::env::vars_os()
                .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
            Secrets::of(variables).map(Arc::new)
        });
        let too_long = || {
            format!(
                "the {SECRET_PREFIX} variables are too long to be kept out of reports; unset those that are not typed"
            )
        };
        ALL.clone().ok_or_else(|| Mismatch::NoSecret(too_long()).on(""))
    }

    fn of(variables: impl Iterator<Item = (String, String)>) -> Option<Self> {
        let values: BTreeMap<_, _> = variables
            .filter(|(name, value)| name.starts_with(SECRET_PREFIX) && !value.trim().is_empty())
            .collect();
        let mut secrets: Vec<_> = values.values().collect();
        // A secret that begins with another must be tried first.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let any = secrets.into_iter().map(|secret| spellings(secret)).collect::<Vec<_>>().join("|");
        let build = || RegexBuilder::new(&any).case_insensitive(true).size_limit(256 << 20).build();
        Some(Self { spellings: (!any.is_empty()).then(build).transpose().ok()?, values })
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The device's own value, or else the shared one.
    pub fn get(&self, name: &str, serial: &str) -> Result<&str, ExecError> {
        let shared = format!("{SECRET_PREFIX}{}", variable_name(name));
        let own = format!("{shared}_{}", variable_name(serial));
        let value = self.values.get(&own).or(self.values.get(&shared)).map(String::as_str);
        value.ok_or_else(|| Mismatch::NoSecret(format!(
            "the secret `{name}` is missing; set {own} or {shared} for the `tandem` process that drives {serial}"
        )).on(serial))
    }

    pub fn are_in(&self, text: &str) -> bool {
        self.spellings.as_ref().is_some_and(|any| any.is_match(text.as_bytes()))
    }

    fn blank_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.spellings.as_ref().map_or(bytes.into(), |any| any.replace_all(bytes, BLANK.as_bytes()))
    }

    pub fn blank_text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.blank_bytes(text.as_bytes())).into_owned()
    }

    /// Copies a log of any length.
    pub fn blank_log(&self, mut from: impl BufRead, mut to: impl Write) -> io::Result<()> {
        let mut line = Vec::new();
        while (&mut from).take(LONGEST_LINE).read_until(b'\n', &mut line)? > 0 {
            to.write_all(&self.blank_bytes(&line))?;
            line.clear();
        }
        to.flush()
    }

    /// The screen with every secret blanked. That also makes two devices' accounts look alike.
    pub fn blank_screen(&self, screen: Arc<Screen>) -> Arc<Screen> {
        let tells = |text: &String| self.are_in(text);
        let mut xml = String::new();
        let mut copied = 0;
        for node in screen
            .nodes
            .iter()
            .filter(|node| [&node.text, &node.description, &node.hint].into_iter().any(tells))
        {
            xml.push_str(&screen.xml[copied..node.tag.start]);
            xml.push_str(&self.blank_tag(&screen.xml[node.tag.clone()]));
            copied = node.tag.end;
        }
        if copied == 0 {
            return screen;
        }
        xml.push_str(&screen.xml[copied..]);
        let empty =
            |_| Screen { rotation: screen.rotation, nodes: Vec::new(), xml: "<hierarchy/>".into() };
        Arc::new(Screen::parse(xml).unwrap_or_else(empty))
    }

    /// Works on the attributes' values, as XML has many ways to write a character.
    fn blank_tag(&self, tag: &str) -> String {
        let content = tag.trim_start_matches('<').trim_end_matches('>');
        let start = quick_xml::events::BytesStart::from_content(
            content.trim_end_matches('/'),
            "node".len(),
        );
        let mut blanked = String::from("<node");
        for attribute in start.attributes().with_checks(false).flatten() {
            let name = String::from_utf8_lossy(attribute.key.as_ref());
            let mut value = attribute.unescape_value().unwrap_or_default().into_owned();
            if ["text", "content-desc", "hint"].contains(&&*name) {
                value = self.blank_text(&value);
            }
            let value = quick_xml::escape::escape(value).replace('\n', "&#10;");
            blanked.push_str(&format!(r#" {name}="{value}""#));
        }
        blanked + if content.ends_with('/') { "/>" } else { ">" }
    }

    /// The screenshot of a blanked screen, with the blanked widgets painted over.
    pub fn blank_screenshot(&self, png: Bytes, screen: &Screen) -> Option<Bytes> {
        let blanked = screen.nodes.iter().filter(|node| {
            [&node.text, &node.description, &node.hint].iter().any(|text| text.contains(BLANK))
        });
        let areas: Vec<_> = blanked.map(|node| node.bounds).collect();
        if self.is_empty() || areas.is_empty() {
            return Some(png);
        }
        let mut picture = image::load_from_memory(&png).ok()?.into_rgb8();
        for (x, y, pixel) in picture.enumerate_pixels_mut() {
            if areas.iter().any(|area| area.contains((x as i32, y as i32))) {
                *pixel = Rgb([128; 3]);
            }
        }
        let mut painted = Cursor::new(Vec::new());
        picture.write_to(&mut painted, ImageFormat::Png).ok()?;
        Some(painted.into_inner().into())
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn secrets(variables: &[(&str, &str)]) -> Secrets {
        Secrets::of(variables.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())))
            .unwrap()
    }

    #[test]
    fn a_devices_own_account_comes_before_the_shared_one() {
        let both = secrets(&[
            ("TANDEM_SECRET_USER", "all"),
            ("TANDEM_SECRET_USER_EMULATOR_5556", "second"),
        ]);
        assert_eq!(both.get("user", "emulator-5554").unwrap(), "all");
        assert_eq!(both.get("user", "emulator-5556").unwrap(), "second");
        let missing = secrets(&[("user", "x"), ("USER", "x")]).get("user", "a").unwrap_err();
        assert!(missing.to_string().contains("TANDEM_SECRET_USER_A or TANDEM_SECRET_USER"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_secret_is_blanked_in_any_case_and_url_encoding(secret in "[a-zA-Z][a-zA-Z0-9 @.+%&éßİ語]{3,12}[a-z]") {
            let secrets = secrets(&[("TANDEM_SECRET_A", &secret)]);
            let form = |text: &str| -> String { url::form_urlencoded::byte_serialize(text.as_bytes()).collect() };
            for cased in [secret.clone(), secret.to_lowercase(), secret.to_uppercase()] {
                for shown in [form(&cased), form(&cased).replace('+', "%20"), form(&form(&cased)), cased] {
                    let mut log = Vec::new();
                    secrets.blank_log(format!("\n<{shown}>\n").as_bytes(), &mut log).unwrap();
                    prop_assert_eq!(String::from_utf8(log).unwrap(), "\n<[secret]>\n");
                }
            }
        }
    }

    #[test]
    fn a_secret_is_blanked_however_the_dump_writes_it() {
        let secrets = secrets(&[("TANDEM_SECRET_USER", "k&m😀")]);
        let xml = r#"<hierarchy><node text="Hi k&amp;m&#128512;&#10;!" bounds="[0,0][2,1]"><node content-desc='k&#38;m😀' /></node></hierarchy>"#;
        let screen = secrets.blank_screen(Arc::new(Screen::parse(xml).unwrap()));
        assert_eq!(
            [screen.nodes[0].label(), screen.nodes[1].label()],
            ["Hi [secret]\n!", "[secret]"]
        );

        let mut png = Cursor::new(Vec::new());
        image::RgbImage::new(3, 1).write_to(&mut png, ImageFormat::Png).unwrap();
        let painted = secrets.blank_screenshot(png.into_inner().into(), &screen).unwrap();
        assert_eq!(*image::load_from_memory(&painted).unwrap().into_luma8(), [128, 128, 0]);
    }
}
