//! The address check, at saving and at sending.

use malote_harness::{ControlPlane, Database, Malote, Program};
use serde_json::json;

use super::raw::{OK, RawServer};
use super::{assert_failed, attempt, one_attempt};

const LOOPBACK: [&str; 6] = [
    "127.0.0.1",
    "localhost",
    "app.localhost.",
    "2130706433",
    "0x7f.1",
    "[::ffff:127.0.0.1]",
];

#[tokio::test]
async fn a_url_that_is_not_public_https_is_refused_on_saving() {
    let database = Database::create().await;
    let control_plane = ControlPlane::of(Program::control_plane(&database).strict().spawn()).await;
    let acme = control_plane.tenant("acme").await;
    let urls = LOOPBACK.map(|host| (format!("https://{host}/"), "--allow-network"));
    for (url, cure) in urls
        .into_iter()
        .chain([("http://example.com".into(), "--allow-http")])
    {
        let error = acme
            .post("/v1/webhooks", json!({"url": url, "events": ["*"]}))
            .await;
        let error = error.refused(400, "INVALID_ARGUMENT");
        assert!(
            error["field"] == "url" && error["message"].as_str().unwrap().contains(cure),
            "{url}: {error}"
        );
    }
    // No dispatcher runs, so these are only saved.
    for host in [
        "my_host.example.com",
        "receiver",
        "café.example:8443",
        "[2606:4700::1]:8443",
    ] {
        acme.webhook_with(json!({"url": format!("https://{host}/")}))
            .await;
    }
}

#[tokio::test]
async fn a_dispatcher_connects_to_nothing_that_it_does_not_allow_itself() {
    let database = Database::create().await;
    let control_plane = ControlPlane::start(&database, &[]).await;
    let dispatcher = Program::dispatcher(&control_plane.grpc_url())
        .strict()
        .args(&["--allow-http"])
        .start()
        .await;
    let malote = Malote {
        dispatcher,
        control_plane,
        database,
    };
    let acme = one_attempt(&malote).await;
    let server = RawServer::saying(OK).await;
    for host in LOOPBACK {
        let attempt = attempt(&acme, json!({"url": server.url.replace("127.0.0.1", host)})).await;
        assert_failed(&attempt, "blocked_address", "loopback");
    }
    assert_eq!(server.seen().connections, 0);
}
