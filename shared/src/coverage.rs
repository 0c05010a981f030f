//! Which of an app's methods have run.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{blob::BlobId, stored::Stored};

/// The methods that count towards an app's coverage. Each is known by its position over all classes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MethodList {
    /// By name.
    pub classes: Vec<ClassMethods>,
}

/// One class, with the names of its source if there was a mapping file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClassMethods {
    /// Such as `org.example.Main$1`.
    pub name: String,
    /// Each with its descriptor, such as `onCreate(Landroid/os/Bundle;)V`.
    pub methods: Vec<String>,
}

impl Stored for MethodList {
    const WHAT: &'static str = "list of methods";
    const FORMAT: u32 = 1;
}

/// The methods that a shard has run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MethodsRun {
    /// The blob that holds the [`MethodList`].
    pub list: BlobId,
    /// When the shard began, in Unix milliseconds.
    pub began: u64,
    /// A time, and the methods that were first seen to have run by then.
    pub finds: Vec<(u64, Vec<u32>)>,
}

impl MethodsRun {
    /// Adds a later part of the same shard.
    pub fn extend(&mut self, later: Self) {
        if later.list != self.list {
            // Another release counts other methods, whose positions mean nothing here.
            *self = later;
            return;
        }
        let known: BTreeSet<_> = self.finds.iter().flat_map(|(_, ran)| ran).copied().collect();
        for (time, mut methods) in later.finds {
            methods.retain(|method| !known.contains(method));
            self.finds.extend((!methods.is_empty()).then_some((time, methods)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_released_list_is_still_read_and_written() {
        let golden = include_str!("../tests/golden/methods-1.json").trim_end();
        let list = MethodList::decode(golden.as_bytes()).unwrap();
        assert_eq!(list.classes[0].methods, ["<init>()V", "onCreate(Landroid/os/Bundle;)V"]);
        assert_eq!(list.encode().unwrap(), golden.as_bytes());
    }
}
