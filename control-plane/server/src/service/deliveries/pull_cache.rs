//! The `pull` webhooks that consumers have named lately. A consumer that only goes on waiting finds
//! its webhook here, and so costs no SQL statement.

use std::time::Duration;

use malote_rules::domain::TenantId;
use malote_store::webhooks::pull::Pulled;
use moka::sync::Cache;

/// How long a replica remembers which webhook an id names.
const PULL_WEBHOOK_REMEMBERED: Duration = Duration::from_secs(300);
/// The most webhooks that a replica remembers. Each takes up to half a kibibyte.
const PULL_WEBHOOKS: u64 = 100_000;

/// Webhooks by their tenant and id. Each is kept with the generation of the database that it was
/// read from, so that a restore invalidates it.
pub struct PullCache(Cache<(TenantId, String), (u64, Pulled)>);

impl Default for PullCache {
    fn default() -> Self {
        let builder = Cache::builder()
            .max_capacity(PULL_WEBHOOKS)
            .time_to_live(PULL_WEBHOOK_REMEMBERED);
        Self(builder.build())
    }
}

impl PullCache {
    /// The webhook with this name, if it was read from this generation of the database.
    pub fn get(&self, name: &(TenantId, String), generation: u64) -> Option<Pulled> {
        let (read_from, webhook) = self.0.get(name)?;
        (read_from == generation).then_some(webhook)
    }

    /// Remembers a webhook that was read from this generation of the database.
    pub fn insert(&self, name: (TenantId, String), generation: u64, webhook: Pulled) {
        self.0.insert(name, (generation, webhook));
    }

    /// Forgets one webhook.
    pub fn forget(&self, name: &(TenantId, String)) {
        self.0.invalidate(name);
    }

    /// Forgets all webhooks.
    pub fn forget_all(&self) {
        self.0.invalidate_all();
    }
}
