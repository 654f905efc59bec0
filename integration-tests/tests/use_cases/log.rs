//! Finding deliveries.

use malote_harness::{Api, Malote, Receiver, id};
use serde_json::{Value, json};

use super::{each, path, replica, set_status, unsent};

/// Every row of a list, over all its pages.
async fn walk(tenant: &Api, query: &str) -> Vec<Value> {
    let mut rows = Vec::new();
    let mut cursor = String::new();
    loop {
        let page = tenant.get(&format!("{query}{cursor}")).await.expect(200);
        rows.extend(page["data"].as_array().unwrap().iter().cloned());
        let Some(next) = page["next_cursor"].as_str() else {
            return rows;
        };
        cursor = format!("&cursor={next}");
    }
}

#[tokio::test]
async fn each_filter_finds_exactly_its_deliveries_at_any_page_size() {
    let malote = Malote::start().await;
    let policy = json!({"retry_delays_ms": [3_600_000], "breaker": null, "ordering": "none"});
    let acme = malote.tenant_with_policy("acme", policy).await;
    let receiver =
        Receiver::answering(|request| request.json()["data"].as_u64().unwrap() as u16).await;
    let webhooks = [
        acme.webhook(&receiver).await,
        acme.webhook(&receiver).await,
        acme.webhook(&receiver).await,
    ];
    let statuses = [200, 422, 500];
    let types = ["deal.won", "deal.lost"];
    let keys = ["x", "y", "x", "", "é /"];
    let event = |n: usize| json!({"data": statuses[n % 3], "type": types[n % 2], "ordering_key": keys[n % 5]});
    let events = acme.publish_all((0..12).map(event)).await;
    let attempted = |page: &Value| {
        page["data"]
            .as_array()
            .unwrap()
            .iter()
            .all(|delivery| delivery["attempts_count"] == 1)
    };
    acme.get_when("/v1/deliveries", attempted).await;
    acme.delete(&path(&webhooks[2])).await.expect(204);

    let all = acme.list("/v1/deliveries").await;
    assert_eq!(
        each("event_id", &all),
        events
            .iter()
            .rev()
            .flat_map(|id| [id; 3])
            .collect::<Vec<_>>()
    );
    let filters: [&[(&str, &str)]; 10] = [
        &[],
        &[("status", "pending")],
        &[("status", "succeeded")],
        &[("status", "cancelled")],
        &[("status", "failed"), ("event_type", "deal.won")],
        &[("event_type", "deal.lost")],
        &[("event_id", &events[4])],
        &[("event_id", &events[0]), ("ordering_key", "x")],
        &[("ordering_key", "é /")],
        &[("ordering_key", "x"), ("status", "pending")],
    ];
    for filter in filters {
        let query: String = filter
            .iter()
            .map(|(field, value)| format!("&{field}={value}"))
            .collect();
        let mut wanted = all.clone();
        wanted.retain(|delivery| {
            filter
                .iter()
                .all(|(field, value)| delivery[field] == *value)
        });
        assert!(!wanted.is_empty(), "{query}");
        for limit in [2, 50] {
            assert_eq!(
                walk(&acme, &format!("/v1/deliveries?limit={limit}{query}")).await,
                wanted,
                "{query}"
            );
        }
        wanted.retain(|delivery| delivery["webhook_id"] == id(&webhooks[1]));
        assert_eq!(
            walk(
                &acme,
                &format!("{}/deliveries?limit=1{query}", path(&webhooks[1]))
            )
            .await,
            wanted,
            "{query}"
        );
    }
    assert_eq!(acme.list("/v1/deliveries?errors_only=true").await.len(), 24);
    assert_eq!(
        acme.list(&format!(
            "/v1/deliveries?event_id={}&ordering_key=y",
            events[0]
        ))
        .await
        .len(),
        0
    );
}

#[tokio::test]
async fn a_rare_event_type_is_found_behind_many_others() {
    let malote = replica().await;
    let acme = malote.tenant("acme").await;
    acme.webhook_with(unsent(json!({}))).await;
    let rare = acme.publish(json!({"type": "rare"})).await;
    acme.publish_all(vec![json!({}); 1000]).await;
    assert_eq!(
        each(
            "event_id",
            &walk(&acme, "/v1/deliveries?limit=1&event_type=rare").await
        ),
        [rare]
    );
}

#[tokio::test]
async fn what_a_pause_drops_reads_as_cancelled_at_once() {
    let malote = replica().await;
    let acme = malote
        .tenant_with("acme", json!({"policy": "ordered"}))
        .await;
    let webhook = acme.webhook_with(unsent(json!({}))).await;
    for _ in 0..4 {
        acme.publish_all(vec![json!({"ordering_key": "chat"}); 1000])
            .await;
    }
    assert_eq!(
        set_status(&acme, &webhook, "paused").await.expect(200)["stats"]["pending"],
        0
    );
    assert_eq!(
        each(
            "cancel_reason",
            &acme.list("/v1/deliveries?status=cancelled&limit=2").await
        ),
        ["paused"; 2]
    );

    set_status(&acme, &webhook, "active").await.expect(200);
    acme.publish_all(["head", "next"].map(|id| json!({"id": id, "ordering_key": "chat"})))
        .await;
    let pending = walk(&acme, "/v1/deliveries?status=pending").await;
    assert_eq!(each("event_id", &pending), ["next", "head"]);
    assert_eq!(each("blocked_by", &pending), [id(&pending[1]), ""]);
}

#[tokio::test]
async fn a_finished_delivery_keeps_the_url_that_it_went_to() {
    let malote = Malote::start().await;
    let acme = malote.tenant("acme").await;
    let receiver = Receiver::start().await;
    let webhook = acme.webhook(&receiver).await;
    let urls = ["old", "new", "newest"].map(|name| format!("{}/{name}", receiver.url()));
    for url in &urls {
        acme.patch(&path(&webhook), json!({"url": url}))
            .await
            .expect(200);
        acme.delivery(&acme.publish(json!({})).await, "succeeded")
            .await;
    }
    assert_eq!(
        each("url", &acme.list("/v1/deliveries").await),
        [&urls[2], &urls[1], &urls[0]]
    );
}
