//! The English that apps use for their own labels, as opposed to names and content.

use std::sync::LazyLock;

use fnv::FnvHashSet;

use crate::text::words;

/// Android translates these for every app.
pub(super) const FRAMEWORK_LABELS: [&str; 4] = ["Navigate up", "More options", "Cancel", "Search"];

/// Words that most languages borrow, such as OK, Wi-Fi and email, are left out.
const WORDS: &str = "\
    a about accept access account actions active add address advanced again agree alarm alert all \
    allow always amount an and another any appearance apply archive are as ascending ask at attach \
    author automatic automatically available back background backup balance before birthday block \
    bookmark browse buy by calendar call camera cancel cart category change check checkout choose \
    city clear close code collapse color colour comment complete completed confirm connect contact \
    continue copy country create created current custom daily dark data date day default delete \
    deleted descending description detail device disable disabled discard dismiss display distance \
    do done down download draft due duration edit empty enable enabled end enter error every exit \
    expand export failed favorite favourite feedback field file filter find finish first folder \
    follow font for forgot forward found from full general get go group help here hide high history \
    home hour image import in inbox information invite is item join keep language large last later \
    learn leave less library license licence light list load loading location lock log low manage \
    mark medium member message minute mode month monthly more move mute my name nearby never new \
    newest next no none not note nothing notification now number of off oldest on only open option \
    optional or order other out overview page password paste pause pay payment pending permission \
    phone photo pick place play please policy preference preview previous price print privacy \
    profile quality quantity rate rating read receive received recent redo refresh register remind \
    reminder remove rename repeat replace reply report request required reset restore result resume \
    retry review save saved scan schedule search second security see select selected send sent set \
    setting share show sign size skip small sort sound speed start started status stop storage \
    submit subscribe summary switch sync take tap term text the theme this time title to today \
    tomorrow total trash try turn type undo unit unknown unread unsubscribe up update updated \
    upload use user username value version vibrate view volume wait warning week weekly welcome \
    when with write year yes yesterday yet you your";

/// Whether `word`, in any letter case and in the singular or plural, is one of them.
pub(super) fn is_ui_word(word: &str) -> bool {
    static SET: LazyLock<FnvHashSet<&str>> = LazyLock::new(|| WORDS.split_whitespace().collect());
    let word = word.to_lowercase();
    let singular = word.strip_suffix("ies").map(|stem| format!("{stem}y"));
    SET.contains(word.as_str())
        || word.strip_suffix('s').is_some_and(|stem| stem.len() > 2 && SET.contains(stem))
        || singular.is_some_and(|stem| SET.contains(stem.as_str()))
}

/// Whether some labels have as many of these words as English ones do.
pub(crate) fn reads_as_english<'a>(labels: impl IntoIterator<Item = &'a str>) -> bool {
    let own = labels.into_iter().filter(|label| !FRAMEWORK_LABELS.contains(label));
    // Short words such as "in" and "an" belong to many languages.
    let all: Vec<_> = own.flat_map(words).filter(|word| word.len() > 2).collect();
    all.iter().filter(|word| is_ui_word(word)).count() * 7 >= all.len()
}
