//! Replaying for everyone.

use futures_util::future::join_all;
use malote_harness::*;
use serde_json::{Value, json};

use super::{SINCE, done, job};

#[tokio::test]
async fn a_replay_of_the_fleet_reaches_every_webhook_in_order_and_leaves_the_paused() {
    let malote = Malote::start().await;
    let down = Receiver::script([500]).await;
    malote
        .put(
            "/v1/policies/once",
            json!({"retry_delays_ms": [], "breaker": null}),
        )
        .await
        .expect(200);
    let mut webhooks = vec![];
    for name in ["a", "b", "paused"] {
        let tenant = malote.tenant_with(name, json!({"policy": "once"})).await;
        let path = format!("/v1/webhooks/{}", id(&tenant.webhook(&down).await));
        let event = |n| json!({"id": format!("{name}{n}"), "type": if n < 3 { "x" } else { "y" }, "ordering_key": "k"});
        tenant.publish_all((0..4).map(event)).await;
        tenant.delivery(&format!("{name}3"), "failed").await;
        let receiver = Receiver::start().await;
        let status = if name == "paused" { name } else { "active" };
        tenant
            .patch(&path, json!({"url": receiver.url(), "status": status}))
            .await
            .expect(200);
        webhooks.push((tenant, path, receiver));
    }

    let counted = job(&malote, "replays", json!({"since": SINCE, "dry_run": true})).await;
    assert_eq!([&counted["count"], &counted["skipped"]], [8, 1]);
    let paused = json!({"tenant_id": "paused", "webhook_id": webhooks[2].1.rsplit('/').next()});
    assert_eq!(
        [&counted["skipped_webhooks"], &counted["pending"]],
        [&json!([paused]), &Value::Null]
    );
    let of_another_type = job(
        &malote,
        "replays",
        json!({"since": SINCE, "event_type": "z"}),
    )
    .await;
    assert_eq!(
        [
            &of_another_type["skipped"],
            &of_another_type["skipped_webhooks"]
        ],
        [&json!(0), &json!([])]
    );
    let (a, path, _) = &webhooks[0];
    assert!(a.list(&format!("{path}/replays")).await.is_empty());
    let replay = job(
        &malote,
        "replays",
        json!({"since": SINCE, "event_type": "x"}),
    )
    .await;
    let replay = malote
        .get_when(&format!("/v1/fleet/jobs/{}", id(&replay)), |job| {
            job["pending"] == 0
        })
        .await;
    assert_eq!(
        [&replay["count"], &replay["arrived"], &replay["failed"]],
        [6, 6, 0]
    );
    assert_eq!(
        job(
            &malote,
            "replays",
            json!({"since": SINCE, "tenant_ids": ["b"]})
        )
        .await["count"],
        1
    );
    webhooks[0].2.received(3).await;
    webhooks[1].2.received(4).await;
    let arrived = Vec::from_iter(
        webhooks
            .iter()
            .map(|(.., receiver)| receiver.ids().concat()),
    );
    assert_eq!(arrived, ["a0a1a2", "b0b1b2b3", ""]);
    assert_eq!(a.list(&format!("{path}/replays")).await[0]["replayed"], 3);

    a.post("/v1/erasures", json!({"subject": "s"}))
        .await
        .expect(202);
    let jobs = malote.list_all("/v1/fleet/jobs?limit=1").await;
    assert_eq!(
        each("kind", &jobs),
        ["erasure", "replay", "replay", "replay", "replay"]
    );
    assert_eq!(each("tenant_id", &jobs), ["a", "", "", "", ""]);
}

#[tokio::test]
async fn a_cancelled_replay_is_done_and_creates_nothing_more() {
    let database = Database::create().await;
    let replica = ControlPlane::start(&database, &[]).await;
    let acme = replica.tenant("acme").await;
    let webhook = acme
        .webhook_with(json!({"url": "http://127.0.0.1:1/"}))
        .await;
    let delivery = acme
        .delivery(&acme.publish(json!({})).await, "pending")
        .await;
    super::act(&acme, "cancel", &delivery).await.expect(200);

    // No step can be taken while this has the tenant's lock.
    let blocker = database
        .session("begin; select from shard.tenants for no key update")
        .await;
    let replays = format!("/v1/webhooks/{}/replays", id(&webhook));
    let own = acme
        .post(&replays, json!({"since": SINCE}))
        .await
        .expect(202);
    let fleets = replica
        .post("/v1/fleet/replays", json!({"since": SINCE}))
        .await
        .expect(202);
    eventually("it has its part", async || {
        database.count("select count(*) from shard.jobs").await == 3
    })
    .await;
    for job in [&own, &fleets, &fleets] {
        let job = replica
            .post(&format!("/v1/fleet/jobs/{}/cancel", id(job)), Value::Null)
            .await
            .expect(200);
        assert_eq!(
            [&job["status"], &job["cancelled"], &job["count"]],
            [&json!("done"), &json!(true), &json!(0)]
        );
    }
    blocker.batch_execute("commit").await.unwrap();

    let finished = job(&replica, "replays", json!({"since": SINCE})).await;
    assert_eq!(finished["count"], 1);
    assert_eq!(
        acme.get(&format!("{replays}/{}", id(&own)))
            .await
            .expect(200)["cancelled"],
        true
    );
    replica
        .post(
            &format!("/v1/fleet/jobs/{}/cancel", id(&finished)),
            Value::Null,
        )
        .await
        .refused(409, "CONFLICT");
    assert_eq!(
        replica.list("/v1/audit?action=job.cancelled").await.len(),
        2
    );
}

#[tokio::test]
async fn a_dry_run_that_is_confirmed_many_times_on_two_replicas_gives_one_job() {
    let database = Database::create().await;
    let (first, second) = tokio::join!(
        ControlPlane::start(&database, &[]),
        ControlPlane::start(&database, &[])
    );
    let acme = first.tenant("acme").await;
    acme.webhook_with(json!({"mode": "pull"})).await;
    super::act(
        &acme,
        "cancel",
        &acme
            .delivery(&acme.publish(json!({})).await, "pending")
            .await,
    )
    .await
    .expect(200);
    let count = json!({"since": SINCE, "tenant_ids": ["acme"], "dry_run": true});
    let counted = job(&first, "replays", count.clone()).await;
    let stale = job(&first, "replays", count).await;
    assert_eq!(counted["confirmable"], true);

    let confirm = async |replica: &Api, job: &Value| {
        replica
            .post(&format!("/v1/fleet/jobs/{}/confirm", id(job)), Value::Null)
            .await
    };
    let answers = join_all(
        [&first, &second]
            .repeat(4)
            .into_iter()
            .map(|replica| confirm(replica, &counted)),
    )
    .await;
    let started = Vec::from_iter(answers.into_iter().map(|answer| answer.expect(202)));
    assert_eq!(each("id", &started), [id(&started[0]); 8]);
    let real = done(&second, &started[0]).await;
    assert_eq!(
        [&real["count"], &real["until"], &real["tenant_ids"]],
        [&json!(1), &counted["until"], &json!(["acme"])]
    );
    let counted = done(&second, &counted).await;
    assert_eq!(
        [&counted["confirmable"], &counted["confirmed_as"]],
        [&json!(false), &real["id"]]
    );
    assert_eq!(first.list("/v1/audit?action=replay.created").await.len(), 1);

    confirm(&first, &real).await.refused(409, "CONFLICT");
    database.set_clock(3601).await;
    confirm(&first, &stale).await.refused(409, "CONFLICT");
    assert_eq!(
        confirm(&first, &counted).await.expect(202)["id"],
        real["id"]
    );
}

#[tokio::test]
async fn a_paused_webhooks_replays_take_no_step_until_it_is_reactivated_and_their_tenant_can_cancel_them()
 {
    let database = Database::create().await;
    let replica = ControlPlane::start(&database, &[]).await;
    let acme = replica.tenant("acme").await;
    let [kept, deleted] = join_all([(); 2].map(|()| acme.webhook_with(json!({"mode": "pull"}))))
        .await
        .try_into()
        .unwrap();
    acme.publish(json!({})).await;
    for delivery in acme.list("/v1/deliveries").await {
        super::act(&acme, "cancel", &delivery).await.expect(200);
    }
    database
        .execute("alter table shard.jobs alter run_at set default 1e15")
        .await;
    let path = |webhook| format!("/v1/webhooks/{}", id(webhook));
    let mut replays = vec![];
    for webhook in [&kept, &kept, &deleted] {
        let list = format!("{}/replays", path(webhook));
        replays.push(format!(
            "{list}/{}",
            id(&acme.post(&list, json!({"since": SINCE})).await.expect(202))
        ));
    }
    for webhook in [&kept, &deleted] {
        acme.patch(&path(webhook), json!({"status": "paused"}))
            .await
            .expect(200);
    }
    database.execute("update shard.jobs set run_at = 0").await;
    let unscheduled = "select count(*) from shard.jobs where run_at is null and not done";
    eventually("none has a next step", async || {
        database.count(unscheduled).await == 3
    })
    .await;
    assert_eq!(acme.get(&replays[0]).await.expect(200)["status"], "running");

    let cancel = async |replay: &str| acme.post(&format!("{replay}/cancel"), Value::Null).await;
    for _ in 0..2 {
        let replay = cancel(&replays[0]).await.expect(200);
        assert_eq!(
            [&replay["status"], &replay["cancelled"]],
            [&json!("done"), &json!(true)]
        );
    }
    cancel(&replays[1].replace(id(&kept), id(&deleted)))
        .await
        .refused(404, "NOT_FOUND");
    acme.patch(&path(&kept), json!({"status": "active"}))
        .await
        .expect(200);
    acme.delete(&path(&deleted)).await.expect(204);
    assert_eq!(
        acme.get_when(&replays[1], |replay| replay["status"] == "done")
            .await["replayed"],
        1
    );
    assert_eq!(acme.get(&replays[0]).await.expect(200)["replayed"], 0);
    eventually("all are done", async || {
        database.count(unscheduled).await == 0
    })
    .await;
    cancel(&replays[1]).await.refused(409, "CONFLICT");
    assert_eq!(
        acme.list("/v1/audit?action=replay.cancelled").await.len(),
        1
    );
}
