//! A tenant that publishes steadily with a key of its own, and times each event from its call to
//! its arrival.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use malote_harness::{Api, Receiver, Reply};
use serde_json::json;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::POLICY;
use crate::publisher::Mark;
use crate::stage::Stage;

/// The bystander's id.
pub const TENANT: &str = "bystander";

/// An event that has not arrived this long after the last call is lost. The default policy's second
/// retry is sooner.
const LOST_AFTER: Duration = Duration::from_secs(45);

/// It has a thread of its own, so that the work of making trouble is not counted as Malote's delay.
static THREAD: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
        .unwrap()
});

/// Its publisher and its receiver.
pub struct Bystander {
    publisher: Arc<Publisher>,
    _receiver: Receiver,
}

struct Publisher {
    replicas: Vec<Api>,
    interval: Duration,
    events: AtomicUsize,
    /// How long each event took, by its number.
    arrivals: Arc<Mutex<HashMap<usize, Duration>>>,
}

/// How it fared.
pub struct Figures {
    pub events: usize,
    pub p99_ms: f64,
    /// Calls that failed, and events that were accepted and lost.
    pub failed: usize,
}

impl Bystander {
    /// Creates the tenant, with one webhook whose receiver takes `delay` to answer.
    pub async fn start(stage: &Stage, per_second: u32, delay: Duration) -> Self {
        let arrivals = Arc::<Mutex<HashMap<_, _>>>::default();
        let arrived = arrivals.clone();
        let receiver = THREAD.spawn(Receiver::answering(move |request| {
            let mark = Mark::find(&request.body).expect("only its own events come here");
            arrived
                .lock()
                .unwrap()
                .entry(mark.number)
                .or_insert(mark.age());
            Reply::status(200).after(delay)
        }));
        let receiver = receiver.await.unwrap();
        stage
            .api()
            .tenant_with(TENANT, json!({"policy": POLICY}))
            .await
            .webhook(&receiver)
            .await;
        let key = stage
            .api()
            .post(
                "/v1/keys",
                json!({"tenant_id": TENANT, "scopes": ["publish:events"]}),
            )
            .await;
        let key = key.expect(201)["key"].as_str().unwrap().to_owned();
        let replicas = stage
            .replicas
            .iter()
            .map(|replica| Api::new(&replica.url).with_token(&key))
            .collect();
        let interval = Duration::from_secs(1) / per_second;
        Self {
            publisher: Arc::new(Publisher {
                replicas,
                interval,
                events: 0.into(),
                arrivals,
            }),
            _receiver: receiver,
        }
    }

    /// Publishes for as long as `meanwhile` takes, and then waits for those events.
    pub async fn watch(&self, meanwhile: impl Future) -> Figures {
        let stop = CancellationToken::new();
        let figures = THREAD.spawn(self.publisher.clone().run(stop.clone()));
        meanwhile.await;
        stop.cancel();
        figures.await.unwrap()
    }
}

impl Publisher {
    async fn run(self: Arc<Self>, stop: CancellationToken) -> Figures {
        // No call waits for the one before it, or a stall would delay only one event.
        let mut ticks = tokio::time::interval(self.interval);
        let mut calls = JoinSet::new();
        while stop.run_until_cancelled(ticks.tick()).await.is_some() {
            let number = self.events.fetch_add(1, Relaxed);
            let body = [
                br#"{"type":"deal.won","data":"#,
                &Mark::data(0, number)[..],
                b"}",
            ]
            .concat();
            let call = self.replicas[number % self.replicas.len()]
                .request("POST", "/v1/events")
                .body(body)
                .send();
            calls.spawn(async move {
                let answer = call.await.ok().filter(|answer| answer.status() == 202)?;
                answer.bytes().await.ok().map(|_| number)
            });
        }
        let calls = calls.join_all().await;
        let ended = Instant::now();
        let latencies = || {
            let arrivals = self.arrivals.lock().unwrap();
            calls
                .iter()
                .flatten()
                .map(|number| arrivals.get(number).copied())
                .collect::<Vec<_>>()
        };
        while latencies().contains(&None) && ended.elapsed() < LOST_AFTER {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        let latencies = latencies();
        let failed = calls.len() - latencies.iter().flatten().count();
        let mut latencies: Vec<_> = latencies
            .into_iter()
            .map(|latency| latency.unwrap_or(LOST_AFTER))
            .collect();
        latencies.sort_unstable();
        let p99 = latencies
            .get((latencies.len() * 99).div_ceil(100).saturating_sub(1))
            .unwrap_or(&LOST_AFTER);
        Figures {
            events: calls.len(),
            p99_ms: p99.as_secs_f64() * 1e3,
            failed,
        }
    }
}
