//! Who is calling, and what they may do.

use std::sync::Arc;

pub use malote_proto::v1::Scope;

use super::{Code, Error};
use crate::domain::TenantId;

/// An authenticated caller.
#[derive(Clone, Debug)]
pub struct Caller(Rights);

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
    pub(super) const ADMIN: Self = Self(Rights::Admin);

    pub(super) fn scoped(tenant: Option<TenantId>, scopes: impl IntoIterator<Item = Scope>) -> Self {
        Self(Rights::Scoped { tenant, scopes: scopes.into_iter().collect() })
    }

    /// The one tenant that it is confined to, if it is.
    pub fn own_tenant(&self) -> Option<&TenantId> {
        match &self.0 {
            Rights::Admin => None,
            Rights::Scoped { tenant, .. } => tenant.as_ref(),
        }
    }

    pub(super) fn is_admin(&self) -> bool {
        matches!(self.0, Rights::Admin)
    }

    /// Refuses all but the admin token.
    pub(super) fn require_admin(&self) -> Result<(), Error> {
        self.is_admin()
            .then_some(())
            .ok_or_else(|| Error::new(Code::Forbidden, "this takes the admin token, not a key"))
    }

    /// Refuses a caller without this scope.
    pub fn require(&self, scope: Scope) -> Result<(), Error> {
        match &self.0 {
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
            None => super::input::existing("tenant", named).map(TenantId::from),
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
