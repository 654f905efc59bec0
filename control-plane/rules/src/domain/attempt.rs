//! One entry in a delivery's history.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::{Time, is_default};

/// An attempt, usually one HTTP request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempt {
    /// When the attempt began.
    pub at: Time,
    pub duration_ms: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub status_code: Option<u16>,
    /// `None` for a success.
    #[serde(skip_serializing_if = "is_default")]
    pub error_kind: Option<ErrorKind>,
    /// For a timeout, how long the attempt was allowed to take.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout_ms: u64,
    /// The dispatcher's short description, in English, of a failure without an answer.
    #[serde(skip_serializing_if = "is_default")]
    pub detail: String,
    #[serde(skip_serializing_if = "is_default")]
    pub response_excerpt: String,
    /// Where a redirect pointed.
    #[serde(skip_serializing_if = "is_default")]
    pub location: String,
    /// Whether credentials were masked in `response_excerpt` and `location`. Releases 1 and 2
    /// stored both unmasked.
    #[serde(skip_serializing_if = "is_default")]
    pub is_masked: bool,
    /// The version of the webhook's URL that the attempt went to. `None` means the version in the
    /// delivery's history, so most attempts store nothing here.
    #[serde(skip_serializing_if = "is_default")]
    pub url_version: Option<i32>,
}

impl Attempt {
    /// An attempt that no dispatcher reported.
    pub fn unreported(at: Time, kind: ErrorKind) -> Self {
        Self {
            at,
            error_kind: Some(kind),
            ..Self::default()
        }
    }

    /// Removes what the receiver answered, which may repeat the event's data or the URL.
    pub fn erase_excerpt(&mut self) {
        self.response_excerpt.clear();
        self.location.clear();
    }

    /// Whether the request was, or may have been, written to the receiver. A timeout does not say
    /// how far the request had got, and TLS can fail after the handshake, as when the server asks
    /// to renegotiate.
    pub fn may_have_arrived(&self) -> bool {
        use ErrorKind::*;
        match self.error_kind {
            None | Some(HttpStatus | Timeout | Tls | Protocol | LeaseLost) => true,
            Some(
                Dns | Connect | BlockedAddress | Auth | BreakerOpen | WaitingForOrder | Template,
            ) => false,
        }
    }

    /// When the attempt ended.
    pub fn ended_at(&self) -> Time {
        self.at.plus(self.duration_ms.into())
    }
}

/// Why an attempt failed.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ErrorKind {
    HttpStatus,
    Timeout,
    Dns,
    Connect,
    Tls,
    Protocol,
    BlockedAddress,
    Auth,
    LeaseLost,
    BreakerOpen,
    WaitingForOrder,
    Template,
}

impl ErrorKind {
    /// The kind's name in the API and in metrics.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}
