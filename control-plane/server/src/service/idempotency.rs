//! Repeating a call without repeating its effect.
//!
//! A caller whose answer was lost sends the call again with the same `Idempotency-Key`. A publish
//! derives its events' ids from the key, so the repeats are duplicates. Any other call that creates
//! something claims the key at the start of its transaction, and stores the new object's id under
//! it before the commit.

use aws_lc_rs::{digest, hmac};
use bytes::Bytes;
use malote_rules::domain::TenantNo;
use malote_store::Connection;
use malote_store::idempotency::{Call, Made};

use super::error::quoted;
use super::{Caller, Code, Error};

/// The name of the header. Over gRPC, the key is sent as metadata.
pub const IDEMPOTENCY_KEY: &str = "Idempotency-Key";

/// Whether a call is new, or repeats an earlier one.
pub enum Claim {
    /// The call is the first with its key, or has no key. It goes on to create its object.
    First(Receipt),
    /// The call repeats an earlier one, and must answer with the object that the earlier one
    /// created.
    Repeat(Made),
}

/// Lets a first call store, under its key, the id of the object that it creates. It is empty if the
/// call has no key.
pub struct Receipt(pub Option<Call>);

impl Receipt {
    /// Stores the object's id, in the transaction that makes the object.
    pub async fn note(&self, connection: &Connection, object_id: &str) -> Result<(), Error> {
        match &self.0 {
            Some(call) => Ok(call.note(connection, object_id).await?),
            None => Ok(()),
        }
    }
}

/// Finds out whether a call repeats an earlier one by the same credential for the same tenant. If
/// the two calls race, the second waits for the first one's transaction.
pub async fn claim<R: prost::Message + malote_proto::json::Message>(
    connection: &Connection,
    caller: &Caller,
    tenant: Option<TenantNo>,
    request: &R,
) -> Result<Claim, Error> {
    let Some(key) = &caller.idempotency_key else {
        return Ok(Claim::First(Receipt(None)));
    };
    // A request can hold a password. The hash is an HMAC under the idempotency key, so the stored
    // hash helps nobody to guess that password.
    let secret = hmac::Key::new(hmac::HMAC_SHA256, key);
    let hash = |name: &str, bytes: &[u8]| {
        let tag = hmac::sign(&secret, &[name.as_bytes(), &[0], bytes].concat());
        tag.as_ref().try_into().expect("SHA-256 has 32 bytes")
    };
    let tenant = tenant.map_or(0, |no| no.0).to_be_bytes();
    let call = Call {
        key: hash(&caller.credential, &tenant),
        request: hash(R::SCHEMA.name, &request.encode_to_vec()),
    };
    match call.claim(connection).await? {
        None => Ok(Claim::First(Receipt(Some(call)))),
        Some(made) if made.is_same_request => Ok(Claim::Repeat(made)),
        Some(Made { object_id, .. }) => Err(conflict(format!(
            "has made {} for another request; give this one a new key",
            quoted(&object_id)
        ))),
    }
}

/// A conflict that names the idempotency key as the field at fault.
pub fn conflict(problem: impl std::fmt::Display) -> Error {
    Error::field(IDEMPOTENCY_KEY, problem).with_code(Code::Conflict)
}

/// Derives the id of the event at this position of a publish from the idempotency key. The id is a
/// digest, because a key may be any bytes but NUL, and because receivers see the id. Every release
/// must derive the same id.
pub fn event_id(key: &Bytes, position: usize) -> String {
    let mut digest = digest::Context::new(&digest::SHA256);
    digest.update(key);
    if position > 0 {
        digest.update(format!("\0{position}").as_bytes());
    }
    let start = *digest
        .finish()
        .as_ref()
        .first_chunk()
        .expect("a SHA-256 digest has 32 bytes");
    format!("key_{:032x}", u128::from_be_bytes(start))
}
