//! Receivers that want an OAuth2 token.

use malote_harness::{Malote, Receiver, Reply, Request};
use serde_json::{Value, json};

use super::{Webhook, assert_failed, assert_succeeded, attempt, one_attempt};

fn token(request: &Request, expires_in: Value) -> Reply {
    let token = json!({"access_token": format!("token-{}", request.index), "expires_in": expires_in});
    Reply::status(200).body(token.to_string())
}

fn webhook(receiver: &Receiver, token_url: &str) -> Value {
    let oauth2 = json!({"token_url": token_url, "client_id": "app", "client_secret": "hunter2", "scope": "a b"});
    json!({"url": receiver.url(), "oauth2": oauth2})
}

fn bearers(receiver: &Receiver) -> Vec<String> {
    receiver.requests().iter().map(|request| request.header("authorization").to_owned()).collect()
}

#[tokio::test]
async fn one_token_serves_every_attempt_until_the_receiver_refuses_it() {
    let malote = Malote::start().await;
    let (receiver, issuer) =
        (Receiver::start().await, Receiver::answering(|request| token(request, json!(3600))).await);
    let webhook = Webhook::create(&one_attempt(&malote).await, webhook(&receiver, &issuer.url())).await;
    webhook.attempts((0..20).map(|n| json!(n))).await.iter().for_each(assert_succeeded);
    assert_eq!(bearers(&receiver), ["Bearer token-0"; 20]);
    let asked = &issuer.requests()[0];
    assert_eq!(asked.header("authorization"), "Basic YXBwOmh1bnRlcjI=");
    assert_eq!(asked.body, "grant_type=client_credentials&scope=a+b");

    receiver.answer(|request| if request.header("authorization") == "Bearer token-0" { 401 } else { 200 });
    assert_failed(&webhook.attempt().await, "http_status", "HTTP 401");
    assert_succeeded(&webhook.attempt().await);
    assert_eq!(issuer.count(), 2);
}

#[tokio::test]
async fn an_expired_token_is_renewed_in_the_way_that_the_endpoint_accepts() {
    let malote = Malote::start().await;
    let receiver = Receiver::start().await;
    let issuer = Receiver::answering(|request| match request.body.ends_with(b"&client_id=app&client_secret=hunter2") {
        true => token(request, json!("0")),
        false => Reply::status(401),
    });
    let issuer = issuer.await;
    let webhook = Webhook::create(&one_attempt(&malote).await, webhook(&receiver, &issuer.url())).await;
    assert_succeeded(&webhook.attempt().await);
    assert_succeeded(&webhook.attempt().await);
    assert_eq!(bearers(&receiver), ["Bearer token-1", "Bearer token-2"]);
}

#[tokio::test]
async fn without_a_token_the_attempt_fails_as_auth_and_nothing_is_sent() {
    let malote = Malote::start().await;
    let acme = one_attempt(&malote).await;
    let receiver = Receiver::start().await;
    for (reply, words) in [
        (
            Reply::status(401).body(r#"{"error":"invalid_client","error_description":"hunter2"}"#),
            "401 (invalid_client)",
        ),
        (Reply::status(302).header("Location", &receiver.url()), "HTTP 302"),
        (Reply::status(200).body("<html>"), "no usable access_token"),
        (Reply::status(200).body(r#"{"access_token":"two\r\nlines"}"#), "no usable access_token"),
        (Reply::hang_up(), "without an answer"),
    ] {
        let issuer = Receiver::script([reply]).await;
        let attempt = attempt(&acme, webhook(&receiver, &issuer.url())).await;
        assert_failed(&attempt, "auth", words);
        assert!(!attempt.to_string().contains("hunter2"));
    }
    assert_eq!(receiver.count(), 0);
}

#[tokio::test]
async fn the_token_url_is_under_the_address_check() {
    let malote = Malote::start_with(&[], &["--allow-network", "127.0.0.1/32"]).await;
    let receiver = Receiver::start().await;
    let token_url = receiver.url().replace("127.0.0.1", "127.0.0.2");
    assert_failed(&attempt(&one_attempt(&malote).await, webhook(&receiver, &token_url)).await, "auth", "loopback");
}
