//! Predicts whether an activity was exported by mistake, by the rules of Mist.

use std::{
    collections::{BTreeMap, HashSet},
    io::{Read, Seek},
};

use serde::{Deserialize, Serialize};

use crate::dex::Program;
use tandem_apk::{Activity, Apk, ApkError, DEX_CODE};

/// Whether an export looks intended, from the surest yes to the surest no.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Exposure {
    #[serde(rename = "mustEA")]
    MustExport,
    #[serde(rename = "mayEA")]
    MayExport,
    #[serde(rename = "mayIA")]
    MayBeInternal,
    #[serde(rename = "mustIA")]
    MustBeInternal,
}

impl std::fmt::Display for Exposure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::MustExport => "mustEA",
            Self::MayExport => "mayEA",
            Self::MayBeInternal => "mayIA",
            Self::MustBeInternal => "mustIA",
        })
    }
}

/// The first rule that matches an activity.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub class: Exposure,
    /// From 0 to 10.
    pub rule: u8,
    /// What made the rule match, as a sentence.
    pub evidence: String,
}

/// What the user can set.
#[derive(Clone, Debug)]
pub struct Rules {
    /// Classes and actions that are exported on purpose. A `*` at the end stands for any rest.
    pub allow: Vec<String>,
    /// Other apps, which may start these activities or declare them too.
    pub peers: Vec<Peer>,
    /// Rule 5: a class that more apps than this declare is a library's.
    pub library_apps: usize,
    /// Rule 7: more than this share of the exports are declared alike.
    pub similar_share: f64,
    /// Rule 8: more than this share of the components are exported.
    pub exported_share: f64,
    /// Rules 7 and 8 need this many exports: among a handful, any share is a large one.
    pub min_exports: usize,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            allow: Vec::new(),
            peers: Vec::new(),
            library_apps: 3,
            similar_share: 0.4,
            exported_share: 0.5,
            min_exports: 10,
        }
    }
}

/// Another app, as far as the rules ask about it.
#[derive(Clone, Debug)]
pub struct Peer {
    pub(super) package: String,
    /// Its activities, and the actions of their filters.
    pub(super) declares: HashSet<String>,
    /// The dotted names in its code.
    pub(super) names: HashSet<String>,
}

impl Peer {
    pub fn of_apk(mut file: impl Read + Seek) -> Result<Self, ApkError> {
        let apk = Apk::read(&mut file)?;
        let code = Apk::read_code(file)?;
        let program = Program::read(&code).ok_or(ApkError::Damaged(DEX_CODE))?;
        let is_dotted = |text: &&str| text.contains('.') && !text.contains([' ', '/']);
        let declares = (apk.activities.iter())
            .flat_map(|activity| actions(activity).chain([activity.name.as_str()]));
        Ok(Self {
            declares: declares.map(str::to_owned).collect(),
            names: program.texts().filter(is_dotted).map(str::to_owned).collect(),
            package: apk.package,
        })
    }
}

const DEFAULT: &str = "android.intent.category.DEFAULT";

/// The actions and categories by which a host finds an activity, to start it by its class. They
/// need no category DEFAULT and no data.
const HOSTS: [(&str, &str); 16] = [
    ("android.appwidget.action.APPWIDGET_CONFIGURE", "the home screen"),
    ("android.intent.action.CREATE_SHORTCUT", "the home screen"),
    ("android.intent.category.INFO", "the home screen"),
    ("android.intent.category.LEANBACK_LAUNCHER", "a television's home screen"),
    ("android.intent.category.CAR_LAUNCHER", "a car's home screen"),
    ("android.intent.category.HOME", "Android"),
    ("android.hardware.usb.action.USB_DEVICE_ATTACHED", "Android"),
    ("android.hardware.usb.action.USB_ACCESSORY_ATTACHED", "Android"),
    ("android.nfc.action.TECH_DISCOVERED", "Android"),
    ("android.service.quicksettings.action.QS_TILE_PREFERENCES", "Quick Settings"),
    ("android.intent.action.APPLICATION_PREFERENCES", "Settings"),
    ("android.intent.action.MANAGE_NETWORK_USAGE", "Settings"),
    ("android.intent.category.NOTIFICATION_PREFERENCES", "Settings"),
    ("com.twofortyfouram.locale.intent.action.EDIT_SETTING", "an automation app"),
    ("com.twofortyfouram.locale.intent.action.EDIT_CONDITION", "an automation app"),
    ("net.dinglisch.android.tasker.ACTION_EDIT_EVENT", "an automation app"),
];

/// The actions under `android.intent.action` by which other apps ask for a job that needs no data.
/// Android's other namespaces, such as `android.media.action`, hold only such actions.
const JOBS: &str = "APP_ERROR ASSIST BUG_REPORT CALL_BUTTON CREATE_NOTE CREATE_REMINDER DEFINE DIAL \
    DISMISS_ALARM DISMISS_TIMER MUSIC_PLAYER POWER_USAGE_SUMMARY RINGTONE_PICKER SEARCH_LONG_PRESS \
    SET_ALARM SET_TIMER SET_WALLPAPER SHOW_ALARMS SHOW_APP_INFO SHOW_TIMERS SNOOZE_ALARM TRANSLATE \
    VIEW_DOWNLOADS VOICE_ASSIST VOICE_COMMAND WEB_SEARCH";

/// Activities that libraries export on purpose, mostly to return from a browser.
const LIBRARY_ACTIVITIES: [&str; 12] = [
    "com.auth0.android.provider.RedirectActivity",
    "com.dropbox.client2.android.AuthActivity",
    "com.dropbox.core.android.AuthActivity",
    "com.facebook.CustomTabActivity",
    "com.google.android.gms.appinvite.PreviewActivity",
    "com.google.android.gms.tagmanager.TagManagerPreviewActivity",
    "com.google.firebase.auth.internal.GenericIdpActivity",
    "com.google.firebase.auth.internal.RecaptchaActivity",
    "com.microsoft.identity.client.BrowserTabActivity",
    "com.stripe.android.payments.StripeBrowserProxyReturnActivity",
    "com.tencent.tauth.AuthActivity",
    "net.openid.appauth.RedirectUriReceiverActivity",
];

/// The ways to declare an export.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Style {
    Attribute,
    AttributeAndFilter,
    OwnAction,
    SystemActionsAndData,
    SystemActionsOnly,
}

impl Style {
    fn of(activity: &Activity) -> Self {
        match activity.exported_attr {
            Some(_) if activity.filters.is_empty() => Self::Attribute,
            Some(_) => Self::AttributeAndFilter,
            None if !actions(activity).all(is_system_action) => Self::OwnAction,
            None if activity.filters.iter().any(|it| !it.data.is_empty()) => {
                Self::SystemActionsAndData
            }
            None => Self::SystemActionsOnly,
        }
    }
}

fn actions(activity: &Activity) -> impl Iterator<Item = &str> {
    activity.filters.iter().flat_map(|filter| &filter.actions).map(String::as_str)
}

fn categories(activity: &Activity) -> impl Iterator<Item = &str> {
    activity.filters.iter().flat_map(|filter| &filter.categories).map(String::as_str)
}

fn is_system_action(action: &str) -> bool {
    action.starts_with("android.")
}

impl Rules {
    /// A verdict for each of an app's activities, in order; none for one that is not exported.
    pub fn judge(&self, apk: &Apk) -> Vec<Option<Verdict>> {
        let mut styles = BTreeMap::new();
        for activity in apk.activities.iter().filter(|activity| activity.is_exported()) {
            *styles.entry(Style::of(activity)).or_default() += 1;
        }
        let judge = Judge { rules: self, apk, styles };
        apk.activities.iter().map(|it| it.is_exported().then(|| judge.verdict(it))).collect()
    }
}

struct Judge<'a> {
    rules: &'a Rules,
    apk: &'a Apk,
    /// How many exported activities have each.
    styles: BTreeMap<Style, usize>,
}

impl Judge<'_> {
    fn verdict(&self, activity: &Activity) -> Verdict {
        use Exposure::{MayBeInternal, MayExport, MustBeInternal, MustExport};
        let when = |holds: bool, evidence: &str| holds.then(|| evidence.to_owned());
        let only_system = Style::of(activity) == Style::SystemActionsOnly;
        let no_default =
            !activity.filters.is_empty() && categories(activity).all(|name| name != DEFAULT);
        // A package such as `com.example.debug` says nothing of one activity.
        let class = activity.name.strip_prefix(&self.apk.package).unwrap_or(&activity.name);
        let debug =
            ["test", "Test", "debug", "Debug"].into_iter().find(|word| has_word(class, word));
        let rules = [
            (0, MustExport, when(activity.has_launcher_filter(), "a filter has MAIN and LAUNCHER")),
            // Out of turn, or rules 1 to 3 would condemn what is known to be needed.
            (
                4,
                MustExport,
                self.allowed(activity).or_else(|| hosted(activity)).or_else(|| job(activity)),
            ),
            (
                1,
                MustBeInternal,
                when(
                    only_system,
                    "only its filters export it, and they have just Android's actions and no data",
                ),
            ),
            (
                2,
                MustBeInternal,
                when(
                    no_default,
                    "none of its filters has the category DEFAULT, so no implicit Intent reaches it",
                ),
            ),
            (
                3,
                MustBeInternal,
                debug.map(|word| format!("its class's name has the word \"{word}\"")),
            ),
            (4, MustExport, self.started_by_a_peer(activity)),
            (5, MustExport, self.of_a_library(activity)),
            (6, MustExport, guarded(activity)),
            (7, MayBeInternal, self.similar(activity)),
            (8, MayBeInternal, self.mostly_exported()),
            (
                9,
                MayExport,
                when(activity.exported_attr.is_some(), "it has android:exported=\"true\""),
            ),
        ];
        let first =
            rules.into_iter().find_map(|(rule, class, evidence)| Some((rule, class, evidence?)));
        let (rule, class, evidence) = first.unwrap_or_else(|| {
            (10, MayBeInternal, "only its filters export it: it has no android:exported".into())
        });
        Verdict { class, rule, evidence }
    }

    fn allowed(&self, activity: &Activity) -> Option<String> {
        let names = || actions(activity).chain([activity.name.as_str()]);
        let entry = self.rules.allow.iter().find(|entry| match entry.strip_suffix('*') {
            Some(start) => names().any(|name| name.starts_with(start)),
            None => names().any(|name| {
                name == *entry
                    || (entry.starts_with('.')
                        && name.strip_prefix(&self.apk.package) == Some(entry))
            }),
        });
        entry.map(|entry| format!("the allow-list has {entry}"))
    }

    fn peers(&self) -> impl Iterator<Item = &Peer> {
        self.rules.peers.iter().filter(|peer| peer.package != self.apk.package)
    }

    fn started_by_a_peer(&self, activity: &Activity) -> Option<String> {
        let own = actions(activity).filter(|action| !is_system_action(action));
        [activity.name.as_str()].into_iter().chain(own).find_map(|name| {
            let peer =
                self.peers().find(|it| it.names.contains(name) && !it.declares.contains(name))?;
            Some(format!("the code of {} names {name}", peer.package))
        })
    }

    fn of_a_library(&self, activity: &Activity) -> Option<String> {
        if LIBRARY_ACTIVITIES.contains(&activity.name.as_str()) {
            return Some("it belongs to a library that needs it exported".into());
        }
        let others = self.peers().filter(|peer| peer.declares.contains(&activity.name));
        let apps = 1 + others.map(|peer| &peer.package).collect::<HashSet<_>>().len();
        (apps > self.rules.library_apps.max(1)).then(|| format!("{apps} apps declare its class"))
    }

    fn is_large(&self, part: usize, whole: usize, share: f64, exports: usize) -> bool {
        exports >= self.rules.min_exports && part as f64 > whole as f64 * share
    }

    fn similar(&self, activity: &Activity) -> Option<String> {
        let (alike, all) = (*self.styles.get(&Style::of(activity))?, self.styles.values().sum());
        self.is_large(alike, all, self.rules.similar_share, all).then(|| {
            format!("{alike} of the {all} exported activities are declared in the same way")
        })
    }

    fn mostly_exported(&self) -> Option<String> {
        let exported = self.styles.values().sum::<usize>() + self.apk.other_exported_components;
        let all = self.apk.activities.len() + self.apk.other_components;
        self.is_large(exported, all, self.rules.exported_share, exported)
            .then(|| format!("{exported} of the app's {all} components are exported"))
    }
}

fn hosted(activity: &Activity) -> Option<String> {
    actions(activity).chain(categories(activity)).find_map(|name| {
        let (_, host) = HOSTS.iter().find(|(known, _)| *known == name)?;
        Some(format!("{host} starts it by its class, for {name}"))
    })
}

fn job(activity: &Activity) -> Option<String> {
    let is_job = |action: &&String| match action.strip_prefix("android.intent.action.") {
        Some(name) => JOBS.split_whitespace().any(|job| job == name),
        None => is_system_action(action) && !action.starts_with("android.intent."),
    };
    let reachable =
        activity.filters.iter().filter(|it| it.categories.iter().any(|it| it == DEFAULT));
    let action = reachable.flat_map(|filter| &filter.actions).find(is_job)?;
    Some(format!("Android and other apps start it for {action}"))
}

fn guarded(activity: &Activity) -> Option<String> {
    let permission = activity.permission.as_ref().map(|name| format!("a caller must hold {name}"));
    let priority = activity.filters.iter().find_map(|filter| filter.priority);
    permission.or(priority.map(|priority| format!("a filter has the priority {priority}")))
}

/// `LatestNews` and `Testimony` have no word "test".
fn has_word(name: &str, word: &str) -> bool {
    name.match_indices(word).any(|(at, _)| {
        let rest = &name[at + word.len()..];
        let rest =
            ["ing", "er", "ger", "s"].iter().find_map(|end| rest.strip_prefix(end)).unwrap_or(rest);
        (word.starts_with(char::is_uppercase) || !name[..at].ends_with(char::is_alphabetic))
            && !rest.starts_with(char::is_lowercase)
    })
}
