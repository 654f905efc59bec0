//! What tenants are told, in their own language.

use malote_harness::{Malote, Receiver, id};
use serde_json::{Value, json};

use super::{each, path};

#[tokio::test]
async fn an_outage_a_recovery_and_a_pause_are_each_told_once_in_the_tenants_language() {
    let malote = Malote::start().await;
    let breaker = json!({"failures": 1, "cooldown_ms": 20, "mode": "hold", "notify": true});
    let acme = malote
        .tenant_with_policy("acme", json!({"retry_delays_ms": [10], "breaker": breaker}))
        .await;
    let receiver = Receiver::script([500, 500, 200]).await;
    let webhook = acme
        .webhook_with(json!({"url": format!("{}/in?token=hush", receiver.url())}))
        .await;
    acme.delivery(&acme.publish(json!({})).await, "succeeded")
        .await;
    malote
        .put("/v1/policies/acme", json!({"breaker": null}))
        .await
        .expect(200);
    receiver.answer(|_| 410);
    acme.publish(json!({})).await;
    acme.get_when(&path(&webhook), |webhook| {
        webhook["paused_reason"] == "gone"
    })
    .await;

    let told = acme.list("/v1/notifications").await;
    assert_eq!(
        each("kind", &told),
        ["webhook.paused", "webhook.recovered", "webhook.failing"]
    );
    assert_eq!(each("webhook_id", &told), [id(&webhook); 3]);
    assert_eq!(
        told[1]["message"],
        format!("The webhook {} is receiving events again.", receiver.url())
    );

    malote.tenant_with("acme", json!({"locale": "pt-BR"})).await;
    acme.patch(&path(&webhook), json!({"name": "CRM"}))
        .await
        .expect(200);
    assert_eq!(
        acme.list("/v1/notifications").await[1]["message"],
        "O webhook “CRM” voltou a receber eventos."
    );

    let read = format!("/v1/notifications/{}/read", id(&told[0]));
    malote
        .tenant("globex")
        .await
        .post(&read, Value::Null)
        .await
        .refused(404, "NOT_FOUND");
    let first_reading = acme.post(&read, Value::Null).await.expect(200);
    assert!(first_reading["read_at"].is_string());
    assert_eq!(
        acme.post(&read, Value::Null).await.expect(200),
        first_reading
    );
    assert_eq!(
        each("kind", &acme.list("/v1/notifications?unread=true").await),
        ["webhook.recovered", "webhook.failing"]
    );
}

#[tokio::test]
async fn an_attempts_error_is_in_the_tenants_language() {
    let malote = Malote::start().await;
    let breaker = json!({"failures": 1, "cooldown_ms": 3_600_000, "mode": "spend"});
    let acme = malote
        .tenant_with_policy(
            "acme",
            json!({"timeout_ms": 1000, "retry_delays_ms": [10], "breaker": breaker}),
        )
        .await;
    let receiver = Receiver::script([malote_harness::Reply::never()]).await;
    acme.webhook(&receiver).await;
    let event = acme.publish(json!({})).await;
    for (locale, errors) in [
        (
            "en",
            [
                "Timeout after 1s",
                "Sending paused after consecutive failures",
            ],
        ),
        (
            "pt-BR",
            ["Timeout após 1s", "Envio pausado após falhas seguidas"],
        ),
    ] {
        malote.tenant_with("acme", json!({"locale": locale})).await;
        assert_eq!(
            each(
                "error",
                acme.delivery(&event, "failed").await["attempts"]
                    .as_array()
                    .unwrap()
            ),
            errors
        );
    }
}
