//! Policies and webhooks' credentials, parsed and decrypted once instead of in every turn.
//!
//! Neither is ever stale: a turn reads the versions under the tenant's lock, and an entry serves only its own versions.

use std::collections::HashMap;
use std::sync::Arc;

use moka::sync::Cache;

use crate::destination::Destination;
use crate::domain::{Policy, TenantConfig, TenantNo, Version, WebhookNo};
use crate::keyring::{Keyring, Purpose};
use crate::limits;
use crate::rules::Changes;
use crate::store::locks::Locked;
use crate::store::{self, Connection, Error};

/// The caches, each bounded in bytes.
pub struct Caches {
    keyring: Keyring,
    policies: Cache<Version, Arc<Policy>>,
    /// Each with the versions of the tenant's webhooks and of its policy, from which it was made.
    destinations: Cache<WebhookNo, ([Version; 2], Arc<Destination>)>,
}

impl Caches {
    /// Empty caches.
    pub fn new(keyring: Keyring) -> Self {
        let weigh = |_: &_, (_, it): &(_, Arc<Destination>)| (it.bytes() + limits::CACHE_ENTRY_BYTES) as u32;
        let destinations = Cache::builder().weigher(weigh).max_capacity(limits::CACHED_DESTINATIONS_BYTES as u64);
        Self {
            keyring,
            policies: Cache::new(limits::CACHED_POLICIES),
            destinations: destinations.time_to_idle(limits::CACHE_IDLE).build(),
        }
    }

    /// A locked tenant's configuration.
    pub fn config(&self, tenant: &Locked) -> Result<TenantConfig, Error> {
        let policy = match self.policies.get(&tenant.policy_version) {
            Some(policy) => policy,
            None => {
                let policy = Arc::new(tenant.policy()?);
                self.policies.insert(tenant.policy_version, policy.clone());
                policy
            }
        };
        let &Locked { policy_version, plan_has_webhooks, webhooks_version, .. } = tenant;
        Ok(TenantConfig { policy, policy_version, plan_has_webhooks, webhooks_version })
    }

    /// The destinations of a turn's leases. It reads those that are not cached.
    pub async fn destinations(
        &self,
        connection: &Connection,
        changes: &[Changes],
        configs: &HashMap<TenantNo, TenantConfig>,
    ) -> Result<HashMap<WebhookNo, Arc<Destination>>, Error> {
        let versions = |tenant| [configs[&tenant].webhooks_version, configs[&tenant].policy_version];
        let (mut found, mut lacking) = (HashMap::new(), vec![]);
        for tenant in changes {
            for webhook in tenant.grants.iter().map(|grant| grant.delivery.webhook) {
                found.entry(webhook).or_insert_with(|| {
                    let cached = self.destinations.get(&webhook).filter(|(of, _)| *of == versions(tenant.no));
                    lacking.extend(cached.is_none().then_some((tenant.no, webhook)));
                    cached.map(|(_, destination)| destination)
                });
            }
        }
        for some in lacking.chunks(limits::CREDENTIALS_AT_ONCE) {
            for sealed in store::sealed::get(connection, some).await? {
                let credentials = self.keyring.open(Purpose::Credentials(sealed.tenant), &sealed.bytes)?;
                let policy = configs[&sealed.tenant].policy.clone();
                let destination = Arc::new(Destination::new(credentials, policy));
                self.destinations.insert(sealed.webhook, (versions(sealed.tenant), destination.clone()));
                found.insert(sealed.webhook, Some(destination));
            }
        }
        Ok(found.into_iter().filter_map(|(webhook, destination)| Some((webhook, destination?))).collect())
    }
}
