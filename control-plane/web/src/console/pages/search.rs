//! The box that finds anything by its id, and the pages of a webhook and an event that it leads to.

use std::sync::Arc;

use askama::Template;
use malote_proto::v1::{self, SearchHitKind};

use super::refusal;
use crate::console::Operator;
use crate::console::operator::time;
use crate::session::form::Form;
use crate::session::page_sizes::CONSOLE_EXCERPT;
use crate::session::routing::Answer;

#[derive(Template)]
#[template(path = "console/templates/search.html")]
struct Hits<'a> {
    v: &'a Operator,
    form: &'a Form,
    hits: Vec<v1::SearchHit>,
}

#[derive(Template)]
#[template(path = "console/templates/webhook.html")]
struct Webhook<'a> {
    v: &'a Operator,
    webhook: v1::Webhook,
    audit: v1::ListAuditEntriesResponse,
}

#[derive(Template)]
#[template(path = "console/templates/event.html")]
struct Event<'a> {
    v: &'a Operator,
    event: &'a v1::StoredEvent,
    event_type: &'a str,
    data: Option<&'a str>,
}

/// Lists what a text finds, or goes straight to it if that is one thing.
pub async fn show(v: Arc<Operator>) -> Answer {
    // An id that was copied from JSON or a log often brings its quotes along.
    let text = v
        .query
        .get("text")
        .trim_matches(['\u{feff}', '"', '\'', '`'])
        .trim();
    if text.is_empty() {
        return v.go_to("/tenants");
    }
    let found = v
        .service()
        .search_fleet(&v.caller, v1::SearchFleetRequest { text: text.into() })
        .await;
    let (found, form) = refusal::filtered(&v, found)?;
    match &found.data[..] {
        [only] => v.go_to(&path(&v, only)),
        _ => v.show(
            Hits {
                v: &v,
                form: &form,
                hits: found.data,
            },
            &form,
        ),
    }
}

/// Shows a webhook, and who has changed it.
pub async fn webhook(v: Arc<Operator>) -> Answer {
    let request = v1::GetWebhookRequest {
        tenant_id: v.tenant_id.clone(),
        id: v.id.clone(),
    };
    let webhook = v
        .service()
        .get_webhook(&v.caller, request)
        .await?
        .webhook
        .unwrap_or_default();
    let request = v1::ListAuditEntriesRequest {
        tenant_id: v.tenant_id.clone(),
        object_id: v.id.clone(),
        limit: Some(CONSOLE_EXCERPT),
        ..Default::default()
    };
    let audit = v.service().list_audit_entries(&v.caller, request).await?;
    v.show(
        Webhook {
            v: &v,
            webhook,
            audit,
        },
        &v.query,
    )
}

/// Shows an event, and what became of it at each webhook.
pub async fn event(v: Arc<Operator>) -> Answer {
    let request = v1::GetEventRequest {
        tenant_id: v.tenant_id.clone(),
        id: v.id.clone(),
    };
    let event = v
        .service()
        .get_event(&v.caller, request)
        .await?
        .event
        .unwrap_or_default();
    let data = event.data.as_deref().map(String::from_utf8_lossy);
    v.show(
        Event {
            v: &v,
            event: &event,
            event_type: &event.r#type,
            data: data.as_deref(),
        },
        &v.query,
    )
}

fn path(v: &Operator, hit: &v1::SearchHit) -> String {
    match hit.kind() {
        SearchHitKind::Tenant | SearchHitKind::Unspecified => v.tenant_path(&hit.tenant_id),
        SearchHitKind::Webhook => v.path(&hit.tenant_id, "webhooks", &hit.id),
        SearchHitKind::Event => v.path(&hit.tenant_id, "events", &hit.id),
        SearchHitKind::Delivery => v.path(&hit.tenant_id, "deliveries", &hit.id),
    }
}
