//! What tenants have used.

use malote_harness::*;
use serde_json::{Value, json};

fn counts(row: &Value) -> [u64; 4] {
    ["events", "deliveries", "attempts", "failed"].map(|field| row[field].as_u64().unwrap())
}

#[tokio::test]
async fn usage_is_exact_through_a_crash_and_listed_for_each_day_that_a_period_touches() {
    let mut malote = Malote::start().await;
    let acme = malote
        .tenant_with_policy("acme", json!({"retry_delays_ms": [10], "breaker": null}))
        .await;
    let well = Receiver::start().await;
    let down = Receiver::script([500]).await;
    let webhook = acme
        .webhook_with(json!({"url": well.url(), "events": ["deal.*"]}))
        .await;
    acme.webhook_with(json!({"url": down.url(), "events": ["deal.lost"]}))
        .await;
    let lost = json!({"id": "lost", "type": "deal.lost"});
    acme.publish_all([
        json!({"id": "won"}),
        lost.clone(),
        lost,
        json!({"type": "unmatched"}),
    ])
    .await;
    acme.post(&format!("/v1/webhooks/{}/test", id(&webhook)), Value::Null)
        .await
        .expect(200);
    let won = acme.delivery("won", "succeeded").await;
    acme.post(
        &format!("/v1/webhooks/deliveries/{}/redeliver", id(&won)),
        Value::Null,
    )
    .await
    .expect(202);
    acme.get_when("/v1/deliveries?status=pending", |page| {
        page["data"][0].is_null()
    })
    .await;
    malote.control_plane.process.kill().await;
    malote
        .database
        .execute("update shard.tenant_states set day = day - 3")
        .await;
    malote.control_plane.restart().await;

    acme.delivery(&acme.publish(json!({})).await, "succeeded")
        .await;
    let other = malote.tenant("b").await;
    other.webhook(&well).await;
    other
        .delivery(&other.publish(json!({})).await, "succeeded")
        .await;
    let all = malote.list_all("/v1/usage?limit=1").await;
    assert_eq!(each("tenant_id", &all), ["acme", "acme", "b"]);
    assert_eq!(
        Vec::from_iter(all.iter().map(counts)),
        [[2, 4, 5, 1], [1, 1, 1, 0], [1, 1, 1, 0]]
    );

    let earlier = all[0]["day"].as_str().unwrap();
    let later = all[1]["day"].as_str().unwrap();
    let totals = malote.list_all("/v1/usage?limit=1&totals=true").await;
    assert_eq!(
        each("day", &totals),
        [format!("{earlier}/{later}"), format!("{later}/{later}")]
    );
    assert_eq!(
        Vec::from_iter(totals.iter().map(counts)),
        [[3, 5, 6, 1], [1, 1, 1, 0]]
    );
    for (period, days) in [
        (
            format!("since={earlier}T23:59:59Z&until={later}T00:00:00Z"),
            vec![earlier],
        ),
        (
            format!("since={later}T00:00:00%2B01:00&until={later}T00:00:00.001Z"),
            vec![later],
        ),
        (format!("until={earlier}T00:00:00Z"), vec![]),
    ] {
        assert_eq!(
            each("day", &acme.list(&format!("/v1/usage?{period}")).await),
            days,
            "{period}"
        );
    }
}

#[tokio::test]
async fn the_platform_keeps_a_deleted_tenants_usage_and_audit_and_its_successor_sees_neither() {
    let database = Database::create().await;
    let malote = ControlPlane::start(&database, &[]).await;
    let used = |rows: Vec<serde_json::Value>| {
        Vec::from_iter(rows.iter().map(|row| {
            (
                row["events"].as_u64().unwrap(),
                row["tenant_deleted"] == true,
            )
        }))
    };
    let acme = malote.tenant_with("acme", json!({"name": "Acme"})).await;
    acme.webhook_with(json!({"mode": "pull"})).await;
    acme.publish(json!({})).await;
    database.set_clock(86_400).await;
    acme.publish_all(vec![json!({}); 2]).await;
    malote.delete("/v1/tenants/acme").await.expect(204);
    eventually("the purge is over", async || {
        database
            .count("select count(*) from shard.jobs where not done")
            .await
            == 0
    })
    .await;

    let before = ["tenant.deleted", "webhook.created", "tenant.created"];
    assert_eq!(
        used(malote.list("/v1/usage?tenant_id=acme").await),
        [(1, true), (2, true)]
    );
    assert_eq!(
        each("action", &malote.list("/v1/audit?tenant_id=acme").await),
        before
    );

    malote
        .tenant("acme")
        .await
        .webhook_with(json!({"mode": "pull"}))
        .await;
    acme.publish_all(vec![json!({}); 3]).await;
    let successor = malote.key(json!({"tenant_id": "acme"})).await;
    assert_eq!(used(successor.list("/v1/usage").await), [(3, false)]);
    assert_eq!(
        each("action", &successor.list("/v1/audit").await),
        ["key.created", "webhook.created", "tenant.created"]
    );
    assert_eq!(
        used(malote.list_all("/v1/usage?limit=1").await),
        [(1, true), (2, true), (3, false)]
    );
    assert_eq!(
        each("tenant_id", &malote.list("/v1/audit").await),
        ["acme"; 6]
    );

    database.set_clock(402 * 86_400).await;
    let _replica = ControlPlane::start(&database, &[]).await;
    eventually("they are forgotten", async || {
        database
            .count("select count(*) from malote.deleted_tenants")
            .await
            == 0
    })
    .await;
}
