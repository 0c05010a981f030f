//! Runtime permissions: their groups, the prompt, and granting on screen.

use super::{Death, Display, EffectKind};
use crate::app::actions::Callback;

pub(super) struct Group {
    /// A word that the names of the group's permissions contain.
    keyword: &'static str,
    pub label: &'static str,
    pub icon: &'static str,
    pub purpose: &'static str,
    /// Whether the prompt offers "While using the app".
    pub while_in_use: bool,
}

const fn group(
    keyword: &'static str,
    label: &'static str,
    icon: &'static str,
    purpose: &'static str,
) -> Group {
    Group { keyword, label, icon, purpose, while_in_use: false }
}

const GROUPS: &[Group] = &[
    Group {
        while_in_use: true,
        ..group("_LOCATION", "Location", "location_on", "access this device’s location")
    },
    Group {
        while_in_use: true,
        ..group("CAMERA", "Camera", "photo_camera", "take pictures and record video")
    },
    Group { while_in_use: true, ..group("RECORD_AUDIO", "Microphone", "mic", "record audio") },
    group("_CONTACTS", "Contacts", "contacts", "access your contacts"),
    group("_CALENDAR", "Calendar", "event", "access your calendar"),
    group(
        "_EXTERNAL_STORAGE",
        "Storage",
        "folder",
        "access photos, media, and files on your device",
    ),
    group("READ_MEDIA_", "Photos and videos", "image", "access photos and videos on this device"),
    group("_SMS", "SMS", "sms", "send and view SMS messages"),
    group("_PHONE", "Phone", "call", "make and manage phone calls"),
    group("BODY_SENSORS", "Body sensors", "favorite", "access sensor data about your vital signs"),
    group("POST_NOTIFICATIONS", "Notifications", "notifications", "send you notifications"),
];

/// `None` for a permission that is granted at install.
pub(super) fn group_of(permission: &str) -> Option<&'static Group> {
    GROUPS.iter().find(|group| {
        permission.starts_with("android.permission.") && permission.contains(group.keyword)
    })
}

/// For a runtime permission of a real app, which may be of a group that is not listed.
pub(super) fn group_or_other(permission: &str) -> &'static Group {
    const OTHER: Group = group("", "Other", "lock", "use another part of this device");
    group_of(permission).unwrap_or(&OTHER)
}

/// A prompt that waits for an answer.
pub(super) struct Request {
    pub permission: String,
    pub group: &'static Group,
    pub callback: Callback,
}

impl Display {
    /// Prompts, or answers at once when Android would.
    pub(super) fn request(
        &mut self,
        package: &str,
        activity: Option<u32>,
        permission: String,
        callback: Callback,
    ) {
        let granted =
            self.env.granted.get(package).is_some_and(|granted| granted.contains(&permission));
        let refusals =
            self.installed.get(package).and_then(|installed| installed.refusals.get(&permission));
        // From Android 11 a second refusal means "don't ask again".
        let may_ask = self.env.api < 30 || refusals.is_none_or(|count| *count < 2);
        let group = group_of(&permission).filter(|_| !granted);
        match (group, activity.and_then(|id| self.activity_mut(id))) {
            (Some(group), Some(activity)) if may_ask => {
                activity.request = Some(Request { permission, group, callback })
            }
            _ => self.call_back(package, activity, &callback, group.is_none()),
        }
    }

    pub(super) fn answer_request(&mut self, allow: bool) {
        let (package, id) = self.front();
        let Some(request) = self.activity_mut(id).and_then(|activity| activity.request.take())
        else {
            return;
        };
        if self.hosted(&package).is_some() {
            return self.answer_hosted(&package, &request, allow);
        } else if allow {
            self.set_permission(&package, &request.permission, true);
        } else if let Some(installed) = self.installed.get_mut(&package) {
            *installed.refusals.entry(request.permission).or_default() += 1;
        }
        self.call_back(&package, Some(id), &request.callback, allow);
        self.resumed = None;
    }

    /// Grants or revokes all of a permission's group that the app declares.
    pub(super) fn set_permission(&mut self, package: &str, permission: &str, granted: bool) {
        let label = |permission: &str| group_of(permission).map(|group| group.label);
        let declared =
            self.installed.get(package).map(|installed| installed.app.permissions().to_vec());
        for name in declared.into_iter().flatten().filter(|name| label(name) == label(permission)) {
            let held = self.env.granted.entry(package.to_owned()).or_default();
            if if granted { held.insert(name.clone()) } else { held.remove(&name) } {
                self.record(package, EffectKind::Permission { name, granted });
                if !granted {
                    self.kill(package, Death::PermissionRevoked);
                }
            }
        }
    }
}
