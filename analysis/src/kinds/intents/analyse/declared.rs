//! What an activity's intent filters accept.

use super::Inputs;
use tandem_apk::{IntentFilter, Literal};

pub(super) fn inputs(filters: &[IntentFilter]) -> Inputs {
    let mut inputs = Inputs::default();
    for filter in filters {
        inputs.actions.constants.extend(filter.actions.iter().cloned());
        inputs.categories.constants.extend(filter.categories.iter().cloned());
        for (attribute, value) in filter.data.iter().flatten() {
            let text = match value {
                Literal::Text(text) => text.clone(),
                Literal::Number(number) => number.to_string(),
                Literal::Flag(flag) => flag.to_string(),
            };
            let (values, text) = match attribute.as_str() {
                "mimeType" => (&mut inputs.types, text),
                "scheme" => (&mut inputs.schemes, text),
                "host" => (&mut inputs.hosts, text),
                "port" => (&mut inputs.ports, text),
                "path" | "pathPrefix" => (&mut inputs.paths, text),
                "pathSuffix" => (&mut inputs.paths, format!("/a{text}")),
                "pathPattern" => (&mut inputs.paths, matching(&text)),
                _ => continue,
            };
            values.constants.insert(text);
        }
    }
    inputs
}

/// A path that matches a pattern, in which `.` is any letter and `*` repeats what is before it.
fn matching(pattern: &str) -> String {
    let (mut path, mut letters) = (String::new(), pattern.chars());
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => path.extend(letters.next()),
            '.' if path.is_empty() && letters.as_str().starts_with("*/") => {}
            '.' if path.is_empty() && letters.as_str().starts_with('*') => path.push_str("/a"),
            '.' if letters.as_str().starts_with('*') => path.push('a'),
            '*' => {}
            other => path.push(other),
        }
    }
    path
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_pattern_gives_a_path_that_matches_it() {
        for (pattern, path) in [
            (r".*\.pdf", "/a.pdf"),
            ("/user/.*/posts", "/user/a/posts"),
            (".*/feed.xml", "/feed.xml"),
        ] {
            assert_eq!(super::matching(pattern), path);
        }
    }
}
