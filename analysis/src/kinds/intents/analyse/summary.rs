//! What is known of each activity's Intent without running the app.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{ExtraType, Verdict};

/// An app's activities and their inputs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub package: String,
    pub version: Option<String>,
    /// Activities and aliases in the manifest's order, exported or not.
    pub activities: Vec<ActivitySummary>,
}

/// One activity or alias.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ActivitySummary {
    /// The name that starts it.
    pub name: String,
    pub exported: bool,
    /// Whether the manifest switches it off on every device.
    #[serde(skip_serializing_if = "is_default")]
    pub disabled: bool,
    /// What a caller must hold.
    #[serde(skip_serializing_if = "is_default")]
    pub permission: Option<String>,
    /// Whether its export looks intended; none if it is not exported or no manifest was read.
    #[serde(skip_serializing_if = "is_default")]
    pub verdict: Option<Verdict>,
    /// What its intent filters accept. Patterns are kept as written, such as `image/*`.
    pub declared: Inputs,
    /// What the app itself sends it.
    pub sent: Inputs,
    /// What its code reads, and the constants it compares that with.
    pub read: Inputs,
    /// The largest sets of inputs that are read on one way through its code.
    pub paths: Vec<Path>,
    /// Why `read` may lack something.
    #[serde(skip_serializing_if = "is_default")]
    pub gaps: BTreeSet<Gap>,
}

/// The parts of an Intent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inputs {
    #[serde(skip_serializing_if = "is_default")]
    pub actions: Values,
    #[serde(skip_serializing_if = "is_default")]
    pub categories: Values,
    /// MIME types.
    #[serde(skip_serializing_if = "is_default")]
    pub types: Values,
    /// The data URI as a whole.
    #[serde(skip_serializing_if = "is_default")]
    pub data: Values,
    #[serde(skip_serializing_if = "is_default")]
    pub schemes: Values,
    #[serde(skip_serializing_if = "is_default")]
    pub hosts: Values,
    #[serde(skip_serializing_if = "is_default")]
    pub ports: Values,
    /// For a filter's `pathPrefix`, `pathPattern` or `pathSuffix`, a path that matches it.
    #[serde(skip_serializing_if = "is_default")]
    pub paths: Values,
    /// The URI's query parameters, by name.
    #[serde(skip_serializing_if = "is_default")]
    pub queries: BTreeMap<String, Values>,
    /// Sorted by `inside`, then by key.
    #[serde(skip_serializing_if = "is_default")]
    pub extras: Vec<Extra>,
}

/// The values of one part of an Intent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Values {
    /// Whether values other than the constants matter too, as they do for any part that is read.
    pub any: bool,
    pub constants: BTreeSet<String>,
}

/// An extra.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Extra {
    pub key: String,
    /// The keys of the Bundles around it, outermost first.
    #[serde(skip_serializing_if = "is_default")]
    pub inside: Vec<String>,
    /// Every type it is read as. Empty if the code only asks whether it is there.
    pub types: BTreeSet<ExtraType>,
    /// Texts and decimal numbers. An ordering such as `> 9` gives a number on each side: 9 and 10.
    #[serde(skip_serializing_if = "is_default")]
    pub constants: BTreeSet<String>,
    /// The class that a Parcelable or Serializable is cast to, such as `android.net.Uri`.
    #[serde(skip_serializing_if = "is_default")]
    pub class: Option<String>,
}

/// Names one input.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Action,
    Category,
    Type,
    /// The URI as a whole, or whether there is one.
    Data,
    Scheme,
    Host,
    Port,
    Path,
    Query(String),
    /// The keys of the Bundles around it, then its own.
    Extra(Vec<String>),
}

/// Inputs that are read on one way through an activity's code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Path {
    /// The methods that read them, as `Class.method`.
    pub trace: Vec<String>,
    pub inputs: BTreeSet<Input>,
}

/// A reason why the analysis may have missed an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gap {
    /// Its class is in none of the DEX files.
    NoCode,
    /// It reads an extra whose key is not a constant.
    ComputedKey,
    /// The analysis reached its limit of work.
    TooComplex,
}

impl std::fmt::Display for Gap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::NoCode => "its class is not in the APK",
            Self::ComputedKey => "it reads an extra whose key is computed",
            Self::TooComplex => "its code is too large to follow to the end",
        })
    }
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Values {
    /// Whether nothing is known of this part.
    pub fn is_empty(&self) -> bool {
        !self.any && self.constants.is_empty()
    }
}

/// The field of `$inputs` for an input, borrowed in the given way.
macro_rules! part {
    ($inputs:ident, $input:ident, [$($borrow:tt)+], $key:ident => $query:expr) => {
        Some(match $input {
            Input::Action => $($borrow)+ $inputs.actions,
            Input::Category => $($borrow)+ $inputs.categories,
            Input::Type => $($borrow)+ $inputs.types,
            Input::Data => $($borrow)+ $inputs.data,
            Input::Scheme => $($borrow)+ $inputs.schemes,
            Input::Host => $($borrow)+ $inputs.hosts,
            Input::Port => $($borrow)+ $inputs.ports,
            Input::Path => $($borrow)+ $inputs.paths,
            Input::Query($key) => $query,
            Input::Extra(_) => return None,
        })
    };
}

impl Inputs {
    /// The values of any input but an extra.
    pub fn values(&self, input: &Input) -> Option<&Values> {
        part!(self, input, [&], key => self.queries.get(key)?)
    }

    pub(super) fn values_mut(&mut self, input: &Input) -> Option<&mut Values> {
        part!(self, input, [&mut], key => self.queries.entry(key.clone()).or_default())
    }

    /// The extras directly inside a Bundle.
    pub(super) fn extras_in(&self, bundle: &[String]) -> &[Extra] {
        let rest = &self.extras[self.extras.partition_point(|extra| *extra.inside < *bundle)..];
        &rest[..rest.partition_point(|extra| extra.inside == bundle)]
    }

    /// Sorts the extras, and merges those with one key.
    pub(super) fn sort(&mut self) {
        self.extras.sort_by(|a, b| (&a.inside, &a.key).cmp(&(&b.inside, &b.key)));
        self.extras.dedup_by(|next, kept| {
            let same = (&next.inside, &next.key) == (&kept.inside, &kept.key);
            if same {
                kept.types.append(&mut next.types);
                kept.constants.append(&mut next.constants);
                kept.class = kept.class.take().or(next.class.take());
            }
            same
        });
    }
}

impl std::fmt::Display for Input {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Action => "action",
            Self::Category => "category",
            Self::Type => "type",
            Self::Data => "data",
            Self::Scheme => "scheme",
            Self::Host => "host",
            Self::Port => "port",
            Self::Path => "path",
            Self::Query(name) => return write!(f, "query {name}"),
            Self::Extra(keys) => return write!(f, "extra {}", keys.join("/")),
        })
    }
}

impl Input {
    /// Those that every Intent can have.
    pub const FIELDS: [Self; 8] = [
        Self::Action,
        Self::Category,
        Self::Type,
        Self::Data,
        Self::Scheme,
        Self::Host,
        Self::Port,
        Self::Path,
    ];
}

impl Extra {
    /// Its name in a [`Path`].
    pub fn input(&self) -> Input {
        Input::Extra(self.inside.iter().chain([&self.key]).cloned().collect())
    }
}
