//! The views over all tenants.

use malote_harness::*;
use serde_json::{Value, json};

#[tokio::test]
async fn the_fleets_deliveries_are_all_tenants_own_lists_merged() {
    let malote = Malote::start().await;
    let receiver = Receiver::answering(|request| match request.header("malote-event-type") {
        "deal.won" => 200,
        "deal.lost" => 422,
        _ => 500,
    })
    .await;
    malote
        .put(
            "/v1/policies/slow",
            json!({"retry_delays_ms": [3_600_000], "breaker": null}),
        )
        .await
        .expect(200);
    let tenants = Vec::from_iter((0..7).map(|n| format!("t{n}")));
    for (n, tenant) in tenants.iter().enumerate() {
        let tenant = malote.tenant_with(tenant, json!({"policy": "slow"})).await;
        for _ in 0..=n % 2 {
            tenant.webhook(&receiver).await;
        }
    }
    // In one batch, several tenants' deliveries have the same seq.
    for (round, kind) in ["deal.won", "deal.lost", "lead.new"]
        .into_iter()
        .enumerate()
    {
        let event = |tenant| json!({"tenant_id": tenant, "id": format!("e{round}"), "type": kind, "ordering_key": "k"});
        malote.publish_all(tenants.iter().map(event)).await;
    }
    let generated = malote.for_tenant("t3").publish(json!({})).await;
    receiver.received(32).await;
    malote
        .get_when("/v1/fleet", |fleet| {
            fleet["in_flight"] == 0 && fleet["due"] == 0
        })
        .await;
    let one = malote.for_tenant("t1").delivery("e1", "failed").await;

    let by_own_id = format!("search={}", id(&one));
    let by_generated = format!("event_id={generated}");
    let since = format!("since={}", one["created_at"].as_str().unwrap());
    let filters = [
        "",
        "status=failed",
        "status=pending",
        "status=succeeded",
        "errors_only=true",
        "not_arrived=true",
    ];
    let searches = [
        "event_type=deal.*",
        "event_id=e1",
        "ordering_key=k&status=failed",
        "search=e2",
        "search=k",
    ];
    for query in filters
        .into_iter()
        .chain(searches)
        .chain([&*by_own_id, &by_generated, &since])
    {
        let mut own = vec![];
        for tenant in &tenants {
            own.extend(
                malote
                    .for_tenant(tenant)
                    .list(&format!("/v1/deliveries?{query}"))
                    .await,
            );
        }
        own.sort_by(|a, b| id(b).cmp(id(a)));
        assert!(!own.is_empty(), "{query}");
        let all = malote
            .list_all(&format!("/v1/fleet/deliveries?limit=4&{query}"))
            .await;
        assert_eq!(
            (each("id", &all), each("tenant_id", &all)),
            (each("id", &own), each("tenant_id", &own)),
            "{query}"
        );
    }
    assert_eq!(
        malote.list("/v1/fleet/deliveries?tenant_id=t0").await.len(),
        3
    );
    let of_webhook = format!(
        "/v1/fleet/deliveries?webhook_id={}",
        one["webhook_id"].as_str().unwrap()
    );
    assert_eq!(malote.list(&of_webhook).await.len(), 3);

    malote.tenant_with("t5", json!({"name": "Acme Inc"})).await;
    for (text, kind, tenant) in [
        (id(&one), "delivery", "t1"),
        (one["webhook_id"].as_str().unwrap(), "webhook", "t1"),
        (&generated, "event", "t3"),
        ("t2", "tenant", "t2"),
        ("%20acme", "tenant", "t5"),
    ] {
        let hits = malote.list(&format!("/v1/fleet/search?text={text}")).await;
        assert_eq!(
            (each("kind", &hits), each("tenant_id", &hits)),
            (vec![kind], vec![tenant]),
            "{text}"
        );
    }
    assert_eq!(
        malote.list("/v1/fleet/search?text=e0").await.len(),
        tenants.len()
    );
    let by_name = malote.list_all("/v1/tenants?by_name=true&limit=1").await;
    assert_eq!(
        each("id", &by_name),
        ["t5", "t0", "t1", "t2", "t3", "t4", "t6"]
    );
}

#[tokio::test]
async fn failing_webhooks_are_listed_with_their_cause_until_they_recover() {
    let mut malote = Malote::start().await;
    let acme = malote
        .tenant_with_policy(
            "acme",
            json!({"retry_delays_ms": [3_600_000], "breaker": null}),
        )
        .await;
    let (down, gone, shaky) = tokio::join!(
        Receiver::script([503]),
        Receiver::script([410]),
        Receiver::script([500, 200])
    );
    let failing = acme.webhook(&down).await;
    let paused = acme.webhook(&gone).await;
    acme.webhook(&shaky).await;
    acme.patch(
        &format!("/v1/webhooks/{}", id(&paused)),
        json!({"events": ["first"]}),
    )
    .await
    .expect(200);
    let first = acme
        .delivery_where(&acme.publish(json!({"type": "first"})).await, |_| true)
        .await;
    acme.publish_all(vec![json!({}); 2]).await;

    let listed = malote
        .get_when("/v1/fleet/failing", |page| page["data"][1].is_object())
        .await["data"]
        .take();
    let facts = |row: &Value| {
        json!([
            row["webhook_id"],
            row["paused"],
            row["last_cause"]["status_code"],
            row["pending"]
        ])
    };
    let expected = [
        json!([failing["id"], false, 503, 3]),
        json!([paused["id"], true, 410, 1]),
    ];
    assert_eq!(
        Vec::from_iter(listed.as_array().unwrap().iter().map(facts)),
        expected
    );
    assert!(listed[0]["since"].as_str() >= first["created_at"].as_str());

    let ops = malote.control_plane.process.ops().await;
    eventually("the gauge counts what is stuck", async || {
        ops.metric("malote_deliveries_pending").await == Some(5.0)
    })
    .await;
    let events = |page: &Value| {
        page["data"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|it| it["events"].as_u64())
            .sum::<u64>()
    };
    malote
        .get_when("/v1/fleet/activity", |page| events(page) == 3)
        .await;

    down.answer(|_| 200);
    acme.publish(json!({})).await;
    malote
        .get_when("/v1/fleet/failing", |page| page["data"][1].is_null())
        .await;
}
