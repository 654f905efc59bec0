//! Whether this replica should be sent requests. It is ready while it can write to its database and
//! decrypt the secrets there, until it drains. The check gets its connection the way a turn does,
//! so a replica that cannot get connections for its turns is not ready.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use malote_store::timeouts::CONNECT_TIMEOUT;
use malote_store::{Database, Error};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

use crate::keyring::Keyring;
use crate::{grpc, service};

/// How often readiness is checked, and so how stale it can be.
const READINESS_INTERVAL: Duration = Duration::from_secs(1);
/// How often a replica that stays unready logs the reason, which may have changed.
const UNREADY_REMINDER: Duration = Duration::from_secs(10);

/// The replica's readiness, as `/readyz` and gRPC health checks report it.
#[derive(Clone)]
pub struct Readiness {
    pub flag: Arc<AtomicBool>,
    health: HealthReporter,
    database: Database,
    keyring: Keyring,
}

impl Readiness {
    /// Checks readiness for the first time. `database` should come from [`Database::urgent`], so
    /// that a replica that is merely busy still counts as ready.
    pub async fn new(health: HealthReporter, database: Database, keyring: Keyring) -> Self {
        let readiness = Self {
            flag: Arc::default(),
            health,
            database,
            keyring,
        };
        readiness.set(readiness.problem().await.is_none()).await;
        readiness
    }

    /// Checks readiness at intervals until `stop`, and then reports the replica as not ready.
    pub async fn follow(self, stop: CancellationToken) {
        let checks = async {
            let mut logged_at = None;
            loop {
                sleep(READINESS_INTERVAL).await;
                let problem = self.problem().await;
                match &problem {
                    Some(problem)
                        if logged_at.is_none_or(|at: Instant| at.elapsed() > UNREADY_REMINDER) =>
                    {
                        tracing::warn!("not ready: {problem}");
                        logged_at = Some(Instant::now());
                    }
                    None if !self.flag.load(Relaxed) => {
                        self.database.renew_connections();
                        tracing::info!("ready again: the database is back");
                        logged_at = None;
                    }
                    _ => continue,
                }
                self.set(problem.is_none()).await;
            }
        };
        stop.run_until_cancelled(checks).await;
        self.set(false).await;
        // Clearing a status ends the streams that watch it, which would hold up the drain.
        let mut health = self.health;
        for name in grpc::service_names() {
            health.clear_service_status(&name).await;
        }
    }

    /// Why the replica is not ready, if it is not.
    async fn problem(&self) -> Option<String> {
        let ping = async {
            match self.database.ping().await {
                // A proxy or a firewall may have closed an idle connection. That says nothing about
                // the database, so the ping is tried once more.
                Err(Error::Unreachable(_)) => self.database.ping().await,
                answer => answer,
            }
        };
        match timeout(CONNECT_TIMEOUT, ping).await {
            Ok(Err(error)) if error.is_read_only() => Some("the database is read-only".to_owned()),
            Ok(Err(cause)) => Some(cause.to_string()),
            Ok(Ok(())) => service::check_keys(&self.database, &self.keyring)
                .await
                .err()
                .map(|cause| cause.to_string()),
            Err(_) => Some(
                "the database does not answer, or it or its pooler has no connection to spare"
                    .to_owned(),
            ),
        }
    }

    async fn set(&self, ready: bool) {
        metrics::gauge!("malote_ready").set(u8::from(ready));
        self.flag.store(ready, Relaxed);
        let status = if ready {
            ServingStatus::Serving
        } else {
            ServingStatus::NotServing
        };
        for name in grpc::service_names() {
            self.health.set_service_status(name, status).await;
        }
    }
}
