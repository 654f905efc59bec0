//! Whether the operator's settings suit what is stored, and the move of stored secrets to a new encryption key.

use super::Service;
use crate::domain::{Credentials, WebhookNo};
use crate::keyring::{self, Keyring, Purpose};
use crate::limits;
use crate::store::webhooks::sealed;
use crate::store::{self, Connection, Database, policies};

/// Why the settings and the database do not go together.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("--default-policy {0:?} does not exist; use durable, ordered or paced, or create it first")]
    DefaultPolicy(String),
    #[error(transparent)]
    Keyring(#[from] keyring::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
}

impl Service {
    /// Checks that the default policy exists, and that every stored secret is under one of the keyring's keys.
    pub async fn check_setup(&self) -> Result<(), SetupError> {
        let connection = self.database.connect().await?;
        if policies::get(&connection, &self.settings.default_policy).await?.is_none() {
            return Err(SetupError::DefaultPolicy(self.settings.default_policy.clone()));
        }
        let known: Vec<_> = self.keyring.fingerprints().collect();
        for shard in connection.in_all_shards().await? {
            match sealed::under_other_keys(&shard, &known, WebhookNo(0), 1).await {
                Ok(others) if !others.is_empty() => return Err(keyring::Error::UnknownKey.into()),
                // A worker that is down must not keep a replica from serving the other shards.
                Err(error) if error.is_transient() && self.database.layout().node(shard.shard()).is_some() => {}
                checked => drop(checked?),
            }
        }
        Ok(())
    }
}

/// Encrypts under the keyring's first key all that is under another, and returns how many webhooks that was. It is safe
/// beside running replicas, and safe to repeat.
pub async fn reencrypt(database: &Database, keyring: &Keyring) -> Result<u64, SetupError> {
    let mut rewritten = 0;
    for shard in database.connect().await?.in_all_shards().await? {
        rewritten += reencrypt_shard(&shard, keyring).await?;
    }
    Ok(rewritten)
}

async fn reencrypt_shard(connection: &Connection, keyring: &Keyring) -> Result<u64, SetupError> {
    let first: Vec<_> = keyring.fingerprints().take(1).collect();
    let (mut after, mut rewritten) = (WebhookNo(0), 0);
    loop {
        let batch = sealed::under_other_keys(connection, &first, after, limits::REENCRYPT_ROWS).await?;
        if batch.is_empty() {
            return Ok(rewritten);
        }
        for old in batch {
            let purpose = Purpose::Credentials(old.tenant);
            let credentials: Credentials = keyring.open(purpose, &old.bytes)?;
            if !sealed::replace(connection, &old, &keyring.seal(purpose, &credentials)).await? {
                break; // Its owner has just changed it, so it is read again.
            }
            (after, rewritten) = (old.webhook, rewritten + 1);
        }
    }
}
