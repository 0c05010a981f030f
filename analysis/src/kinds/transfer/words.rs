//! The words, numbers and roles in labels and ids.

use heck::ToSnakeCase;

/// More than this say nothing new about a widget, and would make comparing two of them slow.
const MAX_WORDS: usize = 24;
const LONGEST_WORD: usize = 40;
/// What programmers call widgets and icons of any purpose, and the commonest English words.
const NOISE: &str = "edit text view button btn bt et tv ic image img iv action layout dp white \
    black menu toolbar input field floating the a an to of or your activity txt light dark";

/// Pairs of words that are one term, and would mislead apart.
const TERMS: [(&str, &str, &str); 9] = [
    ("to", "do", "todo"),
    ("e", "mail", "email"),
    ("log", "in", "login"),
    ("sign", "in", "login"),
    ("log", "out", "logout"),
    ("sign", "out", "logout"),
    ("sign", "up", "register"),
    ("set", "up", "setup"),
    ("not", "now", "later"),
];

/// What a control does in any app, whatever it is called there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Confirm,
    Add,
    Cancel,
    Skip,
    Back,
    Delete,
    Edit,
    Search,
    Menu,
    Increase,
}

const ROLES: [(Role, &str); 10] = [
    (
        Role::Confirm,
        "ok okay yes save done confirm submit apply accept agree finish send check continue proceed",
    ),
    (Role::Add, "add new create plus fab compose"),
    (Role::Cancel, "cancel no dismiss close discard"),
    (Role::Skip, "skip later"),
    (Role::Back, "back up"),
    (Role::Delete, "delete remove trash bin erase"),
    (Role::Edit, "edit rename modify"),
    (Role::Search, "search find filter"),
    (Role::Menu, "more options overflow menu drawer"),
    (Role::Increase, "increase increment"),
];

/// How strongly a widget's words speak for each role.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Roles([f32; ROLES.len()]);

pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

impl Roles {
    /// Adds `weight` to each role that one of `words` names.
    pub fn note(&mut self, words: &[String], weight: f32) {
        for (role, names) in ROLES {
            if words.iter().any(|word| is_among(word, names)) {
                self.add(role, weight);
            }
        }
    }

    pub fn add(&mut self, role: Role, weight: f32) {
        self.0[role as usize] += weight;
    }

    pub fn has(&self, role: Role) -> bool {
        self.0[role as usize] > 0.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|&weight| weight == 0.0)
    }

    /// From 0 to 1. `Add` counts as half of `Confirm` if `at_end_of_form`, where both submit it.
    pub fn likeness(&self, other: &Self, at_end_of_form: bool) -> f32 {
        if self.is_empty() || other.is_empty() {
            return 0.0;
        }
        let dot = |a: &Self, b: &Self| a.0.iter().zip(b.0).map(|(a, b)| a * b).sum::<f32>();
        let confirms = |a: &Self, b: &Self| {
            let adds = if at_end_of_form { b.0[Role::Add as usize] } else { 0.0 };
            a.0[Role::Confirm as usize] * (adds + b.0[Role::Skip as usize])
        };
        let shared = dot(self, other) + (confirms(self, other) + confirms(other, self)) / 2.0;
        (shared / (dot(self, self) * dot(other, other)).sqrt()).min(1.0)
    }
}

/// The words of a label or an id in lower case, split at camel-case humps too.
pub(super) fn tokens(text: &str) -> Vec<String> {
    let text = match text.trim() {
        "+" => "add increase",
        "-" | "−" | "–" => "decrease",
        "×" | "✕" => "close",
        "✓" | "✔" => "done",
        _ => text,
    };
    let text = text.replace('%', " percent ").replace("# of", "number of");
    let mut tokens: Vec<String> = Vec::new();
    let start = &text[..text.floor_char_boundary(MAX_WORDS * LONGEST_WORD * 4)];
    for word in
        start.to_snake_case().split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty())
    {
        let word: String = word.chars().take(LONGEST_WORD).collect();
        let last = tokens.last().map_or("", String::as_str);
        match TERMS.iter().find(|(first, second, _)| (*first, *second) == (last, &word)) {
            Some((.., term)) => drop(tokens.splice(tokens.len() - 1.., [(*term).to_owned()])),
            None => tokens.push(word),
        }
    }
    tokens.truncate(MAX_WORDS);
    tokens
}

/// The tokens that say what a widget is for.
pub(super) fn telling(text: &str) -> impl Iterator<Item = String> {
    let words = tokens(text).into_iter().filter(|word| !is_among(word, NOISE));
    words.map(|word| if is_among(&word, "fab plus") { "add".to_owned() } else { word })
}

/// The telling words that say what a command is done to, and not what it does.
pub(super) fn subject(text: &str) -> impl Iterator<Item = String> {
    telling(text).filter(|word| !ROLES.iter().any(|(_, names)| is_among(word, names)))
}

/// The numbers in `text`, each as it is written there and with its value.
pub(super) fn numbers(text: &str) -> impl Iterator<Item = (&str, f64)> {
    let runs = text.split(|c: char| !c.is_ascii_digit() && c != '.' && c != ',');
    runs.map(|run| run.trim_matches(['.', ','])).filter_map(|written| {
        // A comma before exactly three digits groups thousands; any other is a decimal comma.
        let groups =
            written.split(',').skip(1).all(|part| part.find('.').unwrap_or(part.len()) == 3);
        Some((written, written.replace(',', if groups { "" } else { "." }).parse().ok()?))
    })
}

/// The number that `text` is, leaving aside signs such as `$` and `%`.
pub(super) fn as_number(text: &str) -> Option<f64> {
    only_number(text).filter(|_| !text.contains(char::is_alphabetic)).map(|(_, value)| value)
}

/// The one number in `text`.
pub(super) fn only_number(text: &str) -> Option<(&str, f64)> {
    let mut numbers = numbers(text);
    numbers.next().filter(|_| numbers.next().is_none())
}

/// Whether `text` says that something is not so, or went wrong.
pub(super) fn is_negative(text: &str) -> bool {
    const NEGATIVE: &str = "no not t cannot nothing none never empty fail failed failure error \
        invalid wrong incorrect unable denied";
    tokens(text).iter().any(|word| is_among(word, NEGATIVE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_and_labels_are_split_into_words() {
        assert_eq!(tokens("addToDoItemFAB"), ["add", "todo", "item", "fab"]);
        assert_eq!(tokens("URLBar_2 Größe (%)"), ["url", "bar", "größe", "percent"]);
        assert_eq!(tokens("Sign up, or logIn"), ["register", "or", "login"]);
        assert_eq!(telling("ic_plus_white_24dp").collect::<Vec<_>>(), ["add"]);
    }

    #[test]
    fn numbers_are_read_with_either_kind_of_comma() {
        let values = |text| numbers(text).map(|(_, value)| value).collect::<Vec<_>>();
        assert_eq!(values("$1,065.09, or 65,10 € for 4."), [1065.09, 65.1, 4.0]);
        assert_eq!((as_number("15 %"), as_number("15 min")), (Some(15.0), None));
    }
}
