//! What an app sees of the Intent that `am start` sends.

use std::io::{Cursor, Read};

use tandem_sim::ui::Walkthrough;
use tandem_sim::{App, DeviceConfig};

use crate::support::Rig;

const ECHO: &str = r#"
format = 1
package = "org.example.echo"
strings.en.app_name = "Echo"
screens.locked = { exported = true, permission = "org.example.KEY" }
[screens.echo]
exported = true
on_create = """
if has_category('crash') { throw('java.lang.IllegalStateException', 'asked to', 'Echo.fail') }
log('Echo', '<' + extra_type('k') + '|' + has_extra('k') + '|' + extra('k', 'int', -1) + '|' + extra('k', 'CharSequence') + '|' + len(extra('k', 'String[]')) + '>')
"""
"#;
const START: &str = "am start -W -n org.example.echo/.EchoActivity";

async fn echo() -> Rig {
    let apps = Vec::from_iter(App::parse(ECHO, "echo"));
    Rig::of(DeviceConfig { apps, ..DeviceConfig::new(34) }).await
}

#[tokio::test]
async fn a_getter_gives_its_default_for_any_other_type() {
    let rig = echo().await;
    for (arguments, seen) in [
        ("", "<|false|-1||0>"),
        ("--esn k", "<|true|-1||0>"),
        ("--ei k 5", "<int|true|5||0>"),
        ("--el k 5", "<long|true|-1||0>"),
        ("--ef k 5f", "<float|true|-1||0>"),
        ("--es k 5", "<String|true|-1|5|0>"),
        ("--eu k a:b", "<Uri|true|-1||0>"),
        ("--ecn k a/b", "<ComponentName|true|-1||0>"),
        ("--esa k a,b", "<String[]|true|-1||2>"),
        ("--esal k a,b", "<String list|true|-1||0>"),
    ] {
        let log = rig.ok(&format!("logcat -c; {START} -S {arguments}; logcat -d")).await;
        assert!(log.contains(seen), "{arguments}: {log}");
    }
    for (arguments, refusal) in
        [("--ecn k a", "Bad component name"), ("--ef k inf", "NumberFormatException")]
    {
        assert!(rig.shell(&format!("{START} {arguments}")).await.stderr.contains(refusal));
    }
    let locked = rig.shell("am start -n org.example.echo/.LockedActivity").await;
    assert!(locked.status != 0 && locked.stderr.contains("requires org.example.KEY"));
}

#[tokio::test]
async fn other_extras_do_not_start_a_running_activity_again() {
    let rig = echo().await;
    let output = rig.ok(&format!("{START} --ei k 1; {START} --ei k 2; logcat -d")).await;
    assert!(output.contains("brought to the front") && !output.contains("|2|"), "{output}");
}

#[tokio::test]
async fn an_exception_in_on_create_is_wrapped() {
    let log = echo().await.ok(&format!("{START} -c crash; logcat -d -b crash")).await;
    let wrapper = "java.lang.RuntimeException: Unable to start activity \
        ComponentInfo{org.example.echo/org.example.echo.EchoActivity}: java.lang.IllegalState";
    let cause = log.split_once("Caused by: java.lang.IllegalStateException: asked to").unwrap();
    assert!(cause.0.contains(wrapper) && cause.1.contains("echo.Echo.fail("), "{log}");
}

#[test]
fn the_samples_crash_as_declared_and_their_apks_are_current() {
    let entries = |apk: &[u8]| {
        let mut zip = zip::ZipArchive::new(Cursor::new(apk)).unwrap();
        ["AndroidManifest.xml", "classes.dex"].map(|name| {
            let mut bytes = Vec::new();
            zip.by_name(name).unwrap().read_to_end(&mut bytes).unwrap();
            bytes
        })
    };
    let built = tempfile::tempdir().unwrap();
    let built = built.path().join("app.apk");
    for (app, apk) in App::intent_samples() {
        for defect in app.defects() {
            assert!((1..=3).contains(&defect.inputs.len()));
            Walkthrough::verify(&app, defect).unwrap();
        }
        app.fixed().build_apk(&built).unwrap();
        let current = entries(&std::fs::read(&built).unwrap()) == entries(apk);
        assert!(current, "build the APK of {} again; see docs/app-format.md", app.package());
    }
}
