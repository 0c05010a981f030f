//! Simulated apps: the file format of `docs/app-format.md`, and the machine that runs its scripts.

pub(crate) mod actions;
mod check;
pub(crate) mod facts;
pub(crate) mod format;
mod functions;
mod intent;
pub(crate) mod locale;
pub(crate) mod machine;
mod package;
mod smali;
pub(crate) mod step;
pub(crate) mod syntax;
#[cfg(test)]
mod tests;
mod uri;
pub(crate) mod value;

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

pub use format::Defect;
use format::{AppFile, Change, Scope, Screen, Strings, Toolkit};
pub use step::Symptom;

/// The `minSdkVersion` of every simulated app.
pub const MIN_SDK: u32 = 24;
/// The `targetSdkVersion` of every simulated app.
pub const TARGET_SDK: u32 = 32;

const MAX_FILE_BYTES: usize = 1 << 20;

static BUILT_IN: LazyLock<Vec<App>> = LazyLock::new(|| {
    [
        include_str!("../../apps/gather.toml"),
        include_str!("../../apps/wayfarer.toml"),
        include_str!("../../apps/castaway.toml"),
        include_str!("../../apps/inkwell.toml"),
        include_str!("../../apps/recall.toml"),
        include_str!("../../apps/purse.toml"),
    ]
    .map(App::embedded)
    .into()
});

/// Why an app could not be loaded or packaged.
#[derive(Debug, thiserror::Error)]
pub enum AppError {
    /// A file could not be read or written.
    #[error("cannot use {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    /// The app file breaks a rule of the format.
    #[error("{origin} is not a valid app file: {problem}")]
    Invalid { origin: String, problem: String },
    /// `aapt` could not be run.
    #[error("cannot run aapt ({0}); install the packages aapt and android-framework-res")]
    NoAapt(io::Error),
    /// `aapt` ran and failed.
    #[error("aapt could not build the APK: {0}")]
    Aapt(String),
    /// `smali` could not be run.
    #[error("cannot run smali ({0}); install the package libsmali-java")]
    NoSmali(io::Error),
    /// `smali` ran and failed.
    #[error("smali could not assemble the app's code: {0}")]
    Smali(String),
}

impl AppError {
    fn io(path: &Path) -> impl FnOnce(io::Error) -> Self + use<> {
        let path = path.to_owned();
        |cause| Self::Io { path, cause }
    }
}

/// One build of an app: its file, and which of its defects are in. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct App {
    pub(crate) file: Arc<AppFile>,
    defects: Arc<BTreeSet<String>>,
    strings: Arc<Strings>,
}

impl App {
    /// The apps that ship with Tandem, with their defects.
    pub fn built_in() -> Vec<App> {
        BUILT_IN.clone()
    }

    /// Apps whose exported activities crash on some Intents, each with the APK that
    /// [`App::build_apk`] makes of it. The repaired twin has the same APK.
    pub fn intent_samples() -> Vec<(App, &'static [u8])> {
        let samples: [(&str, &[u8]); 2] = [
            (
                include_str!("../../apps/intents/courier.toml"),
                include_bytes!("../../apps/intents/courier.apk"),
            ),
            (
                include_str!("../../apps/intents/scrapbook.toml"),
                include_bytes!("../../apps/intents/scrapbook.apk"),
            ),
        ];
        samples.map(|(source, apk)| (Self::embedded(source), apk)).into()
    }

    /// Reads an app file. The app has all its defects.
    pub fn load(path: &Path) -> Result<App, AppError> {
        let mut source = String::new();
        std::fs::File::open(path)
            .map(encoding_rs_io::DecodeReaderBytes::new)
            .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_string(&mut source))
            .map_err(AppError::io(path))?;
        Self::parse(&source, &path.display().to_string())
    }

    /// Reads the text of an app file; `origin` names it in errors.
    pub fn parse(source: &str, origin: &str) -> Result<App, AppError> {
        let invalid = |problem| AppError::Invalid { origin: origin.to_owned(), problem };
        if source.len() > MAX_FILE_BYTES {
            return Err(invalid("it is larger than 1 MiB".into()));
        }
        let mut file: AppFile =
            toml::from_str(source).map_err(|error| invalid(error.to_string()))?;
        file.permissions = file.permissions.iter().map(|name| permission_name(name)).collect();
        check::check(&file).map_err(invalid)?;
        Ok(Self::build(Arc::new(file), |_| true))
    }

    /// Parses a file that is part of the binary, which the tests have loaded before.
    pub(crate) fn embedded(source: &str) -> App {
        Self::parse(source, "a built-in app").unwrap_or_else(|error| panic!("{error}"))
    }

    /// An app of one screen, for an installed package that no app file describes.
    pub fn placeholder(package: &str, launcher: Option<&str>, permissions: &[String]) -> App {
        let mut app = Self::embedded(include_str!("../../apps/system/placeholder.toml"));
        if let Some(file) = Arc::get_mut(&mut app.file) {
            file.package = package.to_owned();
            file.permissions = permissions.to_vec();
            file.untranslatable.insert("app_name".into(), package.to_owned());
            file.launcher.take_if(|_| launcher.is_none());
            file.screens.values_mut().for_each(|screen| screen.class = launcher.map(str::to_owned));
        }
        app
    }

    fn build(file: Arc<AppFile>, include: impl Fn(&Defect) -> bool) -> App {
        let mut strings = file.strings.clone();
        let mut defects = BTreeSet::new();
        for defect in file.defects.iter().filter(|defect| include(defect)) {
            defects.insert(defect.id.clone());
            for (tag, replacements) in &defect.strings {
                strings.entry(tag.clone()).or_default().extend(replacements.clone());
            }
            for (_, translations) in strings.iter_mut().filter(|(tag, _)| *tag != "en") {
                translations.retain(|name, _| !defect.untranslated.contains(name));
            }
        }
        App { file, defects: Arc::new(defects), strings: Arc::new(strings) }
    }

    /// The repaired twin.
    pub fn fixed(&self) -> App {
        Self::build(self.file.clone(), |_| false)
    }

    /// The build with one defect only, if the app declares it.
    pub fn with_only(&self, defect: &str) -> Option<App> {
        Some(Self::build(self.file.clone(), |declared| declared.id == defect))
            .filter(|app| app.has_defect(defect))
    }

    /// The defects of this build.
    pub fn defects(&self) -> Vec<&Defect> {
        self.file.defects.iter().filter(|defect| self.has_defect(&defect.id)).collect()
    }

    /// The package name.
    pub fn package(&self) -> &str {
        &self.file.package
    }

    /// The app's English name.
    pub fn label(&self) -> &str {
        self.string("app_name", "en")
    }

    /// The version name.
    pub fn version(&self) -> &str {
        &self.file.version
    }

    /// The version code.
    pub fn version_code(&self) -> u32 {
        self.file.version_code
    }

    /// The full names of the permissions in the manifest, runtime or not.
    pub fn permissions(&self) -> &[String] {
        &self.file.permissions
    }

    /// The full class name of a screen's activity.
    pub fn class(&self, screen: &str) -> String {
        match self.file.screens.get(screen).and_then(|screen| screen.class.as_deref()) {
            Some(class) => full_class(self.package(), class),
            None => {
                let capitalised = screen.split('_').flat_map(|word| {
                    word.chars()
                        .enumerate()
                        .map(|(at, c)| if at == 0 { c.to_ascii_uppercase() } else { c })
                });
                format!("{}.{}Activity", self.package(), capitalised.collect::<String>())
            }
        }
    }

    pub(crate) fn has_defect(&self, id: &str) -> bool {
        self.defects.contains(id)
    }

    pub(crate) fn is_exported(&self, name: &str) -> bool {
        self.file.launcher.as_deref() == Some(name)
            || self
                .file
                .screens
                .get(name)
                .is_some_and(|screen| screen.exported || !screen.intent_actions.is_empty())
    }

    /// The configuration changes that do not recreate a screen. Flutter's activity handles them all.
    pub(crate) fn handled_changes<'a>(&self, screen: &'a Screen) -> &'a [Change] {
        match self.file.toolkit {
            Toolkit::Flutter => {
                &[Change::Size, Change::Locale, Change::Night, Change::FontScale, Change::Density]
            }
            _ => &screen.handles,
        }
    }

    /// How long a screen's variable lives in this build.
    pub(crate) fn scope(&self, screen: &str, variable: &str, declared: Scope) -> Scope {
        let path = format!("{screen}.{variable}");
        let saved_by_view = self.file.toolkit == Toolkit::Views
            && self
                .file
                .screens
                .get(screen)
                .is_some_and(|screen| screen.all_views().any(|view| view.saves(variable)));
        let overridden =
            self.defects().into_iter().find_map(|defect| defect.scope.get(&path).copied());
        overridden.unwrap_or(if saved_by_view { Scope::Saved } else { declared })
    }

    /// A string resource in the best language there is for `tag`.
    pub(crate) fn string(&self, name: &str, tag: &str) -> &str {
        let offers = self.strings.iter().filter_map(|(offered, strings)| {
            let rank = locale::suitability(tag, offered)
                .map(|rank| rank + 1)
                .or((offered == "en").then_some(0))?;
            Some((rank, strings.get(name)?))
        });
        offers
            .max()
            .map(|(_, text)| text)
            .or(self.file.untranslatable.get(name))
            .map_or("", String::as_str)
    }
}

/// `CAMERA` is short for `android.permission.CAMERA`.
pub(crate) fn permission_name(name: &str) -> String {
    if name.contains('.') { name.to_owned() } else { format!("android.permission.{name}") }
}

/// A class that starts with a dot is in the app's package.
pub(crate) fn full_class(package: &str, class: &str) -> String {
    if class.starts_with('.') { format!("{package}{class}") } else { class.to_owned() }
}
