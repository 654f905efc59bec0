//! A running replica: its parts put together, its two listeners, and the order in which they start and stop.

mod config;
mod gauges;
mod listener;
mod readiness;
mod tls;
mod watchdog;

use std::convert::identity;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use config::{Config, StartError, TlsFiles};
use gauges::Gauges;
use listener::Listener;
use readiness::Readiness;

use crate::api::{Api, TimedBody};
use crate::keyring::Keyring;
use crate::lease::LeaseServer;
use crate::maintenance::{self, Maintenance};
use crate::scheduler::{self, Scheduler};
use crate::service::{self, Service};
use crate::store::{self, Database, DatabaseConfig, Migrated};
use crate::{grpc, portal, rest};

/// One replica of the control plane.
pub struct ControlPlane {
    http_addr: SocketAddr,
    grpc_addr: SocketAddr,
    ready: Arc<AtomicBool>,
    scheduler: Scheduler,
    leases: LeaseServer,
    tasks: TaskTracker,
    stop: CancellationToken,
}

impl ControlPlane {
    /// Checks the settings, migrates the database and starts serving.
    pub async fn start(config: Config) -> Result<Self, StartError> {
        let config = config.checked()?;
        let keyring = Keyring::new(&config.encryption_keys)?;
        let brand = portal::Brand::load(&config.portal_brand).map_err(StartError::Setting)?;
        let tls = config.tls.as_ref().map(tls::acceptor).transpose()?;
        let database = Database::open(&config.database).await?;
        database.migrate(None).await?;
        ensure_partitions(&database, config.retention).await?;

        let http = Listener::bind("--http-addr", config.http_addr, tls.clone())?;
        let grpc = Listener::bind("--grpc-addr", config.grpc_addr, tls)?;
        let (http_addr, grpc_addr) = (http.address, grpc.address);

        let settings = scheduler::Settings { retention: config.retention, lease_margin: config.lease_margin };
        let scheduler = Scheduler::start(&database, keyring.clone(), settings)?;
        let leases = LeaseServer::new(scheduler.clone(), database.clone(), config.dispatcher_tokens.clone());
        let settings = service_settings(&config, http_addr);
        let portal = portal::Settings {
            public_url: settings.public_url.clone(),
            frame_origins: config.portal_frame_origins,
            retention: config.retention,
            brand,
        };
        let service = Service::new(settings, database.clone(), scheduler.clone(), keyring)?;
        service.check_setup().await?;
        let api = Arc::new(Api::new(service.clone()));

        let (reporter, health) = tonic_health::server::health_reporter();
        let readiness = Readiness::new(reporter, database.with_own_pool(1)?).await;
        let ready = readiness.flag.clone();

        let (tasks, stop) = (TaskTracker::new(), CancellationToken::new());
        tasks.spawn(readiness.follow(stop.clone()));
        let mut gauges = Gauges::new(database.with_own_pool(1)?, config.retention.into());
        gauges.read().await;
        tasks.spawn(stop.clone().run_until_cancelled_owned(gauges.follow(scheduler.clone())));
        let (retention, audit_retention) = (config.retention.into(), config.audit_retention);
        let maintenance = Maintenance { database, scheduler: scheduler.clone(), service, retention, audit_retention };
        tasks.spawn(stop.clone().run_until_cancelled_owned(maintenance::run(maintenance)));
        let routes = rest::router(api.clone()).merge(portal::router(api.clone(), portal));
        tasks.spawn(http.serve(routes, TimedBody::wrap, stop.clone()));
        // The lease stream's body has no end, so over gRPC only the API's calls get a deadline, in their handler.
        tasks.spawn(grpc.serve(grpc::router(api, leases.clone(), health), identity, stop.clone()));
        Ok(Self { http_addr, grpc_addr, ready, scheduler, leases, tasks, stop })
    }

    /// Where REST and the portal listen.
    pub fn http_addr(&self) -> SocketAddr {
        self.http_addr
    }

    /// Where gRPC listens.
    pub fn grpc_addr(&self) -> SocketAddr {
        self.grpc_addr
    }

    /// True while the replica can write to its database and is not draining.
    pub fn readiness(&self) -> Arc<AtomicBool> {
        self.ready.clone()
    }

    /// Takes no more requests, answers those in progress, sends its dispatchers elsewhere, and stops.
    pub async fn drain(self) {
        self.leases.close_streams();
        self.scheduler.consumers().closing.cancel();
        self.stop.cancel();
        self.tasks.close();
        self.tasks.wait().await;
        self.scheduler.drain().await;
    }
}

/// Maintenance tries again for what fails here. Only a running replica can make room on a full disk.
async fn ensure_partitions(database: &Database, retention: Duration) -> Result<(), store::Error> {
    let layout = database.read_layout().await?;
    for (node, shards) in layout.by_node() {
        for shard in shards {
            match store::retention::partitions::ensure(&database.for_shard(shard), retention).await {
                Err(error)
                    if error.is_transient() && (node.is_some() || matches!(error, store::Error::Refused { .. })) =>
                {
                    tracing::warn!(%error, shard = shard.0, "starting without the log's next partitions");
                    break;
                }
                ensured => ensured?,
            }
        }
    }
    Ok(())
}

fn service_settings(config: &Config, http_addr: SocketAddr) -> service::Settings {
    let scheme = if config.tls.is_some() { "https" } else { "http" };
    let own_url = if http_addr.ip().is_unspecified() {
        format!("{scheme}://localhost:{}", http_addr.port())
    } else {
        format!("{scheme}://{http_addr}")
    };
    service::Settings {
        admin_tokens: config.admin_tokens.clone(),
        public_url: config.public_url.clone().unwrap_or(own_url),
        default_policy: config.default_policy.clone(),
        retention: config.retention,
        audit_retention: config.audit_retention,
        allowed: config.allowed.clone(),
    }
}

/// Brings the database's schema up to date, and then raises the number of shards to `shards`, if given.
pub async fn migrate(database: &DatabaseConfig, shards: Option<i32>) -> Result<Migrated, StartError> {
    Ok(Database::new(database)?.migrate(shards).await?)
}

/// Encrypts every stored secret with the first of `keys`, and returns how many webhooks that changed.
pub async fn reencrypt(database: &DatabaseConfig, keys: &[String]) -> Result<u64, StartError> {
    Ok(service::reencrypt(&Database::open(database).await?, &Keyring::new(keys)?).await?)
}
