//! Erasures, which remove the data of stored events.

use serde::{Deserialize, Serialize};

use super::Seq;

/// The task of removing the data of some events, in every copy.
#[derive(Clone, Serialize, Deserialize)]
pub struct Erasure {
    /// Which events to erase. It is cleared once the erasure is done, since the value may itself
    /// name a person.
    pub selector: Option<Selector>,
    /// The cursor: the stored events up to this seq have been erased.
    pub after: Seq,
    /// Where publishing stood when the erasure was ordered. Later events are spared, but later
    /// copies of earlier events are not.
    pub through: Seq,
}

/// Which events to erase.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Selector {
    EventId(String),
    OrderingKey(String),
    Subject(String),
}
