use std::collections::BTreeSet;

use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

use super::*;

const SAMPLE: &str = r#"[System]
Name: sample
[Parameter]
-- a comment
os (enum) : linux, "mac, os", ""
cores (int) : 1, 2, -4
gui (boolean) : true, FALSE
[Relation]
R1 : (os, cores, gui, 3)
[Constraint]
os = "linux" || cores * 2 % 3 > 1 => !gui && cores != -4
"#;

fn options(strength: usize, effort: u32) -> Options {
    Options { strength, seed: 0, effort }
}

fn parameters(levels: &[u16]) -> String {
    let line = |(column, level): (usize, &u16)| {
        let values: Vec<_> = (0..*level).map(|value| value.to_string()).collect();
        format!("p{column} (int) : {}\n", values.join(", "))
    };
    format!("[Parameter]\n{}", levels.iter().enumerate().map(line).collect::<String>())
}

fn every_row(levels: &[u16]) -> Vec<Row> {
    levels.iter().fold(vec![Row::new()], |rows, &level| {
        let longer = |row: Row| (0..level).map(move |value| [&row[..], &[value]].concat());
        rows.into_iter().flat_map(longer).collect()
    })
}

/// Of the columns in the bits of `within`.
fn combinations(rows: &[Row], within: u32, strength: usize) -> BTreeSet<(u32, Row)> {
    let size = within.count_ones().min(strength as u32);
    let sets = (0..=within).filter(|set| set & !within == 0 && set.count_ones() == size);
    let cells = |set: u32, row: &Row| {
        (0..row.len()).filter(|at| set >> at & 1 == 1).map(|at| row[at]).collect()
    };
    sets.flat_map(|set| rows.iter().map(move |row| (set, cells(set, row)))).collect()
}

fn problem(text: &str) -> String {
    Model::parse(text).unwrap_err().to_string()
}

#[test]
fn constraints_mean_what_they_say_however_the_file_was_saved() {
    let resaved = SAMPLE.replace('\n', " -- a \"note\" \r\n\r\n").replace("[Rel", "[REL");
    for text in [SAMPLE, &resaved, &SAMPLE.replace('\n', "\r")] {
        let model = Model::parse(text).unwrap();
        let table = Table::of(&model, &cover(&model, options(1, 1)).unwrap().rows);
        assert_eq!(table.rows.len(), 12);
        let of_linux = table.rows.iter().filter(|row| row[0] == "linux");
        let of_linux: BTreeSet<_> = of_linux.map(|row| row.join(" ")).collect();
        assert_eq!(of_linux, ["linux 1 FALSE", "linux 2 FALSE"].map(String::from).into());
        let csv = format!("\u{feff}\"ACTS notes\"\r\n{}\r\n", table.to_csv().unwrap());
        assert_eq!(Table::parse(csv.as_bytes(), |name| name == "os").unwrap(), table);
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let cases = [
        ("cores * 2", "coers * 2", "line 11: there is no parameter `coers`; did you mean `cores`?"),
        ("= \"linux\"", "= \"Linux\"", "line 11: `os` has no value `Linux`"),
        ("= \"linux\"", "= linux", "put a value in double quotes"),
        ("!gui", "!cores", "must be true or false"),
        ("1, 2, -4", "1, 2, 01", "line 6: the value `01` is there twice"),
        ("gui, 3)", "gui)", "line 9: expected a relation that ends with its strength"),
        ("[System]", "", "line 2: expected a section"),
    ];
    for (old, new, message) in cases {
        let problem = problem(&SAMPLE.replace(old, new));
        assert!(problem.contains(message), "{problem}");
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    for deep in ["(", "!", "- ", "gui => ", "1 + "] {
        assert!(problem(&format!("{SAMPLE}{}1", deep.repeat(100_000))).contains("nests deeper"));
    }
    assert!(problem(&parameters(&[1001])).contains("at most 1000 values"));
    assert!(problem(&parameters(&[2; 1001])).contains("at most 1000 parameters"));
    for levels in [&[2; 1000][..], &[1000; 6]] {
        let model = Model::parse(&parameters(levels)).unwrap();
        assert_eq!(cover(&model, options(6, 1)), Err(CoverError::TooLarge));
    }
}

#[test]
fn an_unsatisfiable_model_names_the_constraints_at_fault() {
    let text = parameters(&[2; 4]) + "[Constraint]\np0 = 1\np3 = 0\np0 = 1 => p1 > p2\np2 = 1\n";
    let error = cover(&Model::parse(&text).unwrap(), options(2, 1)).unwrap_err();
    assert_eq!(error, CoverError::Unsatisfiable(vec![7, 9, 10]));
    assert!(error.to_string().contains("unsatisfiable"));
}

#[test]
fn the_constructions_reach_the_known_optimum_with_no_search() {
    let cases = [(4, 5, 2, 16), (9, 10, 2, 81), (4, 6, 3, 64), (5, 6, 4, 625), (2, 15, 2, 7)];
    for (values, columns, strength, size) in cases {
        let model = Model::parse(&parameters(&vec![values; columns])).unwrap();
        let suite = cover(&model, options(strength, 0)).unwrap();
        assert_eq!(suite.rows.len(), size);
        let covered = combinations(&suite.rows, (1 << columns) - 1, strength).len();
        assert_eq!(
            covered,
            tuples::choose(columns, strength) * usize::from(values).pow(strength as u32)
        );
    }
}

#[test]
fn the_search_shrinks_a_suite_and_a_seed_fixes_it() {
    let model = Model::parse(&parameters(&[3; 13])).unwrap();
    let [greedy, searched] = [0, 20].map(|effort| cover(&model, options(2, effort)).unwrap());
    assert!(searched.rows.len() < greedy.rows.len());
    assert_eq!(cover(&model, options(2, 20)).unwrap(), searched);
    assert_ne!(cover(&model, Options { seed: 1, ..options(2, 20) }).unwrap(), searched);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_suite_has_exactly_the_combinations_that_some_allowed_row_has(
        levels in vec(1..4u16, 1..8),
        banned in vec(vec((0..8usize, 0..3u16), 1..4), 0..6),
        (strength, group, group_strength) in (1..=6usize, 1..256u32, 1..=6usize),
    ) {
        let all = (1 << levels.len()) - 1;
        let group = group & all | 1;
        let names: Vec<_> = (0..8).filter(|at| group >> at & 1 == 1).map(|at| format!("p{at}")).collect();
        let mut text = parameters(&levels);
        text += &format!("[Relation]\nR : ({}, {group_strength})\n[Constraint]\n", names.join(","));
        for ban in &banned {
            let terms: Vec<_> = ban.iter().map(|(at, value)| format!("p{} = {value}", at % levels.len())).collect();
            text += &format!("!({})\n", terms.join(" && "));
        }
        let mut allowed = every_row(&levels);
        allowed.retain(|row| !banned.iter().any(|ban| ban.iter().all(|(at, value)| row[at % row.len()] == *value)));
        match cover(&Model::parse(&text).unwrap(), options(strength, 1)) {
            Ok(Suite { rows, lower_bound, .. }) => {
                prop_assert!(rows.iter().all(|row| allowed.contains(row)) && rows.len() >= lower_bound);
                for (within, strength) in [(all, strength), (group, group_strength)] {
                    prop_assert_eq!(combinations(&rows, within, strength), combinations(&allowed, within, strength));
                }
            }
            Err(error) => prop_assert!(allowed.is_empty() && matches!(error, CoverError::Unsatisfiable(_))),
        }
    }

    #[test]
    fn covering_again_reaches_what_only_spoilt_rows_had(levels in vec(2..4u16, 3..7), bad in (0..2u16, 0..2u16)) {
        let model = Model::parse(&parameters(&levels)).unwrap();
        let is_bad = |row: &Row| (row[0], row[1]) == bad;
        let (spoilt, sound): (Vec<_>, Vec<_>) = cover(&model, options(2, 1)).unwrap().rows.into_iter().partition(is_bad);
        let only = |column: usize, value| (column, (0..levels[column]).map(|it| it == value).collect());
        let repeat = Repeat { spoilt: &spoilt, sound: &sound, avoid: &[vec![only(0, bad.0), only(1, bad.1)]] };
        let rows = [cover_again(&model, &repeat, options(2, 1)).unwrap(), sound].concat();
        let mut good = every_row(&levels);
        good.retain(|row| !is_bad(row));
        let all = (1 << levels.len()) - 1;
        prop_assert_eq!(combinations(&rows, all, 2), combinations(&good, all, 2));
    }
}

#[test]
fn no_damage_to_a_model_or_a_suite_causes_a_panic() {
    use rand::{Rng, seq::IndexedRandom};
    let pieces = "\" ( ) ! - , : = => && || / % * \n [ ] é \0 0 true os cores gui [Constraint] \
                  [Parameter] 9223372036854775807 -9223372036854775808 99999999999999999999";
    let pieces: Vec<_> = pieces.split(' ').chain([""; 10]).collect();
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut covered = 0;
    for _ in 0..20_000 {
        let mut text = SAMPLE.to_owned();
        for _ in 0..random.random_range(1..4) {
            let start = text.floor_char_boundary(random.random_range(0..text.len()));
            let end = text.floor_char_boundary(start + random.random_range(0..4));
            text.replace_range(start..end, pieces.choose(&mut random).unwrap());
        }
        drop(Table::parse(text.as_bytes(), |name| name.contains("os")));
        covered +=
            usize::from(Model::parse(&text).is_ok_and(|it| cover(&it, options(2, 1)).is_ok()));
    }
    assert!(covered > 500, "only {covered} of the damaged models reached the generator");
}
