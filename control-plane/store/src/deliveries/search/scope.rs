//! Which of a tenant's webhooks a search has to ask.

use std::collections::BTreeMap;

use malote_rules::domain::{Backlog, DeliveryId, TenantNo, WebhookNo};

use super::criteria::{Search, end_for};
use crate::{Connection, Error, webhooks};

/// The webhooks whose deliveries a search goes through.
pub struct Scope {
    pub backlogs: BTreeMap<WebhookNo, Backlog>,
    /// Where this scope ends, if it does. Deliveries below that may belong to other webhooks, and
    /// need another scope.
    pub(super) end: Option<DeliveryId>,
}

impl Scope {
    /// A scope of just these webhooks, which has no end.
    pub fn of(webhooks: Vec<webhooks::Summary>) -> Self {
        Self {
            backlogs: webhooks
                .into_iter()
                .map(|it| (it.no, it.state.backlog))
                .collect(),
            end: None,
        }
    }

    /// The webhooks that a search has to ask next, below `before`. However many webhooks the tenant
    /// has deleted, the scope has only those that existed at that point, and a bounded number that
    /// were deleted earlier.
    pub async fn below(
        connection: &Connection,
        tenant: TenantNo,
        search: &Search,
        before: DeliveryId,
    ) -> Result<Self, Error> {
        let seqs = search.seqs.start..search.seqs.end.min(end_for(WebhookNo(0), before));
        let edge = webhooks::deleted_edge(connection, tenant, &seqs).await?;
        let queues =
            webhooks::queues_with_deleted(connection, tenant, edge.unwrap_or(seqs.start)..seqs.end)
                .await?;
        Ok(Self {
            backlogs: queues
                .into_iter()
                .map(|queue| (queue.webhook, queue.backlog))
                .collect(),
            end: edge.map(|seq| DeliveryId {
                seq,
                webhook: WebhookNo(0),
            }),
        })
    }

    /// Whether a search that has reached this delivery has left the scope.
    pub fn ends_at(&self, place: DeliveryId) -> bool {
        Some(place) <= self.end
    }
}
