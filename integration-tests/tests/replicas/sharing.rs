//! Pace, concurrency, fairness and bulk.

use std::time::{Duration, Instant};

use malote_proto::v1::event_service_client::EventServiceClient;
use malote_proto::v1::{Event, PublishRequest};

use super::*;

fn events(count: usize) -> Vec<Value> {
    vec![json!({}); count]
}

#[tokio::test]
async fn the_pace_spans_a_tenants_webhooks_and_spaces_the_excess() {
    let pair = Pair::start().await;
    let acme = pair
        .tenant("acme", json!({"pace": {"deliveries": 4, "per_ms": 400}}))
        .await;
    let receiver = Receiver::start().await;
    for replica in &acme {
        replica.webhook(&receiver).await;
    }
    let began = Instant::now();
    acme[0].publish_all(events(8)).await;
    for request in &receiver.received(16).await[4..] {
        // The database's clock is read in whole milliseconds.
        assert!(
            request.at - began >= Duration::from_millis(100 * request.index as u64 - 2),
            "{}",
            request.index
        );
    }
}

#[tokio::test]
async fn a_used_window_stays_used_until_a_new_pace_starts_another() {
    let mut pair = Pair::start().await;
    let hourly = |deliveries| json!({"pace": {"deliveries": deliveries, "per_ms": 3_600_000}});
    let acme = pair.tenant("acme", hourly(4)).await;
    let receiver = Receiver::start().await;
    acme[0].webhook(&receiver).await;
    let (first, second) = tokio::join!(
        acme[0].publish_all(events(3)),
        acme[1].publish_all(events(3))
    );
    receiver.received(4).await;
    pair.restart().await;

    let last = acme[1].publish(json!({})).await;
    assert!(waiting_on(&acme[0], &last, "pace").await["next_attempt_at"].is_string());
    assert_eq!(receiver.count(), 4);
    pair.tenant("acme", hourly(3)).await;
    receiver
        .received_all(&[first, second, vec![last]].concat())
        .await;
}

#[tokio::test]
async fn a_webhook_has_at_most_its_max_concurrency_in_flight_over_the_whole_fleet() {
    let mut pair = Pair::start().await;
    let acme = pair.tenant("acme", json!({})).await;
    let gate = Gate::closed();
    let receiver = Receiver::script([Reply::status(200)
        .behind(&gate)
        .after(Duration::from_millis(10))])
    .await;
    acme[0]
        .webhook_with(json!({"url": receiver.url(), "max_concurrency": 3}))
        .await;
    tokio::join!(
        acme[0].publish_all(events(15)),
        acme[1].publish_all(events(15))
    );
    receiver.received(3).await;
    pair.restart().await;

    waiting_on(&acme[0], &acme[1].publish(json!({})).await, "concurrency").await;
    gate.open();
    assert_eq!(
        receiver
            .received(31)
            .await
            .iter()
            .map(|request| request.in_flight)
            .max(),
        Some(3)
    );
}

#[tokio::test]
async fn a_slow_tenant_cannot_fill_small_dispatchers() {
    let pair = Pair::start_with(&[], &["--concurrency", "8"]).await;
    let slow = pair.tenant("slow", json!({})).await;
    let quick = pair.tenant("quick", json!({})).await;
    let stuck = Receiver::script([Reply::never()]).await;
    let well = Receiver::start().await;
    slow[0].webhook(&stuck).await;
    quick[0].webhook(&well).await;
    slow[0].publish_all(events(200)).await;
    stuck.received(13).await;

    for replica in &quick {
        well.received_all(&replica.publish_all(events(10)).await)
            .await;
    }
    assert!(
        stuck.count() <= 14,
        "each dispatcher keeps a slot for others"
    );
}

#[tokio::test]
async fn bulk_events_get_only_what_the_others_leave() {
    let mut pair = Pair::start().await;
    let acme = pair.tenant("acme", json!({})).await;
    let gate = Gate::closed();
    let receiver = Receiver::script([Reply::status(200).behind(&gate)]).await;
    acme[0]
        .webhook_with(json!({"url": receiver.url(), "max_concurrency": 1}))
        .await;
    let import = acme[0]
        .publish_all(vec![json!({"priority": "bulk"}); 4])
        .await;
    receiver.received(1).await;
    let urgent = acme[1].publish_all(events(2)).await;
    pair.restart().await;

    gate.open();
    receiver.received(6).await;
    assert_eq!(
        receiver.ids(),
        [&import[..1], &urgent, &import[1..]].concat()
    );
}

#[tokio::test]
async fn batches_that_wait_for_one_tenant_hold_up_no_retry_or_event_of_their_others() {
    let database = Database::create().await;
    let replica = ControlPlane::start(&database, &[]).await;
    let _dispatcher = replica.start_dispatcher(&[]).await;
    let acme = replica
        .tenant_with_policy("acme", json!({"retry_delays_ms": [1000]}))
        .await;
    replica.tenant("locked").await;
    let receiver = Receiver::script([Reply::status(500), Reply::status(200)]).await;
    acme.webhook(&receiver).await;
    acme.publish(json!({})).await;
    receiver.received(1).await;

    let holder = database
        .session("begin; select from shard.tenants where id = 'locked' for update")
        .await;
    let event = |id: &str| Event {
        tenant_id: id.into(),
        r#type: "t".into(),
        data: "{}".into(),
        ..Event::default()
    };
    let batches = [(); 3].map(|()| {
        let mut client = EventServiceClient::new(replica.grpc());
        let events = ["acme", "locked"].map(event).into();
        tokio::spawn(async move {
            client
                .publish(PublishRequest {
                    events,
                    ..Default::default()
                })
                .await
        })
    });
    receiver.received(2).await;
    receiver
        .received_all(&[acme.publish(json!({})).await])
        .await;
    holder.batch_execute("commit").await.unwrap();
    for batch in batches {
        batch.await.unwrap().expect("the batch was still waiting");
    }
}

#[tokio::test]
async fn a_policy_and_its_tenants_can_change_at_once() {
    let pair = Pair::start().await;
    pair.tenant("acme", json!({})).await;
    for round in 1..=20 {
        let policy = pair.replicas[0].put("/v1/policies/acme", json!({"timeout_ms": 1000 + round}));
        let tenant = pair.replicas[1].put("/v1/tenants/acme", json!({"max_endpoints": round}));
        let (policy, tenant) = tokio::join!(policy, tenant);
        assert_eq!((policy.status, tenant.status), (200, 200));
    }
    assert_eq!(
        pair.replicas[0].get("/v1/tenants/acme").await.expect(200)["max_endpoints"],
        20
    );
}
