//! Something that happened to a tenant.

use std::sync::Arc;

use bytes::Bytes;

use super::{BodyFormat, DAY, Seq, Time};

/// The size of an event's data.
pub const DATA_BYTES: usize = 1 << 20;
/// The events of one request.
pub const EVENTS_PER_REQUEST: usize = 1_000;
/// The deliveries that one request may create.
pub const DELIVERIES_PER_REQUEST: usize = 20_000;
/// For how long an event's id marks a duplicate, unless the retention is shorter.
pub const DUPLICATE_WINDOW_MS: u64 = DAY;

/// An event as its publisher hands it over, validated. Its type and id need no escaping in JSON or a header.
#[derive(Clone, Default)]
pub struct NewEvent {
    pub id: Option<Arc<str>>,
    pub event_type: Arc<str>,
    /// One JSON value.
    pub data: Bytes,
    pub ordering_key: Option<Arc<str>>,
    pub subject: Option<Arc<str>>,
    pub created_at: Option<Time>,
    pub bulk: bool,
    /// It is answered as if it were published, and nothing is stored.
    pub validate_only: bool,
    /// If its tenant does not exist, it is dropped instead of refused.
    pub allow_missing: bool,
    pub traceparent: Option<Arc<str>>,
}

/// A stored event, or the copy of one that a redelivery owns.
#[derive(Clone)]
pub struct Event {
    pub seq: Seq,
    pub id: Arc<str>,
    pub event_type: Arc<str>,
    /// `None` once erased.
    pub data: Option<Bytes>,
    pub ordering_key: Option<Arc<str>>,
    pub subject: Option<Arc<str>>,
    /// When it happened, as the receiver is told.
    pub created_at: Time,
    /// On a copy: the seq under which the event was published.
    pub origin: Option<Seq>,
    /// How many deliveries it got.
    pub deliveries: u32,
    pub traceparent: Option<Arc<str>>,
    /// Whether it is a test, or a copy of one.
    pub test: bool,
}

impl Event {
    /// The seq under which it, or its original, was published.
    pub fn published(&self) -> Seq {
        self.origin.unwrap_or(self.seq)
    }

    /// What a receiver gets, or `None` once erased.
    pub fn body(&self, format: BodyFormat) -> Option<Bytes> {
        Some(format.wrap(
            &self.id,
            &self.event_type,
            self.created_at,
            self.data.as_ref()?,
        ))
    }
}

impl BodyFormat {
    /// The envelope's name for an event's id, if there is an envelope.
    pub fn id_field(self) -> Option<&'static str> {
        match self {
            Self::Event => Some("id"),
            Self::Trace => Some("traceId"),
            Self::Data => None,
        }
    }

    /// The body of an event. It is built by concatenation, so the data's bytes stay untouched.
    pub fn wrap(self, id: &str, event_type: &str, created_at: Time, data: &Bytes) -> Bytes {
        let Some(id_field) = self.id_field() else {
            return data.clone();
        };
        let head = format!(
            r#"{{"{id_field}":"{id}","type":"{event_type}","created_at":"{created_at}","data":"#
        );
        [head.as_bytes(), data, b"}"].concat().into()
    }
}

/// A recent event whose id a publisher has used again.
pub struct PriorEvent {
    pub id: Arc<str>,
    pub event_type: Arc<str>,
    pub erased: bool,
    /// Only if it has the size of the new event's. So comparing never loads more than the publisher sent.
    pub data: Option<Bytes>,
    pub deliveries: u32,
}

impl PriorEvent {
    /// An event that was published a moment ago.
    pub fn of(event: &Event) -> Self {
        let Event {
            id,
            event_type,
            data,
            deliveries,
            ..
        } = event.clone();
        Self {
            id,
            event_type,
            erased: data.is_none(),
            data,
            deliveries,
        }
    }

    /// Whether a new event with its id is a duplicate of it. Erased data cannot be compared, and must not come back.
    pub fn is_repeated_by(&self, new: &NewEvent) -> bool {
        self.event_type == new.event_type && (self.erased || self.data.as_ref() == Some(&new.data))
    }
}

/// The answer to publishing one event.
#[derive(Clone, Debug, PartialEq)]
pub struct Published {
    pub id: Arc<str>,
    pub duplicate: bool,
    pub deliveries: u32,
    /// Set when it got no delivery.
    pub reason: Option<Undelivered>,
}

/// Why an event got no delivery.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Undelivered {
    UnknownTenant,
    NoWebhook,
    Paused,
}

impl Undelivered {
    /// Its public name.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::UnknownTenant => "unknown_tenant",
            Self::NoWebhook => "no_webhook",
            Self::Paused => "paused",
        }
    }
}

/// Whether a subscription's pattern (`deal.won`, `deal.*` or `*`) covers an event type.
pub fn type_matches(pattern: &str, event_type: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(prefix) => event_type.starts_with(prefix),
        None => pattern == event_type,
    }
}
