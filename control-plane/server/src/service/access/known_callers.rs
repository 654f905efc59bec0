//! Finds the caller that a token's hash stands for.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use malote_store::{self as store, Database};

use super::key_cache::KeyCache;
use super::token::{Hash, hash};
use crate::service::Caller;

/// The tokens that a replica recognizes without asking the database: the admin tokens, and keys
/// that it looked up a moment ago.
pub struct KnownCallers {
    admins: Vec<Hash>,
    pub(super) keys: KeyCache,
}

impl KnownCallers {
    /// Starts with these admin tokens and an empty cache of keys.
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

    /// Makes a revocation take effect at once on this replica. On the others it takes effect when
    /// their cached lookups go stale.
    pub fn forget_keys(&self) {
        self.keys.distrust();
    }

    /// Finds the caller whose token has this hash. The keys are searched only if `may_be_key`.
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
