//! What an app puts in the Intents that it makes.

use super::{
    index::INTENT,
    reads::extra_type,
    state::{Call, Flow},
    value::{Atom, Value},
};
use crate::dex::Numeric;
use crate::kinds::intents::analyse::{Element, ExtraType, Input};

impl Flow<'_> {
    pub(super) fn build_intent(&mut self, name: &str, call: &Call) -> Option<Value> {
        let (program, intent) = (self.program, call.argument(0));
        let prototype = program.prototype(call.method.signature);
        if matches!(name, "<init>" | "putExtras" | "replaceExtras") {
            self.copy_into(intent, call.argument(1));
        }
        if self.activity.is_none() {
            let parameters = prototype.parameters.iter().map(|name| program.text(*name));
            self.describe_intent(name, &parameters.collect::<Vec<_>>(), call);
        }
        let is_setter = ["set", "put", "add"].iter().any(|verb| name.starts_with(verb));
        (is_setter && program.text(prototype.returns) == INTENT).then_some(intent)
    }

    fn describe_intent(&mut self, name: &str, parameters: &[&str], call: &Call) {
        const STRING: &str = "Ljava/lang/String;";
        let (intent, last) = (call.argument(0), call.argument(parameters.len()));
        let targets = match (name, parameters) {
            ("<init>" | "setClass", [.., "Ljava/lang/Class;"]) => self.class_names(last, false),
            ("setClassName", _) => last,
            _ => Value::NONE,
        };
        let parts: &[Input] = match (name, parameters) {
            ("<init>", [STRING, "Landroid/net/Uri;", ..]) => &[Input::Action, Input::Data],
            ("<init>", [STRING]) | ("setAction", _) => &[Input::Action],
            ("addCategory", _) => &[Input::Category],
            ("setType", _) => &[Input::Type],
            ("setData", _) => &[Input::Data],
            ("setDataAndType", _) => &[Input::Data, Input::Type],
            _ => &[],
        };
        let mut given: Vec<_> = (parts.iter().zip(1..))
            .map(|(part, position)| {
                (part.clone(), None, self.values.texts(call.argument(position)))
            })
            .collect();
        if let Some(named) = name.strip_prefix("put").and_then(|name| name.strip_suffix("Extra"))
            && let [_, descriptor] = parameters
        {
            let kind = named.parse::<ExtraType>().ok().or(extra_type(descriptor));
            let constants = match *descriptor {
                "I" | "J" | "S" | "B" => self.numbers(last, Numeric::Integer),
                "F" => self.numbers(last, Numeric::Float),
                "D" => self.numbers(last, Numeric::Double),
                _ if kind == Some(Element::Parcelable.into()) => Vec::new(),
                _ => self.values.texts(last),
            };
            let keys = self.values.texts(call.argument(1)).into_iter();
            given.extend(keys.map(|key| (Input::Extra(vec![key]), kind, constants.clone())));
        }
        // The items of an array of Intents cannot be told apart.
        let objects = self.values.objects(intent);
        let is_vague = objects.len() > 1 && self.values.has(intent, Atom::Unknown);
        for object in objects.into_iter().filter(|_| !is_vague) {
            let built = self.built.entry(object).or_default();
            built.targets.extend(self.values.texts(targets));
            for (input, kind, constants) in given.clone() {
                self.steps += 16 + constants.len() * 4;
                let Some(input) = built.found.note(input, String::new) else { continue };
                built.found.record(input).types.extend(kind);
                constants.into_iter().for_each(|constant| built.found.constant(input, constant));
            }
        }
    }
}
