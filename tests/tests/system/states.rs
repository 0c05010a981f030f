//! States that only a deliberate order of steps produces, and apps that speak of them.

use std::{path::Path, sync::Arc};

use anyhow::Context;
use tandem_agent::exec::Discard;
use tandem_shared::{
    campaign::{Campaign, Weights},
    finding::{Finding, Status},
    result::ShardResult,
};
use tandem_sim::App;
use tandem_tests::{Lab, merged};

fn scanner() -> anyhow::Result<App> {
    Ok(App::parse(include_str!("states.toml"), "states.toml")?)
}

fn campaign(strategies: &[&str]) -> anyhow::Result<Campaign> {
    let strategies = strategies.iter().map(|name| name.parse()).collect::<Result<_, _>>()?;
    let weights = Weights { sideways: 0, ..Weights::default() };
    Ok(Campaign { strategies, weights, runs: Some(2), events: 30, ..Campaign::default() })
}

/// What is found on the scanner with one defect. It must replay.
async fn only_finding(defect: &str, strategy: &str) -> anyhow::Result<(Finding, u64)> {
    let lab = Lab::pair(&scanner()?.with_only(defect).context("no such defect")?, 34, 0).await?;
    let results = lab.run(&campaign(&[strategy])?).await?;
    let all = merged(&results, Status::Confirmed);
    let found = all.iter().min_by_key(|it| it.steps.len()).context("nothing was found")?;
    assert!(all.iter().all(|other| other.title == found.title), "{all:?}");
    assert!(lab.replays(found).await?);
    Ok((found.clone(), results[0].runs.iter().map(|run| run.replayed_steps).sum()))
}

#[tokio::test]
async fn a_declined_permission_is_tried_and_the_steps_say_so() -> anyhow::Result<()> {
    let (found, _) = only_finding("decline_crash", "decline_permissions").await?;
    assert_eq!(found.title, "The app crashes with SecurityException when a permission is declined");
    assert_eq!(
        found.steps.last().map(|moment| &*moment.text),
        Some("Tap \"Scan\", then decline the permission that Android asks for")
    );
    Ok(())
}

#[tokio::test]
async fn an_app_must_go_on_by_itself_once_it_has_its_permission() -> anyhow::Result<()> {
    let (found, _) = only_finding("stalls", "revoke_permissions").await?;
    assert!(found.title.starts_with("The app does not go on"), "{}", found.title);
    assert!(found.steps.iter().any(|moment| moment.text.contains("then allow the permission")));
    Ok(())
}

#[tokio::test]
async fn split_screen_is_judged_while_it_lasts() -> anyhow::Result<()> {
    let (found, _) = only_finding("no_help_in_split", "stay_in_split_screen").await?;
    assert_eq!(found.title, "\"Help\" is missing in split screen");
    Ok(())
}

#[tokio::test]
async fn a_crash_names_its_own_activity_and_is_confirmed_in_few_plays() -> anyhow::Result<()> {
    let (found, replayed) = only_finding("help_crash", "rotate").await?;
    assert_eq!((&*found.activity, found.steps.len()), ("org.example.scanner.HelpActivity", 3));
    assert!(replayed <= 14, "{replayed}");
    Ok(())
}

#[tokio::test]
async fn an_app_that_handles_them_and_says_so_is_clean() -> anyhow::Result<()> {
    let named = [
        "decline_permissions",
        "revoke_permissions",
        "stay_in_split_screen",
        "battery_saver_exempt",
    ];
    let results = Lab::pair(&scanner()?.fixed(), 34, 0).await?.run(&campaign(&named)?).await?;
    assert_eq!(results[0].findings, []);
    assert!(results[0].strategies.values().all(|used| used.injections > 0));
    Ok(())
}

/// An app in one language, which says `message` in the place of its list while it is offline.
fn news([title, first, second, message]: [&str; 4]) -> anyhow::Result<App> {
    let source = format!(
        r#"format = 1
        package = "org.example.news"
        launcher = "main"
        permissions = ["INTERNET"]
        [screens.main]
        title = "@app_name"
        views = [
          {{ when = "device.online", text = "'{first}'", id = "first" }},
          {{ when = "device.online", text = "'{second}'", id = "second" }},
          {{ when = "!device.online", text = "@error_no_network", id = "message" }},
        ]
        [strings.en]
        app_name = "{title}"
        error_no_network = "{message}""#
    );
    Ok(App::parse(&source, "news.toml")?)
}

#[tokio::test]
async fn a_message_in_another_language_is_understood_or_else_only_a_suspicion() -> anyhow::Result<()>
{
    let finnish = ["Uutiset", "Sää lämpenee", "Silta avataan", "Yhteyttä ei löydy"];
    for (words, has_apk, suspicions) in [
        (["Nachrichten", "Es wird wärmer", "Brücke eröffnet", "Keine Verbindung"], false, 0),
        (["ニュース", "暖かくなる", "橋が開通", "接続できません"], false, 0),
        (finnish, true, 0),
        (finnish, false, 1),
    ] {
        let app = news(words)?;
        let lab = Lab::pair(&app, 34, 0).await?;
        let lab = if has_apk { lab.with_apk(&app)? } else { lab };
        let results = lab.run(&campaign(&["airplane"])?).await?;
        assert_eq!(merged(&results, Status::Confirmed), [], "{words:?}");
        assert_eq!(merged(&results, Status::Suspicion).len(), suspicions, "{words:?} {has_apk}");
    }
    Ok(())
}

#[tokio::test]
async fn a_later_shard_goes_on_where_an_earlier_one_stopped() -> anyhow::Result<()> {
    let mut campaign = campaign(&["rotate"])?;
    campaign.scheduling.runs_per_shard = 1;
    let results = Lab::pair(&scanner()?.fixed(), 34, 0).await?.run(&campaign).await?;
    let [first, second] =
        [0, 1].map(|shard| results[shard].strategies["display_immediate_1"].injections);
    assert!(second * 2 < first, "{first} rotations, and then {second}");
    Ok(())
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn real_data_defects_from_public_reports_are_found_by_default() -> anyhow::Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/defect-apps");
    for (name, strategies) in [
        ("stillpoint", ["dark_mode", "display_immediate_1", "font_scale"]),
        ("tallybook", ["language:de", "network_lazy_1", "time_zone"]),
    ] {
        let app = App::load(&folder.join(name).with_extension("toml"))?;
        let missed = |results: &[ShardResult]| {
            let named = merged(results, Status::Confirmed).into_iter().flat_map(|it| it.strategies);
            let named: Vec<_> = named.map(|strategy| strategy.to_string()).collect();
            strategies
                .into_iter()
                .filter(|wanted| !named.iter().any(|it| it == wanted))
                .collect::<Vec<_>>()
        };
        let lab = Lab::pair(&app, 34, 0).await?.with_apk(&app)?;
        let results = lab
            .run_until(&Campaign::default(), Arc::new(Discard), |it| missed(it).is_empty())
            .await?;
        assert_eq!(missed(&results), [""; 0], "{name}");
    }
    Ok(())
}
