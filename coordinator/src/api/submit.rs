//! Checks a campaign, once, and queues it.

use std::{
    collections::{BTreeSet, HashMap},
    io::BufReader,
    sync::Mutex,
};

use futures::TryStreamExt;
use tandem_apk::Apk;
use tandem_proto::v1;
use tandem_shared::{
    blob::BlobId,
    campaign::{App, Campaign, CampaignError, FileRef, MAX_BYTES},
    store::{Key, StoreError},
};
use tokio::io::{AsyncSeekExt, AsyncWriteExt};
use tonic::Status;

use super::{Api, disk_status, store_status};
use crate::scheduler::{
    Plan,
    record::{Document, Header, Name, RequestKey},
    view::{CampaignView, WaitReason},
};

const MAX_REQUEST_KEY_BYTES: usize = 200;
const REMEMBERED_APKS: usize = 1024;

/// What is checked of an APK.
#[derive(Clone)]
struct Identity {
    package: String,
    split: Option<String>,
}

/// Saves reading an APK again for each of a researcher's hundred campaigns.
#[derive(Default)]
pub struct ApkCache(Mutex<HashMap<BlobId, Identity>>);

impl ApkCache {
    fn get(&self, id: BlobId) -> Option<Identity> {
        self.0.lock().ok()?.get(&id).cloned()
    }

    fn remember(&self, id: BlobId, identity: Identity) {
        let Ok(mut known) = self.0.lock() else { return };
        if known.len() >= REMEMBERED_APKS {
            known.clear();
        }
        known.insert(id, identity);
    }
}

fn invalid(problem: impl ToString) -> Status {
    Status::invalid_argument(problem.to_string())
}

fn not_uploaded(id: BlobId) -> Status {
    Status::failed_precondition(format!("the file sha256:{id} has not been uploaded"))
}

fn uploaded(file: &FileRef) -> Result<BlobId, Status> {
    file.blob().ok_or_else(|| {
        let name: String = file.0.chars().take(200).collect();
        invalid(format!("`{name}` is a path; upload the file and name it `sha256:HEX`"))
    })
}

fn parse(text: &str) -> Result<Campaign, CampaignError> {
    let campaign = Campaign::from_file(text.as_bytes())?;
    campaign.check().map(|()| campaign)
}

/// A parser quotes the line at fault, and a status travels in a header, which must stay short.
fn briefly(error: &CampaignError) -> String {
    let text = error.to_string();
    let lines = text.lines().map(|line| &line[..line.floor_char_boundary(500)]);
    lines.take(8).collect::<Vec<_>>().join("\n")
}

impl Api {
    /// Returns the campaign, and whether it is new.
    pub(super) async fn submit(
        &self,
        request: v1::SubmitCampaignRequest,
        traceparent: String,
    ) -> Result<(CampaignView, bool), Status> {
        if request.request_key.len() > MAX_REQUEST_KEY_BYTES {
            return Err(invalid(format!("the request key is over {MAX_REQUEST_KEY_BYTES} bytes")));
        }
        let mut campaign = parse(&request.document).map_err(|error| invalid(briefly(&error)))?;
        let files = campaign.files().map(uploaded).collect::<Result<BTreeSet<_>, _>>()?;
        let digest = BlobId::of(request.document.as_bytes());
        let request = (!request.request_key.is_empty())
            .then_some(RequestKey { key: request.request_key, digest });
        if let Some(request) = request.clone()
            && let Some(id) =
                self.ask(move |scheduler, _| scheduler.submitted_with(&request)).await?
        {
            return Ok((self.view(&id).await?, false));
        }
        // Chosen here, so that a submission that is repeated has the same digest.
        campaign.seed.get_or_insert_with(|| rand::random_range(1..1_000_000));
        for app in campaign.all_apps_mut() {
            self.fill_in_package(app).await?;
        }
        let json = serde_json::to_string(&campaign).map_err(invalid)?;
        if json.len() > MAX_BYTES {
            return Err(invalid(format!(
                "{} once defaults are filled in",
                CampaignError::TooLarge
            )));
        }
        let id: Name = hex::encode(rand::random::<[u8; 6]>()).into();
        let header = Header {
            id: id.clone(),
            name: campaign.name.clone(),
            kind: campaign.kind.to_string(),
            packages: campaign.all_apps().filter_map(|app| app.package.clone()).collect(),
            files: files.into_iter().collect(),
            request,
            traceparent,
            ..Header::default()
        };
        let (document, plan) = (Document { json: json.into() }, Plan::of(&campaign));

        let leader = self.leader()?;
        let _files_stay = leader.files.read().await;
        for file in &header.files {
            let size = self.artifacts().size(&Key::file(*file)).await.map_err(store_status)?;
            size.ok_or_else(|| not_uploaded(*file))?;
        }
        let queued = leader.ask(|scheduler, now| {
            let id = scheduler.submit(header, document, plan, now)?;
            scheduler.campaign(&id, now)
        });
        let mut queued = queued.await??;
        // It has not been offered devices yet, so nothing says that they are busy.
        queued.waiting.take_if(|waiting| waiting.reason == WaitReason::DevicesBusy);
        let created = queued.header.id == id;
        Ok((queued, created))
    }

    async fn fill_in_package(&self, app: &mut App) -> Result<(), Status> {
        let Some(apk) = &app.apk else { return Ok(()) };
        let Identity { package, split } = self.identify(apk).await?;
        if let Some(split) = split {
            return Err(invalid(format!(
                "`app.apk` is the split `{split}`; give the base APK there"
            )));
        }
        if let Some(named) = app.package.as_ref().filter(|named| **named != package) {
            return Err(invalid(format!("`app.package` is {named}, but the APK holds {package}")));
        }
        for file in &app.splits {
            let split = self.identify(file).await?;
            if split.package != package || split.split.is_none() {
                return Err(invalid(format!(
                    "{} in `app.splits` is no split of {package}",
                    file.0
                )));
            }
        }
        app.package = Some(package);
        Ok(())
    }

    async fn identify(&self, apk: &FileRef) -> Result<Identity, Status> {
        let id = uploaded(apk)?;
        if let Some(identity) = self.0.apks.get(id) {
            return Ok(identity);
        }
        let _turn = self.0.transfers.acquire().await;
        let mut pieces = match self.artifacts().stream(&Key::file(id)).await {
            Err(StoreError::NotFound(_)) => return Err(not_uploaded(id)),
            other => other.map_err(store_status)?,
        };
        let mut file = self.scratch_file()?;
        while let Some(piece) = pieces.try_next().await.map_err(store_status)? {
            file.write_all(&piece).await.map_err(disk_status)?;
        }
        file.flush().await.map_err(disk_status)?;
        file.rewind().await.map_err(disk_status)?;
        let file = BufReader::new(file.into_std().await);
        let read = tokio::task::spawn_blocking(|| Apk::read(file)).await;
        let read = read.map_err(|error| Status::internal(error.to_string()))?;
        let Apk { package, split, .. } =
            read.map_err(|error| invalid(format!("cannot use {}: {error}", apk.0)))?;
        let identity = Identity { package, split };
        self.0.apks.remember(id, identity.clone());
        Ok(identity)
    }
}
