//! ICCBot's `ComponentModel.json` and ICTDroid's `paramSummary.json`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    ActivitySummary, Element, Extra, ExtraType, Input, Inputs, Path, Shape, Summary, Values,
    summary::is_default,
};

const ANY: &str = "notEmpty";
const SCOPES: [&str; 3] = ["manifest", "sendIntent", "recvIntent"];
const MAX_MIB: usize = 8;
/// Each extra repeats the keys of the Bundles around it.
const MAX_NESTING: usize = 8;
const LONGEST_BUNDLE_KEY: usize = 512;

/// Why one of ICCBot's files cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum IccbotError {
    #[error("this is no {file}: {cause}")]
    Malformed { file: &'static str, cause: serde_json::Error },
    #[error(
        "a Bundle of {0} is nested more than {MAX_NESTING} deep, or has a key of over {LONGEST_BUNDLE_KEY} bytes"
    )]
    TooDeep(String),
    #[error("{0} is larger than {MAX_MIB} MiB")]
    TooLarge(&'static str),
}

type Scoped<T> = BTreeMap<String, Vec<T>>;

#[derive(Serialize, Deserialize)]
struct Model {
    package: String,
    #[serde(default)]
    version: Option<String>,
    components: Vec<Component>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Component {
    class_name: String,
    /// Older releases of ICCBot leave it out.
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(default)]
    full_value_set: ValueSet,
    /// This and the next two are ours: the format has no place for them.
    exported: Option<bool>,
    #[serde(default, skip_serializing_if = "is_default")]
    uris: Scoped<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    queries: BTreeMap<String, Scoped<String>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct ValueSet {
    #[serde(skip_serializing_if = "is_default")]
    actions: Scoped<String>,
    #[serde(skip_serializing_if = "is_default")]
    categories: Scoped<String>,
    #[serde(skip_serializing_if = "is_default")]
    types: Scoped<String>,
    #[serde(skip_serializing_if = "is_default")]
    datas: BTreeMap<String, Scoped<String>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    extras: Scoped<Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    #[serde(default)]
    name: String,
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    id: i64,
    #[serde(default)]
    parent_id: i64,
    #[serde(skip_serializing_if = "is_default")]
    obj_name: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    values: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    body: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct PathEntry {
    #[serde(default)]
    id: String,
    #[serde(default)]
    trace: String,
    params: Vec<String>,
}

const URI_PARTS: [(&str, Input); 4] = [
    ("schemes", Input::Scheme),
    ("hosts", Input::Host),
    ("ports", Input::Port),
    ("paths", Input::Path),
];

impl Summary {
    /// Reads the text of a `ComponentModel.json`, and of its `paramSummary.json` if there is one.
    /// Where the file does not say, an activity counts as exported if it has a filter.
    pub fn from_iccbot(
        component_model: &str,
        param_summary: Option<&str>,
    ) -> Result<Self, IccbotError> {
        fn parse<T: serde::de::DeserializeOwned>(
            file: &'static str,
            text: &str,
        ) -> Result<T, IccbotError> {
            if text.len() > MAX_MIB << 20 {
                return Err(IccbotError::TooLarge(file));
            }
            serde_json::from_str(text).map_err(|cause| IccbotError::Malformed { file, cause })
        }
        let model: Model = parse("ComponentModel.json", component_model)?;
        let mut paths: BTreeMap<String, Vec<PathEntry>> =
            parse("paramSummary.json", param_summary.unwrap_or("{}"))?;
        let activities = (model.components.into_iter())
            .filter(|component| component.kind.as_ref().is_none_or(|kind| kind == "a"))
            .map(|component| {
                let [declared, sent, read] = SCOPES.map(|scope| component.inputs(scope));
                let name = component.class_name;
                let too_deep = || IccbotError::TooDeep(name.clone());
                let declared = declared.ok_or_else(too_deep)?;
                let paths = paths.remove(&name).unwrap_or_default();
                Ok(ActivitySummary {
                    exported: component.exported.unwrap_or(!is_default(&declared)),
                    declared,
                    sent: sent.ok_or_else(too_deep)?,
                    read: read.ok_or_else(too_deep)?,
                    paths: paths
                        .iter()
                        .map(PathEntry::read)
                        .collect::<Option<_>>()
                        .ok_or_else(too_deep)?,
                    name,
                    ..ActivitySummary::default()
                })
            });
        let activities = activities.collect::<Result<_, _>>()?;
        Ok(Self { package: model.package, version: model.version, activities })
    }

    /// The contents of `ComponentModel.json`.
    pub fn component_model(&self) -> impl Serialize + use<> {
        let components = self.activities.iter().map(Component::of).collect();
        Model { package: self.package.clone(), version: self.version.clone(), components }
    }

    /// The contents of `paramSummary.json`.
    pub fn param_summary(&self) -> impl Serialize + use<> {
        let with_paths = self.activities.iter().filter(|activity| !activity.paths.is_empty());
        let entries = with_paths.map(|activity| {
            let paths = activity.paths.iter().enumerate();
            let paths = paths.map(|(number, path)| PathEntry::of(number, path, &activity.read));
            (activity.name.clone(), paths.collect::<Vec<_>>())
        });
        entries.collect::<BTreeMap<_, _>>()
    }
}

fn can_nest<'a>(mut bundles: impl ExactSizeIterator<Item = &'a str>) -> bool {
    bundles.len() <= MAX_NESTING && bundles.all(|key| key.len() <= LONGEST_BUNDLE_KEY)
}

/// What ICCBot writes for a value that it could not work out.
fn is_noise(value: &str) -> bool {
    ["mHost", "mPort", "mPath", "mSheme", "mScheme", "null", ANY].contains(&value)
        || value.starts_with("new ")
        || value.starts_with("newarray ")
}

/// The format has no extra without a type.
fn type_names(extra: &Extra) -> Vec<String> {
    let assumed = extra.types.is_empty().then_some(Element::String.into());
    extra.types.iter().chain(&assumed).map(ExtraType::to_string).collect()
}

impl Component {
    fn of(activity: &ActivitySummary) -> Self {
        let scopes =
            || SCOPES.into_iter().zip([&activity.declared, &activity.sent, &activity.read]);
        let scoped = |input: &Input| -> Scoped<String> {
            let lists = scopes().filter_map(|(scope, inputs)| {
                let values = inputs.values(input).filter(|values| !values.is_empty())?;
                let any = values.any.then(|| ANY.to_owned());
                Some((scope.to_owned(), values.constants.iter().cloned().chain(any).collect()))
            });
            lists.collect()
        };
        let mut id = 0;
        let extras = scopes().filter(|(_, inputs)| !inputs.extras.is_empty());
        let datas = URI_PARTS.iter().map(|(name, input)| (name.to_string(), scoped(input)));
        let queries = activity.read.queries.keys();
        Self {
            class_name: activity.name.clone(),
            kind: Some("a".into()),
            exported: Some(activity.exported),
            uris: scoped(&Input::Data),
            queries: queries.map(|key| (key.clone(), scoped(&Input::Query(key.clone())))).collect(),
            full_value_set: ValueSet {
                actions: scoped(&Input::Action),
                categories: scoped(&Input::Category),
                types: scoped(&Input::Type),
                datas: datas.filter(|(_, lists)| !lists.is_empty()).collect(),
                extras: extras
                    .map(|(scope, inputs)| (scope.into(), Entry::list(inputs, &[], &mut id)))
                    .collect(),
            },
        }
    }

    /// None if its Bundles are nested too deep.
    fn inputs(&self, scope: &str) -> Option<Inputs> {
        let (set, mut inputs) = (&self.full_value_set, Inputs::default());
        let plain = [
            (Input::Action, &set.actions),
            (Input::Category, &set.categories),
            (Input::Type, &set.types),
            (Input::Data, &self.uris),
        ];
        let parts =
            URI_PARTS.into_iter().filter_map(|(name, input)| Some((input, set.datas.get(name)?)));
        let queries = self.queries.iter().map(|(key, lists)| (Input::Query(key.clone()), lists));
        for (input, lists) in plain.into_iter().chain(parts).chain(queries) {
            if let Some(list) = lists.get(scope)
                && let Some(values) = inputs.values_mut(&input)
            {
                // In a filter, ICCBot writes an attribute that is missing as empty.
                let given = list.iter().filter(|value| !value.is_empty() || scope != "manifest");
                let (noise, constants): (BTreeSet<_>, _) =
                    given.cloned().partition(|value| is_noise(value));
                *values = Values { any: !noise.is_empty(), constants };
            }
        }
        Entry::read(set.extras.get(scope).map_or(&[], Vec::as_slice), &[], &mut inputs.extras)?;
        inputs.sort();
        Some(inputs)
    }
}

impl Entry {
    /// The extras inside one Bundle, an entry for each of their types. `id` is the last one given.
    fn list(inputs: &Inputs, inside: &[String], id: &mut i64) -> Vec<Self> {
        let parent_id = if inside.is_empty() { 0 } else { *id };
        let mut entries = Vec::new();
        for extra in inputs.extras_in(inside) {
            let names = type_names(extra);
            let holder = names.iter().position(|name| name == "Bundle").unwrap_or(0);
            for (position, kind) in names.into_iter().enumerate() {
                *id += 1;
                let keys = [inside, std::slice::from_ref(&extra.key)].concat();
                entries.push(Self {
                    name: extra.key.clone(),
                    kind,
                    id: *id,
                    parent_id,
                    obj_name: extra.class.clone(),
                    values: extra.constants.iter().cloned().collect(),
                    body: if position == holder {
                        Self::list(inputs, &keys, id)
                    } else {
                        Vec::new()
                    },
                });
            }
        }
        entries
    }

    fn read(entries: &[Self], inside: &[String], extras: &mut Vec<Extra>) -> Option<()> {
        for entry in entries {
            can_nest(inside.iter().map(String::as_str)).then_some(())?;
            // What `getExtras()` returned is written as an extra of its own.
            if entry.kind == "Extras" {
                Self::read(&entry.body, inside, extras)?;
                continue;
            }
            let kind = entry.kind.parse::<ExtraType>().ok();
            let constants = entry.values.iter().filter_map(|value| constant(value, kind));
            extras.push(Extra {
                key: entry.name.clone(),
                inside: inside.to_vec(),
                types: kind.into_iter().collect(),
                constants: constants.collect(),
                class: entry.obj_name.clone(),
            });
            Self::read(&entry.body, &[inside, std::slice::from_ref(&entry.name)].concat(), extras)?;
        }
        Some(())
    }
}

/// Numbers come as Soot prints them, such as `-1L`.
fn constant(value: &str, kind: Option<ExtraType>) -> Option<String> {
    use Element::{Boolean, Double, Float, Long};
    let value = match kind {
        _ if is_noise(value) => return None,
        Some(ExtraType { element: Boolean, .. }) => return None,
        Some(ExtraType { element: Long | Float | Double, shape: Shape::Single }) => value
            .strip_suffix(['L', 'F', 'D'])
            .filter(|number| number.parse::<f64>().is_ok())
            .unwrap_or(value),
        _ => value,
    };
    Some(value.to_owned())
}

impl PathEntry {
    fn of(number: usize, path: &Path, read: &Inputs) -> Self {
        let has_query = path.inputs.iter().any(|input| matches!(input, Input::Query(_)));
        let fields = Input::FIELDS
            .into_iter()
            .filter(|input| path.inputs.contains(input) || (*input == Input::Data && has_query));
        let mut params: Vec<_> = fields.map(|field| field.to_string()).collect();
        Self::extras(path, read, &mut params);
        Self { id: format!("path{number}"), trace: path.trace.join(";"), params }
    }

    /// The inputs are sorted, so a Bundle comes right before what it holds.
    fn extras(path: &Path, read: &Inputs, params: &mut Vec<String>) {
        let extras = path.inputs.iter().filter_map(|input| match input {
            Input::Extra(keys) => Some(keys.as_slice()),
            _ => None,
        });
        let (mut extras, mut open): (_, &[String]) = (extras.peekable(), &[]);
        while let Some(keys) = extras.next() {
            let Some((key, inside)) = keys.split_last() else { continue };
            if extras.peek().is_some_and(|next| next.starts_with(keys)) {
                continue;
            }
            let shared = open.iter().zip(inside).take_while(|(a, b)| a == b).count();
            params.extend(open[shared..].iter().map(|_| ")".into()));
            params.extend(
                inside[shared..].iter().flat_map(|key| [format!("Bundle-{key}"), "(".into()]),
            );
            open = inside;
            let siblings = read.extras_in(inside);
            let found = siblings.binary_search_by(|extra| extra.key.cmp(key));
            let names = found.map_or(type_names(&Extra::default()), |at| type_names(&siblings[at]));
            params.push(format!("{}-{key}", names[0]));
        }
        params.extend(open.iter().map(|_| ")".into()));
    }

    fn read(&self) -> Option<Path> {
        let trace = self.trace.split(';').filter(|method| !method.is_empty());
        let mut path = Path { trace: trace.map(str::to_owned).collect(), ..Path::default() };
        // Each is a Bundle's key, or none for the extras as a whole.
        let (mut open, mut last) = (Vec::new(), None);
        for param in self.params.iter().map(|param| param.trim()) {
            match param.split_once('-') {
                None if param == "(" => open.push(last.take()),
                None if param == ")" => drop(open.pop()),
                None => path
                    .inputs
                    .extend(Input::FIELDS.into_iter().find(|field| field.to_string() == param)),
                Some(("Extras", _)) => last = None,
                Some((_, key)) => {
                    let keys = open.iter().flatten().chain([&key]).map(|key| key.to_string());
                    path.inputs.insert(Input::Extra(keys.collect()));
                    last = Some(key);
                }
            }
            can_nest(open.iter().map(|key| key.unwrap_or_default())).then_some(())?;
        }
        Some(path)
    }
}
