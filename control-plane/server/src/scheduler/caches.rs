//! Policies, recalls and webhooks' credentials, parsed and decrypted once instead of in every turn.
//!
//! None is ever stale: a turn reads the versions under the tenant's lock, and an entry serves only its own versions.
//! Tenants' numbers are only a guess, which the lock confirms.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use malote_rules::decisions::Changes;
use malote_rules::domain::{Policy, Recalls, TenantConfig, TenantId, TenantNo, Version, WebhookNo};
use malote_store::jobs::recalls::InForce;
use malote_store::turn::locks::Locked;
use malote_store::{self as store, Connection, Error};
use moka::sync::Cache;

use super::lock;
use crate::caching::{CACHE_ENTRY_BYTES, CACHE_IDLE};
use crate::destination::Destination;
use crate::keyring::{Keyring, Purpose};

/// The webhooks whose credentials one statement reads.
const CREDENTIALS_AT_ONCE: usize = 250;
/// The memory for webhooks' decrypted credentials.
const CACHED_DESTINATIONS_BYTES: usize = 256 << 20;
/// The policies that a replica keeps parsed. Each is a few kibibytes at most.
const CACHED_POLICIES: u64 = 10_000;
/// The tenants whose numbers a replica remembers, to read ahead for them.
const CACHED_NUMBERS: u64 = 100_000;

/// The caches, each bounded in bytes.
pub struct Caches {
    keyring: Keyring,
    numbers: Cache<TenantId, TenantNo>,
    policies: Cache<Version, Arc<Policy>>,
    /// Each with the versions of the tenant's webhooks and of its policy, from which it was made.
    destinations: Cache<WebhookNo, ([Version; 2], Arc<Destination>)>,
}

impl Caches {
    /// Empty caches.
    pub fn new(keyring: Keyring) -> Self {
        let weigh =
            |_: &_, (_, it): &(_, Arc<Destination>)| (it.bytes() + CACHE_ENTRY_BYTES) as u32;
        let destinations = Cache::builder()
            .weigher(weigh)
            .max_capacity(CACHED_DESTINATIONS_BYTES as u64);
        Self {
            keyring,
            numbers: Cache::new(CACHED_NUMBERS),
            policies: Cache::new(CACHED_POLICIES),
            destinations: destinations.time_to_idle(CACHE_IDLE).build(),
        }
    }

    /// The number that a tenant had when it was last seen.
    pub fn number(&self, tenant: &TenantId) -> Option<TenantNo> {
        self.numbers.get(tenant)
    }

    /// Remembers a tenant's number.
    pub fn note_number(&self, tenant: &Locked) {
        if self.number(&tenant.id) != Some(tenant.no) {
            self.numbers.insert(tenant.id.clone(), tenant.no);
        }
    }

    /// A locked tenant's configuration.
    pub fn config(&self, tenant: &Locked, recalls: Recalls) -> Result<TenantConfig, Error> {
        let policy = match self.policies.get(&tenant.policy_version) {
            Some(policy) => policy,
            None => {
                let policy = Arc::new(tenant.policy()?);
                self.policies.insert(tenant.policy_version, policy.clone());
                policy
            }
        };
        let &Locked {
            policy_version,
            plan_has_webhooks,
            webhooks_version,
            ..
        } = tenant;
        Ok(TenantConfig {
            policy,
            policy_version,
            plan_has_webhooks,
            webhooks_version,
            recalls,
        })
    }

    /// The destinations of a turn's leases. It reads those that are not cached.
    pub async fn destinations(
        &self,
        connection: &Connection,
        changes: &[Changes],
        configs: &HashMap<TenantNo, TenantConfig>,
    ) -> Result<HashMap<WebhookNo, Arc<Destination>>, Error> {
        let versions = |tenant| {
            [
                configs[&tenant].webhooks_version,
                configs[&tenant].policy_version,
            ]
        };
        let (mut found, mut lacking) = (HashMap::new(), vec![]);
        for tenant in changes {
            for webhook in tenant.grants.iter().map(|grant| grant.delivery.webhook) {
                found.entry(webhook).or_insert_with(|| {
                    let cached = self
                        .destinations
                        .get(&webhook)
                        .filter(|(of, _)| *of == versions(tenant.no));
                    lacking.extend(cached.is_none().then_some((tenant.no, webhook)));
                    cached.map(|(_, destination)| destination)
                });
            }
        }
        for some in lacking.chunks(CREDENTIALS_AT_ONCE) {
            for sealed in store::webhooks::sealed::get(connection, some).await? {
                let credentials = self
                    .keyring
                    .open(Purpose::Credentials(sealed.tenant), &sealed.bytes)?;
                let policy = configs[&sealed.tenant].policy.clone();
                let destination = Destination::new(credentials, policy)
                    .map_err(|it| Error::Unreadable(it.to_string()));
                let destination = Arc::new(destination?);
                self.destinations.insert(
                    sealed.webhook,
                    (versions(sealed.tenant), destination.clone()),
                );
                found.insert(sealed.webhook, Some(destination));
            }
        }
        Ok(found
            .into_iter()
            .filter_map(|(webhook, destination)| Some((webhook, destination?)))
            .collect())
    }
}

/// The recalls of one shard.
#[derive(Default)]
pub struct CachedRecalls(Mutex<(Option<Version>, InForce)>);

impl CachedRecalls {
    /// Those of all its tenants, as of this version or a later one.
    pub async fn get(
        &self,
        connection: &Connection,
        version: Option<Version>,
    ) -> Result<InForce, Error> {
        let (cached, mut recalls) = lock(&self.0).clone();
        if cached != version {
            recalls = store::jobs::recalls::in_force(connection).await?;
            *lock(&self.0) = (version, recalls.clone());
        }
        Ok(recalls)
    }
}
