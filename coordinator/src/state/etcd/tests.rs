//! Against a real etcd, which `tests/tools/etcd.sh` fetches.

use std::{
    path::PathBuf,
    process::Stdio,
    sync::atomic::{AtomicBool, Ordering},
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    process::{Child, Command},
};

use super::*;
use crate::state::conformance::{address, batch, check, listing, put, win};

const PATIENCE: Duration = Duration::from_secs(120);

struct Server {
    address: String,
    _process: Child,
    _dir: tempfile::TempDir,
}

async fn listener() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

async fn eventually<T>(mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = probe().await {
            return found;
        }
        assert!(Instant::now() < deadline, "it never happened");
        sleep(Duration::from_millis(100)).await;
    }
}

impl Server {
    async fn start() -> Self {
        let default = || concat!(env!("CARGO_MANIFEST_DIR"), "/../target/tools").into();
        let tools = std::env::var_os("TANDEM_TEST_TOOLS").map_or_else(default, PathBuf::from);
        let ((_, address), (_, peer)) = tokio::join!(listener(), listener());
        let (url, dir) = (format!("http://{address}"), tempfile::tempdir().unwrap());
        let process = Command::new(tools.join("etcd/etcd"))
            .args(["--listen-client-urls", &url, "--advertise-client-urls", &url])
            .args(["--listen-peer-urls", &format!("http://{peer}")])
            .env_clear()
            .current_dir(dir.path())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .expect("run tests/tools/etcd.sh");
        let server = Self { address, _process: process, _dir: dir };
        let cluster = store(&[&server.address]).0;
        eventually(async || cluster.transact(Txn::new(), patience(CALL)).await.ok()).await;
        server
    }
}

/// Settings under which a term lasts for the whole test without being renewed.
fn config(addresses: &[&str]) -> Etcd {
    let endpoints = addresses.iter().map(|address| format!("http://{address}")).collect();
    Etcd { leader_lease: PATIENCE * 5, ..Etcd::new(endpoints) }
}

fn store(addresses: &[&str]) -> EtcdStore {
    store_with(config(addresses))
}

fn store_with(config: Etcd) -> EtcdStore {
    EtcdStore::new(config, Counter::default())
}

#[tokio::test]
async fn etcd_conforms_though_one_endpoint_is_dead() {
    let server = Server::start().await;
    // Nothing can listen on port 0.
    check(&store(&["127.0.0.1:0", &server.address]), &store(&[&server.address])).await;
}

#[tokio::test]
async fn a_leader_that_sleeps_past_its_lease_is_replaced_and_fenced() {
    let server = Server::start().await;
    let brief = Etcd { leader_lease: Duration::from_secs(2), ..config(&[&server.address]) };
    let sleeper = win(&store_with(brief), "sleeper").await;
    let rival = store(&[&server.address]);
    let successor = eventually(async || match rival.stand(&address("rival")).await.ok()? {
        Election::Won(term) => Some(term),
        Election::Lost(_) => None,
    })
    .await;
    assert!(matches!(sleeper.commit(batch([put("k/", "late")])).await, Err(StateError::Deposed)));
    assert!(sleeper.has_lapsed() && !successor.has_lapsed());
    timeout(PATIENCE, sleeper.hold()).await.unwrap();
    assert_eq!(listing(&*successor, "k/", 9).await, "");
}

/// Passes one connection on to etcd. While `deaf` is set, etcd's answers are lost.
async fn relay(listener: TcpListener, to: String, deaf: Arc<AtomicBool>) {
    let (mut from_client, mut to_client) = listener.accept().await.unwrap().0.into_split();
    let (mut from_etcd, mut to_etcd) = TcpStream::connect(to).await.unwrap().into_split();
    let answers = async {
        let mut bytes = [0; 4096];
        while let Ok(length @ 1..) = from_etcd.read(&mut bytes).await {
            if !deaf.load(Ordering::SeqCst) {
                to_client.write_all(&bytes[..length]).await.unwrap();
            }
        }
    };
    let _ = tokio::join!(tokio::io::copy(&mut from_client, &mut to_etcd), answers);
}

#[tokio::test]
async fn a_write_whose_answer_is_lost_is_made_once_and_the_term_goes_on() {
    let server = Server::start().await;
    let ((listener, relayed), deaf) = (listener().await, Arc::new(AtomicBool::new(false)));
    tokio::spawn(relay(listener, server.address.clone(), deaf.clone()));
    let term = win(&store(&[&relayed, &server.address]), "a").await;
    deaf.store(true, Ordering::SeqCst);
    term.commit(batch([put("k/1", "once")])).await.unwrap();
    term.commit(batch([put("k/2", "next")])).await.unwrap();

    assert_eq!(listing(&*term, "k/", 9).await, "k/1=once k/2=next");
    let mut client = etcd_client::Client::connect([&server.address], None).await.unwrap();
    assert_eq!(client.get("/tandem/state/k/1", None).await.unwrap().kvs()[0].version(), 1);
}

#[tokio::test]
async fn farms_with_different_prefixes_do_not_meet_and_old_history_is_compacted() {
    let server = Server::start().await;
    let eager = Some(Duration::from_millis(50));
    let farm = |prefix: &str| {
        let prefix = prefix.to_owned();
        store_with(Etcd { prefix, compact_after: eager, ..config(&[&server.address]) })
    };
    let (one, other) = (win(&farm("/one/"), "a").await, win(&farm("/other/"), "b").await);
    one.commit(batch([put("k/", "old")])).await.unwrap();
    let mut client = etcd_client::Client::connect([&server.address], None).await.unwrap();
    let old = client.get("/one/state/k/", None).await.unwrap().kvs()[0].mod_revision();
    one.commit(batch([put("k/", "new")])).await.unwrap();
    let forgotten = eventually(async || {
        client.get("/one/state/k/", Some(GetOptions::new().with_revision(old))).await.err()
    });
    tokio::select! {
        error = forgotten => assert!(error.to_string().contains("compacted"), "{error}"),
        error = one.hold() => panic!("{error}"),
        error = other.hold() => panic!("{error}"),
    }
    one.commit(batch([put("k/2", "later")])).await.unwrap();
    assert_eq!(listing(&*one, "k/", 9).await, "k/=new k/2=later");
    assert_eq!(listing(&*other, "k/", 9).await, "");
}
