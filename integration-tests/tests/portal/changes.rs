//! A webhook's history of changes, and what a support link sees.

use malote_harness::*;
use serde_json::json;

use super::{Viewer, page_of, says};

#[tokio::test]
async fn a_change_is_shown_with_its_credential_and_only_an_asked_reveal_is_one() {
    let malote = Malote::start().await;
    let acme = malote.tenant("acme").await;
    let receiver = Receiver::start().await;
    let webhook = acme
        .webhook_with(json!({"id": "acme", "url": receiver.url(), "name": "Old"}))
        .await;
    let page = page_of(&webhook);
    let actor = "<b>the platform’s admin token";
    let viewer = Viewer::open(&malote, "acme", json!({"actor": actor})).await;
    let settings = format!("{page}/settings");
    let url = format!("{}/in-path", receiver.url());
    viewer
        .submit(
            &settings,
            &[
                ("name", "New"),
                ("url", &url),
                ("header_name", "X-Key"),
                ("header_value", "in-header"),
            ],
        )
        .await;
    viewer
        .submit(&format!("{page}/test"), &[("back", &settings)])
        .await;
    viewer
        .submit(&format!("{page}/pause"), &[("back", &settings)])
        .await;
    for path in ["", "/settings", "/errors", "/replays", "/changes"] {
        assert!(
            !viewer
                .get(&format!("{page}{path}"))
                .await
                .text
                .contains("whsec_"),
            "{path}"
        );
    }
    says(
        &viewer
            .submit("/new", &[("url", &url), ("events", "*"), ("ed25519", "on")])
            .await,
        &["whpk_"],
    );
    assert!(
        acme.list("/v1/audit?action=secret.revealed")
            .await
            .is_empty()
    );
    viewer.submit(&format!("{page}/reveal"), &[]).await;
    assert_eq!(acme.list("/v1/audit?action=secret.revealed").await.len(), 1);

    let reader = Viewer::open(&malote, "acme", json!({"read_only": true})).await;
    let html = reader.get(&format!("{page}/changes")).await.text;
    let by_link = "Credential a portal link made with the platform’s admin token Stated name, not verified “ &#60;b&#62;the";
    let words = says(
        &html,
        &[
            "Secret revealed",
            "Test sent",
            "State Active → Paused",
            "Name Old → New",
            by_link,
        ],
    );
    says(
        &html,
        &[
            "Only the origin is recorded",
            "X-Key",
            "UTC Credential the platform’s admin token",
        ],
    );
    assert!(
        words.find("Secret revealed") < words.find("Created")
            && words.matches("Created").count() == 1
    );
    let entries = html.split_once("class=\"entries\"").unwrap().1;
    assert!(
        !["in-path", "in-header", "whsec_"]
            .iter()
            .any(|secret| entries.contains(secret))
    );
}

#[tokio::test]
async fn a_support_link_sees_only_origins_and_is_told_so() {
    let malote = Malote::start().await;
    let acme = malote
        .tenant_with_policy(
            "acme",
            json!({"retry_delays_ms": [], "pause_after_failed_deliveries": 1}),
        )
        .await;
    let receiver =
        Receiver::answering(|request| Reply::status(404).body(format!("No {}", request.target)))
            .await;
    let page = page_of(
        &acme
            .webhook_with(json!({"url": format!("{}/s3cr3t", receiver.url())}))
            .await,
    );
    let delivery = acme
        .delivery(
            &acme.publish(json!({"id": "one", "data": "its-data"})).await,
            "failed",
        )
        .await;
    let key = malote
        .post("/v1/keys", json!({"scopes": ["read:tenants"]}))
        .await
        .expect(201);
    let support = malote.with_token(key["key"].as_str().unwrap());
    let link = support
        .post("/v1/tenants/acme/portal-links", json!({"read_only": true}))
        .await
        .expect(201);
    let viewer = Viewer::enter(&malote.url, link["url"].as_str().unwrap()).await;

    let delivery = format!("/deliveries/{}", id(&delivery));
    let of_webhook =
        ["", "/settings", "/errors", "/replays", "/changes"].map(|path| format!("{page}{path}"));
    let others = [
        "/webhooks",
        "/deliveries?search=one",
        "/events/one",
        "/errors",
        "/notifications",
        &delivery,
    ];
    for path in of_webhook.iter().map(String::as_str).chain(others) {
        let answer = viewer.get(path).await;
        assert!(
            answer.status == 200 && !answer.text.contains("s3cr3t"),
            "{path}: {answer:?}"
        );
    }
    viewer
        .sees(&page, &[&receiver.url(), "only the origin of a URL"])
        .await;
    viewer
        .sees(&delivery, &["HTTP 404", "its-data", "No /***"])
        .await;
}
