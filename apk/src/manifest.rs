//! What `AndroidManifest.xml` declares.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::{Apk, chunk::Value, table::Table, xml::Element};

/// Ids from `android.R.attr`.
mod attr {
    pub const LABEL: u32 = 0x0101_0001;
    pub const NAME: u32 = 0x0101_0003;
    pub const PERMISSION: u32 = 0x0101_0006;
    pub(crate) const ENABLED: u32 = 0x0101_000e;
    pub(crate) const DEBUGGABLE: u32 = 0x0101_000f;
    pub(crate) const EXPORTED: u32 = 0x0101_0010;
    pub(crate) const PRIORITY: u32 = 0x0101_001c;
    pub(crate) const SCREEN_ORIENTATION: u32 = 0x0101_001e;
    pub(crate) const CONFIG_CHANGES: u32 = 0x0101_001f;
    pub(crate) const TARGET_ACTIVITY: u32 = 0x0101_0202;
    pub const MIN_SDK: u32 = 0x0101_020c;
    pub const VERSION_CODE: u32 = 0x0101_021b;
    pub const VERSION_NAME: u32 = 0x0101_021c;
    pub const TARGET_SDK: u32 = 0x0101_0270;
}

/// The bits of `android:configChanges`, lowest first.
const CONFIG_CHANGES: [(u32, &str); 15] = [
    (0x0001, "mcc"),
    (0x0002, "mnc"),
    (0x0004, "locale"),
    (0x0008, "touchscreen"),
    (0x0010, "keyboard"),
    (0x0020, "keyboardHidden"),
    (0x0040, "navigation"),
    (0x0080, "orientation"),
    (0x0100, "screenLayout"),
    (0x0200, "uiMode"),
    (0x0400, "screenSize"),
    (0x0800, "smallestScreenSize"),
    (0x1000, "density"),
    (0x2000, "layoutDirection"),
    (0x4000_0000, "fontScale"),
];

/// An element's attributes by name, as the manifest gives them.
pub type Attributes = BTreeMap<String, Literal>;

/// An attribute's value. A reference that is not resolved is written `@0x7f050002`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Literal {
    Flag(bool),
    Number(i32),
    Text(String),
}

/// An `<activity>` or an `<activity-alias>`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Activity {
    /// The class's full name.
    pub name: String,
    /// `android:exported`, if it is given.
    pub exported_attr: Option<bool>,
    /// `android:enabled`, if it is given. A reference stays one, as it may depend on the device.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<Literal>,
    /// What a caller must hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permission: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alias_of: Option<String>,
    pub filters: Vec<IntentFilter>,
    /// The changes it handles without being recreated, such as `orientation`.
    #[serde(skip)]
    pub config_changes: Vec<&'static str>,
    /// Whether it keeps one orientation however the device is turned.
    #[serde(skip)]
    pub fixed_orientation: bool,
}

/// An `<intent-filter>`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct IntentFilter {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub categories: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub data: Vec<Attributes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<i32>,
}

impl Activity {
    /// Whether another app can start it.
    pub fn is_exported(&self) -> bool {
        self.exported_attr.unwrap_or(!self.filters.is_empty())
    }

    fn is_launcher(&self) -> bool {
        self.enabled != Some(Literal::Flag(false)) && self.has_launcher_filter()
    }

    pub fn has_launcher_filter(&self) -> bool {
        let has = |names: &[String], wanted| names.iter().any(|name| name == wanted);
        self.filters.iter().any(|filter| {
            has(&filter.actions, "android.intent.action.MAIN")
                && has(&filter.categories, "android.intent.category.LAUNCHER")
        })
    }
}

fn literal(value: &Value) -> Option<Literal> {
    match value {
        Value::Text(text) => Some(Literal::Text(text.clone())),
        Value::Number(number) => Some(Literal::Number(number.cast_signed())),
        Value::Flag(flag) => Some(Literal::Flag(*flag)),
        Value::Reference(id) => Some(Literal::Text(format!("@{id:#010x}"))),
        Value::Other => None,
    }
}

/// Reads attributes, following references into the resource table.
struct Reader<'a> {
    table: &'a Table,
    package: &'a str,
}

/// Nothing that Android accepts in a manifest's attribute is longer.
const LONGEST_TEXT: usize = 1024;

impl Reader<'_> {
    fn resolved<'a>(&'a self, value: &'a Value) -> Option<&'a Value> {
        let value = self.table.resolve(value, "").or_else(|| self.table.resolve(value, "en"))?;
        (!matches!(value, Value::Text(text) if text.len() > LONGEST_TEXT)).then_some(value)
    }

    fn text(&self, element: &Element, id: u32) -> Option<String> {
        match self.resolved(element.get(id)?)? {
            Value::Text(text) => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }

    fn number(&self, element: &Element, id: u32) -> Option<u32> {
        self.text(element, id)?.parse().ok()
    }

    fn flag(&self, element: &Element, id: u32) -> Option<bool> {
        match self.resolved(element.get(id)?)? {
            Value::Flag(flag) => Some(*flag),
            Value::Number(number) => Some(*number != 0),
            _ => None,
        }
    }

    fn class(&self, element: &Element, id: u32) -> Option<String> {
        let name = self.text(element, id)?;
        Some(match name.find('.') {
            Some(0) => format!("{}{name}", self.package),
            None => format!("{}.{name}", self.package),
            Some(_) => name,
        })
    }

    fn names(&self, parent: &Element, tag: &str) -> Vec<String> {
        parent.all(tag).filter_map(|child| self.text(child, attr::NAME)).collect()
    }

    fn attributes(&self, element: &Element) -> Attributes {
        let pairs = element.attributes.iter().filter_map(|attribute| {
            let value = self.resolved(&attribute.value).unwrap_or(&attribute.value);
            Some((attribute.name.clone(), literal(value)?))
        });
        pairs.collect()
    }

    fn activity(&self, element: &Element, application: &Element) -> Option<Activity> {
        let filter = |filter: &Element| IntentFilter {
            actions: self.names(filter, "action"),
            categories: self.names(filter, "category"),
            data: filter.all("data").map(|data| self.attributes(data)).collect(),
            priority: self.number(filter, attr::PRIORITY).map(u32::cast_signed),
        };
        let changes = self.number(element, attr::CONFIG_CHANGES).unwrap_or(0);
        let handled = CONFIG_CHANGES.iter().filter(|(bit, _)| changes & bit != 0);
        // Portrait and landscape in their plain, sensor, reverse and user forms; nosensor; locked.
        let orientation = self.number(element, attr::SCREEN_ORIENTATION);
        Some(Activity {
            name: self.class(element, attr::NAME)?,
            exported_attr: self.flag(element, attr::EXPORTED),
            enabled: element.get(attr::ENABLED).and_then(literal),
            permission: (self.text(element, attr::PERMISSION))
                .or_else(|| {
                    self.text(application, attr::PERMISSION).filter(|_| element.name == "activity")
                })
                .filter(|name| !name.is_empty()),
            alias_of: self.class(element, attr::TARGET_ACTIVITY),
            filters: element.all("intent-filter").map(filter).collect(),
            config_changes: handled.map(|(_, name)| *name).collect(),
            fixed_orientation: matches!(orientation, Some(0 | 1 | 5..=9 | 11 | 12 | 14)),
        })
    }
}

fn is_package_name(name: &str) -> bool {
    let is_part = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    name.len() <= 255 && name.split('.').all(is_part)
}

/// The manifest's share of an [`Apk`]; none without a valid package name.
pub(super) fn read(root: &Element, table: &Table) -> Option<Apk> {
    let package = root.plain("package").filter(|name| is_package_name(name))?;
    let reader = Reader { table, package: &package };
    let (sdk, application) = (root.all("uses-sdk").next(), root.all("application").next());
    let components = || application.iter().flat_map(|application| &application.children);
    let others =
        components().filter(|it| matches!(it.name.as_str(), "service" | "receiver" | "provider"));
    let is_exported = |component: &&Element| {
        let has_filter = component.all("intent-filter").next().is_some();
        reader.flag(component, attr::EXPORTED).unwrap_or(has_filter)
    };
    let activities: Vec<_> = components()
        .filter(|child| matches!(child.name.as_str(), "activity" | "activity-alias"))
        .filter_map(|element| reader.activity(element, application?))
        .collect();
    let launchers = activities.iter().filter(|activity| activity.is_launcher());
    let permissions: BTreeSet<_> = ["uses-permission", "uses-permission-sdk-23"]
        .into_iter()
        .flat_map(|tag| reader.names(root, tag))
        .collect();
    Some(Apk {
        version_code: reader.number(root, attr::VERSION_CODE),
        version_name: reader.text(root, attr::VERSION_NAME),
        min_sdk: sdk.and_then(|sdk| reader.number(sdk, attr::MIN_SDK)),
        target_sdk: sdk.and_then(|sdk| reader.number(sdk, attr::TARGET_SDK)),
        label: application.and_then(|application| reader.text(application, attr::LABEL)),
        debuggable: application.and_then(|app| reader.flag(app, attr::DEBUGGABLE)) == Some(true),
        split: root.plain("split").filter(|name| !name.is_empty()),
        launchers: launchers.map(|activity| activity.name.clone()).collect(),
        permissions: permissions.into_iter().collect(),
        instrumentation: root.all("instrumentation").map(|test| reader.attributes(test)).collect(),
        activities,
        other_components: others.clone().count(),
        other_exported_components: others.filter(is_exported).count(),
        package,
        ..Apk::default()
    })
}
