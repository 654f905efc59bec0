//! Pausing and reactivating a webhook.

use std::sync::Arc;

use askama::Template;
use malote_proto::v1::{self, NotificationKind, PausedReason, WebhookStatus, WhilePaused};
use malote_server::service::Error;

use super::settings;
use crate::portal::viewer::Viewer;
use crate::session::routing::Answer;

#[derive(Template)]
#[template(path = "portal/templates/pause.html")]
struct Question<'a> {
    v: &'a Viewer,
    webhook: v1::Webhook,
    pending: u64,
}

/// Pauses a webhook. If that would cancel deliveries, it asks for confirmation first.
pub async fn pause(v: Arc<Viewer>) -> Answer {
    let webhook = v.webhook().await?;
    let pending = webhook.stats.as_ref().map_or(0, |stats| stats.pending);
    let outcome = match v.session.form.get("confirmed") {
        "no" => Ok(String::new()),
        "" if pending > 0 && v.policy.while_paused() == WhilePaused::Drop => {
            return v.session.show(
                Question {
                    v: &v,
                    webhook,
                    pending,
                },
                &v.session.form,
            );
        }
        _ => {
            let dropped = set_status(&v, WebhookStatus::Paused).await;
            dropped.map(|dropped| format!("done=paused&about={}&dropped={dropped}", webhook.id))
        }
    };
    settings::come_back(&v, outcome).await
}

/// Reactivates a webhook, and marks the notifications of its pauses and failures as read.
pub async fn reactivate(v: Arc<Viewer>) -> Answer {
    let reactivate = async {
        // The notifications are marked first, because the reactivation may at once lead to a new
        // pause, whose notification must stay unread.
        let settled = [
            NotificationKind::WebhookPaused,
            NotificationKind::WebhookFailing,
        ];
        for kind in settled.into_iter().filter(|_| v.plan_allows_reactivation()) {
            let webhook_id = v.webhook_id.clone();
            let kind = kind.into();
            let request = v1::ReadAllNotificationsRequest {
                webhook_id,
                kind,
                ..Default::default()
            };
            v.session
                .service()
                .read_all_notifications(&v.session.caller, request)
                .await?;
        }
        set_status(&v, WebhookStatus::Active).await?;
        Ok(format!("done=reactivated&about={}", v.webhook_id))
    };
    settings::come_back(&v, reactivate.await).await
}

/// Sets the status, and returns how many pending deliveries that cancelled.
async fn set_status(v: &Viewer, status: WebhookStatus) -> Result<u64, Error> {
    let webhook = Some(v1::Webhook {
        status: status.into(),
        ..Default::default()
    });
    let request = v1::UpdateWebhookRequest {
        id: v.webhook_id.clone(),
        webhook,
        ..Default::default()
    };
    Ok(v.session
        .service()
        .change_webhook(&v.session.caller, request)
        .await?
        .1)
}
