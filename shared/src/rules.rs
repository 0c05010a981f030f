//! Rules that keep an explorer out of tarpits: what `tandem tarpits` writes and a campaign reads.

use serde::{Deserialize, Serialize};

use crate::{campaign::WidgetPattern, stored::Stored};

/// Picks out screens. Every part that is given must fit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScreenPattern {
    /// The activity's class, in which `*` stands for any run of characters.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub activity: String,
    /// Widgets that are all on the screen.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shows: Vec<WidgetPattern>,
    /// VET's digest of the screen's structure, as Tandem sees it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
}

/// One thing to avoid.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "rule", rename_all = "snake_case", deny_unknown_fields)]
pub enum Rule {
    /// Leave this widget alone on this screen.
    Block { screen: ScreenPattern, widget: WidgetPattern },
    /// Restart the app on reaching this screen.
    Restart { screen: ScreenPattern },
}

impl Rule {
    /// Where it applies.
    pub fn screen(&self) -> &ScreenPattern {
        let (Self::Block { screen, .. } | Self::Restart { screen }) = self;
        screen
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Block { widget, .. } => write!(f, "Block {widget}")?,
            Self::Restart { .. } => f.write_str("Restart the app")?,
        }
        let screen = self.screen();
        if !screen.activity.is_empty() {
            write!(f, " in {}", screen.activity.rsplit('.').next().unwrap_or_default())?;
        }
        if !screen.shows.is_empty() {
            let shows: Vec<_> = screen.shows.iter().map(WidgetPattern::to_string).collect();
            write!(f, " when it shows {}", shows.join(", "))?;
        }
        screen.digest.iter().try_for_each(|digest| write!(f, " on the screen {digest}"))
    }
}

/// A rules file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RuleSet {
    /// Those of the costliest tarpit come first.
    pub rules: Vec<Rule>,
}

impl Stored for RuleSet {
    const WHAT: &'static str = "rules file";
    const FORMAT: u32 = 1;
}
