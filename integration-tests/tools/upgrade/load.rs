//! A publisher that keeps going through the roll, and the receiver of its events.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use malote_harness::*;
use serde_json::json;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

const BATCH: usize = 4;
const KEYS: usize = 7;

/// The running load. An event's id is its number.
pub struct Load {
    receiver: Receiver,
    acknowledged: Arc<AtomicUsize>,
    stop: CancellationToken,
    publisher: JoinHandle<()>,
}

/// One event in ten fails once, so that keys are stalled behind retries when the roll comes.
fn is_refused(request: &Request) -> bool {
    request.attempt == 1 && request.id().ends_with('7')
}

impl Load {
    /// Starts publishing for the tenant `busy`, to each replica in turn.
    pub async fn start(replicas: &[ControlPlane; 2]) -> Self {
        let reply = |request: &Request| Reply::status(if is_refused(request) { 500 } else { 200 });
        let receiver =
            Receiver::answering(move |request| reply(request).after(Duration::from_millis(20)))
                .await;
        let clients = replicas
            .each_ref()
            .map(|replica| replica.for_tenant("busy"));
        clients[0].webhook(&receiver).await;
        let acknowledged = Arc::default();
        let stop = CancellationToken::new();
        let publisher = tokio::spawn(publish(clients, Arc::clone(&acknowledged), stop.clone()));
        Self {
            receiver,
            acknowledged,
            stop,
            publisher,
        }
    }

    /// Waits until further events have been acknowledged, and all up to those have arrived.
    pub async fn flows(&self) {
        let target = self.acknowledged.load(Relaxed) + 20 * BATCH;
        eventually("events are acknowledged", async || {
            self.acknowledged.load(Relaxed) >= target
        })
        .await;
        self.arrived(target).await;
    }

    /// Stops, and asserts that every acknowledged event has arrived, in the order of its key.
    pub async fn finish(mut self) {
        self.stop.cancel();
        (&mut self.publisher).await.unwrap();
        let count = self.acknowledged.load(Relaxed);
        self.arrived(count).await;

        let mut seen = HashSet::new();
        let mut latest = HashMap::new();
        for number in self
            .accepted()
            .into_iter()
            .filter(|number| seen.insert(*number))
        {
            let before = latest.insert(number % KEYS, number);
            assert_eq!(
                before,
                number.checked_sub(KEYS),
                "{number} came out of order"
            );
        }
        println!("{count} events, {} repeated", self.accepted().len() - count);
    }

    async fn arrived(&self, count: usize) {
        let all_there = async || {
            HashSet::from_iter(self.accepted()).is_superset(&HashSet::<_>::from_iter(0..count))
        };
        eventually("every acknowledged event has arrived", all_there).await;
    }

    fn accepted(&self) -> Vec<usize> {
        let requests = self
            .receiver
            .requests()
            .into_iter()
            .filter(|request| !is_refused(request));
        requests
            .map(|request| request.id().parse().unwrap())
            .collect()
    }
}

/// Like any publisher, it repeats a batch that was not acknowledged, with the same ids.
async fn publish(clients: [Api; 2], acknowledged: Arc<AtomicUsize>, stop: CancellationToken) {
    for client in clients.iter().cycle().take_while(|_| !stop.is_cancelled()) {
        let first = acknowledged.load(Relaxed);
        let event = |n: usize| json!({"id": n.to_string(), "type": "counted", "data": n, "ordering_key": (n % KEYS).to_string()});
        let batch = json!({"events": Vec::from_iter((first..first + BATCH).map(event))});
        // A replica that is being replaced takes no connection.
        if let Ok(answer) = client
            .request("POST", "/v1/events/batch")
            .json(&batch)
            .send()
            .await
        {
            assert!(
                [202, 503].contains(&answer.status().as_u16()),
                "{:?}",
                answer.text().await
            );
            acknowledged.fetch_add(if answer.status() == 202 { BATCH } else { 0 }, Relaxed);
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
