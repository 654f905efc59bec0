//! Who is calling, and what they may do.

use std::sync::Arc;

use bytes::Bytes;
pub use malote_proto::v1::Scope;

use super::authentication::Hash;
use crate::domain::{Locale, TenantId};
use crate::service::fields::input;
use crate::service::{Code, Error};
use crate::store::tenants;

/// An authenticated caller.
#[derive(Clone, Debug)]
pub struct Caller {
    rights: Rights,
    /// What it presented, as the audit names it.
    pub(in crate::service) credential: Arc<str>,
    /// The hash of that, unless it was a link.
    pub(in crate::service) token: Option<Hash>,
    /// Whom it says that it acts for.
    pub(in crate::service) actor: Option<Arc<str>>,
    /// What makes a repeat of this call harmless.
    pub idempotency_key: Option<Bytes>,
    /// The id of the one webhook that its key is confined to.
    pub(in crate::service) webhook: Option<Arc<str>>,
    /// Whether it sees only the origin of a URL, whose path can be a secret.
    pub(in crate::service) origins_only: bool,
    /// The language that a portal link has chosen.
    pub(in crate::service) locale: Option<Locale>,
}

#[derive(Clone, Debug)]
pub(in crate::service) enum Rights {
    Admin,
    /// A key or a link. Without a tenant, it acts on any but `_operator`.
    Scoped {
        tenant: Option<TenantId>,
        scopes: Arc<[Scope]>,
    },
}

impl Caller {
    /// Whoever has the admin token with this hash.
    pub(in crate::service) fn admin(token: Hash) -> Self {
        Self { token: Some(token), ..Self::new(Rights::Admin, "admin") }
    }

    /// Malote itself, for what it does unasked or by a flag.
    pub(in crate::service) fn malote() -> Self {
        Self::new(Rights::Admin, "malote")
    }

    /// Whoever has the key with this id and hash.
    pub(in crate::service) fn key(id: &str, token: Hash, tenant: Option<TenantId>, scopes: Arc<[Scope]>) -> Self {
        let origins_only = scopes
            .iter()
            .all(|scope| matches!(scope, Scope::ReadTenants | Scope::PublishEvents | Scope::PullDeliveries));
        Self { token: Some(token), origins_only, ..Self::new(Rights::Scoped { tenant, scopes }, &format!("key:{id}")) }
    }

    pub(in crate::service) fn new(rights: Rights, credential: &str) -> Self {
        Self {
            rights,
            credential: credential.into(),
            token: None,
            actor: None,
            idempotency_key: None,
            webhook: None,
            origins_only: false,
            locale: None,
        }
    }

    /// The same caller, acting for whom `field` names.
    pub fn acting_for(self, field: &str, actor: &str) -> Result<Self, Error> {
        Ok(Self { actor: input::actor(field, actor)?.map(Arc::from), ..self })
    }

    /// The language in which it reads a tenant's errors and notifications.
    pub(in crate::service) fn locale(&self, tenant: &tenants::Record) -> Locale {
        self.locale.unwrap_or(tenant.config.locale)
    }

    /// As much of a URL as it may see.
    pub(in crate::service) fn url(&self, url: &str) -> String {
        if self.origins_only { origin(url) } else { url.into() }
    }

    /// The one tenant that it is confined to, if it is.
    pub fn own_tenant(&self) -> Option<&TenantId> {
        match &self.rights {
            Rights::Admin => None,
            Rights::Scoped { tenant, .. } => tenant.as_ref(),
        }
    }

    pub(in crate::service) fn is_admin(&self) -> bool {
        matches!(self.rights, Rights::Admin)
    }

    /// Its tenant, if it is a portal link that may make changes.
    pub(in crate::service) fn as_writable_link(&self) -> Option<&TenantId> {
        self.own_tenant().filter(|_| self.token.is_none() && self.require(Scope::WriteWebhooks).is_ok())
    }

    /// Refuses all but the admin token.
    pub(in crate::service) fn require_admin(&self) -> Result<(), Error> {
        self.is_admin()
            .then_some(())
            .ok_or_else(|| Error::new(Code::Forbidden, "this takes the admin token, not a key"))
    }

    /// Refuses a caller without this scope.
    pub fn require(&self, scope: Scope) -> Result<(), Error> {
        self.require_any(&[scope])
    }

    /// Refuses a caller that has none of these scopes.
    pub(in crate::service) fn require_any(&self, wanted: &[Scope]) -> Result<(), Error> {
        match &self.rights {
            Rights::Scoped { scopes, .. } if !wanted.iter().any(|scope| scopes.contains(scope)) => {
                let scope = Vec::from_iter(wanted.iter().filter_map(|scope| scope.word())).join(" or ");
                Err(Error::new(Code::Forbidden, format!("this takes the scope {scope}; use a credential that has it")))
            }
            _ => Ok(()),
        }
    }

    /// Authorizes a call on the tenant that a request names, which a tenant's key may leave empty. To such a key, other
    /// tenants do not exist.
    pub(in crate::service) fn tenant(&self, scope: Scope, named: &str) -> Result<TenantId, Error> {
        self.require(scope)?;
        self.reach(self.named_tenant(named)?)
    }

    /// Authorizes a look at one tenant's records or, for the platform and with none named, at all tenants'.
    pub(in crate::service) fn tenant_or_all(&self, named: &str) -> Result<Option<TenantId>, Error> {
        self.require(if self.own_tenant().is_some() { Scope::ReadWebhooks } else { Scope::ReadTenants })?;
        (self.own_tenant().is_some() || !named.is_empty()).then(|| self.named_tenant(named)).transpose()
    }

    /// The tenant that a request is about, whatever the caller may do there.
    pub(in crate::service) fn named_tenant(&self, named: &str) -> Result<TenantId, Error> {
        match self.own_tenant() {
            Some(own) if named.is_empty() || named == &*own.0 => Ok(own.clone()),
            Some(_) => Err(Error::not_found("tenant", named)),
            None if named.is_empty() => Err(no_tenant_named()),
            None => input::existing_tenant(named),
        }
    }

    /// Keeps service keys from `_operator`. It is sent every tenant's notifications, and a customer may pick its id.
    pub(in crate::service) fn reach(&self, tenant: TenantId) -> Result<TenantId, Error> {
        if tenant.is_operator() && matches!(self.rights, Rights::Scoped { tenant: None, .. }) {
            let message = format!("{tenant} is the platform's own tenant; use the admin token or one of its own keys");
            return Err(Error::new(Code::Forbidden, message));
        }
        Ok(tenant)
    }
}

/// A URL's scheme, host and port.
pub fn origin(url: &str) -> String {
    url::Url::parse(url).map(|url| url.origin().ascii_serialization()).unwrap_or_default()
}

/// The error for a request that had to name its tenant.
pub fn no_tenant_named() -> Error {
    Error::field(
        "tenant_id",
        "is missing; the admin token and service keys name the tenant (in REST, by Malote-Tenant)",
    )
}
