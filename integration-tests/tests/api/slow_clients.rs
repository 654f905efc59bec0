//! Clients that take their time: they are cut off, but a request in progress outlives a drain.

use malote_harness::*;
use tokio::net::TcpStream;

use super::raw::Socket;
use super::{replica, webhook};

#[tokio::test]
async fn a_client_that_stalls_is_cut_off_and_one_that_idles_is_kept() {
    let (replica, _) = replica().await;
    let delete = format!(
        "DELETE /v1/tenants/acme HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN_TOKEN}\r\n\r\n"
    );
    let mut idle = Socket::connect(replica.http_addr).await;
    idle.write(&delete).await;
    assert_eq!(idle.status().await, 204);

    let mut stalled = Vec::new();
    for (address, start) in [
        (replica.http_addr, ""),
        (replica.grpc_addr, ""),
        (replica.grpc_addr, "PRI * HTTP/2.0\r\n"),
        (replica.grpc_addr, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"),
        (replica.http_addr, "POST /v1/events HTTP/1.1\r\nHost:"),
    ] {
        let mut socket = Socket::connect(address).await;
        socket.write(start).await;
        stalled.push(socket);
    }
    let mut second_head = Socket::connect(replica.http_addr).await;
    second_head.write(&delete).await;
    second_head.status().await;
    second_head.write("GET /v1/ten").await;
    stalled.push(second_head);
    let mut half_a_body =
        Socket::publishing(replica.http_addr, "acme", "Content-Length: 100").await;
    half_a_body.write(r#"{"type":"#).await;

    for socket in stalled {
        socket.closed().await;
    }
    assert!(half_a_body.closed().await.contains("too slowly"));
    idle.write(&delete).await;
    assert_eq!(idle.status().await, 404);
}

#[tokio::test]
async fn a_drain_answers_the_request_in_progress_and_takes_no_other() {
    let (mut replica, acme) = replica().await;
    webhook(&acme).await;
    let event = r#"{"type":"a","data":1,"id":"last"}"#;
    let headers = format!("Content-Length: {}\r\nExpect: 100-continue", event.len());
    let mut socket = Socket::publishing(replica.http_addr, "acme", &headers).await;
    assert_eq!(socket.status().await, 100);

    replica.process.signal(Signal::TERM);
    eventually("it stops listening", async || {
        TcpStream::connect(replica.http_addr).await.is_err()
    })
    .await;
    socket.write(event).await;
    assert_eq!(socket.status().await, 202);
    assert_eq!(replica.process.exited().await, 0);

    replica.restart().await;
    assert_eq!(acme.list("/v1/deliveries").await[0]["event_id"], "last");
}
