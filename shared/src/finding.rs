//! Defects, with their evidence.

use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Serialize};

use crate::{
    action::Step,
    blob::fingerprint,
    crash::Crash,
    device::DeviceInfo,
    kinds::intents::Trigger,
    strategy::{Strategy, Topic},
    trace::Moment,
};

/// How far a finding can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It recurred on replay and with the devices' roles swapped, and not without its cause.
    Confirmed,
    /// Seen, but not confirmed. Never fails a campaign.
    Suspicion,
}

/// What went wrong, gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Symptom {
    Crash,
    NativeCrash,
    Anr,
    LeftApp,
    StuckLoading,
    WrongScreen,
    LostValue,
    MissingWidget,
    DuplicatedWidget,
    ChangedValue,
    ExtraWidget,
    Reordered,
    LostScroll,
    VanishedContent,
    LowContrast,
    Overlap,
    CutOff,
    Untranslated,
    HourFormat,
}

/// How a symptom affects the app.
#[derive(PartialEq)]
enum Class {
    Crash,
    Behaviour,
    Looks,
}

impl Symptom {
    /// The symptom's class, and its name in finding ids. Users keep ids, so a name never changes.
    fn facts(self) -> (Class, &'static str) {
        match self {
            Self::Crash => (Class::Crash, "Crash"),
            Self::NativeCrash => (Class::Crash, "NativeCrash"),
            Self::Anr => (Class::Crash, "Anr"),
            Self::LeftApp => (Class::Behaviour, "LeftApp"),
            Self::StuckLoading => (Class::Behaviour, "StuckLoading"),
            Self::WrongScreen => (Class::Behaviour, "WrongScreen"),
            Self::LostValue => (Class::Behaviour, "LostValue"),
            Self::MissingWidget => (Class::Behaviour, "MissingWidget"),
            Self::DuplicatedWidget => (Class::Behaviour, "DuplicatedWidget"),
            Self::ChangedValue => (Class::Behaviour, "ChangedValue"),
            Self::ExtraWidget => (Class::Behaviour, "ExtraWidget"),
            Self::Reordered => (Class::Looks, "Reordered"),
            Self::LostScroll => (Class::Looks, "LostScroll"),
            Self::VanishedContent => (Class::Looks, "VanishedContent"),
            Self::LowContrast => (Class::Looks, "LowContrast"),
            Self::Overlap => (Class::Looks, "Overlap"),
            Self::CutOff => (Class::Looks, "CutOff"),
            Self::Untranslated => (Class::Looks, "Untranslated"),
            Self::HourFormat => (Class::Looks, "HourFormat"),
        }
    }

    /// Whether the app goes on working as on the reference, and only looks wrong.
    pub fn is_cosmetic(self) -> bool {
        self.facts().0 == Class::Looks
    }

    /// Whether the process died or hung.
    pub fn is_crash(self) -> bool {
        self.facts().0 == Class::Crash
    }

    /// Whether only a setting that changes the app's looks can cause it. The other symptoms can
    /// follow from any setting that makes the app start a screen again.
    pub fn is_of_appearance(self) -> bool {
        matches!(
            self,
            Self::LowContrast
                | Self::Overlap
                | Self::CutOff
                | Self::Untranslated
                | Self::HourFormat
        )
    }

    /// Whether a list has the right rows, and only their order or position is wrong.
    pub fn is_arrangement(self) -> bool {
        matches!(self, Self::Reordered | Self::LostScroll)
    }

    /// Whether it takes a screenshot to see the symptom.
    pub fn needs_screenshot(self) -> bool {
        matches!(self, Self::VanishedContent | Self::LowContrast | Self::CutOff)
    }
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Crash => "Crash",
            Self::NativeCrash => "Native crash",
            Self::Anr => "Not responding",
            Self::LeftApp => "App closes",
            Self::StuckLoading => "Stuck loading",
            Self::WrongScreen => "Wrong screen",
            Self::LostValue => "Lost value",
            Self::MissingWidget => "Missing widget",
            Self::DuplicatedWidget => "Duplicated widget",
            Self::ChangedValue => "Changed value",
            Self::ExtraWidget => "Extra widget",
            Self::Reordered => "Reordered rows",
            Self::LostScroll => "Lost scroll position",
            Self::VanishedContent => "Vanished content",
            Self::LowContrast => "Unreadable text",
            Self::Overlap => "Overlapping labels",
            Self::CutOff => "Cut-off label",
            Self::Untranslated => "Untranslated label",
            Self::HourFormat => "Wrong hour format",
        })
    }
}

/// What is known about a difference before it is minimised: what it is, and where.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Site {
    pub symptom: Symptom,
    /// Names the screen; empty for a crash, which is the same wherever it happens.
    pub screen: String,
    /// Names the widget or its group; for a crash, the signature.
    pub widget: String,
}

impl Site {
    /// What stands for the widget where a menu or another pop-up closes.
    pub const POPUP: &str = "popup";

    /// The id of the finding at this site that strategies of these topics cause. A stack trace
    /// names its own cause, so a crash has one id in every kind of campaign.
    pub fn finding_id(&self, package: &str, causes: &BTreeSet<Topic>) -> String {
        let causes =
            causes.iter().filter(|_| !self.symptom.is_crash()).map(|topic| topic.id_name());
        fingerprint(
            [package, self.symptom.facts().1, &self.screen, &self.widget].into_iter().chain(causes),
        )
    }

    /// Whether the two are equal but for the state of their screen. One without ids is named by its
    /// icons, which change with its state and from one build to the next.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.symptom, &self.widget) == (other.symptom, &other.widget)
            && self.screen.split('#').next() == other.screen.split('#').next()
    }
}

/// One defect, however often it was seen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// The same for the same defect in every campaign: twelve hex digits.
    pub id: String,
    pub status: Status,
    pub kind: Symptom,
    pub package: String,
    /// The strategies that [`Self::steps`] needs. Empty for a crash that needs no setting change.
    pub strategies: Vec<Strategy>,
    pub title: String,
    pub expected: String,
    pub actual: String,
    /// The class of the activity that shows the defect, or that crashed.
    pub activity: String,
    pub site: Site,
    pub crash: Option<Crash>,
    /// Why a suspicion was not confirmed.
    pub doubt: Option<String>,
    pub occurrences: u64,
    /// The reproduction from a reset app, minimal once confirmed. The last step shows the defect.
    pub steps: Vec<Moment>,
    /// The device that showed it.
    pub device: DeviceInfo,
    /// The Intents that bring it on, if an `intents` campaign found it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub triggers: Vec<Trigger>,
    /// The last lines that the app logged on the mutant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub log: Vec<String>,
    /// In a report, the id of the finding whose mistake this one repeats.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeat_of: Option<String>,
}

impl Finding {
    /// The steps to play.
    pub fn script(&self) -> Vec<Step> {
        self.steps.iter().map(|moment| moment.step.clone()).collect()
    }

    /// Whether `seen`, from a replay of this finding's steps, is the same defect.
    pub fn recurs_as(&self, seen: &Self) -> bool {
        seen.site == self.site
            || (seen.site.is_like(&self.site) && seen.steps.len() == self.steps.len())
    }

    /// Takes in another record of the same id. The result does not depend on the order of merging.
    pub fn merge(&mut self, mut other: Self) {
        let rank = |finding: &Self| {
            let words: Vec<_> = finding.steps.iter().map(|moment| moment.text.clone()).collect();
            (
                finding.status,
                finding.strategies.clone(),
                words.len(),
                words,
                finding.device.serial.clone(),
            )
        };
        if rank(&other) < rank(self) {
            std::mem::swap(self, &mut other);
        }
        self.occurrences = self.occurrences.saturating_add(other.occurrences);
        self.triggers.append(&mut other.triggers);
        self.triggers = Trigger::distinct(std::mem::take(&mut self.triggers));
    }
}
