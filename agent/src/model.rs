//! all-MiniLM-L6-v2, the language model that the widget matcher compares labels with.

use std::{
    collections::HashMap,
    error::Error,
    fs, io,
    io::Write,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError, mpsc},
    time::Duration,
};

use rten_tensor::{NdTensor, prelude::*};
use rten_text::{
    Tokenizer,
    normalizers::{Bert, BertOptions, Normalizer},
};
use sha2::{Digest, Sha256};
use tandem_analysis::kinds::transfer::Embed;

use crate::helpers::Helpers;

const HUB: &str = "https://huggingface.co";
const REPOSITORY: &str = "Xenova/all-MiniLM-L6-v2";
/// The weights and the tokenizer: each one's path in the repository, its size and its SHA-256.
const FILES: [(&str, u64, &str); 2] = [
    (
        "onnx/model.onnx",
        90_387_606,
        "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
    ),
    ("tokenizer.json", 711_661, "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
];
const CONNECTING: Duration = Duration::from_secs(10);
const STALLING: Duration = Duration::from_secs(60);
const DOWNLOADING: Duration = Duration::from_hours(1);
const MAX_TOKENS: usize = 128;
/// The vectors are forgotten at this number, which is about 75 MB.
const MAX_VECTORS: usize = 50_000;

/// Why the model cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("{} has no {file}; it must hold model.onnx and tokenizer.json of {REPOSITORY}", .folder.display())]
    Missing { folder: PathBuf, file: &'static str },
    #[error("cannot download {url}: {reason}")]
    Download { url: String, reason: String },
    #[error("cannot keep the model in {}: {source}", .folder.display())]
    Folder { folder: PathBuf, source: io::Error },
    #[error("cannot load {}: {reason}", .path.display())]
    Load { path: PathBuf, reason: String },
}

/// Where the model lies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelFiles {
    pub weights: PathBuf,
    pub tokenizer: PathBuf,
}

type Vector = Option<Arc<[f32]>>;
type Request = (String, mpsc::SyncSender<Vector>);

/// The loaded model. It runs on a thread of its own, since its tokenizer cannot be shared.
struct Loaded {
    requests: mpsc::SyncSender<Request>,
    vectors: Mutex<HashMap<String, Vector>>,
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl ModelFiles {
    /// The files in `folder`, which may also be a copy of the model's repository.
    pub fn in_folder(folder: &Path) -> Result<Self, ModelError> {
        let [weights, tokenizer] = FILES.map(|(path, ..)| {
            let mut places = [file_name(path), path].into_iter().map(|path| folder.join(path));
            let missing = ModelError::Missing { folder: folder.to_owned(), file: file_name(path) };
            places.find(|place| place.is_file()).ok_or(missing)
        });
        Ok(Self { weights: weights?, tokenizer: tokenizer? })
    }

    /// The copy beside the on-device helpers, which is downloaded first if it is not there.
    /// `progress` is told the bytes so far and in all. `$HF_ENDPOINT` names a mirror of the hub.
    pub async fn fetch(progress: impl Fn(u64, u64)) -> Result<Self, ModelError> {
        let folder =
            Helpers::default_dir().unwrap_or_else(std::env::temp_dir).join(file_name(REPOSITORY));
        let hub = std::env::var("HF_ENDPOINT").ok().filter(|hub| !hub.is_empty());
        let hub = hub.as_deref().unwrap_or(HUB).trim_end_matches('/');
        for (path, size, sha256) in FILES {
            let file = folder.join(file_name(path));
            if !file.metadata().is_ok_and(|about| about.len() == size) {
                let url = format!("{hub}/{REPOSITORY}/resolve/main/{path}");
                let unwritable = |source| ModelError::Folder { folder: folder.clone(), source };
                let mut part = fs::create_dir_all(&folder)
                    .and_then(|()| tempfile::NamedTempFile::new_in(&folder))
                    .map_err(unwritable)?;
                let done =
                    download(&url, (size, sha256), &mut part, |bytes| progress(bytes, size)).await;
                done.map_err(|error| ModelError::Download { url, reason: root_cause(&*error) })?;
                part.persist(file).map_err(|error| unwritable(error.error))?;
            }
        }
        Self::in_folder(&folder)
    }

    /// Loads the model, unless it is the one that this process loaded last. This blocks.
    pub fn load(&self) -> Result<Arc<dyn Embed>, ModelError> {
        static LAST: Mutex<Option<(ModelFiles, Arc<Loaded>)>> = Mutex::new(None);
        let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, loaded)) = last.as_ref().filter(|(files, _)| files == self) {
            return Ok(loaded.clone());
        }
        let ((requests, inbox), (ready, readiness)) =
            (mpsc::sync_channel::<Request>(0), mpsc::sync_channel(1));
        let files = self.clone();
        std::thread::spawn(move || match Network::open(&files) {
            Err(error) => drop(ready.send(Err(error))),
            Ok(network) => {
                drop(ready.send(Ok(())));
                for (text, answer) in inbox {
                    drop(answer.send(network.embed(&text).ok()));
                }
            }
        });
        readiness.recv().map_err(|error| unloadable(&self.weights, &error))??;
        let loaded = Arc::new(Loaded { requests, vectors: Mutex::default() });
        *last = Some((self.clone(), loaded.clone()));
        Ok(loaded)
    }
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

fn unloadable(path: &Path, error: &dyn Error) -> ModelError {
    ModelError::Load { path: path.to_owned(), reason: error.to_string() }
}

async fn download(
    url: &str,
    (size, sha256): (u64, &str),
    file: &mut impl Write,
    progress: impl Fn(u64),
) -> Result<(), Box<dyn Error + Send + Sync>> {
    let client = reqwest::Client::builder().connect_timeout(CONNECTING).read_timeout(STALLING);
    let request = client.timeout(DOWNLOADING).build()?.get(url);
    let mut response =
        request.send().await?.error_for_status().map_err(reqwest::Error::without_url)?;
    let (mut hash, mut bytes) = (Sha256::new(), 0);
    while bytes <= size
        && let Some(chunk) = response.chunk().await?
    {
        hash.update(&chunk);
        file.write_all(&chunk)?;
        bytes += chunk.len() as u64;
        progress(bytes);
    }
    match hex::encode(hash.finalize()) == sha256 {
        true => Ok(()),
        false => Err(format!("it is not the file with the SHA-256 {sha256}").into()),
    }
}

impl Embed for Loaded {
    fn embed(&self, text: &str) -> Vector {
        let vectors = || self.vectors.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = vectors().get(text) {
            return known.clone();
        }
        let (answer, answered) = mpsc::sync_channel(1);
        self.requests.send((text.to_owned(), answer)).ok()?;
        let (vector, mut vectors) = (answered.recv().ok()?, vectors());
        if vectors.len() >= MAX_VECTORS {
            vectors.clear();
        }
        vectors.insert(text.to_owned(), vector.clone());
        vector
    }
}

struct Network {
    model: rten::Model,
    tokenizer: Tokenizer,
    /// One thread: a label is so short that more would only wait for each other.
    threads: Arc<rten::ThreadPool>,
}

impl Network {
    fn open(ModelFiles { weights, tokenizer }: &ModelFiles) -> Result<Self, ModelError> {
        // An uploaded file has no extension for the loader to go by.
        let bytes = fs::read(weights).map_err(|error| unloadable(weights, &error))?;
        let model = rten::ModelOptions::with_all_ops().prepack_weights(true).load(bytes);
        let network = Self {
            model: model.map_err(|error| unloadable(weights, &error))?,
            tokenizer: Tokenizer::from_file(tokenizer)
                .map_err(|error| unloadable(tokenizer, &error))?,
            threads: Arc::new(rten::ThreadPool::with_num_threads(1)),
        };
        network.embed("add").map_err(|error| unloadable(weights, &*error))?;
        Ok(network)
    }

    /// The mean of the tokens' vectors, at length 1. `text` has only words and spaces.
    fn embed(&self, text: &str) -> Result<Arc<[f32]>, Box<dyn Error>> {
        // `Tokenizer::encode` panics on a last word of several pieces, whose offsets it miscounts.
        let options = BertOptions { lowercase: true, strip_accents: true };
        let (text, _) = Bert::new(options).normalize(text)?;
        let mut ids = vec![self.tokenizer.get_token_id("[CLS]")?];
        for word in text.split_whitespace() {
            ids.extend(self.tokenizer.model().encode(word)?);
        }
        ids.truncate(MAX_TOKENS);
        ids.push(self.tokenizer.get_token_id("[SEP]")?);
        let ids: Vec<_> = ids.into_iter().map(|id| id as i32).collect();
        let shape = [1, ids.len()];
        let input = |name, tensor: NdTensor<i32, 2>| {
            self.model.node_id(name).map(|node| (node, tensor.into()))
        };
        let inputs = vec![
            input("input_ids", NdTensor::from_data(shape, ids))?,
            input("attention_mask", NdTensor::full(shape, 1))?,
            input("token_type_ids", NdTensor::zeros(shape))?,
        ];
        let options = rten::RunOptions::default().with_thread_pool(Some(self.threads.clone()));
        let [states] =
            self.model.run_n(inputs, [self.model.node_id("last_hidden_state")?], Some(options))?;
        let states = NdTensor::<f32, 3>::try_from(states)?;
        let mut sum = vec![0.0; states.size(2)];
        for token in states.to_vec().chunks(sum.len().max(1)) {
            sum.iter_mut().zip(token).for_each(|(sum, part)| *sum += part);
        }
        let length = sum.iter().map(|part| part * part).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
        Ok(sum.iter().map(|part| part / length).collect())
    }
}
