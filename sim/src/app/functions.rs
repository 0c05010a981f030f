//! The functions that expressions can call.

use std::ops::RangeInclusive;

use jiff::civil::Time;

use super::machine::Machine;
use super::value::Value;
use super::{intent, locale};
use crate::ui::chance;

type Body = fn(&mut Machine, &[Value]) -> Value;

/// Each function's name, how many arguments it takes, and its body. Arguments are counted when an app is loaded.
pub(super) const FUNCTIONS: &[(&str, RangeInclusive<usize>, Body)] = &[
    ("len", 1..=1, |m, a| match &a[0] {
        Value::List(items) => (items.len() as f64).into(),
        other => (m.show(other).chars().count() as f64).into(),
    }),
    ("number", 1..=1, |_, a| a[0].number().into()),
    ("floor", 1..=1, |_, a| a[0].number().floor().into()),
    ("round", 1..=1, |_, a| a[0].number().round().into()),
    ("min", 2..=2, |_, a| a[0].number().min(a[1].number()).into()),
    ("max", 2..=2, |_, a| a[0].number().max(a[1].number()).into()),
    ("decimals", 2..=2, |_, a| format!("{:.*}", width(&a[1]), a[0].number()).as_str().into()),
    ("pad", 2..=2, |m, a| format!("{:0>1$}", m.show(&a[0]), width(&a[1])).as_str().into()),
    ("trim", 1..=1, |m, a| m.show(&a[0]).trim().into()),
    ("lower", 1..=1, |m, a| m.show(&a[0]).to_lowercase().as_str().into()),
    ("contains", 2..=2, |m, a| match &a[0] {
        Value::List(items) => items.contains(&a[1]).into(),
        other => m.show(other).contains(&m.show(&a[1])).into(),
    }),
    ("range", 1..=1, |_, a| {
        (0..(a[0].number() as u32).min(1000)).map(|n| f64::from(n).into()).collect()
    }),
    ("without", 2..=2, |_, a| {
        let kept =
            a[0].items().iter().enumerate().filter(|(index, _)| *index as f64 != a[1].number());
        kept.map(|(_, item)| item.clone()).collect()
    }),
    ("where", 3..=3, |_, a| {
        a[0].items().iter().filter(|item| item.get(&a[1]) == a[2]).cloned().collect()
    }),
    ("sum", 2..=2, |_, a| {
        a[0].items().iter().fold(0.0, |sum, item| sum + item.get(&a[1]).number()).into()
    }),
    ("random", 1..=2, |m, a| {
        let drawn =
            a.get(1).map(|key| chance(m.facts.env.seed, m.show(key))).unwrap_or_else(|| draw(m));
        ((drawn % (a[0].number() as u64).max(1)) as f64).into()
    }),
    ("shuffle", 1..=1, |m, a| {
        let mut items = a[0].items().to_vec();
        items.sort_by_cached_key(|_| draw(m));
        items.into_iter().collect()
    }),
    ("now", 0..=1, |m, a| {
        let period = a.first().map_or(1, |period| (period.number() as i64).clamp(100, 86_400_000));
        let now = m.facts.wall_ms - m.facts.wall_ms.rem_euclid(period);
        if !a.is_empty() {
            m.stale_at = Some(m.stale_at.unwrap_or(i64::MAX).min(now + period));
        }
        (now as f64).into()
    }),
    ("time", 1..=2, |m, a| time_of_day(m, m.facts.local(a[0].number() as i64).time(), a.get(1))),
    ("clock", 2..=2, |m, a| {
        let time = Time::new(
            a[0].number().rem_euclid(24.0) as i8,
            a[1].number().rem_euclid(60.0) as i8,
            0,
            0,
        );
        time_of_day(m, time.unwrap_or_default(), None)
    }),
    ("date", 1..=1, |m, a| m.facts.local(a[0].number() as i64).date().to_string().as_str().into()),
    ("granted", 1..=2, |m, a| {
        let package = a.get(1).map_or(m.facts.package.to_owned(), |package| m.show(package));
        let permission = super::permission_name(&m.show(&a[0]));
        m.facts
            .env
            .granted
            .get(&package)
            .is_some_and(|granted| granted.contains(&permission))
            .into()
    }),
    ("starts_with", 2..=2, |m, a| m.show(&a[0]).starts_with(&m.show(&a[1])).into()),
    ("intent_action", 0..=0, |m, _| intent::text(m, |intent| intent.action.clone())),
    ("intent_type", 0..=0, |m, _| intent::text(m, |intent| intent.mime_type.clone())),
    ("intent_data", 0..=0, |m, _| intent::text(m, |intent| intent.data.clone())),
    ("intent_scheme", 0..=0, |m, _| intent::uri_part(m, |uri| uri.scheme.map(str::to_owned))),
    ("intent_host", 0..=0, |m, _| intent::uri_part(m, |uri| uri.host)),
    ("intent_path", 0..=0, |m, _| intent::uri_part(m, |uri| uri.path)),
    ("intent_port", 0..=0, |m, _| intent::port(m).into()),
    ("intent_query", 1..=1, |m, a| intent::uri_part(m, |uri| uri.parameter(&m.show(&a[0])))),
    ("intent_categories", 0..=0, |m, _| intent::categories(m).map(Value::from).collect()),
    ("has_category", 1..=1, |m, a| intent::categories(m).any(|name| name == m.show(&a[0])).into()),
    ("has_extra", 1..=1, |m, a| intent::find(m, &a[0]).is_some().into()),
    ("extra_type", 1..=1, |m, a| intent::extra_type(m, &a[0])),
    ("extra", 1..=3, |m, a| intent::extra(m, a)),
];

pub(super) fn call(machine: &mut Machine, name: &str, arguments: &[Value]) -> Value {
    FUNCTIONS
        .iter()
        .find(|(known, ..)| *known == name)
        .map(|(.., body)| body(machine, arguments))
        .unwrap_or_default()
}

fn width(value: &Value) -> usize {
    (value.number() as usize).min(20)
}

fn draw(machine: &mut Machine) -> u64 {
    machine.draws += 1;
    chance(machine.facts.env.seed, machine.draws)
}

fn time_of_day(machine: &Machine, time: Time, hour24: Option<&Value>) -> Value {
    let hour24 = hour24.map_or(machine.facts.hour24, Value::is_true);
    locale::time_of_day(time, machine.facts.locale, hour24).as_str().into()
}
