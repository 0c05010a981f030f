//! Text with `{placeholders}` for what differs from run to run.

use serde::Deserialize;
use tandem_shared::suggest;

const NAMES: [&str; 11] = [
    "serial", "port", "package", "activity", "apk", "apk_name", "out", "work", "seconds",
    "minutes", "seed",
];

/// The value of each placeholder in one run.
#[derive(Default)]
pub(crate) struct Values(pub Vec<(&'static str, String)>);

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Template(Vec<Part>);

#[derive(Clone, Debug)]
enum Part {
    Text(String),
    Placeholder(&'static str),
}

/// Only a word of small letters in braces is a placeholder, so JSON and `${HOME}` pass as they are.
impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut pieces = text.split('{');
        let mut parts = vec![Part::Text(pieces.next().unwrap_or_default().to_owned())];
        let is_word =
            |it: &str| !it.is_empty() && it.chars().all(|c| c.is_ascii_lowercase() || c == '_');
        for piece in pieces {
            let Some((word, rest)) = piece.split_once('}').filter(|(word, _)| is_word(word)) else {
                parts.push(Part::Text(format!("{{{piece}")));
                continue;
            };
            let Some(name) = NAMES.into_iter().find(|name| *name == word) else {
                return Err(match suggest::closest(word, NAMES) {
                    Some(name) => {
                        format!("`{{{word}}}` is no placeholder; did you mean `{{{name}}}`?")
                    }
                    None => {
                        format!("`{{{word}}}` is no placeholder; they are {}", NAMES.join(", "))
                    }
                });
            };
            parts.extend([Part::Placeholder(name), Part::Text(rest.to_owned())]);
        }
        Ok(Self(parts))
    }
}

impl Template {
    /// Fails with the name of a placeholder that has no value. A value is never read as a template.
    pub fn fill(&self, values: &Values) -> Result<String, &'static str> {
        let filled = self.0.iter().map(|part| match part {
            Part::Text(text) => Ok(text.as_str()),
            Part::Placeholder(name) => {
                values.0.iter().find(|value| value.0 == *name).map(|value| &*value.1).ok_or(*name)
            }
        });
        filled.collect()
    }

    /// The text, if it is the same in every run.
    pub(super) fn constant(&self) -> Option<String> {
        self.fill(&Values::default()).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_and_other_braces_stay_as_they_are() {
        let template =
            Template::try_from(r#"{"a": "{package}"} ${HOME} {seed}{"#.to_owned()).unwrap();
        let values = Values(vec![("package", "{seed}".into()), ("seed", "7".into())]);
        assert_eq!(template.fill(&values).unwrap(), r#"{"a": "{seed}"} ${HOME} 7{"#);
        assert_eq!(template.fill(&Values::default()), Err("package"));
    }
}
