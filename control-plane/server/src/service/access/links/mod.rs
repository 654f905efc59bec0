//! Links, which let a person into a tenant's portal or into the console for a while.
//!
//! A link's token is its terms, sealed, so no link is stored. The terms name everything that the
//! link was made from: a key or an admin token, and perhaps a console link. The link works only
//! while all of those do.

mod issuing;
mod revoking;
pub mod terms;

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use malote_proto::v1::{PortalPage, PortalTheme};
use malote_rules::domain::{Locale, Time};
use malote_store::{clock, links, tenants};

use self::terms::{Site, Terms};
use super::caller::Rights;
use crate::keyring::Purpose;
use crate::service::fields::input;
use crate::service::{Caller, Error, Scope, Service};

/// How a link's pages look.
#[derive(Clone, Copy, Default)]
pub struct Look {
    pub locale: Locale,
    pub theme: PortalTheme,
}

/// What a valid link allows.
#[derive(Clone)]
pub struct Link {
    pub caller: Caller,
    pub read_only: bool,
    pub actor: Option<String>,
    pub look: Look,
    pub expires_at: Time,
    /// The database's clock.
    pub now: Time,
    pages: Vec<i32>,
}

/// The result of checking a link's token.
pub enum LinkAccess {
    Granted(Box<Link>),
    /// The link has expired or was revoked, or so has the credential that made it.
    Ended(Look),
    /// This installation did not make the link for this site, or the link's tenant is gone.
    Invalid,
}

impl Site {
    /// The site's path. With `_link` after it, this is also what the audit calls the site's links.
    pub fn name(self) -> &'static str {
        match self {
            Self::Portal => "portal",
            Self::Console => "console",
        }
    }

    /// Authorizes making or revoking this site's links that can change something.
    fn allow_writable(self, caller: &Caller) -> Result<(), Error> {
        match self {
            Self::Portal => caller.require_any(&[Scope::WriteTenants, Scope::WritePortalLinks]),
            Self::Console => caller.require_admin(),
        }
    }

    /// Authorizes making or revoking this site's links. A read-only link takes lesser rights.
    fn allow(self, caller: &Caller, read_only: bool) -> Result<(), Error> {
        self.allow_writable(caller)
            .or_else(|refusal| match read_only {
                true => caller.require(Scope::ReadTenants),
                false => Err(refusal),
            })
    }
}

impl Terms {
    fn site(&self) -> Site {
        if self.portal.is_some() {
            Site::Portal
        } else {
            Site::Console
        }
    }

    fn rights(&self) -> Rights {
        let tenant = self
            .portal
            .as_ref()
            .map(|portal| portal.tenant.as_str().into());
        let scopes: &[Scope] = match (self.site(), self.read_only) {
            (Site::Console, false) => return Rights::Admin,
            (Site::Console, true) => &[Scope::ReadTenants, Scope::ReadWebhooks],
            (Site::Portal, false) => &[Scope::ReadWebhooks, Scope::WriteWebhooks],
            (Site::Portal, true) => &[Scope::ReadWebhooks],
        };
        Rights::Scoped {
            tenant,
            scopes: scopes.into(),
        }
    }

    /// Whether a key or an admin token has the rights to make this link. Any database dump has the
    /// hashes of keys, and this check keeps the hash of a lesser key from being enough to seal a
    /// link with greater rights.
    fn could_be_made_by(&self, maker: &Caller) -> bool {
        let reaches = self
            .portal
            .as_ref()
            .is_none_or(|portal| maker.knows_of(&portal.tenant));
        reaches && self.site().allow(maker, self.read_only).is_ok()
    }

    /// The link's name in the audit, given the name of the credential that made it.
    fn credential(&self, maker: &str) -> String {
        let from_console = if self.marks.len() > 1 {
            "console_link:"
        } else {
            ""
        };
        format!("{}_link:{from_console}{maker}", self.site().name())
    }
}

impl Link {
    /// Whether the link opens this page of the portal.
    pub fn opens(&self, page: PortalPage) -> bool {
        self.pages.is_empty() || self.pages.contains(&page.into())
    }
}

impl Service {
    /// Checks a link's token, and returns what it allows.
    pub async fn open_link(&self, site: Site, token: &str) -> Result<LinkAccess, Error> {
        let Some(terms) = self.terms(token).filter(|terms| terms.site() == site) else {
            return Ok(LinkAccess::Invalid);
        };
        let Some((look, now, is_revoked)) = self.read_status(&terms).await? else {
            return Ok(LinkAccess::Invalid);
        };
        if is_revoked || now >= terms.expires_at {
            return Ok(LinkAccess::Ended(look));
        }
        let Some(maker) = self.known_callers.caller(terms.maker, true).await? else {
            return Ok(LinkAccess::Ended(look));
        };
        if !terms.could_be_made_by(&maker) {
            return Ok(LinkAccess::Invalid);
        }

        let read_only = terms.read_only;
        let expires_at = terms.expires_at;
        let actor = terms.actor.clone();
        let pages = terms
            .portal
            .as_ref()
            .map(|portal| portal.pages.clone())
            .unwrap_or_default();
        let mut caller = Caller::new(terms.rights(), &terms.credential(&maker.credential))
            .limited_by(&self.changes);
        caller.actor = actor.as_deref().map(Arc::from);
        caller.locale = (site == Site::Portal).then_some(look.locale);
        caller.token = maker.token;
        caller.expires_at = Some(expires_at);
        caller.link = Some(Arc::new(terms));
        Ok(LinkAccess::Granted(Box::new(Link {
            caller,
            read_only,
            actor,
            look,
            expires_at,
            now,
            pages,
        })))
    }

    /// Reads a link's look, the database's clock, and whether the link was revoked. Returns `None`
    /// if the link's tenant is gone.
    async fn read_status(&self, terms: &Terms) -> Result<Option<(Look, Time, bool)>, Error> {
        let id = terms
            .portal
            .as_ref()
            .map(|portal| portal.tenant.as_str().into());
        let connection = self.database_of(id.as_ref()).connect().await?;
        let mut is_revoked = false;
        for mark in &terms.marks {
            is_revoked |= links::is_revoked(&connection, mark).await?;
        }
        let Some((portal, id)) = terms.portal.as_ref().zip(id) else {
            return Ok(Some((
                Look::default(),
                clock::now(&connection).await?,
                is_revoked,
            )));
        };
        let tenant = tenants::get(&connection, &id)
            .await?
            .filter(|tenant| tenant.no.0 == portal.no);
        Ok(tenant.map(|tenant| {
            let locale = input::variant("locale", portal.locale)
                .ok()
                .flatten()
                .unwrap_or(tenant.config.locale);
            (
                Look {
                    locale,
                    theme: portal.theme.try_into().unwrap_or_default(),
                },
                tenant.now,
                is_revoked,
            )
        }))
    }

    fn url_of(&self, terms: &Terms) -> String {
        let token = URL_SAFE_NO_PAD.encode(
            self.keyring
                .seal(Purpose::Link(&self.database.installation()), terms),
        );
        format!(
            "{}/{}?token={token}",
            self.settings.public_url.trim_end_matches('/'),
            terms.site().name()
        )
    }

    fn terms(&self, token: &str) -> Option<Terms> {
        let sealed = URL_SAFE_NO_PAD.decode(token.trim()).ok()?;
        self.keyring
            .open(Purpose::Link(&self.database.installation()), &sealed)
            .ok()
    }
}
