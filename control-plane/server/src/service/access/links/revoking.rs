//! Revoking links before they expire. A caller can revoke only the kinds of link that it may make.

use malote_proto::v1;
use malote_rules::domain::TenantId;
use malote_store::links;

use super::terms::Site;
use crate::service::audit::{self, Changes, Facts};
use crate::service::fields::input;
use crate::service::{Caller, Error, Service, lookup};

impl Service {
    /// Ends a tenant's portal links that exist now, or one person's.
    pub async fn revoke_portal_links(
        &self,
        caller: &Caller,
        request: v1::RevokePortalLinksRequest,
    ) -> Result<v1::RevokePortalLinksResponse, Error> {
        Site::Portal.allow(caller, true)?;
        let tenant = caller.named_tenant(&request.tenant_id)?;
        Ok(v1::RevokePortalLinksResponse {
            only_read_only: self.revoke(caller, Some(tenant), request.actor).await?,
        })
    }

    /// Ends the console links that exist now, or one person's, and the portal links that were made
    /// from them.
    pub async fn revoke_console_links(
        &self,
        caller: &Caller,
        request: v1::RevokeConsoleLinksRequest,
    ) -> Result<v1::RevokeConsoleLinksResponse, Error> {
        Site::Console.allow(caller, true)?;
        Ok(v1::RevokeConsoleLinksResponse {
            only_read_only: self.revoke(caller, None, request.actor).await?,
        })
    }

    /// Revokes the links to a tenant's portal or, without a tenant, to the console. Returns true if
    /// the caller could revoke only the read-only ones.
    async fn revoke(
        &self,
        caller: &Caller,
        tenant: Option<TenantId>,
        actor: Option<String>,
    ) -> Result<bool, Error> {
        // An empty actor probably comes from a script's unset variable, so it must not mean
        // everyone.
        let blank = || {
            Error::field(
                "actor",
                "is empty; name a person, or leave it out to end everyone's links",
            )
        };
        let actor = actor
            .as_ref()
            .map(|actor| input::actor("actor", actor)?.ok_or_else(blank))
            .transpose()?;
        let connection = self.database_of(tenant.as_ref()).begin().await?;
        let (site, tenant) = match tenant {
            Some(id) => (
                Site::Portal,
                Some(lookup::tenant(&connection, &id).await?.no),
            ),
            None => (Site::Console, None),
        };
        let only_read_only = site.allow_writable(caller).is_err();
        links::revoke(&connection, tenant, actor, only_read_only).await?;
        let facts = Facts::default()
            .shown("actor", &actor)
            .shown("only_read_only", &only_read_only.then_some(true));
        let action = format!("{}_link.revoked", site.name());
        audit::record(
            &connection,
            caller,
            tenant,
            &action,
            None,
            Changes::to(facts),
        )
        .await?;
        connection.commit().await?;
        Ok(only_read_only)
    }
}
