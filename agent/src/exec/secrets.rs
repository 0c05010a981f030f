//! Secrets for set-up steps: where they come from, and how they are kept out of what is stored.

use std::{io::Cursor, sync::Arc};

use bytes::Bytes;
use image::{ImageFormat, Rgb};
use tandem_shared::{
    campaign::{App, SECRET_PREFIX, SetupStep},
    screen::Screen,
};

use super::ExecError;

/// Stands for a secret in hierarchies and stack traces.
const BLANK: &str = "[secret]";

/// One device's secrets, each with its name.
#[derive(Default)]
pub(super) struct Secrets(Vec<(String, String)>);

impl Secrets {
    /// Reads those that `app`'s set-up names. `variable` looks into the agent's environment.
    pub fn read(
        app: &App,
        serial: &str,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, ExecError> {
        let spelt =
            |text: &str| text.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_uppercase();
        let mut secrets = Vec::new();
        for step in app.setup.iter().flat_map(|setup| &setup.steps) {
            let SetupStep::TypeSecret { name, .. } = step else { continue };
            let shared = format!("{SECRET_PREFIX}{}", spelt(name));
            let own = format!("{shared}_{}", spelt(serial));
            let value =
                variable(&own).or_else(|| variable(&shared)).filter(|value| !value.is_empty());
            let value = value.ok_or_else(|| ExecError::Setup {
                serial: serial.to_owned(),
                problem: format!("the secret `{name}` is missing; set {own} or {shared} in the agent's environment"),
            })?;
            secrets.push((name.clone(), value));
        }
        Ok(Self::of(secrets))
    }

    /// Every secret in the agent's environment, all of which a login script can read.
    pub fn all() -> Self {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self::of(
            variables
                .filter(|(name, value)| name.starts_with(SECRET_PREFIX) && !value.is_empty())
                .collect(),
        )
    }

    fn of(mut secrets: Vec<(String, String)>) -> Self {
        // A secret that holds another must be blanked first.
        secrets.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        Self(secrets)
    }

    pub fn get(&self, name: &str) -> &str {
        self.0.iter().find(|(known, _)| known == name).map_or("", |(_, value)| value)
    }

    pub fn blank_text(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, (_, secret)| text.replace(secret, BLANK))
    }

    /// The screen with every secret blanked. That also makes two devices' accounts look alike.
    pub fn blank_screen(&self, screen: Arc<Screen>) -> Arc<Screen> {
        let tells = |text: &String| self.0.iter().any(|(_, secret)| text.contains(secret));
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
        if self.0.is_empty() || areas.is_empty() {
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
    use tandem_shared::campaign::Campaign;

    use super::*;

    fn secrets(serial: &str, variables: &[(&str, &str)]) -> Result<Secrets, ExecError> {
        let campaign = "[app.setup]\nuntil = 'Home'\nsteps = [{ type_secret = { into = 'User', name = 'user' } }]";
        let app = Campaign::from_toml(campaign).unwrap().app.unwrap();
        let variable = |name: &str| {
            variables.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned())
        };
        Secrets::read(&app, serial, variable)
    }

    #[test]
    fn a_devices_own_account_comes_before_the_shared_one() {
        let variables =
            [("TANDEM_SECRET_USER", "all"), ("TANDEM_SECRET_USER_EMULATOR_5556", "second")];
        assert_eq!(secrets("emulator-5554", &variables).unwrap().get("user"), "all");
        assert_eq!(secrets("emulator-5556", &variables).unwrap().get("user"), "second");
        let missing = secrets("a", &[("user", "x"), ("USER", "x")]).err().unwrap();
        assert!(missing.to_string().contains("TANDEM_SECRET_USER_A or TANDEM_SECRET_USER"));
    }

    #[test]
    fn a_secret_is_blanked_however_the_dump_writes_it() {
        let secrets = secrets("a", &[("TANDEM_SECRET_USER", "k&m😀")]).unwrap();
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
