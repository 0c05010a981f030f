//! Reads an app's DEX files as one program.
//!
//! Every read is checked. The parts of a sound file do not overlap, so a file that asks for several
//! times its own size in reading is refused, and time and memory stay linear.

mod code;
mod file;
mod program;

pub(crate) use code::{Code, Dispatch, Numeric, Op, Register, Test};
pub(crate) use program::*;
