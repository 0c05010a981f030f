//! Holds our requests against the UI server's own client, and against its real code.

use std::{
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use serde_json::Value;
use tandem_shared::screen::Screen;

use super::{
    request::{Request, selector},
    rpc::{HEADERS, PATH, PORT},
};
use crate::helpers::Helper;

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn python(script: &str) -> String {
    let usual = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/tools");
    let tools = std::env::var_os("TANDEM_TEST_TOOLS").map_or_else(usual, PathBuf::from);
    run(Command::new(tools.join("uiautomator2/bin/python")).args(["-c", script]))
}

/// The body of each kind of request, with the arguments of `reference_client.py`.
fn bodies() -> Vec<String> {
    let field = |id| {
        format!(
            r#"<node class="android.widget.EditText" package="org.app" resource-id="{id}" bounds="[0,0][9,9]"/>"#
        )
    };
    let fields = ["org.app:id/name", "", "org.app:id/name"].map(field).concat();
    let screen = Screen::parse(format!(r#"<hierarchy rotation="0">{fields}</hierarchy>"#)).unwrap();
    let (named, unnamed) = (selector(&screen, 2), selector(&screen, 1));
    // A new kind of request fails to compile here until it has its place in the series.
    let next = |request: &Request| match request {
        Request::Dump => Some(Request::LastToast),
        Request::LastToast => Some(Request::ClearToast),
        Request::ClearToast => Some(Request::Click((10, 20))),
        Request::Click(at) => Some(Request::LongClick(*at, Duration::from_millis(800))),
        Request::LongClick(at, _) => {
            Some(Request::Swipe(*at, (30, 40), Duration::from_millis(300)))
        }
        Request::Swipe(from, to, held) => Some(Request::Drag(*from, *to, *held)),
        Request::Drag(..) => Some(Request::PressKey("back")),
        Request::PressKey(_) => Some(Request::SetText(&named, "é語😀\"\n")),
        Request::SetText(..) => Some(Request::ClearText(&unnamed)),
        Request::ClearText(_) => None,
    };
    std::iter::successors(Some(Request::Dump), next).map(|request| request.body()).collect()
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn our_requests_equal_those_of_the_uiautomator2_client() {
    let recorded = json(&python(include_str!("reference_client.py")));
    let mut theirs = Vec::new();
    for request in recorded.as_array().unwrap() {
        assert_eq!(request["line"], format!("POST :{PORT}{PATH}"));
        for (name, value) in HEADERS {
            assert_eq!(request["headers"][name], value);
        }
        theirs.push(json(request["body"].as_str().unwrap()));
    }
    // That client waits for a field before it types; we have just seen the field in a dump.
    theirs.retain(|body| body["method"] != "waitForExists");
    assert!(bodies().iter().all(|body| body.is_ascii()));
    assert_eq!(bodies().iter().map(|body| json(body)).collect::<Vec<_>>(), theirs);
}

/// The name and the parameter types of each method of a class, from `dexdump`'s listing.
fn methods<'a>(listing: &'a str, class: &str) -> Vec<(&'a str, Vec<&'a str>)> {
    let start = format!("Class descriptor  : 'Lcom/wetest/uia2/stub/{class};'");
    let class = listing.split_once(&start).unwrap().1.split("Class descriptor").next().unwrap();
    let values = |key| {
        class.lines().filter_map(move |line| line.trim().strip_prefix(key)?.split('\'').nth(1))
    };
    let descriptor = regex::Regex::new(r"\[*(L[^;]+;|[A-Z])").unwrap();
    let method = |(name, signature): (&'a str, &'a str)| {
        let parameters = signature.strip_prefix('(')?.split_once(')')?.0;
        Some((name, descriptor.find_iter(parameters).map(|found| found.as_str()).collect()))
    };
    values("name ").zip(values("type ")).filter_map(method).collect()
}

fn takes(java: &str, value: &Value) -> bool {
    match value {
        Value::Bool(_) => java == "Z",
        Value::Number(_) => java == "I" || java == "J",
        Value::String(_) => java == "Ljava/lang/String;",
        Value::Array(_) => java.starts_with('['),
        Value::Object(_) => java == "Lcom/wetest/uia2/stub/Selector;",
        Value::Null => false,
    }
}

#[test]
fn every_method_we_call_has_that_signature_in_the_real_jar() {
    let package = python("import importlib.util as u; print(u.find_spec('uiautomator2').origin)");
    let jar = Path::new(package.trim()).with_file_name("assets/u2.jar");
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(Helper::import(&jar, folder.path()).unwrap(), Helper::UiServer);
    let listing = run(Command::new("dexdump").arg(&jar));
    let (service, selector) =
        (methods(&listing, "AutomatorService"), methods(&listing, "Selector"));
    let has = |methods: &[(&str, Vec<&str>)], name: &str, values: &[Value]| {
        methods.iter().any(|(found, types)| {
            *found == name
                && types.len() == values.len()
                && types.iter().zip(values).all(|(java, value)| takes(java, value))
        })
    };
    assert!(!has(&service, "longClick", &[10.into(), 20.into()]), "the check cannot fail");

    for body in bodies().iter().map(|body| json(body)) {
        let params = body["params"].as_array().map_or(&[][..], Vec::as_slice);
        assert!(has(&service, body["method"].as_str().unwrap(), params), "{body}");
        for (key, value) in params.iter().filter_map(Value::as_object).flatten() {
            let setter = format!("set{}{}", key[..1].to_uppercase(), &key[1..]);
            assert!(has(&selector, &setter, std::slice::from_ref(value)), "{setter}");
        }
    }
}
