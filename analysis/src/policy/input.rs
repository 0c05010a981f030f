//! Text to type.

use rand::{Rng, seq::IndexedRandom};
use tandem_shared::screen::Node;

use crate::text::words;
use heck::ToSnakeCase;

const LETTERS: &str = "abcdefghijklmnopqrstuvwxyz";
const DIGITS: &str = "0123456789";
const NUMBERS: &[&str] = &["3", "12"];
const CITIES: &[&str] = &["Paris", "Lagos", "Osaka", "Lima", "Perth"];
const FREE_TEXT: &[&str] =
    &["maple", "blue heron", "Quartz 42", "tide & moss", "naïve café", "日本語 ✓"];

/// The words in a field's id or hint, and what such a field accepts.
const BY_PURPOSE: &[(&[&str], &[&str])] = &[
    (&["email", "mail"], &["ada@example.org", "kim@example.com"]),
    (&["password", "passphrase"], &["Tandem-42x"]),
    (&["phone", "mobile", "tel"], &["2025550143"]),
    (&["url", "link", "website", "server", "host"], &["https://example.org"]),
    (&["zip", "postcode", "postal", "pin", "code", "otp"], &["10115", "123456"]),
    (&["date", "birthday", "dob"], &["2024-03-15"]),
    (&["year"], &["2024"]),
    (&["price", "amount", "cost", "total", "weight"], &["12.5", "40"]),
    (&["port"], &["8080"]),
    (&["ip"], &["192.0.2.1"]),
    (&["mac"], &["02:00:00:00:00:01"]),
    (&["number", "count", "quantity", "qty", "age", "size", "length", "interval"], NUMBERS),
    (&["hour", "hours", "minute", "minutes", "seconds", "days"], NUMBERS),
    (&["city", "town", "destination"], CITIES),
    (&["name", "surname", "username"], &["Ada", "Okafor", "Zoë"]),
];

/// Text that suits the field, going by its id and its hint.
pub(super) fn fitting(field: &Node, caption: &str, rng: &mut impl Rng) -> String {
    // Ids are often in camel case.
    let mut about =
        format!("{} {caption} {}", field.short_id(), field.text).to_snake_case().replace('_', " ");
    about.extend(field.password.then_some(" password"));
    let purpose =
        BY_PURPOSE.iter().find(|(names, _)| words(&about).any(|word| names.contains(&word)));
    // A field that holds a number, or has one for its hint, wants another.
    let otherwise = if field.text.trim().parse::<f32>().is_ok() { NUMBERS } else { FREE_TEXT };
    let texts = purpose.map_or(otherwise, |(_, texts)| texts);
    texts.choose(rng).copied().unwrap_or_default().to_owned()
}

/// Text for a field that takes only digits.
pub(super) fn number(rng: &mut impl Rng) -> String {
    NUMBERS.choose(rng).copied().unwrap_or_default().to_owned()
}

/// Whether [`fitting`] could have given `text`, on a device that may type `x` for what is not ASCII.
pub(super) fn is_fitting(text: &str) -> bool {
    let mut known = BY_PURPOSE.iter().flat_map(|(_, texts)| *texts).chain(FREE_TEXT);
    let plain = |c: char| if c.is_ascii() { c } else { 'x' };
    known.any(|known| known.chars().map(plain).eq(text.chars().map(plain)))
}

/// One of SetDroid's nine equally likely styles of text.
pub(crate) fn arbitrary(rng: &mut impl Rng) -> String {
    let (alphabet, longest) = match rng.random_range(0..9) {
        0 => (DIGITS.to_owned(), 5),
        1 => (LETTERS.to_owned(), 5),
        2 => (format!("{DIGITS}{LETTERS},.!?"), 5),
        3 => return CITIES.choose(rng).copied().unwrap_or_default().to_owned(),
        4 => (LETTERS.to_owned(), 1),
        5 => (DIGITS.to_owned(), 1),
        6 => return if rng.random() { "example.org" } else { "t" }.to_owned(),
        _ => return String::new(),
    };
    let length = rng.random_range(1..=longest);
    (0..length)
        .filter_map(|_| alphabet.as_bytes().choose(rng).map(|&byte| char::from(byte)))
        .collect()
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn text_suits_the_field() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let mut text = |id: &str, hint| {
            fitting(&Node { resource_id: id.into(), ..Node::default() }, hint, &mut rng)
        };
        assert!(text("app:id/userEmail", "").contains('@'));
        assert!(text("", "Phone number").chars().all(|c| c.is_ascii_digit()));
        assert!(text("app:id/et_amount", "").parse::<f32>().is_ok());
        assert!(FREE_TEXT.contains(&text("app:id/message", "").as_str()));
    }
}
