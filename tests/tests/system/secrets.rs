//! A secret reaches no report, picture, log or later campaign, and a login is not tried in vain.

use std::fs;

use anyhow::Result;
use image::GenericImageView;
use tandem_tests::{Devices, Finished, Process, files_in};

use crate::standard::{Desk, SMALL, check_says, pair_with, small_campaign};

const EMAIL: &str = "Kim.Lee@Example.org";
const PASSWORD: &str = "hunter2-Zx9";

/// After its login it has one button, whose script stands for `TAP`.
const APP: &str = r#"disk = { email = "", password = "", is_in = false }
[screens.main]
saved = { refused = false }
on_create = "if is_in { open_alone('home') }"
views = [
  { input = "'Email'", id = "email", bind = "email" },
  { input = "'Password'", id = "password", type = "password", bind = "password" },
  { when = "refused", text = "'Wrong password'" },
  { button = "'Sign in'", tap = "sign_in()" },
]
functions.sign_in = """
log('Login', 'tried'); is_in = password == 'hunter2-Zx9'; refused = !is_in
if is_in { open_alone('home') }"""
[screens.home]
views = [{ text = "'Hello ' + lower(email)" }, { button = "'Sync'", tap = "TAP" }]"#;

const CRASH: &str =
    "throw('java.io.IOException', 'GET /in?user=kim.lee%40example.org pw ' + password)";

const LOGIN: &str = "setup.until = 'Sync'
setup.steps = [
  { type_secret = { into = 'id:email', name = 'EMAIL' } },
  { type_secret = { into = 'id:password', name = 'PASSWORD' } },
  { tap = 'Sign in' },
]
";

fn pair(tap: &str) -> Result<Devices> {
    pair_with(&APP.replace("TAP", tap))
}

fn run(desk: &Desk, devices: &Devices, campaign: &str, password: &str) -> Result<Finished> {
    let mut command = desk.command(campaign, &devices.address())?;
    Process::run(
        command.envs([("TANDEM_SECRET_EMAIL", EMAIL), ("TANDEM_SECRET_PASSWORD", password)]),
    )
}

fn has_secret(text: &str) -> bool {
    ["kim.lee", "hunter2"].iter().any(|part| text.to_lowercase().contains(part))
}

/// Every file of the desk, and what the command printed.
fn all_of(desk: &Desk, finished: &Finished) -> Result<String> {
    let files = files_in(desk.0.path())?.into_iter().map(fs::read);
    let bytes = files.collect::<Result<Vec<_>, _>>()?.concat();
    Ok(String::from_utf8_lossy(&bytes).into_owned() + &finished.stdout + &finished.stderr)
}

#[test]
fn no_spelling_of_a_secret_is_stored_or_logged_on_the_device() -> Result<()> {
    let (desk, devices) = (Desk::new()?, pair(CRASH)?);
    let finished =
        run(&desk, &devices, &(small_campaign("time", 4) + LOGIN), PASSWORD)?.expect_code(1)?;
    let stored = all_of(&desk, &finished)?;
    assert!(!has_secret(&stored));
    assert!(stored.contains("Hello [secret]") && stored.contains("user=[secret] pw [secret]"));
    assert!(!has_secret(&devices.shell("logcat -d -b main")));
    Ok(())
}

#[test]
fn the_next_campaign_finds_the_app_signed_out_or_its_secrets_blanked() -> Result<()> {
    let next = small_campaign("time", 12) + "keep_data = true\n";
    for (first, code) in [("", 3), ("keep_data = true\n", 1)] {
        let (desk, devices) = (Desk::new()?, pair(CRASH)?);
        run(&desk, &devices, &(small_campaign("time", 4) + first + LOGIN), PASSWORD)?
            .expect_code(1)?;
        let finished = run(&desk, &devices, &next, PASSWORD)?.expect_code(code)?;
        assert!(!has_secret(&all_of(&desk, &finished)?));
    }
    Ok(())
}

#[test]
fn a_toast_with_a_secret_is_in_no_picture() -> Result<()> {
    // The app draws nothing where toasts go.
    let shows_toast = |tap: &str| -> Result<bool> {
        let desk = Desk::new()?;
        let campaign = format!("screenshots = 'all'\n{}{LOGIN}", small_campaign("time", 6));
        run(&desk, &pair(tap)?, &campaign, PASSWORD)?.expect_code(0)?;
        let files = files_in(&desk.path("out"))?.into_iter().flat_map(fs::read);
        let pictures: Vec<_> = files.flat_map(|file| image::load_from_memory(&file)).collect();
        assert!(!pictures.is_empty());
        Ok(pictures.iter().filter(|it| it.height() > it.width()).any(|picture| {
            let (x, height) = (picture.width() / 2, picture.height());
            (height / 2..height * 9 / 10)
                .any(|y| picture.get_pixel(x, y) != picture.get_pixel(x, height / 2))
        }))
    };
    assert!(shows_toast("toast('Synced')")? && !shows_toast("toast('Synced ' + password)")?);
    Ok(())
}

#[test]
fn a_benchmarks_log_has_no_secret() -> Result<()> {
    let (desk, devices) = (Desk::new()?, pair("log('Themis', 'Event 1: ' + password)")?);
    fs::write(
        desk.path("stack.txt"),
        "java.io.IOException: no\n\tat org.example.small.Sync.run(Sync.java:1)\n",
    )?;
    let campaign = format!(
        "kind = 'benchmark'\nruns = 1\nbenchmark = {{ tools = ['tandem'], time_limit = '10s' }}\n\
         [app]\npackage = '{SMALL}'\nbug = {{ name = 'Small#1', stack = 'stack.txt' }}\n{LOGIN}"
    );
    let finished = run(&desk, &devices, &campaign, PASSWORD)?.expect_code(0)?;
    let stored = all_of(&desk, &finished)?;
    assert!(stored.contains("Event 1: [secret]") && !has_secret(&stored));
    Ok(())
}

#[test]
fn a_wrong_password_is_tried_once_and_its_screen_is_in_the_report() -> Result<()> {
    let app = crate::standard::small_app(&APP.replace("TAP", "toast('Synced')"))?;
    let (desk, devices) = (Desk::new()?, Devices::changed(6, |it| it.apps = vec![app])?);
    let campaign = small_campaign("time", 4).replace("runs = 1", "runs = 12") + LOGIN;
    let refused = run(&desk, &devices, &campaign, "nope")?;
    assert_eq!(devices.shell("logcat -d -s Login").matches("tried").count(), 1);
    check_says(&refused.expect_code(2)?, "Wrong password")?;
    let picture = &desk.report()?["apps"][SMALL]["work"]["failed_setup"]["frame"]["screenshot"];
    let picture = format!("evidence/{}.png", picture.as_str().unwrap_or_default());
    assert!(
        desk.path("out").join(&picture).exists() && desk.read("out/index.html")?.contains(&picture)
    );
    Ok(())
}

#[test]
fn a_missing_secret_is_bad_input_and_is_said_once() -> Result<()> {
    let (desk, devices) = (Desk::new()?, pair(CRASH)?);
    let refused = desk.run(&(small_campaign("time", 4) + LOGIN), &devices, &[])?.expect_code(2)?;
    assert_eq!(refused.stderr.matches("`EMAIL` is missing").count(), 1, "{refused:?}");
    assert!(!refused.stderr.contains("agent"), "{refused:?}");
    Ok(())
}

#[test]
fn an_app_that_never_left_its_login_is_no_pass() -> Result<()> {
    let ended =
        Desk::new()?.run(&small_campaign("time", 30), &pair(CRASH)?, &[])?.expect_code(3)?;
    check_says(&ended, "never got past its login")
}

#[test]
fn the_activity_of_a_login_counts_as_reached() -> Result<()> {
    let desk = Desk::new()?;
    let campaign =
        format!("kind = 'explore'\nruns = 1\nevents = 4\n[app]\npackage = '{SMALL}'\n{LOGIN}");
    run(&desk, &pair("toast('Synced')")?, &campaign, PASSWORD)?.expect_code(0)?;
    let reached = desk.report()?["apps"][SMALL]["activities"].to_string();
    assert!(reached.contains("MainActivity") && reached.contains("HomeActivity"), "{reached}");
    Ok(())
}
