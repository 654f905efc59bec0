//! The list of webhooks, their switches, and tests.

use std::sync::Arc;

use askama::Template;
use malote_proto::v1::{self, WebhookStatus};

use super::notifications::{self, still_paused};
use crate::portal::{Answer, Visit};
use crate::service::Error;

#[derive(Template)]
#[template(path = "webhooks.html")]
struct Page<'a> {
    v: &'a Visit,
    page: &'a v1::ListWebhooksResponse,
    /// The unread news of pauses that still last.
    alerts: Vec<(&'a v1::Notification, &'a v1::Webhook)>,
}

/// Lists the webhooks.
pub async fn list(v: Arc<Visit>) -> Answer {
    let request = v1::ListWebhooksRequest { cursor: v.form.get("cursor").into(), ..Default::default() };
    let page = v.service().list_webhooks(&v.caller, request).await?;
    let alert = |webhook| Some((v.unread.data.iter().find(|news| still_paused(news, webhook))?, webhook));
    v.show(Page { v: &v, page: &page, alerts: page.data.iter().filter_map(alert).collect() }, &v.form)
}

/// Switches a webhook off.
pub async fn pause(v: Arc<Visit>) -> Answer {
    set_status(&v, WebhookStatus::Paused).await?;
    v.go_back("paused")
}

/// Switches a webhook on, which also settles the news of its troubles.
pub async fn reactivate(v: Arc<Visit>) -> Answer {
    set_status(&v, WebhookStatus::Active).await?;
    let is_settled = |news: &&v1::Notification| {
        news.webhook_id() == v.webhook_id && news.kind() != v1::NotificationKind::DeliveriesExpired
    };
    for news in v.unread.data.iter().filter(is_settled) {
        notifications::mark_read(&v, &news.id).await?;
    }
    v.go_back("reactivated")
}

async fn set_status(v: &Visit, status: WebhookStatus) -> Result<(), Error> {
    let webhook = Some(v1::Webhook { status: status.into(), ..Default::default() });
    let request = v1::UpdateWebhookRequest { id: v.webhook_id.clone(), webhook, ..Default::default() };
    v.service().update_webhook(&v.caller, request).await.map(drop)
}

/// Sends a test, and shows its result above the webhook's history.
pub async fn test(v: Arc<Visit>) -> Answer {
    let request = v1::TestWebhookRequest { id: v.webhook_id.clone(), ..Default::default() };
    let test = v.service().test_webhook(&v.caller, request).await?;
    v.go_to(&format!("{}?test={}", v.webhook_path(), test.delivery_id))
}
