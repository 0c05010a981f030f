//! Simulated apps whose exported activities crash on random combinations of their inputs.

use std::collections::BTreeSet;

use rand::{
    Rng, SeedableRng,
    rngs::StdRng,
    seq::{IndexedRandom, SliceRandom},
};

const SCREENS: [&str; 3] = ["open", "edit", "send"];
const INPUTS_OF_A_SCREEN: usize = 5;

/// A condition on one input.
struct Test {
    /// The input and its value, as a defect declares them.
    input: String,
    value: String,
    code: String,
}

fn tests(random: &mut StdRng) -> Vec<Test> {
    let test = |input: &str, value: &str, code: &str| Test {
        input: input.to_owned(),
        value: value.to_owned(),
        code: code.to_owned(),
    };
    let (above, below) = (random.random_range(2..500), random.random_range(-50..-1));
    let mut one_of =
        |mut choices: Vec<Test>| choices.swap_remove(random.random_range(0..choices.len()));
    let mut all = vec![
        test("action", "org.example.GO", "intent_action() == 'org.example.GO'"),
        test("type", "text/html", "intent_type() == 'text/html'"),
        test("scheme", "geo", "intent_scheme() == 'geo'"),
        test("host", "example.org", "intent_host() == 'example.org'"),
        test("path", "/item", "intent_path() == '/item'"),
        test("query:sort", "new", "intent_query('sort') == 'new'"),
        test("category:org.example.CAR", "present", "has_category('org.example.CAR')"),
        test("extra:silent", "true", "extra('silent', 'boolean')"),
        test("extra:id", "77", "extra('id', 'long') == 77"),
        test("extra:token", "present", "has_extra('token')"),
        one_of(vec![
            test("extra:mode", "it's $5", "extra('mode', 'String') == \"it's $5\""),
            test("extra:mode", "", "extra('mode', 'String') == ''"),
            test("extra:mode", "absent", "extra('mode', 'String') == null"),
        ]),
        one_of(vec![
            test("extra:page", &format!("> {above}"), &format!("extra('page', 'int') > {above}")),
            test("extra:page", &format!("< {below}"), &format!("extra('page', 'int') < {below}")),
        ]),
        one_of(vec![
            test("extra:file", "absent", "extra('file', 'Uri') == null"),
            test("extra:tags", "absent", "extra('tags', 'String[]') == null"),
        ]),
    ];
    all.shuffle(random);
    all.truncate(INPUTS_OF_A_SCREEN);
    all
}

/// Up to four sets of one to three tests. None holds another, or it could never be reached.
fn combinations(random: &mut StdRng) -> Vec<BTreeSet<usize>> {
    let positions: Vec<_> = (0..INPUTS_OF_A_SCREEN).collect();
    let mut sets = Vec::<BTreeSet<_>>::new();
    for _ in 0..4 {
        let size = random.random_range(1..=3);
        let set: BTreeSet<_> = positions.choose_multiple(random, size).copied().collect();
        if sets.iter().all(|other| !other.is_subset(&set) && !set.is_subset(other)) {
            sets.push(set);
        }
    }
    sets
}

/// An app file. Each defect throws in the method that has its id, and masks those after it.
pub fn source(seed: u64) -> String {
    let mut random = StdRng::seed_from_u64(seed);
    let mut lines =
        vec![format!("format = 1\npackage = 'org.example.app{seed}'\nstrings.en.app_name = 'App'")];
    for screen in SCREENS {
        let tests = tests(&mut random);
        let mut script: Vec<_> =
            tests.iter().map(|test| format!("if {} {{ log('App', 'seen') }}", test.code)).collect();
        for (number, set) in combinations(&mut random).into_iter().enumerate() {
            let id = format!("{screen}{number}");
            let chosen = || set.iter().map(|&at| &tests[at]);
            let code: Vec<_> = chosen().map(|test| test.code.as_str()).collect();
            let inputs: Vec<_> =
                chosen().map(|it| format!("{:?} = {:?}", it.input, it.value)).collect();
            script.push(format!(
                "if {} && bug.{id} {{ throw('java.lang.IllegalStateException', 'planted', 'Bugs.{id}') }}",
                code.join(" && ")
            ));
            lines.push(format!(
                "[[defects]]\nid = '{id}'\ndescription = 'Planted'\nscreen = '{screen}'\n\
                 inputs = {{ {} }}\nsteps = []\nsymptom = 'crash'",
                inputs.join(", ")
            ));
        }
        lines.push(format!(
            "[screens.{screen}]\nexported = true\non_create = {:?}",
            script.join("\n")
        ));
    }
    lines.join("\n")
}
