//! Makes an activity's model from its summary, of values that can be sent.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use super::{
    cell::{Part, Value},
    inputs::IntentModel,
    send::{OTHER_HOST, literal, sent_type},
};
use crate::kinds::intents::analyse::{
    ActivitySummary, Element, Extra, ExtraType, Input, Inputs, Shape, Values,
};

/// Of one input. Rows grow with a power of their number.
const MAX_CONSTANTS: usize = 24;
/// These and the next keep a row's command within what adb takes.
const MAX_EXTRAS: usize = 40;
const MAX_NAMES: usize = 10;
const LONGEST_TEXT: usize = 120;
/// Of an extra and the Bundles around it.
pub(super) const MAX_DEPTH: usize = 8;

/// What there is to send Intents with.
#[derive(Clone, Copy, Debug)]
pub(super) struct Means {
    /// The lowest level of the devices.
    pub api: u32,
    pub sender: bool,
}

pub(super) struct Built {
    pub model: IntentModel,
    /// The columns that meet in the code.
    pub groups: Vec<BTreeSet<usize>>,
    /// What was left out, and why.
    pub unvaried: Vec<String>,
}

struct Builder<'a> {
    /// What the code reads comes first, and so is the last to be left out.
    scopes: [&'a Inputs; 3],
    means: Means,
    model: IntentModel,
    unvaried: Vec<String>,
}

pub(super) fn build(activity: &ActivitySummary, means: Means) -> Built {
    let mut builder = Builder {
        scopes: [&activity.read, &activity.declared, &activity.sent],
        means,
        model: IntentModel::new(&activity.name),
        unvaried: activity
            .gaps
            .iter()
            .map(|gap| format!("some inputs are unknown: {gap}"))
            .collect(),
    };
    builder.field(Part::Action, |inputs| &inputs.actions);
    builder.field(Part::Type, |inputs| &inputs.types);
    builder.uri();
    builder.categories();
    builder.extras();
    let Builder { model, unvaried, .. } = builder;
    Built { groups: groups(&model, activity), model, unvaried }
}

/// Adds an extra, or a type to one. Gives its column and its new levels, or None if the model lacks
/// the Bundle around it.
pub(super) fn add_extra(
    model: &mut IntentModel,
    extra: &Extra,
    means: Means,
) -> Option<(usize, Range<u16>)> {
    let none = Inputs::default();
    let keys = [&extra.inside[..], std::slice::from_ref(&extra.key)].concat();
    model.position(&Part::Extra(keys.clone(), None).gate()?).filter(|_| is_usable(&extra.key))?;
    let mut builder =
        Builder { scopes: [&none; 3], means, model: model.clone(), unvaried: Vec::new() };
    builder.extra(&keys, &[extra]);
    let new = builder.model.columns.pop()?;
    let (column, first) = match model.extra(&keys) {
        Some(column) => (column, model.columns[column].retype(new)),
        None => {
            model.columns.push(new);
            (model.columns.len() - 1, 0)
        }
    };
    Some((column, first..model.levels(column).end))
}

fn is_usable(text: &str) -> bool {
    text.len() <= LONGEST_TEXT && !text.contains('\0')
}

fn uri_parts(inputs: &Inputs) -> bool {
    let parts = [&inputs.schemes, &inputs.hosts, &inputs.ports, &inputs.paths];
    parts.iter().any(|values| !values.is_empty()) || !inputs.queries.is_empty()
}

impl<'a> Builder<'a> {
    fn constants(&self, of: impl Fn(&'a Inputs) -> &'a Values) -> Vec<String> {
        self.scopes.iter().flat_map(|inputs| of(inputs).constants.iter().cloned()).collect()
    }

    /// The first `most` that can be sent, each once. The rest are noted.
    fn first(&mut self, most: usize, what: &str, texts: Vec<String>) -> Vec<String> {
        let mut seen = BTreeSet::new();
        let distinct = texts.into_iter().filter(|text| seen.insert(text.clone()));
        let mut kept: Vec<_> = distinct.filter(|text| is_usable(text)).collect();
        kept.truncate(most);
        if kept.len() < seen.len() {
            let (left, all) = (seen.len() - kept.len(), seen.len());
            self.unvaried.push(format!("{left} of the {all} {what}: too many, or too long"));
        }
        kept
    }

    fn texts(&mut self, part: &Part, constants: Vec<String>) -> Vec<Value> {
        let kept = self.first(MAX_CONSTANTS, &format!("values of {}", part.words().1), constants);
        kept.iter().map(|text| Value::text(text)).collect()
    }

    fn add(&mut self, part: Part, constants: Vec<String>, odd: &[Value]) {
        let constants = self.texts(&part, constants);
        self.model.add(part, [&[Value::Other], &constants[..], odd].concat());
    }

    fn field(&mut self, part: Part, of: fn(&Inputs) -> &Values) {
        let is_read = !of(self.scopes[0]).is_empty();
        self.add(part, self.constants(of), if is_read { &[Value::Empty] } else { &[] });
    }

    fn uri(&mut self) {
        self.add(Part::Data, self.constants(|inputs| &inputs.data), &[]);
        if self.scopes[0].data.is_empty() && !self.scopes.iter().any(|inputs| uri_parts(inputs)) {
            return;
        }
        let mut schemes = self.constants(|inputs| &inputs.schemes);
        schemes.retain(|scheme| !scheme.is_empty() && !scheme.contains([':', '/', '?', '#']));
        if schemes.is_empty() {
            // Code that takes any URI mostly hands it to a ContentResolver, which knows these two.
            schemes.extend(["content", "file"].map(String::from));
        }
        self.add(Part::Scheme, schemes, &[Value::Null]);

        let hosts = self.constants(|inputs| &inputs.hosts);
        let mut hosts: Vec<_> = hosts.iter().map(|host| host.replace('*', "tandem")).collect();
        let mut ports = self.constants(|inputs| &inputs.ports);
        ports.retain(|port| port.parse::<u32>().is_ok());
        if ports.is_empty() && self.scopes[0].ports.any {
            ports.push("8080".into());
        }
        let names = hosts.iter().map(String::as_str).take(MAX_CONSTANTS).chain([OTHER_HOST]);
        let both = names.flat_map(|host| ports.iter().map(move |port| format!("{host}:{port}")));
        hosts.extend(both.collect::<Vec<_>>());
        self.add(Part::Authority, hosts, &[Value::Null]);

        // A path that starts with two slashes would be taken for a host.
        let rooted = |path: &String| format!("/{}", path.trim_start_matches('/'));
        let paths = self.constants(|inputs| &inputs.paths);
        let paths = paths.iter().filter(|path| !path.is_empty()).map(rooted).collect();
        self.add(Part::Path, paths, &[Value::Empty, Value::Opaque]);

        let names = self.scopes.iter().flat_map(|inputs| inputs.queries.keys().cloned()).collect();
        for name in self.first(MAX_NAMES, "query parameters", names) {
            let values = self.scopes.iter().filter_map(|inputs| inputs.queries.get(&name));
            let constants = values.flat_map(|values| values.constants.iter().cloned()).collect();
            self.add(Part::Query(name), constants, &[Value::Empty]);
        }
    }

    fn categories(&mut self) {
        let names = self.constants(|inputs| &inputs.categories);
        if self.scopes[0].categories.is_empty() {
            return;
        }
        self.model.add(Part::Categories, [Value::Present]);
        for name in self.first(MAX_NAMES, "categories", names) {
            self.model.add(Part::Category(name), [Value::text("true")]);
        }
    }

    fn extras(&mut self) {
        let empty = self.means.sender.then_some(Value::Empty);
        self.model.add(Part::Extras, [Value::Other].into_iter().chain(empty));
        let all: Vec<_> = self.scopes.into_iter().flat_map(|inputs| &inputs.extras).collect();
        self.bundle(&[], &all, MAX_EXTRAS);
    }

    /// Adds at most `most` of the extras that lie directly in the Bundle at `around`.
    fn bundle(&mut self, around: &[String], records: &[&Extra], most: usize) {
        let key_of = |extra: &Extra| extra.inside.get(around.len()).unwrap_or(&extra.key).clone();
        let mut by_key = BTreeMap::<_, Vec<_>>::new();
        records.iter().for_each(|extra| by_key.entry(key_of(extra)).or_default().push(*extra));
        for key in self.first(most, "extras", records.iter().map(|it| key_of(it)).collect()) {
            self.extra(&[around, std::slice::from_ref(&key)].concat(), &by_key[&key]);
        }
    }

    /// `records` are what is known of the extra, and of those inside it.
    fn extra(&mut self, keys: &[String], records: &[&Extra]) {
        let (own, inside): (Vec<&Extra>, Vec<_>) =
            records.iter().partition(|extra| extra.inside.len() < keys.len());
        let mut types: Vec<_> = own.iter().flat_map(|extra| extra.types.iter().copied()).collect();
        let main = match inside.is_empty() {
            true => types.first().copied().unwrap_or(Element::String.into()),
            false => Element::Bundle.into(),
        };
        types.push(main);
        types.sort_by_key(|kind| (*kind != main, *kind));
        types.dedup();
        let part = Part::Extra(keys.to_vec(), Some(main));
        let constants = own.iter().flat_map(|extra| extra.constants.iter().cloned()).collect();
        let constants =
            self.first(MAX_CONSTANTS, &format!("values of {}", part.words().1), constants);
        let class = own.iter().find_map(|extra| extra.class.as_deref());
        let mut values = Vec::new();
        for kind in types {
            let (typed, lack) = self.values_of(kind, class, &constants);
            values.extend(typed.into_iter().map(|value| match kind == main {
                true => value,
                false => Value::As(kind, Box::new(value)),
            }));
            self.unvaried.extend(lack.map(|why| format!("{}: {why}", part.words().1)));
        }
        // To the getter of a number, null is one more wrong type.
        let is_object = main.shape != Shape::Single || !is_primitive(main.element);
        values.extend(is_object.then_some(Value::Null));
        let (_, noun) = part.words();
        self.model.add(part, values.into_iter().chain([Value::WrongType]));
        let room = (2 * MAX_EXTRAS).saturating_sub(self.model.columns.len());
        if self.means.sender && keys.len() < MAX_DEPTH {
            self.bundle(keys, &inside, room.min(MAX_NAMES));
        } else if !inside.is_empty() {
            let keys: BTreeSet<_> = inside.iter().map(|extra| &extra.key).collect();
            let some: Vec<_> = keys.into_iter().take(MAX_NAMES).collect();
            self.unvaried.push(format!("the extras inside {noun}, such as {some:?}"));
        }
    }

    /// The values of one type, and why the proper ones are not among them.
    fn values_of(
        &self,
        kind: ExtraType,
        class: Option<&str>,
        constants: &[String],
    ) -> (Vec<Value>, Option<String>) {
        let lacks_class = |sendable: &[&str]| {
            let class = class.filter(|class| !sendable.contains(class))?;
            Some(format!("a {class} cannot be made, so other classes stand in"))
        };
        if kind == Element::Parcelable.into() {
            let lack = lacks_class(&["android.net.Uri", "android.content.ComponentName"]);
            return (vec![Value::Uri, Value::ComponentName], lack);
        }
        let only = "so it is only left out or given a wrong type";
        let Means { api, sender } = self.means;
        match sent_type(kind) {
            None => return (Vec::new(), Some(format!("a {kind} cannot be sent, {only}"))),
            Some(sent) if !sender && sent.flag(api).is_none() => {
                return (Vec::new(), Some(format!("a {kind} needs `intents.sender`, {only}")));
            }
            Some(_) => {}
        }
        let with_null = (sender && kind.shape == Shape::ArrayList).then_some(Value::OneNull);
        if kind.element == Element::Parcelable {
            let values = [Value::Uri, Value::Other, Value::Empty].into_iter().chain(with_null);
            return (values.collect(), lacks_class(&["android.net.Uri"]));
        }
        let usual: &[&str] = match (kind.shape, kind.element) {
            (Shape::Single, Element::Boolean) => &["true", "false"],
            (Shape::Single, Element::Int) => &["1", "0", "-1", "2147483647"],
            (Shape::Single, Element::Long) => &["1", "0", "-1", "9223372036854775807"],
            (Shape::Single, Element::Char) => &["97", "0"],
            (Shape::Single, element) if is_primitive(element) => &["1", "0", "-1"],
            _ => &[],
        };
        let texts = constants.iter().map(String::as_str).chain(usual.iter().copied());
        let literals = texts.filter_map(|text| literal(kind, text).ok());
        let mut values: Vec<_> = literals.map(|text| Value::text(&text)).collect();
        if usual.is_empty() {
            values.insert(0, Value::Other);
            values.push(Value::Empty);
            values.extend(with_null);
        }
        let is_serializable = kind.element == Element::Serializable;
        (values, lacks_class(&["java.lang.String"]).filter(|_| is_serializable))
    }
}

fn is_primitive(element: Element) -> bool {
    (Element::Boolean..=Element::Double).contains(&element)
}

/// The inputs of each path, the URI's parts, and the categories; none that lies within another.
fn groups(model: &IntentModel, activity: &ActivitySummary) -> Vec<BTreeSet<usize>> {
    let columns = |wanted: &dyn Fn(&Part) -> bool| -> BTreeSet<usize> {
        (0..model.columns.len()).filter(|&at| wanted(&model.columns[at].part)).collect()
    };
    let is = |input: &Input, part: &Part| match (input, part) {
        (Input::Action, Part::Action)
        | (Input::Type, Part::Type)
        | (Input::Data, Part::Data)
        | (Input::Scheme, Part::Scheme)
        | (Input::Host | Input::Port, Part::Authority)
        | (Input::Path, Part::Path)
        | (Input::Category, Part::Categories | Part::Category(_)) => true,
        (Input::Query(read), Part::Query(name)) => read == name,
        (Input::Extra(read), Part::Extra(keys, _)) => read.starts_with(keys),
        _ => false,
    };
    let paths = activity.paths.iter();
    let mut all: BTreeSet<_> =
        paths.map(|path| columns(&|part| path.inputs.iter().any(|it| is(it, part)))).collect();
    all.insert(columns(&|part| uri_parts(&activity.read) && part.gate() == Some(Part::Data)));
    all.insert(columns(&|part| matches!(part, Part::Category(_))));
    let is_within = |group: &BTreeSet<_>| all.iter().any(|it| it != group && it.is_superset(group));
    all.iter().filter(|group| !is_within(group)).cloned().collect()
}
