//! Fetches webhooks from the control plane.

use malote_proto::v1::*;
use tonic::Status;

use crate::admin::pages::{List, Paging};
use crate::admin::session::Session;

pub async fn get(session: &Session, tenant: &str, id: &str) -> Result<Webhook, Status> {
    let request = GetWebhookRequest {
        tenant_id: tenant.into(),
        id: id.into(),
    };
    Ok(session
        .webhooks()
        .get_webhook(request)
        .await?
        .into_inner()
        .webhook
        .unwrap_or_default())
}

pub async fn list(
    session: &Session,
    tenant: &str,
    paging: Paging,
) -> Result<List<Webhook>, Status> {
    let request = |limit, cursor| ListWebhooksRequest {
        tenant_id: tenant.into(),
        limit,
        cursor,
    };
    paging
        .fetch(async |limit, cursor| {
            session
                .webhooks()
                .list_webhooks(request(limit, cursor))
                .await
        })
        .await
}
