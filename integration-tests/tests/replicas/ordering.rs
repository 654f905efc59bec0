//! Order per key.

use std::collections::BTreeMap;

use super::*;

#[tokio::test]
async fn under_hold_no_key_is_overtaken() {
    let mut pair = Pair::start().await;
    let acme = pair.tenant("acme", json!({})).await;
    let flaky = |request: &Request| {
        if request.attempt == 1 && request.index.is_multiple_of(3) {
            500
        } else {
            200
        }
    };
    let receiver = Receiver::answering(flaky).await;
    acme[0].webhook(&receiver).await;

    let mut events = vec![];
    for batch in 0..6 {
        let numbers = batch * 8..(batch + 1) * 8;
        let batch_events = numbers.map(|n| json!({"data": n, "ordering_key": (n % 4).to_string()}));
        events.extend(acme[batch % 2].publish_all(batch_events).await);
        if batch == 3 {
            pair.restart().await;
        }
    }
    receiver.received_all(&events).await;

    let mut by_key = BTreeMap::<_, Vec<_>>::new();
    for n in receiver
        .requests()
        .iter()
        .map(|request| request.json()["data"].as_u64().unwrap())
    {
        by_key.entry(n % 4).or_default().push(n);
    }
    assert!(
        by_key.values().all(|numbers| numbers.is_sorted()),
        "{by_key:?}"
    );
    assert!(receiver.count() > events.len(), "some attempts fail");
}

#[tokio::test]
async fn under_spend_a_follower_fails_unsent_during_a_stall_and_a_later_one_goes_when_it_ends() {
    let mut pair = Pair::start().await;
    let acme = pair
        .tenant(
            "acme",
            json!({"ordering": "spend", "retry_delays_ms": [20, 20]}),
        )
        .await;
    let gate = Gate::closed();
    let receiver = Receiver::script([
        Reply::status(500),
        Reply::status(200).behind(&gate),
        Reply::status(200),
    ])
    .await;
    acme[0].webhook(&receiver).await;
    let first = acme[0].publish(json!({"ordering_key": "a"})).await;
    receiver.received(2).await;
    pair.restart().await;

    let spent = acme[1].publish(json!({"ordering_key": "a"})).await;
    assert_eq!(
        attempts(&acme[0].delivery(&spent, "failed").await),
        ["waiting_for_order"; 3]
    );

    pair.tenant(
        "acme",
        json!({"ordering": "spend", "retry_delays_ms": [3_600_000]}),
    )
    .await;
    let later = acme[1].publish(json!({"ordering_key": "a"})).await;
    let head = waiting_on(&acme[0], &first, "response").await;
    assert_eq!(
        waiting_on(&acme[0], &later, "order").await["blocked_by"],
        head["id"]
    );
    gate.open();
    assert_eq!(
        attempts(&acme[0].delivery(&later, "succeeded").await),
        ["waiting_for_order", "ok"]
    );
    assert_eq!(receiver.ids(), [first.clone(), first, later]);
}
