//! Finding the tenant, the webhook, the delivery or the job that a call is about.

use malote_rules::domain::{DeliveryId, TenantId, TenantNo};
use malote_store::jobs::{self, Found};
use malote_store::timeouts::LOCK_TIMEOUT;
use malote_store::{Connection, Database, tenants, webhooks};

use super::fields::input;
use super::{Caller, Error, Scope, Service};
use crate::scheduler::Edit;

impl Service {
    /// The database, limited to this tenant's share of the connections. Without a tenant, no share
    /// applies.
    pub(super) fn database_of(&self, tenant: Option<&TenantId>) -> Database {
        tenant.map_or_else(
            || self.database.clone(),
            |tenant| self.database.for_tenant(tenant),
        )
    }

    /// Reads a tenant.
    pub(super) async fn tenant(&self, id: &TenantId) -> Result<tenants::Record, Error> {
        tenant(&self.database.for_tenant(id).connect().await?, id).await
    }

    /// Reads a webhook.
    pub(super) async fn webhook(
        &self,
        tenant: &tenants::Record,
        id: &str,
    ) -> Result<webhooks::Record, Error> {
        webhook(
            &self.database.for_tenant(&tenant.id).connect().await?,
            tenant.no,
            id,
        )
        .await
    }

    /// Begins a change under a tenant's lock.
    pub(super) async fn edit(&self, id: &TenantId) -> Result<Edit, Error> {
        self.scheduler
            .edit(id)
            .await?
            .ok_or_else(|| Error::not_found("tenant", &id.0))
    }

    /// Begins a change under a tenant's lock, directly on the node that has the tenant's shard.
    /// This suits frequent changes that need only the shard's tables.
    pub(super) async fn edit_on_node(&self, id: &TenantId) -> Result<Edit, Error> {
        self.scheduler
            .edit_on_node(id, LOCK_TIMEOUT)
            .await?
            .ok_or_else(|| Error::not_found("tenant", &id.0))
    }

    /// Authorizes a call on a webhook, and returns the webhook's tenant. If an admin names no
    /// tenant, it is found by the webhook's id.
    pub(super) async fn tenant_of_webhook(
        &self,
        caller: &Caller,
        scope: Scope,
        named: &str,
        id: &str,
    ) -> Result<TenantId, Error> {
        if !named.is_empty() || !caller.is_admin() {
            return caller.tenant(scope, named);
        }
        let id = input::existing("webhook", id)?;
        match &webhooks::owners(&self.database.connect().await?, id).await?[..] {
            [] => Err(Error::not_found("webhook", id)),
            [owner] => Ok(owner.clone()),
            _ => Err(Error::field(
                "tenant_id",
                "is needed, because several tenants have a webhook with this id",
            )),
        }
    }

    /// Authorizes a call on a webhook as [`Service::tenant_of_webhook`] does, and reads both the
    /// tenant and the webhook.
    pub(super) async fn tenant_and_webhook(
        &self,
        caller: &Caller,
        scope: Scope,
        named: &str,
        id: &str,
    ) -> Result<(tenants::Record, webhooks::Record), Error> {
        let tenant = self
            .tenant(&self.tenant_of_webhook(caller, scope, named, id).await?)
            .await?;
        let webhook = self.webhook(&tenant, id).await?;
        Ok((tenant, webhook))
    }

    /// Authorizes a call on a delivery, and returns the delivery's tenant and its parsed id.
    pub(super) async fn tenant_of_delivery(
        &self,
        caller: &Caller,
        scope: Scope,
        named: &str,
        id: &str,
    ) -> Result<(TenantId, DeliveryId), Error> {
        let tenant = (!named.is_empty() || !caller.is_admin())
            .then(|| caller.tenant(scope, named))
            .transpose()?;
        let unknown = || Error::not_found("delivery", id);
        let id = DeliveryId::parse(input::existing("delivery", id)?).ok_or_else(unknown)?;
        match tenant {
            Some(tenant) => Ok((tenant, id)),
            None => Ok((
                webhooks::owner(&self.database, id.webhook)
                    .await?
                    .ok_or_else(unknown)?,
                id,
            )),
        }
    }
}

/// Reads a tenant in a transaction.
pub async fn tenant(connection: &Connection, id: &TenantId) -> Result<tenants::Record, Error> {
    tenants::get(connection, id)
        .await?
        .ok_or_else(|| Error::not_found("tenant", &id.0))
}

/// Reads a webhook in a transaction.
pub async fn webhook(
    connection: &Connection,
    tenant: TenantNo,
    id: &str,
) -> Result<webhooks::Record, Error> {
    let id = input::existing("webhook", id)?;
    webhooks::get(connection, tenant, id)
        .await?
        .ok_or_else(|| Error::not_found("webhook", id))
}

/// Reads a job, whether it is the fleet's or any tenant's.
pub async fn job(connection: &Connection, id: &str) -> Result<Found, Error> {
    jobs::find(connection, input::existing("job", id)?)
        .await?
        .ok_or_else(|| Error::not_found("job", id))
}
