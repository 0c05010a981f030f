//! The app under test: what is known of it, and how it gets onto the devices.

use std::{collections::BTreeMap, sync::Arc};

use futures::future::try_join_all;
use tandem_analysis::policy::links;
use tandem_apk::Strings;
use tandem_shared::{
    campaign::{App, SetupStep, wildcard_match},
    flow::GivenTest,
    strategy::{Need, Strategy},
};

use super::{build::Build, check_secrets};
use crate::{
    device::{Device, Package},
    exec::{
        error::{ExecError, FailedStep, InputError, Mismatch, NotReady, blame},
        job::{Files, path_of, read_given},
    },
};

/// An installed app.
pub struct InstalledApp {
    /// What the campaign says about the app.
    pub config: App,
    pub package: String,
    pub build: Build,
    /// What to start, as `PKG/CLASS`.
    pub component: String,
    pub runtime_permissions: Vec<String>,
    requested_permissions: Vec<String>,
    /// The app's strings, if its APK was given.
    pub strings: Option<Arc<Strings>>,
    /// The tests among the set-up steps, by file.
    pub setup_tests: BTreeMap<String, Arc<GivenTest>>,
    /// The activities of the app's manifest, if its APK was given.
    pub activities: Vec<String>,
    /// The deep links from which it may be explored.
    pub links: Vec<String>,
    /// As `NAME (CODE)`.
    pub version: String,
    /// How the first login on any of its devices went.
    pub first_login: tokio::sync::Mutex<Option<Result<(), Arc<FailedStep>>>>,
}

impl InstalledApp {
    /// Installs the app and pushes its files, where that has not been done.
    pub async fn install(
        app: &App,
        files: &Files,
        devices: &[Arc<Device>],
    ) -> Result<Self, ExecError> {
        let path = |file| path_of(file, files);
        let mut setup_tests = BTreeMap::new();
        for step in app.setup.iter().flat_map(|setup| &setup.steps) {
            if let SetupStep::Test(file) | SetupStep::Flow(file) = step {
                setup_tests.insert(file.0.clone(), read_given(file, files)?);
            }
        }
        let build = Build::of(app, files).await?;
        let apks = &build.apks;
        let pushed = app.push.iter().map(|pushed| Ok((path(&pushed.file)?, pushed.to.as_str())));
        let pushed = pushed.collect::<Result<Vec<_>, ExecError>>()?;
        let apk = build.apk().await?;
        let package = match (&apk, &app.package) {
            (Some(apk), Some(named)) if *named != apk.package => {
                return Err(InputError::OtherPackage {
                    named: named.clone(),
                    found: apk.package.clone(),
                }
                .into());
            }
            (Some(apk), _) => apk.package.clone(),
            (None, named) => named.clone().unwrap_or_default(),
        };
        // No device is changed unless all of them may be.
        for device in devices {
            check_secrets(app, device.serial())?;
            device.probe().await.map_err(blame(device))?;
            if !app.keep_data {
                device.check_may_clear(&package).await.map_err(blame(device))?;
            }
        }
        let installed = try_join_all(devices.iter().map(|device| async {
            if !apks.is_empty() {
                device.put_app(&package, apks, app.keep_data).await.map_err(blame(device))?;
            }
            for (file, to) in &pushed {
                device.push(file, to).await.map_err(blame(device))?;
            }
            let installed = device.package(&package).await.map_err(blame(device))?;
            testable(installed, &package, device.serial(), !apks.is_empty())
        }))
        .await?;
        let Some(facts) = installed.first() else {
            return Err(InputError::NoDevice.into());
        };
        if installed.iter().any(|other| other.version_code != facts.version_code) {
            let oldest = devices.iter().zip(&installed).min_by_key(|(_, it)| it.version_code);
            return Err(Mismatch::Versions(package).on(oldest.map_or("", |(it, _)| it.serial())));
        }
        let named = app.activity.as_ref().map(|class| match class.contains('.') {
            true => format!("{package}/{class}"),
            false => format!("{package}/.{class}"),
        });
        let component = named
            .or(facts.launcher.clone())
            .ok_or_else(|| InputError::NoLauncher(package.clone()))?;
        let mut links = app.links.clone();
        let declared = apk.iter().flat_map(|apk| links::of_manifest(&apk.activities));
        links.extend(declared.filter(|link| !app.links.contains(link)));
        links.retain(|link| !app.never_tap.iter().any(|entry| wildcard_match(&entry.0, link)));
        Ok(Self {
            config: app.clone(),
            links,
            version: match facts.version_name.as_str() {
                "" | "null" => facts.version_code.to_string(),
                name => format!("{name} ({})", facts.version_code),
            },
            component,
            runtime_permissions: facts.runtime.keys().cloned().collect(),
            requested_permissions: facts.requested.clone(),
            activities: apk
                .iter()
                .flat_map(|apk| &apk.activities)
                .map(|it| it.name.clone())
                .collect(),
            strings: apk.map(|apk| Arc::new(apk.strings)),
            setup_tests,
            build,
            first_login: Default::default(),
            package,
        })
    }

    /// The full name of the activity that starts it.
    pub fn launcher_class(&self) -> String {
        let class = self.component.rsplit('/').next().unwrap_or_default();
        format!("{}{class}", if class.starts_with('.') { &self.package } else { "" })
    }

    /// Why `strategy` cannot matter to this app, if it cannot.
    pub fn skip_reason(&self, strategy: &Strategy) -> Option<String> {
        let asks_for = |names: &[&str]| {
            self.requested_permissions
                .iter()
                .any(|asked| names.iter().any(|name| asked.ends_with(name)))
        };
        let lacks = match strategy.need() {
            Need::Network if !asks_for(&[".INTERNET", "_NETWORK_STATE", "_WIFI_STATE"]) => {
                "network permission"
            }
            Need::Location if !asks_for(&["_LOCATION"]) => "location permission",
            Need::Permissions if self.runtime_permissions.is_empty() => "runtime permission",
            Need::Permissions
                if strategy.argument().is_some_and(|name| {
                    !self.runtime_permissions.iter().any(|own| own == name)
                }) =>
            {
                "such runtime permission"
            }
            _ => return None,
        };
        Some(format!("the app asks for no {lacks}"))
    }

    /// A warning, if `strategy` sets a language that the app is known not to speak.
    pub fn lacks_language(&self, strategy: &Strategy) -> Option<String> {
        let tag = strategy.language()?;
        self.strings.as_ref().filter(|strings| !strings.supports(&tag)).map(|strings| {
            let others: Vec<_> = strings.languages().iter().take(8).map(String::as_str).collect();
            let advice = match others.first() {
                Some(first) => format!("; try `language:{first}` (it has {})", others.join(", ")),
                None => String::new(),
            };
            format!(
                "{} has no strings in {tag}, so its labels are not judged{advice}",
                self.package
            )
        })
    }
}

fn testable(
    installed: Option<Package>,
    name: &str,
    serial: &str,
    had_apk: bool,
) -> Result<Package, ExecError> {
    let problem = match installed {
        Some(package) if !package.is_placeholder => return Ok(package),
        Some(_) => NotReady::Placeholder(name.to_owned()),
        None if had_apk => NotReady::NotKept(name.to_owned()),
        None => {
            let missing =
                Mismatch::NotInstalled { package: name.to_owned(), serial: serial.to_owned() };
            return Err(missing.on(serial));
        }
    };
    Err(ExecError::Setup { serial: serial.to_owned(), problem })
}
