//! "We never got it": stored events, their explanation, and backfill.

use malote_harness::*;
use serde_json::json;

use super::{assert_has, command, exits, json, json_lines, run};

#[tokio::test]
async fn explain_says_why_a_webhook_never_got_an_event_and_its_advice_works() {
    let malote = Malote::start().await;
    let receiver = Receiver::start().await;
    let acme = malote.tenant_with_policy("acme", json!({})).await;
    let crm = acme
        .webhook_with(json!({"name": "CRM", "url": receiver.url(), "events": ["deal.won"]}))
        .await;
    acme.publish(json!({"id": "dropped", "type": "deal.lost"}))
        .await;
    for line in [
        "delivery explain dropped",
        "delivery explain dropped -t acme",
        "event get dropped",
    ] {
        assert_has(
            &exits(3, command(&malote, line).run().await).stderr,
            &["never published", "keep_unmatched"],
        );
    }

    assert_eq!(
        json(&malote, "policy update acme --keep-unmatched").await["keep_unmatched"],
        true
    );
    acme.publish(
        json!({"id": "lost", "type": "deal.lost", "subject": "ana", "data": {"why": "price"}}),
    )
    .await;
    acme.publish_all([
        json!({"id": "lead", "type": "lead.new"}),
        json!({"id": "won"}),
    ])
    .await;
    acme.delivery("won", "succeeded").await;
    assert_eq!(
        json(&malote, "event list -t acme").await,
        acme.get("/v1/events").await.body
    );
    assert_eq!(
        run(
            &malote,
            "event list -t acme --type deal.* --subject ana --since 1h"
        )
        .await
        .lines()
        .count(),
        1 + 1
    );
    assert_eq!(
        json(&malote, "event get lost").await,
        acme.get("/v1/events/lost").await.body
    );
    assert_has(
        &run(&malote, "event get lost").await,
        &["not_subscribed", r#"{"why":"price"}"#],
    );
    assert_has(
        &run(&malote, "delivery explain won").await,
        &["for acme", "delivered"],
    );

    let explained = run(&malote, "delivery explain lost").await;
    assert_has(&explained, &["CRM", "deal.won", "deal.lost"]);
    assert_eq!(
        json_lines(&run(&malote, "delivery explain lost --json").await)[0]["reason"],
        "not_subscribed"
    );
    run(&malote, &format!("webhook update {} --events *", id(&crm))).await;
    let advice = explained
        .split('`')
        .find_map(|part| part.strip_prefix("malote "))
        .unwrap();
    assert_has(
        &run(&malote, &format!("{advice} --dry-run")).await,
        &["2 events"],
    );
    assert_has(
        &run(&malote, &format!("{advice} --event-type deal.*")).await,
        &["1 event"],
    );
    acme.delivery("lost", "succeeded").await;

    let other = malote.tenant("other").await;
    other.webhook(&receiver).await;
    other.publish(json!({"id": "won"})).await;
    assert_has(
        &run(&malote, "delivery explain won").await,
        &["for acme", "for other"],
    );
    assert_has(
        &exits(2, command(&malote, "event get won").run().await).stderr,
        &["--tenant", "other"],
    );
}
