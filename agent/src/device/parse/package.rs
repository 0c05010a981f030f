//! The answer of `dumpsys package NAME`.

use std::collections::BTreeMap;

use super::word_after;

/// Android lists a runtime permission only once it has been granted or refused. These are the
/// platform's, by the API level that brought them.
const RUNTIME_PERMISSIONS: [(u32, &str); 7] = [
    (
        23,
        "ACCESS_COARSE_LOCATION ACCESS_FINE_LOCATION BODY_SENSORS CALL_PHONE CAMERA GET_ACCOUNTS \
         PROCESS_OUTGOING_CALLS READ_CALENDAR READ_CALL_LOG READ_CONTACTS READ_EXTERNAL_STORAGE \
         READ_PHONE_STATE READ_SMS RECEIVE_MMS RECEIVE_SMS RECEIVE_WAP_PUSH RECORD_AUDIO SEND_SMS \
         USE_SIP WRITE_CALENDAR WRITE_CALL_LOG WRITE_CONTACTS WRITE_EXTERNAL_STORAGE",
    ),
    (26, "ANSWER_PHONE_CALLS READ_PHONE_NUMBERS"),
    (28, "ACCEPT_HANDOVER"),
    (29, "ACCESS_BACKGROUND_LOCATION ACCESS_MEDIA_LOCATION ACTIVITY_RECOGNITION"),
    (31, "BLUETOOTH_ADVERTISE BLUETOOTH_CONNECT BLUETOOTH_SCAN UWB_RANGING"),
    (
        33,
        "BODY_SENSORS_BACKGROUND NEARBY_WIFI_DEVICES POST_NOTIFICATIONS READ_MEDIA_AUDIO \
         READ_MEDIA_IMAGES READ_MEDIA_VIDEO",
    ),
    (34, "READ_MEDIA_VISUAL_USER_SELECTED"),
];

/// An app that is installed for the device's main user.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Package {
    pub name: String,
    pub version_code: u64,
    pub version_name: String,
    pub target_sdk: u32,
    pub uid: Option<u32>,
    /// The activity that its icon starts, as `PKG/CLASS`.
    pub launcher: Option<String>,
    /// Every permission in its manifest.
    pub requested: Vec<String>,
    /// The permissions that a user can change, and whether each is granted.
    pub runtime: BTreeMap<String, bool>,
    /// A simulated device has one empty screen in place of its code.
    pub is_placeholder: bool,
}

fn is_runtime(permission: &str, api: u32) -> bool {
    permission.strip_prefix("android.permission.").is_some_and(|name| {
        let known = RUNTIME_PERMISSIONS.iter().filter(|(since, _)| *since <= api);
        known.flat_map(|(_, names)| names.split(' ')).any(|runtime| runtime == name)
    })
}

/// The lines indented under the first one that starts with `header`, and that line.
fn section<'a>(lines: &'a [&'a str], header: &str) -> &'a [&'a str] {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let Some(at) = lines.iter().position(|line| line.trim_start().starts_with(header)) else {
        return &[];
    };
    // Vendors add lines with no indentation at all; Android's own such lines are headings.
    let inside = |line: &&&str| match indent(line) {
        0 => !line.ends_with(':'),
        depth => depth > indent(lines[at]),
    };
    &lines[at..=at + lines[at + 1..].iter().take_while(inside).count()]
}

/// The lines about user 0. Indentation is no guide: Android 11 outdents `overlay paths:`.
fn main_user<'a>(block: &'a [&'a str]) -> &'a [&'a str] {
    let mut users = block.chunk_by(|_, next| !next.trim_start().starts_with("User "));
    users.find(|lines| lines[0].trim_start().starts_with("User 0:")).unwrap_or_default()
}

/// The permission that each line of a section is about, and the rest of that line.
fn permissions<'a>(section: &'a [&'a str]) -> impl Iterator<Item = (&'a str, &'a str)> {
    let lines = section.iter().skip(1).map(|line| line.trim());
    lines.map(|line| line.split_once([':', ',']).unwrap_or((line, "")))
}

impl Package {
    pub(in crate::device) fn parse(text: &str, name: &str, api: u32) -> Option<Self> {
        let lines: Vec<_> = text.lines().map(str::trim_end).filter(|l| !l.is_empty()).collect();
        // The first block is the live one; an updated system app has its old self further down.
        let block = section(&lines, &format!("Package [{name}]"));
        let user = main_user(block);
        if !user.first()?.contains("installed=true") {
            return None;
        }
        let field = |key| block.iter().find_map(|line| word_after(line, key));
        let requested: Vec<_> =
            permissions(section(block, "requested permissions:")).map(|(name, _)| name).collect();
        let target_sdk = field("targetSdk=").and_then(|sdk| sdk.parse().ok()).unwrap_or(api);

        let unlisted = requested.iter().filter(|permission| is_runtime(permission, api));
        let mut runtime: BTreeMap<_, _> = unlisted.map(|name| (name.to_string(), false)).collect();
        // An app that shares its uid has its grants in the shared user's block.
        let shared = main_user(section(&lines, "SharedUser ["));
        let listed = [user, shared].map(|user| section(user, "runtime permissions:"));
        for (permission, state) in listed.into_iter().flat_map(permissions) {
            if state.contains("SYSTEM_FIXED") || state.contains("POLICY_FIXED") {
                runtime.remove(permission);
            } else if state.contains("granted=") {
                runtime.insert(permission.to_owned(), state.contains("granted=true"));
            }
        }
        if target_sdk < 23 {
            runtime.clear();
        }
        let version_name = block.iter().find_map(|line| line.trim().strip_prefix("versionName="));
        Some(Self {
            name: name.to_owned(),
            version_code: field("versionCode=")?.parse().ok()?,
            version_name: version_name.unwrap_or_default().to_owned(),
            target_sdk,
            uid: field("userId=").or_else(|| field("appId=")).and_then(|uid| uid.parse().ok()),
            launcher: None,
            requested: requested.into_iter().map(str::to_owned).collect(),
            runtime,
            is_placeholder: field("tandemPlaceholder=").is_some(),
        })
    }
}
