//! Checks of the API by other people's tools.

use std::env;
use std::process::Stdio;

use malote_harness::*;
use serde_json::{Value, json};
use tokio::process::Command;

/// Runs grpcurl, which knows nothing of the API but what reflection tells it, and gives what it
/// prints.
async fn grpcurl(replica: &ControlPlane, options: &[&str], command: &str) -> String {
    let mut grpcurl = Command::new("grpcurl");
    grpcurl
        .arg("-plaintext")
        .args(options)
        .arg(replica.grpc_addr.to_string())
        .arg(command);
    let output = grpcurl
        .stderr(Stdio::inherit())
        .output()
        .await
        .expect("grpcurl is installed");
    assert!(output.status.success(), "grpcurl {command} failed");
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn grpcurl_creates_a_webhook_publishes_and_lists_the_delivery_by_reflection_alone() {
    let malote = Malote::start().await;
    let receiver = Receiver::start().await;
    let services = grpcurl(&malote, &[], "list").await;
    assert!(
        services.contains("malote.v1.EventService") && services.contains("grpc.health.v1.Health"),
        "{services}"
    );

    let credential = format!("authorization: Bearer {ADMIN_TOKEN}");
    let call = async |method: &str, request: Value| -> Value {
        let options = ["-H", &credential, "-d", &request.to_string()];
        grpcurl(&malote, &options, &format!("malote.v1.{method}"))
            .await
            .parse()
            .unwrap()
    };
    call("TenantService/PutTenant", json!({"id": "acme"})).await;
    let webhook = json!({"url": receiver.url(), "events": ["deal.*"]});
    call(
        "WebhookService/CreateWebhook",
        json!({"tenant_id": "acme", "webhook": webhook}),
    )
    .await;
    let event =
        json!({"tenant_id": "acme", "type": "deal.won", "data": "eyJpZCI6NDJ9", "id": "won-42"});
    let published = call("EventService/Publish", json!({"events": [event]})).await;
    assert_eq!(
        published,
        json!({"results": [{"id": "won-42", "deliveries": 1}]})
    );

    assert_eq!(
        receiver.received(1).await[0].json()["data"],
        json!({"id": 42})
    );
    eventually("the delivery is listed as succeeded", async || {
        let page = call(
            "DeliveryService/ListDeliveries",
            json!({"tenant_id": "acme", "event_id": "won-42"}),
        )
        .await;
        page["data"][0]["status"] == "DELIVERY_STATUS_SUCCEEDED"
    })
    .await;
}

#[tokio::test]
async fn schemathesis_finds_no_server_error_and_no_answer_that_breaks_the_document() {
    // There is no dispatcher, so no URL that schemathesis makes up is ever contacted.
    let replica = ControlPlane::start(&Database::create().await, &[]).await;
    let acme = replica.tenant("acme").await;
    acme.webhook_with(json!({"id": "hook", "url": "http://127.0.0.1:9/", "headers": {"A": "b"}}))
        .await;
    acme.publish(json!({})).await;
    let delivery = acme.list("/v1/deliveries").await.remove(0);

    let status = Command::new(env::var_os("SCHEMATHESIS").unwrap_or("schemathesis".into()))
        .args([
            "--config-file",
            concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/integration-tests/tools/schemathesis.toml"
            ),
        ])
        .args(["run", &format!("{}/openapi.json", replica.url)])
        .envs([("TOKEN", ADMIN_TOKEN), ("DELIVERY", id(&delivery))])
        .current_dir(scratch_folder())
        .status()
        .await
        .expect("schemathesis is installed");
    assert!(status.success(), "schemathesis found the faults above");
}
