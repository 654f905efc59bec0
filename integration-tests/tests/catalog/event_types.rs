//! Writing and reading event types.

use serde_json::{Value, json};

use super::{assert_refused, order, put, replica};

#[tokio::test]
async fn a_put_changes_the_fields_that_it_names_and_a_repeat_writes_nothing() {
    let malote = replica().await;
    let path = "/v1/event-types/orders%2Fcreate";
    malote
        .put(&format!("{path}?validate_only=true"), order())
        .await
        .expect(200);
    malote.get(path).await.refused(404, "NOT_FOUND");

    let created = put(&malote, "orders/create", order()).await.expect(200);
    assert_eq!(
        (&created["name"], &created["schema"]),
        (&json!("orders/create"), &order()["schema"])
    );
    assert_eq!(malote.put(path, order()).await.expect(200), created);
    assert_eq!(
        malote.put(path, created.clone()).await.expect(200),
        created,
        "an answer can be sent back"
    );

    let changed = malote
        .put(path, json!({"deprecated": true, "description": null}))
        .await
        .expect(200);
    assert_eq!(
        (&changed["deprecated"], &changed["description"]),
        (&json!(true), &Value::Null)
    );
    assert_eq!(
        malote.get(path).await.expect(200)["example"],
        order()["example"]
    );

    let bad = json!({"example": {"items": [{"amount": 1, "parts": [{"amount": "2"}]}]}});
    assert_refused(
        malote.put(path, bad).await,
        "example",
        "example.items[0].parts[0].amount breaks the schema",
    );
    assert_refused(
        malote
            .put(path, json!({"schema": {"required": ["id"]}}))
            .await,
        "example",
        "example.id",
    );
    assert_refused(put(&malote, "deal.*", json!({})).await, "name", "cannot be");

    malote.delete(path).await.expect(204);
    malote.delete(path).await.refused(404, "NOT_FOUND");
    let audit = malote.list("/v1/audit?action=event_type.*").await;
    let actions = Vec::from_iter(audit.iter().map(|entry| entry["action"].as_str().unwrap()));
    assert_eq!(
        actions,
        [
            "event_type.deleted",
            "event_type.updated",
            "event_type.created"
        ]
    );
    assert!(
        !json!(audit).to_string().contains("amount"),
        "the audit has no example or schema"
    );
}

#[tokio::test]
async fn only_the_admin_writes_and_whoever_reads_webhooks_reads() {
    let malote = replica().await;
    malote.tenant("acme").await;
    put(&malote, "deal.won", json!({})).await.expect(200);
    for (key, status) in [
        (
            json!({"tenant_id": "acme", "scopes": ["read:webhooks", "write:webhooks"]}),
            200,
        ),
        (json!({"scopes": ["read:webhooks", "write:tenants"]}), 200),
        (
            json!({"tenant_id": "acme", "scopes": ["publish:events"]}),
            403,
        ),
    ] {
        let key = malote.with_token(
            malote.post("/v1/keys", key).await.expect(201)["key"]
                .as_str()
                .unwrap(),
        );
        for path in [
            "/v1/event-types",
            "/v1/event-types/deal.won",
            "/v1/catalog/openapi.json",
        ] {
            key.get(path).await.expect(status);
        }
        put(&key, "deal.won", json!({}))
            .await
            .refused(403, "FORBIDDEN");
        key.delete("/v1/event-types/deal.won")
            .await
            .refused(403, "FORBIDDEN");
    }
}

#[tokio::test]
async fn a_page_of_large_types_ends_early_and_the_next_goes_on() {
    let malote = replica().await;
    let names = Vec::from_iter((10..22).map(|n| format!("large.{n}")));
    for name in &names {
        put(&malote, name, json!({"example": "x".repeat(250_000)}))
            .await
            .expect(200);
    }
    let first = malote.get("/v1/event-types").await.expect(200);
    let rest = malote
        .get(&format!(
            "/v1/event-types?cursor={}",
            first["next_cursor"].as_str().unwrap()
        ))
        .await
        .expect(200);
    let listed = [&first, &rest]
        .into_iter()
        .flat_map(|page| page["data"].as_array().unwrap());
    assert_eq!(
        Vec::from_iter(listed.map(|it| it["name"].as_str().unwrap())),
        names
    );
    assert_eq!(rest["next_cursor"], Value::Null);
    assert_eq!(
        malote.get("/v1/event-types?limit=1").await.expect(200)["next_cursor"],
        "large.10"
    );
}

#[tokio::test]
async fn changes_that_race_all_take_effect() {
    let malote = replica().await;
    let changes = [
        json!({"description": "Won."}),
        json!({"example": 1}),
        json!({"schema": true}),
        json!({"deprecated": true}),
    ];
    futures_util::future::join_all(
        changes
            .iter()
            .map(|change| put(&malote, "deal.won", change.clone())),
    )
    .await;
    let stored = malote.get("/v1/event-types/deal.won").await.expect(200);
    for (field, value) in changes
        .iter()
        .flat_map(|change| change.as_object().unwrap())
    {
        assert_eq!(&stored[field], value);
    }
    assert_eq!(
        malote
            .list("/v1/audit?action=event_type.created")
            .await
            .len(),
        1
    );
}
