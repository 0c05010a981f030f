//! `cmd trace`, which only JVM devices have.

use std::mem::take;

use super::Reply;
use crate::ui::Trace;

pub(super) fn run(trace: &mut Trace, arguments: &[&str]) -> Option<Reply> {
    match *arguments {
        ["start", package] => *trace = Trace::of(package),
        ["log", method, tag, message] => {
            if !trace.log(method, tag, message) {
                return Some(Reply::error(1, "Error: too many methods are logged"));
            }
        }
        ["methods"] => return Some(Reply::lines(take(&mut trace.methods))),
        ["extras"] => return Some(Reply::lines(take(&mut trace.extras))),
        _ => return None,
    }
    Some(Reply::silent())
}
