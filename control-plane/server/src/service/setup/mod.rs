//! Checks that a replica's encryption keys suit the stored secrets and the other replicas. Also
//! here are the two commands that rewrite what is stored: moving secrets to a new key, and forking
//! a restored copy.

mod error;
mod resealing;

use std::time::Instant;

use malote_store::installation::{self, REPLICA_ABSENCE, REPLICA_HEARTBEAT};
use malote_store::webhooks::sealed::SealedColumn;
use malote_store::{self as store, Connection, Database, policies};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::audit::{self, Changes, Facts};
use super::{Caller, Service};
use crate::keyring::{self, Keyring};

pub use self::error::SetupError;
pub use self::resealing::seal_in_background;

impl Service {
    /// Warns if the default policy does not exist. That is not an error, because a new database
    /// lacks the operator's own policies, and only a running replica can create them.
    pub async fn warn_of_missing_policy(&self) -> Result<(), store::Error> {
        let default = &self.settings.default_policy;
        if policies::get(&self.database.connect().await?, default)
            .await?
            .is_none()
        {
            tracing::warn!(
                "--default-policy {default:?} does not exist yet; a new tenant has to name \
                 another until it does"
            );
        }
        Ok(())
    }
}

/// Registers the replica `id` as running. It first checks that the replica can read all stored
/// secrets, and that it and the running replicas can read what each other encrypts.
pub async fn join(database: &Database, keyring: &Keyring, id: &str) -> Result<(), SetupError> {
    database.read_layout().await?;
    check_stored_keys(database, keyring).await?;
    let joined = async {
        let connection = among_replicas(database, |keys| agree(keyring, keys)).await?;
        installation::see_replica(&connection, id, keyring.fingerprints().collect()).await?;
        Ok(connection.commit().await?)
    };
    match joined.await {
        // No secret can be written to this database for now, and the heartbeat registers the
        // replica later.
        Err(SetupError::Store(error)) if error.is_read_only() || error.is_disk_full() => Ok(()),
        joined => joined,
    }
}

/// Sends this replica's heartbeat until `stop`, and then unregisters the replica. Errors are
/// ignored, because the readiness check reports a failing database.
pub async fn show_presence(
    database: Database,
    keyring: Keyring,
    id: String,
    stop: CancellationToken,
) {
    let see = async || {
        installation::see_replica(
            &database.connect().await?,
            &id,
            keyring.fingerprints().collect(),
        )
        .await
    };
    let heartbeats = async {
        loop {
            sleep(REPLICA_HEARTBEAT).await;
            see().await.ok();
        }
    };
    stop.run_until_cancelled(heartbeats).await;
    let leave = async { installation::forget_replica(&database.connect().await?, &id).await };
    timeout(REPLICA_HEARTBEAT, leave).await.ok();
}

/// Fails if this replica has met a secret that it can't read, and such secrets are still stored.
/// After the check in [`join`], that can happen only if the replica was frozen while another
/// started, or if its database was restored.
pub async fn check_keys(database: &Database, keyring: &Keyring) -> Result<(), SetupError> {
    if keyring.has_met_unknown_key() {
        check_stored_keys(database, keyring).await?;
        keyring.forget_unknown_key();
    }
    Ok(())
}

async fn check_stored_keys(database: &Database, keyring: &Keyring) -> Result<(), SetupError> {
    let known: Vec<_> = keyring.fingerprints().collect();
    for shard in database.connect().await?.in_all_shards().await? {
        for column in SealedColumn::ALL {
            match column.outdated(&shard, &known, false, None).await {
                Ok(others) if !others.is_empty() => return Err(keyring::Error::UnknownKey.into()),
                // A Citus worker that is down must not keep a replica from serving the other
                // shards.
                Err(error)
                    if error.is_transient() && database.layout().node(shard.shard()).is_some() =>
                {
                    break;
                }
                checked => drop(checked?),
            }
        }
    }
    Ok(())
}

/// Checks that this keyring and a running replica can read each other's secrets. `theirs` has the
/// fingerprints of that replica's keys.
fn agree(keyring: &Keyring, theirs: &[Vec<u8>]) -> Result<(), SetupError> {
    let ours = Vec::from_iter(keyring.fingerprints());
    if !theirs.iter().any(|key| key == ours[0]) {
        return Err(SetupError::KeyUnknownToReplica);
    }
    theirs
        .first()
        .filter(|first| ours.contains(&&first[..]))
        .map(drop)
        .ok_or(SetupError::ReplicaKeyUnknown)
}

/// Begins a transaction during which no replica can start, once `check` accepts the keys of every
/// running replica. A replica that was killed still counts as running for a few seconds, so a
/// failed check is retried for that long.
async fn among_replicas(
    database: &Database,
    check: impl Fn(&[Vec<u8>]) -> Result<(), SetupError>,
) -> Result<Connection, SetupError> {
    let began = Instant::now();
    loop {
        let is_last_try = began.elapsed() > REPLICA_ABSENCE;
        let connection = database.begin().await?;
        installation::lock(&connection).await?;
        match installation::replicas(&connection)
            .await?
            .iter()
            .try_for_each(|keys| check(keys))
        {
            Ok(()) => return Ok(connection),
            Err(error) if is_last_try => return Err(error),
            Err(_) => drop(connection),
        }
        sleep(REPLICA_HEARTBEAT / 4).await;
    }
}

/// What a fork has done.
pub struct Forked {
    pub installation_id: String,
    pub revoked_keys: u64,
}

/// Makes a restored copy an installation of its own. No key or link of the original opens it, no
/// dispatcher takes it for the original, and it sends nothing until its fleet is released.
pub async fn fork(database: &Database) -> Result<Forked, SetupError> {
    let connection = among_replicas(database, |_| Err(SetupError::InUse)).await?;
    let original = installation::get(&connection).await?.id;
    store::fleet::hold::set(&connection, true).await?;
    let (installation_id, revoked_keys) = installation::fork(&connection).await?;
    let changes = Changes::between(
        Some(Facts::default().shown("id", &original)),
        Some(Facts::default().shown("id", &installation_id)),
    );
    let entry = audit::entry(
        &Caller::malote(),
        "installation.forked",
        Some(&installation_id),
        changes,
    );
    store::audit::insert(&connection, None, &entry).await?;
    connection.commit().await?;
    Ok(Forked {
        installation_id,
        revoked_keys,
    })
}

/// Moves all sealed values to the keyring's first key, and returns how many webhooks had any to
/// move. It is safe to run beside running replicas, and safe to repeat.
pub async fn reencrypt(database: &Database, keyring: &Keyring) -> Result<u64, SetupError> {
    drop(among_replicas(database, |keys| agree(keyring, keys)).await?);
    resealing::reseal_all(database, keyring).await
}
