//! Lists: newest first, with nothing skipped or repeated.

use malote_harness::*;
use serde_json::{Value, json};

use super::{URL, replica, webhook};

/// One field of every item of a list, read two at a time. `between` runs after each page.
async fn walk(api: &Api, path: &str, field: &str, between: impl AsyncFn()) -> Vec<Value> {
    let mut seen = Vec::new();
    let mut cursor = String::new();
    loop {
        let page = api
            .get(&format!("{path}&limit=2&cursor={cursor}"))
            .await
            .expect(200);
        let items = page["data"].as_array().unwrap();
        assert!((1..=2).contains(&items.len()), "{page}");
        seen.extend(items.iter().map(|item| item[field].clone()));
        let Some(next) = page["next_cursor"].as_str() else {
            return seen;
        };
        cursor = next.to_owned();
        between().await;
    }
}

#[tokio::test]
async fn deliveries_are_paged_newest_first_while_new_ones_arrive() {
    let (_replica, acme) = replica().await;
    let path = webhook(&acme).await;
    let mut events = acme.publish_all(vec![json!({}); 8]).await;
    events.reverse();
    // Finished deliveries are kept apart from pending ones, and the list must weave the two.
    for delivery in acme.list("/v1/deliveries").await.iter().step_by(3) {
        acme.post(
            &format!("/v1/webhooks/deliveries/{}/cancel", id(delivery)),
            Value::Null,
        )
        .await
        .expect(200);
    }
    assert_eq!(
        walk(
            &acme,
            &format!("{path}/deliveries?"),
            "event_id",
            async || ()
        )
        .await,
        events
    );
    let publish = async || drop(acme.publish(json!({})).await);
    assert_eq!(
        walk(
            &acme,
            "/v1/deliveries?since=2020-01-01T00:00:00Z",
            "event_id",
            publish
        )
        .await,
        events
    );
}

#[tokio::test]
async fn since_is_inclusive_until_is_exclusive_and_a_page_has_50() {
    let (_replica, acme) = replica().await;
    webhook(&acme).await;
    acme.publish(json!({})).await;
    let at = acme.list("/v1/deliveries").await[0]["created_at"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_eq!(
        acme.list(&format!("/v1/deliveries?since={at}")).await.len(),
        1
    );
    assert_eq!(
        acme.list(&format!("/v1/deliveries?until={at}")).await.len(),
        0
    );

    acme.publish_all(vec![json!({}); 260]).await;
    assert_eq!(acme.list("/v1/deliveries").await.len(), 50);
    assert_eq!(acme.list("/v1/deliveries?limit=250").await.len(), 250);
}

#[tokio::test]
async fn configuration_is_paged_newest_first() {
    let (replica, acme) = replica().await;
    for name in ["m", "z", "a", "q"] {
        replica.tenant_with_policy(name, json!({})).await;
        replica
            .post("/v1/keys", json!({"name": name}))
            .await
            .expect(201);
        acme.webhook_with(json!({"url": URL, "name": name})).await;
    }
    for (path, field) in [
        ("tenants", "id"),
        ("policies", "name"),
        ("keys", "name"),
        ("webhooks", "name"),
    ] {
        let seen = walk(&acme, &format!("/v1/{path}?"), field, async || ()).await;
        assert_eq!(seen[..4], ["q", "a", "z", "m"], "{path}");
        assert_eq!(
            seen.len(),
            acme.list(&format!("/v1/{path}")).await.len(),
            "{path}"
        );
    }
}
