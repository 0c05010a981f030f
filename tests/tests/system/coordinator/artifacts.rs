//! Artifacts through the coordinator, and freeing them.

use anyhow::Result;
use tandem_proto::v1;
use tandem_shared::{blob::BlobId, store::Key};
use tandem_tests::Farm;
use tonic::Code;

use super::{
    Api, code, eventually,
    scripted::{LONG_LEASE, Scripted, hello},
};

fn key_of(file: &str) -> String {
    file.replace("sha256:", "files/")
}

fn pushing(files: &[&String]) -> String {
    let pushes = files.iter().map(|file| format!("{{file = '{file}', to = '/sdcard/f'}},"));
    format!("runs = 1\napp.push = [{}]", pushes.collect::<String>())
}

#[tokio::test]
async fn artifacts_come_back_whole_and_wrong_ones_are_not_stored() -> Result<()> {
    let farm = Farm::start(&[])?;
    let api = Api::at(&farm, 0).await?;
    let large = (0..=250).collect::<Vec<u8>>().repeat(20_000);
    let file = api.upload(&large).await?;
    assert_eq!(file, format!("sha256:{}", BlobId::of(&large)));
    assert!(api.read(&key_of(&file)).await? == large);

    let blob = Key::blob("c", BlobId::of(b"screen")).to_string();
    let result = Key::result("c", 0, 1).to_string();
    let input = Key::file(BlobId::of(b"screen")).to_string();
    for (piece, expected) in [
        ((&*blob, 6, "scream"), Code::InvalidArgument),
        ((&*result, 6, "cut"), Code::InvalidArgument),
        ((&*result, 1 << 30, ""), Code::InvalidArgument),
        (("../state.redb", 1, "x"), Code::InvalidArgument),
        ((&*input, 6, "screen"), Code::PermissionDenied),
    ] {
        assert_eq!(code(api.write(&[piece]).await), expected, "{piece:?}");
        assert_ne!(code(api.read(piece.0).await), Code::Ok, "{piece:?}");
    }
    api.write(&[(&blob, 6, "scr"), ("", 0, "een"), (&result, 0, "")]).await?;
    assert_eq!([api.read(&blob).await?, api.read(&result).await?], [&b"screen"[..], b""]);
    Ok(())
}

#[tokio::test]
async fn deleting_a_campaign_frees_only_what_no_other_uses() -> Result<()> {
    let farm = Farm::start(&[&LONG_LEASE[..], &["--upload-grace", "1s"]].concat())?;
    let api = Api::at(&farm, 0).await?;
    let (own, shared) = (api.upload(b"own").await?, api.upload(b"shared").await?);
    let doomed = api.submit(&pushing(&[&own, &shared])).await?;
    let spared = api.submit(&pushing(&[&shared])).await?;
    assert_eq!(code(api.delete(&doomed).await), Code::FailedPrecondition);
    let mut agent = Scripted::join(&api, hello("a", 2)).await?;
    for _ in 0..2 {
        let job = agent.assignment().await?;
        assert!(agent.finish(&job, v1::AttemptResult::default()).await?);
    }

    api.delete(&doomed).await?;
    assert_eq!(code(api.get(&doomed).await), Code::NotFound);
    let stored = || farm.files_in("coordinator-0/artifacts").map(|files| files.len());
    eventually("two artifacts to be left", async || stored().is_ok_and(|count| count == 2)).await?;
    api.read(&key_of(&shared)).await?;
    api.read(&Key::result(&spared, 0, 1).to_string()).await?;
    api.delete(&spared).await?;
    eventually("none to be left", async || stored().is_ok_and(|count| count == 0)).await
}

#[tokio::test]
async fn retention_frees_ended_campaigns_and_old_uploads_that_nothing_names() -> Result<()> {
    let farm = Farm::start(&["--retention", "1s", "--upload-grace", "1s"])?;
    let api = Api::at(&farm, 0).await?;
    let (expired, needed) = (api.upload(b"expired").await?, api.upload(b"needed").await?);
    let (fresh, forgotten) = (api.upload(b"fresh").await?, api.upload(b"forgotten").await?);
    let (ended, waiting) =
        (api.submit(&pushing(&[&expired])).await?, api.submit(&pushing(&[&needed])).await?);
    for file in [&needed, &forgotten] {
        let path = farm.path("coordinator-0/artifacts").join(key_of(file));
        std::fs::File::open(path)?.set_modified(std::time::SystemTime::UNIX_EPOCH)?;
    }
    api.cancel(&ended).await?;

    for file in [&expired, &forgotten] {
        eventually("a freed file", async || code(api.read(&key_of(file)).await) == Code::NotFound)
            .await?;
    }
    assert_eq!(
        [code(api.get(&ended).await), code(api.get(&waiting).await)],
        [Code::NotFound, Code::Ok]
    );
    api.read(&key_of(&needed)).await?;
    api.read(&key_of(&fresh)).await?;
    Ok(())
}

#[tokio::test]
async fn an_upload_outlasts_its_campaign_and_a_stuck_deletion_holds_up_no_other() -> Result<()> {
    let farm = Farm::start(&[])?;
    let api = Api::at(&farm, 0).await?;
    let file = api.upload(b"app").await?;
    let mut ids = [api.submit(&pushing(&[&file])).await?, api.submit(&pushing(&[&file])).await?];
    ids.sort();
    let results = ids.each_ref().map(|id| Key::result(id, 0, 1).to_string());
    let stuck = farm.path(&format!("coordinator-0/artifacts/campaigns/{}", ids[0]));
    api.write(&[(&results[0], 0, ""), (&results[1], 0, "")]).await?;
    // No key can have this name, so the folder cannot be listed.
    std::fs::write(stuck.join("\u{1}"), "")?;
    for id in &ids {
        api.cancel(id).await?;
        api.delete(id).await?;
    }
    eventually("the second to be freed", async || {
        code(api.read(&results[1]).await) == Code::NotFound
    })
    .await?;
    assert!(farm.coordinators[0].process.stderr().contains("cannot free a deleted campaign's"));
    api.submit(&pushing(&[&file])).await.map(drop)
}
