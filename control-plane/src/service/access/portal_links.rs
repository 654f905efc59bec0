//! Links into a tenant's portal. A link's token is its terms, sealed, so nothing is stored.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use malote_proto::v1::{self, PortalPage, PortalTheme};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::caller::Rights;
use crate::domain::{Locale, Time};
use crate::keyring::Purpose;
use crate::limits;
use crate::service::fields::input;
use crate::service::fields::output::timestamp;
use crate::service::{Caller, Error, Scope, Service};
use crate::store::tenants;

#[derive(Serialize, Deserialize)]
struct Terms {
    tenant: String,
    /// Keeps the link from opening a later tenant with the same id.
    no: i32,
    read_only: bool,
    expires_at: Time,
    /// The choices, by their numbers in the API.
    locale: i32,
    theme: i32,
    pages: Vec<i32>,
    /// The credential that made it, and who it said would use it.
    maker: Option<String>,
    actor: Option<String>,
    /// A link shows no more of a URL than its maker may see.
    origins_only: bool,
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
    /// Whether it shows only the origin of a URL, and no receiver's answer.
    pub fn shows_only_origins(&self) -> bool {
        self.caller.origins_only
    }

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
        let scopes = [Scope::WriteTenants, Scope::WritePortalLinks, Scope::ReadTenants];
        caller.require_any(if request.read_only { &scopes } else { &scopes[..2] })?;
        let id = caller.reach(caller.named_tenant(&request.tenant_id)?)?;
        let ttl = input::number("ttl_ms", request.ttl_ms.unwrap_or(limits::DEFAULT_LINK_MS), limits::PORTAL_LINK_MS)?;
        let actor = input::actor("actor", &request.actor)?.map(String::from);
        input::choice::<v1::Locale>("locale", request.locale)?;
        input::choice::<PortalTheme>("theme", request.theme)?;
        let pages = pages(&request)?;
        let tenant = self.tenant(&id).await?;
        let expires_at = tenant.now.plus(ttl);
        let v1::CreatePortalLinkRequest { tenant_id, read_only, locale, theme, .. } = request;
        let (no, maker, origins_only) = (tenant.no.0, Some(caller.credential.to_string()), caller.origins_only);
        let terms =
            Terms { tenant: tenant_id, no, read_only, expires_at, locale, theme, pages, maker, actor, origins_only };
        let url = self.link("portal", Purpose::PortalLink(&self.database.installation()), &terms);
        Ok(v1::CreatePortalLinkResponse { url, expires_at: Some(timestamp(expires_at)) })
    }

    /// The URL that opens a page under these terms.
    pub(in crate::service) fn link(&self, page: &str, purpose: Purpose, terms: &impl Serialize) -> String {
        let token = URL_SAFE_NO_PAD.encode(self.keyring.seal(purpose, terms));
        format!("{}/{page}?token={token}", self.settings.public_url.trim_end_matches('/'))
    }

    /// The terms of a link's token, if Malote made it for this purpose.
    pub(in crate::service) fn terms<T: DeserializeOwned>(&self, purpose: Purpose, token: &str) -> Option<T> {
        self.keyring.open(purpose, &URL_SAFE_NO_PAD.decode(token.trim()).ok()?).ok()
    }

    /// Finds out what a link's token is good for.
    pub async fn portal_access(&self, token: &str) -> Result<PortalAccess, Error> {
        let Some(terms) = self.terms::<Terms>(Purpose::PortalLink(&self.database.installation()), token) else {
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
        let rights = Rights::Scoped { tenant: Some(tenant.id), scopes: scopes.into_iter().flatten().collect() };
        let mut caller =
            Caller::new(rights, &terms.maker.map_or("portal_link".into(), |it| format!("portal_link:{it}")));
        (caller.actor, caller.origins_only, caller.locale) =
            (terms.actor.map(Into::into), terms.origins_only, Some(locale));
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
