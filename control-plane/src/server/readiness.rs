//! Whether this replica should be sent requests: it is while it reaches its database, until it drains.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

use crate::store::Database;
use crate::{grpc, limits};

/// The answer, for `/readyz` and for gRPC health checks.
#[derive(Clone)]
pub struct Readiness {
    pub flag: Arc<AtomicBool>,
    health: HealthReporter,
}

impl Readiness {
    /// Starts out ready, as the database was reached a moment ago.
    pub async fn new(health: HealthReporter) -> Self {
        let readiness = Self { flag: Arc::default(), health };
        readiness.set(true).await;
        readiness
    }

    /// Follows the database until `stop`. It should have a pool of its own, so that being busy is not being unready.
    pub async fn follow(self, database: Database, stop: CancellationToken) {
        let checks = async {
            loop {
                sleep(limits::READINESS_INTERVAL).await;
                let problem = match timeout(limits::CONNECT_TIMEOUT, database.ping()).await {
                    Ok(answer) => answer.err().map(|cause| cause.to_string()),
                    Err(_) => Some("the database does not answer".to_owned()),
                };
                match (self.flag.load(Relaxed), &problem) {
                    (true, Some(problem)) => tracing::warn!("not ready: {problem}"),
                    (false, None) => tracing::info!("ready again: the database is back"),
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

    async fn set(&self, ready: bool) {
        self.flag.store(ready, Relaxed);
        let status = if ready { ServingStatus::Serving } else { ServingStatus::NotServing };
        for name in grpc::service_names() {
            self.health.set_service_status(name, status).await;
        }
    }
}
