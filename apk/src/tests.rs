//! The reader against APKs that Debian's `aapt` and `aapt2` build, and against `aapt dump` on real ones.

use std::{
    fs,
    io::{Cursor, Write},
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use crate::*;

const FRAMEWORK: &str = "/usr/share/android-framework-res/framework-res.apk";
const SOURCE: &str = r#"<manifest xmlns:android="http://schemas.android.com/apk/res/android"
    package="org.example.notes" android:versionCode="12" android:versionName="1.2">
  <uses-sdk android:minSdkVersion="26" android:targetSdkVersion="29"/>
  <uses-permission android:name="android.permission.INTERNET"/>
  <uses-permission-sdk-23 android:name="android.permission.CAMERA"/>
  <application android:label="@string/alias">
    <activity android:name=".Main" android:screenOrientation="sensorPortrait"
        android:configChanges="orientation|screenSize|fontScale">
      <intent-filter>
        <action android:name="android.intent.action.MAIN"/>
        <category android:name="android.intent.category.LAUNCHER"/>
      </intent-filter>
      <intent-filter><action android:name="android.intent.action.VIEW"/><data android:scheme="notes"/></intent-filter>
    </activity>
    <activity android:name="Editor" android:screenOrientation="fullSensor"/>
    <activity-alias android:name=".Winter" android:targetActivity=".Main" android:enabled="false">
      <intent-filter>
        <action android:name="android.intent.action.MAIN"/>
        <category android:name="android.intent.category.LAUNCHER"/>
      </intent-filter>
    </activity-alias>
  </application>
</manifest>"#;
const VALUES: [(&str, &str); 6] = [
    (
        "values",
        r#"<integer name="code">12</integer><string name="alias">@string/name</string>
        <string name="name">Notes 😀</string><string name="save"><b>Save</b></string>
        <string name="loop">@string/pool</string><string name="pool">@string/loop</string>
        <string-array name="sizes"><item>Small</item><item>Large</item></string-array>
        <plurals name="count"><item quantity="one">%d note</item><item quantity="other">%d notes</item></plurals>"#,
    ),
    ("values-land", r#"<string name="save">Keep</string>"#),
    (
        "values-zh-rCN",
        r#"<string name="save">保存</string>
        <string-array name="sizes"><item>小</item><item>大</item></string-array>
        <plurals name="count"><item quantity="other">%d 条</item></plurals>"#,
    ),
    ("values-b+sr+Latn", r#"<string name="save">Sačuvaj</string>"#),
    ("values-b+fil", r#"<string name="save">I-save</string>"#),
    ("values-b+es+419", r#"<string name="save">Guardar</string>"#),
];

fn run(dir: &Path, line: &str) -> String {
    let mut words = line.split(' ');
    let output = Command::new(words.next().unwrap()).args(words).current_dir(dir).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn sources() -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join(MANIFEST), SOURCE).unwrap();
    for (folder, values) in VALUES {
        let folder = dir.path().join("res").join(folder);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("values.xml"), format!("<resources>{values}</resources>")).unwrap();
    }
    dir
}

fn open(path: &Path) -> Apk {
    Apk::read(fs::File::open(path).unwrap()).unwrap()
}

static SAMPLE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let dir = sources();
    run(dir.path(), &format!("aapt package -M {MANIFEST} -S res -I {FRAMEWORK} -F a.apk"));
    fs::read(dir.path().join("a.apk")).unwrap()
});

fn part(name: &'static str) -> Vec<u8> {
    entry(&mut ZipArchive::new(Cursor::new(&*SAMPLE)).unwrap(), name, 1).unwrap().unwrap()
}

fn read_zip(entries: &[(&str, &[u8])]) -> Result<Apk, ApkError> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    Apk::read(zip.finish().unwrap())
}

fn assert_is_the_sample(apk: &Apk) {
    assert_eq!(
        (apk.package.as_str(), apk.label.as_deref()),
        ("org.example.notes", Some("Notes 😀"))
    );
    assert_eq!((apk.version_code, apk.min_sdk, apk.target_sdk), (Some(12), Some(26), Some(29)));
    assert_eq!(apk.permissions, ["android.permission.CAMERA", "android.permission.INTERNET"]);
    assert_eq!(apk.launchers, ["org.example.notes.Main"]);
    let [main, editor, alias] = apk.activities.as_slice() else { panic!("{apk:?}") };
    assert_eq!(main.config_changes, ["orientation", "screenSize", "fontScale"]);
    assert_eq!(main.filters[1].data[0]["scheme"], Literal::Text("notes".into()));
    assert!(main.fixed_orientation && main.is_exported());
    assert!(!editor.fixed_orientation && !editor.is_exported());
    assert_eq!(
        (&*editor.name, &alias.alias_of),
        ("org.example.notes.Editor", &Some(main.name.clone()))
    );
    for (text, locale, translation) in [
        ("SAVE", "zh-CN", Some("保存")),
        ("Save", "sr-Latn", Some("Sačuvaj")),
        ("Save", "fil", Some("I-save")),
        ("Save", "es-419", Some("Guardar")),
        ("Save", "de", None),
        ("Large", "zh-CN", Some("大")),
        ("7 notes", "zh-CN", Some("%d 条")),
        ("Notes 😀", "zh-CN", None),
    ] {
        assert_eq!(apk.strings.showing(text).next().expect(text).translation(locale), translation);
    }
}

#[test]
fn what_aapt_builds_is_read() {
    assert_is_the_sample(&Apk::read(Cursor::new(&*SAMPLE)).unwrap());
}

#[test]
fn what_aapt2_builds_is_read_in_each_encoding() {
    let dir = sources();
    run(dir.path(), "aapt2 compile --dir res -o res.zip");
    let link = format!("aapt2 link res.zip --manifest {MANIFEST} -I {FRAMEWORK} -o a.apk");
    for option in ["-v", "--enable-sparse-encoding"] {
        run(dir.path(), &format!("{link} {option}"));
        assert_is_the_sample(&open(&dir.path().join("a.apk")));
    }
    run(dir.path(), &format!("{link} --split zh.apk:zh-rCN"));
    let (mut base, split) = (open(&dir.path().join("a.apk")), open(&dir.path().join("zh.apk")));
    assert_eq!((&base.split, split.split.as_deref()), (&None, Some("config.zh_rCN")));
    assert!(!base.strings.supports("zh-CN"));
    base.strings.merge(split.strings);
    assert_is_the_sample(&base);
}

#[test]
fn real_apks_read_as_aapt_dumps_them() {
    let tools =
        std::env::var_os("TANDEM_TEST_TOOLS").map_or("../target/tools".into(), PathBuf::from);
    let folder = tools.join("apks");
    for file in ["ApiDemos-debug.apk", "settings_apk-debug.apk"] {
        let apk = open(&folder.join(file));
        let badging = run(&folder, &format!("aapt dump badging {file}"));
        let (code, name) = (apk.version_code.unwrap(), apk.version_name.as_ref().unwrap());
        for fact in [
            format!("package: name='{}' versionCode='{code}' versionName='{name}'", apk.package),
            format!("\nsdkVersion:'{}'\n", apk.min_sdk.unwrap()),
            format!("\napplication-label:'{}'\n", apk.label.as_ref().unwrap()),
            format!("\nlaunchable-activity: name='{}'", apk.launchers[0]),
        ] {
            assert!(badging.contains(&fact), "{fact}");
        }
        let dumped = dumped_strings(&run(&folder, &format!("aapt dump --values resources {file}")));
        assert!(dumped.len() > 500, "{}", dumped.len());
        for (locale, name, text) in dumped {
            let mut named = apk.strings.iter().filter(|resource| resource.name == name);
            assert!(
                named.any(|ours| ours.text(&locale) == Some(&text)),
                "{name} in {locale}: {text}"
            );
        }
    }
}

/// The locale, name and text of each plain string in the default configuration or a locale's.
fn dumped_strings(dump: &str) -> Vec<(String, String, String)> {
    let config = regex::Regex::new(r"^config (?:\(default\)|([a-z]{2}(?:-r[A-Z]{2})?)):$").unwrap();
    let (mut locale, mut name, mut strings) = (None, None, Vec::new());
    for line in dump.lines().map(str::trim) {
        if line.starts_with("config ") {
            let tag = |found: regex::Captures| {
                found.get(1).map_or("", |tag| tag.as_str()).replace("-r", "-")
            };
            locale = config.captures(line).map(tag);
        } else if line.starts_with("resource ") {
            name = line.split_once(":string/").and_then(|(_, rest)| rest.split(':').next());
        } else if let (Some(locale), Some(name)) = (&locale, name)
            && let Some(text) =
                line.strip_prefix("(string8) \"").and_then(|text| text.strip_suffix('"'))
            && !text.contains(['\\', '\u{fffd}'])
        {
            strings.push((locale.clone(), name.to_owned(), text.to_owned()));
        }
    }
    strings
}

#[test]
fn native_code_names_its_abis() {
    let libraries = ["lib/x86_64/a.so", "lib/arm64-v8a/a.so", "lib/x86_64/b.so", "lib/notes/a.txt"];
    let manifest = part(MANIFEST);
    let entries = [&libraries.map(|name| (name, &b""[..]))[..], &[(MANIFEST, &manifest)]].concat();
    assert_eq!(read_zip(&entries).unwrap().abis, ["arm64-v8a", "x86_64"]);
}

#[test]
fn what_is_not_an_apk_is_told_apart() {
    assert!(matches!(Apk::read(Cursor::new(&SAMPLE[..200])), Err(ApkError::Archive(_))));
    assert!(matches!(read_zip(&[("BundleConfig.pb", b"")]), Err(ApkError::Bundle)));
    assert!(matches!(read_zip(&[("base.apk", b"")]), Err(ApkError::Collection)));
    assert!(matches!(read_zip(&[("a.txt", b"")]), Err(ApkError::NoManifest)));
    assert!(matches!(read_zip(&[(MANIFEST, SOURCE.as_bytes())]), Err(ApkError::Damaged(MANIFEST))));
    assert!(matches!(read_zip(&[(MANIFEST, &vec![0; 5 << 20])]), Err(ApkError::TooLarge { .. })));
}

#[test]
fn deep_nesting_is_refused() {
    let dir = tempfile::tempdir().unwrap();
    let nested =
        format!(r#"<manifest package="a.b">{}{}</manifest>"#, "<a>".repeat(99), "</a>".repeat(99));
    fs::write(dir.path().join(MANIFEST), nested).unwrap();
    run(dir.path(), &format!("aapt package -M {MANIFEST} -I {FRAMEWORK} -F a.apk"));
    let file = fs::File::open(dir.path().join("a.apk")).unwrap();
    assert!(matches!(Apk::read(file), Err(ApkError::Damaged(MANIFEST))));
}

#[test]
fn a_cycle_of_references_leads_nowhere() {
    let table = Table::parse(&part(RESOURCES)).unwrap();
    let strings = (0..5).map(|entry| chunk::Value::Reference(0x7f03_0000 + entry));
    assert_eq!(strings.filter(|value| table.resolve(value, "").is_some()).count(), 3);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn damage_causes_no_panic(
        changes in prop::collection::vec((0..3usize, any::<Index>(), prop_oneof![any::<u8>(), Just(0xff), Just(0)]), 1..9),
    ) {
        let mut files = [part(MANIFEST), part(RESOURCES), SAMPLE.clone()];
        for (file, place, byte) in changes {
            *place.get_mut(&mut files[file]) = byte;
        }
        let [manifest, resources, whole] = files;
        let table = Table::parse(&resources).unwrap_or_default();
        let declared = Element::parse(&manifest).and_then(|root| manifest::read(&root, &table));
        table.into_strings().supports("zh-CN");
        for apk in declared.into_iter().chain(Apk::read(Cursor::new(whole))) {
            prop_assert!(apk.package.chars().all(|c| c.is_ascii_alphanumeric() || "._".contains(c)));
        }
    }
}
