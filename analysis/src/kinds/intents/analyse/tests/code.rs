//! The analysis of code, sound and damaged.

use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use super::*;

#[track_caller]
fn assert_reads(name: &str, expected: &[&str]) {
    assert_eq!(lines(&sample(name).read), expected);
    assert_eq!(sample(name).gaps, [].into());
}

#[test]
fn every_type_and_constant_of_a_key_is_kept() {
    assert_reads(
        "Direct",
        &[
            "action =EDIT,VIEW",
            "extra fallback",
            "extra id String,long =100,101",
            "extra page int =1,2",
            "extra stream Parcelable,android.net.Uri",
        ],
    );
}

#[test]
fn inputs_on_different_branches_do_not_meet() {
    let paths: Vec<_> = sample("Direct").paths.iter().map(|path| joined(&path.inputs)).collect();
    assert_eq!(paths, ["action,extra fallback,extra page", "action,extra id", "extra stream"]);
    assert_eq!(sample("Direct").paths[2].trace, ["t.Direct.onNewIntent"]);
}

#[test]
fn a_base_class_reads_what_each_subclass_makes_it_read() {
    let child = ["extra outer Bundle", "extra u.Helper.😀 String", "extra outer/inner int =-1,0"];
    assert_reads("Child", &child);
    assert_reads("Sibling", &["extra account String", "extra sibling String"]);
}

#[test]
fn other_intents_are_no_input() {
    assert_reads("Result", &[]);
    assert_eq!(lines(&sample("Direct").sent), ["extra page int =3"]);
}

#[test]
fn a_lambda_that_r8_merged_reads_only_its_own_extra() {
    assert_reads("Kotlin", &["extra mode String =dark"]);
}

#[test]
fn kotlins_idioms_keep_each_constant_with_its_own_input() {
    let extras = ["extra count String =1,7", "extra first String =one", "extra second String =two"];
    assert_reads("Idioms", &[&["data", "host =shop"][..], &extras].concat());
}

#[test]
fn only_the_constants_that_an_input_can_meet_are_given() {
    assert_reads("Constants", &["extra name String =page2"]);
}

#[test]
fn an_exported_activity_of_a_library_is_read_like_any_other() {
    let apk = app([Activity { name: "androidx.t.Handler".into(), ..activity("") }]);
    let summary = Summary::of_program(&apk, &Program::read(&DEX).unwrap(), &Rules::default());
    assert_eq!(lines(&summary.activities[0].read), ["extra prompt Bundle"]);
}

#[test]
fn listeners_fragments_and_injected_objects_are_followed() {
    assert_reads(
        "Listening",
        &[
            "extra argument int[]",
            "extra clicked String",
            "extra of_the_host String",
            "extra parsed StringArrayList",
        ],
    );
}

#[test]
fn the_parts_of_a_link_are_told_apart() {
    let parts =
        ["category =BROWSABLE", "data", "scheme =http,https", "path =/a/edit", "query n =1,10,9"];
    assert_reads("Link", &parts);
}

#[test]
fn what_cannot_be_followed_is_said() {
    assert_eq!(sample("Missing").gaps, [Gap::NoCode].into());
    assert_eq!(sample("Looping").gaps, [Gap::ComputedKey].into());
    assert_eq!(sample("Looping").read.extras.len(), 4);
}

/// Each method calls the next with two longer keys, which makes 2^40 calls that all differ.
#[test]
fn code_that_explodes_ends_at_the_limit_of_work() {
    let call = |next: usize, letter| {
        format!(
            "const-string v0, \"{letter}\"\ninvoke-virtual {{p1, v0}}, STRING->concat(STRING)STRING\n\
             move-result-object v0\ninvoke-virtual {{p0, v0}}, Lt/Wide;->m{next}(STRING)V\n"
        )
    };
    let method = |signature: String, body: String| {
        format!(".method public {signature}V\n.locals 1\n{body}return-void\n.end method\n")
    };
    let chain =
        (0..40).map(|n| method(format!("m{n}(STRING)"), call(n + 1, 'a') + &call(n + 1, 'b')));
    let start =
        "GET_INTENT(v0, p0)\ninvoke-virtual {v0}, INTENT->getType()STRING\nconst-string p1, \"\"\n";
    let start = method("onCreate(BUNDLE)".into(), start.to_owned() + &call(0, 'a'));
    let source =
        format!("\n.class public Lt/Wide;\n.super ACTIVITY\n{start}{}", chain.collect::<String>());
    let wide = summarize(&[assemble(&source)], &["Wide"]).unwrap().activities.remove(0);
    assert_eq!((lines(&wide.read), wide.gaps), (vec!["type".to_owned()], [Gap::TooComplex].into()));
}

fn with_its_checksum(mut dex: Vec<u8>) -> Vec<u8> {
    let checksum = adler2::adler32_slice(&dex[12..]);
    dex[8..12].copy_from_slice(&checksum.to_le_bytes());
    dex
}

#[test]
fn a_file_that_is_cut_changed_or_overstated_is_refused() {
    let sound = &DEX[0];
    assert!(
        (0..sound.len()).step_by(7).all(|end| summarize(&[sound[..end].to_vec()], &[]).is_none())
    );
    let mut changed = sound.clone();
    changed[sound.len() / 2] ^= 1;
    assert!(summarize(&[changed], &[]).is_none());
    for size_of_a_table in (0x38..=0x60).step_by(8) {
        let mut overstated = sound.clone();
        overstated[size_of_a_table..][..4].fill(0xff);
        assert!(summarize(&[with_its_checksum(overstated)], &[]).is_none());
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").map_or(3000, |cases| cases.parse().unwrap()),
        rng_seed: RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn damage_causes_no_panic(
        changes in prop::collection::vec((0..2usize, any::<Index>(), prop_oneof![any::<u8>(), 0..8u8, Just(0xff)]), 1..7),
    ) {
        let mut files = DEX.clone();
        for (file, place, byte) in changes {
            *place.get_mut(&mut files[file]) = byte;
        }
        let files: Vec<_> = files.into_iter().map(with_its_checksum).collect();
        for activity in summarize(&files, &ACTIVITIES).iter().flat_map(|summary| &summary.activities) {
            let is_read = |input: &Input| match activity.read.values(input) {
                Some(values) => values.any,
                None => activity.read.extras.iter().any(|extra| extra.input() == *input),
            };
            prop_assert!(activity.paths.iter().flat_map(|path| &path.inputs).all(is_read));
        }
    }
}
