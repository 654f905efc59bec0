//! Why a replica cannot start, or a command cannot rewrite what is stored.

use malote_store as store;

use crate::keyring;

/// Why the settings and the database do not go together.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error(
        "a running replica lacks the first --encryption-key, so it could not read what that \
         encrypts; first give every replica the new key as its last, and only then move that \
         key to the front"
    )]
    KeyUnknownToReplica,
    #[error(
        "a running replica encrypts with a key that is not in --encryption-key; add that key to \
         the list"
    )]
    ReplicaKeyUnknown,
    #[error(
        "replicas are running on this database; if it is the copy that you mean, stop them first"
    )]
    InUse,
    #[error(transparent)]
    Keyring(#[from] keyring::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
}
