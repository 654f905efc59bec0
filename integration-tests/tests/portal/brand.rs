//! A platform's name, logo and colour, and a link's language and theme.

use malote_harness::*;
use serde_json::json;

use super::{Viewer, header};

const LOGO: &str = r#"<?xml version="1.0"?><svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>"#;

#[tokio::test]
async fn the_portal_has_the_platforms_name_colour_and_logo_which_cannot_run() {
    let database = Database::create().await;
    let logo = scratch_file(LOGO);
    let flags = [
        "--portal-name",
        "Pipe <b>",
        "--portal-accent",
        "#0f766e",
        "--portal-logo",
        &logo,
    ];
    let malote = ControlPlane::start(&database, &flags).await;
    malote.tenant("acme").await;
    let page = Viewer::of(&malote).await.get("/webhooks").await.text;
    assert!(page.contains("Pipe &#60;b&#62;") && !page.contains("<b>"));

    let logo = page
        .split_once(r#"class="logo" src=""#)
        .unwrap()
        .1
        .split('"')
        .next()
        .unwrap();
    assert!(
        malote
            .get(&logo.replace("/logo", "/portal.css"))
            .await
            .text
            .contains("--solid: #0f766e")
    );
    let logo = malote.get(logo).await;
    let headers = [
        "content-type",
        "content-disposition",
        "x-content-type-options",
    ]
    .map(|name| header(&logo, name));
    assert_eq!(
        (headers, &*logo.text),
        (["image/svg+xml", "attachment", "nosniff"], LOGO)
    );
    let policy = header(&logo, "content-security-policy");
    assert!(
        policy.starts_with("default-src 'none'")
            && policy.ends_with("sandbox")
            && !policy.contains("script")
    );

    let page = scratch_file("<html><svg></svg><script>alert(1)</script>");
    for (flag, value) in [
        ("--portal-logo", &*page),
        ("--portal-logo", "/no/such.png"),
        ("--portal-accent", "teal"),
    ] {
        let refused = Program::control_plane(&database)
            .args(&[flag, value])
            .run()
            .await;
        assert!(
            refused.code != 0 && refused.stderr.contains(flag),
            "{refused:?}"
        );
    }
}

#[tokio::test]
async fn a_link_chooses_its_language_and_theme() {
    let malote = ControlPlane::start(&Database::create().await, &[]).await;
    let acme = malote.tenant("acme").await;
    acme.webhook(&Receiver::start().await).await;
    malote
        .tenant_with("acme", json!({"webhooks_enabled": false}))
        .await;

    let chosen = Viewer::open(&malote, "acme", json!({"locale": "pt-BR", "theme": "dark"})).await;
    chosen
        .sees(
            "/notifications",
            &["Notificações 1 não lida ", "foi pausado porque"],
        )
        .await;
    assert!(
        chosen
            .get("/policy")
            .await
            .text
            .contains(r#"<html lang="pt-BR" data-theme="dark">"#)
    );
    let usual = Viewer::of(&malote).await;
    usual.sees("/notifications", &["was paused because"]).await;
    assert!(
        usual
            .get("/policy")
            .await
            .text
            .contains(r#"<html lang="en">"#)
    );
}
