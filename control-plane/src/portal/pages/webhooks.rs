//! The list of webhooks, and tests.

use std::sync::Arc;

use askama::Template;
use malote_proto::v1;

use super::{notifications, settings};
use crate::portal::{Answer, Viewer};

#[derive(Template)]
#[template(path = "webhooks.html")]
struct Page<'a> {
    v: &'a Viewer,
    page: v1::ListWebhooksResponse,
    /// The unread news of pauses that still last.
    alerts: Vec<(v1::Notification, v1::Webhook)>,
}

/// Lists the webhooks.
pub async fn list(v: Arc<Viewer>) -> Answer {
    let request = v1::ListWebhooksRequest { cursor: v.query.get("cursor").into(), ..Default::default() };
    let mut page = v.service().list_webhooks(&v.caller, request).await?;
    // The row of the webhook that a message is about has to agree with that message.
    if let Some(about) = &v.outcome.webhook
        && let Some(row) = page.data.iter_mut().find(|row| row.id == about.id)
    {
        row.clone_from(about);
    }
    let has_news = v.opens.notifications && !v.unread.data.is_empty();
    let mut alerts = if has_news { notifications::lasting_pauses(&v).await? } else { vec![] };
    alerts.retain(|(news, _)| news.read_at.is_none());
    v.show(Page { v: &v, page, alerts }, &v.query)
}

/// Sends a test, and shows its result above the page that it was sent from.
pub async fn test(v: Arc<Viewer>) -> Answer {
    let request = v1::TestWebhookRequest { id: v.webhook_id.clone(), ..Default::default() };
    let test = v.service().test_webhook(&v.caller, request).await;
    settings::come_back(&v, test.map(|test| format!("test={}", test.delivery_id))).await
}
