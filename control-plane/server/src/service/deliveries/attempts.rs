//! An attempt as the API shows it, in the reader's language.

use malote_proto::v1;
use malote_rules::domain::{Attempt, Locale};

use crate::service::fields::output::{Mirrored, timestamp};
use crate::service::notifications::wording;

/// How an attempt failed, worded in this language.
pub fn cause(failed: &Attempt, locale: Locale) -> v1::Cause {
    let v1::Attempt {
        status_code,
        error,
        error_kind,
        ..
    } = message(failed, locale);
    v1::Cause {
        status_code,
        error: error.unwrap_or_default(),
        error_kind: error_kind.unwrap_or_default(),
    }
}

/// The message for an attempt, worded in this language. It lacks the URL and the receiver's answer,
/// which not everyone may see.
pub fn message(attempt: &Attempt, locale: Locale) -> v1::Attempt {
    v1::Attempt {
        at: Some(timestamp(attempt.at)),
        status_code: attempt.status_code.map(u32::from),
        error: wording::attempt_error(attempt, locale),
        error_kind: attempt.error_kind.map(Mirrored::number),
        duration_ms: attempt.duration_ms,
        ..v1::Attempt::default()
    }
}
