//! Who is calling, and what they may do.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use malote_rules::domain::{Locale, TenantId, Time};
use malote_store::tenants;

use super::allowance::Allowance;
use super::links::terms::Terms;
use super::token::Hash;
use crate::service::fields::input;
use crate::service::{Code, Error};

pub use malote_proto::v1::Scope;

/// Replacing a template counts as one more change for each this many of its bytes, because the
/// former template is kept for the whole retention.
const KEPT_BYTES_PER_CHANGE: usize = 4 << 10;

/// An authenticated caller.
#[derive(Clone)]
pub struct Caller {
    rights: Rights,
    /// The name under which the audit records the caller's credential.
    pub(in crate::service) credential: Arc<str>,
    /// The hash of the key or the admin token that the caller presented, or that its link was made
    /// with.
    pub(in crate::service) token: Option<Hash>,
    /// The terms of the caller's link, if it presented a link.
    pub(super) link: Option<Arc<Terms>>,
    /// When the caller's key or link stops working.
    pub(super) expires_at: Option<Time>,
    /// The person whom the caller says that it acts for.
    pub(in crate::service) actor: Option<Arc<str>>,
    /// The call's `Idempotency-Key`, which makes a repeat of the call harmless.
    pub idempotency_key: Option<Bytes>,
    /// The id of the one webhook that the caller's key is confined to.
    pub(in crate::service) webhook: Option<Arc<str>>,
    /// The language that a portal link has chosen.
    pub(in crate::service) locale: Option<Locale>,
    /// The rate limit on the caller's changes. Only a tenant's own keys and links have one.
    changes: Option<Arc<Allowance>>,
}

#[derive(Clone)]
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
        Self {
            token: Some(token),
            ..Self::new(Rights::Admin, "admin")
        }
    }

    /// Malote itself, for changes that it makes on its own or because of a flag.
    pub(in crate::service) fn malote() -> Self {
        Self::new(Rights::Admin, "malote")
    }

    /// Whoever has the key with this id and hash.
    pub(in crate::service) fn key(
        id: &str,
        token: Hash,
        tenant: Option<TenantId>,
        scopes: Arc<[Scope]>,
    ) -> Self {
        Self {
            token: Some(token),
            ..Self::new(Rights::Scoped { tenant, scopes }, &format!("key:{id}"))
        }
    }

    pub(in crate::service) fn new(rights: Rights, credential: &str) -> Self {
        Self {
            rights,
            credential: credential.into(),
            token: None,
            link: None,
            expires_at: None,
            actor: None,
            idempotency_key: None,
            webhook: None,
            locale: None,
            changes: None,
        }
    }

    /// Sets the person whom the caller acts for. An error about the name refers to `field`.
    pub fn acting_for(self, field: &str, actor: &str) -> Result<Self, Error> {
        Ok(Self {
            actor: input::actor(field, actor)?.map(Arc::from),
            ..self
        })
    }

    /// Makes the caller's changes count against its tenant's allowance. The platform's callers have
    /// no tenant and are not limited, so that they can always step in, for example to revoke the
    /// key that has used the allowance up.
    pub(super) fn limited_by(self, changes: &Arc<Allowance>) -> Self {
        Self {
            changes: self.own_tenant().map(|_| changes.clone()),
            ..self
        }
    }

    /// Counts a change, or refuses it if the caller's tenant has made too many. `kept_bytes` is
    /// what the change stores besides its entry in the audit; a large change counts as several.
    pub(in crate::service) fn admit_change(&self, kept_bytes: usize) -> Result<(), Error> {
        let limited = self.changes.as_ref().zip(self.own_tenant());
        limited.map_or(Ok(()), |(changes, tenant)| {
            changes.admit_many(
                tenant,
                1 + kept_bytes / KEPT_BYTES_PER_CHANGE,
                Instant::now(),
            )
        })
    }

    /// The language in which the caller reads a tenant's errors and notifications.
    pub(in crate::service) fn locale(&self, tenant: &tenants::Record) -> Locale {
        self.locale.unwrap_or(tenant.config.locale)
    }

    /// Whether the caller may see a webhook's whole URL and its template, either of which can be a
    /// credential. `Sight` enforces this.
    pub(super) fn sees_secrets(&self) -> bool {
        match &self.link {
            Some(link) => !link.read_only,
            None => {
                self.own_tenant().is_some()
                    || self
                        .require_any(&[Scope::ReadWebhooks, Scope::WriteWebhooks])
                        .is_ok()
            }
        }
    }

    /// Whether the caller is the platform's staff, and not a tenant's own key or a link that the
    /// platform made for a customer.
    pub(in crate::service) fn is_staff(&self) -> bool {
        self.link
            .as_ref()
            .map_or(self.own_tenant().is_none(), |link| link.is_for_staff)
    }

    /// The one tenant that the caller is confined to, if any.
    pub fn own_tenant(&self) -> Option<&TenantId> {
        match &self.rights {
            Rights::Admin => None,
            Rights::Scoped { tenant, .. } => tenant.as_ref(),
        }
    }

    pub(in crate::service) fn is_admin(&self) -> bool {
        matches!(self.rights, Rights::Admin)
    }

    /// The caller's tenant, if the caller is a portal link that may make changes.
    pub(in crate::service) fn as_writable_link(&self) -> Option<&TenantId> {
        self.own_tenant()
            .filter(|_| self.link.as_ref().is_some_and(|link| !link.read_only))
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
                let scope =
                    Vec::from_iter(wanted.iter().filter_map(|scope| scope.word())).join(" or ");
                Err(Error::new(
                    Code::Forbidden,
                    format!("this takes the scope {scope}; use a credential that has it"),
                ))
            }
            _ => Ok(()),
        }
    }

    /// Authorizes a call on the tenant that a request names. A tenant's own key may leave the name
    /// empty, and gets "not found" for any other tenant.
    pub(in crate::service) fn tenant(&self, scope: Scope, named: &str) -> Result<TenantId, Error> {
        self.require(scope)?;
        self.named_tenant(named)
    }

    /// Authorizes reading one tenant's records. If a caller of the platform names no tenant, it
    /// returns `None`, which stands for all tenants.
    pub(in crate::service) fn tenant_or_all(&self, named: &str) -> Result<Option<TenantId>, Error> {
        self.require(if self.own_tenant().is_some() {
            Scope::ReadWebhooks
        } else {
            Scope::ReadTenants
        })?;
        (self.own_tenant().is_some() || !named.is_empty())
            .then(|| self.named_tenant(named))
            .transpose()
    }

    /// The tenant that a request is about, if the caller can reach it. No scope is checked.
    pub(in crate::service) fn named_tenant(&self, named: &str) -> Result<TenantId, Error> {
        match self.own_tenant() {
            Some(own) if named.is_empty() || named == &*own.0 => Ok(own.clone()),
            Some(_) => Err(Error::not_found("tenant", named)),
            None if named.is_empty() => Err(Error::no_tenant_named()),
            None => self.reach(input::existing_tenant(named)?),
        }
    }

    /// The tenant that the caller cannot reach, and that its lists leave out. Service keys are kept
    /// from `_operator`, because that tenant is sent every tenant's notifications, and a customer
    /// may pick `_operator` as its own id.
    pub(in crate::service) fn hidden_tenant(&self) -> Option<&'static str> {
        matches!(self.rights, Rights::Scoped { tenant: None, .. }).then_some(TenantId::OPERATOR)
    }

    /// Whether the caller may know of the tenant with this id.
    pub(in crate::service) fn knows_of(&self, tenant: &str) -> bool {
        self.hidden_tenant() != Some(tenant)
    }

    /// Returns the tenant, unless it is the one that is hidden from the caller.
    pub(in crate::service) fn reach(&self, tenant: TenantId) -> Result<TenantId, Error> {
        if !self.knows_of(&tenant.0) {
            let message = format!(
                "{tenant} is the platform's own tenant; use the admin token or one of its own keys"
            );
            return Err(Error::new(Code::Forbidden, message));
        }
        Ok(tenant)
    }
}
