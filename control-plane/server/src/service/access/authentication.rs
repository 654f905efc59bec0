//! Authentication: finding the caller that a bearer token stands for.

use std::time::Duration;

use malote_store::installation::REPLICA_HEARTBEAT;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::token::{KEY_PREFIX, hash};
use crate::service::{Caller, Code, Error, Service};

/// The least time between two writes of when keys were last used.
const KEY_USES_INTERVAL: Duration = Duration::from_secs(30);

impl Service {
    /// Keeps storing when keys were last used, until `stop`. It does so in the background, so that
    /// authenticating a call writes nothing.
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

    /// Finds out whose token this is. `bearer` is the text after `Bearer` in the `Authorization`
    /// header.
    pub async fn authenticate(&self, bearer: Option<&str>) -> Result<Caller, Error> {
        let Some(token) = bearer.map(str::trim).filter(|token| !token.is_empty()) else {
            let message = "no credential was given; send `Authorization: Bearer` with a key or \
                the admin token";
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
