//! Sending through the operator's proxy.

use std::net::SocketAddr;

use malote_harness::{Authority, Malote, Receiver};
use serde_json::json;
use tokio::net::TcpStream;

use super::raw::RawServer;
use super::{Webhook, assert_failed, assert_succeeded, attempt, one_attempt};

/// A proxy that tunnels to `receivers` alone.
async fn proxy(receivers: &[&Receiver]) -> RawServer {
    let known: Vec<SocketAddr> = receivers.iter().map(|receiver| receiver.address).collect();
    RawServer::start(move |mut peer| {
        let known = known.clone();
        async move {
            let head = peer.read_head().await?;
            let Some(target) = known
                .iter()
                .find(|target| head.starts_with(&format!("CONNECT {target} ")))
            else {
                return peer.write("HTTP/1.1 503 Service Unavailable\r\n\r\n").await;
            };
            let mut upstream = TcpStream::connect(target).await?;
            peer.write("HTTP/1.0 200 Connection established\r\n\r\n")
                .await?;
            tokio::io::copy_bidirectional(&mut peer.socket, &mut upstream)
                .await
                .map(drop)
        }
    })
    .await
}

#[tokio::test]
async fn the_proxy_is_given_the_checked_address_and_never_a_name() {
    let authority = Authority::generate();
    let plain = Receiver::start().await;
    let secure = Receiver::https(&authority.issue(&["localhost"]), None).await;
    let proxy = proxy(&[&plain, &secure]).await;
    let url = proxy.url.replace("//", "//user:p%40ss@");
    let flags = [
        "--proxy",
        &url,
        "--ca-file",
        &authority.file,
        "--allow-network",
        "127.0.0.1/32",
    ];
    let malote = Malote::start_with(&[], &flags).await;
    let acme = one_attempt(&malote).await;

    for receiver in [&plain, &secure] {
        assert_succeeded(
            &attempt(
                &acme,
                json!({"url": receiver.url().replace("127.0.0.1", "localhost")}),
            )
            .await,
        );
        assert!(
            proxy
                .seen()
                .heads
                .pop()
                .unwrap()
                .contains("\r\nProxy-Authorization: Basic dXNlcjpwQHNz\r\n")
        );
        assert_eq!(receiver.requests()[0].header("proxy-authorization"), "");
    }
    let blocked = plain.url().replace("127.0.0.1", "127.0.0.2");
    assert_failed(
        &attempt(&acme, json!({"url": blocked})).await,
        "blocked_address",
        "loopback",
    );
    assert_eq!(proxy.seen().connections, 2);

    let unknown = Receiver::start().await;
    assert_failed(
        &attempt(&acme, json!({"url": unknown.url()})).await,
        "connect",
        "the proxy answered HTTP 503",
    );
    assert_eq!(unknown.count(), 0);
}

#[tokio::test]
async fn a_proxy_that_refuses_the_dispatcher_or_the_port_costs_the_receiver_no_attempt() {
    let receiver = Receiver::start().await;
    for (status, words) in [
        (407, "HTTP 407".into()),
        (403, format!("port {} (HTTP 403)", receiver.address.port())),
    ] {
        let refusing = RawServer::start(move |mut peer| async move {
            peer.read_head().await?;
            peer.write(format!("HTTP/1.1 {status} No\r\n\r\n")).await
        });
        let refusing = refusing.await;
        let mut malote = Malote::start_with(&[], &["--proxy", &refusing.url]).await;
        let webhook =
            Webhook::create(&one_attempt(&malote).await, json!({"url": receiver.url()})).await;
        let before = receiver.count();
        let (attempt, _direct) = tokio::join!(webhook.attempt(), async {
            malote.dispatcher.says(&words).await;
            malote.dispatcher.stop().await;
            assert_eq!(receiver.count(), before);
            malote.start_dispatcher(&[]).await
        });
        assert_succeeded(&attempt);
    }
}
