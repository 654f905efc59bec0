//! Links into a tenant's portal. A link's token is its terms, sealed, so nothing is stored.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use malote_proto::v1::{self, PortalPage, PortalTheme};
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
    /// The choices, by their numbers in the API. Release 1's links have none.
    #[serde(default)]
    locale: i32,
    #[serde(default)]
    theme: i32,
    #[serde(default)]
    pages: Vec<i32>,
}

/// How a link's pages look.
#[derive(Clone, Copy)]
pub struct Look {
    pub locale: Locale,
    pub theme: PortalTheme,
}

/// What a good link allows.
#[derive(Clone)]
pub struct PortalLink {
    /// Confined to the link's tenant.
    pub caller: Caller,
    pub read_only: bool,
    pub look: Look,
    pub expires_at: Time,
    /// The database's clock.
    pub now: Time,
    pages: Vec<i32>,
}

impl PortalLink {
    /// Whether it opens a page.
    pub fn opens(&self, page: PortalPage) -> bool {
        self.pages.is_empty() || self.pages.contains(&page.into())
    }
}

/// What a link's token is good for.
pub enum PortalAccess {
    Granted(PortalLink),
    /// Its time has passed.
    Expired(Look),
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
        input::choice::<v1::Locale>("locale", request.locale)?;
        input::choice::<PortalTheme>("theme", request.theme)?;
        let pages = pages(&request)?;
        let tenant = self.tenant(&id).await?;
        let expires_at = tenant.now.plus(ttl);
        let v1::CreatePortalLinkRequest { tenant_id, read_only, locale, theme, .. } = request;
        let terms = Terms { tenant: tenant_id, no: tenant.no.0, read_only, expires_at, locale, theme, pages };
        let token = URL_SAFE_NO_PAD.encode(self.keyring.seal(Purpose::PortalLink, &terms));
        Ok(v1::CreatePortalLinkResponse {
            url: format!("{}/portal?token={token}", self.settings.public_url.trim_end_matches('/')),
            expires_at: Some(timestamp(expires_at)),
        })
    }

    /// Finds out what a link's token is good for.
    pub async fn portal_access(&self, token: &str) -> Result<PortalAccess, Error> {
        let sealed = URL_SAFE_NO_PAD.decode(token.trim()).unwrap_or_default();
        let Ok(terms) = self.keyring.open::<Terms>(Purpose::PortalLink, &sealed) else {
            return Ok(PortalAccess::Invalid);
        };
        let Terms { read_only, expires_at, pages, .. } = terms;
        let id = terms.tenant.as_str().into();
        let tenant = tenants::get(&self.database.for_tenant(&id).connect().await?, &id).await?;
        let Some(tenant) = tenant.filter(|tenant| tenant.no.0 == terms.no) else { return Ok(PortalAccess::Invalid) };
        let locale = input::variant("locale", terms.locale).ok().flatten().unwrap_or(tenant.config.locale);
        let look = Look { locale, theme: terms.theme.try_into().unwrap_or_default() };
        if tenant.now >= expires_at {
            return Ok(PortalAccess::Expired(look));
        }
        let scopes = [Some(Scope::ReadWebhooks), (!read_only).then_some(Scope::WriteWebhooks)];
        let caller = Caller::scoped(Some(tenant.id), scopes.into_iter().flatten()).speaking(locale);
        Ok(PortalAccess::Granted(PortalLink { caller, read_only, look, expires_at, now: tenant.now, pages }))
    }
}

/// The pages that a link is to open, each once. Some page must lead to each of them.
fn pages(request: &v1::CreatePortalLinkRequest) -> Result<Vec<i32>, Error> {
    let pages: BTreeSet<PortalPage> =
        request.pages.iter().map(|page| input::choice("pages", *page)).collect::<Result<_, _>>()?;
    let has = |page| pages.contains(&page);
    if has(PortalPage::Unspecified) {
        return Err(Error::field("pages", "has a page that is not set"));
    }
    if (has(PortalPage::Settings) || has(PortalPage::Replays)) && !has(PortalPage::Webhooks) {
        return Err(Error::field("pages", "needs webhooks too, from where settings and replays are reached"));
    }
    if request.read_only && has(PortalPage::Erasures) && pages.len() == 1 {
        return Err(Error::field("pages", "has only erasures, which a read-only link can't open"));
    }
    Ok(pages.into_iter().map(i32::from).collect())
}
