//! A webhook's history of changes, from the audit.

use std::sync::Arc;

use askama::Template;
use malote_proto::v1;

use crate::limits;
use crate::portal::{Answer, Viewer};

#[derive(Template)]
#[template(path = "changes.html")]
struct Page<'a> {
    v: &'a Viewer,
    webhook: v1::Webhook,
    page: v1::ListAuditEntriesResponse,
}

/// Lists them, newest first.
pub async fn show(v: Arc<Viewer>) -> Answer {
    let webhook = v.webhook().await?;
    let (object_id, cursor, limit) = (webhook.id.clone(), v.query.get("cursor").into(), Some(limits::PORTAL_PAGE));
    let request = v1::ListAuditEntriesRequest { object_id, cursor, limit, ..Default::default() };
    let mut page = v.service().list_audit_entries(&v.caller, request).await?;
    // Its owner may have given the webhook the id of something else, such as the tenant.
    page.data.retain(|entry| v.action(&entry.action).is_some());
    v.show(Page { v: &v, webhook, page }, &v.query)
}
