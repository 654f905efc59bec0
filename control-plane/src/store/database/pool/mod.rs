//! From a database URL to a pool of connections.

mod parameters;
mod password;
mod tls;
mod url;

use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use deadpool_postgres::{ConfigConnectImpl, Connect, Manager, ManagerConfig, Pool, QueueMode, Runtime};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, select_ok};
use tokio::task::JoinHandle;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use self::url::DatabaseUrl;
use super::Node;
use crate::limits;
use crate::store::Error;

/// A pool that connects on demand: to the URL's server, or with all else of the URL to a worker.
pub fn new(url: &str, node: Option<&Node>, size: usize) -> Result<Pool, Error> {
    let url = node.map_or_else(|| url.to_owned(), |node| url::with_host(url, &node.host, node.port));
    let DatabaseUrl { hosts, tls, passfile, ignored, .. } = url.parse().map_err(Error::Url)?;
    static WARN: Once = Once::new();
    WARN.call_once(|| {
        ignored.iter().for_each(|name| tracing::warn!("`{name}` in the database URL is ignored: it is no number"))
    });
    let connector = ConfigConnectImpl { tls: MakeRustlsConnect::new(tls.client_config().map_err(Error::Url)?) };
    let patience = hosts[0].get_connect_timeout().copied().unwrap_or(limits::CONNECT_TIMEOUT);
    let patience = patience + limits::NEXT_DATABASE_HOST * (hosts.len() as u32 - 1);
    let hosts = Hosts { hosts, passfile, connector, last_good: AtomicUsize::new(0) };
    Pool::builder(Manager::from_connect(Config::new(), hosts, ManagerConfig::default()))
        .max_size(size)
        // The server process that was used last still has its plans in the processor's caches.
        .queue_mode(QueueMode::Lifo)
        .runtime(Runtime::Tokio1)
        .wait_timeout(Some(limits::CONNECT_TIMEOUT))
        .create_timeout(Some(patience))
        .build()
        .map_err(|error| Error::Url(error.to_string()))
}

/// Whether the URL says `pgbouncer=true`, which is how hosted databases ask a client not to prepare statements.
pub fn forbids_preparing(url: &str) -> bool {
    url.parse().is_ok_and(|url: DatabaseUrl| url.pgbouncer)
}

/// The hosts of one URL, of which one is the primary.
struct Hosts {
    hosts: Vec<Config>,
    passfile: Option<String>,
    connector: ConfigConnectImpl<MakeRustlsConnect>,
    last_good: AtomicUsize,
}

impl Hosts {
    async fn connect_to(&self, mut host: Config) -> Result<(Client, JoinHandle<()>), tokio_postgres::Error> {
        if let Some(password) = password::find(&host, self.passfile.as_deref()) {
            host.password(password);
        }
        let (client, task) = self.connector.connect(&host).await?;
        // A pool's connections idle by design, and one that the server ends just as it is used fails a call. Nothing
        // depends on this setting lasting, so a pooler may lose it.
        client.batch_execute("set idle_session_timeout = 0").await?;
        Ok((client, task))
    }
}

impl Connect for Hosts {
    /// Gives each host a head start on the next. Waiting for it to fail would not do: a frozen one accepts the
    /// connection and then says nothing.
    fn connect(&self, _: &Config) -> BoxFuture<'_, Result<(Client, JoinHandle<()>), tokio_postgres::Error>> {
        let first = self.last_good.load(Relaxed);
        let tries = (0..self.hosts.len()).map(move |place| {
            async move {
                let index = (first + place) % self.hosts.len();
                tokio::time::sleep(limits::NEXT_DATABASE_HOST * place as u32).await;
                let connected = self.connect_to(self.hosts[index].clone()).await?;
                self.last_good.store(index, Relaxed);
                Ok(connected)
            }
            .boxed()
        });
        select_ok(tries).map(|won| won.map(|(connected, _others)| connected)).boxed()
    }
}
