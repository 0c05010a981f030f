//! An episode: what was played from a reset app on, and what is known while it is played.

mod conditions;
mod knowledge;
mod prompts;
mod settle;
mod step;
mod timer;

pub use conditions::Conditions;
pub use knowledge::Knowledge;
pub use prompts::{Answer, PromptAnswers, is_excused, is_menu_to_blame};
pub use settle::{Extras, Look, ObserveOptions, Screenshots, Settled, Settler, Watch};
pub use step::{ObservationPair, Playback, Seen, StepResult, topics};
pub use timer::Limits;
