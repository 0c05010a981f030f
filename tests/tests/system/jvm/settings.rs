//! Each setting is changed by the driver, and read back by the app.

use anyhow::Result;
use tandem_agent::device::Applied;
use tandem_shared::setting::Setting;
use tandem_sim::jvm::Policy;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};
use tokio_util::task::AbortOnDropHandle;

use super::Phone;

async fn read(phone: &Phone) -> Result<String> {
    phone.tap("Read").await?;
    phone.texts().await
}

#[tokio::test(flavor = "multi_thread")]
async fn the_app_sees_each_setting_change_and_change_back() -> Result<()> {
    let phone = Phone::probe().await?;
    phone.shell("echo plum > /sdcard/Download/pushed").await;
    phone.start("Readings").await;
    let normal = read(&phone).await?;
    assert!(normal.contains("pushed=5") && normal.contains("online=false"), "{normal}");
    let permissions = |granted| Setting::Permissions { only: None, granted };
    let zone = |name: &str| Setting::TimeZone(name.to_owned());
    for (change, back, seen) in [
        (Setting::Rotated(true), Setting::Rotated(false), "landscape=true"),
        (Setting::SplitScreen(true), Setting::SplitScreen(false), "split=true"),
        (Setting::Locale("de-DE".into()), Setting::Locale("en-US".into()), "language=Hallo/de"),
        (Setting::DarkMode(true), Setting::DarkMode(false), "shade=dark"),
        (Setting::FontScale(150), Setting::FontScale(100), "font=1.5"),
        (Setting::Density(125), Setting::Density(100), "density=400"),
        (Setting::Hours24(true), Setting::Hours24(false), "hours24=true"),
        (zone("Asia/Tokyo"), zone("America/New_York"), "zone=Asia/Tokyo"),
        (permissions(false), permissions(true), "camera=-1"),
        (Setting::Location(false), Setting::Location(true), "location=false"),
        (Setting::DoNotDisturb(true), Setting::DoNotDisturb(false), "interruptions=2"),
        (Setting::BatterySaver(true), Setting::BatterySaver(false), "saver=true"),
        (Setting::BatteryExempt(true), Setting::BatteryExempt(false), "exempt=true"),
    ] {
        assert!(!normal.contains(seen), "{seen} is no change");
        let mut readings = Vec::new();
        for setting in [change, back] {
            phone.set(setting).await?;
            if !phone.texts().await?.contains("Read |") {
                phone.start("Readings").await;
            }
            readings.push(read(&phone).await?);
        }
        assert!(readings[0].contains(seen), "no {seen} in {}", readings[0]);
        assert_eq!(readings[1], normal, "after {seen}");
    }
    let refusal = phone.set(Setting::Airplane(true)).await?;
    assert!(matches!(&refusal, Applied::Unsupported(why) if why.contains("--allow-network")));
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn with_the_operators_leave_an_app_reaches_a_server_until_its_network_is_cut() -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/", listener.local_addr()?);
    let _server = AbortOnDropHandle::new(tokio::spawn(async move {
        for number in 1.. {
            let (mut client, _) = listener.accept().await.unwrap();
            assert!(client.read(&mut [0; 4096]).await.unwrap() > 0);
            let page = format!("HTTP/1.0 200 OK\r\n\r\npage{number}\n");
            client.write_all(page.as_bytes()).await.unwrap();
        }
    }));
    let phone = Phone::with("probe", Policy { allow_network: true, ..Policy::default() }).await?;
    phone.start(&format!("Readings --es url {url}")).await;
    assert!(phone.notes().await.contains("available"));
    for (setting, callbacks, seen) in [
        (Setting::Wifi(true), "", "online=true metered=false fetched=page1"),
        (Setting::Airplane(true), "lost", "online=false metered=true fetched=failure"),
        // Mobile data is back before Wi-Fi.
        (
            Setting::Airplane(false),
            "available available",
            "online=true metered=false fetched=page2",
        ),
        (Setting::Wifi(false), "lost available", "online=true metered=true fetched=page3"),
    ] {
        assert_eq!(phone.set(setting).await?, Applied::Done);
        assert_eq!(phone.notes().await, callbacks);
        phone.tap("Fetch").await?;
        let readings = read(&phone).await?;
        assert!(readings.contains(seen), "no {seen} in {readings}");
    }
    Ok(())
}
