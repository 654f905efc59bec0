//! Who gets into the console, for how long, and what a link lets them do.

use aws_lc_rs::digest::{SHA256, digest};
use malote_harness::*;
use serde_json::json;

use super::open;
use crate::portal::{Viewer, header};

/// What a session's path (`session`, 6 bytes) or forms (`csrf`, 16) would be, as whoever has the
/// token can work out.
fn derived(purpose: &str, token: &str, bytes: usize) -> String {
    let hash = digest(&SHA256, format!("{purpose}\n{token}").as_bytes());
    hash.as_ref()[..bytes]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

#[tokio::test]
async fn only_its_own_link_opens_the_console_and_never_in_a_frame() {
    let flags = ["--portal-frame-origin", "https://app.example.com"];
    let malote = ControlPlane::start(&Database::create().await, &flags).await;
    malote.tenant("acme").await;
    let operator = open(&malote, json!({})).await;
    let customer = Viewer::of(&malote).await;
    let server = &operator.server;

    let entry = server
        .get(&format!("/console?token={}", operator.token))
        .await;
    let cookies = Vec::from_iter(entry.headers.get_all("set-cookie"));
    assert_eq!(
        cookies,
        [&format!(
            "{}; Path={}; HttpOnly; SameSite=Lax",
            operator.cookie, operator.base
        )]
    );
    for page in [
        entry,
        operator.get("/overview").await,
        operator.get("/nothing").await,
        server.get("/console").await,
    ] {
        assert!(
            header(&page, "content-security-policy").ends_with("frame-ancestors 'none'"),
            "{page:?}"
        );
        assert_eq!(
            (
                header(&page, "referrer-policy"),
                header(&page, "cache-control")
            ),
            ("no-referrer", "no-store")
        );
        assert!(!page.text.contains(&operator.token));
    }

    assert_eq!(
        operator.base,
        format!("/console/{}", derived("session", &operator.token, 6))
    );
    let base = customer.base.replace("portal", "console");
    let cookie = format!("malote_console={}", customer.token);
    for answer in [
        server
            .get(&format!("/console?token={}", customer.token))
            .await,
        Viewer {
            base,
            cookie,
            ..customer.clone()
        }
        .get("/overview")
        .await,
        server.get(&format!("/console?token={ADMIN_TOKEN}")).await,
        server
            .get(&format!("/portal?token={}", operator.token))
            .await,
        server.with_token(&operator.token).get("/v1/fleet").await,
        Viewer {
            cookie: String::new(),
            ..operator.clone()
        }
        .get("/overview")
        .await,
    ] {
        assert_eq!(answer.status, 401, "{answer:?}");
    }
    for csrf in [String::new(), open(&malote, json!({})).await.csrf] {
        assert_eq!(
            Viewer {
                csrf,
                ..operator.clone()
            }
            .post("/hold", &[])
            .await
            .status,
            403
        );
    }
    assert_eq!(operator.get("/hold").await.status, 405);
    assert_eq!(malote.get("/v1/fleet").await.expect(200)["held"], false);
    assert!(!malote.process.log().contains(&operator.token));
}

#[tokio::test]
async fn a_session_and_the_portal_that_it_opens_end_with_its_link() {
    let database = Database::create().await;
    let malote = ControlPlane::start(&database, &[]).await;
    let acme = malote.tenant("acme").await;
    let operator = open(&malote, json!({"actor": "ana", "ttl_ms": 60_000})).await;
    let portal = portal_of(&operator).await.with_csrf_of("/new").await;
    portal
        .submit(
            "/new",
            &[("url", &Receiver::start().await.url()), ("events", "*")],
        )
        .await;
    assert_eq!(
        acme.list("/v1/audit?action=webhook.created").await[0]["actor"],
        "ana"
    );

    database.set_clock(61).await;
    for answer in [
        operator.get("/overview").await,
        operator.post("/hold", &[]).await,
        portal.get("/webhooks").await,
    ] {
        assert!(
            answer.status == 401 && answer.text.contains("This link has expired"),
            "{answer:?}"
        );
    }
}

#[tokio::test]
async fn a_read_only_link_changes_nothing_and_ends_with_its_key() {
    let malote = Malote::start().await;
    let receiver =
        Receiver::answering(|request| Reply::status(500).body(request.target.clone())).await;
    let acme = malote.fast_tenant("acme").await;
    let webhook = acme
        .webhook_with(json!({"url": format!("{}/in-path", receiver.url())}))
        .await;
    let event = acme.publish(json!({})).await;
    let delivery = acme.delivery(&event, "failed").await;
    let count = json!({"since": "2020-01-01T00:00:00Z", "dry_run": true});
    let job = format!(
        "/jobs/{}",
        id(&malote.post("/v1/fleet/replays", count).await.expect(202))
    );
    malote
        .get_when(&format!("/v1/fleet{job}"), |job| job["status"] == "done")
        .await;
    let key = malote
        .post("/v1/keys", json!({"scopes": ["read:tenants"]}))
        .await
        .expect(201);
    let reader = open(
        &malote.with_token(key["key"].as_str().unwrap()),
        json!({"read_only": true}),
    )
    .await;

    let lists = [
        "/overview",
        "/failing",
        "/tenants",
        "/tenants/acme",
        "/deliveries",
        "/jobs",
        &job,
        "/usage",
        "/audit",
    ];
    let objects = [
        ("webhooks", id(&webhook)),
        ("events", &event),
        ("deliveries", id(&delivery)),
    ];
    for path in lists
        .map(String::from)
        .into_iter()
        .chain(objects.map(|(kind, id)| format!("/tenants/acme/{kind}/{id}")))
    {
        let page = reader.get(&path).await;
        assert_eq!(page.status, 200, "{path}: {}", page.text);
        for hidden in [
            r#"method="post""#,
            "/recall",
            "/replay",
            "in-path",
            "whsec_",
        ] {
            assert!(!page.text.contains(hidden), "{path} has {hidden}");
        }
    }
    let audit = malote.list("/v1/audit").await;
    let reader = Viewer {
        csrf: derived("csrf", &reader.token, 16),
        ..reader
    };
    for action in [
        "/hold",
        "/release",
        "/tenants/acme",
        "/recall",
        "/replay",
        &format!("{job}/confirm"),
        &format!("{job}/cancel"),
    ] {
        let answer = reader
            .post(
                action,
                &[("since", "2020-01-01T00:00"), ("event_type", "deal.won")],
            )
            .await;
        assert!(
            answer.status == 403 && answer.text.contains("The link is read-only"),
            "{action}: {answer:?}"
        );
    }
    assert_eq!(malote.list("/v1/audit").await, audit);
    let portal = portal_of(&reader).await;
    assert!(
        !portal
            .sees("/webhooks", &["Read-only"])
            .await
            .contains("in-path")
    );

    assert!(
        malote
            .delete(&format!("/v1/keys/{}", id(&key)))
            .await
            .status
            < 300
    );
    eventually("the link ends", async || {
        reader.get("/overview").await.status == 401
    })
    .await;
}

/// Follows the console's link to the portal of `acme`.
pub async fn portal_of(operator: &Viewer) -> Viewer {
    let sent_on = operator.get("/tenants/acme/portal").await;
    Viewer::enter(
        &operator.server.url,
        &format!("{}{}", operator.server.url, header(&sent_on, "location")),
    )
    .await
}
