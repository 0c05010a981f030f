//! An app's own wording, and its translations.

use std::collections::{BTreeMap, BTreeSet, HashMap};

/// A resource's id, and which item of it if it is an array or a plural.
type Id = (u32, Option<u32>);

/// One string, or one item of an array or a plural.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StringResource {
    /// As in `R.string.NAME`.
    pub name: String,
    /// What is shown where no translation fits.
    pub default: Option<String>,
    /// By language tag, such as `de`, `zh-CN` or `sr-Latn`.
    pub translations: BTreeMap<String, String>,
}

/// Every string resource of an app.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Strings {
    resources: BTreeMap<Id, StringResource>,
    by_wording: HashMap<String, BTreeSet<Id>>,
    /// The fixed parts of each wording that has placeholders.
    templates: Vec<(Vec<String>, Id)>,
    languages: Vec<String>,
}

impl StringResource {
    /// The translation that Android would pick for a language tag; none if it would use the default.
    pub fn translation(&self, locale: &str) -> Option<&str> {
        let wanted = Locale::parse(locale);
        let ranked = self.translations.iter().filter_map(|(tag, text)| {
            Some((Locale::parse(tag).distance_from(&wanted)?, text.as_str()))
        });
        ranked.min_by_key(|(distance, _)| *distance).map(|(_, text)| text)
    }

    /// What a device set to `locale` shows.
    pub fn text(&self, locale: &str) -> Option<&str> {
        self.translation(locale).or(self.default.as_deref())
    }
}

impl Strings {
    pub(super) fn new(resources: BTreeMap<Id, StringResource>) -> Self {
        let mut strings = Self::default();
        for (id, resource) in &resources {
            let wordings = [resource.default.as_deref(), resource.translation("en-US")];
            for wording in wordings.into_iter().flatten().map(normalise) {
                let parts = fixed_parts(&wording);
                // A template such as `%s: %s` would claim text that is not the app's.
                if parts.len() > 1 && parts.concat().matches(char::is_alphabetic).count() >= 3 {
                    strings.templates.push((parts, *id));
                }
                strings.by_wording.entry(wording).or_default().insert(*id);
            }
        }
        Self { languages: own_languages(&resources), resources, ..strings }
    }

    /// Adds the strings of a split APK, which is where an app bundle keeps its languages.
    pub fn merge(&mut self, split: Self) {
        let mut resources = std::mem::take(&mut self.resources);
        for (id, mut theirs) in split.resources {
            if let Some(ours) = resources.remove(&id) {
                theirs.default = ours.default.or(theirs.default);
                theirs.translations.extend(ours.translations);
            }
            resources.insert(id, theirs);
        }
        *self = Self::new(resources);
    }

    /// Every resource.
    pub fn iter(&self) -> impl Iterator<Item = &StringResource> {
        self.resources.values()
    }

    /// The resources that read as `text` by default or in English. Letter case and spacing do not
    /// count, as widgets change both, and a placeholder such as `%1$s` stands for anything.
    pub fn showing(&self, text: &str) -> impl Iterator<Item = &StringResource> + use<'_> {
        let text = normalise(text);
        let ids = self.by_wording.get(&text).cloned().unwrap_or_else(|| {
            let fitting = self.templates.iter().filter(|(parts, _)| fits(parts, &text));
            fitting.map(|(_, id)| *id).collect()
        });
        ids.into_iter().filter_map(|id| self.resources.get(&id))
    }

    /// The resources whose translation for `locale` reads as `text`.
    pub fn showing_in(&self, text: &str, locale: &str) -> Vec<&StringResource> {
        let text = normalise(text);
        let fits = |resource: &&StringResource| {
            resource.translation(locale).is_some_and(|translation| normalise(translation) == text)
        };
        self.iter().filter(fits).collect()
    }

    /// Every language tag that something is translated into. Libraries bring many of their own.
    pub fn locales(&self) -> BTreeSet<&str> {
        self.iter().flat_map(|resource| resource.translations.keys().map(String::as_str)).collect()
    }

    /// The tags that the app's own strings are translated into, the most complete first.
    pub fn languages(&self) -> &[String] {
        &self.languages
    }

    /// Whether the app's own strings are translated for `locale`.
    pub fn supports(&self, locale: &str) -> bool {
        let wanted = Locale::parse(locale);
        self.languages.iter().any(|tag| Locale::parse(tag).distance_from(&wanted).is_some())
    }
}

/// Google's libraries come in some 80 languages, whichever the app has, and other libraries bring
/// a few strings in many. So a language is the app's if it has a fair share of the other strings.
fn own_languages(resources: &BTreeMap<Id, StringResource>) -> Vec<String> {
    const LIBRARY_LOCALES: usize = 70;
    const LEAST_PERCENT: usize = 12;
    // An app with this many such strings is itself translated as widely as the libraries.
    const MOST_LIBRARY_STRINGS: usize = 1000;
    let is_widespread = |it: &StringResource| it.translations.len() >= LIBRARY_LOCALES;
    let keeps_all =
        resources.values().filter(|it| is_widespread(it)).count() > MOST_LIBRARY_STRINGS;
    // An array's items are often values and not wording.
    let plain = resources.iter().filter(|((_, item), _)| item.is_none()).map(|(_, it)| it);
    let own: Vec<_> = plain.filter(|it| keeps_all || !is_widespread(it)).collect();
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for tag in own.iter().flat_map(|resource| resource.translations.keys()) {
        *counts.entry(tag).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.retain(|&(tag, count)| {
        count * 100 >= own.len() * LEAST_PERCENT && !Locale::parse(tag).is_pseudo()
    });
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    counts.into_iter().map(|(tag, _)| tag.to_owned()).collect()
}

fn normalise(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// What stands before, between and after the placeholders of a format string.
fn fixed_parts(wording: &str) -> Vec<String> {
    let (mut parts, mut part, mut rest) = (Vec::new(), String::new(), wording);
    while let Some((before, after)) = rest.split_once('%') {
        part.push_str(before);
        let conversion =
            after.trim_start_matches(|c: char| c.is_ascii_digit() || "$.,+-".contains(c));
        if let Some(next) = conversion.strip_prefix(['s', 'd', 'f', 'x', 'c', 'g', 'e']) {
            parts.push(std::mem::take(&mut part));
            rest = next;
        } else {
            part.push('%');
            rest = after.strip_prefix('%').unwrap_or(after);
        }
    }
    parts.push(part + rest);
    parts
}

fn fits(parts: &[String], text: &str) -> bool {
    let [first, middle @ .., last] = parts else { return false };
    let inside = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    let after = |text: &'_ str| -> bool {
        middle.iter().try_fold(text, |text, part| Some(text.split_once(part)?.1)).is_some()
    };
    inside.is_some_and(after)
}

struct Locale {
    language: String,
    script: String,
    region: String,
}

impl Locale {
    fn parse(tag: &str) -> Self {
        let tag = tag.to_ascii_lowercase();
        let mut parts = tag.split(['-', '_']);
        // Android's resources still use the withdrawn codes.
        let language = match parts.next().unwrap_or_default() {
            "iw" => "he",
            "in" => "id",
            "ji" => "yi",
            "tl" => "fil",
            language => language,
        };
        let region = parts.clone().find(|part| part.len() < 4).unwrap_or_default();
        let script = parts.find(|part| part.len() == 4).unwrap_or(match (language, region) {
            ("zh", "tw" | "hk" | "mo") => "hant",
            ("zh", _) => "hans",
            ("sr", _) => "cyrl",
            _ => "",
        });
        Self { language: language.into(), script: script.into(), region: region.into() }
    }

    /// Build tools make these up, to test layouts with.
    fn is_pseudo(&self) -> bool {
        matches!(self.region.as_str(), "xa" | "xb" | "xc")
    }

    /// Lower is a better match; none if Android would never use it for `wanted`.
    fn distance_from(&self, wanted: &Self) -> Option<u8> {
        let same_script =
            self.script == wanted.script || self.script.is_empty() || wanted.script.is_empty();
        if self.language != wanted.language || !same_script {
            None
        } else if self.region == wanted.region {
            Some(0)
        } else if self.region.is_empty() {
            Some(1)
        } else {
            // For US English the default beats another country's English.
            (!self.is_pseudo() && (wanted.language != "en" || wanted.region != "us")).then_some(2)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resource(default: &str, translations: &[(&str, &str)]) -> StringResource {
        StringResource {
            name: default.into(),
            default: Some(default.into()).filter(|text: &String| !text.is_empty()),
            translations: translations
                .iter()
                .map(|(a, b)| (a.to_string(), b.to_string()))
                .collect(),
        }
    }

    fn strings(resources: impl IntoIterator<Item = StringResource>) -> Strings {
        Strings::new((0..).map(|id| (id, None)).zip(resources).collect())
    }

    #[test]
    fn a_translation_is_picked_by_language_script_and_region() {
        let tags = ["pt", "pt-BR", "zh-TW", "iw", "es-MX", "en-GB", "ar-XB", "sr-Latn"];
        let save = resource("Save", &tags.map(|tag| (tag, tag)));
        for (wanted, picked) in [
            ("pt-BR", Some("pt-BR")),
            ("pt-PT", Some("pt")),
            ("zh-HK", Some("zh-TW")),
            ("zh-CN", None),
            ("he", Some("iw")),
            ("es-ES", Some("es-MX")),
            ("en-US", None),
            ("ar", None),
            ("sr", None),
            ("sr-Latn-RS", Some("sr-Latn")),
        ] {
            assert_eq!(save.translation(wanted), picked, "{wanted}");
        }
    }

    #[test]
    fn shown_text_is_traced_to_its_resource() {
        let wordings = ["Save  note", "%1$d of %2$d notes", "%s: %s", "%d%% charged"];
        let all = strings(wordings.map(|text| resource(text, &[])));
        let names = |text| all.showing(text).map(|found| found.name.as_str()).collect::<Vec<_>>();
        assert_eq!(names("SAVE NOTE"), ["Save  note"]);
        assert_eq!(names("3 of 12 notes"), ["%1$d of %2$d notes"]);
        assert_eq!(names("80% charged"), ["%d%% charged"]);
        assert!(names("Anna: hello").is_empty());
        assert!(names("3 notes").is_empty());
    }

    #[test]
    fn a_librarys_languages_are_not_the_apps() {
        let tags: Vec<_> =
            ('a'..='z').flat_map(|a| ['a', 'b', 'c'].map(|b| format!("{a}{b}"))).collect();
        let everywhere: Vec<_> = tags.iter().map(|tag| (tag.as_str(), "?")).collect();
        let google = (0..40).map(|_| resource("Navigate up", &everywhere));
        let own = (0..20).map(|number| match number {
            0 => resource("Skip", &[("fi", "Ohita"), ("de", "Weiter")]),
            1..8 => resource("Save", &[("de", "Sichern"), ("pt-BR", "Salvar")]),
            _ => resource("Open", &[("de", "Öffnen")]),
        });
        let all = strings(google.chain(own));
        assert_eq!(all.languages(), ["de", "pt-BR"]);
        assert!(all.supports("pt") && !all.supports("fi") && !all.supports("ca"));
        assert_eq!(all.showing_in("SALVAR", "pt-BR").len(), 7);
    }

    #[test]
    fn a_language_split_adds_its_translations() {
        let mut base = strings([resource("Save", &[])]);
        assert!(!base.supports("de"));
        base.merge(strings([resource("", &[("de", "Speichern")])]));
        assert_eq!(base.showing("Save").next().unwrap().text("de-AT"), Some("Speichern"));
    }
}
