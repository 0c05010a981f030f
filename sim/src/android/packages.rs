//! Installed packages and their permissions.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;

use super::apk::Manifest;
use super::properties::ABIS;
use super::{Android, hosting};
use crate::jvm::JvmApp;
use crate::ui::{Intent, LAUNCHER, SETTINGS};
use crate::{App, DeviceConfig, app};

pub(crate) const KEYBOARD_HELPER: &str = "com.github.uiautomator";
pub(crate) const LOCALE_HELPER: &str = "io.appium.settings";
pub(crate) const CHANGE_CONFIGURATION: &str = "android.permission.CHANGE_CONFIGURATION";
/// What `u2.jar` holds on a device that starts with the helpers.
pub(crate) const STAND_IN_JAR: &[u8] =
    b"A stand-in for u2.jar: the simulator answers in its place.\n";

/// The permissions that a user grants, by the level that brought them.
const RUNTIME_PERMISSIONS: [(u32, &str); 6] = [
    (
        23,
        "ACCESS_COARSE_LOCATION ACCESS_FINE_LOCATION BODY_SENSORS CALL_PHONE \
         CAMERA GET_ACCOUNTS PROCESS_OUTGOING_CALLS READ_CALENDAR READ_CALL_LOG READ_CONTACTS \
         READ_EXTERNAL_STORAGE READ_PHONE_STATE READ_SMS RECEIVE_MMS \
         RECEIVE_SMS RECEIVE_WAP_PUSH RECORD_AUDIO SEND_SMS USE_SIP WRITE_CALENDAR \
         WRITE_CALL_LOG WRITE_CONTACTS WRITE_EXTERNAL_STORAGE",
    ),
    (26, "ANSWER_PHONE_CALLS READ_PHONE_NUMBERS"),
    (29, "ACCESS_BACKGROUND_LOCATION ACCESS_MEDIA_LOCATION ACTIVITY_RECOGNITION"),
    (31, "BLUETOOTH_ADVERTISE BLUETOOTH_CONNECT BLUETOOTH_SCAN UWB_RANGING"),
    (
        33,
        "BODY_SENSORS_BACKGROUND NEARBY_WIFI_DEVICES POST_NOTIFICATIONS READ_MEDIA_AUDIO \
         READ_MEDIA_IMAGES READ_MEDIA_VIDEO",
    ),
    (34, "READ_MEDIA_VISUAL_USER_SELECTED"),
];
const DEVELOPMENT_PERMISSIONS: &str = "CHANGE_CONFIGURATION DUMP READ_LOGS SET_ALWAYS_FINISH \
    SET_ANIMATION_SCALE WRITE_SECURE_SETTINGS";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Protection {
    Normal,
    Runtime,
    /// Granted by `pm grant` alone.
    Development,
    /// It came with a later level.
    Unknown,
}

pub(crate) fn protection(permission: &str, api: u32) -> Protection {
    let listed = |names: &str| {
        names.split(' ').any(|name| permission.strip_prefix("android.permission.") == Some(name))
    };
    match RUNTIME_PERMISSIONS.iter().find(|(_, names)| listed(names)) {
        Some((since, _)) if *since <= api => Protection::Runtime,
        Some(_) => Protection::Unknown,
        None if listed(DEVELOPMENT_PERMISSIONS) => Protection::Development,
        None => Protection::Normal,
    }
}

pub(crate) struct Package {
    pub manifest: Manifest,
    pub uid: u32,
    pub system: bool,
    pub splits: Vec<String>,
    /// In Unix milliseconds.
    pub updated_at: i64,
    /// One empty screen stands in for its code.
    pub is_placeholder: bool,
    pub development_grants: BTreeSet<String>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct InstallOptions {
    pub replace: bool,
    pub allow_test: bool,
    pub downgrade: bool,
    pub grant: bool,
    pub allow_old_target: bool,
}

/// An install in progress: each file by its name, or `None` for one that is no APK.
pub(crate) struct Session {
    pub options: InstallOptions,
    pub files: BTreeMap<String, Option<Manifest>>,
}

impl Android {
    pub(super) fn preinstall(&mut self, config: &DeviceConfig) {
        for name in ["android", "com.android.shell", "com.android.systemui", SETTINGS, LAUNCHER] {
            let launcher =
                self.display.resolve(&Intent::launcher(name)).ok().map(|(_, class)| class);
            let (min_sdk, target_sdk, version_code) = (self.api, self.api, self.api);
            let version_name = self.property("ro.build.version.release");
            let manifest = Manifest {
                package: name.to_owned(),
                launcher,
                min_sdk,
                target_sdk,
                version_code,
                version_name,
                ..Manifest::default()
            };
            self.register(manifest, Vec::new()).system = true;
        }
        let mut apps = if config.preinstalled { self.catalog.clone() } else { Vec::new() };
        if config.helpers {
            self.files.place("/data/local/tmp/u2.jar", Bytes::from_static(STAND_IN_JAR));
            apps.push(App::placeholder(
                LOCALE_HELPER,
                Some("io.appium.settings.Settings"),
                &[CHANGE_CONFIGURATION.to_owned()],
            ));
        }
        for app in apps {
            self.display.install(self.now, app.clone());
            let manifest = Manifest {
                package: app.package().to_owned(),
                version_code: app.version_code(),
                version_name: app.version().to_owned(),
                min_sdk: app::MIN_SDK,
                target_sdk: app::TARGET_SDK,
                permissions: app.permissions().to_vec(),
                file: format!("A stand-in for the APK of {}.\n", app.package()).into(),
                launcher: self
                    .display
                    .resolve(&Intent::launcher(app.package()))
                    .ok()
                    .map(|(_, class)| class),
                ..Manifest::default()
            };
            self.register(manifest, Vec::new());
        }
    }

    fn register(&mut self, manifest: Manifest, splits: Vec<Manifest>) -> &mut Package {
        let directory = format!("/data/app/{}-1", manifest.package);
        let _ = self.files.remove(&directory, true);
        for part in splits.iter().chain([&manifest]) {
            let file =
                part.split.as_ref().map_or("base".to_owned(), |split| format!("split_{split}"));
            self.files.place(&format!("{directory}/{file}.apk"), part.file.clone());
        }
        let splits = splits.into_iter().filter_map(|part| part.split).collect();
        let next_uid =
            self.packages.values().map(|package| package.uid + 1).max().unwrap_or(10_140);
        let (name, updated_at) = (manifest.package.clone(), self.wall_time(self.now));
        let (uid, development_grants) = self
            .packages
            .remove(&name)
            .map_or((next_uid, BTreeSet::new()), |old| (old.uid, old.development_grants));
        self.packages.entry(name).or_insert(Package {
            manifest,
            uid,
            system: false,
            splits,
            updated_at,
            is_placeholder: false,
            development_grants,
        })
    }

    pub fn uid(&self, package: &str) -> u32 {
        self.packages.get(package).map_or(10_000, |package| package.uid)
    }

    /// Installs a session's files, or gives what goes between the brackets of `Failure [...]`.
    /// `code` is theirs, if it is to run.
    pub fn install(&mut self, session: Session, code: Option<JvmApp>) -> Result<(), String> {
        let (base, splits) = assemble(session.files)?;
        self.check_installable(&base, &splits, session.options)?;
        let is_placeholder =
            code.is_none() && !self.catalog.iter().any(|app| app.package() == base.package);
        match code {
            Some(app) => self.host(&base, app).map_err(|error| hosting::install_failure(&error))?,
            None => self.display.install(self.now, self.scripted_app(&base)),
        }
        let (name, permissions) = (base.package.clone(), base.permissions.clone());
        self.register(base, splits).is_placeholder = is_placeholder;
        for permission in permissions.iter().filter(|_| session.options.grant) {
            self.set_permission(&name, permission, true);
        }
        Ok(())
    }

    fn scripted_app(&self, Manifest { package, launcher, permissions, .. }: &Manifest) -> App {
        self.catalog.iter().find(|app| app.package() == package).cloned().unwrap_or_else(|| {
            if ![LOCALE_HELPER, KEYBOARD_HELPER].contains(&package.as_str()) {
                tracing::warn!(
                    package,
                    "the simulator does not run an APK's code: give it an app file for this \
                     package, or use --jvm"
                );
            }
            App::placeholder(package, launcher.as_deref(), permissions)
        })
    }

    pub(super) fn check_installable(
        &self,
        base: &Manifest,
        splits: &[Manifest],
        options: InstallOptions,
    ) -> Result<(), String> {
        let Manifest { package, min_sdk, target_sdk, .. } = base;
        let installed = self.packages.get(package);
        let oldest_target = if self.api >= 35 { 24 } else { 23 };
        let failure = if self.files.full {
            "INSUFFICIENT_STORAGE".to_owned()
        } else if *min_sdk > self.api {
            format!(
                "OLDER_SDK: Requires newer sdk version #{min_sdk} (current version is #{})",
                self.api
            )
        } else if self.api >= 34 && *target_sdk < oldest_target && !options.allow_old_target {
            format!(
                "DEPRECATED_SDK_VERSION: App package must target at least SDK version \
                 {oldest_target}, but found {target_sdk}"
            )
        } else if base.test_only && !options.allow_test {
            "TEST_ONLY: installPackageLI".to_owned()
        } else if self.api >= 29 && base.needs_splits && splits.is_empty() {
            format!("MISSING_SPLIT: Missing split for {package}")
        } else if !base.abis.is_empty() && !ABIS.iter().any(|abi| base.abis.contains(*abi)) {
            "NO_MATCHING_ABIS: Failed to extract native libraries, res=-113".to_owned()
        } else if installed.is_some() && self.api < 28 && !options.replace {
            format!("ALREADY_EXISTS: Attempt to re-install {package} without first uninstalling.")
        } else if installed.is_some_and(|old| old.system) {
            format!(
                "UPDATE_INCOMPATIBLE: Package {package} signatures do not match previously \
                 installed version; ignoring!"
            )
        } else if installed.is_some_and(|old| old.manifest.version_code > base.version_code)
            && !options.downgrade
        {
            "VERSION_DOWNGRADE".to_owned()
        } else {
            return Ok(());
        };
        Err(format!("INSTALL_FAILED_{failure}"))
    }

    pub fn uninstall(&mut self, name: &str) -> bool {
        if self.packages.get(name).is_none_or(|package| package.system) {
            return false;
        }
        self.display.uninstall(self.now, name);
        let _ = self.files.remove(&format!("/data/app/{name}-1"), true);
        self.forget_choices(name);
        self.change(|environment| _ = environment.doze_whitelist.remove(name));
        self.record_effects();
        self.packages.remove(name).is_some()
    }

    pub fn clear_data(&mut self, name: &str) {
        self.remove_tasks(name);
        self.display.clear_data(self.now, name);
        self.forget_choices(name);
    }

    fn forget_choices(&mut self, name: &str) {
        self.change(|environment| {
            environment.granted.remove(name);
            environment.app_locales.remove(name);
        });
    }

    pub fn holds(&self, name: &str, permission: &str) -> bool {
        self.environment().granted.get(name).is_some_and(|granted| granted.contains(permission))
            || self
                .packages
                .get(name)
                .is_some_and(|package| package.development_grants.contains(permission))
    }

    /// Does nothing for a permission that cannot be changed.
    pub fn set_permission(&mut self, name: &str, permission: &str, granted: bool) {
        let edit = |grants: &mut BTreeSet<String>| match granted {
            true => grants.insert(permission.to_owned()),
            false => grants.remove(permission),
        };
        match (protection(permission, self.api), self.packages.get_mut(name)) {
            (Protection::Development, Some(package)) => drop(edit(&mut package.development_grants)),
            (Protection::Runtime, Some(_)) => self.change(|environment| {
                edit(environment.granted.entry(name.to_owned()).or_default());
                environment.granted.retain(|_, grants| !grants.is_empty());
            }),
            _ => {}
        }
    }
}

/// The base APK among a session's files, and its splits.
pub(super) fn assemble(
    files: BTreeMap<String, Option<Manifest>>,
) -> Result<(Manifest, Vec<Manifest>), String> {
    let invalid = |reason: &str| format!("INSTALL_FAILED_INVALID_APK: {reason}");
    let mut by_split = BTreeMap::<Option<String>, Manifest>::new();
    for (name, manifest) in files {
        let manifest = manifest.ok_or_else(|| {
            format!("INSTALL_PARSE_FAILED_NOT_APK: Failed to parse /data/app/vmdl.tmp/{name}")
        })?;
        if let Some(other) = by_split.values().next()
            && (&other.package, other.version_code) != (&manifest.package, manifest.version_code)
        {
            return Err(invalid(&format!(
                "{name} package {} inconsistent with {}",
                manifest.package, other.package
            )));
        }
        if let Some(twice) = by_split.insert(manifest.split.clone(), manifest) {
            return Err(invalid(&format!(
                "Split {} was defined multiple times",
                twice.split.as_deref().unwrap_or("null")
            )));
        }
    }
    let base = by_split
        .remove(&None)
        .ok_or_else(|| invalid("Full install must include a base package"))?;
    Ok((base, by_split.into_values().collect()))
}
