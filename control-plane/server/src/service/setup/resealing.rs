//! Sealing stored secrets again: under a new key, or for the first time if an earlier release left
//! them in clear. `malote migrate` has no key, so replicas seal those in the background.

use std::collections::HashSet;
use std::time::Duration;

use malote_rules::domain::{Credentials, TenantNo, WebhookNo};
use malote_store::Database;
use malote_store::webhooks::sealed::{SealedColumn, SealedText};
use tokio::time::sleep;

use super::error::SetupError;
use crate::keyring::{self, Keyring, Purpose};
use crate::service::sealing::{open, seal_url};

/// How often a replica checks whether it has to seal what an earlier release stored in clear. It
/// has to again after a failure or a restore.
const SEALING_POLL: Duration = Duration::from_secs(2);

/// The columns that releases 1 and 2 stored in clear.
const ONCE_IN_CLEAR: [SealedColumn; 3] = [
    SealedColumn::Urls,
    SealedColumn::FormerUrls,
    SealedColumn::FormerTemplates,
];

/// Seals what an earlier release stored in clear: when a replica starts, and again after a restore.
/// It never returns.
pub async fn seal_in_background(database: Database, keyring: Keyring) {
    let known = Vec::from_iter(keyring.fingerprints());
    let mut finished = HashSet::new();
    let mut has_warned = false;
    loop {
        let generation = database.generation();
        let mut webhooks = HashSet::new();
        for shard in database.layout().shards() {
            if finished.contains(&(generation, shard)) {
                continue;
            }
            match reseal_shard(
                &database.for_shard(shard),
                &keyring,
                &known,
                &ONCE_IN_CLEAR,
                &mut webhooks,
            )
            .await
            {
                Ok(()) => drop(finished.insert((generation, shard))),
                // A database that can't be reached is reported elsewhere.
                Err(SetupError::Store(error)) if error.is_transient() => {}
                Err(_) if has_warned => {}
                Err(error) => {
                    tracing::warn!(%error, "sealing URLs and templates failed, and will be \
                        tried again");
                    has_warned = true;
                }
            }
        }
        if !webhooks.is_empty() {
            tracing::info!(
                webhooks = webhooks.len(),
                "sealed the URLs and templates that were stored in clear"
            );
        }
        sleep(SEALING_POLL).await;
    }
}

/// Seals under the keyring's first key every value that is not under it yet, and returns how many
/// webhooks had such values.
pub async fn reseal_all(database: &Database, keyring: &Keyring) -> Result<u64, SetupError> {
    database.read_layout().await?;
    let first = Vec::from_iter(keyring.fingerprints().take(1));
    let mut webhooks = HashSet::new();
    for shard in database.layout().shards() {
        reseal_shard(
            &database.for_shard(shard),
            keyring,
            &first,
            &SealedColumn::ALL,
            &mut webhooks,
        )
        .await?;
    }
    Ok(webhooks.len() as u64)
}

/// Seals one shard's values that are in clear, or under none of the keys with these fingerprints,
/// and adds their webhooks to `webhooks`. Each write is a compare-and-swap, so this is safe beside
/// running replicas and beside another run of itself.
async fn reseal_shard(
    shard: &Database,
    keyring: &Keyring,
    fingerprints: &[&[u8]],
    columns: &[SealedColumn],
    webhooks: &mut HashSet<WebhookNo>,
) -> Result<(), SetupError> {
    for &column in columns {
        let mut after = None;
        loop {
            let connection = shard.connect().await?;
            let batch = column
                .outdated(&connection, fingerprints, true, after)
                .await?;
            if batch.is_empty() {
                break;
            }
            for (key, old) in batch {
                if !column
                    .replace(
                        &connection,
                        key,
                        &old,
                        &resealed(keyring, column, key.0, &old)?,
                    )
                    .await?
                {
                    break; // Its owner has just changed it, so it is read again.
                }
                after = Some(key);
                webhooks.insert(key.1);
            }
        }
    }
    Ok(())
}

fn resealed(
    keyring: &Keyring,
    column: SealedColumn,
    tenant: TenantNo,
    old: &SealedText,
) -> Result<SealedText, keyring::Error> {
    let sealed = match column {
        SealedColumn::Urls | SealedColumn::FormerUrls => {
            return Ok(seal_url(
                keyring,
                tenant,
                &open(keyring, Purpose::Url(tenant), old)?,
            ));
        }
        SealedColumn::FormerTemplates => keyring.seal(
            Purpose::Template(tenant),
            &open(keyring, Purpose::Template(tenant), old)?,
        ),
        SealedColumn::Credentials => {
            let purpose = Purpose::Credentials(tenant);
            keyring.seal(
                purpose,
                &keyring.open::<Credentials>(purpose, old.sealed.as_deref().unwrap_or_default())?,
            )
        }
    };
    Ok(SealedText {
        clear: String::new(),
        sealed: Some(sealed),
    })
}
