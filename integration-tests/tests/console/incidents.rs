//! Recalls and replays, each counted first.

use malote_harness::*;
use serde_json::json;

use super::{open, page_with};
use crate::portal::says;

const SINCE: (&str, &str) = ("since", "2020-01-01T00:00");

#[tokio::test]
async fn a_recall_takes_back_exactly_what_was_counted_and_says_who_has_it_already() {
    let malote = Malote::start().await;
    let receiver = Receiver::start().await;
    let [acme, globex, spared] = [
        malote.tenant("acme").await,
        malote.tenant("globex").await,
        malote.tenant("spared").await,
    ];
    let webhook = acme.webhook(&receiver).await;
    acme.delivery(&acme.publish(json!({})).await, "succeeded")
        .await;
    malote.post("/v1/fleet/hold", json!({})).await.expect(200);
    globex.webhook(&receiver).await;
    spared.webhook(&receiver).await;
    let wrong = [
        acme.publish(json!({"data": "wrong-price"})).await,
        globex.publish(json!({})).await,
    ];
    let mut right = vec![
        spared.publish(json!({})).await,
        acme.publish(json!({"type": "user.new"})).await,
    ];

    let operator = open(&malote, json!({})).await;
    for (fields, problem) in [
        ([SINCE, ("event_type", "")], "Event type :"),
        ([("since", ""), ("event_type", "deal.won")], "From :"),
        ([SINCE, ("tenant_ids", " , ")], "Nothing was done"),
    ] {
        let page = operator
            .post(
                "/recall",
                &[&fields[..], &[("event_type", "deal.won")]].concat(),
            )
            .await;
        assert_eq!(page.status, 400, "{fields:?}");
        says(&page.text, &[problem]);
    }
    let count = operator
        .act(
            "/recall",
            &[
                SINCE,
                ("event_type", " deal.* "),
                ("tenant_ids", "\u{feff}acme,\r\nglobex\r\n"),
            ],
        )
        .await;
    let page = page_with(&operator, &count, "Recall these events").await;
    says(
        &page,
        &[
            "2 deliveries to cancel",
            "1 delivery had already arrived",
            "2 chosen tenants",
        ],
    );
    operator
        .sees(&count.replace("/jobs/", "/recall?like="), &["acme globex"])
        .await;
    acme.delivery(&wrong[0], "pending").await;
    right.push(acme.publish(json!({})).await);

    let recall = operator.act(&format!("{count}/confirm"), &[]).await;
    let page = page_with(&operator, &recall, "Done").await;
    says(
        &page,
        &[
            "2 deliveries cancelled",
            "Who has some, or may have",
            &format!("acme {} 1 0 0", id(&webhook)),
        ],
    );
    assert_eq!(
        operator
            .post(&format!("{recall}/confirm"), &[])
            .await
            .status,
        409
    );
    let event = operator
        .sees(
            &format!("/tenants/acme/events/{}", wrong[0]),
            &["This event was recalled"],
        )
        .await;
    assert!(!event.contains("wrong-price"));
    operator.submit("/release", &[]).await;
    receiver.received_all(&right).await;
    assert!(wrong.iter().all(|event| !receiver.ids().contains(event)));
}

#[tokio::test]
async fn a_replay_that_is_confirmed_twice_happens_once_and_a_count_grows_old() {
    let malote = Malote::start().await;
    let receiver = Receiver::script([500]).await;
    let acme = malote
        .tenant_with_policy("acme", json!({"retry_delays_ms": [], "breaker": null}))
        .await;
    acme.webhook(&receiver).await;
    let event = acme.publish(json!({})).await;
    acme.delivery(&event, "failed").await;
    let operator = open(&malote, json!({"ttl_ms": 12 * 3_600_000})).await;
    let count = operator.act("/replay", &[SINCE]).await;
    page_with(&operator, &count, "Replay 1 delivery").await;

    let confirm = format!("{count}/confirm");
    let (replay, at_once) = tokio::join!(operator.act(&confirm, &[]), operator.act(&confirm, &[]));
    acme.delivery_where(&event, |it| {
        it["redelivery_of"].is_string() && it["status"] == "failed"
    })
    .await;
    assert_eq!(
        [at_once, operator.act(&confirm, &[]).await],
        [replay.as_str(); 2]
    );
    says(
        &page_with(&operator, &replay, "Done").await,
        &["1 delivery queued again"],
    );
    let jobs = operator
        .sees("/jobs", &["Count for a replay", "All tenants"])
        .await;
    assert_eq!(
        (jobs.matches("queued again").count(), receiver.count()),
        (1, 2)
    );

    operator
        .sees(&count, &["View the job that does this"])
        .await;

    let count = operator.act("/replay", &[SINCE]).await;
    page_with(&operator, &count, "Replay 1 delivery").await;
    malote.database.set_clock(3601).await;
    assert!(
        !operator
            .sees(&count, &["count again"])
            .await
            .contains("Replay 1 delivery")
    );
    says(
        &operator.post(&format!("{count}/confirm"), &[]).await.text,
        &["The count is too old"],
    );
}

#[tokio::test]
async fn a_tenants_own_replay_is_listed_and_can_be_cancelled() {
    let malote = Malote::start().await;
    let receiver = Receiver::script([500]).await;
    let acme = malote
        .tenant_with_policy("acme", json!({"retry_delays_ms": [], "breaker": null}))
        .await;
    let webhook = acme.webhook(&receiver).await;
    acme.delivery(&acme.publish(json!({})).await, "failed")
        .await;
    // The job can't take its first step for as long as nothing can be added to the queue.
    let refuse = "create function refuse() returns trigger language plpgsql as 'begin raise sqlstate ''40001''; end';
        create trigger refuse before insert on shard.queue for each row execute function refuse()";
    malote.database.execute(refuse).await;
    let since = json!({"since": "2020-01-01T00:00:00Z"});
    let replay = acme
        .post(&format!("/v1/webhooks/{}/replays", id(&webhook)), since)
        .await
        .expect(202);

    let operator = open(&malote, json!({})).await;
    let job = format!("/jobs/{}", id(&replay));
    operator.sees("/jobs", &["Replay acme Under way"]).await;
    assert!(
        page_with(&operator, &job, "Cancel the job")
            .await
            .contains(r#"<noscript><meta http-equiv="refresh""#)
    );
    for _ in 0..2 {
        says(
            &operator.submit(&format!("{job}/cancel"), &[]).await,
            &["Cancelled", "It was stopped"],
        );
    }
    assert_eq!(receiver.count(), 1);
}
