//! A batch that spans shards is checked whole first, and stored whole within each.

use malote_proto::v1::event_service_client::EventServiceClient;
use malote_proto::v1::{Event, PublishRequest, PublishResult};
use serde_json::json;
use tonic::{Code, Status};

use super::*;

/// One in each shard.
const TENANTS: [&str; 3] = ["a", "b", "c"];
const STORED: &str = "select count(*) from shard.events";

async fn three_tenants() -> (Malote, Receiver) {
    let malote = three_shards().await;
    let receiver = Receiver::start().await;
    for tenant in TENANTS {
        malote.tenant(tenant).await.webhook(&receiver).await;
    }
    (malote, receiver)
}

fn event(tenant: &str, id: &str, data: &'static str) -> Event {
    Event {
        tenant_id: tenant.into(),
        id: id.into(),
        r#type: "t".into(),
        data: data.into(),
        ..Event::default()
    }
}

async fn publish(malote: &Malote, events: &[Event]) -> Result<Vec<PublishResult>, Status> {
    let request = PublishRequest {
        events: events.to_vec(),
        allow_missing: true,
        ..Default::default()
    };
    Ok(EventServiceClient::new(malote.grpc())
        .publish(request)
        .await?
        .into_inner()
        .results)
}

#[tokio::test]
async fn results_keep_the_batchs_order_and_a_conflict_in_one_shard_stores_nothing_in_any() {
    let (malote, receiver) = three_tenants().await;
    publish(&malote, &[event("a", "used", "1"), event("c", "used", "1")])
        .await
        .unwrap();

    let batch = [
        ("b", "1"),
        ("a", "2"),
        ("nobody", "3"),
        ("c", "used"),
        ("b", "5"),
        ("a", "6"),
    ];
    let mut batch = batch.map(|(tenant, id)| event(tenant, id, "1"));
    let good = batch.clone();
    (batch[3], batch[5]) = (event("c", "used", "2"), event("a", "used", "2"));
    let refusal = publish(&malote, &batch).await.unwrap_err();
    assert!(
        refusal.message().starts_with("events[3].id is already"),
        "{refusal}"
    );
    assert_eq!(malote.database.count(STORED).await, 2);

    let results = publish(&malote, &good).await.unwrap();
    let results = Value::from_iter(
        results
            .iter()
            .map(|it| json!([it.id, it.deliveries, it.duplicate])),
    );
    let expected = json!([
        ["1", 1, false],
        ["2", 1, false],
        ["3", 0, false],
        ["used", 1, true],
        ["5", 1, false],
        ["6", 1, false]
    ]);
    assert_eq!(results, expected);
    receiver.received(6).await;
}

#[tokio::test]
async fn the_limit_on_deliveries_is_that_of_the_whole_batch() {
    let (malote, receiver) = three_tenants().await;
    for tenant in TENANTS.repeat(20) {
        malote.for_tenant(tenant).webhook(&receiver).await;
    }
    let batch = Vec::from_iter(
        TENANTS
            .iter()
            .cycle()
            .take(1000)
            .map(|tenant| event(tenant, "", "1")),
    );
    let refusal = publish(&malote, &batch).await.unwrap_err();
    assert!(
        refusal.message().contains("over 20000 deliveries"),
        "{refusal}"
    );
    assert_eq!(malote.database.count(STORED).await, 0);
}

#[tokio::test]
async fn a_batch_that_fails_in_one_shard_is_unavailable_and_can_be_sent_again() {
    let (malote, receiver) = three_tenants().await;
    let refuse = "create function refuse() returns trigger language plpgsql as $$ begin raise 'not today'; end $$;
        create trigger refuse before insert on malote_2.queue execute function refuse()";
    malote.database.execute(refuse).await;
    let batch =
        [("a", "1"), ("b", "2"), ("c", "3"), ("b", "4")].map(|(tenant, id)| event(tenant, id, "1"));
    let refusal = publish(&malote, &batch).await.unwrap_err();
    assert_eq!(refusal.code(), Code::Unavailable, "{refusal}");
    assert_eq!(malote.database.count(STORED).await, 2);

    malote
        .database
        .execute("drop function refuse cascade")
        .await;
    let results = publish(&malote, &batch).await.unwrap();
    assert_eq!(
        Vec::from_iter(results.iter().map(|it| it.duplicate)),
        [true, false, true, false]
    );
    receiver.received_all(&batch.map(|event| event.id)).await;
    assert_eq!(malote.database.count(STORED).await, 4);
}
