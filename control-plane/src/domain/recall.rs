//! Events that the platform has taken back.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Event, Seq, Time, type_matches};

/// The events of a type that were published in a period. No row is marked: whoever sends or shows an event asks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recall {
    /// A type, or a family such as `deal.*`.
    pub event_type: String,
    pub since: Time,
    /// Exclusive.
    pub until: Time,
}

impl Recall {
    /// Whether it covers an event that was published under this seq.
    pub fn covers(&self, event_type: &str, published: Seq) -> bool {
        (self.since..self.until).contains(&published.time()) && type_matches(&self.event_type, event_type)
    }
}

/// The recalls that hold for one tenant.
#[derive(Clone, Debug, Default)]
pub struct Recalls(Arc<[Recall]>);

impl Recalls {
    /// Whether any covers an event that was published under this seq.
    pub fn cover(&self, event_type: &str, published: Seq) -> bool {
        self.0.iter().any(|recall| recall.covers(event_type, published))
    }

    /// Whether any covers this event, or the one that it is a copy of.
    pub fn cover_event(&self, event: &Event) -> bool {
        self.cover(&event.event_type, event.published())
    }
}

impl FromIterator<Recall> for Recalls {
    fn from_iter<I: IntoIterator<Item = Recall>>(recalls: I) -> Self {
        Self(recalls.into_iter().collect())
    }
}
