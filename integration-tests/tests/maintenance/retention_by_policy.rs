//! A policy's own retention.

use malote_harness::*;
use serde_json::json;

const DAY: i64 = 86_400;
const WEEK_MS: i64 = 7 * DAY * 1000;

#[tokio::test]
async fn what_a_policy_does_not_keep_is_hidden_ended_and_erased_and_other_tenants_keep_theirs() {
    let mut malote = Malote::start().await;
    let receiver = Receiver::start().await;
    let brief = malote
        .tenant_with_policy("brief", json!({"retention_ms": 60_000}))
        .await;
    let long = malote.tenant("long").await;
    let mut sent = vec![];
    for (tenant, data) in [(&brief, "fleeting"), (&long, "lasting")] {
        let webhook = tenant.webhook(&receiver).await;
        tenant
            .webhook_with(json!({"url": receiver.url(), "status": "paused"}))
            .await;
        tenant.publish(json!({"id": "old", "data": data})).await;
        super::drained(tenant, &webhook).await;
        sent.push(
            tenant
                .list("/v1/deliveries?status=succeeded")
                .await
                .remove(0),
        );
    }
    assert_eq!(
        brief.get("/v1/tenant").await.expect(200)["retention_ms"],
        60_000
    );

    // Rows that are locked stay stored, so this part shows that no read depends on their being
    // gone.
    let intruder = malote
        .database
        .session("begin; select seq from shard.log for update")
        .await;
    malote.database.set_clock(100).await;
    assert_eq!(
        brief.list("/v1/deliveries").await.len() + brief.list("/v1/events").await.len(),
        0
    );
    brief.get("/v1/events/old").await.refused(404, "NOT_FOUND");
    brief
        .post(
            &format!("/v1/webhooks/deliveries/{}/redeliver", id(&sent[0])),
            json!({}),
        )
        .await
        .refused(404, "NOT_FOUND");
    assert_eq!(
        each("tenant_id", &malote.list("/v1/fleet/search?text=old").await),
        ["long"]
    );
    assert_eq!(
        malote
            .list(&format!("/v1/fleet/search?text={}", id(&sent[0])))
            .await
            .len(),
        0
    );
    assert_eq!(
        each("tenant_id", &malote.list("/v1/fleet/deliveries").await),
        ["long", "long"]
    );
    let again = json!({"id": "old", "type": "deal.won", "data": "anew"});
    for is_duplicate in [false, true, true] {
        assert_eq!(
            brief.post("/v1/events", again.clone()).await.expect(202)["duplicate"],
            is_duplicate
        );
    }
    let ops = malote.control_plane.process.ops().await;
    eventually("erasure shows as late", async || {
        ops.metric("malote_erasure_late_seconds").await > Some(30.0)
    })
    .await;
    intruder.batch_execute("rollback").await.unwrap();

    let told = brief
        .get_when("/v1/notifications", |page| page["data"][0].is_object())
        .await;
    assert_eq!(
        (&told["data"][0]["kind"], &told["data"][0]["dropped"]),
        (&json!("deliveries.expired"), &json!(1))
    );
    eventually("it is erased", async || {
        !malote.database.dump_has("fleeting").await
    })
    .await;
    eventually("erasure is on time", async || {
        ops.metric("malote_erasure_late_seconds").await == Some(0.0)
    })
    .await;
    assert_eq!(
        (
            long.list("/v1/deliveries").await.len(),
            brief.list("/v1/deliveries").await.len()
        ),
        (2, 2)
    );
    assert!(malote.database.dump_has("lasting").await);
}

#[tokio::test]
async fn a_change_that_would_erase_stored_events_says_how_many_and_has_to_be_allowed() {
    let database = Database::create().await;
    let malote = ControlPlane::start(&database, &[]).await;
    for refused in [4999, 15 * DAY * 1000 + 1] {
        let answer = malote
            .put("/v1/policies/week", json!({"retention_ms": refused}))
            .await;
        assert_eq!(
            answer.refused(400, "INVALID_ARGUMENT")["field"],
            "retention_ms"
        );
    }
    malote
        .put("/v1/policies/week", json!({"retention_ms": WEEK_MS}))
        .await
        .expect(200);
    malote.put("/v1/policies/pro", json!({})).await.expect(200);
    for (name, events) in [("acme", 2), ("globex", 3), ("idle", 0)] {
        let tenant = malote.tenant_with(name, json!({"policy": "pro"})).await;
        tenant.webhook_with(json!({"mode": "pull"})).await;
        for _ in 0..events {
            tenant.publish(json!({})).await;
        }
    }
    database.set_clock(8 * DAY).await;

    let refuses = async |path: &str, change, count: &str| {
        let refusal = malote.put(path, change).await.refused(409, "CONFLICT");
        assert!(
            refusal["message"]
                .as_str()
                .unwrap()
                .contains(&format!("erase {count} stored events")),
            "{refusal}"
        );
    };
    refuses("/v1/tenants/acme", json!({"policy": "week"}), "2").await;
    refuses("/v1/policies/pro", json!({"retention_ms": WEEK_MS}), "5").await;
    refuses("/v1/policies/pro", json!({"base": "week"}), "5").await;
    malote
        .put("/v1/policies/pro", json!({"retention_ms": 9 * DAY * 1000}))
        .await
        .expect(200);
    malote.tenant_with("idle", json!({"policy": "week"})).await;
    assert_eq!(malote.list("/v1/fleet/deliveries").await.len(), 5);

    malote
        .put(
            "/v1/tenants/acme?allow_erasure=true",
            json!({"policy": "week"}),
        )
        .await
        .expect(200);
    assert_eq!(malote.list("/v1/fleet/deliveries").await.len(), 3);
    let shorten = ["policy", "update", "pro", "--retention", "7d"];
    assert!(
        malote
            .command(&shorten)
            .run()
            .await
            .stderr
            .contains("erase 3 stored events")
    );
    assert_eq!(
        malote
            .command(&shorten)
            .args(&["--allow-erasure"])
            .run()
            .await
            .code,
        0
    );
    eventually("they are erased", async || {
        database.count("select count(*) from shard.events").await <= 2
    })
    .await;
}
