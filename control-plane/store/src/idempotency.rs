//! What the calls that came with an idempotency key have made. No answer is stored, since many hold a secret.

use malote_rules::domain::{DAY, Time};

use super::sql::sql;
use super::{Connection, Error};

/// For how long an idempotency key is remembered.
pub const IDEMPOTENCY_KEY_KEPT_MS: u64 = DAY;

/// A call with an idempotency key, by the hashes of that key and of its request.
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
    /// Waits for any other transaction that has this key, and holds it until this one ends.
    pub async fn claim(&self, connection: &Connection) -> Result<Option<Made>, Error> {
        let lock = i64::from_be_bytes(*self.key.first_chunk().expect("a hash is longer than that"));
        let (key, kept) = (&self.key[..], IDEMPOTENCY_KEY_KEPT_MS as i64);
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
