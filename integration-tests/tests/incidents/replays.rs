//! Replaying for everyone.

use malote_harness::*;
use serde_json::{Value, json};

use super::{SINCE, job};

#[tokio::test]
async fn a_replay_of_the_fleet_reaches_every_webhook_in_order_and_leaves_the_paused() {
    let malote = Malote::start().await;
    let down = Receiver::script([500]).await;
    malote.put("/v1/policies/once", json!({"retry_delays_ms": [], "breaker": null})).await.expect(200);
    let mut webhooks = vec![];
    for name in ["a", "b", "paused"] {
        let tenant = malote.tenant_with(name, json!({"policy": "once"})).await;
        let path = format!("/v1/webhooks/{}", id(&tenant.webhook(&down).await));
        let event = |n| json!({"id": format!("{name}{n}"), "type": if n < 3 { "x" } else { "y" }, "ordering_key": "k"});
        tenant.publish_all((0..4).map(event)).await;
        tenant.delivery(&format!("{name}3"), "failed").await;
        let (receiver, status) = (Receiver::start().await, if name == "paused" { name } else { "active" });
        tenant.patch(&path, json!({"url": receiver.url(), "status": status})).await.expect(200);
        webhooks.push((tenant, path, receiver));
    }

    let counted = job(&malote, "replays", json!({"since": SINCE, "dry_run": true})).await;
    assert_eq!([&counted["count"], &counted["skipped"]], [8, 1]);
    let (a, path, _) = &webhooks[0];
    assert!(a.list(&format!("{path}/replays")).await.is_empty());
    assert_eq!(job(&malote, "replays", json!({"since": SINCE, "event_type": "x"})).await["count"], 6);
    assert_eq!(job(&malote, "replays", json!({"since": SINCE, "tenant_ids": ["b"]})).await["count"], 1);
    webhooks[0].2.received(3).await;
    webhooks[1].2.received(4).await;
    let arrived = Vec::from_iter(webhooks.iter().map(|(.., receiver)| receiver.ids().concat()));
    assert_eq!(arrived, ["a0a1a2", "b0b1b2b3", ""]);
    assert_eq!(a.list(&format!("{path}/replays")).await[0]["replayed"], 3);

    a.post("/v1/erasures", json!({"subject": "s"})).await.expect(202);
    let jobs = malote.list_all("/v1/fleet/jobs?limit=1").await;
    assert_eq!(each("kind", &jobs), ["erasure", "replay", "replay", "replay"]);
    assert_eq!(each("tenant_id", &jobs), ["a", "", "", ""]);
}

#[tokio::test]
async fn a_cancelled_replay_is_done_and_creates_nothing_more() {
    let database = Database::create().await;
    let replica = ControlPlane::start(&database, &[]).await;
    let acme = replica.tenant("acme").await;
    let webhook = acme.webhook_with(json!({"url": "http://127.0.0.1:1/"})).await;
    let delivery = acme.delivery(&acme.publish(json!({})).await, "pending").await;
    super::act(&acme, "cancel", &delivery).await.expect(200);

    // No step can be taken while this has the tenant's lock.
    let blocker = database.session("begin; select from shard.tenants for no key update").await;
    let replays = format!("/v1/webhooks/{}/replays", id(&webhook));
    let own = acme.post(&replays, json!({"since": SINCE})).await.expect(202);
    let fleets = replica.post("/v1/fleet/replays", json!({"since": SINCE})).await.expect(202);
    eventually("it has its part", async || database.count("select count(*) from shard.jobs").await == 2).await;
    for job in [&own, &fleets, &fleets] {
        let job = replica.post(&format!("/v1/fleet/jobs/{}/cancel", id(job)), Value::Null).await.expect(200);
        assert_eq!([&job["status"], &job["cancelled"], &job["count"]], [&json!("done"), &json!(true), &json!(0)]);
    }
    blocker.batch_execute("commit").await.unwrap();

    let finished = job(&replica, "replays", json!({"since": SINCE})).await;
    assert_eq!(finished["count"], 1);
    assert_eq!(acme.get(&format!("{replays}/{}", id(&own))).await.expect(200)["cancelled"], true);
    replica.post(&format!("/v1/fleet/jobs/{}/cancel", id(&finished)), Value::Null).await.refused(409, "CONFLICT");
    assert_eq!(replica.list("/v1/audit?action=job.cancelled").await.len(), 2);
}
