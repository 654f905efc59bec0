//! Publishers that keep going through any fault, and the receiver of their events.

use std::error::Error;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fastrand::Rng;
use malote_harness::{ADMIN_TOKEN, Receiver, Reply, Request, eventually, grpc};
use malote_proto::v1::event_service_client::EventServiceClient;
use malote_proto::v1::{Event, PublishRequest};
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tonic::Code;

use super::rig::{Rig, TIMEOUT};

/// It is in every event's data, so that a link can tell which transactions store events.
pub const MARK: &str = "under load";
/// Publisher `n` writes to tenants `n` and `n + 1`, so batches span tenants, and replicas contend
/// for them.
pub const TENANTS: [&str; 4] = ["acme", "globex", "initech", "umbrella"];
const PUBLISHERS: usize = 3;
/// A publish that takes this long shows that the machine has stalled, which is a fault like the
/// others.
const STALL: Duration = Duration::from_millis(750);

/// The events that each publisher has had acknowledged, in its order. No two publishers share an
/// ordering key.
type Acknowledged = Arc<Mutex<[Vec<Event>; PUBLISHERS]>>;

/// The running load.
pub struct Load {
    receiver: Receiver,
    acknowledged: Acknowledged,
    stop: CancellationToken,
    publishers: JoinSet<Vec<Range<Instant>>>,
}

/// What was published, and what arrived.
pub struct Traffic {
    pub events: Vec<Event>,
    pub receiver: Receiver,
    pub stalls: Vec<Range<Instant>>,
}

/// Whether the receiver refuses a request: one event in ten fails once, so that keys stall behind
/// retries.
pub fn is_refused(request: &Request) -> bool {
    request.attempt == 1 && request.id().ends_with('7')
}

impl Load {
    pub async fn start(rig: &Rig, mut random: Rng) -> Self {
        let mut delays = random.fork();
        let receiver = Receiver::answering(move |request| {
            Reply::status(if is_refused(request) { 500 } else { 200 })
                .after(Duration::from_millis(delays.u64(..200)))
        })
        .await;
        let policy = json!({"timeout_ms": TIMEOUT.as_millis(), "retry_delays_ms": vec![20; 50], "breaker": null});
        for tenant in TENANTS {
            rig.replicas[0]
                .control_plane
                .tenant_with_policy(tenant, policy.clone())
                .await
                .webhook(&receiver)
                .await;
        }
        let acknowledged = Acknowledged::default();
        let stop = CancellationToken::new();
        let mut publishers = JoinSet::new();
        for index in 0..PUBLISHERS {
            let urls = [0, 1]
                .map(|replica| format!("http://{}", rig.replicas[replica].from_publishers.address));
            publishers.spawn(publish(
                index,
                urls,
                random.fork(),
                acknowledged.clone(),
                stop.clone(),
            ));
        }
        Self {
            receiver,
            acknowledged,
            stop,
            publishers,
        }
    }

    /// Waits until every publisher has had new events acknowledged, and all up to those have
    /// arrived.
    pub async fn flows(&self) {
        let counts = || self.acknowledged.lock().unwrap().each_ref().map(Vec::len);
        let before = counts();
        let all_go_on = async || {
            counts()
                .iter()
                .zip(before)
                .all(|(now, before)| *now > before + 4)
        };
        eventually("every publisher is acknowledged again", all_go_on).await;
        let ids: Vec<_> = self
            .acknowledged
            .lock()
            .unwrap()
            .iter()
            .flatten()
            .map(|event| event.id.clone())
            .collect();
        self.receiver.received_all(&ids).await;
    }

    /// Lets each publisher finish its batch.
    pub async fn finish(self) -> Traffic {
        self.stop.cancel();
        let stalls = self.publishers.join_all().await.concat();
        Traffic {
            events: self.acknowledged.lock().unwrap().concat(),
            receiver: self.receiver,
            stalls,
        }
    }
}

/// Publishes until it is stopped, and gives the stalls that it met.
async fn publish(
    index: usize,
    urls: [String; 2],
    mut random: Rng,
    acknowledged: Acknowledged,
    stop: CancellationToken,
) -> Vec<Range<Instant>> {
    let connect = |replica: usize| EventServiceClient::new(grpc(&urls[replica], Some(ADMIN_TOKEN)));
    let mut clients = [0, 1].map(connect);
    let mut numbers = 0..;
    let mut stalls = Vec::new();
    while !stop.is_cancelled() {
        // A few neighbouring keys, so that a batch often has two events of one.
        let keys = random.u8(..16);
        let event = |number| Event {
            tenant_id: TENANTS[index + random.usize(..2)].to_owned(),
            id: format!("{index}-{number}"),
            r#type: "message.sent".to_owned(),
            data: format!("{MARK:?}").into(),
            ordering_key: if random.u8(..4) == 0 {
                String::new()
            } else {
                format!("{index}-{}", keys + random.u8(..2))
            },
            ..Event::default()
        };
        let events: Vec<_> = numbers.by_ref().take(4).map(event).collect();
        // Like any publisher, it repeats a batch that was not acknowledged, with the same ids.
        let mut replica = random.usize(..2);
        loop {
            let began = Instant::now();
            let answer = timeout(
                2 * TIMEOUT,
                clients[replica].publish(PublishRequest {
                    events: events.clone(),
                    ..Default::default()
                }),
            )
            .await;
            if began.elapsed() > STALL {
                stalls.push(began..Instant::now());
            }
            match answer {
                Ok(Ok(_)) => break,
                Ok(Err(status)) => assert!(
                    status.code() == Code::Unavailable || status.source().is_some(),
                    "{status}"
                ),
                Err(_) => {}
            }
            clients[replica] = connect(replica);
            replica = 1 - replica;
            sleep(Duration::from_millis(50)).await;
        }
        acknowledged.lock().unwrap()[index].extend(events);
        sleep(Duration::from_millis(random.u64(..250))).await;
    }
    stalls
}
