//! The adb server's protocol, byte for byte.

use tandem_sim::{DeviceConfig, Farm, FarmConfig, FarmError, Latency};
use tokio::io::AsyncWriteExt;

use crate::support::{Rig, config, eventually, rest};

#[tokio::test]
async fn host_services_answer_as_adb_does() {
    let rig = Rig::new(34).await;
    assert_eq!(rig.ask("host:version").await, "0029");
    assert_eq!(rig.ask("host-serial:emulator-5554:features").await, "shell_v2,cmd");
    assert!(rig.ask("host:devices-l").await.starts_with("emulator-5554          device product:"));
    assert!(rig.ask("host:connect:absent:5555").await.starts_with("failed to connect"));
    assert_eq!(
        rig.request(&["host:transport:other"]).await.unwrap_err(),
        "device 'other' not found"
    );
    assert_eq!(rig.request(&["host:nonsense"]).await.unwrap_err(), "unknown host service");
}

#[tokio::test]
async fn only_shell_v2_keeps_the_streams_and_the_status_apart() {
    let rig = Rig::new(34).await;
    let run = async |service: &str| {
        rest(rig.service(&format!("{service}:echo a; echo b >&2; exit 7")).await.unwrap()).await
    };
    assert_eq!(run("shell,v2,raw").await, b"\x01\x02\0\0\0a\n\x02\x02\0\0\0b\n\x03\x01\0\0\0\x07");
    assert_eq!(run("shell").await, b"a\nb\n");
    assert_eq!(run("shell,pty").await, b"a\r\nb\r\n");
}

#[tokio::test]
async fn oversized_sync_requests_are_refused() {
    let rig = Rig::new(34).await;
    for request in [&b"STAT\xff\xff\xff\xff"[..], b"SEND\x0d\0\0\0/sdcard/a,420DATA\x01\0\x01\0"] {
        let mut socket = rig.service("sync:").await.unwrap();
        socket.write_all(request).await.unwrap();
        assert!(rest(socket).await.starts_with(b"FAIL"));
    }
    assert_eq!(rig.file("/sdcard/a"), None);
}

#[tokio::test]
async fn adb_root_works_on_debuggable_builds_only() {
    let rig = Rig::new(26).await;
    assert_eq!(rest(rig.service("root:").await.unwrap()).await, b"restarting adbd as root\n");
    eventually(async || rig.ok("id -u").await == "0").await;
    let rig = Rig::of(DeviceConfig { rooted: false, ..config(26) }).await;
    assert_eq!(
        rest(rig.service("root:").await.unwrap()).await,
        b"adbd cannot run as root in production builds\n"
    );
}

#[tokio::test]
async fn the_emulator_profile_really_waits() {
    let rig = Rig::of(DeviceConfig { latency: Latency::Emulator, ..config(34) }).await;
    let start = std::time::Instant::now();
    rig.exec("input keyevent 3").await;
    assert!(start.elapsed() >= rig.busy_time() && rig.busy_time().as_millis() >= 239);
}

#[tokio::test]
async fn a_farm_names_what_keeps_it_from_starting() {
    assert!(matches!(
        Farm::start(FarmConfig::new(vec![config(24)])).await,
        Err(FarmError::ApiLevel(24))
    ));
    let rig = Rig::new(34).await;
    let taken = FarmConfig { adb_server: rig.0.adb_server(), ..FarmConfig::new(vec![config(34)]) };
    assert!(matches!(Farm::start(taken).await, Err(FarmError::Listen { .. })));
}
