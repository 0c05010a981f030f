//! The app under test: what is known of it, and how it gets onto the devices.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use futures::future::try_join_all;
use tandem_analysis::apk::{Apk, Strings};
use tandem_shared::{
    blob::BlobId,
    campaign::{App, FileRef, Ignore, SetupStep},
    gui_test::Test,
    setting::Setting,
    strategy::{Appearance, Combination, Need, Strategy, Timing},
};

use super::{ExecError, FailedStep, job::blame};
use crate::device::{Device, Package};

/// An installed app.
pub(super) struct Subject {
    pub app: App,
    pub ignore: Ignore,
    pub package: String,
    /// What to start, as `PKG/CLASS`.
    pub component: String,
    pub runtime_permissions: Vec<String>,
    requested_permissions: Vec<String>,
    /// Known only from an APK.
    pub strings: Option<Strings>,
    /// Those among the set-up steps.
    pub setup_tests: BTreeMap<String, Test>,
    /// The manifest's activities, likewise.
    pub activities: Vec<String>,
    /// How the first login on any of its devices went.
    pub first_login: tokio::sync::Mutex<Option<Result<(), Arc<FailedStep>>>>,
}

impl Subject {
    /// Installs the app and pushes its files, where that has not been done.
    pub async fn install(
        app: &App,
        ignore: &Ignore,
        files: &BTreeMap<BlobId, PathBuf>,
        devices: &[Arc<Device>],
    ) -> Result<Self, ExecError> {
        let path = |file| path_of(file, files);
        let mut setup_tests = BTreeMap::new();
        for step in app.setup.iter().flat_map(|setup| &setup.steps) {
            if let SetupStep::Test(file) = step {
                setup_tests.insert(file.0.clone(), read_test(file, files)?);
            }
        }
        let apks = app.apk.iter().chain(&app.splits).map(path).collect::<Result<Vec<_>, _>>()?;
        let pushed = app.push.iter().map(|pushed| Ok((path(&pushed.file)?, pushed.to.as_str())));
        let pushed = pushed.collect::<Result<Vec<_>, ExecError>>()?;
        let apk = read(apks.clone()).await?;
        let package = match (&apk, &app.package) {
            (Some(apk), Some(named)) if *named != apk.package => {
                return Err(ExecError::Input(format!(
                    "`app.package` is {named}, but the APK holds {}; leave the key out",
                    apk.package
                )));
            }
            (Some(apk), _) => apk.package.clone(),
            (None, named) => named.clone().unwrap_or_default(),
        };
        // No device is changed unless all of them may be.
        for device in devices {
            device.probe().await.map_err(blame(device))?;
            if !app.keep_data {
                device.check_may_clear(&package).await.map_err(blame(device))?;
            }
        }
        let installed = try_join_all(devices.iter().map(|device| async {
            if !apks.is_empty() {
                device.put_app(&package, &apks, app.keep_data).await.map_err(blame(device))?;
            }
            for (file, to) in &pushed {
                device.push(file, to).await.map_err(blame(device))?;
            }
            let installed = device.package(&package).await.map_err(blame(device))?;
            testable(installed, &package, device.serial(), !apks.is_empty())
        }))
        .await?;
        let Some(facts) = installed.first() else {
            return Err(ExecError::Input("there is no device to run on".to_owned()));
        };
        if installed.iter().any(|other| other.version_code != facts.version_code) {
            return Err(ExecError::Input(format!(
                "the devices have different versions of {package}; give the APK to test"
            )));
        }
        let named = app.activity.as_ref().map(|class| match class.contains('.') {
            true => format!("{package}/{class}"),
            false => format!("{package}/.{class}"),
        });
        let component = named.or(facts.launcher.clone()).ok_or_else(|| {
            ExecError::Input(format!(
                "{package} has no launcher icon; name one of its activities in `app.activity`"
            ))
        })?;
        Ok(Self {
            app: app.clone(),
            ignore: ignore.clone(),
            component,
            runtime_permissions: facts.runtime.keys().cloned().collect(),
            requested_permissions: facts.requested.clone(),
            activities: apk
                .iter()
                .flat_map(|apk| &apk.activities)
                .map(|it| it.name.clone())
                .collect(),
            strings: apk.map(|apk| apk.strings),
            setup_tests,
            first_login: Default::default(),
            package,
        })
    }

    /// Why `strategy` cannot matter to this app, if it cannot.
    pub fn indifference(&self, strategy: &Strategy) -> Option<String> {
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

    /// The same, with one of the app's own languages if it names none and the app lacks the usual one.
    pub fn in_own_language(&self, named: &Combination) -> Combination {
        let lacks_it = named.parts().iter().any(|part| self.lacks_language(part).is_some());
        let locales = self.strings.iter().flat_map(Strings::locales);
        let other = locales.filter(|_| lacks_it).find(|tag| tag.split('-').next() != Some("en"));
        other.map_or_else(|| named.clone(), |tag| named.in_language(tag))
    }

    /// A warning, if `strategy` sets a language that the app is known not to speak.
    pub fn lacks_language(&self, strategy: &Strategy) -> Option<String> {
        let tag = language(strategy)?;
        self.strings.as_ref().filter(|strings| !strings.supports(&tag)).map(|strings| {
            let others: Vec<_> = strings.locales().into_iter().take(8).collect();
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
        Some(_) => format!(
            "{name} was never tested, since a simulated device does not run an APK's code; use --jvm or an emulator"
        ),
        None if had_apk => {
            format!("Android said that it had installed {name}, but does not have it")
        }
        None => {
            return Err(ExecError::Input(format!(
                "{name} is not installed on {serial}; give its APK"
            )));
        }
    };
    Err(ExecError::Setup { serial: serial.to_owned(), problem })
}

/// Where an uploaded file lies on this host.
pub(super) fn path_of(
    file: &FileRef,
    files: &BTreeMap<BlobId, PathBuf>,
) -> Result<PathBuf, ExecError> {
    let path = file.blob().and_then(|id| files.get(&id).cloned());
    path.ok_or_else(|| ExecError::Input(format!("the file `{}` was not uploaded", file.0)))
}

pub(super) fn read_test(
    file: &FileRef,
    files: &BTreeMap<BlobId, PathBuf>,
) -> Result<Test, ExecError> {
    let test = Test::open(&path_of(file, files)?);
    test.map_err(|error| ExecError::Input(format!("cannot use the test {}: {error}", file.0)))
}

/// The language that `strategy` sets.
pub(super) fn language(strategy: &Strategy) -> Option<String> {
    let is_language = strategy.timing() == Timing::Held(Appearance::Translated);
    strategy.changes().into_iter().filter(|_| is_language).find_map(|setting| match setting {
        Setting::Locale(tag) => Some(tag),
        _ => None,
    })
}

/// The base APK, with the strings of its splits.
async fn read(paths: Vec<PathBuf>) -> Result<Option<Apk>, ExecError> {
    let read_all = move || {
        let mut whole: Option<Apk> = None;
        for path in paths {
            let apk = Apk::open(&path).map_err(|error| error.to_string())?;
            match &mut whole {
                Some(base) => base.strings.merge(apk.strings),
                None => whole = Some(apk),
            }
        }
        Ok(whole)
    };
    let read =
        tokio::task::spawn_blocking(read_all).await.unwrap_or_else(|error| Err(error.to_string()));
    read.map_err(|problem| ExecError::Input(format!("cannot read the APK: {problem}")))
}
