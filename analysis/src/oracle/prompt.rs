//! Recognises an app that tells its user about a setting, which is what a good app does.

use fnv::FnvHashSet;
use heck::ToSnakeCase;
use tandem_shared::strategy::Topic;

use super::{Comparison, reads_as_english};
use crate::text::{Pattern, pattern, shape, words};

// Each has English first, and then Chinese, Japanese, German, French, Spanish, Portuguese and Russian.
static NETWORK: Pattern = pattern!(
    r"offline|airplane|flight mode|wi-?fi|internet|network|\b(re|dis)?connect(ion|ivity|ed|ing)?\b",
    r"|mobile data|cellular|metered|\bonline\b|\bserver\b|网络|網路|联网|ネットワーク|接続|オフライン",
    r"|verbindung|netzwerk|\bwlan\b|flugmodus|connexion|réseau|hors ligne|conexi[oó]n|conexão|\bсет[ьи]\b|соединени|подключени",
);
static LOCATION: Pattern = pattern!(
    r"location|\bgps\b|accura(cy|te)|position|定位|位置|standort|localisation|ubicaci[oó]n|localização|местоположени"
);
static SOUND: Pattern = pattern!(
    r"do not disturb|\bdnd\b|silen(t|ced)|\bmuted\b|notification (policy|access)|勿扰|免打扰",
    r"|サイレント|nicht stören|ne pas déranger|no molestar|não perturbe|не беспокоить",
);
static BATTERY: Pattern = pattern!(
    r"battery|power[ -]sav|low[ -]power|省电|电池|バッテリー|省電力|\bakku|energiespar|batterie|bater[ií]a|батаре|энергосбережени"
);
static PERMISSION: Pattern = pattern!(
    r"permission|authori[sz]|\baccess\b|\ballow\b|\bgrant|\bdenied\b|权限|授权|権限|許可",
    r"|berechtigung|zugriff|autorisation|permiso|permissão|разрешени",
);
static FAILURE: Pattern = pattern!(
    r"\b(could ?n[o'’]t|can ?n?[o'’]t|unable to|failed|went wrong|try again|retry|unavailable)\b|重试|失败",
    r"|再試行|失敗|fehlgeschlagen|erneut versuchen|réessayer|reintentar|tentar novamente|не удалось",
);
static RETRY: Pattern = pattern!(
    r"^(tap to )?(retry|try again|reload|resend|resume|reconnect|重试|再試行|erneut( versuchen)?|wiederholen",
    r"|réessayer|reintentar|tentar novamente|повторить)\W*$",
);
static AGREE: Pattern = pattern!(
    r"^(ok(ay)?|continue|allow|grant|got it|yes|next|proceed|dismiss|close|确定|允许|許可|続行",
    r"|weiter|erlauben|zulassen|continuer|autoriser|continuar|permitir|aceptar|продолжить|разрешить)\b.{0,24}$"
);

/// The app has told the user what is wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SettingPrompt {
    pub topics: Vec<Topic>,
    pub words: String,
    /// The mutant's button that tries again.
    pub retry: Option<usize>,
    /// The mutant's button that accepts the message.
    pub agree: Option<usize>,
}

/// Those of `topics` that `text` is about.
fn mentions(text: &str, topics: &[Topic]) -> Vec<Topic> {
    let is_about = |topic: &Topic| match topic {
        // An app cannot always tell why a request failed, and "Couldn't load" is no silence.
        Topic::Network => NETWORK.is_in(text) || FAILURE.is_in(text),
        Topic::Location => LOCATION.is_in(text),
        Topic::Sound => SOUND.is_in(text),
        Topic::Battery => BATTERY.is_in(text),
        Topic::Permission => PERMISSION.is_in(text),
        Topic::Lifecycle | Topic::Time => false,
    };
    topics.iter().copied().filter(is_about).collect()
}

impl Comparison<'_> {
    /// A label, and then what the APK says of it: its English wording and its resource's name.
    fn readings(&self, label: &str) -> Vec<String> {
        let Some(strings) = self.strings else { return vec![label.to_owned()] };
        let resources: Vec<_> = match &self.allowed.language {
            Some(tag) => strings.showing_in(label, tag),
            None => strings.showing(label).filter(|_| !reads_as_english([label])).collect(),
        };
        let readings = resources.into_iter().flat_map(|resource| {
            let name = resource.name.to_snake_case().replace('_', " ");
            resource.text("en-US").map(str::to_owned).into_iter().chain([name])
        });
        [label.to_owned()].into_iter().chain(readings).collect()
    }

    /// Those of `topics` that a message of the app's is about.
    pub(crate) fn topics_of(&self, message: &str, topics: &[Topic]) -> Vec<Topic> {
        mentions(&self.readings(message).join("\n"), topics)
    }

    /// Whether the mutant alone shows a message. It may explain a difference, if it can be read.
    pub(crate) fn has_new_message(&self) -> bool {
        self.new_labels().any(|widget| {
            let label = self.mutant.node(widget).label();
            words(label).count() > 1 || label.chars().filter(|c| !c.is_ascii()).count() > 3
        })
    }

    /// The mutant's widgets whose labels the reference lacks, with whatever numbers.
    fn new_labels(&self) -> impl Iterator<Item = usize> {
        let shapes: FnvHashSet<_> = self
            .reference
            .widgets
            .iter()
            .map(|&ours| shape(self.reference.node(ours).label()))
            .collect();
        self.new_widgets().into_iter().filter(move |&widget| {
            let node = self.mutant.node(widget);
            !node.is_editable() && !shapes.contains(&shape(node.label()))
        })
    }

    fn new_widgets(&self) -> Vec<usize> {
        let changed = self.delta().changed.into_iter().map(|(_, mutant)| mutant);
        let mut new: Vec<_> = self.pairing.extra.iter().copied().chain(changed).collect();
        // A banner in a list can pass for a row that the reference has no room for.
        new.extend(
            self.mutant
                .widgets
                .iter()
                .filter(|&&widget| !self.pairing.pairs.iter().any(|pair| pair.mutant == widget)),
        );
        new.sort_unstable();
        new.dedup();
        new
    }

    /// The heading of a page about permissions, on which the mutant alone offers a button.
    fn permission_page(&self, topics: &[Topic]) -> Option<(usize, Vec<Topic>)> {
        let view = self.mutant;
        let offers = self.pairing.extra.iter().any(|&it| view.node(it).short_class() == "Button");
        let mut widgets =
            view.widgets.iter().copied().filter(|_| offers && topics.contains(&Topic::Permission));
        let heading =
            widgets.find(|&it| view.node(it).text.to_lowercase().contains("permission"))?;
        Some((heading, vec![Topic::Permission]))
    }

    /// What the mutant alone says about one of `topics`.
    pub fn prompt(&self, topics: &[Topic]) -> Option<SettingPrompt> {
        let label = |widget: usize| self.mutant.node(widget).label();
        let about: Vec<_> = self
            .new_labels()
            .map(|widget| (widget, self.topics_of(label(widget), topics)))
            .chain(self.permission_page(topics))
            .collect();
        let (first, _) = about.iter().find(|(_, topics)| !topics.is_empty())?;
        let new = self.new_widgets();
        let button = |pattern: &Pattern| {
            let fits =
                |widget| self.readings(label(widget)).iter().any(|it| pattern.is_in(it.trim()));
            new.iter().copied().find(|&widget| fits(widget))
        };
        let mut topics: Vec<_> =
            about.iter().flat_map(|(_, topics)| topics.iter().copied()).collect();
        topics.sort();
        topics.dedup();
        Some(SettingPrompt {
            topics,
            words: label(*first).to_owned(),
            retry: button(&RETRY),
            agree: button(&AGREE),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_about_its_own_topic_only() {
        let all =
            [Topic::Network, Topic::Location, Topic::Sound, Topic::Battery, Topic::Permission];
        for (text, topic) in [
            ("You are offline", Topic::Network),
            ("Couldn’t load posts", Topic::Network),
            ("Keine Verbindung", Topic::Network),
            ("位置情報をオンにしてください", Topic::Location),
            ("Turn on GPS", Topic::Location),
            ("Do Not Disturb is on", Topic::Sound),
            ("Paused to save battery", Topic::Battery),
            ("We need access to your contacts", Topic::Permission),
        ] {
            assert_eq!(mentions(text, &all), [topic], "{text}");
        }
        assert_eq!(mentions("No places found", &all), []);
        assert_eq!(mentions("You are offline", &[Topic::Battery]), []);
    }

    #[test]
    fn buttons_are_told_from_sentences() {
        assert!(RETRY.is_in("TRY AGAIN") && !RETRY.is_in("Please try again later"));
        assert!(AGREE.is_in("Allow access") && !AGREE.is_in("Okra"));
    }
}
