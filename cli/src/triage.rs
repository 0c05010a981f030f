//! The triage file, in which a team keeps its decisions about findings.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, anyhow, bail, ensure};
use jiff::{Timestamp, civil::Date, tz::TimeZone};
use serde::{Deserialize, de::IntoDeserializer};
use tandem_report::triage::{Choice, Decision};
use tandem_shared::text;
use toml::Spanned;
use toml_edit::{ArrayOfTables, DocumentMut, Table, value};

pub const DEFAULT_FILE: &str = "tandem-triage.toml";
const LARGEST_FILE: usize = 1 << 20;
const FORMAT: u32 = 1;

/// Decisions by the id of their finding.
pub type Decisions = BTreeMap<String, Decision>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    format: Option<u32>,
    #[serde(default)]
    finding: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    id: Spanned<String>,
    /// Only for whoever reads the file.
    #[serde(rename = "title")]
    _title: Option<String>,
    decision: Spanned<String>,
    reason: Spanned<String>,
    ticket: Option<String>,
    owner: Option<String>,
    expires: Option<Spanned<toml::Value>>,
}

pub fn today() -> Date {
    Timestamp::now().to_zoned(TimeZone::UTC).date()
}

/// `mute`, `not-a-bug` or `fix`.
pub fn choice(text: &str) -> Result<Choice, serde::de::value::Error> {
    Choice::deserialize(text.trim().to_lowercase().into_deserializer())
}

fn parse(text: &str, today: Date) -> anyhow::Result<Decisions> {
    let File { format, finding } = toml::from_str(text)?;
    ensure!(
        format.is_none_or(|it| it <= FORMAT),
        "it has a later format than {FORMAT}; upgrade Tandem"
    );
    let mut decisions = Decisions::new();
    for Entry { id, decision, reason, ticket, owner, expires, .. } in finding {
        let line = |span: std::ops::Range<usize>| {
            format!("line {}", text[..span.start].matches('\n').count() + 1)
        };
        let key = id.get_ref().trim().to_lowercase();
        let is_id = key.len() == 12 && key.chars().all(|c| c.is_ascii_hexdigit());
        ensure!(is_id, "{}: an id has twelve hex digits", line(id.span()));
        ensure!(!reason.get_ref().trim().is_empty(), "{}: give a reason", line(reason.span()));
        let day = |it: Spanned<toml::Value>| {
            let written = it.get_ref().as_str().map_or(it.get_ref().to_string(), str::to_owned);
            let written = it.get_ref().as_datetime().map_or(written, ToString::to_string);
            written
                .trim()
                .parse::<Date>()
                .map_err(|_| anyhow!("{}: expected a day such as 2030-01-31", line(it.span())))
        };
        let expires = expires.map(day).transpose()?;
        let decision = Decision {
            decision: choice(decision.get_ref()).with_context(|| line(decision.span()))?,
            reason: reason.into_inner(),
            ticket,
            owner,
            expires: expires.map(|day| day.to_string()),
            has_expired: expires.is_some_and(|day| day <= today),
        };
        if decisions.insert(key, decision).is_some() {
            bail!("{}: this finding has an entry already", line(id.span()));
        }
    }
    Ok(decisions)
}

/// Reads the file that was named, or else the usual one if it is there.
pub fn read(named: Option<&Path>) -> anyhow::Result<Decisions> {
    let Some(path) = named.or(Some(Path::new(DEFAULT_FILE)).filter(|path| path.exists())) else {
        return Ok(Decisions::new());
    };
    let decisions = text::read_file(path, LARGEST_FILE)
        .map_err(Into::into)
        .and_then(|text| parse(&text, today()));
    decisions.with_context(|| format!("cannot use {}", path.display()))
}

/// Replaces the entries of some findings, each given with its title. No decision removes them.
/// The rest of the file stays as it was written.
pub fn write(
    path: &Path,
    findings: &[(&str, &str)],
    decision: Option<&Decision>,
) -> anyhow::Result<()> {
    let text = match path.exists() {
        true => read(Some(path)).and_then(|_| Ok(text::read_file(path, LARGEST_FILE)?))?,
        false => {
            format!("# Decisions about Tandem's findings. Commit this file.\nformat = {FORMAT}\n")
        }
    };
    let text = edited(&text, findings, decision)?;
    ensure!(text.len() <= LARGEST_FILE, "{} would be larger than 1 MiB", path.display());
    let partial = path.with_added_extension("part");
    fs::write(&partial, text)
        .and_then(|()| fs::rename(partial, path))
        .with_context(|| format!("cannot write {}", path.display()))
}

fn edited(
    text: &str,
    findings: &[(&str, &str)],
    decision: Option<&Decision>,
) -> anyhow::Result<String> {
    let mut document: DocumentMut = text.parse()?;
    let entries = document.entry("finding").or_insert(ArrayOfTables::new().into());
    let entries =
        entries.as_array_of_tables_mut().context("write each entry under a line `[[finding]]`")?;
    for (id, title) in findings {
        let is_its = |entry: &Table| {
            entry
                .get("id")
                .and_then(|it| it.as_str())
                .is_some_and(|it| it.trim().eq_ignore_ascii_case(id))
        };
        let Some(Decision { decision, reason, ticket, owner, expires, .. }) = decision else {
            entries.retain(|entry| !is_its(entry));
            continue;
        };
        if !entries.iter().any(is_its) {
            entries.push([("id", *id), ("title", *title)].into_iter().collect());
        }
        let name = serde_json::json!(decision);
        let texts = [
            ("decision", name.as_str()),
            ("reason", Some(reason)),
            ("ticket", ticket.as_deref()),
            ("owner", owner.as_deref()),
            ("expires", expires.as_deref()),
        ];
        for entry in entries.iter_mut().filter(|entry| is_its(entry)) {
            for (key, text) in texts {
                match text {
                    Some(text) => entry[key] = value(text),
                    None => drop(entry.remove(key)),
                }
            }
        }
    }
    Ok(document.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    const GOLDEN: &str = include_str!("../tests/golden/triage-1.toml");

    #[test]
    fn a_decision_holds_until_its_day_comes() {
        let mutes = |today: &str| -> Vec<_> {
            parse(GOLDEN, today.parse().unwrap()).unwrap().values().map(Decision::mutes).collect()
        };
        assert_eq!(mutes("2027-02-28"), [true, true, false]);
        assert_eq!(mutes("2027-03-01"), [false, true, false]);
    }

    #[test]
    fn a_wrong_entry_is_named_by_its_line() {
        for (right, wrong, line) in [
            ("007a12281e04", "007a", 6),
            ("\"mute\"", "\"moot\"", 8),
            ("2027-03-01", "\"soon\"", 11),
            ("ticket", "tiket", 10),
            ("3FA9C1D07B2E", "007a12281e04", 14),
        ] {
            let error = parse(&GOLDEN.replace(right, wrong), today()).unwrap_err().to_string();
            assert!(error.contains(&format!("line {line}")), "{error}");
        }
    }

    #[test]
    fn an_edit_keeps_comments_and_an_apps_text_stays_text() {
        let all = parse(GOLDEN, today()).unwrap();
        let findings = [("3fa9c1d07b2e", ""), ("aaaaaaaaaaaa", "\"\n[[finding]]\nid = '")];
        let text = edited(GOLDEN, &findings, all.get("9b59eb0c11aa")).unwrap();
        assert!(text.contains("# Waits for the new editor."));
        let now = parse(&text, today()).unwrap();
        assert_eq!((now.len(), &now["3fa9c1d07b2e"]), (4, &all["9b59eb0c11aa"]));
        assert_eq!(parse(&edited(&text, &findings, None).unwrap(), today()).unwrap().len(), 2);
    }
}
