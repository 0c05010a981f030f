//! Life cycles, state, components and input.

use std::time::Duration;

use anyhow::{Context, Result};
use tandem_shared::{campaign::Key, setting::Setting};

use super::Phone;

#[tokio::test(flavor = "multi_thread")]
async fn activities_pass_through_their_life_cycles_in_androids_order() -> Result<()> {
    let phone = Phone::probe().await?;
    phone.launch().await?;
    assert_eq!(phone.notes().await, "Answers.create Main.create Main.start Main.resume");
    phone.tap("Pick").await?;
    assert_eq!(
        phone.notes().await,
        "Main.pause Picker.create Picker.start Picker.resume Main.stop Main.save"
    );
    phone.tap("Plum").await?;
    assert_eq!(
        phone.notes().await,
        "Picker.pause Main.restart Main.start Main.result(-1,Plum) Main.resume Picker.stop Picker.destroy"
    );
    phone.set(Setting::Rotated(true)).await?;
    assert_eq!(
        phone.notes().await,
        "Main.pause Main.stop Main.save Main.destroy Main.recreate Main.start Main.restore Main.resume"
    );

    phone.tap("Single").await?;
    phone.tap("Deeper").await?;
    phone.notes().await;
    phone.tap("Single").await?;
    let notes = phone.notes().await;
    assert!(
        notes.contains("Single.start Single.newIntent Single.resume")
            && notes.contains("Picker.destroy"),
        "{notes}"
    );
    assert!(!notes.contains("Single.create"), "{notes}");

    phone.device().key(Key::Back).await?;
    phone.tap("Browse").await?;
    assert_eq!(phone.device().foreground().await?.context("none")?.package, "com.android.otherapp");
    phone.notes().await;
    phone.device().key(Key::Back).await?;
    assert_eq!(phone.notes().await, "Main.restart Main.start Main.resume");
    // Since Android 12, Back on the launcher's activity only hides it.
    phone.device().key(Key::Back).await?;
    assert_eq!(phone.notes().await, "Main.pause Main.stop Main.save");
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn each_kind_of_state_lasts_as_long_as_on_a_phone() -> Result<()> {
    let phone = Phone::probe().await?;
    let (device, package) = (phone.device(), &phone.0.package);
    phone.launch().await?;
    phone.tap("Count").await?;
    let screen = device.dump().await?;
    let field = screen.nodes.iter().position(|node| node.is_editable()).context("no field")?;
    device.set_text(&screen, field, "it's 語").await?;
    phone.shows("field 1 state 1 static 1 disk 1 1 1").await?;

    phone.set(Setting::Rotated(true)).await?;
    phone.set(Setting::Rotated(false)).await?;
    phone.shows("field 0 state 1 static 1 disk 1 1 1").await?;
    phone.tap("Count").await?;
    device.kill_in_background(package).await?;
    phone.resume().await?;
    phone.shows("field 0 state 2 static 0 disk 2 2 2").await?;
    phone.shows("it's 語").await?;

    phone.set(Setting::DontKeepActivities(true)).await?;
    phone.resume().await?;
    phone.tap("Count").await?;
    phone.tap("Pick").await?;
    assert!(phone.notes().await.ends_with("Main.stop Main.save Main.destroy"));
    phone.tap("Plum").await?;
    assert!(phone.notes().await.contains("Main.restore Main.result(-1,Plum) Main.resume"));
    phone.shows("field 0 state 3 static 1 disk 3 3 3").await?;

    phone.launch().await?;
    phone.shows("field 0 state 0 static 0 disk 3 3 3").await?;
    device.clear_data(package).await?;
    phone.launch().await?;
    phone.shows("field 0 state 0 static 0 disk 0 0 0").await
}

#[tokio::test(flavor = "multi_thread")]
async fn services_broadcasts_and_providers_work() -> Result<()> {
    let phone = Phone::probe().await?;
    phone.start("Components").await;
    phone.notes().await;
    for (button, notes) in [
        ("Start", "Worker.create Worker.start(1)"),
        ("Bind", "Worker.bind connected(true)"),
        ("Start", "Worker.start(2)"),
        // A bound service outlives being stopped.
        ("Stop", ""),
        ("Unbind", "Worker.unbind Worker.destroy"),
        ("Send", "received(a) received(ab)"),
        ("Query", "row(plum)"),
    ] {
        phone.tap(button).await?;
        assert_eq!(phone.notes().await, notes, "{button}");
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn windows_prompts_and_gestures_work() -> Result<()> {
    let phone = Phone::probe().await?;
    let device = phone.device();
    phone.launch().await?;
    phone.tap("Dialog").await?;
    assert_eq!(phone.texts().await?, "Sure? | YES | ");
    let with_dialog = device.screenshot().await?.context("no picture")?;
    phone.tap("Yes").await?;
    let without = device.screenshot().await?.context("no picture")?;
    let [dimmed, plain] = [with_dialog, without]
        .map(|png| image::load_from_memory(&png).unwrap().to_rgb8().get_pixel(360, 1150).0);
    assert!(plain == [0xff, 0xe0, 0xc0] && dimmed[0] < 128, "{plain:?} and {dimmed:?}");
    phone.tap("Toast").await?;
    assert_eq!(device.last_toast().await?.as_deref(), Some("Toasted"));
    phone.tap("More options").await?;
    phone.tap("About").await?;
    phone.shows("chose About").await?;

    device.clear_data(&phone.0.package).await?;
    phone.launch().await?;
    // After a second refusal Android no longer asks.
    for answer in ["answer -1 explain true", "answer -1 explain false"] {
        phone.tap("Ask").await?;
        phone.tap("Don’t allow").await?;
        phone.shows(answer).await?;
    }
    phone.tap("Count").await?;
    phone.tap("Ask").await?;
    phone.shows("answer -1 explain false").await?;
    device.clear_data(&phone.0.package).await?;
    phone.launch().await?;
    phone.tap("Ask").await?;
    phone.tap("While using the app").await?;
    phone.shows("answer 0").await?;

    phone.start("Rows").await;
    device.swipe((300, 1100), (300, 300), Duration::from_millis(600)).await?;
    // A touch would only stop the list while it glides.
    device.pause(Duration::from_secs(2)).await?;
    assert!(!phone.texts().await?.contains("Row 1 |"));
    device.long_tap(phone.find("Row 17").await?).await?;
    phone.shows("held 17").await
}
