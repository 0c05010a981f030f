//! A TCP link of limited speed, which can be cut.

use std::{
    net::Ipv4Addr,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::{
    io::{self, AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    runtime::{Builder, Runtime},
    sync::Notify,
    time::{Instant, sleep_until},
};

/// Without some slack, the timer's coarseness would slow the link far below its speed.
const BURST: Duration = Duration::from_millis(100);

/// One direction of the link.
#[derive(Default)]
pub struct Flow {
    /// In bytes a second, for each connection. 0 for no limit.
    speed: AtomicU64,
    passed: AtomicU64,
}

impl Flow {
    pub fn limit(&self, bytes_a_second: u64) {
        self.speed.store(bytes_a_second, Relaxed);
    }

    /// The bytes that have passed.
    pub fn passed(&self) -> u64 {
        self.passed.load(Relaxed)
    }

    async fn copy(&self, mut from: OwnedReadHalf, mut to: OwnedWriteHalf) -> io::Result<()> {
        let (mut buffer, mut free) = (vec![0; 64 << 10], Instant::now());
        while let length @ 1.. = from.read(&mut buffer).await? {
            if let speed @ 1.. = self.speed.load(Relaxed) {
                free = free.max(Instant::now() - BURST)
                    + Duration::from_secs_f64(length as f64 / speed as f64);
                sleep_until(free).await;
            }
            to.write_all(&buffer[..length]).await?;
            self.passed.fetch_add(length as u64, Relaxed);
        }
        to.shutdown().await
    }
}

/// Passes connections on to a loopback port of the test's own.
pub struct SlowLink {
    pub url: String,
    /// To the server.
    pub up: Arc<Flow>,
    pub down: Arc<Flow>,
    cut: Arc<Notify>,
    _runtime: Runtime,
}

impl SlowLink {
    /// It has no limit yet.
    pub fn to(port: u16) -> anyhow::Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
        let url = format!("http://{}", listener.local_addr()?);
        let shared: (Arc<Flow>, Arc<Flow>, Arc<Notify>) = Default::default();
        let (up, down, cut) = shared.clone();
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let (up, down, cut) = shared.clone();
                tokio::spawn(async move {
                    let server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
                    let (client, server) = (client.into_split(), server.into_split());
                    let both = futures::future::try_join(
                        up.copy(client.0, server.1),
                        down.copy(server.0, client.1),
                    );
                    tokio::select! {
                        ended = both => ended.map(drop),
                        () = cut.notified() => Ok(()),
                    }
                });
            }
        });
        Ok(Self { url, up, down, cut, _runtime: runtime })
    }

    /// Breaks the connections that are open. New ones pass.
    pub fn cut(&self) {
        self.cut.notify_waiters();
    }
}
