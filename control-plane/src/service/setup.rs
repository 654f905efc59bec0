//! Whether the operator's settings suit what is stored, and the move of stored secrets to a new encryption key.

use super::Service;
use crate::domain::{Credentials, WebhookNo};
use crate::keyring::{self, Keyring, Purpose};
use crate::limits;
use crate::store::{self, Database, policies, sealed};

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
        if !sealed::under_other_keys(&connection, &known, WebhookNo(0), 1).await?.is_empty() {
            return Err(keyring::Error::UnknownKey.into());
        }
        Ok(())
    }
}

/// Encrypts under the keyring's first key all that is under another, and returns how many webhooks that was. It is safe
/// beside running replicas, and safe to repeat.
pub async fn reencrypt(database: &Database, keyring: &Keyring) -> Result<u64, SetupError> {
    let connection = database.connect().await?;
    let first: Vec<_> = keyring.fingerprints().take(1).collect();
    let (mut after, mut rewritten) = (WebhookNo(0), 0);
    loop {
        let batch = sealed::under_other_keys(&connection, &first, after, limits::REENCRYPT_ROWS).await?;
        if batch.is_empty() {
            return Ok(rewritten);
        }
        for old in batch {
            let purpose = Purpose::Credentials(old.tenant);
            let credentials: Credentials = keyring.open(purpose, &old.bytes)?;
            if !sealed::replace(&connection, &old, &keyring.seal(purpose, &credentials)).await? {
                break; // Its owner has just changed it, so it is read again.
            }
            (after, rewritten) = (old.webhook, rewritten + 1);
        }
    }
}
