//! The breaker and its probe.

use super::*;

fn breaker(mode: &str, cooldown_ms: u64) -> Value {
    json!({"failures": 1, "cooldown_ms": cooldown_ms, "mode": mode, "notify": true})
}

async fn one_probe_goes_while_the_others_wait_at_no_cost(mode: &str) {
    let mut pair = Pair::start().await;
    let acme = pair
        .tenant(
            "acme",
            json!({"breaker": breaker(mode, 100), "retry_delays_ms": [150]}),
        )
        .await;
    let gate = Gate::closed();
    let receiver = Receiver::script([Reply::status(500), Reply::status(200).behind(&gate)]).await;
    let webhook = acme[0].webhook(&receiver).await;
    acme[0].publish(json!({})).await;
    receiver.received(2).await;
    pair.restart().await;

    let others = [
        acme[0].publish(json!({})).await,
        acme[1].publish(json!({})).await,
    ];
    for event in &others {
        waiting_on(&acme[0], event, "breaker").await;
    }
    let probing = acme[1].get(&path(&webhook)).await.expect(200);
    assert_eq!(
        [&probing["status"], &probing["breaker"]["state"]],
        ["active", "probing"]
    );
    assert_eq!(receiver.count(), 2);

    gate.open();
    for event in &others {
        assert_eq!(
            attempts(&acme[1].delivery(event, "succeeded").await),
            ["ok"]
        );
    }
    assert_eq!(
        notifications(&acme[0]).await,
        ["webhook.failing", "webhook.recovered"]
    );
}

#[tokio::test]
async fn under_hold_one_probe_goes_while_the_others_wait_at_no_cost() {
    one_probe_goes_while_the_others_wait_at_no_cost("hold").await;
}

#[tokio::test]
async fn under_spend_one_probe_goes_while_the_others_wait_at_no_cost() {
    one_probe_goes_while_the_others_wait_at_no_cost("spend").await;
}

#[tokio::test]
async fn under_spend_a_cooldown_spends_attempts_unsent_until_a_new_url_ends_it() {
    let mut pair = Pair::start().await;
    let acme = pair
        .tenant(
            "acme",
            json!({"breaker": breaker("spend", 3_600_000), "retry_delays_ms": [20]}),
        )
        .await;
    let receiver = Receiver::script([500, 200]).await;
    let webhook = acme[0].webhook(&receiver).await;
    let first = acme[0].publish(json!({})).await;
    assert_eq!(
        attempts(&acme[1].delivery(&first, "failed").await),
        ["http_status", "breaker_open"]
    );
    pair.restart().await;

    let unsent = acme[1].publish(json!({})).await;
    assert_eq!(
        attempts(&acme[0].delivery(&unsent, "failed").await),
        ["breaker_open"; 2]
    );
    acme[0]
        .patch(&path(&webhook), json!({"url": receiver.url() + "/new"}))
        .await
        .expect(200);
    let last = acme[1].publish(json!({})).await;
    acme[0].delivery(&last, "succeeded").await;
    assert_eq!(receiver.ids(), [first, last]);
}
