//! The portal's guards and forms, over plain HTTP. What needs a browser is in `../browser`.

use malote_harness::*;
use serde_json::{Value, json};

/// A browser without script that has opened a link.
#[derive(Clone)]
struct Viewer {
    server: Api,
    token: String,
    base: String,
    cookie: String,
    csrf: String,
}

impl Viewer {
    async fn open(malote: &ControlPlane, tenant: &str, terms: Value) -> Self {
        let link = malote.post(&format!("/v1/tenants/{tenant}/portal-links"), terms).await.expect(201);
        let token = link["url"].as_str().unwrap().split_once("token=").unwrap().1.to_owned();
        let server = Api::new(&malote.url);
        let entry = server.get(&format!("/portal?token={token}")).await;
        let base = header(&entry, "location").strip_suffix("/webhooks").unwrap().to_owned();
        let cookie = header(&entry, "set-cookie").split(';').next().unwrap().to_owned();
        let mut viewer = Self { server, token, base, cookie, csrf: String::new() };
        let page = viewer.get("/webhooks").await.text + &viewer.get("/new").await.text;
        viewer.csrf = page.split_once(r#"name="csrf" value=""#).map(|(_, rest)| rest[..32].into()).unwrap_or_default();
        viewer
    }

    async fn get(&self, path: &str) -> Answer {
        Answer::to(self.server.request("GET", &format!("{}{path}", self.base)).header("cookie", &self.cookie)).await
    }

    async fn post(&self, path: &str, fields: &[(&str, &str)]) -> Answer {
        let mut form = reqwest::Url::parse("form:").unwrap();
        form.query_pairs_mut().append_pair("csrf", &self.csrf).extend_pairs(fields);
        let request = self.server.request("POST", &format!("{}{path}", self.base)).header("cookie", &self.cookie);
        Answer::to(request.body(form.query().unwrap().to_owned())).await
    }

    /// Posts a form, and gives the page that it leads to.
    async fn submit(&self, path: &str, fields: &[(&str, &str)]) -> String {
        let answer = self.post(path, fields).await;
        assert_eq!(answer.status, 303, "{}", answer.text);
        let page = self.get(header(&answer, "location").strip_prefix(&self.base).unwrap()).await;
        assert_eq!(page.status, 200, "{}", page.text);
        page.text
    }
}

fn header<'a>(answer: &'a Answer, name: &str) -> &'a str {
    answer.headers.get(name).unwrap_or_else(|| panic!("no {name} in {answer:?}")).to_str().unwrap()
}

/// Everything that can be posted about a webhook and one of its deliveries.
fn actions(webhook: &Value, delivery: &Value) -> Vec<String> {
    let of_webhook = ["settings", "rotate", "pause", "reactivate", "test", "replays", "delete"];
    let of_webhook = of_webhook.map(|action| format!("/webhooks/{}/{action}", id(webhook)));
    let of_delivery = ["redeliver", "retry", "cancel"].map(|action| format!("/deliveries/{}/{action}", id(delivery)));
    [&of_webhook[..], &of_delivery].concat()
}

#[tokio::test]
async fn a_link_becomes_a_cookie_and_stops_working_when_it_expires() {
    let malote = Malote::start().await;
    malote.tenant_with("acme", json!({"locale": "pt-BR"})).await;
    let viewer = Viewer::open(&malote, "acme", json!({})).await;

    let page = viewer.get("/errors").await;
    assert!(page.text.contains("Erros recentes") && !page.text.contains(&viewer.token));
    assert_eq!((header(&page, "referrer-policy"), header(&page, "cache-control")), ("no-referrer", "no-store"));
    let policy = header(&page, "content-security-policy");
    assert!(policy.starts_with("default-src 'none'") && policy.ends_with("frame-ancestors 'none'"), "{policy}");
    assert_eq!(Viewer { cookie: String::new(), ..viewer.clone() }.get("/webhooks").await.status, 401);
    assert_eq!(viewer.get("/nothing/here").await.status, 404);
    viewer.server.with_token(&viewer.token).get("/v1/webhooks").await.refused(401, "UNAUTHENTICATED");
    for path in ["/portal", "/portal?token=", &format!("/portal?token=A{}", viewer.token)] {
        assert_eq!(viewer.server.get(path).await.status, 401, "{path}");
    }

    malote.database.set_clock(3601).await;
    let reopened = viewer.server.get(&format!("/portal?token={}", viewer.token)).await;
    for answer in [viewer.get("/webhooks").await, viewer.post("/new", &[]).await, reopened] {
        assert!(answer.status == 401 && answer.text.contains("Este link expirou"), "{answer:?}");
    }
    assert!(!malote.process.log().contains(&viewer.token));
}

#[tokio::test]
async fn no_link_or_form_can_do_more_than_it_should() {
    let malote = Malote::start().await;
    let (acme, receiver) = (malote.tenant("acme").await, Receiver::start().await);
    malote.tenant("other").await;
    let fields = json!({"url": format!("{}?key=in-query", receiver.url()), "headers": {"X-Key": "in-header"}});
    let webhook = acme.webhook_with(fields).await;
    let delivery = acme.delivery(&acme.publish(json!({})).await, "succeeded").await;
    let before = acme.list("/v1/webhooks").await;
    let owner = Viewer::open(&malote, "acme", json!({})).await;
    let reader = Viewer::open(&malote, "acme", json!({"read_only": true})).await;
    let stranger = Viewer::open(&malote, "other", json!({})).await;
    assert_eq!(reader.csrf.len(), 32);

    let form = [("url", &*receiver.url()), ("events", "*"), ("since", "2020-01-01T00:00")];
    for action in actions(&webhook, &delivery) {
        assert_eq!(reader.post(&action, &form).await.status, 403, "{action}");
        assert_eq!(stranger.post(&action, &form).await.status, 404, "{action}");
        for csrf in [String::new(), stranger.csrf.clone()] {
            assert_eq!(Viewer { csrf, ..owner.clone() }.post(&action, &form).await.status, 403, "{action}");
        }
        assert_eq!(Viewer { base: owner.base.clone(), ..stranger.clone() }.post(&action, &form).await.status, 401);
    }
    let path = format!("/webhooks/{}", id(&webhook));
    for page in
        [&path, &format!("{path}/settings"), &format!("{path}/errors"), &format!("/deliveries/{}", id(&delivery))]
    {
        let read = reader.get(page).await;
        assert_eq!((read.status, stranger.get(page).await.status), (200, 404), "{page}");
        assert!(!["in-query", "in-header", "whsec_"].iter().any(|secret| read.text.contains(secret)), "{page}");
    }
    let reveal = format!("{path}/settings?reveal=1");
    assert_eq!(reader.get(&reveal).await.status, 403);
    assert!(owner.get(&reveal).await.text.contains(webhook["secret"].as_str().unwrap()));
    assert_eq!((acme.list("/v1/webhooks").await, receiver.count()), (before, 1));
}

#[tokio::test]
async fn a_form_shows_its_error_at_the_field_and_keeps_what_was_typed() {
    let malote = Malote::start().await;
    let acme = malote.tenant("acme").await;
    let viewer = Viewer::open(&malote, "acme", json!({})).await;
    let url = Receiver::start().await.url();

    for (field, typed) in [
        ("url", "ftp://example.com"),
        ("events", "deal.won, no/such"),
        ("filter", "[1]"),
        ("max_concurrency", "many"),
        ("oauth2.token_url", "nowhere"),
        ("ca_certificate", "no PEM"),
    ] {
        let page = viewer.post("/new", &[(field, typed), ("url", &url), ("events", "*"), ("name", "My CRM")]).await;
        assert_eq!(page.status, 400, "{field}");
        assert!(page.text.contains(&format!(r#"aria-describedby="{field}-about" aria-invalid"#)), "{field}");
        assert!(page.text.contains(typed) && page.text.contains("My CRM"), "{field}");
    }
    assert_eq!(acme.list("/v1/webhooks").await, [] as [Value; 0]);
}

#[tokio::test]
async fn a_webhook_is_managed_from_start_to_end_without_script() {
    let malote = Malote::start().await;
    let acme = malote.tenant_with_policy("acme", json!({"retry_delays_ms": [600_000, 600_000], "breaker": null})).await;
    let (viewer, receiver) = (Viewer::open(&malote, "acme", json!({})).await, Receiver::script([200, 500]).await);
    let url = format!(" {} ", receiver.url());
    let form =
        |value| [("url", &*url), ("events", "deal.*, user.new\r\n"), ("header_name", "X-Key"), ("header_value", value)];
    assert!(viewer.submit("/new", &form("kept")).await.contains("whsec_"));
    let webhook = acme.list("/v1/webhooks").await.remove(0);
    let path = format!("/webhooks/{}", id(&webhook));
    assert_eq!(webhook["events"], json!(["deal.*", "user.new"]));

    viewer.submit(&format!("{path}/settings"), &form("***")).await;
    viewer.submit(&format!("{path}/rotate"), &[("grace", "none")]).await;
    assert!(viewer.submit(&format!("{path}/test"), &[]).await.contains("Test succeeded: HTTP 200"));
    let test = &receiver.requests()[0];
    assert_eq!((test.header("x-key"), test.header("webhook-signature").split(' ').count()), ("kept", 1));

    let events = acme.publish_all(vec![json!({"ordering_key": "chat 1"}); 30]).await;
    let first = acme.delivery_where(&events[0], |delivery| delivery["attempts_count"] == 1).await;
    let rows = async |query: &str| viewer.get(&format!("{path}?{query}")).await.text.matches("plain opens").count();
    assert_eq!([rows("search=chat+1").await, rows(&format!("search={}", events[3])).await], [25, 1]);
    assert_eq!([rows("status=succeeded").await, rows("until=2020-01-01T00:00").await], [1, 0]);
    let second = viewer.get(&format!("/deliveries/{}", id(&acme.delivery(&events[1], "pending").await))).await.text;
    assert!(second.contains("Behind an earlier delivery") && second.contains(id(&first)));

    viewer.submit(&format!("/deliveries/{}/retry", id(&first)), &[]).await;
    receiver.received(3).await;
    viewer.submit(&format!("/deliveries/{}/cancel", id(&first)), &[]).await;
    acme.delivery(&events[0], "cancelled").await;
    viewer.submit(&format!("{path}/replays"), &[("since", "2020-01-01T00:00")]).await;
    acme.delivery_where(&events[0], |delivery| delivery["redelivery_of"] == id(&first)).await;

    let erasure = [("by", "ordering_key"), ("value", "chat 1"), ("confirmed", "on")];
    assert_eq!(viewer.post("/erasures", &erasure[..2]).await.status, 400);
    viewer.submit("/erasures", &erasure).await;
    acme.delivery(&events[29], "cancelled").await;
    assert!(viewer.submit(&format!("{path}/delete"), &[]).await.contains("No webhooks yet"));
}

#[tokio::test]
async fn the_policy_page_follows_the_policys_numbers() {
    let malote = ControlPlane::start(&Database::create().await, &["--retention", "3d"]).await;
    malote.tenant_with_policy("acme", json!({"base": "paced", "timeout_ms": 7000})).await;
    let page = Viewer::open(&malote, "acme", json!({})).await.get("/policy").await.text;
    for words in
        ["7 seconds", "5 attempts, over about 15 minutes", "100 deliveries every minute", "10 failed", "3 days"]
    {
        assert!(page.contains(words), "{words} in {page}");
    }
}

#[tokio::test]
async fn the_portal_follows_the_public_url_and_the_frame_origins() {
    let database = Database::create().await;
    let flags = ["--public-url", "https://example.com/hooks/", "--portal-frame-origin", "HTTPS://App.example.com/"];
    let malote = ControlPlane::start(&database, &flags).await;
    malote.tenant("acme").await;
    let link = malote.post("/v1/tenants/acme/portal-links", json!({})).await.expect(201);

    let entry = malote.get(link["url"].as_str().unwrap().strip_prefix("https://example.com/hooks").unwrap()).await;
    assert!(header(&entry, "location").starts_with("/hooks/portal/"));
    assert!(header(&entry, "content-security-policy").ends_with("frame-ancestors https://app.example.com"));
    for cookie in entry.headers.get_all("set-cookie").iter().map(|cookie| cookie.to_str().unwrap()) {
        assert!(["Path=/hooks/portal/", "HttpOnly", "Secure"].iter().all(|part| cookie.contains(part)), "{cookie}");
    }

    let refused = Program::control_plane(&database).args(&["--portal-frame-origin", "app.example.com"]).run().await;
    assert!(refused.code != 0 && refused.stderr.contains("--portal-frame-origin"), "{refused:?}");
}
