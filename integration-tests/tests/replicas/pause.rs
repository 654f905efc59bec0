//! Each kind of pause, and its one notification.

use super::*;

#[tokio::test]
async fn a_receiver_that_keeps_failing_or_is_gone_is_paused_with_one_notification() {
    let mut pair = Pair::start().await;
    let cases = [
        (
            "counted",
            json!({"pause_after_failed_deliveries": 2, "retry_delays_ms": []}),
            500,
            "failures",
        ),
        (
            "timed",
            json!({"pause_after_failing_ms": 50}),
            500,
            "failures",
        ),
        ("gone", json!({}), 410, "gone"),
    ];
    let mut paused = vec![];
    for (name, mut policy, status, reason) in cases {
        policy["while_paused"] = "drop".into();
        let tenant = pair.tenant(name, policy).await;
        let receiver = Receiver::script([status]).await;
        let webhook = path(&tenant[0].webhook(&receiver).await);
        let events = vec![json!({}); 3];
        tokio::join!(
            tenant[0].publish_all(events.clone()),
            tenant[1].publish_all(events)
        );
        tenant[1]
            .get_when(&webhook, |it| {
                it["paused_reason"] == reason && it["stats"]["pending"] == 0
            })
            .await;
        paused.push((tenant, receiver, webhook));
    }
    pair.restart().await;

    for (tenant, receiver, webhook) in paused {
        let missed = tenant[0].publish(json!({})).await;
        tenant[1].delivery(&missed, "cancelled").await;
        receiver.answer(|_| 200);
        let active = tenant[0]
            .patch(&webhook, json!({"status": "active"}))
            .await
            .expect(200);
        assert_eq!(active["consecutive_failures"], 0);
        tenant[0]
            .delivery(&tenant[1].publish(json!({})).await, "succeeded")
            .await;
        assert!(!receiver.ids().contains(&missed));
        assert_eq!(notifications(&tenant[1]).await, ["webhook.paused"]);
    }
}

#[tokio::test]
async fn a_lost_plan_pauses_and_drops_and_its_return_reactivates_nothing() {
    let mut pair = Pair::start().await;
    let mut tenants = vec![];
    for (name, loss) in [
        ("disabled", json!({"webhooks_enabled": false})),
        ("limited", json!({"max_endpoints": 0})),
    ] {
        let tenant = pair
            .tenant(
                name,
                json!({"retry_delays_ms": [3_600_000], "while_paused": "drop"}),
            )
            .await;
        let receiver = Receiver::script([500]).await;
        let webhook = path(&tenant[0].webhook(&receiver).await);
        let event = tenant[0].publish(json!({})).await;
        waiting_on(&tenant[0], &event, "retry").await;
        pair.replicas[1].tenant_with(name, loss).await;
        assert_eq!(
            tenant[0].delivery(&event, "cancelled").await["cancel_reason"],
            "plan"
        );
        tenant[0]
            .patch(&webhook, json!({"status": "active"}))
            .await
            .refused(403, "PLAN_LIMIT");
        tenants.push((name, tenant, webhook));
    }
    pair.restart().await;

    for (name, tenant, webhook) in tenants {
        pair.replicas[0]
            .tenant_with(name, json!({"webhooks_enabled": true, "max_endpoints": 1}))
            .await;
        assert_eq!(
            tenant[1].get(&webhook).await.expect(200)["paused_reason"],
            "plan"
        );
        let published = tenant[1]
            .post("/v1/events", json!({"type": "deal.won", "data": 1}))
            .await
            .expect(202);
        assert_eq!(published["reason"], "paused");
        assert_eq!(notifications(&tenant[1]).await, ["webhook.paused"]);
    }
}

#[tokio::test]
async fn a_manual_pause_tells_nobody_and_what_it_holds_goes_on_in_order() {
    let mut pair = Pair::start().await;
    let acme = pair.tenant("acme", json!({})).await;
    let receiver = Receiver::start().await;
    let webhook = path(&acme[0].webhook(&receiver).await);
    assert_eq!(
        acme[0]
            .patch(&webhook, json!({"status": "paused"}))
            .await
            .expect(200)["paused_reason"],
        "manual"
    );
    let mut held = vec![];
    for replica in [1, 0, 1] {
        held.push(acme[replica].publish(json!({"ordering_key": "a"})).await);
    }
    pair.restart().await;

    waiting_on(&acme[0], &held[0], "pause").await;
    assert_eq!(receiver.count(), 0);
    acme[1]
        .patch(&webhook, json!({"status": "active"}))
        .await
        .expect(200);
    receiver.received(3).await;
    assert_eq!(
        (receiver.ids(), notifications(&acme[0]).await),
        (held, vec![])
    );
}
