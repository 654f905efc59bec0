//! Links into a tenant's portal. A link's token is its terms, sealed, so nothing is stored.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use malote_proto::v1;
use serde::{Deserialize, Serialize};

use super::output::timestamp;
use super::{Caller, Error, Scope, Service, input};
use crate::domain::{Locale, Time};
use crate::keyring::Purpose;
use crate::limits;
use crate::store::tenants;

#[derive(Serialize, Deserialize)]
struct Terms {
    tenant: String,
    /// Keeps the link from opening a later tenant with the same id.
    no: i32,
    read_only: bool,
    expires_at: Time,
}

/// What a link's token is good for.
pub enum PortalAccess {
    Granted {
        /// Confined to the link's tenant.
        caller: Caller,
        read_only: bool,
        locale: Locale,
        expires_at: Time,
        /// The database's clock.
        now: Time,
    },
    /// Its time has passed.
    Expired(Locale),
    /// Malote did not make it, or its tenant is gone.
    Invalid,
}

impl Service {
    /// Creates a link that opens a tenant's portal for a limited time.
    pub async fn create_portal_link(
        &self,
        caller: &Caller,
        request: v1::CreatePortalLinkRequest,
    ) -> Result<v1::CreatePortalLinkResponse, Error> {
        let id = caller.tenant(Scope::WriteTenants, &request.tenant_id)?;
        let ttl =
            input::number("ttl_ms", request.ttl_ms.unwrap_or(limits::DEFAULT_PORTAL_LINK_MS), limits::PORTAL_LINK_MS)?;
        let tenant = self.tenant(&id).await?;
        let expires_at = tenant.now.plus(ttl);
        let terms = Terms { tenant: request.tenant_id, no: tenant.no.0, read_only: request.read_only, expires_at };
        let token = URL_SAFE_NO_PAD.encode(self.keyring.seal(Purpose::PortalLink, &terms));
        Ok(v1::CreatePortalLinkResponse {
            url: format!("{}/portal?token={token}", self.settings.public_url.trim_end_matches('/')),
            expires_at: Some(timestamp(expires_at)),
        })
    }

    /// Finds out what a link's token is good for.
    pub async fn portal_access(&self, token: &str) -> Result<PortalAccess, Error> {
        let sealed = URL_SAFE_NO_PAD.decode(token.trim()).unwrap_or_default();
        let Ok(Terms { tenant, no, read_only, expires_at }) = self.keyring.open(Purpose::PortalLink, &sealed) else {
            return Ok(PortalAccess::Invalid);
        };
        let id = tenant.as_str().into();
        let tenant = tenants::get(&self.database.for_tenant(&id).connect().await?, &id).await?;
        let Some(tenant) = tenant.filter(|tenant| tenant.no.0 == no) else { return Ok(PortalAccess::Invalid) };
        let (locale, now) = (tenant.config.locale, tenant.now);
        if now >= expires_at {
            return Ok(PortalAccess::Expired(locale));
        }
        let scopes = [Some(Scope::ReadWebhooks), (!read_only).then_some(Scope::WriteWebhooks)];
        let caller = Caller::scoped(Some(tenant.id), scopes.into_iter().flatten());
        Ok(PortalAccess::Granted { caller, read_only, locale, expires_at, now })
    }
}
