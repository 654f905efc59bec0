//! Who is calling, and what they may do.

use std::sync::Arc;

pub use malote_proto::v1::Scope;

use super::{Code, Error};
use crate::domain::{Locale, TenantId};
use crate::store::tenants;

/// An authenticated caller.
#[derive(Clone, Debug)]
pub struct Caller {
    rights: Rights,
    /// The language that a portal link has chosen.
    locale: Option<Locale>,
}

#[derive(Clone, Debug)]
enum Rights {
    Admin,
    /// A key or a portal link. Without a tenant, it acts on any.
    Scoped {
        tenant: Option<TenantId>,
        scopes: Arc<[Scope]>,
    },
}

impl Caller {
    /// Whoever has an admin token.
    pub(super) const ADMIN: Self = Self { rights: Rights::Admin, locale: None };

    pub(super) fn scoped(tenant: Option<TenantId>, scopes: impl IntoIterator<Item = Scope>) -> Self {
        Self { rights: Rights::Scoped { tenant, scopes: scopes.into_iter().collect() }, locale: None }
    }

    /// The same caller, addressed in a language of its own.
    pub(super) fn speaking(self, locale: Locale) -> Self {
        Self { locale: Some(locale), ..self }
    }

    /// The language in which it reads a tenant's errors and notifications.
    pub(super) fn locale(&self, tenant: &tenants::Record) -> Locale {
        self.locale.unwrap_or(tenant.config.locale)
    }

    /// The one tenant that it is confined to, if it is.
    pub fn own_tenant(&self) -> Option<&TenantId> {
        match &self.rights {
            Rights::Admin => None,
            Rights::Scoped { tenant, .. } => tenant.as_ref(),
        }
    }

    pub(super) fn is_admin(&self) -> bool {
        matches!(self.rights, Rights::Admin)
    }

    /// Refuses all but the admin token.
    pub(super) fn require_admin(&self) -> Result<(), Error> {
        self.is_admin()
            .then_some(())
            .ok_or_else(|| Error::new(Code::Forbidden, "this takes the admin token, not a key"))
    }

    /// Refuses a caller without this scope.
    pub fn require(&self, scope: Scope) -> Result<(), Error> {
        match &self.rights {
            Rights::Scoped { scopes, .. } if !scopes.contains(&scope) => {
                let scope = scope.word().unwrap_or_default();
                Err(Error::new(Code::Forbidden, format!("this takes the scope {scope}; use a credential that has it")))
            }
            _ => Ok(()),
        }
    }

    /// Authorizes a call on the tenant that a request names, which a tenant's key may leave empty. To such a key, other
    /// tenants do not exist.
    pub(super) fn tenant(&self, scope: Scope, named: &str) -> Result<TenantId, Error> {
        self.require(scope)?;
        match self.own_tenant() {
            Some(own) if named.is_empty() || named == &*own.0 => Ok(own.clone()),
            Some(_) => Err(Error::not_found("tenant", named)),
            None if named.is_empty() => Err(no_tenant_named()),
            None => super::input::existing_tenant(named),
        }
    }
}

/// The error for a request that had to name its tenant.
pub fn no_tenant_named() -> Error {
    Error::field(
        "tenant_id",
        "is missing; the admin token and service keys name the tenant (in REST, by Malote-Tenant)",
    )
}
