//! The limits on a request: just within, it is taken; past them, it is refused before it has all
//! arrived.

use malote_harness::*;
use serde_json::{Value, json};

use super::raw::Socket;
use super::{replica, send, webhook};

const MIB: usize = 1 << 20;

fn event_of(data: &str) -> String {
    format!(r#"{{"type":"a","data":{data}}}"#)
}

#[tokio::test]
async fn data_may_have_a_mebibyte_and_128_levels() {
    let (_replica, acme) = replica().await;
    webhook(&acme).await;
    let publish = async |data: String| send(&acme, "POST", "/v1/events", event_of(&data)).await;
    let long = |bytes: usize| format!("\"{}\"", "x".repeat(bytes - 2));
    let deep = |levels| "[".repeat(levels) + &"]".repeat(levels);

    publish(long(MIB)).await.expect(202);
    publish(deep(128)).await.expect(202);
    assert_eq!(
        publish(long(MIB + 1)).await.refused(413, "TOO_LARGE")["field"],
        "data"
    );
    for levels in [129, 200_000] {
        assert_eq!(
            publish(deep(levels)).await.refused(400, "INVALID_ARGUMENT")["field"],
            "data"
        );
    }
    assert_eq!(acme.list("/v1/deliveries").await.len(), 2);
}

#[tokio::test]
async fn a_request_may_have_1000_events_and_16_mebibytes() {
    let (_replica, acme) = replica().await;
    let batch = |events| json!({"events": vec![json!({"type": "a", "data": 1}); events]});
    assert_eq!(
        acme.post("/v1/events/batch", batch(1000)).await.expect(202)["data"]
            .as_array()
            .unwrap()
            .len(),
        1000
    );
    assert_eq!(
        acme.post("/v1/events/batch", batch(1001))
            .await
            .refused(413, "TOO_LARGE")["field"],
        "events"
    );

    let padded = |bytes: usize| event_of("1") + &" ".repeat(bytes - event_of("1").len());
    send(&acme, "POST", "/v1/events", padded(16 * MIB))
        .await
        .expect(202);
    send(&acme, "POST", "/v1/events", padded(16 * MIB + 1))
        .await
        .refused(413, "TOO_LARGE");
    send(&acme, "POST", "/v1/webhooks", padded(MIB + 1))
        .await
        .refused(413, "TOO_LARGE");
}

#[tokio::test]
async fn a_refusal_comes_before_the_body_and_reaches_a_client_that_sends_it_anyway() {
    let (replica, _) = replica().await;
    let publishing =
        async |headers: &str| Socket::publishing(replica.http_addr, "acme", headers).await;
    assert_eq!(
        publishing("Content-Length: 99999999999")
            .await
            .status()
            .await,
        413
    );
    assert_eq!(
        publishing("Content-Length: 99999999\r\nExpect: 100-continue")
            .await
            .status()
            .await,
        413
    );

    let mut stranger = Socket::connect(replica.http_addr).await;
    stranger
        .write("POST /v1/events HTTP/1.1\r\nHost: x\r\nContent-Length: 1000\r\n\r\n")
        .await;
    assert_eq!(stranger.status().await, 401);

    let mut writes_first = publishing(&format!("Content-Length: {}", 40 * MIB)).await;
    writes_first.write(vec![b' '; 40 * MIB]).await;
    assert_eq!(writes_first.status().await, 413);

    let mut chunked = publishing("Transfer-Encoding: chunked").await;
    chunked
        .write(format!("{MIB:x}\r\n{}\r\n", " ".repeat(MIB)).repeat(17))
        .await;
    assert_eq!(chunked.status().await, 413);
}

#[tokio::test]
async fn a_flood_of_large_requests_is_refused_while_others_still_publish() {
    let (replica, acme) = replica().await;
    // `100 Continue` says that the server has made room for the body, which then never comes.
    let announce = async |tenant: &str| {
        let headers = format!("Content-Length: {}\r\nExpect: 100-continue", 15 * MIB);
        let mut socket = Socket::publishing(replica.http_addr, tenant, &headers).await;
        (socket.status().await, socket)
    };
    let mut flood = Vec::new();
    for tenant in ["loud", "loud", "loud", "loud", "second", "third"] {
        flood.push(announce(tenant).await);
    }
    assert_eq!(
        flood.iter().map(|(status, _)| *status).collect::<Vec<_>>(),
        [100, 100, 100, 429, 100, 503]
    );
    let answer = acme
        .post("/v1/events", json!({"type": "a", "data": 1}))
        .await;
    assert_eq!(answer.expect(202)["duplicate"], Value::Bool(false));

    drop(flood);
    eventually("the room is given back", async || {
        announce("loud").await.0 == 100
    })
    .await;
}
