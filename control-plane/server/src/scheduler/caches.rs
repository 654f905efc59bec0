//! Policies, recalls and webhooks' credentials, parsed and decrypted once instead of in every turn.
//!
//! No entry is ever stale: a turn reads the current versions under the tenant's lock, and uses an
//! entry only if it was made from those versions. A tenant's cached number is only a guess, which
//! taking the lock confirms.

use std::collections::HashMap;
use std::sync::Arc;

use malote_rules::decisions::Changes;
use malote_rules::domain::{Policy, Recalls, TenantConfig, TenantId, TenantNo, Version, WebhookNo};
use malote_store::jobs::recalls::InForce;
use malote_store::turn::locks::Locked;
use malote_store::{self as store, Connection, Error};
use moka::sync::Cache;
use parking_lot::Mutex;

use crate::caching::{CACHE_ENTRY_BYTES, CACHE_IDLE};
use crate::destination::Destination;
use crate::keyring::{Keyring, Purpose};

/// How many webhooks' credentials one statement reads.
const CREDENTIALS_AT_ONCE: usize = 250;
/// The memory for webhooks' decrypted credentials.
const CACHED_DESTINATIONS_BYTES: usize = 256 << 20;
/// How many parsed policies a replica keeps. Each is a few kibibytes at most.
const CACHED_POLICIES: u64 = 10_000;
/// How many tenants' numbers a replica remembers. Knowing the number lets a light turn read ahead,
/// in the round trip of its lock.
const CACHED_NUMBERS: u64 = 100_000;

/// What turns cache for all shards. Each cache has a bounded size.
pub struct Caches {
    keyring: Keyring,
    numbers: Cache<TenantId, TenantNo>,
    policies: Cache<Version, Arc<Policy>>,
    /// Each destination is stored with the two versions that it was made from: that of the tenant's
    /// webhooks, and that of its policy.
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

    /// The destinations of a turn's leases. Those that are not cached are read and decrypted.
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
        let mut found = HashMap::new();
        let mut uncached = vec![];
        for tenant in changes {
            for webhook in tenant.grants.iter().map(|grant| grant.delivery.webhook) {
                found.entry(webhook).or_insert_with(|| {
                    let cached = self
                        .destinations
                        .get(&webhook)
                        .filter(|(of, _)| *of == versions(tenant.no));
                    uncached.extend(cached.is_none().then_some((tenant.no, webhook)));
                    cached.map(|(_, destination)| destination)
                });
            }
        }
        for some in uncached.chunks(CREDENTIALS_AT_ONCE) {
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
    /// The recalls in force for all of the shard's tenants, as of this version or a later one.
    pub async fn get(
        &self,
        connection: &Connection,
        version: Option<Version>,
    ) -> Result<InForce, Error> {
        let (cached, mut recalls) = self.0.lock().clone();
        if cached != version {
            recalls = store::jobs::recalls::in_force(connection).await?;
            *self.0.lock() = (version, recalls.clone());
        }
        Ok(recalls)
    }
}
