//! More publishes than a replica can take.

use malote_harness::*;
use serde_json::json;
use tokio::task::JoinSet;

#[tokio::test]
async fn a_flood_is_refused_while_another_tenants_event_still_arrives() {
    let malote = Malote::start().await;
    let receiver = Receiver::start().await;
    let flood = malote.tenant("flood").await;
    let calm = malote.tenant("calm").await;
    let kept = flood
        .webhook_with(json!({"url": receiver.url(), "status": "paused"}))
        .await;
    calm.webhook(&receiver).await;

    // Holding the flood's tenant still makes its publishes outrun the replica, however fast this
    // machine is.
    let brake = malote
        .database
        .session("begin; select from shard.tenants where id = 'flood' for update")
        .await;
    let batch =
        json!({"events": vec![json!({"type": "contact.imported", "data": "x".repeat(500_000)}); 4]}).to_string();
    let mut publishes = JoinSet::new();
    for _ in 0..20 {
        publishes.spawn(Answer::to(
            flood
                .request("POST", "/v1/events/batch")
                .body(batch.clone()),
        ));
    }
    let first = publishes.join_next().await.unwrap().unwrap();
    assert!(first.headers.contains_key("retry-after"), "{first:?}");
    assert!([429, 503].contains(&first.status), "{first:?}");

    calm.delivery(&calm.publish(json!({})).await, "succeeded")
        .await;

    brake.batch_execute("commit").await.unwrap();
    let answers = publishes.join_all().await;
    assert!(
        answers
            .iter()
            .all(|answer| [202, 429, 503].contains(&answer.status))
    );
    let accepted = answers.iter().filter(|answer| answer.status == 202).count();
    let webhook = flood
        .get(&format!("/v1/webhooks/{}", id(&kept)))
        .await
        .expect(200);
    assert_eq!(
        webhook["stats"]["pending"],
        4 * accepted,
        "what was refused is not stored, and the rest is"
    );
    flood.publish(json!({})).await;
}
