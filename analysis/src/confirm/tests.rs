//! The confirmer against apps that are only a rule for which scripts show the difference.

use proptest::{prelude::*, test_runner::RngSeed};
use tandem_shared::{
    action::{Action, Step, Target},
    finding::{Site, Symptom},
    strategy::Strategy,
};

use super::{
    confirmer::{Conclusion, Confirmer, Doubt, Next, Sighting},
    experiment::{Experiment, Outcome, Purpose, Purpose::*},
};

/// `open` launches, a strategy's name injects it, and any other word taps that label.
fn script(words: &str) -> Vec<Step> {
    let step = |word: &str| match word.parse() {
        Ok(strategy) => Step::Inject { strategy },
        _ if word == "open" => Step::Event(Action::Launch),
        _ => {
            Step::Event(Action::Tap { target: Target { label: word.into(), ..Target::default() } })
        }
    };
    words.split(' ').map(step).collect()
}

fn sighting(symptom: Symptom, words: &str) -> Sighting {
    let site = Site { symptom, screen: "Main".into(), widget: "name".into() };
    Sighting {
        site,
        scripts: vec![script(words)],
        is_excused: false,
        usable: Strategy::all().collect(),
        is_on_jvm: false,
    }
}

/// An app whose defect shows as soon as all the steps of one of `triggers` have been played in order.
fn play(triggers: &[&str], experiment: &Experiment) -> Outcome {
    let end = |trigger: &&str| {
        let mut steps = experiment.script.iter();
        script(trigger)
            .iter()
            .all(|wanted| steps.any(|step| step == wanted))
            .then(|| experiment.script.len() - steps.len())
    };
    let end = triggers.iter().filter_map(end).min();
    let script = experiment.script[..end.unwrap_or(experiment.script.len())].to_vec();
    Outcome { script, shown_at: end.map(|_| experiment.site.clone()), ..Outcome::default() }
}

/// Gives the conclusion and every experiment. `change` may alter each outcome.
fn confirm(
    sighting: Sighting,
    triggers: &[&str],
    change: impl Fn(Purpose, &mut Outcome),
) -> (Conclusion, Vec<Experiment>) {
    let (mut confirmer, mut experiments) = (Confirmer::new(sighting), Vec::new());
    loop {
        match confirmer.next() {
            Next::Done(conclusion) => return (conclusion, experiments),
            Next::Run(experiment) => {
                let mut outcome = play(triggers, &experiment);
                change(experiment.purpose, &mut outcome);
                confirmer.record(outcome);
                experiments.push(experiment);
            }
        }
    }
}

fn evidence(experiments: &[Experiment]) -> Option<Vec<Step>> {
    experiments.iter().rfind(|it| it.purpose == Evidence).map(|it| it.script.clone())
}

#[test]
fn a_confirmed_finding_has_its_fewest_steps_and_its_mildest_strategy() {
    let cases: [(Symptom, &str, &[&str], &str); 5] = [
        (Symptom::LostValue, "open a b rotate", &["b rotate"], "open b rotate"),
        (
            Symptom::LostValue,
            "open dark_mode a airplane font_scale b",
            &["airplane b"],
            "open airplane b",
        ),
        (
            Symptom::LostValue,
            "open a process_death",
            &["a process_death", "a rotate"],
            "open a rotate",
        ),
        (
            Symptom::LowContrast,
            "open a dark_mode",
            &["open dark_mode", "open rotate"],
            "open dark_mode",
        ),
        (Symptom::Crash, "open rotate a b", &["b"], "open b"),
    ];
    for (symptom, seen, triggers, minimal) in cases {
        let (conclusion, experiments) = confirm(sighting(symptom, seen), triggers, |_, _| {});
        assert!(matches!(conclusion, Conclusion::Confirmed { .. }), "{seen}: {conclusion:?}");
        assert_eq!(evidence(&experiments), Some(script(minimal)), "{seen}");
    }
}

#[test]
fn each_failed_check_ends_in_its_own_conclusion() {
    type Change = fn(&mut Outcome);
    let hide: Change = |outcome| outcome.shown_at = None;
    let cases: [(Purpose, Change, Conclusion); 8] = [
        (Evidence, |it| it.has_foreign_message = true, Conclusion::Doubted(Doubt::ForeignMessage)),
        (Replay, hide, Conclusion::Doubted(Doubt::NotAgain)),
        (Swapped, hide, Conclusion::Doubted(Doubt::NotSwapped)),
        (Evidence, hide, Conclusion::Doubted(Doubt::Flaky)),
        (Control, |it| it.has_diverged = true, Conclusion::Doubted(Doubt::ControlDiverges)),
        (
            Evidence,
            |it| it.other_rows = vec![script("open row")],
            Conclusion::Doubted(Doubt::OtherRow),
        ),
        (Control, |it| it.is_noise = true, Conclusion::Harmless),
        (Swapped, |it| it.is_noise = true, Conclusion::Harmless),
    ];
    for (spoilt, spoil, expected) in cases {
        for (is_excused, expected) in [(false, expected), (true, Conclusion::Harmless)] {
            let seen = Sighting { is_excused, ..sighting(Symptom::LostValue, "open a rotate") };
            let change = |purpose, outcome: &mut Outcome| {
                if purpose == spoilt {
                    spoil(outcome);
                }
            };
            assert_eq!(confirm(seen, &["a rotate", "row"], change).0, expected, "{spoilt:?}");
        }
    }
}

#[test]
fn a_replay_that_noise_cut_short_is_played_again() {
    let replays = std::cell::Cell::new(0);
    let change = |purpose, outcome: &mut Outcome| {
        outcome.has_learnt = purpose == Control;
        if purpose == Replay && replays.replace(replays.get() + 1) == 0 {
            outcome.shown_at = None;
        }
    };
    let (conclusion, _) =
        confirm(sighting(Symptom::LostValue, "open rotate"), &["open rotate"], change);
    assert!(matches!(conclusion, Conclusion::Confirmed { .. }) && replays.get() == 2);
}

#[test]
fn the_control_is_repeated_if_any_play_showed_other_screens() {
    for (varying, controls) in [(Replay, 1), (Control, 2), (Swapped, 2), (Evidence, 2)] {
        let change = |purpose, outcome: &mut Outcome| outcome.has_varied = purpose == varying;
        let (_, experiments) =
            confirm(sighting(Symptom::LostValue, "open a rotate"), &["a rotate"], change);
        assert_eq!(
            experiments.iter().filter(|it| it.purpose == Control).count(),
            controls,
            "{varying:?}"
        );
    }
}

#[test]
fn on_a_jvm_device_a_crash_is_the_apps_only_if_it_needs_a_setting() {
    let on_jvm = |trigger| {
        let seen = Sighting { is_on_jvm: true, ..sighting(Symptom::Crash, "open rotate a") };
        confirm(seen, &[trigger], |_, _| {}).0
    };
    assert!(matches!(on_jvm("a"), Conclusion::Unattributed { .. }));
    assert!(matches!(on_jvm("open rotate a"), Conclusion::Confirmed { .. }));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn nothing_is_confirmed_unless_a_replay_a_swap_and_the_evidence_show_it(flakes: u64, detour in "( [a-d]){0,8}") {
        let (count, shown) = (std::cell::Cell::new(0), std::cell::RefCell::new(Vec::new()));
        let change = |purpose, outcome: &mut Outcome| {
            if flakes.rotate_right(2 * count.replace(count.get() + 1)) & 3 == 0 {
                outcome.shown_at = None;
            }
            shown.borrow_mut().extend(outcome.shown_at.as_ref().map(|_| purpose));
        };
        let (conclusion, experiments) = confirm(sighting(Symptom::LostValue, &format!("open{detour} e rotate")), &["e rotate"], change);
        let is_confirmed = matches!(conclusion, Conclusion::Confirmed { .. });
        prop_assert_eq!(is_confirmed, [Replay, Swapped, Evidence].iter().all(|it| shown.borrow().contains(it)));
        let controlled = |events| experiments.iter().any(|it| it.purpose == Control && it.script == events);
        prop_assert!(!is_confirmed || evidence(&experiments).is_some_and(|script| controlled(super::events(&script))));
    }
}
