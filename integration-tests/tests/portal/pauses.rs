//! What the portal says of a pause: before it, during it and after it.

use malote_harness::*;
use serde_json::{Value, json};

use super::{Viewer, page_of, says};

const KEPT: &str = "Events are kept";
const DROPPED: &str = "new events are dropped";

#[tokio::test]
async fn a_pause_that_drops_asks_first_and_says_what_it_dropped() {
    let malote = ControlPlane::start(&Database::create().await, &[]).await;
    let acme = malote.tenant_with("acme", json!({"policy": "paced"})).await;
    let webhook = acme.webhook(&Receiver::start().await).await;
    let viewer = Viewer::of(&malote).await;
    acme.publish_all(vec![json!({}); 8]).await;
    let pause = format!("{}/pause", page_of(&webhook));
    let api = format!("/v1{}", page_of(&webhook));

    says(
        &viewer.post(&pause, &[]).await.text,
        &["This cancels 8 pending deliveries.", DROPPED],
    );
    viewer.submit(&pause, &[("confirmed", "no")]).await;
    assert_eq!(acme.get(&api).await.body["stats"]["pending"], 8);
    let paused = viewer.act(&pause, &[("confirmed", "yes")]).await;
    viewer
        .sees(
            &paused,
            &[
                "Webhook paused. 8 pending deliveries were cancelled.",
                "Replay",
            ],
        )
        .await;

    acme.patch(&api, json!({"status": "active"}))
        .await
        .expect(200);
    assert!(!viewer.sees(&paused, &[]).await.contains("Webhook paused"));
}

#[tokio::test]
async fn a_lost_plan_says_what_it_dropped_leads_to_the_replay_and_goes_on_dropping() {
    let malote = ControlPlane::start(&Database::create().await, &[]).await;
    let acme = malote
        .tenant_with_policy("acme", json!({"while_paused": "drop"}))
        .await;
    let webhook = acme.webhook(&Receiver::start().await).await;
    let viewer = Viewer::of(&malote).await;
    let page = page_of(&webhook);
    acme.publish_all(vec![json!({}); 3]).await;
    malote
        .tenant_with("acme", json!({"webhooks_enabled": false}))
        .await;
    assert_eq!(acme.list("/v1/notifications").await[0]["dropped"], 3);
    for path in ["/webhooks", "/notifications", &page] {
        let html = viewer.get(path).await.text;
        says(&html, &["Your plan doesn’t allow reactivating it."]);
        assert!(
            !html.contains(">Reactivate<") && !html.contains("Add webhook"),
            "{path}"
        );
    }

    malote
        .tenant_with("acme", json!({"webhooks_enabled": true}))
        .await;
    assert!(
        !viewer
            .sees(&page, &[DROPPED, "Reactivate"])
            .await
            .contains(KEPT)
    );
    assert_eq!(
        acme.post("/v1/events", json!({"type": "a", "data": 1}))
            .await
            .body["reason"],
        "paused"
    );

    viewer.submit(&format!("{page}/reactivate"), &[]).await;
    let news = viewer.get("/notifications").await.text;
    says(&news, &["3 pending deliveries were cancelled"]);
    let replay = news
        .split('"')
        .find(|link| link.contains("/replays?"))
        .unwrap()
        .replace("&#38;", "&");
    let replay = replay.strip_prefix(&viewer.base).unwrap();
    eventually("all three are counted", async || {
        viewer
            .sees(replay, &[])
            .await
            .contains("will send 3 events again")
    })
    .await;
}

#[tokio::test]
async fn a_lost_plan_under_hold_says_that_what_was_pending_is_kept() {
    let malote = ControlPlane::start(&Database::create().await, &[]).await;
    let acme = malote.tenant("acme").await;
    let webhook = acme.webhook(&Receiver::start().await).await;
    let viewer = Viewer::of(&malote).await;
    malote
        .tenant_with("acme", json!({"webhooks_enabled": false}))
        .await;
    viewer
        .sees(&page_of(&webhook), &["What was pending is kept", DROPPED])
        .await;
}

#[tokio::test]
async fn a_paused_webhook_says_what_becomes_of_its_events() {
    let malote = Malote::start().await;
    let receiver = Receiver::script([410]).await;
    for (while_paused, by_hand, told, deliveries, status) in [
        ("hold", true, KEPT, 1, json!("pending")),
        ("hold", false, KEPT, 1, json!("pending")),
        ("drop", true, DROPPED, 0, Value::Null),
        (
            "drop",
            false,
            "a replay afterwards does",
            1,
            json!("cancelled"),
        ),
    ] {
        let tenant = format!("{while_paused}-{by_hand}");
        let api = malote
            .tenant_with_policy(&tenant, json!({"while_paused": while_paused}))
            .await;
        let webhook = api
            .webhook_with(
                json!({"url": receiver.url(), "status": if by_hand { "paused" } else { "active" }}),
            )
            .await;
        api.publish(json!({})).await;
        api.get_when(&format!("/v1{}", page_of(&webhook)), |webhook| {
            webhook["status"] == "paused"
        })
        .await;
        Viewer::open(&malote, &tenant, json!({}))
            .await
            .sees(&page_of(&webhook), &[told])
            .await;

        let published = api
            .post("/v1/events", json!({"type": "a", "data": 1, "id": "later"}))
            .await
            .body;
        let later =
            api.get("/v1/deliveries?event_id=later").await.body["data"][0]["status"].clone();
        assert_eq!(
            (&published["deliveries"], later),
            (&json!(deliveries), status),
            "{tenant}"
        );
    }
}

#[tokio::test]
async fn only_a_pause_that_lasts_has_a_button_and_no_other_news_buries_it() {
    let malote = Malote::start().await;
    let acme = malote.tenant("acme").await;
    let receiver = Receiver::script([410]).await;
    let webhook = acme.webhook(&receiver).await;
    let viewer = Viewer::of(&malote).await;
    acme.publish(json!({})).await;
    acme.get_when("/v1/notifications", |page| page["data"][0].is_object())
        .await;
    let reactivated = viewer
        .act(
            &format!("{}/reactivate", page_of(&webhook)),
            &[("back", "/notifications")],
        )
        .await;
    acme.get_when("/v1/notifications", |page| page["data"][1].is_object())
        .await;
    let page = viewer.sees(&reactivated, &["1 unread"]).await;
    assert_eq!(
        (
            page.contains("Webhook reactivated"),
            page.matches("Reactivate ").count()
        ),
        (false, 1),
        "{page}"
    );

    let expiries = "insert into shard.notifications (tenant, seq, webhook, notice, kind, forwarded)
        select tenant, seq + n, webhook, '{\"expired\":2}', 4, true
        from (select * from shard.notifications order by seq desc limit 1) pause, generate_series(1, 2100) n";
    malote.database.execute(expiries).await;
    assert_eq!(
        acme.list("/v1/notifications?kind=deliveries.expired").await[0]["dropped"],
        2
    );
    viewer
        .sees("/webhooks", &["was paused because", "Reactivate"])
        .await;
    let page = viewer
        .sees("/notifications", &["Still paused", "Reactivate"])
        .await;
    assert!(page.find("was paused because") < page.find("lost 2 deliveries"));

    let second_page = format!(
        "/notifications?cursor={}",
        acme.get("/v1/notifications").await.body["next_cursor"]
            .as_str()
            .unwrap()
    );
    assert!(
        viewer
            .get(&second_page)
            .await
            .text
            .contains(&format!(r#"name="back" value="{second_page}""#))
    );
    assert_eq!(
        viewer
            .act("/notifications/read", &[("back", &second_page)])
            .await,
        second_page
    );
    assert!(acme.list("/v1/notifications?unread=true").await.is_empty());
}

#[tokio::test]
async fn what_the_plan_forbids_is_not_offered() {
    let malote = ControlPlane::start(&Database::create().await, &[]).await;
    let acme = malote.tenant("acme").await;
    let url = Receiver::start().await.url();
    let active = acme.webhook_with(json!({"url": url})).await;
    let paused = acme
        .webhook_with(json!({"url": url, "status": "paused"}))
        .await;
    let viewer = Viewer::of(&malote).await;
    let name = |webhook| {
        format!(
            "{} ({})",
            url.trim_start_matches("http://").trim_end_matches('/'),
            &id(webhook)[20..]
        )
    };
    viewer
        .sees("/webhooks", &[&name(&active), &name(&paused)])
        .await;

    for (max_endpoints, may_add, may_reactivate) in
        [(3, true, true), (2, false, true), (1, false, false)]
    {
        malote
            .tenant_with("acme", json!({"max_endpoints": max_endpoints}))
            .await;
        let list = viewer.get("/webhooks").await.text;
        let page = viewer.get(&page_of(&paused)).await.text;
        assert_eq!(
            (list.contains("Add webhook"), page.contains(">Reactivate<")),
            (may_add, may_reactivate)
        );
        assert_eq!(viewer.get("/new").await.status == 200, may_add);
    }
}
