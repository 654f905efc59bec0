//! What is wrong with a field, as facts. The API words the first in English; the portal words each in its own language.

use malote_addresses::Refusal;
use malote_rules::domain::TemplateError;
use malote_tls::PemError;

/// One field's flaw.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// As a REST body names it, or `header:NAME` for one header.
    pub field: String,
    pub flaw: Flaw,
}

/// The ways in which a value is refused.
#[derive(Clone, Debug, PartialEq)]
pub enum Flaw {
    Missing,
    /// It has more than this many bytes.
    TooLong(usize),
    /// It has more than this many items.
    TooMany(usize),
    /// It is the mask, and no value is stored behind it.
    NothingToKeep,
    Url(Refusal),
    /// This is no event type or family.
    EventType(String),
    HeaderName,
    HeaderReserved,
    HeaderTwice,
    HeaderValue,
    Pem(PemError),
    /// A field that readers see holds a private key.
    HoldsKey,
    /// It is not JSON, from this line and column on.
    Syntax(usize, usize),
    /// A filter's condition on this path makes no sense.
    Condition(String),
    /// A filter has this key twice.
    RepeatedKey(String),
    Template(TemplateError),
    /// A `pull` webhook cannot have it, or only such a one can.
    WrongMode,
    /// It breaks the field's own rule.
    Invalid,
}
