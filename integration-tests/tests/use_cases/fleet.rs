//! Holding the fleet, and seeing where work piles up.

use malote_harness::{Malote, Receiver, id};
use serde_json::{Value, json};

use super::each;

#[tokio::test]
async fn a_held_fleet_takes_events_and_sends_them_only_at_its_release() {
    let malote = Malote::start().await;
    let receiver = Receiver::start().await;
    assert_eq!(
        malote.post("/v1/fleet/hold", Value::Null).await.expect(200)["held"],
        true
    );
    let mut events = Vec::new();
    let mut webhooks = Vec::new();
    for (tenant, count) in [("acme", 2), ("globex", 3), ("initech", 1)] {
        let tenant = malote.tenant(tenant).await;
        webhooks.push(tenant.webhook(&receiver).await);
        events.extend(tenant.publish_all(vec![json!({}); count]).await);
    }

    let fleet = malote
        .get_when("/v1/fleet", |fleet| {
            fleet["oldest_due_ms"].as_u64() > Some(300)
        })
        .await;
    assert_eq!([&fleet["due"], &fleet["in_flight"]], [6, 0]);
    assert_eq!(
        each(
            "waiting_on",
            &malote.for_tenant("acme").list("/v1/deliveries").await
        ),
        ["dispatcher"; 2]
    );
    let biggest = malote.get("/v1/fleet/backlog?limit=2").await.expect(200);
    assert_eq!(
        each("webhook_id", biggest["data"].as_array().unwrap()),
        [id(&webhooks[1]), id(&webhooks[0])]
    );
    let rest = malote
        .list(&format!(
            "/v1/fleet/backlog?cursor={}",
            biggest["next_cursor"].as_str().unwrap()
        ))
        .await;
    assert_eq!(
        (each("tenant_id", &rest), &rest[0]["pending"]),
        (vec!["initech"], &json!(1))
    );
    assert_eq!(receiver.count(), 0);

    assert_eq!(
        malote
            .post("/v1/fleet/release", Value::Null)
            .await
            .expect(200)["held"],
        false
    );
    receiver.received_all(&events).await;
    malote
        .get_when("/v1/fleet/backlog", |page| page["data"] == json!([]))
        .await;
}
