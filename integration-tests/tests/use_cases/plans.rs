//! What a tenant's plan allows.

use futures_util::future::join_all;
use malote_harness::{ControlPlane, Database};
use serde_json::json;

use super::{each, path, replica, set_status, unsent};

#[tokio::test]
async fn creations_that_race_stop_exactly_at_the_limit() {
    let database = Database::create().await;
    let replicas = [
        ControlPlane::start(&database, &[]).await,
        ControlPlane::start(&database, &[]).await,
    ];
    let acme = replicas[0]
        .tenant_with("acme", json!({"max_endpoints": 3}))
        .await;
    let create = async |racer: usize| {
        replicas[racer % 2]
            .for_tenant("acme")
            .post("/v1/webhooks", unsent(json!({})))
            .await
    };
    let mut statuses: Vec<_> = join_all((0..8).map(create))
        .await
        .iter()
        .map(|answer| answer.status)
        .collect();
    statuses.sort();
    assert_eq!(statuses, [201, 201, 201, 403, 403, 403, 403, 403]);

    let webhook = &acme.list("/v1/webhooks").await[0];
    set_status(&acme, webhook, "paused").await.expect(200);
    create(0).await.refused(403, "PLAN_LIMIT");
    acme.delete(&path(webhook)).await.expect(204);
    create(1).await.expect(201);
}

#[tokio::test]
async fn a_lowered_limit_pauses_nothing_but_bounds_reactivation() {
    let malote = replica().await;
    let acme = malote.tenant("acme").await;
    let first = acme.webhook_with(unsent(json!({}))).await;
    let second = acme.webhook_with(unsent(json!({}))).await;
    malote
        .tenant_with("acme", json!({"max_endpoints": 1}))
        .await;
    assert_eq!(
        each("status", &acme.list("/v1/webhooks").await),
        ["active", "active"]
    );
    set_status(&acme, &first, "active").await.expect(200);

    set_status(&acme, &first, "paused").await.expect(200);
    acme.patch(&path(&first), json!({"status": "active", "name": "lost"}))
        .await
        .refused(403, "PLAN_LIMIT");
    set_status(&acme, &second, "paused").await.expect(200);
    assert_eq!(
        set_status(&acme, &first, "active").await.expect(200)["name"],
        json!(null)
    );
}

#[tokio::test]
async fn a_lost_plan_pauses_and_keeps_what_is_pending_and_its_return_reactivates_nothing() {
    let malote = replica().await;
    for (tenant, loss) in [
        ("acme", json!({"webhooks_enabled": false})),
        ("globex", json!({"max_endpoints": 0})),
    ] {
        let api = malote.tenant(tenant).await;
        let webhook = api.webhook_with(unsent(json!({}))).await;
        let event = api.publish(json!({})).await;

        malote.tenant_with(tenant, loss).await;
        assert_eq!(
            api.get(&path(&webhook)).await.expect(200)["paused_reason"],
            "plan"
        );
        let meanwhile = api
            .post("/v1/events", json!({"type": "deal.won", "data": 1}))
            .await
            .expect(202);
        assert_eq!(meanwhile["reason"], "paused");
        api.post("/v1/webhooks", unsent(json!({})))
            .await
            .refused(403, "PLAN_LIMIT");
        set_status(&api, &webhook, "active")
            .await
            .refused(403, "PLAN_LIMIT");

        malote
            .tenant_with(
                tenant,
                json!({"webhooks_enabled": true, "max_endpoints": 1}),
            )
            .await;
        assert_eq!(
            api.get(&path(&webhook)).await.expect(200)["status"],
            "paused"
        );
        assert_eq!(
            set_status(&api, &webhook, "active").await.expect(200)["paused_reason"],
            json!(null)
        );
        assert_eq!(
            each("kind", &api.list("/v1/notifications").await),
            ["webhook.paused"]
        );
        assert_eq!(
            each("event_id", &api.list("/v1/deliveries?status=pending").await),
            [&event]
        );
    }
}

#[tokio::test]
async fn whatever_drops_deliveries_says_how_many() {
    let malote = replica().await;
    let acme = malote.tenant_with_policy("acme", json!({})).await;
    let [held, paused, deleted] = [(); 3].map(|()| acme.webhook_with(unsent(json!({}))));
    let held = held.await;
    let paused = paused.await;
    let deleted = deleted.await;
    acme.publish_all(vec![json!({}); 3]).await;
    set_status(&acme, &held, "paused").await.expect(200);

    malote
        .put("/v1/policies/acme", json!({"while_paused": "drop"}))
        .await
        .expect(200);
    let told = acme
        .get_when("/v1/notifications", |page| page["data"][0].is_object())
        .await["data"]
        .take();
    assert_eq!(
        (&told[0]["kind"], &told[0]["dropped"], &told[1]),
        (&json!("deliveries.dropped"), &json!(3), &json!(null))
    );

    let warning = set_status(&acme, &paused, "paused").await.expect(200)["warnings"][0].take();
    assert!(
        warning
            .as_str()
            .unwrap()
            .starts_with("3 pending deliveries were cancelled"),
        "{warning}"
    );
    acme.delete(&path(&deleted)).await.expect(204);
    assert_eq!(
        acme.list("/v1/audit?action=webhook.deleted").await[0]["changes"]["cancelled_deliveries"]["to"],
        3
    );
}

#[tokio::test]
async fn a_default_policy_that_is_missing_refuses_only_the_tenants_that_need_it() {
    let malote = ControlPlane::start(&Database::create().await, &["--default-policy", "pro"]).await;
    let refusal = malote
        .put("/v1/tenants/acme", json!({}))
        .await
        .refused(400, "INVALID_ARGUMENT");
    assert!(
        refusal["message"]
            .as_str()
            .unwrap()
            .contains(r#""pro", which --default-policy names"#),
        "{refusal}"
    );
    malote
        .tenant_with("globex", json!({"policy": "paced"}))
        .await;
    malote.put("/v1/policies/pro", json!({})).await.expect(200);
    assert_eq!(
        malote.put("/v1/tenants/acme", json!({})).await.expect(200)["policy"],
        "pro"
    );
}
