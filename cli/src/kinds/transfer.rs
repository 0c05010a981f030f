//! The client's part in a campaign of the `transfer` kind. It gets the model, which then travels
//! to the agents like an APK, so that they need no network and all use the same one.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, ensure};
use indicatif::{ProgressBar, ProgressFinish};
use tandem_agent::model::ModelFiles;
use tandem_analysis::kinds::transfer::Inventory;
use tandem_shared::{
    blob::BlobId,
    campaign::{Campaign, FileRef},
    gui_test::Test,
    kinds::transfer::MatcherKind,
    stored::Stored,
};

use crate::{failure::OrBadInput, output, progress};

const LARGEST_SA_INFO: u64 = 256 << 20;
const DOWNLOAD: &str = "{spinner:.cyan} {elapsed:>4} {bar:24.cyan/dim} {bytes}/{total_bytes}";

pub(super) fn prepare(campaign: &mut Campaign) -> anyhow::Result<()> {
    let file = |path: PathBuf| FileRef(path.to_string_lossy().into_owned());
    let transfer = &mut campaign.transfer;
    for path in transfer.tests.iter().filter_map(FileRef::path) {
        let test = read_test(path)?;
        ensure!(
            test.events.iter().any(|event| event.action.is_some()),
            "{} has only empty events",
            path.display()
        );
    }
    if transfer.names.is_empty() {
        let names = transfer.tests.iter().map(|test| test.path().map(test_name));
        transfer.names = names.collect::<Option<_>>().unwrap_or_default();
    }
    for folder in &mut transfer.sa_info {
        if let Some(path) = folder.path() {
            *folder = file(
                take_inventory(path).with_context(|| format!("cannot use {}", path.display()))?,
            );
        }
    }
    if transfer.matcher != MatcherKind::Model {
        (transfer.model, transfer.tokenizer) = (None, None);
    } else if transfer.tokenizer.is_none() {
        let named = transfer.model.take().map(|folder| PathBuf::from(folder.0));
        // A campaign that is wrong is refused before anything is downloaded for it.
        campaign.check()?;
        let folder = named
            .or(env::var_os("TANDEM_MODEL").filter(|folder| !folder.is_empty()).map(PathBuf::from));
        if let Some(ModelFiles { weights, tokenizer }) = find_model(folder.as_deref())? {
            (campaign.transfer.model, campaign.transfer.tokenizer) =
                (Some(file(weights)), Some(file(tokenizer)));
        }
    }
    Ok(())
}

pub fn read_test(path: &Path) -> anyhow::Result<Test> {
    let test = Test::open(path);
    test.with_context(|| format!("cannot use {}", path.display())).or_bad_input()
}

/// `FEATURE/APP` for `FEATURE/APP.json`, and for CraftDroid's `FEATURE/base/APP.json`.
pub fn test_name(path: &Path) -> String {
    let whole = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let folder = whole.ancestors().skip(1).filter_map(Path::file_name).find(|name| *name != "base");
    let parts = folder.into_iter().chain(path.file_stem());
    parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// The model in `folder`; or the downloaded one, or none if that cannot be had.
pub fn find_model(folder: Option<&Path>) -> anyhow::Result<Option<ModelFiles>> {
    if let Some(folder) = folder {
        return ModelFiles::in_folder(folder).map(Some).or_bad_input();
    }
    let bar = std::cell::OnceCell::new();
    let fetching = ModelFiles::fetch(|bytes, size| {
        let bar = bar.get_or_init(|| {
            output::note("downloading all-MiniLM-L6-v2 (91 MB), which compares labels by meaning");
            ProgressBar::new(size)
                .with_style(progress::style(DOWNLOAD))
                .with_finish(ProgressFinish::AndClear)
        });
        bar.set_length(size);
        bar.set_position(bytes);
    });
    let fetched =
        tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(fetching));
    drop(bar);
    let warn = |error| {
        output::note(format_args!(
            "warning: {error}\nWith no model, labels are compared by word overlap, which finds fewer \
             counterparts. TANDEM_MODEL can name a folder that holds the model."
        ));
    };
    Ok(fetched.map_err(warn).ok())
}

/// Reads an `sa_info` folder into one file that can be uploaded.
fn take_inventory(folder: &Path) -> anyhow::Result<PathBuf> {
    let (mut files, mut size) = (BTreeMap::new(), 0);
    for entry in walkdir::WalkDir::new(folder).max_depth(3) {
        let entry = entry?;
        let name =
            entry.path().strip_prefix(folder)?.to_string_lossy().replace(path::MAIN_SEPARATOR, "/");
        if Inventory::reads(&name) {
            size += entry.path().metadata()?.len();
            ensure!(size <= LARGEST_SA_INFO, "it is larger than {} MiB", LARGEST_SA_INFO >> 20);
            let text = tandem_shared::text::read_lossy(
                fs::File::open(entry.path())?,
                LARGEST_SA_INFO as usize,
            );
            let text = text.with_context(|| name.clone())?;
            files.insert(name, text);
        }
    }
    let inventory = Inventory::from_sa_info(&files)?.encode()?;
    // Its name is its content, so that a campaign that is run again leaves no second copy.
    let path = env::temp_dir().join(format!("tandem-{}.json", BlobId::of(&inventory)));
    let part = tempfile::NamedTempFile::new()?;
    fs::write(&part, inventory)?;
    part.persist(&path).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}
