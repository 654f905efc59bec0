//! Replays.

use malote_harness::*;
use serde_json::{Value, json};

use super::{drained, job, one_attempt_tenant, redeliver};

fn replays(webhook: &Value) -> String {
    format!("/v1/webhooks/{}/replays", id(webhook))
}

fn everything() -> Value {
    json!({"since": "2020-01-01T00:00:00Z"})
}

#[tokio::test]
async fn a_replay_judges_each_event_by_its_latest_delivery() {
    let malote = Malote::start().await;
    let (acme, receiver) = (one_attempt_tenant(&malote, "acme").await, Receiver::script([200]).await);
    let webhook = acme.webhook(&receiver).await;
    // Each id lists the answers to its deliveries.
    for name in ["200", "500", "500-200", "200-500", "500-500", "500-erased"] {
        let mut delivery = Value::Null;
        for status in name.split('-').filter_map(|status| status.parse::<u16>().ok()) {
            receiver.answer(move |_| status);
            if delivery.is_null() {
                acme.publish(json!({"id": name})).await;
            } else {
                redeliver(&acme, &delivery).await;
            }
            drained(&acme, &webhook).await;
            delivery = acme.delivery_where(name, |_| true).await;
        }
    }
    job(&acme, "/v1/erasures", json!({"event_id": "500-erased"})).await;
    acme.post(&format!("/v1/webhooks/{}/test", id(&webhook)), Value::Null).await.expect(200);
    let mended = Receiver::start().await;
    let change = json!({"url": mended.url(), "max_concurrency": 1});
    acme.patch(&format!("/v1/webhooks/{}", id(&webhook)), change).await.expect(200);

    let replay = job(&acme, &replays(&webhook), everything()).await;
    drained(&acme, &webhook).await;
    assert_eq!((&replay["replayed"], &replay["progress"]), (&json!(3), &json!(1.0)));
    assert_eq!(mended.ids(), ["500", "200-500", "500-500"]);
    assert!(acme.delivery("500", "succeeded").await["redelivery_of"].is_string());
    assert_eq!(job(&acme, &replays(&webhook), everything()).await["replayed"], 0);
}

#[tokio::test]
async fn a_replay_keeps_to_its_period_and_its_webhook() {
    let malote = Malote::start().await;
    let (acme, receiver) = (one_attempt_tenant(&malote, "acme").await, Receiver::script([500]).await);
    let (webhook, other) = (acme.webhook(&receiver).await, acme.webhook(&receiver).await);
    let mut times = Vec::new();
    for name in ["before", "within", "after"] {
        acme.publish(json!({"id": name})).await;
        drained(&acme, &webhook).await;
        times.push(acme.delivery(name, "failed").await["created_at"].take());
    }

    let replay = job(&acme, &replays(&webhook), json!({"since": times[1], "until": times[2]})).await;
    assert_eq!(replay["replayed"], 1);
    assert_eq!(acme.list("/v1/deliveries?event_id=within").await.len(), 3);
    acme.get(&format!("{}/{}", replays(&other), id(&replay))).await.refused(404, "NOT_FOUND");
    acme.get(&format!("/v1/erasures/{}", id(&replay))).await.refused(404, "NOT_FOUND");

    let backwards = acme.post(&replays(&webhook), json!({"since": times[2], "until": times[1]})).await;
    assert_eq!(backwards.refused(400, "INVALID_ARGUMENT")["field"], "until");
    acme.patch(&format!("/v1/webhooks/{}", id(&webhook)), json!({"status": "paused"})).await.expect(200);
    acme.post(&replays(&webhook), everything()).await.refused(409, "WEBHOOK_PAUSED");
}

#[tokio::test]
async fn what_a_pause_dropped_is_replayed_once_and_in_order_though_the_replica_dies() {
    let database = Database::create().await;
    let mut replica = ControlPlane::start(&database, &[]).await;
    let acme = replica.tenant_with_policy("acme", json!({"while_paused": "drop"})).await;
    let webhook = acme.webhook(&Receiver::start().await).await;
    let mut events = acme.publish_all(vec![json!({}); 1000]).await;
    events.extend(acme.publish_all(vec![json!({}); 500]).await);
    for status in ["paused", "active"] {
        acme.patch(&format!("/v1/webhooks/{}", id(&webhook)), json!({"status": status})).await.expect(200);
    }

    let replay = acme.post(&replays(&webhook), everything()).await.expect(202);
    let path = format!("{}/{}", replays(&webhook), id(&replay));
    acme.get_when(&path, |replay| replay["replayed"] != 0).await;
    replica.process.kill().await;
    let (one, _other) = tokio::join!(ControlPlane::start(&database, &[]), ControlPlane::start(&database, &[]));

    let replay = one.for_tenant("acme").get_when(&path, |replay| replay["status"] == "done").await;
    assert_eq!(replay["replayed"], 1500);
    let queued = "select e.id from malote.queue q join malote.events e using (tenant, seq) order by seq";
    let queued = database.connect().await.query(queued, &[]).await.unwrap();
    assert_eq!(queued.iter().map(|row| row.get(0)).collect::<Vec<String>>(), events);
}
