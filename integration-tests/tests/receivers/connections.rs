//! Reusing connections without ever losing or repeating a request.

use malote_harness::{Malote, Receiver, Reply, eventually};
use serde_json::json;

use super::raw::{OK, RawServer};
use super::{Webhook, assert_failed, assert_succeeded, attempt, one_attempt};

#[tokio::test]
async fn a_connection_is_reused_and_closed_when_it_has_been_idle() {
    let malote = Malote::start().await;
    let server = RawServer::start(|mut peer| async move {
        loop {
            peer.read_request().await?;
            peer.write(OK).await?;
        }
    });
    let server = server.await;
    let webhook = Webhook::create(
        &one_attempt(&malote).await,
        json!({"url": server.url, "max_concurrency": 1}),
    )
    .await;
    webhook
        .attempts((0..5).map(|n| json!(n)))
        .await
        .iter()
        .for_each(assert_succeeded);
    assert_eq!(server.seen().connections, 1);
    eventually("the idle connection is closed", async || {
        server.seen().closed == 1
    })
    .await;
}

#[tokio::test]
async fn a_pooled_connection_found_closed_costs_no_attempt() {
    let malote = Malote::start().await;
    let acme = one_attempt(&malote).await;
    for farewell in ["", "HTTP/1.1 408 Request Timeout\r\n\r\n"] {
        let idle = malote_harness::Gate::closed();
        let gate = idle.clone();
        let server = RawServer::start(move |mut peer| {
            let gate = gate.clone();
            async move {
                peer.read_request().await?;
                peer.write(OK).await?;
                gate.passed().await;
                peer.write(farewell).await
            }
        });
        let server = server.await;
        let webhook = Webhook::create(&acme, json!({"url": server.url})).await;
        assert_succeeded(&webhook.attempt().await);
        idle.open();
        eventually("the receiver closes the connection", async || {
            server.seen().closed == 1
        })
        .await;
        assert_succeeded(&webhook.attempt().await);
        assert_eq!(server.seen().heads.len(), 2);
    }
}

#[tokio::test]
async fn a_request_that_was_written_is_in_the_history_and_is_not_repeated_beneath_it() {
    let malote = Malote::start().await;
    // The second request comes on the first one's connection.
    let receiver =
        Receiver::script([Reply::status(200), Reply::hang_up(), Reply::status(200)]).await;
    let acme = malote.fast_tenant("acme").await;
    acme.webhook(&receiver).await;
    acme.delivery(&acme.publish(json!({})).await, "succeeded")
        .await;

    let delivery = acme
        .delivery(&acme.publish(json!({})).await, "succeeded")
        .await;
    assert_failed(&delivery["attempts"][0], "protocol", "without an answer");
    assert_succeeded(&delivery["attempts"][1]);
    assert_eq!(receiver.count(), 3);
}

#[tokio::test]
async fn a_name_with_a_dead_ipv6_and_a_live_ipv4_address_is_delivered_to() {
    let malote = Malote::start().await;
    let receiver = Receiver::start().await;
    let host = format!("localhost:{}", receiver.address.port());
    assert_succeeded(
        &attempt(
            &one_attempt(&malote).await,
            json!({"url": format!("http://{host}")}),
        )
        .await,
    );
    assert_eq!(receiver.requests()[0].header("host"), host);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_dispatcher_out_of_sockets_does_not_blame_the_receiver() {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

    let malote = Malote::start().await;
    let receiver = Receiver::start().await;
    let webhook =
        Webhook::create(&one_attempt(&malote).await, json!({"url": receiver.url()})).await;
    let pid = Pid::from_raw(malote.dispatcher.pid() as i32);
    let no_files = Rlimit {
        current: Some(0),
        ..getrlimit(Resource::Nofile)
    };
    let usual = prlimit(pid, Resource::Nofile, no_files).unwrap();
    let (attempt, ()) = tokio::join!(webhook.attempt(), async {
        malote.dispatcher.says("out of sockets").await;
        prlimit(pid, Resource::Nofile, usual).unwrap();
    });
    assert_succeeded(&attempt);
}
