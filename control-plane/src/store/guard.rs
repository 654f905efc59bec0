//! Keeps a replica from acting on a format that it does not know, or on a clock that has jumped.
//!
//! The server does the checking, so that it costs no round trip, and a refusal aborts whatever was sent behind it.

use tokio_postgres::error::SqlState;

use super::Error;
use crate::limits;

/// What a transaction runs first. The lock lasts until its end, and a change of format waits for it. From here on,
/// `malote.clock_ms()` fails rather than give a time that is far from this replica's.
pub fn statements() -> String {
    format!(
        "lock table malote.format in row share mode; select malote.admit({}, {}, {})",
        malote_migrations::FORMAT,
        jiff::Timestamp::now().as_millisecond(),
        limits::CLOCK_TOLERANCE.as_millis(),
    )
}

/// Says what it means that [`statements`] could not even be run.
pub fn explain(error: Error) -> Error {
    match error {
        Error::Refused { code: SqlState::INSUFFICIENT_PRIVILEGE, message } => {
            Error::NotAdmitted(format!("{message}; a replica needs the rights of the role that owns Malote's tables"))
        }
        Error::Refused { code, message } if ["3F", "42"].contains(&&code.code()[..2]) => {
            let format = malote_migrations::FORMAT;
            Error::NotAdmitted(format!("the database lacks format version {format} ({message}); run `malote migrate`"))
        }
        other => other,
    }
}
