//! The audit, usage, and the least privilege.

mod usage;

use malote_harness::*;
use serde_json::{Value, json};

const SINCE: &str = "2020-01-01T00:00:00Z";

#[tokio::test]
async fn every_change_is_recorded_once_and_without_what_is_secret() {
    let malote = Malote::start().await;
    let receiver = Receiver::script([500]).await;
    let policy =
        json!({"retry_delays_ms": [3_600_000, 3_600_000], "headers": {"X-Key": "hunter2"}});
    let acme = malote.tenant_with_policy("acme", policy.clone()).await;
    // A repeat changes nothing.
    malote.tenant_with_policy("acme", policy).await;
    malote.tenant_with("acme", json!({"name": "Acme"})).await;
    let key = malote
        .post("/v1/keys", json!({"tenant_id": "acme"}))
        .await
        .expect(201);
    let own = Api::new(&malote.url).with_token(key["key"].as_str().unwrap());
    let url = |path| format!("http://me:hunter2@{}/{path}?hunter2", receiver.address);
    let secrets = json!({
        "url": url("hunter2"), "headers": {"X-Key": "hunter2"}, "secret": "hunter2-hunter2",
        "filter": {"mail": {"exists": false}, "hunter2": {"exists": false}}, "metadata": {"a": "hunter2"},
    });
    let webhook = own.webhook_with(secrets).await;
    let path = format!("/v1/webhooks/{}", id(&webhook));
    let change = own
        .request("PATCH", &path)
        .header("Malote-Actor", "José <j@example.com>".as_bytes());
    Answer::to(change.json(&json!({"url": url("hunter2b"), "name": "CRM"})))
        .await
        .expect(200);
    own.patch(&path, json!({"name": "CRM"})).await.expect(200);
    own.patch(&path, json!({"url": "nonsense"}))
        .await
        .expect(400);
    own.get(&format!("{path}/secret")).await.expect(200);
    own.post(&format!("{path}/secret/rotate"), Value::Null)
        .await
        .expect(200);
    own.post(&format!("{path}/test"), Value::Null)
        .await
        .expect(200);
    let event = acme
        .publish(json!({"data": "hunter2", "subject": "hunter2"}))
        .await;
    let delivery = acme
        .delivery_where(&event, |it| it["attempts_count"] == 1)
        .await;
    let act = async |verb| {
        own.post(
            &format!("/v1/webhooks/deliveries/{}/{verb}", id(&delivery)),
            Value::Null,
        )
        .await
    };
    act("retry").await.expect(200);
    act("cancel").await.expect(200);
    acme.delivery(&event, "cancelled").await;
    act("cancel").await.expect(409);
    act("redeliver").await.expect(202);
    own.post(&format!("{path}/replays"), json!({"since": SINCE}))
        .await
        .expect(202);
    own.patch(&path, json!({"status": "paused"}))
        .await
        .expect(200);
    act("redeliver").await.expect(409);
    own.post("/v1/erasures", json!({"subject": "hunter2"}))
        .await
        .expect(202);
    own.delete(&path).await.expect(204);
    malote
        .delete(&format!("/v1/keys/{}", id(&key)))
        .await
        .expect(204);
    for step in ["hold", "hold", "release"] {
        malote
            .post(&format!("/v1/fleet/{step}"), Value::Null)
            .await
            .expect(200);
    }

    let mut all = malote.list_all("/v1/audit?limit=7").await;
    all.reverse();
    let expected = "policy.created tenant.created tenant.updated key.created webhook.created webhook.updated \
        secret.revealed secret.rotated webhook.tested delivery.retried delivery.cancelled delivery.redelivered \
        replay.created webhook.updated erasure.created webhook.deleted key.deleted fleet.held fleet.released";
    assert_eq!(each("action", &all).join(" "), expected);
    assert!(!json!(all).to_string().contains("hunter2"), "{all:#?}");
    let origin = format!("http://{}", receiver.address);
    let changed = json!({
        "at": all[5]["at"], "action": "webhook.updated", "actor": "José <j@example.com>", "tenant_id": "acme",
        "credential": format!("key:{}", id(&key)), "object_id": webhook["id"],
        "changes": {"name": {"from": null, "to": "CRM"}, "url": {"from": origin, "to": origin}},
    });
    assert_eq!(all[5], changed);
    assert_eq!(
        all[13]["changes"],
        json!({"status": {"from": "active", "to": "paused"}})
    );
    assert_eq!(acme.list("/v1/audit").await.len(), all.len() - 3);
    assert_eq!(
        malote
            .list(&format!(
                "/v1/audit?action=secret.*&object_id={}",
                id(&webhook)
            ))
            .await
            .len(),
        2
    );
}

#[tokio::test]
async fn a_change_whose_record_cannot_be_written_is_not_made() {
    let database = Database::create().await;
    let replica = ControlPlane::start(&database, &[]).await;
    let acme = replica.tenant("acme").await;
    let path = format!(
        "/v1/webhooks/{}",
        id(&acme
            .webhook_with(json!({"url": "http://127.0.0.1:1/"}))
            .await)
    );
    database
        .connect()
        .await
        .batch_execute("alter table malote.audit add check (false) not valid")
        .await
        .unwrap();

    acme.patch(&path, json!({"name": "new"})).await.expect(503);
    acme.get(&format!("{path}/secret")).await.expect(503);
    replica
        .put("/v1/tenants/other", json!({}))
        .await
        .expect(503);
    replica
        .post("/v1/fleet/hold", Value::Null)
        .await
        .expect(503);
    assert!(acme.get(&path).await.expect(200)["name"].is_null());
    assert_eq!(replica.list("/v1/tenants").await.len(), 1);
    assert_eq!(replica.get("/v1/fleet").await.expect(200)["held"], false);
}

#[tokio::test]
async fn entries_leave_the_database_after_the_audits_retention() {
    let database = Database::create().await;
    let replica = ControlPlane::start(&database, &["--audit-retention", "5s"]).await;
    replica.tenant("acme").await;
    let sql =
        "update malote.audit set at = at - 5000 where action = 'tenant.created' returning true";
    assert_eq!(
        database
            .connect()
            .await
            .query(sql, &[])
            .await
            .unwrap()
            .len(),
        1
    );
    assert!(replica.list("/v1/audit?tenant_id=acme").await.is_empty());
    eventually("it is deleted", async || {
        database.count("select count(*) from malote.audit").await == 0
    })
    .await;
}
