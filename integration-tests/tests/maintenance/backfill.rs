//! Replays that also send what a webhook never had.

use malote_harness::*;
use serde_json::{Value, json};

use super::{drained, job, redeliver};

const SINCE: &str = "2020-01-01T00:00:00Z";

#[tokio::test]
async fn a_backfill_sends_once_and_in_order_what_the_webhook_wants_today_and_never_had() {
    let malote = Malote::start().await;
    let policy = json!({"keep_unmatched": true, "while_paused": "drop", "retry_delays_ms": [], "breaker": null});
    let acme = malote.tenant_with_policy("acme", policy).await;
    let other = Receiver::start().await;
    let older = acme
        .webhook_with(json!({"url": other.url(), "events": ["deal.won"]}))
        .await;
    let event = |id: &str, kind, amount| json!({"id": id, "type": kind, "data": {"amount": amount}, "ordering_key": "k"});
    let publish = async |id, kind, amount| acme.publish(event(id, kind, amount)).await;
    publish("elsewhere", "deal.won", 1).await;
    publish("repeated", "deal.lost", 1).await;
    publish("repeated", "deal.lost", 1).await;
    publish("filtered", "deal.lost", 0).await;
    publish("unwanted", "lead.new", 1).await;
    publish("erased", "deal.lost", 1).await;
    job(&acme, "/v1/erasures", json!({"event_id": "erased"})).await;
    redeliver(&acme, &acme.delivery("elsewhere", "succeeded").await).await;
    acme.post(&format!("/v1/webhooks/{}/test", id(&older)), Value::Null)
        .await
        .expect(200);
    // More than one step's worth, of which it wants none.
    acme.publish_all(vec![json!({"type": "lead.new"}); 600])
        .await;

    let receiver = Receiver::script([500, 200]).await;
    let fields = json!({"url": receiver.url(), "events": ["deal.*", "webhook.test"], "filter": {"amount": {"ne": 0}}});
    let webhook = acme.webhook_with(fields).await;
    let path = format!("/v1/webhooks/{}", id(&webhook));
    publish("failed", "deal.lost", 1).await;
    publish("arrived", "deal.lost", 1).await;
    drained(&acme, &webhook).await;
    acme.patch(&path, json!({"status": "paused"}))
        .await
        .expect(200);
    publish("paused", "deal.paid", 1).await;
    acme.patch(&path, json!({"status": "active"}))
        .await
        .expect(200);

    let replays = format!("{path}/replays");
    for (query, events) in [
        ("", 1),
        ("missing=true", 4),
        ("missing=true&event_type=deal.lost", 2),
        ("event_type=a", 0),
    ] {
        let preview = acme
            .get(&format!("{replays}/preview?since={SINCE}&{query}"))
            .await
            .expect(200);
        assert_eq!(preview["events"], events, "{query}");
    }
    let backfill = json!({"since": SINCE, "missing": true});
    assert_eq!(job(&acme, &replays, backfill.clone()).await["replayed"], 4);
    drained(&acme, &webhook).await;
    assert_eq!(
        receiver.ids()[2..],
        ["elsewhere", "repeated", "failed", "paused"]
    );
    let sent = acme.delivery("paused", "succeeded").await;
    assert_eq!(
        [&sent["priority"], &sent["redelivery_of"]],
        [&json!("bulk"), &Value::Null]
    );
    assert_eq!(
        acme.get("/v1/events/paused").await.expect(200)["webhooks"][1]["delivery_id"],
        sent["id"]
    );
    assert_eq!(job(&acme, &replays, backfill).await["replayed"], 0);
}
