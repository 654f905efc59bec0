//! The ops server: `/healthz`, `/readyz` and `/metrics`.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use metrics_exporter_prometheus::PrometheusHandle;
use tokio::net::TcpListener;

/// Histograms keep each sample until an upkeep or a scrape folds it into the buckets.
const UPKEEP: Duration = Duration::from_secs(2);

/// The running ops server.
#[derive(Clone)]
pub struct Ops {
    parts: Arc<OnceLock<Vec<Arc<AtomicBool>>>>,
    metrics: PrometheusHandle,
}

impl Ops {
    /// Installs the metrics recorder, and serves until the process exits.
    pub async fn serve(address: SocketAddr) -> anyhow::Result<Self> {
        let listener = TcpListener::bind(address).await.with_context(|| {
            format!(
                "cannot listen on {address}; stop what runs there, or choose another --ops-addr"
            )
        })?;
        let metrics = super::metrics::install()?;
        let ops = Self {
            parts: Arc::default(),
            metrics: metrics.clone(),
        };
        let router = Router::new()
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(readiness))
            .route("/metrics", get(scrape))
            .with_state(ops.clone());
        tracing::info!(
            ops_addr = %listener.local_addr()?,
            "serving /healthz, /readyz and /metrics"
        );
        malote_tasks::spawn(axum::serve(listener, router).into_future());
        malote_tasks::spawn(async move {
            loop {
                tokio::time::sleep(UPKEEP).await;
                metrics.run_upkeep();
            }
        });
        Ok(ops)
    }

    /// Names what readiness depends on. Until then the process is not ready.
    pub fn ready_while(&self, parts: Vec<Arc<AtomicBool>>) {
        self.parts.get_or_init(|| parts);
    }
}

async fn readiness(State(ops): State<Ops>) -> (StatusCode, &'static str) {
    if ops
        .parts
        .get()
        .is_some_and(|parts| parts.iter().all(|ready| ready.load(Ordering::Relaxed)))
    {
        (StatusCode::OK, "ready\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "not ready\n")
    }
}

/// Leaves out the gauges that are NaN, which is how one says that it is unknown.
async fn scrape(State(ops): State<Ops>) -> impl IntoResponse {
    let known: String = ops
        .metrics
        .render()
        .split_inclusive('\n')
        .filter(|line| !line.ends_with(" NaN\n"))
        .collect();
    (
        [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")],
        known,
    )
}
