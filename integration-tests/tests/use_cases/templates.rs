//! Bodies of a webhook's own shape.

use malote_harness::*;
use serde_json::{Value, json};

async fn payload(api: &Api, delivery: &Value) -> Value {
    api.get(&format!("/v1/webhooks/deliveries/{}", id(delivery)))
        .await
        .expect(200)["payload"]
        .take()
}

#[tokio::test]
async fn the_result_is_signed_and_the_log_shows_what_was_sent_until_it_is_erased() {
    let malote = Malote::start().await;
    let acme = malote.fast_tenant("acme").await;
    let receiver = Receiver::start().await;
    let template = json!({"text": "Deal {{data.name}} was won"});
    let webhook = acme
        .webhook_with(json!({"url": receiver.url(), "template": template}))
        .await;
    assert_eq!(webhook["template"], template);
    let event = acme.publish(json!({"data": {"name": "\"A\""}})).await;
    let delivery = acme.delivery(&event, "succeeded").await;
    let sent = r#"{"text":"Deal \"A\" was won"}"#;
    let request = &receiver.requests()[0];
    assert_eq!(request.body, sent);
    let verifier = standardwebhooks::Webhook::new(webhook["secret"].as_str().unwrap()).unwrap();
    verifier.verify(&request.body, &request.headers).unwrap();

    let path = format!("/v1/webhooks/{}", id(&webhook));
    for later in [json!(["{{id}}"]), Value::Null] {
        acme.patch(&path, json!({"template": later}))
            .await
            .expect(200);
        assert_eq!(payload(&acme, &delivery).await, sent);
    }
    acme.publish(json!({})).await;
    assert_eq!(receiver.received(2).await[1].json()["type"], "deal.won");

    let erasure = acme
        .post("/v1/erasures", json!({"event_id": event}))
        .await
        .expect(202);
    acme.get_when(&format!("/v1/erasures/{}", id(&erasure)), |it| {
        it["status"] == "done"
    })
    .await;
    assert_eq!(payload(&acme, &delivery).await, Value::Null);
}

#[tokio::test]
async fn a_result_that_is_too_big_fails_unsent_and_a_corrected_template_reaches_the_delivery() {
    let malote = Malote::start().await;
    let acme = malote
        .tenant_with_policy(
            "acme",
            json!({"retry_delays_ms": [3_600_000], "breaker": null}),
        )
        .await;
    let receiver = Receiver::start().await;
    let webhook = acme
        .webhook_with(json!({"url": receiver.url(), "template": vec!["{{data}}"; 1000]}))
        .await;
    let event = acme.publish(json!({"data": "x".repeat(500_000)})).await;
    let delivery = acme
        .delivery_where(&event, |it| it["attempts_count"] == 1)
        .await;
    let failed = &delivery["attempts"][0];
    assert_eq!(
        (&failed["error_kind"], receiver.count()),
        (&json!("template"), 0)
    );
    assert!(
        failed["error"].as_str().unwrap().contains("2 MiB"),
        "{failed}"
    );

    acme.patch(
        &format!("/v1/webhooks/{}", id(&webhook)),
        json!({"template": {"id": "{{id}}"}}),
    )
    .await
    .expect(200);
    acme.post(
        &format!("/v1/webhooks/deliveries/{}/retry", id(&delivery)),
        json!({}),
    )
    .await
    .expect(200);
    assert_eq!(receiver.received(1).await[0].json(), json!({"id": event}));
}

#[tokio::test]
async fn a_template_is_checked_on_saving_and_previewed_on_an_example_or_an_event() {
    let malote = ControlPlane::start(&Database::create().await, &[]).await;
    let acme = malote.tenant("acme").await;
    let bad = json!({"mode": "pull", "events": ["*"], "template": {"blocks": [{"text": "{{dta.name}}"}]}});
    let error = acme
        .post("/v1/webhooks", bad)
        .await
        .refused(400, "INVALID_ARGUMENT");
    assert!(
        error["field"] == "template"
            && error["message"]
                .as_str()
                .unwrap()
                .contains("at blocks[0].text"),
        "{error}"
    );

    malote
        .put("/v1/event-types/deal.won", json!({"example": {"n": 1}}))
        .await
        .expect(200);
    acme.webhook_with(json!({"mode": "pull"})).await;
    let event = acme.publish(json!({"data": {"n": 2}})).await;
    for (field, value, body) in [
        ("event_type", "deal.won", "deal.won 1"),
        ("event_id", &event, "deal.won 2"),
    ] {
        let request = json!({"template": "{{type}} {{data.n}}", field: value});
        assert_eq!(
            acme.post("/v1/templates/preview", request)
                .await
                .expect(200)["body"],
            json!(body).to_string()
        );
    }
    let request = json!({"template": "{{data}}", "event_id": event});
    malote
        .tenant("rival")
        .await
        .post("/v1/templates/preview", request)
        .await
        .refused(404, "NOT_FOUND");
}
