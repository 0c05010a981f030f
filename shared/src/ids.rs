//! Ids of screens, widgets and actions. Each is a hash of what it names, so devices agree on it.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub u64);

        impl fmt::LowerHex for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

ids! {
    /// Equal for two dumps that show the same.
    ContentId,
    /// Equal for two dumps that show the same but for their numbers, since clocks never stand still.
    OutlineId,
    /// Equal for screens that are built alike, whatever their content.
    LayoutId,
    /// An activity under one title, or a dialog or menu over it.
    ScreenId,
    /// A screen with one set of possible actions, such as a form before it is filled in.
    StateId,
    /// A widget, or a group of like widgets.
    WidgetId,
    /// One action on one screen.
    ActionId,
}
