//! Idempotency keys, each with the id of the object that its call made. The call's answer is not
//! stored, since many answers hold a secret.

use malote_rules::domain::{DAY, Time};

use super::sql::sql;
use super::{Connection, Error};

/// For how long an idempotency key is remembered.
pub const IDEMPOTENCY_KEY_KEPT_MS: u64 = DAY;

/// A call with an idempotency key, as the hashes of that key and of the request.
#[derive(Clone, Copy)]
pub struct Call {
    pub key: [u8; 32],
    pub request: [u8; 32],
}

/// What an earlier call with the same key has made.
pub struct Made {
    pub is_same_request: bool,
    pub object_id: String,
    pub at: Time,
}

impl Call {
    /// Locks this key until the transaction ends, waiting for any other holder, and returns what an
    /// earlier call with the key has made.
    pub async fn claim(&self, connection: &Connection) -> Result<Option<Made>, Error> {
        let lock = i64::from_be_bytes(*self.key.first_chunk().expect("a hash is longer than that"));
        let key = &self.key[..];
        let kept = IDEMPOTENCY_KEY_KEPT_MS as i64;
        let results = connection
            .pipeline(&[
                (sql!("idempotency", "lock"), &[&lock]),
                (sql!("idempotency", "get"), &[&key, &kept]),
            ])
            .await?;
        let Some(row) = results[1].first() else {
            return Ok(None);
        };
        let is_same_request = row.try_get::<_, &[u8]>(0)? == self.request;
        Ok(Some(Made {
            is_same_request,
            object_id: row.try_get(1)?,
            at: row.try_get(2)?,
        }))
    }

    /// Stores what the call has made, in the transaction that makes it.
    pub async fn note(&self, connection: &Connection, object_id: &str) -> Result<(), Error> {
        connection
            .query(
                sql!("idempotency", "put"),
                &[&&self.key[..], &&self.request[..], &object_id],
            )
            .await
            .map(drop)
    }
}
