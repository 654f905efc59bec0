//! What a link lets its viewer see and do, and what it doesn't.

use std::collections::HashSet;

use malote_harness::*;
use serde_json::{Value, json};

use super::{Viewer, header, page_of, words};

/// Everything that can be posted about a webhook and one of its deliveries.
fn actions(webhook: &Value, delivery: &Value) -> Vec<String> {
    let of_webhook = [
        "settings",
        "reveal",
        "hide",
        "rotate",
        "pause",
        "reactivate",
        "test",
        "replays",
        "delete",
    ];
    let of_webhook = of_webhook.map(|action| format!("/webhooks/{}/{action}", id(webhook)));
    let of_delivery = ["redeliver", "retry", "cancel"]
        .map(|action| format!("/deliveries/{}/{action}", id(delivery)));
    [&of_webhook[..], &of_delivery].concat()
}

#[tokio::test]
async fn a_link_becomes_a_cookie_and_stops_working_when_it_expires() {
    let malote = Malote::start().await;
    malote.tenant_with("acme", json!({"locale": "pt-BR"})).await;
    let viewer = Viewer::open(&malote, "acme", json!({})).await;

    let page = viewer.get("/errors").await;
    assert!(page.text.contains("Erros recentes") && !page.text.contains(&viewer.token));
    assert_eq!(
        (
            header(&page, "referrer-policy"),
            header(&page, "cache-control")
        ),
        ("no-referrer", "no-store")
    );
    let policy = header(&page, "content-security-policy");
    assert!(
        policy.starts_with("default-src 'none'") && policy.ends_with("frame-ancestors 'none'"),
        "{policy}"
    );
    assert_eq!(
        Viewer {
            cookie: String::new(),
            ..viewer.clone()
        }
        .get("/webhooks")
        .await
        .status,
        401
    );
    assert_eq!(viewer.get("/nothing/here").await.status, 404);
    viewer
        .server
        .with_token(&viewer.token)
        .get("/v1/webhooks")
        .await
        .refused(401, "UNAUTHENTICATED");
    for path in [
        "/portal",
        "/portal?token=",
        &format!("/portal?token=A{}", viewer.token),
    ] {
        assert_eq!(viewer.server.get(path).await.status, 401, "{path}");
    }

    malote.database.set_clock(3601).await;
    let reopened = viewer
        .server
        .get(&format!("/portal?token={}", viewer.token))
        .await;
    for answer in [
        viewer.get("/webhooks").await,
        viewer.post("/new", &[]).await,
        reopened,
    ] {
        assert!(
            answer.status == 401 && answer.text.contains("Este link expirou"),
            "{answer:?}"
        );
    }
    assert!(!malote.process.log().contains(&viewer.token));
}

#[tokio::test]
async fn no_link_or_form_can_do_more_than_it_should() {
    let malote = Malote::start().await;
    let acme = malote.tenant("acme").await;
    let receiver = Receiver::start().await;
    malote.tenant("other").await;
    let fields = json!({"url": format!("{}?key=in-query", receiver.url()), "headers": {"X-Key": "in-header"}});
    let webhook = acme.webhook_with(fields).await;
    let delivery = acme
        .delivery(&acme.publish(json!({})).await, "succeeded")
        .await;
    let before = acme.list("/v1/webhooks").await;
    let owner = Viewer::open(&malote, "acme", json!({})).await;
    let reader = Viewer::open(&malote, "acme", json!({"read_only": true})).await;
    let stranger = Viewer::open(&malote, "other", json!({})).await;
    assert_eq!(reader.csrf.len(), 32);

    let form = [
        ("url", &*receiver.url()),
        ("events", "*"),
        ("since", "2020-01-01T00:00"),
    ];
    for action in actions(&webhook, &delivery) {
        assert_eq!(reader.post(&action, &form).await.status, 403, "{action}");
        assert_eq!(stranger.post(&action, &form).await.status, 404, "{action}");
        for csrf in [String::new(), stranger.csrf.clone()] {
            assert_eq!(
                Viewer {
                    csrf,
                    ..owner.clone()
                }
                .post(&action, &form)
                .await
                .status,
                403,
                "{action}"
            );
        }
        assert_eq!(
            Viewer {
                base: owner.base.clone(),
                ..stranger.clone()
            }
            .post(&action, &form)
            .await
            .status,
            401
        );
    }
    let path = format!("/webhooks/{}", id(&webhook));
    for page in [
        &path,
        &format!("{path}/settings"),
        &format!("{path}/errors"),
        &format!("/deliveries/{}", id(&delivery)),
    ] {
        let read = reader.get(page).await;
        assert_eq!(
            (read.status, stranger.get(page).await.status),
            (200, 404),
            "{page}"
        );
        assert!(
            !["in-query", "in-header", "whsec_"]
                .iter()
                .any(|secret| read.text.contains(secret)),
            "{page}"
        );
    }
    let reveal = format!("{path}/settings?reveal=1");
    assert_eq!(reader.get(&reveal).await.status, 403);
    assert!(
        owner
            .get(&reveal)
            .await
            .text
            .contains(webhook["secret"].as_str().unwrap())
    );
    assert_eq!(
        (acme.list("/v1/webhooks").await, receiver.count()),
        (before, 1)
    );
}

#[tokio::test]
async fn the_portal_follows_the_public_url_and_the_frame_origins() {
    let database = Database::create().await;
    let flags = [
        "--public-url",
        "https://example.com/hooks/",
        "--portal-frame-origin",
        "HTTPS://App.example.com/",
    ];
    let malote = ControlPlane::start(&database, &flags).await;
    malote.tenant("acme").await;
    let link = malote
        .post("/v1/tenants/acme/portal-links", json!({}))
        .await
        .expect(201);

    let entry = malote
        .get(
            link["url"]
                .as_str()
                .unwrap()
                .strip_prefix("https://example.com/hooks")
                .unwrap(),
        )
        .await;
    assert!(header(&entry, "location").starts_with("/hooks/portal/"));
    assert!(
        header(&entry, "content-security-policy")
            .ends_with("frame-ancestors https://app.example.com")
    );
    for cookie in entry
        .headers
        .get_all("set-cookie")
        .iter()
        .map(|cookie| cookie.to_str().unwrap())
    {
        assert!(
            ["Path=/hooks/portal/", "HttpOnly", "Secure"]
                .iter()
                .all(|part| cookie.contains(part)),
            "{cookie}"
        );
    }

    let refused = Program::control_plane(&database)
        .args(&["--portal-frame-origin", "app.example.com"])
        .run()
        .await;
    assert!(
        refused.code != 0 && refused.stderr.contains("--portal-frame-origin"),
        "{refused:?}"
    );
}

#[tokio::test]
async fn a_read_only_link_sees_no_query_or_fragment_even_in_an_answer() {
    let malote = Malote::start().await;
    let acme = malote
        .tenant_with_policy("acme", json!({"retry_delays_ms": []}))
        .await;
    let receiver = Receiver::answering(|request| {
        let moved = format!("https://www.example.com{}", request.target);
        Reply::status(308)
            .header("location", &moved)
            .body(format!("No route for POST {}", request.target))
    })
    .await;
    let owner = Viewer::of(&malote).await;
    let reader = Viewer::open(&malote, "acme", json!({"read_only": true})).await;
    for (end, is_secret) in [("?token=s3cr3t", true), ("#s3cr3t", true), ("", false)] {
        let webhook = acme
            .webhook_with(json!({"url": format!("{}{end}", receiver.url())}))
            .await;
        let page = page_of(&webhook);
        let api = format!("/v1{}", page_of(&webhook));
        let test = acme
            .post(&format!("{api}/test"), Value::Null)
            .await
            .expect(200)["delivery_id"]
            .take();
        let (test, delivery) = (
            format!("{page}?test={}", test.as_str().unwrap()),
            format!("/deliveries/{}", test.as_str().unwrap()),
        );
        for page in [
            "/webhooks",
            "/errors",
            &test,
            &format!("{page}/settings"),
            &delivery,
        ] {
            assert!(!reader.get(page).await.text.contains("s3cr3t"), "{page}");
        }
        // The answer still holds the secret of a URL that the webhook no longer has.
        acme.patch(&api, json!({"url": receiver.url()}))
            .await
            .expect(200);
        let read = reader.get(&delivery).await.text;
        assert_eq!(
            (read.contains("s3cr3t"), read.contains("No route")),
            (false, !is_secret),
            "{end}"
        );
        owner
            .sees(
                &delivery,
                &[
                    "No route",
                    "Location: https://www.example.com/",
                    &format!("POST {}/{end}", receiver.url()),
                ],
            )
            .await;
    }
}

#[tokio::test]
async fn a_link_opens_only_the_pages_that_it_names_and_leads_to_no_other() {
    let malote = Malote::start().await;
    let acme = malote.tenant("acme").await;
    let receiver = Receiver::script([410]).await;
    let webhook = acme.webhook(&receiver).await;
    let event = acme.publish(json!({})).await;
    let delivery = acme
        .delivery_where(&event, |it| it["attempts_count"] == 1)
        .await;
    malote
        .put("/v1/event-types/deal.won", json!({"example": {}}))
        .await
        .expect(200);
    let page = page_of(&webhook);
    let delivery = format!("/deliveries/{}", id(&delivery));
    let parts = [
        (
            "webhooks",
            vec!["/webhooks".into(), format!("{page}/test")],
            format!("{page}/test"),
        ),
        (
            "settings",
            vec![
                "/new".into(),
                format!("{page}/settings"),
                format!("{page}/changes"),
            ],
            format!("{page}/rotate"),
        ),
        (
            "deliveries",
            vec!["/deliveries".into(), page.clone(), delivery.clone()],
            format!("{delivery}/cancel"),
        ),
        (
            "deliveries",
            vec!["/events".into(), format!("/events/{event}")],
            String::new(),
        ),
        (
            "event_types",
            vec!["/event-types".into(), "/event-types/openapi.json".into()],
            String::new(),
        ),
        (
            "errors",
            vec!["/errors".into(), format!("{page}/errors")],
            String::new(),
        ),
        (
            "replays",
            vec![format!("{page}/replays")],
            format!("{page}/replays"),
        ),
        (
            "notifications",
            vec!["/notifications".into()],
            "/notifications/read".into(),
        ),
        ("policy", vec!["/policy".into()], String::new()),
        ("erasures", vec!["/erasures".to_owned()], "/erasures".into()),
    ];
    for pages in [
        &["deliveries"][..],
        &["errors", "notifications", "event_types"],
        &["webhooks"],
        &["webhooks", "settings", "replays"],
    ] {
        let viewer = Viewer::open(&malote, "acme", json!({"pages": pages})).await;
        let mut followed = HashSet::new();
        for (part, paths, action) in &parts {
            for path in paths {
                let answer = viewer.get(path).await;
                assert_eq!(
                    answer.status,
                    if pages.contains(part) { 200 } else { 403 },
                    "{pages:?} {path}"
                );
                for link in answer
                    .text
                    .split(&format!("href=\"{}", viewer.base))
                    .skip(1)
                {
                    let link = link.split('"').next().unwrap().replace("&#38;", "&");
                    if followed.insert(link.clone()) {
                        assert_eq!(
                            viewer.get(&link).await.status,
                            200,
                            "{pages:?}: {path} leads to {link}"
                        );
                    }
                }
            }
            if !pages.contains(part) && !action.is_empty() {
                assert_eq!(
                    viewer.post(action, &[]).await.status,
                    403,
                    "{pages:?} {action}"
                );
            }
        }
    }
    for terms in [
        json!({"pages": ["settings"]}),
        json!({"pages": ["erasures"], "read_only": true}),
    ] {
        let refusal = malote
            .post("/v1/tenants/acme/portal-links", terms)
            .await
            .refused(400, "INVALID_ARGUMENT");
        assert_eq!(refusal["field"], "pages");
    }
}

#[tokio::test]
async fn a_mistyped_address_gets_a_page_that_says_so() {
    let malote = ControlPlane::start(&Database::create().await, &[]).await;
    malote.tenant("acme").await;
    let viewer = Viewer::of(&malote).await;
    for (path, leads_to) in [
        ("", "/webhooks"),
        ("/", "/webhooks"),
        ("/deliveries/?status=failed", "/deliveries?status=failed"),
    ] {
        assert_eq!(
            header(&viewer.get(path).await, "location"),
            format!("{}{leads_to}", viewer.base)
        );
    }
    for answer in [
        viewer.get("/webhooks/any/pause").await,
        viewer.post("/policy", &[]).await,
    ] {
        assert!(
            answer.status == 405 && words(&answer.text).contains("Nothing was done"),
            "{answer:?}"
        );
    }
    for list in [
        "/webhooks",
        "/deliveries",
        "/events",
        "/errors",
        "/notifications",
    ] {
        let answer = viewer.get(&format!("{list}?cursor=junk")).await;
        assert!(
            answer.status == 400 && answer.text.contains("This list has no such page"),
            "{answer:?}"
        );
    }
    viewer.sees("/webhooks?cursor=1", &["Nothing older"]).await;
}
