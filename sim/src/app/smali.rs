//! Compiles the scripts that run when a screen starts to smali, for an APK's code.
//!
//! Every value is an object in `v0`. Intents, comparisons and branches become what a Java compiler
//! would write. The rest becomes calls of a class that no APK holds, as this code is read but never run.

use std::collections::{BTreeMap, BTreeSet};

use super::App;
use super::format::Screen;
use super::intent::{GETTERS, Getter};
use super::syntax::{Expr, Operator, Script, Statement};
use super::value::Value;

const OBJECT: &str = "Ljava/lang/Object;";
const STRING: &str = "Ljava/lang/String;";
const INTENT: &str = "Landroid/content/Intent;";
const URI: &str = "Landroid/net/Uri;";
const ACTIVITY: &str = "Landroid/app/Activity;";
const RUNTIME: &str = "Lorg/tandem/sim/Runtime;";

/// `v0` to `v4` are scratch and `v5` is `this`, so that every call can name its registers in 4 bits.
const FIRST_TEMPORARY: usize = 6;

/// The source of each class, or none if the app never reads its Intent.
pub(super) fn classes(app: &App) -> Option<Vec<String>> {
    let descriptor = |class: &str| format!("L{};", class.replace('.', "/"));
    let base = descriptor(&format!("{}.ScriptedScreen", app.package()));
    let shared = app.file.disk.keys().chain(app.file.process.keys());
    let mut class = Class::new(&base, &base, None);
    class.declare(ACTIVITY, shared, &app.file.functions, app);
    let mut classes = vec![class];
    for (name, screen) in &app.file.screens {
        let mut class = Class::new(&descriptor(&app.class(name)), &base, Some(screen));
        let variables = screen.variables().into_iter().flat_map(|(_, vars)| vars.keys());
        class.declare(&base, variables, &screen.functions, app);
        class.method("onCreate(Landroid/os/Bundle;)V", Some("p0 .. p1"), &screen.on_create);
        class.method("onResume()V", Some("p0 .. p0"), &screen.on_resume);
        classes.push(class);
    }
    let reads_intent = classes.iter().any(|class| class.source.contains("->getIntent()"));
    reads_intent.then(|| classes.into_iter().map(|class| class.source).collect())
}

struct Class<'a> {
    name: String,
    base: String,
    screen: Option<&'a Screen>,
    source: String,
    /// The functions that the method being written can call.
    functions: BTreeSet<String>,
    labels: usize,
    temporaries: usize,
    most_temporaries: usize,
}

macro_rules! emit {
    ($class:expr, $($text:tt)+) => {{
        let line = format!($($text)+);
        $class.source.extend([line.as_str(), "\n"]);
    }};
}

impl<'a> Class<'a> {
    fn new(name: &str, base: &str, screen: Option<&'a Screen>) -> Self {
        Self {
            name: name.into(),
            base: base.into(),
            screen,
            source: String::new(),
            functions: BTreeSet::new(),
            labels: 0,
            temporaries: 0,
            most_temporaries: 0,
        }
    }

    fn declare<'b>(
        &mut self,
        parent: &str,
        variables: impl Iterator<Item = &'b String>,
        functions: &BTreeMap<String, Script>,
        app: &App,
    ) {
        emit!(self, ".class public {}\n.super {parent}", self.name);
        for name in variables {
            emit!(self, ".field protected m_{name}:{OBJECT}");
        }
        emit!(self, ".method public constructor <init>()V\n.locals 0");
        emit!(self, "invoke-direct {{p0}}, {parent}-><init>()V\nreturn-void\n.end method");
        self.functions = functions.keys().chain(app.file.functions.keys()).cloned().collect();
        for (name, script) in functions {
            self.method(&format!("do_{name}()V"), None, script);
        }
    }

    /// One that overrides gives the registers to pass on.
    fn method(&mut self, signature: &str, overrides: Option<&str>, script: &Script) {
        emit!(self, ".method protected {signature}");
        let start = self.source.len();
        emit!(self, "move-object/from16 v5, p0");
        if let Some(registers) = overrides {
            emit!(self, "invoke-super/range {{{registers}}}, {}->{signature}", self.base);
        }
        self.script(script);
        emit!(self, "return-void\n.end method");
        let locals = FIRST_TEMPORARY + std::mem::take(&mut self.most_temporaries);
        self.source.insert_str(start, &format!(".locals {locals}\n"));
    }

    fn labels<const N: usize>(&mut self) -> [String; N] {
        std::array::from_fn(|_| {
            self.labels += 1;
            format!(":l{}", self.labels)
        })
    }

    fn script(&mut self, script: &Script) {
        for statement in script.0.iter() {
            match statement {
                Statement::Assign(place, value) => {
                    self.value(value);
                    let field = self.field(place.root().unwrap_or_default());
                    emit!(self, "iput-object v0, v5, {field}");
                }
                Statement::If(condition, then, otherwise) => {
                    self.choose(
                        condition,
                        |class| class.script(then),
                        |class| class.script(otherwise),
                    );
                }
                Statement::Call { name, .. } if self.functions.contains(name) => {
                    emit!(self, "invoke-virtual {{v5}}, {}->do_{name}()V", self.name);
                }
                Statement::Call { name, arguments, then, otherwise } => {
                    self.opaque(name, arguments);
                    if name == "throw" {
                        emit!(self, "check-cast v0, Ljava/lang/Throwable;\nthrow v0");
                    }
                    then.iter().chain(otherwise).for_each(|block| self.script(block));
                }
            }
        }
    }

    fn field(&self, name: &str) -> String {
        let own = self.screen.is_some_and(|screen| screen.declares(name));
        format!("{}->m_{name}:{OBJECT}", if own { &self.name } else { &self.base })
    }

    fn choose(
        &mut self,
        condition: &Expr,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        let [other, end] = self.labels();
        self.branch(condition, false, &other);
        then(self);
        emit!(self, "goto/32 {end}\n{other}");
        otherwise(self);
        emit!(self, "{end}");
    }

    /// Jumps to `label` if whether `condition` holds is `sense`.
    fn branch(&mut self, condition: &Expr, sense: bool, label: &str) {
        let test = match condition {
            Expr::Not(inner) => return self.branch(inner, !sense, label),
            Expr::Binary(operator @ (Operator::And | Operator::Or), sides) => {
                let ([skip], deciding) = (self.labels(), *operator == Operator::Or);
                self.branch(&sides[0], deciding, if deciding == sense { label } else { &skip });
                self.branch(&sides[1], sense, label);
                return emit!(self, "{skip}");
            }
            Expr::Binary(operator, sides) if let Some(tests) = tests_of(*operator) => {
                self.pair(&sides[0], &sides[1]);
                if matches!(operator, Operator::Equal | Operator::Unequal) {
                    emit!(
                        self,
                        "invoke-static {{v1, v0}}, Ljava/util/Objects;->equals({OBJECT}{OBJECT})Z"
                    );
                    emit!(self, "move-result v0");
                } else {
                    self.unbox("v1", "D", "v2");
                    self.unbox("v0", "D", "v0");
                    emit!(self, "cmpl-double v0, v2, v0");
                }
                tests[usize::from(sense)]
            }
            _ => {
                self.value(condition);
                emit!(self, "invoke-static {{v0}}, {RUNTIME}->holds({OBJECT})Z\nmove-result v0");
                if sense { "nez" } else { "eqz" }
            }
        };
        emit!(self, "if-{test} v0, {label}");
    }

    /// Leaves the first in `v1` and the second in `v0`.
    fn pair(&mut self, first: &Expr, second: &Expr) {
        self.value(first);
        let kept = FIRST_TEMPORARY + self.temporaries;
        self.temporaries += 1;
        self.most_temporaries = self.most_temporaries.max(self.temporaries);
        emit!(self, "move-object/16 v{kept}, v0");
        self.value(second);
        self.temporaries -= 1;
        emit!(self, "move-object/16 v1, v{kept}");
    }

    fn value(&mut self, expr: &Expr) {
        match expr {
            Expr::Literal(Value::Text(text) | Value::Resource(text)) => self.text(text),
            Expr::Literal(Value::Number(number)) => {
                emit!(self, "const-wide v0, {}L", number.to_bits().cast_signed());
                self.boxed("D");
            }
            Expr::Literal(Value::Bool(flag)) => self.flag(*flag),
            Expr::Literal(_) => emit!(self, "const/4 v0, 0"),
            Expr::Variable(name) if name != "restored" => {
                emit!(self, "iget-object v0, v5, {}", self.field(name));
            }
            Expr::Variable(name) | Expr::Device(name) => self.opaque(name, &[]),
            // Looked up when it runs, so that the code does not say which build it is.
            Expr::Bug(id) => {
                self.text(&format!("bug.{id}"));
                self.call("static {v0}", &format!("Ljava/lang/Boolean;->getBoolean({STRING})Z"));
            }
            Expr::Call(name, arguments) => self.function(name, arguments),
            Expr::Format(_, items) | Expr::List(items) => self.opaque("collect", items),
            Expr::Record(fields) => {
                self.opaque("collect", &Vec::from_iter(fields.iter().map(|field| field.1.clone())));
            }
            Expr::Binary(Operator::Or, sides) => {
                self.choose(
                    &sides[0],
                    |class| class.value(&sides[0]),
                    |class| class.value(&sides[1]),
                );
            }
            Expr::Binary(operator, sides)
                if *operator != Operator::And && tests_of(*operator).is_none() =>
            {
                self.opaque("compute", &sides[..]);
            }
            Expr::Index(parts) => self.opaque("item", &parts[..]),
            Expr::Not(_) | Expr::Binary(..) => {
                self.choose(expr, |class| class.flag(true), |class| class.flag(false));
            }
            Expr::Choice(parts) => {
                self.choose(
                    &parts[0],
                    |class| class.value(&parts[1]),
                    |class| class.value(&parts[2]),
                );
            }
        }
    }

    fn text(&mut self, text: &str) {
        let escaped: String = text.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect();
        emit!(self, "const-string v0, \"{escaped}\"");
    }

    fn flag(&mut self, flag: bool) {
        emit!(self, "const/4 v0, {}", u8::from(flag));
        self.boxed("Z");
    }

    fn opaque(&mut self, name: &str, arguments: &[Expr]) {
        for argument in arguments {
            self.value(argument);
            emit!(self, "invoke-static {{v0}}, {RUNTIME}->push({OBJECT})V");
        }
        self.call("static {}", &format!("{RUNTIME}->do_{name}(){OBJECT}"));
    }

    /// Calls a method, and leaves its result as an object.
    fn call(&mut self, how: &str, method: &str) {
        emit!(self, "invoke-{how}, {method}");
        match method.rsplit(')').next().unwrap_or_default() {
            primitive if primitive.len() == 1 => {
                emit!(self, "move-result{} v0", if is_wide(primitive) { "-wide" } else { "" });
                self.boxed(primitive);
            }
            _ => emit!(self, "move-result-object v0"),
        }
    }

    fn boxed(&mut self, primitive: &str) {
        let (class, _) = box_of(primitive);
        let registers = if is_wide(primitive) { "static {v0, v1}" } else { "static {v0}" };
        self.call(
            registers,
            &format!("Ljava/lang/{class};->valueOf({primitive})Ljava/lang/{class};"),
        );
    }

    fn unbox(&mut self, from: &str, primitive: &str, to: &str) {
        let class = if primitive == "Z" { "Ljava/lang/Boolean;" } else { "Ljava/lang/Number;" };
        emit!(self, "check-cast {from}, {class}");
        emit!(
            self,
            "invoke-virtual {{{from}}}, {class}->{}Value(){primitive}",
            box_of(primitive).1
        );
        emit!(self, "move-result{} {to}", if is_wide(primitive) { "-wide" } else { "" });
    }

    /// Calls a method of the Intent, which it puts in `v4`.
    fn ask_intent(&mut self, arguments: &str, method: &str) {
        emit!(
            self,
            "invoke-virtual {{v5}}, {}->getIntent(){INTENT}\nmove-result-object v4",
            self.name
        );
        self.call(&format!("virtual {{v4{arguments}}}"), &format!("{INTENT}->{method}"));
    }

    /// Calls a method of what `v0` holds, unless that is null.
    fn ask_if_any(&mut self, arguments: &str, method: &str) {
        let [none] = self.labels();
        emit!(self, "if-eqz v0, {none}");
        self.call(&format!("virtual {{v0{arguments}}}"), method);
        emit!(self, "{none}");
    }

    /// Puts a text in `v1`.
    fn key(&mut self, key: &Expr) {
        self.value(key);
        emit!(self, "check-cast v0, {STRING}\nmove-object v1, v0");
    }

    fn ask_uri(&mut self, arguments: &str, method: &str) {
        self.ask_intent("", &format!("getData(){URI}"));
        self.ask_if_any(arguments, &format!("{URI}->{method}"));
    }

    fn function(&mut self, name: &str, arguments: &[Expr]) {
        match (name, arguments) {
            ("intent_action", _) => self.ask_intent("", &format!("getAction(){STRING}")),
            ("intent_type", _) => self.ask_intent("", &format!("getType(){STRING}")),
            ("intent_data", _) => self.ask_intent("", &format!("getDataString(){STRING}")),
            ("intent_categories", _) => self.ask_intent("", "getCategories()Ljava/util/Set;"),
            ("intent_scheme", _) => self.ask_uri("", &format!("getScheme(){STRING}")),
            ("intent_host", _) => self.ask_uri("", &format!("getHost(){STRING}")),
            ("intent_path", _) => self.ask_uri("", &format!("getPath(){STRING}")),
            ("intent_port", _) => self.ask_uri("", "getPort()I"),
            ("intent_query", [key]) => {
                self.key(key);
                self.ask_uri(", v1", &format!("getQueryParameter({STRING}){STRING}"));
            }
            ("has_category" | "has_extra", [key]) => {
                self.key(key);
                let method = if name == "has_extra" { "hasExtra" } else { "hasCategory" };
                self.ask_intent(", v1", &format!("{method}({STRING})Z"));
            }
            ("extra" | "extra_type", [key]) => {
                self.key(key);
                self.ask_intent("", "getExtras()Landroid/os/Bundle;");
                self.ask_if_any(", v1", &format!("Landroid/os/Bundle;->get({STRING}){OBJECT}"));
                if name == "extra_type" {
                    self.call("static {v0}", &format!("{RUNTIME}->typeOf({OBJECT}){STRING}"));
                }
            }
            ("extra", [key, Expr::Literal(Value::Text(kind)), default @ ..])
                if let Some(getter) = GETTERS.iter().find(|getter| *getter.kind == **kind) =>
            {
                self.extra(key, getter, default.first());
            }
            ("contains", [all @ Expr::Call(name, _), one]) if name == "intent_categories" => {
                self.pair(all, one);
                self.call("interface {v1, v0}", &format!("Ljava/util/Set;->contains({OBJECT})Z"));
            }
            ("starts_with" | "contains", [text, part]) => {
                self.pair(text, part);
                emit!(self, "check-cast v0, {STRING}\ncheck-cast v1, {STRING}");
                let method = match name {
                    "contains" => "contains(Ljava/lang/CharSequence;)Z".to_owned(),
                    _ => format!("startsWith({STRING})Z"),
                };
                self.call("virtual {v1, v0}", &format!("{STRING}->{method}"));
            }
            _ => self.opaque(name, arguments),
        }
    }

    fn extra(&mut self, key: &Expr, getter: &Getter, default: Option<&Expr>) {
        let Getter { kind, name, returns } = *getter;
        if returns.len() == 1 {
            let zero = Expr::Literal(if returns == "Z" { false.into() } else { 0.0.into() });
            self.pair(key, default.unwrap_or(&zero));
            emit!(self, "check-cast v1, {STRING}");
            self.unbox("v0", returns, "v2");
            let arguments = if is_wide(returns) { ", v1, v2, v3" } else { ", v1, v2" };
            return self
                .ask_intent(arguments, &format!("get{name}Extra({STRING}{returns}){returns}"));
        }
        self.key(key);
        self.ask_intent(", v1", &format!("get{name}Extra({STRING}){returns}"));
        match kind {
            "Uri" => emit!(self, "check-cast v0, {URI}"),
            "ComponentName" => emit!(self, "check-cast v0, Landroid/content/ComponentName;"),
            _ => {}
        }
        if let Some(default) = default {
            let [found] = self.labels();
            emit!(self, "if-nez v0, {found}");
            self.value(default);
            emit!(self, "{found}");
        }
    }
}

/// How to test a comparison's result for false, and for true.
fn tests_of(operator: Operator) -> Option<[&'static str; 2]> {
    Some(match operator {
        Operator::Equal => ["eqz", "nez"],
        Operator::Unequal => ["nez", "eqz"],
        Operator::AtMost => ["gtz", "lez"],
        Operator::AtLeast => ["ltz", "gez"],
        Operator::Less => ["gez", "ltz"],
        Operator::Greater => ["lez", "gtz"],
        _ => return None,
    })
}

fn is_wide(primitive: &str) -> bool {
    matches!(primitive, "J" | "D")
}

/// A primitive's class and keyword.
fn box_of(primitive: &str) -> (&'static str, &'static str) {
    match primitive {
        "Z" => ("Boolean", "boolean"),
        "I" => ("Integer", "int"),
        "J" => ("Long", "long"),
        "F" => ("Float", "float"),
        _ => ("Double", "double"),
    }
}
