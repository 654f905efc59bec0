//! What is wrong with a field, as facts. The API words the first in English; the portal words each in its own language.

use malote_addresses::Refusal;
use malote_rules::domain::TemplateError;
use malote_tls::PemError;

use crate::service::Error;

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

impl Error {
    /// Notes what is wrong with this error's field.
    pub(in crate::service) fn because(self, flaw: Flaw) -> Self {
        let field = self.field.clone().unwrap_or_default();
        self.at(field, flaw)
    }

    /// Notes what is wrong with one part of this error's field.
    pub(in crate::service) fn at(self, field: String, flaw: Flaw) -> Self {
        Self {
            faults: vec![Fault { field, flaw }],
            ..self
        }
    }
}

/// Gathers the refusals of several checks into one, which has the first one's message and every fault.
#[derive(Default)]
pub struct Checks(Option<Error>);

impl Checks {
    /// The value that passed a check. If it did not, the default stands in, and [`Checks::finish`] refuses.
    pub fn take<T: Default>(&mut self, checked: Result<T, Error>) -> T {
        checked.unwrap_or_else(|error| {
            let error = if error.faults.is_empty() {
                error.because(Flaw::Invalid)
            } else {
                error
            };
            match &mut self.0 {
                Some(first) => first.faults.extend(error.faults),
                None => self.0 = Some(error),
            }
            T::default()
        })
    }

    /// What was made of the checked values, if all passed.
    pub fn finish<T>(self, made: T) -> Result<T, Error> {
        self.0.map_or(Ok(made), Err)
    }
}
