//! Finds the Intents that crash an app's exported activities.
//!
//! [`analyse`] reads from the app's code what each activity expects, [`model`] turns that into
//! Intents to send, and [`covering`] chooses few that hold every combination of a few values.

pub mod analyse;
pub mod covering;
pub mod model;
