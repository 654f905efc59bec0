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
    let acme = one_attempt_tenant(&malote, "acme").await;
    let receiver = Receiver::script([200]).await;
    let webhook = acme.webhook(&receiver).await;
    // Each id lists the answers to its deliveries.
    for name in ["200", "500", "500-200", "200-500", "500-500", "500-erased"] {
        let mut delivery = Value::Null;
        for status in name
            .split('-')
            .filter_map(|status| status.parse::<u16>().ok())
        {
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
    acme.post(&format!("/v1/webhooks/{}/test", id(&webhook)), Value::Null)
        .await
        .expect(200);
    let mended = Receiver::start().await;
    let change = json!({"url": mended.url(), "max_concurrency": 1});
    acme.patch(&format!("/v1/webhooks/{}", id(&webhook)), change)
        .await
        .expect(200);

    let replay = job(&acme, &replays(&webhook), everything()).await;
    drained(&acme, &webhook).await;
    assert_eq!(
        (&replay["replayed"], &replay["progress"]),
        (&json!(3), &json!(1.0))
    );
    assert_eq!(mended.ids(), ["500", "200-500", "500-500"]);
    assert!(acme.delivery("500", "succeeded").await["redelivery_of"].is_string());
    assert_eq!(
        job(&acme, &replays(&webhook), everything()).await["replayed"],
        0
    );
}

#[tokio::test]
async fn a_replay_keeps_to_its_period_and_its_webhook() {
    let malote = Malote::start().await;
    let acme = one_attempt_tenant(&malote, "acme").await;
    let receiver = Receiver::script([500]).await;
    let webhook = acme.webhook(&receiver).await;
    let other = acme.webhook(&receiver).await;
    let mut times = Vec::new();
    for name in ["before", "within", "after"] {
        acme.publish(json!({"id": name})).await;
        drained(&acme, &webhook).await;
        times.push(acme.delivery(name, "failed").await["created_at"].take());
    }

    let replay = job(
        &acme,
        &replays(&webhook),
        json!({"since": times[1], "until": times[2]}),
    )
    .await;
    assert_eq!(replay["replayed"], 1);
    assert_eq!(acme.list("/v1/deliveries?event_id=within").await.len(), 3);
    acme.get(&format!("{}/{}", replays(&other), id(&replay)))
        .await
        .refused(404, "NOT_FOUND");
    acme.get(&format!("/v1/erasures/{}", id(&replay)))
        .await
        .refused(404, "NOT_FOUND");

    let backwards = acme
        .post(
            &replays(&webhook),
            json!({"since": times[2], "until": times[1]}),
        )
        .await;
    assert_eq!(backwards.refused(400, "INVALID_ARGUMENT")["field"], "until");
    acme.patch(
        &format!("/v1/webhooks/{}", id(&webhook)),
        json!({"status": "paused"}),
    )
    .await
    .expect(200);
    acme.post(&replays(&webhook), everything())
        .await
        .refused(409, "WEBHOOK_PAUSED");
}

#[tokio::test]
async fn a_replay_takes_what_was_attempted_ended_or_sent_again_in_its_period_whenever_it_was_published()
 {
    let malote = Malote::start().await;
    let policy = json!({"retry_delays_ms": [600_000], "breaker": null});
    let acme = malote.tenant_with_policy("acme", policy).await;
    let receiver = Receiver::script([500]).await;
    let webhook = acme.webhook(&receiver).await;
    let act = async |event: &str, attempts: u32, action: &str| {
        let delivery = acme
            .delivery_where(event, |delivery| delivery["attempts_count"] == attempts)
            .await;
        acme.post(
            &format!("/v1/webhooks/deliveries/{}/{action}", id(&delivery)),
            Value::Null,
        )
        .await
        .body
    };
    acme.publish_all(["over", "attempted", "ended", "copied"].map(|name| json!({"id": name})))
        .await;
    act("over", 1, "cancel").await;
    act("copied", 1, "cancel").await;
    acme.delivery_where("attempted", |delivery| delivery["attempts_count"] == 1)
        .await;
    acme.delivery_where("ended", |delivery| delivery["attempts_count"] == 1)
        .await;

    let test = acme
        .post(&format!("/v1/webhooks/{}/test", id(&webhook)), Value::Null)
        .await
        .expect(200);
    let test = acme
        .get(&format!(
            "/v1/webhooks/deliveries/{}",
            test["delivery_id"].as_str().unwrap()
        ))
        .await
        .body;
    let since = test["created_at"].as_str().unwrap();
    act("attempted", 1, "retry").await;
    act("ended", 1, "cancel").await;
    act("copied", 1, "redeliver").await;
    act("copied", 1, "cancel").await;
    drained(&acme, &webhook).await;

    let preview = acme
        .get(&format!("{}/preview?since={since}", replays(&webhook)))
        .await
        .expect(200);
    assert_eq!(preview, json!({"events": 3, "exact": true}));
    receiver.answer(|_| 422);
    let first = job(&acme, &replays(&webhook), json!({"since": since})).await;
    drained(&acme, &webhook).await;
    // The receiver was still down, so the next replay has to find the first one's copies.
    receiver.answer(|_| 200);
    let second = job(
        &acme,
        &replays(&webhook),
        json!({"since": first["created_at"]}),
    )
    .await;
    drained(&acme, &webhook).await;
    let arrived = acme.list("/v1/deliveries?status=succeeded").await;
    assert_eq!(
        Vec::from_iter(arrived.iter().map(|it| &it["event_id"])),
        ["copied", "ended", "attempted"]
    );

    let page = acme
        .get(&format!("{}?limit=1", replays(&webhook)))
        .await
        .expect(200);
    let older = acme
        .list(&format!(
            "{}?cursor={}",
            replays(&webhook),
            page["next_cursor"].as_str().unwrap()
        ))
        .await;
    let counts = |replay: &Value| {
        json!([
            replay["id"],
            replay["arrived"],
            replay["failed"],
            replay["pending"]
        ])
    };
    assert_eq!(counts(&page["data"][0]), json!([second["id"], 3, 0, 0]));
    assert_eq!(
        older.iter().map(counts).collect::<Vec<_>>(),
        [json!([first["id"], 0, 3, 0])]
    );
}

#[tokio::test]
async fn what_a_pause_dropped_is_replayed_once_and_in_order_though_the_replica_dies() {
    let database = Database::create().await;
    let mut replica = ControlPlane::start(&database, &[]).await;
    let acme = replica
        .tenant_with_policy("acme", json!({"while_paused": "drop"}))
        .await;
    let webhook = acme.webhook(&Receiver::start().await).await;
    let mut events = acme.publish_all(vec![json!({}); 1000]).await;
    events.extend(acme.publish_all(vec![json!({}); 500]).await);
    for status in ["paused", "active"] {
        acme.patch(
            &format!("/v1/webhooks/{}", id(&webhook)),
            json!({"status": status}),
        )
        .await
        .expect(200);
    }

    let replay = acme
        .post(&replays(&webhook), everything())
        .await
        .expect(202);
    let path = format!("{}/{}", replays(&webhook), id(&replay));
    acme.get_when(&path, |replay| replay["replayed"] != 0).await;
    replica.process.kill().await;
    let (one, _other) = tokio::join!(
        ControlPlane::start(&database, &[]),
        ControlPlane::start(&database, &[])
    );

    let replay = one
        .for_tenant("acme")
        .get_when(&path, |replay| replay["status"] == "done")
        .await;
    assert_eq!(replay["replayed"], 1500);
    let queued =
        "select e.id from shard.queue q join shard.events e using (tenant, seq) order by seq";
    let queued = database.rows(queued).await;
    assert_eq!(
        queued.iter().map(|row| row.get(0)).collect::<Vec<String>>(),
        events
    );
}
