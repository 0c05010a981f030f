//! Turns an app into an Android manifest and resources, and those into an APK.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, io};

use wait_timeout::ChildExt;

use super::format::{Change, Orientation};
use super::intent::IntentData;
use super::{App, AppError, MIN_SDK, TARGET_SDK, smali};
use crate::ui::xml::Escaped;

/// Where Debian's `android-framework-res` puts the platform's resources.
const FRAMEWORK: &str = "/usr/share/android-framework-res/framework-res.apk";
const TOOL_DEADLINE: Duration = Duration::from_secs(120);

impl App {
    /// The text of the app's `AndroidManifest.xml`.
    pub fn manifest(&self) -> String {
        let mut xml = format!(
            "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n\
            <manifest xmlns:android=\"http://schemas.android.com/apk/res/android\" package=\"{}\" \
            android:versionCode=\"{}\" android:versionName=\"{}\">\n  \
            <uses-sdk android:minSdkVersion=\"{MIN_SDK}\" android:targetSdkVersion=\"{TARGET_SDK}\" />\n",
            self.package(),
            self.version_code(),
            Escaped(self.version()),
        );
        for permission in self.permissions() {
            xml += &format!("  <uses-permission android:name=\"{permission}\" />\n");
        }
        xml += "  <application android:label=\"@string/app_name\" android:supportsRtl=\"true\">\n";
        for (name, screen) in &self.file.screens {
            let (class, exported) = (self.class(name), self.is_exported(name));
            xml +=
                &format!("    <activity android:name=\"{class}\" android:exported=\"{exported}\"");
            if let Some(orientation) = screen.orientation {
                let value =
                    if orientation == Orientation::Portrait { "portrait" } else { "landscape" };
                xml += &format!(" android:screenOrientation=\"{value}\"");
            }
            let handled: Vec<_> =
                self.handled_changes(screen).iter().map(|change| config_flags(*change)).collect();
            if !handled.is_empty() {
                xml += &format!(" android:configChanges=\"{}\"", handled.join("|"));
            }
            if let Some(permission) = &screen.permission {
                xml += &format!(" android:permission=\"{permission}\"");
            }
            xml += ">\n";
            if self.file.launcher.as_ref() == Some(name) {
                xml += &filter("android.intent.action.MAIN", "LAUNCHER", "");
            }
            let categories = screen.intent_categories.iter();
            let rest: String = categories
                .map(|name| format!("        <category android:name=\"{name}\" />\n"))
                .chain(screen.intent_data.iter().map(IntentData::element))
                .collect();
            for action in &screen.intent_actions {
                xml += &filter(action, "DEFAULT", &rest);
            }
            xml += "    </activity>\n";
        }
        xml + "  </application>\n</manifest>\n"
    }

    /// Writes `AndroidManifest.xml` and `res/values*/strings.xml` into `dir`.
    pub fn write_sources(&self, dir: &Path) -> Result<(), AppError> {
        write(dir, "AndroidManifest.xml", &self.manifest())?;
        for (tag, strings) in self.strings.iter() {
            let (folder, fixed) = match tag.as_str() {
                "en" => (
                    "values".to_owned(),
                    resources(&self.file.untranslatable, " translatable=\"false\""),
                ),
                _ => (format!("values-{}", tag.replace('-', "-r")), String::new()),
            };
            let translatable = resources(strings, "");
            let xml = format!(
                "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<resources>\n{translatable}{fixed}</resources>\n"
            );
            write(&dir.join("res").join(folder), "strings.xml", &xml)?;
        }
        Ok(())
    }

    /// Builds an unsigned APK, using the `aapt` on the path. It has code only if the app reads its
    /// Intent, and then needs `smali` too.
    /// `ANDROID_JAR` names the platform's resources where Debian's package is not installed.
    pub fn build_apk(&self, apk: &Path) -> Result<(), AppError> {
        let sources = tempfile::tempdir().map_err(AppError::io(&std::env::temp_dir()))?;
        let (dir, log) = (sources.path(), sources.path().join("tool.log"));
        self.write_sources(dir)?;
        let mut aapt = Command::new("aapt");
        aapt.args(["package", "-f", "-M"]).arg(dir.join("AndroidManifest.xml"));
        aapt.arg("-S").arg(dir.join("res")).arg("-F").arg(apk);
        aapt.arg("-I")
            .arg(std::env::var_os("ANDROID_JAR").map_or(PathBuf::from(FRAMEWORK), PathBuf::from));
        if let Some(classes) = smali::classes(self) {
            for (number, class) in classes.iter().enumerate() {
                write(&dir.join("smali"), &format!("{number}.smali"), class)?;
            }
            let code = dir.join("code");
            write(&code, "classes.dex", "")?;
            let mut smali = Command::new("smali");
            smali.args(["assemble", "--jobs", "1", "-o"]).arg(code.join("classes.dex"));
            run(smali.arg(dir.join("smali")), &log, AppError::NoSmali, AppError::Smali)?;
            // It exits 0 after a syntax error.
            if fs::metadata(code.join("classes.dex")).is_ok_and(|file| file.len() == 0) {
                return Err(AppError::Smali(fs::read_to_string(&log).map_err(AppError::io(&log))?));
            }
            aapt.arg(code);
        }
        run(&mut aapt, &log, AppError::NoAapt, AppError::Aapt)
    }
}

fn run(
    tool: &mut Command,
    log: &Path,
    missing: fn(io::Error) -> AppError,
    failed: fn(String) -> AppError,
) -> Result<(), AppError> {
    tool.stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(fs::File::create(log).map_err(AppError::io(log))?);
    let mut child = tool.spawn().map_err(missing)?;
    match child.wait_timeout(TOOL_DEADLINE).map_err(missing)? {
        Some(status) if status.success() => Ok(()),
        Some(_) => Err(failed(fs::read_to_string(log).map_err(AppError::io(log))?)),
        None => {
            child.kill().and_then(|()| child.wait()).map_err(missing)?;
            Err(failed(format!("it did not finish in {TOOL_DEADLINE:?}")))
        }
    }
}

fn filter(action: &str, category: &str, rest: &str) -> String {
    format!(
        "      <intent-filter>\n        <action android:name=\"{action}\" />\n        \
        <category android:name=\"android.intent.category.{category}\" />\n{rest}      </intent-filter>\n"
    )
}

fn config_flags(change: Change) -> &'static str {
    match change {
        Change::Size => "orientation|screenSize|smallestScreenSize|screenLayout",
        Change::Locale => "locale|layoutDirection",
        Change::Night => "uiMode",
        Change::FontScale => "fontScale",
        Change::Density => "density",
    }
}

/// Double quotes keep spaces, apostrophes and a leading `@` as they are.
fn resources(strings: &BTreeMap<String, String>, attributes: &str) -> String {
    let line = |(name, text): (&String, &String)| {
        let text = text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        format!(
            "  <string name=\"{name}\" formatted=\"false\"{attributes}>\"{}\"</string>\n",
            Escaped(&text)
        )
    };
    strings.iter().map(line).collect()
}

fn write(dir: &Path, name: &str, text: &str) -> Result<(), AppError> {
    fs::create_dir_all(dir)
        .and_then(|()| fs::write(dir.join(name), text))
        .map_err(AppError::io(&dir.join(name)))
}
