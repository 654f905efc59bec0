//! `malote listen`.

use malote_harness::*;
use serde_json::json;

use super::{URL, assert_has, command, json_lines, run};

async fn url_of(listener: &Process) -> String {
    listener.says("until Ctrl-C").await;
    listener.log().split_whitespace().find(|word| word.starts_with("http://")).unwrap().to_owned()
}

#[tokio::test]
async fn listen_brings_its_own_webhook_answers_as_told_and_cleans_up() {
    let malote = Malote::start().await;
    let acme = malote.fast_tenant("acme").await;
    let mut listener =
        command(&malote, "listen --port 0 -t acme --subscribe deal.* --status 503,204 --delay 50ms").spawn();
    url_of(&listener).await;

    let event = acme.publish(json!({"data": {"amount": 12}})).await;
    let attempts = acme.delivery(&event, "succeeded").await["attempts"].take();
    assert_eq!(json!([attempts[0]["status_code"], attempts[1]["status_code"]]), json!([503, 204]));
    assert!(attempts[1]["duration_ms"].as_u64().unwrap() >= 50);
    assert_has(&listener.stdout(), &[&format!("503  deal.won  {event}  signature valid"), r#"{"amount":12}"#]);

    listener.stop().await;
    assert!(acme.list("/v1/webhooks").await.is_empty());
}

#[tokio::test]
async fn listen_judges_signatures_as_the_stock_library_makes_them() {
    const SECRET: &str = "whsec_bGlzdGVuLXRlc3Qtc2VjcmV0LTI0Ynl0";
    let listener = Program::new(&["listen", "--port", "0", "--json", "--secret", SECRET]).spawn();
    let api = Api::new(url_of(&listener).await.trim_end_matches('/'));
    let now = jiff::Timestamp::now().as_second();
    let sign = |at, body: &str| standardwebhooks::Webhook::new(SECRET).unwrap().sign("e", at, body.as_bytes()).unwrap();

    let cases = [
        (now, format!("v1,b2xk {}", sign(now, "{}")), 200, "valid"),
        (now, sign(now, "{ }"), 401, "invalid"),
        (now - 3600, sign(now - 3600, "{}"), 401, "stale"),
        (now, String::new(), 401, "missing"),
    ];
    for (at, signature, status, word) in cases {
        let request = api.request("POST", "/any?path").header("webhook-id", "e").header("webhook-timestamp", at);
        Answer::to(request.header("webhook-signature", signature).body("{}")).await.expect(status);
        let shown = json_lines(&listener.stdout()).pop().unwrap();
        assert_eq!(json!([shown["signature"], shown["target"], shown["body"]]), json!([word, "/any?path", "{}"]));
    }
}

#[tokio::test]
async fn listen_checks_ed25519_signatures_with_the_public_key() {
    let malote = Malote::start().await;
    let acme = malote.tenant("acme").await;
    let create = format!("webhook create -t acme --id hook --url {URL} --events * --signing ed25519 --metadata app=7");
    assert_has(&run(&malote, &create).await, &["Ed25519 public key", "whpk_", "app=7"]);
    let key = run(&malote, "webhook secret hook").await;
    let listener = Program::new(&["listen", "--port", "0", "--secret", &key]).spawn();
    acme.patch("/v1/webhooks/hook", json!({"url": url_of(&listener).await})).await.expect(200);
    let test = async || acme.post("/v1/webhooks/hook/test", json!({})).await.body["status_code"].take();
    assert_eq!(test().await, 200);
    run(&malote, "webhook rotate-secret hook --grace 0s").await;
    assert_eq!(test().await, 401);
}
