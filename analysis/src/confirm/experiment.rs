//! One play of a script that the confirmer asks for, and what came of it.

use tandem_shared::{action::Step, finding::Site};

use crate::episode::{ObserveOptions, Screenshots};

/// What an experiment is to find out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Whether the difference recurs.
    Replay,
    /// Whether it is there with no setting changed. The script holds events alone.
    Control,
    /// Whether it recurs with the second device as the reference.
    Swapped,
    /// Whether fewer steps show it, perhaps in a plainer state of the same screen.
    Shorter,
    /// Whether other steps show it just as it is.
    Variant,
    /// Whether the final steps show it, with a screenshot of each for the report.
    Evidence,
    /// Whether the reference ends up as the mutant did, if it taps another row on the way.
    OtherRow,
}

/// A script to play from a reset app.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Experiment {
    pub purpose: Purpose,
    pub script: Vec<Step>,
    /// The play ends at the first step that shows a difference here.
    pub site: Site,
}

impl Experiment {
    /// How carefully to watch the steps. The evidence alone has to show that the difference lasts.
    pub fn options(&self) -> ObserveOptions {
        let seeking = |patience| ObserveOptions::seeking(&self.site, patience);
        match self.purpose {
            Purpose::Replay => seeking(ObserveOptions::USUAL),
            Purpose::Swapped | Purpose::Shorter | Purpose::Variant => {
                seeking(ObserveOptions::SHORT)
            }
            Purpose::Control | Purpose::OtherRow => ObserveOptions::usual(Screenshots::None),
            Purpose::Evidence => {
                ObserveOptions { patience: ObserveOptions::LONG, screenshots: Screenshots::All }
            }
        }
    }
}

/// What an experiment showed.
#[derive(Clone, Debug, Default)]
pub(super) struct Outcome {
    /// The script, as far as it was played.
    pub script: Vec<Step>,
    /// Where the last step showed what the experiment was looking for, if it did.
    pub shown_at: Option<Site>,
    /// The devices ended up on different screens, with no crash.
    pub has_diverged: bool,
    /// Something was seen to vary by itself that was not known to.
    pub has_learnt: bool,
    /// What is now known to vary by itself explains the difference.
    pub is_noise: bool,
    /// The last screens are not those of the play that showed the difference before.
    pub has_varied: bool,
    /// The mutant says something that Tandem cannot read.
    pub has_foreign_message: bool,
    /// For evidence: its events, each time with another row in the place of one that was tapped.
    pub other_rows: Vec<Vec<Step>>,
}
