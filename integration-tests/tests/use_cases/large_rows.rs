//! What is read by the row is bounded in bytes too, and still nothing is passed over.

use std::collections::BTreeSet;

use malote_harness::*;
use serde_json::{Value, json};

/// Reads a whole list at the largest limit. Gives the ids, and the number of pages.
async fn walk(tenant: &Api, list: &str) -> (Vec<String>, usize) {
    let mut ids = Vec::new();
    let mut pages = 0;
    let mut cursor = Some(String::new());
    while let Some(after) = cursor {
        let page = tenant
            .get(&format!("{list}?limit=250{after}"))
            .await
            .expect(200);
        ids.extend(
            page["data"]
                .as_array()
                .unwrap()
                .iter()
                .map(|row| id(row).to_owned()),
        );
        cursor = page["next_cursor"]
            .as_str()
            .map(|cursor| format!("&cursor={cursor}"));
        pages += 1;
    }
    (ids, pages)
}

#[tokio::test]
async fn large_webhooks_come_in_short_pages() {
    let replica = Malote::start().await;
    let receiver = Receiver::start().await;
    let acme = replica.tenant("acme").await;
    for _ in 0..12 {
        acme.webhook(&receiver).await;
    }
    let (all, _) = walk(&acme, "/v1/webhooks").await;
    // Fewer and larger than the API lets them be, to keep the test quick.
    let inflate = "update shard.webhooks set events = array[repeat('a', 1 << 20)]";
    replica.database.execute(inflate).await;
    assert_eq!(walk(&acme, "/v1/webhooks").await, (all, 2));
}

#[tokio::test]
async fn long_histories_are_listed_replayed_and_erased_a_part_at_a_time() {
    let malote = Malote::start().await;
    let receiver = Receiver::script([Reply::status(500).body("no")]).await;
    let acme = malote
        .tenant_with_policy("acme", json!({"retry_delays_ms": [], "breaker": null}))
        .await;
    let webhook = format!("/v1/webhooks/{}", id(&acme.webhook(&receiver).await));
    let drained = async || {
        acme.get_when(&webhook, |webhook| webhook["stats"]["pending"] == 0)
            .await
    };
    let job = async |path: &str, order: Value| {
        let job = acme.post(path, order).await.expect(202);
        acme.get_when(&format!("{path}/{}", id(&job)), |job| {
            job["status"] == "done"
        })
        .await;
    };
    let events = acme
        .publish_all(vec![json!({"subject": "someone"}); 12])
        .await;
    drained().await;
    let (all, _) = walk(&acme, "/v1/deliveries").await;
    let inflate = r#"update shard.log set history = replace(history, '"no"', '"' || repeat('n', 1 << 20) || '"')"#;
    malote.database.execute(inflate).await;
    assert_eq!(walk(&acme, "/v1/deliveries").await, (all, 2));

    receiver.answer(|_| 200);
    job(
        &format!("{webhook}/replays"),
        json!({"since": "2020-01-01T00:00:00Z"}),
    )
    .await;
    drained().await;
    assert_eq!(receiver.count(), 24);
    assert_eq!(
        BTreeSet::from_iter(&receiver.ids()[12..]),
        BTreeSet::from_iter(&events)
    );

    job("/v1/erasures", json!({"subject": "someone"})).await;
    assert_eq!(
        malote
            .database
            .count("select count(*) from shard.log where length(history) > 1000")
            .await,
        0
    );
}
