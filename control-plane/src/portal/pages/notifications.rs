//! What the tenant has been told.

use std::collections::HashMap;
use std::sync::Arc;

use askama::Template;
use malote_proto::v1::{self, PausedReason};

use crate::limits;
use crate::portal::{Answer, Visit};
use crate::service::Error;

#[derive(Template)]
#[template(path = "notifications.html")]
struct Page<'a> {
    v: &'a Visit,
    page: v1::ListNotificationsResponse,
    webhooks: HashMap<String, v1::Webhook>,
}

/// Whether a notification tells of a pause of this webhook that is not over.
pub fn still_paused(news: &v1::Notification, webhook: &v1::Webhook) -> bool {
    news.kind() == v1::NotificationKind::WebhookPaused
        && news.webhook_id() == webhook.id
        && !matches!(webhook.paused_reason(), PausedReason::Unspecified | PausedReason::Manual)
}

/// Lists them.
pub async fn list(v: Arc<Visit>) -> Answer {
    let (cursor, limit) = (v.form.get("cursor").into(), Some(limits::PORTAL_PAGE));
    let request = v1::ListNotificationsRequest { cursor, limit, ..Default::default() };
    let page = v.service().list_notifications(&v.caller, request).await?;
    let webhooks = v.webhooks(page.data.iter().map(v1::Notification::webhook_id).collect()).await?;
    v.show(Page { v: &v, page, webhooks }, &v.form)
}

/// Marks one as read.
pub async fn read(v: Arc<Visit>) -> Answer {
    mark_read(&v, &v.id).await?;
    v.go_to("/notifications")
}

/// Marks as many as one list can hold.
pub async fn read_all(v: Arc<Visit>) -> Answer {
    let request = v1::ListNotificationsRequest { unread: true, limit: Some(250), ..Default::default() };
    for news in v.service().list_notifications(&v.caller, request).await?.data {
        mark_read(&v, &news.id).await?;
    }
    v.go_to("/notifications")
}

/// Tells the service that a notification was read.
pub async fn mark_read(v: &Visit, id: &str) -> Result<(), Error> {
    let request = v1::ReadNotificationRequest { id: id.into(), ..Default::default() };
    v.service().read_notification(&v.caller, request).await.map(drop)
}
