//! The JSON form of the API's messages.
//!
//! Protobuf's own mapping writes bytes as base64, 64-bit numbers as strings and enums in capitals, and leaves out what
//! is unset. Here bytes are JSON as published, numbers are numbers, enums are words and what is unset is `null`.
//! The build declares each message and enum to the macros of `declare`, and each field's [`Form`] does the rest.

#[macro_use]
mod declare;
mod form;
mod object;
mod schema;
#[cfg(test)]
mod tests;

use serde::Serialize;

pub(crate) use form::{Form, JsonBytes, JsonText, Shown};
pub use object::{Members, Name};
pub use schema::{Field, Kind, Method, Schema};
pub use serde_json::value::RawValue;

/// A message of the API.
pub trait Message: Default + Serialize {
    /// Its fields, with their documentation.
    const SCHEMA: &'static Schema;

    /// Sets a field from JSON. `null` clears it, and a read-only field takes anything.
    fn set(&mut self, name: &str, value: &RawValue) -> Result<(), Invalid>;

    /// Reads the message from a JSON object.
    fn from_json(json: &RawValue) -> Result<Self, Invalid> {
        let mut message = Self::default();
        for (name, value) in Members::of(json)? {
            message.set(&name, value)?;
        }
        Ok(message)
    }
}

/// Why some JSON is not the message that it should be. It never repeats a value, which may be a secret.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} {problem}", if field.is_empty() { "the JSON" } else { field })]
pub struct Invalid {
    /// The path to the value at fault, such as `events[17].type`; empty for the whole.
    pub field: String,
    /// What is wrong, as the rest of a sentence about the field.
    pub problem: String,
}

impl Invalid {
    /// A problem with the value at hand.
    pub fn new(problem: impl Into<String>) -> Self {
        Self {
            field: String::new(),
            problem: problem.into(),
        }
    }

    /// The same problem, seen from the object or list that has the value at `step`: a name, or `[17]`.
    pub fn at(self, step: &str) -> Self {
        // A name comes from outside, and may be of any length.
        let step = &step[..step.floor_char_boundary(128)];
        let dot = if self.field.is_empty() || self.field.starts_with('[') {
            ""
        } else {
            "."
        };
        Self {
            field: format!("{step}{dot}{}", self.field),
            ..self
        }
    }
}
