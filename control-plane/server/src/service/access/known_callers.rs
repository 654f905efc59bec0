//! Finds the caller that a token's hash stands for.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use malote_store::{self as store, Database};

use crate::service::Caller;
use super::key_cache::KeyCache;
use super::token::{Hash, hash};

/// The tokens that are judged without the database: admins', and keys that were looked up a moment ago.
pub struct KnownCallers {
    admins: Vec<Hash>,
    pub(super) keys: KeyCache,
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
