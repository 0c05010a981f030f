//! Lists an app's methods, under the names of its build and of its source.

use std::collections::{BTreeMap, HashMap, HashSet};

use tandem_shared::{
    coverage::{ClassMethods, MethodList},
    suggest::closest,
};

use super::Mapping;
use crate::dex::{Class, Method, Program};

/// This many parts of a package's name tell one maker's app from other code, as in `org.example.notes`.
const OWN_PARTS: usize = 3;
/// What compilers write and nobody reads.
const GENERATED_CLASSES: [&str; 3] = ["$$ExternalSynthetic", "$$Lambda$", "$$InternalSynthetic"];
const GENERATED_METHODS: [&str; 3] = ["access$", "-$$Nest$", "$r8$lambda$"];

/// Why an app's methods cannot be named.
#[derive(Debug, thiserror::Error)]
pub enum CodeError {
    #[error("its code is damaged")]
    Damaged,
    #[error("the mapping file is of another build; give the one that R8 wrote with this APK")]
    OtherBuild,
    #[error("`app.coverage` has `{0}`, which fits none of its classes")]
    NoClass(String),
    #[error("it has no method `{name}`{hint}")]
    NoMethod { name: String, hint: String },
}

/// An app's code.
pub struct AppCode<'a> {
    program: Program<'a>,
    mapping: Option<&'a Mapping>,
}

/// The methods that count as coverage.
#[derive(Default)]
pub struct Counted {
    pub list: MethodList,
    /// Each one's position, by what a JVM device calls it: `org/example/Main.run(I)V`.
    pub positions: HashMap<String, u32>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Names {
    /// Its name and descriptor in the source.
    source: String,
    /// What a JVM device calls it.
    built: String,
}

impl Names {
    fn name(&self) -> &str {
        self.source.split('(').next().unwrap_or_default()
    }
}

/// The packages that hold an app's own code.
pub(super) fn own_packages(id: &str, launcher: &str) -> Vec<String> {
    let parts: Vec<_> = launcher.split('.').collect();
    let package = &parts[..parts.len() - 1];
    let shared = package.iter().zip(id.split('.')).take_while(|(a, b)| *a == b).count();
    let root = package[..shared.max(OWN_PARTS).min(package.len())].join(".");
    [id.to_owned(), root].into_iter().filter(|name| !name.is_empty()).collect()
}

fn is_within(class: &str, scope: &str) -> bool {
    let scope = scope.trim().trim_end_matches('*').trim_end_matches('.');
    let rest = class.strip_prefix(scope);
    scope.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '$']))
}

pub(super) fn is_generated(class: &str) -> bool {
    let outer = class.rsplit('.').next().and_then(|name| name.split('$').next());
    matches!(outer, Some("R" | "BuildConfig"))
        || GENERATED_CLASSES.iter().any(|it| class.contains(it))
}

/// A type's descriptor as Java writes it, such as `int[]`.
fn java_type(descriptor: &str) -> String {
    let element = descriptor.trim_start_matches('[');
    let primitives = ["Zboolean", "Bbyte", "Cchar", "Sshort", "Iint", "Jlong", "Ffloat", "Ddouble"];
    let primitive = primitives.iter().find_map(|both| both.strip_prefix(element));
    let name = primitive.or(element.get(1..element.len().saturating_sub(1))).unwrap_or(element);
    name.replace('/', ".") + &"[]".repeat(descriptor.len() - element.len())
}

impl<'a> AppCode<'a> {
    /// `files` are the DEX files of the base APK and its splits.
    pub fn read(files: &'a [Vec<u8>], mapping: Option<&'a Mapping>) -> Result<Self, CodeError> {
        let program = Program::read(files).ok_or(CodeError::Damaged)?;
        let id_in =
            |text: &str| Some(text.split_once(r#""pg-map-id":""#)?.1.split('"').next()?.to_owned());
        let markers = program.texts().filter(|text| text.starts_with("~~R8"));
        let ids: Vec<_> = markers.filter_map(id_in).collect();
        if let Some(mapping) = mapping {
            let has_other_id =
                mapping.id.as_ref().is_some_and(|id| !ids.is_empty() && !ids.contains(id));
            // ProGuard writes no id, and a debug build has none.
            let built: HashSet<_> =
                program.classes.iter().map(|it| program.java_name(it.name)).collect();
            let mut renamed = mapping.renamed().peekable();
            if has_other_id || (renamed.peek().is_some() && !renamed.any(|it| built.contains(it))) {
                return Err(CodeError::OtherBuild);
            }
        }
        Ok(Self { program, mapping })
    }

    fn source_class(&self, built: &str) -> String {
        self.mapping.map_or(built, |mapping| mapping.class(built)).to_owned()
    }

    /// The source's names of the classes.
    fn classes(&self) -> impl Iterator<Item = String> {
        self.program
            .classes
            .iter()
            .map(|class| self.source_class(&self.program.java_name(class.name)))
    }

    fn source_type(&self, descriptor: &str) -> String {
        let Some((arrays, class)) = descriptor.split_once('L') else {
            return descriptor.to_owned();
        };
        let class = self.source_class(&class.trim_end_matches(';').replace('/', "."));
        format!("{arrays}L{};", class.replace('.', "/"))
    }

    /// The method's class in the source, and its names.
    fn names(&self, method: &Method) -> (String, Names) {
        let (program, prototype) = (&self.program, self.program.prototype(method.signature));
        let (class, name) = (program.java_name(method.class), program.text(method.signature.name));
        let parameters: Vec<_> = prototype.parameters.iter().map(|it| program.text(*it)).collect();
        let returns = program.text(prototype.returns);
        let built = format!("{}.{name}({}){returns}", class.replace('.', "/"), parameters.concat());
        let parameters: Vec<_> = parameters.iter().map(|it| self.source_type(it)).collect();
        let arguments = || parameters.iter().map(|it| java_type(it)).collect::<Vec<_>>().join(",");
        let (class, name) = self
            .mapping
            .map_or((&*class, name), |mapping| mapping.method(&class, name, &arguments()));
        let source = format!("{name}({}){}", parameters.concat(), self.source_type(returns));
        (class.to_owned(), Names { source, built })
    }

    /// The methods of the source's classes that are `wanted`, in the order of their names.
    fn methods(&self, wanted: impl Fn(&str) -> bool) -> BTreeMap<String, Vec<Names>> {
        // R8 may have moved a method to any class.
        let may_hold =
            |class: &&Class| self.mapping.is_some() || wanted(&self.program.java_name(class.name));
        let all = self.program.classes.iter().filter(may_hold).flat_map(|class| &class.methods);
        let mut by_class = BTreeMap::<_, Vec<_>>::new();
        for (class, names) in all.filter(|it| it.body.is_some()).map(|it| self.names(it)) {
            if wanted(&class) {
                by_class.entry(class).or_default().push(names);
            }
        }
        by_class.values_mut().for_each(|methods| methods.sort());
        by_class
    }

    /// The methods within `scopes`, or else those of the app with this id and launcher class.
    pub fn counted(
        &self,
        scopes: Option<&[String]>,
        id: &str,
        launcher: &str,
    ) -> Result<Counted, CodeError> {
        let within = scopes.map_or_else(|| own_packages(id, launcher), <[_]>::to_vec);
        let classes =
            self.methods(|name| within.iter().any(|it| is_within(name, it)) && !is_generated(name));
        let is_idle = |scope: &&String| {
            !classes.keys().cloned().chain(self.classes()).any(|name| is_within(&name, scope))
        };
        if let Some(idle) = scopes.into_iter().flatten().find(is_idle) {
            return Err(CodeError::NoClass(idle.clone()));
        }
        let mut counted = Counted::default();
        for (name, mut named) in classes {
            named
                .retain(|method| !GENERATED_METHODS.iter().any(|it| method.source.starts_with(it)));
            let (built, methods): (Vec<_>, Vec<_>) =
                named.into_iter().map(|it| (it.built, it.source)).unzip();
            counted.positions.extend(built.into_iter().zip(counted.positions.len() as u32..));
            counted
                .list
                .classes
                .extend((!methods.is_empty()).then_some(ClassMethods { name, methods }));
        }
        Ok(counted)
    }

    /// Whether most classes have lost their names, so that the app's own cannot be told from others.
    pub fn is_obfuscated(&self) -> bool {
        let is_short = |name: &str| name.rsplit('.').next().is_some_and(|last| last.len() <= 3);
        2 * self.classes().filter(|name| is_short(name)).count() > self.program.classes.len()
    }

    /// What a JVM device calls the overloads of a method such as `org.example.Main.onCreate`.
    pub fn find(&self, name: &str) -> Result<Vec<String>, CodeError> {
        let (class, method) =
            name.trim().trim_end_matches("()").rsplit_once('.').unwrap_or(("", name));
        let methods = self.methods(|name| name == class).remove(class).unwrap_or_default();
        let found = methods.iter().filter(|it| it.name() == method);
        let found: Vec<_> = found.map(|it| it.built.clone()).collect();
        if !found.is_empty() {
            return Ok(found);
        }
        let classes: Vec<_> = self.classes().collect();
        let near = match methods.is_empty() {
            true => closest(class, classes.iter().map(String::as_str)),
            false => closest(method, methods.iter().map(Names::name)),
        };
        let hint = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
        Err(CodeError::NoMethod { name: name.to_owned(), hint })
    }
}
