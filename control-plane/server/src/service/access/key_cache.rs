//! A short-lived cache of which caller each key stands for, and a record of which keys are in use.
//!
//! Lookups use the database's urgent connections, so no slow call keeps anyone from authenticating.
//! A key that has been good before takes at most one of those few connections, however many calls
//! present it. All other keys together leave one connection free, so a flood of wrong keys shuts
//! out no known caller.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use malote_rules::domain::Time;
use malote_store::timeouts::CONNECT_TIMEOUT;
use malote_store::{Database, Error, keys};
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use tokio::sync::{Mutex, Notify, Semaphore};
use tokio::time::timeout;

use super::token::Hash;
use crate::service::{Caller, Scope};

/// For how long a replica trusts what it read of a key, and so how long a revoked one can still
/// work.
const KEY_CACHE_AGE: Duration = Duration::from_secs(2);
/// The most good keys that a replica remembers. Each takes about half a kibibyte.
const GOOD_KEYS: u64 = 200_000;
/// How long after a key's last use a replica remembers that the key was good.
const KEY_REMEMBERED: Duration = Duration::from_secs(3600);
/// The most wrong keys that a replica remembers.
const WRONG_KEYS: u64 = 10_000;
/// The most connections that a replica uses at once to look keys up.
const KEY_CONNECTIONS: usize = 4;

/// The keys that a replica has seen lately. Entries have a bounded size, so their number bounds the
/// memory.
pub struct KeyCache {
    database: Database,
    good: Cache<Hash, Arc<Mutex<Finding>>>,
    /// The keys that were not found, so that a busy publisher whose key was revoked does not load
    /// the database. None of them can turn good, since nobody can present a key before it is
    /// stored.
    wrong: Cache<Hash, ()>,
    lookups: Semaphore,
    first_lookups: Semaphore,
    /// How many times this replica has revoked keys.
    revocations: AtomicU64,
    /// When each good key was last looked up, until that time has been stored. This stands for its
    /// last use, since a key in use is looked up every few seconds.
    uses: parking_lot::Mutex<HashMap<Hash, Time>>,
    has_uses: Notify,
}

/// The result of one lookup: the caller that the key stood for, if any.
struct Finding {
    caller: Option<Caller>,
    stale_at: Instant,
    epoch: u64,
}

impl KeyCache {
    /// An empty cache.
    pub fn new(database: &Database) -> Self {
        let good = Cache::builder()
            .max_capacity(GOOD_KEYS)
            .time_to_idle(KEY_REMEMBERED);
        let wrong = Cache::builder()
            .max_capacity(WRONG_KEYS)
            .time_to_live(KEY_CACHE_AGE);
        Self {
            database: database.urgent(),
            lookups: Semaphore::new(KEY_CONNECTIONS),
            good: good.eviction_policy(EvictionPolicy::lru()).build(),
            wrong: wrong.build(),
            first_lookups: Semaphore::new(KEY_CONNECTIONS - 1),
            revocations: AtomicU64::new(0),
            uses: Default::default(),
            has_uses: Notify::new(),
        }
    }

    /// Makes every key be looked up again at its next use, including keys whose lookup is under
    /// way.
    pub fn distrust(&self) {
        self.revocations.fetch_add(1, SeqCst);
    }

    /// The caller that a key stands for.
    pub async fn caller(&self, hash: Hash) -> Result<Option<Caller>, Error> {
        if let Some(known) = self.known(hash).await {
            return known;
        }
        let permit = in_time(self.first_lookups.acquire()).await?;
        // Another call with the same key may have looked it up while this one waited.
        if let Some(known) = self.known(hash).await {
            return known;
        }
        let finding = Box::pin(self.look_up(hash)).await?;
        let caller = finding.caller.clone();
        if caller.is_some() {
            self.good.insert(hash, Arc::new(Mutex::new(finding)));
        }
        drop(permit);
        Ok(caller)
    }

    /// Waits until a key has been used.
    pub async fn used(&self) {
        self.has_uses.notified().await;
    }

    /// Stores when keys were last used. Those times stay in memory until the write has succeeded.
    pub async fn store_uses(&self) {
        let uses = self.uses.lock().clone();
        let rows = Vec::from_iter(uses.iter().map(|(hash, at)| (&hash[..], *at)));
        let store = async { keys::note_uses(&self.database.connect().await?, &rows).await };
        if rows.is_empty() || store.await.is_ok() {
            self.uses
                .lock()
                .retain(|hash, at| uses.get(hash) != Some(at));
        } else {
            self.has_uses.notify_one();
        }
    }

    /// The caller that a key stands for, if the key is in either cache.
    async fn known(&self, hash: Hash) -> Option<Result<Option<Caller>, Error>> {
        match self.good.get(&hash) {
            Some(finding) => Some(self.refreshed(hash, &finding).await),
            None => self.wrong.get(&hash).map(|()| Ok(None)),
        }
    }

    async fn refreshed(
        &self,
        hash: Hash,
        finding: &Mutex<Finding>,
    ) -> Result<Option<Caller>, Error> {
        let mut finding = in_time(finding.lock()).await?;
        if Instant::now() >= finding.stale_at || finding.epoch != self.epoch() {
            *finding = Box::pin(self.look_up(hash)).await?;
        }
        Ok(finding.caller.clone())
    }

    /// A counter that goes up with each revocation on this replica, and with each restore of the
    /// database. A finding from an earlier epoch is stale.
    fn epoch(&self) -> u64 {
        self.revocations.load(SeqCst) + self.database.generation()
    }

    async fn look_up(&self, hash: Hash) -> Result<Finding, Error> {
        let _connection = in_time(self.lookups.acquire()).await?;
        let asked_at = Instant::now();
        let epoch = self.epoch();
        let found = keys::find(&self.database.connect().await?, &hash).await?;
        let Some((key, now)) =
            found.filter(|(key, now)| key.config.expires_at.is_none_or(|end| *now < end))
        else {
            self.wrong.insert(hash, ());
            self.good.invalidate(&hash);
            return Ok(Finding {
                caller: None,
                stale_at: asked_at + KEY_CACHE_AGE,
                epoch,
            });
        };
        self.uses.lock().insert(hash, now);
        self.has_uses.notify_one();

        let keys::Config {
            id,
            tenant,
            scopes,
            webhook_id,
            expires_at,
            ..
        } = key.config;
        let scopes = scopes
            .iter()
            .filter_map(|word| Scope::from_word(word))
            .collect();
        let mut caller = Caller::key(&id, hash, tenant, scopes);
        caller.webhook = webhook_id.map(Arc::from);
        caller.expires_at = expires_at;
        let life = expires_at.map_or(Duration::MAX, |end| Duration::from_millis(end.since(now)));
        Ok(Finding {
            caller: Some(caller),
            stale_at: asked_at + life.min(KEY_CACHE_AGE),
            epoch,
        })
    }
}

async fn in_time<T>(turn: impl Future<Output = T>) -> Result<T, Error> {
    let late = |_| Error::Unreachable("a key could not be looked up in time".into());
    timeout(CONNECT_TIMEOUT, turn).await.map_err(late)
}
