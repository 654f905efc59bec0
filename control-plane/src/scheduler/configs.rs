//! Tenants' configuration, decrypted and parsed once instead of in every turn.
//!
//! It is never stale: a turn reads each tenant's stamp with its lock, and every change sets a new one under that lock.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::lock;
use crate::destination::Destination;
use crate::domain::{TenantConfig, TenantNo, WebhookNo};
use crate::keyring::Keyring;
use crate::limits;
use crate::store::turn::Locked;
use crate::store::{self, Connection, Error};

/// One tenant's configuration.
pub struct Config {
    stamp: i64,
    pub rules: Arc<TenantConfig>,
    pub destinations: HashMap<WebhookNo, Arc<Destination>>,
}

/// The cache.
pub struct Configs {
    keyring: Keyring,
    cached: Mutex<Cached>,
}

#[derive(Default)]
struct Cached {
    tenants: HashMap<TenantNo, Arc<Config>>,
    /// Tenants and webhooks added since it was last emptied.
    added: usize,
}

impl Configs {
    pub fn new(keyring: Keyring) -> Self {
        Self { keyring, cached: Mutex::default() }
    }

    /// The configuration of locked tenants. If the transaction has `changed` it, the cache is neither read nor fed.
    pub async fn get(
        &self,
        connection: &Connection,
        tenants: &[Locked],
        changed: bool,
    ) -> Result<HashMap<TenantNo, Arc<Config>>, Error> {
        let (mut configs, mut stale) = (HashMap::with_capacity(tenants.len()), HashMap::new());
        {
            let cached = lock(&self.cached);
            for tenant in tenants {
                match cached.tenants.get(&tenant.no).filter(|config| config.stamp == tenant.config_stamp && !changed) {
                    Some(config) => drop(configs.insert(tenant.no, config.clone())),
                    None => drop(stale.insert(tenant.no, tenant.config_stamp)),
                }
            }
        }
        if stale.is_empty() {
            return Ok(configs);
        }
        let numbers = stale.keys().copied().collect();
        for (no, (rules, credentials)) in store::configs::load(connection, &self.keyring, &numbers).await? {
            let legacy = rules.policy.legacy_signature.as_ref();
            let destination = |(webhook, credentials)| (webhook, Arc::new(Destination::new(credentials, legacy)));
            let destinations = credentials.into_iter().map(destination).collect();
            let config = Arc::new(Config { stamp: stale[&no], rules: Arc::new(rules), destinations });
            if !changed {
                lock(&self.cached).insert(no, config.clone());
            }
            configs.insert(no, config);
        }
        Ok(configs)
    }
}

impl Cached {
    fn insert(&mut self, tenant: TenantNo, config: Arc<Config>) {
        if self.added > limits::CACHED_CONFIGS {
            *self = Self::default();
        }
        self.added += 1 + config.destinations.len();
        self.tenants.insert(tenant, config);
    }
}
