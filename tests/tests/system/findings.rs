//! What makes a finding trustworthy: it is minimal, has a stable id, replays, and is never the farm's fault.

use std::{collections::BTreeSet, fs, path::Path};

use tandem_shared::{
    campaign::Campaign,
    finding::{Finding, Status, Symptom},
};
use tandem_sim::{App, DeviceConfig, Fault, ScriptedFault};
use tandem_tests::{Finished, Lab, Process, Sim, confirmed_ids, merged, read_report, tandem};

/// A form that loses its text and doubles its tip, a crash that needs no setting, one that needs
/// two, and a number that differs at every load.
const APP: &str = include_str!("findings.toml");

fn app(defects: &[&str]) -> anyhow::Result<App> {
    let off = ["text_lost", "tip_doubled", "always_crashes", "needs_two"]
        .into_iter()
        .filter(|id| !defects.contains(id));
    let (body, declared) = APP.split_once("[[defects]]").unwrap_or_default();
    let body = off.fold(body.to_owned(), |body, id| body.replace(&format!("bug.{id}"), "false"));
    Ok(App::parse(&format!("{body}[[defects]]{declared}"), "findings.toml")?)
}

fn campaign(strategies: &[&str], seed: u64) -> anyhow::Result<Campaign> {
    let strategies = strategies.iter().map(|name| name.parse()).collect::<Result<_, _>>()?;
    Ok(Campaign { strategies, runs: Some(1), events: 30, seed: Some(seed), ..Campaign::default() })
}

fn words(finding: &Finding) -> Vec<&str> {
    finding.steps.iter().filter_map(|moment| moment.text.split(" \"").next()).collect()
}

#[tokio::test]
async fn two_defects_on_a_noisy_screen_are_two_minimal_findings_with_stable_ids()
-> anyhow::Result<()> {
    let app = app(&["text_lost", "tip_doubled"])?;
    let mut ids = BTreeSet::new();
    for (seed, devices) in [(1, 2), (2, 2)] {
        let lab = Lab::start(&app, DeviceConfig { seed, ..DeviceConfig::new(30) }, devices).await?;
        let results = lab
            .run(&Campaign {
                runs: Some(4),
                ..campaign(&["display_immediate_1", "sound_lazy_1", "dark_mode"], seed)?
            })
            .await?;
        let mut findings = merged(&results, Status::Confirmed);
        findings.sort_by_key(|finding| finding.kind);
        let kinds: Vec<_> = findings.iter().map(|finding| finding.kind).collect();
        assert_eq!(kinds, [Symptom::LostValue, Symptom::DuplicatedWidget], "seed {seed}");
        let rotate = "Rotate the device, then rotate the device back";
        assert_eq!(words(&findings[0]), ["Open the app", "Tap", "Type", rotate]);
        assert_eq!(words(&findings[1]), ["Open the app", "Tap", rotate]);
        assert_eq!(findings[0].title, "\"Name\" loses its text after a rotation");
        let mut frames =
            findings[0].steps.iter().flat_map(|moment| [&moment.reference, &moment.mutant]);
        assert!(frames.all(|frame| frame.as_ref().is_some_and(|frame| frame.screenshot.is_some())));
        ids.extend(findings.iter().map(|finding| finding.id.clone()));
    }
    assert_eq!(ids.len(), 2);

    // One device covers less, but what it finds has the same id. The noise ends its first episode
    // early, and what was recorded after that must not count as tried.
    for seed in 3..6 {
        let lab = Lab::start(&app, DeviceConfig::new(30), 1).await?;
        let alone = merged(&lab.run(&campaign(&["rotate"], seed)?).await?, Status::Confirmed);
        assert!(
            !alone.is_empty() && alone.iter().all(|finding| ids.contains(&finding.id)),
            "seed {seed}"
        );
    }
    Ok(())
}

#[tokio::test]
async fn a_list_that_is_sorted_by_translated_names_is_no_finding() -> anyhow::Result<()> {
    let app = App::parse(include_str!("sorted.toml"), "sorted.toml")?;
    let campaign = Campaign { runs: Some(3), ..campaign(&["language:de"], 1)? };
    let results = Lab::pair(&app, 34, 0).await?.run(&campaign).await?;
    assert_eq!(merged(&results, Status::Confirmed), []);
    let suspicions = merged(&results, Status::Suspicion);
    let mut doubts = suspicions.iter().filter_map(|suspicion| suspicion.doubt.as_ref());
    assert!(doubts.any(|doubt| doubt.contains("another row")), "{suspicions:?}");
    Ok(())
}

#[tokio::test]
async fn a_crash_that_needs_no_setting_is_labelled_so() -> anyhow::Result<()> {
    let lab = Lab::pair(&app(&["always_crashes"])?, 26, 0).await?;
    let findings =
        merged(&lab.run(&campaign(&["display_immediate_1"], 0)?).await?, Status::Confirmed);
    assert_eq!(findings.len(), 1);
    assert_eq!(findings[0].strategies, []);
    assert!(findings[0].title.ends_with("with no setting changed"));
    assert!(findings[0].crash.as_ref().is_some_and(|crash| crash.stack.contains("\tat ")));
    Ok(())
}

#[tokio::test]
async fn a_pair_of_settings_finds_what_neither_does_alone() -> anyhow::Result<()> {
    let lab = Lab::pair(&app(&["needs_two"])?, 34, 0).await?;
    let pair = campaign(&["dark_mode+sound_lazy_1"], 0)?;
    let findings = merged(&lab.run(&pair).await?, Status::Confirmed);
    assert_eq!(findings.iter().map(|finding| finding.strategies.len()).collect::<Vec<_>>(), [2]);
    Ok(())
}

#[tokio::test]
async fn strategies_that_cannot_matter_or_cannot_be_done_say_why() -> anyhow::Result<()> {
    let lab = Lab::pair(&app(&[])?, 26, 0).await?;
    let named = Campaign { events: 3, ..campaign(&["location_lazy_1", "sound_lazy_1"], 0)? };
    let uses = &lab.run(&named).await?[0].strategies;
    assert_eq!(
        uses["location_lazy_1"].skipped.as_deref(),
        Some("the app asks for no location permission")
    );
    assert!(uses["sound_lazy_1"].unsupported.is_some());
    Ok(())
}

#[tokio::test]
async fn a_system_dialog_or_a_restless_screen_is_no_finding() -> anyhow::Result<()> {
    let lab = Lab::pair(&app(&[])?, 30, 0).await?;
    let devices = lab.farm.devices();
    for (device, calls) in devices.iter().cycle().zip([90, 140, 200, 260]) {
        device.script(ScriptedFault::new(Fault::SystemAnr).after(calls));
    }
    devices[1].cause(Fault::NeverIdle);
    let results = lab.run(&campaign(&["display_immediate_1"], 0)?).await?;
    assert_eq!(devices.iter().map(|device| device.fired(Fault::SystemAnr)).sum::<u64>(), 4);
    assert_eq!((results[0].steps(), &results[0].findings[..]), (30, &[][..]));
    Ok(())
}

#[tokio::test]
async fn a_screen_that_the_shell_cannot_read_is_no_pass() -> anyhow::Result<()> {
    let lab =
        Lab::start(&app(&[])?, DeviceConfig { helpers: false, ..DeviceConfig::new(30) }, 2).await?;
    lab.farm.devices()[1].cause(Fault::NeverIdle);
    let error = lab.run(&campaign(&["display_immediate_1"], 0)?).await.unwrap_err();
    assert!(error.to_string().contains("never stands still"), "{error}");
    Ok(())
}

fn on(sim: &Sim, dir: &Path, args: &[&str], secrets: &[(&str, &str)]) -> anyhow::Result<Finished> {
    let mut command = tandem();
    command.current_dir(dir).args(args).args([
        "--adb-server",
        &sim.address,
        "--data-dir",
        "data",
        "--lock-dir",
        "data",
    ]);
    Process::run(command.env("TANDEM_LOG", "debug").envs(secrets.iter().copied()))
}

fn everything_in(path: &Path) -> anyhow::Result<Vec<u8>> {
    if !path.is_dir() {
        return Ok(fs::read(path)?);
    }
    let files = fs::read_dir(path)?.map(|entry| everything_in(&entry?.path()));
    Ok(files.collect::<anyhow::Result<Vec<_>>>()?.concat())
}

const BEHIND_A_LOGIN: &str = r#"
strategies = ["display_immediate_1"]
runs = 1
events = 25

[app]
package = "org.tandem.purse"
never_tap = ["Pay", "id:delete_account"]
setup.until = "Send money"
setup.steps = [
  { type_secret = { into = "id:email", name = "user" } },
  { type_secret = { into = "id:password", name = "password" } },
  { tap = "Sign in" },
]
"#;

#[test]
fn a_finding_behind_a_login_replays_and_no_secret_or_payment_gets_out() -> anyhow::Result<()> {
    let dir = tempfile::tempdir()?;
    let dir = dir.path();
    fs::write(dir.join("campaign.toml"), BEHIND_A_LOGIN)?;
    let sim = Sim::start(&["--devices", "2", "--helpers"])?;
    let own = format!("TANDEM_SECRET_USER_{}", sim.serials[1].to_uppercase().replace('-', "_"));
    let secrets = [
        ("TANDEM_SECRET_USER", "first@example.net"),
        (&own, "second@example.net"),
        ("TANDEM_SECRET_PASSWORD", "open sesame"),
    ];

    let run =
        on(&sim, dir, &["run", "campaign.toml", "--out", "report"], &secrets)?.expect_code(1)?;
    let stored =
        String::from_utf8_lossy(&everything_in(dir)?).into_owned() + &run.stdout + &run.stderr;
    assert!(secrets.iter().all(|(_, secret)| !stored.contains(secret)));
    let log = |serial: &str| {
        let (host, port) = sim.address.rsplit_once(':').unwrap();
        Process::run(
            std::process::Command::new("adb")
                .args(["-H", host, "-P", port, "-s", serial, "logcat", "-d", "-s", "Purse"]),
        )
    };
    for (serial, (_, account)) in sim.serials.iter().zip(secrets) {
        let log = log(serial)?.stdout;
        assert!(log.contains(&format!("signed in as {account}")), "{log}");
        assert!(!log.contains("paid") && !log.contains("deleted"), "{log}");
    }

    let ids = confirmed_ids(&read_report(&dir.join("report"))?);
    let replay = ["replay", "report", ids.first().unwrap()];
    assert_eq!(ids.len(), 1);
    on(&sim, dir, &replay, &secrets)?.expect_code(1)?;
    on(&Sim::start(&["--devices", "1", "--api", "26", "--helpers"])?, dir, &replay, &secrets)?
        .expect_code(1)?;
    on(&Sim::start(&["--devices", "2", "--helpers", "--fixed"])?, dir, &replay, &secrets)?
        .expect_code(0)?;
    on(&sim, dir, &["replay", "report", "000000000000"], &secrets)?.expect_code(2)?;
    on(&sim, dir, &["run", "campaign.toml", "--out", "again", "--baseline", "report"], &secrets)?
        .expect_code(0)?;

    let wrong = [secrets[0], ("TANDEM_SECRET_PASSWORD", "open barley")];
    let failed = on(&sim, dir, &replay, &wrong)?.expect_code(3)?;
    assert!(
        failed.stderr.contains("`Send money` did not appear") && !failed.stderr.contains("barley")
    );
    Ok(())
}
