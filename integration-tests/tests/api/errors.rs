//! Every refusal has the same shape, names its cause, and leaves nothing behind.

use malote_harness::*;
use serde_json::{Value, json};

use super::{URL, replica, send, webhook};

#[tokio::test]
async fn a_bad_request_names_its_field_and_stores_nothing() {
    let (_replica, acme) = replica().await;
    let path = webhook(&acme).await;
    let before = acme.get(&path).await.expect(200);
    let good = r#"{"type":"a","data":1}"#;
    let rows = [
        (
            "POST /v1/events",
            r#"{"type":"a","data":{"#,
            None,
            "not valid JSON",
        ),
        (
            "POST /v1/events",
            r#"{"type":"a","data":1} x"#,
            None,
            "not valid JSON",
        ),
        (
            "POST /v1/events",
            r#"{"type":"a","data":NaN}"#,
            None,
            "not valid JSON",
        ),
        ("POST /v1/events", "[]", None, "must be an object"),
        ("POST /v1/events", "", Some("type"), ""),
        ("POST /v1/events", r#"{"type":"a"}"#, Some("data"), ""),
        (
            "POST /v1/events",
            r#"{"type":"a b","data":1}"#,
            Some("type"),
            "",
        ),
        (
            "POST /v1/events",
            r#"{"type":7,"data":1}"#,
            Some("type"),
            "must be a string",
        ),
        (
            "POST /v1/events",
            r#"{"type":"a","data":1,"data":2}"#,
            Some("data"),
            "twice",
        ),
        (
            "POST /v1/events",
            r#"{"type":"a","data":1,"id":""}"#,
            Some("id"),
            "empty",
        ),
        (
            "POST /v1/events",
            r#"{"type":"a","data":1,"id":"a.b"}"#,
            Some("id"),
            "",
        ),
        (
            "POST /v1/events",
            r#"{"type":"a","data":1,"subject":"\u0000"}"#,
            Some("subject"),
            "",
        ),
        (
            "POST /v1/events",
            r#"{"type":"a","data":1,"orderingKey":"k"}"#,
            Some("orderingKey"),
            "ordering_key",
        ),
        (
            "POST /v1/events",
            r#"{"type":"a","data":1,"tenant_id":"rival"}"#,
            Some("tenant_id"),
            "Malote-Tenant",
        ),
        (
            "POST /v1/events",
            r#"{"type":"a","data":1,"priority":"high"}"#,
            Some("priority"),
            "normal, bulk",
        ),
        (
            "POST /v1/events",
            r#"{"type":"a","data":1,"created_at":"today"}"#,
            Some("created_at"),
            "RFC 3339",
        ),
        (
            "POST /v1/events?priority=bulk",
            good,
            Some("priority"),
            "unknown",
        ),
        (
            "POST /v1/events/batch",
            &format!("[{good}]"),
            Some("events"),
            "list of objects",
        ),
        (
            "POST /v1/events/batch",
            &format!(r#"{{"events":[{good}],"x":1}}"#),
            Some("x"),
            "unknown",
        ),
        (
            "POST /v1/events/batch",
            &format!(r#"{{"events":[{good},7]}}"#),
            Some("events[1]"),
            "must be an object",
        ),
        (
            "POST /v1/events/batch",
            &format!(r#"{{"events":[{good},{{"type":1}}]}}"#),
            Some("events[1].type"),
            "string",
        ),
        (
            "POST /v1/events/batch",
            &format!(r#"{{"events":[{good},{{"data":1}}]}}"#),
            Some("events[1].type"),
            "",
        ),
        (
            "POST /v1/webhooks",
            "url=x&events=y",
            None,
            "not valid JSON",
        ),
        ("POST /v1/webhooks", r#"{"events":["*"]}"#, Some("url"), ""),
        (
            "POST /v1/webhooks",
            r#"{"url":"ftp://127.0.0.1/","events":["*"]}"#,
            Some("url"),
            "",
        ),
        (
            "POST /v1/webhooks",
            &format!(r#"{{"url":"{URL}","events":"*"}}"#),
            Some("events"),
            "must be a list",
        ),
        (
            &format!("PATCH {path}"),
            r#"{"name":"x","nmae":"x"}"#,
            Some("nmae"),
            "unknown",
        ),
        (
            &format!("PATCH {path}"),
            r#"{"name":"x","headers":{"A":1}}"#,
            Some("headers.A"),
            "string",
        ),
        (
            &format!("PATCH {path}"),
            r#"{"name":"x","max_concurrency":0}"#,
            Some("max_concurrency"),
            "",
        ),
        (
            &format!("PATCH {path}"),
            r#"{"name":"x","oauth2":{"url":1}}"#,
            Some("oauth2.url"),
            "token_url",
        ),
        (
            &format!("POST {path}/secret/rotate"),
            r#"{"secret":"my-own-secret"}"#,
            Some("secret"),
            "grace_ms",
        ),
        (&format!("POST {path}/replays"), "{}", Some("since"), ""),
        (
            "GET /v1/deliveries?limit=many",
            "",
            Some("limit"),
            "whole number",
        ),
        ("GET /v1/deliveries?limit=0", "", Some("limit"), ""),
        ("GET /v1/deliveries?limit=251", "", Some("limit"), "250"),
        ("GET /v1/deliveries?cursor=%00", "", Some("cursor"), ""),
        (
            "GET /v1/deliveries?status=lost",
            "",
            Some("status"),
            "pending, succeeded, failed, cancelled",
        ),
        (
            "GET /v1/deliveries?status=failed&status=pending",
            "",
            Some("status"),
            "twice",
        ),
        (
            "GET /v1/deliveries?since=2026-08-20",
            "",
            Some("since"),
            "RFC 3339",
        ),
        (
            "GET /v1/deliveries?state=failed",
            "",
            Some("state"),
            "unknown",
        ),
    ];
    for (route, body, field, cause) in rows {
        let (verb, path) = route.split_once(' ').unwrap();
        let answer = send(&acme, verb, path, body.to_owned()).await;
        let error = &answer.body["error"];
        let context = format!("{route} {body}: {}", answer.text);
        assert_eq!(
            (answer.status, &error["code"]),
            (400, &json!("INVALID_ARGUMENT")),
            "{context}"
        );
        assert_eq!(error.get("field"), Some(&json!(field)), "{context}");
        assert!(
            error["message"].as_str().unwrap().contains(cause)
                && !answer.text.contains("events[0]"),
            "{context}"
        );
    }
    let latin1 = send(
        &acme,
        "POST",
        "/v1/events",
        &b"{\"type\":\"a\",\"data\":\"caf\xe9\"}"[..],
    )
    .await;
    assert!(
        latin1.refused(400, "INVALID_ARGUMENT")["message"]
            .as_str()
            .unwrap()
            .contains("UTF-8")
    );

    assert!(acme.list("/v1/deliveries").await.is_empty());
    let webhooks = acme.list("/v1/webhooks").await;
    assert_eq!(
        (webhooks.len(), &webhooks[0]["updated_at"]),
        (1, &before["updated_at"])
    );
}

#[tokio::test]
async fn a_wrong_path_method_or_credential_gets_the_same_shape() {
    let (replica, acme) = replica().await;
    for path in [
        "/v2/webhooks",
        "/v1/webhooks/",
        "/v1/webhooks/%FF",
        "/v1/webhooks/%00",
        "/v1/webhooks//deliveries",
    ] {
        assert_eq!(
            acme.get(path).await.refused(404, "NOT_FOUND").get("field"),
            Some(&Value::Null),
            "{path}"
        );
    }
    replica
        .for_tenant("nobody")
        .get("/v1/webhooks")
        .await
        .refused(404, "NOT_FOUND");

    let answer = acme.put("/v1/webhooks", json!({})).await;
    assert!(answer.headers["allow"].to_str().unwrap().contains("POST"));
    answer.refused(405, "METHOD_NOT_ALLOWED");

    let answer = acme
        .with_token("not-the-admin-token")
        .get("/v1/webhooks")
        .await;
    assert_eq!(answer.headers["www-authenticate"], "Bearer");
    answer.refused(401, "UNAUTHENTICATED");
}

#[tokio::test]
async fn while_the_database_is_unreachable_callers_are_told_to_come_back() {
    let database = Database::create().await;
    let mut replica = ControlPlane::start(&database, &[]).await;
    let acme = replica.tenant("acme").await;
    let ops = replica.process.ops().await;
    webhook(&acme).await;

    let nodes = database.nodes().await;
    for node in &nodes {
        node.alter_and_end_sessions("allow_connections false").await;
    }

    eventually("it is not ready", async || {
        ops.get("/readyz").await.status == 503
    })
    .await;
    for answer in [
        acme.post("/v1/events", json!({"type": "a", "data": 1}))
            .await,
        acme.get("/v1/webhooks").await,
    ] {
        assert!(answer.headers.contains_key("retry-after"), "{answer:?}");
        assert!(
            answer.refused(503, "UNAVAILABLE")["message"]
                .as_str()
                .unwrap()
                .contains("database")
        );
    }

    for node in nodes.iter().rev() {
        node.alter("allow_connections true").await;
    }
    replica.process.ready().await;
    eventually("its tenant is served", async || {
        acme.get("/v1/webhooks").await.status == 200
    })
    .await;
    let event = acme.publish(json!({})).await;
    let stored: Vec<_> = acme
        .list("/v1/deliveries")
        .await
        .iter()
        .map(|delivery| delivery["event_id"].clone())
        .collect();
    assert_eq!(stored, [event]);
}
