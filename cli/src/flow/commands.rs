//! The commands of a flow that hold no other commands.

use std::time::Duration;

use tandem_shared::{
    action::Direction,
    campaign::is_link,
    flow::{Command, OPTIONAL_TIMEOUT, Spot, TIMEOUT},
};

use super::{
    values::{Filled, Variables},
    yaml::{Keys, Node, Problem},
};

const LONGEST_WAIT: Duration = Duration::from_mins(10);
const MIDDLE: Spot = Spot::Percent(50, 50);
/// Tandem waits for each screen to stand still, and keeps its own pictures.
const NEEDLESS: [&str; 5] =
    ["waitForAnimationToEnd", "takeScreenshot", "startRecording", "stopRecording", "clearKeychain"];
/// Both devices and every replay must type the same.
const SAMPLES: [(&str, &str); 7] = [
    ("inputRandomText", "heronmoss"),
    ("inputRandomNumber", "47120935"),
    ("inputRandomEmail", "tester@example.org"),
    ("inputRandomPersonName", "Test Person"),
    ("inputRandomCityName", "Lisbon"),
    ("inputRandomCountryName", "Portugal"),
    ("inputRandomColorName", "green"),
];

/// A command as it is written.
pub struct Call<'a> {
    pub name: &'a str,
    /// Where it stands.
    pub node: &'a Node,
    pub keys: Keys<'a>,
    /// Its argument, if that is a text alone.
    pub short: Option<&'a Node>,
    pub is_optional: bool,
    pub variables: &'a Variables,
}

impl<'a> Call<'a> {
    /// The value of `key`, which may be written alone.
    fn main(&mut self, key: &str) -> Result<&'a Node, Problem> {
        let value = self.keys.take(key).or(self.short);
        value.map_or_else(|| self.node.wrong(format!("`{}` needs `{key}`", self.name)), Ok)
    }

    /// Checks for the `visible` and `notVisible` among `keys`.
    pub fn checks(
        variables: &Variables,
        keys: &mut Keys<'_>,
        timeout: Duration,
    ) -> Result<Vec<Command>, Problem> {
        let named = [("visible", true), ("notVisible", false)].into_iter();
        let given = named.filter_map(|(key, shown)| Some((keys.take(key)?, shown)));
        given
            .map(|(node, shown)| {
                Ok(Command::Check { selector: variables.selector(node)?, shown, timeout })
            })
            .collect()
    }

    pub fn commands(&mut self) -> Result<Vec<Command>, Problem> {
        let (variables, timeout) =
            (self.variables, if self.is_optional { OPTIONAL_TIMEOUT } else { TIMEOUT });
        let command = match self.name {
            "tapOn" | "longPressOn" => return self.taps(),
            "assertVisible" | "assertNotVisible" => Command::Check {
                selector: variables.take_selector(self.node, &mut self.keys, self.short)?,
                shown: self.name == "assertVisible",
                timeout,
            },
            "extendedWaitUntil" => {
                let given = variables.parse(self.keys.take("timeout"), "milliseconds")?;
                let timeout = given.map_or(TIMEOUT, Duration::from_millis).min(LONGEST_WAIT);
                let checks = Self::checks(variables, &mut self.keys, timeout)?;
                return if checks.is_empty() {
                    self.node.wrong("give `visible` or `notVisible`")
                } else {
                    Ok(checks)
                };
            }
            "inputText" => match variables.fill(self.main("text")?)? {
                Filled::Text(text) => Command::Type(text.to_string()),
                Filled::Secret(name) => Command::TypeSecret(name),
            },
            "eraseText" => {
                let count = self.keys.take("charactersToErase").or(self.short);
                Command::Erase(variables.parse(count, "a number of characters")?.unwrap_or(50))
            }
            "back" => Command::Back,
            "hideKeyboard" => Command::HideKeyboard,
            "pressKey" => match &*variables.text(self.main("key")?)?.to_lowercase() {
                "enter" => Command::Enter,
                "back" => Command::Back,
                "backspace" => Command::Erase(1),
                "home" => Command::Leave,
                other => {
                    return self
                        .node
                        .wrong(format!("Tandem does not support the key `{other:.60}`"));
                }
            },
            "scroll" => Command::Scroll(MIDDLE, Direction::Down),
            "scrollUntilVisible" => {
                self.keys.ignore(&["timeout", "speed", "visibilityPercentage", "centerElement"]);
                let direction =
                    self.keys.take("direction").map(|it| variables.direction(it)).transpose()?;
                Command::ScrollUntil(
                    variables.selector(self.main("element")?)?,
                    direction.unwrap_or(Direction::Down),
                )
            }
            "swipe" => self.swipe()?,
            "openLink" => {
                self.keys.ignore(&["autoVerify"]);
                match variables.text(self.main("link")?)? {
                    link if is_link(&link) => Command::Open(link),
                    _ => return self.node.wrong("expected a link such as `shop://cart`"),
                }
            }
            "setOrientation" => match &*variables.text(self.main("orientation")?)?.to_lowercase() {
                "portrait" => Command::Rotate(false),
                "landscape_left" | "landscape_right" => Command::Rotate(true),
                _ => {
                    return self.node.wrong("expected PORTRAIT, LANDSCAPE_LEFT or LANDSCAPE_RIGHT");
                }
            },
            name if NEEDLESS.contains(&name) => {
                self.keys.ignore(&["timeout", "path", "cropOn"]);
                return Ok(Vec::new());
            }
            name => {
                let Some((_, sample)) = SAMPLES.iter().find(|(random, _)| *random == name) else {
                    return self
                        .node
                        .wrong(format!("Tandem does not support the command `{name:.60}`"));
                };
                let length: Option<u8> = variables.parse(self.keys.take("length"), "a length")?;
                Command::Type(
                    sample.chars().cycle().take(length.map_or(sample.len(), usize::from)).collect(),
                )
            }
        };
        Ok(vec![command])
    }

    fn taps(&mut self) -> Result<Vec<Command>, Problem> {
        self.keys.ignore(&["retryTapIfNoChange", "waitUntilVisible", "delay"]);
        let times: u8 =
            self.variables.parse(self.keys.take("repeat"), "a number up to 255")?.unwrap_or(1);
        let spot = match self.keys.take("point") {
            Some(point) if self.keys.take("id").or(self.keys.take("text")).is_some() => {
                return point.wrong("Tandem does not support a `point` within a widget");
            }
            Some(point) => self.variables.point(point)?,
            None => {
                Spot::Widget(self.variables.take_selector(self.node, &mut self.keys, self.short)?)
            }
        };
        let tap = if self.name == "tapOn" { Command::Tap(spot) } else { Command::LongTap(spot) };
        Ok(vec![tap; times.into()])
    }

    /// A finger that goes up moves a list on downwards.
    fn swipe(&mut self) -> Result<Command, Problem> {
        self.keys.ignore(&["duration"]);
        let (spot, finger) = match (self.keys.take("start"), self.keys.take("end")) {
            (Some(start), Some(end)) => {
                match (self.variables.point(start)?, self.variables.point(end)?) {
                    (from @ Spot::Percent(x, y), Spot::Percent(to_x, to_y))
                    | (from @ Spot::Pixel(x, y), Spot::Pixel(to_x, to_y)) => {
                        let finger = match (to_x - x, to_y - y) {
                            (dx, dy) if dx.abs() > dy.abs() => {
                                if dx > 0 {
                                    Direction::Right
                                } else {
                                    Direction::Left
                                }
                            }
                            (_, dy) => {
                                if dy > 0 {
                                    Direction::Down
                                } else {
                                    Direction::Up
                                }
                            }
                        };
                        (from, finger)
                    }
                    _ => return end.wrong("give both points in percent, or both in pixels"),
                }
            }
            _ => {
                let from =
                    self.keys.take("from").map(|it| self.variables.selector(it)).transpose()?;
                (
                    from.map_or(MIDDLE, Spot::Widget),
                    self.variables.direction(self.main("direction")?)?,
                )
            }
        };
        let direction = match finger {
            Direction::Up => Direction::Down,
            Direction::Down => Direction::Up,
            Direction::Left => Direction::Right,
            Direction::Right => Direction::Left,
        };
        Ok(Command::Scroll(spot, direction))
    }
}
