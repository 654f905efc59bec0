//! The catalog as an OpenAPI document.

use malote_harness::*;
use serde_json::{Value, json};

use super::{order, put};

#[tokio::test]
async fn the_document_describes_the_bodies_that_a_tenant_really_gets() {
    let malote = Malote::start().await;
    assert_eq!(
        malote.get("/v1/catalog/openapi.json").await.expect(200)["webhooks"],
        json!({})
    );
    put(&malote, "orders/create", order()).await.expect(200);
    // It would have the same name in a generated program, and has a definition of the same name.
    let twin = json!({"$id": "urn:twin", "$ref": "#text", "$defs": {"line item": {"$anchor": "text", "type": "string"}}});
    put(
        &malote,
        "orders.create",
        json!({"schema": twin, "example": "x", "deprecated": true}),
    )
    .await
    .expect(200);

    for body in ["event", "trace", "data"] {
        let tenant = malote.tenant_with_policy(body, json!({"body": body})).await;
        let receiver = Receiver::start().await;
        tenant.webhook(&receiver).await;
        let document = tenant.get("/v1/catalog/openapi.json").await.expect(200);
        assert_eq!(document["openapi"], "3.1.0");
        assert_eq!(
            document["webhooks"]["orders.create"]["post"]["deprecated"],
            true
        );
        assert_eq!(
            document == malote.get("/v1/catalog/openapi.json").await.expect(200),
            body == "event"
        );

        for (name, good) in [
            ("orders/create", order()["example"].take()),
            ("orders.create", json!("x")),
        ] {
            let content =
                &document["webhooks"][name]["post"]["requestBody"]["content"]["application/json"];
            let schema =
                json!({"$ref": content["schema"]["$ref"], "components": document["components"]});
            let schema = jsonschema::validator_for(&schema).unwrap();
            assert!(schema.is_valid(&content["example"]), "{content}");
            for (data, is_valid) in [
                (good, true),
                (json!({"items": [{"amount": 1, "parts": [{}]}]}), false),
            ] {
                let event = tenant.publish(json!({"type": name, "data": data})).await;
                receiver.received_all(&[event]).await;
                let sent: Value = receiver.requests().last().unwrap().json();
                assert_eq!(schema.is_valid(&sent), is_valid, "{body}: {sent}");
            }
        }
    }
}
