//! From a bearer token to a caller.
//!
//! Only SHA-256 hashes are compared or looked up, so the time that either takes says nothing of a token. A key has 256
//! random bits, which makes a slow hash needless.

use std::time::Duration;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::digest::{SHA256, digest};
use malote_store::installation::REPLICA_HEARTBEAT;
use malote_store::{self as store, Database};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::key_cache::KeyCache;
use crate::service::{Caller, Code, Error, Service};

/// How often, at most, it stores when keys were last used.
const KEY_USES_INTERVAL: Duration = Duration::from_secs(30);

/// How every key begins.
pub const KEY_PREFIX: &str = "sk_live_";

/// The SHA-256 of a token.
pub type Hash = [u8; 32];

/// What is kept of a token.
pub fn hash(token: &str) -> Hash {
    digest(&SHA256, token.as_bytes())
        .as_ref()
        .try_into()
        .expect("SHA-256 has 32 bytes")
}

/// Bytes that nobody can guess, for a key or a secret.
pub fn random_bytes() -> [u8; 32] {
    let mut bytes = [0; 32];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

/// The tokens that are judged without the database: admins', and keys that were looked up a moment ago.
pub struct KnownCallers {
    admins: Vec<Hash>,
    keys: KeyCache,
}

impl KnownCallers {
    /// One that knows these admin tokens, and no key yet.
    pub fn new(admin_tokens: &[String], database: &Database) -> Self {
        let admins = admin_tokens
            .iter()
            .map(|token| hash(token.trim()))
            .collect();
        Self {
            admins,
            keys: KeyCache::new(database),
        }
    }

    /// Makes a revocation count at once on this replica. On the others it counts when their findings go stale.
    pub fn forget_keys(&self) {
        self.keys.distrust();
    }

    /// Whose token has this hash. Only what may be a key is looked up.
    pub async fn caller(
        &self,
        hash: Hash,
        may_be_key: bool,
    ) -> Result<Option<Caller>, store::Error> {
        if self
            .admins
            .iter()
            .any(|admin| verify_slices_are_equal(admin, &hash).is_ok())
        {
            return Ok(Some(Caller::admin(hash)));
        }
        if may_be_key {
            self.keys.caller(hash).await
        } else {
            Ok(None)
        }
    }
}

impl Service {
    /// Keeps storing when keys were last used, until `stop`. A call writes nothing for that.
    pub async fn record_key_uses(self, stop: CancellationToken) {
        let keys = &self.known_callers.keys;
        let record = async {
            loop {
                keys.used().await;
                keys.store_uses().await;
                sleep(KEY_USES_INTERVAL).await;
            }
        };
        stop.run_until_cancelled(record).await;
        timeout(REPLICA_HEARTBEAT, keys.store_uses()).await.ok();
    }

    /// Finds out whose token this is. It is what follows `Bearer`.
    pub async fn authenticate(&self, bearer: Option<&str>) -> Result<Caller, Error> {
        let Some(token) = bearer.map(str::trim).filter(|token| !token.is_empty()) else {
            let message = "no credential was given; send `Authorization: Bearer` with a key or the admin token";
            return Err(Error::new(Code::Unauthenticated, message));
        };
        let message =
            "the credential is wrong, expired or revoked; use a current key or the admin token";
        let caller = self
            .known_callers
            .caller(hash(token), token.starts_with(KEY_PREFIX))
            .await?;
        Ok(caller
            .ok_or_else(|| Error::new(Code::Unauthenticated, message))?
            .limited_by(&self.changes))
    }
}
