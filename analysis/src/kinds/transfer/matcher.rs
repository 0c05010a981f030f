//! Scores how alike two widgets of different apps are.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fnv::FnvHashMap;
use serde::{Deserialize, Serialize};
use tandem_shared::{gui_test::Event, kinds::transfer::MatcherKind};

use super::features::{Evidence, Feature, Weights};
use super::words::{Role, Roles, as_number, is_among, telling, tokens};

/// Round numbers near a fit to the SemFinder study's queries, in the order of [`Likeness::parts`].
const WEIGHTS: [f32; 9] = [1.5, 2.0, 3.0, 2.5, 0.25, 1.5, 1.0, 2.5, 3.0];

/// A language model.
pub trait Embed: Send + Sync {
    /// A vector of length 1 for the meaning of `text`; none if the model cannot read it. The same
    /// texts are asked for again and again.
    fn embed(&self, text: &str) -> Option<Arc<[f32]>>;
}

/// What is known of a widget. Empty text is unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Widget {
    pub class: String,
    /// `fillable`, `clickable` or `label`.
    #[serde(rename = "type")]
    pub usage: String,
    pub activity: String,
    pub text: String,
    pub content_desc: String,
    /// The resource id, without its package.
    pub id: String,
    /// The name of its icon.
    pub file_name: String,
    pub parent_text: String,
    pub sibling_text: String,
    /// The label that stands nearest.
    pub atm_neighbor: String,
}

/// In what two widgets are alike, each from about 0 to 1.
#[derive(Clone, Copy, Debug, Default)]
pub struct Likeness {
    pub(super) sentence: f32,
    pub(super) words: f32,
    role: f32,
    same_text: f32,
    same_class: f32,
    both_buttons: f32,
    activity: f32,
    both_confirm: f32,
    name: f32,
}

/// Compares widgets by meaning if it has a model, and else by the words that they share.
pub struct Matcher {
    model: Option<Arc<dyn Embed>>,
    pub weights: Weights,
}

/// Words with their weights, each once.
type Bag = Vec<(String, f32)>;

impl Widget {
    pub(super) const FILLABLE: &str = "fillable";
    pub(super) const CLICKABLE: &str = "clickable";
    pub(super) const LABEL: &str = "label";

    pub(super) fn of(event: &Event, usage: &str) -> Self {
        let get = |key| event.get(key).to_owned();
        Self {
            class: get("class"),
            usage: usage.to_owned(),
            activity: get("activity"),
            text: get("text"),
            content_desc: get("content-desc"),
            id: event.get("resource-id").rsplit('/').next().unwrap_or_default().to_owned(),
            file_name: String::new(),
            parent_text: format!("{} {}", event.get("hint"), event.get("parent_text")),
            sibling_text: get("sibling_text"),
            atm_neighbor: get("nearby"),
        }
    }

    fn bag(&self) -> Bag {
        let own = [&self.text, &self.content_desc, &self.id, &self.file_name, &self.parent_text];
        // A field or a value is named by its neighbours; a button's neighbours are other things.
        let around = [(&self.atm_neighbor, 0.5), (&self.sibling_text, 0.3)];
        let around = around.into_iter().filter(|_| self.usage != Self::CLICKABLE);
        let mut bag = Bag::new();
        for (text, weight) in own.map(|text| (text, 1.0)).into_iter().chain(around) {
            for word in telling(text) {
                if !bag.iter().any(|(known, _)| *known == word) {
                    bag.push((word, weight));
                }
            }
        }
        bag
    }

    /// What a person would call it: the first of its labels that says anything, and else its id.
    fn name(&self) -> Vec<String> {
        let neighbour = if self.usage == Self::CLICKABLE { "" } else { &self.atm_neighbor };
        let labels: [&str; 6] = [
            &self.text,
            &self.content_desc,
            &self.parent_text,
            neighbour,
            &self.id,
            &self.file_name,
        ];
        let mut names = labels.into_iter().map(|label| telling(label).collect::<Vec<_>>());
        names.find(|words| !words.is_empty()).unwrap_or_default()
    }

    pub(super) fn roles(&self) -> Roles {
        const LONGEST_COMMAND: usize = 4;
        let mut roles = Roles::default();
        let text = tokens(&self.text);
        if text.len() <= LONGEST_COMMAND {
            roles.note(&text, 1.0);
        }
        // A bare "Add" stands at the end of a form; "Add a note" opens one.
        if matches!(&text[..], [word] if is_among(word, "add create")) {
            roles.add(Role::Confirm, 1.0);
        }
        roles.note(&tokens(&self.content_desc), 1.0);
        roles.note(&tokens(&self.file_name), 1.0);
        // In an id these name the kind of widget, and what the user sees counts for more.
        let mut id = tokens(&self.id);
        id.retain(|word| !is_among(word, "menu edit check"));
        roles.note(&id, if roles.is_empty() { 0.5 } else { 0.25 });
        roles
    }

    fn shows_the_same(&self, other: &Self) -> bool {
        match (as_number(&self.text), as_number(&other.text)) {
            (Some(ours), Some(theirs)) => ours == theirs && ours != 0.0,
            _ => !self.text.is_empty() && self.text.to_lowercase() == other.text.to_lowercase(),
        }
    }

    fn activity_bag(&self) -> Bag {
        let words = tokens(self.activity.rsplit('.').next().unwrap_or_default()).into_iter();
        words.filter(|word| word != "activity").map(|word| (word, 1.0)).collect()
    }
}

impl Likeness {
    /// All the words as a sentence; word by word, the rarer counting more; the role, such as to
    /// confirm; equal text; equal class; both or neither a button; the activities' names; that both
    /// confirm, since a form's last button often has the words of the one that opens it too; and the
    /// one label that each goes by.
    pub fn parts(&self) -> [f32; 9] {
        let Self { sentence, words, role, same_text, same_class, .. } = *self;
        let Self { both_buttons, activity, both_confirm, name, .. } = *self;
        [sentence, words, role, same_text, same_class, both_buttons, activity, both_confirm, name]
    }

    /// What their labels say for their being counterparts. `usage` is that of the candidate.
    pub(super) fn evidence(&self, usage: Feature) -> Evidence {
        Evidence::of(usage)
            .with(Feature::Name, self.name)
            .with(Feature::Words, self.words)
            .with(Feature::SameText, self.same_text)
    }

    fn score(&self) -> f32 {
        let sum: f32 = self.parts().iter().zip(WEIGHTS).map(|(part, weight)| part * weight).sum();
        sum / WEIGHTS.iter().sum::<f32>()
    }
}

impl Matcher {
    pub fn new(model: Option<Arc<dyn Embed>>) -> Self {
        let fitted = serde_json::from_str(include_str!("weights.json"));
        let mut fitted: BTreeMap<String, Weights> = fitted.unwrap_or_default();
        let weights = fitted.remove(if model.is_some() { "model" } else { "words" });
        Self { model, weights: weights.unwrap_or_default() }
    }

    /// From 0 to 1: how likely a step and a widget with this evidence are to be counterparts.
    pub(super) fn chance(&self, pair: &Evidence) -> f32 {
        (1.0 + (-pair.weight(&self.weights)).exp()).recip()
    }

    pub fn kind(&self) -> MatcherKind {
        if self.model.is_some() { MatcherKind::Model } else { MatcherKind::Words }
    }

    /// A score up to 1 for each candidate; -1 for one of another `usage` than the source's.
    pub fn rank(&self, source: &Widget, candidates: &[Widget]) -> Vec<f32> {
        let is_alike = |candidate: &&Widget| candidate.usage == source.usage;
        let alike: Vec<_> = candidates.iter().filter(is_alike).collect();
        let mut scores = self.compare(source, &alike).into_iter().map(|likeness| likeness.score());
        let mut score = |candidate| is_alike(&candidate).then(|| scores.next()).flatten();
        candidates.iter().map(|candidate| score(candidate).unwrap_or(-1.0)).collect()
    }

    /// How each candidate is like the source. A word counts for less the more of them have it.
    pub fn compare(&self, source: &Widget, candidates: &[&Widget]) -> Vec<Likeness> {
        let bags: Vec<_> = candidates.iter().map(|candidate| candidate.bag()).collect();
        let mut holders: FnvHashMap<&str, f32> = FnvHashMap::default();
        for (word, _) in bags.iter().flatten() {
            *holders.entry(word).or_default() += 1.0;
        }
        let by_rarity = |bag: &Bag| -> Bag {
            let rarity = |word: &str| holders.get(word).map_or(1.0, |count| count.sqrt().recip());
            bag.iter().map(|(word, weight)| (word.clone(), weight * rarity(word))).collect()
        };
        let (ours, name) = (source.bag(), source.name());
        let sentence = own_words(&ours);
        let (rare, activity) = (by_rarity(&ours), source.activity_bag());
        let roles =
            if source.usage == Widget::FILLABLE { Roles::default() } else { source.roles() };
        let is_button = |widget: &Widget| widget.class.ends_with("Button");
        let compare = |(candidate, theirs): (&&Widget, &Bag)| Likeness {
            sentence: self.sentences(&sentence, &own_words(theirs)),
            words: self.word_by_word(&rare, &by_rarity(theirs)),
            role: roles.likeness(&candidate.roles(), true),
            same_text: source.shows_the_same(candidate).into(),
            same_class: (source.class == candidate.class).into(),
            both_buttons: (is_button(source) == is_button(candidate)).into(),
            activity: self.word_by_word(&activity, &candidate.activity_bag()),
            both_confirm: (roles.has(Role::Confirm) && candidate.roles().has(Role::Confirm)).into(),
            name: self.sentences(&name, &candidate.name()),
        };
        candidates.iter().zip(&bags).map(compare).collect()
    }

    fn sentences(&self, ours: &[String], theirs: &[String]) -> f32 {
        if ours.is_empty() || theirs.is_empty() {
            return 0.0;
        }
        self.cosine(&ours.join(" "), &theirs.join(" ")).unwrap_or_else(|| {
            let [ours, theirs] = [ours, theirs].map(BTreeSet::from_iter);
            ours.intersection(&theirs).count() as f32 / ours.union(&theirs).count() as f32
        })
    }

    /// Each word's best match on the other side, averaged over both sides.
    fn word_by_word(&self, ours: &Bag, theirs: &Bag) -> f32 {
        if ours.is_empty() || theirs.is_empty() {
            return 0.0;
        }
        let mut best = [vec![f32::MIN; ours.len()], vec![f32::MIN; theirs.len()]];
        for (row, (a, _)) in ours.iter().enumerate() {
            for (column, (b, _)) in theirs.iter().enumerate() {
                let likeness = self.cosine(a, b).unwrap_or_else(|| spelling(a, b));
                best[0][row] = best[0][row].max(likeness);
                best[1][column] = best[1][column].max(likeness);
            }
        }
        let mean = |bag: &Bag, best: &[f32]| {
            let sum: f32 = bag.iter().zip(best).map(|((_, weight), best)| weight * best).sum();
            sum / bag.iter().map(|(_, weight)| weight).sum::<f32>()
        };
        f32::midpoint(mean(ours, &best[0]), mean(theirs, &best[1]))
    }

    fn cosine(&self, a: &str, b: &str) -> Option<f32> {
        if a == b {
            return Some(1.0);
        }
        let model = self.model.as_ref()?;
        let (a, b) = (model.embed(a)?, model.embed(b)?);
        Some(a.iter().zip(&*b).map(|(a, b)| a * b).sum())
    }
}

/// A widget's own words, or its neighbours' if it has none.
fn own_words(bag: &Bag) -> Vec<String> {
    let has_own = bag.iter().any(|(_, weight)| *weight == 1.0);
    let words = bag.iter().filter(|(_, weight)| *weight == 1.0 || !has_own);
    words.map(|(word, _)| word.clone()).collect()
}

/// Without a model, a word is like only its longer forms, as `percent` is like `percentage`.
fn spelling(a: &str, b: &str) -> f32 {
    let is_stem = a.len().min(b.len()) >= 4 && (a.starts_with(b) || b.starts_with(a));
    if is_stem { 0.8 } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn widget(usage: &str, text: &str, id: &str) -> Widget {
        Widget { usage: usage.into(), text: text.into(), id: id.into(), ..Widget::default() }
    }

    fn best(matcher: &Matcher, source: &Widget, candidates: &[Widget]) -> usize {
        let scores = matcher.rank(source, candidates);
        (0..scores.len()).max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap()
    }

    #[test]
    fn one_role_is_recognised_under_other_words() {
        let button = |text| widget("clickable", text, "");
        let candidates =
            [button("Okay"), button("Cancel"), button("Erase"), widget("label", "Save", "")];
        assert_eq!(best(&Matcher::new(None), &button("Save"), &candidates), 0);
        assert_eq!(best(&Matcher::new(None), &button("Delete"), &candidates), 2);
    }

    #[test]
    fn a_word_that_most_candidates_share_counts_for_less() {
        let field = |id| widget("fillable", "", id);
        let candidates = ["host_port", "proxy_name", "proxy_user", "proxy_key"].map(field);
        assert_eq!(best(&Matcher::new(None), &field("proxy_port"), &candidates), 0);
    }

    #[test]
    fn a_model_finds_what_shares_no_word() {
        struct Synonyms;
        impl Embed for Synonyms {
            fn embed(&self, text: &str) -> Option<Arc<[f32]>> {
                Some(if is_among(text, "town city") { [1.0, 0.0] } else { [0.0, 1.0] }.into())
            }
        }
        let field = |id| widget("fillable", "", id);
        let matcher = Matcher::new(Some(Arc::new(Synonyms)));
        assert_eq!(best(&matcher, &field("town"), &["city", "street"].map(field)), 0);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 64, ..Default::default() })]

        #[test]
        fn scores_are_in_range_whatever_the_order(texts in prop::collection::vec(("\\PC{0,12}", "[a-cA-C_]{0,8}"), 2..6)) {
            let mut widgets: Vec<_> = texts.iter().map(|(text, id)| widget("clickable", text, id)).collect();
            let source = widgets.remove(0);
            let scores = Matcher::new(None).rank(&source, &widgets);
            prop_assert!(scores.iter().all(|score| (0.0..=1.0001).contains(score)), "{scores:?}");
            widgets.reverse();
            prop_assert!(Matcher::new(None).rank(&source, &widgets).iter().rev().eq(&scores));
        }
    }
}
