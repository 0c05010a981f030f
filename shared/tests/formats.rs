//! What users write and what releases store.

use proptest::{prelude::*, test_runner::RngSeed};
use tandem_shared::{
    campaign::Campaign,
    finding::{Site, Symptom},
    kinds::explore::map::AppMap,
    result::ShardResult,
    screen::{MAX_DEPTH, Screen, ScreenError},
    stored::{FormatError, Stored},
    strategy::Topic,
    strategy::{Combination, Strategy},
    trace::Trace,
};

/// A golden file must come back whole: every field that it has, with its value.
fn opens_whole<T: Stored>(golden: &str) -> Result<bool, Box<dyn std::error::Error>> {
    fn holds(new: &serde_json::Value, old: &serde_json::Value) -> bool {
        use serde_json::Value::{Array, Object};
        match (new, old) {
            (Object(new), Object(old)) => {
                old.iter().all(|(key, old)| new.get(key).is_some_and(|new| holds(new, old)))
            }
            (Array(new), Array(old)) => {
                new.len() == old.len() && new.iter().zip(old).all(|(new, old)| holds(new, old))
            }
            _ => new == old,
        }
    }
    let written = T::decode(golden.as_bytes())?.encode()?;
    Ok(holds(&serde_json::from_slice(&written)?, &serde_json::from_str(golden)?))
}

#[test]
fn traces_and_results_of_format_1_open_whole() {
    assert!(opens_whole::<Trace>(include_str!("golden/trace-1.json")).unwrap());
    assert!(opens_whole::<ShardResult>(include_str!("golden/result-1.json")).unwrap());
    assert!(opens_whole::<ShardResult>(include_str!("golden/result-1-jvm.json")).unwrap());
    assert!(opens_whole::<ShardResult>(include_str!("golden/result-1-work.json")).unwrap());
}

#[test]
fn a_flow_of_format_1_opens_whole() {
    assert!(opens_whole::<tandem_shared::flow::Flow>(include_str!("golden/flow-1.json")).unwrap());
}

#[test]
fn an_app_model_of_format_1_opens_whole() {
    assert!(opens_whole::<AppMap>(include_str!("golden/model-1.json")).unwrap());
}

#[test]
fn a_later_format_asks_for_an_upgrade() {
    assert!(matches!(Trace::decode(br#"{"format": 2}"#), Err(FormatError::Newer { found: 2, .. })));
}

#[test]
fn a_misspelt_strategy_or_key_gets_a_suggestion() {
    let error = |text: &str| Campaign::from_toml(text).unwrap_err().to_string();
    assert!(error("strategies = ['dark_mod']").contains("did you mean `dark_mode`?"));
    assert!(error("[app]\npakage = 'a.b'").contains("did you mean `package`?"));
}

#[test]
fn a_campaign_reads_alike_however_it_was_saved() {
    let clean = "strategies = ['language:pt-BR', 'permission_lazy_1']\n[app]\npackage = 'a.b'\n";
    let saved = "\u{feff}strategies = ['Language:PT_br', 'permssion-lazy-1']\r\n\r\n[app]\r\npackage = 'a.b'";
    assert_eq!(Campaign::from_file(saved.as_bytes()).unwrap(), Campaign::from_toml(clean).unwrap());
}

#[test]
fn every_strategy_has_its_own_name_and_undoes_what_it_changes() {
    for strategy in Strategy::all() {
        assert_eq!(strategy.to_string().parse().as_ref(), Ok(&strategy));
        let (changes, mut normal) = (strategy.changes(), strategy.normal());
        normal.reverse();
        assert_eq!(changes.len(), normal.len());
        for (changed, normal) in changes.iter().zip(&normal) {
            assert!(
                changed != normal
                    && std::mem::discriminant(changed) == std::mem::discriminant(normal)
            );
        }
    }
    assert_eq!(Strategy::all().filter(Strategy::is_setdroids).count(), 14);
}

#[test]
fn a_pair_changes_two_settings_and_each_permission_gets_its_own() {
    assert!("network_lazy_1+network_immediate_1".parse::<Combination>().is_err());
    let pair: Combination = "permission_single+display_immediate_1".parse().unwrap();
    let each = pair.expanded(|_| vec!["a.CAMERA".into(), "a.MIC".into()]);
    assert_eq!(
        each.iter().map(Combination::to_string).collect::<Vec<_>>(),
        [
            "permission_single:a.CAMERA+display_immediate_1",
            "permission_single:a.MIC+display_immediate_1"
        ]
    );
}

#[test]
fn a_hierarchy_that_is_too_deep_is_refused() {
    let deep = format!("<hierarchy>{}", "<node>".repeat(MAX_DEPTH + 1));
    assert!(matches!(Screen::parse(deep), Err(ScreenError::TooDeep)));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_tree_parses_to_itself_and_no_part_of_it_does(moves in proptest::collection::vec((any::<bool>(), "\\PC{0,6}"), 0..30), cut in 0.0..1.0) {
        let (mut xml, mut open, mut expected) = (String::from("<hierarchy rotation=\"1\">"), Vec::new(), Vec::new());
        for (descend, text) in moves {
            let escaped: String = text.chars().map(|c| format!("&#{};", u32::from(c))).collect();
            xml += &format!("<node text=\"{escaped}\" bounds=\"[0,0][1,1]\">");
            expected.push((open.last().copied(), text));
            open.push(expected.len() - 1);
            for _ in 0..if descend { 0 } else { open.len().min(2) } {
                open.pop();
                xml += "</node>";
            }
        }
        xml += &("</node>".repeat(open.len()) + "</hierarchy>");
        let nodes = Screen::parse(&*xml).unwrap().nodes;
        prop_assert_eq!(nodes.into_iter().map(|node| (node.parent, node.text)).collect::<Vec<_>>(), expected);
        prop_assert!(Screen::parse(&xml[..(xml.len() as f64 * cut) as usize]).is_err());
    }

    #[test]
    fn a_strategy_that_parses_prints_a_name_that_parses_to_it(name in "(language|density|time_zone|permission_single|time):\\PC{0,8}") {
        if let Ok(strategy) = name.parse::<Strategy>() {
            prop_assert_eq!(strategy.to_string().parse(), Ok(strategy));
        }
    }
}

/// Users keep these ids in baselines and in `[ignore]`.
#[test]
fn finding_ids_are_those_of_the_first_release() {
    use Topic::*;
    let every_topic = [Lifecycle, Network, Location, Sound, Battery, Permission, Time].into();
    for (symptom, id) in [
        (Symptom::Crash, "9ff3971d7965"),
        (Symptom::NativeCrash, "337dffa8b53e"),
        (Symptom::Anr, "e827e5f790ba"),
        (Symptom::LeftApp, "757d2451245b"),
        (Symptom::StuckLoading, "20f0c54cd273"),
        (Symptom::WrongScreen, "e6a5b6786479"),
        (Symptom::LostValue, "75f9ae1edc03"),
        (Symptom::MissingWidget, "bfc48a2cd332"),
        (Symptom::DuplicatedWidget, "d994399f8871"),
        (Symptom::ChangedValue, "67cd5699d8a2"),
        (Symptom::ExtraWidget, "571728119ec3"),
        (Symptom::VanishedContent, "ff1daf371128"),
        (Symptom::LowContrast, "d1f6387fb7db"),
        (Symptom::Overlap, "7d67351d9eb9"),
        (Symptom::CutOff, "e1d5bfde23c0"),
        (Symptom::Untranslated, "56c8787bb794"),
        (Symptom::HourFormat, "37c33458907d"),
    ] {
        let site = Site { symptom, screen: "Main".into(), widget: "save".into() };
        assert_eq!(site.finding_id("a.b", &every_topic), id, "{symptom}");
    }
}
