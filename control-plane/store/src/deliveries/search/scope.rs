//! Which of a tenant's webhooks a search has to ask.

use std::collections::BTreeMap;

use malote_rules::domain::{Backlog, DeliveryId, TenantNo, WebhookNo};

use super::criteria::{Search, end_for};
use crate::{Connection, Error, webhooks};

/// The webhooks whose deliveries a search goes through.
pub struct Scope {
    pub backlogs: BTreeMap<WebhookNo, Backlog>,
    /// If it is set, the deliveries below this may go to other webhooks, and take another scope.
    pub(super) end: Option<DeliveryId>,
}

impl Scope {
    /// These webhooks, all the way down.
    pub fn of(webhooks: Vec<webhooks::Summary>) -> Self {
        Self {
            backlogs: webhooks
                .into_iter()
                .map(|it| (it.no, it.state.backlog))
                .collect(),
            end: None,
        }
    }

    /// The tenant's webhooks that a search has to ask next, below `before`. However many the tenant has deleted, these
    /// are only the ones that it had at that point, and a bounded number that it had deleted earlier.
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

    /// Whether a search that has got to this place has left it.
    pub fn ends_at(&self, place: DeliveryId) -> bool {
        Some(place) <= self.end
    }
}
