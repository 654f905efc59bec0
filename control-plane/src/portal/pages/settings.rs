//! Creating a webhook, and changing one: its form, its secret and its deletion.

use std::collections::BTreeMap;
use std::sync::Arc;

use askama::Template;
use malote_proto::{FieldMask, v1};

use crate::portal::form::Form;
use crate::portal::{Answer, Visit};
use crate::service::Error;

/// The inputs that can be at fault.
const INPUTS: &[&str] = &[
    "url",
    "name",
    "events",
    "headers",
    "filter",
    "max_concurrency",
    "secret",
    "ca_certificate",
    "oauth2.token_url",
    "oauth2.client_id",
    "oauth2.client_secret",
    "oauth2.scope",
    "oauth2.audience",
    "client_certificate.certificate",
    "client_certificate.key",
];

/// The fields that saving sets or clears.
const SAVED: [&str; 9] =
    ["url", "name", "events", "headers", "filter", "max_concurrency", "oauth2", "client_certificate", "ca_certificate"];

const FILTER_EXAMPLE: &str = r#"{"stage": ["won", "paid"], "deal.amount": {"gte": 1000}}"#;

#[derive(Template)]
#[template(path = "new.html")]
struct New<'a> {
    v: &'a Visit,
    form: &'a Form,
}

#[derive(Template)]
#[template(path = "settings.html")]
struct Settings<'a> {
    v: &'a Visit,
    form: &'a Form,
    webhook: v1::Webhook,
    secret: Option<String>,
}

/// The form for a new webhook.
pub async fn new(v: Arc<Visit>) -> Answer {
    v.may_change()?;
    let mut form = Form::default();
    form.push("events", "*");
    v.show(New { v: &v, form: &form }, &form)
}

/// Creates a webhook, and shows its secret.
pub async fn create(v: Arc<Visit>) -> Answer {
    let create = async {
        let webhook = Some(v1::Webhook { secret: v.form.given("secret"), ..webhook(&v.form)? });
        v.service().create_webhook(&v.caller, v1::CreateWebhookRequest { webhook, ..Default::default() }).await
    };
    match create.await.map(|answer| answer.webhook.unwrap_or_default()) {
        Ok(webhook) => v.go_to(&format!("/webhooks/{}/settings?done=created&reveal=1", webhook.id)),
        Err(error) => {
            let form = v.form.refused(error, INPUTS, **v)?;
            v.show(New { v: &v, form: &form }, &form)
        }
    }
}

/// A webhook's settings, with its secret if that is asked for.
pub async fn show(v: Arc<Visit>) -> Answer {
    let webhook = v.webhook().await?;
    let mut secret = None;
    if v.form.given("reveal").is_some() {
        let request = v1::GetWebhookSecretRequest { id: webhook.id.clone(), ..Default::default() };
        secret = Some(v.service().get_webhook_secret(&v.caller, request).await?.secret);
    }
    let form = filled(&v, &webhook);
    v.show(Settings { v: &v, form: &form, webhook, secret }, &form)
}

/// Saves them.
pub async fn save(v: Arc<Visit>) -> Answer {
    let save = async {
        let (id, webhook) = (v.webhook_id.clone(), Some(webhook(&v.form)?));
        let update_mask = Some(FieldMask { paths: SAVED.map(String::from).into() });
        let request = v1::UpdateWebhookRequest { id, webhook, update_mask, ..Default::default() };
        v.service().update_webhook(&v.caller, request).await
    };
    match save.await {
        Ok(_) => v.go_to(&format!("{}?done=saved", v.here)),
        Err(error) => {
            let form = v.form.refused(error, INPUTS, **v)?;
            v.show(Settings { v: &v, form: &form, webhook: v.webhook().await?, secret: None }, &form)
        }
    }
}

/// Gives the webhook a new secret, and shows it.
pub async fn rotate(v: Arc<Visit>) -> Answer {
    let grace_ms = (v.form.get("grace") == "none").then_some(0);
    let request = v1::RotateWebhookSecretRequest { id: v.webhook_id.clone(), grace_ms, ..Default::default() };
    v.service().rotate_webhook_secret(&v.caller, request).await?;
    v.go_to(&format!("{}/settings?done=rotated&reveal=1", v.webhook_path()))
}

/// Deletes the webhook.
pub async fn delete(v: Arc<Visit>) -> Answer {
    let request = v1::DeleteWebhookRequest { id: v.webhook_id.clone(), ..Default::default() };
    v.service().delete_webhook(&v.caller, request).await?;
    v.go_to("/webhooks?done=deleted")
}

/// The webhook that a form describes.
fn webhook(form: &Form) -> Result<v1::Webhook, Error> {
    let text = |name| form.given(name).unwrap_or_default();
    let events = form.get("events").split(|c: char| c == ',' || c == ';' || c.is_whitespace());
    let max_concurrency = form.given("max_concurrency").map(|number| number.parse()).transpose();
    Ok(v1::Webhook {
        url: text("url"),
        name: form.given("name"),
        events: events.filter(|pattern| !pattern.is_empty()).map(String::from).collect(),
        headers: headers(form)?,
        filter: form.given("filter"),
        max_concurrency: max_concurrency.map_err(|_| Error::invalid("max_concurrency", ""))?,
        oauth2: form.uses("oauth2.").then(|| v1::Oauth2 {
            token_url: text("oauth2.token_url"),
            client_id: text("oauth2.client_id"),
            client_secret: text("oauth2.client_secret"),
            scope: form.given("oauth2.scope"),
            audience: form.given("oauth2.audience"),
        }),
        client_certificate: form.uses("client_certificate.").then(|| v1::ClientCertificate {
            certificate: text("client_certificate.certificate"),
            key: text("client_certificate.key"),
        }),
        ca_certificate: form.given("ca_certificate"),
        ..Default::default()
    })
}

/// The form that describes a webhook. Its secrets come masked from the service.
fn filled(v: &Visit, webhook: &v1::Webhook) -> Form {
    let mut form = Form::default();
    form.push("url", v.url(&webhook.url));
    form.push("name", webhook.name());
    form.push("events", webhook.events.join(", "));
    form.push("filter", webhook.filter());
    form.push("max_concurrency", webhook.max_concurrency().to_string());
    form.push("ca_certificate", webhook.ca_certificate());
    for (name, value) in &webhook.headers {
        form.push("header_name", name);
        form.push("header_value", value);
    }
    if let Some(oauth2) = &webhook.oauth2 {
        form.push("oauth2.token_url", v.url(&oauth2.token_url));
        form.push("oauth2.client_id", &oauth2.client_id);
        form.push("oauth2.client_secret", &oauth2.client_secret);
        form.push("oauth2.scope", oauth2.scope());
        form.push("oauth2.audience", oauth2.audience());
    }
    if let Some(identity) = &webhook.client_certificate {
        form.push("client_certificate.certificate", &identity.certificate);
        form.push("client_certificate.key", &identity.key);
    }
    form
}

fn typed_headers(form: &Form) -> impl Iterator<Item = (&str, &str)> {
    form.all("header_name").zip(form.all("header_value")).filter(|row| *row != ("", ""))
}

/// The rows to show: one more than are filled, so that a header can be added without script.
fn header_rows(form: &Form) -> impl Iterator<Item = (&str, &str)> {
    typed_headers(form).chain([("", "")])
}

fn headers(form: &Form) -> Result<BTreeMap<String, String>, Error> {
    let mut headers = BTreeMap::new();
    for (name, value) in typed_headers(form) {
        if headers.insert(name.to_owned(), value.to_owned()).is_some() {
            return Err(Error::invalid("headers", format!("{name} is there twice")));
        }
    }
    Ok(headers)
}
