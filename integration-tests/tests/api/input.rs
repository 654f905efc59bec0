//! Input as people really type, paste and save it.

use malote_harness::*;
use serde_json::json;

use super::{URL, path_of, replica, send};

#[tokio::test]
async fn a_body_is_json_whatever_its_content_type_and_keeps_its_datas_bytes() {
    let (replica, _) = replica().await;
    let acme = replica
        .tenant_with_policy("acme", json!({"body": "data"}))
        .await;
    super::webhook(&acme).await;
    let data = "{\"z\":1, \"a\":12345678901234567890.10,\r\n\t\"t\":\"é😀\\u0000\\/\"}";
    let event = format!("{{\r\n  \"data\" : {data} ,\r\n  \"\\u0074ype\": \"a\"\r\n}}\r\n");
    for kind in [
        "application/x-www-form-urlencoded",
        "application/json; charset=utf-8",
        "text/plain",
    ] {
        let request = acme
            .request("POST", "/v1/events")
            .header("content-type", kind);
        Answer::to(request.body(event.clone())).await.expect(202);
    }
    send(&acme, "POST", "/v1/events", format!("\u{feff}{event}"))
        .await
        .expect(202);
    send(
        &acme,
        "POST",
        "/v1/events/batch",
        format!(r#"{{"events":[{event}]}}"#),
    )
    .await
    .expect(202);

    let deliveries = acme.list("/v1/deliveries").await;
    assert_eq!(deliveries.len(), 5);
    for delivery in deliveries {
        assert_eq!(
            acme.get(&format!("/v1/webhooks/deliveries/{}", id(&delivery)))
                .await
                .body["payload"],
            data
        );
    }
}

#[tokio::test]
async fn a_url_is_read_as_a_browser_reads_it() {
    // No event is published and no dispatcher runs, so these hosts are only parsed.
    let (_replica, acme) = replica().await;
    let long = format!("https://example.com/?q={}", "a".repeat(2000));
    for (typed, stored) in [
        (" HTTPS://Example.COM/Hook\r\n", "https://example.com/Hook"),
        (
            "https://example.com/?p=%2Fa%2Bb%3D&p=2",
            "https://example.com/?p=%2Fa%2Bb%3D&p=2",
        ),
        ("https://my_host:8443/", "https://my_host:8443/"),
        ("https://ação.example/", "https://xn--ao-siap.example/"),
        ("http://[::1]:9/", "http://[::1]:9/"),
        (&long, &long),
    ] {
        assert_eq!(
            acme.webhook_with(json!({"url": typed})).await["url"],
            stored
        );
    }
}

#[tokio::test]
async fn loopback_in_any_spelling_is_refused_on_saving_unless_allowed() {
    let replica = ControlPlane::of(
        Program::control_plane(&Database::create().await)
            .strict()
            .spawn(),
    )
    .await;
    let acme = replica.tenant("acme").await;
    for host in [
        "127.0.0.1",
        "2130706433",
        "0x7f.1",
        "[::ffff:127.0.0.1]",
        "[::1]",
    ] {
        let answer = acme
            .post(
                "/v1/webhooks",
                json!({"url": format!("https://{host}/"), "events": ["*"]}),
            )
            .await;
        assert_eq!(
            answer.refused(400, "INVALID_ARGUMENT")["field"],
            "url",
            "{host}"
        );
    }
    assert!(acme.list("/v1/webhooks").await.is_empty());
}

#[tokio::test]
async fn a_header_is_trimmed_or_refused_by_name() {
    let (_replica, acme) = replica().await;
    let webhook = acme
        .webhook_with(json!({"url": URL, "headers": {" X-Token ": " abc\r\n"}}))
        .await;
    assert_eq!(webhook["headers"], json!({"X-Token": "***"}));
    for (headers, named) in [
        (json!({"X-Token": "abc\r\nX-Admin: yes"}), "x-token"),
        (
            json!({"AUTHORIZATION": "a", "Authorization": "b"}),
            "authorization",
        ),
        (json!({"Host": "a"}), "host"),
        (json!({"Transfer-Encoding": "chunked"}), "transfer-encoding"),
        (json!({"Webhook-Signature": "a"}), "webhook-signature"),
    ] {
        let error = acme
            .patch(&path_of(&webhook), json!({"headers": headers}))
            .await
            .refused(400, "INVALID_ARGUMENT");
        assert!(
            error["message"]
                .as_str()
                .unwrap()
                .to_lowercase()
                .contains(named),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_query_and_a_credential_may_be_written_loosely() {
    let (replica, acme) = replica().await;
    super::webhook(&acme).await;
    acme.publish(json!({"ordering_key": "a b+é"})).await;
    for query in [
        "since=2020-01-01T00:00:00+03:00",
        "since=2020-01-01T00:00:00%2B03:00&until=9999-12-31T23:59:59Z",
        "since=0001-01-01T00:00:00Z",
        "cursor=&status=&limit=",
        "status=PENDING&errors_only=False",
        "ordering_key=a+b%2B%C3%A9",
    ] {
        assert_eq!(
            acme.list(&format!("/v1/deliveries?{query}")).await.len(),
            1,
            "{query}"
        );
    }
    let request = Api::new(&replica.url).request("GET", "/v1/tenants");
    Answer::to(request.header("authorization", format!("bearer  {ADMIN_TOKEN}")))
        .await
        .expect(200);
}
